"""SIMD vectors of sixteen 32-bit lanes, for loops that the compiler can't vectorise.

``&`` and ``>>`` take a plain number on the right, and ``|`` and ``^`` a vector. A lane mask is an
integer with a bit for each lane. This runs on any processor, faster with AVX2, and fastest with
AVX-512.
"""

import operator
from collections.abc import Callable

from llvmlite import binding, ir
from numba import config
from numba.core import cgutils, types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import models, overload, register_model

from trigram_index.jit.kernels import emit_call, primitive

LANES = 16
ALL_LANES = (1 << LANES) - 1
_HALF = LANES // 2
BYTE_LANES = 32
_ITEM, _INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR, _MASK = ir.VectorType(_ITEM, LANES), ir.VectorType(ir.IntType(1), LANES)
_ZEROS = ir.Constant(_VECTOR, None)


class _Lanes(types.Type):
    """A vector's type, for Numba."""


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_LANES = _Lanes("lanes")


def _pointer(builder: ir.IRBuilder, data: ir.Value, index: ir.Value, shape: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(data, [index]), shape.as_pointer())


def _broadcast(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    first = builder.insert_element(_ZEROS, builder.trunc(number, _ITEM), _ITEM(0))
    return builder.shuffle_vector(first, _ZEROS, _ZEROS)


def _mask(builder: ir.IRBuilder, chosen: ir.Value) -> ir.Value:
    if _has("avx512f"):
        return builder.bitcast(builder.trunc(chosen, ir.IntType(LANES)), _MASK)
    # Without mask registers, LLVM would make that cast one lane at a time.
    bits = ir.Constant(_VECTOR, [1 << lane for lane in range(LANES)])
    return builder.icmp_unsigned("==", builder.and_(_broadcast(builder, chosen), bits), bits)


def _mask_bits(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(mask, ir.IntType(LANES)), _INT64)


@primitive(_LANES, None, types.intp, types.int64)
def load(builder: ir.IRBuilder, data: ir.Value, index: ir.Value, chosen: ir.Value) -> ir.Value:
    """The 32-bit items from an index on. Lanes that aren't chosen are 0, and are not read."""
    arguments = _pointer(builder, data, index, _ITEM), _ITEM(4), _mask(builder, chosen), _ZEROS
    return emit_call(builder, "llvm.masked.load.v16i32.p0", _VECTOR, *arguments)


@primitive(_LANES, None, None, types.intp, types.int64)
def look_up(
    builder: ir.IRBuilder, table: ir.Value, keys: ir.Value, index: ir.Value, mask: ir.Value
) -> ir.Value:
    """`table[keys[index : index + LANES] & mask]`. The gather instruction takes twice as long."""
    items = _ZEROS
    for lane in range(LANES):
        key = builder.load(builder.gep(keys, [builder.add(index, _INT64(lane))]))
        slot = builder.and_(builder.zext(key, _INT64), mask)
        items = builder.insert_element(items, builder.load(builder.gep(table, [slot])), _ITEM(lane))
    return items


def _has(feature: str) -> bool:
    """Whether Numba compiles for an AVX feature, as its documented settings decide that."""
    settings = vars(config)  # They are made when Numba is imported.
    if (chosen := settings["CPU_FEATURES"]) is not None:
        return f"+{feature}" in chosen.split(",")
    try:
        return bool(settings["ENABLE_AVX"] and binding.get_host_cpu_features().get(feature))
    except RuntimeError:  # LLVM can't tell on this system.
        return False


def _orders(module: ir.Module) -> ir.GlobalVariable:
    """For each mask of half a vector, a byte for each of its lanes, in order."""
    orders = module.globals.get("lane_orders")
    if orders is None:
        chosen = ([lane for lane in range(_HALF) if mask >> lane & 1] for mask in range(1 << _HALF))
        table = bytearray().join(bytes(lanes).ljust(_HALF, b"\0") for lanes in chosen)
        orders = cgutils.global_constant(module, "lane_orders", cgutils.make_bytearray(table))
    return orders


def _store_halves(
    builder: ir.IRBuilder, data: ir.Value, index: ir.Value, values: ir.Value, chosen: ir.Value
) -> None:
    """`store` for AVX2, which can permute half a vector in an order that a table gives."""
    half, shape = ir.VectorType(_ITEM, _HALF), ir.VectorType(data.type.pointee, _HALF)
    order_type = ir.VectorType(ir.IntType(8), _HALF)
    orders = builder.bitcast(_orders(builder.module), order_type.as_pointer())
    for first in (0, _HALF):
        mask = builder.and_(builder.lshr(chosen, _INT64(first)), _INT64((1 << _HALF) - 1))
        order = builder.zext(builder.load(builder.gep(orders, [mask]), align=1), half)
        own = builder.shuffle_vector(values, values, half(list(range(first, first + _HALF))))
        # The fence stops LLVM from permuting each operand of `own` instead, which is slower.
        floats = builder.bitcast(own, ir.VectorType(ir.FloatType(), _HALF))
        floats = emit_call(builder, "llvm.arithmetic.fence.v8f32", floats.type, floats)
        own = builder.bitcast(floats, half)
        packed = emit_call(builder, "llvm.x86.avx2.permd", half, own, order)
        builder.store(builder.trunc(packed, shape), _pointer(builder, data, index, shape), align=1)
        index = builder.add(index, builder.ctpop(mask))


@primitive(types.void, None, types.intp, _LANES, types.int64)
def store(
    builder: ir.IRBuilder, data: ir.Value, index: ir.Value, values: ir.Value, chosen: ir.Value
) -> None:
    """Compress-store: write the chosen lanes side by side from an index on.

    Up to `LANES` items from that index may be overwritten.
    """
    shape = ir.VectorType(data.type.pointee, LANES)
    if _has("avx512f"):
        name = "llvm.experimental.vector.compress.v16i32"
        packed = emit_call(builder, name, _VECTOR, values, _mask(builder, chosen), _ZEROS)
        builder.store(builder.trunc(packed, shape), _pointer(builder, data, index, shape), align=1)
    elif _has("avx2"):
        _store_halves(builder, data, index, values, chosen)
    else:  # LLVM's own substitute for that instruction takes twice as long as this.
        for lane in range(LANES):
            item = builder.trunc(builder.extract_element(values, _ITEM(lane)), shape.element)
            builder.store(item, builder.gep(data, [index]))
            index = builder.add(index, builder.and_(builder.lshr(chosen, _INT64(lane)), _INT64(1)))


@primitive(_LANES, types.int64, types.int64)
def counting(builder: ir.IRBuilder, first: ir.Value, chosen: ir.Value) -> ir.Value:
    """For each lane, `first` plus the number of chosen lanes before it."""
    before = ir.Constant(_VECTOR, [(1 << lane) - 1 for lane in range(LANES)])
    masks = builder.and_(_broadcast(builder, chosen), before)
    counts = emit_call(builder, "llvm.ctpop.v16i32", _VECTOR, masks)
    return builder.add(_broadcast(builder, first), counts)


@primitive(types.int64, _LANES, types.int64)
def equal(builder: ir.IRBuilder, values: ir.Value, number: ir.Value) -> ir.Value:
    """The set of lanes that hold the number."""
    return _mask_bits(builder, builder.icmp_unsigned("==", values, _broadcast(builder, number)))


@primitive(types.int64, _LANES, types.int64)
def having(builder: ir.IRBuilder, values: ir.Value, bit: ir.Value) -> ir.Value:
    """The set of lanes in which the bit with this number is set."""
    at_sign = builder.shl(values, _broadcast(builder, builder.sub(_INT64(31), bit)))
    return _mask_bits(builder, builder.icmp_signed("<", at_sign, _ZEROS))


@primitive(types.int64, None, None, types.intp, types.int64)
def add_bytes(
    builder: ir.IRBuilder, sums: ir.Value, data: ir.Value, index: ir.Value, factor: ir.Value
) -> ir.Value:
    """Add `BYTE_LANES` signed bytes, times a small factor, to the sums at the same index.

    Returns the greatest of the bytes.
    """
    narrow, short = (ir.VectorType(ir.IntType(bits), BYTE_LANES) for bits in (8, 16))
    wide = ir.VectorType(sums.type.pointee, BYTE_LANES)
    values = builder.load(_pointer(builder, data, index, narrow), align=1)
    first = builder.insert_element(short(None), builder.trunc(factor, short.element), _ITEM(0))
    factors = builder.shuffle_vector(first, first, ir.VectorType(_ITEM, BYTE_LANES)(None))
    products = builder.sext(builder.mul(builder.sext(values, short), factors), wide)
    address = _pointer(builder, sums, index, wide)
    builder.store(builder.add(builder.load(address, align=1), products), address, align=1)
    greatest = emit_call(builder, "llvm.vector.reduce.smax.v32i8", narrow.element, values)
    return builder.sext(greatest, _INT64)


first_of: Callable[[int], int] = trailing_zeros


def _define_operator(python: object, instruction: str, right: types.Type) -> None:
    @primitive(_LANES, _LANES, right)
    def apply(builder: ir.IRBuilder, values: ir.Value, other: ir.Value) -> ir.Value:
        vector = other if right == _LANES else _broadcast(builder, other)
        return getattr(builder, instruction)(values, vector)

    overload(python)(lambda a, b: (lambda a, b: apply(a, b)) if a == _LANES else None)


_define_operator(operator.xor, "xor", _LANES)
_define_operator(operator.or_, "or_", _LANES)
_define_operator(operator.and_, "and_", types.int64)
_define_operator(operator.rshift, "lshr", types.int64)

"""Reading and writing by address, in kernels.

One kernel call serves all of an index's segments, and it can't be given a varying number of arrays.
So it is given a table of their addresses. Nothing here checks bounds: the engine only reads bytes
that it wrote itself, after their checksum has held. Numbers are little-endian and unaligned.
"""

from collections.abc import Callable

from llvmlite import ir
from numba.core import types
from numba.core.types import ExternalFunction, intc, intp, uintp

from trigram_index.base.types import AnyArray
from trigram_index.jit.kernels import int64, primitive, step

_INT64 = ir.IntType(64)


def _reader(stored: ir.Type, result: types.Type = types.int64) -> Callable[[int], int]:
    def read(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
        value = builder.load(builder.inttoptr(address, stored.as_pointer()), align=1)
        return builder.zext(value, _INT64) if result == types.int64 else value

    return primitive(result, types.int64)(read)


def _writer(stored: ir.Type) -> Callable[[int, int], object]:
    def write(builder: ir.IRBuilder, address: ir.Value, value: ir.Value) -> None:
        pointer = builder.inttoptr(address, stored.as_pointer())
        builder.store(builder.trunc(value, stored), pointer, align=1)

    return primitive(types.void, types.int64, types.int64)(write)


read8, read32, read64 = (_reader(ir.IntType(bits)) for bits in (8, 32, 64))
read_float32: Callable[[int], float] = _reader(ir.FloatType(), types.float32)
write8, write32, write64 = (_writer(ir.IntType(bits)) for bits in (8, 32, 64))

# CPython's stable ABI, which takes an object's `id`. Kernels hold the GIL, so they read strings
# where they lie: joining and encoding a batch would take longer than identifying its languages.
_External = Callable[..., int]
tuple_item: _External = ExternalFunction("PyTuple_GetItem", intp(intp, intp))
string_length: _External = ExternalFunction("PyUnicode_GetLength", intp(intp))
copy_string: _External = ExternalFunction("PyUnicode_AsUCS4", intp(intp, uintp, intp, intc))


@primitive(types.int64, types.int64)
def bit_length(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.sub(_INT64(64), builder.ctlz(value, ir.IntType(1)(0)))


@primitive(types.int64, types.int64)
def bit_count(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    return builder.ctpop(value)


def address_of(array: AnyArray) -> int:
    """The caller keeps the array alive for as long as it uses the address."""
    return int(array.__array_interface__["data"][0])


@step
def start_of(array: AnyArray) -> int:
    """`address_of`, in a kernel."""
    return int64(array.ctypes.data)


@step
def read_varint(address: int) -> tuple[int, int]:
    """An unsigned LEB128 number, and the address after it."""
    value = read8(address)
    if value < 0x80:
        return value, address + 1
    value, shift = value & 0x7F, 7
    while read8(address) >= 0x80:
        address += 1
        value |= (read8(address) & 0x7F) << shift
        shift += 7
    return value, address + 1


@step
def write_varint(address: int, value: int) -> int:
    while value >= 0x80:
        write8(address, value | 0x80)
        address, value = address + 1, value >> 7
    write8(address, value)
    return address + 1


@step
def common_prefix(one: int, other: int, limit: int) -> int:
    """How many of their first bytes two strings share, up to a limit."""
    size = 0
    while size + 8 <= limit and read64(one + size) == read64(other + size):
        size += 8
    while size < limit and read8(one + size) == read8(other + size):
        size += 1
    return size


@step
def compare(one: int, one_size: int, other: int, other_size: int) -> int:
    """Negative, zero or positive, as the first string sorts before, with or after the second."""
    shared = common_prefix(one, other, min(one_size, other_size))
    if shared == min(one_size, other_size):
        return one_size - other_size
    return read8(one + shared) - read8(other + shared)


@step
def copy_bytes(target: int, source: int, size: int) -> int:
    for offset in range(size):
        write8(target + offset, read8(source + offset))
    return target + size

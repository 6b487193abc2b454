"""Reading and writing by address, in kernels.

One kernel call serves all of an index's segments, and it can't be given a varying number of arrays.
So it is given a table of their addresses. Nothing here checks bounds: the engine only reads bytes
that it wrote itself, after their checksum has held. Numbers are little-endian and unaligned.
"""

from collections.abc import Callable
from typing import cast

from llvmlite import ir
from numba.core import types
from numba.core.typing import Signature
from numba.extending import intrinsic

from trigram_index.base.types import AnyArray
from trigram_index.jit.kernels import int64, step


def _reader(stored: ir.Type, result: types.Type) -> object:
    def read(_typing: object, address: types.Type) -> tuple[Signature, object]:
        def generate(_: object, builder: ir.IRBuilder, __: object, given: list[ir.Value]) -> object:
            value = builder.load(builder.inttoptr(given[0], stored.as_pointer()), align=1)
            return builder.zext(value, ir.IntType(64)) if result == types.int64 else value

        return result(types.int64), generate

    return intrinsic(read)


def _writer(stored: ir.Type) -> object:
    def write(_typing: object, address: types.Type, value: types.Type) -> tuple[Signature, object]:
        def generate(_: object, builder: ir.IRBuilder, __: object, given: list[ir.Value]) -> None:
            pointer = builder.inttoptr(given[0], stored.as_pointer())
            builder.store(builder.trunc(given[1], stored), pointer, align=1)

        return types.void(types.int64, types.int64), generate

    return intrinsic(write)


def _bit_length(_typing: object, value: types.Type) -> tuple[Signature, object]:
    def generate(_: object, builder: ir.IRBuilder, __: object, given: list[ir.Value]) -> object:
        return builder.sub(ir.IntType(64)(64), builder.ctlz(given[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate


def _bit_count(_typing: object, value: types.Type) -> tuple[Signature, object]:
    def generate(_: object, builder: ir.IRBuilder, __: object, given: list[ir.Value]) -> object:
        return builder.ctpop(given[0])

    return types.int64(types.int64), generate


read8, read32, read64 = (
    cast(Callable[[int], int], _reader(ir.IntType(bits), types.int64)) for bits in (8, 32, 64)
)
read_float32 = cast(Callable[[int], float], _reader(ir.FloatType(), types.float32))
write8, write32, write64 = (
    cast(Callable[[int, int], None], _writer(ir.IntType(bits))) for bits in (8, 32, 64)
)
bit_length: Callable[[int], int] = intrinsic(_bit_length)
bit_count: Callable[[int], int] = intrinsic(_bit_count)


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

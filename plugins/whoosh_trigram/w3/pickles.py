"""Whoosh's numbers and pickles, read and written a byte at a time.

Its files hold big-endian integers and Python pickles. A pickle needs no header or memo, so the
tuple (5, 300) can be just ``( K 05 M 2c 01 t .``, which any reader of pickles accepts.
"""

import numpy as np

from trigram_index.base.jit import at, int64, step
from trigram_index.base.types import Array

MARK, TUPLE, LIST, NONE, STOP = b"(tlN."
INT1, INT2, INT4, FLOAT = b"KMJG"
SHORT_BYTES, BYTES = b"CB"


@step
def put(out: Array, position: int, byte: int) -> int:
    out[at(position)] = byte
    return position + 1


@step
def put_big(out: Array, position: int, number: int, size: int) -> int:
    for place in range(size):
        out[at(position + place)] = number >> 8 * (size - 1 - place)
    return position + size


@step
def get_big(data: Array, position: int, size: int) -> int:
    number = 0
    for place in range(size):
        number = number << 8 | data[at(position + place)]
    return number


@step
def put_int(out: Array, position: int, number: int) -> int:
    """All four bytes are written and only some kept, so `out` needs three to spare."""
    size = 1 + (number > 0xFF) + 2 * (number > 0xFFFF)
    out[at(position)] = INT1 if size == 1 else INT2 if size == 2 else INT4
    for place in range(4):
        out[at(position + 1 + place)] = number >> 8 * place
    return position + 1 + size


@step
def get_int(data: Array, position: int) -> tuple[int, int]:
    """The integer or the length of bytes at an opcode, and the position after it."""
    code, number = data[at(position)], int64(data[at(position + 1)])
    if code in (INT1, SHORT_BYTES):
        return number, position + 2
    number |= int64(data[at(position + 2)]) << 8
    if code == INT2:
        return number, position + 3
    return number | int64(data[at(position + 3)]) << 16 | int64(
        data[at(position + 4)]
    ) << 24, position + 5


@step
def put_float(out: Array, position: int, number: float) -> int:
    return put_big(out, put(out, position, FLOAT), int64(np.float64(number).view(np.int64)), 8)


@step
def get_float(data: Array, position: int) -> float:
    return float(np.int64(get_big(data, position + 1, 8)).view(np.float64))


@step
def put_bytes_header(out: Array, position: int, size: int) -> int:
    short = size <= 0xFF
    out[at(position)] = SHORT_BYTES if short else BYTES
    for place in range(4):
        out[at(position + 1 + place)] = size >> 8 * place
    return position + (2 if short else 5)


@step
def put_slice(out: Array, position: int, data: Array, start: int, end: int) -> int:
    for place in range(end - start):
        out[at(position + place)] = data[at(start + place)]
    return position + end - start

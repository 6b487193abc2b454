"""The postings file (.pst): each term's postings, in blocks of up to 128.

    W3Bl                          before a term's first block
    ff ff ff e0                   the block's length; negative for the last
    (2, 9, 3, 0, 12, 40)          pickle: size, last document, most weight, compression, and the
                                  least and greatest length bytes of its documents
    ((4, 5), b"\\1\\3", values)     pickle: steps between documents, weights, values

Whoosh compresses the second pickle, which takes longer than all the rest. Blocks written here are
uncompressed and have no pickle header, which is also how `decode` knows that it can read them.
Weights are None if all are 1, bytes if all are small and whole, and otherwise floats.
"""

import numpy as np

from trigram_index.base.jit import at, int64, kernel, step
from trigram_index.base.types import Array
from whoosh_trigram.w3 import pickles
from whoosh_trigram.w3.pickles import (
    get_big,
    get_float,
    get_int,
    put,
    put_big,
    put_bytes_header,
    put_float,
    put_int,
    put_slice,
)
from whoosh_trigram.w3.postings import Postings

VARIABLE = -1  # as a value's size

# What the term table holds for each term.
INFO = np.dtype(
    [
        ("inlined", "u1"), ("weight", ">f4"), ("frequency", ">u4"), ("least_length", "u1"),
        ("most_length", "u1"), ("most_weight", ">f4"), ("first", ">u4"), ("last", ">u4"),
        ("offset", ">i8"), ("size", ">i4"),
    ]
)  # fmt: skip

_MAGIC = int.from_bytes(b"W3Bl")
_BLOCK = 128
_MOST_HEADER_BYTES, _MOST_POSTING_BYTES = 64, 20


def encode(postings: Postings, value_size: int, lengths: Array, offset: int) -> tuple[Array, Array]:
    """The bytes to write at an offset in the file, and each term's `INFO`."""
    starts, documents, weights, values = postings
    terms = len(starts) - 1
    room = _MOST_HEADER_BYTES * (terms + len(documents) // _BLOCK + 1)
    room += _MOST_POSTING_BYTES * len(documents) + (values.ends - values.starts).sum()
    out, bounds = np.empty(room, np.uint8), np.zeros(terms + 1, np.int64)
    _encode(postings, value_size, lengths, out, bounds)
    infos, firsts, sizes = np.zeros(terms, INFO), starts[:-1], lengths[documents]
    if terms:
        infos["weight"] = np.add.reduceat(weights, firsts, dtype=np.float64)
        infos["most_weight"] = np.maximum.reduceat(weights, firsts)
        infos["least_length"] = np.minimum.reduceat(sizes, firsts)
        infos["most_length"] = np.maximum.reduceat(sizes, firsts)
    infos["frequency"] = np.diff(starts)
    infos["first"], infos["last"] = documents[firsts], documents[starts[1:] - 1]
    infos["offset"], infos["size"] = offset + bounds[:-1], np.diff(bounds)
    return out[: bounds[-1]], infos


@step
def _put_header(
    postings: Postings, lengths: Array, low: int, high: int, out: Array, position: int
) -> int:
    most, least_length, most_length = np.float32(0), 0xFF, 0
    for posting in range(low, high):
        length = int64(lengths[at(postings.documents[at(posting)])])
        least_length, most_length = min(least_length, length), max(most_length, length)
        most = max(most, postings.weights[at(posting)])
    position = put_int(out, put(out, position, pickles.MARK), high - low)
    position = put_int(out, position, int64(postings.documents[high - 1]))
    if most == int(most) <= 0xFF:
        position = put_int(out, position, int(most))
    else:
        position = put_float(out, position, float(most))
    for number in (int64(0), least_length, most_length):
        position = put_int(out, position, number)
    return put(out, put(out, position, pickles.TUPLE), pickles.STOP)


@step
def _put_weights(weights: Array, out: Array, position: int) -> int:
    ones = small = True
    for weight in weights:
        ones &= weight == 1
        small &= (weight >= 0) & (weight <= 0xFF) & (weight == np.floor(weight))
    if ones:
        return put(out, position, pickles.NONE)
    if small:
        position = put_bytes_header(out, position, len(weights))
        for weight in weights:
            position = put(out, position, int(weight))
        return position
    position = put(out, position, pickles.MARK)
    for weight in weights:
        position = put_float(out, position, float(weight))
    return put(out, position, pickles.TUPLE)


@step
def _put_values(
    postings: Postings, size: int, low: int, high: int, out: Array, position: int
) -> int:
    if size == 0:
        return put(out, position, pickles.NONE)
    data, starts, ends = postings.values
    if size == VARIABLE:
        position = put(out, position, pickles.MARK)
    else:
        position = put_bytes_header(out, position, size * (high - low))
    for posting in range(low, high):
        start, end = starts[at(posting)], ends[at(posting)]
        if size == VARIABLE:
            position = put_bytes_header(out, position, end - start)
        position = put_slice(out, position, data, start, end)
    return put(out, position, pickles.TUPLE) if size == VARIABLE else position


@kernel
def _encode(postings: Postings, value_size: int, lengths: Array, out: Array, bounds: Array) -> None:
    position = 0
    for term in range(len(bounds) - 1):
        position, stop = put_big(out, position, _MAGIC, 4), postings.starts[term + 1]
        for low in range(postings.starts[term], stop, _BLOCK):
            high, start = min(low + _BLOCK, stop), position + 4
            position = _put_header(postings, lengths, low, high, out, start)
            position, previous = put(out, put(out, position, pickles.MARK), pickles.MARK), 0
            for document in postings.documents[low:high]:
                position, previous = put_int(out, position, document - previous), int64(document)
            position = _put_weights(
                postings.weights[low:high], out, put(out, position, pickles.TUPLE)
            )
            position = _put_values(postings, value_size, low, high, out, position)
            position = put(out, put(out, position, pickles.TUPLE), pickles.STOP)
            put_big(out, start - 4, start - position if high == stop else position - start, 4)
        bounds[term + 1] = position


@step
def _get_weights(data: Array, position: int, weights: Array) -> int:
    if data[position] == pickles.NONE:
        weights[:] = 1
        return position + 1
    if data[position] == pickles.SHORT_BYTES:
        for place in range(len(weights)):
            weights[place] = data[at(position + 2 + place)]
        return position + 2 + len(weights)
    for place in range(len(weights)):
        weights[place] = get_float(data, position + 1 + 9 * place)
    return position + 2 + 9 * len(weights)


@step
def _get_values(data: Array, position: int, starts: Array, ends: Array) -> None:
    variable, size = data[position] == pickles.MARK, 0
    if variable:
        position += 1
    else:
        size, position = get_int(data, position)
        size //= len(starts)
    for place in range(len(starts)):
        if variable:
            size, position = get_int(data, min(position, len(data) - 5))
        starts[place] = min(position, len(data))
        position += size
        ends[place] = min(position, len(data))


@kernel
def decode(data: Array, offsets: Array, document_count: int, out: Postings) -> bool:
    """Fill `out`, whose starts are set. False if a block was not written here, or is damaged."""
    for term in range(len(offsets)):
        start, low, stop = offsets[term] + 4, out.starts[term], out.starts[term + 1]
        while low < stop:
            if not 0 <= start < len(data) - 24 or data[start + 4] != pickles.MARK:
                return False
            size, position = get_int(data, start + 5)
            start += 4 + abs(np.int32(get_big(data, start, 4)))
            if not 0 < size <= stop - low or start > len(data):
                return False
            for _ in range(5):
                position = (
                    position + 9 if data[position] == pickles.FLOAT else get_int(data, position)[1]
                )
            position, document = position + 4, 0
            for posting in range(low, low + size):
                stride, position = get_int(data, position)
                document += stride
                out.documents[at(posting)] = document
            if document >= document_count:
                return False
            position = _get_weights(data, position + 1, out.weights[low : low + size])
            if len(out.values.starts):
                _get_values(
                    data,
                    position,
                    out.values.starts[low : low + size],
                    out.values.ends[low : low + size],
                )
            low += size
    return True

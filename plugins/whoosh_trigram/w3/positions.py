"""Inverting words into postings, and the values that hold their positions.

A value is a 32-bit count, then a pickled list of the steps from one position to the next.
Positions 3 and 10 are ``00 00 00 02 ( K 03 K 07 l .``
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import at, int64, kernel
from trigram_index.base.types import Array
from whoosh_trigram.w3 import pickles
from whoosh_trigram.w3.pickles import get_big, get_int, put, put_big, put_int
from whoosh_trigram.w3.postings import NO_VALUES, Postings, Slices, read_only

# An occurrence is `document << PLACE_BITS | position`, so that occurrences sort as they are read.
PLACE_BITS = 32
_PLACE_MASK = (1 << PLACE_BITS) - 1
_COUNT_BYTES = 4
_MOST_BYTES_PER_WORD = _COUNT_BYTES + 8
# Whoosh's own pickles also have these, each with one byte of argument.
_PROTOCOL, _MEMO = b"\x80q"


class Links(NamedTuple):
    """Key n stands for `terms[starts[n]:starts[n + 1]]`."""

    starts: Array
    terms: Array


def invert(keys: Array, bounds: Array, links: Links, terms: int, places: Array | None) -> Postings:
    """Postings of the words from each bound to the next, with positions if there are `places`."""
    uses = np.repeat(np.bincount(keys, minlength=len(links.starts) - 1), np.diff(links.starts))
    ends = np.cumsum(np.bincount(links.terms, uses, terms)).astype(np.int64)
    size = int(ends[-1]) if terms else 0
    occurrences = np.empty(size, np.int64)
    _scatter(keys, bounds, links, keys[:0] if places is None else places, ends, occurrences)
    starts = np.append(ends, size)
    documents, weights = np.empty(size, np.int32), np.empty(size, np.float32)
    out = np.empty(0 if places is None else _MOST_BYTES_PER_WORD * size + 8, np.uint8)
    value_bounds = np.zeros(1 if places is None else size + 1, np.int64)
    count = _group(occurrences, starts, documents, weights, out, value_bounds)
    values = Slices(read_only(out), value_bounds[:count], value_bounds[1 : count + 1])
    return Postings(
        starts, documents[:count], weights[:count], NO_VALUES if places is None else values
    )


def occurrences(documents: Array, values: Slices) -> Array:
    """Each position in the values, with its document."""
    found = np.empty((values.ends - values.starts).sum() // 2, np.int64)
    return found[: _decode(documents, values, found)]


def frequencies(values: Slices) -> Array:
    """How many positions each value has. Unlike a weight, this has no boost in it."""
    counts = np.empty(len(values.starts), np.int32)
    _count(values, counts)
    return counts


@kernel
def _count(values: Slices, counts: Array) -> None:
    for posting in range(len(counts)):
        counts[posting] = get_big(values.data, values.starts[posting], _COUNT_BYTES)


@kernel
def _scatter(
    keys: Array, bounds: Array, links: Links, places: Array, ends: Array, out: Array
) -> None:
    """A counting sort by term, from the last word back. It turns `ends` into starts."""
    for document in range(len(bounds) - 2, -1, -1):
        for word in range(bounds[document + 1] - 1, bounds[document] - 1, -1):
            key = keys[at(word)]
            occurrence = document << PLACE_BITS | (places[at(word)] if len(places) else 0)
            for link in range(links.starts[at(key)], links.starts[at(key + 1)]):
                term = at(links.terms[at(link)])
                ends[term] -= 1
                out[at(ends[term])] = occurrence


@kernel
def _group(
    found: Array, starts: Array, documents: Array, weights: Array, out: Array, bounds: Array
) -> int:
    """One posting for each term and document. It turns `starts` from occurrences to postings."""
    count = position = first = 0
    for term in range(len(starts) - 1):
        stop, starts[term] = starts[term + 1], count
        while first < stop:
            document, last = found[at(first)] >> PLACE_BITS, first + 1
            while last < stop and found[at(last)] >> PLACE_BITS == document:
                last += 1
            documents[at(count)], weights[at(count)] = document, last - first
            count += 1
            if len(out):
                position = put(
                    out, put_big(out, position, last - first, _COUNT_BYTES), pickles.MARK
                )
                previous = 0
                for use in range(first, last):
                    place = found[at(use)] & _PLACE_MASK
                    position, previous = put_int(out, position, place - previous), place
                position = put(out, put(out, position, pickles.LIST), pickles.STOP)
                bounds[at(count)] = position
            first = last
    starts[-1] = count
    return count


@kernel
def _decode(documents: Array, values: Slices, out: Array) -> int:
    size, data = 0, values.data
    for posting in range(len(documents)):
        position, occurrence = values.starts[posting], int64(documents[posting]) << PLACE_BITS
        stop = min(len(out), size + get_big(data, position, _COUNT_BYTES))
        position += _COUNT_BYTES
        while size < stop and position < values.ends[posting]:
            code = data[at(position)]
            if code in (pickles.INT1, pickles.INT2, pickles.INT4):
                stride, position = get_int(data, position)
                occurrence += stride
                out[at(size)] = occurrence
                size += 1
            else:
                position += 1 + (code in (_PROTOCOL, _MEMO))
    return size

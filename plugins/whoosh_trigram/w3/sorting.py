"""Putting terms in Whoosh's order, which is that of their bytes."""

import numpy as np

from trigram_index.base.jit import at, int64, kernel, step
from trigram_index.base.types import Array
from whoosh_trigram.w3.postings import Slices

_HEAD_BYTES = 7


def ranked(terms: Slices, skip: int = 0) -> tuple[Slices, Array]:
    """The distinct terms in order, and each given one's place. They all share `skip` bytes."""
    heads = np.empty(len(terms.starts), np.int64)
    _fill_heads(terms, skip, heads)
    order, ranks = heads.argsort(), np.empty(len(heads), np.int32)
    count = _rank(terms, heads[order], order, np.empty_like(order), ranks)
    return terms.take(order[:count]), ranks


@kernel
def _fill_heads(terms: Slices, skip: int, heads: Array) -> None:
    for term in range(len(heads)):
        head = 0
        for place in range(terms.starts[term] + skip, terms.starts[term] + skip + _HEAD_BYTES):
            head = head << 8 | (terms.data[at(place)] if place < terms.ends[term] else 0)
        heads[term] = head


@step
def _compare(terms: Slices, one: int, other: int) -> int:
    a, b = terms.starts[at(one)], terms.starts[at(other)]
    a_size, b_size = terms.ends[at(one)] - a, terms.ends[at(other)] - b
    for place in range(min(a_size, b_size)):
        if terms.data[at(a + place)] != terms.data[at(b + place)]:
            return int64(terms.data[at(a + place)]) - int64(terms.data[at(b + place)])
    return int64(a_size - b_size)


@step
def _merge_sort(terms: Slices, order: Array, spare: Array) -> None:
    width, size = 1, len(order)
    while width < size:
        for start in range(0, size, 2 * width):
            left, middle, stop = start, min(start + width, size), min(start + 2 * width, size)
            right = middle
            for place in range(start, stop):
                first = right == stop or (
                    left < middle and _compare(terms, order[left], order[right]) <= 0
                )
                spare[place] = order[left if first else right]
                left, right = left + first, right + 1 - first
        for place in range(size):
            order[place] = spare[place]
        width *= 2


@kernel
def _rank(terms: Slices, heads: Array, order: Array, spare: Array, ranks: Array) -> int:
    """Sort each run of equal heads, and leave the distinct terms at the front of `order`."""
    count = start = 0
    for stop in range(1, len(heads) + 1):
        if stop == len(heads) or heads[stop] != heads[start]:
            _merge_sort(terms, order[start:stop], spare)
            for place in range(start, stop):
                term = order[place]
                if place == start or _compare(terms, order[count - 1], term):
                    order[count] = term
                    count += 1
                ranks[term] = count - 1
            start = stop
    return count

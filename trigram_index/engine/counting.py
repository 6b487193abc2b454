"""How often each document has any of a set of terms, and what BM25 makes of those counts.

Each posting sets its document's bit in a bitmap. Counting the bits before a document's then gives
its place in the sorted result, so the terms' postings are never merged.
"""

from collections.abc import Callable, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Float32s, Float64s, Int32s, Int64s, UInt8s
from trigram_index.engine import postings
from trigram_index.engine.budget import spend
from trigram_index.engine.container import verify
from trigram_index.engine.lexicon import ADDRESS, BASE, FREQUENCY, HANDLE, ORDINAL, SIZE, WEIGHTS
from trigram_index.engine.matches import Matches
from trigram_index.engine.postings import BLOCK, Block, block_count, open_block, step_of
from trigram_index.engine.term_sets import TermSet
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.jit.memory import bit_count, read8, read_float32, start_of, write8

# The rows of the bitmaps: by word of 64 documents, those that are live, that have a term, and that
# are to be listed; and how many to be listed come before the word.
_LIVE, _MARKS, _WANTED, _BEFORE = range(4)


class Counts(NamedTuple):
    """Ascending live documents, and how often each has the terms."""

    documents: Int32s
    frequencies: Float64s  # weighted by the terms' weights
    qualities: Float32s  # the highest weight among each one's terms; empty if all are 1
    total: int  # how many live documents have the terms, whether they are listed or not


NO_COUNTS = Counts(np.empty(0, np.int32), np.empty(0), np.empty(0, np.float32), 0)


def pooled(parts: Sequence[tuple[Counts, float]]) -> Counts:
    """Several whole `Counts`, each with a weight, as those of one term."""
    documents, places = np.unique(np.concatenate([one.documents for one, _ in parts]), False, True)
    frequencies = np.concatenate([weight * one.frequencies for one, weight in parts])
    best = [w * (one.qualities if len(one.qualities) else np.ones(one.total)) for one, w in parts]
    qualities = np.zeros(len(documents), np.float32)
    np.maximum.at(qualities, places, np.concatenate(best, dtype=np.float32))
    sums = np.bincount(places, frequencies, len(documents)).astype(np.float64)
    return Counts(documents, sums, qualities, len(documents))


class TermCounter:
    """Kernels hold the GIL and leave the bitmaps as they found them, so threads may share it."""

    def __init__(self, live: Bools) -> None:
        self._size, words = len(live), len(live) // 64 + 1
        self._bitmaps = np.zeros((4, words), np.int64)
        self._all_live = bool(live.all())
        packed = np.packbits(live, bitorder="little")
        self._bitmaps[_LIVE].view(np.uint8)[: len(packed)] = packed

    def counts(self, terms: TermSet, within: Int32s | None = None) -> Counts:
        """Given some ascending live documents, it lists only those. The `total` is of all."""
        if not terms.frequency:
            return NO_COUNTS
        spend(terms.frequency // 4)
        room = (min(terms.frequency, self._size) if within is None else len(within)) + 1
        qualities = np.empty(room if terms.is_weighted else 0, np.float32)
        out = Counts(np.empty(room, np.int32), np.empty(room), qualities, 0)
        table, weights, _, _ = terms
        if within is None:
            size = total = _count_all(table, weights, self._bitmaps, out)
        else:
            size, total = _count_within(table, weights, within, self._all_live, self._bitmaps, out)
        return Counts(out.documents[:size], out.frequencies[:size], qualities[:size], total)


# Given how many documents have a term, and how many there are.
Idf = Callable[[int, int], float]


class Bm25Field(NamedTuple):
    """What BM25 needs to know of a field. Its lengths are rounded to 256 classes."""

    length_classes: UInt8s  # by document
    norms: Float64s  # by class: k1 × (1 − b + b × length ÷ mean length)
    boosts: Float32s  # by document, on its counts; empty if all are 1
    k1: float


def idf(frequency: int, documents: int) -> float:
    return log(max(documents, 1) / (frequency + 1)) + 1


def lucene_idf(frequency: int, documents: int) -> float:
    """Unlike Whoosh's, it falls towards 0 for the commonest words."""
    return log(1 + (documents - frequency + 0.5) / (frequency + 0.5))


def bm25(
    by_field: Sequence[tuple[Counts, Bm25Field, float]], documents: int, idf: Idf = idf
) -> Matches:
    """One term's summed scores in several fields, each with a factor. It uses up the counts.

    The fields share one idf, from the documents that have the term in any of them.
    """
    if len(by_field) == 1:
        counts, field, factor = by_field[0]
        return saturated(counts, field, factor * idf(counts.total, documents))
    summed = Matches.union([saturated(*one) for one in by_field])
    return summed.boosted(idf(len(summed.documents), documents))


def saturated(counts: Counts, field: Bm25Field, factor: float) -> Matches:
    """BM25 with a factor in place of the idf. It uses up the counts."""
    _saturate(counts, field, factor)
    return Matches(counts.documents, counts.frequencies)


@step
def _visit(term: Int64s, weight: float, bitmaps: Int64s, out: Counts, marking: bool) -> int:
    """Add a term's counts to the documents that are wanted, and maybe mark all that it has.

    When it isn't marking, it returns how many of its documents have no mark.
    """
    marks, wanted, before = bitmaps[_MARKS], bitmaps[_WANTED], bitmaps[_BEFORE]
    unmarked = 0
    for number in range(block_count(term[FREQUENCY])):
        block = open_block(term[ADDRESS], term[FREQUENCY], number)
        document, weights = block.previous + term[BASE], _weights_of(term, number)
        for index in range(block.size):
            document += step_of(block, index)
            word, bit = at(document >> 6), 1 << (document & 63)
            if marking:
                marks[word] |= bit
            else:
                unmarked += marks[word] & bit == 0
            if wanted[word] & bit:
                slot = at(before[word] + bit_count(wanted[word] & bit - 1))
                out.documents[slot] = document
                out.frequencies[slot] += _count_of(block, weights, index) * weight
                if len(out.qualities):
                    out.qualities[slot] = max(out.qualities[slot], weight)
    return unmarked


@step
def _add_and_mark(
    table: Int64s, weights: Float32s, bitmaps: Int64s, out: Counts, all_live: bool
) -> int:
    """Returns how many documents it left unmarked.

    Where none is deleted, a segment's commonest term goes last and only tests the marks, which is
    quicker than setting them.
    """
    unmarked = held = 0
    for row in range(1, len(table) + 1):
        if row < len(table) and all_live and table[row, BASE] == table[held, BASE]:
            swaps = table[row, FREQUENCY] > table[held, FREQUENCY]
            rarer, held = (held, row) if swaps else (row, held)
            _visit(table[rarer], weights[rarer], bitmaps, out, True)
            continue
        if all_live:
            unmarked += _visit(table[held], weights[held], bitmaps, out, False)
        else:
            _visit(table[held], weights[held], bitmaps, out, True)
        held = row
    return unmarked


@step
def _verify(table: Int64s) -> None:
    for row in range(len(table)):
        term = table[row]
        verify(term[HANDLE], term[ADDRESS], term[ADDRESS] + term[SIZE])
        if term[WEIGHTS]:
            start = term[WEIGHTS] + 4 * term[ORDINAL]
            verify(term[HANDLE], start, start + 4 * term[FREQUENCY])


@step
def _extent(table: Int64s, words: int) -> tuple[int, int]:
    """The range of bitmap words that some terms' documents lie in."""
    first, stop = words, 0
    for row in range(len(table)):
        address, frequency, base = table[row, ADDRESS], table[row, FREQUENCY], table[row, BASE]
        block = open_block(address, frequency, 0)
        first, last = min(first, base + step_of(block, 0) - 1 >> 6), -1
        if frequency > BLOCK:
            last = postings.last_document(address, block_count(frequency) - 1)
        else:
            for index in range(block.size):
                last += step_of(block, index)
        stop = max(stop, (base + last >> 6) + 1)
    return first, stop


@step
def _weights_of(term: Int64s, block: int) -> int:
    """The address of a block's weights, or 0 if its field has only counts."""
    return int64(term[WEIGHTS] + 4 * (term[ORDINAL] + block * BLOCK) if term[WEIGHTS] else 0)


@step
def _count_of(block: Block, weights: int, index: int) -> float:
    count = read_float32(weights + 4 * index) if weights else postings.repeats_of(block, index) + 1
    return float(count)


@step
def _list_one(term: Int64s, weight: float, live: Int64s, out: Counts, size: int) -> int:
    """Append the live documents of a segment's only term, which are in order already."""
    first = size
    for number in range(block_count(term[FREQUENCY])):
        block = open_block(term[ADDRESS], term[FREQUENCY], number)
        document, weights = block.previous + term[BASE], _weights_of(term, number)
        for index in range(block.size):
            document += step_of(block, index)
            out.documents[at(size)] = document
            out.frequencies[at(size)] = _count_of(block, weights, index) * weight
            size += live[at(document >> 6)] >> (document & 63) & 1
    for slot in range(first, min(size, len(out.qualities))):
        out.qualities[at(slot)] = weight
    return size


@step
def _mark(term: Int64s, marks: Int64s) -> None:
    for number in range(block_count(term[FREQUENCY])):
        block = open_block(term[ADDRESS], term[FREQUENCY], number)
        document = block.previous + term[BASE]
        for index in range(block.size):
            document += step_of(block, index)
            byte = start_of(marks) + (document >> 3)
            write8(byte, read8(byte) | 1 << (document & 7))


@step
def _list_several(table: Int64s, weights: Float32s, bitmaps: Int64s, out: Counts, size: int) -> int:
    """Append the live documents of one segment's terms."""
    live, marks, wanted = bitmaps[_LIVE], bitmaps[_MARKS], bitmaps[_WANTED]
    (first, stop), start = _extent(table, len(live)), size
    for row in range(len(table)):
        _mark(table[row], marks)
    for word in range(first, stop):
        wanted[at(word)], bitmaps[_BEFORE, at(word)] = marks[at(word)] & live[at(word)], size
        size += bit_count(wanted[at(word)])
    _clear(out, start, size)
    for row in range(len(table)):
        _visit(table[row], weights[row], bitmaps, out, False)
    for word in range(first, stop):
        marks[at(word)] = wanted[at(word)] = 0
    return size


@step
def _clear(out: Counts, start: int, stop: int) -> None:
    for slot in range(start, stop):
        out.frequencies[at(slot)] = 0
    for slot in range(start, min(stop, len(out.qualities))):
        out.qualities[at(slot)] = 0


@fixed_kernel
def _count_all(table: Int64s, weights: Float32s, bitmaps: Int64s, out: Counts) -> int:
    _verify(table)  # Before all else, so that an error leaves no marks.
    size = first = 0
    for stop in range(1, len(table) + 1):
        if stop < len(table) and table[stop, BASE] == table[first, BASE]:
            continue
        if stop == first + 1:
            size = _list_one(table[first], weights[first], bitmaps[_LIVE], out, size)
        else:
            size = _list_several(table[first:stop], weights[first:stop], bitmaps, out, size)
        first = stop
    return size


@fixed_kernel
def _count_within(
    table: Int64s, weights: Float32s, within: Int32s, all_live: bool, bitmaps: Int64s, out: Counts
) -> tuple[int, int]:
    _verify(table)
    live, marks, wanted = bitmaps[_LIVE], bitmaps[_MARKS], bitmaps[_WANTED]
    (documents, frequencies, qualities, _), size = out, 0
    for slot in range(len(within) - 1, -1, -1):
        word = within[slot] >> 6
        wanted[at(word)] |= 1 << (within[slot] & 63)
        bitmaps[_BEFORE, at(word)], documents[at(slot)] = slot, -1
    _clear(out, 0, len(within))
    total = _add_and_mark(table, weights, bitmaps, out, all_live)
    first, stop = _extent(table, len(live))
    for word in range(first, stop):
        total += bit_count(marks[at(word)] & live[at(word)])
        marks[at(word)] = 0
    for slot in range(len(within)):
        wanted[at(within[slot] >> 6)] = 0
        documents[at(size)], frequencies[at(size)] = documents[slot], frequencies[slot]
        if len(qualities):
            qualities[at(size)] = qualities[slot]
        size += documents[at(size)] >= 0
    return size, total


@fixed_kernel
def _saturate(counts: Counts, field: Bm25Field, factor: float) -> None:
    """A document scores as if its best term had a weight of 1, and then times that weight."""
    (documents, frequencies, qualities, _), (length_classes, norms, boosts, k1) = counts, field
    for index in range(len(documents)):
        document, quality = at(documents[index]), qualities[index] if len(qualities) else 1.0
        count = frequencies[index] * (boosts[document] if len(boosts) else 1)
        norm = norms[at(length_classes[document])] * quality
        frequencies[index] = factor * (k1 + 1) * quality * count / (count + norm)

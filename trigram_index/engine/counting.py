"""How often each document has any of a set of terms.

Each posting sets its document's bit in a bitmap. Counting the bits before a document's then gives
its place in the sorted result, so the terms' postings are never merged.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Float32s, Float64s, Int32s, Int64s
from trigram_index.engine.budget import spend
from trigram_index.engine.container import verify
from trigram_index.engine.lexicon import ADDRESS, BASE, FREQUENCY, HANDLE, ORDINAL, SIZE, WEIGHTS
from trigram_index.engine.memory import bit_count, read_float32
from trigram_index.engine.postings import (
    BLOCK,
    block_count,
    open_block,
    repeats_of,
    step_of,
)
from trigram_index.engine.term_sets import TermSet
from trigram_index.jit.kernels import at, fixed_kernel, step

# The rows of the bitmaps: by word of 64 documents, those that are live, that have a term, and that
# are to be listed; and how many to be listed come before the word.
_LIVE, _MARKS, _WANTED, _BEFORE = range(4)
_ALL = np.empty(0, np.int32)


class Counts(NamedTuple):
    """Ascending live documents, and how often each has the terms."""

    documents: Int32s
    frequencies: Float64s  # weighted by the terms' weights
    qualities: Float32s  # the highest weight among each one's terms; empty if all are 1
    total: int  # how many live documents have the terms, whether they are listed or not


def pooled(parts: Sequence[tuple[Counts, float]]) -> Counts:
    """Several whole `Counts`, each with a weight, as those of one term."""
    documents, places = np.unique(np.concatenate([one.documents for one, _ in parts]), False, True)
    frequencies = np.concatenate([weight * one.frequencies for one, weight in parts])
    weights = (
        w * (one.qualities if len(one.qualities) else np.ones(one.total)) for one, w in parts
    )
    qualities = np.zeros(len(documents), np.float32)
    np.maximum.at(qualities, places, np.concatenate(list(weights), dtype=np.float32))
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
        spend(terms.frequency // 4)
        room = (min(terms.frequency, self._size) if within is None else len(within)) + 1
        documents, frequencies = np.empty(room, np.int32), np.empty(room)
        qualities = np.empty(room if terms.is_weighted else 0, np.float32)
        size, total = _count(
            terms.table, terms.weights, _ALL if within is None else within, within is None,
            self._all_live,
            self._bitmaps, documents, frequencies, qualities,
        )  # fmt: skip
        return Counts(documents[:size], frequencies[:size], qualities[:size], total)


@step
def _visit(
    term: Int64s, weight: float, bitmaps: Int64s, out: Counts, marking: bool, adding: bool
) -> int:
    """Set the bits of a term's documents, or add its counts to those that are wanted, or both.

    When it isn't marking, it returns how many of its documents have no mark.
    """
    marks, wanted, before = bitmaps[_MARKS], bitmaps[_WANTED], bitmaps[_BEFORE]
    weights, unmarked = term[WEIGHTS] + 4 * term[ORDINAL] if term[WEIGHTS] else 0, 0
    for number in range(block_count(term[FREQUENCY])):
        block = open_block(term[ADDRESS], term[FREQUENCY], number)
        document = block.previous + term[BASE]
        for index in range(block.size):
            document += step_of(block, index)
            word, bit = at(document >> 6), 1 << (document & 63)
            if marking:
                marks[word] |= bit
            else:
                unmarked += marks[word] & bit == 0
            if adding and wanted[word] & bit:
                slot = at(before[word] + bit_count(wanted[word] & bit - 1))
                count = np.float64(repeats_of(block, index) + 1)
                if weights:
                    count = np.float64(read_float32(weights + 4 * (number * BLOCK + index)))
                out.documents[slot] = document
                out.frequencies[slot] += count * weight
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
            _visit(table[rarer], weights[rarer], bitmaps, out, True, True)
            continue
        if all_live:
            unmarked += _visit(table[held], weights[held], bitmaps, out, False, True)
        else:
            _visit(table[held], weights[held], bitmaps, out, True, True)
        held = row
    return unmarked


@step
def _verify(table: Int64s, words: int) -> tuple[int, int]:
    """Verify some terms' postings, and return the range of bitmap words that they lie in."""
    first, stop = words, 0
    for row in range(len(table)):
        term = table[row]
        address, frequency = term[ADDRESS], term[FREQUENCY]
        verify(term[HANDLE], address, address + term[SIZE])
        if term[WEIGHTS]:
            start = term[WEIGHTS] + 4 * term[ORDINAL]
            verify(term[HANDLE], start, start + 4 * frequency)
        low = term[BASE] + step_of(open_block(address, frequency, 0), 0) - 1 >> 6
        first, stop = min(first, low), max(stop, low + 1 if frequency == 1 else words)
    return first, stop


@fixed_kernel
def _count(
    table: Int64s,
    weights: Float32s,
    within: Int32s,
    everywhere: bool,
    all_live: bool,
    bitmaps: Int64s,
    documents: Int32s,
    frequencies: Float64s,
    qualities: Float32s,
) -> tuple[int, int]:
    live, marks, wanted, before = (
        bitmaps[_LIVE],
        bitmaps[_MARKS],
        bitmaps[_WANTED],
        bitmaps[_BEFORE],
    )
    first, stop = _verify(table, len(live))  # Before all else, so that an error leaves no marks.
    out, size, total = Counts(documents, frequencies, qualities, 0), len(within), 0
    if everywhere:
        for row in range(len(table)):
            _visit(table[row], 0.0, bitmaps, out, True, False)
        for word in range(first, stop):
            wanted[at(word)], before[at(word)] = marks[at(word)] & live[at(word)], size
            size += bit_count(wanted[at(word)])
    for slot in range(len(within) - 1, -1, -1):
        word = within[slot] >> 6
        wanted[at(word)] |= 1 << (within[slot] & 63)
        before[at(word)], documents[at(slot)] = slot, -1
    for slot in range(size):
        frequencies[at(slot)] = 0
    for slot in range(min(size, len(qualities))):
        qualities[at(slot)] = 0
    if everywhere:
        for row in range(len(table)):
            _visit(table[row], weights[row], bitmaps, out, False, True)
    else:
        total = _add_and_mark(table, weights, bitmaps, out, all_live)
    for word in range(first, stop):
        total += bit_count(marks[at(word)] & live[at(word)])
        marks[at(word)] = wanted[at(word)] = 0
    if not everywhere:
        size = 0
        for slot in range(len(within)):
            wanted[at(within[slot] >> 6)] = 0
            documents[at(size)], frequencies[at(size)] = documents[slot], frequencies[slot]
            if len(qualities):
                qualities[at(size)] = qualities[slot]
            size += documents[at(size)] >= 0
    return size, total

"""Reading the postings of several terms as if they were one term's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import at, fixed_kernel, int64, step
from trigram_index.base.types import Bools, Float32s, Float64s, Int32s, Int64s, Integers
from trigram_index.engine.budget import spend
from trigram_index.engine.container import verify
from trigram_index.engine.lexicon import (
    ADDRESS,
    BASE,
    COLUMNS,
    FREQUENCY,
    HANDLE,
    ORDINAL,
    SIZE,
    WEIGHTS,
)
from trigram_index.engine.memory import bit_length, read_float32
from trigram_index.engine.postings import (
    BLOCK,
    POSITION_BITS,
    Inverted,
    block_count,
    block_start,
    delta_of,
    first_position,
    last_document,
    open_block,
    repeats_of,
    skip_size,
    step_of,
)
from trigram_index.text.scan import first_at_least

EVERYWHERE = np.empty(0, np.int64)


class Accumulators(NamedTuple):
    """By a segment's documents. A kernel holds the GIL and leaves these zero, so threads share."""

    sums: Float32s  # in pairs: the weighted count, and the highest of its terms' weights
    marks: Int64s  # a bit for each document

    @classmethod
    def of_size(cls, documents: int) -> "Accumulators":
        return cls(np.zeros(2 * documents, np.float32), np.zeros(documents // 64 + 1, np.int64))


class Counts(NamedTuple):
    """How often each of some ascending documents has any of a set of terms."""

    documents: Int32s
    frequencies: Float64s  # in uses of the document's best term; others count in proportion
    qualities: Float32s  # the weight of that best term


class TermSet(NamedTuple):
    """A table of terms (see `lexicon`), with a weight for each. A segment's rows are adjacent."""

    table: Int64s
    weights: Float32s
    frequency: int  # the sum of their document frequencies

    @classmethod
    def of(cls, table: Int64s, weights: Float32s | None = None) -> "TermSet":
        weights = np.ones(len(table), np.float32) if weights is None else weights
        return cls(np.ascontiguousarray(table), weights, int(table[:, FREQUENCY].sum()))

    @classmethod
    def joined(cls, parts: "Sequence[TermSet]") -> "TermSet":
        """Sets that have no term in common."""
        table = np.concatenate([NO_TERMS.table, *(part.table for part in parts)])
        weights = np.concatenate([NO_TERMS.weights, *(part.weights for part in parts)])
        order = table[:, BASE].argsort(kind="stable")
        return cls.of(table[order], weights[order])

    def take(self, chosen: Bools | Integers) -> "TermSet":
        return TermSet.of(self.table[chosen], self.weights[chosen])

    def counts(self, live: Bools, accumulators: Accumulators) -> Counts:
        spend(self.frequency // 4)
        room = min(self.frequency, len(live)) + 1
        counts = np.empty(room, np.int32), np.empty(room), np.empty(room, np.float32)
        size = _count(self.table, self.weights, live, *accumulators, *counts)
        return Counts(counts[0][:size], counts[1][:size], counts[2][:size])

    def inverted(self, near: Int64s = EVERYWHERE) -> Inverted:
        """Each term's occurrences, in deleted documents too.

        Given some ascending occurrences, it skips to their documents and reads only those.
        """
        starts = np.zeros(len(self.table) + 1, np.int64)
        room = 2 * min(self.frequency, 2 * len(near) or self.frequency) + 64
        while True:
            spend(room // 2)
            occurrences = np.empty(room, np.int64)
            _read_occurrences(self.table, near, starts, occurrences)
            if starts[-1] <= room:
                return Inverted(starts, occurrences[: starts[-1]])
            room = int(starts[-1])

    def occurrences(self, near: Int64s = EVERYWHERE) -> Int64s:
        """`inverted`, as one ascending array."""
        occurrences = self.inverted(near).occurrences
        if len(self.table) > 1:
            occurrences.sort(kind="stable")  # It finds the sorted runs, and merges them.
        return occurrences


NO_TERMS = TermSet(np.empty((0, COLUMNS), np.int64), np.empty(0, np.float32), 0)


@step
def _accumulate(term: Int64s, weight: float, sums: Float32s, marks: Int64s) -> None:
    weights = term[WEIGHTS] + 4 * term[ORDINAL]
    for number in range(block_count(term[FREQUENCY])):
        block = open_block(term[ADDRESS], term[FREQUENCY], number)
        document = block.previous
        for index in range(block.size):
            document += step_of(block, index)
            count = np.float32(repeats_of(block, index) + 1)
            if term[WEIGHTS]:
                count = np.float32(read_float32(weights + 4 * (number * BLOCK + index)))
            sums[at(2 * document)] += count * weight
            sums[at(2 * document + 1)] = max(sums[at(2 * document + 1)], weight)
            marks[at(document >> 6)] |= 1 << (document & 63)


@fixed_kernel
def _count(
    table: Int64s,
    weights: Float32s,
    live: Bools,
    sums: Float32s,
    marks: Int64s,
    documents: Int32s,
    frequencies: Float64s,
    qualities: Float32s,
) -> int:
    # All is verified first, so that an error leaves nothing in the accumulators.
    for row in range(len(table)):
        term = table[row]
        verify(term[HANDLE], term[ADDRESS], term[ADDRESS] + term[SIZE])
        if term[WEIGHTS]:
            start = term[WEIGHTS] + 4 * term[ORDINAL]
            verify(term[HANDLE], start, start + 4 * term[FREQUENCY])
    size = 0
    for row in range(len(table)):
        _accumulate(table[row], weights[row], sums, marks)
        base = table[row, BASE]
        if row + 1 < len(table) and table[row + 1, BASE] == base:
            continue
        for word in range(len(marks)):
            bits, marks[word] = marks[word], 0
            while bits:
                document = 64 * word + bit_length(bits & -bits) - 1
                total, best = sums[at(2 * document)], sums[at(2 * document + 1)]
                sums[at(2 * document)] = sums[at(2 * document + 1)] = 0
                documents[at(size)], qualities[at(size)] = base + document, best
                frequencies[at(size)] = total / best
                size += live[at(base + document)]
                bits &= bits - 1
    return size


@step
def _read_term(term: Int64s, near: Int64s, out: Int64s, size: int) -> int:
    """Append a term's occurrences while there is room, and count them even when there is none."""
    address, frequency, base = term[ADDRESS], term[FREQUENCY], term[BASE]
    blocks, number = block_count(frequency), 0
    verify(term[HANDLE], address, address + (skip_size(frequency) or term[SIZE]))
    wanted = first_at_least(near, 0, len(near), base << POSITION_BITS)
    while number < blocks and (wanted < len(near) or not len(near)):
        target = (near[at(wanted)] >> POSITION_BITS) - base if len(near) else int64(0)
        last = last_document(address, number) if blocks > 1 else 1 << POSITION_BITS
        number += 1
        if last < target:
            continue
        if blocks > 1:
            start = block_start(address, frequency, number - 1)
            verify(term[HANDLE], start, block_start(address, frequency, number))
        block = open_block(address, frequency, number - 1)
        document, repeats = block.previous, 0
        for index in range(block.size):
            document += step_of(block, index)
            more = repeats_of(block, index)
            repeats += more
            if document < target:
                continue
            if len(near):
                while wanted < len(near) and near[at(wanted)] >> POSITION_BITS < base + document:
                    wanted += 1
                if wanted == len(near):
                    break
                target = (near[at(wanted)] >> POSITION_BITS) - base
                if target > last:
                    break
                if target > document:
                    continue
            if size + more < len(out):
                out[at(size)] = base + document << POSITION_BITS | first_position(block, index)
                for repeat in range(more):
                    delta = delta_of(block, repeats - more + repeat)
                    out[at(size + repeat + 1)] = out[at(size + repeat)] + delta
            size += more + 1
    return size


@fixed_kernel
def _read_occurrences(table: Int64s, near: Int64s, starts: Int64s, out: Int64s) -> None:
    for row in range(len(table)):
        starts[row + 1] = _read_term(table[row], near, out, starts[row])

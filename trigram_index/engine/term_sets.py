"""Several terms that stand for one, such as the forms of a word, and their occurrences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Float32s, Int64s, Integers
from trigram_index.engine import postings
from trigram_index.engine.budget import spend
from trigram_index.engine.container import verify
from trigram_index.engine.lexicon import ADDRESS, BASE, COLUMNS, FREQUENCY, HANDLE, SIZE
from trigram_index.engine.postings import POSITION_BITS, Inverted, block_start, first_position
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.text.scan import first_at_least

EVERYWHERE = np.empty(0, np.int64)
_STEPS_BEFORE_SEARCH = 8


class TermSet(NamedTuple):
    """A table of terms (see `lexicon`), with a weight for each. A segment's rows are adjacent."""

    table: Int64s
    weights: Float32s
    frequency: int  # the sum of their document frequencies
    is_weighted: bool = False  # whether any weight isn't 1

    @classmethod
    def of(cls, table: Int64s, weights: Float32s | None = None) -> "TermSet":
        weights = np.ones(len(table), np.float32) if weights is None else weights
        frequency = int(table[:, FREQUENCY].sum())
        return cls(np.ascontiguousarray(table), weights, frequency, bool((weights != 1).any()))

    @classmethod
    def joined(cls, parts: "Sequence[TermSet]") -> "TermSet":
        """Sets that have no term in common."""
        if len(parts) == 1:
            return parts[0]
        table = np.concatenate([NO_TERMS.table, *(part.table for part in parts)])
        weights = np.concatenate([NO_TERMS.weights, *(part.weights for part in parts)])
        order = table[:, BASE].argsort(kind="stable")
        return cls.of(table[order], weights[order])

    def take(self, chosen: Bools | Integers) -> "TermSet":
        return TermSet.of(self.table[chosen], self.weights[chosen])

    def inverted(self, near: Int64s = EVERYWHERE, expected: int = 0) -> Inverted:
        """Each term's occurrences, in deleted documents too.

        Given some ascending occurrences, it skips to their documents and reads only those.
        With the `expected` number of occurrences, it needs no second pass.
        """
        starts = np.zeros(len(self.table) + 1, np.int64)
        room = (expected or 2 * min(self.frequency, 2 * len(near) or self.frequency)) + 64
        while True:
            spend(room // 2)
            occurrences = np.empty(room, np.int64)
            _read_occurrences(self.table, near, starts, occurrences)
            if starts[-1] <= room:
                return Inverted(starts, occurrences[: starts[-1]])
            room = int(starts[-1])

    def pairs_with(self, documents: Int64s) -> tuple[list[int], list[int]]:
        """The rows of the terms that some documents have, and beside each that document's index."""
        order = documents.argsort()
        near = documents[order] << POSITION_BITS
        starts, occurrences = self.inverted(near)
        pairs = np.empty((2, len(occurrences)), np.int64)
        rows, owners = pairs[:, : _pair(starts, occurrences, near, order, pairs)].tolist()
        return rows, owners

    def occurrences(self, near: Int64s = EVERYWHERE) -> Int64s:
        """`inverted`, as one ascending array."""
        occurrences = self.inverted(near).occurrences
        if len(self.table) > 1:
            occurrences.sort(kind="stable")  # It finds the sorted runs, and merges them.
        return occurrences


NO_TERMS = TermSet(np.empty((0, COLUMNS), np.int64), np.empty(0, np.float32), 0)


@step
def _advance(near: Int64s, index: int, target: int) -> int:
    """The first index from this one whose occurrence is at least `target`. It is often close."""
    stop = min(index + _STEPS_BEFORE_SEARCH, len(near))
    while index < stop and near[at(index)] < target:
        index += 1
    return index if index < stop else first_at_least(near, index, len(near), target)


@step
def _read_term(term: Int64s, near: Int64s, out: Int64s, size: int) -> int:
    """Append a term's occurrences while there is room, and count them even when there is none."""
    address, frequency, base = term[ADDRESS], term[FREQUENCY], term[BASE]
    blocks, number = postings.block_count(frequency), 0
    verify(term[HANDLE], address, address + (postings.skip_size(frequency) or term[SIZE]))
    wanted = first_at_least(near, 0, len(near), base << POSITION_BITS)
    while number < blocks and (wanted < len(near) or not len(near)):
        target = (near[at(wanted)] >> POSITION_BITS) - base if len(near) else int64(0)
        last = postings.last_document(address, number) if blocks > 1 else 1 << POSITION_BITS
        number += 1
        if last < target:
            continue
        if blocks > 1:
            start = block_start(address, frequency, number - 1)
            verify(term[HANDLE], start, block_start(address, frequency, number))
        block = postings.open_block(address, frequency, number - 1)
        document, repeats = block.previous, 0
        for index in range(block.size):
            document += postings.step_of(block, index)
            more = postings.repeats_of(block, index)
            repeats += more
            if document < target:
                continue
            if len(near):
                wanted = _advance(near, wanted, base + document << POSITION_BITS)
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
                    delta = postings.delta_of(block, repeats - more + repeat)
                    out[at(size + repeat + 1)] = out[at(size + repeat)] + delta
            size += more + 1
    return size


@fixed_kernel
def _read_occurrences(table: Int64s, near: Int64s, starts: Int64s, out: Int64s) -> None:
    for row in range(len(table)):
        starts[row + 1] = _read_term(table[row], near, out, starts[row])


@fixed_kernel
def _pair(starts: Int64s, occurrences: Int64s, near: Int64s, order: Int64s, pairs: Int64s) -> int:
    size = 0
    for row in range(len(starts) - 1):
        before = int64(-1)
        for index in range(starts[row], starts[row + 1]):
            document = occurrences[index] >> POSITION_BITS
            if document != before:
                place = first_at_least(near, 0, len(near), document << POSITION_BITS)
                pairs[0, size], pairs[1, size] = row, order[place]
                size, before = size + 1, document
    return size

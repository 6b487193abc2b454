"""Sets of documents with scores, and what queries do with them."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Float64s, Int32s, Integers
from trigram_index.engine.budget import spend
from trigram_index.jit.kernels import at, fixed_kernel, step

# Which documents a join keeps: those that only the left side has, only the right, or both.
_LEFT, _RIGHT, _BOTH = 2, 4, 8
_GREATER, _LEFT_SCORE = 16, 32  # Scores add up, unless one of these says which to take.
_LEAP = 16
_MARGIN = 1.25  # how much higher the worst of a better kind of match scores than the best other
_MOST_BY_INSERTION = 200


class Join(IntEnum):
    AND = _BOTH
    OR = _LEFT | _RIGHT | _BOTH
    MAX = _LEFT | _RIGHT | _BOTH | _GREATER
    NOT = _LEFT
    MAYBE = _LEFT | _BOTH
    REQUIRE = _BOTH | _LEFT_SCORE


class Matches(NamedTuple):
    """Live documents in ascending order, each once, with their scores."""

    documents: Int32s
    scores: Float64s

    @classmethod
    def constant(cls, documents: Integers, score: float = 1.0) -> "Matches":
        return cls(np.ascontiguousarray(documents, np.int32), np.full(len(documents), float(score)))

    @classmethod
    def union(cls, parts: "Iterable[Matches]", how: Join = Join.OR) -> "Matches":
        """It joins parts of like size as they come, so it holds few of them at a time."""
        stack: list[Matches] = []
        for part in parts:
            while stack and len(stack[-1].documents) <= 2 * len(part.documents):
                part = stack.pop().join(part, how)
            stack.append(part)
        joined = stack.pop() if stack else NOTHING
        while stack:
            joined = stack.pop().join(joined, how)
        return joined

    def join(self, other: "Matches", how: Join) -> "Matches":
        left, right = len(self.documents), len(other.documents)
        if not right:
            return self if how & _LEFT else NOTHING
        if not left:
            return other if how & _RIGHT else NOTHING
        room = left + right if how & _RIGHT else left if how & _LEFT else min(left, right)
        spend(room)
        out = Matches(np.empty(room + 1, np.int32), np.empty(room + 1))
        size = _join(self, other, int(how), out)
        return Matches(out.documents[:size], out.scores[:size])

    def above(self, others: "Matches") -> "Matches":
        """Both, with these scores raised just enough to put them all first."""
        rest = others.join(self, Join.NOT)
        if not len(rest.documents) or not len(self.documents):
            return self.join(rest, Join.OR)
        lift = max(0.0, float(np.max(rest.scores)) * _MARGIN - float(np.min(self.scores)))
        return Matches(self.documents, self.scores + lift).join(rest, Join.OR)

    def where(self, chosen: Bools) -> "Matches":
        rows = chosen.nonzero()[0]  # Indexing by a mask takes several times as long.
        return Matches(self.documents.take(rows), self.scores.take(rows))

    def boosted(self, boost: float) -> "Matches":
        return self if boost == 1 else Matches(self.documents, self.scores * boost)

    def leading(self, size: int) -> "Matches":
        """The `best`, in the order of their documents."""
        least = np.partition(self.scores, -size)[-size]
        kept = self.where(self.scores >= least)
        ties = (kept.scores == least).nonzero()[0]
        surplus = ties[len(ties) - (len(kept.scores) - size) :]
        return Matches(np.delete(kept.documents, surplus), np.delete(kept.scores, surplus))

    def best(self, limit: int | None) -> tuple[Int32s, Float64s]:
        """The highest scores first and, among equal ones, the lowest document."""
        size = len(self.scores) if limit is None else min(limit, len(self.scores))
        if size > _MOST_BY_INSERTION:
            kept = self.leading(size)
            order = (-kept.scores).argsort(kind="stable")
            return kept.documents[order], kept.scores[order]
        documents, scores = np.empty(size, np.int32), np.empty(size)
        if size:
            _best(*self, documents, scores)
        return documents, scores


NOTHING = Matches(np.empty(0, np.int32), np.empty(0))


class Accumulator:
    """Sums many parts' scores, term at a time, in an index of some size."""

    def __init__(self, size: int) -> None:
        self._sums, self._selected = np.zeros(size), np.zeros(size, bool)

    def add(self, part: Matches, boost: float = 1.0) -> None:
        spend(len(part.documents))
        _add(*part, float(boost), self._sums)

    def select(self, documents: Int32s) -> None:
        _select(documents, self._selected)

    def matches(self) -> Matches:
        """The documents that were selected, with their sums."""
        documents = self._selected.nonzero()[0]
        return Matches(documents.astype(np.int32), self._sums.take(documents))


@fixed_kernel
def _add(documents: Int32s, scores: Float64s, boost: float, sums: Float64s) -> None:
    for index in range(len(documents)):
        sums[at(documents[index])] += scores[index] * boost


@fixed_kernel
def _select(documents: Int32s, selected: Bools) -> None:
    for document in documents:
        selected[at(document)] = True


@step
def _run(
    side: Matches, index: int, target: int, keeps: int, out: Matches, size: int
) -> tuple[int, int]:
    """Copy, or leap over, a side's documents before a target. Its last is left for the merge."""
    own, own_scores = side
    while not keeps and index + _LEAP < len(own) and own[at(index + _LEAP)] <= target:
        index += _LEAP
    while index + 1 < len(own) and own[at(index)] < target:
        if keeps:
            out.documents[at(size)], out.scores[at(size)] = own[at(index)], own_scores[at(index)]
            size += 1
        index += 1
    return index, size


@fixed_kernel
def _join(one: Matches, other: Matches, how: int, out: Matches) -> int:
    """A merge without branches, except that a much longer side goes a run at a time."""
    (left, left_scores), (right, right_scores), (documents, scores) = one, other, out
    i = j = size = 0
    left_runs, right_runs = len(left) > 4 * len(right), len(right) > 4 * len(left)
    while i < len(left) and j < len(right):
        if left_runs:
            i, size = _run(one, i, right[at(j)], how & _LEFT, out, size)
        if right_runs:
            j, size = _run(other, j, left[at(i)], how & _RIGHT, out, size)
        a, b, a_score, b_score = left[at(i)], right[at(j)], left_scores[at(i)], right_scores[at(j)]
        both = max(a_score, b_score) if how & _GREATER else a_score + b_score
        both = a_score if how & _LEFT_SCORE else both
        documents[at(size)] = min(a, b)
        scores[at(size)] = a_score if a < b else b_score if b < a else both
        size += how >> (a <= b) + 2 * (b <= a) & 1  # That is the bit `_LEFT`, `_RIGHT` or `_BOTH`.
        i, j = i + (a <= b), j + (b <= a)
    for rest in range(i, len(left) if how & _LEFT else 0):
        documents[at(size)], scores[at(size)] = left[at(rest)], left_scores[at(rest)]
        size += 1
    for rest in range(j, len(right) if how & _RIGHT else 0):
        documents[at(size)], scores[at(size)] = right[at(rest)], right_scores[at(rest)]
        size += 1
    return size


@fixed_kernel
def _best(documents: Int32s, scores: Float64s, top: Int32s, top_scores: Float64s) -> None:
    """An insertion sort, which all but a few documents fail to enter."""
    last, least = len(top) - 1, -np.inf
    for index in range(len(scores)):
        if index <= last or scores[index] > least:
            slot = min(index, last)
            while slot and top_scores[slot - 1] < scores[index]:
                top[slot], top_scores[slot] = top[slot - 1], top_scores[slot - 1]
                slot -= 1
            top[slot], top_scores[slot] = documents[index], scores[index]
            least = top_scores[min(index, last)]

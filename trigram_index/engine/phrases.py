"""Phrases and proximity, on ascending arrays of occurrences."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Float64s, Int32s, Int64s
from trigram_index.engine.budget import spend
from trigram_index.engine.counting import Counts
from trigram_index.engine.matches import Matches
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.term_sets import EVERYWHERE, TermSet
from trigram_index.jit.kernels import at, fixed_kernel

_WORTH_UNIT = 2.0**-36


class Runs(NamedTuple):
    """The first and the last occurrence of each match of a phrase."""

    firsts: Int64s
    lasts: Int64s


def phrase_runs(slots: Sequence[TermSet], steps: Sequence[int], slop: int = 1) -> Runs:
    """Where each slot's terms follow the one's before, by its step or up to `slop - 1` more.

    The rarest slot is read whole. Each of the others is read only in the documents that are left.
    """
    offsets = list(accumulate([0, *steps[1:]]))
    order = sorted(range(len(slots)), key=lambda slot: slots[slot].frequency)
    rarest = order[0]
    anchors = slots[rarest].occurrences()
    by_slot = {rarest: anchors}
    for slot in order[1:]:
        if not len(anchors):
            return Runs(EVERYWHERE, EVERYWHERE)
        by_slot[slot] = slots[slot].occurrences(anchors)
        least = offsets[slot] - offsets[rarest]
        most = least + (slot - rarest) * (slop - 1)
        anchors = followed(anchors, by_slot[slot], min(least, most), max(least, most))
    if slop == 1:
        return Runs(anchors - offsets[rarest], anchors + (offsets[-1] - offsets[rarest]))
    return chained([by_slot[slot] for slot in range(len(slots))], steps, slop)


def followed(anchors: Int64s, others: Int64s, least: int, most: int) -> Int64s:
    """The anchors that have one of the others from `least` to `most` positions after them."""
    kept = np.empty(len(anchors), np.int64)
    return kept[: _followed(anchors, others, least, most, kept)]


def chained(by_slot: Sequence[Int64s], steps: Sequence[int], slop: int) -> Runs:
    """`phrase_runs`, given each slot's occurrences."""
    firsts = lasts = by_slot[0]
    for distance, following in zip(steps[1:], by_slot[1:], strict=True):
        kept = followed(following, lasts, 1 - slop - distance, -distance)
        firsts, lasts = firsts[lasts.searchsorted(kept - distance, "right") - 1], kept
    return Runs(firsts, lasts)


def near(left: Sequence[Runs], right: Sequence[Runs], distance: int) -> Int64s:
    """Where a match of one side starts within a distance after a match of the other ends."""
    one, other = (Runs(*np.sort(np.hstack(side))) for side in (left, right))
    starts = [followed(a.firsts, b.lasts, -distance, -1) for a, b in ((one, other), (other, one))]
    return np.sort(np.concatenate(starts))


def counted(occurrences: Int64s, live: Bools) -> Counts:
    """How many of some ascending occurrences each live document has."""
    documents, counts = np.empty(len(occurrences), np.int32), np.empty(len(occurrences))
    size = _count_runs(occurrences, live, documents, counts)
    return Counts(documents[:size], counts[:size], np.empty(0, np.float32), size)


def closeness(left: Int64s, right: Int64s, gap: int, most: int) -> Counts:
    """Each `left` counts 1 if a `right` follows it within `gap` positions.

    Otherwise it counts 1 / (1 + d), where the nearest is d positions from there, up to `most`.
    """
    documents, counts = np.empty(len(left), np.int32), np.empty(len(left))
    size = _closeness(left, right, gap, most, documents, counts)
    return Counts(documents[:size], counts[:size], np.empty(0, np.float32), size)


@fixed_kernel
def _closeness(
    left: Int64s, right: Int64s, gap: int, most: int, documents: Int32s, counts: Float64s
) -> int:
    size = following = 0
    for anchor in left:
        while following < len(right) and right[at(following)] <= anchor:
            following += 1
        after = max(right[at(following)] - anchor - gap, 0) if following < len(right) else most + 1
        off = min(after, anchor + 1 - right[at(following - 1)]) if following else after
        if off <= most:
            if not size or documents[size - 1] != anchor >> POSITION_BITS:
                documents[size], counts[size], size = anchor >> POSITION_BITS, 0, size + 1
            counts[size - 1] += 1 / (1 + off)
    return size


def best_passages(terms: Sequence[tuple[Int64s, float]], width: int) -> Matches:
    """For each document, the most that the distinct terms in one window of positions are worth.

    Each term is its ascending occurrences and its worth.
    """
    occurrences = np.concatenate([EVERYWHERE, *(starts for starts, _ in terms)])
    spend(len(occurrences))
    order = occurrences.argsort(kind="stable")
    owners = np.arange(len(terms)).repeat([len(starts) for starts, _ in terms])
    # In whole units, a sum is the same in whatever order a document has the terms.
    worths = np.array([round(worth / _WORTH_UNIT) for _, worth in terms], np.int64)
    out = Matches(np.empty(len(order), np.int32), np.empty(len(order)))
    seen = np.full((2, len(terms) + 2), -1)
    size = _best_windows(occurrences[order], owners[order], worths, width, seen, out)
    return Matches(out.documents[:size], out.scores[:size])


@fixed_kernel
def _best_windows(
    occurrences: Int64s, owners: Int64s, worths: Int64s, width: int, seen: Int64s, out: Matches
) -> int:
    """There are two rows of windows, which overlap by half so that no border splits a phrase.

    For each row, `seen` has the window where each term last was, then the latest one and its sum.
    """
    (documents, scores), size = out, 0
    for index in range(len(occurrences)):
        document, position = occurrences[index] >> POSITION_BITS, occurrences[index] & POSITION_MASK
        if not size or documents[size - 1] != document:
            documents[size], scores[size], size = document, 0, size + 1
        for row in range(2):
            own = seen[row]
            window = document << POSITION_BITS | (position + row * (width // 2)) // width
            if own[-2] != window:
                own[-2], own[-1] = window, 0
            if own[owners[index]] != window:
                own[owners[index]] = window
                own[-1] += worths[owners[index]]
                scores[size - 1] = max(scores[size - 1], own[-1] * _WORTH_UNIT)
    return size


@fixed_kernel
def _followed(anchors: Int64s, others: Int64s, least: int, most: int, kept: Int64s) -> int:
    # Positions are below 2**31, so no distance reaches into another document.
    size = other = 0
    for anchor in anchors:
        while other < len(others) and others[at(other)] < anchor + least:
            other += 1
        kept[at(size)] = anchor
        size += other < len(others) and others[at(other)] <= anchor + most
    return size


@fixed_kernel
def _count_runs(occurrences: Int64s, live: Bools, documents: Int32s, counts: Float64s) -> int:
    size = 0
    for occurrence in occurrences:
        document = occurrence >> POSITION_BITS
        if size and documents[size - 1] == document:
            counts[size - 1] += 1
        elif live[at(document)]:
            documents[size], counts[size] = document, 1
            size += 1
    return size

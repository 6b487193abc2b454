"""Phrases and NEAR, on sorted arrays of occurrences (see `w3.positions`)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Array
from whoosh_trigram.query.lexicon import term_numbers
from whoosh_trigram.query.queries import Near, Phrase
from whoosh_trigram.query.view import Matches, View
from whoosh_trigram.w3.positions import PLACE_BITS, occurrences
from whoosh_trigram.w3.reading import SegmentArrays


class Runs(NamedTuple):
    """The first and the last occurrence of each match of a phrase."""

    firsts: Array
    lasts: Array


def chained(phrase: Phrase, found: Sequence[Array]) -> Runs:
    """The phrase's matches, given each slot's occurrences in order."""
    firsts = lasts = found[0]
    for slot, following in zip(phrase.slots[1:], found[1:], strict=True):
        before, close = _latest_within(lasts, following - slot.after, phrase.slop - 1)
        firsts, lasts = firsts[before[close]], following[close]
    return Runs(firsts, lasts)


def _latest_within(ascending: Array, limits: Array, reach: int) -> tuple[Array, Array]:
    """For each limit, the last value at or before it, and whether there is one within reach."""
    before = ascending.searchsorted(limits, "right") - 1
    if not len(ascending):
        return before, before >= 0
    return before, (before >= 0) & (limits - ascending[before] <= reach)


def phrase_matches(phrase: Phrase, view: View) -> Matches:
    """A phrase scores as one term would. Wildcards and fuzzy words score 1, as Whoosh's do."""
    by_field = []
    for field in phrase.fields:
        parts = [_counts(phrase, segment, field) for segment, _ in view.segments]
        by_field.append(_in_index(parts, view))
    if any(slot.wild or slot.edits for slot in phrase.slots):
        return Matches.constant(Matches.union(by_field).documents)
    return view.pooled(phrase.fields, phrase.weights, by_field)


def near_matches(near: Near, view: View) -> Matches:
    by_field = [
        _in_index([_near_counts(near, segment, field) for segment, _ in view.segments], view)
        for field in near.fields
    ]
    return view.pooled(near.fields, near.weights, by_field)


def _in_index(parts: list[Matches], view: View) -> Matches:
    bases = (base for _, base in view.segments)
    return Matches.joined(
        [Matches(own + base, counts) for (own, counts), base in zip(parts, bases, strict=True)]
    )


def _counts(phrase: Phrase, segment: SegmentArrays, field: str) -> Matches:
    if len(phrase.slots) == 1:
        postings = segment.postings(field, term_numbers(segment, field, phrase.slots[0]))
        if len(postings.starts) <= 2:
            return Matches(postings.documents, postings.weights)
        weights = np.bincount(postings.documents, postings.weights)
        return Matches(weights.nonzero()[0].astype(np.int32), weights[weights != 0])
    return _counted(_runs(phrase, segment, field).lasts, segment, field)


def _counted(found: Array, segment: SegmentArrays, field: str) -> Matches:
    boost = segment.reader.schema[field].format.field_boost
    return Matches.constant((found >> PLACE_BITS).astype(np.int32), boost).grouped()[0]


def _runs(phrase: Phrase, segment: SegmentArrays, field: str) -> Runs:
    numbers = {slot: term_numbers(segment, field, slot) for slot in phrase.slots}
    if not all(map(len, numbers.values())):
        return Runs(np.empty(0, np.int64), np.empty(0, np.int64))
    postings = {slot: segment.postings(field, own, values=True) for slot, own in numbers.items()}
    # Positions are only decoded in the documents that have every word.
    slots_had = np.zeros(segment.size, np.int32)
    for own in postings.values():
        slots_had[own.documents] += 1
    found = {}
    for slot, own in postings.items():
        kept = (slots_had[own.documents] == len(postings)).nonzero()[0]
        found[slot] = occurrences(own.documents[kept], own.values.take(kept))
        if len(numbers[slot]) > 1:
            found[slot].sort()
    return chained(phrase, [found[slot] for slot in phrase.slots])


def _near_counts(near: Near, segment: SegmentArrays, field: str) -> Matches:
    left, right = (
        Runs(
            *map(
                np.concatenate,
                zip(*(_runs(phrase, segment, field) for phrase in side), strict=True),
            )
        )
        for side in (near.left, near.right)
    )
    found = [
        later.firsts[_latest_within(np.sort(earlier.lasts), later.firsts - 1, near.distance - 1)[1]]
        for earlier, later in ((left, right), (right, left))
    ]
    return _counted(np.concatenate(found), segment, field)

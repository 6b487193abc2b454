"""The default second stage: neighbours' scores, self-training where it is safe, and a limit.

Averaging scores over neighbours helps a little on any collection. Self-training helps more on a
mixed one, but on a single topic it finds subtopics and names them after the first stage's errors.
So it counts only as far as the collection falls into large clusters that agree with the categories.

Invariant: without supplied categories, no category's count falls by more than `MOST_LOSS` of the
documents. A collection of one category therefore can't lose more accuracy than that.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Floats, Integers
from trigram_index.classifiers.judgement import softmax
from trigram_index.reclassification import self_training
from trigram_index.reclassification.shortlists import Shortlists, chosen

MOST_LOSS = 0.045
# Many categories share a total, so that their losses don't add up; each may lose the second.
_TOTAL_LOSS, _LEAST_LOSS = 0.18, 0.025
# Chosen on the training files of news4 and manuals.
_SCORE_LENGTH = 3
_SHARPNESS = 2
_LESSON_WEIGHT = 4.0
# Shrinkage: a neighbour has half weight if it shares this many words.
_HALF_TRUSTED_OVERLAP = 5
# Self-training fades in over this range of agreement between documents four steps apart.
_STEPS, _AGREEMENT = 4, (0.2, 0.35)
# It fades out over this range of skew, which is a largest share of 40% to 55% among four or more.
_SKEW, _EVEN_CATEGORIES = (0.2, 0.4), 4
# The largest category's loss fades to none over this range of its share of the two largest.
_LEAD = (0.55, 0.7)
# With fewer, a handful of wrong moves is many points, so the limit is on all moves together.
_FEW_DOCUMENTS = 50


class Ballot(NamedTuple):
    """One language's documents. Scores and shares are by document and slot."""

    lists: Shortlists
    first: Integers  # the first stage's slot
    scores: Floats
    supplied: Floats  # shared among the supplied categories
    free: Bools
    lesson: Floats  # see `teaching`
    words: sparse.csr_array  # TF-IDF
    neighbors: Integers
    similarities: Floats


class Result(NamedTuple):
    slots: Integers
    probabilities: Floats
    weights: Floats  # of each neighbour
    pulls: dict[str, Floats]  # by a `Reason`'s kind: what it added to each slot's log odds


def vote(ballot: Ballot) -> Result:
    lists, first, scores, supplied, free, lesson, words, neighbors, similarities = ballot
    weights = _neighbor_weights(neighbors, similarities, np.diff(words.indptr))
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores *= _SCORE_LENGTH / max(np.linalg.norm(scores[free], axis=1).mean(), 1e-12)
    taught = scores + _LESSON_WEIGHT * lesson
    taught[~free] = _SCORE_LENGTH * supplied[~free]
    smoothed = lists.averaged(taught - taught.min(axis=1, keepdims=True), neighbors, weights)
    probabilities = softmax(_SHARPNESS * smoothed)
    pulls = {
        "model": _SHARPNESS * scores,
        "corrections": _SHARPNESS * _LESSON_WEIGHT * lesson,
        "neighbors": _SHARPNESS * (smoothed * (1 + weights.sum(axis=1, keepdims=True)) - taught),
    }
    if trust := 1 - _ramp(_skew(lists.named(smoothed.argmax(axis=1)), lists.width), _SKEW):
        learnt = self_training.learn(lists, taught, supplied, free, words)
        voted = lists.averaged(learnt.probabilities, neighbors, weights)
        trust *= _ramp(_agreement(lists.named(voted.argmax(axis=1)), neighbors), _AGREEMENT)
        probabilities += trust * (voted - probabilities)
        from_vote = np.log((voted + 1e-6) / (learnt.probabilities + 1e-6))
        pulls["neighbors"] += trust * (from_vote - pulls["neighbors"])
        pulls["collection"], pulls["shares"] = trust * learnt.from_words, trust * learnt.from_shares
    # What the supplied categories change is known, not guessed, so the limit starts from there.
    start = np.where(taught.argmax(axis=1) == scores.argmax(axis=1), first, taught.argmax(axis=1))
    best, total = probabilities.argmax(axis=1), weights.sum(axis=1)
    backing = chosen(lists.averaged(supplied, neighbors, weights), best) * (1 + total)
    start = np.where(backing > total / 2, best, start)
    slots = start.copy()
    free_lists = Shortlists(lists.categories[free], lists.width)
    slots[free] = limited(free_lists, start[free], probabilities[free])
    return Result(slots, probabilities, weights, pulls)


def limited(lists: Shortlists, first: Integers, probabilities: Floats) -> Integers:
    """The best slots, less the weakest moves out of each category that would shrink too far."""
    margins = probabilities.max(axis=1) - chosen(probabilities, first)
    slots, origins = np.where(margins > 0, probabilities.argmax(axis=1), first), lists.named(first)
    if len(first) < _FEW_DOCUMENTS:
        weaker = np.argsort(-margins, kind="stable")[int(MOST_LOSS * len(first)) :]
        slots[weaker] = first[weaker]
    counts = np.bincount(origins, minlength=lists.width)
    allowance = np.clip(_TOTAL_LOSS / lists.width, _LEAST_LOSS, MOST_LOSS) * len(first)
    floors = counts - int(allowance)
    # The further the largest category leads, the likelier that it is most of the collection.
    lead = counts.max() / max(np.sort(counts)[-2:].sum(), 1)
    floors[counts.argmax()] = counts.max() - int((1 - _ramp(lead, _LEAD)) * allowance)
    order = np.lexsort((margins, origins))
    while (lacking := floors - np.bincount(lists.named(slots), minlength=lists.width)).max() > 0:
        order = order[slots[order] != first[order]]
        ranks = np.arange(len(order)) - np.searchsorted(origins[order], origins[order])
        undone = order[ranks < lacking[origins[order]]]
        slots[undone] = first[undone]
    return slots


def _neighbor_weights(neighbors: Integers, similarities: Floats, sizes: Integers) -> Floats:
    weights: Floats = similarities / np.maximum(similarities.sum(axis=1, keepdims=True), 1e-12)
    overlaps = similarities * (sizes[:, None] + sizes[neighbors]) / 2
    # The second part only matters for near copies, and lets them overrule a sure document.
    weights *= overlaps / (overlaps + _HALF_TRUSTED_OVERLAP) + 2 * similarities**3
    return weights


def _skew(labels: Integers, count: int) -> float:
    """From 0 if the largest category has an even share or less, to 1 if it has every document."""
    even = 1 / min(max(count, 2), _EVEN_CATEGORIES)
    return float((np.bincount(labels).max() / len(labels) - even) / (1 - even))


def _agreement(labels: Integers, neighbors: Integers) -> float:
    """Cohen's kappa between the ends of short walks. Next neighbours share errors as well."""
    ends, ranks = neighbors, np.arange(neighbors.shape[1])
    for step in range(2, _STEPS + 1):
        ends = np.where(ends >= 0, neighbors[ends, (ranks + step) % len(ranks)], -1)
    arrived = (ends >= 0) & (ends != np.arange(len(labels))[:, None])
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    observed = (labels[ends] == labels[:, None])[arrived].sum() / max(arrived.sum(), 1)
    return float((observed - chance) / max(1 - chance, 1e-12))


def _ramp(value: float, bounds: tuple[float, float]) -> float:
    return float(np.interp(value, bounds, (0, 1)))

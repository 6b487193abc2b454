"""The default second stage: neighbours' scores, self-training where it is safe, and a limit.

Averaging scores over neighbours helps a little on any collection. Self-training helps more on a
mixed one, but on a single topic it finds subtopics and names them after the first stage's errors.
So its weight falls as one category comes to dominate. docs/benchmarks.md has each part's gain.

Invariant: without supplied categories, no category's count falls by more than `MOST_LOSS` of the
documents. A collection of one category therefore can't lose more accuracy than that.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Floats, Integers
from trigram_index.classifiers.predictions import softmax
from trigram_index.reclassification import propagation, self_training
from trigram_index.reclassification.shortlists import Shortlists, chosen

# The share of the documents that a category may lose is `_TOTAL_LOSS` divided by the number of
# categories, but between these two bounds. Otherwise many small losses would add up.
_LEAST_LOSS, MOST_LOSS = 0.025, 0.045
_TOTAL_LOSS = 0.18
# In a smaller collection a few wrong moves cost many points, so `MOST_LOSS` limits all moves.
_FEW_DOCUMENTS, _FEW_TO_PROPAGATE = 50, 200
_SCORE_LENGTH = 3  # Every model's scores are scaled to this mean Euclidean length.
_INVERSE_TEMPERATURE = 2
_RESIDUAL_WEIGHT = 4.0
# With the encoder's neighbours: the share of self-training's evidence that propagation starts from,
# and the neighbours' weight, which falls with `_skew` lest a large category swallow the small ones.
_COLLECTION_SHARE = 0.15
_PULL_SKEW, _PULL = (0.1, 0.3), (6.0, 2.0)
# Self-training's weight falls from 1 to 0 over this range of `_skew`. With four categories or
# more, that is where the largest has 40% to 55% of the documents.
_SKEW, _EVEN_CATEGORIES = (0.2, 0.4), 4


class Problem(NamedTuple):
    """One language's documents. Scores and shares are by document and slot."""

    lists: Shortlists
    first: Integers  # the first stage's slot
    scores: Floats
    supplied: Floats  # shared among the supplied categories
    free: Bools
    residuals: Floats  # as predicted by kernel ridge regression
    words: sparse.csr_array  # TF-IDF
    neighbors: Integers
    similarities: Floats
    encoded: bool = False  # whether the neighbours were found with the encoder's vectors


class Posterior(NamedTuple):
    slots: Integers
    probabilities: Floats
    weights: Floats  # of each neighbour
    contributions: dict[str, Floats]  # by a `Reason`'s kind: what it added to each slot's log odds


def vote(problem: Problem) -> Posterior:
    lists, first, scores, supplied, free, residuals, words, neighbors, similarities, _ = problem
    weights = similarities / np.maximum(similarities.sum(axis=1, keepdims=True), 1e-12)
    scores = scores - scores.mean(axis=1, keepdims=True)
    scores *= _SCORE_LENGTH / max(np.linalg.norm(scores[free], axis=1).mean(), 1e-12)
    corrected = scores + _RESIDUAL_WEIGHT * residuals
    corrected[~free] = _SCORE_LENGTH * supplied[~free]
    smoothed = lists.averaged(corrected - corrected.min(axis=1, keepdims=True), neighbors, weights)
    probabilities = softmax(_INVERSE_TEMPERATURE * smoothed)
    contributions = {
        "model": _INVERSE_TEMPERATURE * scores,
        "corrections": _INVERSE_TEMPERATURE * _RESIDUAL_WEIGHT * residuals,
        "neighbors": _INVERSE_TEMPERATURE
        * (smoothed * (1 + weights.sum(axis=1, keepdims=True)) - corrected),
    }
    skew = _skew(lists.named(smoothed.argmax(axis=1)), lists.width)
    if trust := float(np.interp(skew, _SKEW, (1, 0))):
        trained, by_words, by_shares = self_training.learn(lists, corrected, supplied, free, words)
        voted = lists.averaged(trained, neighbors, weights)
        probabilities += trust * (voted - probabilities)
        from_vote = np.log((voted + 1e-6) / (trained + 1e-6))
        contributions["neighbors"] += trust * (from_vote - contributions["neighbors"])
        contributions.update(collection=trust * by_words, shares=trust * by_shares)
    if problem.encoded:
        by_words = _COLLECTION_SHARE * contributions.get("collection", np.zeros(scores.shape))
        pull = float(np.interp(skew, _PULL_SKEW, _PULL))
        probabilities, votes = propagation.propagate(
            lists, corrected + by_words, supplied, free, neighbors, weights, pull
        )
        contributions.pop("shares", None)
        contributions["neighbors"] = _INVERSE_TEMPERATURE * votes
        contributions["collection"] = _INVERSE_TEMPERATURE * by_words
    # Two kinds of move are exempt from the limit: one that the residuals alone would make, and one
    # to the supplied category of most of the neighbours, who have half the weight in an average.
    start = np.where(
        corrected.argmax(axis=1) == scores.argmax(axis=1), first, corrected.argmax(axis=1)
    )
    best = probabilities.argmax(axis=1)
    start = np.where(
        chosen(lists.averaged(supplied, neighbors, weights), best) > 1 / 4, best, start
    )
    slots = start.copy()
    free_lists = Shortlists(lists.categories[free], lists.width)
    # Propagation moves whole clusters, which costs many points in a small or skewed collection.
    few_moves = problem.encoded and (skew >= _PULL_SKEW[1] or len(free) < _FEW_TO_PROPAGATE)
    slots[free] = limited(free_lists, start[free], probabilities[free], few_moves)
    return Posterior(slots, probabilities, weights, contributions)


def limited(
    lists: Shortlists, first: Integers, probabilities: Floats, few_moves: bool = False
) -> Integers:
    """The best slots, less the weakest moves out of each category that would shrink too far."""
    margins = probabilities.max(axis=1) - chosen(probabilities, first)
    slots, origins = np.where(margins > 0, probabilities.argmax(axis=1), first), lists.named(first)
    if few_moves or len(first) < _FEW_DOCUMENTS:
        weaker = np.argsort(-margins, kind="stable")[int(MOST_LOSS * len(first)) :]
        slots[weaker] = first[weaker]
    counts = np.bincount(origins, minlength=lists.width)
    allowance = np.clip(_TOTAL_LOSS / lists.width, _LEAST_LOSS, MOST_LOSS) * len(first)
    floors = counts - int(allowance)
    order = np.lexsort((margins, origins))
    while (lacking := floors - np.bincount(lists.named(slots), minlength=lists.width)).max() > 0:
        order = order[slots[order] != first[order]]
        ranks = np.arange(len(order)) - np.searchsorted(origins[order], origins[order])
        undone = order[ranks < lacking[origins[order]]]
        slots[undone] = first[undone]
    return slots


def _skew(labels: Integers, count: int) -> float:
    """From 0 if the largest category has an even share or less, to 1 if it has every document."""
    even = 1 / min(max(count, 2), _EVEN_CATEGORIES)
    return float((np.bincount(labels).max() / len(labels) - even) / (1 - even))

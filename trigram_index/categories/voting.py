"""The default second stage: self-training on the collection, then a vote of neighbours."""

import numpy as np
from scipy import sparse

from trigram_index.base.jit import at, kernel
from trigram_index.base.types import Bools, Float32s, Floats, Integers
from trigram_index.categories import features
from trigram_index.categories.bags import csr

# Chosen on news4's training files, with each language's model classifying the other two.
_SCORE_LENGTH = 3
_SHARE_POWER = 1.15
_ROUNDS = 4
_COLLECTION_WEIGHT = 5.5
_SMOOTHING = 0.3
_FINAL_SHARPNESS = 3
_FITTING_STEPS = 15
# Shrinkage: the collection's evidence has half weight for a document of this many words, and a
# neighbour's for this many shared words. Otherwise one shared word would decide a short text.
_HALF_TRUSTED_WORDS, _HALF_TRUSTED_OVERLAP = 25, 5


def learn(scores: Floats, supplied: Floats, counts: sparse.csr_array) -> Floats:
    """Each document's probabilities, after four rounds of self-training.

    Rows of `supplied` that aren't zero are known. Categories are held near the shares of the
    documents that they lead in: left free, they drift, and taken as equal, they ruin skewed
    collections. `counts` is used up.
    """
    free: Bools = supplied.sum(axis=1) == 0
    scores = scores[free] - scores[free].mean(axis=1, keepdims=True)
    scores *= _SCORE_LENGTH / max(np.linalg.norm(scores, axis=1).mean(), 1e-12)
    sizes = np.diff(counts.indptr)[free, None]
    trust = _COLLECTION_WEIGHT * sizes / (sizes + _HALF_TRUSTED_WORDS)
    idf = np.log((1 + len(free)) / np.maximum(features.document_frequencies(counts), 1))
    np.log(counts.data, out=counts.data)
    counts.data += 1
    counts.data *= idf.astype(np.float32)[counts.indices]
    words = features.unit_rows(counts)
    probabilities, learnt = supplied.astype(np.float32), scores
    for _ in range(_ROUNDS):
        probabilities[free] = _fitted(learnt)
        mass = words.T @ probabilities
        evidence = np.zeros(probabilities.shape)
        overall = mass.sum(axis=0) / max(mass.sum(), 1e-12)
        starts, columns = words.indptr.astype(np.int64), words.indices.astype(np.int32, copy=False)
        _weigh_words(
            starts, columns, words.data, probabilities, mass, mass.sum(axis=1), overall, evidence
        )
        learnt = scores + trust * evidence[free]
    probabilities[free] = _fitted(_FINAL_SHARPNESS * learnt)
    return probabilities


def vote(
    probabilities: Floats, neighbors: Integers, similarities: Floats, sizes: Float32s
) -> Integers:
    """The best category once the neighbours' Dice-weighted mean is added to a document's own."""
    weights = similarities / np.maximum(similarities.sum(axis=1, keepdims=True), 1e-12)
    overlaps = similarities * (sizes[:, None] + sizes[neighbors]) / 2
    # The second part only matters for near copies, and lets them overrule a sure document.
    weights *= overlaps / (overlaps + _HALF_TRUSTED_OVERLAP) + 2 * similarities**3
    starts = np.arange(len(probabilities) + 1) * neighbors.shape[1]
    graph = csr(weights.ravel(), np.maximum(neighbors, 0).ravel(), starts, len(probabilities))
    best: Integers = (probabilities + graph @ probabilities).argmax(axis=1)
    return best


def _fitted(scores: Floats) -> Floats:
    """The softmax, scaled to each category's share by Sinkhorn iterations."""
    # Noise inflates small classes, so shares are raised to a power above 1.
    shares = (np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) + 0.5) ** _SHARE_POWER
    shares /= shares.sum()
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -300))
    multipliers = np.ones(len(shares))
    for _ in range(_FITTING_STEPS):
        multipliers = shares / np.maximum((1 / (odds @ multipliers)) @ odds / len(odds), 1e-12)
        multipliers /= multipliers.max()
    probabilities: Floats = odds * multipliers / (odds @ multipliers)[:, None]
    return probabilities


@kernel
def _weigh_words(
    starts: Integers,
    columns: Integers,
    values: Float32s,
    probabilities: Floats,
    mass: Floats,
    totals: Floats,
    overall: Floats,
    evidence: Floats,
) -> None:
    """Sum each document's leave-one-out log ratios of observed to expected word mass."""
    for row in range(len(probabilities)):
        for entry in range(starts[row], starts[row + 1]):
            word, value = at(columns[entry]), values[entry]
            elsewhere = max(totals[word] - value, 0)
            for category in range(len(overall)):
                observed = (
                    max(mass[word, category] - value * probabilities[row, category], 0) + _SMOOTHING
                )
                expected = elsewhere * overall[category] + _SMOOTHING
                evidence[row, category] += value * np.log(np.float32(observed / expected))

"""Label propagation among documents that have the encoder's vectors.

Short texts share too few words to find each other, but their vectors do. Those neighbours are
right so often that the labels can be passed along for several rounds.
"""

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Floats, Int64s, Integers
from trigram_index.classifiers.predictions import softmax
from trigram_index.embeddings.word_vectors import unit
from trigram_index.reclassification.shortlists import Shortlists

NEIGHBORS = 7
_WORDS_SHARE = 0.45  # of a similarity
_ROUNDS = 10
_SIMILARITIES_AT_ONCE = 1 << 22


def cosine_neighbors(
    vectors: Float32s, words: sparse.csr_array, k: int, most_compared: int
) -> tuple[Int64s, Floats]:
    """As `dice_neighbors`, by the cosines of the centred vectors and of the words together.

    More than `most_compared` documents are dealt into parts of that size, which are searched apart.
    """
    count = len(vectors)
    neighbors, similarities = np.full((count, k), -1), np.zeros((count, k))
    centred, parts = unit(vectors - vectors.mean(axis=0)), -(-count // most_compared)
    for part in range(parts):
        members = np.arange(part, count, parts)
        by_vectors, by_words = centred[members].T, words[members].T.tocsr()
        step, most = max(_SIMILARITIES_AT_ONCE // len(members), 1), min(k, len(members))
        for start in range(0, len(members), step):
            rows = members[start : start + step]
            cosines = (1 - _WORDS_SHARE) * (centred[rows] @ by_vectors)
            cosines += _WORDS_SHARE * (words[rows] @ by_words).toarray()
            np.fill_diagonal(cosines[:, start:], 0)
            best = np.argpartition(cosines, -most)[:, -most:]
            order = np.argsort(-np.take_along_axis(cosines, best, 1), kind="stable")
            best = np.take_along_axis(best, order, 1)
            nearest = np.take_along_axis(cosines, best, 1).clip(0, 1)
            neighbors[rows, :most] = np.where(nearest > 0, members[best], -1)
            similarities[rows, :most] = nearest
    return neighbors, similarities


def propagate(
    lists: Shortlists,
    scores: Floats,
    supplied: Floats,
    free: Bools,
    neighbors: Integers,
    weights: Floats,
    pull: float,
) -> tuple[Floats, Floats]:
    """The posterior, and what the neighbours added to its log odds, which is at most `pull`."""
    votes = np.zeros(scores.shape)
    for _ in range(_ROUNDS):
        posterior = np.where(free[:, None], softmax(scores + votes), supplied)
        means = lists.averaged(posterior, neighbors, weights)
        votes = pull * (means * (1 + weights.sum(axis=1, keepdims=True)) - posterior)
    posterior = np.where(free[:, None], softmax(scores + votes), supplied)
    return posterior, votes

"""Self-training: learn each word's categories from the collection, and score it again."""

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Floats, Integers
from trigram_index.features import sparse_rows
from trigram_index.jit.kernels import at, kernel
from trigram_index.reclassification.shortlists import Shortlists

# Chosen on news4's training files, with each language's model classifying the other two.
_SHARE_POWER = 1.15
_ROUNDS = 4
_COLLECTION_WEIGHT = 4.0
_SMOOTHING = 0.3
_INVERSE_TEMPERATURE = 3
_SINKHORN_STEPS = 15
_INDICATIVE_WORDS = 5


def tf_idf(counts: sparse.csr_array) -> sparse.csr_array:
    """Rows of length 1, in place."""
    idf = np.log((1 + counts.shape[0]) / np.maximum(sparse_rows.document_frequencies(counts), 1))
    np.log(counts.data, out=counts.data)
    counts.data += 1
    counts.data *= idf.astype(np.float32)[counts.indices]
    return sparse_rows.unit_rows(counts)


def learn(
    lists: Shortlists, scores: Floats, supplied: Floats, free: Bools, words: sparse.csr_array
) -> tuple[Floats, Floats, Floats]:
    """Expectation maximisation, in which documents that aren't `free` keep `supplied`.

    Each category is held near the share of the documents in which it scores best. Returns the
    posterior, then what the words and those shares added to its log odds, by document and slot.
    """
    by_word, lengths = words.tocsc(), words.sum(axis=1)[:, None]
    postings = by_word.indptr.astype(np.int64), by_word.indices.astype(np.int32, copy=False)
    free_lists = Shortlists(lists.categories[free], lists.width)
    probabilities, evidence = supplied.astype(np.float64), np.zeros(scores.shape)
    for _ in range(_ROUNDS):
        probabilities[free] = _sinkhorn(free_lists, (scores + evidence)[free])[0]
        overall = lists.totals(lengths * probabilities)
        overall /= max(overall.sum(), 1e-12)
        evidence, mass = np.zeros(scores.shape), np.zeros(lists.width)
        _weigh_words(
            *postings, by_word.data, lists.categories, probabilities, overall, mass, evidence
        )
        evidence *= _COLLECTION_WEIGHT
    sharpened = _INVERSE_TEMPERATURE * (scores + evidence)[free]
    probabilities[free], multipliers = _sinkhorn(free_lists, sharpened)
    return probabilities, _INVERSE_TEMPERATURE * evidence, np.log(multipliers)[lists.categories]


def indicative_words(
    words: sparse.csr_array, shares: sparse.csr_array, rows: Integers, old: Integers, new: Integers
) -> list[Integers]:
    """For each of some rows, the words that other documents tie most to `new` and not to `old`."""
    mass, own = (shares.T @ words).tocsr(), words[rows]
    mass.sort_indices()
    if not own.nnz:
        return [np.empty(0, np.int64)] * len(rows)
    overall = mass.sum(axis=1) / mass.sum()
    entries = np.repeat(np.arange(len(rows)), np.diff(own.indptr))
    elsewhere = np.maximum(mass.sum(axis=0)[own.indices] - own.data, 0)

    def log_ratios(categories: Integers) -> Floats:
        observed = mass[categories[entries], own.indices]
        observed -= own.data * shares[rows, categories][entries]
        expected = elsewhere * overall[categories[entries]]
        ratios: Floats = np.log((np.maximum(observed, 0) + _SMOOTHING) / (expected + _SMOOTHING))
        return ratios

    weights = np.split(own.data * (log_ratios(new) - log_ratios(old)), own.indptr[1:-1])
    return [
        columns[np.argsort(-weight, kind="stable")[: min(_INDICATIVE_WORDS, (weight > 0).sum())]]
        for columns, weight in zip(np.split(own.indices, own.indptr[1:-1]), weights, strict=True)
    ]


def _sinkhorn(lists: Shortlists, scores: Floats) -> tuple[Floats, Floats]:
    """The softmax, scaled to each category's share by Sinkhorn iterations, and the multipliers."""
    leaders = lists.named(scores.argmax(axis=1))
    # Noise inflates small classes, so shares are raised to a power above 1.
    shares = (np.bincount(leaders, minlength=lists.width) + 0.5) ** _SHARE_POWER
    shares /= shares.sum()
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -300))
    matrix, multipliers = lists.by_category(odds), np.ones(lists.width)
    for _ in range(_SINKHORN_STEPS):
        multipliers = shares / np.maximum((1 / (matrix @ multipliers)) @ matrix / len(odds), 1e-12)
        multipliers /= multipliers.max()
    odds *= multipliers[lists.categories]
    return odds / odds.sum(axis=1, keepdims=True), multipliers


@kernel
def _weigh_words(
    starts: Integers,
    rows: Integers,
    values: Float32s,
    categories: Integers,
    probabilities: Floats,
    overall: Floats,
    mass: Floats,
    evidence: Floats,
) -> None:
    """Sum each document's leave-one-out log ratios of observed to expected word mass."""
    slots = categories.shape[1]
    for word in range(len(starts) - 1):
        if starts[word + 1] - starts[word] < 2:
            continue
        total = 0.0
        for entry in range(starts[word], starts[word + 1]):
            row, value = at(rows[entry]), values[entry]
            total += value
            for slot in range(slots):
                mass[at(categories[row, slot])] += value * probabilities[row, slot]
        for entry in range(starts[word], starts[word + 1]):
            row, value = at(rows[entry]), values[entry]
            for slot in range(slots):
                category = at(categories[row, slot])
                observed = max(mass[category] - value * probabilities[row, slot], 0) + _SMOOTHING
                expected = (total - value) * overall[category] + _SMOOTHING
                evidence[row, slot] += value * np.log(np.float32(observed / expected))
        if len(mass) == slots:
            for slot in range(slots):
                mass[slot] = 0
        else:
            for entry in range(starts[word], starts[word + 1]):
                for slot in range(slots):
                    mass[at(categories[at(rows[entry]), slot])] = 0

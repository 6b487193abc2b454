"""Self-training: learn each word's categories from the collection, and score it again."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from trigram_index.base.types import Float32s, Floats, Int64s, Integers
from trigram_index.features.bags import count_columns
from trigram_index.features.blocks import Rows
from trigram_index.features.meanings import content_block
from trigram_index.features.prefix_keys import KeyTable
from trigram_index.jit.kernels import at, kernel
from trigram_index.reclassification.evidence import Group
from trigram_index.reclassification.shortlists import Shortlists
from trigram_index.text.words import Words

# Of words' counts. Beside a model with vectors, a rare word's evidence does more harm than good.
SMOOTHING, SMOOTHING_WITH_VECTORS = 0.3, 1.0
_INDICATIVE_WORDS = 5


def word_evidence(
    words: sparse.csc_array, lists: Shortlists, probabilities: Floats, smoothing: float
) -> Floats:
    """One step of expectation maximisation: what each document's words add to its log odds."""
    lengths = words @ np.ones(words.shape[1], np.float32)
    overall = lists.totals(lengths[:, None] * probabilities)
    overall /= max(overall.sum(), 1e-12)
    postings = words.indptr.astype(np.int64), words.indices.astype(np.int32, copy=False), words.data
    evidence, mass = np.zeros(probabilities.shape), np.zeros(lists.width)
    _weigh_words(*postings, lists.categories, probabilities, overall, smoothing, mass, evidence)
    return evidence


def indicative_words(
    group: Group,
    keys: Int64s,
    words: sparse.csr_array,
    labels: sparse.csr_array,
    rows: Integers,
    old: Integers,
    new: Integers,
) -> list[list[str]]:
    """For each of some rows, its words that other documents tie most to `new` and not to `old`."""
    mass, own = (labels.astype("f").T @ words).tocsr(), words[rows]
    if not own.nnz:
        return [[] for _ in rows]
    mass.sort_indices()
    overall, entries = mass.sum(axis=1) / max(mass.sum(), 1e-12), own.tocoo().row
    elsewhere = np.maximum(mass.sum(axis=0)[own.indices] - own.data, 0)

    def log_ratios(categories: Integers) -> Floats:
        observed = mass[categories[entries], own.indices]
        observed -= own.data * labels[rows, categories][entries]
        expected = elsewhere * overall[categories[entries]]
        ratios = np.log((np.maximum(observed, 0) + SMOOTHING) / (expected + SMOOTHING))
        return np.where(categories[entries] >= 0, ratios, 0)

    own.data *= log_ratios(new) - log_ratios(old)
    found: list[list[str]] = []
    for documents in group.read(group.numbers[rows], group.language):
        weights = own[len(found) : len(found) + len(documents.languages)]
        found += heaviest_words(documents.words, group.language, keys, weights)
    return found


def heaviest_words(
    words: Words, language: str, keys: Int64s, weights: sparse.csr_array
) -> list[list[str]]:
    """Features are hashes of meanings, so each word is read again alone, to show it as written."""
    count = len(words.spelt)
    alone = Words(
        np.arange(count, dtype="i"), np.zeros(count, "i"), np.arange(count + 1), *words[3:]
    )
    own_keys, features = content_block(alone, language).counts()
    uses = count_columns(words.numbers, words.text_words, count)
    places, by_key = KeyTable(keys).positions(own_keys), np.zeros(len(keys) + 1, np.float32)
    by_word = Rows(features.data, places[features.indices], features.indptr.astype(np.int64))
    _weigh_uses(Rows.of(weights), by_word, by_key, Rows.of(uses))
    found = []
    for start, stop in pairwise(uses.indptr.tolist()):
        best = start + np.argsort(-uses.data[start:stop], kind="stable")[:_INDICATIVE_WORDS]
        found.append([words.spelt[n] for n in uses.indices[best[uses.data[best] > 0]].tolist()])
    return found


@kernel
def _weigh_uses(weights: Rows, features: Rows, by_key: Float32s, uses: Rows) -> None:
    """Set each use of a word to the sum of its features' weights in that document."""
    for row in range(len(uses.starts) - 1):
        for entry in range(weights.starts[row], weights.starts[row + 1]):
            by_key[weights.columns[entry]] = weights.values[entry]
        for use in range(uses.starts[row], uses.starts[row + 1]):
            word, uses.values[use] = uses.columns[use], 0
            for entry in range(features.starts[word], features.starts[word + 1]):
                uses.values[use] += features.values[entry] * by_key[features.columns[entry]]
        for entry in range(weights.starts[row], weights.starts[row + 1]):
            by_key[weights.columns[entry]] = 0


@kernel
def _weigh_words(
    starts: Integers,
    rows: Integers,
    values: Float32s,
    categories: Integers,
    probabilities: Floats,
    overall: Floats,
    smoothing: float,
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
                observed = max(mass[category] - value * probabilities[row, slot], 0) + smoothing
                expected = (total - value) * overall[category] + smoothing
                evidence[row, slot] += value * np.log(np.float32(observed / expected))
        if len(mass) == slots:
            for slot in range(slots):
                mass[slot] = 0
        else:
            for entry in range(starts[word], starts[word + 1]):
                for slot in range(slots):
                    mass[at(categories[at(rows[entry]), slot])] = 0

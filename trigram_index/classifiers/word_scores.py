"""The kernels that score documents with a `CategoryModel`, from word counts or from a scan.

Both give the same answers. The scan's makes no strings and numbers no words, so it is the quicker.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Float32s, Floats, Int32s, Int64s, Integers, UInt32s
from trigram_index.classifiers.calibration import UNSEEN_KEYNESS
from trigram_index.classifiers.predictions import Predictions
from trigram_index.features.bags import Bags
from trigram_index.features.prefix_keys import (
    PREFIX_ROOM,
    Buckets,
    Keys,
    KeyTable,
    is_lettered,
    is_long,
    position_of,
    prefix_hash,
)
from trigram_index.jit.kernels import at, clear, fixed_kernel, int64, step
from trigram_index.text.alphabet import UNSPACED, alphabet
from trigram_index.text.positions import word_positions
from trigram_index.text.scan import Scan, entry_of, kind_of, word_end
from trigram_index.text.words import hash_letters

# In place of a word's row of weights. An unseen word counts towards being off topic.
UNSEEN, IGNORED = -1, -2
_DAMPENED = 1 + np.log(np.maximum(np.arange(64), 1))


class Weights(NamedTuple):
    """What a model knows of one language."""

    by_row: Float32s  # and by category
    keyness: Float32s  # by row
    bias: Floats  # by category: taken off each known word's weights
    factor: float  # This and the rest are a `Calibration`.
    variance: float
    threshold: float
    allowance: float


class Vocabulary(NamedTuple):
    """How the words of one language find their rows of weights."""

    prefixes: Buckets
    stop_words: Buckets
    trained: bool  # If not, only content words count.
    supported: Bools  # by row: it was a content word in training


class _Workspace(NamedTuple):
    slots: Int32s  # a hash table of one document's distinct words
    hashes: Int64s  # This and the next two are by distinct word.
    rows: Int32s
    counts: Float32s
    letters: UInt32s  # the folded word, after the one before it if that is an unspaced letter
    prefix: UInt32s


def score_rows(bags: Bags, rows: Integers, weights: Weights) -> Predictions:
    """`rows` has each word's row of weights."""
    counts = bags.counts
    predictions = Predictions.empty(counts.shape[0], len(weights.bias))
    entries = rows.astype(np.int32, copy=False)[counts.indices]
    amounts = np.require(counts.data, np.float32, ["C", "W"])
    _score_rows(weights, entries, amounts, counts.indptr.astype(np.int64), predictions)
    return predictions


class BagsScorer:
    """Scores word counts, a language at a time. Each distinct word is hashed once for them all."""

    def __init__(self, bags: Bags, prefixes: KeyTable, categories: int) -> None:
        counts, keys = bags.counts, Keys.of(bags.words)
        self.predictions = Predictions.empty(counts.shape[0], categories)
        self._shared = (
            keys,
            prefixes.positions(keys.prefixes),
            np.require(counts.indices, np.int32, ["C", "W"]),
            np.require(counts.data, np.float32, ["C", "W"]),
            counts.indptr.astype(np.int64),
            np.empty(counts.nnz, np.int32),
            self.predictions,
        )

    def add(self, documents: Integers, vocabulary: Vocabulary, weights: Weights) -> None:
        _score_counts(documents, vocabulary, weights, *self._shared)


class ScanScorer:
    """Scores a scan's documents, a language at a time. Each bound starts a document's texts."""

    def __init__(self, scanned: Scan, bounds: Integers, categories: int) -> None:
        self.predictions = Predictions.empty(len(bounds) - 1, categories)
        starts = scanned.text_words[bounds]
        room = 2 * starts.item(-1) + 1  # A word, and a pair of letters, at each place.
        workspace = _Workspace(
            np.empty(4 * room, np.int32),
            np.empty(room, np.int64),
            np.empty(room, np.int32),
            np.empty(room, np.float32),
            np.empty(scanned.text_letters.item(-1), np.uint32),
            np.empty(PREFIX_ROOM, np.uint32),
        )
        letters = alphabet()
        tables = letters.entries, letters.folds
        self._shared = (
            scanned,
            word_positions(scanned),
            starts,
            *tables,
            workspace,
            self.predictions,
        )

    def add(self, documents: Integers, vocabulary: Vocabulary, weights: Weights) -> None:
        _score_scan(documents, vocabulary, weights, *self._shared)


@step
def _score(
    weights: Weights, rows: Int32s, counts: Float32s, predictions: Predictions, document: int
) -> None:
    scores, probabilities = predictions.scores[document], predictions.probabilities[document]
    clear(scores)
    known, unseen, keyness, squares = 0.0, 0.0, 0.0, 0.0
    for word in range(len(rows)):
        row, count = rows[word], counts[word]
        if row == IGNORED:
            continue
        is_listed = 1 <= count < len(_DAMPENED) and count == int64(count)
        amount = _DAMPENED[at(count)] if is_listed else 1 + np.log(count)
        if row >= 0:
            known += amount
            keyness += amount * weights.keyness[at(row)]
            for category in range(len(scores)):
                weight = amount * (weights.by_row[at(row), category] - weights.bias[category])
                scores[category] += weight
                squares += weight * weight
        else:
            unseen += amount
    size = known + unseen
    mean = (keyness + unseen * UNSEEN_KEYNESS) / size
    predictions.on_topic[document] = (
        not mean + weights.allowance / np.sqrt(size) < weights.threshold
    )

    scale = weights.factor / np.sqrt(squares / len(scores) + weights.variance + 1e-30)
    best, total = scores[0], 0.0
    for score in scores:
        best = max(best, score)
    for category in range(len(scores)):
        probabilities[category] = np.exp(scale * (scores[category] - best))
        total += probabilities[category]
    for category in range(len(scores)):
        probabilities[category] /= total


@fixed_kernel
def _score_rows(
    weights: Weights, rows: Int32s, counts: Float32s, starts: Int64s, predictions: Predictions
) -> None:
    for document in range(len(starts) - 1):
        start, end = starts[document], starts[document + 1]
        _score(weights, rows[start:end], counts[start:end], predictions, document)


@step
def _row(vocabulary: Vocabulary, position: int, key: int, lettered: bool, long: bool) -> int:
    """A word's row of weights, given its prefix's position among the model's, or -1."""
    if vocabulary.trained:
        return position if position >= 0 else UNSEEN if lettered else IGNORED
    known = position >= 0 and lettered and long and vocabulary.supported[at(position)]
    return position if known and position_of(vocabulary.stop_words, key) < 0 else IGNORED


@fixed_kernel
def _score_counts(
    documents: Integers,
    vocabulary: Vocabulary,
    weights: Weights,
    keys: Keys,
    positions: Int32s,
    words: Int32s,
    counts: Float32s,
    starts: Int64s,
    rows: Int32s,
    predictions: Predictions,
) -> None:
    for document in documents:
        start, end = starts[document], starts[document + 1]
        for entry in range(start, end):
            word = at(words[at(entry)])
            rows[at(entry)] = _row(
                vocabulary, positions[word], keys.hashes[word], keys.lettered[word], keys.long[word]
            )
        _score(weights, rows[start:end], counts[start:end], predictions, document)


@step
def _count_word(
    vocabulary: Vocabulary,
    entries: UInt32s,
    work: _Workspace,
    start: int,
    end: int,
    bits: int,
    distinct: int,
) -> int:
    """Count `work.letters[start:end]`, and return the new number of distinct words."""
    key, mask = hash_letters(work.letters, start, end), (1 << bits) - 1
    slot = key >> (64 - bits) & mask
    while work.slots[at(slot)] >= 0:
        if work.hashes[at(work.slots[at(slot)])] == key:
            work.counts[at(work.slots[at(slot)])] += 1
            return distinct
        slot = (slot + 1) & mask
    first = work.letters[at(start)]
    position = position_of(vocabulary.prefixes, prefix_hash(work.letters, start, end, work.prefix))
    row = _row(vocabulary, position, key, is_lettered(first), is_long(entries, first, end - start))
    work.slots[at(slot)], work.hashes[at(distinct)] = distinct, key
    work.rows[at(distinct)], work.counts[at(distinct)] = row, 1
    return distinct + 1


@fixed_kernel
def _score_scan(
    documents: Integers,
    vocabulary: Vocabulary,
    weights: Weights,
    scanned: Scan,
    positions: Int32s,
    starts: Int64s,
    entries: UInt32s,
    folds: UInt32s,
    work: _Workspace,
    predictions: Predictions,
) -> None:
    for document in documents:
        first, stop, bits = starts[document], starts[document + 1], 1
        while 1 << bits < 4 * (stop - first):
            bits += 1
        clear(work.slots[: 1 << bits], -1)
        distinct = kept = 0
        for word in range(first, stop):
            start = int64(scanned.word_starts[at(word)])
            size = word_end(scanned, word) - start
            for offset in range(size):
                work.letters[at(kept + offset)] = folds[at(scanned.letters[at(start + offset)])]
            distinct = _count_word(vocabulary, entries, work, kept, kept + size, bits, distinct)
            if kind_of(entry_of(entries, work.letters[at(kept)])) != UNSPACED:
                kept = 0
                continue
            if kept and positions[at(word)] == positions[at(word - 1)] + 1:
                distinct = _count_word(vocabulary, entries, work, 0, kept + size, bits, distinct)
            for offset in range(size):
                work.letters[at(offset)] = work.letters[at(kept + offset)]
            kept = size
        _score(weights, work.rows[:distinct], work.counts[:distinct], predictions, document)

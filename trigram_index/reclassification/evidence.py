"""Reclassification's input for one language: features, first-stage scores, and residuals.

The model's error on documents with supplied categories is predicted for documents like them, by
kernel ridge regression with the cosine as its kernel. Words are compared within a language, and the
model's vectors, if any, across languages.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from trigram_index.base.document import category_key
from trigram_index.base.types import AnyArray, Bools, Float32s, Floats, Int64s, Integers
from trigram_index.classifiers.batch import Documents, by_language
from trigram_index.classifiers.classifier import ENCODER, Classifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.embeddings.word_vectors import unit
from trigram_index.features.bags import Block, csr
from trigram_index.text.words import Words

_SHORTLIST = 16
# The regression takes time in the cube of this. Further examples still guide their neighbours
# and self-training.
_MOST_EXAMPLES = 500
_RIDGE, _OTHERS_RIDGE, _OTHERS = 0.5, 1.5, 250
_VECTOR_WEIGHT = 0.3  # of words' vectors alone. With the encoder's, it is 1.
_ROWS_AT_ONCE = 512


class Shortlists(NamedTuple):
    """Each document's few likeliest categories, so that the work doesn't grow with their number.

    Arrays that go with these have a row for each document and a column for each slot.
    """

    categories: Int64s  # by document and slot
    width: int  # the number of all categories

    def named(self, slots: Integers) -> Integers:
        """The category in one slot of each document."""
        return chosen(self.categories, slots).astype(np.int64)

    def by_category(self, values: Floats | Bools) -> sparse.csr_array:
        starts = np.arange(len(values) + 1) * values.shape[1]
        entries = values.ravel(), self.categories.ravel(), starts
        return sparse.csr_array(entries, (len(values), self.width), copy=True)

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.categories.ravel(), values.ravel(), self.width).astype(np.float64)


def shortlist(scores: Floats, given: Floats) -> Shortlists:
    """Each row's `given` categories and its best, and then all those that have no score."""
    (rows, known), width = scores.shape, given.shape[1]
    categories = np.tile(np.arange(width), (rows, 1))
    if known > _SHORTLIST:
        costs = np.where(given[:, :known] > 0, -np.inf, -scores)
        best = np.sort(np.argpartition(costs, _SHORTLIST)[:, :_SHORTLIST])
        categories = np.hstack([best, categories[:, known:]])
    return Shortlists(categories, width)


def chosen(values: AnyArray, slots: Integers) -> Floats:
    """One value from each row."""
    return values[np.arange(len(values)), slots].astype(np.float64)


_ENCODED_WEIGHT = 2.0  # beside the words' vector, when documents are compared
Features = Callable[[Words, str], Block]
# Gives some ascending documents of one language, in as many parts as suits their source.
Read = Callable[[Integers, str], Iterable[Documents]]


class Group(NamedTuple):
    """One language's documents. A correction counts as supplied."""

    language: str
    numbers: Integers
    first: Sequence[Sequence[str]]  # the first stage's labels, the best first
    supplied: Sequence[Sequence[str]]
    corrected: Bools
    read: Read

    def take(self, rows: Integers) -> "Group":
        first, supplied = ([one[n] for n in rows.tolist()] for one in (self.first, self.supplied))
        numbers, corrected = self.numbers[rows], self.corrected[rows]
        return Group(self.language, numbers, first, supplied, corrected, self.read)

    def by_language(self, languages: Sequence[str]) -> list["Group"]:
        """Split documents of any languages, given each one's."""
        rows = by_language(languages)
        return [self.take(rows[code])._replace(language=code) for code in rows]

    @property
    def free(self) -> Bools:
        """Which documents' labels may change."""
        return np.array([not labels for labels in self.supplied], bool)


class Evidence(NamedTuple):
    """A row for each document. The first five have a column for each slot: see `Shortlists`."""

    categories: Int64s
    scores: Floats
    probabilities: Floats  # NaN if the model gives none from words
    given: Floats  # 1 for each of the first stage's labels, or else for each supplied one
    on_topic: Bools
    vectors: Float32s  # with no columns if the model has none

    @classmethod
    def joined(cls, parts: Iterable["Evidence"]) -> "Evidence":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Bools) -> "Evidence":
        return Evidence._make(part[rows] for part in self)


def read_group(
    group: Group, model: Classifier, names: list[str], features: Features | None, scored: bool
) -> tuple[Evidence, Int64s, sparse.csr_array]:
    """The evidence, the features' keys, and their counts. `names` begin with the model's."""
    numbers = {category_key(name): number for number, name in enumerate(names)}
    pairs = zip(group.supplied, group.first, strict=True)
    keys = (map(category_key, supplied or first) for supplied, first in pairs)
    labels = [sorted({numbers[key] for key in own if key in numbers}) for own in keys]
    columns = np.array([number for own in labels for number in own], np.int64)
    given = csr(np.ones(len(columns), "f"), columns, np.cumsum([0, *map(len, labels)]), len(names))
    parts, counts, done = [], [], 0
    for documents in group.read(group.numbers, group.language):
        for run in documents.runs(len(names)):
            start, done = done, done + len(run.languages)
            parts.append(_score(run, given[start:done].toarray(), model, scored))
        if features is not None:
            counts.append(features(documents.words, group.language).counts())
    every = np.unique(np.concatenate([np.empty(0, np.int64), *(own for own, _ in counts)]))
    moved = [
        csr(one.data, every.searchsorted(own).astype(np.int32)[one.indices], one.indptr, len(every))
        for own, one in counts
    ]
    matrix = sparse.vstack(moved or [sparse.csr_array((done, 0))], "csr")
    return Evidence.joined(parts), every, matrix


def _score(documents: Documents, given: Floats, model: Classifier, scored: bool) -> Evidence:
    known = len(model.categories)
    if scored and model.gives_priors:
        scores, probabilities, on_topic = documents.predictions or model.score_documents(documents)
    else:
        scores, _, on_topic = Predictions.of(given[:, :known])
        probabilities = np.full(scores.shape, np.nan)
    ranked = probabilities if model.several_labels and scored else scores
    slots = shortlist(ranked, given).categories
    # A category that only corrections have starts with an average score, and no probability.
    added = given.shape[1] - known
    scores = np.hstack([scores, scores.mean(axis=1, keepdims=True).repeat(added, 1)])
    probabilities = np.pad(probabilities, ((0, 0), (0, added)))
    points = model.points(documents) if scored else {}
    weighted = [one * (_ENCODED_WEIGHT if name == ENCODER else 1) for name, one in points.items()]
    vectors = unit(np.hstack([np.empty((len(given), 0), np.float32), *weighted]))
    by_category = scores, probabilities, given
    picked = (np.take_along_axis(one, slots, axis=1).astype(float) for one in by_category)
    return Evidence._make([slots, *picked, on_topic & scores.any(axis=1), vectors])


class Problem(NamedTuple):
    """What a second stage decides from."""

    group: Group
    free: Bools  # it has no supplied category, so its labels may change
    lists: Shortlists
    evidence: Evidence
    keys: Int64s
    features: sparse.csr_array  # by document and key
    neighbors: Int64s
    similarities: Floats

    @property
    def labels(self) -> Integers:
        """The first stage's or a supplied category, or -1."""
        given = self.evidence.given
        return np.where(given.any(axis=1), self.lists.named(given.argmax(axis=1)), -1)

    def regressions(self, examples: "Examples | None", encoded: bool) -> list["Residuals"]:
        """On this language's words, and on the vectors of all languages' `examples`."""
        found, evidence = [], self.evidence
        if (known := ~self.free & evidence.given.any(axis=1)).any():
            residuals = _residuals(evidence.take(known), self.lists.width)
            own = Examples(self.group.numbers[known], self.features[known], residuals)
            found.append(kernel_ridge(own, self.features, self))
        if examples is not None:
            # What a whole collection shares would carry every error to all, so it is taken off.
            centre = evidence.vectors.mean(axis=0)
            centred = examples._replace(features=examples.features - centre)
            values, sources = kernel_ridge(centred, evidence.vectors - centre, self)
            found.append(Residuals(values if encoded else values * _VECTOR_WEIGHT, sources))
        return found


class Examples(NamedTuple):
    """Documents that have supplied categories."""

    numbers: Integers
    features: sparse.csr_array | Float32s  # rows of length 1
    residuals: sparse.csr_array  # by category: what was supplied, less the model's probability

    @classmethod
    def of(cls, groups: Sequence[Group], model: Classifier, names: list[str]) -> Self | None:
        """The vectors of all languages' documents that have supplied categories, if any do."""
        supplied = [one.take(np.flatnonzero(~one.free)) for one in groups if not one.free.all()]
        if not supplied:
            return None
        evidence = Evidence.joined(read_group(one, model, names, None, True)[0] for one in supplied)
        known = evidence.given.sum(1) > 0
        numbers = np.concatenate([one.numbers for one in supplied])
        residuals = _residuals(evidence.take(known), len(names))
        return cls(numbers[known], evidence.vectors[known], residuals) if known.any() else None


class Residuals(NamedTuple):
    """By document and slot."""

    values: Floats  # as predicted
    sources: Integers  # the number of the example with that category that added most, or -1


def kernel_ridge(
    examples: Examples, features: sparse.csr_array | Float32s, problem: Problem
) -> Residuals:
    """Free documents are weak examples of no error, or one-sided corrections would move all."""
    count, lists = len(examples.numbers), problem.lists
    spaced = np.linspace(0, count - 1, min(count, _MOST_EXAMPLES)).astype(np.int64)
    numbers, known, listed = Examples._make(part[spaced] for part in examples)
    others = np.flatnonzero(problem.free)[:: problem.free.sum() // _OTHERS + 1]
    if isinstance(known, sparse.csr_array):
        transposed = (known := sparse.vstack([known, features[others]], "csr")).T.tocsr()
    else:
        transposed = (known := np.vstack([known, features[others]])).T
    ridges = np.repeat([_RIDGE, _OTHERS_RIDGE], [len(numbers), len(others)])
    residuals = np.pad(listed.toarray(), ((0, len(others)), (0, 0)))
    duals = np.linalg.solve(_dense(known @ transposed) + np.diag(ridges), residuals)
    duals, has_category = duals.T.astype(np.float32, order="C"), listed.T.toarray() > 0
    predicted = Residuals(np.zeros(lists.categories.shape), np.full(lists.categories.shape, -1))
    for start in range(0, features.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        terms = _dense(features[rows] @ transposed)[:, None, :] * duals[lists.categories[rows]]
        predicted.values[rows] = terms.sum(axis=2)
        terms = terms[:, :, : len(numbers)] * has_category[lists.categories[rows]]
        predicted.sources[rows] = np.where(terms.max(axis=2) > 0, numbers[terms.argmax(axis=2)], -1)
    return predicted


def _residuals(evidence: Evidence, width: int) -> sparse.csr_array:
    """The supplied categories less the model's probabilities, which are even if it has none."""
    expected = np.nan_to_num(evidence.probabilities, nan=1 / evidence.categories.shape[1])
    return Shortlists(evidence.categories, width).by_category(evidence.given - expected)


def _dense(matrix: sparse.csr_array | Floats) -> Floats:
    dense: Floats = matrix.toarray() if isinstance(matrix, sparse.csr_array) else matrix
    return dense

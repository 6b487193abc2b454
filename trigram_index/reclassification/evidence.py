"""Reclassification's input for one language: the documents' features and first-stage scores."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.document import category_key
from trigram_index.base.types import Bools, Float32s, Floats, Int64s, Integers
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.classifier import ENCODER, Classifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.embeddings.word_vectors import unit
from trigram_index.features.bags import csr
from trigram_index.features.blocks import Block
from trigram_index.reclassification.shortlists import Shortlists, shortlist
from trigram_index.text.words import Words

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
        return Group(
            self.language, self.numbers[rows], first, supplied, self.corrected[rows], self.read
        )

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
    keys = (map(category_key, own or first) for first, own in zip(*group[2:4], strict=True))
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
    evidence = Evidence.joined(parts)
    every = np.unique(np.concatenate([np.empty(0, np.int64), *(own for own, _ in counts)]))
    moved = [
        csr(one.data, every.searchsorted(own).astype(np.int32)[one.indices], one.indptr, len(every))
        for own, one in counts
    ]
    return evidence, every, sparse.vstack(moved or [sparse.csr_array((done, 0))], "csr")


def _score(documents: Documents, given: Floats, model: Classifier, scored: bool) -> Evidence:
    known = len(model.categories)
    if scored and model.gives_priors:
        scores, probabilities, on_topic = documents.predictions or model.score_documents(documents)
    else:
        scores, _, on_topic = Predictions.of(given[:, :known])
        probabilities = np.full(scores.shape, np.nan)
    ranked = probabilities if model.several_labels and scored else scores
    lists = shortlist(ranked, given)
    # A category that only corrections have starts with an average score, and no probability.
    added = given.shape[1] - known
    scores = np.hstack([scores, scores.mean(axis=1, keepdims=True).repeat(added, 1)])
    probabilities = np.pad(probabilities, ((0, 0), (0, added)))
    points = model.points(documents) if scored else {}
    weighted = [one * (_ENCODED_WEIGHT if name == ENCODER else 1) for name, one in points.items()]
    vectors = unit(np.hstack([np.empty((len(given), 0), np.float32), *weighted]))
    picked = (lists.pick(one).astype(float) for one in (scores, probabilities, given))
    return Evidence._make([lists.categories, *picked, on_topic & scores.any(axis=1), vectors])


class Problem(NamedTuple):
    """What a second stage decides from."""

    numbers: Integers
    free: Bools  # it has no supplied category, so its labels may change
    lists: Shortlists
    evidence: Evidence
    counts: sparse.csr_array  # by feature
    neighbors: Int64s
    similarities: Floats

    @property
    def labels(self) -> Integers:
        """The first stage's or a supplied category, or -1."""
        given = self.evidence.given
        return np.where(given.any(axis=1), self.lists.named(given.argmax(axis=1)), -1)

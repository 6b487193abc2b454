"""Reclassification's input for one language: the documents' words and first-stage scores."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import AnyArray, Bools, Float32s, Floats, Int32s, Int64s, Integers
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.classifier import Classifier
from trigram_index.classifiers.predictions import Predictions
from trigram_index.features import sparse_rows
from trigram_index.features.bags import Bags, csr
from trigram_index.features.prefix_keys import Keys
from trigram_index.reclassification.shortlists import Shortlists, shortlist

_SCORES_AT_ONCE = 1 << 22
Features = Callable[[Keys, str], tuple[Int64s, Int32s]]


class Group(NamedTuple):
    """One language's documents. A correction counts as supplied."""

    language: str
    numbers: Integers
    first: list[str | None]
    supplied: list[list[str]]
    bags: Iterable[Bags]  # in order, in as many parts as suits their source
    corrected: bool  # whether a user has corrected the model in this language
    encodings: AnyArray | None = None  # see `Classifier.encode`
    corrections: Bools | None = None  # the rows that a user corrected; by default, all supplied

    def parts(self) -> Iterator[tuple[Bags, AnyArray | None]]:
        """Each part's bags, with its documents' encodings."""
        done = 0
        for bags in self.bags:
            start, done = done, done + bags.counts.shape[0]
            yield bags, None if self.encodings is None else self.encodings[start:done]


class FirstStage(NamedTuple):
    """A row for each document. Scores, probabilities and `given` have a column for each slot."""

    categories: Int64s  # see `Shortlists`
    scores: Floats
    probabilities: Floats  # NaN if the model gives none from word counts
    given: Floats  # 1 for the first stage's category, or shared among the supplied ones
    on_topic: Bools
    vectors: Float32s  # with no columns unless they were asked for

    def rows(self, chosen: Bools) -> "FirstStage":
        return FirstStage._make(part[chosen] for part in self)


class Evidence(NamedTuple):
    """What a second stage decides from, with a row for each document."""

    numbers: Integers
    labels: Integers  # the first stage's or a supplied category, or -1
    free: Bools  # it has no supplied category, so its label may change
    lists: Shortlists
    first_stage: FirstStage
    counts: sparse.csr_array  # by feature
    words: list[str]  # for each feature, its commonest word
    neighbors: Int64s
    similarities: Floats
    encoded: bool = False  # whether the neighbours were found with the encoder's vectors


def read_group(
    group: Group, model: Classifier, features_of: Features, *, scored: bool, embedded: bool
) -> tuple[FirstStage, sparse.csr_array, list[str]]:
    """The first stage's scores, the counts of features, and a word for each feature."""
    given, done = given_categories(group.first, group.supplied, model), 0
    first_stage: list[FirstStage] = []
    parts, vocabularies, words = [], [], []
    for bags, encodings in group.parts():
        distinct, columns = features_of(Keys.of(bags.words), group.language)
        parts.append(sparse_rows.regrouped(bags, columns, len(distinct)).copy())
        vocabularies.append(distinct)
        order = np.argsort(-sparse_rows.document_frequencies(bags.counts), kind="stable")
        order = order[columns[order] >= 0]
        words.append(np.array(bags.words, object)[order[np.unique(columns[order], True)[1]]])
        known = given[done : done + bags.counts.shape[0]]
        first_stage += score_bags(bags, encodings, group.language, known, model, scored, embedded)
        done += bags.counts.shape[0]
    shared, firsts = np.unique(np.concatenate(vocabularies), return_index=True)
    for number, (part, vocabulary) in enumerate(zip(parts, vocabularies, strict=True)):
        columns = shared.searchsorted(vocabulary).astype(np.int32)[part.indices]
        parts[number] = csr(part.data, columns, part.indptr, len(shared))
    counts = sparse.vstack(parts, "csr")
    counts.sort_indices()
    return joined(first_stage), counts, np.concatenate(words)[firsts].tolist()


def given_categories(
    first: list[str | None], supplied: list[list[str]], model: Classifier
) -> sparse.csr_array:
    """By document and category. Supplied categories that the model doesn't have are left out."""
    numbers = {name: number for number, name in enumerate(model.categories)}
    rows = [
        sorted({numbers[name] for name in names or [choice or ""] if name in numbers})
        for choice, names in zip(first, supplied, strict=True)
    ]
    sizes = np.array(list(map(len, rows)), np.int64)
    shares = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
    columns = np.array([number for row in rows for number in row], np.int64)
    return csr(shares, columns, np.r_[0, sizes.cumsum()], len(numbers))


def score_bags(
    bags: Bags,
    encodings: AnyArray | None,
    language: str,
    given: sparse.csr_array,
    model: Classifier,
    scored: bool,
    embedded: bool,
) -> Iterator[FirstStage]:
    """In parts, so that the scores for every category are never all in memory."""
    count, step = given.shape[0], max(_SCORES_AT_ONCE // given.shape[1], 1)
    for start in range(0, count, step):
        rows = np.arange(start, min(start + step, count))
        part, known = bags if count <= step else bags.rows(rows), given[rows].toarray()
        documents = Documents.in_language(
            part, language, None if encodings is None else encodings[rows]
        )
        if scored and model.gives_priors:
            predictions = model.score_documents(documents)
        else:
            predictions = Predictions(known, np.full(known.shape, np.nan), np.ones(len(rows), bool))
        lists = shortlist(predictions.scores, given[rows])
        yield FirstStage(
            lists.categories,
            lists.pick(predictions.scores).astype(np.float64),
            lists.pick(predictions.probabilities),
            lists.pick(known),
            predictions.on_topic,
            model.embed_documents(documents) if embedded else np.empty((len(rows), 0), np.float32),
        )


def joined(parts: list[FirstStage]) -> FirstStage:
    return FirstStage._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))

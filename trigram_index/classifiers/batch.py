"""A classifier's input, and the batch of scans whose words it shares with the indexer."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Protocol

import numpy as np

from trigram_index.base.types import AnyArray, Integers
from trigram_index.classifiers.predictions import Choices, Predictions
from trigram_index.features.bags import Bags, bags_of
from trigram_index.text.scan import Scan, texts_of
from trigram_index.text.words import Numbering, Words

_SCORES_AT_ONCE = 1 << 22
_ONE_TEXT = np.arange(2)


class Documents:
    """What a classifier scores: a scan of the texts, or only their word counts.

    A scan's texts from each of `bounds` to the next are one document. Only a model that
    `reads_words` is given no scan. `encodings` are what the model's `encode` gave, if it has run.
    """

    def __init__(
        self,
        languages: Sequence[str],
        scanned: Scan | None = None,
        bounds: Integers = _ONE_TEXT,
        *,
        bags: Bags | None = None,
        encodings: AnyArray | None = None,
    ) -> None:
        self.languages, self.scanned, self.bounds, self._bags = languages, scanned, bounds, bags
        self.encodings = encodings

    @classmethod
    def in_language(
        cls, bags: Bags, language: str, encodings: AnyArray | None = None
    ) -> "Documents":
        return cls([language] * bags.counts.shape[0], bags=bags, encodings=encodings)

    @property
    def texts(self) -> Scan:
        """The scan, with one text for each document."""
        assert self.scanned is not None
        return self.scanned.grouped(self.bounds)

    def titled_texts(self) -> list[str]:
        """Each document as one text. Its title, which a scan has after its body, comes first."""
        assert self.scanned is not None
        texts = texts_of(self.scanned)
        return [
            "\n".join(text.strip() for text in reversed(texts[start:stop]))
            for start, stop in pairwise(self.bounds.tolist())
        ]

    @property
    def bags(self) -> Bags:
        if self._bags is None:
            assert self.scanned is not None
            numbering = Numbering()
            numbering.add(self.scanned)
            self._bags = bags_of(numbering.words(), self.bounds)
        return self._bags

    def score_each_language(
        self, score: Callable[[Bags, str], Predictions], categories: int
    ) -> Predictions:
        """Call `score` on each language's word counts, and keep the documents' order."""
        if len(set(self.languages)) == 1:
            return score(self.bags, self.languages[0])
        predictions = Predictions.empty(len(self.languages), categories)
        for language, rows in by_language(self.languages).items():
            predictions.put(rows, score(self.bags.rows(rows), language))
        return predictions


class BatchModel(Protocol):
    """The part of `Classifier` that a batch calls."""

    categories: list[str]
    reads_words: ClassVar[bool]
    encoded_dimensions: int

    def encode(self, texts: Sequence[str], languages: Sequence[str]) -> AnyArray: ...

    def needs_words(self, languages: Sequence[str]) -> bool: ...

    def score_documents(self, documents: Documents) -> Predictions: ...


class DocumentBatch:
    """Collects words or categories from each scan, before the next scan overwrites it."""

    def __init__(
        self,
        model: BatchModel | None,
        keep_words: bool = False,
        min_category_confidence: float | None = None,
    ) -> None:
        # Once words are numbered, looking up each distinct one beats reading the scan again.
        self._scores_words = keep_words and model is not None and model.reads_words
        self._keeps_words = keep_words
        self.languages: list[str] = []
        self.min_category_confidence = min_category_confidence
        self._model = model
        self._numbering = Numbering()
        self._texts_per_document: list[Integers] = []
        self._choices = Choices([], [])
        self._encodings: list[AnyArray] = []

    def add(self, scanned: Scan, bounds: Integers, languages: list[str]) -> None:
        """The texts from each bound to the next are one document."""
        if self._model is not None and self._model.needs_words(languages):
            self._scores_words = True  # from this scan on
        if self._keeps_words or self._scores_words:
            self._numbering.add(scanned)
            self._texts_per_document.append(np.diff(bounds))
        self.languages += languages
        if self._model is not None and self._model.encoded_dimensions:
            texts = Documents(languages, scanned, bounds).titled_texts()
            self._encodings.append(self._model.encode(texts, languages))
        if (model := self._model) is not None and not self._scores_words:
            for start, stop in _runs(model, len(languages)):
                run = bounds[start : stop + 1]
                self._decide(model, Documents(languages[start:stop], scanned, run))

    @cached_property
    def words(self) -> Words:
        return self._numbering.words()

    @property
    def encodings(self) -> AnyArray | None:
        """Each document's row from `Classifier.encode`, if the model has an encoder."""
        return np.concatenate(self._encodings) if self._encodings else None

    def classify(self) -> Choices:
        """The model's category for each document."""
        if (model := self._model) is None:
            return Choices([None] * len(self.languages), [None] * len(self.languages))
        if languages := self.languages[len(self._choices.categories) :]:
            bags = bags_of(self.words, np.cumsum(np.concatenate([[0], *self._texts_per_document])))
            runs = _runs(model, len(languages))
            for start, stop in runs:
                run = bags.rows(np.arange(start, stop)) if len(runs) > 1 else bags
                self._decide(model, Documents(languages[start:stop], bags=run))
        return self._choices

    def _decide(self, model: BatchModel, documents: Documents) -> None:
        if (encodings := self.encodings) is not None:
            done = len(self._choices.categories)
            documents.encodings = encodings[done : done + len(documents.languages)]
        predictions = model.score_documents(documents)
        categories, confidences = predictions.choices(
            model.categories, self.min_category_confidence
        )
        self._choices.categories.extend(categories)
        self._choices.confidences.extend(confidences)


def _runs(model: BatchModel, documents: int) -> list[tuple[int, int]]:
    """Runs of documents whose scores fit in memory, however many categories there are."""
    size = max(_SCORES_AT_ONCE // max(len(model.categories), 1), 1)
    return list(pairwise([*range(0, documents, size), documents]))


def by_language(languages: Sequence[str]) -> dict[str, Integers]:
    if len(languages) == 1:  # This saves a loop of `classify` a few percent.
        return {languages[0]: _ONE_TEXT[:1]}
    rows: dict[str, list[int]] = {}
    for row, language in enumerate(languages):
        rows.setdefault(language, []).append(row)
    return {language: np.array(group) for language, group in rows.items()}

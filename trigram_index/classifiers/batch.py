"""A classifier's input, and the batch of scans whose words it shares with the indexer."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Protocol

import numpy as np

from trigram_index.base.types import Int8s, Integers
from trigram_index.classifiers.predictions import Labels, Predictions
from trigram_index.text.scan import Scan, texts_of
from trigram_index.text.words import Numbering, Words

if TYPE_CHECKING:  # A writer that has no model doesn't wait for SciPy.
    from trigram_index.embeddings.encoder import TextEncoder

Languages = str | Sequence[str | None] | None  # of all texts or of each; None is to be detected
_SCORES_AT_ONCE = 1 << 22


class Documents(NamedTuple):
    """What a model of words scores. A scan and an index's postings can each give it."""

    languages: Sequence[str]
    words: Words  # with one text for each document
    encodings: Int8s | None = None  # from the model's `TextEncoder`
    predictions: Predictions | None = None  # if the model has already scored them

    def take(self, rows: Integers) -> "Documents":
        """Some ascending documents."""
        encodings = None if self.encodings is None else self.encodings[rows]
        scored = self.predictions and Predictions._make(one[rows] for one in self.predictions)
        languages = [self.languages[n] for n in rows.tolist()]
        return Documents(languages, self.words.take(rows), encodings, scored)

    def runs(self, categories: int) -> Iterator["Documents"]:
        """In parts whose scores fit in memory, however many categories there are."""
        count, size = len(self.languages), max(_SCORES_AT_ONCE // max(categories, 1), 1)
        for start in range(0, count, size):
            yield self.take(np.arange(start, min(start + size, count))) if count > size else self


class BatchModel(Protocol):
    """The part of `Classifier` that a batch calls."""

    categories: list[str]
    threshold: float | None
    text_encoder: "TextEncoder | None"
    reads_words: ClassVar[bool]

    def score_scanned(self, scanned: Scan, languages: Sequence[str]) -> Predictions: ...

    def score_documents(self, documents: Documents) -> Predictions: ...


class DocumentBatch:
    """Collects words or categories from each scan, before the next scan overwrites it."""

    def __init__(
        self,
        model: BatchModel | None,
        keep_words: bool = False,
        min_category_confidence: float | None = None,
        keep_predictions: bool = False,
    ) -> None:
        self.languages: list[str] = []
        self.min_category_confidence = min_category_confidence
        self._model, self._keeps_words = model, keep_words or bool(model and model.reads_words)
        self._numbering = Numbering()
        self._bounds = [0]  # where each document starts among the texts
        self._labels: list[Labels] = []
        self._encodings: list[Int8s] = []
        self._keeps_predictions, self._predictions = keep_predictions, list[Predictions]()

    def add(self, scanned: Scan, bounds: Integers, languages: list[str]) -> None:
        """The texts from each bound to the next are one document."""
        self.languages += languages
        if self._keeps_words:
            self._numbering.add(scanned)
            self._bounds += (bounds[1:] + self._bounds[-1]).tolist()
        if self._model is not None and not self._model.reads_words:
            self._decide(self._model, self._model.score_scanned(scanned.grouped(bounds), languages))
        elif self._model is not None and self._model.text_encoder is not None:
            texts = list(map(str.strip, texts_of(scanned)))
            # A scan has a document's title after its body.
            titled = ["\n".join(texts[a:b][::-1]) for a, b in pairwise(bounds.tolist())]
            self._encodings.append(self._model.text_encoder.encode(titled, languages))

    @cached_property
    def words(self) -> Words:
        return self._numbering.words()

    @property
    def encodings(self) -> Int8s | None:
        return np.concatenate(self._encodings) if self._encodings else None

    @property
    def documents(self) -> Documents:
        words = self.words._replace(text_words=self.words.text_words[self._bounds])
        joined = list(map(np.concatenate, zip(*self._predictions, strict=True)))
        scored = Predictions._make(joined) if joined else None
        return Documents(self.languages, words, self.encodings, scored)

    def classify(self) -> list[Labels]:
        """The model's categories for each document."""
        if self._model is None:
            return [{}] * len(self.languages)
        if len(self._labels) < len(self.languages):
            for run in self.documents.runs(len(self._model.categories)):
                self._decide(self._model, self._model.score_documents(run))
        return self._labels

    def _decide(self, model: BatchModel, predictions: Predictions) -> None:
        least = self.min_category_confidence
        self._labels += predictions.labels(model.categories, model.threshold, least)
        if self._keeps_predictions:
            self._predictions.append(predictions)


def by_language(languages: Sequence[str]) -> dict[str, Integers]:
    rows: dict[str, list[int]] = {}
    for row, language in enumerate(languages):
        rows.setdefault(language, []).append(row)
    return {language: np.array(group) for language, group in rows.items()}

"""A batch of scanned documents, whose words the category model and the indexer share."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from trigram_index.base.types import Floats, Integers
from trigram_index.categories.bags import Bags, bags_of
from trigram_index.categories.judgement import Choices, Judged
from trigram_index.text.scan import Scan
from trigram_index.text.words import Numbering, Words


class BatchModel(Protocol):
    """The part of `Classifier` that a batch calls."""

    reads_words: ClassVar[bool]

    def score_scan(self, scanned: Scan, languages: Sequence[str]) -> Floats: ...

    def judge_words(self, bags: Bags, languages: Sequence[str]) -> Judged: ...

    def decide(self, judged: Judged, min_category_confidence: float | None = None) -> Choices: ...


class DocumentBatch:
    """Collects words or scores from each scan, before the next scan overwrites it."""

    def __init__(self, model: BatchModel | None, keep_words: bool = False) -> None:
        self._keeps_words = keep_words or (model is not None and model.reads_words)
        self.languages: list[str] = []
        self._model = model
        self._numbering = Numbering()
        self._texts_per_document: list[Integers] = []
        self._scores: list[Floats] = []

    def add(self, scanned: Scan, bounds: Integers, languages: list[str]) -> None:
        """The texts from each bound to the next are one document."""
        if self._keeps_words:
            self._numbering.add(scanned)
        self._texts_per_document.append(np.diff(bounds))
        self.languages += languages
        if self._model is not None and not self._model.reads_words:
            self._scores.append(self._model.score_scan(scanned.grouped(bounds), languages))

    @cached_property
    def words(self) -> Words:
        return self._numbering.words()

    def classify(self, min_category_confidence: float | None = None) -> Choices:
        """The model's category for each document."""
        if self._model is None:
            return Choices([None] * len(self.languages), [None] * len(self.languages))
        if self._model.reads_words:
            bounds = np.cumsum(np.concatenate([[0], *self._texts_per_document]))
            judged = self._model.judge_words(bags_of(self.words, bounds), self.languages)
        else:
            judged = Judged.of(np.concatenate(self._scores))
        return self._model.decide(judged, min_category_confidence)

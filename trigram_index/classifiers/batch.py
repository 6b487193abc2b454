"""A batch of scanned documents, whose words the category model and the indexer share."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Protocol

import numpy as np

from trigram_index.base.types import Integers
from trigram_index.classifiers.judgement import Choices, Judged
from trigram_index.features.bags import Bags, bags_of
from trigram_index.text.scan import Scan
from trigram_index.text.words import Numbering, Words

_SCORES_AT_ONCE = 1 << 22


class BatchModel(Protocol):
    """The part of `Classifier` that a batch calls."""

    categories: list[str]
    reads_words: ClassVar[bool]

    def needs_words(self, languages: Sequence[str]) -> bool: ...

    def judge_scan(self, scanned: Scan, bounds: Integers, languages: Sequence[str]) -> Judged: ...

    def judge_words(self, bags: Bags, languages: Sequence[str]) -> Judged: ...

    def decide(self, judged: Judged, min_category_confidence: float | None = None) -> Choices: ...


class DocumentBatch:
    """Collects words or categories from each scan, before the next scan overwrites it."""

    def __init__(
        self,
        model: BatchModel | None,
        keep_words: bool = False,
        min_category_confidence: float | None = None,
    ) -> None:
        # Once words are numbered, looking up each distinct one beats reading the scan again.
        self._judges_words = keep_words and model is not None and model.reads_words
        self._keeps_words = keep_words
        self.languages: list[str] = []
        self.min_category_confidence = min_category_confidence
        self._model = model
        self._numbering = Numbering()
        self._texts_per_document: list[Integers] = []
        self._choices = Choices([], [])

    def add(self, scanned: Scan, bounds: Integers, languages: list[str]) -> None:
        """The texts from each bound to the next are one document."""
        if self._model is not None and self._model.needs_words(languages):
            self._judges_words = True  # from this scan on
        if self._keeps_words or self._judges_words:
            self._numbering.add(scanned)
            self._texts_per_document.append(np.diff(bounds))
        self.languages += languages
        if (model := self._model) is not None and not self._judges_words:
            for start, stop in _runs(model, len(languages)):
                run = bounds[start : stop + 1]
                self._decide(model, model.judge_scan(scanned, run, languages[start:stop]))

    @cached_property
    def words(self) -> Words:
        return self._numbering.words()

    def classify(self) -> Choices:
        """The model's category for each document."""
        if (model := self._model) is None:
            return Choices([None] * len(self.languages), [None] * len(self.languages))
        if languages := self.languages[len(self._choices.categories) :]:
            bags = bags_of(self.words, np.cumsum(np.concatenate([[0], *self._texts_per_document])))
            runs = _runs(model, len(languages))
            for start, stop in runs:
                run = bags.rows(np.arange(start, stop)) if len(runs) > 1 else bags
                self._decide(model, model.judge_words(run, languages[start:stop]))
        return self._choices

    def _decide(self, model: BatchModel, judged: Judged) -> None:
        categories, confidences = model.decide(judged, self.min_category_confidence)
        self._choices.categories.extend(categories)
        self._choices.confidences.extend(confidences)


def _runs(model: BatchModel, documents: int) -> list[tuple[int, int]]:
    """Runs of documents whose scores fit in memory, however many categories there are."""
    size = max(_SCORES_AT_ONCE // max(len(model.categories), 1), 1)
    return list(pairwise([*range(0, documents, size), documents]))

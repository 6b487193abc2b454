"""A classifier's output: scores, posterior probabilities, and the categories that they give."""

from typing import NamedTuple

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Bools, Floats, Integers


class Predictions(NamedTuple):
    """A row for each document."""

    scores: Floats  # by category; a row of zeros means that there is no evidence
    probabilities: Floats  # by category, in the same order as the scores; a row sums to 1
    on_topic: Bools  # False for a document that is far from every category

    @classmethod
    def of(cls, scores: Floats) -> "Predictions":
        """With no calibration: scores that are probabilities stay, and others go by softmax."""
        are_probabilities = (scores >= 0).all(axis=1) & (np.abs(scores.sum(axis=1) - 1) < 1e-4)
        probabilities = np.where(are_probabilities[:, None], scores, softmax(scores))
        return cls(scores, probabilities, np.ones(len(scores), bool))

    @classmethod
    def empty(cls, documents: int, categories: int) -> "Predictions":
        shape = documents, categories
        return cls(np.empty(shape), np.empty(shape), np.empty(documents, bool))

    def put(self, rows: Integers, part: "Predictions") -> None:
        for whole, values in zip(self, part, strict=True):
            whole[rows] = values

    def choices(self, categories: list[str], min_category_confidence: float | None) -> "Choices":
        accepted = self.accepted(min_category_confidence)
        names = [*categories, None]
        confidences = self.probabilities.max(axis=1).astype(object)
        confidences[~accepted] = None
        best = np.where(accepted, self.scores.argmax(axis=1), -1)
        return Choices([names[number] for number in best.tolist()], confidences.tolist())

    def accepted(self, min_category_confidence: float | None = None) -> Bools:
        """Which documents get a category: see `Classifier.classify`."""
        accepted: Bools = np.logical_or.reduce(self.scores, 1)
        if min_category_confidence != 0:
            accepted &= self.on_topic
        if min_category_confidence:
            accepted &= self.probabilities.max(axis=1) >= min_category_confidence
        return accepted


class Choices(NamedTuple):
    """Each document's category and the confidence in it, or None for both."""

    categories: list[str | None]
    confidences: list[float | None]


def softmax(scores: Floats) -> Floats:
    finite = np.nan_to_num(scores, posinf=1e300, neginf=-1e300)
    powers: Floats = np.exp(finite - finite.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def check_category_confidence(least: float | None) -> None:
    if least is not None and not 0 <= least <= 1:
        raise TrigramError(f"min_category_confidence must be from 0 to 1, not {least}")

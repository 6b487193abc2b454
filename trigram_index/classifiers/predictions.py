"""A classifier's output: scores, posterior probabilities, and the categories that they give."""

from typing import NamedTuple

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Bools, Floats, Integers

Labels = dict[str, float]  # a document's categories with their confidences, the best first


class Predictions(NamedTuple):
    """A row for each document."""

    scores: Floats  # by category; a row of zeros means that there is no evidence
    probabilities: Floats  # by category; a row sums to 1, unless there may be several labels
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

    def labels(
        self, names: list[str], threshold: float | None, least: float | None
    ) -> list[Labels]:
        """Each document's best category or, with a `threshold`, all that reach it.

        `least` is as `min_category_confidence` in `Classifier.classify`.
        """
        accepted = self.scores.any(axis=1) & (self.on_topic | (least == 0))
        labels: list[Labels] = [{} for _ in range(len(accepted))]
        if threshold is None:
            rows = accepted.nonzero()[0]
            columns = self.scores.argmax(axis=1)[rows]
        else:
            rows, columns = np.nonzero((self.probabilities >= threshold) & accepted[:, None])
            order = np.argsort(-self.probabilities[rows, columns], kind="stable")
            rows, columns = rows[order], columns[order]
        confidences = self.probabilities[rows, columns].tolist()
        for row, column, confidence in zip(
            rows.tolist(), columns.tolist(), confidences, strict=True
        ):
            if confidence >= (least or 0):
                labels[row][names[column]] = confidence
        return labels


def softmax(scores: Floats) -> Floats:
    finite = scores.clip(-1e30, 1e30)
    powers: Floats = np.exp(finite - finite.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers


def sigmoid(scores: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(scores / 2)


def check_category_confidence(least: float | None) -> None:
    if least is not None and not 0 <= least <= 1:
        raise TrigramError(f"min_category_confidence must be from 0 to 1, not {least}")

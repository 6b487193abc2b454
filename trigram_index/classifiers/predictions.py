"""A classifier's output: scores, posterior probabilities, and the categories that they give.

Probabilities are calibrated on held-out folds: by temperature scaling, or Platt's for each label.
"""

from collections.abc import Iterator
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

    def labels(
        self, names: list[str], threshold: float | None, least: float | None
    ) -> list[Labels]:
        """Each document's best category or, with a `threshold`, all that reach it.

        `least` is as `min_category_confidence` in `Classifier.classify`.
        """
        accepted = self.scores.any(axis=1) & (self.on_topic | (least == 0))
        if threshold is None:
            rows = accepted.nonzero()[0]
            columns = self.scores.argmax(axis=1)[rows]
        else:
            rows, columns = np.nonzero((self.probabilities >= threshold) & accepted[:, None])
        entries = rows, columns, self.probabilities[rows, columns]
        return ranked_labels(names, len(accepted), entries, least)


def ranked_labels(
    names: list[str], count: int, entries: tuple[Integers, Integers, Floats], least: float | None
) -> list[Labels]:
    """From the entries' rows, categories and confidences, less those that are below `least`."""
    labels: list[Labels] = [{} for _ in range(count)]
    order = np.argsort(-entries[2], kind="stable")
    for row, category, confidence in zip(*(one[order].tolist() for one in entries), strict=True):
        if not confidence < (least or 0):  # An unknown one is NaN.
            labels[row][names[category]] = confidence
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


_FOLDS = 4
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 500, 2000
_USUAL_FACTOR = 6.0
_FACTORS = _USUAL_FACTOR * np.geomspace(0.1, 10, 41)
_PRIOR_STRENGTH = 2.0  # Holds the factor near the usual one when there are only a few texts.
_NEWTON_STEPS = 10


class Calibration(NamedTuple):
    factor: float = _USUAL_FACTOR  # of scores
    offsets: list[float] | None = None  # by category, if a text may have several

    def probabilities(self, scores: Floats) -> Floats:
        if self.offsets is None:
            return softmax(self.factor * scores)
        return sigmoid(self.factor * scores + self.offsets)


def folds(members: Bools) -> Iterator[tuple[Integers, Integers]]:
    """Stratified training and held-out rows, until enough have been held out."""
    generator = np.random.default_rng(0)
    order = generator.permutation(len(members))
    order = order[np.argsort(members.argmax(axis=1)[order], kind="stable")]
    done = 0
    for fold in range(_FOLDS):
        held = generator.permutation(order[fold::_FOLDS])[:_MOST_HELD_OUT]
        if len(held) and done < _ENOUGH_HELD_OUT:
            yield np.setdiff1d(order, held), held
        done += len(held)


def calibrate(scores: Floats, members: Bools, several: bool) -> Calibration:
    """The one under which some held-out scores' answers are likeliest."""
    right = members[np.arange(len(scores)), scores.argmax(axis=1)]

    def loss(calibration: Calibration) -> float:
        given, truth = calibration.probabilities(scores), members
        if not several:
            given, truth = given.max(axis=1), right
        likelihoods = np.maximum(np.where(truth, given, 1 - given), 1e-3)
        prior = _PRIOR_STRENGTH * np.log(calibration.factor / _USUAL_FACTOR) ** 2
        return float(prior - np.log(likelihoods).sum())

    offsets = (_offsets(factor * scores, members) if several else None for factor in _FACTORS)
    return min(map(Calibration, _FACTORS.tolist(), offsets), key=loss)


def _offsets(scores: Floats, members: Bools) -> list[float]:
    """By Newton's method, those with which each label is expected as often as it is seen."""
    offsets = -scores.mean(axis=0)
    for _ in range(_NEWTON_STEPS):
        given = sigmoid(scores + offsets)
        slopes = (given * (1 - given)).sum(axis=0) + 0.5
        offsets += ((members - given).sum(axis=0) / slopes).clip(-2, 2)
    return [float(one) for one in offsets]

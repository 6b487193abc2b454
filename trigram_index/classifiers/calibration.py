"""Confidence, fitted on held-out folds: temperature scaling, or Platt's for each label."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Floats, Integers
from trigram_index.classifiers.predictions import sigmoid, softmax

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


def fit(scores: Floats, members: Bools, several: bool) -> Calibration:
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

"""Fitting a word model's confidence, and its test for text that is far from every category.

Confidence is temperature scaling. A document's scores are divided by the standard deviation that
its words' weights would give by chance, multiplied by a factor fitted on held-out folds, and put
through a softmax.

A prefix's keyness is the log ratio of its frequency in the training texts to that in everyday
text. A document is off topic if its words' mean keyness, plus a standard error, is below that of
nearly every training text, each measured as if it had been left out.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Float32s, Floats, Integers
from trigram_index.classifiers.predictions import softmax
from trigram_index.features.bags import csr
from trigram_index.features.prefix_keys import Keys, KeyTable

_FOLDS = 4
_ENOUGH_HELD_OUT, _MOST_HELD_OUT = 400, 2000
_FACTORS = np.geomspace(0.05, 20, 61)
_PRIOR_STRENGTH = 2.0  # Holds the factor near 1 when there are only a few texts.

_SMOOTHING = 0.1
UNSEEN_KEYNESS = float(np.log(_SMOOTHING))
_RAREST = 2e-6  # the everyday frequency of a word that is in no list of common words
_FEWEST_TEXTS = 20  # With fewer, nothing is called off topic.
_REFUSED_SHARE = 0.01
_MARGIN = 0.15  # New texts come from further afield than the training texts do.
_STANDARD_ERRORS = 1.0
NO_THRESHOLD = -1e9


class Calibration(NamedTuple):
    """For one set of weights. The defaults serve a model that was saved with none."""

    factor: float = 1.0
    variance: float = 0.0  # a typical word's, added to a document's so that a weak word is unsure
    threshold: float = NO_THRESHOLD  # of mean keyness
    allowance: float = 0.0  # added to the mean keyness, over the root of the number of words


def folds(members: Float32s) -> Iterator[tuple[Integers, Integers]]:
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


def fit_factor(scores: Floats, members: Float32s) -> float:
    """What to multiply held-out scores by, so that the best one's softmax is its accuracy."""
    right = members[np.arange(len(scores)), scores.argmax(axis=1)] > 0

    def loss(factor: float) -> float:
        best = softmax(factor * scores).max(axis=1)
        likelihoods = np.maximum(np.where(right, best, 1 - best), 1e-3)
        return float(_PRIOR_STRENGTH * np.log(factor) ** 2 - np.log(likelihoods).sum())

    return float(min(_FACTORS, key=loss))


def standardised(counts: sparse.csr_array, weights: Floats) -> tuple[Floats, float]:
    """Documents' scores over their standard deviations, and a typical word's variance."""
    variances = counts.power(2) @ (np.einsum("ij,ij->i", weights, weights) / weights.shape[1])
    typical = float(variances.sum() / max(counts.nnz, 1))
    return counts @ weights / np.sqrt(variances + typical + 1e-30)[:, None], typical


def everyday_frequencies(prefixes: KeyTable, languages: Sequence[str]) -> Floats:
    """Each prefix's frequency in general text of the training texts' languages, by Zipf's law."""
    frequencies = np.full(len(prefixes.keys), _RAREST)
    for language, count in Counter(languages).items():
        if count * 100 >= len(languages):
            columns = prefixes.positions(Keys.common(language).prefixes)
            zipf = 1 / np.arange(2, len(columns) + 2)
            shares = zipf / zipf.sum() * count / len(languages)
            frequencies += np.bincount(columns + 1, shares, len(frequencies) + 1)[1:]
    return frequencies


class Keyness:
    """From the training texts' dampened counts of prefixes."""

    def __init__(self, counts: sparse.csr_array, everyday: Floats) -> None:
        self._counts, self._totals = counts, counts.sum(axis=0, dtype=np.float64)
        self._expected = everyday * self._totals.sum()
        self.by_prefix: Float32s = np.log(self._totals / self._expected + _SMOOTHING).astype("f")

    def threshold(self, content: sparse.csr_array | None = None) -> tuple[float, float]:
        """A `Calibration`'s threshold and allowance.

        With `content`, the texts' content words, it is for languages that the model wasn't
        trained in. An unknown word says nothing there, so only known ones count.
        """
        rows = slice(None, None, 1 + self._counts.shape[0] // (2 * _MOST_HELD_OUT))
        counts = self._counts[rows]
        if content is not None:
            counts = counts.multiply(content[rows].sign()).tocsr()
        others = np.maximum(self._totals[counts.indices] - counts.data, 0)
        values = np.log(others / self._expected[counts.indices] + _SMOOTHING)
        amounts = counts.data if content is None else counts.data * (others > 0.5)
        sizes, sums = (
            csr(data, counts.indices, counts.indptr, counts.shape[1]).sum(axis=1)
            for data in (amounts, amounts * values)
        )
        sizes, sums = sizes[sizes > 0], sums[sizes > 0]
        if len(sizes) < _FEWEST_TEXTS:
            return NO_THRESHOLD, 0.0
        allowance = _STANDARD_ERRORS * float(values[amounts > 0].std())
        means = sums / sizes + allowance / np.sqrt(sizes)
        return float(np.quantile(means, _REFUSED_SHARE)) - _MARGIN, allowance

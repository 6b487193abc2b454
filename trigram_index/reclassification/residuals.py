"""Kernel ridge regression on the first stage's residuals, with the cosine as its kernel.

The model's error on documents with supplied categories is predicted for documents like them.
Words are compared within a language, and the model's vectors, if any, across languages.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Float32s, Floats, Integers
from trigram_index.classifiers.classifier import Classifier
from trigram_index.reclassification.evidence import Evidence, Group, Problem, Shortlists, read_group

# The regression takes time in the cube of this. Further examples still guide their neighbours
# and self-training.
_MOST_EXAMPLES = 500
_RIDGE, _OTHERS_RIDGE, _OTHERS = 0.5, 1.5, 250
_VECTOR_WEIGHT, _ENCODED_WEIGHT = 0.3, 1.0  # of words' vectors alone, and with the encoder's
_ROWS_AT_ONCE = 512


class Examples(NamedTuple):
    """Documents that have supplied categories."""

    numbers: Integers
    features: sparse.csr_array | Float32s  # rows of length 1
    residuals: sparse.csr_array  # by category: what was supplied, less the model's probability


class Residuals(NamedTuple):
    """By document and slot."""

    values: Floats  # as predicted
    sources: Integers  # the number of the example with that category that added most, or -1


def kernel_ridge(
    examples: Examples, features: sparse.csr_array | Float32s, problem: Problem
) -> Residuals:
    """Free documents are weak examples of no error, or one-sided corrections would move all."""
    count, lists = len(examples.numbers), problem.lists
    spaced = np.linspace(0, count - 1, min(count, _MOST_EXAMPLES)).astype(np.int64)
    numbers, known, listed = Examples._make(part[spaced] for part in examples)
    others = np.flatnonzero(problem.free)[:: problem.free.sum() // _OTHERS + 1]
    if isinstance(known, sparse.csr_array):
        transposed = (known := sparse.vstack([known, features[others]], "csr")).T.tocsr()
    else:
        transposed = (known := np.vstack([known, features[others]])).T
    ridges = np.repeat([_RIDGE, _OTHERS_RIDGE], [len(numbers), len(others)])
    residuals = np.pad(listed.toarray(), ((0, len(others)), (0, 0)))
    duals = np.linalg.solve(_dense(known @ transposed) + np.diag(ridges), residuals)
    duals, has_category = duals.T.astype(np.float32, order="C"), listed.T.toarray() > 0
    predicted = Residuals(np.zeros(lists.categories.shape), np.full(lists.categories.shape, -1))
    for start in range(0, features.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        terms = _dense(features[rows] @ transposed)[:, None, :] * duals[lists.categories[rows]]
        predicted.values[rows] = terms.sum(axis=2)
        terms = terms[:, :, : len(numbers)] * has_category[lists.categories[rows]]
        predicted.sources[rows] = np.where(terms.max(axis=2) > 0, numbers[terms.argmax(axis=2)], -1)
    return predicted


def regressions(problem: Problem, examples: Examples | None, encoded: bool) -> list[Residuals]:
    """On this language's words, and on the vectors of all languages' `examples`."""
    found, evidence = [], problem.evidence
    if (known := ~problem.free & evidence.given.any(axis=1)).any():
        residuals = _residuals(evidence.take(known), problem.lists.width)
        own = Examples(problem.group.numbers[known], problem.features[known], residuals)
        found.append(kernel_ridge(own, problem.features, problem))
    if examples is not None:
        # What a whole collection shares would carry every error to all, so it is taken off.
        centre = evidence.vectors.mean(axis=0)
        centred = examples._replace(features=examples.features - centre)
        values, sources = kernel_ridge(centred, evidence.vectors - centre, problem)
        found.append(Residuals(values * (_ENCODED_WEIGHT if encoded else _VECTOR_WEIGHT), sources))
    return found


def examples_of(groups: Sequence[Group], model: Classifier, names: list[str]) -> Examples | None:
    """The vectors of all languages' documents that have supplied categories, if any do."""
    supplied = [one.take(np.flatnonzero(~one.free)) for one in groups if not one.free.all()]
    if not supplied:
        return None
    evidence = Evidence.joined(read_group(one, model, names, None, True)[0] for one in supplied)
    numbers, known = np.concatenate([one.numbers for one in supplied]), evidence.given.sum(1) > 0
    residuals = _residuals(evidence.take(known), len(names))
    return Examples(numbers[known], evidence.vectors[known], residuals) if known.any() else None


def _residuals(evidence: Evidence, width: int) -> sparse.csr_array:
    """The supplied categories less the model's probabilities, which are even if it has none."""
    expected = np.nan_to_num(evidence.probabilities, nan=1 / evidence.categories.shape[1])
    return Shortlists(evidence.categories, width).by_category(evidence.given - expected)


def _dense(matrix: sparse.csr_array | Floats) -> Floats:
    dense: Floats = matrix.toarray() if isinstance(matrix, sparse.csr_array) else matrix
    return dense

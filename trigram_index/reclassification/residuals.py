"""Kernel ridge regression on the first stage's residuals, with the cosine as its kernel.

The model's error on documents with supplied categories is predicted for documents like them.
Words are compared within a language, and the model's vectors, if any, across languages.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Float32s, Floats, Integers
from trigram_index.reclassification.shortlists import Shortlists

# The regression takes time in the cube of this. Further examples still guide their neighbours
# and self-training.
MOST_EXAMPLES = 500
_RIDGE = 0.5
_VECTOR_WEIGHT, _ENCODED_WEIGHT = 0.3, 1.0  # of words' vectors alone, and with the encoder's
_ROWS_AT_ONCE = 512


class Examples(NamedTuple):
    """Documents that have supplied categories."""

    numbers: Integers
    features: sparse.csr_array | Float32s  # rows of length 1
    residuals: sparse.csr_array  # by category: what was supplied, less the model's probability

    def thinned(self) -> "Examples":
        """At most `MOST_EXAMPLES`, evenly spaced."""
        count = len(self.numbers)
        rows = np.linspace(0, count - 1, min(count, MOST_EXAMPLES)).astype(np.int64)
        return Examples(self.numbers[rows], self.features[rows], self.residuals[rows])


class Residuals(NamedTuple):
    """By document and slot."""

    values: Floats  # as predicted
    sources: Integers  # the number of the example with that category that added most, or -1


def kernel_ridge(
    examples: Examples, features: sparse.csr_array | Float32s, lists: Shortlists
) -> Residuals:
    numbers, known, residuals = examples.thinned()
    transposed = known.T.tocsr() if isinstance(known, sparse.csr_array) else known.T
    system = _dense(known @ transposed) + _RIDGE * np.eye(len(numbers))
    duals = np.linalg.solve(system, residuals.toarray()).T.astype(np.float32, order="C")
    has_category = residuals.T.toarray() > 0
    predicted = Residuals(np.zeros(lists.categories.shape), np.full(lists.categories.shape, -1))
    for start in range(0, features.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        terms = _dense(features[rows] @ transposed)[:, None, :] * duals[lists.categories[rows]]
        predicted.values[rows] = terms.sum(axis=2)
        terms *= has_category[lists.categories[rows]]
        predicted.sources[rows] = np.where(terms.max(axis=2) > 0, numbers[terms.argmax(axis=2)], -1)
    return predicted


def kernel_ridge_on_vectors(
    examples: Examples, vectors: Float32s, lists: Shortlists, encoded: bool
) -> Residuals:
    """Vectors are centred first: what a whole collection shares would carry every error to all."""
    centre = vectors.mean(axis=0)
    predicted = kernel_ridge(
        examples._replace(features=examples.features - centre), vectors - centre, lists
    )
    weight = _ENCODED_WEIGHT if encoded else _VECTOR_WEIGHT
    return predicted._replace(values=weight * predicted.values)


def _dense(matrix: sparse.csr_array | Floats) -> Floats:
    dense: Floats = matrix.toarray() if isinstance(matrix, sparse.csr_array) else matrix
    return dense

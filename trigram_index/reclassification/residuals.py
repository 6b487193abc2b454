"""Supplied categories teach: the model's error on them is predicted for documents like them.

This is kernel ridge regression on the residuals, with the cosine as its kernel. Within a language
it compares words, and with a model that has word vectors it also compares those, across languages.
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
_VECTOR_WEIGHT = 0.3
_ROWS_AT_ONCE = 512


class Examples(NamedTuple):
    """Documents that have supplied categories."""

    numbers: Integers
    features: sparse.csr_array | Float32s  # rows of length 1
    errors: sparse.csr_array  # by category: what was supplied, less the model's probability

    def thinned(self) -> "Examples":
        """At most `MOST_EXAMPLES`, evenly spaced."""
        count = len(self.numbers)
        rows = np.linspace(0, count - 1, min(count, MOST_EXAMPLES)).astype(np.int64)
        return Examples(self.numbers[rows], self.features[rows], self.errors[rows])


class Lesson(NamedTuple):
    """By document and slot."""

    errors: Floats  # those predicted
    sources: Integers  # the number of the example with that category that added most, or -1


def teach(examples: Examples, features: sparse.csr_array | Float32s, lists: Shortlists) -> Lesson:
    numbers, known, errors = examples.thinned()
    transposed = known.T.tocsr() if isinstance(known, sparse.csr_array) else known.T
    system = _dense(known @ transposed) + _RIDGE * np.eye(len(numbers))
    duals = np.linalg.solve(system, errors.toarray()).T.astype(np.float32, order="C")
    has_category = errors.T.toarray() > 0
    lesson = Lesson(np.zeros(lists.categories.shape), np.full(lists.categories.shape, -1))
    for start in range(0, features.shape[0], _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        terms = _dense(features[rows] @ transposed)[:, None, :] * duals[lists.categories[rows]]
        lesson.errors[rows] = terms.sum(axis=2)
        terms *= has_category[lists.categories[rows]]
        lesson.sources[rows] = np.where(terms.max(axis=2) > 0, numbers[terms.argmax(axis=2)], -1)
    return lesson


def teach_by_vectors(examples: Examples, vectors: Float32s, lists: Shortlists) -> Lesson:
    """Vectors are centred first: what a whole collection shares would carry every error to all."""
    centre = vectors.mean(axis=0)
    lesson = teach(examples._replace(features=examples.features - centre), vectors - centre, lists)
    return lesson._replace(errors=_VECTOR_WEIGHT * lesson.errors)


def _dense(matrix: sparse.csr_array | Floats) -> Floats:
    dense: Floats = matrix.toarray() if isinstance(matrix, sparse.csr_array) else matrix
    return dense

"""A linear support vector machine for each category, with the squared hinge loss.

This is LIBLINEAR's dual coordinate descent (Hsieh et al., 2008), on all categories at once, so that
a text's features are read once for them all.
"""

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Int64s
from trigram_index.features.blocks import Rows
from trigram_index.jit.kernels import at, clear, fixed_kernel

_TOLERANCE = 0.1
_EPOCHS, _MOST_WORK = (3, 30), 10**10  # A large problem needs few epochs.


def fit(matrix: sparse.csr_array, members: Bools, costs: Float32s) -> Float32s:
    """Weights by feature and category. `costs` weigh each text's loss."""
    signs = np.where(members, 1, -1).astype(np.float32)
    rows = Rows.of(matrix)
    weights, duals = np.zeros((matrix.shape[1], signs.shape[1]), "f"), np.zeros(signs.shape, "f")
    generator, steps = np.random.default_rng(0), np.empty(signs.shape[1], np.float32)
    ridges = (0.5 / costs).astype(np.float32)
    for _ in range(np.clip(_MOST_WORK // (matrix.nnz * signs.shape[1] + 1), *_EPOCHS)):
        order = generator.permutation(len(signs))
        if _epoch(rows, order, signs, ridges, duals, steps, weights) < _TOLERANCE:
            break
    return weights


@fixed_kernel
def _epoch(
    rows: Rows,
    order: Int64s,
    signs: Float32s,
    ridges: Float32s,
    duals: Float32s,
    steps: Float32s,
    weights: Float32s,
) -> float:
    """Returns the largest projected gradient."""
    largest = 0.0
    for row in order:
        clear(steps)
        squares = np.float32(0)
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = at(rows.columns[entry]), rows.values[entry]
            squares += value * value
            for category in range(len(steps)):
                steps[category] += value * weights[column, category]
        for category in range(len(steps)):
            dual, sign, ridge = duals[row, category], signs[row, category], ridges[row]
            gradient = sign * steps[category] - 1 + ridge * dual
            duals[row, category] = max(dual - gradient / (squares + ridge), 0)
            steps[category] = sign * (duals[row, category] - dual)
            largest = max(largest, abs(steps[category]) * (squares + ridge))
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = at(rows.columns[entry]), rows.values[entry]
            for category in range(len(steps)):
                weights[column, category] += value * steps[category]
    return largest

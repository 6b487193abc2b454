"""Each document's few likeliest categories, so that the work doesn't grow with their number."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import AnyArray, Floats, Int64s, Integers
from trigram_index.jit.kernels import at, kernel

LENGTH = 16


class Shortlists(NamedTuple):
    """Arrays that go with these have a row for each document and a column for each slot."""

    categories: Int64s  # by document and slot
    width: int  # the number of all categories

    def pick(self, values: Floats) -> Floats:
        """By slot, from values by category."""
        return np.take_along_axis(values, self.categories, axis=1)

    def named(self, slots: Integers) -> Integers:
        """The category in one slot of each document."""
        return chosen(self.categories, slots).astype(np.int64)

    def by_category(self, values: Floats) -> sparse.csr_array:
        starts = np.arange(len(values) + 1) * values.shape[1]
        entries = values.ravel(), self.categories.ravel(), starts
        return sparse.csr_array(entries, (len(values), self.width), copy=True)

    def totals(self, values: Floats) -> Floats:
        return np.bincount(self.categories.ravel(), values.ravel(), self.width).astype(np.float64)

    def summed(self, values: Floats, neighbors: Integers, weights: Floats) -> Floats:
        """The weighted sum of each document's neighbours' values, which are 0 where unlisted."""
        sums, totals = np.zeros(values.shape), np.zeros(self.width)
        _add_neighbors(self.categories, values.astype(float), neighbors, weights, totals, sums)
        return sums


def shortlist(scores: Floats, given: Floats) -> Shortlists:
    """Each row's `given` categories and its best, and then all those that have no score."""
    (rows, known), width = scores.shape, given.shape[1]
    categories = np.tile(np.arange(width), (rows, 1))
    if known > LENGTH:
        costs = np.where(given[:, :known] > 0, -np.inf, -scores)
        best = np.sort(np.argpartition(costs, LENGTH)[:, :LENGTH])
        categories = np.hstack([best, categories[:, known:]])
    return Shortlists(categories, width)


def chosen(values: AnyArray, slots: Integers) -> Floats:
    """One value from each row."""
    return values[np.arange(len(values)), slots].astype(np.float64)


@kernel
def _add_neighbors(
    categories: Integers,
    values: Floats,
    neighbors: Integers,
    weights: Floats,
    totals: Floats,
    sums: Floats,
) -> None:
    for row in range(len(values)):
        for slot in range(values.shape[1]):
            totals[at(categories[row, slot])] = 0
        for rank in range(neighbors.shape[1]):
            other = neighbors[row, rank]
            for slot in range(values.shape[1] if other >= 0 else 0):
                totals[at(categories[other, slot])] += weights[row, rank] * values[other, slot]
        for slot in range(values.shape[1]):
            sums[row, slot] += totals[at(categories[row, slot])]

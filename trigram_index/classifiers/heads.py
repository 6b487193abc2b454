"""The parts of a category model. Each scores every category from some blocks of features.

Weights that were fitted beside a block fail where that block is absent, as words are in another
language. So each head is fitted alone, and a model adds the scores of those that apply to a text.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.archive import require
from trigram_index.base.types import AnyArray, Bools, Float32s, Int64s, Integers
from trigram_index.classifiers.predictions import folds
from trigram_index.embeddings.word_vectors import unit
from trigram_index.features.bags import Block, Rows, csr, document_frequencies, lengths
from trigram_index.features.meanings import related_features
from trigram_index.features.prefix_keys import KeyTable
from trigram_index.jit.kernels import at, clear, fixed_kernel

_MOST_FEATURES, _MOST_WEIGHTS = 100_000, 16_000_000  # in a block; the commonest are kept
_BAYES_SMOOTHING = 30
_INTERCEPT = 0.5  # a constant feature, which only texts that may have no label need


class Targets(NamedTuple):
    """What is known of the training texts."""

    members: Bools  # by text and category
    importance: Float32s  # by text
    several: bool


class Solver(NamedTuple):
    cost: float  # LIBLINEAR's C
    balance: float = 1.0  # At 0 each text weighs the same, and at 1 each category.
    # Naive Bayes' share in the weights. It leans less on rare words, so it survives translation.
    bayes: float = 0.0


# A head's arrays, and the scores of the texts that `folds` holds out.
Fitted = tuple[dict[str, AnyArray], Float32s]


class Space:
    """One block's features, and their weights by category."""

    def __init__(self, arrays: Mapping[str, AnyArray], name: str) -> None:
        self.table, self.seen = KeyTable.of(arrays[f"{name}.keys"]), arrays[f"{name}.seen"]
        self._idf = np.ascontiguousarray(arrays[f"{name}.idf"], np.float32)
        self._weights = np.ascontiguousarray(arrays[f"{name}.weights"], np.float32)
        size = len(self.table.keys)
        require(size == len(self._weights) == len(self._idf) - 1 == len(self.seen) - 1, name)

    def score(self, block: Block) -> tuple[Float32s, Bools]:
        """Also returns which of the block's keys a training text has."""
        columns = self.table.positions(block.keys)
        return block.scores(columns, self._idf, self._weights), self.seen[columns] > 0

    def repeats(self, block: Block) -> Bools:
        """Which of the block's keys several training texts have."""
        return self.seen[self.table.positions(block.keys)] > 1


def fit_sparse(
    blocks: Mapping[str, tuple[Block, float, bool]], targets: Targets, solver: Solver
) -> Fitted:
    """`blocks` has each with its weight, and whether related English words count for each other.

    A text is learnt with its words' relatives, and the weights are folded back onto the words. So
    tagging pays nothing for it.
    """
    arrays: dict[str, AnyArray] = {}
    matrices, mappings = [], []
    most = min(_MOST_FEATURES, _MOST_WEIGHTS // targets.members.shape[1])
    for name, (block, weight, relates) in blocks.items():
        keys, counts = block.counts()
        commonest = np.sort(_largest(document_frequencies(counts), most))
        keys, counts = keys[commonest], counts[:, commonest]
        keys, counts, relatives = _with_relatives(keys, counts, most if relates else 0)
        frequencies = document_frequencies(counts.sign() @ relatives)
        idf = (1 + np.log((1 + counts.shape[0]) / (1 + np.append(frequencies, 0)))).astype("f")
        seen = np.append(document_frequencies(counts), 0).clip(max=2).astype(np.uint8)
        arrays |= {f"{name}.keys": keys, f"{name}.idf": idf, f"{name}.seen": seen}
        rows = block.rows(KeyTable.of(keys).positions(block.keys), idf).matrix(len(keys))
        mapping = sparse.diags_array(1 / idf[:-1]) @ relatives @ sparse.diags_array(idf[:-1])
        matrices.append(rows := rows @ mapping.astype("f"))
        scale = np.float32(weight / max(lengths(rows).mean(), 1e-9))
        rows.data *= scale
        mappings.append(mapping * scale)
    matrix = sparse.hstack(matrices, "csr")
    del matrices, rows, counts  # Each may be as large as the matrix.
    weights, held_out = _fit(matrix, targets, solver)
    parts = np.split(weights, np.cumsum([one.shape[0] for one in mappings[:-1]], dtype=int))
    for name, mapping, part in zip(blocks, mappings, parts, strict=True):
        arrays[f"{name}.weights"] = (mapping @ part).astype(np.float16)
    return arrays, held_out


def fit_dense(name: str, points: Float32s, targets: Targets, solver: Solver) -> Fitted:
    """On unit vectors, less their mean."""
    shares = points.any(axis=1) * _balanced(targets, 1)
    centre = (shares @ points / max(shares.sum(), 1e-9)).astype(np.float32)
    weights, held_out = _fit(sparse.csr_array(_centred(points, centre)), targets, solver)
    arrays = {"centre": centre, "weights": weights, "means": unit(targets.members.T @ points).T}
    return {f"{name}.{key}": one for key, one in arrays.items()}, held_out


def score_dense(arrays: Mapping[str, AnyArray], name: str, points: Float32s) -> Float32s:
    scores: Float32s = _centred(points, arrays[f"{name}.centre"]) @ arrays[f"{name}.weights"]
    return scores


def _centred(points: Float32s, centre: Float32s) -> Float32s:
    """With a constant feature, for the intercept. Zeros stay zeros."""
    centred = np.hstack([points - centre, np.ones((len(points), 1), np.float32)])
    return np.asarray(centred * points.any(axis=1, keepdims=True))


def _largest(values: AnyArray, most: int) -> Int64s:
    return np.argsort(-values, kind="stable")[: min(most, np.count_nonzero(values))]


def _with_relatives(
    keys: Int64s, counts: sparse.csr_array, most: int
) -> tuple[Int64s, sparse.csr_array, sparse.csr_array]:
    """Add the features that share a relative with these. The last matrix leads to relatives."""
    if len(keys) >= most:
        return keys, counts, sparse.eye_array(len(keys), dtype="f", format="csr")
    features, related = related_features()
    near = np.isin(features, keys).astype("f")
    near += near @ related
    near += related @ near
    every = np.union1d(keys, features[_largest(near, most - len(keys))])
    places, pairs = KeyTable.of(every).positions(features), related.tocoo()
    rows, columns = places[pairs.row], places[pairs.col]
    kept, size = (rows >= 0) & (columns >= 0), len(every)
    relatives = sparse.csr_array((pairs.data[kept], (rows[kept], columns[kept])), (size, size))
    counts = csr(counts.data, every.searchsorted(keys)[counts.indices], counts.indptr, size)
    return every, counts, relatives + sparse.eye_array(size, dtype="f")


def _balanced(targets: Targets, power: float) -> Float32s:
    """Each text's weight: see `Solver.balance`."""
    if targets.several:
        return targets.importance
    sizes = targets.importance @ targets.members
    weights: Float32s = targets.importance * (sizes.mean() / (targets.members @ sizes)) ** power
    return weights


def _fit(matrix: sparse.csr_array, targets: Targets, solver: Solver) -> tuple[Float32s, Float32s]:
    """The weights, and the held-out scores."""
    costs = solver.cost * _balanced(targets, solver.balance)

    def learn(rows: Integers) -> Float32s:
        texts, members = matrix[rows], targets.members[rows]
        if targets.several:
            texts = sparse.hstack([texts, np.full((len(rows), 1), _INTERCEPT, "f")], "csr", "f")
            return fit(texts, members, costs[rows])[:-1]
        weights = fit(texts, members, costs[rows])
        if solver.bayes:
            bayes = _bayes(texts, members * costs[rows, None])
            spreads = [(texts @ one).std(axis=1).mean() + 1e-9 for one in (weights, bayes)]
            weights += solver.bayes * (bayes * spreads[0] / spreads[1] - weights)
        return weights

    held_out = [matrix[held] @ learn(rest) for rest, held in folds(targets.members)]
    return learn(np.arange(len(costs))), np.concatenate(held_out)


def _bayes(texts: sparse.csr_array, members: Float32s) -> Float32s:
    mass = texts.T @ members
    shares = mass / np.maximum(mass.sum(axis=0), 1e-9)
    weights: Float32s = np.log1p(shares * np.count_nonzero(mass.any(axis=1)) / _BAYES_SMOOTHING)
    weights -= weights.mean(axis=1, keepdims=True)
    return weights


# A linear support vector machine for each category, with the squared hinge loss.
#
# This is LIBLINEAR's dual coordinate descent (Hsieh et al., 2008), on all categories at once, so
# that a text's features are read once for them all.
_TOLERANCE = 0.1
_EPOCHS, _MOST_WORK = (3, 30), 10**10  # A large problem needs few epochs.
_Problem = tuple[Rows, Float32s, Float32s]  # the texts, their signs by category, and their ridges


def fit(matrix: sparse.csr_array, members: Bools, costs: Float32s) -> Float32s:
    """Weights by feature and category. `costs` weigh each text's loss."""
    signs, (texts, categories) = np.where(members, 1, -1).astype(np.float32), members.shape
    problem = Rows.of(matrix), signs, (0.5 / costs).astype(np.float32)
    weights, duals = np.zeros((matrix.shape[1], categories), "f"), np.zeros(signs.shape, "f")
    generator, steps = np.random.default_rng(0), np.empty(categories, np.float32)
    for _ in range(np.clip(_MOST_WORK // (matrix.nnz * categories + 1), *_EPOCHS)):
        if _epoch(problem, generator.permutation(texts), duals, steps, weights) < _TOLERANCE:
            break
    return weights


@fixed_kernel
def _epoch(
    problem: _Problem, order: Int64s, duals: Float32s, steps: Float32s, weights: Float32s
) -> float:
    """Returns the largest projected gradient."""
    (rows, signs, ridges), largest = problem, 0.0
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

"""Nearest neighbours by the Dice coefficient: 2 |A ∩ B| / (|A| + |B|).

For one row at a time, the overlap with every other row is counted in one array. A rare word adds
to the rows in its postings. A common word is kept as a dense row of bytes, which the processor
adds many at a time.
"""

from concurrent.futures import Executor
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.errors import TrigramError
from trigram_index.base.parallel import ordered_map
from trigram_index.base.types import Float32s, Float64s, Floats, Int64s, Integers, UInt8s
from trigram_index.embeddings.word_vectors import unit
from trigram_index.features.bags import csr
from trigram_index.jit.kernels import at, clear, int64, kernel, step

# A word in more than this share of the rows is cheaper as a dense row.
_DENSE_SHARE = 1 / 12
_DENSE_BYTES = 1 << 28
_BLOCK = 128
_ROWS_PER_TASK = 8192
_MOST_TASKS = 8
# The approximation reads this many postings of a row's rarest words, and checks the best rows.
_POSTINGS_READ = 8_000
_CANDIDATES = 64
_MOST_COMPARED, _COSINE_ROWS = 10_000, 512


class _WordSets(NamedTuple):
    starts: Integers
    words: Integers
    sizes: Float32s  # as floats, padded to whole blocks
    posting_starts: Int64s
    postings: Integers
    overlaps: Integers  # of one row with each, padded likewise


_Nearest = tuple[int, Int64s, Float64s]  # the first of some rows, their neighbours and similarities


def dice_neighbors(
    word_sets: sparse.csr_array | sparse.csr_matrix,
    k: int = 3,
    *,
    exact: bool = True,
    executor: Executor | None = None,
) -> tuple[Int64s, Float64s]:
    """The k rows most like each row of a SciPy CSR matrix, and their similarities, best first.

    Any entry but zero means that the row has the word. Ties go to the earlier row. A row is never
    its own neighbour, and missing ones are -1 with similarity 0. Unless `exact`, only the rows
    that share the most rare words are compared, so that time grows in line with the rows.

    >>> dice_neighbors(sparse.csr_array([[1, 1, 0], [1, 1, 1], [0, 0, 1]]), k=1)[0].tolist()
    [[1], [0], [1]]
    """
    if not sparse.issparse(word_sets) or word_sets.ndim != 2:
        raise TypeError("word_sets must be a SciPy sparse matrix with a row for each document")
    if not isinstance(k, int | np.integer) or k < 1:
        raise TrigramError(f"k must be a whole number of at least 1, not {k!r}")
    matrix = word_sets.tocsr()
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    matrix = sparse.csr_array(matrix != 0)
    if matrix.shape[1] > 4 * matrix.nnz:  # Hashed words: don't spend memory on empty columns.
        used, columns = np.unique(matrix.indices, return_inverse=True)
        matrix = csr(matrix.data, columns, matrix.indptr, len(used))
    rows = matrix.shape[0]
    tasks = 1 if executor is None else min(_MOST_TASKS, rows // _ROWS_PER_TASK + 1)
    ranges = pairwise(np.linspace(0, rows, tasks + 1, dtype=int).tolist())
    search = partial(_search, matrix, int(k), exact)
    parts = [part for _, part in ordered_map(search, ranges, executor if tasks > 1 else None)]
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])


def cosine_neighbors(vectors: Float32s, k: int) -> tuple[Int64s, Float64s]:
    """Likewise, by the cosine of the centred vectors. Many are dealt into parts, searched apart."""
    count = len(vectors)
    neighbors, similarities = np.full((count, k), -1), np.zeros((count, k))
    centred, parts = unit(vectors - vectors.mean(axis=0)), -(-count // _MOST_COMPARED)
    for part in range(parts):
        members = np.arange(part, count, parts)
        others, most = centred[members].T, min(k, len(members))
        for start in range(0, len(members), _COSINE_ROWS):
            rows = members[start : start + _COSINE_ROWS]
            cosines = centred[rows] @ others
            np.fill_diagonal(cosines[:, start:], 0)
            best = np.argpartition(cosines, -most)[:, -most:]
            order = np.argsort(-np.take_along_axis(cosines, best, 1), kind="stable")
            best = np.take_along_axis(best, order, 1)
            nearest = np.take_along_axis(cosines, best, 1).clip(0, 1)
            neighbors[rows, :most] = np.where(nearest > 0, members[best], -1)
            similarities[rows, :most] = nearest
    return neighbors, similarities


def _search(
    matrix: sparse.csr_array, k: int, exact: bool, rows: tuple[int, int]
) -> tuple[Int64s, Float64s]:
    count, by_word = matrix.shape[0], matrix.tocsc()
    sizes = np.zeros(-(-count // _BLOCK) * _BLOCK, np.float32)
    sizes[:count] = np.diff(matrix.indptr)
    starts, posting_starts = matrix.indptr.astype(np.int64), by_word.indptr.astype(np.int64)
    words, postings = (part.indices.astype(np.int32, copy=False) for part in (matrix, by_word))
    overlaps: Integers = np.zeros(len(sizes), "u2" if sizes.max(initial=0) < 2**16 else "u4")
    sets = _WordSets(starts, words, sizes, posting_starts, postings, overlaps)
    shape, frequencies = (rows[1] - rows[0], k), np.diff(posting_starts)
    found = rows[0], np.full(shape, -1), np.zeros(shape)
    if exact:
        common = np.argsort(-frequencies, kind="stable")[: _DENSE_BYTES // max(len(sizes), 1)]
        common = common[frequencies[common] > _DENSE_SHARE * count]
        dense_row = np.full(len(frequencies), -1, np.int32)
        dense_row[common] = np.arange(len(common))
        dense = np.zeros((len(common) + 1, len(sizes)), np.uint8)
        for row, word in zip(dense[:-1], common.tolist(), strict=True):
            row[postings[posting_starts[word] : posting_starts[word + 1]]] = 1
        _exact(sets, dense_row, dense, found)
    else:
        marks, touched = np.zeros(len(frequencies), np.uint8), np.empty(count + 1, np.int32)
        shortlist = np.empty(max(_CANDIDATES, 4 * k), np.int64)
        _approximate(sets, marks, touched, (shortlist, np.empty(len(shortlist))), found)
    return found[1:]


@step
def _offer(neighbors: Integers, similarities: Floats, row: int, similarity: float) -> None:
    """Insert a row among the best, if it is one. Ties go to the earlier row."""
    slot = len(neighbors)
    while slot > 0 and (similarity, -row) > (similarities[slot - 1], -neighbors[slot - 1]):
        if slot < len(neighbors):
            neighbors[slot], similarities[slot] = neighbors[slot - 1], similarities[slot - 1]
        slot -= 1
    if slot < len(neighbors):
        neighbors[slot], similarities[slot] = row, similarity


@step
def _dice(sets: _WordSets, row: int, other: int, overlap: int) -> float:
    size = sets.starts[row + 1] - sets.starts[row] + sets.starts[other + 1] - sets.starts[other]
    return float(2.0 * overlap / size)


@step
def _count_overlaps(sets: _WordSets, dense_row: Integers, dense: UInt8s, row: int) -> None:
    """Dense rows are added six at a time, which saves most of the writes. The last is all 0."""
    overlaps = sets.overlaps
    clear(overlaps)
    a = b = c = d = e = f = none = len(dense) - 1
    for slot in range(sets.starts[row], sets.starts[row + 1]):
        word = sets.words[slot]
        if dense_row[word] >= 0:
            a, b, c, d, e, f = int64(dense_row[word]), a, b, c, d, e
        else:
            for posting in range(sets.posting_starts[word], sets.posting_starts[word + 1]):
                overlaps[at(sets.postings[at(posting)])] += 1
        if f != none or slot + 1 == sets.starts[row + 1]:
            one, two, three = dense[a], dense[b], dense[c]
            four, five, six = dense[d], dense[e], dense[f]
            for other in range(len(overlaps)):
                n = at(other)
                overlaps[n] += np.uint8(one[n] + two[n] + three[n] + four[n] + five[n] + six[n])
            a = b = c = d = e = f = none


@kernel
def _exact(sets: _WordSets, dense_row: Integers, dense: UInt8s, found: _Nearest) -> None:
    (first, neighbors, similarities), overlaps = found, sets.overlaps
    for row in range(first, first + len(neighbors)):
        _count_overlaps(sets, dense_row, dense, row)
        overlaps[row] = 0
        nearest, best, size = neighbors[row - first], similarities[row - first], sets.sizes[row]
        for block in range(0, len(overlaps), _BLOCK):
            # A little low, so that single precision never hides a row; `_offer` is exact.
            threshold, promising = np.float32(best[-1] * 0.4999), 0
            for slot in range(_BLOCK):
                other = at(block + slot)
                promising |= np.float32(overlaps[other]) > threshold * (size + sets.sizes[other])
            for other in range(block, block + _BLOCK * promising):
                if overlaps[other] > threshold * (size + sets.sizes[other]):
                    _offer(nearest, best, other, _dice(sets, row, other, overlaps[other]))


@step
def _frequency_limit(sets: _WordSets, words: Integers) -> int:
    """The greatest frequency, by steps of a quarter, whose words' postings fit the budget."""
    limit = _POSTINGS_READ
    while limit > 2:
        total = 0
        for word in words:
            frequency = sets.posting_starts[word + 1] - sets.posting_starts[word]
            total += frequency * (frequency <= limit)
        if total <= _POSTINGS_READ:
            break
        limit = limit * 3 // 4
    return limit


@kernel
def _approximate(
    sets: _WordSets, marks: UInt8s, touched: Integers, rough: tuple[Int64s, Floats], found: _Nearest
) -> None:
    shortlist, estimates = rough
    (first, neighbors, similarities), overlaps = found, sets.overlaps
    for row in range(first, first + len(neighbors)):
        words = sets.words[sets.starts[row] : sets.starts[row + 1]]
        limit, count = _frequency_limit(sets, words), 0
        for word in words:
            marks[word] = 1
            start, stop = sets.posting_starts[word], sets.posting_starts[word + 1]
            # Of a common word only a few postings are read, for rows that have no rarer one.
            for slot in range(start, stop if stop - start <= limit else min(stop, start + 8)):
                other = int64(sets.postings[at(slot)])
                touched[at(count)] = other
                count += overlaps[at(other)] == 0
                overlaps[at(other)] += 1
        shortlist[:] = -1
        estimates[:] = 0
        for other in touched[:count]:
            size = sets.sizes[row] + sets.sizes[at(other)]
            if overlaps[at(other)] > estimates[-1] * size and other != row:
                _offer(shortlist, estimates, other, overlaps[other] / size)
            overlaps[at(other)] = 0
        nearest, best = neighbors[row - first], similarities[row - first]
        for other in shortlist:
            if other >= 0:
                overlap = 0
                for slot in range(sets.starts[other], sets.starts[other + 1]):
                    overlap += marks[at(sets.words[at(slot)])]
                _offer(nearest, best, other, _dice(sets, row, other, overlap))
        for word in words:
            marks[word] = 0

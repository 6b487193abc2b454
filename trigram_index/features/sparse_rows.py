"""Arithmetic on documents' sparse rows of word counts."""

import numpy as np
from scipy import sparse

from trigram_index.base.types import Floats, Int64s, Integers
from trigram_index.features.bags import Bags, count_columns, csr


def regrouped(bags: Bags, columns: Integers, width: int) -> sparse.csr_array:
    """The counts with each word moved to its column, or left out where that is -1."""
    counts = bags.counts
    return count_columns(columns[counts.indices], counts.indptr, width, counts.data)


def lengths(matrix: sparse.csr_array) -> Floats:
    """Each row's Euclidean length."""
    squares = csr(np.square(matrix.data), matrix.indices, matrix.indptr, matrix.shape[1])
    return np.asarray(np.sqrt(squares @ np.ones(matrix.shape[1], matrix.dtype)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to length 1, in place."""
    matrix.data /= np.repeat(np.maximum(lengths(matrix), 1e-30), np.diff(matrix.indptr))
    return matrix


def tf_idf(counts: sparse.csr_array) -> sparse.csr_array:
    """Rows of length 1, in place."""
    idf = np.log((1 + counts.shape[0]) / np.maximum(document_frequencies(counts), 1))
    counts.data = np.minimum(counts.data, 1 + np.log(np.maximum(counts.data, 1)))
    counts.data *= idf.astype(np.float32)[counts.indices]
    return unit_rows(counts)


def document_frequencies(matrix: sparse.csr_array) -> Int64s:
    frequencies = np.zeros(matrix.shape[1], np.int64)
    np.add.at(frequencies, matrix.indices, 1)
    return frequencies

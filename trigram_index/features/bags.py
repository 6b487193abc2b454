"""Documents as counts of their folded words, which a scan and an index can both give."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Float32s, Floats, Int32s, Int64s, Integers
from trigram_index.features.prefix_keys import hashes_of
from trigram_index.jit.hash_table import factorized
from trigram_index.jit.kernels import at, kernel
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.words import Words


class Rows(NamedTuple):
    """A CSR matrix for kernels, without the time that SciPy takes to make one."""

    values: Float32s
    columns: Int32s
    starts: Int64s

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Rows":
        return cls(matrix.data, matrix.indices.astype("i", copy=False), matrix.indptr.astype("q"))

    @classmethod
    def with_room(cls, rows: int, entries: int) -> "Rows":
        return cls(np.empty(entries, "f"), np.empty(entries, "i"), np.zeros(rows + 1, "q"))

    def matrix(self, width: int) -> sparse.csr_array:
        size = self.starts[-1]
        starts = self.starts.astype(np.int32) if size < 2**31 else self.starts
        return csr(self.values[:size], self.columns[:size], starts, width)


class Bags(NamedTuple):
    """`counts[document, n]` is how often it has `words[n]`. No word is listed twice."""

    words: list[str]
    counts: sparse.csr_array


def bags_of(words: Words) -> Bags:
    """In a script without spaces, the words are letters, and each pair of neighbours counts too.

    >>> from trigram_index.text.words import words_in
    >>> bags_of(words_in(["Été, ete", "東京、都"])).words
    ['ete', '東', '京', '都', '東京']
    """
    firsts, numbers = factorized(hashes_of(words.folded))
    folded, columns = [words.folded[n] for n in firsts.tolist()], numbers[words.numbers]
    counts = count_columns(columns, words.text_words, len(folded))
    if not (unspaced := unspaced_words(folded)).any():
        return Bags(folded, counts)
    has_next = np.append(np.diff(words.positions) == 1, False) & unspaced[columns]
    has_next[words.text_words[1:] - 1] = False  # No pair spans two texts.
    places = np.flatnonzero(has_next)
    places = places[unspaced[columns[places + 1]]]
    codes = columns[places].astype(np.int64) << 32 | columns[places + 1]
    firsts, numbers = factorized(codes)
    distinct, ranks = np.unique(codes[firsts], return_inverse=True)
    pairs = [folded[code >> 32] + folded[code & 0xFFFFFFFF] for code in distinct.tolist()]
    pair_counts = count_columns(ranks[numbers], places.searchsorted(words.text_words), len(pairs))
    return Bags(folded + pairs, sparse.hstack([counts, pair_counts], "csr"))


def number_keys(keys: list[str], numbers: dict[str, int]) -> Int32s:
    """Each key's number, after adding the new ones to `numbers`."""
    number = numbers.setdefault
    return np.array([number(key, len(numbers)) for key in keys], np.int32)


def csr(data: Float32s, indices: Integers, starts: Integers, width: int) -> sparse.csr_array:
    return sparse.csr_array((data, indices, starts), shape=(len(starts) - 1, width))


def count_columns(
    columns: Integers, bounds: Integers, width: int, amounts: Float32s | None = None
) -> sparse.csr_array:
    """Sum the amounts, or count the uses, of each column in each row. Column -1 is left out."""
    rows = Rows.with_room(len(bounds) - 1, len(columns))
    amounts = np.empty(0, np.float32) if amounts is None else amounts.astype(np.float32, copy=False)
    uses = Rows(amounts, columns.astype(np.int32, copy=False), bounds.astype(np.int64))
    _count(uses, np.full(width, -1), rows)
    return rows.matrix(width)


@kernel
def _count(uses: Rows, latest: Int64s, sums: Rows) -> None:
    """`latest` has each column's last entry in `sums`."""
    size = 0
    for row in range(len(uses.starts) - 1):
        for use in range(uses.starts[row], uses.starts[row + 1]):
            column = uses.columns[at(use)]
            if column >= 0:
                new = latest[at(column)] < sums.starts[row]
                sums.values[at(size)] = 0
                slot = latest[at(column)] = size if new else latest[at(column)]
                sums.values[at(slot)] += uses.values[at(use)] if len(uses.values) else 1
                sums.columns[at(slot)] = column
                size += new
        sums.starts[row + 1] = size


def regrouped(bags: Bags, columns: Integers, width: int) -> sparse.csr_array:
    """The counts with each word moved to its column, or left out where that is -1."""
    counts = bags.counts
    return count_columns(columns[counts.indices], counts.indptr, width, counts.data)


def lengths(matrix: sparse.csr_array) -> Floats:
    """Each row's Euclidean length."""
    squares = csr(np.square(matrix.data), matrix.indices, matrix.indptr, matrix.shape[1])
    return np.asarray(np.sqrt(squares @ np.ones(matrix.shape[1], matrix.dtype)))


def tf_idf(counts: sparse.csr_array) -> sparse.csr_array:
    """Rows of length 1, in place."""
    idf = np.log((1 + counts.shape[0]) / np.maximum(document_frequencies(counts), 1))
    counts.data = np.minimum(counts.data, 1 + np.log(np.maximum(counts.data, 1)))
    counts.data *= idf.astype(np.float32)[counts.indices]
    counts.data /= np.repeat(np.maximum(lengths(counts), 1e-30), np.diff(counts.indptr))
    return counts


def document_frequencies(matrix: sparse.csr_array) -> Int64s:
    frequencies = np.zeros(matrix.shape[1], np.int64)
    np.add.at(frequencies, matrix.indices, 1)
    return frequencies

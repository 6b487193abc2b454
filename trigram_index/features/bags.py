"""Documents as counts of their folded words, which a scan and an index can both give."""

from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Floats, Int32s, Int64s, Integers
from trigram_index.features.prefix_keys import first_occurrences
from trigram_index.jit.kernels import at, fixed_kernel, int64, kernel
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.words import HASH_SEED, Words, mix

_FIRST_SLOTS = 1 << 18
_FULL = -1


def number_pairs(documents: Int32s, positions: Int32s, letters: Int32s) -> tuple[Int64s, Int32s]:
    """The distinct pairs in order, as rows, and the number of the one that each use starts, or -1.

    >>> uses = np.array([[0, 0, 0, 1, 1], [0, 1, 2, 3, 4], [7, 5, 7, 7, 5]], np.int32)
    >>> [found.tolist() for found in number_pairs(*uses)]
    [[[5, 7], [7, 5]], [1, 0, -1, 1, -1]]
    """
    numbers, count = np.full(len(letters), -1, np.int32), _FULL
    size = min(_FIRST_SLOTS, 4 << len(letters).bit_length())
    documents, positions, letters = map(np.ascontiguousarray, (documents, positions, letters))
    while count == _FULL:
        codes = np.empty(size // 2, np.int64)
        count = _number(documents, positions, letters, np.full(size, -1, np.int32), codes, numbers)
        size *= 4
    order, ranks = codes[:count].argsort(), np.full(count + 1, -1, np.int32)
    ranks[order] = np.arange(count)
    return np.column_stack(np.divmod(codes[order], 1 << 32)), ranks[numbers]


@fixed_kernel
def _number(
    documents: Int32s,
    positions: Int32s,
    letters: Int32s,
    slots: Int32s,
    codes: Int64s,
    numbers: Int32s,
) -> int:
    """Number pairs as they come, in a hash table. Returns how many there are, or `_FULL`."""
    count, mask = 0, len(slots) - 1
    for use in range(len(letters) - 1):
        if positions[use + 1] == positions[use] + 1 and documents[use + 1] == documents[use]:
            code = int64(letters[use]) << 32 | int64(letters[use + 1])
            slot = mix(mix(HASH_SEED, letters[use]) >> 3, letters[use + 1]) >> 32 & mask
            while slots[at(slot)] >= 0 and codes[at(slots[at(slot)])] != code:
                slot = (slot + 1) & mask
            if slots[at(slot)] < 0:
                if count == len(codes):
                    return _FULL
                slots[slot], codes[count] = count, code
                count += 1
            numbers[use] = slots[at(slot)]
    return count


class Bags(NamedTuple):
    """`counts[document, n]` is how often it has `words[n]`. No word is listed twice."""

    words: list[str]
    counts: sparse.csr_array

    def with_letter_pairs(
        self, documents: Integers, positions: Integers, letters: Integers
    ) -> "Bags":
        """Add neighbouring letters of unspaced scripts, given each one's use in reading order."""
        uses = (one.astype(np.int32, copy=False) for one in (documents, positions, letters))
        pairs, columns = number_pairs(*uses)
        if not len(pairs):
            return self
        firsts, seconds = (map(self.words.__getitem__, part) for part in pairs.T.tolist())
        words = list(map(str.__add__, firsts, seconds))
        bounds = documents.searchsorted(np.arange(self.counts.shape[0] + 1, dtype=documents.dtype))
        counts = count_columns(columns, bounds, len(words))
        return Bags(self.words + words, sparse.hstack([self.counts, counts], "csr"))


def bags_of(words: Words, bounds: Integers | None = None) -> Bags:
    """With `bounds`, the texts from each bound to the next are one document."""
    firsts = first_occurrences(words.folded)
    is_first = firsts == np.arange(len(firsts))
    positions = (is_first.cumsum(dtype=np.int32) - 1)[firsts]
    columns, folded = positions[words.numbers], picked(words.folded, is_first)
    starts = words.text_words if bounds is None else words.text_words[bounds]
    bags = Bags(folded, count_columns(columns, starts, len(folded)))
    unspaced = unspaced_words(bags.words)
    if not unspaced.any():
        return bags
    uses = unspaced[columns]
    places = np.flatnonzero(uses)
    documents, texts = (one.searchsorted(places, "right") - 1 for one in (starts, words.text_words))
    # Each text's positions start again, so renumber them: no pair may span two texts.
    adjacent = (np.diff(words.positions[uses], prepend=0) == 1) & (np.diff(texts, prepend=0) == 0)
    return bags.with_letter_pairs(documents, np.cumsum(2 - adjacent), columns[uses])


def picked(words: list[str], chosen: Bools) -> list[str]:
    return list(compress(words, chosen.tolist()))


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
    data, indices = np.empty(len(columns), np.float32), np.empty(len(columns), np.int32)
    starts = np.zeros(len(bounds), np.int64)
    amounts = np.empty(0, np.float32) if amounts is None else amounts.astype(np.float32, copy=False)
    columns, bounds = columns.astype(np.int32, copy=False), bounds.astype(np.int64)
    _count(columns, amounts, bounds, np.full(width, -1), data, indices, starts)
    size = starts[-1]
    narrow = starts.astype(np.int32) if size < 2**31 else starts
    return csr(data[:size], indices[:size], narrow, width)


@kernel
def _count(
    columns: Integers,
    amounts: Float32s,
    bounds: Integers,
    latest: Int64s,
    data: Float32s,
    indices: Integers,
    starts: Integers,
) -> None:
    size = 0
    for row in range(len(bounds) - 1):
        for use in range(bounds[row], bounds[row + 1]):
            column = columns[at(use)]
            if column >= 0:
                new = latest[at(column)] < starts[row]
                data[at(size)] = 0
                slot = latest[at(column)] = size if new else latest[at(column)]
                data[at(slot)] += amounts[at(use)] if len(amounts) else 1
                indices[at(slot)] = column
                size += new
        starts[row + 1] = size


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

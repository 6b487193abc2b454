"""Documents as counts of their folded words, and as blocks of features with TF-IDF rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Float32s, Floats, Int32s, Int64s, Integers, UInt32s
from trigram_index.features.prefix_keys import Keys, hashes_of
from trigram_index.jit.hash_table import factorized
from trigram_index.jit.kernels import at, fixed_kernel, int64, kernel
from trigram_index.text.alphabet import SYMBOL_MASK, SYMBOL_SHIFT, SYMBOLS, alphabet, unspaced_words
from trigram_index.text.words import HASH_SEED, Words, mix

_DAMPENED = np.append(0, 1 + np.log(np.arange(1, 64))).astype(np.float32)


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


class Block(NamedTuple):
    """Each document is a run of items, such as words, and each item has some features.

    A feature is known by a hash, its key.
    """

    bounds: Int64s  # where each document starts in `items`, then where the last ends
    items: Int32s
    starts: Int64s  # likewise, of each item in `keys` and `amounts`
    keys: Int64s
    amounts: Float32s

    def totals(self, values: Floats) -> Floats:
        """Each document's sum of some values by key."""
        by_item = np.diff(np.append(0, values.cumsum(dtype=float))[self.starts])
        return np.diff(np.append(0, by_item[self.items].cumsum())[self.bounds])

    def counts(self) -> tuple[Int64s, sparse.csr_array]:
        """The distinct keys in order, and their amounts by document."""
        keys, columns = np.unique(self.keys, return_inverse=True)
        uses = count_columns(self.items, self.bounds, len(self.starts) - 1)
        counts = uses @ csr(self.amounts, columns.astype(np.int32), self.starts, len(keys))
        counts.eliminate_zeros()
        return keys, counts

    def rows(self, columns: Int32s, idf: Float32s) -> Rows:
        """Sublinear TF-IDF, at length 1. `columns` has each key's, or -1 for an unknown one.

        The last `idf` is an unknown feature's, which only adds to the length.
        """
        uses = (self.starts[1:] - self.starts[:-1]).take(self.items).sum()
        rows = Rows.with_room(len(self.bounds) - 1, uses + 1)
        _fill_rows(self, columns, idf, np.zeros(len(idf), np.float32), rows)
        return rows

    def scores(self, columns: Int32s, idf: Float32s, weights: Float32s) -> Float32s:
        """Those `rows`, times some weights by column and category."""
        products = np.zeros((len(self.bounds) - 1, weights.shape[1]), np.float32)
        _multiply(self.rows(columns, idf), weights, products)
        return products


def joined(blocks: Sequence[Block]) -> Block:
    """Their documents, one block after another."""
    bounds, items, starts, keys, amounts = zip(*blocks, strict=True)
    ends = (np.concatenate([[0], *map(np.diff, parts)]).cumsum() for parts in (bounds, starts))
    firsts = np.cumsum([0, *(len(one) - 1 for one in starts[:-1])])
    moved = np.concatenate(list(map(np.add, items, firsts))).astype(np.int32)
    return Block(next(ends), moved, next(ends), np.concatenate(keys), np.concatenate(amounts))


def word_block(words: Words, keys: Keys, amounts: Float32s) -> Block:
    """Each word's prefix, and the word itself. `amounts` are by word."""
    both = np.empty(2 * len(keys.hashes), np.int64)
    both[::2], both[1::2] = keys.prefixes, ~keys.hashes
    starts = np.arange(0, len(both) + 1, 2)
    return Block(words.text_words, words.numbers, starts, both, amounts.repeat(2))


def pair_block(words: Words, keys: Keys) -> Block:
    """Each word's prefix with the next one's. In a script without spaces, these are letters."""
    count = len(words.numbers)
    pairs, starts = np.empty(count, np.int64), np.zeros(count + 1, np.int64)
    size = _hash_pairs(words.numbers, words.positions, keys.prefixes, pairs, starts)
    items = np.arange(count, dtype=np.int32)
    return Block(words.text_words, items, starts, pairs[:size], np.ones(size, np.float32))


def trigram_block(words: Words, keys: Keys, amounts: Float32s) -> Block:
    """Wright's trigrams of each word, with a blank on each side."""
    trigrams = np.empty(len(keys.letters) - len(keys.ends), np.int64)
    starts = np.zeros(len(keys.ends) + 1, np.int64)
    _hash_trigrams(alphabet().entries, keys, trigrams, starts)
    return Block(words.text_words, words.numbers, starts, trigrams, amounts.repeat(np.diff(starts)))


@fixed_kernel
def _hash_pairs(
    numbers: Int32s, positions: Int32s, prefixes: Int64s, pairs: Int64s, starts: Int64s
) -> int:
    size = 0
    for word in range(len(numbers)):
        if word and positions[word] == positions[word - 1] + 1:
            pairs[size] = mix(prefixes[at(numbers[word - 1])] >> 7, prefixes[at(numbers[word])])
            size += 1
        starts[word + 1] = size
    return size


@fixed_kernel
def _hash_trigrams(entries: UInt32s, keys: Keys, trigrams: Int64s, starts: Int64s) -> None:
    size = start = 0
    for word in range(len(keys.ends)):
        trigram = 0
        for place in range(start, keys.ends[word] + 1):
            symbol = int64(entries[at(keys.letters[at(place)])]) >> SYMBOL_SHIFT & SYMBOL_MASK
            trigram = trigram % SYMBOLS**2 * SYMBOLS + symbol
            if place > start:
                trigrams[size] = mix(HASH_SEED, trigram)
                size += 1
        start, starts[word + 1] = keys.ends[word] + 1, size


@fixed_kernel
def _fill_rows(block: Block, columns: Int32s, idf: Float32s, counts: Float32s, rows: Rows) -> None:
    size = 0
    for document in range(len(block.bounds) - 1):
        first, squares = size, 0.0
        for item in block.items[block.bounds[document] : block.bounds[document + 1]]:
            for use in range(block.starts[at(item)], block.starts[at(item + 1)]):
                column, amount = columns[at(use)], block.amounts[at(use)]
                if column < 0:
                    squares += (amount * idf[-1]) ** 2
                else:
                    rows.columns[at(size)] = column
                    size += counts[at(column)] == 0
                    counts[at(column)] += amount
        for entry in range(first, size):
            count = counts[at(rows.columns[entry])]
            counts[at(rows.columns[entry])] = 0
            if count < len(_DAMPENED) and count == int64(count):
                count = _DAMPENED[at(count)]
            elif count > 1:
                count = 1 + np.log(count)
            rows.values[entry] = count * idf[at(rows.columns[entry])]
            squares += rows.values[entry] ** 2
        scale = np.float32(1 / np.sqrt(squares + 1e-30))
        for entry in range(first, size):
            rows.values[entry] *= scale
        rows.starts[document + 1] = size


@fixed_kernel
def _multiply(rows: Rows, weights: Float32s, products: Float32s) -> None:
    for row in range(len(products)):
        for entry in range(rows.starts[row], rows.starts[row + 1]):
            column, value = at(rows.columns[entry]), rows.values[entry]
            for category in range(weights.shape[1]):
                products[row, category] += value * weights[column, category]

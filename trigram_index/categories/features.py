"""The features that carry across languages: word beginnings, in a neutral spelling."""

import re
from functools import cache
from itertools import compress

import numpy as np
from scipy import sparse

from trigram_index.archive import Array
from trigram_index.categories.bags import Bags, count_columns, csr
from trigram_index.language.common_words import common_words
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.words import fold

_BEGINNING = 6
_SHORTEST = 3
_COMMONEST = 150
# Languages spell their shared Greek and Latin words differently: physique, física, Physik.
_SPELLINGS = [
    ("ph", "f"), ("th", "t"), ("y", "i"), ("k", "c"), ("qu", "c"), ("ou", "o"), ("ch", "c"),
    ("z", "s"), (" esp", " sp"), (" est", " st"), (" esc", " sc"),
    *((2 * letter, letter) for letter in "abcdefgilmnoprstu"),
]  # fmt: skip
_PLURAL = re.compile(r"s (?<=[^ ]{4} )")


def beginnings(words: list[str]) -> list[str]:
    """
    >>> beginnings(["physiques", "fisica", "communication"])
    ['fisice', 'fisica', 'comuni']
    """
    text = f" {' '.join(words)} "
    for old, new in _SPELLINGS:
        text = text.replace(old, new)
    return [word[:_BEGINNING] for word in _PLURAL.sub(" ", text).split()]


@cache
def _commonest(language: str) -> frozenset[str]:
    return frozenset(fold(word for words in common_words(language, _COMMONEST) for word in words))


def telling(language: str, words: list[str]) -> Array:
    """Which folded words may say something about a topic, in any language."""
    common = _commonest(language)
    long = np.fromiter(map(len, words), int, len(words)) >= _SHORTEST
    rare = np.array([word[0] > "9" and word not in common for word in words], bool)
    chosen: Array = rare & (long | unspaced_words(words))
    return chosen


def picked(words: list[str], chosen: Array) -> list[str]:
    return list(compress(words, chosen.tolist()))


def regrouped(bags: Bags, columns: Array, width: int) -> sparse.csr_array:
    """The counts with each word moved to its column, or left out where that is -1."""
    counts = bags.counts
    return count_columns(columns[counts.indices], counts.indptr, width, counts.data)


def dampened(counts: sparse.csr_array) -> sparse.csr_array:
    return csr(1 + np.log(counts.data), counts.indices, counts.indptr, counts.shape[1])


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to length 1, in place."""
    squares = csr(np.square(matrix.data), matrix.indices, matrix.indptr, matrix.shape[1])
    lengths = np.sqrt(squares @ np.ones(matrix.shape[1], matrix.dtype))
    del squares
    matrix.data /= np.repeat(lengths, np.diff(matrix.indptr))
    return matrix


def document_frequencies(matrix: sparse.csr_array) -> Array:
    frequencies = np.zeros(matrix.shape[1], np.int64)
    np.add.at(frequencies, matrix.indices, 1)
    return frequencies

"""Static word vectors that are aligned across languages, and documents' vectors made from them.

A document is the mean of its pieces' vectors, each weighted by (1 + ln count) a / (a + p), where p
is the piece's probability in the language: smooth inverse frequency. The language's mean vector is
taken off, and so are the two directions that all its texts share whatever their topic ("all but the
top", Mu and Viswanath, 2018). The rest is scaled to length 1. All three come from the shipped
common words, so that a document's vector never depends on the collection that it is in.

The arrays in a model's file:

    pieces             the folded pieces' hashes, ascending: see `pieces`
    log_probabilities  by piece
    rows               by piece: its vector, as small integers
    prefixes           a Bloom filter of the pieces' prefixes
    unspaced           "政府 サッカー ..."    the pieces of unspaced scripts
    shared             how many of those directions go; a model of format 2 lacks it, and loses none
"""

from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from trigram_index.base.archive import pack_words, require, unpack_words
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import AnyArray, Float32s, Int32s, Int64s, Integers
from trigram_index.embeddings.pieces import (
    FILTER_BYTES,
    PieceTable,
    UnspacedPieces,
    piece_keys,
    prefix_filter,
)
from trigram_index.features.bags import Bags, bags_of, csr
from trigram_index.jit.kernels import at, clear, kernel, prefetch
from trigram_index.language.common_words import common_texts
from trigram_index.text.alphabet import CHARACTERS, unspaced_words
from trigram_index.text.words import fold, words_in

_ARRAYS = "pieces", "log_probabilities", "rows", "prefixes", "unspaced"
_WORD_START = "▁"
_SMOOTHING = 0.001
# A unit vector's stored length. A coordinate then takes about four bits, once it is compressed.
_STORED_LENGTH = 48
_ZIPF_OFFSET = 2.7
_WEIGHT_STEPS = 255
# The vocabulary covers a language if enough of these common words are single pieces.
_PROBED_RANKS, _LEAST_COVERAGE = slice(100, 1100), 0.45
_LEAST_UNSPACED_PIECES = 500
_SHARED_DIRECTIONS = 2
_LEAST_PIECES_TO_SHARE = 1000  # With fewer, those directions would be the topics themselves.
# Texts with no topic are drawn from the common words, with these lengths and Zipf exponents.
_TOPICLESS_LENGTHS, _TOPICLESS_EXPONENTS = (100, 300, 1000) * 6, (0.6, 1.0)
_GOLDEN_RATIO = 0.6180339887498949  # Its multiples spread evenly, with no random generator.


class _Language(NamedTuple):
    weights: NDArray[np.uint8]  # by piece
    mean: Float32s
    coverage: float
    shared: Float32s  # orthonormal rows


class WordVectors:
    """A vector for each piece of a multilingual vocabulary, folded as the index folds words."""

    def __init__(self, arrays: Mapping[str, AnyArray]) -> None:
        self.arrays = {name: arrays[name] for name in _ARRAYS}
        keys, log_probabilities, rows, prefixes, _ = self.arrays.values()
        self._shared_directions = int(arrays["shared"][0]) if "shared" in arrays else 0
        self.arrays["shared"] = np.array([self._shared_directions])
        require(keys.dtype == np.int64 and keys.ndim == 1 and len(keys), "pieces")
        require(log_probabilities.dtype == np.float32, "probabilities")
        require(log_probabilities.shape == keys.shape, "probabilities")
        require(rows.dtype == np.int8 and rows.ndim == 2 and len(rows) == len(keys), "vectors")
        require(prefixes.dtype == np.uint8 and prefixes.shape == (FILTER_BYTES,), "prefixes")
        self._table = PieceTable.of(keys, log_probabilities, prefixes)
        self._rows = np.ascontiguousarray(rows)
        self.dimensions: int = rows.shape[1]
        self._languages: dict[str, _Language] = {}

    @classmethod
    def of(cls, pieces: list[str], log_probabilities: Float32s, rows: Float32s) -> Self:
        """From a SentencePiece vocabulary. Pieces that fold alike get their weighted mean."""
        spellings = fold(pieces)
        unspaced = unspaced_words(spellings)
        usable = map(_is_usable, pieces, spellings)
        kept = np.flatnonzero(np.fromiter(usable, bool, len(pieces)))
        if not len(kept):
            raise TrigramError("the vocabulary has no words")
        spellings, unspaced = [spellings[number] for number in kept.tolist()], unspaced[kept]
        starts_word = (
            np.array([piece.startswith(_WORD_START) for piece in pieces])[kept] & ~unspaced
        )
        keys, groups = np.unique(piece_keys(spellings, starts_word), False, True)
        probabilities = np.exp(log_probabilities[kept].astype(np.float64))
        totals = np.bincount(groups, probabilities)
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-9)
        shares = (_STORED_LENGTH * probabilities / totals[groups] / lengths[kept]).astype("f")
        merged = sparse.csr_array((shares, (groups, kept)), (len(keys), len(rows))) @ rows
        return cls(
            {
                "pieces": keys,
                "shared": np.array([_SHARED_DIRECTIONS * (len(keys) >= _LEAST_PIECES_TO_SHARE)]),
                "log_probabilities": np.log(totals).astype(np.float32),
                "rows": np.rint(merged, out=merged).astype(np.int8),
                "prefixes": prefix_filter(spellings, starts_word),
                "unspaced": pack_words(sorted({spellings[n] for n in np.flatnonzero(unspaced)})),
            }
        )

    def embed(self, bags: Bags, language: str) -> Float32s:
        """A unit vector for each document, or zeros for one that has no known piece."""
        known = self._language(language)
        points = self._centred(bags, known)
        return unit(
            points - points @ known.shared.T @ known.shared if len(known.shared) else points
        )

    def _centred(self, bags: Bags, language: _Language) -> Float32s:
        pieces = bags.counts @ self._table.split(bags.words)
        if unspaced_words(bags.words).any():
            pieces = pieces + self._unspaced_pieces.counts(bags)
        weights, mean, *_ = language
        amounts = (1 + np.log(pieces.data, dtype=np.float32)) * weights[pieces.indices]
        return self._means(csr(amounts, pieces.indices, pieces.indptr, len(weights)), mean)

    def covers(self, language: str) -> bool:
        """Whether the vocabulary has a language's words, and not only scraps of them."""
        return self._language(language).coverage >= _LEAST_COVERAGE

    def _means(self, amounts: sparse.csr_array, origin: Float32s) -> Float32s:
        means = np.zeros((amounts.shape[0], self.dimensions), np.float32)
        pieces, bounds = amounts.indices.astype(np.int32, copy=False), amounts.indptr.astype("q")
        _weighted_means(self._rows, pieces, amounts.data, bounds, origin, means)
        return means

    @cached_property
    def _unspaced(self) -> tuple[list[str], Integers]:
        """The spellings and the numbers of unspaced scripts' pieces."""
        spellings = unpack_words(self.arrays["unspaced"])
        keys = piece_keys(spellings, np.zeros(len(spellings), bool))
        return spellings, np.searchsorted(self._table.keys[:-1], keys)

    @cached_property
    def _unspaced_pieces(self) -> UnspacedPieces:
        return UnspacedPieces(*self._unspaced, self._table)

    def _language(self, language: str) -> _Language:
        if language not in self._languages:
            counts, coverage = self._general_text(language)
            probabilities = counts / counts.sum()
            weights = _WEIGHT_STEPS * _SMOOTHING / (_SMOOTHING + probabilities)
            used = np.flatnonzero(counts)
            amounts = (probabilities[used] * weights[used]).astype(np.float32)
            text = csr(amounts, used, np.array([0, len(used)]), len(counts))
            mean = self._means(text, np.zeros(self.dimensions, np.float32))[0]
            known = _Language(np.ceil(weights).astype("B"), mean, coverage, mean[None][:0])
            if self._shared_directions and (texts := _topicless_texts(language)):
                points = unit(self._centred(bags_of(words_in(texts)), known))
                strengths, directions = np.linalg.svd(points, full_matrices=False)[1:]
                known = known._replace(shared=directions[strengths > 0][: self._shared_directions])
            self._languages[language] = known
        return self._languages[language]

    def _general_text(self, language: str) -> tuple[Float32s, float]:
        """How often a language uses each piece, and the share of its words that are one piece.

        Its common words are taken to follow Zipf's law. Lists for unspaced scripts have letters.
        """
        counts, coverage = np.zeros(len(self._rows), np.float32), 0.0
        for text in fold(common_texts(language)):
            words = text.split()
            zipf = 1 / (np.arange(1, len(words) + 1, dtype=np.float32) + _ZIPF_OFFSET)
            if unspaced_words(words[:100]).mean() > 0.5:
                uses = self._unspaced_uses(words, zipf)
                share = float(np.count_nonzero(uses) >= _LEAST_UNSPACED_PIECES)
            else:
                pieces = self._table.split(words)
                uses = zipf @ pieces
                probed = np.diff(pieces.indptr)[_PROBED_RANKS]
                share = int(np.count_nonzero(probed == 1)) / max(len(probed), 1)
            counts += uses / max(uses.sum(), 1e-9)
            coverage = max(coverage, share)
        return (counts if counts.any() else np.exp(self._table.log_probabilities)), coverage

    def _unspaced_uses(self, letters: list[str], frequencies: Float32s) -> Float32s:
        """The vocabulary's probabilities, fitted to a language's frequencies of letters.

        Each piece is scaled by its letters' least ratio of wanted to implied frequency, which
        keeps Chinese words out of Japanese.
        """
        spellings, numbers = self._unspaced
        codes = np.frombuffer("".join(spellings).encode("utf-32-le"), "<u4")
        sizes = np.fromiter(map(len, spellings), int, len(spellings))
        probabilities = np.exp(self._table.log_probabilities[numbers])
        implied = np.bincount(codes, np.repeat(probabilities, sizes), CHARACTERS)
        wanted = np.bincount([ord(letter[0]) for letter in letters], frequencies, CHARACTERS)
        ratios = np.minimum.reduceat(wanted[codes] / implied[codes], sizes.cumsum() - sizes)
        uses = np.zeros(len(self._rows), np.float32)
        uses[numbers] = probabilities * ratios
        return uses


def _topicless_texts(language: str) -> list[str]:
    """None for an unspaced script, whose list has only letters."""
    texts, drawn = [], 0
    for words in map(str.split, common_texts(language)):
        for exponent in _TOPICLESS_EXPONENTS if unspaced_words(words[:100]).mean() <= 0.5 else ():
            shares = np.cumsum((np.arange(1, len(words) + 1) + _ZIPF_OFFSET) ** -exponent)
            for length in _TOPICLESS_LENGTHS:
                places = np.arange(drawn, drawn := drawn + length) * _GOLDEN_RATIO % 1 * shares[-1]
                texts.append(" ".join(map(words.__getitem__, shares.searchsorted(places).tolist())))
    return texts


def unit(rows: Float32s) -> Float32s:
    """Each row scaled to length 1. Zeros stay zeros."""
    scaled: Float32s = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return scaled


def _is_usable(piece: str, folded: str) -> bool:
    """Whether a piece can be part of a word, or of a run of unspaced letters."""
    if piece == _WORD_START:
        return True
    return bool(folded) and not (" " in folded or folded[0].isdigit() or piece.startswith("<"))


@kernel
def _weighted_means(
    rows: Integers,
    pieces: Int32s,
    amounts: Float32s,
    bounds: Int64s,
    origin: Float32s,
    means: Float32s,
) -> None:
    for document in range(len(means)):
        mean, total = means[document], 0.0
        clear(mean)
        for use in range(bounds[document], bounds[document + 1]):
            # The table is far larger than the cache, so ask for a later row's lines now.
            ahead = rows[at(pieces[at(min(use + 6, len(pieces) - 1))])]
            for line in range(0, len(ahead), 64):
                prefetch(ahead, line)
            row, amount = rows[at(pieces[at(use)])], amounts[at(use)]
            total += amount
            for axis in range(len(mean)):
                mean[at(axis)] += amount * np.float32(row[at(axis)])
        if total:
            for axis in range(len(mean)):
                mean[axis] = mean[axis] / total - origin[axis]

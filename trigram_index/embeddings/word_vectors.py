"""Static word vectors that are aligned across languages, and documents' vectors made from them.

A document is the mean of its pieces' vectors, each weighted by (1 + ln count) a / (a + p), where p
is the piece's probability in the language: smooth inverse frequency. The language's mean vector is
taken off, and so are the two directions that all its texts share whatever their topic ("all but the
top", Mu and Viswanath, 2018). The rest is scaled to length 1. All three come from the shipped
common words, so that a document's vector never depends on the collection that it is in.

A word of a spaced script is split into pieces by the `Tokenizer`. A piece is known by the hash of
its letters, with a blank in front if it starts such a word.

The arrays in a model's file:

    pieces             the folded pieces' hashes, ascending
    log_probabilities  by piece
    rows               by piece: its vector, as small integers
    prefixes           a Bloom filter of the pieces' prefixes
    unspaced           "政府 サッカー ..."    the pieces of unspaced scripts
    shared             how many of those directions go; a model of format 2 lacks it, and loses none
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import repeat
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from trigram_index.base.archive import pack_words, require, unpack_words
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import AnyArray, Float32s, Int8s, Int32s, Int64s, Integers, UInt8s
from trigram_index.embeddings.tokenizer import FILTER_BITS, LONGEST_PIECE, WORD_START, Tokenizer
from trigram_index.features.bags import Bags, Rows, bags_of, number_keys, regrouped
from trigram_index.features.prefix_keys import code_points, hashes_of
from trigram_index.jit.hash_table import HashTable
from trigram_index.jit.kernels import at, kernel, prefetch, step
from trigram_index.language.common_words import common_texts
from trigram_index.text.alphabet import BLANK, CHARACTERS, unspaced_words
from trigram_index.text.scan import encoded
from trigram_index.text.words import fold, insert, words_in

_LONGEST_WORD = 64  # The rest of a longer one is not read.
_ARRAYS = "pieces", "log_probabilities", "rows", "prefixes", "unspaced"
_UNKNOWN_LETTER = -30.0  # a log probability below any piece's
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
    weights: UInt8s  # by piece
    mean: Float32s
    coverage: float
    shared: Float32s  # orthonormal rows


class WordVectors:
    """A vector for each piece of a multilingual vocabulary, folded as the index folds words."""

    def __init__(self, arrays: Mapping[str, AnyArray]) -> None:
        self.arrays = {name: arrays[name] for name in _ARRAYS}
        keys, scores, rows, prefixes, _ = self.arrays.values()
        self._shared_directions = int(arrays["shared"][0]) if "shared" in arrays else 0
        self.arrays["shared"] = np.array([self._shared_directions])
        require(keys.dtype == np.int64 and keys.ndim == 1 and len(keys), "pieces")
        require(scores.dtype == np.float32 and scores.shape == keys.shape, "probabilities")
        require(rows.dtype == np.int8 and rows.ndim == 2 and len(rows) == len(keys), "vectors")
        require(prefixes.dtype == np.uint8 and prefixes.shape == (2**FILTER_BITS // 8,), "prefixes")
        table = HashTable.with_room(len(keys))
        insert(table, keys.copy(), np.arange(len(keys), dtype=np.int32))  # A file's is read-only.
        self._tokenizer = Tokenizer(table, scores, -1, _UNKNOWN_LETTER, prefixes)
        self._rows, self._log_probabilities = np.ascontiguousarray(rows), scores
        self.dimensions: int = rows.shape[1]
        self._languages: dict[str, _Language] = {}

    @classmethod
    def of(cls, pieces: list[str], log_probabilities: Float32s, rows: Float32s) -> Self:
        """From a SentencePiece vocabulary. Pieces that fold alike get their weighted mean."""
        folded = fold(pieces)
        kept = [n for n, piece in enumerate(pieces) if _is_usable(piece, folded[n])]
        if not kept:
            raise TrigramError("the vocabulary has no words")
        unspaced = unspaced_words(folded).tolist()
        blanks = [" " if piece.startswith(WORD_START) else "" for piece in pieces]
        spellings = [folded[n] if unspaced[n] else blanks[n] + folded[n] for n in kept]
        keys, groups = np.unique(hashes_of(spellings), return_inverse=True)
        probabilities = np.exp(log_probabilities[kept].astype(np.float64))
        totals = np.bincount(groups, probabilities)
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-9)
        shares = (_STORED_LENGTH * probabilities / totals[groups] / lengths[kept]).astype("f")
        merged = sparse.csr_array((shares, (groups, kept)), (len(keys), len(rows))) @ rows
        arrays: dict[str, AnyArray] = {
            "pieces": keys,
            "shared": np.array([_SHARED_DIRECTIONS if len(keys) >= _LEAST_PIECES_TO_SHARE else 0]),
            "log_probabilities": np.log(totals).astype(np.float32),
            "rows": np.rint(merged, out=merged).astype(np.int8),
            "prefixes": _prefix_filter(spellings),
            "unspaced": pack_words(sorted({folded[n] for n in kept if unspaced[n]})),
        }
        return cls(arrays)

    def embed(self, bags: Bags, language: str) -> Float32s:
        """A unit vector for each document, or zeros for one that has no known piece."""
        known = self._language(language)
        points = self._centred(bags, known)
        return unit(points - points @ known.shared.T @ known.shared)

    def _centred(self, bags: Bags, language: _Language) -> Float32s:
        pieces = bags.counts @ split_words(self._tokenizer, bags.words)
        if unspaced_words(bags.words).any():
            pieces = pieces + self._unspaced.counts(bags)
        pieces.data = (1 + np.log(pieces.data, dtype="f")) * language.weights[pieces.indices]
        return self._means(pieces, language.mean)

    def covers(self, language: str) -> bool:
        """Whether the vocabulary has a language's words, and not only scraps of them."""
        return self._language(language).coverage >= _LEAST_COVERAGE

    def _means(self, amounts: sparse.csr_array, origin: Float32s) -> Float32s:
        means = np.zeros((amounts.shape[0], self.dimensions), np.float32)
        _weighted_means(self._rows, Rows.of(amounts), origin, means)
        return means

    @cached_property
    def _unspaced(self) -> "_UnspacedPieces":
        spellings = unpack_words(self.arrays["unspaced"])
        numbers = np.searchsorted(self.arrays["pieces"][:-1], hashes_of(spellings))
        return _UnspacedPieces(spellings, numbers, self._log_probabilities)

    def _language(self, language: str) -> _Language:
        if language not in self._languages:
            counts, coverage = self._general_text(language)
            probabilities = counts / counts.sum()
            weights = _WEIGHT_STEPS * _SMOOTHING / (_SMOOTHING + probabilities)
            text = sparse.csr_array((probabilities * weights)[None], dtype=np.float32)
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
                uses = self._unspaced.uses(words, zipf)
                share = float(np.count_nonzero(uses) >= _LEAST_UNSPACED_PIECES)
            else:
                pieces = split_words(self._tokenizer, words)
                uses = zipf @ pieces
                probed = np.diff(pieces.indptr)[_PROBED_RANKS]
                share = int(np.count_nonzero(probed == 1)) / max(len(probed), 1)
            counts += uses / max(uses.sum(), 1e-9)
            coverage = max(coverage, share)
        return (counts if counts.any() else np.exp(self._log_probabilities)), coverage


def _topicless_texts(language: str) -> list[str]:
    """None for an unspaced script, whose list has only letters."""
    texts, drawn = [], 0
    for words in map(str.split, common_texts(language)):
        for exponent in _TOPICLESS_EXPONENTS if unspaced_words(words[:100]).mean() <= 0.5 else ():
            shares = np.cumsum((np.arange(1, len(words) + 1) + _ZIPF_OFFSET) ** -exponent)
            for length in _TOPICLESS_LENGTHS:
                places = np.arange(drawn, drawn + length) * _GOLDEN_RATIO % 1 * shares[-1]
                drawn += length
                texts.append(" ".join(map(words.__getitem__, shares.searchsorted(places).tolist())))
    return texts


def unit(rows: Float32s) -> Float32s:
    """Each row scaled to length 1. Zeros stay zeros."""
    scaled: Float32s = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return scaled


def _is_usable(piece: str, folded: str) -> bool:
    """Whether a piece can be part of a word, or of a run of unspaced letters."""
    is_special = " " in folded or folded[:1].isdigit() or piece.startswith("<")
    return piece == WORD_START or (bool(folded) and not is_special)


def split_words(tokenizer: Tokenizer, words: list[str]) -> sparse.csr_array:
    """By word and piece, a 1 for each use. Numbers and unspaced letters have none."""
    letters = encoded(" ".join(["", *words, ""]))
    blanks = np.flatnonzero(letters == BLANK)
    skipped = (letters[blanks[:-1] + 1] <= ord("9")) | unspaced_words(words)
    stops = np.where(skipped, blanks[:-1], blanks[1:])
    pieces = tokenizer.likeliest(letters, blanks[:-1], stops, 1 + _LONGEST_WORD)
    return pieces.matrix(len(tokenizer.log_probabilities))


def _prefix_filter(spellings: list[str]) -> UInt8s:
    """A Bloom filter, with one hash, of the pieces' prefixes that have a letter."""
    bits = np.zeros(1 << FILTER_BITS, bool)
    for size in range(1, LONGEST_PIECE + 1):
        spellings = [piece for piece in spellings if len(piece.lstrip(" ")) >= size]
        keys = hashes_of([piece[: size + piece.startswith(" ")] for piece in spellings])
        bits[keys >> 64 - FILTER_BITS] = True
    return np.packbits(bits, bitorder="little")


class _Parts(NamedTuple):
    """Each unspaced piece's parts, its pairs and then its letters, with pieces in greedy order."""

    parts: Int32s
    starts: Int64s  # by piece
    by_first_part: Int64s  # the pieces
    runs: Int64s  # by part: its run in `by_first_part`


class _UnspacedPieces:
    """Of an unspaced script, a bag has only letters and pairs. They are covered greedily, longest
    piece first: a piece counts as often as the scarcest of its letters and pairs, and uses them up.
    """

    def __init__(self, spellings: list[str], numbers: Integers, scores: Float32s) -> None:
        sizes = np.fromiter(map(len, spellings), np.int64, len(spellings))
        order = np.lexsort((-scores[numbers], -sizes))
        self._spellings, self._listed, self._scores = spellings, numbers, scores
        self._numbers = numbers[order].astype(np.int32)  # in greedy order
        self._part_numbers: dict[str, int] = {}
        names = [
            piece[start : start + size]
            for piece in map(spellings.__getitem__, order.tolist())
            for size in (2, 1)
            for start in range(len(piece) - size + 1)
        ]
        parts = number_keys(names, self._part_numbers)
        starts = np.append(0, np.cumsum(2 * sizes[order] - 1))
        firsts = parts[starts[:-1]]
        by_first = np.argsort(firsts, kind="stable")
        runs = np.searchsorted(firsts[by_first], np.arange(len(self._part_numbers) + 1))
        self._parts = _Parts(parts, starts, by_first, runs)

    def uses(self, letters: list[str], frequencies: Float32s) -> Float32s:
        """The vocabulary's probabilities, fitted to a language's frequencies of letters.

        Each piece is scaled by its letters' least ratio of wanted to implied frequency, which
        keeps Chinese words out of Japanese.
        """
        codes, bounds = code_points(self._spellings)
        probabilities = np.exp(self._scores[self._listed])
        implied = np.bincount(codes, np.repeat(probabilities, np.diff(bounds)), CHARACTERS)
        wanted = np.bincount([ord(letter[0]) for letter in letters], frequencies, CHARACTERS)
        ratios = np.minimum.reduceat(wanted[codes] / implied[codes], bounds[:-1])
        uses = np.zeros(len(self._scores), np.float32)
        uses[self._listed] = probabilities * ratios
        return uses

    def counts(self, bags: Bags) -> sparse.csr_array:
        """By document and piece."""
        numbers = map(self._part_numbers.get, bags.words, repeat(-1))
        columns = np.fromiter(numbers, np.int32, len(bags.words))
        present = Rows.of(regrouped(bags, columns, len(self._part_numbers)))
        # A piece that is taken uses up one of its parts, so there are no more pieces than parts.
        pieces = Rows.with_room(bags.counts.shape[0], len(present.columns))
        left = np.zeros(len(self._part_numbers), np.float32)
        candidates = np.zeros(len(self._numbers) // 64 + 1, np.uint64)
        _cover(self._parts, present, left, candidates, pieces)
        numbered = self._numbers[pieces.columns[: pieces.starts[-1]]]
        return pieces._replace(columns=numbered).matrix(len(self._scores))


@step
def _uses_left(vocabulary: _Parts, piece: int, left: Float32s) -> float:
    least = left[at(vocabulary.parts[at(vocabulary.starts[at(piece)])])]
    for position in range(vocabulary.starts[at(piece)] + 1, vocabulary.starts[at(piece + 1)]):
        least = min(least, left[at(vocabulary.parts[at(position)])])
        if least <= 0:
            break
    return float(least)


@kernel
def _cover(
    vocabulary: _Parts, present: Rows, left: Float32s, candidates: NDArray[np.uint64], out: Rows
) -> None:
    """`candidates` is a bit set, which gives a document's pieces in order without a sort."""
    (counts, parts, bounds), (amounts, pieces, starts) = present, out
    size, one = 0, np.uint64(1)
    for row in range(len(bounds) - 1):
        uses = range(bounds[row], bounds[row + 1])
        for use in uses:
            left[parts[use]] = counts[use]
            for entry in range(vocabulary.runs[parts[use]], vocabulary.runs[parts[use] + 1]):
                piece = vocabulary.by_first_part[entry]
                candidates[piece >> 6] |= one << np.uint64(piece & 63)
        for block in range(len(candidates) if len(uses) else 0):
            bits, piece, candidates[block] = candidates[block], 64 * block, 0
            while bits:
                amount = _uses_left(vocabulary, piece, left) if bits & one else 0.0
                if amount > 0:
                    pieces[size], amounts[size] = piece, amount
                    size += 1
                    for position in range(vocabulary.starts[piece], vocabulary.starts[piece + 1]):
                        left[vocabulary.parts[position]] -= amount
                bits, piece = bits >> one, piece + 1
        for use in uses:
            left[parts[use]] = 0
        starts[row + 1] = size


@kernel
def _weighted_means(rows: Int8s, uses: Rows, origin: Float32s, means: Float32s) -> None:
    amounts, pieces, bounds = uses
    for document in range(len(means)):
        mean, total = means[document], 0.0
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

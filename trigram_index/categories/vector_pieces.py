"""Finding a vocabulary's pieces in bags of folded words.

A word of a spaced script is split by the Viterbi algorithm under the vocabulary's unigram model.
Of an unspaced script, a bag has only letters and pairs of neighbours. There a longer piece counts
as often as the least frequent of its pairs: like a test on trigrams, that may over-select and never
misses.

A piece is known by the hash of its letters, with a blank in front if it starts a spaced word.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.jit import at, kernel, step
from trigram_index.base.types import Bools, Float32s, Int32s, Int64s, Integers, UInt32s
from trigram_index.categories.bags import csr
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import entry_of, kind_of
from trigram_index.text.words import HASH_SEED, hash_letters, mix

_LONGEST_PIECE = 16
_LONGEST_WORD = 64  # The rest of a longer one is not read.
_UNKNOWN_LETTER = -30.0  # a log probability below any piece's
_NINE = ord("9")


class PieceTable(NamedTuple):
    """Pieces by hash. The top bits of a hash choose a run of `keys`."""

    keys: Int64s  # ascending
    log_probabilities: Float32s
    buckets: Int32s
    shift: int

    @classmethod
    def of(cls, keys: Int64s, log_probabilities: Float32s) -> "PieceTable":
        bits = len(keys).bit_length() + 1
        sizes = np.bincount((keys >> 64 - bits) + (1 << bits - 1), minlength=1 << bits)
        buckets = np.append(0, sizes.cumsum()).astype(np.int32)
        return cls(keys, log_probabilities, buckets, 64 - bits)

    def split(self, words: list[str]) -> sparse.csr_array:
        """By word and piece, a 1 for each use. An unspaced letter or pair is one piece or none."""
        letters = _letters(words)
        ends = np.flatnonzero(letters == BLANK)
        pieces, starts = np.empty(len(letters), np.int32), np.zeros(len(words) + 1, np.int32)
        lattice = _Lattice(*(np.empty(_LONGEST_WORD + 1, kind) for kind in "fii"))
        _split(self, alphabet().entries, letters, ends, lattice, pieces, starts)
        size = starts[-1]
        return csr(np.ones(size, np.float32), pieces[:size], starts, len(self.keys))


class _Lattice(NamedTuple):
    """By position in a word: the best split of the letters before it."""

    scores: Float32s
    last_pieces: Int32s
    last_starts: Int32s


def piece_keys(spellings: list[str], starts_word: Bools) -> Int64s:
    letters = _letters(spellings)
    keys = np.empty(len(spellings), np.int64)
    _hash_pieces(letters, np.flatnonzero(letters == BLANK), starts_word, keys)
    return keys


class LongPieces:
    """The pieces of unspaced scripts that have three letters or more."""

    def __init__(self, spellings: list[str], numbers: Integers, width: int) -> None:
        self._pairs: dict[str, int] = {}
        pairs = [
            self._pairs.setdefault(piece[start : start + 2], len(self._pairs))
            for piece in spellings
            for start in range(len(piece) - 1)
        ]
        self._piece_pairs = np.array(pairs, np.int32)
        self._starts = np.cumsum([0, *(len(piece) - 1 for piece in spellings)])
        self._numbers, self._width = numbers.astype(np.int32), width
        firsts = self._piece_pairs[self._starts[:-1]]
        self._by_first_pair = np.argsort(firsts, kind="stable")
        self._runs = np.searchsorted(firsts[self._by_first_pair], np.arange(len(self._pairs) + 1))

    def counts(self, words: list[str], counts: sparse.csr_array) -> sparse.csr_array:
        """By document and piece, given a bag's words and counts."""
        pair_of = np.array([self._pairs.get(word, -1) for word in words], np.int32)
        pairs, bounds = pair_of[counts.indices], counts.indptr.astype(np.int64)
        room = int(np.diff(self._runs)[pairs[pairs >= 0]].sum())
        pieces, amounts = np.empty(room, np.int32), np.empty(room, np.float32)
        starts = np.zeros(len(bounds), np.int64)
        _match_long(
            (self._runs, self._by_first_pair, self._starts, self._piece_pairs),
            pairs,
            counts.data.astype(np.float32, copy=False),
            bounds,
            np.zeros(len(self._pairs), np.float32),
            (pieces, amounts, starts),
        )
        size = starts[-1]
        return csr(amounts[:size], self._numbers[pieces[:size]], starts, self._width)


def _letters(words: list[str]) -> UInt32s:
    return np.frombuffer(" ".join([*words, ""]).encode("utf-32-le"), "<u4")


@kernel
def _hash_pieces(letters: UInt32s, ends: Integers, starts_word: Bools, keys: Int64s) -> None:
    start = 0
    for piece in range(len(ends)):
        state = mix(HASH_SEED, BLANK) if starts_word[piece] else HASH_SEED
        for position in range(start, ends[piece]):
            state = mix(state, letters[position])
        keys[piece], start = state, ends[piece] + 1


@step
def _find(table: PieceTable, key: int) -> int:
    bucket = (key >> table.shift) + (len(table.buckets) >> 1)
    for piece in range(table.buckets[at(bucket)], table.buckets[at(bucket + 1)]):
        if table.keys[at(piece)] == key:
            return piece
    return -1


@step
def _viterbi(table: PieceTable, letters: UInt32s, start: int, size: int, lattice: _Lattice) -> None:
    scores, last_pieces, last_starts = lattice
    for position in range(size + 1):
        scores[position] = position * _UNKNOWN_LETTER
        last_pieces[position], last_starts[position] = -1, 0
    for first in range(size):
        if scores[first] + _UNKNOWN_LETTER > scores[first + 1]:
            scores[first + 1] = scores[first] + _UNKNOWN_LETTER
            last_pieces[first + 1], last_starts[first + 1] = -1, first
        state = HASH_SEED if first else mix(HASH_SEED, BLANK)
        for end in range(first + 1, min(first + _LONGEST_PIECE, size) + 1):
            state = mix(state, letters[at(start + end - 1)])
            piece = _find(table, state)
            if piece >= 0:
                score = scores[at(first)] + table.log_probabilities[at(piece)]
                if score > scores[at(end)]:
                    scores[at(end)] = score
                    last_pieces[at(end)], last_starts[at(end)] = piece, first


@kernel
def _split(
    table: PieceTable,
    entries: UInt32s,
    letters: UInt32s,
    ends: Integers,
    lattice: _Lattice,
    pieces: Int32s,
    starts: Int32s,
) -> None:
    start = size = 0
    for word in range(len(ends)):
        end, first = ends[word], letters[at(start)]
        if first > _NINE:
            unspaced = kind_of(entry_of(entries, first)) == UNSPACED
            state = mix(HASH_SEED, BLANK)
            for position in range(start, end):
                state = mix(state, letters[at(position)])
            whole = _find(table, hash_letters(letters, start, end) if unspaced else state)
            if whole >= 0:
                pieces[size] = whole
                size += 1
            elif not unspaced:
                position = min(end - start, _LONGEST_WORD)
                _viterbi(table, letters, start, position, lattice)
                while position:
                    pieces[size] = lattice.last_pieces[position]
                    size += lattice.last_pieces[position] >= 0
                    position = lattice.last_starts[position]
        starts[word + 1], start = size, end + 1


@kernel
def _match_long(
    vocabulary: tuple[Integers, Integers, Integers, Integers],
    pairs: Int32s,
    counts: Float32s,
    bounds: Int64s,
    pair_counts: Float32s,
    out: tuple[Int32s, Float32s, Int64s],
) -> None:
    runs, by_first_pair, piece_starts, piece_pairs = vocabulary
    pieces, amounts, starts = out
    size = 0
    for row in range(len(bounds) - 1):
        uses = range(bounds[row], bounds[row + 1])
        for use in uses:
            if pairs[use] >= 0:
                pair_counts[pairs[use]] = counts[use]
        for use in uses:
            if pairs[use] >= 0:
                for candidate in range(runs[pairs[use]], runs[pairs[use] + 1]):
                    piece, least = by_first_pair[candidate], counts[use]
                    for position in range(piece_starts[piece] + 1, piece_starts[piece + 1]):
                        least = min(least, pair_counts[at(piece_pairs[at(position)])])
                    if least:
                        pieces[size], amounts[size] = piece, least
                        size += 1
        for use in uses:
            if pairs[use] >= 0:
                pair_counts[pairs[use]] = 0
        starts[row + 1] = size

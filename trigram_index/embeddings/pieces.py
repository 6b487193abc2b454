"""Finding a vocabulary's pieces in bags of folded words.

A word of a spaced script is split by the Viterbi algorithm under the vocabulary's unigram model.
Of an unspaced script, a bag has only letters and pairs of neighbours. Those are covered greedily,
longest piece first: a piece counts as often as the scarcest of its letters and pairs, and uses them
up.

A piece is known by the hash of its letters, with a blank in front if it starts a spaced word.
"""

from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Int32s, Int64s, Integers, UInt8s, UInt32s
from trigram_index.features.bags import Bags, csr, number_keys, picked, regrouped
from trigram_index.jit.kernels import at, kernel, step
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import entry_of, kind_of
from trigram_index.text.words import HASH_SEED, mix

_LONGEST_PIECE = 16
_LONGEST_WORD = 64  # The rest of a longer one is not read.
_UNKNOWN_LETTER = -30.0  # a log probability below any piece's
_NINE = ord("9")
_FILTER_BITS = 22
FILTER_BYTES = 1 << _FILTER_BITS - 3


class PieceTable(NamedTuple):
    """Pieces by hash. The top bits of a hash choose a run of `keys`."""

    keys: Int64s  # ascending
    log_probabilities: Float32s
    buckets: Int32s
    shift: int
    prefixes: UInt8s  # see `prefix_filter`

    @classmethod
    def of(cls, keys: Int64s, log_probabilities: Float32s, prefixes: UInt8s) -> "PieceTable":
        bits = len(keys).bit_length() + 1
        sizes = np.bincount((keys >> 64 - bits) + (1 << bits - 1), minlength=1 << bits)
        buckets = np.append(0, sizes.cumsum()).astype(np.int32)
        return cls(keys, log_probabilities, buckets, 64 - bits, prefixes)

    def split(self, words: list[str]) -> sparse.csr_array:
        """By word and piece, a 1 for each use. Numbers and unspaced letters have none."""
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


def prefix_filter(spellings: list[str], starts_word: Bools) -> UInt8s:
    """A Bloom filter, with one hash, of the pieces' prefixes. It ends a hopeless search early."""
    bits = np.zeros(1 << _FILTER_BITS, bool)
    for size in range(1, _LONGEST_PIECE + 1):
        reach = np.fromiter(map(len, spellings), int, len(spellings)) >= size
        spellings, starts_word = picked(spellings, reach), starts_word[reach]
        keys = piece_keys([piece[:size] for piece in spellings], starts_word)
        bits[keys >> 64 - _FILTER_BITS] = True
    return np.packbits(bits, bitorder="little")


class _Parts(NamedTuple):
    """Each unspaced piece's parts, its pairs and then its letters, with pieces in greedy order."""

    parts: Int32s
    starts: Int64s  # by piece
    by_first_part: Int64s  # the pieces
    runs: Int64s  # by part: its run in `by_first_part`


class UnspacedPieces:
    """Covers a bag's unspaced letters and pairs with pieces."""

    def __init__(self, spellings: list[str], numbers: Integers, table: PieceTable) -> None:
        sizes = np.fromiter(map(len, spellings), np.int64, len(spellings))
        order = np.lexsort((-table.log_probabilities[numbers], -sizes))
        self._numbers, self._width = numbers[order].astype(np.int32), len(table.keys)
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

    def counts(self, bags: Bags) -> sparse.csr_array:
        """By document and piece."""
        numbers = map(self._part_numbers.get, bags.words, repeat(-1))
        columns = np.fromiter(numbers, np.int32, len(bags.words))
        present = regrouped(bags, columns, len(self._part_numbers))
        parts, bounds = present.indices.astype(np.int32), present.indptr.astype(np.int64)
        # A piece that is taken uses up one of its parts, so there are no more pieces than parts.
        pieces, amounts = np.empty(len(parts), np.int32), np.empty(len(parts), np.float32)
        starts = np.zeros(len(bounds), np.int64)
        left = np.zeros(len(self._part_numbers), np.float32)
        candidates = np.zeros(len(self._numbers) // 64 + 1, np.uint64)
        out = pieces, amounts, starts
        _cover(self._parts, parts, present.data, bounds, left, candidates, out)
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
    # A word that no piece starts begins with the bare word-start piece, which has no letter.
    bare = _find(table, mix(HASH_SEED, BLANK))
    for place in range(-1 if bare >= 0 else 0, size):
        after_bare, first = place < 0, max(place, 0)
        before = table.log_probabilities[at(bare)] if after_bare else scores[at(first)]
        if scores[first] + _UNKNOWN_LETTER > scores[first + 1]:
            scores[first + 1] = scores[first] + _UNKNOWN_LETTER
            last_pieces[first + 1], last_starts[first + 1] = -1, first
        state = HASH_SEED if first or after_bare else mix(HASH_SEED, BLANK)
        for end in range(first + 1, min(first + _LONGEST_PIECE, size) + 1):
            state = mix(state, letters[at(start + end - 1)])
            bit = state >> 64 - _FILTER_BITS & (1 << _FILTER_BITS) - 1
            if not table.prefixes[at(bit >> 3)] >> (bit & 7) & 1:
                break
            piece = _find(table, state)
            if piece >= 0:
                score = before + table.log_probabilities[at(piece)]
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
        if first > _NINE and kind_of(entry_of(entries, first)) != UNSPACED:
            state = mix(HASH_SEED, BLANK)
            for position in range(start, end):
                state = mix(state, letters[at(position)])
            whole = _find(table, state)
            if whole >= 0:
                pieces[size] = whole
                size += 1
            else:
                position = min(end - start, _LONGEST_WORD)
                _viterbi(table, letters, start, position, lattice)
                while position:
                    pieces[size] = lattice.last_pieces[position]
                    size += lattice.last_pieces[position] >= 0
                    position = lattice.last_starts[position]
        starts[word + 1], start = size, end + 1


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
    vocabulary: _Parts,
    parts: Int32s,
    counts: Float32s,
    bounds: Int64s,
    left: Float32s,
    candidates: NDArray[np.uint64],
    out: tuple[Int32s, Float32s, Int64s],
) -> None:
    """`candidates` is a bit set, which gives a document's pieces in order without a sort."""
    pieces, amounts, starts = out
    size, one = 0, np.uint64(1)
    for row in range(len(bounds) - 1):
        uses = range(bounds[row], bounds[row + 1])
        for use in uses:
            left[parts[use]] = counts[use]
        for use in uses:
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

"""A SentencePiece unigram tokenizer that is ready as soon as its arrays are mapped.

The `tokenizers` package takes most of a second to load a vocabulary of 250,000 pieces, which a
search can't wait for. A piece is known here by the hash of its code points.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Float32s, Float64s, Int32s, Int64s, UInt8s, UInt32s
from trigram_index.features.bags import Rows
from trigram_index.features.prefix_keys import code_points, hashes_of
from trigram_index.jit.hash_table import HashTable, slot_of
from trigram_index.jit.kernels import at, kernel, step
from trigram_index.text.words import HASH_SEED, hash_letters, insert, mix

WORD_START = "▁"
_WORD_START = ord(WORD_START)
LONGEST_PIECE, FILTER_BITS = 16, 22
_UNKNOWN_PENALTY = 10.0  # as in SentencePiece
# SentencePiece's normaliser is NFKC, after it has dropped some controls and made others spaces.
_DROPPED = re.compile("[\x01-\x08\x0b\x0e-\x1f\x7f\x8f\x9f\ud800-\udfff]")
_SPACES = re.compile("[\\s\0\u200b-\u200f\u2581\ufeff\ufffd]+")

# By place in a text, the best path to it: its score, its last piece, and where that starts.
_Lattice = tuple[Float64s, Int32s, Int32s]


class Tokenizer(NamedTuple):
    """With `prefixes`, it is for single words, each after a blank: see `word_vectors`."""

    table: HashTable  # from a piece's hash to its id
    log_probabilities: Float32s  # by id
    unknown: int  # the id of a run of letters that no piece has, or -1 to leave them out
    unknown_score: float  # of each such letter
    prefixes: UInt8s = np.empty(0, np.uint8)  # a Bloom filter, which ends a hopeless search early

    @classmethod
    def of(cls, pieces: Sequence[str], log_probabilities: Float32s, unknown: int) -> "Tokenizer":
        table, ids = HashTable.with_room(len(pieces)), np.arange(len(pieces), dtype=np.int32)
        ids[log_probabilities >= 0] = -1  # Users' text never spells a special piece.
        insert(table, hashes_of(pieces), ids)
        least = float(log_probabilities.min()) - _UNKNOWN_PENALTY
        return cls(table, log_probabilities, unknown, least)

    def split(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, with no special pieces added."""
        letters, bounds = code_points(list(map(_normalised, texts)))
        longest = np.diff(bounds).max(initial=0)
        _, ids, starts = self.likeliest(letters, bounds[:-1], bounds[1:], longest)
        return [ids[start:end][::-1].tolist() for start, end in pairwise(starts.tolist())]

    def likeliest(self, letters: UInt32s, starts: Int64s, stops: Int64s, longest: int) -> Rows:
        """The pieces of some spans of letters, the last first. Only so many of each are read."""
        lattice = np.empty(longest + 1), np.empty(longest + 1, "i"), np.empty(longest + 1, "i")
        pieces = Rows.with_room(len(starts), len(letters))
        _split(self, letters, starts, stops, lattice, pieces)
        return pieces


def _normalised(text: str) -> str:
    if not (text.isascii() and text.isalnum()):
        text = unicodedata.normalize("NFKC", _DROPPED.sub("", text))
        text = _SPACES.sub(WORD_START, text).strip(WORD_START)
    return WORD_START + text if text else ""


@step
def _viterbi(tokenizer: Tokenizer, text: UInt32s, blanks: int, lattice: _Lattice) -> None:
    """A leading blank is no letter, so it is never unknown alone, nor in the filter."""
    table, log_probabilities, unknown, penalty, prefixes = tokenizer
    scores, ids, starts = lattice
    for place in range(len(text) + 1):
        scores[at(place)] = -np.inf if place else 0.0
    for start in range(len(text)):
        first, key, before = max(start, blanks), HASH_SEED, scores[at(start)]
        if before + penalty > scores[first + 1]:
            scores[first + 1], ids[first + 1], starts[first + 1] = before + penalty, unknown, start
        for end in range(start + 1, min(first + LONGEST_PIECE, len(text)) + 1):
            key = mix(key, text[at(end - 1)])
            bit = key >> 64 - FILTER_BITS & (1 << FILTER_BITS) - 1
            if len(prefixes) and end > blanks and not prefixes[at(bit >> 3)] >> (bit & 7) & 1:
                break
            if end > start + 1 and text[at(end - 1)] == _WORD_START:
                break
            piece = table.numbers[at(slot_of(table, key))]
            score = before + log_probabilities[at(piece)] if piece >= 0 else -np.inf
            if score > scores[at(end)]:
                scores[at(end)], ids[at(end)], starts[at(end)] = score, piece, start


@kernel
def _split(
    tokenizer: Tokenizer, letters: UInt32s, starts: Int64s, stops: Int64s, best: _Lattice, out: Rows
) -> None:
    size, table, (_, ids, earlier) = 0, tokenizer.table, best
    blanks = 1 if len(tokenizer.prefixes) else 0  # before a single word
    for number in range(len(starts)):
        text = letters[starts[number] : stops[number]]
        place, later = min(len(text), len(ids) - 1), -1
        whole = table.numbers[slot_of(table, hash_letters(text, 0, len(text)))] if blanks else -1
        if whole >= 0:  # A single word that is a piece is never split.
            ids[place], earlier[place] = whole, 0
        else:
            _viterbi(tokenizer, text[:place], blanks, best)
        while place > blanks:
            piece = ids[at(place)]
            out.columns[at(size)], out.values[at(size)] = piece, 1
            size += piece >= 0 and not piece == later == tokenizer.unknown
            place, later = earlier[at(place)], piece
        out.starts[number + 1] = size

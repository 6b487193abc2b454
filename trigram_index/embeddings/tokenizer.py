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

from trigram_index.base.types import Float32s, Int32s, Int64s, UInt32s
from trigram_index.jit.kernels import at, kernel, step
from trigram_index.text.words import HASH_SEED, mix

WORD_START = "▁"
_WORD_START = ord(WORD_START)
_LONGEST_PIECE = 16
_UNKNOWN_PENALTY = 10.0  # as in SentencePiece
# SentencePiece's normaliser is NFKC, after it has dropped some controls and made others spaces.
_DROPPED = re.compile("[\x01-\x08\x0b\x0e-\x1f\x7f\x8f\x9f\ud800-\udfff]")
_SPACES = re.compile("[\\s\0\u200b-\u200f\u2581\ufeff\ufffd]+")


class Pieces(NamedTuple):
    """Some texts' pieces, end to end."""

    ids: Int32s
    starts: Int64s  # of each text, then where the last ends

    def lists(self) -> list[list[int]]:
        ids = self.ids.tolist()
        return [ids[start:end] for start, end in pairwise(self.starts.tolist())]


class Tokenizer(NamedTuple):
    keys: Int64s  # an open-addressed table of hashes, whose size is a power of two
    ids: Int32s  # beside each key; -1 where there is none
    log_probabilities: Float32s  # by id
    unknown: int
    unknown_score: float

    @classmethod
    def of(cls, pieces: Sequence[str], log_probabilities: Float32s, unknown: int) -> "Tokenizer":
        size = 1 << (2 * len(pieces) - 1).bit_length()
        least = float(log_probabilities.min()) - _UNKNOWN_PENALTY
        keys, ids = np.zeros(size, np.int64), np.full(size, -1, np.int32)
        tokenizer = cls(keys, ids, log_probabilities, unknown, least)
        _fill(tokenizer, *_code_points(pieces))
        return tokenizer

    def split(self, texts: Sequence[str]) -> Pieces:
        """By the Viterbi algorithm, with no special pieces added."""
        letters, ends = _code_points(list(map(_normalised, texts)))
        ids, starts = np.empty(len(letters), np.int32), np.zeros(len(texts) + 1, np.int64)
        longest = int(np.diff(ends, prepend=0).max(initial=0)) + 1
        lattice = _Lattice(*(np.empty(longest, kind) for kind in "dii"))
        _split(self, letters, ends, lattice, ids, starts)
        return Pieces(ids[: starts[-1]], starts)


class _Lattice(NamedTuple):
    """For each place in a text, the best way there: its score, and its last piece."""

    scores: Float32s
    ids: Int32s
    lengths: Int32s


def _normalised(text: str) -> str:
    if not (text.isascii() and text.isalnum()):
        text = unicodedata.normalize("NFKC", _DROPPED.sub("", text))
        text = _SPACES.sub(WORD_START, text).strip(WORD_START)
    return WORD_START + text if text else ""


def _code_points(texts: Sequence[str]) -> tuple[UInt32s, Int64s]:
    letters = np.frombuffer(bytearray("".join(texts).encode("utf-32-le")), np.uint32)
    return letters, np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()


@step
def _slot(tokenizer: Tokenizer, key: int) -> int:
    """Where a key is, or would go."""
    mask = len(tokenizer.keys) - 1
    slot = key >> 32 & mask
    while tokenizer.ids[at(slot)] >= 0 and tokenizer.keys[at(slot)] != key:
        slot = slot + 1 & mask
    return slot


@kernel
def _fill(tokenizer: Tokenizer, letters: UInt32s, ends: Int64s) -> None:
    for piece in range(len(ends)):
        key = HASH_SEED
        for index in range(ends[piece - 1] if piece else 0, ends[piece]):
            key = mix(key, letters[index])
        if tokenizer.log_probabilities[piece] < 0:  # Users' text never spells a special piece.
            slot = _slot(tokenizer, key)
            tokenizer.keys[slot], tokenizer.ids[slot] = key, piece


@step
def _best_paths(tokenizer: Tokenizer, text: UInt32s, lattice: _Lattice) -> None:
    for place in range(len(text) + 1):
        lattice.scores[place] = -np.inf if place else 0.0
    for start in range(len(text)):
        key = HASH_SEED
        for end in range(start + 1, min(start + _LONGEST_PIECE, len(text)) + 1):
            if end > start + 1 and text[end - 1] == _WORD_START:
                break
            key = mix(key, text[end - 1])
            piece = tokenizer.ids[at(_slot(tokenizer, key))]
            if piece < 0 and end > start + 1:
                continue
            score = tokenizer.unknown_score if piece < 0 else tokenizer.log_probabilities[piece]
            if lattice.scores[start] + score > lattice.scores[end]:
                lattice.scores[end] = lattice.scores[start] + score
                lattice.ids[end] = tokenizer.unknown if piece < 0 else piece
                lattice.lengths[end] = end - start


@kernel
def _split(
    tokenizer: Tokenizer,
    letters: UInt32s,
    ends: Int64s,
    lattice: _Lattice,
    ids: Int32s,
    starts: Int64s,
) -> None:
    for number in range(len(ends)):
        text = letters[ends[number - 1] if number else 0 : ends[number]]
        _best_paths(tokenizer, text, lattice)
        first = size = starts[number]
        place = len(text)
        while place:
            # A run of unknown letters is one piece.
            piece = lattice.ids[place]
            if not (size > first and piece == tokenizer.unknown and ids[size - 1] == piece):
                ids[size] = piece
                size += 1
            place -= lattice.lengths[place]
        for step_back in range((size - first) // 2):
            left, right = first + step_back, size - 1 - step_back
            ids[left], ids[right] = ids[right], ids[left]
        starts[number + 1] = size

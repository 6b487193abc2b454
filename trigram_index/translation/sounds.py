"""How much two spellings sound alike, in any scripts: a weighted edit alignment (Viterbi).

Both are romanised first, so *Trump* is aligned with ``to ra n pu`` for *トランプ*. Each
substitution, insertion and deletion has a learnt weight in each of three contexts: the name's
symbol before, its symbol after, and the candidate's symbol before. Each original letter adds a
bonus, since some Han letters spell names and most don't. A score is in nats, like a log odds.

``scripts/build_sounds.py`` makes the file, whose arrays are the fields of `Sounds`.
"""

import json
import math
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int8s, Int32s, Int64s, UInt8s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.text.scan import encoded

NEWLINE = ord("\n")
PATH = Path(__file__).with_name("sounds.npz")
# Symbols 1 to 26 are a to z. GAP is the missing side of an edit, and the context past either end.
GAP, SILENT, SYMBOLS, SYMBOL_BITS = 0, 27, 28, 5
_SYMBOL_MASK = (1 << SYMBOL_BITS) - 1
_VOWELS = [ord(letter) - ord("a") + 1 for letter in "aeiouy"]
LAST_LETTER = 0xFFFF  # Later code points count as this one, which is of no script.
NAT = 8  # in the units of the weights
LONGEST_NAME, LONGEST_ENDING = 32, 4  # in letters
# A candidate is abandoned once no alignment of its beginning scores this much (an X-drop).
HOPELESS = -3 * NAT
# No insertion or deletion scores more, nor is a bonus positive, or long words would match anything.
BEST_GAP = -2

_Query = tuple[Int8s, Int32s, int, int]  # what `_search` needs of a `Name`
_Text = tuple[UInt32s, Int64s, int, UInt32s, Int8s]  # and of `Candidates` and their letters


class Script(IntEnum):
    """The letters that share weights."""

    NONE = 0
    LATIN = 1
    CYRILLIC = 2
    ALPHABETS = 3  # Greek, Armenian, Georgian and Ethiopic
    ARABIC = 4
    HEBREW = 5
    INDIC = 6
    HANGUL = 7
    KATAKANA = 8
    HAN = 9
    THAI = 10

    @property
    def is_unspaced(self) -> bool:
        """Whether an index has a term for each letter."""
        return self >= Script.HANGUL


class Sounds(NamedTuple):
    scripts: UInt8s  # by code point
    romanised: UInt32s  # by code point: up to six symbols, with the first in the lowest bits
    bonuses: Int8s  # by code point
    # By script; whether the name, and not the candidate, is in it; the kind of context; the
    # context's symbol; the name's symbol; and the candidate's. The other side is in Latin letters.
    weights: Int8s
    endings: dict[str, dict[str, float]]  # by language: what each ending of a name costs


@cache
def sounds() -> Sounds:
    with np.load(PATH) as file:
        arrays = {name: file[name] for name in Sounds._fields}
    return Sounds(**arrays | {"endings": json.loads(arrays["endings"].tobytes())})


def code_points(text: str) -> UInt32s:
    return encoded(text).clip(max=LAST_LETTER)


def symbols_of(text: str, romanised: UInt32s) -> list[int]:
    symbols = []
    for packed in romanised[code_points(text)].tolist():
        while packed:
            symbols.append(packed & _SYMBOL_MASK)
            packed >>= SYMBOL_BITS
    return symbols


class Candidates(NamedTuple):
    """Each candidate runs from a start to the end of its line. All are in one script."""

    text: str
    letters: UInt32s
    starts: Int64s  # Those that begin alike are adjacent, so that they share work, as in a trie.
    script: Script
    longest_ending: int  # how many letters may be left over after a match

    @classmethod
    def of(cls, lines: str, script: Script) -> "Candidates":
        """Those of some lines that begin in a script. In Han and Thai, any letter is a start."""
        letters = code_points(lines + "\n" * 4)
        is_start = sounds().scripts[letters] == script
        is_first, longest_ending = np.append(True, letters[:-1] == NEWLINE), LONGEST_ENDING
        if script in UNBOUNDED:
            is_first[:], longest_ending = True, len(letters)
        elif script == Script.KATAKANA:
            longest_ending = 0
        elif proclitics := _PROCLITICS.get(script):
            for _ in range(2):
                is_first[1:] |= (is_first & np.isin(letters, code_points(proclitics)))[:-1]
        starts = np.flatnonzero(is_start & is_first)
        heads = sum(letters[starts + n].astype(np.int64) << 48 - 16 * n for n in range(4))
        return cls(lines + "\n", letters, starts[np.argsort(heads)], script, longest_ending)

    def word_around(self, start: int, stop: int) -> tuple[int, int]:
        """A match with its proclitics and its ending."""
        if self.script in UNBOUNDED:
            return start, stop
        return self.text.rfind("\n", 0, start) + 1, self.text.find("\n", stop)


UNBOUNDED = Script.HAN, Script.THAI  # Nothing shows where their words begin and end.
# Conjunctions and prepositions that are written as part of the next word.
_PROCLITICS = {Script.ARABIC: "وفبلك", Script.HEBREW: "ובלמשהכ"}


class Name:
    """A lower-case word to look for.

    >>> Name("trump").matches(Candidates.of("трамвай\\nтрампа", Script.CYRILLIC), 5)[0][:2]
    (8, 13)
    """

    def __init__(self, word: str) -> None:
        self.word, scripts = word, sounds().scripts[code_points(word)]
        is_name = 1 < len(word) <= LONGEST_NAME and scripts.all()
        self.script = Script(scripts[0]) if is_name else Script.NONE
        self.symbols = np.array([GAP, *symbols_of(word, sounds().romanised), GAP], np.int32)
        # An ending may replace a last vowel: Канада, Канаде.
        self._stem = len(self.symbols) - 2 - (self.symbols.item(-2) in _VOWELS)

    @cached_property
    def own_score(self) -> float:
        """The name's score against itself."""
        found = self.matches(Candidates.of(self.word, self.script), HOPELESS / NAT)
        whole = (score for start, stop, score in found if stop - start == len(self.word))
        return next(whole, math.inf)

    def weights(self, script: Script) -> Int8s:
        """Between two other scripts, the name's romanisation serves as its Latin spelling."""
        side = (self.script, 1) if script == Script.LATIN else (script, 0)
        weights: Int8s = sounds().weights[side]
        return weights

    def matches(self, candidates: Candidates, least: float) -> list[tuple[int, int, float]]:
        """The start, stop and score of each candidate's beginnings that score at least so much."""
        columns = np.empty((2 * len(self.symbols) + 4, len(self.symbols) - 1), np.int32)
        stem = len(self.symbols) - 2 if candidates.script.is_unspaced else self._stem
        query = self.weights(candidates.script), self.symbols, stem, round(least * NAT)
        _, letters, starts, _, longest_ending = candidates
        text, room = (letters, starts, longest_ending, sounds().romanised, sounds().bonuses), 64
        while True:
            found = np.empty((room, 3), np.int64)
            room = _search(query, text, columns, np.zeros(len(columns), np.int32), found)
            if room <= len(found):
                return [(start, stop, score / NAT) for start, stop, score in found[:room].tolist()]


@step
def _edit(weights: Int8s, before: int, own: int, after: int, previous: int, other: int) -> int:
    """The weight of writing `other`, after `previous`, for a name's `own` symbol."""
    weight = (
        int64(weights[0, at(before), at(own), at(other)])
        + int64(weights[1, at(after), at(own), at(other)])
        + int64(weights[2, at(previous), at(own), at(other)])
    )
    return min(weight, BEST_GAP) if own == GAP or other == GAP else weight


@step
def _extend(
    weights: Int8s, name: Int32s, previous: int, symbol: int, bonus: int, old: Int32s, new: Int32s
) -> int:
    """The alignment's next column, which may overwrite the old one. Returns its best score."""
    diagonal = old[0] + bonus
    best = score = diagonal + _edit(weights, GAP, GAP, name[1], previous, symbol)
    new[0] = score
    for row in range(1, len(new)):
        before, own, after = name[at(row - 1)], name[at(row)], name[at(row + 1)]
        left = old[at(row)] + bonus
        score = max(
            diagonal + _edit(weights, before, own, after, previous, symbol),
            left + _edit(weights, own, GAP, after, previous, symbol),
            score + _edit(weights, before, own, after, symbol, GAP),
        )
        new[at(row)], diagonal, best = score, left, max(best, score)
    return int(best)


@fixed_kernel
def _search(query: _Query, text: _Text, columns: Int32s, symbols: Int32s, found: Int64s) -> int:
    """`columns[n]` scores a candidate's first n letters against each beginning of the name.

    Returns the number of matches, of which it writes those that it has room for.
    """
    weights, name, stem, least = query
    letters, starts, longest_ending, romanised, bonuses = text
    columns[0, 0] = 0
    for row in range(1, len(name) - 1):
        deletion = _edit(weights, name[row - 1], name[row], name[row + 1], GAP, GAP)
        columns[0, row] = columns[0, row - 1] + deletion
    size, earlier, known, is_hopeless, is_dead_end = 0, int64(0), int64(0), False, False
    for start in starts:
        shared = int64(0)
        while shared < known and letters[at(start + shared)] == letters[at(earlier + shared)]:
            shared += 1
        if is_dead_end and shared == known:
            continue
        earlier, known, is_hopeless = start, shared, is_hopeless and shared == known
        while letters[start + known] != NEWLINE and not is_hopeless:
            letter, previous = letters[start + known], int64(symbols[known])
            packed, bonus, best = int64(romanised[letter]), int64(bonuses[letter]), HOPELESS - 1
            old, known = columns[known], known + 1
            while packed and known < len(columns):
                symbol = packed & _SYMBOL_MASK
                best = _extend(weights, name, previous, symbol, bonus, old, columns[known])
                old, previous, packed, bonus = columns[known], symbol, packed >> SYMBOL_BITS, 0
                symbols[known] = symbol
            is_hopeless = best < HOPELESS
        is_dead_end = is_hopeless  # for all that begin alike, unless a shorter beginning matches
        for length in range(1, known + 1 - is_hopeless):
            score, stop = columns[length, -1], start + length
            if letters[stop] != NEWLINE:
                score = max(score, columns[length, stem])
            is_dead_end &= score < least
            if score >= least and _ends_within(letters, stop, longest_ending):
                if size < len(found):
                    found[size, 0], found[size, 1], found[size, 2] = start, stop, score
                size += 1
    return size


@step
def _ends_within(letters: UInt32s, position: int, most: int) -> bool:
    left = 0
    while left <= most < len(letters) and letters[position + left] != NEWLINE:
        left += 1
    return left <= most

"""Wright's 40-symbol alphabet, and the project's one definition of "the same letter".

A character becomes three things, each coarser than the last:

    character   letter   folded   symbol
    É           é        e        5        letters are lower case and composed
    ß           ß ·      s s      19 19    a filler keeps the letters in step with their folds
    Ж           ж        ж        30       other scripts share the 39 symbols that aren't blank

Equal folds have equal symbols, so a test on trigrams may over-select but never misses.

The table is built by ``scripts/build_alphabet.py`` and shipped, so that an index holds the same
words whichever Unicode version the running Python has.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigram_index.base.archive import Format
from trigram_index.base.types import Bools, Int64s, UInt32s

SYMBOLS = 40
TRIGRAMS = SYMBOLS**3
SYMBOL_NAMES = "_abcdefghijklmnopqrstuvwxyz0123456789#$%"
BLANK = 0x20
# Planes above the first four hold no letters.
CHARACTERS = 0x40000
# FILLERS + ord(c) folds to c and is not part of a word's spelling. No text has such a letter.
FILLERS = 0xD800
FILLERS_END = FILLERS + 0x80
LONGEST_EXPANSION = 3

# The fields of an entry.
LETTER_MASK = CHARACTERS - 1
SYMBOL_SHIFT, SYMBOL_MASK = 18, 63
KIND_SHIFT, KIND_MASK = 24, 3
COMBINES = 1 << 26  # may compose with the letter before it
VANISHES = 1 << 27  # otherwise leaves no trace: an accent or a soft hyphen
EXPANDS = 1 << 28  # the letter field is a row of `expansions`
CAPITAL = 1 << 29
SPECIAL = COMBINES | VANISHES | EXPANDS

# Kinds. Each letter of a script that is written without spaces is a word of its own.
SEPARATOR, SPACED, UNSPACED = 0, 1, 2

FORMAT = Format("alphabet", 1)
PATH = Path(__file__).with_name("alphabet.npz")


class Alphabet(NamedTuple):
    entries: UInt32s  # by character
    folds: UInt32s  # by letter
    expansions: UInt32s  # rows of entries, ended by 0
    pairs: Int64s  # sorted `letter * CHARACTERS + mark`
    composites: UInt32s  # the entry that each pair composes to


@cache
def alphabet() -> Alphabet:
    with FORMAT.unpack(PATH.read_bytes(), PATH) as (_, arrays):
        return Alphabet(**arrays)


def is_unspaced(letter: str) -> bool:
    """Whether a folded letter belongs to a script that is written without spaces."""
    code = ord(letter)
    return code < CHARACTERS and alphabet().entries.item(code) >> KIND_SHIFT & KIND_MASK == UNSPACED


def unspaced_words(words: Sequence[str]) -> Bools:
    """`is_unspaced` for the first letter of each word."""
    firsts = np.array(words, "<U1").view("<u4")
    unspaced: Bools = alphabet().entries[firsts] >> KIND_SHIFT & KIND_MASK == UNSPACED
    return unspaced


def trigram_name(trigram: int) -> str:
    """A trigram as people read it, with ``_`` for the blank."""
    return "".join(SYMBOL_NAMES[trigram // SYMBOLS**power % SYMBOLS] for power in (2, 1, 0))

"""The shipped hash tables behind lemmas and compounds, made by ``scripts/build_lemma_tables.py``.

Each maps folded strings to small numbers. A string is hashed from its last letter to its first, so
one pass gives the hashes of all its suffixes. A table is a run of 32-bit slots, probed linearly:

    check:18 | value:14         0 is an empty slot, and a table ends with one

``suffix_tables.npy`` has all the slots, and is mapped into memory. ``suffix_tables.json`` has their
digest, where each table lies, and the rewrite rules that the lemma tables' values stand for.
"""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import UInt32s
from trigram_index.jit.kernels import at, int64, step
from trigram_index.text.scan import encoded

SLOTS_PATH = Path(__file__).with_suffix(".npy")
HEADER_PATH = Path(__file__).with_suffix(".json")
VALUE_BITS = 14
# It stands before each word, so a suffix that begins with it is a whole word.
WORD_START = " "
_VALUE_MASK = (1 << VALUE_BITS) - 1
_CHECK_MASK = (1 << 32 - VALUE_BITS) - 1

Forms = tuple[list[int], list[str]]  # words' numbers, and beside each a string derived from it


class Header(NamedTuple):
    digest: str
    lemmas: dict[str, list[int]]  # each language's first slot, and how many a hash can pick
    parts: dict[str, list[int]]
    rules: dict[str, str]


@cache
def header() -> Header:
    return Header(**json.loads(HEADER_PATH.read_bytes()))


@cache
def slots() -> UInt32s:
    return np.asarray(np.load(SLOTS_PATH, mmap_mode="r"))


def letters_of(words: Sequence[str]) -> UInt32s:
    """The words' code points, with `WORD_START` before each word and after the last."""
    return encoded(f"{WORD_START}{WORD_START.join(words)}{WORD_START}")


@step
def home_of(state: int, size: int) -> int:
    return (state >> 32 & 0xFFFFFFFF) * size >> 32


@step
def check_of(state: int) -> int:
    return max((state ^ state >> 32) >> VALUE_BITS & _CHECK_MASK, 1)


@step
def look_up(table: UInt32s, first: int, size: int, state: int) -> int:
    """The value for a hash, or -1."""
    slot, check = first + home_of(state, size), check_of(state)
    while table[at(slot)]:
        if table[at(slot)] >> VALUE_BITS == check:
            return int64(table[at(slot)] & _VALUE_MASK)
        slot += 1
    return -1

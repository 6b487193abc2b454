"""Which of a lexicon's words have each of Wright's 40-symbol trigrams, the same that rules use.

The table is itself a lexicon. Its keys are trigrams, as two bytes, and its postings are the numbers
of groups of words. A word has a blank at each end. Several letters share a symbol, so the table may
offer words that don't fit a pattern, but it never misses one that does.
"""

import re
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.engine.container import ContainerWriter
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import Lexicon, Terms, write_lexicon
from trigram_index.engine.postings import POSITION_BITS, Inverted
from trigram_index.engine.strings import NEWLINE, Strings
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.alphabet import CHARACTERS, SYMBOL_MASK, SYMBOL_SHIFT, SYMBOLS, alphabet

# A smaller lexicon, or range of one, is read sooner than it is looked up.
LEAST_WORDS = 2048
_GROUP = 64  # Neighbours share many trigrams, so listing groups makes the table far smaller.
_LOST_BY_AN_EDIT = 4  # trigrams, when two letters change places
_WILDCARD = re.compile(r"[*?]|\[.*\]?")


class Wanted(NamedTuple):
    """Distinct trigrams, of which a word must have all but those that some edits can take."""

    trigrams: list[int]
    word: str = ""
    edits: int = 0

    @property
    def spared(self) -> int:
        return self.edits * _LOST_BY_AN_EDIT

    @classmethod
    def by_pattern(cls, pattern: str) -> "Wanted":
        runs = _WILDCARD.split(f"\n{pattern}\n")
        return cls(sorted({one for run in runs for one in _trigrams(_points(run)).tolist()}))

    @classmethod
    def near(cls, word: str, edits: int) -> "Wanted":
        return cls(sorted(set(_trigrams(_points(f"\n{word}\n")).tolist())), word, edits)


def write_trigrams(out: ContainerWriter, words: Terms) -> dict[str, object]:
    points = _points("\n" + split_keys(words.keys)[1].text())
    between = points[1:-1] == NEWLINE
    pairs = (_trigrams(points) << POSITION_BITS | between.cumsum() // _GROUP)[~between]
    pairs.sort()
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    starts = np.flatnonzero(np.diff(pairs >> POSITION_BITS, prepend=-1))
    bounds = 2 * np.arange(len(starts) + 1)
    data = (pairs[starts] >> POSITION_BITS).astype(">u2").view(np.uint8)
    terms = Terms(Strings(data, bounds[:-1], bounds[1:]), np.zeros(len(starts), np.int32), [""])
    postings = Inverted(np.append(starts, len(pairs)), pairs << POSITION_BITS)
    return write_lexicon(out, terms, [postings])[0]


def candidates(table: Lexicon, wanted: Wanted) -> Int64s:
    """The ascending numbers of the words whose groups have enough of the trigrams.

    The least frequent are read first. A word must have one of those, so the others are read only
    where these lie.
    """
    keys = (trigram.to_bytes(2, "big") for trigram in wanted.trigrams)
    lists = [TermSet.of(table.read(table.seek(key), table.seek(key + b"\0"))[1]) for key in keys]
    lists.sort(key=lambda one: one.frequency)
    rarest = [one.occurrences() for one in lists[: wanted.spared + 1]]
    words, held = np.unique(np.concatenate(rarest), return_counts=True)
    lacking = len(rarest) - held
    for one in lists[len(rarest) :]:
        if len(words):
            lacking += ~np.isin(words, one.occurrences(words), assume_unique=True)
            words, lacking = words[lacking <= wanted.spared], lacking[lacking <= wanted.spared]
    numbers: Int64s = ((words >> POSITION_BITS)[:, None] * _GROUP + np.arange(_GROUP)).ravel()
    return numbers


def _points(text: str) -> Int64s:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)


def _trigrams(points: Int64s) -> Int64s:
    entries = alphabet().entries[np.minimum(points, CHARACTERS - 1)]
    symbols: Int64s = (entries >> SYMBOL_SHIFT & SYMBOL_MASK).astype(np.int64)
    return (symbols[:-2] * SYMBOLS + symbols[1:-1]) * SYMBOLS + symbols[2:]

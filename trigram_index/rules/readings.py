"""Makes rules see the words and letters that search sees, by respelling terms and texts alike.

A text has up to two readings, each exactly as long as itself, so that offsets carry over. The
first has equivalent letters unified, and no line breaks inside unspaced text. The second also
joins the words that are broken at a line's end, and spells signs and emoji with stand-in letters.
The evaluator gets both, end to end. A scan that needs neither is passed on as it is.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Int64s, UInt8s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64
from trigram_index.jit.lanes import ALL_LANES, LANES, equal, first_of, load
from trigram_index.rules.syntax import Term
from trigram_index.text.alphabet import KIND_MASK, KIND_SHIFT, UNSPACED, alphabet, is_unspaced
from trigram_index.text.extras import JOINED, SIGN, extras_in
from trigram_index.text.positions import BREAKING_HYPHENS
from trigram_index.text.scan import MOST_CHARACTERS, Scan, scan, texts_of
from trigram_index.text.spellings import equivalents

_NOTHING = "\N{SOFT HYPHEN}"  # The scan drops it.
# Stand-ins that no prose has: click letters for the signs that end a word, and the rarest Han
# letters, each a word of its own, for emoji and for the dot of .NET, which may follow a word.
_SIGNS = {"+": "\u01c2", "#": "\u01c1", ".": "\U0002e400"}
_EMOJI_BLOCKS = ((range(0x1F000, 0x1FB00), 0x30000), (range(0x2000, 0x3300), 0x2D000))
_STAND_INS = {ord(sign): ord(letter) for sign, letter in _SIGNS.items()} | {
    code: first + code - block.start for block, first in _EMOJI_BLOCKS for code in block
}
_SHOWN = {letter: sign for sign, letter in _STAND_INS.items()}
_MAYBE_SIGN = re.compile(
    r"[+#\uff0b\uff03\u203c-\u2bff\u3030-\u303d\u3297\u3299\U0001f000-\U0001faff]|\.[nN]"
)
_LINE_BREAK = re.compile(r"(?<=[^\0-\u0dff])[ \t]*\r?\n[ \t]*(?=[^\0-\u0dff])")
_BROKEN_WORD = re.compile(r"[-\u2010\u2011\xad](?<=[^\W\d_].)[ \t]*\r?\n[ \t]*(?=[^\W\d_])")
_HYPHEN, _BLANK = 1, 2
_BEFORE_BREAK = np.zeros(0x2013, np.uint8)
_BEFORE_BREAK[list(BREAKING_HYPHENS)] = _HYPHEN
_BEFORE_BREAK[list(b" \t\r")] = _BLANK
_APART = " \u01c0"  # a word that no rule has, to keep a phrase or NEAR within one reading


class Readings(NamedTuple):
    """Which respellings some rules need."""

    unspaced: bool
    signs: bool
    reach: int  # the greatest distance of a NEAR

    @classmethod
    def of(cls, terms: Iterable[Term], reach: int) -> "Readings":
        letters = set("".join(term.text for term in terms if not term.text.isascii()))
        signs = {letter for letter in letters if ord(letter) in _SHOWN}
        return cls(any(map(is_unspaced, letters - signs)), bool(signs), reach)

    def rescanned(self, scanned: Scan, longest: int | None = None) -> Scan:
        """The scan that the evaluator should read.

        Given the letters in the `longest` term, a second reading has only the stretches that
        differ from the first, with all the words around them that a test could span.
        """
        characters = scanned.characters[: scanned.text_characters.item(-1)]
        hyphens = np.empty(len(characters) // 2, np.int64)
        changes = places = hyphens[: _find_hyphens(characters, _BEFORE_BREAK, hyphens)]
        if self.signs:
            signs = _notable(False).take(characters, mode="clip").nonzero()[0]
            dots = (characters[:-1] == ord(".")).nonzero()[0]
            dots = dots[characters[dots + 1] | 0x20 == ord("n")]
            changes = places = np.sort(np.concatenate([changes, signs, dots]))
        if self.unspaced:
            places = np.append(changes, _notable(True).take(characters, mode="clip").nonzero()[0])
        if not len(places):
            return scanned
        texts = texts_of(scanned)
        read, bounds = texts.copy(), changes.searchsorted(scanned.text_characters).tolist()
        numbers = scanned.text_characters.searchsorted(places, "right") - 1
        context = MOST_CHARACTERS if longest is None else self.reach + 2 * longest
        for number in np.bincount(numbers).nonzero()[0].tolist():
            own = changes[bounds[number] : bounds[number + 1]]
            read[number] = self._read(texts[number], _stretches(scanned, number, own, context))
        # Looking for signs overwrites a scan of one text, if `scan_briefly` made it.
        is_intact = not self.signs or len(texts) > 1
        return scanned if is_intact and read == texts else scan(read)

    def offset(self, text: str, offset: int) -> int:
        """Where in a text a character of its whole readings comes from."""
        return offset if offset < len(text) else offset - len(text) - len(self._gap(text))

    def _read(self, text: str, stretches: Iterable[slice]) -> str:
        readings = [_unified(text) if self.unspaced else text]
        for first in map(readings[0].__getitem__, stretches):
            second = _BROKEN_WORD.sub(_vanished, first)
            if (second := _with_signs(second) if self.signs else second) != first:
                readings.append(second)
        return self._gap(text).join(readings)

    def _gap(self, text: str) -> str:
        return _APART * min(self.reach + 1, len(text)) + " "


def spellings(term: Term) -> list[Term]:
    """The ways in which a term may be in a text's readings: `e-mail` is also `email`."""
    if term.text.isascii() and term.text.replace(" ", "").isalpha():
        return [term]
    apart = joined = _with_signs(_unified(term.text))
    for extra in extras_in(apart):
        start, end = extra.start, extra.end
        untouched = joined[start:end] == apart[start:end]
        if extra.kind == JOINED and untouched and len(extra.folded) <= end - start:
            joined = joined[:start] + extra.folded.ljust(end - start, _NOTHING) + joined[end:]
    return [term._replace(text=text) for text in dict.fromkeys((apart, joined))]


def shown(pattern: str) -> str:
    """A respelt term with its signs and emoji back."""
    return pattern.translate(_SHOWN)


def _stretches(scanned: Scan, text: int, places: Int64s, context: int) -> list[slice]:
    """The parts of a text that lie within so many words of some ascending places in its scan."""
    first, stop = scanned.text_words[text : text + 2].tolist()
    if stop - first <= 2 * context or not len(places):
        return [slice(None)] if len(places) else []
    offsets, base = scanned.word_offsets[first:stop], scanned.text_characters.item(text)
    words = offsets.searchsorted(places.astype(np.int32))
    apart = np.diff(words) > 2 * context
    lows, highs = words[np.append(True, apart)] - context, words[np.append(apart, True)] + context
    starts = [offsets.item(low) - base if low > 0 else 0 for low in lows.tolist()]
    stops = [offsets.item(high) - base if high < len(offsets) else None for high in highs.tolist()]
    return list(map(slice, starts, stops))


@fixed_kernel
def _find_hyphens(characters: UInt32s, marks: UInt8s, places: Int64s) -> int:
    """Write where the hyphens that end lines are, and return how many."""
    count = 0
    for first in range(0, len(characters), LANES):
        breaks = equal(load(characters, first, ALL_LANES), ord("\n"))
        while breaks and first + first_of(breaks) < len(characters):
            place, mark = first + int64(first_of(breaks)), _BLANK
            breaks &= breaks - 1
            while place > 0 and mark == _BLANK:
                place -= 1
                mark = marks[min(characters[at(place)], len(marks) - 1)]
            if mark == _HYPHEN:
                places[count] = place
                count += 1
    return count


@cache
def _notable(unspaced: bool) -> Bools:
    """Which characters are unspaced letters, or else signs. The last entry is for all higher."""
    if unspaced:
        return np.append(alphabet().entries[:0x10000] >> KIND_SHIFT & KIND_MASK == UNSPACED, True)
    return np.array([*(_MAYBE_SIGN.match(chr(code)) for code in range(0x10000)), True], bool)


def _vanished(found: re.Match[str]) -> str:
    return _NOTHING * len(found[0])


def _unified(text: str) -> str:
    if text.isascii():
        return text
    return _LINE_BREAK.sub(_without_break, text.translate(_letters()))


def _without_break(found: re.Match[str]) -> str:
    sides = found.string[found.start() - 1], found.string[found.end()]
    return _vanished(found) if all(map(is_unspaced, sides)) else found[0]


@cache
def _letters() -> dict[int, int]:
    """`equivalents`, also for the radicals, compatibility ideographs and half-width kana."""
    table = dict(equivalents())
    for code in (*range(0x2F00, 0x2FD6), *range(0xF900, 0xFB00), *range(0xFF66, 0xFF9E)):
        if (usual := ord(unicodedata.normalize("NFKC", chr(code)))) in table:
            table[code] = table[usual]
    return table


def _with_signs(text: str) -> str:
    if not _MAYBE_SIGN.search(text):
        return text
    letters = list(text)
    for extra in extras_in(text):
        if extra.kind == SIGN:
            word = extra.folded.translate(_STAND_INS)
            size = extra.end - extra.start
            letters[extra.start : extra.end] = word.ljust(size, _NOTHING)[:size]
    return "".join(letters)

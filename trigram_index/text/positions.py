"""Where a scan's words are: in the original characters, and as positions for phrases."""

import numpy as np

from trigram_index.base.types import Int32s, Int64s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, kernel, step
from trigram_index.text.alphabet import BLANK, CAPITAL, SPACED, UNSPACED, alphabet
from trigram_index.text.scan import Scan, entry_of, kind_of

HYPHENS = 0x2D, 0x2010, 0x2011
BREAKING_HYPHENS = (*HYPHENS, ord("\N{SOFT HYPHEN}"))
_INDENTS = 0x20, 0x09, 0xA0, 0x3000
_LF, _CR = 0x0A, 0x0D


def word_spans(scanned: Scan) -> Int64s:
    """Where each word starts and ends in the characters, as rows."""
    spans = np.empty((scanned.text_words[-1], 2), np.int64)
    _word_spans(alphabet().entries, scanned, spans)
    return spans


def word_positions(scanned: Scan, unwraps: bool = False) -> Int32s:
    """Each word's position in its text, as category models count them.

    A separator between two letters of unspaced scripts takes a position too, so that letters in
    consecutive positions are a substring.
    """
    positions = np.empty(scanned.text_words[-1], np.int32)
    _word_positions(alphabet().entries, scanned, unwraps, positions)
    return positions


def phrase_positions(scanned: Scan) -> Int32s:
    """`word_positions` as an index has them, where wrapping a text's lines moves no word.

    A line break between letters of unspaced scripts takes no position, and the halves of a word
    that is broken at a line's end share one.
    """
    return word_positions(scanned, unwraps=True)


@step
def span_end(entries: UInt32s, scanned: Scan, word: int) -> int:
    """Where a word ends in the characters."""
    is_last = word + 1 == scanned.text_words[-1]
    stop = scanned.text_characters[-1] if is_last else scanned.word_offsets[at(word + 1)]
    end = int64(scanned.word_offsets[at(word)]) + 1
    while end < stop and entry_of(entries, scanned.characters[at(end)]) != BLANK:
        end += 1
    return end


@kernel
def _word_spans(entries: UInt32s, scanned: Scan, spans: Int64s) -> None:
    for word in range(len(spans)):
        spans[word, 0] = scanned.word_offsets[word]
        spans[word, 1] = span_end(entries, scanned, word)


@step
def is_digit(letter: int) -> bool:
    return 0x30 <= letter <= 0x39


@step
def _before_line_break(scanned: Scan, word: int) -> int:
    """The last character of the line before, if a word starts the next line; otherwise -1.

    The word must not be its text's first.
    """
    characters, offset = scanned.characters, int64(scanned.word_offsets[at(word)]) - 1
    if offset < scanned.word_offsets[at(word - 1)]:  # One character, such as ½, made both words.
        return -1
    while int64(characters[at(offset)]) in _INDENTS:
        offset -= 1
    if int64(characters[at(offset)]) not in (_LF, _CR):
        return -1
    offset -= 1 + (characters[at(offset)] == _LF and characters[at(offset - 1)] == _CR)
    while int64(characters[at(offset)]) in _INDENTS:
        offset -= 1
    return int64(offset)


@step
def follows_break(entries: UInt32s, scanned: Scan, word: int) -> bool:
    """Whether only a hyphen and a line break part a word from the one before in its text."""
    offset = _before_line_break(scanned, word)
    if offset < 1 or int64(scanned.characters[at(offset)]) not in BREAKING_HYPHENS:
        return False
    return entry_of(entries, scanned.characters[at(offset - 1)]) != BLANK


@step
def _is_second_half(entries: UInt32s, scanned: Scan, word: int) -> bool:
    """Whether a word is the lower-case rest of the one before, which a line's end broke."""
    if not follows_break(entries, scanned, word):
        return False
    start = scanned.word_starts[at(word)]
    before, first = scanned.letters[at(start - 2)], scanned.letters[at(start)]
    entry = entry_of(entries, scanned.characters[at(scanned.word_offsets[at(word)])])
    if entry & CAPITAL or is_digit(before) or is_digit(first):
        return False
    return kind_of(entries[first]) == SPACED and kind_of(entries[before]) != UNSPACED


@step
def _follows_gap(entries: UInt32s, scanned: Scan, word: int) -> bool:
    """Whether a word and the one before are unspaced letters that more than a line break parts."""
    if not follows_blank(entries, scanned, word):
        return False
    offset = _before_line_break(scanned, word)
    return offset < 0 or entry_of(entries, scanned.characters[at(offset)]) == BLANK


@step
def follows_blank(entries: UInt32s, scanned: Scan, word: int) -> bool:
    """Whether a word and the one before are letters of unspaced scripts, with a blank between."""
    before, start = scanned.word_starts[at(word - 1)], scanned.word_starts[at(word)]
    if start - before != 2:
        return False
    both = entries[scanned.letters[at(before)]] & entries[scanned.letters[at(start)]]
    return kind_of(both) == UNSPACED


@fixed_kernel
def _word_positions(entries: UInt32s, scanned: Scan, unwraps: bool, positions: Int32s) -> None:
    for text in range(len(scanned.text_words) - 1):
        first, position = scanned.text_words[text], 0
        for word in range(first, scanned.text_words[text + 1]):
            if word > first and unwraps:
                position += _follows_gap(entries, scanned, word)
                position -= _is_second_half(entries, scanned, word)
            elif word > first:
                position += follows_blank(entries, scanned, word)
            positions[at(word)] = position
            position += 1

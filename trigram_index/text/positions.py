"""Where a scan's words are: in the original characters, and as positions for phrases."""

import numpy as np

from trigram_index.base.jit import at, fixed_kernel, kernel, step
from trigram_index.base.types import Int32s, Int64s, UInt32s
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import Scan, entry_of, kind_of


def word_spans(scanned: Scan) -> Int64s:
    """Where each word starts and ends in the characters, as rows."""
    spans = np.empty((scanned.text_words[-1], 2), np.int64)
    _word_spans(alphabet().entries, scanned, spans)
    return spans


def word_positions(scanned: Scan) -> Int32s:
    """Each word's position in its text.

    A separator between two letters of unspaced scripts takes a position too, so that letters in
    consecutive positions are a substring.
    """
    positions = np.empty(scanned.text_words[-1], np.int32)
    _word_positions(alphabet().entries, scanned, positions)
    return positions


@kernel
def _word_spans(entries: UInt32s, scanned: Scan, spans: Int64s) -> None:
    limit = scanned.text_characters[-1]
    for word in range(len(spans)):
        start = scanned.word_offsets[word]
        stop = scanned.word_offsets[word + 1] if word + 1 < len(spans) else limit
        end = start + 1
        while end < stop and entry_of(entries, scanned.characters[end]) != BLANK:
            end += 1
        spans[word, 0] = start
        spans[word, 1] = end


@step
def follows_gap(entries: UInt32s, scanned: Scan, word: int) -> bool:
    """Whether a word and the one before are letters of unspaced scripts, with a blank between."""
    before, start = scanned.word_starts[at(word - 1)], scanned.word_starts[at(word)]
    if start - before != 2:
        return False
    both = entries[scanned.letters[at(before)]] & entries[scanned.letters[at(start)]]
    return kind_of(both) == UNSPACED


@fixed_kernel
def _word_positions(entries: UInt32s, scanned: Scan, positions: Int32s) -> None:
    for text in range(len(scanned.text_words) - 1):
        first, position = scanned.text_words[text], 0
        for word in range(first, scanned.text_words[text + 1]):
            position += word > first and follows_gap(entries, scanned, word)
            positions[at(word)] = position
            position += 1

"""Which words of a text count as evidence of its language, and how much."""

import numpy as np

from trigram_index.base.types import UInt32s
from trigram_index.jit.kernels import at, int64, step
from trigram_index.language.table import LONGEST_WORD, Range
from trigram_index.text.alphabet import BLANK, CAPITAL, LETTER_MASK, SPACED, SPECIAL, UNSPACED
from trigram_index.text.scan import Scan, entry_of, kind_of

# A text is cut into equal parts, and a window is read from the start of each.
WINDOW = 24
FIRST_WINDOWS, MOST_WINDOWS = 8, 128
_SHORTEST_SAMPLED = 140
_SLACK = 4
_FARTHEST_BOUNDARY = 64
MOST_SAMPLED_CHARACTERS = MOST_WINDOWS * (WINDOW + _SLACK + _FARTHEST_BOUNDARY)
_LONGEST_LINK = 256
# Signs of code, logs and quoted mail are sought in this many characters, at two places.
_PROBED = 384

# Votes. A capital inside a text often marks a name, and a letter says less than a word.
FULL_VOTE, _NAME_VOTE, _SYLLABLE_VOTE, _LETTER_VOTE = 4, 2, 2, 1
_FIRST_SYLLABLE = 0x3000
_FIRST_PUNCTUATION = 0x2000


@step
def window_count(length: int) -> int:
    if length <= _SHORTEST_SAMPLED:
        return 1
    count = 4
    while count < MOST_WINDOWS and count * WINDOW < length:
        count *= 2
    return count


@step
def window(entries: UInt32s, characters: UInt32s, text: Range, number: int, count: int) -> Range:
    """The span of characters in the window with this `number`, out of `count`.

    Windows are visited in bit-reversed order, so the first 2, 4, 8... cover the text evenly.
    """
    if count == 1:
        return text
    (start, stop), part, bit = text, 0, 1
    while bit < count:
        part = 2 * part + (number & bit != 0)
        bit *= 2
    part = (part + count // FIRST_WINDOWS // 2) & (count - 1)  # Don't favour the head.
    low, end = start + (stop - start) * part // count, start + (stop - start) * (part + 1) // count
    whole_part = end - low < WINDOW + _SLACK
    if part:
        low = _boundary(entries, characters, low, stop)
    for offset in range(low, low if whole_part else end):  # Numbers would waste the window.
        entry = entry_of(entries, characters[at(offset)])
        if entry == BLANK:
            low = offset
        elif entry & LETTER_MASK > ord("9") or entry & SPECIAL:
            break
    high = end if whole_part else min(low + WINDOW, end)
    return low, max(low, _boundary(entries, characters, high, stop))


@step
def _boundary(entries: UInt32s, characters: UInt32s, offset: int, stop: int) -> int:
    limit = min(stop, offset + _FARTHEST_BOUNDARY)
    while offset < limit:
        entry = entry_of(entries, characters[at(offset)])
        if kind_of(entry) != SPACED and not entry & SPECIAL:
            break
        offset += 1
    return offset


@step
def _continues_link(entries: UInt32s, character: int) -> bool:
    unspaced = kind_of(entry_of(entries, character)) == UNSPACED
    return BLANK < character < _FIRST_PUNCTUATION and not unspaced


@step
def _in_link(entries: UInt32s, characters: UInt32s, offset: int, start: int) -> bool:
    """Whether the run of characters around an offset is a web or e-mail address."""
    first = max(start, offset - _LONGEST_LINK)
    while offset > first and _continues_link(entries, characters[at(offset - 1)]):
        offset -= 1
    dotted = False
    for index in range(offset, offset + 2 * _LONGEST_LINK):
        character = characters[at(index)]
        if not _continues_link(entries, character):
            break
        after = characters[at(index + 1)]
        if character == ord("@") or (character == ord("/") and (dotted or after == ord("/"))):
            return True
        if character == ord(".") and ord("a") <= after | 0x20 <= ord("z"):
            if dotted and index - offset > len("a.b.c"):
                return True
            dotted = True
    return False


@step
def vote_of(entries: UInt32s, scanned: Scan, word: int, end: int, text_start: int) -> int:
    """How much a word counts. Numbers and addresses say nothing."""
    start, offset = int64(scanned.word_starts[at(word)]), int64(scanned.word_offsets[at(word)])
    if end - start > LONGEST_WORD:
        return 0
    if min(scanned.letters[at(start)], scanned.letters[at(end - 1)]) <= ord("9"):
        return 0
    characters = scanned.characters
    entry = entry_of(entries, characters[at(offset)])
    if kind_of(entry) == UNSPACED:
        return _SYLLABLE_VOTE if characters[at(offset)] >= _FIRST_SYLLABLE else _LETTER_VOTE
    before = characters[at(offset - 1)] if offset > text_start else BLANK
    after = characters[at(min(offset + end - start, len(characters) - 1))]
    if max(before, after) > BLANK and _in_link(entries, characters, offset, text_start):
        return 0
    second = entry_of(entries, characters[at(offset + 1)])
    all_capitals = not kind_of(second) or second & CAPITAL != 0
    return _NAME_VOTE if entry & CAPITAL and offset > text_start and not all_capitals else FULL_VOTE


@step
def _count_marks(characters: UInt32s, start: int, stop: int) -> int:
    """Count what is common in code, logs and mail, and rare in prose. The loop vectorises."""
    marks = np.int32(0)
    for offset in range(start, stop):
        this, after = characters[at(offset)], characters[at(offset + 1)]
        sign = (this == ord("_")) | (this == ord("=")) | (this == ord(">")) | (this == ord("{"))
        sign |= (this == ord("`")) | (this == ord("@")) | ((this == ord("-")) & (after == this))
        sign |= (this == ord(":")) & (after > ord("/")) & (after <= ord(":"))
        sign |= (this > ord("9")) & (this <= ord("z")) & (after == ord("("))
        marks = np.int32(marks + sign)
    return int64(marks)


@step
def may_be_pasted(characters: UInt32s, start: int, stop: int) -> bool:
    """Whether a text has several lines, and signs of code, logs or mail at its head or middle."""
    head = min(stop, start + _PROBED)
    middle = max(head, (start + stop) // 2)
    end = min(stop, middle + _PROBED)
    breaks = np.int32(0)
    for low, high in ((start, head), (middle, end)):
        for offset in range(low, high):
            breaks = np.int32(breaks + (characters[at(offset)] == ord("\n")))
    if not breaks:
        return False
    return _count_marks(characters, start, head) + _count_marks(characters, middle, end) > 0

"""Where a scan has some given words, such as those to highlight."""

from collections.abc import Sequence

import numpy as np

from trigram_index.base.types import Int32s, Int64s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.text.alphabet import FILLERS, FILLERS_END, alphabet
from trigram_index.text.positions import phrase_positions, span_end
from trigram_index.text.scan import Scan, word_end
from trigram_index.text.words import HASH_SEED, mix

# The columns of a row: which text and which of the words, its position, and its characters there.
TEXT, WORD, POSITION, START, END = range(5)
COLUMNS = 5
_SLOTS_PER_WORD = 16  # Nearly every word of a text then meets an empty slot.


def find_words(scanned: Scan, spelt: Sequence[str]) -> Int64s:
    """A row for each use of some distinct words, which are in lower case with their accents.

    >>> from trigram_index.text.scan import scan
    >>> find_words(scan(["Un été", "Ete, été"]), ["été"]).tolist()
    [[0, 0, 1, 3, 6], [1, 0, 1, 5, 8]]
    """
    letters = np.frombuffer("\0".join([*spelt, ""]).encode("utf-32-le", "surrogatepass"), "<u4")
    slots = np.zeros((1 << (_SLOTS_PER_WORD * len(spelt)).bit_length(), 2), np.int64)
    positions = phrase_positions(scanned)
    rows = np.empty((len(positions), COLUMNS), np.int64)
    return rows[: _find(alphabet().entries, scanned, positions, letters, slots, rows)]


def joined_spans(rows: Int64s) -> Int64s:
    """Some rows' texts, starts and ends, in order. Those that touch are made one."""
    spans = np.empty((len(rows), 3), np.int64)
    return spans[: _join(rows, np.lexsort((rows[:, START], rows[:, TEXT])), spans)]


@fixed_kernel
def _join(rows: Int64s, order: Int64s, spans: Int64s) -> int:
    size = 0
    for index in order:
        text, start, end = rows[index, TEXT], rows[index, START], rows[index, END]
        if size and spans[size - 1, 0] == text and spans[size - 1, 2] >= start:
            spans[size - 1, 2] = max(spans[size - 1, 2], end)
        else:
            spans[size, 0], spans[size, 1], spans[size, 2] = text, start, end
            size += 1
    return size


@step
def _slot_of(slots: Int64s, key: int) -> int:
    """Linear probing. A slot has a word's 64-bit hash, and its number plus 1."""
    slot = key >> 32 & len(slots) - 1
    while slots[at(slot), 1] and slots[at(slot), 0] != key:
        slot = slot + 1 & len(slots) - 1
    return slot


@fixed_kernel
def _find(
    entries: UInt32s, scanned: Scan, positions: Int32s, wanted: UInt32s, slots: Int64s, rows: Int64s
) -> int:
    key, count, initials = HASH_SEED, 0, 0
    for letter in wanted:
        if letter:
            initials |= int64(key == HASH_SEED) << (letter & 63)
            key = mix(key, letter)
        else:
            slot, count = _slot_of(slots, key), count + 1
            slots[slot, 0], slots[slot, 1], key = key, count, HASH_SEED
    count = 0
    for text in range(len(scanned.text_words) - 1):
        base = scanned.text_characters[text]
        for word in range(scanned.text_words[text], scanned.text_words[text + 1]):
            first, key = int64(scanned.word_starts[at(word)]), HASH_SEED
            if not initials >> (scanned.letters[at(first)] & 63) & 1:
                continue
            for index in range(first, word_end(scanned, word)):
                if not FILLERS <= scanned.letters[at(index)] < FILLERS_END:
                    key = mix(key, scanned.letters[at(index)])
            number = slots[at(_slot_of(slots, key)), 1]
            if number:
                row = rows[count]
                row[TEXT], row[WORD], row[POSITION] = text, number - 1, positions[at(word)]
                row[START] = scanned.word_offsets[at(word)] - base
                row[END] = span_end(entries, scanned, word) - base
                count += 1
    return count

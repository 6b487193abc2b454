"""Where a scan has some given words, such as those to highlight."""

from collections.abc import Sequence

import numpy as np

from trigram_index.base.types import Int32s, Int64s, UInt32s
from trigram_index.jit.hash_table import HashTable, slot_of
from trigram_index.jit.kernels import at, fixed_kernel, int64
from trigram_index.text.alphabet import FILLERS, FILLERS_END, alphabet
from trigram_index.text.positions import phrase_positions, span_end
from trigram_index.text.scan import Scan, encoded, word_end
from trigram_index.text.words import HASH_SEED, mix

# The columns of a row: which text and which of the words, its position, and its characters there.
TEXT, WORD, POSITION, START, END = range(5)
COLUMNS = 5
_ROOM_PER_WORD = 8  # Nearly every word of a text then meets an empty slot of the hash table.


def find_words(scanned: Scan, spelt: Sequence[str]) -> Int64s:
    """A row for each use of some distinct words, which are in lower case with their accents.

    >>> from trigram_index.text.scan import scan
    >>> find_words(scan(["Un été", "Ete, été"]), ["été"]).tolist()
    [[0, 0, 1, 3, 6], [1, 0, 1, 5, 8]]
    """
    letters = encoded("\0".join([*spelt, ""]))
    table, positions = HashTable.with_room(_ROOM_PER_WORD * len(spelt)), phrase_positions(scanned)
    rows = np.empty((len(positions), COLUMNS), np.int64)
    return rows[: _find(alphabet().entries, scanned, positions, letters, table, rows)]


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


@fixed_kernel
def _find(
    entries: UInt32s, scanned: Scan, places: Int32s, words: UInt32s, table: HashTable, rows: Int64s
) -> int:
    key, count, initials = HASH_SEED, 0, 0  # `initials` is a Bloom filter of first letters.
    for letter in words:
        if letter:
            initials |= int64(key == HASH_SEED) << (letter & 63)
            key = mix(key, letter)
        else:
            slot = slot_of(table, key)
            table.keys[slot], table.numbers[slot] = key, count
            key, count = HASH_SEED, count + 1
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
            number = table.numbers[at(slot_of(table, key))]
            if number >= 0:
                row = rows[count]
                row[TEXT], row[WORD], row[POSITION] = text, number, places[at(word)]
                row[START] = scanned.word_offsets[at(word)] - base
                row[END] = span_end(entries, scanned, word) - base
                count += 1
    return count

"""What one word says about its language: kernels over the table that `table` describes."""

from typing import NamedTuple

from trigram_index.base.types import Int8s, Int16s, Int64s, Integers, UInt32s
from trigram_index.jit.kernels import at, int64, prefetch, step
from trigram_index.jit.lanes import BYTE_LANES, LANES, add_bytes, equal, first_of, load
from trigram_index.text.alphabet import BLANK
from trigram_index.text.words import hash_letters, mix

# Log probabilities are fixed-point numbers, with this many units to a nat.
NAT = 8
WORD_FLOOR = -18 * NAT
UNSEEN_LETTER = -14 * NAT
LONGEST_NGRAM = 5
LONGEST_WORD = 40
MOST_NGRAMS = (LONGEST_WORD + 2) * LONGEST_NGRAM
NGRAM_SEED = 0x13198A2E03707344

BUCKETS = 1 << 20
CHECK_BITS, CHECK_SHIFT = 14, 18
IS_ROW = 1 << 17
COLUMN_SHIFT = 8
MOST_COLUMNS = IS_ROW >> COLUMN_SHIFT
_KEY_SHIFT, _KEY_MASK = 30, (BUCKETS << CHECK_BITS) - 1


class Weights(NamedTuple):
    starts: UInt32s  # of each bucket's entries
    entries: UInt32s
    rows: Int8s
    novelty: Int16s  # by column


@step
def key_of(state: int) -> int:
    return state >> _KEY_SHIFT & _KEY_MASK


@step
def word_key(letters: UInt32s, start: int, end: int) -> int:
    return key_of(hash_letters(letters, start, end))


@step
def padded_letter(letters: UInt32s, start: int, end: int, position: int) -> int:
    return int64(letters[at(position)]) if start <= position < end else BLANK


@step
def prefetch_entries(table: Weights, keys: Int64s, first: int, last: int) -> None:
    """Overlap the cache misses of several look-ups, which otherwise take most of their time."""
    for index in range(first, last):
        start = int64(table.starts[at(keys[at(index)] >> CHECK_BITS)])
        prefetch(table.entries, start)
        prefetch(table.entries, start + LANES - 1)


@step
def add_weights(table: Weights, key: int, factor: int, scores: Integers) -> int:
    """Add a key's weights to `scores`, and return the greatest of them."""
    return finish_adding(table, begin_adding(table, key, factor, scores), factor, scores)


@step
def begin_adding(table: Weights, key: int, factor: int, scores: Integers) -> int:
    """The first half of `add_weights`. A key's row is only fetched, and returned as `~row`."""
    bucket, check = key >> CHECK_BITS, key & ((1 << CHECK_BITS) - 1)
    greatest, stop = 0, int64(table.starts[at(bucket + 1)])
    for first in range(int64(table.starts[at(bucket)]), stop, LANES):
        in_bucket = (1 << min(stop - first, LANES)) - 1
        matches = in_bucket & equal(load(table.entries, first, in_bucket) >> CHECK_SHIFT, check)
        while matches:
            entry = int64(table.entries[at(first + first_of(matches))])
            matches &= matches - 1
            if entry & IS_ROW:
                row, width = entry & (IS_ROW - 1), table.rows.shape[1]
                prefetch(table.rows, row * width)
                prefetch(table.rows, row * width + width // 2)
                prefetch(table.rows, row * width + width - 1)
                return ~row
            weight = ((entry & 0xFF) ^ 0x80) - 0x80
            scores[at(entry >> COLUMN_SHIFT & (MOST_COLUMNS - 1))] += factor * weight
            greatest = max(greatest, weight)
    return greatest


@step
def finish_adding(table: Weights, begun: int, factor: int, scores: Integers) -> int:
    """The second half. Other keys can be begun in between, while the row is on its way."""
    return begun if begun >= 0 else _add_row(table.rows[at(~begun)], factor, scores)


@step
def _add_row(row: Int8s, factor: int, scores: Integers) -> int:
    greatest = -128
    for column in range(0, len(row), BYTE_LANES):
        greatest = max(greatest, add_bytes(scores, row, column, factor))
    return greatest


@step
def spell(
    table: Weights, letters: UInt32s, start: int, end: int, keys: Int64s, spelt: Int16s
) -> None:
    """Write to `spelt` the word's log probability under each column's letter n-gram model.

    It is relative to that of a word of the same length whose letters were never seen.
    """
    count = 0
    for first in range(start - 1, end):
        state = NGRAM_SEED
        for last in range(first, min(first + LONGEST_NGRAM, end + 1)):
            state = mix(state, padded_letter(letters, start, end, last))
            keys[at(count)] = key_of(state)
            prefetch(table.starts, keys[at(count)] >> CHECK_BITS)
            count += last >= start  # The blank alone is part of `novelty`.
    prefetch_entries(table, keys, 0, count)
    for column in range(len(table.novelty)):
        spelt[at(column)] = table.novelty[at(column)]
    rows = 0
    for index in range(count):
        begun = keys[at(rows)] = begin_adding(table, keys[at(index)], 1, spelt)
        rows += begun < 0
    for index in range(rows):
        finish_adding(table, keys[at(index)], 1, spelt)

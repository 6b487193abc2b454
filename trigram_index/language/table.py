"""The language table: one hashed map from words and letter n-grams to weights by language.

Weights are signed bytes, in eighths of a nat. A word's weight is its log probability above
`WORD_FLOOR`. The weights of all its n-grams sum to its log probability under the language's
spelling model (see `training`).

A key has 34 bits: 20 pick a bucket, and 14 are kept in the bucket's 32-bit entries as a check.

    check:14 | 0 | column:9 | weight:8      "the" weighs 120 in column 27
    check:14 | 1 | row:17                   a key that many languages have: see rows[row]

The file (see `archive`) holds each bucket's size, the entries as four planes of bytes, which
compress better, the rows, and four numbers for each column. Its header names the columns: a
language, or a language and a further script, as in ``sr-Latn``.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from trigram_index.base.archive import Format, Saved, require
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Bools, Int8s, Int16s, Int64s, Integers, StrPath, UInt32s
from trigram_index.jit.kernels import at, int64, prefetch, step
from trigram_index.jit.lanes import BYTE_LANES, LANES, add_bytes, equal, first_of, load
from trigram_index.text.alphabet import BLANK
from trigram_index.text.words import hash_letters, mix

FORMAT = Format("language table", 1)
SHIPPED = Path(__file__).with_name("table.npz")
_FEWEST_IN_A_ROW = 12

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

Range = tuple[int, int]  # a start and a stop, of characters, letters or words


class Weights(NamedTuple):
    starts: UInt32s  # of each bucket's entries
    entries: UInt32s
    rows: Int8s
    novelty: Int16s  # by column


class Cells(NamedTuple):
    """A table's weights, one for each key and column."""

    keys: Int64s
    columns: Integers
    weights: Int8s

    @classmethod
    def joined(cls, parts: "list[Cells]") -> "Cells":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, chosen: Bools | Integers) -> "Cells":
        return Cells(self.keys[chosen], self.columns[chosen], self.weights[chosen])


class Column(NamedTuple):
    name: str
    novelty: int  # the weight of a word being unlisted, and of its end
    familiarity: int  # the mean weight of the words in the language's running text
    gaps: int  # the mean weight that its words lose by being unlisted
    prior: int


class LanguageTable(Saved):
    """The word and letter n-gram weights by which `TableIdentifier` tells languages apart.

    `train_language_table` makes one, and `shipped` returns the default.
    """

    def __init__(
        self, columns: list[Column], starts: UInt32s, entries: UInt32s, rows: Int8s
    ) -> None:
        self.columns = columns
        self.languages = sorted({column.name.partition("-")[0] for column in columns})
        novelty = np.zeros(rows.shape[1], np.int16)
        novelty[: len(columns)] = [column.novelty for column in columns]
        self.weights = Weights(starts, entries, rows, novelty)

    @classmethod
    def from_cells(cls, columns: list[Column], cells: Cells) -> Self:
        """Build the hash table from a weight for each key and column."""
        if len(columns) > MOST_COLUMNS:
            raise TrigramError(f"a language table holds at most {MOST_COLUMNS} languages")
        keys, numbers, weights = cells.where(np.argsort(cells.keys * MOST_COLUMNS + cells.columns))
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        widest = np.argsort(-counts, kind="stable")[:IS_ROW]
        dense = np.sort(widest[counts[widest] >= _FEWEST_IN_A_ROW])
        row_of_key = np.full(len(firsts), -1)
        row_of_key[dense] = np.arange(len(dense))
        row = np.repeat(row_of_key, counts)
        rows = np.zeros((len(dense), -(-len(columns) // BYTE_LANES) * BYTE_LANES), np.int8)
        kept = row < 0
        rows[row[~kept], numbers[~kept]] = weights[~kept]
        single = numbers.astype(np.int64) << COLUMN_SHIFT | weights.view(np.uint8)
        payload = np.where(kept, single, IS_ROW | row)
        kept[firsts] = True
        entries = (keys << CHECK_SHIFT | payload)[kept].astype(np.uint32)
        sizes = np.bincount(keys[kept] >> CHECK_BITS, minlength=BUCKETS)
        return cls(columns, _starts(sizes), entries, rows)

    def cells(self) -> Cells:
        """All the weights in coordinate form: the inverse of `from_cells`."""
        starts, entries, rows, _ = self.weights
        buckets = np.repeat(np.arange(BUCKETS), np.diff(starts))
        keys = buckets << CHECK_BITS | entries >> CHECK_SHIFT
        payloads = entries & (IS_ROW - 1)
        single = Cells(keys, (payloads >> COLUMN_SHIFT).astype(np.int16), payloads.astype(np.int8))
        is_row = entries & IS_ROW != 0
        row, column = np.nonzero(rows)
        shared = Cells(keys[is_row][row], column.astype(np.int16), rows[row, column])
        return Cells.joined([single.where(~is_row), shared])

    def to_bytes(self) -> bytes:
        """The contents of the file that `save` writes."""
        starts, entries, rows, _ = self.weights
        planes = entries.astype("<u4").view(np.uint8).reshape(-1, 4).T.copy()
        sizes = np.diff(starts)
        sizes = sizes.astype(np.min_scalar_type(sizes.max()))
        arrays = {"sizes": sizes, "planes": planes, "rows": rows}
        return FORMAT.pack({"columns": self.columns}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "language table") -> Self:
        """Read what `to_bytes` returned. Errors call the data `name`."""
        with FORMAT.unpack(data, name) as (header, arrays):
            columns = [Column(*column) for column in header["columns"]]
            entries = np.stack(list(arrays["planes"]), axis=1).view("<u4").ravel()
            starts, rows = _starts(arrays["sizes"]), arrays["rows"]
            require(len(starts) == BUCKETS + 1 and starts[-1] == len(entries), "buckets")
            last_row = np.max(entries & (2 * IS_ROW - 1), initial=0)
            require(last_row < IS_ROW + len(rows) and rows.shape[1] <= MOST_COLUMNS, "rows")
            require(rows.shape[1] % BYTE_LANES == 0, "rows")
            return cls(columns, starts, entries, rows)

    @staticmethod
    @cache
    def shipped() -> "LanguageTable":
        """The table that comes with the package, loaded once."""
        return LanguageTable.load(SHIPPED)


def _starts(sizes: Integers) -> UInt32s:
    starts = np.zeros(len(sizes) + 1, np.uint32)
    np.cumsum(sizes, out=starts[1:], dtype=np.uint32)
    return starts


@step
def key_of(state: int) -> int:
    return state >> _KEY_SHIFT & _KEY_MASK


@step
def word_key(letters: UInt32s, start: int, end: int) -> int:
    return key_of(hash_letters(letters, start, end))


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
    if begun >= 0:
        return begun
    row, greatest = table.rows[at(~begun)], -128
    for column in range(0, len(row), BYTE_LANES):
        greatest = max(greatest, add_bytes(scores, row, column, factor))
    return greatest


@step
def spell(table: Weights, letters: UInt32s, word: Range, keys: Int64s, spelt: Int16s) -> None:
    """Write to `spelt` the word's log probability under each column's letter n-gram model.

    It is relative to that of a word of the same length whose letters were never seen.
    """
    (start, end), count = word, 0
    for first in range(start - 1, end):
        state = NGRAM_SEED
        for last in range(first, min(first + LONGEST_NGRAM, end + 1)):
            state = mix(state, int64(letters[at(last)]) if start <= last < end else BLANK)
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

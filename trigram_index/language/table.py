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
from trigram_index.base.types import Bools, Int8s, Int64s, Integers, StrPath, UInt32s
from trigram_index.jit.lanes import BYTE_LANES
from trigram_index.language.scoring import (
    BUCKETS,
    CHECK_BITS,
    CHECK_SHIFT,
    COLUMN_SHIFT,
    IS_ROW,
    MOST_COLUMNS,
    Weights,
)

FORMAT = Format("language table", 1)
SHIPPED = Path(__file__).with_name("table.npz")
_FEWEST_IN_A_ROW = 12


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
        payload = np.where(
            kept, numbers.astype(np.int64) << COLUMN_SHIFT | weights.view(np.uint8), IS_ROW | row
        )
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

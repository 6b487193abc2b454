"""How a `Numbers` field lies in a segment.

Its part is named with its decimals, as in ``price numbers 2``, since Whoosh gives a codec no
schema. The part holds integers, which the engine narrows: a count of the last decimal's units,
plus 1 unless it is negative, so that 0 can stand for none. With two decimals:

    value   NaN   0   0.87   -0.05
    code      0   1     88      -5
"""

import math
from functools import cache

import numpy as np
from whoosh import columns, fields

from trigram_index.base.types import AnyArray, Float64s
from trigram_index.engine.segment import Segment
from whoosh_trigram.codec.values import field_of

MISSING = 0
_NUMBERS = " numbers "


def part_of(schema: fields.Schema, name: str) -> str:
    return f"{name}{_NUMBERS}{schema[name].decimals}"


def number_parts(segment: Segment) -> dict[str, str]:
    """The part of each `Numbers` field that a segment has."""
    return {field_of(part): part for part in segment.names("numbers") if _NUMBERS in part}


def to_codes(part: str, values: Float64s) -> Float64s:
    units = np.rint(values * _scale(part))
    return np.where(np.isnan(units), MISSING, units + (units >= 0))


def from_codes(part: str, codes: AnyArray) -> Float64s:
    units = codes.astype(np.float64) - (codes > 0)
    return np.where(codes == MISSING, np.nan, units / _scale(part))


def number_value(segment: Segment, part: str, document: int) -> float | None:
    codes = segment.numbers(part)
    code: float = MISSING if codes is None else codes.item(document)
    return None if code == MISSING else (code - (code > 0)) / _scale(part)


@cache
def _scale(part: str) -> float:
    return math.pow(10, int(part.rpartition(" ")[2]))


class NumbersReader(columns.ColumnReader):
    """The field as Whoosh's column, where infinity stands for none, since NaN has no order."""

    def __init__(self, segment: Segment, part: str) -> None:
        self._segment, self._part, self._doccount, self._sign = segment, part, segment.size, 1

    def __getitem__(self, docnum: int) -> float:
        value = number_value(self._segment, self._part, docnum)
        return math.inf if value is None else value

    def sort_key(self, docnum: int) -> float:
        return self._sign * self[docnum]

    def set_reverse(self) -> None:
        self._sign = -1

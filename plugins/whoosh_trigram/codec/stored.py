"""A segment's stored values, whichever kind of part holds each field.

A `Numbers` field's part is named with its decimals, as in ``price numbers 2``, since Whoosh gives a
codec no schema. The part holds integers, which the engine narrows: a count of the last decimal's
units, plus 1 unless it is negative, so that 0 can stand for none. With two decimals::

    value   NaN   0   0.87   -0.05
    code      0   1     88      -5
"""

import math
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import cache, cached_property, lru_cache, partial

import numpy as np
from whoosh import columns, fields

from trigram_index.base.types import AnyArray, Float64s
from trigram_index.engine.segment import Segment
from whoosh_trigram.codec.values import POOLED, STORED, decoded, field_of, from_cell, value_of

MISSING = 0
_NUMBERS = " numbers "
# Gives a document's value in one field, or None.
Reader = Callable[[int], object]
_REMEMBERED_LISTS = 1024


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


class StoredValues(dict[str, Reader | None]):
    """Each field's `Reader`, which is made when it is first needed. None is for no values."""

    def __init__(self, segment: Segment) -> None:
        self._segment, self.numbers = segment, number_parts(segment)
        self._pools = [field_of(part) for part in segment.names("values") if part.endswith(POOLED)]

    def __missing__(self, field: str) -> Reader | None:
        return self.setdefault(field, self._reader(field))

    def _reader(self, field: str) -> Reader | None:
        own = self._own_reader(field)
        if not any(fnmatchcase(field, pattern) for pattern in self._pools):
            return own

        def read(document: int) -> object:
            value = own and own(document)  # It has its own part wherever it went by name.
            return self._pooled(document).get(field) if value is None else value

        return read

    def _pooled(self, document: int) -> dict[str, object]:
        pools = (value_of(self._segment, pattern + POOLED, document) for pattern in self._pools)
        cells = (cell for pool in pools if isinstance(pool, dict) for cell in pool.items())
        return {field: from_cell(cell) for field, cell in cells}

    def _own_reader(self, field: str) -> Reader | None:
        if (values := self._segment.values(field + STORED)) is not None:
            return lambda document: decoded(values[document])
        if field in self.numbers:
            return partial(number_value, self._segment, self.numbers[field])
        if (column := self._segment.labels(field)) is None:
            return None
        code_of, list_at = column.codes.item, lru_cache(_REMEMBERED_LISTS)(column.list_at)
        if column.single:
            return lambda document: (list_at(code_of(document)) or (None,))[0]
        return lambda document: list(list_at(code_of(document)))

    @cached_property
    def _fields(self) -> list[str]:
        stored = (field_of(part) for part in self._segment.names("values") if part.endswith(STORED))
        return [*stored, *self._segment.names("labels"), *self.numbers]

    def of_document(self, document: int, fields: Iterable[str] | None = None) -> dict[str, object]:
        """The values that it has in some fields, or in all."""
        values = {
            field: value
            for field in (self._fields if fields is None else fields)
            if (read := self[field]) and (value := read(document)) is not None
        }
        return values | self._pooled(document) if fields is None and self._pools else values

"""Several labels in one cell of a table.

Semicolons part them. A comma does only if every part is a known category or stands alone in
another row, so that "Food, drink" survives.

>>> column = LabelColumn(["bill", "trip", "bill, trip", "Food, drink; trip"])
>>> column.labels("bill, trip"), column.labels("Food, drink; trip")
(['bill', 'trip'], ['Food, drink', 'trip'])
"""

import re
from collections.abc import Iterable, Sequence, Set
from functools import cached_property

from trigram_index.base.document import category_key, category_names

SEPARATOR = "; "
# What makes a spreadsheet compute a cell, or change it into a number or a date. Our CSV has an
# apostrophe before such a cell.
NOT_TEXT = re.compile(r"\s*[=+\-@＝＋－＠]|0\d+$|\d{12,}$|\d+[eE]\d+$|\d+[-/]\d+([-/]\d+)?$")
_MOST_COMMAS = 4  # inside one label of a list that commas part


class CellLabels(list[str]):
    """The labels of a cell that has a separator. It keeps the cell, for those who know more."""

    cell: str
    alone: Set[str]  # the `category_key` of whatever stands alone in its column


class LabelColumn:
    """Reads a column's cells, each by the evidence of them all."""

    def __init__(self, cells: Iterable[str]) -> None:
        self._cells = cells  # They are read only if one has a separator.

    @cached_property
    def _alone(self) -> Set[str]:
        pieces = (piece for cell in set(self._cells) for piece in _unguarded(cell).split(";"))
        return keys_of(category_names(list(pieces)))

    def labels(self, cell: str) -> list[str]:
        cell = _unguarded(cell)
        if "," not in cell and ";" not in cell:
            return category_names(cell)
        labels = CellLabels(_parted(cell, self._alone, frozenset()))
        labels.cell, labels.alone = cell, self._alone
        return labels


def keys_of(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(category_key, names))


def labels_knowing(categories: Sequence[str], known: Set[str]) -> list[str]:
    """A document's labels, given the `keys_of` known categories. Only a table's cell is parted."""
    if isinstance(categories, CellLabels):
        return _parted(categories.cell, categories.alone, known)
    return category_names(categories)


def _unguarded(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and NOT_TEXT.match(cell, 1) else cell


def _parted(cell: str, alone: Set[str], known: Set[str]) -> list[str]:
    if category_key(cell) in known:
        return [cell]
    pieces = category_names(cell.split(";"))
    return category_names([name for one in pieces for name in _at_commas(one, alone, known)])


def _at_commas(piece: str, alone: Set[str], known: Set[str]) -> list[str]:
    """Word segmentation by dynamic programming, since a label may have commas of its own."""
    if category_key(piece) in known:
        return [piece]
    parts = piece.split(",")
    readings: dict[int, list[str]] = {0: []}  # by how many parts they cover
    for end in range(1, len(parts) + 1):
        for start in reversed(range(max(end - 1 - _MOST_COMMAS, 0), end)):
            name = ",".join(parts[start:end]).strip()
            key = category_key(name)
            if start in readings and (key in alone or key in known):
                readings[end] = category_names([*readings[start], name])
                break
    return readings.get(len(parts), [piece])

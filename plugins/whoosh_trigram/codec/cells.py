"""A checked document as a row of cells, and a batch of such rows as columns.

Most cells' keys are a field's name and a suffix: one of those below, or of those in `values`. A
cell for a part of stored values is a text, or an `encoded` value.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

TEXT = " text"  # of a tagged field
TOKENS = " tokens"  # `Tokens`, in place of that text
TERMS = " terms"  # of any other field: a list of `Item`s, or an id's one term as a text
LABELS, NUMBER = " labels", " number"
GIVEN_LANGUAGE, GIVEN_CATEGORIES = "_language", "_categories"
# A writer takes the next three as fields. The first has `Document.margins`.
MARGINS = "_margins"
# The values of the tag fields, for a document that is added again and keeps its tags.
KEPT_TAGS = "_kept_tags"
# The categories that a user gave it, for a document that is tagged afresh.
CORRECTED = "_corrected"

# As Whoosh's `FieldType.index` yields them: term, frequency, weight, value.
Item = tuple[bytes, int, float, bytes]


@lru_cache(maxsize=256)
def _shared(keys: tuple[str, ...]) -> tuple[str, ...]:
    """One object for all the drafts that have the same keys."""
    return keys


class Draft(NamedTuple):
    """A document that is sure to index. Its untagged fields are analysed already."""

    keys: tuple[str, ...]
    cells: tuple[Any, ...]
    size: int  # what it costs in memory, in characters of text

    @classmethod
    def of(cls, cells: Mapping[str, Any], size: int) -> "Draft":
        # This takes a third as long as the class's own constructor.
        return tuple.__new__(cls, (_shared(tuple(cells)), tuple(cells.values()), size))

    def get(self, key: str) -> Any:
        return self.cells[self.keys.index(key)] if key in self.keys else None

    def joined(self, other: "Draft") -> "Draft":
        """With the cells of other fields."""
        keys = _shared(self.keys + other.keys)
        return tuple.__new__(Draft, (keys, self.cells + other.cells, self.size + other.size))

    def updated(self, cells: Mapping[str, Any]) -> "Draft":
        return Draft.of({**dict(zip(self.keys, self.cells, strict=True)), **cells}, self.size)


class Columns:
    """Some drafts' cells, by key. A key that few of them have costs only as much as those."""

    def __init__(self, drafts: Sequence[Draft]) -> None:
        self.size, self.sizes = len(drafts), [draft.size for draft in drafts]
        alike: dict[int, list[int]] = {}
        for row, draft in enumerate(drafts):
            alike.setdefault(id(draft.keys), []).append(row)
        self._pieces: dict[str, list[tuple[list[int], list[Any]]]] = {}
        for rows in alike.values():
            keys = drafts[rows[0]].keys
            cells = list(chain.from_iterable([drafts[row].cells for row in rows]))
            for place, key in enumerate(keys):
                self._pieces.setdefault(key, []).append((rows, cells[place :: len(keys)]))

    def fields(self, suffix: str) -> list[str]:
        """The fields that have a cell with a suffix, in order."""
        return sorted(key.removesuffix(suffix) for key in self._pieces if key.endswith(suffix))

    def __contains__(self, key: str) -> bool:
        return key in self._pieces

    def sparse(self, key: str) -> tuple[Sequence[int], Sequence[Any]]:
        """The ascending rows that have a key, and their cells."""
        if len(pieces := self._pieces.get(key, [([], [])])) == 1:
            return pieces[0]
        cells = {row: cell for piece in pieces for row, cell in zip(*piece, strict=True)}
        return (rows := sorted(cells)), [cells[row] for row in rows]

    def items(self, key: str) -> Iterable[tuple[int, Any]]:
        return zip(*self.sparse(key), strict=True)

    def dense(self, key: str, default: object = None) -> Sequence[Any]:
        """A cell for every row."""
        pieces = self._pieces.get(key, [])
        if pieces and len(pieces[0][0]) == self.size:
            return pieces[0][1]
        cells = [default] * self.size
        for piece in pieces:
            for row, cell in zip(*piece, strict=True):
                cells[row] = cell
        return cells

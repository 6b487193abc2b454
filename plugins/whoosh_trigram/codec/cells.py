"""A checked document as a row of cells, and a batch of such rows as columns.

Most cells' keys are a field's name and a suffix: one of those below, or of those in `values`. A
cell for a part of stored values is a text, or an `encoded` value.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

TEXT = " text"  # of a tagged field
TOKENS = " tokens"  # `Tokens`, in place of that text
TERMS = " terms"  # of any other field: a list of `Item`s, or an id's one term as a text
LABELS, NUMBER = " labels", " number"
GIVEN_LANGUAGE, GIVEN_CATEGORIES = "_language", "_categories"
SIZE = "_size"  # what the document costs in memory, in characters of text
# A writer takes the next three as fields. The first has `Document.margins`.
MARGINS = "_margins"
# The values of the tag fields, for a document that is added again and keeps its tags.
KEPT_TAGS = "_kept_tags"
# The categories that a user gave it, for a document that is tagged afresh.
CORRECTED = "_corrected"

# As Whoosh's `FieldType.index` yields them: term, frequency, weight, value.
Item = tuple[bytes, int, float, bytes]
# A document that is sure to index. Its untagged fields are analysed already.
Draft = dict[str, Any]


class Columns:
    """Some drafts' cells, by key. A key that few of them have costs only as much as those.

    It is read only once all are added.
    """

    def __init__(self, drafts: Iterable[Draft] = ()) -> None:
        self.size = 0
        # For the drafts that have the same keys: their rows, and their cells end to end.
        self._alike: dict[tuple[str, ...], tuple[list[int], list[Any]]] = {}
        for draft in drafts:
            self.add(draft)

    def add(self, draft: Draft) -> None:
        rows, cells = self._alike.get(keys := tuple(draft)) or self._alike.setdefault(
            keys, ([], [])
        )
        rows.append(self.size)
        cells += draft.values()
        self.size += 1

    @cached_property
    def _pieces(self) -> dict[str, list[tuple[list[int], list[Any]]]]:
        pieces: dict[str, list[tuple[list[int], list[Any]]]] = {}
        for keys, (rows, cells) in self._alike.items():
            for place, key in enumerate(keys):
                pieces.setdefault(key, []).append((rows, cells[place :: len(keys)]))
        return pieces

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

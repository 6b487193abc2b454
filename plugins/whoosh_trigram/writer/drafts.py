"""Checking a document before a writer takes it, so that a bad one leaves the writer as it was.

A checked document is a draft: a row of cells. A batch holds such rows as columns. Most cells' keys
are a field's name and a suffix: one of those below, or of those in `codec.values`. A cell for a
part of stored values is a text, or an `encoded` value.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from numbers import Real
from operator import methodcaller
from typing import Any, NamedTuple

from whoosh import fields
from whoosh.analysis import IDTokenizer
from whoosh.formats import Existence, Format

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.engine.labels import LabelList
from trigram_index.readers.label_cells import CellLabels
from trigram_index.text.scan import MOST_CHARACTERS
from whoosh_trigram import schema as schemas
from whoosh_trigram.codec.values import BOOST, COLUMN, STORED, VECTOR, encoded, to_cell
from whoosh_trigram.migrations.segments import Item
from whoosh_trigram.schema import CONFIDENCES, ORIGIN, Labels, Numbers, Spellings, TaggedText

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

# A document that is sure to index. Its untagged fields are analysed already.
Draft = dict[str, Any]
_Cells = tuple[list[int], list[Any]]  # some ascending rows, and their cells

# What a document and a posting cost in memory, in characters of text.
_DOCUMENT_SIZE, _ITEM_SIZE = 64, 16
_REMEMBERED_LAYOUTS, _REMEMBERED_LABELS = 256, 4096
_GREATEST_NUMBER = 2.0**53  # Past it, a float skips integers.


class Columns:
    """Some drafts' cells, by key. A key that few of them have costs only as much as those.

    It is read only once all are added.
    """

    def __init__(self, drafts: Iterable[Draft] = ()) -> None:
        self.size = 0
        # For the drafts that have the same keys: their rows, and their cells end to end.
        self._alike: dict[tuple[str, ...], _Cells] = {}
        for draft in drafts:
            self.add(draft)

    def add(self, draft: Draft) -> None:
        keys = tuple(draft)
        rows, cells = self._alike.get(keys) or self._alike.setdefault(keys, ([], []))
        rows.append(self.size)
        cells += draft.values()
        self.size += 1

    @cached_property
    def _pieces(self) -> dict[str, list[_Cells]]:
        pieces: dict[str, list[_Cells]] = {}
        for keys, (rows, cells) in self._alike.items():
            for place, key in enumerate(keys):
                pieces.setdefault(key, []).append((rows, cells[place :: len(keys)]))
        return pieces

    def fields(self, suffix: str) -> list[str]:
        """The fields that have a cell with a suffix, in order."""
        return sorted(key.removesuffix(suffix) for key in self._pieces if key.endswith(suffix))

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
        return self._over([default] * self.size, key)

    def fill(self, key: str, cells: list[object]) -> None:
        """Give a key to all rows. Those that have it, as from another segment, keep their own."""
        self._pieces[key] = [(list(range(self.size)), self._over(cells, key))]

    def _over(self, cells: list[object], key: str) -> list[object]:
        for piece in self._pieces.get(key, ()):
            for row, cell in zip(*piece, strict=True):
                cells[row] = cell
        return cells


class _Step(NamedTuple):
    """How one of a document's values gives one cell.

    It is skipped if the document's value for `name` or for `source` is None.
    """

    name: str
    source: str  # such as ``_stored_title``, if the cell is not made from the field's own value
    key: str
    convert: Callable[..., Any]
    has_size: bool = False


class Drafter:
    def __init__(self, schema: fields.Schema) -> None:
        self.schema = schema
        self.tagged, self.tag_fields = schemas.tagged_fields(schema), schemas.tag_fields(schema)
        self.unique = [name for name, field in schema.items() if field.unique]
        self._layout = lru_cache(_REMEMBERED_LAYOUTS)(self._all_steps)

    def draft(self, given: Mapping[str, object], shared: Draft | None = None) -> Draft:
        """`shared` is the draft of other fields, which many documents have alike."""
        cells = shared.copy() if shared else {}
        size = cells.get(SIZE, _DOCUMENT_SIZE)
        for name, source, key, convert, has_size in self._layout(tuple(given)):
            if (value := given[source]) is not None and (source is name or given[name] is not None):
                cells[key] = cell = convert(value)
                if has_size:
                    size += _ITEM_SIZE * len(cell) if type(cell) is list else len(cell)
        cells[SIZE] = size
        return cells

    def keys(self, given: Mapping[str, object]) -> list[tuple[str, bytes]]:
        """The terms that identify a document."""
        names = (name for name in self.unique if given.get(name) is not None)
        return [(name, self.schema[name].to_bytes(given[name])) for name in names]

    def _all_steps(self, names: tuple[str, ...]) -> list[_Step]:
        return [step for name in names for step in self._steps(name, names)]

    def _steps(self, name: str, names: tuple[str, ...]) -> Iterator[_Step]:
        step = partial(_Step, name, name)
        if name == KEPT_TAGS:
            yield step(name, _kept_tags)
            yield from (step(n + NUMBER, methodcaller("get", n, math.nan)) for n in CONFIDENCES)
        elif name in (MARGINS, CORRECTED):
            yield step(name, tuple if name == MARGINS else _labels)
        elif name == self.tag_fields.language:
            yield step(GIVEN_LANGUAGE, supplied_language)
        elif name == self.tag_fields.category:
            yield step(GIVEN_CATEGORIES, _given_labels)
        elif not name.startswith("_") and name != ORIGIN:  # The writer fills the origins itself.
            yield from self._field_steps(name, names)

    def _field_steps(self, name: str, names: tuple[str, ...]) -> Iterator[_Step]:
        if name not in self.schema:
            raise fields.UnknownFieldError(f"No field named {name!r} in {self.schema}")
        kind, step = self.schema[name], partial(_Step, name, name)
        if isinstance(kind, Spellings):
            raise TrigramError(f"the writer fills {name!r} itself")
        if isinstance(kind, TaggedText) and name not in self.tagged:
            raise TrigramError(f"{name!r}: a TaggedText field needs a name, not a pattern")
        if isinstance(kind, Labels):
            yield step(name + LABELS, _labels)
            return
        if isinstance(kind, Numbers):
            if name not in CONFIDENCES:  # The writer fills those too.
                yield step(name + NUMBER, partial(_number, name))
            return
        for boost in ("_boost", f"_{name}_boost"):  # The last that is given wins.
            if boost in names:
                yield _Step(name, boost, name + BOOST, _boost)
        if name in self.tagged:
            yield step(name + TEXT, partial(_text, name), True)
        elif kind.indexed:
            yield step(name + TERMS, partial(_id_or_items if _is_id(kind) else _items, kind), True)
        if name not in self.tagged and kind.separate_spelling():
            yield step(kind.spelling_fieldname(name) + TERMS, partial(_spellings, kind), True)
        if name not in self.tagged and kind.vector:  # A tagged field's waits for its language.
            yield step(name + VECTOR, partial(encoded_vector, kind.vector, kind.analyzer))
        shown = other if (other := f"_stored_{name}") in names else name
        is_counted = shown is name and (name in self.tagged or _is_id(kind))
        if kind.stored:
            yield _Step(name, shown, name + STORED, to_cell, not is_counted)
        if kind.column_type:
            yield _Step(name, shown, name + COLUMN, partial(_column_value, kind), True)


def encoded_vector(form: Format, analyzer: Callable[..., object], value: object) -> bytes:
    items = form.word_values(value, analyzer, mode="index")
    return encoded(sorted((text, weight, data) for text, _, weight, data in items) or None)


def _column_value(kind: fields.FieldType, value: object) -> bytes:
    return encoded(kind.to_column_value(value))


def _labels(value: object) -> LabelList:
    one = value[0] if type(value) is list and len(value) == 1 else value
    return _one_label(one) if type(one) is str else _checked_labels(value)


def _given_labels(value: object) -> Sequence[str]:
    """A table's cell is parted later, when the model's categories are known."""
    labels = _labels(value)
    return value if isinstance(value, CellLabels) else labels


def _checked_labels(value: object) -> LabelList:
    names = category_names(value)
    "".join(names).encode()  # It raises for a lone surrogate, which no segment can hold.
    return tuple(names)


_one_label = lru_cache(_REMEMBERED_LABELS)(_checked_labels)


def _kept_tags(tags: Mapping[str, object]) -> dict[str, LabelList]:
    return {tag: _labels(tags[tag]) for tag in (schemas.LANGUAGE, schemas.CATEGORY, ORIGIN)}


def _number(name: str, value: object) -> float:
    if not isinstance(value, (int, Real)) or abs(number := float(value)) > _GREATEST_NUMBER:
        raise TrigramError(f"the field {name!r} takes a number within ±2**53, not {value!r}")
    return number


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        if not isinstance(value, list | tuple) or not all(isinstance(one, str) for one in value):
            raise TrigramError(f"the field {name!r} takes a str, not {type(value).__name__}")
        value = " ".join(value)  # Whoosh takes a list of words for a text.
    if len(value) >= MOST_CHARACTERS:
        raise TrigramError(f"the field {name!r} takes fewer than {MOST_CHARACTERS:,} characters")
    return value


def _boost(value: str | float) -> float:
    if not math.isfinite(boost := float(value)):
        raise TrigramError(f"a boost must be a finite number, not {boost}")
    return boost


def _is_id(kind: fields.FieldType) -> bool:
    """Whether a field's one term is its value."""
    plain = type(kind) is fields.ID and type(kind.analyzer) is IDTokenizer and kind.indexed
    return plain and type(kind.format) is Existence and kind.format.field_boost == 1


def _id_or_items(kind: fields.FieldType, value: object) -> str | list[Item]:
    if type(value) is str and (value.isascii() or value.encode()):  # That refuses a surrogate.
        return value
    return _items(kind, value)


def _items(kind: fields.FieldType, value: object) -> list[Item]:
    # A list of numbers gives some terms twice.
    return list({item[0]: item for item in kind.index(value)}.values())


def _spellings(kind: fields.FieldType, value: object) -> list[Item]:
    return [(word.encode(), 0, 1.0, (1).to_bytes(4)) for word in kind.spellable_words(value)]

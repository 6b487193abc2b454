"""Checking a document before a writer takes it, so that a bad one leaves the writer as it was."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from numbers import Real
from typing import Any, NamedTuple

from whoosh import fields
from whoosh.analysis import IDTokenizer
from whoosh.formats import Existence

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.engine.labels import LabelList
from trigram_index.readers.label_cells import CellLabels
from trigram_index.text.scan import MOST_CHARACTERS
from whoosh_trigram.codec.cells import (
    CORRECTED,
    GIVEN_CATEGORIES,
    GIVEN_LANGUAGE,
    KEPT_TAGS,
    LABELS,
    MARGINS,
    NUMBER,
    SIZE,
    TERMS,
    TEXT,
    Draft,
    Item,
)
from whoosh_trigram.codec.values import BOOST, COLUMN, STORED, VECTOR, encoded, to_cell
from whoosh_trigram.codec.vectors import vector_of
from whoosh_trigram.schema import (
    CATEGORY,
    CONFIDENCES,
    LANGUAGE,
    ORIGIN,
    Labels,
    Numbers,
    Spellings,
    TaggedText,
    tag_fields,
    tagged_fields,
)

# What a document and a posting cost in memory, in characters of text.
_DOCUMENT_SIZE, _ITEM_SIZE = 64, 16
_REMEMBERED_LAYOUTS, _REMEMBERED_LABELS = 256, 4096
_GREATEST_NUMBER = 2.0**53  # Past it, a float skips integers.


class _Step(NamedTuple):
    """How one of a document's values gives one cell.

    It is skipped if the document's value for `name` or for `source` is None.
    """

    name: str
    source: str  # such as ``_stored_title``, if the cell is not made from the field's own value
    key: str
    convert: Callable[[Any], Any]
    has_size: bool = False


class Drafter:
    def __init__(self, schema: fields.Schema) -> None:
        self.schema = schema
        self.tagged, self.tag_fields = tagged_fields(schema), tag_fields(schema)
        self.unique = [name for name, field in schema.items() if field.unique]
        self._layouts: dict[tuple[str, ...], list[_Step]] = {}

    def draft(self, given: Mapping[str, Any], shared: Draft | None = None) -> Draft:
        """`shared` is the draft of other fields, which many documents have alike."""
        cells = shared.copy() if shared else {}
        size = cells.get(SIZE, _DOCUMENT_SIZE)
        steps = self._layouts.get(names := tuple(given)) or self._layout(names)
        for name, source, key, convert, has_size in steps:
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

    def _layout(self, names: tuple[str, ...]) -> list[_Step]:
        steps = [step for name in names for step in self._steps(name, names)]
        if len(self._layouts) > _REMEMBERED_LAYOUTS:
            self._layouts.clear()
        self._layouts[names] = steps
        return steps

    def _steps(self, name: str, names: tuple[str, ...]) -> Iterator[_Step]:
        step = partial(_Step, name, name)
        if name == KEPT_TAGS:
            yield step(name, _kept_tags)
            yield from (step(one + NUMBER, partial(_kept_number, one)) for one in CONFIDENCES)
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
            yield step(name + VECTOR, lambda x: encoded(vector_of(kind.vector, x, kind.analyzer)))
        shown = other if (other := f"_stored_{name}") in names else name
        is_counted = shown is name and (name in self.tagged or _is_id(kind))
        if kind.stored:
            yield _Step(name, shown, name + STORED, to_cell, not is_counted)
        if kind.column_type:
            yield _Step(
                name, shown, name + COLUMN, lambda x: encoded(kind.to_column_value(x)), True
            )


def _labels(value: object) -> LabelList:
    one = value[0] if type(value) is list and len(value) == 1 else value
    return _one_label(one) if type(one) is str else _checked_labels(value)


def _given_labels(value: object) -> Sequence[str]:
    """A table's cell is parted later, when the model's categories are known."""
    labels = _labels(value)
    return value if isinstance(value, CellLabels) else labels


def _checked_labels(value: object) -> LabelList:
    names = category_names(value)
    "".join(names).encode()
    return tuple(names)


_one_label = lru_cache(_REMEMBERED_LABELS)(_checked_labels)


def _kept_tags(tags: Mapping[str, object]) -> dict[str, LabelList]:
    return {tag: _labels(tags[tag]) for tag in (LANGUAGE, CATEGORY, ORIGIN)}


def _kept_number(name: str, tags: Mapping[str, float]) -> float:
    return tags.get(name, math.nan)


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


def _boost(value: Any) -> float:
    if not math.isfinite(boost := float(value)):
        raise TrigramError(f"a boost must be a finite number, not {boost}")
    return boost


def _is_id(kind: fields.FieldType) -> bool:
    """Whether a field's one term is its value."""
    plain = type(kind) is fields.ID and type(kind.analyzer) is IDTokenizer and kind.indexed
    return plain and type(kind.format) is Existence and kind.format.field_boost == 1


def _id_or_items(kind: fields.FieldType, value: object) -> str | list[Item]:
    if type(value) is str and (value.isascii() or value.encode()):
        return value
    return _items(kind, value)


def _items(kind: fields.FieldType, value: object) -> list[Item]:
    # A list of numbers gives some terms twice.
    return list({item[0]: item for item in kind.index(value)}.values())


def _spellings(kind: fields.FieldType, value: object) -> list[Item]:
    return [(word.encode(), 0, 1.0, (1).to_bytes(4)) for word in kind.spellable_words(value)]

"""Checking a document before a writer takes it, so that a bad one leaves the writer as it was."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

from whoosh import fields
from whoosh.analysis import IDTokenizer
from whoosh.formats import Existence

from trigram_index.base.document import Margins, category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.engine.labels import LabelList
from trigram_index.text.scan import MOST_CHARACTERS
from whoosh_trigram.codec.values import COLUMN, STORED, VECTOR, encoded
from whoosh_trigram.codec.vectors import vector_of
from whoosh_trigram.codec.word_fields import Tokens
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

MARGINS = "_margins"
# The values of the tag fields, for a document that is added again and keeps its tags.
KEPT_TAGS = "_kept_tags"
# The categories that a user gave it, for a document that is tagged afresh.
CORRECTED = "_corrected"
# What a document and a posting cost in memory, in characters of text.
_DOCUMENT_SIZE, _ITEM_SIZE = 64, 16
_REMEMBERED_LAYOUTS = 256
_GREATEST_NUMBER = 2.0**53  # Past it, a float skips integers.

# As Whoosh's `FieldType.index` yields them: term, frequency, weight, value.
Item = tuple[bytes, int, float, bytes]


@dataclass(slots=True)
class Extras:
    """What most documents don't have."""

    language: str | None = None
    supplied: Sequence[str] = ()
    margins: Margins = ()
    kept_tags: dict[str, LabelList] | None = None
    corrected: LabelList | None = None
    labels: dict[str, LabelList] = field(default_factory=dict)
    numbers: dict[str, float] = field(default_factory=dict)
    boosts: dict[str, float] = field(default_factory=dict)  # of tagged fields
    items: dict[str, list[Item]] = field(default_factory=dict)
    tokens: dict[str, Tokens] = field(default_factory=dict)  # in place of a tagged field's text


NO_EXTRAS = Extras()


class Draft(NamedTuple):
    """A document that is sure to index. Its untagged fields are analysed already."""

    texts: Sequence[str]  # one for each tagged field
    values: dict[str, str | bytes]  # by part: a text, or an `encoded` value
    ids: dict[str, str]  # the fields whose one term is their value
    extras: Extras
    size: int


_new_draft = tuple.__new__  # It takes a third as long as the class's own.
# The ways that a value takes into a draft.
_TEXT, _ID, _LABELS, _NUMBER, _OTHER = range(5)


class Drafter:
    def __init__(self, schema: fields.Schema) -> None:
        self.schema = schema
        self.tagged, self.tag_fields = tagged_fields(schema), tag_fields(schema)
        self.unique = [name for name, field in schema.items() if field.unique]
        self._layouts: dict[tuple[str, ...], list[tuple[str, int, int, str]]] = {}

    def draft(self, given: Mapping[str, Any]) -> Draft:
        """Plain texts and ids take a short way, since they are all that most documents have."""
        layout = self._layouts.get(names := tuple(given)) or self._layout(names)
        values: dict[str, str | bytes] = {}
        ids: dict[str, str] = {}
        texts, extras, size = [""] * len(self.tagged), NO_EXTRAS, _DOCUMENT_SIZE
        for name, route, column, part in layout:
            value = given[name]
            if route >= _LABELS or type(value) is not str or len(value) >= MOST_CHARACTERS:
                if value is not None:
                    extras = Extras() if extras is NO_EXTRAS else extras
                    if route == _LABELS:
                        extras.labels[name] = _labels(value)
                    elif route == _NUMBER:
                        extras.numbers[name] = _number(name, value)
                    else:
                        size += self._add(name, given, texts, values, extras)
                continue
            if route == _TEXT:
                texts[column] = value
            elif value.isascii() or value.encode():
                ids[name] = value
            if part:
                values[part] = value
            size += len(value)
        return _new_draft(Draft, (tuple(texts), values, ids, extras, size))

    def keys(self, given: Mapping[str, object]) -> list[tuple[str, bytes]]:
        """The terms that identify a document."""
        names = (name for name in self.unique if given.get(name) is not None)
        return [(name, self.schema[name].to_bytes(given[name])) for name in names]

    def _layout(self, names: tuple[str, ...]) -> list[tuple[str, int, int, str]]:
        """For each name: its route, its place among the texts, and the part that stores it."""
        layout = []
        for name in names:
            if name.startswith("_"):
                layout.append((name, _OTHER, 0, ""))
                continue
            if name not in self.schema:
                raise fields.UnknownFieldError(f"No field named {name!r} in {self.schema}")
            kind, route = self.schema[name], _OTHER
            if isinstance(kind, Spellings):
                raise TrigramError(f"the writer fills {name!r} itself")
            if isinstance(kind, TaggedText) and name not in self.tagged:
                raise TrigramError(f"{name!r}: a TaggedText field needs a name, not a pattern")
            changed = {"_boost", f"_{name}_boost", f"_stored_{name}"}.intersection(names)
            if not (changed or kind.column_type or kind.vector):
                route = _TEXT if name in self.tagged else _ID if _is_id(kind) else route
            # The writer fills the origins and the confidences itself.
            if name not in (*self.tag_fields, ORIGIN, *CONFIDENCES):
                route = (
                    _LABELS
                    if isinstance(kind, Labels)
                    else _NUMBER
                    if isinstance(kind, Numbers)
                    else route
                )
            column = self.tagged.index(name) if name in self.tagged else 0
            layout.append((name, route, column, name + STORED if kind.stored else ""))
        if len(self._layouts) > _REMEMBERED_LAYOUTS:
            self._layouts.clear()
        self._layouts[names] = layout
        return layout

    def _add(
        self,
        name: str,
        given: Mapping[str, Any],
        texts: list[str],
        values: dict[str, str | bytes],
        extras: Extras,
    ) -> int:
        """Put one value in a draft, and return its size."""
        value = given[name]
        if name == self.tag_fields.language:
            extras.language = supplied_language(value)
        elif name == self.tag_fields.category:
            extras.supplied = _labels(value)
        elif name == MARGINS:
            extras.margins = value
        elif name == KEPT_TAGS:
            extras.kept_tags = {tag: _labels(value[tag]) for tag in (LANGUAGE, CATEGORY, ORIGIN)}
            extras.numbers |= {tag: value[tag] for tag in CONFIDENCES if tag in value}
        elif name == CORRECTED:
            extras.corrected = _labels(value)
        if name.startswith("_") or name in self.tag_fields or name == ORIGIN:
            return 0
        kind, shown = self.schema[name], given.get(f"_stored_{name}", value)
        if isinstance(kind, Numbers):
            return 0
        boost, size = _boost(given, name), 0
        if name in self.tagged:
            text = texts[self.tagged.index(name)] = _text(name, value)
            extras.boosts[name], size = boost, len(text)
        else:
            size = _ITEM_SIZE * _analyse(extras.items, name, kind, value, boost)
        parts = {STORED: shown if kind.stored else None}
        if kind.column_type and shown is not None:
            parts[COLUMN] = kind.to_column_value(shown)
        if kind.vector and name not in self.tagged:  # A tagged field's waits for its language.
            parts[VECTOR] = vector_of(kind.vector, value, kind.analyzer)
        for suffix, part in parts.items():
            if part is not None:
                values[name + suffix] = data = part if type(part) is str else encoded(part)
                size = max(size, len(data))
        return size


def _labels(value: object) -> LabelList:
    names = category_names(value)
    "".join(names).encode()
    return tuple(names)


def _number(name: str, value: object) -> float:
    if not isinstance(value, (int, Real)) or abs(float(value)) > _GREATEST_NUMBER:
        raise TrigramError(f"the field {name!r} takes a number within ±2**53, not {value!r}")
    return float(value)


def _text(name: str, value: object) -> str:
    if isinstance(value, list | tuple) and all(isinstance(word, str) for word in value):
        value = " ".join(value)  # Whoosh takes a list of words for a text.
    if not isinstance(value, str):
        raise TrigramError(f"the field {name!r} takes a str, not {type(value).__name__}")
    if len(value) >= MOST_CHARACTERS:
        raise TrigramError(f"the field {name!r} takes fewer than {MOST_CHARACTERS:,} characters")
    return value


def _boost(given: Mapping[str, Any], name: str) -> float:
    boost = float(given.get(f"_{name}_boost", given.get("_boost", 1)))
    if not math.isfinite(boost):
        raise TrigramError(f"a boost must be a finite number, not {boost}")
    return boost


def _is_id(kind: fields.FieldType) -> bool:
    plain = type(kind) is fields.ID and type(kind.analyzer) is IDTokenizer and kind.indexed
    return plain and type(kind.format) is Existence and kind.format.field_boost == 1


def _analyse(
    items: dict[str, list[Item]], name: str, kind: fields.FieldType, value: object, boost: float
) -> int:
    """Add a field's postings, and return how many they are."""
    if kind.indexed:
        # A list of numbers gives some terms twice.
        distinct = {
            term: (term, n, weight * boost, data) for term, n, weight, data in kind.index(value)
        }
        items[name] = list(distinct.values())
    if kind.separate_spelling():
        spelling = [
            (word.encode(), 0, 1.0, (1).to_bytes(4)) for word in kind.spellable_words(value)
        ]
        items[kind.spelling_fieldname(name)] = spelling
    return len(items.get(name, ()))

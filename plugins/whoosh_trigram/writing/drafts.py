"""Checking a document before a writer takes it: after one fails, Whoosh's writers are corrupt."""

import math
import pickle
from collections.abc import Mapping
from typing import Any, NamedTuple

from whoosh.analysis import IDTokenizer
from whoosh.fields import ID, UnknownFieldError
from whoosh.formats import Existence

from trigram_index.base.document import Margins, category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.text.scan import MOST_CHARACTERS
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN, Stems, TaggedText, tagged_fields
from whoosh_trigram.w3.postings import Item
from whoosh_trigram.w3.writing import Vector

MARGINS = "_margins"
# The values of the tag fields, for a document that is added again and keeps its tags.
KEPT_TAGS = "_kept_tags"


class Draft(NamedTuple):
    """A document that is sure to index. Its untagged fields are analysed already."""

    texts: list[str]  # one for each tagged field
    boosts: list[float]
    language: str | None
    supplied: list[str]
    margins: Margins
    stored: dict[str, Any]
    items: dict[str, list[Item]]
    columns: dict[str, Any]
    vectors: dict[str, Vector]
    kept_tags: dict[str, Any] | None


class Drafter:
    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.tagged = tagged_fields(schema)
        self.unique = [name for name, field in schema.items() if field.unique]

    def draft(self, values: Mapping[str, Any]) -> Draft:
        language, supplied = (
            supplied_language(values.get(LANGUAGE)),
            category_names(values.get(CATEGORY)),
        )
        "".join(supplied).encode()
        texts = [_text(name, values.get(name)) for name in self.tagged]
        boosts = [_boost(values, name) for name in self.tagged]
        if kept_tags := values.get(KEPT_TAGS):
            language = kept_tags[LANGUAGE]
        margins = values.get(MARGINS, ())
        draft = Draft(texts, boosts, language, supplied, margins, {}, {}, {}, {}, kept_tags)
        for name, value in values.items():
            if name[0] == "_" or name in (LANGUAGE, CATEGORY, ORIGIN):
                continue
            try:
                field = self.schema[name]
            except KeyError:
                raise UnknownFieldError(f"No field named {name!r} in {self.schema}") from None
            if isinstance(field, Stems):
                raise TrigramError(f"the writer fills {name!r} itself")
            if isinstance(field, TaggedText) and name not in self.tagged:
                raise TrigramError(f"{name!r}: a TaggedText field needs a name, not a pattern")
            if value is None:
                continue
            shown = values.get(f"_stored_{name}", value)
            if field.stored and shown is not None:
                # A copy, since the caller may change it before the batch is written.
                plain = type(shown) in (str, int, float)
                draft.stored[name] = shown if plain else pickle.loads(pickle.dumps(shown))
            if field.column_type and shown is not None:
                draft.columns[name] = field.to_column_value(shown)
            if name not in self.tagged:
                _analyse(draft, name, field, value, _boost(values, name))
        return draft

    def keys(self, values: Mapping[str, Any]) -> list[tuple[str, bytes]]:
        """The terms that identify a document."""
        given = (name for name in self.unique if values.get(name) is not None)
        return [(name, self.schema[name].to_bytes(values[name])) for name in given]


def _text(name: str, value: Any) -> str:
    if value is not None and not isinstance(value, str):
        raise TrigramError(f"the field {name!r} takes a str, not {type(value).__name__}")
    if value and len(value) >= MOST_CHARACTERS:
        raise TrigramError(f"the field {name!r} takes fewer than {MOST_CHARACTERS:,} characters")
    return value or ""


def _boost(values: Mapping[str, Any], name: str) -> float:
    boost = float(values.get(f"_{name}_boost", values.get("_boost", 1)))
    if not math.isfinite(boost):
        raise TrigramError(f"a boost must be a finite number, not {boost}")
    return boost


def _is_plain_id(field: Any) -> bool:
    plain = type(field) is ID and type(field.analyzer) is IDTokenizer
    return plain and field.indexed and type(field.format) is Existence


def _analyse(draft: Draft, name: str, field: Any, value: Any, boost: float) -> None:
    if _is_plain_id(field) and type(value) is str:  # Most documents have one, and analysis is slow.
        draft.items[name] = [(value.encode(), 1, field.format.field_boost * boost, b"")]
    elif field.indexed:
        items = field.index(value)
        draft.items[name] = [
            (term, count, weight * boost, extra) for term, count, weight, extra in items
        ]
    if field.separate_spelling():
        words = field.spellable_words(value)
        spelling = [(word.encode(), 0, 1.0, (1).to_bytes(4)) for word in words]
        draft.items[field.spelling_fieldname(name)] = spelling
    if field.vector:
        found = field.vector.word_values(value, field.analyzer, mode="index")
        if vector := sorted((text, weight, extra) for text, _, weight, extra in found):
            draft.vectors[name] = vector

"""A document as plain data: its id, tags, fields and marked snippet."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from whoosh import fields, query, searching

from trigram_index.fields import Field
from trigram_index.readers.walk.paths import printable_path, resolved
from whoosh_trigram.metadata import TYPE, saved_fields, stored_value
from whoosh_trigram.origins import tags_of
from whoosh_trigram.query.columns import is_own_field, kept_columns
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CONFIDENCE, Numbers, tag_fields, tagged_fields
from whoosh_trigram.search.highlights import Marker, Spans
from whoosh_trigram.search.snippets import all_spans, anchor_of, first_spans, passage_of, snippet_of


def describe(schema: fields.Schema, stored: Mapping[str, Any], number: int) -> dict[str, Any]:
    """A document's id, language and categories. Without an id, it goes by its number.

    An index with a model adds the `category_confidence`, which is None if that gave no category.
    """
    name = id_field(schema)
    identity = str(number if name is None else stored.get(name, number))
    language, categories = (stored[field] for field in tag_fields(schema))
    described = {"id": identity, "language": language, "categories": categories}
    if CONFIDENCE in schema and isinstance(schema[CONFIDENCE], Numbers):
        described[CONFIDENCE] = tags_of(stored).category_confidence
    return described


def id_field(schema: fields.Schema) -> str | None:
    stored = [name for name, field in schema.items() if field.stored and field.indexed]
    return "id" if "id" in stored else next((name for name in stored if schema[name].unique), None)


def document_number(searcher: searching.Searcher, identity: str) -> int | None:
    """The inverse of `describe`."""
    name = id_field(searcher.schema)
    if name is None:
        number = int(identity) if identity.isdecimal() and len(identity) < 12 else -1
        return (
            number
            if 0 <= number < searcher.doc_count_all() and not searcher.reader().is_deleted(number)
            else None
        )
    results = searcher.search(query.Term(name, identity), limit=1)
    return results.docnum(0) if results else None


def number_at_path(searcher: searching.Searcher, path: str) -> int | None:
    """The document of a file, or of a part such as ``mail.mbox#3``, by any path to it."""
    if not path or "\0" in path:
        return None
    file, mark, part = path.rpartition("#")
    for name, rest in (path, ""), (file, mark + part):
        number = document_number(searcher, printable_path(resolved(name)) + rest) if name else None
        if number is not None:
            return number
    return None


def markers_of(view: View, q: query.Query) -> dict[str, Marker]:
    return {field: Marker(view, q, field) for field in tagged_fields(view.schema)}


def text_fields(schema: fields.Schema, stored: Mapping[str, Any]) -> list[str]:
    """The tagged fields that a document shows as its text."""
    return [
        name
        for name in tagged_fields(schema)
        if name != "title" and isinstance(stored.get(name), str)
    ]


def hit_of(
    searcher: searching.Searcher,
    number: int,
    score: float,
    markers: Mapping[str, Marker],
    passage: int | None = None,
) -> dict[str, Any]:
    schema, stored = searcher.schema, searcher.stored_fields(number)
    snippet, marks, page, translated = "", Spans(), dict[str, int](), dict[str, str]()
    for field in text_fields(schema, stored):
        words = searcher.doc_field_length(number, field)
        marker = markers[field].for_document(number)
        spans = first_spans(marker, stored[field], words)
        if spans or not snippet:
            snippet, marks = (
                passage_of(stored[field], spans, passage)
                if passage
                else snippet_of(stored[field], spans)
            )
            page = page_of(stored, stored[field], spans)
        if spans:
            translated = marker.translated(snippet, marks)
            break
    summary = summary_of(view_of(searcher), stored, number, markers)
    if translated:
        summary["translated"] = summary.get("translated", {}) | translated
    return {**summary, **page, "score": score, "snippet": snippet, "marks": marks}


def page_of(stored: Mapping[str, Any], text: str, spans: Spans) -> dict[str, int]:
    """For a PDF, the page of the match that a snippet shows. Form feeds part its pages."""
    if stored.get(TYPE) != "pdf":
        return {}
    return {"page": 1 + text.count("\f", 0, anchor_of(text, spans))}


def summary_of(
    view: View, stored: Mapping[str, Any], number: int, markers: Mapping[str, Marker]
) -> dict[str, Any]:
    title, marker = str(stored.get("title") or ""), markers.get("title")
    described = describe(view.schema, stored, number)
    metadata, others = shown_values(view, stored)
    kept = {name: value for name, value in others.items() if name in stored}
    own = marker.for_document(number) if marker and title else None
    marks = all_spans(own, title) if own else []
    translated = own.translated(title, marks) if own else {}
    return {
        "id": described.pop("id"),
        "title": title,
        "title_marks": marks,
        **described,
        **metadata,
        "origins": tags_of(stored).origins,
        **({"fields": kept} if kept else {}),
        **({"translated": translated} if translated else {}),
    }


def shown_values(view: View, stored: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A document's values in the table's fields, and in kept columns and the program's fields."""
    rows, others = view.cached(_shown_fields, "")
    metadata = {row.name: _plain(stored_value(name, row, stored)) for name, row in rows.items()}
    values = {name: stored.get(name) for name in others}
    dates = (name for name in others if isinstance(view.schema[name], fields.DATETIME))
    return metadata, values | {name: _plain(values[name]) for name in dates}


def _shown_fields(view: View, _: str) -> tuple[dict[str, Field], list[str]]:
    schema = view.schema
    stored = (name for name, field in schema.items() if field.stored and is_own_field(schema, name))
    own = [name for name in stored if name not in (id_field(schema), "title")]
    rows = {name: row for name, row in saved_fields(schema).items() if row.shown}
    return rows, [*kept_columns(schema).values(), *own]


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value

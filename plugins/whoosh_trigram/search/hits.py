"""A document as plain data: its id, tags, fields and marked snippet."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from whoosh import fields, query, searching

from trigram_index.readers.walk.paths import printable_path, resolved
from whoosh_trigram.metadata import TYPE, saved_fields, saved_names, stored_value
from whoosh_trigram.origins import confidence_of, origins_of, several_confidences
from whoosh_trigram.query.columns import is_own_field, kept_columns
from whoosh_trigram.query.plan import Plan
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CONFIDENCE, ORIGIN, Numbers, tag_fields, tagged_fields
from whoosh_trigram.search.highlights import Marker, Spans
from whoosh_trigram.search.snippets import anchor_of, first_spans, passage_of, snippet_of

_HITS_AT_ONCE = 32  # Their texts are in memory together, and are marked in one pass.


def describe(schema: fields.Schema, stored: Mapping[str, Any], number: int) -> dict[str, Any]:
    """A document's id, language and categories. Without an id, it goes by its number.

    An index with a model adds the `category_confidence`, which is None if that gave no category.
    """
    return _describer(schema)(stored, number)


def _describer(schema: fields.Schema) -> Callable[[Mapping[str, Any], int], dict[str, Any]]:
    name, (language, category) = id_field(schema), tag_fields(schema)
    has_model = CONFIDENCE in schema and isinstance(schema[CONFIDENCE], Numbers)

    def describe(stored: Mapping[str, Any], number: int) -> dict[str, Any]:
        identity = str(number if name is None else stored.get(name, number))
        described = {"id": identity, "language": stored[language], "categories": stored[category]}
        if has_model:
            described[CONFIDENCE] = confidence_of(stored)
        return described

    return describe


def ids_of(view: View, numbers: Sequence[int]) -> list[str]:
    name = numbers and id_field(view.schema)
    return [str((name and view.stored(name, number)) or number) for number in numbers]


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


def markers_of(view: View, plan: Plan, numbers: Sequence[int]) -> dict[str, Marker]:
    return {field: Marker(view, plan, field, numbers) for field in view.tagged_fields}


def text_fields(schema: fields.Schema, stored: Mapping[str, Any]) -> list[str]:
    """The tagged fields that a document shows as its text."""
    return [name for name in tagged_fields(schema) if _is_text(name, stored)]


def _is_text(field: str, stored: Mapping[str, Any]) -> bool:
    return field != "title" and isinstance(stored.get(field), str)


def hits_of(
    searcher: searching.Searcher,
    plan: Plan,
    numbers: Sequence[int],
    scores: Sequence[float],
    passage: int | None = None,
) -> list[dict[str, Any]]:
    """A page of hits. Each one's snippet is from its first text that has a match."""
    runs = (slice(start, start + _HITS_AT_ONCE) for start in range(0, len(numbers), _HITS_AT_ONCE))
    return [
        hit for run in runs for hit in _hits(searcher, plan, numbers[run], scores[run], passage)
    ]


def _hits(
    searcher: searching.Searcher,
    plan: Plan,
    numbers: Sequence[int],
    scores: Sequence[float],
    passage: int | None,
) -> list[dict[str, Any]]:
    view = view_of(searcher)
    rows = list(view.stored_rows(view.cached(Layout, "").with_texts, numbers))
    markers = markers_of(view, plan, numbers)
    hits, unmarked = summaries_of(view, rows, numbers, markers), dict(enumerate(rows))
    shown: dict[int, tuple[Marker, str, Spans]] = {}
    for field, marker in markers.items():
        texts = {place: row[field] for place, row in unmarked.items() if _is_text(field, row)}
        found = first_spans(marker, texts, partial(_length, searcher, numbers, field))
        for place, text in texts.items():
            if place in found or not (place in shown and shown[place][1].strip()):
                shown[place] = marker, text, found.get(place, [])
        unmarked = {place: row for place, row in unmarked.items() if place not in found}
    snippets: dict[Marker, dict[int, tuple[str, Spans]]] = {}
    for place, hit in enumerate(hits):
        snippet, marks = "", Spans()
        if place in shown:
            marker, text, spans = shown[place]
            snippet, marks = snippets.setdefault(marker, {})[place] = (
                passage_of(text, spans, passage) if passage else snippet_of(text, spans)
            )
            hit |= page_of(rows[place], text, spans)
        hit["score"], hit["snippet"], hit["marks"] = scores[place], snippet, marks
    for marker, marked in snippets.items():
        for place, translated in marker.translated_in_each(marked).items():
            hits[place]["translated"] = hits[place].get("translated", {}) | translated
    return hits


def _length(searcher: searching.Searcher, numbers: Sequence[int], field: str, place: int) -> int:
    return int(searcher.doc_field_length(numbers[place], field))


def page_of(stored: Mapping[str, Any], text: str, spans: Spans) -> dict[str, int]:
    """For a PDF, the page of the match that a snippet shows. Form feeds part its pages."""
    if stored.get(TYPE) != "pdf":
        return {}
    return {"page": 1 + text.count("\f", 0, anchor_of(text, spans))}


def summaries_of(
    view: View,
    rows: Sequence[Mapping[str, Any]],
    numbers: Sequence[int],
    markers: Mapping[str, Marker],
) -> list[dict[str, Any]]:
    """All that documents show besides their text, given their stored values."""
    layout, marker = view.cached(Layout, ""), markers.get("title")
    titles = [str(row.get("title") or "") for row in rows]
    marks = marker.spans_of_each(dict(enumerate(titles))) if marker else {}
    summaries = []
    for place, (stored, title) in enumerate(zip(rows, titles, strict=True)):
        metadata, others = layout.values(stored)
        summary = {
            "id": "",
            "title": title,
            "title_marks": marks.get(place, []),
            **layout.describe(stored, numbers[place]),
            **metadata,
            "origins": origins_of(stored),
        }
        if confidences := several_confidences(stored):
            summary["category_confidences"] = confidences
        if others and (kept := {name: value for name, value in others.items() if name in stored}):
            summary["fields"] = kept
        if marker and place in marks and (words := marker.translated(title, marks[place], place)):
            summary["translated"] = words
        summaries.append(summary)
    return summaries


class Layout:
    """Which of a schema's fields a hit shows."""

    def __init__(self, view: View, _: str) -> None:
        schema, identity = view.schema, id_field(view.schema)
        stored = (name for name, kind in schema.items() if kind.stored)
        own = [
            one for one in stored if is_own_field(schema, one) and one not in (identity, "title")
        ]
        self._table = [(name, row) for name, row in saved_fields(schema).items() if row.shown]
        self._others = [*kept_columns(schema).values(), *own]
        self._dates = [name for name in own if isinstance(schema[name], fields.DATETIME)]
        self.describe = _describer(schema)
        read = identity, "title", *view.tag_fields, ORIGIN, CONFIDENCE, TYPE
        metadata = (one for name, row in self._table for one in saved_names(name, row))
        names = dict.fromkeys([*read, *metadata, *self._others])
        self.fields = [name for name in names if name is not None and name in schema]
        self.with_texts = list(dict.fromkeys([*self.fields, *view.tagged_fields]))

    def values(self, stored: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those in the table's fields, and those in kept columns and the program's fields."""
        metadata = {row.name: _plain(stored_value(name, row, stored)) for name, row in self._table}
        others = {name: stored.get(name) for name in self._others}
        for name in self._dates:
            others[name] = _plain(others[name])
        return metadata, others


def _plain(value: object) -> object:
    return value.isoformat() if isinstance(value, datetime) else value

"""A document as plain data: its id, tags, fields and marked snippet."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial
from typing import Any

import numpy as np
from whoosh import fields, query, searching

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Float64s, Int32s
from trigram_index.engine.matches import Matches
from trigram_index.readers.walk.paths import printable_path, resolved
from whoosh_trigram.codec.metadata import DATE, UTC_OFFSET, saved_date, saved_fields, saved_names
from whoosh_trigram.codec.origins import (
    confidence_from,
    guessed_and_answered,
    origins_from,
    several_confidences,
)
from whoosh_trigram.find.snippets import anchor_of, first_spans, passage_of, snippet_of
from whoosh_trigram.query.columns import is_own_field, kept_columns
from whoosh_trigram.query.plan import Plan
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CONFIDENCE, ORIGIN, Numbers, tag_fields, tagged_fields
from whoosh_trigram.searcher.highlights import Marker, Spans
from whoosh_trigram.settings.recipe import settings_of

Columns = dict[str, list[Any]]  # some documents' values, by field
_HITS_AT_ONCE = 32  # Their texts are in memory together, and are marked in one pass.


def describe(view: View, number: int) -> dict[str, Any]:
    """A document's id, tags, title and metadata. Without an id, it goes by its number.

    An index with a model adds the `category_confidence`, which is None if that gave no category.
    """
    layout = layout_of(view)
    return rows_of(layout.records(view.stored_columns(layout.fields, [number]), [number]))[0]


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
    stored = view.stored_columns(layout_of(view).with_texts, numbers)
    markers = markers_of(view, plan, numbers)
    hits, unmarked = summaries_of(view, stored, numbers, markers), list(range(len(numbers)))
    shown: dict[int, tuple[Marker, str, Spans]] = {}
    for field, marker in markers.items():
        if field == "title":
            continue
        texts = {place: text for place in unmarked if isinstance(text := stored[field][place], str)}
        found = first_spans(marker, texts, partial(_length, searcher, numbers, field))
        for place, text in texts.items():
            if place in found or not (place in shown and shown[place][1].strip()):
                shown[place] = marker, text, found.get(place, [])
        unmarked = [place for place in unmarked if place not in found]
    snippets: dict[Marker, dict[int, tuple[str, Spans]]] = {}
    for place, hit in enumerate(hits):
        snippet, marks = "", Spans()
        if place in shown:
            marker, text, spans = shown[place]
            snippet, marks = (
                passage_of(text, spans, passage) if passage else snippet_of(text, spans)
            )
            if marker.translates:
                snippets.setdefault(marker, {})[place] = snippet, marks
            if hit.get("type") == "pdf":
                hit["page"] = page_of(text, spans)
        hit["score"], hit["snippet"], hit["marks"] = scores[place], snippet, marks
    for marker, marked in snippets.items():
        for place, translated in marker.translated_in_each(marked).items():
            hits[place]["translated"] = hits[place].get("translated", {}) | translated
    return hits


def _length(searcher: searching.Searcher, numbers: Sequence[int], field: str, place: int) -> int:
    return int(searcher.doc_field_length(numbers[place], field))


def page_of(text: str, spans: Spans) -> int:
    """The page of the match that a PDF's snippet shows. Form feeds part its pages."""
    return 1 + text.count("\f", 0, anchor_of(text, spans))


def summaries_of(
    view: View, stored: Columns, numbers: Sequence[int], markers: Mapping[str, Marker]
) -> list[dict[str, Any]]:
    """All that documents show besides their text."""
    layout, marker = layout_of(view), markers.get("title")
    columns = layout.records(stored, numbers)
    titles, columns["origins"] = columns["title"], list(map(origins_from, stored[ORIGIN]))
    marks = marker.spans_of_each(dict(enumerate(titles))) if marker and marker.marked else {}
    columns["title_marks"] = [marks.get(place, []) for place in range(len(numbers))]
    summaries = rows_of(columns)
    for place, summary in enumerate(summaries):
        if len(summary["origins"]) > 1 and (
            several := several_confidences(stored[ORIGIN][place], summary.get(CONFIDENCE))
        ):
            summary["category_confidences"] = several
        if "fields" in summary:
            given = summary.pop("fields").items()
            if kept := {name: value for name, value in given if value is not None}:
                summary["fields"] = kept
        if (
            marker
            and place in marks
            and (words := marker.translated(titles[place], marks[place], place))
        ):
            summary["translated"] = words
    return summaries


def rows_of(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]


def layout_of(view: View) -> "Layout":
    return view.cached(_layout, "")


def _layout(view: View, _: str) -> "Layout":
    return Layout(view.schema)


class Layout:
    """Which of a schema's fields a hit shows, and how. It works a column at a time."""

    def __init__(self, schema: fields.Schema) -> None:
        self._id, self._tags = id_field(schema), tag_fields(schema)
        self._has_model = CONFIDENCE in schema and isinstance(schema[CONFIDENCE], Numbers)
        stored = (name for name, kind in schema.items() if kind.stored)
        own = [
            one for one in stored if is_own_field(schema, one) and one not in (self._id, "title")
        ]
        self._table = [(name, row) for name, row in saved_fields(schema).items() if row.shown]
        self._others = [*kept_columns(schema).values(), *own]
        self._dates = [name for name in own if isinstance(schema[name], fields.DATETIME)]
        metadata = (one for name, row in self._table for one in saved_names(name, row))
        read = (
            self._id or "title",
            "title",
            *self._tags,
            ORIGIN,
            CONFIDENCE,
            *metadata,
            *self._others,
        )
        self.fields = list(dict.fromkeys(read))
        self.with_texts = list(dict.fromkeys([*read, *tagged_fields(schema)]))

    def records(self, stored: Columns, numbers: Sequence[int]) -> Columns:
        """The id, tags, title and table's fields. Any others are under `fields`."""
        ids = zip(stored[self._id] if self._id else numbers, numbers, strict=True)
        columns: Columns = {"id": [str(number if one is None else one) for one, number in ids]}
        columns["language"], columns["categories"] = map(stored.__getitem__, self._tags)
        if self._has_model:
            columns[CONFIDENCE] = list(map(confidence_from, stored[ORIGIN], stored[CONFIDENCE]))
        columns["title"] = [str(title or "") for title in stored["title"]]
        for name, row in self._table:
            if row.kind == "date":
                columns[row.name] = list(
                    map(_iso_date, *(stored[one] for one in saved_names(name, row)))
                )
            else:
                columns[row.name] = [one or ([] if row.several else "") for one in stored[name]]
        if others := {name: stored[name] for name in self._others}:
            for name in self._dates:
                others[name] = [
                    one.isoformat() if isinstance(one, datetime) else one for one in others[name]
                ]
            columns["fields"] = rows_of(others)
        return columns


@lru_cache(maxsize=1024)
def _iso_date(seconds: float | None, offset: float | None) -> str | None:
    return None if seconds is None else saved_date(seconds, offset).isoformat()


RELEVANCE = "relevance"


def _unsure(view: View, _: str) -> Float64s:
    """First those that the model gave no category, and last those that a user gave theirs."""
    if not settings_of(view.schema)["model"]:
        raise TrigramError("the index has no category model, so no document is unsure")
    guessed, answered = guessed_and_answered(view.snapshot.labels(ORIGIN))
    confidences = np.nan_to_num(view.numbers(CONFIDENCE), nan=1.0)
    return np.where(guessed, np.where(answered, confidences, -1.0), np.nan)


def _by_date(view: View, sort: str) -> Float64s:
    """By the instant, so that a reply from another time zone still follows its question."""
    if DATE not in view.schema:
        raise TrigramError("the index has no dates; one made from files gains them when updated")
    instants = view.numbers(DATE) - np.nan_to_num(view.numbers(UTC_OFFSET))
    return -instants if sort == "newest" else instants


# Each order's key for every document. The lowest comes first, and NaN last.
KEYS: dict[str, Callable[[View, str], Float64s]] = {
    "newest": _by_date,
    "oldest": _by_date,
    "unsure": _unsure,
}


def first_matches(view: View, matches: Matches, sort: str, limit: int) -> tuple[Int32s, Float64s]:
    """The first documents in an order, with their scores. Among equals, the best score leads."""
    if sort == RELEVANCE:
        return matches.best(limit)
    if sort not in KEYS:
        raise TrigramError(f"sort by {' or '.join([RELEVANCE, *KEYS])}, not {sort!r}")
    keys = view.cached(KEYS[sort], sort).take(matches.documents)
    if 0 < limit < len(keys) and not np.isnan(last := np.partition(keys, limit - 1)[limit - 1]):
        matches, keys = matches.where(early := keys <= last), keys[early]
    order = np.lexsort((-matches.scores, keys))[:limit]
    return matches.documents[order], matches.scores[order]

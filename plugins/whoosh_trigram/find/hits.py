"""A document as plain data: its id, tags, fields and marked snippet."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, TypedDict, cast

import numpy as np
from whoosh import fields, query, searching

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Float64s, Int32s
from trigram_index.engine.matches import Matches
from trigram_index.readers.walk.paths import printable_path, resolved
from trigram_index.translation.glosses import Gloss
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
from whoosh_trigram.query.view import Columns, View
from whoosh_trigram.schema import CONFIDENCE, ORIGIN, Numbers, tagged_fields
from whoosh_trigram.searcher.highlights import Marker, Spans
from whoosh_trigram.settings import settings_of

_People = TypedDict("_People", {"from": str, "to": list[str]}, total=False)


class Hit(_People, total=False):
    """One of `find`'s hits. Each further row of `FIELDS` that is shown adds a key."""

    id: str
    language: str
    categories: list[str]
    category_confidence: float | None
    category_confidences: dict[str, float | None]
    origins: dict[str, str]
    title: str
    title_marks: Spans
    date: str | None
    type: str
    fields: dict[str, object]
    page: int
    score: float
    snippet: str
    marks: Spans
    translated: dict[str, str]
    copies: list[str]
    gloss: Gloss


def describe(view: View, number: int) -> dict[str, Any]:
    """A document's id, tags, title and metadata. Without an id, it goes by its number.

    An index with a model adds the `category_confidence`, which is None if that gave no category.
    """
    layout = view.cached(Layout)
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
        exists = 0 <= number < searcher.doc_count_all()
        return number if exists and not searcher.reader().is_deleted(number) else None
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


def text_fields(schema: fields.Schema, stored: Mapping[str, object]) -> list[str]:
    """The tagged fields that a document shows as its text."""
    names = (name for name in tagged_fields(schema) if name != "title")
    return [name for name in names if isinstance(stored.get(name), str)]


def hits_of(
    view: View, plan: Plan, numbers: list[int], scores: list[float], passage: int | None
) -> list[Hit]:
    """A few hits. Each one's snippet is from its first text that has a match."""
    (hits, markers), unmarked = summaries_of(view, plan, numbers), list(range(len(numbers)))
    stored = view.stored_columns([field for field in markers if field != "title"], numbers)
    shown: dict[int, tuple[Marker, str, Spans]] = {}
    for field, column in stored.items():
        marker = markers[field]
        texts = {place: column[place] for place in unmarked if isinstance(column[place], str)}
        found = first_spans(marker, texts)
        for place, text in texts.items():
            if place in found or not (place in shown and shown[place][1].strip()):
                shown[place] = marker, text, found.get(place, [])
        unmarked = [place for place in unmarked if place not in found]
    snippets: dict[Marker, dict[int, tuple[str, Spans]]] = {}
    for place, hit in enumerate(hits):
        snippet = "", Spans()
        if place in shown:
            marker, text, spans = shown[place]
            snippet = passage_of(text, spans, passage) if passage else snippet_of(text, spans)
            if marker.translates:
                snippets.setdefault(marker, {})[place] = snippet
            if hit.get("type") == "pdf":
                hit["page"] = page_of(text, spans)
        hit["score"], (hit["snippet"], hit["marks"]) = scores[place], snippet
    for marker, marked in snippets.items():
        for place, translated in marker.translated(marked).items():
            hits[place]["translated"] = hits[place].get("translated", {}) | translated
    return hits


def page_of(text: str, spans: Spans) -> int:
    """The page of the match that a PDF's snippet shows. Form feeds part its pages."""
    return 1 + text.count("\f", 0, anchor_of(text, spans))


def summaries_of(view: View, plan: Plan, numbers: list[int]) -> tuple[list[Hit], dict[str, Marker]]:
    """All that documents show besides their text, and what marks each of their tagged fields."""
    markers = {field: Marker(view, plan, field, numbers) for field in view.tagged_fields}
    layout, marker = view.cached(Layout), markers.get("title")
    columns = layout.records(stored := view.stored_columns(layout.fields, numbers), numbers)
    titles, columns["origins"] = columns["title"], list(map(origins_from, stored[ORIGIN]))
    marks = marker.spans_of_each(dict(enumerate(titles))) if marker and marker.marked else {}
    columns["title_marks"] = [marks.get(place, []) for place in range(len(numbers))]
    hits = cast(list[Hit], rows_of(columns))
    for hit, origins in zip(hits, stored[ORIGIN], strict=True):
        best = hit.get("category_confidence")
        if len(hit["origins"]) > 1 and (several := several_confidences(origins, best)):
            hit["category_confidences"] = several
        given = hit.pop("fields", None)
        if given and (kept := {name: one for name, one in given.items() if one is not None}):
            hit["fields"] = kept
    if marker and marks and marker.translates:
        marked = {place: (titles[place], own) for place, own in marks.items()}
        for place, words in marker.translated(marked).items():
            hits[place]["translated"] = words
    return hits, markers


def rows_of(columns: Columns) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=False)) for row in zip(*columns.values(), strict=True)]


class Layout:
    """Which of a schema's fields a hit shows, and how. It works a column at a time."""

    def __init__(self, view: View) -> None:
        schema = view.schema
        self._id, self._tags = id_field(schema), view.tag_fields
        self._has_model = CONFIDENCE in schema and isinstance(schema[CONFIDENCE], Numbers)
        stored = (name for name, kind in schema.items() if kind.stored and name != self._id)
        own = [name for name in stored if name != "title" and is_own_field(schema, name)]
        self._table = [(name, row) for name, row in saved_fields(schema).items() if row.shown]
        self._others = [*kept_columns(schema).values(), *own]
        self._dates = [name for name in own if isinstance(schema[name], fields.DATETIME)]
        metadata = (one for name, row in self._table for one in saved_names(name, row))
        heads = self._id or "title", "title", *self._tags, ORIGIN, CONFIDENCE
        self.fields = list(dict.fromkeys([*heads, *metadata, *self._others]))
        self.with_texts = list(dict.fromkeys([*self.fields, *view.tagged_fields]))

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
                parts = (stored[one] for one in saved_names(name, row))
                columns[row.name] = list(map(_iso_date, *parts))
            else:
                columns[row.name] = [one or ([] if row.several else "") for one in stored[name]]
        if others := {name: stored[name] for name in self._others}:
            for name in self._dates:
                dates = others[name]
                others[name] = [d.isoformat() if isinstance(d, datetime) else d for d in dates]
            columns["fields"] = rows_of(others)
        return columns


@lru_cache(maxsize=1024)
def _iso_date(seconds: float | None, offset: float | None) -> str | None:
    return None if seconds is None else saved_date(seconds, offset).isoformat()


RELEVANCE = "relevance"


def _unsure(view: View, sort: str) -> Float64s:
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
KEYS = {"newest": _by_date, "oldest": _by_date, "unsure": _unsure}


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

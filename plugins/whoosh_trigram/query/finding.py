"""A faceted search as plain data: what ``search --json`` prints and the search page shows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from whoosh import fields, query, searching, sorting

from trigram_index.base.errors import QueryError, TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.engine.budget import query_budget, spend
from whoosh_trigram.origins import tags_of
from whoosh_trigram.query.highlighting import marked_spans, marks, wanted
from whoosh_trigram.query.parser import QueryParser
from whoosh_trigram.schema import CATEGORY, LANGUAGE, tagged_fields

_SNIPPET, _LEAD = 220, 60
# A long text is read a part at a time, until one has a match.
_PART, _MOST_MARKED = 20_000, 1_000_000

Spans = list[tuple[int, int]]


def find(
    searcher: searching.Searcher,
    text: str,
    languages: Sequence[str] = (),
    categories: Sequence[str] = (),
    limit: int = 10,
    offset: int = 0,
    timelimit: float | None = None,
) -> dict[str, Any]:
    """Search every tagged field, in any of the languages and any of the categories.

    An empty query matches all documents. A hit's `marks` are the matches in its snippet. If nothing
    matches, `suggestion` may be a query with its misspelt words corrected. A query that needs more
    than `timelimit` seconds raises `QueryError`.
    """
    if limit < 0 or offset < 0:
        raise TrigramError("the limit and the offset can't be negative")
    chosen = {
        LANGUAGE: language_codes(languages),
        CATEGORY: [categories] if isinstance(categories, str) else categories,
    }
    q = _parse(searcher.schema, text, chosen[LANGUAGE])
    terms = [
        [query.Term(field, name.encode(errors="replace")) for name in names]
        for field, names in chosen.items()
        if names
    ]
    allowed = query.And(list(map(query.Or, terms))) if terms else None
    with query_budget(timelimit):
        results = searcher.search(
            q, max(offset + limit, 1), allowed, groupedby=list(chosen), maptype=sorting.Count
        )
        found = {
            "total": len(results),
            "hits": [_hit(hit, q) for hit in results[offset : offset + limit]],
            "facets": {field: _counts(results.groups(field)) for field in chosen},
        }
        with suppress(QueryError):  # The answer stands, even with no time left to correct it.
            if not len(results) and (corrected := searcher.correct_query(q, text)).query != q:
                found["suggestion"] = corrected.string
    return found


def show(searcher: searching.Searcher, identity: str, text: str = "") -> dict[str, Any] | None:
    """One whole document, if it is there. Its `texts` each come with where a query matches."""
    if (number := document_number(searcher, identity)) is None:
        return None
    schema, stored, q = (
        searcher.schema,
        searcher.stored_fields(number),
        _parse(searcher.schema, text),
    )
    texts = [
        (stored[field], list(chain.from_iterable(_matches_in(schema, field, stored, q))))
        for field in _text_fields(schema, stored)
    ]
    return {"fields": {}, **_summary(schema, stored, number), "texts": texts}


def _parse(schema: fields.Schema, text: str, languages: Sequence[str] = ()) -> Any:
    if not text.strip():
        return query.Every()
    return QueryParser(tagged_fields(schema), schema, languages or None).parse(text)


def describe(schema: fields.Schema, stored: Mapping[str, Any], number: int) -> dict[str, Any]:
    """A document's id, language and categories. Without an id, it goes by its number."""
    name = id_field(schema)
    identity = str(number if name is None else stored.get(name, number))
    return {"id": identity, "language": stored[LANGUAGE], "categories": stored[CATEGORY]}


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


def export(searcher: searching.Searcher) -> Iterator[dict[str, Any]]:
    """`describe` for every document."""
    schema = searcher.schema
    return (describe(schema, stored, number) for number, stored in searcher.reader().iter_docs())


def _text_fields(schema: fields.Schema, stored: Mapping[str, Any]) -> list[str]:
    """The tagged fields that a document shows as its text."""
    return [
        name
        for name in tagged_fields(schema)
        if name != "title" and isinstance(stored.get(name), str)
    ]


def _matches_in(
    schema: fields.Schema, field: str, stored: Mapping[str, Any], q: query.Query
) -> Iterator[Spans]:
    """Where a query matches, for one part of a text after another."""
    analyzer, text, start = schema[field].analyzer, stored[field], 0
    while start < min(len(text), _MOST_MARKED) and next(wanted(q, field), None) is not None:
        space = text.find(" ", start + _PART, start + 2 * _PART)
        end = space if space > 0 else start + 2 * _PART
        located = analyzer.locate(text[start:end], "index")
        yield marked_spans(
            located.spans + start, marks(q, field, analyzer, located, stored[LANGUAGE])
        )
        start = end


def _counts(groups: Mapping[str | None, int]) -> dict[str, int]:
    named = ((name, count) for name, count in groups.items() if name is not None)
    return dict(sorted(named, key=lambda group: (-group[1], group[0])))


def _hit(hit: Any, q: query.Query) -> dict[str, Any]:
    schema, stored = hit.searcher.schema, hit.fields()
    snippet, spans = "", Spans()
    for field in _text_fields(schema, stored):
        spend()
        parts = _matches_in(schema, field, stored, q)
        if (found := next(filter(None, parts), [])) or not snippet:
            snippet, spans = _snippet(stored[field], found)
        if found:
            break
    return {
        **_summary(schema, stored, hit.docnum),
        "score": hit.score,
        "snippet": snippet,
        "marks": spans,
    }


def _summary(schema: fields.Schema, stored: Mapping[str, Any], number: int) -> dict[str, Any]:
    described = describe(schema, stored, number)
    kept = {
        name: stored[name]
        for name, field in schema.items()
        if type(field) is fields.STORED and name in stored and name != "margins"
    }
    return {
        "id": described.pop("id"),
        "title": str(stored.get("title") or ""),
        **described,
        "origins": tags_of(stored).origins,
        **({"fields": kept} if kept else {}),
    }


def _snippet(text: str, spans: Spans) -> tuple[str, Spans]:
    """The stretch with the most different matches, on one line."""

    def variety(first: int) -> int:
        near = (
            text[a:b].lower()
            for a, b in spans[first : first + 20]
            if b < spans[first][0] + _SNIPPET - _LEAD
        )
        return len(set(near))

    anchor = spans[max(range(min(len(spans), 100)), key=variety)][0] if spans else 0
    start = max(anchor - _LEAD, 0)
    if start and (space := text.find(" ", start, anchor)) >= 0:
        start = space + 1
    end = min(start + _SNIPPET, len(text))
    if end < len(text) and (space := text.rfind(" ", max(anchor, end - _LEAD), end)) >= 0:
        end = space
    snippet, marked, position = "…" * bool(start), Spans(), start
    for first, last in spans:
        if start <= first < end:
            snippet += re.sub(r"\s+", " ", text[position:first])
            position = min(last, end + _LEAD)
            marked.append((len(snippet), len(snippet) + position - first))
            snippet += text[first:position]
    rest = re.sub(r"\s+", " ", text[position:end])
    return (snippet + rest).rstrip() + "…" * (max(end, position) < len(text)), marked

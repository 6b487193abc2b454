"""A faceted search as plain data: what ``search --json`` prints and the search page shows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from whoosh import fields, query, searching

from trigram_index.base.errors import QueryError, TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.types import Int32s
from trigram_index.engine.budget import query_budget
from trigram_index.engine.matches import Matches
from trigram_index.readers.walk.paths import printable_path, resolved
from whoosh_trigram import metadata
from whoosh_trigram.metadata import DATE, FILE_NAME, TYPE
from whoosh_trigram.origins import tags_of
from whoosh_trigram.parser.parser import QueryParser
from whoosh_trigram.query.columns import kept_columns
from whoosh_trigram.query.conditions import with_file_names
from whoosh_trigram.query.evaluator import evaluate, narrowed
from whoosh_trigram.query.expansion import Word
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords, AnyOf
from whoosh_trigram.schema import CATEGORY, CONFIDENCE, LANGUAGE, Numbers, tag_fields, tagged_fields
from whoosh_trigram.search.facets import Filters, facet_counts, filtered
from whoosh_trigram.search.highlights import Marker, Spans
from whoosh_trigram.search.orders import RELEVANCE, first_matches
from whoosh_trigram.search.partial_matches import Relaxed, relax
from whoosh_trigram.search.parts import Seek, part_of
from whoosh_trigram.search.snippets import all_spans, anchor_of, first_spans, snippet_of
from whoosh_trigram.search.spelling import likely_spellings, respelt


def find(
    searcher: searching.Searcher,
    text: str,
    languages: Sequence[str] = (),
    categories: Sequence[str] = (),
    limit: int = 10,
    offset: int = 0,
    timelimit: float | None = None,
    *,
    sort: str | None = None,
    filters: Filters | None = None,
) -> dict[str, Any]:
    """Search every tagged field, in any of the languages and any of the categories.

    The text is read as `QueryParser(lenient=True)` reads it, and an empty one matches everything.
    If no document has every word, `relaxed` says what was tried with success: "spelling" or "some
    words". The languages and categories only narrow the hits, and never change that choice.
    `suggestion` may be the query with its misspelt words corrected. A hit's `marks` are the matches
    in its snippet, and `title_marks` those in its title. A query that needs more than `timelimit`
    seconds raises `QueryError`. `sort` is "relevance", "newest", "oldest" or "unsure", which lists
    first those whose category is least sure.

    `filters` maps the names of facets to values that must all hold. Choosing a value of `facets`
    in that way gives as many hits as its count.
    """
    if limit < 0 or offset < 0:
        raise TrigramError("the limit and the offset can't be negative")
    tags = tag_fields(searcher.schema).by_tag()
    chosen = {
        LANGUAGE: language_codes(languages),
        CATEGORY: [categories] if isinstance(categories, str) else categories,
    }
    terms = [
        [query.Term(tags[field], name.encode(errors="replace")) for name in names]
        for field, names in chosen.items()
        if names
    ]
    view, allowed = view_of(searcher), query.And(list(map(query.Or, terms)))

    def narrow(matches: Matches) -> Matches:
        matches = narrowed(matches, allowed, searcher) if terms else matches
        return filtered(matches, filters or {}, searcher)

    with query_budget(timelimit):
        typed = _parse(searcher.schema, text)
        how, q, matches, spellings = _answer(searcher, typed, text)
        matches = narrow(matches)
        first = first_matches(view, matches, sort or RELEVANCE, offset + limit)
        numbers, scores = (one[offset:].tolist() for one in first)
        markers = _markers(view, q) if numbers else {}
        result: dict[str, Any] = {
            "total": len(matches.documents),
            "hits": [_hit(searcher, *pair, markers) for pair in zip(numbers, scores, strict=True)],
            "facets": {
                field: _counts(view.snapshot.labels(tags[field]).counts(matches.documents))
                for field in chosen
            }
            | facet_counts(view, matches.documents, filters or {}),
        }
        if "no" in (counts := result["facets"][LANGUAGE]):  # It brings Bokmål and Nynorsk with it.
            counts["no"] = sum(counts.get(code, 0) for code in language_codes("no"))
        if how:
            result["relaxed"] = how
        if not len(matches.documents):
            spellings = {}
            with suppress(QueryError):  # The answer stands, even with no time left to correct it.
                within = narrow(view.everything()).documents if terms or filters else None
                spellings = _spellings(searcher, typed, within)
        if spellings and (suggestion := respelt(text, spellings)) != text:
            result["suggestion"] = suggestion
    return result


def show(
    searcher: searching.Searcher,
    identity: str,
    text: str = "",
    timelimit: float | None = None,
    *,
    part: int | None = None,
    seek: Seek | None = None,
) -> dict[str, Any] | None:
    """One document, if it is there. Its `texts` each come with where a query matches.

    With `part`, from 1, they are only that part of a long document: about 100,000 characters. A
    `seek` of "next" or "previous" moves on from there to the nearest part with a match. The result
    then has the `part` shown, the number of `parts`, the `first_pages` on which its texts start in
    a PDF, and `may_match`, which is false if no part has a match. `timelimit` is as for `find`.
    """
    if (number := document_number(searcher, identity)) is None:
        return None
    schema, stored = searcher.schema, searcher.stored_fields(number)
    names = _text_fields(schema, stored)
    whole = [stored[name] for name in names]
    with query_budget(timelimit):
        markers = _markers(view_of(searcher), _answer(searcher, _parse(schema, text), text).query)
        shown = {"fields": {}, **_summary(schema, stored, number, markers)}
        own = [markers[name].for_document(number) for name in names]
        if part is None:
            texts = list(zip(whole, map(all_spans, own, whole), strict=True))
            first, spans = next(iter(texts), ("", []))
            return {**shown, **_page(stored, first, spans[:1]), "texts": texts}
        chosen = part_of(whole, own, part, seek)
    return shown | {
        "texts": [(one.text, one.marks) for one in chosen.excerpts],
        "first_pages": [one.first_page for one in chosen.excerpts],
        "part": chosen.number,
        "parts": chosen.of,
        "may_match": chosen.may_match,
    }


def _parse(schema: fields.Schema, text: str) -> query.Query:
    if text.strip() in ("", "*"):  # As a wildcard, a star would read every posting.
        return query.Every()
    return QueryParser(tagged_fields(schema), schema, lenient=True).parse(text)


def _answer(searcher: searching.Searcher, q: query.Query, text: str) -> Relaxed:
    schema = searcher.schema
    asked = with_file_names(q, tagged_fields(schema)) if FILE_NAME in schema else q
    exact = Relaxed("", q, evaluate(asked, searcher), {})
    return exact if len(exact.matches.documents) else relax(q, text, searcher) or exact


def _spellings(
    searcher: searching.Searcher, q: query.Query, within: Int32s | None
) -> dict[str, str]:
    """Corrections for the words that a query asks for, in quotes or not."""
    if isinstance(q, AllWords):
        return likely_spellings(searcher, q.fields, q.words, within)
    if isinstance(q, Phrase):
        plain = (one for one in q.slots if not (one.wild or one.edits or one.sign))
        words = (Word(slot.spelt, slot.text) for slot in plain)
        return likely_spellings(searcher, q.fields, words, within, exact=True)
    children = q.ways[:1] if isinstance(q, AnyOf) else q.children()
    asked = () if isinstance(q, query.Not) else children
    return {old: new for child in asked for old, new in _spellings(searcher, child, within).items()}


def _markers(view: View, q: query.Query) -> dict[str, Marker]:
    return {field: Marker(view, q, field) for field in tagged_fields(view.schema)}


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


def export(searcher: searching.Searcher, corrections: bool = False) -> Iterator[dict[str, Any]]:
    """Every document's id, tags, title, metadata and kept columns, which are its `fields`.

    With `corrections`, it gives the corrected ones as training records instead. Those have `id`,
    `title`, `text`, `language` and the `categories` that the user gave. One that was corrected to
    no category is left out, since training has no use for it.
    """
    schema = searcher.schema
    if corrections:
        corrected = view_of(searcher).corrections.items()
        return (_training_record(searcher, number, names) for number, names in corrected if names)
    columns, documents = kept_columns(schema).values(), searcher.reader().iter_docs()
    return (
        describe(schema, stored, number)
        | {"title": str(stored.get("title") or "")}
        | (metadata.described(stored) if DATE in schema else {})
        | ({"fields": {name: stored.get(name) for name in columns}} if columns else {})
        for number, stored in documents
    )


def _training_record(
    searcher: searching.Searcher, number: int, categories: Sequence[str]
) -> dict[str, Any]:
    schema, stored = searcher.schema, searcher.stored_fields(number)
    if not any(schema[name].stored for name in tagged_fields(schema)):
        raise TrigramError("the index doesn't store its text, so it can't give any to train on")
    return {
        "id": describe(schema, stored, number)["id"],
        "title": str(stored.get("title") or ""),
        "text": "\n".join(stored[name] for name in _text_fields(schema, stored)),
        "language": stored[tag_fields(schema).language],
        "categories": list(categories),
    }


def _text_fields(schema: fields.Schema, stored: Mapping[str, Any]) -> list[str]:
    """The tagged fields that a document shows as its text."""
    return [
        name
        for name in tagged_fields(schema)
        if name != "title" and isinstance(stored.get(name), str)
    ]


def _counts(groups: Mapping[str | None, int]) -> dict[str, int]:
    named = ((name, count) for name, count in groups.items() if name is not None)
    return dict(sorted(named, key=lambda group: (-group[1], group[0])))


def _hit(
    searcher: searching.Searcher, number: int, score: float, markers: Mapping[str, Marker]
) -> dict[str, Any]:
    schema, stored = searcher.schema, searcher.stored_fields(number)
    snippet, marks, page = "", Spans(), dict[str, int]()
    for field in _text_fields(schema, stored):
        words = searcher.doc_field_length(number, field)
        spans = first_spans(markers[field].for_document(number), stored[field], words)
        if spans or not snippet:
            snippet, marks = snippet_of(stored[field], spans)
            page = _page(stored, stored[field], spans)
        if spans:
            break
    summary = _summary(schema, stored, number, markers)
    return {**summary, **page, "score": score, "snippet": snippet, "marks": marks}


def _page(stored: Mapping[str, Any], text: str, spans: Spans) -> dict[str, int]:
    """For a PDF, the page of the match that a snippet shows. Form feeds part its pages."""
    if stored.get(TYPE) != "pdf":
        return {}
    return {"page": 1 + text.count("\f", 0, anchor_of(text, spans))}


def _summary(
    schema: fields.Schema, stored: Mapping[str, Any], number: int, markers: Mapping[str, Marker]
) -> dict[str, Any]:
    title, marker = str(stored.get("title") or ""), markers.get("title")
    described = describe(schema, stored, number)
    kept = {name: stored[name] for name in kept_columns(schema).values() if name in stored}
    return {
        "id": described.pop("id"),
        "title": title,
        "title_marks": all_spans(marker.for_document(number), title) if marker and title else [],
        **described,
        **(metadata.described(stored) if DATE in schema else {}),
        "origins": tags_of(stored).origins,
        **({"fields": kept} if kept else {}),
    }

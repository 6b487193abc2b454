"""All of an index's documents as records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from whoosh import searching
from whoosh.fields import Schema

from trigram_index.base.errors import TrigramError
from whoosh_trigram.collection.corrections import model_of
from whoosh_trigram.query.translation import Refused
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import tag_fields, tagged_fields
from whoosh_trigram.search.facets import Choices, Filters
from whoosh_trigram.search.find import select
from whoosh_trigram.search.hits import Layout, describe, text_fields


def export(
    searcher: searching.Searcher,
    corrections: bool = False,
    *,
    text: bool = False,
    query: str | None = None,
    languages: Sequence[str] = (),
    categories: Sequence[str] = (),
    filters: Filters | None = None,
    cross_language: bool | None = None,
    without: Refused = (),
    exact: bool = True,
) -> Iterator[dict[str, Any]]:
    """Every document's id, tags, title, metadata and other stored `fields`, and if asked its
    `text`.

    The `query` and the arguments after it select as in `find`. Nothing in the query gives way
    unless `exact` is false: then these are the very documents that `find` counts.

    With `corrections`, it gives the corrected ones as training records instead. Those have `id`,
    `title`, `text`, `language` and the `categories` that the user gave. One that was corrected to
    no category is left out, unless the index's model gives several labels or none.
    """
    view = view_of(searcher)
    choices = Choices(languages, categories, filters or {})
    found = select(searcher, query or "", choices, cross_language, without, exact)
    numbers = found.matches().documents.tolist()
    if corrections:
        wanted = set(numbers)
        corrected = (pair for pair in view.corrections.items() if pair[0] in wanted)
        model = model_of(searcher)
        kept = (pair for pair in corrected if pair[1] or (model and model.several_labels))
        return (_training_record(searcher, *pair) for pair in kept)
    layout = view.cached(Layout, "")
    names = layout.with_texts if text else layout.fields
    rows = zip(numbers, view.stored_rows(names, numbers), strict=True)
    return (_record(view, layout, number, stored, text) for number, stored in rows)


def _record(
    view: View, layout: Layout, number: int, stored: Mapping[str, Any], text: bool
) -> dict[str, Any]:
    metadata, others = layout.values(stored)
    record = layout.describe(stored, number) | {"title": str(stored.get("title") or "")}
    record |= metadata | ({"fields": others} if others else {})
    return record | {"text": _text(view.schema, stored)} if text else record


def _text(schema: Schema, stored: Mapping[str, Any]) -> str:
    if not any(schema[name].stored for name in tagged_fields(schema)):
        raise TrigramError("the index doesn't store its text, so it can't give any")
    return "\n".join(stored[name] for name in text_fields(schema, stored))


def _training_record(
    searcher: searching.Searcher, number: int, categories: Sequence[str]
) -> dict[str, Any]:
    schema, stored = searcher.schema, searcher.stored_fields(number)
    return {
        "id": describe(schema, stored, number)["id"],
        "title": str(stored.get("title") or ""),
        "text": _text(schema, stored),
        "language": stored[tag_fields(schema).language],
        "categories": list(categories),
    }

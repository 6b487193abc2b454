"""All of an index's documents as records."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from whoosh import searching
from whoosh.fields import Schema

from trigram_index.base.errors import TrigramError
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import tag_fields, tagged_fields
from whoosh_trigram.search.hits import (
    describe,
    shown_values,
    text_fields,
)


def export(
    searcher: searching.Searcher, corrections: bool = False, *, text: bool = False
) -> Iterator[dict[str, Any]]:
    """Every document's id, tags, title, metadata and other stored `fields`, and if asked its
    `text`.

    With `corrections`, it gives the corrected ones as training records instead. Those have `id`,
    `title`, `text`, `language` and the `categories` that the user gave. One that was corrected to
    no category is left out, since training has no use for it.
    """
    if corrections:
        corrected = view_of(searcher).corrections.items()
        return (_training_record(searcher, number, names) for number, names in corrected if names)
    return (_record(view_of(searcher), *pair, text) for pair in searcher.reader().iter_docs())


def _record(view: View, number: int, stored: Mapping[str, Any], text: bool) -> dict[str, Any]:
    metadata, others = shown_values(view, stored)
    record = describe(view.schema, stored, number) | {"title": str(stored.get("title") or "")}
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

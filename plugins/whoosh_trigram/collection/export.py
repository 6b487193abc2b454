"""All of an index's documents as records."""

from collections.abc import Iterator, Sequence
from typing import Any

from whoosh import searching

from trigram_index.base.errors import TrigramError
from whoosh_trigram.collection.corrections import model_of
from whoosh_trigram.find.facets import Choices, Filters
from whoosh_trigram.find.find import select
from whoosh_trigram.find.hits import layout_of, rows_of, text_fields
from whoosh_trigram.query.translation import Refused
from whoosh_trigram.query.view import View, view_of

_TEXTS_AT_ONCE = 32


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
    if not corrections:
        return _records(view, numbers, text)
    model, given = model_of(searcher), view.corrections
    numbers = [n for n in numbers if n in given and (given[n] or (model and model.several_labels))]
    names = "id", "title", "text", "language"
    return (
        {name: record[name] for name in names} | {"categories": list(given[n])}
        for n, record in zip(numbers, _records(view, numbers, True), strict=True)
    )


def _records(view: View, numbers: Sequence[int], text: bool) -> Iterator[dict[str, Any]]:
    layout = layout_of(view)
    if text and numbers and not any(view.schema[name].stored for name in view.tagged_fields):
        raise TrigramError("the index doesn't store its text, so it can't give any")
    size = _TEXTS_AT_ONCE if text else 30 * _TEXTS_AT_ONCE
    for start in range(0, len(numbers), size):
        run = numbers[start : start + size]
        stored = view.stored_columns(layout.with_texts if text else layout.fields, run)
        records = rows_of(layout.records(stored, run))
        for record, row in zip(records, rows_of(stored), strict=True) if text else ():
            record["text"] = "\n".join(row[name] for name in text_fields(view.schema, row))
        yield from records

"""One document in full, with where a query matches it."""

from itertools import product
from typing import Any

from whoosh import searching

from trigram_index.engine.budget import query_budget
from trigram_index.translation.glosses import gloss_tagged
from whoosh_trigram.query.translation import Refused
from whoosh_trigram.query.view import view_of
from whoosh_trigram.search.find import select
from whoosh_trigram.search.highlights import Marker, Spans
from whoosh_trigram.search.hits import (
    document_number,
    layout_of,
    markers_of,
    page_of,
    summaries_of,
    text_fields,
)
from whoosh_trigram.search.parts import Seek, part_of
from whoosh_trigram.search.snippets import all_spans, anchor_of, first_spans


def show(
    searcher: searching.Searcher,
    identity: str,
    text: str = "",
    timelimit: float | None = None,
    *,
    part: int | None = None,
    seek: Seek | None = None,
    cross_language: bool | None = None,
    without: Refused = (),
    gloss: str | None = None,
) -> dict[str, Any] | None:
    """One document, if it is there. Its `texts` each come with where a query matches.

    With `part`, from 1, they are only that part of a long document: about 100,000 characters. A
    `seek` of "next" or "previous" moves on from there to the nearest part with a match. One of
    "hit" goes to the match that `find`'s snippet shows; `hit` then has the index of its text and
    its start there. The result has the `part` shown, the number of `parts`, the `first_pages` on
    which its texts start in a PDF, and `may_match`, which is false if no part has a match. The
    other arguments, and `translated`, are as for `find`, but `gloss` has a list for each text.
    """
    if (number := document_number(searcher, identity)) is None:
        return None
    schema, stored = searcher.schema, searcher.stored_fields(number)
    names = text_fields(schema, stored)
    whole = [stored[name] for name in names]
    with query_budget(timelimit):
        plan = select(searcher, text, cross_language=cross_language, without=without).answer.plan
        view = view_of(searcher)
        markers = markers_of(view, plan, [number])
        shown = {
            "fields": {},
            **summaries_of(
                view, view.stored_columns(layout_of(view).fields, [number]), [number], markers
            )[0],
        }
        own = [markers[name] for name in names]
        if part is None:
            texts = list(zip(whole, map(all_spans, own, whole), strict=True))
            first, spans = next(iter(texts), ("", []))
            page = {"page": page_of(first, spans[:1])} if shown.get("type") == "pdf" else {}
            return _with_texts(shown | page, own, texts, gloss)
        hit = _hit(searcher, number, names, whole, own) if seek == "hit" else None
        chosen = part_of(whole, own, part, seek, hit)
    texts = [(one.text, one.marks) for one in chosen.excerpts]
    return _with_texts(shown, own, texts, gloss) | {
        "first_pages": [one.first_page for one in chosen.excerpts],
        "part": chosen.number,
        "parts": chosen.of,
        "may_match": chosen.may_match,
        "hit": chosen.hit,
    }


def _hit(
    searcher: searching.Searcher,
    number: int,
    names: list[str],
    texts: list[str],
    markers: list[Marker],
) -> tuple[int, int] | None:
    """The match that a document's snippet starts from: the index of its text, and its start."""
    for index, (name, text, marker) in enumerate(zip(names, texts, markers, strict=True)):
        lengths = [searcher.doc_field_length(number, name)]
        if found := first_spans(marker, {0: text}, lengths.__getitem__):
            return index, anchor_of(text, found[0])
    return None


def _with_texts(
    shown: dict[str, Any], markers: list[Marker], texts: list[tuple[str, Spans]], into: str | None
) -> dict[str, Any]:
    translated = dict(shown.get("translated", {}))
    for marker, (text, marks) in product(markers, texts):
        translated |= marker.translated(text, marks)
    if into:
        shown["gloss"] = [gloss_tagged(text, into, shown["language"]) for text, _ in texts]
    return shown | {"texts": texts} | ({"translated": translated} if translated else {})

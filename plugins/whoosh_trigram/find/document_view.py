"""One document in full, with where a query matches it."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby, product
from typing import Any, Literal, NamedTuple

from whoosh import searching

from trigram_index.base.errors import QueryError, TrigramError
from trigram_index.engine.budget import query_budget
from trigram_index.translation.glosses import gloss_tagged
from whoosh_trigram.find.find import select
from whoosh_trigram.find.hits import document_number, page_of, summaries_of, text_fields
from whoosh_trigram.find.snippets import anchor_of, chunks, first_spans, spans_in
from whoosh_trigram.query.translation import Refused
from whoosh_trigram.query.view import view_of
from whoosh_trigram.searcher.highlights import Marker, Spans

Seek = Literal["next", "previous", "hit"]
_PART_CHARACTERS = 100_000


class Chunk(NamedTuple):
    field: int  # which of the document's texts it is in
    start: int
    end: int


class Excerpt(NamedTuple):
    """What a part has of one text."""

    text: str
    marks: Spans
    first_page: int  # Form feeds part a PDF's pages.


class Part(NamedTuple):
    part: int  # from 1
    parts: int
    excerpts: list[Excerpt]
    may_match: bool  # False if no part has a match
    hit: tuple[int, int] | None  # which excerpt has the match that was sought, and where


def part_of(texts: list[str], markers: list[Marker], number: int, seek: Seek | None) -> Part:
    """One part or, with `seek`, the nearest with a match: from this one on, and round the end.

    A seek that uses up the query's budget gives the part that it has reached, to go on from.
    """
    parts = _split(texts)
    if not 1 <= number <= len(parts):
        raise TrigramError(f"the document has no part {number:,}; its last is {len(parts):,}")
    may_match = any(marker.marked for marker in markers)

    def marked(index: int) -> list[Spans]:
        return [spans_in(markers[one.field], texts[one.field], *one[1:]) for one in parts[index]]

    index, hit = number - 1, _hit(texts, markers) if seek == "hit" else None
    if hit:
        index = bisect_right(parts, hit, key=lambda part: part[0][:2]) - 1
        first_field, first_start, _ = parts[index][0]
        hit = hit[0] - first_field, hit[1] - (first_start if hit[0] == first_field else 0)
    spans = marked(index)
    if seek and may_match:
        for _ in parts:
            if any(spans):
                break
            following = (index + (-1 if seek == "previous" else 1)) % len(parts)
            try:
                index, spans = following, marked(following)
            except QueryError:
                break
        else:
            may_match = False
    excerpts = []
    for field, group in groupby(zip(parts[index], spans, strict=True), lambda pair: pair[0].field):
        own, by_chunk = zip(*group, strict=True)
        text, start = texts[field], own[0].start
        marks = [(first - start, last - start) for found in by_chunk for first, last in found]
        excerpts.append(Excerpt(text[start : own[-1].end], marks, 1 + text.count("\f", 0, start)))
    return Part(index + 1, len(parts), excerpts, may_match, hit)


def _split(texts: Sequence[str]) -> list[list[Chunk]]:
    parts, size = [list[Chunk]()], 0
    for field, text in enumerate(texts):
        for start, end in chunks(text) if text else [(0, 0)]:
            if size >= _PART_CHARACTERS:
                parts.append([])
                size = 0
            parts[-1].append(Chunk(field, start, end))
            size += end - start
    return parts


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
    view, stored = view_of(searcher), searcher.stored_fields(number)
    names = text_fields(searcher.schema, stored)
    whole = [stored[name] for name in names]
    with query_budget(timelimit):
        plan = select(searcher, text, cross_language=cross_language, without=without).answer.plan
        [summary], by_field = summaries_of(view, plan, [number])
        shown: dict[str, Any] = {"fields": {}, **summary}
        markers = [by_field[name] for name in names]
        if part is None:
            texts, where = list(zip(whole, map(_all_spans, markers, whole), strict=True)), {}
            if shown.get("type") == "pdf":
                first, spans = texts[0] if texts else ("", [])
                shown["page"] = page_of(first, spans[:1])
        else:
            chosen = part_of(whole, markers, part, seek)
            texts = [(one.text, one.marks) for one in chosen.excerpts]
            where = {"first_pages": [one.first_page for one in chosen.excerpts], **chosen._asdict()}
            del where["excerpts"]
    translated = dict(summary.get("translated", {}))
    for marker, marked in product(markers, texts):
        translated |= marker.translated({0: marked}).get(0, {})
    if gloss:
        shown["gloss"] = [gloss_tagged(one, gloss, summary["language"]) for one, _ in texts]
    return shown | {"texts": texts} | ({"translated": translated} if translated else {}) | where


def _all_spans(marker: Marker, text: str) -> Spans:
    return [span for chunk in chunks(text) for span in spans_in(marker, text, *chunk)]


def _hit(texts: list[str], markers: list[Marker]) -> tuple[int, int] | None:
    """The match that a document's snippet starts from: the index of its text, and its start."""
    for index, (text, marker) in enumerate(zip(texts, markers, strict=True)):
        if found := first_spans(marker, {0: text}):
            return index, anchor_of(text, found[0])
    return None

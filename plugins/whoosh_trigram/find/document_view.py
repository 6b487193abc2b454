"""One document in full, with where a query matches it, and the documents that it leads to."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby, islice, product
from typing import Any, Literal, NamedTuple

import numpy as np
from whoosh import query, searching

from trigram_index.base.errors import QueryError, TrigramError
from trigram_index.engine.budget import query_budget
from trigram_index.engine.matches import Matches
from trigram_index.translation.glosses import gloss_tagged
from whoosh_trigram.codec.metadata import DIGEST, PREFIX, TYPE
from whoosh_trigram.find.copies import copies_of
from whoosh_trigram.find.find import select
from whoosh_trigram.find.hits import (
    describe,
    document_number,
    first_matches,
    page_of,
    summaries_of,
    text_fields,
)
from whoosh_trigram.find.snippets import anchor_of, chunks, first_spans, spans_in
from whoosh_trigram.query.translation import Refused
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.searcher.highlights import Marker, Spans

Seek = Literal["next", "previous", "hit"]
_PART_CHARACTERS = 100_000
MOST_RELATIVES, _NEIGHBORS, _KEY_TERMS, _SAMPLED_CHARACTERS = 50, 5, 12, 20_000
_THREAD_FIELDS = PREFIX + "thread", PREFIX + "message_id"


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


def relatives(searcher: searching.Searcher, identity: str) -> dict[str, list[dict[str, Any]]]:
    """By relation, up to 51, so that a caller who shows 50 knows of more. None is listed twice."""
    if (number := document_number(searcher, identity)) is None:
        return {}
    view, stored = view_of(searcher), searcher.stored_fields(number)
    found: dict[str, Iterable[int]] = {"copies": copies_of(view, number)}
    if DIGEST in view.schema:
        cuts = (identity[:at] for at in range(len(identity) - 1, 0, -1) if identity[at] == "#")
        outer = (document_number(searcher, one) for one in cuts)
        mail = (one for one in outer if one is not None and view.stored(TYPE, one) == "eml")
        found["message"] = islice(mail, 1)
        if stored.get(TYPE) == "eml":
            found["attachments"] = searcher.docs_for_query(query.Prefix("id", f"{identity}#"))
        found["thread"] = _thread(view, number)
    for field in text_fields(searcher.schema, stored)[:1]:
        found["neighbors"] = _similar(searcher, field, stored[field])
    seen, listed = {number}, {}
    for relation, numbers in found.items():
        most = _NEIGHBORS if relation == "neighbors" else MOST_RELATIVES + 1
        if new := list(islice((one for one in numbers if one not in seen), most)):
            seen.update(new)
            listed[relation] = [describe(view, one) for one in new]
    return listed


def _thread(view: View, number: int) -> list[int]:
    """The messages that chains of replies join to this one, by breadth-first search.

    A message names only its own id and its earliest known ancestor's, which may be just its parent.
    """
    members, newest = {number}, [number]
    while newest and len(members) <= MOST_RELATIVES + 1:
        ids = {str(id) for n in newest for name in _THREAD_FIELDS if (id := view.stored(name, n))}
        if not ids:
            break
        replies, parents = (view.labelled(name, ids) for name in _THREAD_FIELDS)
        linked = np.flatnonzero((replies | parents) & view.snapshot.live).tolist()
        newest = [n for n in linked if n not in members]
        members.update(newest)
    numbers = np.array(sorted(members), np.int32)
    return list(first_matches(view, Matches.constant(numbers), "oldest", len(numbers))[0].tolist())


def _similar(searcher: searching.Searcher, field: str, text: str) -> list[int]:
    """Those that best match a text's key terms."""
    terms = searcher.key_terms_from_text(field, text[:_SAMPLED_CHARACTERS], numterms=_KEY_TERMS)
    q = query.Or([query.Term(field, word, weight) for word, weight in terms])
    return [number for number, _ in searcher.search(q, limit=2 * MOST_RELATIVES).items()]

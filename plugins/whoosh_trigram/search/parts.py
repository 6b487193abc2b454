"""A long document in parts that are each small enough for a page, and their matches."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from trigram_index.base.errors import QueryError, TrigramError
from whoosh_trigram.search.highlights import Marker, Spans
from whoosh_trigram.search.snippets import chunks, spans_in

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
    number: int  # from 1
    of: int
    excerpts: list[Excerpt]
    may_match: bool  # False if no part has a match
    hit: tuple[int, int] | None  # which excerpt has the match that was sought, and where


def part_of(
    texts: Sequence[str],
    markers: Sequence[Marker],
    number: int,
    seek: Seek | None,
    hit: tuple[int, int] | None = None,
) -> Part:
    """One part or, with `seek`, the nearest with a match: from this one on, and round the end.

    A seek that uses up the query's budget gives the part that it has reached, to go on from.
    With a `hit`, which is a text's index and a match's start, it is the part that has that match.
    """
    parts = _split(texts)
    if not 1 <= number <= len(parts):
        raise TrigramError(f"the document has no part {number:,}; its last is {len(parts):,}")
    may_match = any(marker.marked for marker in markers)

    def marked(index: int) -> list[Spans]:
        return [spans_in(markers[one.field], texts[one.field], *one[1:]) for one in parts[index]]

    index = number - 1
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

"""The stretch of a hit's text that shows why it matched."""

import re
from collections.abc import Iterator

from trigram_index.engine.budget import spend
from whoosh_trigram.search.highlights import DocumentMarker, Spans

_SNIPPET, _LEAD = 220, 60
# A long text is read a chunk at a time.
_CHUNK = 20_000


def all_spans(marker: DocumentMarker, text: str) -> Spans:
    return [span for chunk in chunks(text) for span in spans_in(marker, text, *chunk)]


def first_spans(marker: DocumentMarker, text: str, words: int) -> Spans:
    """Those of one chunk. It starts where the index says the first is, among so many words."""
    likely = len(text) * marker.first_position // max(words, 1)
    nearest = sorted(chunks(text), key=lambda chunk: max(chunk[0] - likely, likely - chunk[1]))
    by_chunk = (spans_in(marker, text, *chunk) for chunk in (nearest if marker.targets else ()))
    return next(filter(None, by_chunk), [])


def chunks(text: str) -> Iterator[tuple[int, int]]:
    """Each one's start and end. They end between paragraphs, sentences or words if they can."""
    start = 0
    while start < len(text):
        breaks = (
            text.find(mark, start + _CHUNK, start + 2 * _CHUNK) for mark in ("\n\n", ". ", " ")
        )
        end = next((index + 1 for index in breaks if index > 0), start + 2 * _CHUNK)
        yield start, end
        start = end


def spans_in(marker: DocumentMarker, text: str, start: int, end: int) -> Spans:
    spend()
    return [(start + first, start + last) for first, last in marker.spans(text[start:end])]


def anchor_of(text: str, spans: Spans) -> int:
    """Where the stretch with the most different matches starts."""

    def variety(first: int) -> int:
        near = (
            text[a:b].lower()
            for a, b in spans[first : first + 20]
            if b < spans[first][0] + _SNIPPET - _LEAD
        )
        return len(set(near))

    return spans[max(range(min(len(spans), 100)), key=variety)][0] if spans else 0


def snippet_of(text: str, spans: Spans) -> tuple[str, Spans]:
    """The stretch with the most different matches, on one line."""
    anchor = anchor_of(text, spans)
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

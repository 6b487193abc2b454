"""The stretch of a hit's text that shows why it matched."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from trigram_index.engine.budget import spend
from whoosh_trigram.search.highlights import DocumentMarker, Spans

_SNIPPET, _LEAD = 220, 60
_ASIDE, _MOST_ASIDES = 80, 3
_BLANKS = re.compile(r"\s+")
_SENTENCE_END = re.compile(r"[.!?।؟][\"”’)]*\s+|[。！？]\s*|\n\s*\n\s*")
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
    """The stretch with the most different matches, then one for each word that it lacks."""
    stretches = [_around(text, anchor_of(text, spans), _LEAD, _SNIPPET)]
    shown = {_likeness(text[a:b]) for a, b in spans if stretches[0][0] <= a < stretches[0][1]}
    for first, last in spans:
        if (word := _likeness(text[first:last])) not in shown and len(stretches) <= _MOST_ASIDES:
            shown.add(word)
            stretches.append(_around(text, first, _LEAD // 2, _ASIDE))
    return _on_one_line(text, spans, sorted(stretches), "…")


def passage_of(text: str, spans: Spans, size: int) -> tuple[str, Spans]:
    """The whole sentences, within a size, that have the most different matches."""
    reach = (spans[0][0] - size, spans[-1][1] + size) if spans else (0, 2 * size)
    ends = (one.end() for one in _SENTENCE_END.finditer(text, max(reach[0], 0), reach[1]))
    cuts, starts = sorted({0, *ends, len(text)}), [first for first, _ in spans]

    def window(anchor: int) -> tuple[int, int]:
        after = bisect_right(cuts, anchor)
        start, end = cuts[after - 1], cuts[min(after, len(cuts) - 1)]
        if end - start > size:
            return _around(text, anchor, size // 4, size)
        end = cuts[bisect_right(cuts, start + size) - 1]
        return cuts[bisect_left(cuts, end - size)], end

    def variety(stretch: tuple[int, int]) -> tuple[int, int]:
        inside = spans[bisect_left(starts, stretch[0]) : bisect_left(starts, stretch[1])]
        return len({_likeness(text[a:b]) for a, b in inside}), len(inside)

    best = max(map(window, starts[:200] or [0]), key=variety)
    return _on_one_line(text, [(a, min(b, best[1])) for a, b in spans], [best], "")


def _likeness(word: str) -> str:
    """The same for most forms of one word."""
    return word[:4].lower()


def _around(text: str, anchor: int, lead: int, size: int) -> tuple[int, int]:
    start = max(anchor - lead, 0)
    if start and (space := text.find(" ", start, anchor)) >= 0:
        start = space + 1
    end = min(start + size, len(text))
    if end < len(text) and (space := text.rfind(" ", max(anchor + 1, end - lead), end)) >= 0:
        end = space
    return start, end


def _on_one_line(text: str, spans: Spans, stretches: Spans, gap: str) -> tuple[str, Spans]:
    snippet, marked, position = "", Spans(), 0
    for start, end in stretches:
        if start > position:
            snippet, position = f"{snippet.rstrip()} {gap} " if snippet else gap, start
        for first, last in spans:
            if position <= first < end:
                snippet += _BLANKS.sub(" ", text[position:first])
                position = min(last, end + _LEAD)
                marked.append((len(snippet), len(snippet) + position - first))
                snippet += text[first:position]
        snippet += _BLANKS.sub(" ", text[position:end])
        position = max(position, end)
    return snippet.rstrip() + gap * (position < len(text)), marked

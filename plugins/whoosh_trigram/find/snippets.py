"""The stretch of a hit's text that shows why it matched."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from whoosh_trigram.searcher.highlights import Marker, Spans

_SNIPPET, _LEAD = 220, 60
_MOST_ANCHORS, _MOST_NEAR = 100, 20  # the matches that are tried, and counted near each
_ASIDE, _MOST_ASIDES = 80, 3
_BLANKS = re.compile(r"\s+")
_SENTENCE_END = re.compile(r"[.!?।؟][\"”’)]*\s+|[。！？]\s*|\n\s*\n\s*")
_CHUNK, _BREAKS = 20_000, ("\n\n", ". ", " ")  # A long text is read a chunk at a time.


def first_spans(marker: Marker, texts: Mapping[int, str]) -> dict[int, Spans]:
    """By place, those of one chunk of each text that has any."""

    def nearest(place: int, text: str) -> Spans:
        likely = marker.likely_start(text, place)
        return sorted(chunks(text), key=lambda chunk: max(chunk[0] - likely, likely - chunk[1]))

    untried = {
        place: nearest(place, text) if len(text) > _CHUNK else [(0, len(text))]
        for place, text in texts.items()
        if place in marker.marked
    }
    found: dict[int, Spans] = {}
    while untried:
        tried = {place: left.pop(0) for place, left in untried.items()}
        stretches = {place: texts[place][start:end] for place, (start, end) in tried.items()}
        for place, spans in marker.spans_of_each(stretches).items():
            found[place] = _shifted(spans, tried[place][0])
        untried = {place: left for place, left in untried.items() if left and place not in found}
    return found


def chunks(text: str) -> Iterator[tuple[int, int]]:
    """Each one's start and end. They end between paragraphs, sentences or words if they can."""
    start = 0
    while start < len(text):
        breaks = (text.find(mark, start + _CHUNK, start + 2 * _CHUNK) for mark in _BREAKS)
        end = next((index + 1 for index in breaks if index > 0), start + 2 * _CHUNK)
        yield start, end
        start = end


def spans_in(marker: Marker, text: str, start: int, end: int) -> Spans:
    return _shifted(marker.spans(text[start:end]), start)


def _shifted(spans: Spans, offset: int) -> Spans:
    return [(start + offset, end + offset) for start, end in spans] if offset else spans


def anchor_of(text: str, spans: Spans) -> int:
    """Where the stretch with the most different matches starts."""
    if len(spans) < 2:
        return spans[0][0] if spans else 0
    words = [text[start:end].lower() for start, end in spans[: _MOST_ANCHORS + _MOST_NEAR]]
    ends, anchor, most = [end for _, end in spans[: len(words)]], 0, -1
    for first, (start, _) in enumerate(spans[:_MOST_ANCHORS]):
        stop = min(bisect_left(ends, start + _SNIPPET - _LEAD), first + _MOST_NEAR)
        if stop - first > most and (variety := len(set(words[first:stop]))) > most:
            anchor, most = start, variety
    return anchor


def snippet_of(text: str, spans: Spans) -> tuple[str, Spans]:
    """The stretch with the most different matches, then one for each word that it lacks."""
    stretches = [_around(text, anchor_of(text, spans), _LEAD, _SNIPPET)]
    start, end = stretches[0]
    if spans and not start <= spans[0][0] <= spans[-1][0] < end:
        shown = {_likeness(text[a:b]) for a, b in spans if start <= a < end}
        for first, last in spans:
            if (word := _likeness(text[first:last])) not in shown:
                shown.add(word)
                stretches.append(_around(text, first, _LEAD // 2, _ASIDE))
                if len(stretches) > _MOST_ASIDES:
                    break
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
        # The space is the only blank that is printable.
        is_plain = (whole := text[start:end]).isprintable() and "  " not in whole
        spaced: Callable[[str], str] = str if is_plain else partial(_BLANKS.sub, " ")
        if start > position:
            snippet, position = f"{snippet.rstrip()} {gap} " if snippet else gap, start
        for first, last in spans[bisect_left(spans, (position,)) : bisect_left(spans, (end,))]:
            if position <= first:
                snippet += spaced(text[position:first])
                position = min(last, end + _LEAD)
                marked.append((len(snippet), len(snippet) + position - first))
                snippet += text[first:position]
        snippet += spaced(text[position:end])
        position = max(position, end)
    return snippet.rstrip() + (gap if position < len(text) else ""), marked

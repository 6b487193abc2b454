"""A text as the page shows it, with its matches and the words written above it.

It is cut into a `Passage` for each direction of writing, that into a `Stretch` for each language,
that into a `Ruby` for each note, and that into a `Piece` at each end of a match.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain, groupby, repeat
from operator import itemgetter
from typing import NamedTuple

from trigram_index.language.detector import language_spans
from trigram_index.translation.glosses import gloss

Marks = Sequence[Sequence[int]]
_START, _END = itemgetter(0), itemgetter(1)

# Unicode's blocks for scripts that run from right to left.
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RTL_LETTER, _LTR_LETTER = re.compile(f"[{_RTL}]"), re.compile(rf"[^\W\d_{_RTL}]")
_RTL_LANGUAGES = {"ar", "ckb", "dv", "fa", "he", "ks", "ku", "ps", "sd", "syr", "ug", "ur", "yi"}
_WORD_GAP = re.compile(r"[^\w\n\f]?")


class Piece(NamedTuple):
    text: str
    match: int | None = None  # its number, if it is a match or a part of one
    opens: bool = False  # whether the match starts here


class Ruby(NamedTuple):
    """Text with what is written above it, which may be nothing."""

    pieces: list[Piece]
    typed: str = ""  # the query's word that it is a translation of
    meaning: str = ""


class Stretch(NamedTuple):
    language: str
    rubies: list[Ruby]


class Passage(NamedTuple):
    direction: str
    page: int | None  # set on the first passage of a PDF's page
    stretches: list[Stretch]


class _Note(NamedTuple):
    start: int
    end: int
    typed: str
    meaning: str


class Annotator(NamedTuple):
    """For one text."""

    text: str
    marks: Marks
    language: str
    typed: Mapping[str, str]  # the query's word for each marked translation
    into: str | None  # the language in which each content word gets its meaning, if any
    first_match: int = 1

    def stretches(self, start: int = 0, end: int | None = None) -> list[Stretch]:
        """The text, or a slice of it, cut where its language changes."""
        return [
            Stretch(code, list(self._rubies(start + first, start + last, code)))
            for code, first, last in language_spans(self.text[start:end], self.language)
        ]

    def _rubies(self, start: int, end: int, language: str) -> Iterator[Ruby]:
        for first, last, typed, meaning in _merged(sorted(self._notes(start, end, language))):
            if start < first:
                yield Ruby(self._pieces(start, first))
            yield Ruby(self._pieces(first, last), typed, meaning)
            start = last
        if start < end:
            yield Ruby(self._pieces(start, end))

    def _notes(self, start: int, end: int, language: str) -> Iterator[_Note]:
        low, high = (bisect_left(self.marks, at, key=_START) for at in (start, end))
        for first, last in self.marks[low:high]:
            if typed := self.typed.get(self.text[first:last]):
                yield _Note(first, min(last, end), typed, "")
        text = self.text[start:end]
        for first, last, meaning in gloss(text, self.into, language) if self.into else ():
            if meaning.casefold() != text[first:last].casefold():
                yield _Note(start + first, start + last, "", meaning)

    def _pieces(self, start: int, end: int) -> list[Piece]:
        pieces = []
        low = bisect_right(self.marks, start, key=_END)
        overlapping = self.marks[low : bisect_left(self.marks, end, key=_START)]
        for number, mark in enumerate(overlapping, self.first_match + low):
            first, last, opens = max(mark[0], start), min(mark[1], end), mark[0] >= start
            pieces += [Piece(self.text[start:first]), Piece(self.text[first:last], number, opens)]
            start = last
        return [one for one in (*pieces, Piece(self.text[start:end])) if one.text]


def _merged(notes: Sequence[_Note]) -> list[_Note]:
    """Notes that overlap become one, as a compound's meaning and the typed word for its part do."""
    merged: list[_Note] = []
    for note in notes:
        if merged and note.start < merged[-1].end:
            start, end, typed, meaning = merged.pop()
            both = _together(typed, note.typed), _together(meaning, note.meaning)
            merged.append(_Note(start, max(end, note.end), *both))
        else:
            merged.append(note)
    return merged


def _together(first: str, second: str) -> str:
    return first if first == second else f"{first} {second}".strip()


def direction(text: str, language: str) -> str:
    """HTML's dir="auto" goes by the first letter, which is wrong for Arabic that opens with a name.

    >>> direction("Debian GNU/Linux هو نظام", "ar"), direction("apt update", "ar")
    ('rtl', 'ltr')
    """
    if not _RTL_LETTER.search(text):
        return "ltr"
    if language in _RTL_LANGUAGES:
        return "rtl"
    return "rtl" if len(_RTL_LETTER.findall(text)) > len(_LTR_LETTER.findall(text)) else "ltr"


def joined(text: str, marks: Marks, apart: Container[str] = ()) -> Marks:
    """Marks with only a space or a sign between them become one, so that a phrase is one step.

    The marked texts in `apart` are joined to no other.

    >>> joined("see sources.list, or a list", [(4, 11), (12, 16), (23, 27)])
    [(4, 16), (23, 27)]
    """
    spans: list[tuple[int, int]] = []
    for start, end in marks:
        follows = spans and _WORD_GAP.fullmatch(text, spans[-1][1], start)
        joins = follows and text[start:end] not in apart and text[slice(*spans[-1])] not in apart
        spans.append((spans.pop()[0] if joins else start, end))
    return spans


def passages(
    texts: Sequence[tuple[str, Marks]],
    language: str,
    file_type: str | None,
    first_pages: Sequence[int] = (),
    typed: Mapping[str, str] | None = None,
    into: str | None = None,
) -> Iterator[Passage]:
    """Matches are numbered from 1, through all the texts. The last two are as for `Annotator`."""
    matches = 0
    for (text, marks), first_page in zip(texts, chain(first_pages, repeat(1)), strict=False):
        annotator = Annotator(text, marks, language, typed or {}, into, matches + 1)
        matches, position = matches + len(marks), 0
        pages = text.split("\f") if file_type == "pdf" else [text]
        for number, page in enumerate(pages, first_page):
            label = number if file_type == "pdf" and first_page + len(pages) > 2 else None
            for way, run in _runs(page, language):
                end = position + len(run)
                yield Passage(way, label, annotator.stretches(position, end))
                position, label = end, None
            position += 1  # the form feed


def _runs(text: str, language: str) -> Iterator[tuple[str, str]]:
    """Runs of lines with the same direction, so that code in an Arabic manual stays as it is."""
    if not _RTL_LETTER.search(text):
        yield "ltr", text
        return
    for way, lines in groupby(text.splitlines(True), lambda line: direction(line, language)):
        yield way, "".join(lines)


def as_written(texts: Sequence[str], word: str) -> str:
    """A lower-case word, with the capitals that it first has in some texts."""
    whole = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)", re.IGNORECASE)
    return next((found[0] for text in texts if (found := whole.search(text))), word)

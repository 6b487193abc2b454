"""A text as the page shows it: by language, with its matches and the words written above it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from trigram_index.language.passages import language_spans
from trigram_index.translation.glosses import gloss

Marks = Sequence[Sequence[int]]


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


class _Note(NamedTuple):
    start: int
    end: int
    typed: str
    meaning: str


class Annotator:
    """For one text. `typed` has the query's word for each marked translation.

    With `into`, each content word gets its meaning in that language.
    """

    def __init__(
        self,
        text: str,
        marks: Marks,
        language: str,
        typed: Mapping[str, str],
        into: str | None,
        first_match: int = 1,
    ) -> None:
        self._text, self._language, self._typed, self._into = text, language, typed, into
        self._starts, self._ends = [start for start, _ in marks], [end for _, end in marks]
        self._first_match = first_match

    def stretches(self, start: int = 0, end: int | None = None) -> list[Stretch]:
        """The text, or a slice of it, cut where its language changes."""
        return [
            Stretch(code, list(self._rubies(start + first, start + last, code)))
            for code, first, last in language_spans(self._text[start:end], self._language)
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
        for index in range(bisect_left(self._starts, start), bisect_left(self._starts, end)):
            first, last = self._starts[index], self._ends[index]
            if typed := self._typed.get(self._text[first:last]):
                yield _Note(first, min(last, end), typed, "")
        text = self._text[start:end]
        for first, last, meaning in gloss(text, self._into, language) if self._into else ():
            if meaning.casefold() != text[first:last].casefold():
                yield _Note(start + first, start + last, "", meaning)

    def _pieces(self, start: int, end: int) -> list[Piece]:
        pieces = []
        for index in range(bisect_right(self._ends, start), bisect_left(self._starts, end)):
            first, last = max(self._starts[index], start), min(self._ends[index], end)
            number, opens = self._first_match + index, first == self._starts[index]
            pieces += [Piece(self._text[start:first]), Piece(self._text[first:last], number, opens)]
            start = last
        return [one for one in (*pieces, Piece(self._text[start:end])) if one.text]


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

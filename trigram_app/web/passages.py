"""A document's text in passages, each with one writing direction and its numbered matches."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import chain, groupby, repeat
from typing import NamedTuple

from trigram_app.web.annotations import Annotator, Marks, Stretch

# Unicode's blocks for scripts that run from right to left.
_RTL = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff"
_RTL_LETTER, _LTR_LETTER = re.compile(f"[{_RTL}]"), re.compile(rf"[^\W\d_{_RTL}]")
_RTL_LANGUAGES = {"ar", "ckb", "dv", "fa", "he", "ks", "ku", "ps", "sd", "syr", "ug", "ur", "yi"}
_WORD_GAP = re.compile(r"[^\w\n\f]?")


class Passage(NamedTuple):
    direction: str
    page: int | None  # set on the first passage of a PDF's page
    stretches: list[Stretch]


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
        if follows and (text[start:end] in apart or text[slice(*spans[-1])] in apart):
            follows = None
        spans.append((spans.pop()[0] if follows else start, end))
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

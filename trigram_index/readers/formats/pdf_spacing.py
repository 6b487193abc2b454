"""Spaces that PDFium guesses wrongly: between spaced-out letters, and where the script changes."""

import re
from itertools import pairwise
from statistics import median

import pypdfium2

_LINE = re.compile("[^\r\n]+")
_SCRAPS = re.compile(r"(?<!\S)[^\W\d] (?:[^\W\d]{1,2} ){3}")  # as in "H e re i s"
_WORD_GAP = 1.5  # times the usual gap between a line's letters
_RTL = "[\u05d0-\u05ea\u0621-\u063f\u0641-\u0652]"
_INSIDE_WORD = re.compile(f"(?<={_RTL})\u200b(?={_RTL})")
_SCRIPT_EDGE = re.compile(f"(?<=[A-Za-z])(?={_RTL})|(?<={_RTL})(?=[A-Za-z])")


def respaced(text: str, page: pypdfium2.PdfTextPage) -> str:
    if _SCRAPS.search(text) and text == page.get_text_range() and len(text) == page.count_chars():
        text = _LINE.sub(lambda line: _closed_up(line, page), text)
    return text if text.isascii() else _SCRIPT_EDGE.sub(" ", _INSIDE_WORD.sub("", text))


def _closed_up(line: re.Match[str], page: pypdfium2.PdfTextPage) -> str:
    """In a line of spaced-out letters, only the wider gaps part words."""
    if not _SCRAPS.search(line[0]):
        return line[0]
    text = line.string
    places = [place for place in range(*line.span()) if text[place] != " "]
    boxes = [page.get_charbox(place, loose=True) for place in places]
    gaps = [after[0] - before[2] for before, after in pairwise(boxes)]
    widest, height = _WORD_GAP * median(gaps), boxes[0][3] - boxes[0][1]
    if not height / 20 < widest < min(max(gaps), height):
        return line[0]
    spaces = ("", *(" " * (gap > widest) for gap in gaps))
    return "".join(space + text[place] for space, place in zip(spaces, places, strict=True))

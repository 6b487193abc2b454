"""A PDF page's text, with right-to-left lines in reading order, and wrong spaces mended.

A PDF holds glyphs and their positions. PDFium guesses their reading order, differently from one
release to the next, and reverses some words, phrases and ligatures. So each line that has a
right-to-left letter is rebuilt from the positions: its glyphs are sorted along the baseline, and
the Unicode bidirectional algorithm is undone.
"""

import ctypes
import math
import re
import unicodedata
from bisect import bisect
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

_RTL_LETTER = re.compile(
    "[\u05d0-\u05f2\u0620-\u064a\u066e-\u06d3\u0710-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]"
)
_LINE = re.compile("[^\r\n\x02\ufffe]+")
# Bidirectional classes, one letter each: Right, Left, Number, Separator, Terminator and Other.
_CLASSES = {"R": "R", "AL": "R", "L": "L", "EN": "N", "AN": "N", "CS": "S", "ES": "S", "ET": "T"}
_RTL_RUN = re.compile("R(?:[^L]*R)?")
_LTR_RUN = re.compile("N*L(?:[^R]*[LN])?|T?N+(?:SN+)*T?")
_BRACKET = re.compile(r"(?<!\S)([)\]])(?=\w)|(?<=\S)([(\[])(?=[\s.,:،]|$)")
_MIRRORED = dict(zip("()[]", ")(][", strict=True))
# Distances, as shares of the font's size.
_WORD_GAP = 0.2
_NEAR = 0.05

_SCRAPS = re.compile(r"(?<!\S)[^\W\d] (?:[^\W\d]{1,2} ){3}")  # as in "H e re i s"
_WIDE_GAP = 1.5  # times the usual gap between a line's letters
_RTL = "[\u05d0-\u05ea\u0621-\u063f\u0641-\u0652]"
_INSIDE_WORD = re.compile(f"(?<={_RTL})\u200b(?={_RTL})")
_SCRIPT_EDGE = re.compile(f"(?<=[A-Za-z])(?={_RTL})|(?<={_RTL})(?=[A-Za-z])")


@dataclass(slots=True)
class _Glyph:
    """One or more characters. Positions are distances along the baseline."""

    text: str
    origin: float
    left: float
    right: float

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2


class _Space(NamedTuple):
    origin: float
    in_object: bool  # inside a text object, not between two
    guessed: bool  # by PDFium, from a gap


def page_text(page: pypdfium2.PdfTextPage) -> str:
    """PDFium guesses spaces wrongly between spaced-out letters, and where the script changes."""
    text = _logical_text(page, guessed := page.get_text_range())
    if _SCRAPS.search(text) and text == guessed and len(text) == page.count_chars():
        text = re.sub("[^\r\n]+", lambda line: _closed_up(line, page), text)
    return text if text.isascii() else _SCRIPT_EDGE.sub(" ", _INSIDE_WORD.sub("", text))


def _logical_text(page: pypdfium2.PdfTextPage, text: str) -> str:
    if text.isascii() or not (rtl_letters := len(_RTL_LETTER.findall(text))):
        return text
    mostly_rtl = 2 * rtl_letters > sum(map(str.isalpha, text))
    # Positions go by PDFium's list of characters, which has some that its text leaves out.
    codes = (raw.FPDFText_GetUnicode(page.raw, index) for index in range(page.count_chars()))
    text = "".join(chr(code) if code <= 0x10FFFF else "\0" for code in codes)

    def reorder(line: re.Match[str]) -> str:
        has_rtl = _RTL_LETTER.search(line[0])
        return _reading_order(_visual_order(page.raw, line), mostly_rtl) if has_rtl else line[0]

    text = _LINE.sub(reorder, text).replace("\0", "")
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")  # Joins pairs.


def _baseline(page: object, index: int) -> tuple[float, float, float]:
    """The unit vector that points to a character's right, and its font's size on the page."""
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(page, index, matrix)
    scale = math.hypot(matrix.a, matrix.b) or 1.0
    # OCR layers mirror right-to-left words, so as to write them in reading order.
    mirrored = matrix.a < 0 and matrix.a * matrix.d < matrix.b * matrix.c
    signed = -scale if mirrored else scale
    return matrix.a / signed, matrix.b / signed, abs(raw.FPDFText_GetFontSize(page, index)) * scale


def _visual_order(page: object, line: re.Match[str]) -> list[str]:
    """The text of each glyph and space, from left to right."""
    first = next(_RTL_LETTER.finditer(line.string, line.start())).start()
    dx, dy, size = _baseline(page, first)
    x, y, left, right, bottom, top = (ctypes.c_double() for _ in range(6))
    by_origin: dict[tuple[float, float], list[_Glyph]] = {}
    spaces: list[_Space] = []
    for index, character in enumerate(line[0], line.start()):
        raw.FPDFText_GetCharOrigin(page, index, x, y)
        origin = x.value * dx + y.value * dy
        raw.FPDFText_GetCharBox(page, index, left, right, bottom, top)
        if character == " ":
            in_object = bool(raw.FPDFText_GetTextObject(page, index))
            spaces.append(_Space(origin, in_object, guessed=left.value == right.value))
            continue
        ends = left.value * dx + bottom.value * dy, right.value * dx + top.value * dy
        piece = _Glyph(character, origin, min(ends), max(ends))
        by_origin.setdefault((x.value, y.value), []).append(piece)
    glyphs = _with_marks(sorted(map(_joined, by_origin.values()), key=lambda glyph: glyph.origin))
    for index in range(1, len(glyphs)):
        # Kerning can set an alef over the tail of a reh or waw, and so to the right of its origin.
        before, after = glyphs[index - 1], glyphs[index]
        if before.text[0] in "رزژوؤ" and after.text[0] in "اأإآ" and after.middle < before.middle:
            glyphs[index - 1], glyphs[index] = after, before
            after.origin = before.origin
    return _spaced(glyphs, spaces, size)


def _spaced(glyphs: list[_Glyph], spaces: list[_Space], size: float) -> list[str]:
    origins = [glyph.origin for glyph in glyphs]
    has_real_spaces = not all(space.guessed for space in spaces)
    breaks = set()
    for space in spaces:
        index = bisect(origins, space.origin + (0 if space.in_object else _NEAR * size))
        # A space can start inside a glyph. Between text objects, it still comes after that glyph.
        if index and space.in_object:
            index -= space.origin < glyphs[index - 1].middle
        if 0 < index < len(glyphs):
            before, after = glyphs[index - 1], glyphs[index]
            # Stepping back to draw a vowel mark looks like a gap to PDFium.
            beside_mark = _is_mark(before.text[-1]) or _is_mark(after.text[-1])
            doubtful = space.guessed and has_real_spaces and beside_mark
            gap = after.left - before.right
            # Letters that touch beside a mark are one word, whatever space was drawn there.
            if gap > _WORD_GAP * size or not (doubtful or (beside_mark and gap < _NEAR * size)):
                breaks.add(index)
    texts: list[str] = []
    for index, glyph in enumerate(glyphs):
        texts += [" ", glyph.text] if index in breaks else [glyph.text]
    return texts


def _is_mark(text: str) -> bool:
    return unicodedata.category(text[0]) == "Mn"


def _joined(pieces: list[_Glyph]) -> _Glyph:
    """The characters that share an origin: a ligature, or a letter and its marks."""
    if len(pieces) == 1:
        return pieces[0]
    letters = [piece for piece in pieces if _RTL_LETTER.match(piece.text)]
    others = sorted(piece.text for piece in pieces if letters and piece not in letters)
    text = "".join(piece.text for piece in letters or pieces)
    # PDFium reverses the letters that a font lists for a glyph, but not those that it gets by
    # expanding one of Unicode's ligatures, and shares out the box of a glyph with /ActualText.
    if letters and (text in _ligatures()) != (text[::-1] in _ligatures()):
        text = text if text in _ligatures() else text[::-1]
    elif letters:
        text = "".join(piece.text for piece in sorted(letters, key=lambda one: one.left))[::-1]
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    return _Glyph(text + "".join(others), pieces[0].origin, left, right)


@cache
def _ligatures() -> set[str]:
    return {unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB1D, 0xFEFD)}


def _with_marks(glyphs: list[_Glyph]) -> list[_Glyph]:
    """Add each mark that is a glyph of its own to the letter that it stands over or under."""
    bases = [glyph for glyph in glyphs if not _is_mark(glyph.text)]
    origins = [base.origin for base in bases]
    for mark in glyphs:
        if bases and _is_mark(mark.text):
            bases[max(bisect(origins, mark.middle) - 1, 0)].text += mark.text
    return bases or glyphs


def _reading_order(glyphs: list[str], mostly_rtl: bool) -> str:
    """Reverse each right-to-left run, but not the numbers and left-to-right phrases inside it."""
    classes = "".join(_CLASSES.get(unicodedata.bidirectional(text[0]), "O") for text in glyphs)
    strong = classes.strip("NSTO")
    # A line that starts and ends in one direction has that direction; any other has the page's.
    is_rtl = strong[:1] == "R" if strong[:1] == strong[-1:] else mostly_rtl
    runs = [(0, len(glyphs))] if is_rtl else [run.span() for run in _RTL_RUN.finditer(classes)]
    for start, end in runs:
        for inner in _LTR_RUN.finditer(classes, start, end):
            glyphs[inner.start() : inner.end()] = glyphs[inner.start() : inner.end()][::-1]
        glyphs[start:end] = glyphs[start:end][::-1]
    # Producers and PDFium may each mirror a bracket, so the side that its word is on decides.
    return _BRACKET.sub(lambda bracket: _MIRRORED[bracket[0]], "".join(glyphs))


def _closed_up(line: re.Match[str], page: pypdfium2.PdfTextPage) -> str:
    """In a line of spaced-out letters, only the wider gaps part words."""
    if not _SCRAPS.search(line[0]):
        return line[0]
    text = line.string
    places = [place for place in range(*line.span()) if text[place] != " "]
    boxes = [page.get_charbox(place, loose=True) for place in places]
    gaps = [after[0] - before[2] for before, after in pairwise(boxes)]
    widest, height = _WIDE_GAP * median(gaps), boxes[0][3] - boxes[0][1]
    if not height / 20 < widest < min(max(gaps), height):
        return line[0]
    spaces = ("", *(" " if gap > widest else "" for gap in gaps))
    return "".join(space + text[place] for space, place in zip(spaces, places, strict=True))

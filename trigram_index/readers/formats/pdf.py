"""PDF: each page's text layer, then its form values and comments.

A form feed separates pages, blank ones too, so a position in the text gives its page number. A word
broken at a line's end keeps its hyphen and the line break.
"""

import math
import re
import threading
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import pypdfium2

from trigram_index.base.document import Document
from trigram_index.base.errors import PartlyRead, ReadError
from trigram_index.readers.file import MOST_DOCUMENT_CHARACTERS, File, ReadResults, page_numbers
from trigram_index.readers.formats import pdf_forms
from trigram_index.readers.formats.pdf_bidi import logical_text
from trigram_index.readers.formats.pdf_spacing import respaced
from trigram_index.text.dates import packed_date

if TYPE_CHECKING:
    from PIL.Image import Image

_one_at_a_time = threading.Lock()  # PDFium is not safe in threads.
# PDFium puts one of these in place of a hyphen and the line break after it.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]\n?")
_LINE_BREAK = re.compile("\r\n?|\f")
# What glyphs come out as when their font has no map to Unicode: controls and private codes.
_UNMAPPED = re.compile("[\\x00\\x01\\x03-\\x08\\x0b\\x0e-\\x1f\\x7f-\\x9f\\ue000-\\uf8ff\\ufffd]")
_UNMAPPED_SHARE = 0.2
_NO_TITLE = re.compile(
    r"(?:untitled|no title|unknown|unbenannt|sans titre|sin título|senza titolo|без названия|無題"
    r"|无标题|document|dokument|title)(?: document)?[-\s\d]*",
    re.IGNORECASE,
)
_LONGEST_STAMP = 60  # A scanner adds its name, or a page number, as text.
_LEAST_SCAN_SHARE = 1 / 3  # A landscape scan on an upright page fills under half of it.
_MOST_INK_SHARE, _MOST_PIXELS_TO_INSPECT = 0.25, 10_000_000
_DPI, _LONGEST_SIDE, _THUMBNAIL = 200, 8000, 200
_LOCKED = pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY


def read(file: File) -> ReadResults:
    try:
        with _one_at_a_time, closing(pypdfium2.PdfDocument(file.data)) as pdf:
            title = pdf.get_metadata_value("Title").strip()
            pages, unread = _pages(pdf, file.options.ocr)
            dates = [pdf.get_metadata_value(key) for key in ("CreationDate", "ModDate")]
            scan, faults = "", list[ReadError]()
            if unread and file.options.ocr:
                scan, faults = _recognize(file, pdf, pages, unread)
            elif unread:
                cause = f"no text in {page_numbers(unread)}; if it is a scan, --ocr reads it"
                faults = [PartlyRead(f"{file.name}: {cause}", file.name)]
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise ReadError(f"{file.name}: encrypted; it needs a password") from None
        raise
    text = "\f".join(pages)
    if not text.strip():
        cause = "has no text" if file.options.ocr else "has no text layer; --ocr reads a scan"
        raise faults[0] if faults and file.options.ocr else ReadError(f"{file.name}: {cause}")
    date = next(filter(None, map(packed_date, dates)), None)
    title = "" if _NO_TITLE.fullmatch(title) else title
    yield Document(file.name, text, title, date=date, scan=scan)
    yield from faults


def _pages(pdf: pypdfium2.PdfDocument, ocr: bool) -> tuple[list[str], list[int]]:
    """The text of each, and the numbers of those that show something but give no text."""
    pages, unread, size = list[str](), list[int](), 0
    with pdf_forms.environment(pdf) as form:
        while len(pages) < len(pdf) and size <= MOST_DOCUMENT_CHARACTERS:
            with closing(pdf[len(pages)]) as page:
                glyphs = page.get_textpage()
                layer = respaced(logical_text(glyphs), glyphs)
                if _UNMAPPED_SHARE * len(layer) < len(_UNMAPPED.findall(layer)):
                    layer = ""
                if not layer.strip() and pypdfium2.raw.FPDFPage_CountObjects(page.raw):
                    unread += [len(pages) + 1] * _has_ink(page)
                elif len(layer) < _LONGEST_STAMP and _may_be_scan(page, ocr):
                    unread.append(len(pages) + 1)
                parts = [layer, *pdf_forms.annotations(page, form)]
            if not pages:
                parts += pdf_forms.xfa_values(pdf)
            text = _LINE_BREAK.sub("\n", "\n".join(filter(None, parts)))
            pages.append(_LINE_END_HYPHEN.sub(_hyphen, text))
            size += len(pages[-1])
    return pages, unread


def _may_be_scan(page: pypdfium2.PdfPage, ocr: bool) -> bool:
    """Whether it has a large picture. With no OCR to tell, that must fill an upright page or look
    like ink on paper, as a slide's background seldom does."""
    width, height = page.get_size()
    for picture in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE], 1):
        left, bottom, right, top = picture.get_bounds()
        share = (right - left) * (top - bottom) / (width * height)
        fills_upright = height > width and share > 0.8
        if share > _LEAST_SCAN_SHARE and (ocr or fills_upright or _is_ink_on_paper(picture)):
            return True
    return False


def _is_ink_on_paper(picture: pypdfium2.PdfImage) -> bool:
    """One that is too large to decode cheaply, or is damaged, may be."""
    if math.prod(picture.get_px_size()) < _MOST_PIXELS_TO_INSPECT:
        with suppress(pypdfium2.PdfiumError):
            levels = picture.get_bitmap().to_pil().convert("L").histogram()
            return bool(0 < sum(levels[:128]) < _MOST_INK_SHARE * sum(levels))
    return True


def _has_ink(page: pypdfium2.PdfPage) -> bool:
    pixels = page.render(_THUMBNAIL / max(page.get_size()), grayscale=True).to_numpy()
    return bool(pixels.min() < pixels.max())


def _recognize(
    file: File, pdf: pypdfium2.PdfDocument, pages: list[str], unread: list[int]
) -> tuple[str, list[ReadError]]:
    """Add what OCR reads to `pages`. It gives the scan's digest if all went well, and the
    faults."""
    from trigram_index.readers import ocr

    def pictures() -> Iterator["Image"]:
        for number in unread:
            with closing(pdf[number - 1]) as page:
                scale = min(_DPI / 72, _LONGEST_SIDE / max(page.get_size()))
                yield page.render(scale, grayscale=True).to_pil().convert("L")

    digest = ocr.scan_digest(file)
    if len(known := dict(file.scans).get(digest, "").split("\f")) == len(pages) and any(known):
        for number in unread:
            pages[number - 1] = known[number - 1]
        return digest, []
    read = ocr.read_pages(file.name, pictures())
    for number, page in zip(unread, read, strict=True):
        # OCR reads the stamp too, and its words should not count twice.
        seen = f" {' '.join(page.text.split())} "
        stamp = [line for line in pages[number - 1].split("\n") if f" {line.strip()} " not in seen]
        pages[number - 1] = "\n".join(filter(None, [page.text, *stamp]))
    faults = list(ocr.faults(file.name, unread, read))
    return "" if faults else digest, faults


def _hyphen(mark: re.Match[str]) -> str:
    """A hyphen between a small letter and a capital is the author's, as in Baden-Württemberg.

    Any other may be the author's (well-known) or the typesetter's (inter-national), so its line
    break stays to say so.
    """
    before = mark.string[mark.start() - 1 : mark.start()]
    after = mark.string[mark.end() : mark.end() + 1]
    return "-" if before.islower() and after.isupper() else "-\n"

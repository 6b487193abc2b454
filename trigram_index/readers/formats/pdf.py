"""PDF: each page's text layer, then its form values and comments.

A form feed separates pages, blank ones too, so a position in the text gives its page number. A word
broken at a line's end keeps its hyphen and the line break.
"""

import ctypes
import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

import pypdfium2
from lxml import etree
from pypdfium2 import raw

from trigram_index.base.document import Document
from trigram_index.base.errors import PartlyRead, ReadError
from trigram_index.readers.file import MOST_DOCUMENT_CHARACTERS, File, ReadResults, page_numbers
from trigram_index.readers.formats.pdf_text import page_text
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
_LOCKED = raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY

_CHOICES = raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX
# A link's contents describe it, and a pop-up repeats the comment that it belongs to.
_NOT_COMMENTS = raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP
_UNSEEN = raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW
_PASSWORD_FLAG = 1 << 13


def read_pdf(file: File) -> ReadResults:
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
    callbacks = raw.FPDF_FORMFILLINFO(version=2)
    # pypdfium2's `init_forms` logs a warning for each XFA file.
    form = raw.FPDFDOC_InitFormFillEnvironment(pdf, callbacks)
    try:
        while len(pages) < len(pdf) and size <= MOST_DOCUMENT_CHARACTERS:
            with closing(pdf[len(pages)]) as page:
                layer = page_text(page.get_textpage())
                if _UNMAPPED_SHARE * len(layer) < len(_UNMAPPED.findall(layer)):
                    layer = ""
                if not layer.strip() and raw.FPDFPage_CountObjects(page.raw):
                    scale = _THUMBNAIL / max(page.get_size())
                    pixels = page.render(scale, grayscale=True).to_numpy()
                    is_unread = pixels.min() < pixels.max()  # It has ink.
                else:
                    is_unread = len(layer) < _LONGEST_STAMP and _may_be_scan(page, ocr)
                if is_unread:
                    unread.append(len(pages) + 1)
                parts = [layer, *_annotations(page, form)]
            if not pages:
                parts += _xfa_values(pdf)
            text = _LINE_BREAK.sub("\n", "\n".join(filter(None, parts)))
            pages.append(_LINE_END_HYPHEN.sub(_hyphen, text))
            size += len(pages[-1])
    finally:
        raw.FPDFDOC_ExitFormFillEnvironment(form)
    return pages, unread


def _may_be_scan(page: pypdfium2.PdfPage, ocr: bool) -> bool:
    """Whether it has a large picture. With no OCR to tell, that must fill an upright page or look
    like ink on paper, as a slide's background seldom does."""
    width, height = page.get_size()
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], 1):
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


def _recognize(
    file: File, pdf: pypdfium2.PdfDocument, pages: list[str], unread: list[int]
) -> tuple[str, list[ReadError]]:
    """Add what OCR reads to `pages`. Gives the scan's digest if all went well, and the faults."""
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


def _annotations(page: pypdfium2.PdfPage, form: object) -> list[str]:
    """The text of each field and comment that the page shows, which its text layer lacks."""
    texts: list[str] = []
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            subtype = raw.FPDFAnnot_GetSubtype(annotation)
            is_shown = not raw.FPDFAnnot_GetFlags(annotation) & _UNSEEN
            if is_shown and subtype == raw.FPDF_ANNOT_WIDGET:
                texts += _field_values(form, annotation)
            elif is_shown and subtype not in _NOT_COMMENTS:
                texts.append(_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents"))
        finally:
            raw.FPDFPage_CloseAnnot(annotation)
    return texts


def _xfa_values(pdf: pypdfium2.PdfDocument) -> list[str]:
    """A dynamic XFA form has no fields on its pages: its values are in an XML packet."""
    if pdf.get_formtype() != raw.FORMTYPE_XFA_FULL:
        return []
    for index in range(raw.FPDF_GetXFAPacketCount(pdf)):
        size = ctypes.c_ulong()
        raw.FPDF_GetXFAPacketContent(pdf, index, None, 0, size)
        packet = ctypes.create_string_buffer(size.value)
        raw.FPDF_GetXFAPacketContent(pdf, index, packet, len(packet), size)
        if b"datasets" in packet.raw:
            # A packet is a slice of one XML document, and need not be well formed alone.
            parser = etree.XMLParser(recover=True, resolve_entities=False)
            root = etree.fromstring(packet.raw, parser)
            if root is not None and (data := root.xpath("//*[local-name()='data']")):
                return [text.strip() for text in data[0].itertext()]
    return []


def _field_values(form: object, widget: object) -> list[str]:
    """Buttons have none: the words beside a tick box are in the text layer."""
    kind, labels = raw.FPDFAnnot_GetFormFieldType(form, widget), []
    for option in range(raw.FPDFAnnot_GetOptionCount(form, widget) if kind in _CHOICES else 0):
        if raw.FPDFAnnot_IsOptionSelected(form, widget, option):
            labels.append(_string(raw.FPDFAnnot_GetOptionLabel, form, widget, option))
    is_password = raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _PASSWORD_FLAG
    if kind in _CHOICES or (kind == raw.FPDF_FORMFIELD_TEXTFIELD and not is_password):
        return labels or [_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)]
    # Merging or splitting files often leaves widgets that no form lists.
    if kind < 0 and _string(raw.FPDFAnnot_GetStringValue, widget, b"FT") in ("Tx", "Ch"):
        flags = ctypes.c_float()
        raw.FPDFAnnot_GetNumberValue(widget, b"Ff", flags)
        if not int(flags.value) & _PASSWORD_FLAG:
            return [_string(raw.FPDFAnnot_GetStringValue, widget, b"V")]
    return []


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call a PDFium getter once for the size of its UTF-16 result, and again for the result."""
    buffer = ctypes.create_string_buffer(getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return buffer.raw.decode("utf-16-le", errors="replace").rstrip("\0").strip()

"""PDF: each page's text layer, then its form values and comments.

A form feed separates pages, blank ones too, so a position in the text gives its page number. A word
broken at a line's end keeps its hyphen and the line break.
"""

import re
import threading
from contextlib import closing

import pypdfium2

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import MOST_DOCUMENT_CHARACTERS, File, ReadResults
from trigram_index.readers.formats import pdf_forms
from trigram_index.readers.formats.pdf_bidi import logical_text
from trigram_index.readers.metadata.dates import packed_date

_one_at_a_time = threading.Lock()  # PDFium is not safe in threads.
# PDFium puts one of these in place of a hyphen and the line break after it.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]\n?")
_LINE_BREAK = re.compile("\r\n?|\f")
_LOCKED = pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY


def read(file: File) -> ReadResults:
    try:
        with _one_at_a_time, closing(pypdfium2.PdfDocument(file.data)) as pdf:
            title, pages = pdf.get_metadata_value("Title"), _pages(pdf)
            dates = [pdf.get_metadata_value(key) for key in ("CreationDate", "ModDate")]
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise ReadError(f"{file.name}: encrypted; it needs a password") from None
        raise
    text = _LINE_END_HYPHEN.sub(_hyphen, "\f".join(pages))
    if not text.strip():
        raise ReadError(f"{file.name}: has no text layer; a scan needs OCR first")
    date = next(filter(None, map(packed_date, dates)), None)
    yield Document(file.name, text, title.strip(), date=date)


def _pages(pdf: pypdfium2.PdfDocument) -> list[str]:
    pages, size = list[str](), 0
    with pdf_forms.environment(pdf) as form:
        while len(pages) < len(pdf) and size <= MOST_DOCUMENT_CHARACTERS:
            with closing(pdf[len(pages)]) as page:
                parts = [logical_text(page.get_textpage()), *pdf_forms.annotations(page, form)]
            if not pages:
                parts += pdf_forms.xfa_values(pdf)
            pages.append(_LINE_BREAK.sub("\n", "\n".join(filter(None, parts))))
            size += len(pages[-1])
    return pages


def _hyphen(mark: re.Match[str]) -> str:
    """A hyphen between a small letter and a capital is the author's, as in Baden-Württemberg.

    Any other may be the author's (well-known) or the typesetter's (inter-national), so its line
    break stays to say so.
    """
    before = mark.string[mark.start() - 1 : mark.start()]
    after = mark.string[mark.end() : mark.end() + 1]
    return "-" if before.islower() and after.isupper() else "-\n"

"""PDF: the text layer."""

import re
import threading
from contextlib import closing

import pypdfium2

from trigram_index.document import Document
from trigram_index.errors import ReadError
from trigram_index.readers.kinds import MOST_DOCUMENT_CHARACTERS, File, Found

_one_at_a_time = threading.Lock()  # PDFium is not safe in threads.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]\n?")
_LOCKED = pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY


def read(file: File) -> Found:
    try:
        with _one_at_a_time, closing(pypdfium2.PdfDocument(file.data)) as pdf:
            title, pages, size = pdf.get_metadata_value("Title"), list[str](), 0
            while len(pages) < len(pdf) and size <= MOST_DOCUMENT_CHARACTERS:
                with closing(pdf[len(pages)]) as page:
                    pages.append(page.get_textpage().get_text_range())
                size += len(pages[-1])
    except pypdfium2.PdfiumError as error:
        if error.err_code in _LOCKED:
            raise ReadError(f"{file.name}: encrypted; it needs a password") from None
        raise
    text = _LINE_END_HYPHEN.sub("", "\n".join(pages).replace("\r\n", "\n"))
    if not text.strip():
        raise ReadError(f"{file.name}: has no text layer; a scan needs OCR first")
    yield Document(file.name, text, title.strip())

"""OpenDocument, RTF, EPUB, slides, spreadsheets and Word's old format, through anydoc.

Only `anydoc.to_document` converts here. It runs in this process, and unlike anydoc's Markdown
functions it has no hosted OCR, so no file can leave the machine.
"""

import codecs
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import olefile

from trigram_index.base.errors import EmptyFileError, ReadError, TrigramError, missing_extra
from trigram_index.readers.file import File, ReadResults, read_as
from trigram_index.readers.formats import workbook
from trigram_index.readers.formats.html import with_margins
from trigram_index.readers.formats.office_margins import (
    open_document_lines,
    rtf_unhidden,
    word_lines,
)
from trigram_index.readers.formats.office_package import Line, Package
from trigram_index.readers.formats.office_properties import package_properties, rtf_date
from trigram_index.readers.formats.office_xls import XlsFile
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget

if TYPE_CHECKING:
    from anydoc import Block, Inline

_OLE_SIGNATURE, _RTF_SIGNATURE = b"\xd0\xcf\x11\xe0", b"{\\rtf"
# The stream in which Office wraps a DOCX, XLSX or PPTX that has a password.
_ENCRYPTED_STREAM = "EncryptedPackage\0".encode("utf-16-le")


def read(file: File) -> ReadResults:
    data = file.data.removeprefix(codecs.BOM_UTF8).lstrip()
    if not data:
        return
    if not data.startswith((ZIP_SIGNATURE, _OLE_SIGNATURE, _RTF_SIGNATURE)):
        # Many programs export a web page or plain text under the name .doc or .xls.
        yield from read_as(file, "")
        return
    if data.startswith(_OLE_SIGNATURE) and _ENCRYPTED_STREAM in data:
        raise ReadError(f"{file.name}: encrypted")
    try:
        with missing_extra("office"):
            import anydoc
            from python_calamine import CalamineError
    except TrigramError as error:
        raise ReadError(f"{file.name}: {error}") from None
    if data.startswith(ZIP_SIGNATURE):
        UnpackBudget(file.name, data).charge_zip(data)
    kind = anydoc.format_from_bytes(data)
    if kind == "docx":
        yield from read_as(file, kind)
        return
    # An attachment is one document, whatever columns it has.
    if kind in ("xlsx", "ods") and file.options.text_column and file.depth <= file.archives:
        sheets = workbook.sheets_of(data)
        if any(sheet.header(file.options) is not None for sheet in sheets):
            yield from workbook.read_records(file, sheets)
            return
    # anydoc has one name for all of Excel's formats.
    extension = "xls" if kind == "xlsx" and data.startswith(_OLE_SIGNATURE) else kind
    others: list[Line] = []  # the text that calamine and anydoc may leave out
    if kind in ("xlsx", "ods"):
        try:
            lines = list(workbook.lines_of(workbook.sheets_of(data)))
        except CalamineError:  # anydoc reads some that it refuses, and names the limit of others.
            lines = _converted(file.name, data, kind)
        others += XlsFile(data).other_lines() if extension == "xls" else ()
    elif not data.startswith(_OLE_SIGNATURE):
        lines = _converted(file.name, rtf_unhidden(data) if kind == "rtf" else data, kind)
    else:
        with olefile.OleFileIO(data) as ole:
            if ole.exists("__properties_version1.0"):
                yield from read_as(file, "msg")
                return
            is_word = ole.exists("WordDocument")
            if is_word:
                others += ((line, False) for line in word_lines(ole, file.name, kind is None))
        lines = [] if is_word and kind is None else _converted(file.name, data, kind)
        extension = "doc" if is_word else extension
    title, date, errors = "", rtf_date(data) if kind == "rtf" else None, []
    if data.startswith(ZIP_SIGNATURE):
        package = Package(file.name, data)
        (title, date), errors = package_properties(package), package.errors
        if package.main:
            others += package.other_lines()
        elif kind != "epub":
            others += open_document_lines(package, shapes=kind == "ods")
    if lines and others:  # Each slide or sheet repeats its footer, and a chart repeats its cells.
        shown = {cell for line in lines for cell in (line, *line.split("\t"))}
        others = [one for one in dict.fromkeys(others) if one[0] not in shown]
    whole = [(line, False) for line in lines] + others
    document = with_margins(file.name, title, [one for one in whole if one[0]])
    if not document.text.strip():
        raise EmptyFileError(f"{file.name}: has no text that can be read", file.name)
    yield document._replace(date=date, type=extension or "")
    yield from errors


def _converted(name: str, data: bytes, kind: Any) -> list[str]:
    import anydoc

    try:
        parsed = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise ReadError(f"{name}: encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise ReadError(f"{name}: past a limit for office files ({error})") from None
    except anydoc.UnsupportedError:
        advice = "save it as .docx, .xlsx, .pptx or PDF"
        raise ReadError(f"{name}: not a kind of office file that is read; {advice}") from None
    except anydoc.MalformedError as error:
        if "has no slide list" not in str(error):  # A template has none, and is sound.
            raise
        return []
    return list(_lines([*parsed.blocks, *(one for note in parsed.notes for one in note.blocks)]))


def _lines(blocks: "Iterable[Block]") -> Iterator[str]:
    """A line for each paragraph, and for each row of a table, with tabs between its cells."""
    for block in blocks:
        if (table := block.table) is not None:
            for row in table.grid:
                cells = (" ".join(_lines(cell.blocks)) for slot in row if (cell := slot.cell))
                if line := "\t".join(filter(None, cells)):
                    yield line
        elif (listing := block.list) is not None:
            for item in listing.items:
                yield from _lines(item.blocks)
        elif inner := block.blocks:
            yield from _lines(inner)
        elif line := (block.text or _text(block.content or ())).strip():
            yield line


def _text(inlines: "Iterable[Inline]") -> str:
    """Runs are joined as they are, because a style may change in the middle of a word."""
    return "".join(map(_run, inlines))


def _run(inline: "Inline") -> str:
    match inline.kind:
        case "line_break":
            return "\n"
        case "link":
            return _text(inline.content or ())
        case "image" | "math":
            return f" {inline.alt or inline.text or ''} "
        case _:
            return inline.text or ""

"""OpenDocument, RTF, EPUB, slides, spreadsheets and Word's old format, through anydoc.

Only `anydoc.to_document` converts here. It runs in this process, and unlike anydoc's Markdown
functions it has no hosted OCR, so no file can leave the machine. What it leaves out, such as
headers, comments, text boxes and charts, is read here: from a .doc, as in Microsoft's [MS-DOC].
"""

import codecs
import re
import struct
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import olefile
from lxml import etree

from trigram_index.base.errors import EmptyFileError, ReadError, TrigramError, missing_extra
from trigram_index.readers.file import File, ReadResults, read_as
from trigram_index.readers.formats import workbook
from trigram_index.readers.formats.html import with_margins
from trigram_index.readers.formats.office_package import DAMAGE, Line, Package
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget
from trigram_index.text.dates import parse_date

if TYPE_CHECKING:
    from anydoc import Block, Format, Inline

_WORD_97 = 0xA5EC
_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*[\x14\x15]")
# OpenDocument keeps page headers with its styles, and each chart in a folder of its own.
_ODF_PART = re.compile(r"styles\.xml|(?:[^/]+/)?content\.xml")
_ODF_MARGINS = [
    "annotation",
    *(end + page for end in ("header", "footer") for page in ("", "-left", "-first", "-decl")),
]
_ODF_FIELDS = "page-number", "page-count", "sheet-name", "file-name", "title", "date", "time"
# An RTF header or footer, and the mark that lets a reader skip a group with a character style.
_RTF_SKIPPED = re.compile(rb"(?<=\{)\\(?:header|footer)[lrf]?\b ?|(?<![{\\])\\\*(?=\\cs\d)")
_RTF_DATE = re.compile(rb"\{\\(?:creatim|revtim)\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")
_OLE_SIGNATURE, _RTF_SIGNATURE = b"\xd0\xcf\x11\xe0", b"{\\rtf"
# The stream in which Office wraps a DOCX, XLSX or PPTX that has a password.
_ENCRYPTED_STREAM = "EncryptedPackage\0".encode("utf-16-le")


def read_office(file: File) -> ReadResults:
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
    title, date, errors = "", None, []
    others: list[Line] = []  # the text that calamine and anydoc may leave out
    if kind in ("xlsx", "ods"):
        try:
            lines = list(workbook.lines_of(workbook.sheets_of(data)))
        except CalamineError:  # anydoc reads some that it refuses, and names the limit of others.
            lines = _converted(file.name, data, kind)
        others += workbook.XlsFile(data).other_lines() if extension == "xls" else ()
    elif kind == "rtf":  # Headers and footers become paragraphs of the body.
        unhidden = _RTF_SKIPPED.sub(lambda mark: b"" if b"*" in mark[0] else b"\\par ", data)
        lines = _converted(file.name, unhidden, kind)
        if days := [tuple(map(int, day)) for day in _RTF_DATE.findall(data)]:
            date = parse_date("{:04}-{:02}-{:02}".format(*min(days)))
    elif not data.startswith(_OLE_SIGNATURE):
        lines = _converted(file.name, data, kind)
    else:
        with olefile.OleFileIO(data) as ole:
            if ole.exists("__properties_version1.0"):
                yield from read_as(file, "msg")
                return
            is_word = ole.exists("WordDocument")
            if is_word:
                others += ((line, False) for line in _word_lines(ole, file.name, kind is None))
        lines = [] if is_word and kind is None else _converted(file.name, data, kind)
        extension = "doc" if is_word else extension
    if data.startswith(ZIP_SIGNATURE):
        package = Package(file.name, data)
        (title, date), errors = package.properties(), package.errors
        if package.main:
            others += package.other_lines()
        elif kind != "epub":
            others += _open_document_lines(package, shapes=kind == "ods")
    if lines and others:  # Each slide or sheet repeats its footer, and a chart repeats its cells.
        shown = {cell for line in lines for cell in (line, *line.split("\t"))}
        others = [one for one in dict.fromkeys(others) if one[0] not in shown]
    whole = [(line, False) for line in lines] + others
    document = with_margins(file.name, title, [one for one in whole if one[0]])
    if not document.text.strip():
        raise EmptyFileError(f"{file.name}: has no text that can be read", file.name)
    yield document._replace(date=date, type=extension or "")
    yield from errors


def _converted(name: str, data: bytes, kind: "Format | None") -> list[str]:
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
            yield from _lines(inner for item in listing.items for inner in item.blocks)
        elif inner := block.blocks:
            yield from _lines(inner)
        elif line := (block.text or _text(block.content)).strip():
            yield line


def _text(inlines: "Iterable[Inline] | None") -> str:
    """Runs are joined as they are, because a style may change in the middle of a word."""
    runs = []
    for inline in inlines or ():
        if inline.kind == "link":
            runs.append(_text(inline.content))
        elif inline.kind in ("image", "math"):
            runs.append(f" {inline.alt or inline.text or ''} ")
        else:
            runs.append("\n" if inline.kind == "line_break" else inline.text or "")
    return "".join(runs)


def _word_lines(ole: olefile.OleFileIO, name: str, body: bool) -> list[str]:
    """Of a .doc file's headers, comments and text boxes, and if asked of its `body` and notes."""
    main = ole.openstream("WordDocument").read()
    magic, flags = struct.unpack_from("<H8xH", main)
    if magic != _WORD_97:
        raise ReadError(f"{name}: a file of Word 95 or earlier; save it as .docx")
    if flags & 0x100:
        raise ReadError(f"{name}: encrypted")
    start, size = struct.unpack_from("<II", main, 0x1A2)
    pieces = ole.openstream(f"{flags >> 9 & 1}Table").read()[start : start + size]
    while pieces[:1] == b"\1":  # Formatting comes before the table of pieces.
        pieces = pieces[3 + int.from_bytes(pieces[1:3], "little") :]
    count = max(len(pieces) - 9, 0) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", pieces, 5) if count else ()
    skipped, text = 0 if body else sum(struct.unpack_from("<II", main, 0x4C)), ""
    for number, (first, last) in enumerate(pairwise(bounds)):
        [place] = struct.unpack_from("<I", pieces, 9 + 4 * count + 8 * number + 2)
        width, codec = (1, "cp1252") if place >> 30 & 1 else (2, "utf-16-le")
        place = (place & 0x3FFFFFFF) // (3 - width)
        piece = main[place + max(skipped - first, 0) * width : place + (last - first) * width]
        text += piece.decode(codec, "replace")
        if len(text) > len(main):  # Pieces of a sound file don't overlap.
            break
    lines = re.split("[\r\x07\x0b\x0c]", _FIELD_CODE.sub("", text))
    return list(filter(None, (re.sub("[\0-\x08\x0e-\x1f]", "", line).strip() for line in lines)))


def _open_document_lines(package: Package, shapes: bool) -> Iterator[Line]:
    """Of headers, footers, comments and charts, and if asked of text boxes and other `shapes`."""
    holders = [*_ODF_MARGINS, "chart", *(("text-box", "custom-shape") if shapes else ())]
    for part in filter(_ODF_PART.fullmatch, package.parts):
        try:
            root = package.xml(part)
        except DAMAGE:
            package.report_damage(part)
            continue
        for holder in list(root.iter(*(f"{{*}}{name}" for name in holders))):
            if not holder.xpath("@*[local-name()='display'][.='false']"):
                margin = etree.QName(holder).localname in _ODF_MARGINS
                for paragraph in holder.findall(".//{*}p") or [holder]:
                    yield _open_document_text(paragraph), margin


def _open_document_text(paragraph: etree._Element) -> str:
    """Without the fields that a program fills in, and without a chart's numbers."""
    if paragraph.xpath("../@*[local-name()='value-type'][.='float']"):
        return ""
    for space in paragraph.iter("{*}s", "{*}tab", "{*}line-break"):
        space.text = " "
    etree.strip_elements(paragraph, *(f"{{*}}{name}" for name in _ODF_FIELDS), with_tail=False)
    return " ".join("".join(paragraph.itertext()).split())

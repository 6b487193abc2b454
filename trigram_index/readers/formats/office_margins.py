"""The text of office files that anydoc leaves out: headers, comments, text boxes and charts.

This is for RTF, OpenDocument, and Word's old format, whose layout is in Microsoft's [MS-DOC].
"""

import re
import struct
from collections.abc import Iterator
from itertools import pairwise

import olefile
from lxml import etree

from trigram_index.base.errors import ReadError
from trigram_index.readers.formats.office_package import DAMAGE, Line, Package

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


def rtf_unhidden(data: bytes) -> bytes:
    """With headers and footers as paragraphs of the body."""
    return _RTF_SKIPPED.sub(lambda mark: b"" if b"*" in mark[0] else b"\\par ", data)


def word_lines(ole: olefile.OleFileIO, name: str, body: bool) -> list[str]:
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


def open_document_lines(package: Package, shapes: bool) -> Iterator[Line]:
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

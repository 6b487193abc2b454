"""The text of office files that anydoc leaves out: headers, comments and text boxes.

The binary layouts are those of Microsoft's [MS-DOC] and [MS-XLS].
"""

import re
import struct
from collections.abc import Iterator
from itertools import pairwise

import olefile
from lxml import etree

from trigram_index.base.errors import ReadError
from trigram_index.readers.zip_limits import member_bytes, open_zip

_WORD_97 = 0xA5EC
_FIELD_CODE = re.compile("\x13[^\x13\x14\x15]*[\x14\x15]")
_TEXT_OBJECT, _CONTINUE = 0x1B6, 0x3C
_NOTES_PART = re.compile(r"xl/(?:comments|threadedComments/|drawings/)[^/]*\.xml|content\.xml")
_NOTES = (
    "//*[local-name()='comment' or local-name()='threadedComment']"
    " | //*[local-name()='txBody' or local-name()='annotation' or local-name()='text-box'"
    " or local-name()='custom-shape']/*[local-name()='p']"
)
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


def workbook_notes(data: bytes) -> Iterator[str]:
    """Cells' comments and text boxes."""
    if not data.startswith(olefile.MAGIC):
        archive, parser = open_zip(data), etree.XMLParser(resolve_entities=False, no_network=True)
        for part in (one for one in archive.infolist() if _NOTES_PART.fullmatch(one.filename)):
            root = etree.fromstring(member_bytes(archive, part, part.filename), parser)
            yield from ("".join(note.itertext()).strip() for note in root.xpath(_NOTES))
        return
    with olefile.OleFileIO(data) as ole:
        stream = ole.openstream("Workbook").read() if ole.exists("Workbook") else b""
    place, wanted, note = 0, 0, ""
    while place + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, place)
        record, place = stream[place + 4 : (end := place + 4 + size)], end
        if kind == _TEXT_OBJECT:
            wanted, note = int.from_bytes(record[10:12], "little"), ""
        elif kind == _CONTINUE and len(note) < wanted:
            note += record[1:].decode("utf-16-le" if record[:1] == b"\1" else "latin-1", "replace")
            if len(note) >= wanted:
                yield note

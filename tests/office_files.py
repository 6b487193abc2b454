"""Small office files, for the formats that no library here writes."""

import io
import struct
import zipfile

from files import compound_file

ODF = "urn:oasis:names:tc:opendocument:xmlns"
SPACES = " ".join(f'xmlns:{name}="{ODF}:{name}:1.0"' for name in ("office", "text", "table"))


def zipped(members, method=zipfile.ZIP_DEFLATED):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, data in members.items():
            packing = zipfile.ZIP_STORED if name == "mimetype" else method
            archive.writestr(zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6)), data, packing)
    return saved.getvalue()


def open_document(kind, body, meta="<meta/>", parts=()):
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "content.xml": f"<office:document-content {SPACES}>{content}</office:document-content>",
            "meta.xml": meta,
            "META-INF/manifest.xml": "<manifest/>",
            **dict(parts),
        }
    )


def record(kind, layout="", *values, tail=b""):
    body = struct.pack(f"<{layout}", *values) + tail
    return struct.pack("<HH", kind, len(body)) + body


def label(row, column, text):
    return record(0x204, "4HB", row, column, 0, len(text), 0, tail=text.encode("latin-1"))


def xls(*records):
    """A workbook of Excel 97 with one sheet."""
    start, end = record(0x809, "HH12x", 0x600, 5), record(0x0A)
    sheet = record(0x85, "IHBB", len(start) + 13 + len(end), 0, 1, 0, tail=b"A")
    stream = b"".join([start, sheet, end, record(0x809, "HH12x", 0x600, 16), *records, end])
    return compound_file({"Workbook": stream})

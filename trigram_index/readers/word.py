"""DOCX: paragraphs, tables, text boxes and notes in order, then headers and footers."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.package import OpcPackage
from docx.oxml import parse_xml
from lxml import etree

from trigram_index.errors import ReadError
from trigram_index.readers.html import with_margins
from trigram_index.readers.kinds import File, Found
from trigram_index.text.decoding import check_unpacked

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SIGNS = {"tab": "\t", "br": "\n", "cr": "\n", "p": "\n", "noBreakHyphen": "-"}
# Whether each kind of part is a margin.
_PARTS = {"footnotes": False, "endnotes": False, "header": True, "footer": True}


def read(file: File) -> Found:
    if file.data.startswith(_OLE_SIGNATURE):
        raise ReadError(f"{file.name}: encrypted, or in Word's old .doc format")
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        check_unpacked(sum(one.file_size for one in archive.infolist()), file.data, file.name)
    package = OpcPackage.open(io.BytesIO(file.data))
    main = package.main_document_part
    if "word" not in main.content_type:
        raise ReadError(f"{file.name}: not a Word document")
    lines = [(line, False) for line in _lines(main)]
    for kind, margin in _PARTS.items():
        for link in main.rels.values():
            if link.reltype.endswith(f"/{kind}") and not link.is_external:
                lines += ((line, margin) for line in _lines(link.target_part))
    # Asked for properties that a file lacks, python-docx makes up a title.
    has_title = any(
        one.reltype == RELATIONSHIP_TYPE.CORE_PROPERTIES for one in package.rels.values()
    )
    yield with_margins(file.name, package.core_properties.title.strip() if has_title else "", lines)


def _lines(part: Any) -> Iterator[str]:
    root = part.element if hasattr(part, "element") else parse_xml(part.blob)
    # A second copy of each text box, moved text in its old place, and tab stops.
    etree.strip_elements(root, "{*}Fallback", "{*}moveFrom", "{*}tabs")
    found = root.iter(*(f"{{*}}{name}" for name in ("t", *_SIGNS)))
    text = "".join(_SIGNS.get(one.tag.rpartition("}")[2]) or one.text or "" for one in found)
    return filter(None, map(str.strip, text.split("\n")))

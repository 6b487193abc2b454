"""The title and date that an office file gives itself. anydoc reports neither."""

import re
import zipfile
import zlib
from datetime import datetime

from lxml import etree

from trigram_index.base.errors import ReadError
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, member_bytes, open_zip
from trigram_index.text.dates import parse_date

# Office Open XML, OpenDocument and EPUB all keep Dublin Core elements in one part.
_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
# Creation comes first, as for DOCX and PDF.
_DATES = "created", "creation-date", "date", "modified"
_RTF_DATE = re.compile(rb"\{\\(?:creatim|revtim)\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")


def properties_of(data: bytes) -> tuple[str, datetime | None]:
    """Damage to the properties doesn't cost the text."""
    try:
        if data.startswith(ZIP_SIGNATURE):
            return _package_properties(open_zip(data))
        if days := [tuple(map(int, day)) for day in _RTF_DATE.findall(data)]:
            return "", parse_date("{:04}-{:02}-{:02}".format(*min(days)))
    except (ReadError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error):
        pass
    return "", None


def _package_properties(archive: zipfile.ZipFile) -> tuple[str, datetime | None]:
    part = next((one for one in archive.infolist() if _PART.fullmatch(one.filename)), None)
    if part is None:
        return "", None
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    root = etree.fromstring(member_bytes(archive, part, part.filename), parser)
    dates = (parse_date(root.findtext(f".//{{*}}{name}", "")) for name in _DATES)
    return " ".join(root.findtext(".//{*}title", "").split()), next(filter(None, dates), None)

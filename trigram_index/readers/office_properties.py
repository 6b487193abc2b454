"""The title and date that an office file gives itself. anydoc reports neither."""

import re
import zipfile
import zlib
from datetime import datetime

from lxml import etree

from trigram_index.base.errors import ReadError
from trigram_index.readers.unpacking import ZIP_SIGNATURE, member_bytes, open_zip

# Office Open XML, OpenDocument and EPUB all keep Dublin Core elements in one part.
_PART = re.compile(r"docProps/core\.xml|meta\.xml|.*\.opf")
_DATES = "created", "creation-date", "date", "modified"
_UNSET_YEAR = 1601  # Windows counts time from it; some writers put 0101 for no date.
_RTF_DATE = re.compile(rb"\{\\creatim\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")


def properties_of(data: bytes) -> tuple[str, datetime | None]:
    """Damage to the properties doesn't cost the text."""
    try:
        if data.startswith(ZIP_SIGNATURE):
            return _package_properties(open_zip(data))
        if match := _RTF_DATE.search(data):
            return "", _iso_date("{:04}-{:02}-{:02}".format(*map(int, match.groups())))
    except (ReadError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error):
        pass
    return "", None


def _package_properties(archive: zipfile.ZipFile) -> tuple[str, datetime | None]:
    part = next((one for one in archive.infolist() if _PART.fullmatch(one.filename)), None)
    if part is None:
        return "", None
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    root = etree.fromstring(member_bytes(archive, part, part.filename), parser)
    dates = (_iso_date(root.findtext(f".//{{*}}{name}", "")) for name in _DATES)
    return " ".join(root.findtext(".//{*}title", "").split()), next(filter(None, dates), None)


def _iso_date(text: str) -> datetime | None:
    try:
        date = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    return date if date.year > _UNSET_YEAR else None

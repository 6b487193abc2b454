"""The title and date that an office file gives itself. anydoc reports neither."""

import re
from datetime import datetime

from trigram_index.readers.formats.office_package import DAMAGE, Package
from trigram_index.text.dates import parse_date

# Office Open XML, OpenDocument and EPUB all keep Dublin Core elements in one part.
_PART = re.compile(r"docprops/core\.xml|meta\.xml|.*\.opf")
# Creation comes first, as for PDF.
_DATES = "created", "creation-date", "date", "modified"
_RTF_DATE = re.compile(rb"\{\\(?:creatim|revtim)\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")


def rtf_date(data: bytes) -> datetime | None:
    days = [tuple(map(int, day)) for day in _RTF_DATE.findall(data)]
    return parse_date("{:04}-{:02}-{:02}".format(*min(days))) if days else None


def package_properties(package: Package) -> tuple[str, datetime | None]:
    """Damage to the properties doesn't cost the text."""
    part = package.top.get("core-properties") or next(filter(_PART.fullmatch, package.parts), None)
    if part is None:
        return "", None
    try:
        root = package.xml(part)
    except DAMAGE:
        return "", None
    dates = (parse_date(root.findtext(f".//{{*}}{name}", "")) for name in _DATES)
    return " ".join(root.findtext(".//{*}title", "").split()), next(filter(None, dates), None)

"""What the page calls fields, values and documents."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import PurePath

from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.fields import fields_by_name

_MONTHS = "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"
SORTS = {"relevance": "Best match", "newest": "Newest", "oldest": "Oldest", "unsure": "Least sure"}
RELATIONS = {
    "message": "Attached to",
    "attachments": "Attachments",
    "thread": "In the same thread",
    "copies": "Exact copies",
    "neighbors": "Similar documents",
}
ORIGINS = {"neighbors": "neighbours"}  # The others keep their names.
# Where the registry's first name is not the everyday one.
_LANGUAGES = {UNDETERMINED: "Unknown", "el": "Greek", "or": "Odia", "pa": "Punjabi"}
_PERIOD = re.compile(r"(\d{4})-(0[1-9]|1[0-2])(?:-(\d\d)(?:T.*)?)?")


def language(code: str) -> str:
    return _language_names().get(code, code)


@cache
def _language_names() -> dict[str, str]:
    """English names, from the copy of IANA's subtag registry that langcodes ships."""
    from langcodes.registry_parser import parse_registry

    return {
        entry["Subtag"]: entry["Description"][0].partition(" (")[0]
        for entry in parse_registry()  # type: ignore[no-untyped-call]
        if entry.get("Type") == "language"
    } | _LANGUAGES


def date(iso: str) -> str:
    """A month or a day for people. A year or a range stays as it is.

    >>> date("2024-03"), date("2024-03-05T23:10:00+01:00"), date("2023..2024")
    ('Mar 2024', '5 Mar 2024', '2023..2024')
    """
    if not (match := _PERIOD.fullmatch(iso)):
        return iso
    year, month, day = match.groups()
    return f"{int(day) if day else ''} {_MONTHS[int(month) - 1]} {year}".lstrip()


def value(field: str, name: str) -> str:
    """A facet's value."""
    kind = row.kind if (row := fields_by_name().get(field)) else None
    if kind == "folder":
        return PurePath(name).name or name
    return language(name) if field == "language" else date(name) if kind == "date" else name


def heading(document: Mapping[str, str]) -> str:
    """Its title, or else its file's name."""
    return document["title"].strip() or PurePath(document["id"]).name or document["id"]

"""A document's date, type, people, folder and file name, as the fields of an index of files.

The fields' names have a prefix, so that a kept column called ``date`` or ``from`` stays as it is.
Queries use the short names. A date is two numbers: the seconds from 1970 on its writer's clock,
which filters read, and that clock's offset from UTC, if it is known.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from typing import Any

from whoosh import fields

from trigram_index.base.document import Document
from trigram_index.fields import FIELDS, folder_of
from trigram_index.readers.metadata.dates import parse_date
from trigram_index.readers.metadata.people import people_in
from trigram_index.text.words import text_words
from whoosh_trigram.schema import Labels, Numbers

PREFIX = "document:"
SENDER, RECIPIENTS, TYPE, FOLDER, DATE = (PREFIX + name for name in FIELDS)
UTC_OFFSET, FILE_NAME = PREFIX + "utc_offset", PREFIX + "file"
STORED_FIELDS = SENDER, RECIPIENTS, TYPE, FOLDER, DATE, UTC_OFFSET, FILE_NAME
PLAIN_FIELDS = "title", "from", "to", "date", "type", "path"
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Za-z])")


def metadata_fields() -> dict[str, fields.FieldType]:
    return {
        SENDER: Labels(single=True),
        RECIPIENTS: Labels(),
        TYPE: Labels(single=True),
        FOLDER: Labels(single=True),
        DATE: Numbers(),
        UTC_OFFSET: Numbers(),
        FILE_NAME: fields.KEYWORD(stored=True),
    }


def seconds_of(date: datetime) -> int:
    return (date.replace(tzinfo=None) - _EPOCH) // _SECOND


def metadata_values(document: Document, file_name: str) -> dict[str, object]:
    """The values of `STORED_FIELDS`, as the index gives them back. None stands for no value."""
    date = document.date
    offset = None if date is None else date.utcoffset()
    return {
        SENDER: _label(document.sender),
        RECIPIENTS: list(dict.fromkeys(filter(None, map(_label, document.recipients)))) or None,
        TYPE: _label(document.type),
        FOLDER: _label(folder_of(document.path)),
        DATE: None if date is None else seconds_of(date),
        UTC_OFFSET: None if offset is None else offset // _SECOND,
        FILE_NAME: " ".join(_name_terms(file_name)) if file_name else None,
    }


def stored_date(stored: Mapping[str, Any]) -> datetime | None:
    if DATE not in stored:
        return None
    zone = timezone(stored[UTC_OFFSET] * _SECOND) if UTC_OFFSET in stored else None
    return (_EPOCH + timedelta(seconds=stored[DATE])).replace(tzinfo=zone)


def document_from(values: Mapping[str, Any], text: str = "") -> Document:
    """What rules on fields read, from a document's field values.

    In a user's own schema, those are the fields named in `PLAIN_FIELDS`.
    """
    document = Document("", text, str(values.get("title") or ""))
    if values.get(TYPE):
        return document._replace(
            date=stored_date(values),
            type=values[TYPE],
            sender=values.get(SENDER) or "",
            recipients=values.get(RECIPIENTS) or (),
            path=f"{values[FOLDER]}/" if values.get(FOLDER) else "",
        )
    date = values.get("date")
    return document._replace(
        date=date if isinstance(date, datetime) else parse_date(str(date or "")),
        type=str(values.get("type") or ""),
        sender=next(iter(people_in(values.get("from"))), ""),
        recipients=people_in(values.get("to")),
        path=str(values.get("path") or ""),
    )


def described(stored: Mapping[str, Any]) -> dict[str, object]:
    """As hits show it."""
    date = stored_date(stored)
    return {
        "date": date and date.isoformat(),
        "type": stored.get(TYPE, ""),
        "from": stored.get(SENDER, ""),
        "to": stored.get(RECIPIENTS, []),
    }


def word_pairs(words: Sequence[str]) -> list[str]:
    """The terms by which a file's name is found with a phrase."""
    return [f"{first}/{second}" for first, second in pairwise(words)]


def _name_terms(name: str) -> list[str]:
    """The extension is only in a pair, or the word "html" would find every web page."""
    stem, dot, extension = name.rpartition(".")
    if not (stem and dot):
        stem, extension = name, ""
    terms, ending = list[str](), list(text_words(extension).folded)
    for spelling in dict.fromkeys([stem, _CAMEL_HUMP.sub(" ", stem)]):
        words = list(text_words(spelling.replace("_", " ")).folded)
        terms += words + word_pairs(words + ending)
    return list(dict.fromkeys(terms))


def _label(text: str) -> str | None:
    return text.encode(errors="replace").decode().strip() or None

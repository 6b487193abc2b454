"""How an index of files saves each kind of field in `trigram_index.fields.FIELDS`.

The fields' names have a prefix, so that a kept column called ``date`` or ``from`` stays as it is.
Queries use the short names. A date is two numbers: the seconds from 1970 on its writer's clock,
which filters read, and that clock's offset from UTC, if it is known.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from itertools import compress, pairwise
from operator import is_not
from typing import Any

from whoosh import fields

from trigram_index.base.document import Document
from trigram_index.fields import FIELDS, Field
from trigram_index.readers.metadata import people_in
from trigram_index.text.dates import parse_date
from trigram_index.text.words import text_words
from whoosh_trigram.codec.origins import Stored
from whoosh_trigram.schema import Labels, Numbers

SOURCE, DIGEST, MARGINS = "source_file", "digest", "margins"  # of an index of files
PREFIX = "document:"
SENDER, TYPE, DATE, FILE_NAME = (PREFIX + name for name in ("from", "type", "date", "file"))
UTC_OFFSET = PREFIX + "utc_offset"
PLAIN_FIELDS = "path", *(field.name for field in FIELDS)
_EPOCH, _SECOND = datetime(1970, 1, 1), timedelta(seconds=1)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z\d])|(?<=\d)(?=[A-Za-z])")


def saved_fields(schema: fields.Schema | None = None) -> dict[str, Field]:
    """The table's rows by their saved names: all of them, or those that an index has."""
    saved = {PREFIX + field.name: field for field in FIELDS if field.kind != "text"}
    return {name: field for name, field in saved.items() if schema is None or name in schema}


def metadata_fields() -> dict[str, fields.FieldType]:
    types: dict[str, fields.FieldType] = {}
    for name, field in saved_fields().items():
        if field.kind == "date":
            types |= {name: Numbers(), _offset_field(name): Numbers()}
        elif field.kind == "file name":
            types[name] = fields.KEYWORD(stored=True)
        else:
            types[name] = Labels(single=not field.several)
    return types


def seconds_of(date: datetime) -> int:
    return (date.replace(tzinfo=None) - _EPOCH) // _SECOND


class MetadataValues:
    """Gives the values of `metadata_fields`, as the index gives them back. None is for no value.

    A file's records share most of theirs, so it works out only those that the last one didn't have.
    If there are none, it gives the very same mapping.
    """

    def __init__(self) -> None:
        self._fields = saved_fields()
        self._getters = [field.getter for field in self._fields.values()]
        self._given: list[object] = [object()] * len(self._fields)
        self._saved: dict[str, object] = {}

    def __call__(self, document: Document) -> Mapping[str, object]:
        if document.metadata:
            given = [field.given(document) for field in self._fields.values()]
        else:
            given = [getter(document) for getter in self._getters]
        # By identity, since the same instant in two time zones is equal.
        if any(changed := list(map(is_not, given, self._given))):
            self._given, self._saved = given, self._saved.copy()
            for name, field in compress(self._fields.items(), changed):
                self._saved |= _saved(name, field, field.values(document))
        return self._saved


def _saved(name: str, field: Field, values: list[Any]) -> dict[str, object]:
    if field.kind == "date":
        offset = values[0].utcoffset() if values else None
        seconds = seconds_of(values[0]) if values else None
        return {name: seconds, _offset_field(name): None if offset is None else offset // _SECOND}
    if not values:
        return {name: None}
    if field.kind == "file name":
        return {name: " ".join(_name_terms(values[0]))}
    if field.several:
        return {name: list(dict.fromkeys(filter(None, map(_label, values)))) or None}
    return {name: _label(values[0])}


def stored_value(name: str, field: Field, stored: Stored) -> object:
    """The inverse of `MetadataValues`, for one field."""
    if field.kind != "date":
        return stored.get(name, [] if field.several else "")
    return saved_date(stored[name], stored.get(_offset_field(name))) if name in stored else None


def saved_date(seconds: float, offset: float | None) -> datetime:
    zone = None if offset is None else timezone(offset * _SECOND)
    return (_EPOCH + timedelta(seconds=seconds)).replace(tzinfo=zone)


def document_from(
    values: Stored, text: str = "", tested: Collection[str] = PLAIN_FIELDS
) -> Document:
    """What rules on fields read, from a document's field values.

    In a user's own schema, those are the fields named in `PLAIN_FIELDS`.
    """
    metadata: dict[str, object] = {}
    for field in (one for one in FIELDS if one.name in tested and one.kind != "text"):
        if values.get(TYPE):
            metadata[field.name] = stored_value(PREFIX + field.name, field, values)
        elif field.kind != "folder" and (value := values.get(field.name)):
            metadata[field.name] = _plain_value(field, value)
    title, path = (str(values.get(name) or "") for name in ("title", "path"))
    return Document("", text, title, path=path, metadata=metadata)


def _plain_value(field: Field, value: Any) -> object:
    if field.kind == "date":
        return value if isinstance(value, datetime) else parse_date(str(value))
    if field.kind == "person":
        return people_in(value) if field.several else next(iter(people_in(value)), "")
    return list(map(str, value)) if field.several and isinstance(value, list) else str(value)


def saved_names(name: str, field: Field) -> list[str]:
    """The fields that `stored_value` reads."""
    return [name, _offset_field(name)] if field.kind == "date" else [name]


def _offset_field(date_field: str) -> str:
    return UTC_OFFSET if date_field == DATE else f"{date_field}:utc_offset"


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

"""The metadata that a document gets in an index of files."""

import re
from collections.abc import Mapping
from typing import Any

from whoosh import fields

from trigram_index.base.document import Document
from trigram_index.fields import FIELDS, file_name, folder_of, usual_type
from trigram_index.text.dates import parse_date
from whoosh_trigram.collection.documents import ID, SOURCE
from whoosh_trigram.metadata import MetadataValues
from whoosh_trigram.query.columns import kept_columns

_BETWEEN_VALUES = re.compile(r"(?<=>)\s*,|;|,(?=\s*\S+@)")


def metadata_of(document: Document, path: str, values: MetadataValues) -> Mapping[str, object]:
    """The field values for a document of a file."""
    if document.fields or document.path != path:
        document = document._replace(path=path, metadata=_fed(document, path))
    return values(document)


def _fed(document: Document, path: str) -> dict[str, object]:
    """Its metadata, with that from kept columns that have the fields' names."""
    fed = dict(document.metadata or {})
    kept = {
        column.lower(): value.strip()
        for column, value in (document.fields or {}).items()
        if isinstance(value, str) and value.strip()
    }
    for field in (field for field in FIELDS if field.facet and field.name in kept) if kept else ():
        value, own = kept[field.name], field.values(document)
        if field.kind == "folder":
            parts = filter(None, [folder_of(path), value.strip("/"), "-"])
            fed[field.name] = folder_of("/".join(parts))
        elif field.kind == "type":
            fed[field.name] = usual_type(value)
        elif field.kind == "date":
            if (document.date_is_mtime or not own) and (date := parse_date(value)):
                fed[field.name] = date
        elif not own:
            fed[field.name] = _BETWEEN_VALUES.split(value) if field.several else value
    return fed


def inferred_metadata(schema: fields.Schema, stored: Mapping[str, Any]) -> Mapping[str, object]:
    """What can be told without its file of a document that was indexed with no metadata."""
    path, identity = stored.get(SOURCE, ""), stored.get(ID, "")
    name = file_name(identity, path) or path.rpartition("/")[2]
    kept = {field: stored.get(field) for field in kept_columns(schema).values()}
    extension = name.rpartition(".")[2] if "." in name else ""
    document = Document(identity, "", fields=kept, type=usual_type(extension))
    return metadata_of(document, path, MetadataValues())

"""The metadata that a document gets in an index of files."""

import re
from collections.abc import Mapping
from typing import Any

from whoosh import fields

from trigram_index.base.document import Document
from trigram_index.fields import folder_of, usual_type
from trigram_index.readers.metadata.dates import parse_date
from whoosh_trigram.collection.documents import ID, SOURCE
from whoosh_trigram.metadata import metadata_values
from whoosh_trigram.query.columns import kept_columns

# The name of an attachment or of a file in an archive, which may have a number if it is repeated.
_PART_NAME = re.compile(r"([^#/]+\.[^\W\d]\w*)(?: \(\d+\))?$")


def metadata_of(document: Document, path: str) -> dict[str, object]:
    """The field values for a document of a file. Kept columns feed the fields of their names."""
    name = _file_name(document.id, path)
    if not document.fields:
        return metadata_values(document._replace(path=path), name)
    kept = {
        column.lower(): value.strip()
        for column, value in document.fields.items()
        if isinstance(value, str) and value.strip()
    }
    if "folder" in kept:
        path = "/".join(filter(None, [folder_of(path), kept["folder"].strip("/"), "-"]))
    fed = document._replace(
        date=document.stated_date or parse_date(kept.get("date")) or document.date,
        type=usual_type(kept.get("type", document.type)),
        sender=document.sender or kept.get("from", ""),
        recipients=document.recipients
        or re.split(r"(?<=>)\s*,|;|,(?=\s*\S+@)", kept.get("to", "")),
        path=path,
    )
    return metadata_values(fed, name)


def inferred_metadata(schema: fields.Schema, stored: Mapping[str, Any]) -> dict[str, object]:
    """What can be told without its file of a document that was indexed with no metadata."""
    path, identity = stored.get(SOURCE, ""), stored.get(ID, "")
    name = _file_name(identity, path) or path.rpartition("/")[2]
    kept = {field: stored.get(field) for field in kept_columns(schema).values()}
    extension = name.rpartition(".")[2] if "." in name else ""
    return metadata_of(Document(identity, "", fields=kept, type=usual_type(extension)), path)


def _file_name(identity: str, path: str) -> str:
    """Records and the messages of a mailbox have none, or its name would find them all."""
    if identity == path:
        return path.replace("\\", "/").rpartition("/")[2]
    part = identity.startswith(f"{path}#") and _PART_NAME.search(identity, len(path))
    return part[1] if part else ""

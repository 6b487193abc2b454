"""The documents of an index of files: their schema, their fields' values, and a catalogue of them.

A document's file and digest are fields, so they can't fall out of step with it.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
from whoosh import columns, fields

from trigram_index.base.document import Document
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.term_sets import TermSet
from trigram_index.fields import FIELDS, file_name, folder_of, usual_type
from trigram_index.readers.walk.paths import printable_path, system_path
from trigram_index.text.dates import parse_date
from whoosh_trigram import schema
from whoosh_trigram.codec.metadata import DIGEST as DIGEST
from whoosh_trigram.codec.metadata import MARGINS as MARGINS
from whoosh_trigram.codec.metadata import PREFIX, MetadataValues, metadata_fields
from whoosh_trigram.codec.metadata import SOURCE as SOURCE
from whoosh_trigram.codec.values import COLUMN, decoded
from whoosh_trigram.query.columns import COLUMN_PREFIX, kept_columns
from whoosh_trigram.query.view import View

ID, TITLE, BODY = "id", "title", "body"
MAIL = PREFIX + "mail"  # the key of a message or an attachment: see `identity.MailKeys`
_OWN_FIELDS = {ID, TITLE, BODY, SOURCE, DIGEST, MARGINS, *schema.CONFIDENCES}
_OWN_FIELDS |= {schema.LANGUAGE, schema.CATEGORY, schema.ORIGIN}
_OWN_FIELDS |= {schema.SPELLINGS_PREFIX + name for name in (TITLE, BODY)}
_DIGEST_BYTES = 12
_TITLE_BOOST = 2.0
_BETWEEN_VALUES = re.compile(r"(?<=>)\s*,|;|,(?=\s*\S+@)")
_remembered_json = lru_cache(256)(json.dumps)  # Records mostly differ only in their text.


def new_schema() -> fields.Schema:
    own = {
        ID: fields.ID(stored=True, unique=True),
        TITLE: schema.TaggedText(stored=True, field_boost=_TITLE_BOOST),
        BODY: schema.TaggedText(stored=True),
        SOURCE: fields.ID(stored=True),
        DIGEST: fields.COLUMN(columns.FixedBytesColumn(_DIGEST_BYTES)),
        MARGINS: fields.STORED(),
        MAIL: fields.ID(stored=True),
    }
    return fields.Schema(**own | metadata_fields())


def kept_field(column: str) -> str:
    """The stored field for a column that is kept. Whoosh allows no space or leading underscore."""
    name = "_".join(column.split()).lstrip("_")
    taken = not name or name in _OWN_FIELDS or name.startswith(PREFIX)
    return COLUMN_PREFIX + name if taken else name


def digest_of(document: Document) -> bytes:
    """Of the content. The date and the like are left out: they change without it."""
    _, text, title, language, labels, margins, kept = document[:7]
    rest = title, language, tuple(labels) if isinstance(labels, list) else labels, margins, kept
    try:
        described = _remembered_json(rest)
    except TypeError:  # Kept columns have no hash.
        described = json.dumps(rest)
    digest = hashlib.sha256((text + described).encode(errors="surrogatepass"))
    return digest.digest()[:_DIGEST_BYTES]


def metadata_of(document: Document, path: str, values: MetadataValues) -> Mapping[str, object]:
    """The field values for a document of a file."""
    if document.fields or document.path != path:
        document = document._replace(path=path, metadata=_with_columns(document, path))
    return values(document)


def _with_columns(document: Document, path: str) -> dict[str, object]:
    """Its metadata, with that from kept columns that have the fields' names."""
    metadata, cells = dict(document.metadata or {}), (document.fields or {}).items()
    texts = ((column.lower(), cell.strip()) for column, cell in cells if isinstance(cell, str))
    kept = {column: text for column, text in texts if text}
    for field in (field for field in FIELDS if field.facet and field.name in kept) if kept else ():
        value, own = kept[field.name], field.values(document)
        if field.kind == "folder":
            parts = filter(None, [folder_of(path), value.strip("/"), "-"])
            metadata[field.name] = folder_of("/".join(parts))
        elif field.kind == "type":
            metadata[field.name] = usual_type(value)
        elif field.kind == "date":
            if (document.date_is_mtime or not own) and (date := parse_date(value)):
                metadata[field.name] = date
        elif not own:
            metadata[field.name] = _BETWEEN_VALUES.split(value) if field.several else value
    return metadata


def inferred_metadata(own: fields.Schema, stored: Mapping[str, str]) -> Mapping[str, object]:
    """What can be told without its file of a document that was indexed with no metadata."""
    path, identity = stored.get(SOURCE, ""), stored.get(ID, "")
    name = file_name(identity, path) or path.rpartition("/")[2]
    kept = {field: stored.get(field) for field in kept_columns(own).values()}
    extension = name.rpartition(".")[2] if "." in name else ""
    document = Document(identity, "", fields=kept, type=usual_type(extension))
    return metadata_of(document, path, MetadataValues())


def id_of(view: View, number: int) -> str:
    return str(view.stored(ID, number))


def number_of(view: View, id: str | None) -> int | None:
    if id is None or not view.size:
        return None
    numbers = view.term(ID, id.encode()).documents
    return int(numbers[0]) if len(numbers) else None


def titled_text(view: View, number: int) -> str:
    return "\n".join(str(view.stored(name, number) or "") for name in (TITLE, BODY))


class Indexed(NamedTuple):
    """A document in the index."""

    number: int
    path: str  # of its file; empty if another program added it
    digest: bytes


class Catalogue:
    """The documents of the last commit. It reads only those that it is asked for.

    `counts` has the number from each file.
    """

    def __init__(self, view: View) -> None:
        self.view, self._paths = view, [""]
        self._files = np.zeros(view.size, np.int32)  # each document's place in `_paths`
        ranges = view.snapshot.terms(SOURCE).ranges(b"", None)
        terms, ranks = Terms.joined([terms for terms, _ in ranges]).ranked()
        starts, occurrences = TermSet.joined([table for _, table in ranges]).inverted()
        self._files[occurrences >> POSITION_BITS] = ranks.repeat(np.diff(starts)) + 1
        self._paths += (system_path(key.decode()) for key in terms.keys.to_list())
        counts = np.bincount(self._files[view.snapshot.live]).tolist()
        self.counts = {path: n for path, n in zip(self._paths, counts, strict=False) if path and n}
        self._by_file: dict[str, dict[int, bytes]] = {}

    def with_id(self, id: str) -> Indexed | None:
        number = number_of(self.view, id)
        return None if number is None else self.at(number)

    def with_id_prefix(self, prefix: str) -> list[Indexed]:
        # No byte of UTF-8 is 0xff, so this range has exactly the ids that start so.
        ranges = self.view.snapshot.terms(ID).ranges(prefix.encode(), prefix.encode() + b"\xff")
        ids = (key.decode() for terms, _ in ranges for key in terms.keys.to_list())
        return list(filter(None, map(self.with_id, ids)))

    def digests(self, path: str) -> dict[int, bytes]:
        """Those of a file's documents, by number."""
        if path in self.counts and path not in self._by_file:
            numbers = self.view.term(SOURCE, printable_path(path).encode()).documents
            snapshot, found = self.view.snapshot, dict.fromkeys(numbers.tolist(), b"")
            runs = np.split(numbers, numbers.searchsorted(snapshot.bases[1:]))
            for segment, base, run in zip(snapshot.segments, snapshot.bases, runs, strict=False):
                if len(run) and (values := segment.values(DIGEST + COLUMN)) is not None:
                    digests: Iterator[Any] = map(decoded, values.take((run - base).tolist()))
                    found.update(zip(run.tolist(), digests, strict=True))
            self._by_file[path] = found
        return self._by_file.get(path, {})

    def from_file(self, path: str) -> list[Indexed]:
        return [Indexed(n, path, digest or b"") for n, digest in self.digests(path).items()]

    def texts(self, path: str) -> Iterator[str]:
        """The title and text of each document of a file."""
        return (titled_text(self.view, number) for number in self.digests(path))

    def at(self, number: int) -> Indexed:
        path = self._paths[self._files[number]]
        digest = self._by_file.get(path, {}).get(number) or self.view.value(DIGEST + COLUMN, number)
        return Indexed(number, path, cast(bytes, digest or b""))

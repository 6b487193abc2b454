"""What an index of files knows about them: each document's file and digest, and each file's stamp.

A document's file and digest are fields, so they can't fall out of step with it. The stamps and each
source's reading options are one JSON file among the index's copies (see `settings`)::

    {"stamps": {"/mail/a.txt": "812 1767 1767 9f2c 1"},
     "options": {"/mail": {"encoding": "cp1251"}}}
"""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

from whoosh import columns, fields

from trigram_index.document import Document
from trigram_index.errors import TrigramError
from trigram_index.readers.folders import STANDARD_INPUT, Entry
from trigram_index.readers.options import ReadOptions
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN, STEMS_PREFIX, TaggedText
from whoosh_trigram.search.view import View
from whoosh_trigram.settings import copy_name, read_copy, settings_of, write_copy

ID, TITLE, BODY, SOURCE, DIGEST, MARGINS = "id", "title", "body", "source_file", "digest", "margins"
OWN_FIELDS = {
    ID, TITLE, BODY, SOURCE, DIGEST, MARGINS, LANGUAGE, CATEGORY, ORIGIN,
    STEMS_PREFIX + TITLE, STEMS_PREFIX + BODY,
}  # fmt: skip
_DIGEST_BYTES = 12
_TITLE_BOOST = 2.0
_LATEST = ""  # in place of a source: the options that a new one starts from


class Known(NamedTuple):
    number: int
    source: str
    digest: bytes


def new_schema() -> Any:
    return fields.Schema(
        **{
            ID: fields.ID(stored=True, unique=True),
            TITLE: TaggedText(stored=True, field_boost=_TITLE_BOOST),
            BODY: TaggedText(stored=True),
            SOURCE: fields.ID(stored=True),
            DIGEST: fields.COLUMN(columns.FixedBytesColumn(_DIGEST_BYTES)),
            MARGINS: fields.STORED(),
        }
    )


def kept_field(column: str) -> str:
    """The stored field for a column that is kept. Whoosh allows no space or leading underscore."""
    name = "_".join(column.split()).lstrip("_")
    if not name or name in OWN_FIELDS:
        raise TrigramError(
            f"the column {column!r} can't be kept: the index has its own field of that name"
        )
    return name


def digest_of(document: Document) -> bytes:
    digest = hashlib.sha256(document.text.encode(errors="surrogatepass"))
    digest.update(json.dumps(document[2:]).encode())
    return digest.digest()[:_DIGEST_BYTES]


def lies_in(path: str, source: str) -> bool:
    return path == source or (
        source != STANDARD_INPUT and path.startswith(os.path.join(source, ""))
    )


class Ledger:
    def __init__(self, writer: Any, view: View) -> None:
        self._writer = writer
        self._saved = settings_of(writer.schema).get("ledger")
        content = json.loads(read_copy(writer.storage, self._saved)) if self._saved else {}
        self.stamps: dict[str, str] = content.get("stamps", {})
        self._options: dict[str, dict[str, Any]] = content.get("options", {})
        self.documents: dict[str, Known] = {}
        self.by_source: dict[str, list[str]] = {}
        for segment, base in view.segments:
            names, sources = (segment.field(name).labels(segment.size) for name in (ID, SOURCE))
            digests = segment.reader.column_reader(DIGEST, translate=False)
            for number in segment.live().nonzero()[0].tolist():
                # Another program may have added documents with no id or no file.
                name, source = (
                    next(iter(names[number]), f"\0{base + number}"),
                    "".join(sources[number]),
                )
                if name in self.documents:
                    name = f"\0{base + number}"
                self.documents[name] = Known(base + number, source, digests[number])
                self.by_source.setdefault(source, []).append(name)

    def options_for(self, source: str, changes: Mapping[str, Any]) -> ReadOptions:
        """A source keeps its options. A new one starts from the latest names of columns."""
        holders = [other for other in self._options if other and lies_in(source, other)]
        options = ReadOptions(
            **{**self._options.get(max(holders, key=len, default=_LATEST), {}), **changes}
        )
        self._options[source] = asdict(options)
        named = {name: value for name, value in changes.items() if "column" in name}
        self._options[_LATEST] = {**self._options.get(_LATEST, {}), **named}
        return options

    def stamp(self, entry: Entry, documents: int) -> str:
        """It covers how the file is read, and how many documents the index has from it."""
        return f"{entry.stamp} {_options_digest(entry.options)} {documents}"

    def save(self) -> bool:
        """Put it in the writer's commit, and say whether it changed."""
        data = json.dumps(
            {"stamps": self.stamps, "options": self._options}, sort_keys=True
        ).encode()
        name = settings_of(self._writer.schema)["ledger"] = copy_name(
            self._writer.indexname, "ledger", data
        )
        write_copy(self._writer.storage, name, data)
        return bool(name != self._saved)


@lru_cache(maxsize=64)
def _options_digest(options: ReadOptions) -> str:
    reading = {**asdict(options), "include": (), "exclude": ()}
    return hashlib.sha256(json.dumps(reading, sort_keys=True).encode()).hexdigest()[:8]

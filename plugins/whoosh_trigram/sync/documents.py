"""The schema of an index of files, and its documents by id and by file.

A document's file and digest are fields, so they can't fall out of step with it.
"""

import hashlib
import json
from typing import Any, NamedTuple

from whoosh import columns, fields

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError
from trigram_index.readers.paths import system_path
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN, STEMS_PREFIX, TaggedText

ID, TITLE, BODY, SOURCE, DIGEST, MARGINS = "id", "title", "body", "source_file", "digest", "margins"
OWN_FIELDS = {
    ID, TITLE, BODY, SOURCE, DIGEST, MARGINS, LANGUAGE, CATEGORY, ORIGIN,
    STEMS_PREFIX + TITLE, STEMS_PREFIX + BODY,
}  # fmt: skip
_DIGEST_BYTES = 12
_TITLE_BOOST = 2.0


class Indexed(NamedTuple):
    """A document in the index."""

    number: int
    path: str  # of its file; empty if another program added it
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


class Catalogue:
    """The documents of the last commit. `counts` has the number from each file."""

    def __init__(self, view: View) -> None:
        self._by_id: dict[str, Indexed] = {}
        self._by_path: dict[str, list[Indexed]] = {}
        for segment, base in view.segments:
            ids, paths = (segment.field(name).labels(segment.size) for name in (ID, SOURCE))
            digests = segment.reader.column_reader(DIGEST, translate=False)
            for number in segment.live().nonzero()[0].tolist():
                one = Indexed(base + number, system_path("".join(paths[number])), digests[number])
                self._by_id.setdefault("".join(ids[number]), one)
                self._by_path.setdefault(one.path, []).append(one)
        self.counts = {path: len(held) for path, held in self._by_path.items() if path}

    def with_id(self, id: str) -> Indexed | None:
        return self._by_id.get(id)

    def from_file(self, path: str) -> list[Indexed]:
        return self._by_path.get(path, [])

    def all(self) -> list[Indexed]:
        return sorted(one for held in self._by_path.values() for one in held)

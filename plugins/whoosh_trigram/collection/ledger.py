"""The record of an index's sources: how each is read, and what each file was when it was read.

How sources are read can't be worked out again, so it is in the index's settings, as deflated JSON::

    {"options": {"/mail": {"encoding": "cp1251"}},
     "exclusions": {"/mail": {"*.key": []}},
     "targets": {"/home/ann/mail": ["/mail"]},
     "removed": {"paths": ["/mail/spam"], "ids": {"t-17": "/mail/t.csv"}, "missing_ids": [],
                 "documents": [["/mail/box", "#3", "9f2c", "e3b0", "i77ac", "5d1e", 1.7e9, false]]}}

What the files were is one of the index's copies (see `settings`). If that is lost, each file is
read once more::

    {"files": {"/mail/a.txt": ["812 1767 1767", "9f2c", 1, "5be0", "2049:13", false, "", [], 1]}}

`options` and `exclusions` are a `Selection`'s. `targets` has each source as it was spelt, with the
resolved paths that it has stood for, the latest last. `removed` is a `Removals`, and `files` has
`FileRecord`s.
"""

import hashlib
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

from trigram_index.base.errors import DamagedIndexError
from trigram_index.readers.file import extension_of
from trigram_index.readers.fingerprint import fingerprint
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.walk.folders import Entry
from trigram_index.readers.walk.paths import lies_in, lineage
from trigram_index.readers.walk.selection import Selection
from whoosh_trigram.collection.identity import Identity
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.migrations.ledgers import upgraded_ledger
from whoosh_trigram.settings.recipe import copy_name, read_copy, settings_of, write_copy
from whoosh_trigram.writer.writer import Writer


class Removals:
    """Removed files and folders by resolved path, and documents from files that stay.

    `ids` has the file of each record with an id of its own, and `documents` has the others.
    `missing_ids` are those that their files no longer have.
    """

    def __init__(
        self,
        paths: Iterable[str] = (),
        ids: Mapping[str, str] | None = None,
        documents: Iterable[Iterable[Any]] = (),
        missing_ids: Iterable[str] = (),
    ) -> None:
        self.paths, self.ids = set(paths), dict(ids or {})
        self.missing_ids = set(missing_ids)
        self.documents = [Identity(*values) for values in documents]

    def as_data(self) -> dict[str, object]:
        return {
            "paths": sorted(self.paths),
            "ids": self.ids,
            "documents": sorted(self.documents, key=repr),
            "missing_ids": sorted(self.missing_ids & self.ids.keys()),
        }

    @property
    def document_ids(self) -> list[str]:
        return sorted({*self.ids, *(one.id for one in self.documents)})

    def lift_documents(self, is_lifted: Callable[[str, str], bool]) -> list[str]:
        """Forget some, chosen by their id and their file. Return each one's file."""
        files = [path for id, path in self.ids.items() if is_lifted(id, path)]
        files += [one.path for one in self.documents if is_lifted(one.id, one.path)]
        self.ids = {id: path for id, path in self.ids.items() if not is_lifted(id, path)}
        self.documents = [one for one in self.documents if not is_lifted(one.id, one.path)]
        return files

    def lift_below(self, roots: Collection[str]) -> None:
        """Forget every removal at or below some paths."""
        among = set(roots)
        self.paths = {path for path in self.paths if among.isdisjoint(lineage(path))}
        self.lift_documents(lambda _, path: not among.isdisjoint(lineage(path)))

    def lift_named(self, named: Collection[str], sources: Collection[str]) -> None:
        """A path comes back when it is named. A whole source also does with a folder above it."""
        self.paths.difference_update(named)
        for path in list(self.paths):
            above = list(lineage(path))
            if any(one in named for one in above) and not any(one in sources for one in above):
                self.paths.remove(path)

    def covers(self, path: str, sources: Collection[str]) -> bool:
        """Whether a file stays out: the innermost removal or source that it lies in decides."""
        for place in lineage(path) if self.paths else ():
            if place in self.paths or place in sources:
                return place in self.paths
        return False

    def move_folder(self, old_root: str, new_root: str, taken: Collection[str]) -> None:
        """Move what was removed from a folder, but not onto a place that is `taken`."""
        for path in [path for path in self.paths if lies_in(path, old_root)]:
            if (moved := new_root + path[len(old_root) :]) not in taken:
                self.paths.remove(path)
                self.paths.add(moved)
        self.move_documents(
            {
                new_root + one.path[len(old_root) :]: one.path
                for one in self.documents
                if lies_in(one.path, old_root)
            }
        )

    def move_documents(self, moves: Mapping[str, str]) -> None:
        """`moves` has the old path of each file by its new one."""
        places = {old: new for new, old in moves.items()}
        self.ids = {id: places.get(path, path) for id, path in self.ids.items()}
        self.documents = [
            one._replace(path=places.get(one.path, one.path)) for one in self.documents
        ]


_CONTENT_DIGITS = 32
# A string's `repr` in a message, unless the word before it says that it is only a name.
_QUOTED = re.compile(
    r"""(?<=[ (\[{])(?<! id )(?<! column )(?<! sheet )(?<! excluded by )"""
    r"""('([^'\\]|\\.)*'|"([^"\\]|\\.)*")(?!\w)"""
)


class FileRecord(NamedTuple):
    """A file as it was when it was last read."""

    stamp: str
    reading: str  # `reading_of` it; empty if it has to be read again
    documents: int
    content: str  # a digest of its bytes; empty if that is not known
    inode: str
    linked: bool  # whether it was reached through a link
    # Only a removed file has these. They stand in for its documents, to know it if it moves.
    sketch: str = ""
    keys: Sequence[str] = ()  # the `content_key` of each
    timed: int | None = None  # how many of its documents have the file's time as their date

    @property
    def size(self) -> int:
        return int(self.stamp.partition(" ")[0])

    def looks_like(self, stamp: str) -> bool:
        """Whether the size and the time of writing agree, as they do after a move."""
        return stamp.split()[:2] == self.stamp.split()[:2]


class Ledger:
    """One that is read from an index, and not from its writer, is not to be saved."""

    def __init__(self, writer: Writer | TaggedIndex) -> None:
        self._writer, self._saved = writer, dict(settings_of(writer.schema))
        content: dict[str, Any] = {"files": {}}
        with suppress(KeyError, DamagedIndexError):
            content = json.loads(read_copy(writer.storage, self._saved["ledger"]))
        if "sources" in self._saved:
            content |= json.loads(zlib.decompress(self._saved["sources"]))
        content = upgraded_ledger(content)
        self.selection = Selection(content["options"], content["exclusions"])
        self.targets: dict[str, list[str]] = content["targets"]
        self.files = {path: FileRecord(*values) for path, values in content["files"].items()}
        # By file: why it was not read whole, and the id of the document that each scan gave.
        self.skipped: dict[str, list[str]] = content.get("skipped", {})
        self.scans: dict[str, dict[str, str]] = content.get("scans", {})
        self.removals = Removals(**content.get("removed", {}))

    @property
    def sources(self) -> set[str]:
        """Where each source led when it was last indexed."""
        return {roots[-1] for roots in self.targets.values()}

    def source_of(self, path: str) -> str:
        """The outermost source that a path lies in, or else the path."""
        return [path, *(root for root in lineage(path) if root in self.selection.options)][-1]

    def forget(self, root: str) -> None:
        """Stop counting a place as a source. Its exclusions stay, in case its files come back."""
        self.selection.options.pop(root, None)
        for spelling, roots in list(self.targets.items()):
            self.targets[spelling] = [other for other in roots if other != root]
            if not self.targets[spelling]:
                del self.targets[spelling]

    def save(self) -> bool:
        """Put it in the writer's commit, and say whether it changed."""
        sources = {
            "options": self.selection.options,
            "exclusions": self.selection.exclusions,
            "targets": self.targets,
            "removed": self.removals.as_data(),
        }
        scans = {path: ids for path, ids in self.scans.items() if ids and path in self.files}
        # A message may quote a cell, which must not outlast the removal of its record.
        skipped = {
            path: [_QUOTED.sub("'…'", cause) for cause in causes]
            for path, causes in self.skipped.items()
        }
        copy = {"files": self.files, "skipped": skipped, "scans": scans}
        files = json.dumps(copy, sort_keys=True).encode()
        settings = settings_of(self._writer.schema)
        settings["sources"] = zlib.compress(json.dumps(sources, sort_keys=True).encode())
        settings["ledger"] = copy_name(self._writer.indexname, "ledger", files)
        write_copy(self._writer.storage, settings["ledger"], files)
        return settings != self._saved


def content_digest(data: bytes | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()[:_CONTENT_DIGITS]


def file_digest(path: str) -> str | None:
    """The `content_digest` of a file, if it can be read."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_CONTENT_DIGITS]
    except OSError:
        return None


def reading_of(entry: Entry) -> str:
    """A digest of all that decides a file's documents besides its bytes: readers and options."""
    readers = fingerprint(entry.options.format or extension_of(entry.path))
    return _reading_digest(entry.options, readers)


@lru_cache(maxsize=256)
def _reading_digest(options: ReadOptions, readers: str) -> str:
    reading = {**asdict(options), "include": (), "exclude": (), "follow_links": False}
    return content_digest(json.dumps([reading, readers], sort_keys=True).encode())[:8]

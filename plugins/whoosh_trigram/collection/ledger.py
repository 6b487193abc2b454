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
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

from trigram_index.base.errors import DamagedIndexError
from trigram_index.readers.file import extension_of
from trigram_index.readers.kinds import fingerprint
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.walk.folders import Entry, Selection
from trigram_index.readers.walk.paths import lies_in, lineage
from whoosh_trigram.collection.identity import TEXT_KEY, Identity
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.migrations.ledgers import upgraded_ledger
from whoosh_trigram.settings import copy_name, read_copy, settings_of, write_copy
from whoosh_trigram.writer.writer import Writer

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

    @property
    def mail_keys(self) -> list[str]:
        return [key for key in self.keys if not key.startswith(TEXT_KEY)]

    def looks_like(self, stamp: str) -> bool:
        """Whether the size and the time of writing agree, as they do after a move."""
        return stamp.split()[:2] == self.stamp.split()[:2]


def root_in(roots: Container[str], path: str) -> str | None:
    """The innermost of some places that a path is or lies in."""
    return next((place for place in lineage(path) if place in roots), None)


@dataclass
class Removals:
    """What `remove` took out, which later runs leave out."""

    paths: set[str]  # of files and folders, resolved
    ids: dict[str, str]  # the file of each record with an id of its own
    missing_ids: set[str]  # those of them that their files no longer have
    documents: list[Identity]  # all other documents from files that stay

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

    def lift_below(self, roots: Container[str]) -> None:
        """Forget every removal at or below some paths."""
        self.paths = {path for path in self.paths if not root_in(roots, path)}
        self.lift_documents(lambda _, path: bool(root_in(roots, path)))

    def lift_named(self, named: Collection[str], sources: Collection[str]) -> None:
        """A path comes back when it is named. A whole source also does with a folder above it."""
        whole = {path for path in self.paths if root_in(named, path) and not root_in(sources, path)}
        self.paths -= {*named, *whole}

    def move_folder(self, old_root: str, new_root: str, taken: Collection[str]) -> None:
        """Move what was removed from a folder, but not onto a place that is `taken`."""
        for path in [path for path in self.paths if lies_in(path, old_root)]:
            if (moved := new_root + path[len(old_root) :]) not in taken:
                self.paths.remove(path)
                self.paths.add(moved)
        inside = (one.path for one in self.documents if lies_in(one.path, old_root))
        self.move_documents({new_root + path[len(old_root) :]: path for path in inside})

    def move_documents(self, moves: Mapping[str, str]) -> None:
        """`moves` has the old path of each file by its new one."""
        now = {old: new for new, old in moves.items()}
        self.ids = {id: now.get(path, path) for id, path in self.ids.items()}
        self.documents = [one._replace(path=now.get(one.path, one.path)) for one in self.documents]


class Ledger:
    """The record as a whole. Only one that was read from a writer may be saved."""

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
        removed = content.get("removed", {})
        paths, missing_ids = (set(removed.get(name, ())) for name in ("paths", "missing_ids"))
        documents = [Identity(*values) for values in removed.get("documents", ())]
        self.removals = Removals(paths, removed.get("ids", {}), missing_ids, documents)

    @property
    def sources(self) -> set[str]:
        """Where each source led when it was last indexed."""
        return {roots[-1] for roots in self.targets.values()}

    def source_of(self, path: str) -> str:
        """The outermost source that a path lies in, or else the path."""
        return [path, *(root for root in lineage(path) if root in self.selection.options)][-1]

    def removed_among(self, paths: Iterable[str]) -> set[str]:
        """The files that stay out: the innermost removal or source that one lies in decides."""
        removed = self.removals.paths
        deciding = removed | self.sources
        return {path for path in paths if root_in(deciding, path) in removed} if removed else set()

    def forget(self, root: str) -> None:
        """Stop counting a place as a source. Its exclusions stay, in case its files come back."""
        self.selection.options.pop(root, None)
        left = {name: [one for one in roots if one != root] for name, roots in self.targets.items()}
        self.targets = {name: roots for name, roots in left.items() if roots}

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
        redacted = partial(_QUOTED.sub, "'…'")
        skipped = {path: list(map(redacted, causes)) for path, causes in self.skipped.items()}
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
    with suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_CONTENT_DIGITS]
    return None


def reading_of(entry: Entry) -> str:
    """A digest of all that decides a file's documents besides its bytes: readers and options."""
    readers = fingerprint(entry.options.format or extension_of(entry.path))
    return _reading_digest(entry.options, readers)


@lru_cache(maxsize=256)
def _reading_digest(options: ReadOptions, readers: str) -> str:
    reading = {**asdict(options), "include": (), "exclude": (), "follow_links": False}
    return content_digest(json.dumps([reading, readers], sort_keys=True).encode())[:8]

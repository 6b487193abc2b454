"""What users took out of an index, so that later runs leave it out although it is still on disk."""

import hashlib
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.folders import Entry
from trigram_index.readers.paths import lies_in, lineage, printable_path

_TEXT_DIGITS = 24
_POSITION = re.compile(r"#\d+(?:[#/]|$)")


class RemovedRecord(NamedTuple):
    """A document that was taken out of a file that stays, such as a row or a message."""

    path: str
    part: str  # what follows the path in an id such as `path#3`; empty if it has an id of its own
    own_id: str
    text: str  # `text_digest` of it
    version: str  # `version_of` its file when it was last seen there

    @property
    def id(self) -> str:
        return self.own_id or printable_path(self.path) + self.part


class Removals:
    """Removed files and folders by resolved path, and removed records."""

    def __init__(self, paths: Iterable[str] = (), records: Iterable[Iterable[str]] = ()) -> None:
        self.paths = set(paths)
        self._own_ids: dict[str, RemovedRecord] = {}
        self._parts: dict[str, list[RemovedRecord]] = {}  # by path
        for values in records:
            self.add_record(RemovedRecord(*values))

    @property
    def records(self) -> list[RemovedRecord]:
        parts = (record for records in self._parts.values() for record in records)
        return sorted([*self._own_ids.values(), *parts])

    def add_record(self, record: RemovedRecord) -> None:
        if record.own_id:
            self._own_ids[record.own_id] = record
        else:
            self._parts.setdefault(record.path, []).append(record)

    def lift_records(self, lifted: Iterable[RemovedRecord]) -> None:
        for record in lifted:
            if record.own_id:
                del self._own_ids[record.own_id]
            else:
                self._parts[record.path].remove(record)

    def lift_below(self, roots: Collection[str]) -> None:
        """Forget every removal at or below some paths."""
        among = set(roots)
        self.paths = {path for path in self.paths if among.isdisjoint(lineage(path))}
        self.lift_records(one for one in self.records if not among.isdisjoint(lineage(one.path)))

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

    def carry(self, old_root: str, new_root: str) -> None:
        """Let what was removed from a folder stay out at the folder's new path too."""
        self.paths |= {
            new_root + path[len(old_root) :] for path in self.paths if lies_in(path, old_root)
        }
        for path in [path for path in self._parts if lies_in(path, old_root)]:
            moved = new_root + path[len(old_root) :]
            self._parts.setdefault(moved, [one._replace(path=moved) for one in self._parts[path]])

    def filtered(
        self, entry: Entry, old_path: str, contents: Iterable[Document | ReadError]
    ) -> Iterator[Document | ReadError]:
        """A file's contents without its removed records. `old_path` is where it was before a move.

        An id such as ``path#3`` is only a position. It is trusted while the file is unchanged;
        after that the record is known by its text, so a row that shifts into its place is kept.
        One such as ``path#form.pdf`` is a name, and always holds.
        """
        parts = self._parts.pop(old_path, None) or self._parts.get(entry.path, [])
        parts = [record._replace(path=entry.path) for record in parts]
        if parts:
            self._parts[entry.path] = parts
        version = version_of(entry.stamp)
        by_part: dict[str, int] = {}
        by_text: dict[str, list[int]] = {}
        for n, record in enumerate(parts):
            if record.version == version or not _POSITION.search(record.part):
                by_part[record.part] = n
            else:
                by_text.setdefault(record.text, []).append(n)
        for result in contents:
            if not entry.stamp or not isinstance(result, Document):
                yield result
            elif result.id in self._own_ids:
                self._own_ids[result.id] = self._own_ids[result.id]._replace(path=entry.path)
            elif parts and result.id.startswith(entry.name):
                part, text = result.id.removeprefix(entry.name), text_digest(result.text)
                if part in by_part or by_text.get(text):
                    n = by_part[part] if part in by_part else by_text[text].pop()
                    parts[n] = RemovedRecord(entry.path, part, "", text, version)
                else:
                    yield result
            else:
                yield result


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:_TEXT_DIGITS]


def version_of(stamp: str) -> str:
    """A file's size and time of writing, which a move keeps."""
    return stamp.rpartition(" ")[0]

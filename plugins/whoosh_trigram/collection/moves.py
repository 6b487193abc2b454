"""Which files have moved.

A file is the one that had its path and related content; else the one that had the same bytes and is
gone from its old path; else the one that had its path. A copy of a file that is out of reach is no
move.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cache

from trigram_index.base.document import Document
from trigram_index.readers.sources import read_entries
from trigram_index.readers.walk.folders import Entry
from trigram_index.readers.walk.paths import lies_in, lineage
from whoosh_trigram.collection.documents import Catalogue
from whoosh_trigram.collection.identity import (
    TEXT_KEY,
    MailKeys,
    content_key,
    identify_indexed,
    text_digest,
)
from whoosh_trigram.collection.ledger import FileRecord, Ledger, file_digest
from whoosh_trigram.collection.presence import State, Survey
from whoosh_trigram.collection.similarity import are_related, file_sketch
from whoosh_trigram.migrations.ledgers import guessed_digests


def stand_ins(entry: Entry) -> tuple[str, list[str]]:
    """The `sketch` and the `keys` of a `FileRecord`. Even a file with no documents has a key."""
    mail_key = MailKeys()
    read = [(one.titled_text, mail_key(one)) for one in _documents(entry)]
    keys = [content_key(*one) for one in read] or [TEXT_KEY]
    return file_sketch(text for text, _ in read), keys


def _documents(entry: Entry) -> Iterator[Document]:
    results = (one for _, contents in read_entries([entry]) for one in contents)
    return (one for one in results if isinstance(one, Document))


class MoveFinder:
    """`replaced` are files that a linked source no longer leads to, wherever they still are."""

    def __init__(
        self, ledger: Ledger, catalogue: Catalogue, survey: Survey, replaced: Collection[str]
    ) -> None:
        self._ledger, self._catalogue = ledger, catalogue
        self._survey, self._replaced = survey, replaced
        self._digest, self._is_edited = cache(file_digest), cache(self._has_related_content)

    def moves(self, files: Mapping[str, Entry]) -> dict[str, str]:
        """The old path of each of some files that has moved, by its new one."""
        records, counts = self._ledger.files, self._catalogue.counts
        by_size: dict[int, list[Entry]] = {}
        for path, entry in files.items():
            altered = records[path].stamp != entry.stamp if path in records else path not in counts
            if altered and entry.stamp:
                by_size.setdefault(entry.size, []).append(entry)
        left = {
            path: record
            for path, record in records.items()
            if record.size in by_size and self._lacks_its_bytes(path, files.get(path))
        }
        arrived = [
            entry
            for size in {record.size for record in left.values()}
            for entry in reversed(by_size[size])
            if entry.path not in records or self._lacks_its_bytes(entry.path, entry)
        ]
        candidates: dict[tuple[str | None, str], list[Entry]] = {}
        for entry in arrived:
            for hint in _hints(entry.path, entry.inode):
                candidates.setdefault((self._digest(entry.path), hint), []).append(entry)
        undigested = {path: record.stamp for path, record in left.items() if not record.content}
        guessed = guessed_digests(undigested, arrived, self._digest)
        copied = {records[path].content for path in counts if path in records and path not in left}
        moves: dict[str, str] = {}
        for rank in range(3):
            for path in sorted(left, key=lambda path: path not in counts):
                record = left[path]
                content = guessed.get(path, record.content)
                alike = candidates.get((content, _hints(path, record.inode)[rank]), [])
                while alike and (alike[-1].path in moves or self._is_edited(alike[-1])):
                    alike.pop()
                if not alike or (path not in counts and _is_copy(alike[-1], record, copied)):
                    continue
                here = files.get(path)
                if not self._is_edited(here) if here else self.has_left(path, alike[-1]):
                    moves[alike.pop().path] = path
                    del left[path]
        return moves

    def has_left(self, path: str, successor: Entry) -> bool:
        """Whether a path is really gone, given a file elsewhere that has its content."""
        state, place = self._survey.presence(path)
        if path in self._replaced:
            return True
        if state is State.BEHIND_LINK:
            return os.path.realpath(path) == successor.real
        if state in (State.THERE, State.UNREADABLE):
            return False
        sources = [root for root in lineage(path) if root in self._ledger.selection.options]
        inode = self._ledger.files[path].inode if path in self._ledger.files else ""
        if inode == successor.inode or any(lies_in(successor.path, root) for root in sources):
            return True
        # An unmounted disk leaves an empty folder, one on another device, or not even the parent.
        return (
            state is State.GONE
            and any(lies_in(place, os.path.dirname(root)) for root in sources)
            and (not inode or inode.startswith(f"{os.stat(place).st_dev}:"))
        )

    def moved_folders(
        self, moves: Mapping[str, str], roots: Collection[str]
    ) -> Iterator[tuple[str, str]]:
        """The old and the new path of each of some roots that went with half its files or more."""
        votes = Counter(
            (root, new.removesuffix(old[len(root) :]))
            for new, old in moves.items()
            for root in lineage(old)
            if root in roots and new.endswith(old[len(root) :])
        )
        sizes = Counter(
            root for path in self._ledger.files if votes for root in lineage(path) if root in roots
        )
        for (root, new_root), count in sorted(votes.items()):
            if 2 * count >= sizes[root]:
                yield root, new_root

    def _lacks_its_bytes(self, path: str, entry: Entry | None) -> bool:
        """Whether a known file is not at its path as it was. `entry` is what the walk found."""
        if entry is None:
            return path in self._replaced or self._survey.presence(path).state is not State.THERE
        record = self._ledger.files[path]
        altered = record.stamp != entry.stamp and bool(record.content and entry.stamp)
        return altered and record.content != self._digest(path)

    def _has_related_content(self, entry: Entry) -> bool:
        if (record := self._ledger.files.get(entry.path)) is None:
            return False
        old = record.sketch or file_sketch(self._catalogue.texts(entry.path))
        new = file_sketch(one.titled_text for one in _documents(entry))
        return are_related(old, new) or self._has_its_documents(entry)

    def _has_its_documents(self, entry: Entry) -> bool:
        """Whether a table or a mailbox still has half of what it had, however it has grown."""
        view, path = self._catalogue.view, entry.path
        held = (identify_indexed(view, one) for one in self._catalogue.from_file(path))
        removed = (one for one in self._ledger.removals.documents if one.path == path)
        old = {one.text for one in (*held, *removed) if one and not one.missing}
        kept = old.intersection(text_digest(one.text) for one in _documents(entry))
        return bool(kept) and 2 * len(kept) >= len(old)


def _is_copy(entry: Entry, removed: FileRecord, indexed_contents: Collection[str]) -> bool:
    """Whether a file with the bytes of a removed one is rather a copy of an indexed twin."""
    return removed.content in indexed_contents and not removed.looks_like(entry.stamp)


def _hints(path: str, inode: str) -> tuple[str, str, str]:
    """Files with the same content are paired by inode first, then by name, then in order."""
    return f"inode {inode}", f"name {os.path.basename(path)}", ""

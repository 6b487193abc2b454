"""What has become of the files that the index holds: which are gone, and which have moved.

A file is the one that had its path and related content; else the one that had the same bytes and is
gone from its old path; else the one that had its path. A copy of a file that is out of reach is no
move.
"""

import errno
import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from enum import Enum, auto
from functools import cache

from trigram_index.base.document import Document
from trigram_index.readers.sources import read_entries
from trigram_index.readers.walk.folders import Entry, is_hidden
from trigram_index.readers.walk.paths import lies_in, lineage
from whoosh_trigram.collection import identity
from whoosh_trigram.collection.documents import Catalogue
from whoosh_trigram.collection.ledger import Ledger, file_digest
from whoosh_trigram.collection.similarity import are_related, file_sketch
from whoosh_trigram.migrations.ledgers import guessed_digests

_NOT_FOUND = errno.ENOENT, errno.ENOTDIR, errno.ELOOP


class State(Enum):
    THERE = auto()
    BEHIND_LINK = auto()  # Its path leads to a file, by way of a link.
    GONE = auto()  # It was removed, or is no longer a file.
    EMPTIED = auto()  # It is missing from a folder that has no files, as after an unmount.
    DANGLING = auto()  # It is missing behind a link that leads nowhere.
    UNREADABLE = auto()


class Survey:
    """It looks into each folder once. `index_folder` doesn't count as content."""

    def __init__(self, index_folder: str) -> None:
        self._index_folder = index_folder
        self.has_files, self.presence = cache(self._has_files), cache(self._presence)

    def _presence(self, path: str) -> tuple[State, str]:
        """A file's state, and the nearest thing on its path that exists."""
        try:
            if not stat.S_ISREG(os.stat(path).st_mode):
                return State.GONE, path
            linked = os.path.realpath(path) != path
            return State.BEHIND_LINK if linked else State.THERE, path
        except OSError as error:
            if error.errno not in _NOT_FOUND:
                return State.UNREADABLE, path
        place = next(filter(os.path.lexists, lineage(path)), None)
        if place is None:  # A drive or a share is missing.
            return State.EMPTIED, path
        if not os.path.exists(place):
            return State.DANGLING, place
        try:
            return State.GONE if self.has_files(place) else State.EMPTIED, place
        except OSError:
            return State.UNREADABLE, place

    def _has_files(self, place: str) -> bool:
        """Whether it is a file or holds one, at any depth, that isn't hidden."""
        if not os.path.isdir(place):
            return True
        folders = []
        with os.scandir(place) as children:
            for child in children:
                if child.path != self._index_folder and not is_hidden(child.path):
                    if not child.is_dir(follow_symlinks=False):
                        return True
                    folders.append(child.path)
        return any(os.access(one, os.R_OK | os.X_OK) and self.has_files(one) for one in folders)


def stand_ins(entry: Entry) -> tuple[str, list[str]]:
    """The `sketch` and the `keys` of a `FileRecord`. Even a file with no documents has a key."""
    mail_key = identity.MailKeys()
    read = [(one.titled_text, mail_key(one)) for one in _documents(entry)]
    keys = [identity.content_key(*one) for one in read] or [identity.TEXT_KEY]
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
        sized = {path: record for path, record in records.items() if record.size in by_size}
        left = {path: sized[path] for path in sized if self._lacks_its_bytes(path, files.get(path))}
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
        for rank in range(3):  # by each of the `_hints` in turn
            for path in sorted(left, key=lambda path: path not in counts):
                record = left[path]
                content = guessed.get(path, record.content)
                alike = candidates.get((content, _hints(path, record.inode)[rank]), [])
                while alike and (alike[-1].path in moves or self._is_edited(alike[-1])):
                    alike.pop()
                # A file with the bytes of a removed one may rather be a copy of an indexed twin.
                has_twin = path not in counts and record.content in copied
                if not alike or (has_twin and not record.looks_like(alike[-1].stamp)):
                    continue
                here = files.get(path)
                vacant = not self._is_edited(here) if here else self.has_left(path, alike[-1])
                if vacant:
                    moves[alike.pop().path] = path
                    del left[path]
        return moves

    def has_left(self, path: str, successor: Entry) -> bool:
        """Whether a path is really gone, given a file elsewhere that has its content."""
        if path in self._replaced:
            return True
        state, place = self._survey.presence(path)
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
        sizes = Counter(root for path in self._ledger.files if votes for root in lineage(path))
        for (root, new_root), count in sorted(votes.items()):
            if 2 * count >= sizes[root]:
                yield root, new_root

    def _lacks_its_bytes(self, path: str, entry: Entry | None) -> bool:
        """Whether a known file is not at its path as it was. `entry` is what the walk found."""
        if entry is None:
            return path in self._replaced or self._survey.presence(path)[0] is not State.THERE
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
        held = (identity.identify_indexed(view, one) for one in self._catalogue.from_file(path))
        removed = (one for one in self._ledger.removals.documents if one.path == path)
        old = {one.text for one in (*held, *removed) if one and not one.missing}
        kept = old.intersection(identity.text_digest(one.text) for one in _documents(entry))
        return bool(kept) and 2 * len(kept) >= len(old)


def _hints(path: str, inode: str) -> tuple[str, str, str]:
    """Files with the same content are paired by inode first, then by name, then in order."""
    return f"inode {inode}", f"name {os.path.basename(path)}", ""

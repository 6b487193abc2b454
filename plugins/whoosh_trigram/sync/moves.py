"""Telling a file that has moved from a copy of one that is out of reach."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache

from trigram_index.readers.folders import Entry
from trigram_index.readers.paths import lies_in, lineage
from whoosh_trigram.sync.ledger import Ledger, file_digest
from whoosh_trigram.sync.presence import State, Survey


class MoveFinder:
    """`replaced` are files that a linked source no longer leads to, wherever they still are."""

    def __init__(self, ledger: Ledger, survey: Survey, replaced: Collection[str]) -> None:
        self._ledger, self._survey, self._replaced = ledger, survey, replaced
        self._digest = cache(file_digest)

    def moves(self, missing: Iterable[str], new: Iterable[Entry]) -> dict[str, str]:
        """The old path of each new file that has the content of a missing one, and is its move."""
        by_size: dict[int, list[Entry]] = {}
        for entry in new:
            by_size.setdefault(entry.size, []).append(entry)
        records, moves = self._ledger.files, dict[str, str]()
        left = dict.fromkeys(
            path
            for path in missing
            if path in records
            and records[path].size in by_size
            and (path in self._replaced or self._survey.presence(path).state is not State.THERE)
        )
        candidates: dict[tuple[str, ...], list[Entry]] = {}
        for size in {records[path].size for path in left}:
            for entry in reversed(by_size[size]):
                # Format 1 kept no digest of a file, so there its size and time stand in.
                for content in self._digest(entry.path) or "", entry.stamp.rpartition(" ")[0]:
                    for hint in _hints(entry.path, entry.inode):
                        candidates.setdefault((content, hint), []).append(entry)
        for rank in range(3):
            for path in list(left):
                record = records[path]
                content = record.content or record.stamp.rpartition(" ")[0]
                alike = candidates.get((content, _hints(path, record.inode)[rank]), [])
                while alike and alike[-1].path in moves:
                    alike.pop()
                if alike and self.has_left(path, alike[-1]):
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

    def moved_sources(self, moves: Mapping[str, str]) -> Iterator[tuple[str, str]]:
        """The old and the new path of each source that went with at least half of its files."""
        sources = self._ledger.selection.options
        votes = Counter(
            (root, new.removesuffix(old[len(root) :]))
            for new, old in moves.items()
            for root in lineage(old)
            if root in sources and new.endswith(old[len(root) :])
        )
        sizes = Counter(
            root
            for path in self._ledger.files
            if votes
            for root in lineage(path)
            if root in sources
        )
        for (root, new_root), count in votes.items():
            if 2 * count >= sizes[root]:
                yield root, new_root


def _hints(path: str, inode: str) -> tuple[str, str, str]:
    """Files with the same content are paired by inode first, then by name, then in order."""
    return f"inode {inode}", f"name {os.path.basename(path)}", ""

"""What a run has to do: which files to read, which have moved, and which documents go.

A document goes only when its file is known to be gone. Where that is in doubt, as in an emptied
folder, or where a rule now covers it, it stays with a message until a run that prunes.
"""

import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from trigram_index.base.errors import LeftOut, ReadError, TrigramError
from trigram_index.base.types import StrPath
from trigram_index.readers.folders import Entry, entries, stamp_of
from trigram_index.readers.paths import STANDARD_INPUT, as_given, lineage, printable_path, resolved
from whoosh_trigram.sync.ledger import Ledger, file_digest, reading_of
from whoosh_trigram.sync.moves import MoveFinder
from whoosh_trigram.sync.presence import State, Survey

# Why documents stay: the place to name, the cause, and the kind of message.
Reason = tuple[str, str, type[ReadError]]


def staying(place: str, cause: str, count: int, kind: type[ReadError] = ReadError) -> ReadError:
    documents = "its document stays" if count == 1 else f"its {count} documents stay"
    return kind(f"{printable_path(place)}: {cause}, but {documents} in the index until --prune")


class Plan:
    """`counts` has the number of documents from each file, and `changes` the reading options.

    With `refresh`, the run covers all the ledger's sources besides those that are given.
    """

    def __init__(
        self,
        ledger: Ledger,
        counts: Mapping[str, int],
        sources: Sequence[StrPath],
        changes: Mapping[str, Any],
        index_folder: str,
        prune: bool,
        refresh: bool = False,
    ) -> None:
        self._ledger, self._counts, self._prune = ledger, counts, prune
        self._index_folder, self._survey = index_folder, Survey(index_folder)
        ledger.removals.lift_named(set(map(resolved, sources)), ledger.sources)
        known, self._missing = self._known_sources() if refresh else ([], {})
        if refresh and not (sources or known or self._missing):
            raise TrigramError("this index has no files or folders as sources; give one to index")
        sources = [*known, *sources]
        self._roots = dict.fromkeys(map(resolved, sources))
        self._former_roots = self._retarget(sources)
        ledger.selection.give(list(self._roots), changes)
        self._held = [path for path in counts if not self._roots.keys().isdisjoint(lineage(path))]
        self._replaced = self._files_of_former_roots()
        self.finder = MoveFinder(ledger, self._survey, self._replaced)

        self.messages: list[ReadError] = []
        self.moves: dict[str, str] = {}  # from each new path to the old one
        self._files: dict[str, Entry] = {}
        self._list([source for source in sources if not self._is_pruned_whole(source)], changes)
        self.changed = [entry for entry in self._files.values() if not self._is_unchanged(entry)]
        self.unchanged = self._files.keys() - {entry.path for entry in self.changed}
        self.dropped = self._sort_out_missing()

    def forget_spent_sources(self) -> None:
        """After the run: pipes, and places that are no longer sources and have no files left."""
        current = self._ledger.sources
        spent = {root for root in self._former_roots if root not in current}
        spent |= {root for root in self._ledger.selection.options if not os.path.exists(root)}
        if spent:
            spent -= {root for path in self._ledger.files for root in lineage(path)}
        for root in spent | {path for path, entry in self._files.items() if not entry.stamp}:
            self._ledger.forget(root)

    def _known_sources(self) -> tuple[list[str], dict[str, str]]:
        """The sources to walk, as they were spelt, and the spelling of each missing one by root."""
        present, missing = [], {}
        for spelling, roots in sorted(self._ledger.targets.items()):
            if not os.path.exists(spelling):
                missing[roots[-1]] = spelling
            elif os.path.isfile(spelling) or os.path.isdir(spelling):  # A pipe is read only once.
                excluded = self._ledger.selection.exclusion_of(roots[-1])
                if not excluded or roots[-1] in self._counts or os.path.isdir(spelling):
                    present.append(spelling)
        return present, missing

    def _retarget(self, sources: Sequence[StrPath]) -> dict[str, str]:
        """Record where each source leads. Return the places it led to before, with the new one."""
        targets, former = self._ledger.targets, dict[str, str]()
        spellings = {as_given(source): resolved(source) for source in sources}
        for spelling, roots in targets.items():
            # After `mv old new; ln -s new old`, the source `old` is the source `new`.
            if roots[-1] == spelling and spelling not in spellings:
                root = resolved(spelling)
                if root != spelling and not self._roots.keys().isdisjoint(lineage(root)):
                    spellings[spelling] = root
        for spelling, root in spellings.items():
            roots = targets.get(spelling, [])
            if roots and roots[-1] != root:
                self._ledger.carry(roots[-1], root)
            targets[spelling] = [*(other for other in roots if other != root), root]
            former |= dict.fromkeys(targets[spelling][:-1], root)
        return former

    def _files_of_former_roots(self) -> dict[str, str]:
        """The files that no source leads to any more, each with the source's new place."""
        current, replaced = self._ledger.sources, {}
        for path in self._counts if self._former_roots else ():
            former = next((root for root in lineage(path) if root in self._former_roots), None)
            if former is not None and current.isdisjoint(lineage(path)):
                replaced[path] = self._former_roots[former]
        return replaced

    def _is_pruned_whole(self, source: StrPath) -> bool:
        """Whether a source is missing, and this run is only to drop its documents."""
        if not self._prune or source == STANDARD_INPUT or os.path.exists(source):
            return False
        root = resolved(source)
        return root in self._replaced.values() or any(root in lineage(path) for path in self._held)

    def _list(self, sources: Sequence[StrPath], changes: Mapping[str, Any]) -> None:
        self._walk(sources)
        if not self.moves or not (moved := list(self.finder.moved_sources(self.moves))):
            return
        # The options move with a source, and its exclusions change what the walk gives.
        for old_root, new_root in moved:
            self._ledger.carry(old_root, new_root)
        self._ledger.selection.give(list(self._roots), changes)
        self._walk(sources)
        accounted = {*self.moves.values(), *self._held, *self._replaced}
        old_roots = {root for root, _ in moved if not os.path.lexists(root)}
        behind = Counter[str]()
        for path in self._counts.keys() - accounted:
            if root := next((root for root in lineage(path) if root in old_roots), None):
                behind[root] += self._counts[path]
        for root, count in behind.items():
            self.messages.append(
                LeftOut(
                    f"{printable_path(root)}: has moved, but {count} of its documents were not "
                    "found again; they stay until this old path is indexed with --prune"
                )
            )

    def _walk(self, sources: Sequence[StrPath]) -> None:
        removals, roots = self._ledger.removals, self._ledger.sources
        # A removed folder is still walked if a part of it has since become a source.
        closed = removals.paths - {place for root in roots for place in lineage(root)}
        listed = [
            one
            for one in entries(sources, self._ledger.selection, {self._index_folder, *closed})
            if not (isinstance(one, Entry) and removals.covers(one.path, roots))
        ]
        self.messages = [one for one in listed if isinstance(one, ReadError)]
        self._files = {one.path: one for one in listed if isinstance(one, Entry)}
        self.moves = self.finder.moves(
            (path for path in self._counts if path not in self._files),
            (one for one in self._files.values() if one.stamp and one.path not in self._counts),
        )

    def _is_unchanged(self, entry: Entry) -> bool:
        record = self._ledger.files.get(entry.path)
        now = entry.stamp, reading_of(entry), self._counts.get(entry.path, 0)
        if record is None or not entry.stamp or record[:3] != now:
            return False
        # Windows gives a file's time of creation in place of its time of change.
        return sys.platform != "win32" or record.content == file_digest(entry.path)

    def _sort_out_missing(self) -> list[str]:
        """Return the files whose documents go, and say why the others' stay."""
        accounted = {*self._files, *self.moves.values()}
        reals = {entry.real for entry in self._files.values()}
        dropped, reasons = [], Counter[Reason]()
        for path in (path for path in (*self._held, *self._replaced) if path not in accounted):
            fate = self._fate(path, reals)
            if fate is True:
                dropped.append(path)
            elif fate is not False:
                reasons[fate] += self._counts[path]
        accounted.update(self._held, self._replaced)
        for path in sorted(self._counts.keys() - accounted) if self._missing else ():
            if root := next((root for root in lineage(path) if root in self._missing), None):
                # A file that was its own source goes as it would from a folder.
                state = self._survey.presence(path).state
                deleted = path == root and state is State.GONE
                if deleted or (self._prune and state is not State.UNREADABLE):
                    dropped.append(path)
                else:
                    reasons[self._missing[root], "is missing", ReadError] += self._counts[path]
        for (place, cause, kind), count in reasons.items():
            self.messages.append(staying(place, cause, count, kind))
        return dropped

    def _fate(self, path: str, reals: set[str]) -> bool | Reason:
        """True if a missing file's documents go, False if they stay, or else why they stay."""
        if path in self._replaced:
            root = self._replaced[path]
            return self._prune or self._survey.has_files(root) or (root, "is empty", ReadError)
        selection, record = self._ledger.selection, self._ledger.files.get(path)
        state, place = self._survey.presence(path)
        if state is State.UNREADABLE or self._prune:
            return state is not State.UNREADABLE
        for name in dict.fromkeys((path, os.path.realpath(path))):
            was_this_file = name == path or record is None or record.linked
            if was_this_file and (pattern := selection.exclusion_of(name)):
                return path, f"is excluded by {pattern!r}", LeftOut
        if state is State.THERE or not selection.includes(path):
            return False
        if state is State.EMPTIED:
            return place, "has no files", ReadError
        replaced_by_link = record is not None and not record.linked
        if state is State.DANGLING and not (replaced_by_link and place == path):
            return place, "is a link that leads nowhere", ReadError
        if state is State.BEHIND_LINK and os.path.realpath(path) not in reals:
            same = record is None or record.linked or record.looks_like(stamp_of(os.stat(path)))
            return not same or (path, "lies behind a link that is not followed", LeftOut)
        return True

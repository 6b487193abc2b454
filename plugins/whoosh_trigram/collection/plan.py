"""What a run has to do: which files to read, which have moved, and whose documents go.

A file that the walk doesn't give gets a `Fate`. Its documents go only when it is known to be gone.
Where that is in doubt, as in an emptied folder, or where a rule now covers it, they stay with a
message until a run that prunes.
"""

import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from trigram_index.base.errors import LeftOut, ReadError, TrigramError
from trigram_index.base.types import StrPath
from trigram_index.readers.walk import paths
from trigram_index.readers.walk.folders import Entry, entries, stamp_of
from trigram_index.readers.walk.paths import as_given, lineage, printable_path, resolved
from whoosh_trigram.collection.documents import Catalogue
from whoosh_trigram.collection.ledger import FileRecord, Ledger, file_digest, reading_of, root_in
from whoosh_trigram.collection.moves import MoveFinder, State, Survey, stand_ins


class Goes(Enum):
    AT_ONCE = auto()
    IF_PRUNED = auto()
    NEVER = auto()


class Fate(NamedTuple):
    goes: Goes
    cause: str = ""  # what the message says of the place, if the documents stay
    kind: type[ReadError] = ReadError
    rest: str = "{documents} in the index until --prune"

    def drops(self, prune: bool) -> bool:
        return self.goes is Goes.AT_ONCE or (prune and self.goes is Goes.IF_PRUNED)

    def message(self, place: str, count: int) -> ReadError:
        documents = "its document stays" if count == 1 else f"its {count} documents stay"
        rest = self.rest.format(documents=documents, count=count)
        return self.kind(f"{printable_path(place)}: {self.cause}, but {rest}")


# The decision table.
# fmt: off
DELETED        = Fate(Goes.AT_ONCE)
UNREADABLE     = Fate(Goes.NEVER)
ELSEWHERE      = Fate(Goes.NEVER)  # The run doesn't concern it.
NOT_INCLUDED   = Fate(Goes.IF_PRUNED)
EMPTY          = Fate(Goes.IF_PRUNED, "is empty")
FOLDER_EMPTIED = Fate(Goes.IF_PRUNED, "has no files")
SOURCE_MISSING = Fate(Goes.IF_PRUNED, "is missing")
OUT_OF_REACH   = Fate(Goes.NEVER, "is missing")
DANGLING_LINK  = Fate(Goes.IF_PRUNED, "is a link that leads nowhere")
BEHIND_LINK    = Fate(Goes.IF_PRUNED, "lies behind a link that is not followed", LeftOut)
EXCLUDED       = Fate(Goes.IF_PRUNED, "is excluded by {pattern!r}", LeftOut)
LEFT_BEHIND    = Fate(Goes.NEVER, "has moved", LeftOut,
                      "{count} of its documents were not found again; "
                      "they stay until this old path is indexed with --prune")
# fmt: on


class Plan:
    """Making one brings the ledger's sources and removals up to date, and changes no document.

    With `refresh`, the run covers all the ledger's sources besides those that are given.
    """

    read: list[Entry]
    origins: dict[str, str]  # each of those files' old path, unless another file has its place
    unchanged: set[str]
    dropped: list[str]  # the files whose documents go
    removed: dict[str, FileRecord | None]  # what the ledger should say of removed files
    moved_out: int  # how many documents the removed files that have moved hold
    spent: set[str]  # places that are no longer sources, once they have no documents
    messages: list[ReadError]

    def __init__(
        self,
        ledger: Ledger,
        catalogue: Catalogue,
        sources: Sequence[StrPath],
        reading: Mapping[str, object],  # the options that were given
        index_folder: str,
        prune: bool,
        refresh: bool,
    ) -> None:
        self._ledger, self._counts, self.prune = ledger, catalogue.counts, prune
        self._index_folder, self._survey = index_folder, Survey(index_folder)
        self._reading, self._named = reading, set(map(resolved, sources))
        ledger.removals.lift_named(self._named, ledger.sources)
        known, self._missing = self._known_sources() if refresh else ([], {})
        if refresh and not (sources or known or self._missing):
            raise TrigramError("this index has no files or folders as sources; give one to index")
        self._sources = [*known, *sources]
        self._roots = dict.fromkeys(map(resolved, self._sources))
        former_roots = self._retarget()
        # The files that no source leads to any more, each with the source's new place.
        self._replaced, current = dict[str, str](), ledger.sources
        for path in self._counts if former_roots else ():
            if (former := root_in(former_roots, path)) and not root_in(current, path):
                self._replaced[path] = former_roots[former]
        self.finder = MoveFinder(ledger, catalogue, self._survey, self._replaced)
        self._decide()
        self.spent = former_roots.keys() - current
        self.spent |= {root for root in ledger.selection.options if not os.path.exists(root)}

    def is_walked(self, path: str) -> bool:
        """Whether a path lies in one of the run's sources."""
        return bool(root_in(self._roots, path))

    def _decide(self) -> None:
        ledger = self._ledger
        files, moves = self._walk()
        removed = ledger.removed_among(ledger.files)
        followed = {new: old for new, old in moves.items() if old in removed}
        arrived, carried = {new: files[new] for new in followed}, self._follow_folders(moves)
        # A removal goes with its file, and doesn't hold for another file that takes its path.
        ledger.removals.paths -= {*moves, *moves.values()}
        ledger.removals.paths |= followed.keys() - ledger.removed_among(followed)
        ledger.removals.paths -= self._named
        if carried or followed:  # Options and removals have moved, and they change the walk.
            files, moves = self._walk()
        files, moves = files | arrived, moves | followed
        ledger.removals.move_documents(moves)

        out, away = ledger.removed_among(files), set(moves.values())
        wanted = {path: entry for path, entry in files.items() if path not in out}
        kept = (path for path in wanted if path in moves or path not in away)
        self.origins = {path: moves.get(path, path) for path in kept}
        self.unchanged = {path for path in wanted.keys() - moves if self._is_unchanged(files[path])}
        self.read = [entry for path, entry in wanted.items() if path not in self.unchanged]
        self.dropped = [path for path in moves if path not in away]
        self.dropped += [old for new, old in moves.items() if new in out]
        reals, staying = {entry.real for entry in wanted.values()}, Counter[tuple[Fate, str]]()
        for path in sorted(self._counts.keys() - files.keys() - away):
            fate, place = self._fate(path, reals, carried)
            if fate.drops(self.prune):
                self.dropped.append(path)
            elif fate.cause:
                staying[fate, place] += self._counts[path]
        self.messages += [fate.message(place, count) for (fate, place), count in staying.items()]

        self.moved_out = sum(len(ledger.files[old].keys) for old in followed.values())
        self.removed = dict.fromkeys(followed.values())
        self.removed |= {one: self._removed_record(files[one], moves.get(one, one)) for one in out}
        for path in removed - self.removed.keys():
            if ledger.files[path].keys and self.is_walked(path) and not os.path.lexists(path):
                # Mail is known whenever it turns up, other text only in the run in which it goes.
                self.removed[path] = ledger.files[path]._replace(keys=ledger.files[path].mail_keys)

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

    def _retarget(self) -> dict[str, str]:
        """Record where each source leads. Return the places it led to before, with the new one."""
        targets, former = self._ledger.targets, dict[str, str]()
        spellings = {as_given(source): resolved(source) for source in self._sources}
        for spelling, roots in targets.items():
            # After `mv old new; ln -s new old`, the source `old` is the source `new`.
            if roots[-1] == spelling and spelling not in spellings:
                root = resolved(spelling)
                if root != spelling and self.is_walked(root):
                    spellings[spelling] = root
        for spelling, root in spellings.items():
            roots = targets.get(spelling, [])
            if roots and roots[-1] != root:
                self._ledger.selection.carry(roots[-1], root)
                self._ledger.removals.move_folder(roots[-1], root, ())
            targets[spelling] = [*(other for other in roots if other != root), root]
            former |= dict.fromkeys(targets[spelling][:-1], root)
        return former

    def _is_pruned_whole(self, source: StrPath) -> bool:
        """Whether a source is missing, and this run is only to drop its documents."""
        if not self.prune or source == paths.STANDARD_INPUT or os.path.exists(source):
            return False
        root = resolved(source)
        return root in self._replaced.values() or any(root in lineage(one) for one in self._counts)

    def _walk(self) -> tuple[dict[str, Entry], dict[str, str]]:
        """The files and the moves. Removed folders are not entered."""
        selection, removed = self._ledger.selection, self._ledger.removals.paths
        selection.give(list(self._roots), self._reading)
        sources = [source for source in self._sources if not self._is_pruned_whole(source)]
        # A removed folder is still walked if a part of it has since become a source.
        closed = removed - {place for root in self._ledger.sources for place in lineage(root)}
        listed = list(entries(sources, selection, {self._index_folder, *closed}))
        files = {one.path: one for one in listed if isinstance(one, Entry)}
        watched = [path for path in sorted(closed) if self.is_walked(path) and os.path.isfile(path)]
        for one in entries(watched, selection):
            if isinstance(one, Entry) and one.path in closed:
                files[one.path] = one
        self.messages = [one for one in listed if isinstance(one, ReadError)]
        return files, self.finder.moves(files)

    def _follow_folders(self, moves: Mapping[str, str]) -> set[str]:
        """Let options and removals go where their folders went. Return the folders' old paths."""
        ledger = self._ledger
        above = {place for path in ledger.removals.paths for place in lineage(path)}
        gone = {place for place in above if moves and not os.path.lexists(place)}
        moved = list(self.finder.moved_folders(moves, {*ledger.selection.options, *gone}))
        taken = {place for path in self._counts if moved for place in lineage(path)}
        for old_root, new_root in moved:
            if old_root in ledger.selection.options:
                ledger.selection.carry(old_root, new_root)
            if old_root in gone:
                ledger.removals.move_folder(old_root, new_root, taken)
        return {root for root, _ in moved}

    def _removed_record(self, entry: Entry, old_path: str) -> FileRecord:
        """A removed file is watched for changes, so that it is known if it moves afterwards."""
        record = self._ledger.files.get(old_path) or FileRecord("", "", 0, "", "", False)
        content = record.content if record.stamp == entry.stamp else file_digest(entry.path) or ""
        if content != record.content or not record.keys:  # Release 0.3 had keys only for mail.
            sketch, keys = stand_ins(entry)
            record = record._replace(content=content, sketch=sketch, keys=keys)
        return record._replace(stamp=entry.stamp, inode=entry.inode, reading="", documents=0)

    def _is_unchanged(self, entry: Entry) -> bool:
        record = self._ledger.files.get(entry.path)
        now = entry.stamp, reading_of(entry), self._counts.get(entry.path, 0)
        if record is None or not entry.stamp or record[:3] != now:
            return False
        # Windows gives a file's time of creation in place of its time of change.
        return sys.platform != "win32" or record.content == file_digest(entry.path)

    def _fate(self, path: str, reals: set[str], moved: set[str]) -> tuple[Fate, str]:
        """With the place that a message should name. `moved` are the old paths of folders."""
        if (root := self._replaced.get(path)) is not None:
            return DELETED if self._survey.has_files(root) else EMPTY, root
        if self.is_walked(path):
            return self._fate_in_source(path, reals)
        if root := root_in(self._missing, path):
            state, _ = self._survey.presence(path)
            if path == root and state is State.GONE:  # It goes as it would from a folder.
                return DELETED, path
            fate = OUT_OF_REACH if state is State.UNREADABLE else SOURCE_MISSING
            return fate, self._missing[root]
        root = root_in(moved, path) if moved else None
        return (LEFT_BEHIND, root) if root and not os.path.lexists(root) else (ELSEWHERE, path)

    def _fate_in_source(self, path: str, reals: set[str]) -> tuple[Fate, str]:
        selection, record = self._ledger.selection, self._ledger.files.get(path)
        state, place = self._survey.presence(path)
        was_plain = record is not None and not record.linked
        if state is State.UNREADABLE:
            return UNREADABLE, path
        for name in [path] if was_plain else dict.fromkeys((path, os.path.realpath(path))):
            if pattern := selection.exclusion_of(name):
                return EXCLUDED._replace(cause=EXCLUDED.cause.format(pattern=pattern)), path
        if state is State.THERE or not selection.includes(path):
            return NOT_INCLUDED, path
        if state is State.EMPTIED:
            return FOLDER_EMPTIED, place
        if state is State.DANGLING and not (was_plain and place == path):
            return DANGLING_LINK, place
        if state is not State.BEHIND_LINK or os.path.realpath(path) in reals:
            return DELETED, path
        is_same = not record or record.linked or record.looks_like(stamp_of(os.stat(path)))
        return BEHIND_LINK if is_same else DELETED, path

"""Carrying out a plan: reading its files, and settling which document has which id."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import chain

from trigram_index.base.document import Document
from trigram_index.base.errors import EmptyFileError, PartlyRead, PassedOver, ReadError
from trigram_index.base.types import Progress
from trigram_index.readers.file import Known, Resumed, repeated_id
from trigram_index.readers.sources import OnError, read_entries
from trigram_index.readers.walk.folders import Entry
from trigram_index.readers.walk.paths import lineage, printable_path
from whoosh_trigram.codec.metadata import DATE, MetadataValues, seconds_of
from whoosh_trigram.collection.changes import Changes
from whoosh_trigram.collection.documents import BODY, MAIL, Indexed, digest_of, id_of, metadata_of
from whoosh_trigram.collection.identity import Identity, MailKeys, enclosing_ids, part_of
from whoosh_trigram.collection.ledger import FileRecord, Ledger, content_digest, reading_of
from whoosh_trigram.collection.plan import EMPTY, Plan
from whoosh_trigram.collection.tracker import Arrival, Tracker

# Nothing but a byte order mark and white space, in any Unicode encoding.
_BLANK = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+")
_MOST_CAUSES = 100  # that are kept for one file


def _lies_in(part: str, parts: set[str]) -> bool:
    return bool(parts) and not parts.isdisjoint([part, *enclosing_ids(part)])


@dataclass
class _Tally:
    """What one file gave in this run."""

    digest: str = ""  # of its bytes, once they are loaded
    is_blank: bool = False
    documents: int = 0
    time: int | None = None  # its own, as `DATE` would have it
    timed: int = 0  # how many of its documents have that as their date
    is_faulty: bool = False
    resumed: list[Indexed] | None = None  # if only its end was read, the old documents there
    unread: set[str] = field(default_factory=set)  # the parts that gave errors; "" is all
    scans: dict[str, str] = field(default_factory=dict)  # as in `Ledger`


class Intake:
    """Takes in the files' documents. An id belongs to one file, until that file gives it up."""

    def __init__(self, plan: Plan, ledger: Ledger, changes: Changes, on_error: OnError) -> None:
        self._plan, self._ledger, self._changes, self._on_error = plan, ledger, changes, on_error
        removals, self._catalogue = ledger.removals, changes.catalogue
        self._with_removals = {*removals.ids.values(), *(one.path for one in removals.documents)}
        # The documents that go unless they are read again, in order.
        self._leaving = dict.fromkeys(chain(*map(self._catalogue.from_file, plan.dropped)))
        paths = *plan.dropped, *(plan.origins.get(entry.path, "") for entry in plan.read)
        digests = list(map(self._catalogue.digests, paths))
        self._twins = {digest: n for one in digests for n, digest in one.items()}
        corrected = any(not one.keys().isdisjoint(changes.view.corrections) for one in digests)
        self._tracker = Tracker(changes.view, ledger, plan, corrected)
        self._tallies = defaultdict[str, _Tally](_Tally)  # by file
        self._causes: dict[str, list[str]] = {}  # by file; those about no one file are under ""
        self._unchanged = sum(self._catalogue.counts.get(path, 0) for path in plan.unchanged)
        self._ids, self._metadata = set[str](), MetadataValues()
        self._waiting: list[Arrival] | None = []  # for an id that its file may yet give up

    def run(self, workers: Executor | None, progress: Progress | None) -> bool:
        """Whether there is anything to commit."""
        plan, changes, tracker, tallies = self._plan, self._changes, self._tracker, self._tallies
        for message in plan.messages:
            self._skip(message)
        entries, read = list(map(self._with_scans, plan.read)), dict[str, Entry]()
        for entry, contents in read_entries(entries, workers, progress, self._on_load):
            if self._take_file(entry, contents) and entry.stamp and tallies[entry.path].digest:
                read[entry.path] = entry

        old = dict.fromkeys(chain(self._leaving, *map(self._held, read.values())))
        matching = tracker.match(old, {path: tallies[path].digest for path in read}, self._stays)
        for arrival, owner in tracker.clashes({one for one in read if not tallies[one].is_faulty}):
            self._refuse(arrival, owner)
        changes.summary.kept_out = len(tracker.kept_out) + plan.moved_out
        waiting, self._waiting = self._waiting or [], None
        for arrival in (*waiting, *matching.released):
            self._offer(arrival)
        # Of a file with a bad record, what is missing stays, unless it was found under another id.
        changes.drop([*self._leaving, *map(self._catalogue.at, matching.successors)])
        changed = changes.finish(matching, self._unchanged)
        self._update_ledger(read)
        purges = plan.prune and changes.writer.has_deletions()
        return self._ledger.save() or changed or purges

    def _update_ledger(self, read: Mapping[str, Entry]) -> None:
        plan, ledger = self._plan, self._ledger
        for path in (*plan.dropped, *plan.removed, *(plan.origins.get(path, "") for path in read)):
            ledger.files.pop(path, None)
        ledger.files |= {path: record for path, record in plan.removed.items() if record}
        for path, entry in read.items():
            tally = self._tallies[path]
            reading = "" if tally.is_faulty else reading_of(entry)
            known = entry.stamp, reading, tally.documents, tally.digest, entry.inode
            ledger.files[path] = FileRecord(*known, linked=entry.real != path, timed=tally.timed)
            ledger.scans[path] = tally.scans
        self._tracker.follow_repacked_files()
        covered = {"", *plan.dropped, *plan.origins.values(), *plan.removed}
        covered = covered.union(entry.path for entry in plan.read) - plan.unchanged
        excluded = ledger.selection.exclusion_of
        for path in list(ledger.skipped):
            if path in covered or not os.path.lexists(path) or any(map(excluded, lineage(path))):
                del ledger.skipped[path]
        ledger.skipped = self._causes | ledger.skipped
        # Forget pipes, and places that are no longer sources and have no documents left.
        files = (path for path, record in ledger.files.items() if plan.spent and record.documents)
        used = {root for path in files for root in lineage(path)}
        for root in (plan.spent - used) | {entry.path for entry in plan.read if not entry.stamp}:
            ledger.forget(root)

    def _with_scans(self, entry: Entry) -> Entry:
        """With what OCR read in the file before, which the index's documents still hold."""
        ids = self._ledger.scans.get(self._plan.origins.get(entry.path, ""), {})
        held = [(scan, one.number) for scan, id in ids.items() if (one := self._changes.live(id))]
        texts = tuple((scan, str(self._changes.view.stored(BODY, n))) for scan, n in held)
        return entry._replace(scans=texts)

    def _on_load(self, entry: Entry, data: bytes) -> Entry:
        tally = self._tallies[entry.path]
        tally.digest, tally.is_blank = content_digest(data), bool(_BLANK.fullmatch(data))
        return entry._replace(known=self._known_start(entry, data))

    def _held(self, entry: Entry) -> list[Indexed]:
        """What the index has from a file, less what its reader left out."""
        if (resumed := self._tallies[entry.path].resumed) is not None:
            return resumed
        return self._catalogue.from_file(self._plan.origins.get(entry.path, ""))

    def _known_start(self, entry: Entry, data: bytes) -> Known | None:
        """If a file has only grown, and its old documents need no more than its new time.

        A removed document is followed only by meeting it again, so its file is read whole.
        """
        path, count = entry.path, self._catalogue.counts.get(entry.path)
        if (
            (old := self._ledger.files.get(path))
            and self._plan.origins.get(path) == path
            and path not in self._with_removals
            and (old.reading, old.documents) == (reading_of(entry), count)
            and (old.timed == 0 or (old.timed == count and entry.modified))
            and self._changes.can_leave(redated=bool(old.timed))
            and old.size < len(data)
            and content_digest(memoryview(data)[: old.size]) == old.content
        ):
            return Known(old.size, old.documents, path not in self._ledger.skipped)
        return None

    def _keep_left_out(self, entry: Entry) -> None:
        """Account for the documents that a file's reader left out, as if it had given them."""
        path, ledger, tally = entry.path, self._ledger, self._tallies[entry.path]
        left = self._catalogue.digests(path).keys() - {one.number for one in self._held(entry)}
        self._unchanged += len(left)
        tally.documents += len(left)
        if left and ledger.files[path].timed:
            tally.timed += len(left)
            self._changes.redate(left, self._metadata(Document("", "", date=entry.modified)))
        tally.scans = ledger.scans.get(path, {}) | tally.scans
        if causes := ledger.skipped.get(path):
            causes = list(dict.fromkeys(causes + self._causes.get(path, [])))
            self._causes[path] = causes[:_MOST_CAUSES]

    def _take_file(self, entry: Entry, contents: Iterable[Document | ReadError]) -> bool:
        """Whether the index will have the file as it now is."""
        name, prune, mail_key = entry.name, self._plan.prune, MailKeys()
        tally, origin = self._tallies[entry.path], self._plan.origins.get(entry.path, "")
        tally.time = seconds_of(entry.modified) if entry.modified else None
        is_resized = (record := self._ledger.files.get(origin)) is None or record.size != entry.size
        if entry.stamp and tally.is_blank and is_resized and self._held(entry):
            contents = [EmptyFileError(f"{name}: is empty", name)]
        spared, emptied, has_documents, damaged = set[str | None](), False, False, False
        for result in contents:
            if isinstance(result, Document):
                has_documents, digest = True, digest_of(result)
                metadata = metadata_of(result, name, self._metadata)
                if tally.resumed is not None:
                    one = self._changes.live(result.id)
                    if one and one.path == entry.path:
                        tally.resumed.append(one)
                if mail := mail_key(result):
                    metadata = {**metadata, MAIL: mail}
                if not entry.stamp and result.id.partition("#")[0] == name:
                    # The next run's first record is not a new version of this one's.
                    result = result._replace(id=f"{name}#{digest.hex()}")
                if self._tracker.admit(arrival := Arrival(entry, result, digest, metadata)):
                    self._offer(arrival)
            elif isinstance(result, Resumed):
                tally.resumed = []
            elif isinstance(result, PartlyRead):
                self._report(result, entry)
            elif isinstance(result, PassedOver):
                result.stays = not prune and self._changes.live(result.id or "") is not None
                if result.stays:
                    spared.add(result.id)
                self._report(result, entry)
            elif isinstance(result, EmptyFileError) and result.id == name and self._held(entry):
                emptied = True
            else:
                spared.add(result.id)
                damaged |= result.id is None or part_of(result.id, entry.path) is not None
                self._skip(result, entry)
        held = self._held(entry)
        if tally.resumed is not None:
            self._keep_left_out(entry)
        if emptied and not EMPTY.drops(prune):
            self._skip(EMPTY.message(entry.path, len(held)))
            return False
        if prune and has_documents:
            spared.clear()
        # A bad record whose id is unknown could be any of the old ones.
        parts = ("" if id is None else part_of(id, entry.path) for id in spared)
        tally.unread = {part for part in parts if part is not None}
        for one in held if entry.stamp or prune else ():
            id = id_of(self._changes.view, one.number) if spared else ""
            part = part_of(id, one.path)
            # A record with an id of its own could be from any part.
            unsure = _lies_in(part, tally.unread) if part is not None else id in spared or damaged
            if not (spared and unsure):
                self._leaving[one] = None
        # A move counts only once the file can be read, so that the next run finds it again.
        return has_documents or not (held and spared) or origin == entry.path

    def _stays(self, one: Identity) -> bool:
        """Whether a document lay in a part of its file that couldn't be read."""
        return _lies_in(one.part, self._tallies[one.path].unread)

    def _skip(self, error: ReadError, entry: Entry | None = None) -> None:
        self._changes.summary.skipped += 1
        if entry is not None:
            self._tallies[entry.path].is_faulty = True
        self._report(error, entry)

    def _report(self, error: ReadError, entry: Entry | None) -> None:
        causes = self._causes.setdefault(entry.path if entry else "", [])
        if len(causes) < _MOST_CAUSES or not entry:
            causes.append(str(error))
        self._on_error(error)

    def _offer(self, arrival: Arrival) -> None:
        entry, document, digest, metadata = arrival
        origin, tally = self._plan.origins.get(entry.path), self._tallies[entry.path]
        old = owner = self._changes.live(document.id)
        if origin != entry.path and document.id.startswith(entry.name):
            old_id = printable_path(origin or "") + document.id.removeprefix(entry.name)
            old = self._changes.live(old_id) if origin else None
        if document.id in self._ids:
            self._skip(repeated_id(entry.name, document.id), entry)
        elif owner is None or owner.path == origin or self._gives_way(owner, arrival):
            self._ids.add(document.id)
            tally.documents += 1
            if document.date_is_mtime and metadata[DATE] == tally.time:
                tally.timed += 1
            if document.scan:
                tally.scans[document.scan] = document.id
            if old is not None and old.path != origin and old.digest != digest:
                old = None  # Its own file drops it.
            self._changes.put(arrival, old, self._twins.get(digest))
        elif self._waiting is not None:
            self._waiting.append(arrival)
        else:
            self._refuse(arrival, owner.path)

    def _refuse(self, arrival: Arrival, owner: str) -> None:
        """Skip a document whose id belongs to another file."""
        entry, document, *_ = arrival
        name = printable_path(owner) or "a document that a program added"
        if os.path.isabs(owner) and not os.path.lexists(owner):
            name += ", which is missing; index that path with --prune to free it"
        message = f"{entry.name}: the id {document.id!r} belongs to {name}"
        self._skip(ReadError(message, document.id), entry)

    def _gives_way(self, owner: Indexed, arrival: Arrival) -> bool:
        """Whether the document of another file that has an id is leaving, or is this one."""
        if owner in self._leaving:
            return True
        # Its file may have been moved and then changed.
        same = owner.digest == arrival.digest and os.path.isabs(owner.path)
        return same and self._plan.finder.has_left(owner.path, arrival.entry)

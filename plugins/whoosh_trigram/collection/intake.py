"""Carrying out a plan: reading its files, and settling which document has which id."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor

from trigram_index.base.document import Document
from trigram_index.base.errors import EmptyFileError, PartlyRead, PassedOver, ReadError
from trigram_index.base.types import Progress
from trigram_index.readers.file import Known, Resumed, repeated_id
from trigram_index.readers.sources import OnError, read_entries
from trigram_index.readers.walk.folders import Entry
from trigram_index.readers.walk.paths import lineage, printable_path
from whoosh_trigram.codec.metadata import DATE, MetadataValues, seconds_of
from whoosh_trigram.collection.changes import Changes
from whoosh_trigram.collection.documents import BODY, ID, MAIL, Indexed, digest_of, metadata_of
from whoosh_trigram.collection.identity import Identity, MailKeys, enclosing_ids, part_of
from whoosh_trigram.collection.ledger import FileRecord, Ledger, content_digest, reading_of
from whoosh_trigram.collection.plan import EMPTY, Plan
from whoosh_trigram.collection.tracker import Arrival, Tracker, vacated

# Nothing but a byte order mark and white space, in any Unicode encoding.
_BLANK = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+")
_MOST_CAUSES = 100  # that are kept for one file


def apply_plan(
    plan: Plan,
    ledger: Ledger,
    changes: Changes,
    on_error: OnError,
    workers: Executor | None,
    progress: Progress | None,
) -> bool:
    """Whether there is anything to commit."""
    options = ledger.selection.options.values()
    changes.add_fields(name for one in options for name in one.get("keep_columns", ()))
    intake = _Intake(plan, ledger, changes, on_error)
    for message in plan.messages:
        intake.skip(message)
    corrected = any(not one.keys().isdisjoint(changes.view.corrections) for one in intake.digests)
    tracker = Tracker(changes.view, ledger, plan, corrected)
    loaded: dict[str, tuple[str, bool]] = {}  # each file's digest, and whether it is blank

    def on_load(entry: Entry, data: bytes) -> Entry:
        loaded[entry.path] = content_digest(data), bool(_BLANK.fullmatch(data))
        return entry._replace(known=intake.known_start(entry, data))

    def with_scans(entry: Entry) -> Entry:
        """What OCR read in a file before, which the index's documents still hold."""
        ids = ledger.scans.get(plan.origins.get(entry.path, ""), {})
        held = [(scan, one) for scan, id in ids.items() if (one := changes.live(id))]
        texts = tuple((scan, str(changes.view.stored(BODY, one.number))) for scan, one in held)
        return entry._replace(scans=texts) if texts else entry

    read: dict[str, Entry] = {}
    for entry, contents in read_entries(
        list(map(with_scans, plan.read)), workers, progress, on_load
    ):
        record = ledger.files.get(plan.origins.get(entry.path, ""))
        blank = entry.stamp and loaded.get(entry.path, ("", False))[1]
        if blank and intake.held(entry) and (record is None or record.size != entry.size):
            contents = [EmptyFileError(f"{entry.name}: is empty", entry.name)]
        if intake.take_file(entry, contents, tracker) and entry.stamp and entry.path in loaded:
            read[entry.path] = entry

    places = {path: vacated(path) for path in plan.dropped}
    places |= {old: new for new, old in plan.origins.items()}
    before = {path: ledger.files.get(plan.origins.get(path, "")) for path in read}
    same_bytes = {path for path, one in before.items() if one and one.content == loaded[path][0]}
    old = [*intake.leaving, *(one for entry in read.values() for one in intake.held(entry))]
    matching = tracker.match(dict.fromkeys(old), places, read, same_bytes, intake.stays)
    for arrival, owner in tracker.clashes(read.keys() - intake.faulty):
        intake.refuse(arrival, owner)
    changes.summary.kept_out = len(tracker.kept_out) + plan.moved_out
    intake.finish(matching.released)
    # Of a file with a bad record, what is missing stays, unless it was found under another id.
    changes.drop([*intake.leaving, *map(changes.catalogue.at, matching.successors)])
    counts = changes.catalogue.counts
    changed = changes.finish(
        matching, sum(counts.get(path, 0) for path in plan.unchanged) + intake.left
    )

    for path in (*plan.dropped, *plan.removed, *(plan.origins.get(path, "") for path in read)):
        ledger.files.pop(path, None)
    ledger.files |= {path: record for path, record in plan.removed.items() if record}
    for path, entry in read.items():
        reading = "" if path in intake.faulty else reading_of(entry)
        ledger.files[path] = FileRecord(
            entry.stamp, reading, intake.counts[path], loaded[path][0], entry.inode,
            entry.real != path, timed=intake.timed[path],
        )  # fmt: skip
    tracker.follow_repacked_files()
    ledger.scans |= {path: intake.scans.get(path, {}) for path in read}
    for path in ("", *places, *plan.removed, *(entry.path for entry in plan.read)):
        if path not in plan.unchanged:
            ledger.skipped.pop(path, None)
    excluded = ledger.selection.exclusion_of
    ledger.skipped = intake.causes | {
        path: causes
        for path, causes in ledger.skipped.items()
        if os.path.lexists(path) and not any(map(excluded, lineage(path)))
    }
    _forget_spent_sources(plan, ledger)
    purges = plan.prune and changes.writer.has_deletions()
    return ledger.save() or changed or purges


def _forget_spent_sources(plan: Plan, ledger: Ledger) -> None:
    """Pipes, and places that are no longer sources and have no documents left."""
    files = (path for path, record in ledger.files.items() if plan.spent and record.documents)
    used = {root for path in files for root in lineage(path)}
    for root in (plan.spent - used) | {entry.path for entry in plan.read if not entry.stamp}:
        ledger.forget(root)


def _lies_in(part: str, parts: set[str]) -> bool:
    return bool(parts) and not parts.isdisjoint([part, *enclosing_ids(part)])


class _Intake:
    """Takes in the files' documents. An id belongs to one file, until that file gives it up."""

    def __init__(self, plan: Plan, ledger: Ledger, changes: Changes, on_error: OnError) -> None:
        self._ledger, removals = ledger, ledger.removals
        self._with_removals = {*removals.ids.values(), *(one.path for one in removals.documents)}
        self._plan, self._changes, self._on_error = plan, changes, on_error
        from_file = changes.catalogue.from_file
        # The documents that go unless they are read again, in order.
        self.leaving = dict.fromkeys(one for path in plan.dropped for one in from_file(path))
        paths = *plan.dropped, *(plan.origins.get(entry.path, "") for entry in plan.read)
        self.digests = list(map(changes.catalogue.digests, paths))
        self.counts, self.timed, self.faulty = Counter[str](), Counter[str](), set[str]()  # by file
        self._resumed: dict[
            str, list[Indexed]
        ] = {}  # by file, the old documents that it gave again
        self.left = 0  # how many others those files have
        self.causes: dict[str, list[str]] = {}  # by file; those about no one file are under ""
        self.scans: dict[str, dict[str, str]] = {}
        self._unread: dict[str, set[str]] = {}  # by file, the parts that gave errors; "" is all
        self._twins = {digest: n for one in self.digests for n, digest in one.items()}
        self._times: dict[str, int] = {}  # each file's own, as `DATE` would have it
        self._ids: set[str] = set()
        self._metadata = MetadataValues()
        self._waiting: list[Arrival] | None = []  # for an id that its file may yet give up

    def held(self, entry: Entry) -> list[Indexed]:
        """What the index has from a file, less what its reader left out."""
        if entry.path in self._resumed:
            return self._resumed[entry.path]
        return self._changes.catalogue.from_file(self._plan.origins.get(entry.path, ""))

    def known_start(self, entry: Entry, data: bytes) -> Known | None:
        """If a file has only grown, and its old documents need no more than its new time.

        A removed document is followed only by meeting it again, so its file is read whole.
        """
        path, count = entry.path, self._changes.catalogue.counts.get(entry.path)
        old = self._ledger.files.get(path)
        if (
            old
            and self._plan.origins.get(path) == path not in self._with_removals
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
        path, ledger = entry.path, self._ledger
        left = self._changes.catalogue.digests(path).keys() - {n for n, *_ in self._resumed[path]}
        self.left += len(left)
        self.counts[path] += len(left)
        if left and ledger.files[path].timed:
            self.timed[path] += len(left)
            self._changes.redate(left, self._metadata(Document("", "", date=entry.modified)))
        self.scans[path] = ledger.scans.get(path, {}) | self.scans.get(path, {})
        if causes := ledger.skipped.get(path):
            self.causes[path] = [*dict.fromkeys(causes + self.causes.get(path, []))][:_MOST_CAUSES]

    def take_file(
        self, entry: Entry, contents: Iterable[Document | ReadError], tracker: Tracker
    ) -> bool:
        """Whether the index will have the file as it now is."""
        name, prune, mail_key = entry.name, self._plan.prune, MailKeys()
        again: list[Indexed] | None = None
        if entry.modified:
            self._times[entry.path] = seconds_of(entry.modified)
        spared, emptied, has_documents, damaged = set[str | None](), False, False, False
        for result in contents:
            if isinstance(result, Document):
                has_documents, digest = True, digest_of(result)
                metadata = metadata_of(result, name, self._metadata)
                if again is not None and (one := self._changes.live(result.id)):
                    again += [one] * (one.path == entry.path)
                if mail := mail_key(result):
                    metadata = {**metadata, MAIL: mail}
                if not entry.stamp and result.id.partition("#")[0] == entry.name:
                    # The next run's first record is not a new version of this one's.
                    result = result._replace(id=f"{entry.name}#{digest.hex()}")
                if tracker.admit(arrival := Arrival(entry, result, digest, metadata)):
                    self._offer(arrival)
            elif isinstance(result, Resumed):
                again = self._resumed[entry.path] = []
            elif isinstance(result, PartlyRead):
                self._report(result, entry)
            elif isinstance(result, PassedOver):
                result.stays = not prune and self._changes.live(result.id or "") is not None
                if result.stays:
                    spared.add(result.id)
                self._report(result, entry)
            elif isinstance(result, EmptyFileError) and result.id == name and self.held(entry):
                emptied = True
            else:
                spared.add(result.id)
                damaged |= result.id is None or part_of(result.id, entry.path) is not None
                self.skip(result, entry)
        held = self.held(entry)
        if again is not None:
            self._keep_left_out(entry)
        if emptied and not EMPTY.drops(prune):
            self.skip(EMPTY.message(entry.path, len(held)))
            return False
        if prune and has_documents:
            spared.clear()
        # A bad record whose id is unknown could be any of the old ones.
        parts = ("" if id is None else part_of(id, entry.path) for id in spared)
        unread = self._unread[entry.path] = {part for part in parts if part is not None}
        for one in held if entry.stamp or prune else ():
            id = str(self._changes.view.stored(ID, one.number)) if spared else ""
            part = part_of(id, one.path)
            # A record with an id of its own could be from any part.
            unsure = _lies_in(part, unread) if part is not None else id in spared or damaged
            if not (spared and unsure):
                self.leaving[one] = None
        return True

    def stays(self, one: Identity) -> bool:
        """Whether a document lay in a part of its file that couldn't be read."""
        return _lies_in(one.part, self._unread.get(one.path, set()))

    def finish(self, released: Iterable[Arrival]) -> None:
        """Once every file is read, take in the documents that waited or were held back."""
        waiting, self._waiting = self._waiting or [], None
        for arrival in (*waiting, *released):
            self._offer(arrival)

    def skip(self, error: ReadError, entry: Entry | None = None) -> None:
        self._changes.summary.skipped += 1
        if entry is not None:
            self.faulty.add(entry.path)
        self._report(error, entry)

    def _report(self, error: ReadError, entry: Entry | None) -> None:
        causes = self.causes.setdefault(entry.path if entry else "", [])
        if len(causes) < _MOST_CAUSES or not entry:
            causes.append(str(error))
        self._on_error(error)

    def _offer(self, arrival: Arrival) -> None:
        entry, document, digest, metadata = arrival
        origin = self._plan.origins.get(entry.path)
        old = owner = self._changes.live(document.id)
        if origin != entry.path and document.id.startswith(entry.name):
            old_id = printable_path(origin or "") + document.id.removeprefix(entry.name)
            old = self._changes.live(old_id) if origin else None
        if document.id in self._ids:
            self.skip(repeated_id(entry.name, document.id), entry)
        elif owner is None or owner.path == origin or self._gives_way(owner, arrival):
            self._ids.add(document.id)
            self.counts[entry.path] += 1
            if document.date_is_mtime and metadata[DATE] == self._times.get(entry.path):
                self.timed[entry.path] += 1
            if document.scan:
                self.scans.setdefault(entry.path, {})[document.scan] = document.id
            if old is not None and old.path != origin and old.digest != digest:
                old = None  # Its own file drops it.
            self._changes.put(arrival, old, self._twins.get(digest))
        elif self._waiting is not None:
            self._waiting.append(arrival)
        else:
            self.refuse(arrival, owner.path)

    def refuse(self, arrival: Arrival, owner: str) -> None:
        """Skip a document whose id belongs to another file."""
        entry, document, *_ = arrival
        name = printable_path(owner) or "a document that a program added"
        if os.path.isabs(owner) and not os.path.lexists(owner):
            name += ", which is missing; index that path with --prune to free it"
        message = f"{entry.name}: the id {document.id!r} belongs to {name}"
        self.skip(ReadError(message, document.id), entry)

    def _gives_way(self, owner: Indexed, arrival: Arrival) -> bool:
        """Whether the document of another file that has an id is leaving, or is this one."""
        if owner in self.leaving:
            return True
        # Its file may have been moved and then changed.
        same = owner.digest == arrival.digest and os.path.isabs(owner.path)
        return same and self._plan.finder.has_left(owner.path, arrival.entry)

"""Following corrections and removals to the documents that a run reads, wherever they now are."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from trigram_index.base.document import Document
from trigram_index.readers.walk.folders import Entry
from whoosh_trigram.collection import identity
from whoosh_trigram.collection.documents import MAIL, Indexed, number_of
from whoosh_trigram.collection.identity import Identity, content_key, enclosing_ids, part_of
from whoosh_trigram.collection.ledger import FileRecord, Ledger
from whoosh_trigram.collection.plan import Plan
from whoosh_trigram.collection.similarity import are_related
from whoosh_trigram.query.view import View

Stays = Callable[[Identity], bool]  # whether one lay in a part of its file that couldn't be read


class Arrival(NamedTuple):
    """A document as it was just read."""

    entry: Entry
    document: Document
    digest: bytes
    metadata: Mapping[str, object]


class Matching(NamedTuple):
    released: list[Arrival]  # those that were held back, and are no removed document
    successors: dict[int, str]  # the new id, by the number of each old document that has one
    new_ids: list[str]  # of documents that the index didn't have, mail aside


class Tracker:
    """It sees each document that is read, and holds back those that may be removed ones.

    Nothing is recorded unless the run has a correction or a removal to follow.
    """

    def __init__(self, view: View, ledger: Ledger, plan: Plan, corrected: bool) -> None:
        self._view, self._ledger, self._removals, self._plan = view, ledger, ledger.removals, plan
        self._source_of = cache(ledger.source_of)
        # The messages of removed files, each with its file.
        files = ledger.files
        removed = sorted(ledger.removed_among(path for path in files if files[path].keys))
        self._mail = {key: path for path in removed for key in files[path].mail_keys}
        # What leaves removed files in this run: the file of each copy, by source and `content_key`.
        self._leaving: dict[tuple[str, str], list[str]] = {}
        # The removed files that are gone, by their source followed by all their keys.
        self._gone: dict[tuple[str, ...], list[str]] = {}
        for path in removed:
            if now := plan.removed.get(path):
                self._note_leaving(path, files[path], now)
        self._signs = {sign for one in self._removals.documents for sign in _signs(one)}
        self._is_needed = corrected or bool(self._signs or self._mail or self._leaving)
        self._arrived: list[Identity] = []
        self._held: dict[int, Arrival] = {}  # by their places in `_arrived`
        self._held_ids: list[Arrival] = []  # the records whose own ids are removed
        self._parent = "\0"  # how the ids of the last held message's attachments start
        self.kept_out: list[Arrival] = []

    def _note_leaving(self, path: str, before: FileRecord, now: FileRecord) -> None:
        """Text leaves a removed file that is gone, or that an unrelated one has replaced."""
        if not os.path.lexists(path):
            self._gone.setdefault((self._source_of(path), *sorted(before.keys)), []).append(path)
        elif before.sketch in ("", now.sketch) or are_related(before.sketch, now.sketch):
            return
        for key in (Counter(before.keys) - Counter(now.keys)).elements():
            self._leaving.setdefault((self._source_of(path), key), []).append(path)

    def admit(self, arrival: Arrival) -> bool:
        """Whether a document can be indexed at once."""
        entry, document, digest, metadata = arrival
        if not (self._is_needed or self._removals.ids):
            return True
        part = part_of(document.id, entry.path)
        moved = bool(self._leaving) and self._key(arrival) in self._leaving
        if moved and part is None and number_of(self._view, document.id) is None:
            self._removals.ids.setdefault(document.id, entry.path)
        if entry.stamp and document.id in self._removals.ids:
            self._held_ids.append(arrival)
            return False
        if not self._is_needed or part is None:
            return True
        one = identity.identify(entry.path, part, document.text, document.title, digest, metadata)
        self._arrived.append(one)
        if not document.id.startswith(self._parent):
            suspect = moved or one.mail in self._mail or not self._signs.isdisjoint(_signs(one))
            if not (suspect and entry.stamp):
                return True
            self._parent = f"{document.id}#"
        self._held[len(self._arrived) - 1] = arrival
        return False

    def clashes(self, read: Collection[str]) -> list[tuple[Arrival, str]]:
        """Once all is read: the records with a removed id that another file has, and that file."""
        ids, missing, clashes = self._removals.ids, self._removals.missing_ids, []
        missing.update(id for id, path in ids.items() if path in read)
        missing -= {one.id for entry, one, *_ in self._held_ids if ids[one.id] == entry.path}
        for arrival in self._held_ids:
            id, path = arrival.document.id, arrival.entry.path
            if ids[id] == path or id in missing or not os.path.lexists(ids[id]):
                ids[id] = path
                missing.discard(id)
                self.kept_out.append(arrival)
            else:
                clashes.append((arrival, ids[id]))
        return clashes

    def match(self, indexed: Iterable[Indexed], read: Mapping[str, str], stays: Stays) -> Matching:
        """Once all is read. `read` has the digest of each file that was, and `indexed` are the old
        documents of those files and of the ones that are gone."""
        if not self._is_needed:
            return Matching([], {}, [])
        places = {path: _vacated(path) for path in self._plan.dropped}
        places |= {old: new for new, old in self._plan.origins.items()}
        before = ((path, self._ledger.files.get(self._plan.origins.get(path, ""))) for path in read)
        same_bytes = {path for path, record in before if record and record.content == read[path]}
        known = {
            one.number: old._replace(path=places.get(one.path, one.path))
            for one in indexed
            if (old := identity.identify_indexed(self._view, one))
        }
        # The removed documents that are not known to be still where they were.
        removed = [
            one
            for one in self._removals.documents
            if one.path in read or one.missing or not os.path.lexists(one.path)
        ]
        candidates = map(self._distinct, [*removed, *self._from_removed_files(removed)])
        numbers, earlier = list(known), [*known.values(), *candidates]
        pairs = identity.match(earlier, self._arrived, same_bytes, self._source_of, stays)
        found = {n: at - len(known) for n, at in pairs.items() if at >= len(known)}
        out = self._keep_out(removed, found, stays)
        return Matching(
            [arrival for n, arrival in self._held.items() if n not in out],
            {numbers[at]: self._arrived[n].id for n, at in pairs.items() if n not in found},
            [one.id for n, one in enumerate(self._arrived) if not (n in pairs or one.mail)],
        )

    def follow_repacked_files(self) -> None:
        """A file that has just the documents that left a removed one is that file, as after gzip.

        Call it once the ledger has the files that were read.
        """
        files, held = self._ledger.files, dict[str, list[str]]()
        for arrival in self.kept_out if self._gone else ():
            held.setdefault(arrival.entry.path, []).append(self._key(arrival)[1])
        repacked = set()
        for path, keys in held.items():
            origins = self._gone.get((self._source_of(path), *sorted(keys)))
            if origins and path in files and not files[path].documents:
                old = origins.pop()
                files[path] = files[path]._replace(sketch=files.pop(old).sketch, keys=keys)
                self._removals.paths.discard(old)
                repacked.add(path)
        if repacked:
            self._removals.lift_below(repacked)
            self._removals.paths |= repacked

    def _key(self, arrival: Arrival) -> tuple[str, str]:
        key = content_key(arrival.document.titled_text, arrival.metadata.get(MAIL))
        return self._source_of(arrival.entry.path), key

    def _from_removed_files(self, listed: Iterable[Identity]) -> list[Identity]:
        """Their documents that may have arrived. Only keys are kept, so arrivals lend the rest."""
        keys = {self._arrived[n].mail for n in self._held} & self._mail.keys()
        keys -= {one.mail for one in listed}
        gone = sorted(key for key in keys if not os.path.lexists(self._mail[key]))
        like = {self._key(one): self._arrived[n] for n, one in self._held.items() if self._leaving}
        found = [Identity("", "#", "", mail=key, missing=True) for key in gone]
        for key, one in like.items():
            found += (one._replace(path=_vacated(path)) for path in self._leaving.get(key, ()))
        return found

    def _distinct(self, removed: Identity) -> Identity:
        """A missing message with an indexed copy loses its key: one that turns up may copy that."""
        copied = removed.missing and removed.mail and MAIL in self._view.schema
        if copied and len(self._view.term(MAIL, removed.mail.encode()).documents):
            return removed._replace(mail="")
        return removed

    def _keep_out(self, removed: list[Identity], found: dict[int, int], stays: Stays) -> set[int]:
        """Record where the removed documents are now. Return their places in `_arrived`."""
        parents = {self._arrived[n].id for n in found}
        inside = {n: enclosing_ids(one.document.id) for n, one in self._held.items()}
        out = {n for n, ids in inside.items() if n in found or not parents.isdisjoint(ids)}
        self.kept_out += (self._held[n] for n in sorted(out))
        tried, seen = set(removed), set(found.values())
        documents = [one for one in self._removals.documents if one not in tried]
        for one in (one for n, one in enumerate(removed) if n not in seen):
            is_gone = self._plan.is_walked(one.path) and not stays(one)
            documents.append(one._replace(missing=True) if is_gone else one)
        self._removals.documents = documents + [self._arrived[n] for n in out]
        return out


def _vacated(path: str) -> str:
    """A path in the same source that no file has, for the documents of a file that is gone."""
    return os.path.join(path, "")


def _signs(one: Identity) -> list[object]:
    """Two documents that `match` can pair share at least one of these."""
    return [one.text, (one.path, one.part), *filter(None, [one.mail])]

"""Following corrections and removals to the documents that a run reads, wherever they now are."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from trigram_index.base.document import Document
from trigram_index.readers.walk.folders import Entry
from whoosh_trigram.collection.documents import MAIL, Indexed, titled_text
from whoosh_trigram.collection.identity import (
    Identity,
    close_pairs,
    identify,
    identify_indexed,
    match,
    part_of,
)
from whoosh_trigram.collection.ledger import Ledger
from whoosh_trigram.query.view import View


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

    def __init__(self, view: View, ledger: Ledger, corrected: bool) -> None:
        self._view, self._removals = view, ledger.removals
        # The messages of removed files, each with its file.
        sources, covers = ledger.sources, ledger.removals.covers
        files = (path for path, one in ledger.files.items() if one.mail and covers(path, sources))
        self._mail = {key: path for path in files for key in ledger.files[path].mail}
        self._signs = {sign for one in self._removals.documents for sign in _signs(one)}
        self._is_needed = corrected or bool(self._signs or self._mail)
        self._arrived: list[Identity] = []
        self._held: dict[int, Arrival] = {}  # by their places in `_arrived`
        self._parent = "\0"  # how the ids of the last held message's attachments start

    def admit(self, arrival: Arrival) -> bool:
        """Whether a document can be indexed at once."""
        entry, document, digest, metadata = arrival
        if entry.stamp and document.id in self._removals.ids:
            self._removals.ids[document.id] = entry.path
            return False
        if not self._is_needed or (part := part_of(document.id, entry.path)) is None:
            return True
        one = identify(entry.path, part, document.text, document.title, digest, metadata)
        self._arrived.append(one)
        if not document.id.startswith(self._parent):
            suspect = one.mail in self._mail or not self._signs.isdisjoint(_signs(one))
            if not (suspect and entry.stamp):
                return True
            self._parent = f"{document.id}#"
        self._held[len(self._arrived) - 1] = arrival
        return False

    def match(
        self,
        indexed: Iterable[Indexed],
        places: Mapping[str, str],
        read: Collection[str],
        same_bytes: Collection[str],
    ) -> Matching:
        """Once all is read. `indexed` are the old documents of the files that were `read` or are
        gone, and `places` has the new path of each file that has another one now."""
        if not self._is_needed:
            return Matching([], {}, [])
        known = {
            one.number: identity._replace(path=places.get(one.path, one.path))
            for one in indexed
            if (identity := identify_indexed(self._view, one))
        }
        numbers, removed = list(known), self._removed_candidates(read)
        pairs = match([*known.values(), *map(self._distinct, removed)], self._arrived, same_bytes)
        found = {n: old - len(known) for n, old in pairs.items() if old >= len(known)}
        out = self._keep_out(removed, found)
        return Matching(
            [arrival for n, arrival in self._held.items() if n not in out],
            {numbers[old]: self._arrived[n].id for n, old in pairs.items() if n not in found},
            [one.id for n, one in enumerate(self._arrived) if not (n in pairs or one.mail)],
        )

    def _removed_candidates(self, read: Collection[str]) -> list[Identity]:
        """The removed documents that are not known to be still where they were."""
        listed = [
            one
            for one in self._removals.documents
            if one.path in read or one.missing or not os.path.lexists(one.path)
        ]
        keys = {self._arrived[n].mail for n in self._held} & self._mail.keys()
        keys -= {one.mail for one in listed}
        gone = sorted(key for key in keys if not os.path.lexists(self._mail[key]))
        return [*listed, *(Identity("", "#", "", mail=key, missing=True) for key in gone)]

    def _distinct(self, removed: Identity) -> Identity:
        """Once a removed message is missing, one that turns up may be a copy of an indexed copy."""
        copied = removed.missing and removed.mail and MAIL in self._view.schema
        if copied and len(self._view.term(MAIL, removed.mail.encode()).documents):
            return removed._replace(mail="")
        return removed

    def _keep_out(self, removed: Sequence[Identity], found: Mapping[int, int]) -> set[int]:
        """Record where the removed documents are now. Return their places in `_arrived`."""
        parents = {self._arrived[n].id for n in found}
        out = {
            n
            for n, (_, document, *_) in self._held.items()
            if n in found or not parents.isdisjoint(_enclosing_ids(document.id))
        }
        tried, seen = set(removed), set(found.values())
        self._removals.documents = [
            *(one for one in self._removals.documents if one not in tried),
            *(r._replace(missing=True) for n, r in enumerate(removed) if r.path and n not in seen),
            *(self._arrived[n] for n in out),
        ]
        return out


def _signs(one: Identity) -> list[object]:
    """Two documents that `match` can pair share at least one of these."""
    return [one.text, (one.path, one.part), *filter(None, [one.mail])]


def _enclosing_ids(id: str) -> list[str]:
    return [id[:at] for at, character in enumerate(id) if character == "#"]


def near_successors(
    old: View, gone: Sequence[int], new: View, arrived: Sequence[int]
) -> dict[int, int]:
    """For corrected documents that are gone, the new one that is clearly an edit of each."""
    gone = [n for n in gone if not old.stored(MAIL, n)]
    wanted = [place for place, n in enumerate(gone) if n in old.corrections]
    if not (wanted and arrived):
        return {}
    texts = [titled_text(old, n) for n in gone], [titled_text(new, n) for n in arrived]
    return {gone[first]: arrived[second] for first, second in close_pairs(*texts, wanted)}

"""What a run does to the index's documents, and its account of that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from whoosh import fields

from trigram_index.engine.labels import LabelList
from whoosh_trigram.codec.metadata import DATE, UTC_OFFSET, metadata_fields
from whoosh_trigram.codec.origins import kept_tags, supplied_values
from whoosh_trigram.collection import documents
from whoosh_trigram.collection.documents import Catalogue, Indexed, id_of, number_of, titled_text
from whoosh_trigram.collection.identity import part_of
from whoosh_trigram.collection.similarity import close_pairs
from whoosh_trigram.collection.tracker import Arrival, Matching
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.reclassification.moves import set_categories
from whoosh_trigram.schema import ORIGIN
from whoosh_trigram.searcher.searcher import Searcher
from whoosh_trigram.writer.drafts import CORRECTED, KEPT_TAGS, MARGINS, Draft
from whoosh_trigram.writer.writer import Writer

_DATES = DATE, UTC_OFFSET


@dataclass
class Summary:
    """Counts of documents, except that `skipped` counts bad files and records.

    `kept_out` were removed, and this run met them again in a file that is new, changed or moved.
    `notes` say what became of users' corrections and of reclassification, where that isn't plain.
    """

    added: int = 0
    updated: int = 0
    retagged: int = 0
    unchanged: int = 0
    deleted: int = 0
    skipped: int = 0
    moved: int = 0
    notes: list[str] = field(default_factory=list, compare=False)
    kept_out: int = 0


class Changes:
    """Puts documents in the writer and takes them out. With `retag`, all get their tags afresh."""

    def __init__(self, writer: Writer, searcher: Searcher, retag: bool) -> None:
        self.writer, self.view, self._searcher = writer, view_of(searcher), searcher
        self.catalogue, self.summary, self._retag = Catalogue(self.view), Summary(), retag
        self._gains_metadata = DATE not in writer.schema
        self.gains_fields = any(name not in writer.schema for name in metadata_fields())
        self._deleted: set[int] = set()
        self._kept: set[int] = set()  # those that were read again, and are the same
        self._redated: dict[tuple[object, ...], list[int]] = {}  # by their values of `_DATES`
        # A file's records mostly have the same metadata, which is then drafted once.
        self._shared: tuple[object, object, Draft] = None, None, {}

    def add_fields(self, kept_columns: Iterable[str]) -> None:
        kept = {documents.kept_field(column): fields.STORED() for column in kept_columns}
        for name, kind in [*documents.new_schema().items(), *kept.items()]:
            if name not in self.writer.schema:
                self.writer.add_field(name, kind)

    def live(self, id: str) -> Indexed | None:
        one = self.catalogue.with_id(id)
        return None if one is None or one.number in self._deleted else one

    def put(self, arrival: Arrival, old: Indexed | None, twin: int | None) -> None:
        """`old` had its address. It keeps the tags of a `twin`, which had the same content."""
        entry, document, digest, metadata = arrival
        if old is None:
            self.summary.added += 1
        else:
            same = old.digest == digest
            if same and old.path == entry.path:
                self._kept.add(old.number)
                if self._updated_in_place(old.number, metadata):
                    return
                self.summary.retagged += self._retag
            else:
                self.summary.moved += same
                self.summary.updated += not same
            self._delete(old)
            twin = old.number if same else twin
        tags, draft = self.view.tag_fields, self.writer.drafter.draft
        if self._shared[0] is not entry or self._shared[1] is not metadata:
            self._shared = entry, metadata, draft({documents.SOURCE: entry.name, **metadata})
        values: dict[str, object] = {
            documents.ID: document.id, documents.DIGEST: digest,
            documents.TITLE: document.title, documents.BODY: document.text,
            tags.language: document.language, tags.category: document.categories or None,
        }  # fmt: skip
        if document.margins:
            values[documents.MARGINS] = values[MARGINS] = document.margins
        if document.fields:
            values |= {documents.kept_field(name): value for name, value in document.fields.items()}
        if twin is not None and not self._retag:
            values[KEPT_TAGS] = kept_tags(self._searcher.stored_fields(twin))
        self.writer.add_draft(draft(values, self._shared[2]))

    def drop(self, leaving: Iterable[Indexed]) -> None:
        """Those of some documents that were neither replaced nor read again as they are."""
        for one in leaving:
            if one.number not in self._deleted and one.number not in self._kept:
                self._delete(one)
                self.summary.deleted += 1

    def finish(self, matching: Matching, unchanged: int) -> bool:
        """Whether anything has changed. `unchanged` counts the documents that weren't read."""
        if self._redated:
            numbers = list(self._redated.values())
            dates = np.array(list(self._redated), float).repeat(list(map(len, numbers)), 0).T
            columns = dict(zip(_DATES, dates, strict=True))
            self.writer.set_columns(np.concatenate(numbers), {}, columns)
        if self._retag or self._gains_metadata:
            self._add_again()
        if self._retag and self.view.size:
            self._note_undone()
        if not self._retag:
            self.summary.unchanged = len(self._kept) + unchanged
        corrected = sorted((self._deleted | self._kept) & self.view.corrections.keys())
        recorrected = bool(corrected) and self._carry_corrections(corrected, matching)
        edits = self._deleted or self._redated or self.summary.added or recorrected
        return bool(edits) or self._retag or self.gains_fields or self.writer.renews

    def _carry_corrections(self, corrected: list[int], matching: Matching) -> bool:
        """Move the corrections of documents that went or were read again. Say if any changed."""
        old, corrections, successors = self.view, self.view.corrections, matching.successors
        self.writer.show_added()
        with self.writer.searcher() as searcher:
            new = view_of(searcher)
            heirs = {
                n: number_of(new, successors.get(n) if self._has_address(n) else id_of(old, n))
                for n in corrected
            }
            near = self._near_successors(new, matching) if None in heirs.values() else {}
            for n in (n for n in corrected if heirs[n] is None):
                names = ", ".join(corrections[n]) or "no category"
                note = f"the document is gone, and with it its correction ({names})"
                if n in near:
                    heir = id_of(new, near[n])
                    note = f"its correction ({names}) went to {heir}, which is nearly the same"
                self.summary.notes.append(f"{id_of(old, n)}: {note}")
            # A document that was left in place may now be another one, such as an equal row.
            stayed = (number_of(new, id_of(old, n)) for n in corrected if n in self._kept)
            wanted: dict[int | None, LabelList | None] = dict.fromkeys(stayed)
            wanted |= {heir: tuple(corrections[n]) for n, heir in (heirs | near).items()}
            held = {number: tuple(names) for number, names in new.corrections.items()}
            changes = {n: to for n, to in wanted.items() if n is not None and held.get(n) != to}
            if changes:
                set_categories(self.writer, new, {}, changes, {})
        return bool(changes)

    def _near_successors(self, new: View, matching: Matching) -> dict[int, int]:
        """For corrected documents that are gone, the new one that is clearly an edit of each."""
        old, unmatched = self.view, (self._deleted | self._kept) - matching.successors.keys()
        gone = sorted(filter(self._has_address, unmatched))
        gone = [n for n in gone if not old.stored(documents.MAIL, n)]
        arrived = [n for id in matching.new_ids if (n := number_of(new, id)) is not None]
        wanted = [place for place, n in enumerate(gone) if n in old.corrections]
        if not (wanted and arrived):
            return {}
        texts = [titled_text(old, n) for n in gone], [titled_text(new, n) for n in arrived]
        return {gone[first]: arrived[second] for first, second in close_pairs(*texts, wanted)}

    def _note_undone(self) -> None:
        origins = self.view.snapshot.labels(ORIGIN)
        moves = [term for term in origins.names if term.startswith("neighbors:")]
        if count := np.count_nonzero(self.view.labelled(ORIGIN, moves) & self.view.snapshot.live):
            note = f"tagging afresh undid reclassify, which had moved {count} of the documents"
            self.summary.notes.append(f"{note}; run it again")

    def _add_again(self) -> None:
        """The documents that were not replaced: to tag them afresh, or to give them metadata."""
        for one in map(self.catalogue.at, np.flatnonzero(self.view.snapshot.live).tolist()):
            if one.number not in self._deleted:
                stored = self._searcher.stored_fields(one.number)
                values = supplied_values(stored, self.view.tag_fields)
                if self._gains_metadata:
                    values |= documents.inferred_metadata(self.writer.schema, stored)
                if not self._retag:
                    values[KEPT_TAGS] = kept_tags(stored)
                values |= {documents.DIGEST: one.digest, MARGINS: values.get(documents.MARGINS, ())}
                values[CORRECTED] = self.view.corrections.get(one.number)
                self._delete(one)
                self.writer.add_document(**values)
                self.summary.retagged += self._retag

    def _updated_in_place(self, number: int, metadata: Mapping[str, object]) -> bool:
        """Whether a document has this metadata, or needed only a new date, as in a touched file."""
        metadata = {documents.MAIL: None, **metadata}
        held = ((name, self.view.stored(name, number), new) for name, new in metadata.items())
        differing = {name for name, old, new in held if old not in (new, new or [])}
        if not differing:
            return not self._gains_metadata
        if differing - {*_DATES} or not self.can_leave(redated=True):
            return False
        self.redate([number], metadata)
        return True

    def can_leave(self, redated: bool) -> bool:
        """Whether a document whose content is the same can stay in its segment."""
        return not (self._retag or self._gains_metadata or (redated and self._rules_read_metadata))

    def redate(self, numbers: Iterable[int], metadata: Mapping[str, object]) -> None:
        self._redated.setdefault(tuple(map(metadata.get, _DATES)), []).extend(numbers)

    @cached_property
    def _rules_read_metadata(self) -> bool:
        rules = self.writer.recipe.tagger().rules
        return rules is not None and bool(rules.fields)

    def _delete(self, one: Indexed) -> None:
        self._deleted.add(one.number)
        self.writer.delete_document(one.number)

    def _has_address(self, number: int) -> bool:
        """Whether a document's id is only its place."""
        return part_of(id_of(self.view, number), self.catalogue.at(number).path) is not None

"""What a commit does to segments: merging them, and deleting what an update has replaced."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from whoosh import fields
from whoosh.filedb.filestore import Storage

from trigram_index.engine.lexicon import FREQUENCY, Terms
from trigram_index.engine.merging import choose_merges
from trigram_index.engine.snapshot import Snapshot
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.codec.segment import MAIN, SegmentRecord
from whoosh_trigram.codec.values import SIZES
from whoosh_trigram.writer.importing import merge_into


class Merger(NamedTuple):
    storage: Storage
    schema: fields.Schema
    indexname: str

    def balanced(self, records: list[SegmentRecord]) -> list[SegmentRecord]:
        """After the merges that the engine's policy asks for."""
        sizes = [record.byte_size(self.storage) for record in records]
        live = [int(size * self._live_share(one)) for size, one in zip(sizes, records, strict=True)]
        kept = dict(enumerate(records))
        for group in choose_merges(sizes, live):
            kept[group[0]] = self._merged([kept.pop(member) for member in group])
        return [kept[number] for number in sorted(kept)]

    def optimized(self, records: list[SegmentRecord]) -> list[SegmentRecord]:
        return [self._merged(records)] if records else []

    def purged(self, records: list[SegmentRecord]) -> list[SegmentRecord]:
        """Without their deleted documents. A segment that has none is not rewritten."""
        kept = (record for record in records if record.doc_count())
        return [self._merged([one]) if one.has_deletions() else one for one in kept]

    def delete_replaced(
        self, records: Sequence[SegmentRecord], updates: Mapping[str, Mapping[bytes, int]]
    ) -> None:
        """`updates` has, for each key of a unique field, the last document that updated it."""
        snapshot = self._snapshot(records if updates else [])
        for name, latest in updates.items():
            # Looking up only the keys that several documents have spares most lookups.
            ranges = snapshot.terms(name).ranges(b"", None)
            distinct, ranks = Terms.joined([terms for terms, _ in ranges]).ranked()
            frequencies = TermSet.joined([terms for _, terms in ranges]).table[:, FREQUENCY]
            for key in distinct.keys.take(np.bincount(ranks, frequencies) > 1).to_list():
                documents = snapshot.counts(snapshot.terms(name).exactly(key)).documents
                for number in documents[documents < latest.get(key, 0)].tolist():
                    segment = snapshot.segment_of(number)
                    records[segment].delete_document(number - snapshot.bases[segment])

    def _snapshot(self, records: Sequence[SegmentRecord]) -> Snapshot:
        return Snapshot(
            [one.open(self.storage) for one in records], [one.live() for one in records]
        )

    def _merged(self, records: list[SegmentRecord]) -> SegmentRecord:
        snapshot = self._snapshot(records)
        merged = SegmentRecord(self.indexname, snapshot.live_count)
        return merged.write(
            MAIN, lambda write: merge_into(snapshot, self.schema, write), self.storage
        )

    def _live_share(self, record: SegmentRecord) -> float:
        if not record.has_deletions():
            return 1.0
        snapshot = self._snapshot([record])
        sizes = snapshot.numbers(SIZES, 1)
        return float(sizes[snapshot.live].sum() / sizes.sum())

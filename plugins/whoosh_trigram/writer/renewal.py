"""Whoosh's reader of some segments, with any that today's engine can't read renewed in memory."""

import copy

from whoosh import fields, reading
from whoosh.codec.base import Segment
from whoosh.filedb.filestore import Storage

from whoosh_trigram.codec.segment import SegmentRecord
from whoosh_trigram.writer.importing import renewed


class Renewals:
    """Renewing a segment takes as long as indexing it, so the latest commit's are remembered."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, ...], SegmentRecord] = {}

    def leaves(
        self, storage: Storage, schema: fields.Schema, segments: list[Segment], generation: int
    ) -> list[reading.SegmentReader]:
        """A reader for each segment. Its `segment()` is always a `SegmentRecord`."""
        leaves, records = [], {}
        for segment in segments:
            leaf = reading.SegmentReader(storage, schema, segment, generation)
            key = segment.segment_id(), *getattr(segment, "files", {}).values(), *schema.names()
            if record := self._records.get(key) or renewed(leaf):
                leaf.close()
                records[key], record = record, copy.copy(record)
                record.files, record.unsaved = dict(record.files), dict(record.unsaved)
                record.deleted = None
                for number in segment.deleted_docs():
                    record.delete_document(number)
                leaf = reading.SegmentReader(storage, schema, record, generation)
            leaves.append(leaf)
        self._records = records
        return leaves


def joined_reader(
    leaves: list[reading.SegmentReader], schema: fields.Schema, generation: int
) -> reading.IndexReader:
    if len(leaves) == 1:
        return leaves[0]
    return reading.MultiReader(leaves, generation) if leaves else reading.EmptyReader(schema)

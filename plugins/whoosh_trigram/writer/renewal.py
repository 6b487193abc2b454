"""Whoosh's reader of some segments, with any that today's engine can't read renewed in memory."""

from whoosh import fields, index, reading
from whoosh.filedb.filestore import Storage

from whoosh_trigram.codec.segment import SegmentRecord
from whoosh_trigram.writer.importing import renewed


def renewed_leaves(
    storage: Storage, contents: index.TOC, cache: dict[tuple[str, ...], SegmentRecord]
) -> list[reading.SegmentReader]:
    """A reader for each segment of a commit. Its `segment()` is always a `SegmentRecord`.

    Renewing a segment takes as long as indexing it, so the `cache` keeps the latest commit's.
    """
    schema, generation, leaves, records = contents.schema, contents.generation, [], {}
    for segment in contents.segments:
        leaf = reading.SegmentReader(storage, schema, segment, generation)
        key = segment.segment_id(), *getattr(segment, "files", {}).values(), *schema.names()
        if record := cache.get(key) or renewed(leaf):
            leaf.close()
            records[key], own = record, record.with_deletions_of(segment)
            leaf = reading.SegmentReader(storage, schema, own, generation)
        leaves.append(leaf)
    cache.clear()
    cache.update(records)
    return leaves


def joined_reader(
    leaves: list[reading.SegmentReader], schema: fields.Schema, generation: int
) -> reading.IndexReader:
    if len(leaves) == 1:
        return leaves[0]
    return reading.MultiReader(leaves, generation) if leaves else reading.EmptyReader(schema)

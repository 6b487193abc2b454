"""Writing segments again: merging them, and changing their columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from whoosh import fields
from whoosh.filedb.filestore import Storage

from trigram_index.base.types import Float64s, Integers
from trigram_index.engine.labels import LabelColumn, LabelList
from trigram_index.engine.merging import choose_merges, merge
from trigram_index.engine.segment import Segment, SegmentBuilder
from trigram_index.engine.snapshot import Snapshot
from whoosh_trigram.codec.segment import MAIN, SegmentRecord
from whoosh_trigram.codec.stored import MISSING, number_parts, part_of, to_codes
from whoosh_trigram.codec.values import POOLED, SIZES, decoded, encoded, field_of
from whoosh_trigram.schema import tagged_fields

# By field, a value for each of some documents.
NewLabels = Mapping[str, Sequence[LabelList]]
NewNumbers = Mapping[str, Float64s]


class Rewriter(NamedTuple):
    """Without a `storage`, the segments that it reads and writes are in memory."""

    storage: Storage | None
    schema: fields.Schema
    indexname: str

    def snapshot(self, records: Sequence[SegmentRecord]) -> Snapshot:
        segments = [record.open(self.storage) for record in records]
        return Snapshot(segments, [record.live() for record in records])

    def balanced(self, records: list[SegmentRecord]) -> list[SegmentRecord]:
        """After the merges that the engine's policy asks for."""
        sizes = [record.byte_size(self.storage) for record in records]
        live = [int(size * self._live_share(one)) for size, one in zip(sizes, records, strict=True)]
        kept = dict(enumerate(records))
        for group in choose_merges(sizes, live):
            kept[group[0]] = self.merged([kept.pop(member) for member in group])
        return [kept[number] for number in sorted(kept)]

    def merged(self, records: list[SegmentRecord]) -> SegmentRecord:
        return self.written(self.snapshot(records))

    def written(self, snapshot: Snapshot) -> SegmentRecord:
        """Its live documents as one container, without the fields that the schema has lost."""
        schema, record = self.schema, SegmentRecord(self.indexname, snapshot.live_count)
        analyses = {name: schema[name].analyzer for name in tagged_fields(schema)}
        pools = {n for one in snapshot.segments for n in one.names("values") if POOLED in n}
        orphans = (part for part in pools if field_of(part) not in schema._dyn_fields)

        def keeps(part: str) -> bool:
            return not field_of(part) or field_of(part) in schema or part in pools

        def pruned(data: bytes) -> bytes:
            """The fields of a glob that is gone may still be there by name, or by another glob."""
            cells = cast(dict[str, object], decoded(data) or {})
            return encoded({name: cell for name, cell in cells.items() if name in schema} or None)

        with record.writing(MAIN, self.storage) as out:
            merge(snapshot, out, analyses, keeps, dict.fromkeys(orphans, pruned))
        return record

    def patch_columns(
        self, old: Segment, out: SegmentBuilder, rows: Integers, lists: NewLabels, new: NewNumbers
    ) -> None:
        """Write all a segment's `Labels` and `Numbers`, with new values in some `rows`."""
        for name in sorted({*old.names("labels"), *lists}):
            column = old.labels(name) or LabelColumn.empty(old.size, self.schema[name].single)
            out.add_labels(name, column.replaced(rows, lists[name]) if name in lists else column)
        by_part = {part_of(self.schema, name): values for name, values in new.items()}
        for part in sorted({*number_parts(old).values(), *by_part}):
            codes = Snapshot([old], []).numbers(part, MISSING)
            if part in by_part:
                codes[rows] = to_codes(part, by_part[part])
            out.add_numbers(part, codes, MISSING)

    def _live_share(self, record: SegmentRecord) -> float:
        if not record.has_deletions():
            return 1.0
        snapshot = self.snapshot([record])
        sizes = snapshot.numbers(SIZES, 1)
        return float(sizes[snapshot.live].sum() / sizes.sum())

"""Reading any Whoosh segment, through its public reader, as drafts for one of ours.

That serves old indexes, `convert`, and segments that stock Whoosh has merged. Tags are kept.
"""

import math
from collections.abc import Iterable, Iterator

from whoosh import fields, index, reading
from whoosh.filedb.filestore import Storage

from trigram_index.base.document import category_names
from trigram_index.base.parallel import batched
from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.forms import Tokens
from whoosh_trigram.codec.codec import TrigramCodec
from whoosh_trigram.codec.segment import FORMS, SegmentRecord
from whoosh_trigram.codec.values import BOOST, COLUMN, STORED, VECTOR, Vector, to_cell
from whoosh_trigram.migrations.segments import indexed_words, items_of
from whoosh_trigram.schema import ORIGIN, Labels, Numbers, Spellings, tag_fields, tagged_fields
from whoosh_trigram.writer import drafts
from whoosh_trigram.writer.drafts import KEPT_TAGS, LABELS, NUMBER, SIZE, TERMS, TEXT, TOKENS, Draft
from whoosh_trigram.writer.rewriting import Rewriter

_BATCH_CHARACTERS = 32 << 20


def renewed(reader: reading.SegmentReader) -> SegmentRecord | None:
    """A segment as today's engine needs it, with what is new in memory; None if it needs none."""
    old, schema = reader.segment(), reader.schema
    if isinstance(reader.codec(), TrigramCodec):
        segment = reader.codec().segment
        chains = {name: schema[name].analyzer for name in tagged_fields(schema)}
        made_by = {name: segment.entry("forms", name).get("analysis") for name in chains}
        if all(made is None or made == chains[name].version for name, made in made_by.items()):
            return None
        record: SegmentRecord = old.with_deletions_of(old)
        with record.writing(FORMS) as out:
            for name in chains.keys() & segment.names("terms"):
                out.add_forms(name, segment.terms(name).read()[0], chains[name])
        return record
    from whoosh_trigram.writer.batches import Batch  # A search needs no tagger, nor its SciPy.

    batches = batched(drafts_of(reader, schema), lambda draft: draft[SIZE], _BATCH_CHARACTERS)
    pieces = [Batch(schema, None, drafts.Columns(one)).built(old.indexname) for one in batches]
    record = pieces[0] if len(pieces) == 1 else Rewriter(None, schema, old.indexname).merged(pieces)
    return record.with_deletions_of(old)


def drafts_of(reader: reading.IndexReader, schema: fields.Schema) -> Iterator[Draft]:
    """One for each of a segment's documents, deleted or not, for an index with a schema.

    A field that is tagged there, and not in the segment, is taken from its stored text.
    """
    stored = list(map(reader.stored_fields, range(reader.doc_count_all())))
    rows: list[Draft] = [{} for _ in stored]
    texts = {name: [_text(one.get(name)) for one in stored] for name in tagged_fields(schema)}
    indexed, old_tags = set(reader.indexed_field_names()), tag_fields(reader.schema).by_tag()
    tags = {*tag_fields(schema), ORIGIN, *(old_tags.values() if ORIGIN in reader.schema else ())}
    for name in schema.names(check_names=indexed.union(*stored)):
        if name not in reader.schema or name in tags or isinstance(schema[name], Spellings):
            continue
        for suffix, cells in _cells(reader, schema, name, stored):
            for row, cell in zip(rows, cells, strict=True):
                if cell is not ABSENT:
                    row[name + suffix] = cell
        if name not in texts and name in indexed and not isinstance(schema[name], Labels | Numbers):
            for number, item in items_of(reader, name):
                rows[number].setdefault(name + TERMS, []).append(item)
        elif name in texts and name in tagged_fields(reader.schema):
            for number, (boost, tokens) in enumerate(indexed_words(reader, name, texts[name])):
                rows[number][name + BOOST] = boost
                if tokens is not None:
                    rows[number][name + TOKENS], texts[name][number] = tokens, ""
    for number, (document, row) in enumerate(zip(stored, rows, strict=True)):
        if ORIGIN in document:
            row[KEPT_TAGS] = {tag: _labels(document.get(name)) for tag, name in old_tags.items()}
        own = {name + TEXT: texts[name][number] for name in texts}
        yield row | own | {SIZE: max(sum(map(_weight, one.values())) for one in (row, own))}


def _cells(
    reader: reading.IndexReader, schema: fields.Schema, name: str, stored: list[dict[str, object]]
) -> Iterator[tuple[str, Iterable[object]]]:
    """For each part that holds a field's values: its suffix, and each document's cell."""
    if isinstance(field := schema[name], Labels):
        yield LABELS, (_labels(document.get(name)) for document in stored)
    elif isinstance(field, Numbers):
        yield NUMBER, (document.get(name, math.nan) for document in stored)
    else:
        yield STORED, (to_cell(document.get(name)) for document in stored)
        old, numbers = reader.schema[name], range(len(stored))
        if field.column_type and reader.has_column(name):
            column = reader.column_reader(name, translate=False)
            yield COLUMN, (to_cell(column[number]) for number in numbers)
        was_tagged, is_tagged = (name in tagged_fields(one) for one in (reader.schema, schema))
        if field.vector and old.vector and was_tagged == is_tagged:
            yield VECTOR, (to_cell(_vector(reader, name, number)) for number in numbers)


def _vector(reader: reading.IndexReader, name: str, number: int) -> Vector | None:
    items, terms = [], reader.vector(number, name) if reader.has_vector(number, name) else None
    while terms is not None and terms.is_active():
        items.append((terms.id(), terms.weight(), terms.value()))
        terms.next()
    return items or None


def _labels(value: object) -> tuple[str, ...]:
    return tuple(category_names(value))


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _weight(cell: object) -> int:
    if isinstance(cell, Tokens):
        return 8 * len(cell.numbers)
    if isinstance(cell, list):
        return 16 * len(cell)
    return len(cell) if isinstance(cell, str | bytes) else 0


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

"""Reading any Whoosh segment, through its public reader, as drafts for one of ours.

That serves old indexes, `convert`, and segments that stock Whoosh has merged. Tags are kept. Stored
text is analysed afresh; where it is missing, or isn't what was indexed, the postings come over.
"""

import copy
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, cast

import numpy as np
from whoosh import fields, reading

from trigram_index.base.document import category_names
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.parallel import batched
from trigram_index.base.types import Float64s, Integers
from trigram_index.engine.container import Container, Write
from trigram_index.engine.forms import split_keys, word_key
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.merging import merge
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.segment import Segment, SegmentBuilder
from trigram_index.engine.snapshot import Snapshot
from trigram_index.engine.strings import Strings
from trigram_index.text.spellings import unified
from trigram_index.text.words import Words, words_in
from whoosh_trigram.analysis.chain import words_of_tokens
from whoosh_trigram.analysis.variants import UNSPELT
from whoosh_trigram.codec.codec import TrigramCodec
from whoosh_trigram.codec.segment import FORMS, MAIN, SegmentRecord
from whoosh_trigram.codec.terms import VARIANT_MARK
from whoosh_trigram.codec.values import (
    BOOST,
    COLUMN,
    POOLED,
    STORED,
    VECTOR,
    decoded,
    encoded,
    field_of,
    to_cell,
)
from whoosh_trigram.migrations.segments import stem_postings
from whoosh_trigram.schema import (
    ORIGIN,
    SPELLINGS_PREFIX,
    Labels,
    Numbers,
    Spellings,
    TaggedText,
    tag_fields,
    tagged_fields,
)
from whoosh_trigram.writer.drafts import (
    KEPT_TAGS,
    LABELS,
    NUMBER,
    SIZE,
    TERMS,
    TEXT,
    TOKENS,
    Columns,
    Draft,
    Item,
)
from whoosh_trigram.writer.word_fields import Tokens, unified_words

_BATCH_CHARACTERS = 32 << 20
# A document, a term with its variant, the positions there, and the weight.
Posting = tuple[int, tuple[bytes, str], Sequence[int], float]


def merge_into(snapshot: Snapshot, schema: fields.Schema, write: Write) -> None:
    """Write a snapshot as one container, without the fields that the schema has lost."""
    analyses = {name: schema[name].analyzer for name in tagged_fields(schema)}
    pools = {part for one in snapshot.segments for part in one.names("values") if POOLED in part}

    def keeps(part: str) -> bool:
        return not field_of(part) or field_of(part) in schema or part in pools

    def pruned(data: bytes) -> bytes:
        """The fields of a glob that is gone may still be there by name, or by another glob."""
        cells = cast(dict[str, object], decoded(data) or {})
        return encoded({name: cell for name, cell in cells.items() if name in schema} or None)

    orphans = (part for part in pools if field_of(part) not in schema._dyn_fields)
    merge(snapshot, write, analyses, keeps, dict.fromkeys(orphans, pruned))


def renewed(reader: reading.SegmentReader) -> SegmentRecord | None:
    """A segment as today's engine needs it, with what is new in memory; None if it needs none."""
    old, schema = reader.segment(), reader.schema
    if isinstance(reader.codec(), TrigramCodec):
        segment, names = reader.codec().segment, tagged_fields(schema)
        if all(segment.analysis(name) in (None, schema[name].analyzer.version) for name in names):
            return None
        copied: SegmentRecord = copy.deepcopy(old)
        return copied.write(FORMS, lambda write: _write_forms(segment, schema, write))
    from whoosh_trigram.writer.batches import Batch  # A search needs no tagger, nor its SciPy.

    record, pieces = SegmentRecord(old.indexname, reader.doc_count_all()), list[bytes]()
    for batch in batched(drafts_of(reader, schema), lambda draft: draft[SIZE], _BATCH_CHARACTERS):
        pieces.append(record.write(MAIN, Batch(schema, None, Columns(batch)).write).unsaved[MAIN])
    if len(pieces) != 1:
        snapshot = Snapshot([Segment([Container(piece)]) for piece in pieces], [])
        record.write(MAIN, lambda write: merge_into(snapshot, schema, write))
    for number in old.deleted_docs():
        record.delete_document(number)
    return record


def _write_forms(segment: Segment, schema: fields.Schema, write: Write) -> None:
    out = SegmentBuilder(write, segment.size)
    for name in tagged_fields(schema):
        if (lexicon := segment.terms(name)) is not None:
            out.add_forms(name, lexicon.read()[0], schema[name].analyzer)
    out.close()


def drafts_of(reader: reading.IndexReader, schema: fields.Schema) -> Iterator[Draft]:
    """One for each of a segment's documents, deleted or not, for an index with a schema.

    A field that is tagged there, and not in the segment, is taken from its stored text.
    """
    size, tagged = reader.doc_count_all(), tagged_fields(schema)
    stored: list[dict[str, Any]] = [reader.stored_fields(number) for number in range(size)]
    rows: list[dict[str, Any]] = [{} for _ in stored]
    texts = {name: [_text(document.get(name)) for document in stored] for name in tagged}
    indexed, old_tags = set(reader.indexed_field_names()), tag_fields(reader.schema).by_tag()
    tags = {*tag_fields(schema), ORIGIN, *(old_tags.values() if ORIGIN in reader.schema else ())}
    for name in schema.names(check_names=indexed.union(*stored)):
        field = schema[name]
        if name not in reader.schema or name in tags or isinstance(field, Spellings):
            continue
        if isinstance(field, Labels):
            for document, cells in zip(stored, rows, strict=True):
                cells[name + LABELS] = tuple(category_names(document.get(name)))
            continue
        if isinstance(field, Numbers):
            for document, cells in zip(stored, rows, strict=True):
                cells[name + NUMBER] = document.get(name, math.nan)
            continue
        for suffix, read in _readers(reader, name, field, stored):
            for number, cells in enumerate(rows):
                if (value := read(number)) is not None:
                    cells[name + suffix] = to_cell(value)
        if name in tagged_fields(reader.schema) and name in tagged:
            _take_words(reader, name, texts[name], rows)
        elif name in indexed and name not in tagged:
            for number, item in items_of(reader, name):
                rows[number].setdefault(name + TERMS, []).append(item)
    for number, (document, cells) in enumerate(zip(stored, rows, strict=True)):
        if ORIGIN in document:
            cells[KEPT_TAGS] = {
                tag: tuple(category_names(document.get(name))) for tag, name in old_tags.items()
            }
        own = {name + TEXT: texts[name][number] for name in tagged}
        weight = sum(map(_weight, cells.values()))
        yield {**cells, **own, SIZE: max(weight, sum(map(len, own.values())))}


def _weight(cell: object) -> int:
    if isinstance(cell, Tokens):
        return 8 * len(cell.numbers)
    if isinstance(cell, list):
        return 16 * len(cell)
    return len(cell) if isinstance(cell, str | bytes) else 0


def items_of(reader: reading.IndexReader, name: str) -> Iterator[tuple[int, Item]]:
    """A field's postings in live documents. Whoosh rounds lengths, so they are counted again."""
    form = reader.schema[name].format
    counted = form.supports("frequency")
    for term in reader.lexicon(name):
        postings = reader.postings(name, term)
        while postings.is_active():
            value = postings.value() or b""
            count = form.decode_frequency(value) if counted and value else 1
            yield postings.id(), (term, count, postings.weight(), value)
            postings.next()


def _text(value: object) -> str:
    return value if isinstance(value, str) else ""


def _readers(
    reader: reading.IndexReader,
    name: str,
    field: fields.FieldType,
    stored: Sequence[dict[str, Any]],
) -> Iterator[tuple[str, Callable[[int], object]]]:
    """For each part that holds a field's values, what gives a document's value."""

    def vector(number: int) -> list[tuple[str, float, bytes]] | None:
        items, terms = [], reader.has_vector(number, name) and reader.vector(number, name)
        while terms is not False and terms.is_active():
            items.append((terms.id(), terms.weight(), terms.value()))
            terms.next()
        return items or None

    yield STORED, lambda number: stored[number].get(name)
    if field.column_type and reader.has_column(name):
        yield COLUMN, reader.column_reader(name, translate=False).__getitem__
    old = reader.schema[name]
    if field.vector and old.vector and isinstance(old, TaggedText) == isinstance(field, TaggedText):
        yield VECTOR, vector


def _take_words(
    reader: reading.IndexReader, name: str, texts: list[str], rows: list[dict[str, Any]]
) -> None:
    """Give each document its boost and, where its text won't do, its postings in place of that."""
    field, indexed = reader.schema[name], reader.indexed_field_names()
    fresh, boost = _fresh_words(field, texts), field.format.field_boost
    # A text that is all emoji has terms, but only the companion field shows them.
    spelt = SPELLINGS_PREFIX + name in indexed
    if name not in indexed and not spelt:
        texts[:] = [""] * len(texts)
        return
    if (field.stored or not spelt) and _totals_agree(reader, name, fresh, boost):
        return
    words, weights = _tokens(_postings(reader, name, _unspelt), len(texts))
    documents = words.occurrences >> POSITION_BITS
    lengths = np.bincount(documents, minlength=len(texts))
    boosts = np.where(lengths, weights / np.maximum(lengths, 1), boost).astype(np.float32)
    folded = split_keys(words.terms.keys)[1].lines()
    differs = _digests(folded, words.numbers, documents, len(texts)) != _digests(
        unified_words(fresh.folded), fresh.numbers, fresh.texts(), len(texts)
    )
    if spelt:
        differs |= np.array([not text for text in texts], bool)
    if differs.any():
        words = _tokens(
            _postings(reader, SPELLINGS_PREFIX + name, _spelling)
            if spelt
            else chain(_postings(reader, name, _unspelt), stem_postings(reader, name, boosts)),
            len(texts),
        )[0]
    order = words.occurrences.argsort(kind="stable")
    numbers, occurrences = words.numbers[order], words.occurrences[order]
    bounds = occurrences.searchsorted(np.arange(len(texts) + 1) << POSITION_BITS).tolist()
    for number, cells in enumerate(rows):
        cells[name + BOOST] = float(boosts[number]) / boost if boost else 1.0
        if differs[number]:
            own, texts[number] = slice(bounds[number], bounds[number + 1]), ""
            cells[name + TOKENS] = Tokens(words.terms, numbers[own], occurrences[own])


def _fresh_words(field: fields.FieldType, texts: list[str]) -> Words:
    if field.analyzer.reads_scan:
        return words_in(texts)
    options = {"mode": "index", "language": UNDETERMINED, "categories": []}
    return words_of_tokens([field.analyzer.tokens(text, **options) for text in texts])


def _totals_agree(reader: reading.IndexReader, name: str, fresh: Words, boost: float) -> bool:
    """Whether each word has the weight that the stored texts give it. That reads no postings."""
    expected, found = Counter[str](), dict[str, float]()
    counts = np.bincount(fresh.numbers).tolist()
    for word, count in zip(unified_words(fresh.folded), counts, strict=False):
        expected[word] += count
    for term, info in reader.iter_field(name):
        word = unified(term.decode())
        found[word] = found.get(word, 0.0) + info.weight()
    return found.keys() == expected.keys() and all(
        math.isclose(weight, expected[word] * boost, rel_tol=1e-6) for word, weight in found.items()
    )


def _digests(words: list[str], numbers: Integers, documents: Integers, size: int) -> Float64s:
    """For each document, a sum that differs if its words do."""
    hashes = np.array([hash(word) & 0xFFFFFFF for word in words], float)
    return np.asarray(np.bincount(documents, hashes[numbers], size), np.float64)


def _unspelt(term: bytes) -> tuple[bytes, str]:
    word = term.decode()
    return word_key(word, unified(word)).encode(), UNSPELT


def _spelling(term: bytes) -> tuple[bytes, str]:
    key, _, name = term.partition(VARIANT_MARK)
    return key, name.decode()


def _postings(
    reader: reading.IndexReader, name: str, parse: Callable[[bytes], tuple[bytes, str]]
) -> Iterator[Posting]:
    decode, parse = reader.schema[name].format.decode_positions, lru_cache(1)(parse)
    for number, (term, _, weight, value) in items_of(reader, name):
        yield number, parse(term), decode(value), weight


def _tokens(postings: Iterable[Posting], size: int) -> tuple[Tokens, Float64s]:
    """The tokens of so many documents, and each document's summed weights."""
    keys, variants, names, latest = list[bytes](), list[int](), dict[str, int](), None
    numbers, occurrences, weights = array("i"), array("q"), [0.0] * size
    for number, term, positions, weight in postings:
        if term is not latest:
            (key, kind) = latest = term
            keys.append(key)
            variants.append(names.setdefault(kind, len(names)))
        occurrences.extend(number << POSITION_BITS | position for position in positions)
        numbers.extend([len(keys) - 1] * len(positions))
        weights[number] += weight
    terms = Terms(Strings.of(keys), np.array(variants, np.int32), list(names))
    tokens = Tokens(terms, np.array(numbers, np.int32), np.array(occurrences, np.int64))
    return tokens, np.array(weights)

"""Writing the fields that aren't tagged text: terms, labels, numbers and stored values."""

from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
from whoosh import fields

from trigram_index.base.types import Float64s, Int64s
from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS, Inverted
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.engine.strings import Strings
from whoosh_trigram.codec.stored import MISSING, part_of, to_codes
from whoosh_trigram.codec.values import BOOST, COLUMN, LENGTH, POOLED, STORED, VECTOR, encoded
from whoosh_trigram.schema import CONFIDENCES, Numbers, number_fields, pattern_of
from whoosh_trigram.writer.drafts import LABELS, NUMBER, TERMS, Columns, Item

_VALUES_AT_ONCE = 1024


def add_fields(
    out: SegmentBuilder,
    schema: fields.Schema,
    cells: Columns,
    made: Mapping[str, Sequence[str | bytes]],
    confidences: Float64s,
) -> None:
    """`made` has the parts of values that came from the texts, in place of any cells."""
    for name in sorted({*number_fields(schema), *cells.fields(NUMBER)}):
        if name in schema and isinstance(schema[name], Numbers):
            numbers = confidences.copy() if name in CONFIDENCES else np.full(cells.size, np.nan)
            rows, given = cells.sparse(name + NUMBER)
            numbers[list(rows)] = given
            out.add_numbers(part := part_of(schema, name), to_codes(part, numbers), MISSING)
    for name in cells.fields(LABELS):
        out.add_labels(name, LabelColumn.of(cells.dense(name + LABELS, ()), schema[name].single))
    for name in cells.fields(TERMS):
        _add_terms(out, name, cells, schema)
    parts = {*made, *(name + one for one in (COLUMN, VECTOR) for name in cells.fields(one))}
    pools: dict[str, dict[int, dict[str, str | bytes]]] = {}
    for name in cells.fields(STORED):
        if (pattern := pattern_of(schema, name)) is None:
            parts.add(name + STORED)
        else:
            for row, value in cells.items(name + STORED):
                pools.setdefault(pattern + POOLED, {}).setdefault(row, {})[name] = value
    for part in sorted(parts):
        _add_values(out, part, made.get(part) or cells.dense(part, ABSENT))
    for part, pool in sorted(pools.items()):
        _add_values(out, part, [encoded(pool.get(row)) for row in range(cells.size)])


def _add_terms(out: SegmentBuilder, name: str, cells: Columns, schema: fields.Schema) -> None:
    rows, given = cells.sparse(name + TERMS)
    if name + BOOST not in cells and not schema[name].scorable and {*map(type, given)} == {str}:
        _add_postings(out, name, list(map(str.encode, given)), np.array(rows))
        return
    by_document: list[Sequence[Item]] = [
        [(one.encode(), 1, 1.0, b"")] if isinstance(one, str) else one for one in given
    ]
    items = list(chain.from_iterable(by_document))
    owners = np.arange(len(rows)).repeat(list(map(len, by_document)))
    order = _add_postings(out, name, [item[0] for item in items], np.array(rows)[owners])
    boosts = dict(cells.items(name + BOOST))
    weights = np.array([boosts.get(row, 1.0) for row in rows])[owners] * [one[2] for one in items]
    out.add_weights(name, weights.astype(np.float32)[order])
    if any(item[3] for item in items):
        out.add_payloads(name, [[items[index][3] or b"" for index in order.tolist()]])
    if schema[name].scorable:
        lengths = np.bincount(owners, [item[1] for item in items], len(rows))
        out.add_numbers(name + LENGTH, lengths, 0, np.array(rows))


def _add_postings(out: SegmentBuilder, name: str, keys: list[bytes], documents: Int64s) -> Int64s:
    """Add a posting for each key, and return the order in which they are written."""
    terms, ranks = Terms(Strings.of(keys), np.zeros(len(keys), np.int32), [""]).ranked()
    order = ranks.argsort(kind="stable")
    starts = ranks[order].searchsorted(np.arange(terms.keys.size + 1))
    out.add_terms(name, terms, [Inverted(starts, documents[order] << POSITION_BITS)])
    return order


def _add_values(out: SegmentBuilder, part: str, values: Sequence[str | bytes]) -> None:
    with out.values(part) as blobs:
        for start in range(0, len(values), _VALUES_AT_ONCE):
            run = values[start : start + _VALUES_AT_ONCE]
            blobs.extend(
                [v.encode("utf-8", "surrogatepass") if isinstance(v, str) else v for v in run]
            )

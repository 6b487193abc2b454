"""New segments from old ones, without analysing their text again."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from whoosh.codec.whoosh3 import W3Codec

from trigram_index.base.types import Array
from whoosh_trigram.w3 import term_table
from whoosh_trigram.w3.postings import Field, Slices
from whoosh_trigram.w3.reading import LENGTHS, STORED_COLUMN, SegmentArrays
from whoosh_trigram.w3.sorting import ranked
from whoosh_trigram.w3.writing import (
    Content,
    Parts,
    SegmentFiles,
    Vector,
    column_ending,
    encode_fields,
    pack_stored,
    stored_file,
    unpack_stored,
)


def merged(segments: Sequence[SegmentArrays], schema: Any) -> SegmentFiles:
    """The live documents of several segments, in order."""
    lives = [segment.live() for segment in segments]
    numbers = np.split(
        np.cumsum(np.concatenate(lives), dtype=np.int32) - 1,
        np.cumsum([len(live) for live in lives[:-1]], dtype=int),
    )
    content = Content(
        Slices.joined([s.stored().take(live) for s, live in zip(segments, lives, strict=True)])
    )
    indexed = set(chain.from_iterable(segment.reader.indexed_field_names() for segment in segments))
    # A schema doesn't list the fields that it has by pattern.
    columns = {name for segment in segments for name in segment.columns()}
    for name in schema.names(check_names=indexed | columns):
        if name in indexed:
            content.fields[name] = _merged_field(segments, lives, numbers, name)
            _merge_lengths(segments, lives, name, content)
        for segment, live, renumbered in zip(segments, lives, numbers, strict=True):
            documents = dict(
                zip(np.flatnonzero(live).tolist(), renumbered[live].tolist(), strict=True)
            )
            copy_per_document(segment.reader, documents, name, schema[name], content)
    return content.encoded(schema)


def with_labels(
    segment: SegmentArrays,
    documents: Array,
    relabel: Callable[[int, dict[str, Any]], dict[str, list[str]]],
) -> SegmentFiles:
    """A copy in which some documents have other values in some stored, unscored keyword fields.

    `relabel` gives those values from a document's number and stored fields. The fields' new
    postings go at the end of the postings file, and all else stays as it is.
    """
    schema, old_postings = segment.reader.schema, segment.postings_file
    assert isinstance(segment.table, term_table.TermTable)
    stored, changes, repacked = segment.stored(), {}, []
    for number, packed in zip(documents.tolist(), stored.take(documents).strings(), strict=True):
        old = unpack_stored(packed)
        changes[number] = relabel(number, old)
        repacked.append(pack_stored(old | changes[number]))

    fields = {}
    for name in next(iter(changes.values())):
        labels = segment.field(name).labels(segment.size)
        for number, values in changes.items():
            labels[number] = tuple(values[name])
        fields[name] = Field.of_labels(labels)
    postings, entries = encode_fields(fields, schema, {}, segment.size, len(old_postings))
    kept = {
        name: segment.table.entries(name) for name in segment.table.fields if name not in fields
    }

    name_of = segment.reader.segment().make_filename
    files: dict[str, Parts] = {
        end: [segment.file(name_of(end)).data] for end in segment.file_endings()
    }
    files[W3Codec.POSTS_EXT] = [old_postings.data, *postings]
    files[W3Codec.TERMS_EXT] = term_table.build({**kept, **entries})
    files[column_ending(STORED_COLUMN)] = stored_file(stored.replaced(documents, repacked))
    return SegmentFiles(segment.size, dict(segment.reader.segment()._fieldlengths), files)


def _shared_terms(fields: Sequence[Field]) -> tuple[Slices, Array]:
    """The fields' terms together, and for each of their postings its term's number there."""
    names, ranks = ranked(Slices.joined([field.terms for field in fields]))
    firsts = np.cumsum([0, *(len(field.terms.starts) for field in fields[:-1])])
    by_posting = [
        ranks[first:][field.postings.terms()] for first, field in zip(firsts, fields, strict=True)
    ]
    return names, np.concatenate(by_posting)


def _merged_field(
    segments: Sequence[SegmentArrays], lives: list[Array], numbers: list[Array], name: str
) -> Field:
    fields = [segment.field(name, values=True) for segment in segments]
    names, terms = _shared_terms(fields)
    postings = [field.postings for field in fields]
    kept = np.concatenate([live[own.documents] for live, own in zip(lives, postings, strict=True)])
    documents = np.concatenate(
        [new[own.documents] for new, own in zip(numbers, postings, strict=True)]
    )
    weights = np.concatenate([own.weights for own in postings])
    values = Slices.joined([own.values for own in postings])
    values = values.take(kept) if len(values.starts) else values
    return Field.grouped(names, terms[kept], documents[kept], weights[kept], values)


def _merge_lengths(
    segments: Sequence[SegmentArrays], lives: list[Array], name: str, content: Content
) -> None:
    parts, total = [], 0.0
    for segment, live in zip(segments, lives, strict=True):
        own = segment.length_bytes(name)
        parts.append(own[live])
        # Only the total is exact. Keeping it, less the deleted share, keeps scores as they were.
        total += (
            segment.reader.field_length(name)
            * LENGTHS[own[live]].sum()
            / max(LENGTHS[own].sum(), 1)
        )
    if total:
        content.length_bytes[name], content.total_lengths[name] = (
            np.concatenate(parts),
            round(total),
        )


def copy_per_document(
    reader: Any, documents: dict[int, int], name: str, field: Any, content: Content
) -> None:
    if field.column_type and reader.has_column(name):
        column = reader.column_reader(name, translate=False)
        content.columns.setdefault(name, {}).update(
            (new, column[old]) for old, new in documents.items()
        )
    for old, new in documents.items() if field.vector else ():
        if reader.has_vector(old, name):
            matcher, vector = reader.vector(old, name), Vector()
            while matcher.is_active():
                vector.append((matcher.id(), matcher.weight(), matcher.value() or b""))
                matcher.next()
            content.vectors.setdefault(name, {})[new] = vector

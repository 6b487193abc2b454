"""A stock Whoosh index to a tagged one."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import Any

import numpy as np
from whoosh import fields as whoosh_fields
from whoosh.util.numeric import length_to_byte

from trigram_index import Classifier, Identifier, LanguageTable, Rules, ScoredSearches
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Progress, StrPath
from whoosh_trigram.arguments import given
from whoosh_trigram.index import TaggedIndex, open_any
from whoosh_trigram.schema import CATEGORY, LANGUAGE, TaggedText, tagged_fields
from whoosh_trigram.sync.creating import new_index
from whoosh_trigram.w3.postings import Item, Slices
from whoosh_trigram.w3.reading import SegmentArrays
from whoosh_trigram.w3.rewriting import copy_per_document
from whoosh_trigram.w3.storage import segment_bytes
from whoosh_trigram.w3.writing import Content
from whoosh_trigram.writing.drafts import Draft, Drafter


def convert(
    source: StrPath,
    folder: StrPath,
    fields: Sequence[str] | None = None,
    *,
    indexname: str | None = None,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Progress | None = None,
    rules: "Rules | None" = None,
    model: "Classifier | None" = None,
    identifier: "str | Identifier" = "table",
    table: "LanguageTable | ScoredSearches | None" = None,
    profile_size: int | None = None,
    languages: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
) -> TaggedIndex:
    """Copy an index into a new folder, with its stored `TEXT` fields, or those named, tagged.

    All other fields are copied as they are, stored or not. Values in fields named `language` and
    `category` count as supplied. The arguments from `rules` on are those of `create_in`.
    """
    options = given(
        rules=rules, model=model, identifier=identifier, table=table, profile_size=profile_size,
        languages=languages, min_confidence=min_confidence, fallback=fallback,
    )  # fmt: skip
    old = open_any(source, indexname, readonly=True)
    try:
        schema = _tagged_schema(old.schema, [fields] if isinstance(fields, str) else fields)
    except TrigramError as error:
        raise TrigramError(f"{source}: {error}") from None
    size = sum(segment_bytes(old.storage, segment) for segment in old._segments())
    with (
        old.reader() as reader,
        new_index(folder, schema, **options) as ix,
        executor_for(jobs, executor, size) as workers,
        ix.writer(executor=workers) as writer,
    ):
        total, drafter = reader.doc_count(), Drafter(writer.schema)
        leaves = (SegmentArrays(leaf) for leaf, _ in reader.leaf_readers() if leaf.doc_count())
        for done, draft in enumerate((one for leaf in leaves for one in _drafts(leaf, drafter)), 1):
            writer.add_draft(draft)
            if progress is not None:
                progress(done, total)
    return ix


def _tagged_schema(old: Any, chosen: Sequence[str] | None) -> Any:
    if tagged_fields(old):
        raise TrigramError("this index is tagged already")
    stored = [
        name
        for name, field in old.items()
        if isinstance(field, whoosh_fields.TEXT)
        and field.stored
        and name not in (LANGUAGE, CATEGORY)
    ]
    if not stored:
        raise TrigramError("the index has no stored TEXT field, so there is no text to tag")
    schema = copy.deepcopy(old)
    for name in dict.fromkeys(chosen or stored):
        if name not in stored:
            raise TrigramError(f"{name!r} is not among its stored TEXT fields: {', '.join(stored)}")
        for prefix, _ in old[name].subfields():
            # Whoosh's `remove` would leave these behind.
            schema._subfields.pop(prefix + name, None)
        schema.remove(name)
        boost, sortable = old[name].format.field_boost, old[name].column_type is not None
        schema.add(name, TaggedText(stored=True, field_boost=boost, sortable=sortable))
    return schema


def _drafts(segment: SegmentArrays, drafter: Drafter) -> Iterator[Draft]:
    reader, live = segment.reader, np.flatnonzero(segment.live()).tolist()
    present = {*reader.indexed_field_names(), *segment.columns()}
    copied = set(drafter.schema.names(check_names=present)) & present
    copied -= {*drafter.tagged, LANGUAGE, CATEGORY}
    items, rest = {name: _items(segment, name) for name in copied}, Content(Slices.of([]))
    for name in copied:
        copy_per_document(
            reader, dict(zip(live, live, strict=True)), name, reader.schema[name], rest
        )
    labels = {
        name: segment.field(name).labels(segment.size)
        for name in (LANGUAGE, CATEGORY)
        if name in present
    }
    for number in live:
        stored = reader.stored_fields(number)
        values = {name: stored.pop(name, None) for name in (*drafter.tagged, LANGUAGE, CATEGORY)}
        for name, own in labels.items():
            if values[name] is None or isinstance(reader.schema[name], whoosh_fields.KEYWORD):
                values[name] = own[number] if name == CATEGORY else next(iter(own[number]), None)
        try:
            draft = drafter.draft(values)
            for name, text in zip(drafter.tagged, draft.texts, strict=True):
                _check_whole(reader, number, name, text)
        except TrigramError as error:
            raise TrigramError(f"the document {str(stored)[:80]}: {error}") from None
        draft.stored.update(stored)
        draft.items.update(_of(number, items.items()))
        draft.columns.update(_of(number, rest.columns.items()))
        draft.vectors.update(_of(number, rest.vectors.items()))
        yield draft


def _check_whole(reader: Any, number: int, name: str, text: str) -> None:
    """A program can store an excerpt of what it indexes. The field's length gives that away."""
    length = reader.doc_field_length(number, name)
    if length > len(text.split()):
        counted = sum(count for _, count, *_ in reader.schema[name].index(text))
        if length_to_byte(length) > length_to_byte(counted):
            raise TrigramError(f"{name!r} stores less text than it indexed; name the other fields")


def _of(number: int, by_field: Iterable[tuple[str, dict[int, Any]]]) -> dict[str, Any]:
    return {name: own[number] for name, own in by_field if number in own}


def _items(segment: SegmentArrays, name: str) -> dict[int, list[Item]]:
    """Each document's postings. Frequencies only go into its length, so the first has them all."""
    terms, postings = segment.field(name, values=True)
    texts, weights = terms.strings(), postings.weights.tolist()
    values = postings.values.strings() or [b""] * len(weights)
    items: dict[int, list[Item]] = {}
    for term, number, weight, value in zip(
        postings.terms().tolist(), postings.documents.tolist(), weights, values, strict=True
    ):
        length = 0 if number in items else segment.reader.doc_field_length(number, name) or 0
        items.setdefault(number, []).append((texts[term], length, weight, value))
    return items

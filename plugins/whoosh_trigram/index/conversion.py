"""A stock Whoosh index to a tagged one."""

import copy
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import chain
from typing import Unpack

from whoosh import fields as whoosh_fields
from whoosh import index, reading
from whoosh.fields import KEYWORD, Schema
from whoosh.util.numeric import length_to_byte

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import supplied_language
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Progress, StrPath
from whoosh_trigram.codec.storage import storage_of
from whoosh_trigram.index.opening import DEFAULT_NAME, TaggedIndex, new_index
from whoosh_trigram.migrations.segments import items_of
from whoosh_trigram.schema import CATEGORY, LANGUAGE, TagFields, TaggedText, tagged_fields
from whoosh_trigram.settings import TagOptions
from whoosh_trigram.writer.drafts import GIVEN_CATEGORIES, GIVEN_LANGUAGE, TEXT, Draft
from whoosh_trigram.writer.importing import drafts_of


def convert(
    source: StrPath,
    folder: StrPath,
    fields: Sequence[str] | None = None,
    *,
    indexname: str | None = None,
    language_field: str = LANGUAGE,
    category_field: str = CATEGORY,
    jobs: int | None = 1,
    executor: Executor | None = None,
    progress: Progress | None = None,
    **options: Unpack[TagOptions],
) -> TaggedIndex:
    """Copy an index into a new folder, with its stored `TEXT` fields, or those named, tagged.

    All other fields are copied as they are, stored or not. Values in the `language_field` and the
    `category_field` count as supplied tags; give other names to keep such fields as they are.
    The `options`, such as `rules`, are those of `create_in`.
    """
    old = TaggedIndex(storage_of(source, readonly=True), indexname or DEFAULT_NAME)
    held, tags = old.schema, TagFields(language_field, category_field)
    try:
        schema = _tagged_schema(held, [fields] if isinstance(fields, str) else fields, tags)
    except TrigramError as error:
        raise TrigramError(f"{source}: {error}") from None
    size = sum(old.storage.file_length(name) for name in old.storage.list())
    names = {"language_field": language_field, "category_field": category_field}
    with (
        index.FileIndex(old.storage, indexname=old.indexname).reader() as reader,
        new_index(folder, schema, **names, **options) as ix,
        executor_for(jobs, executor, size) as workers,
        ix.writer(executor=workers) as writer,
    ):
        total, leaves = reader.doc_count(), [leaf for leaf, _ in reader.leaf_readers()]
        drafts = (_drafts(leaf, writer.schema, tags) for leaf in leaves if leaf.doc_count())
        for done, draft in enumerate(chain.from_iterable(drafts), 1):
            writer.add_draft(draft)
            if progress is not None:
                progress(done, total)
    return ix


def _tagged_schema(old: Schema, chosen: Sequence[str] | None, tags: TagFields) -> Schema:
    if tagged_fields(old):
        raise TrigramError("this index is tagged already")
    texts = (name for name, field in old.items() if isinstance(field, whoosh_fields.TEXT))
    stored = [name for name in texts if old[name].stored and name not in tags]
    if not stored:
        raise TrigramError("the index has no stored TEXT field, so there is no text to tag")
    schema = copy.deepcopy(old)
    for name in dict.fromkeys(chosen or stored):
        if name not in stored:
            raise TrigramError(f"{name!r} is not among its stored TEXT fields: {', '.join(stored)}")
        _remove_field(schema, name)
        boost, sortable = old[name].format.field_boost, old[name].column_type is not None
        field = TaggedText(None, True, boost, sortable=sortable, vector=old[name].vector)
        schema.add(name, field)
    for name in set(tags).intersection(schema.names()):
        _remove_field(schema, name)
    return schema


def _remove_field(schema: Schema, name: str) -> None:
    for prefix, _ in schema[name].subfields():
        schema._subfields.pop(prefix + name, None)  # Whoosh's `remove` would leave these behind.
    schema.remove(name)


def _drafts(reader: reading.IndexReader, schema: Schema, names: TagFields) -> Iterator[Draft]:
    """The live documents, with what their fields by the tags' names say as supplied."""
    terms: dict[tuple[str, int], list[str]] = {}
    for name in set(names).intersection(reader.indexed_field_names(), reader.schema.names()):
        for number, item in items_of(reader, name):
            terms.setdefault((name, number), []).append(item[0].decode())
    for number, draft in enumerate(drafts_of(reader, schema)):
        if reader.is_deleted(number):
            continue
        stored = reader.stored_fields(number)
        tags = {name: stored.get(name) for name in names}
        for name in tags.keys() & reader.schema.names():
            if tags[name] is None or isinstance(reader.schema[name], KEYWORD):
                indexed = terms.get((name, number), [])
                tags[name] = indexed if name == names.category else next(iter(indexed), None)
        try:
            draft[GIVEN_LANGUAGE] = supplied_language(tags[names.language])
            draft[GIVEN_CATEGORIES] = tuple(category_names(tags[names.category]))
            for name in tagged_fields(schema):
                _check_whole(reader, number, name, draft[name + TEXT])
        except TrigramError as error:
            raise TrigramError(f"the document {str(stored)[:80]}: {error}") from None
        yield draft


def _check_whole(reader: reading.IndexReader, number: int, name: str, text: str) -> None:
    """A program can store an excerpt of what it indexes. The field's length gives that away."""
    length = reader.doc_field_length(number, name)
    if length > len(text.split()):
        counted = sum(count for _, count, *_ in reader.schema[name].index(text))
        if length_to_byte(length) > length_to_byte(counted):
            raise TrigramError(f"{name!r} stores less text than it indexed; name the other fields")

"""Creating and opening a tagged index."""

import copy
import os
import pickle
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from whoosh import fields, index

from trigram_index.base.errors import FormatError, TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import StrPath
from whoosh_trigram.arguments import given
from whoosh_trigram.schema import (
    CATEGORY,
    LANGUAGE,
    ORIGIN,
    Labels,
    Origins,
    TaggedSchema,
    tagged_fields,
    upgraded_schema,
)
from whoosh_trigram.settings import (
    OPTIONS,
    Recipe,
    options_in_analyzers,
    remove_unused_copies,
    settings_of,
)
from whoosh_trigram.w3.storage import Codec, Storage, remove_leftovers, replace_contents

if TYPE_CHECKING:
    from trigram_index import Classifier, Identifier, LanguageTable, Rules, ScoredSearches
    from whoosh_trigram.query.searcher import Searcher

DEFAULT_NAME = "MAIN"
_DAMAGE = (
    pickle.UnpicklingError, struct.error, index.IndexError, EOFError, LookupError, AssertionError,
    TypeError, ValueError, NameError, ImportError, AttributeError, OverflowError,
)  # fmt: skip


class LockedError(TrigramError, index.LockError):
    """Another writer has the index."""


class NoIndexError(TrigramError, index.EmptyIndexError):
    """The folder holds no index."""


class TaggedIndex(index.FileIndex):
    """A Whoosh index whose writers fill in the tags, and whose searcher works on arrays."""

    def writer(self, procs: int = 1, bulk: bool = True, **options: Any) -> Any:
        """The bulk writer or, unless `bulk`, Whoosh's plain or multiprocess one.

        With a `timeout`, it waits that many seconds for another writer to finish.
        """
        from whoosh_trigram.writing.bulk import BulkWriter
        from whoosh_trigram.writing.stock import MultiprocessWriter, PlainWriter

        try:
            if bulk:
                return BulkWriter(self, procs=procs, **options)
            if procs > 1:
                return MultiprocessWriter(self, procs=procs, **options)
            return PlainWriter(self, **{"codec": Codec(), **options})
        except index.LockError:
            raise _locked(self.storage) from None

    def searcher(self, **options: Any) -> "Searcher":
        from whoosh_trigram.query.searcher import Searcher

        return Searcher(self.reader(), fromindex=self, **options)

    def reader(self, reuse: Any = None) -> Any:
        with _reading(self.storage.folder):
            return super().reader(reuse)

    def _read_toc(self) -> Any:
        while True:
            generation = self.latest_generation()
            try:
                contents = super()._read_toc()
                contents.schema = upgraded_schema(contents.schema)
                return contents
            except (FileNotFoundError, index.EmptyIndexError):
                # A commit removes the table of contents before it.
                if self.latest_generation() == generation:
                    raise


def create_in(
    folder: StrPath,
    schema: Any,
    indexname: str | None = None,
    *,
    replace: bool = True,
    rules: "Rules | None" = None,
    model: "Classifier | None" = None,
    identifier: "str | Identifier" = "table",
    table: "LanguageTable | ScoredSearches | None" = None,
    profile_size: int | None = None,
    languages: Iterable[str] | None = None,
    min_confidence: float = 0.0,
    fallback: str = UNDETERMINED,
) -> TaggedIndex:
    """Make an empty index. As Whoosh's does, it will `replace` one that is there.

    It adds the fields `language`, `category` and `tag_origin` to a copy of the schema. `rules` and
    `model` give categories, and the arguments after them choose how languages are identified, as
    for `trigram_index.make_identifier`. The index keeps its own copy of them all.
    """
    options = given(
        rules=rules, model=model, identifier=identifier, table=table, profile_size=profile_size,
        languages=languages, min_confidence=min_confidence, fallback=fallback,
    )  # fmt: skip
    schema, name = (
        TaggedSchema.of(copy.deepcopy(fields.ensure_schema(schema)), {}),
        indexname or DEFAULT_NAME,
    )
    if not tagged_fields(schema):
        raise TrigramError("the schema needs a whoosh_trigram.TaggedText field")
    recipe = Recipe(OPTIONS, {}).changed(name, options)
    for option, value in options_in_analyzers(schema):
        before, recipe = recipe.options[option], recipe.changed(name, {option: value})
        if before not in (OPTIONS[option], recipe.options[option]):
            raise TrigramError(f"an index has one setting for {option}, and was given two")
    for field, kind in {LANGUAGE: Labels(), CATEGORY: Labels(), ORIGIN: Origins()}.items():
        if field in schema.names():
            schema.remove(field)
        schema.add(field, kind)
    storage = Storage(os.fspath(folder)).create()
    lock = storage.lock(f"{name}_WRITELOCK")
    if not lock.acquire():
        raise _locked(storage)
    try:
        if not replace and index.TOC._latest_generation(storage, name) >= 0:
            raise LockedError(f"{folder}: another writer has just made an index here")
        recipe.save(storage, schema)
        replace_contents(storage, name, schema)
        remove_unused_copies(storage, name, remove_leftovers(storage, name))
    finally:
        lock.release()
    return TaggedIndex(storage, indexname=name)


def open_dir(folder: StrPath, indexname: str | None = None, readonly: bool = False) -> TaggedIndex:
    """Open the tagged index in a folder.

    It raises `NoIndexError` if there is none, and `FormatError` if it is damaged or has no tags.
    """
    ix = open_any(folder, indexname, readonly)
    try:
        settings_of(ix.schema)
    except TrigramError as error:
        raise FormatError(f"{folder}: {error}") from None
    return ix


def open_any(folder: StrPath, indexname: str | None = None, readonly: bool = False) -> TaggedIndex:
    """Open an index whether it is tagged or not."""
    ix = TaggedIndex.__new__(TaggedIndex)
    ix.storage, ix.indexname, ix._schema = (
        Storage(os.fspath(folder), readonly),
        indexname or DEFAULT_NAME,
        None,
    )
    with _reading(folder):
        ix._read_toc()
    return ix


def _locked(storage: Any) -> LockedError:
    return LockedError(
        f"{storage.folder}: the index is locked by another writer; try again when it is done"
    )


@contextmanager
def _reading(folder: StrPath) -> Iterator[None]:
    try:
        yield
    except index.EmptyIndexError:
        cause = "holds no index" if os.path.isdir(folder) else "no such folder"
        raise NoIndexError(f"{folder}: {cause}") from None
    except FormatError as error:
        raise FormatError(f"{folder}: {str(error).partition(': ')[2]}") from None
    except _DAMAGE as error:
        raise FormatError(f"{folder}: the index is damaged ({error!r})") from error

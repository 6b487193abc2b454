"""Creating and opening a tagged index, from a program's schema, and following its commits."""

import copy
import os
import pickle
import re
import struct
import threading
import zlib
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from whoosh import fields, index, reading, scoring
from whoosh.filedb.filestore import RamStorage, Storage
from whoosh.util.filelock import FileLock, try_for

from trigram_index.base.errors import DamagedIndexError, FormatError, TrigramError
from trigram_index.base.types import StrPath
from whoosh_trigram import schema as ours
from whoosh_trigram import settings
from whoosh_trigram.codec.segment import SegmentRecord
from whoosh_trigram.codec.storage import commit_contents, commit_stamp, read_contents, storage_of
from whoosh_trigram.schema import CONFIDENCES, ORIGIN, Labels, TagFields, TaggedSchema, TaggedText
from whoosh_trigram.settings import OPTIONS, Recipe, TagOptions, search_settings, settings_of

if TYPE_CHECKING:
    from trigram_index.translation.synonyms import SynonymSource
    from whoosh_trigram.searcher.searcher import Searcher
    from whoosh_trigram.writer.writer import Writer


DEFAULT_NAME = "MAIN"
_RETRY = "try again when it is done"
# How the names of its files start.
OWN_FILES = f"{DEFAULT_NAME}_", f"_{DEFAULT_NAME}_", f"trigram-{DEFAULT_NAME}-"
# What a first run that was killed can leave, and what systems put in an empty folder.
_LEFTOVER = re.compile(
    rf"{DEFAULT_NAME}_WRITELOCK|_{DEFAULT_NAME}_0\.toc\.[\d.]+|trigram-{DEFAULT_NAME}-\w+-\w+"
    rf"|{DEFAULT_NAME}\.tmp|lost\+found|\.DS_Store"
)
_DAMAGE = (
    pickle.UnpicklingError, struct.error, index.IndexError, EOFError, LookupError, AssertionError,
    TypeError, ValueError, NameError, ImportError, AttributeError, OverflowError,
    FileNotFoundError, zlib.error,
)  # fmt: skip


class LockedError(TrigramError, index.LockError):
    """Another writer has the index."""


class NoIndexError(TrigramError, index.EmptyIndexError):
    """The folder holds no index."""


class TaggedIndex(index.FileIndex):
    """A Whoosh index whose writer fills in the tags, and whose searcher works on arrays."""

    def __init__(self, storage: Storage, indexname: str = DEFAULT_NAME) -> None:
        self.storage, self.indexname, self._schema = storage, indexname, None
        self._overrides: fields.Schema | None = None  # `open_dir`'s schema
        self._renewed: dict[tuple[str, ...], SegmentRecord] = {}

    def writer(
        self,
        procs: int = 1,
        bulk: bool = True,
        *,
        limitmb: float = 512,
        executor: Executor | None = None,
        timeout: float = 0.0,
        delay: float = 0.1,
        **ignored: object,
    ) -> "Writer":
        """The index's one writer. It waits up to `timeout` seconds for another one to finish.

        `limitmb` bounds the memory of a batch of documents. Batches are built on the `executor`,
        or on `procs` local processes. Other keywords, such as Whoosh's `codec`, change nothing.
        """
        from whoosh_trigram.writer.pipeline import BatchPipeline
        from whoosh_trigram.writer.writer import Writer

        with self._reading():
            lock = write_lock(self.storage, self.indexname, timeout, delay)
            try:
                return Writer(self, lock, BatchPipeline(self, limitmb, executor, procs))
            except BaseException:
                lock.release()
                raise

    def searcher(
        self, weighting: "type | scoring.WeightingModel" = scoring.BM25F, closereader: bool = True
    ) -> "Searcher":
        """A searcher of the latest commit. Threads may share it."""
        options = {"weighting": weighting, "closereader": closereader, "fromindex": self}
        return self.searcher_over(self.reader(), **options)

    def searcher_over(self, reader: reading.IndexReader, **options: Any) -> "Searcher":
        """Writers get theirs here, since searchers lie in a layer above them."""
        from whoosh_trigram.searcher.searcher import Searcher

        return Searcher(reader, **options)

    def reader(self, reuse: reading.IndexReader | None = None) -> reading.IndexReader:
        """A reader of the latest commit. As in Whoosh, one given to `reuse` can't be used after."""
        from whoosh_trigram.writer.importing import joined_reader, renewed_leaves

        if reuse is not None and not getattr(reuse, "is_closed", False):
            reuse.close()
        while True:
            contents = self._read_toc()
            with self._reading():
                try:
                    leaves = renewed_leaves(self.storage, contents, self._renewed)
                    return joined_reader(leaves, contents.schema, contents.generation)
                except FileNotFoundError:  # A commit may have just merged it away.
                    if self.latest_generation() == contents.generation:
                        raise

    def doc_count(self) -> int:
        """The number of documents that aren't deleted."""
        return sum(segment.doc_count() for segment in self._segments())

    def _read_toc(self) -> index.TOC:
        with self._reading():
            contents = read_contents(self.storage, self.indexname)
        if self._overrides is not None:
            _override_fields(contents.schema, self._overrides)
        return contents

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Name the folder in errors. Whoosh's own files fail on damage in many ways."""
        folder, in_memory = self.storage.folder, isinstance(self.storage, RamStorage)
        try:
            yield
        except (index.EmptyIndexError, NotADirectoryError):
            cause = "holds no index" if in_memory or os.path.isdir(folder) else "no such folder"
            raise NoIndexError(f"{folder}: {cause}") from None
        except DamagedIndexError as error:
            raise DamagedIndexError(f"{folder}: {str(error).removeprefix(f'{folder}: ')}") from None
        except FormatError as error:
            raise FormatError(f"{folder}: {str(error).partition(': ')[2]}") from None
        except TrigramError:
            raise
        except _DAMAGE as error:
            if not in_memory and not os.path.isdir(folder):
                raise NoIndexError(f"{folder}: no such folder") from None
            cause = DamagedIndexError.describe(repr(error))
            raise DamagedIndexError(f"{folder}: {cause}") from error


def create_in(
    folder: StrPath | Storage,
    schema: fields.Schema,
    indexname: str | None = None,
    *,
    replace: bool = True,
    language_field: str | None = None,
    category_field: str | None = None,
    cross_language: bool = False,
    synonyms: "SynonymSource | None" = None,
    **options: Unpack[TagOptions],
) -> TaggedIndex:
    """Make an empty index. As Whoosh's does, it will `replace` one that is there.

    For an index in memory, give Whoosh's `RamStorage()` in place of the folder.

    It adds the fields `language`, `category` and `tag_origin` to a copy of the schema. If the
    schema has its own by those names, choose others with `language_field` and `category_field`.

    The options `rules`, `model` and `min_category_confidence` are as for `Tagger`, and the others
    as for `trigram_index.make_identifier`. The index keeps its own copy of them all. With a model
    it also has the field `category_confidence`.

    With `cross_language`, `find` translates a query unless it is told not to. `synonyms` is a
    file's path or a list of lines, each `a, b, c` or `a => b` as in Solr, or `a != b` to forbid a
    translation. Search boxes use them, with or without `cross_language`.
    """
    schema = _with_tag_fields(fields.ensure_schema(schema), language_field, category_field)
    name = indexname or DEFAULT_NAME
    recipe = Recipe(OPTIONS, {}).changed(name, options)
    for option, value in _options_in_analyzers(schema):
        before, recipe = recipe.options[option], recipe.changed(name, {option: value})
        if before not in (OPTIONS[option], recipe.options[option]):
            raise TrigramError(f"an index has one setting for {option}, and was given two")
    settings_of(schema).update(search_settings(cross_language, synonyms))
    storage = storage_of(folder).create()
    lock = write_lock(storage, name)
    try:
        generation = index.TOC._latest_generation(storage, name) + 1
        if generation and not replace:
            raise LockedError(f"{storage.folder}: another writer has just made an index here")
        recipe.save(storage, name, schema)
        commit_contents(storage, name, index.TOC(schema, [], generation))
        settings.remove_unused_files(storage, name)
    finally:
        lock.release()
    return TaggedIndex(storage, indexname=name)


def open_dir(
    folder: StrPath | Storage,
    indexname: str | None = None,
    readonly: bool = False,
    schema: fields.Schema | None = None,
    *,
    cross_language: bool | None = None,
    synonyms: "SynonymSource | None" = None,
) -> TaggedIndex:
    """Open the tagged index in a folder, or in a `RamStorage`.

    The fields of a `schema` are used in place of the index's, or beside them, and the next commit
    saves them. The index's tags, settings and other fields stay. `cross_language` and `synonyms`
    are as for `create_in`, and a change is committed at once. Empty `synonyms` take them away.

    It raises `NoIndexError` if there is none, and `FormatError` if it is damaged or has no tags.
    """
    ix = TaggedIndex(storage_of(folder, readonly), indexname or DEFAULT_NAME)
    held = ix.schema
    try:
        settings_of(held)
    except TrigramError as error:
        raise FormatError(f"{ix.storage.folder}: {error}") from None
    if schema is not None:
        ix._overrides = copy.deepcopy(fields.ensure_schema(schema))
        held = ix.schema  # It raises if they don't fit.
        # An analyzer that asks for other tags than the index gives must not be passed over.
        for option, value in _options_in_analyzers(ix._overrides):
            recipe = Recipe.of(ix.storage, held)
            if not recipe.changed(ix.indexname, {option: value}).tags_like(recipe, {option: value}):
                raise TrigramError(
                    f"the schema's analyzer and the index differ in {option}: make the index again"
                )
    changes = search_settings(cross_language, synonyms)
    if names := settings.differing(held, changes):
        if readonly:
            raise TrigramError(f"{ix.storage.folder}: {names[0]} can't be set with readonly")
        with ix.writer() as writer:
            writer.change_search_settings(changes)
            writer.commit(merge=False)
    return ix


def write_lock(
    storage: Storage, indexname: str, timeout: float = 0.0, delay: float = 0.1, advice: str = _RETRY
) -> FileLock:
    """Take it, and wait up to `timeout` seconds for that."""
    lock = storage.lock(f"{indexname}_WRITELOCK")
    if not try_for(partial(lock.acquire, blocking=False), timeout=timeout, delay=delay):
        raise LockedError(f"{storage.folder}: the index is locked by another writer; {advice}")
    return lock


@contextmanager
def new_index(folder: StrPath, schema: fields.Schema, **options: Any) -> Iterator[TaggedIndex]:
    """It is for its owner alone, since it will hold the text of files that others can't read."""
    existed = os.path.exists(folder)
    is_empty = os.path.isdir(folder) and all(map(_LEFTOVER.fullmatch, os.listdir(folder)))
    if existed and not is_empty:
        advice = "choose a new or empty folder for the index"
        raise TrigramError(f"{folder}: holds other files; {advice}")
    ix = create_in(folder, schema, replace=False, **options)
    try:
        keep_private(folder)
        yield ix
    except BaseException as error:
        if not isinstance(error, LockedError) and ix.latest_generation() == 0:
            # The table of contents goes last, so that what is left is always an index or nothing.
            for name in sorted(os.listdir(folder), key=lambda name: name.endswith(".toc")):
                if name.startswith(OWN_FILES):
                    os.remove(os.path.join(folder, name))
            if not existed and not os.listdir(folder):
                os.rmdir(folder)
        raise


def keep_private(folder: StrPath) -> None:
    """Leave an index to its owner alone. Later files take after those that are there."""
    with suppress(PermissionError):  # Some file systems have no modes.
        for name in os.listdir(folder):
            if name.startswith(OWN_FILES):
                os.chmod(os.path.join(folder, name), 0o600)
        os.chmod(folder, 0o700)


class LatestSearcher:
    """Follows the commits of the index in a folder. Any number of threads may share it."""

    def __init__(self, folder: StrPath) -> None:
        self._ix, self._lock = open_dir(folder, readonly=True), threading.Lock()
        self._latest: tuple[tuple[int, ...] | None, Searcher] | None = None

    def get(self) -> "Searcher":
        """The latest commit's searcher. An older one's files close when its last user is done."""
        with self._lock:
            stamp = commit_stamp(self._ix.storage, self._ix.indexname)
            if self._latest is None or stamp is None or stamp != self._latest[0]:
                self._latest = None
                self._latest = stamp, self._ix.searcher(closereader=False)
            return self._latest[1]


def _with_tag_fields(
    schema: fields.Schema, language: str | None, category: str | None
) -> TaggedSchema:
    """A copy with fields for the tags. They keep the names they had, unless others are given."""
    old, tagged = ours.tag_fields(schema), TaggedSchema.of(copy.deepcopy(schema), {})
    new = TagFields(language or old.language, category or old.category)
    if len({*new, ORIGIN, *CONFIDENCES}) < len(new) + 1 + len(CONFIDENCES):
        raise TrigramError(
            "language_field and category_field must differ from each other, and from "
            f"{ORIGIN}, {' and '.join(CONFIDENCES)}"
        )
    for name in {*(old if isinstance(schema, TaggedSchema) else new), ORIGIN} & {*tagged.names()}:
        if isinstance(tagged[name], Labels):
            tagged.remove(name)
    if ORIGIN in tagged.names():
        raise TrigramError(f"the index needs the name {ORIGIN!r} for itself: rename your field")
    # A pattern such as "*" gives way to a name that the caller chose, and not to a default.
    clashes = {
        tag: name
        for tag, name in zip(TagFields._fields, new, strict=True)
        if name in tagged.names() or (name == tag and name in tagged)
    }
    if clashes:
        keywords = ", ".join(f'{tag}_field="tagged_{name}"' for tag, name in clashes.items())
        raise TrigramError(
            f"the schema has its own {' and '.join(map(repr, clashes.values()))}, where the index "
            f"would put its tags: give the tags another name, as in create_in(..., {keywords})"
        )
    tagged.add(new.language, Labels(single=True))
    tagged.add(new.category, Labels())
    tagged.add(ORIGIN, ours.Origins())
    if new != TagFields():
        tagged.settings["tag_fields"] = list(new)
    return tagged


def _override_fields(schema: TaggedSchema, given: fields.Schema) -> None:
    """Put in the fields of another schema. The index's settings and other fields stay."""
    tags = {*ours.tag_fields(schema), ORIGIN}
    for name, field in given.items():
        if name in tags and not isinstance(field, Labels):
            raise TrigramError(
                f"the index has its tags in {name!r}, and the schema has a field of its own there: "
                "make the index again, with create_in's language_field or category_field"
            )
        if name in schema.names() and _layout(field) != _layout(schema[name]):
            raise TrigramError(
                f"the field {name!r} was indexed as a {type(schema[name]).__name__} of another "
                "kind than the schema's: make the index again"
            )
        if isinstance(field, TaggedText) and name in schema.names():
            field.ignores_case = schema[name].ignores_case
    for table in "_fields", "_dyn_fields", "_subfields":
        getattr(schema, table).update(getattr(given, table))
    schema.add_companions()


def _options_in_analyzers(schema: fields.Schema) -> Iterator[tuple[str, object]]:
    """Those of `create_in`'s options that the tagged fields' own filters were given."""
    for part in (part for name in ours.tagged_fields(schema) for part in schema[name].parts):
        if isinstance(part, ours.LanguageFilter):
            yield from part.options().items()
        elif isinstance(part, ours.CategoryFilter):
            yield from ((name, vars(part)[name]) for name in ("rules", "model") if vars(part)[name])


def _layout(field: fields.FieldType) -> object:
    """What decides how a segment holds a field. Whoosh's own types are all held alike."""
    kinds = [isinstance(field, kind) for kind in (TaggedText, ours.Spellings, Labels)]
    return kinds, field.decimals if isinstance(field, ours.Numbers) else None

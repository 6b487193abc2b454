"""Bringing an index up to date with files and folders, in one commit."""

import os
import re
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from whoosh import fields

from trigram_index.base.document import Document
from trigram_index.base.errors import (
    EmptyFileError,
    PassedOver,
    ReadError,
    TrigramError,
    UnclearDates,
)
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Progress, StrPath
from trigram_index.readers.folders import Entry, check_exists
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.paths import printable_path, resolved
from trigram_index.readers.sources import (
    OnError,
    Sources,
    as_sources,
    check_format,
    raise_error,
    read_entries,
    repeated_id,
    text_bytes,
)
from whoosh_trigram.arguments import KEEP, Keep, given
from whoosh_trigram.codec.drafts import CORRECTED, KEPT_TAGS, MARGINS
from whoosh_trigram.index import NoIndexError, open_dir
from whoosh_trigram.metadata import DATE, UTC_OFFSET, metadata_fields
from whoosh_trigram.origins import kept_tags, supplied_values
from whoosh_trigram.query.searcher import Searcher
from whoosh_trigram.query.view import view_of
from whoosh_trigram.schema import WordLists, tag_fields, tagged_fields
from whoosh_trigram.settings import OPTIONS
from whoosh_trigram.sync import documents
from whoosh_trigram.sync.corrections import Heirs
from whoosh_trigram.sync.creating import new_index
from whoosh_trigram.sync.describing import inferred_metadata, metadata_of
from whoosh_trigram.sync.documents import Catalogue, Indexed, digest_of, kept_field
from whoosh_trigram.sync.ledger import FileRecord, Ledger, content_digest, reading_of
from whoosh_trigram.sync.planning import Plan, staying
from whoosh_trigram.writing.writer import Writer

if TYPE_CHECKING:
    from trigram_index import Classifier, Identifier, LanguageTable, Rules, ScoredSearches

_DATES = DATE, UTC_OFFSET
_STOP_LISTS = "stop_words", "extra_stop_words"
# Nothing but a byte order mark and white space, in any Unicode encoding.
_BLANK = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*+")


@dataclass
class Summary:
    """Counts of documents, except that `skipped` counts bad files and records."""

    added: int = 0
    updated: int = 0
    retagged: int = 0
    unchanged: int = 0
    deleted: int = 0
    skipped: int = 0
    moved: int = 0


def index_sources(
    folder: StrPath,
    sources: Sources = (),
    *,
    prune: bool = False,
    refresh: bool = False,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    executor: Executor | None = None,
    timeout: float = 0.0,
    progress: Progress | None = None,
    rules: "Rules | Keep | None" = KEEP,
    model: "Classifier | Keep | None" = KEEP,
    identifier: "str | Identifier | Keep" = KEEP,
    table: "LanguageTable | ScoredSearches | Keep | None" = KEEP,
    profile_size: int | Keep | None = KEEP,
    languages: Iterable[str] | Keep | None = KEEP,
    min_confidence: float | Keep = KEEP,
    fallback: str | Keep = KEEP,
    min_category_confidence: float | Keep | None = KEEP,
    stop_words: WordLists | Keep | None = KEEP,
    extra_stop_words: WordLists | Keep | None = KEEP,
    encoding: str | Keep | None = KEEP,
    format: str | Keep | None = KEEP,
    text_column: str | Keep | None = KEEP,
    id_column: str | Keep | None = KEEP,
    title_column: str | Keep | None = KEEP,
    category_column: str | Keep | None = KEEP,
    language_column: str | Keep | None = KEEP,
    ignore_columns: Sequence[str] | Keep = KEEP,
    keep_columns: Sequence[str] | Keep = KEEP,
    include: Sequence[str] | Keep = KEEP,
    exclude: Sequence[str] | Keep = KEEP,
    follow_links: bool | Keep = KEEP,
    date_column: str | Keep | None = KEEP,
    date_order: str | Keep | None = KEEP,
) -> Summary:
    """Add the sources' new files to the index in a folder, replace changed ones, drop deleted ones.

    `refresh` adds every source that the index has; what `remove` took out stays out.
    With `prune`, all else that the index has from these sources goes. A bad file or record raises
    `ReadError` and changes nothing, unless it goes to `on_error`. `jobs=None` uses every core if
    there is much to read. The arguments from `rules` on are those of `create_in`, `TaggedText`
    and `ReadOptions`; one that is left out keeps the value that the index has.
    """
    options = given(**locals())
    lists, tagging, reading = (
        {name: options[name] for name in names if name in options}
        for names in (_STOP_LISTS, OPTIONS, vars(ReadOptions()))
    )
    paths = as_sources(sources)
    check_format(ReadOptions(**reading))
    with ExitStack() as stack:
        try:
            ix = open_dir(folder)
        except NoIndexError:
            if not paths:
                raise
            for source in paths:
                check_exists(source)
            ix = stack.enter_context(new_index(folder, documents.new_schema(), **tagging))
        if documents.DIGEST not in ix.schema:
            raise TrigramError(
                f"{folder}: this index has a schema of its own, and wasn't made from files"
            )
        writer = ix.writer(timeout=timeout)
        stack.callback(writer.cancel)
        retag = writer.configure(**tagging)
        for name in tagged_fields(writer.schema):
            retag |= writer.schema[name].change_stop_words(**lists)
        searcher = stack.enter_context(writer.searcher())
        ledger, catalogue = Ledger(writer), Catalogue(view_of(searcher))
        plan = Plan(ledger, catalogue.counts, paths, reading, resolved(folder), prune, refresh)
        run = _Run(writer, searcher, ledger, catalogue, plan, retag, prune, on_error or raise_error)
        workers = stack.enter_context(executor_for(jobs, executor, text_bytes(plan.changed)))
        writer.use_executor(workers)
        run.start()
        for entry, contents in read_entries(plan.changed, workers, progress, run.note_content):
            run.update(entry, contents)
        if run.finish():
            writer.commit()
        return run.summary


@dataclass
class _Run:
    """Carries out a plan, a document at a time."""

    writer: Writer
    searcher: Searcher
    ledger: Ledger
    catalogue: Catalogue
    plan: Plan
    retag: bool
    prune: bool
    on_error: OnError

    def __post_init__(self) -> None:
        self.summary = Summary()
        self._removed: set[int] = set()  # document numbers
        self._kept: set[int] = set()  # those that were read again, and are the same
        self._seen_ids: set[str] = set()
        self._unread = {self.plan.moves.get(entry.path, entry.path) for entry in self.plan.changed}
        self._waiting: list[tuple[Entry, Document]] = []
        self._contents: dict[str, str] = {}
        self._blank: set[str] = set()
        self._gains_metadata = DATE not in self.writer.schema
        self._redated: dict[int, list[object]] = {}  # the values of `_DATES`, by document number
        # A document that turns up under another id keeps the tags that it had.
        paths = *self._unread, *self.plan.dropped
        leaving = [one for path in paths for one in self.catalogue.from_file(path)]
        self._by_digest = {one.digest: one for one in leaving}
        self._corrections = view_of(self.searcher).corrections
        self._heirs = Heirs(self._corrections, leaving)

    def start(self) -> None:
        for name, field in metadata_fields().items() if self._gains_metadata else ():
            self.writer.add_field(name, field)
        for options in self.ledger.selection.options.values():
            for name in map(kept_field, options.get("keep_columns", ())):
                if name not in self.writer.schema:
                    self.writer.add_field(name, fields.STORED())
        for message in self.plan.messages:
            self._skip(message)
        for path in self.plan.dropped:
            self._drop(self.catalogue.from_file(path))
            self.ledger.files.pop(path, None)

    def note_content(self, entry: Entry, data: bytes) -> None:
        self._contents[entry.path] = content_digest(data)
        if _BLANK.fullmatch(data):
            self._blank.add(entry.path)

    def update(self, entry: Entry, contents: Iterable[Document | ReadError]) -> None:
        """Bring in one file's documents, and drop those that it no longer has."""
        old_path = self.plan.moves.get(entry.path, entry.path)
        held = self.catalogue.from_file(old_path)
        if held and entry.path in self._blank and self._was_emptied(entry, old_path):
            contents = [EmptyFileError(f"{entry.name}: is empty", entry.name)]
        problems, seen, waiting = self.summary.skipped, len(self._seen_ids), len(self._waiting)
        spared, emptied = set[str | None](), False
        for result in self.ledger.removals.filtered(entry, old_path, contents):
            if isinstance(result, Document):
                self._offer(entry, result)
            elif isinstance(result, UnclearDates):
                self.on_error(result)
            elif isinstance(result, PassedOver):
                result.stays = not self.prune and self._live(result.id or "") is not None
                if result.stays:
                    spared.add(result.id)
                self.on_error(result)
            elif held and isinstance(result, EmptyFileError) and result.id == entry.name:
                emptied = True
            else:
                spared.add(result.id)
                self._skip(result)
        self._unread.discard(old_path)
        count = len(self._seen_ids) - seen
        if emptied and not self.prune:
            self._skip(staying(entry.path, "is empty", len(held)))
            return
        if self.prune and count:
            spared.clear()
        # A bad record whose id is unknown could be any of the old ones.
        if None not in spared and (entry.stamp or self.prune):
            unsure = {self.catalogue.with_id(id) for id in spared if id}
            self._drop(one for one in held if one.number not in self._kept and one not in unsure)
        if entry.stamp and (content := self._contents.pop(entry.path, None)):
            whole = problems == self.summary.skipped and waiting == len(self._waiting)
            reading, linked = reading_of(entry) if whole else "", entry.real != entry.path
            self.ledger.files.pop(old_path, None)
            self.ledger.files[entry.path] = FileRecord(
                entry.stamp, reading, count, content, entry.inode, linked
            )

    def finish(self) -> bool:
        """Whether there is anything to commit."""
        for entry, document in self._waiting:
            self._offer(entry, document)
        for values in self._heirs.settled():
            self.writer.add_document(**values)
        summary = self.summary
        if self._redated:
            dates = dict(zip(_DATES, np.array(list(self._redated.values()), float).T, strict=True))
            self.writer.set_columns(np.array(list(self._redated)), {}, dates)
        if self.retag or self._gains_metadata:
            self._add_again()
        if not self.retag:
            counts = self.catalogue.counts
            summary.unchanged = len(self._kept) + sum(counts.get(p, 0) for p in self.plan.unchanged)
        self.plan.forget_spent_sources()
        changed = self.retag or self.writer.renews or bool(self._removed or summary.added)
        return self.ledger.save() or changed or self._gains_metadata or bool(self._redated)

    def _was_emptied(self, entry: Entry, old_path: str) -> bool:
        record = self.ledger.files.get(old_path)
        return bool(entry.stamp) and (record is None or record.size != entry.size)

    def _add_again(self) -> None:
        """The documents that were not replaced: to tag them afresh, or to give them metadata."""
        for one in self.catalogue.all():
            if one.number not in self._removed:
                stored = self.searcher.stored_fields(one.number)
                values = supplied_values(stored, tag_fields(self.writer.schema))
                if self._gains_metadata:
                    values |= inferred_metadata(self.writer.schema, stored)
                if not self.retag:
                    values[KEPT_TAGS] = kept_tags(stored)
                values |= {documents.DIGEST: one.digest, MARGINS: values.get(documents.MARGINS, ())}
                values[CORRECTED] = self._corrections.get(one.number)
                self._remove(one)
                self.writer.add_document(**values)
                self.summary.retagged += self.retag

    def _offer(self, entry: Entry, document: Document) -> None:
        digest, old_path = digest_of(document), self.plan.moves.get(entry.path, entry.path)
        if not entry.stamp and document.id.partition("#")[0] == entry.name:
            # The next run's first record is not a new version of this one's.
            document = document._replace(id=f"{entry.name}#{digest.hex()}")
        old = self._live(document.id)
        if old is None and old_path != entry.path and document.id.startswith(entry.name):
            old = self._live(printable_path(old_path) + document.id.removeprefix(entry.name))
        if document.id in self._seen_ids:
            self._skip(repeated_id(entry, document))
        elif old is None or old.path == old_path or self._has_moved(old, digest, entry):
            self._seen_ids.add(document.id)
            self._replace(old, entry, document, digest)
        elif old.path in self._unread:
            self._waiting.append((entry, document))  # It may have moved from a file yet to be read.
        else:
            owner = printable_path(old.path) or "a document that a program added"
            if os.path.isabs(old.path) and not os.path.lexists(old.path):
                owner += ", which is missing; index that path with --prune to free it"
            message = f"{entry.name}: the id {document.id!r} belongs to {owner}"
            self._skip(ReadError(message, document.id))

    def _live(self, id: str) -> Indexed | None:
        one = self.catalogue.with_id(id)
        return None if one is None or one.number in self._removed else one

    def _has_moved(self, old: Indexed, digest: bytes, entry: Entry) -> bool:
        """Whether a record is one from a file that was moved, and then changed."""
        same = old.digest == digest and old.path in self.ledger.files
        return same and self.plan.finder.has_left(old.path, entry)

    def _replace(
        self, old: Indexed | None, entry: Entry, document: Document, digest: bytes
    ) -> None:
        same = old is not None and old.digest == digest
        metadata = metadata_of(document, entry.name)
        if old is None:
            self.summary.added += 1
        elif same and old.path == entry.path:
            self._kept.add(old.number)
            if self._updated_in_place(old.number, metadata):
                return
            self._remove(old)
            self.summary.retagged += self.retag
        else:
            self._remove(old)
            self.summary.moved += same
            self.summary.updated += not same
        tags = tag_fields(self.writer.schema)
        values: dict[str, object] = {
            documents.ID: document.id, documents.SOURCE: entry.name, documents.DIGEST: digest,
            documents.TITLE: document.title, documents.BODY: document.text,
            tags.language: document.language, tags.category: document.categories,
            **{name: value for name, value in metadata.items() if value is not None},
        }  # fmt: skip
        if document.margins:
            values[documents.MARGINS] = values[MARGINS] = document.margins
        if document.fields:
            values |= {kept_field(name): value for name, value in document.fields.items()}
        if not self.retag and (twin := old if same else self._by_digest.get(digest)):
            values[KEPT_TAGS] = kept_tags(self.searcher.stored_fields(twin.number))
        by_place = document.id.startswith(entry.name)
        if not self._corrections or self._heirs.settle(values, old, digest, by_place):
            self.writer.add_document(**values)

    def _updated_in_place(self, number: int, metadata: dict[str, object]) -> bool:
        """Whether a document has this metadata, or needed only a new date, as in a touched file."""
        view = view_of(self.searcher)
        held = {name: view.stored(name, number) for name in metadata}
        differing = {
            name for name, value in metadata.items() if held[name] not in (value, value or [])
        }
        if not differing:
            return not self._gains_metadata
        if self.retag or self._gains_metadata or self._rules_read_metadata or differing - {*_DATES}:
            return False
        self._redated[number] = [metadata[name] for name in _DATES]
        return True

    @cached_property
    def _rules_read_metadata(self) -> bool:
        rules = self.writer.recipe.tagger().rules
        return rules is not None and bool(rules.fields)

    def _drop(self, held: Iterable[Indexed]) -> None:
        for one in held:
            if one.number not in self._removed:
                self._remove(one)
                self.summary.deleted += 1

    def _remove(self, one: Indexed) -> None:
        self._removed.add(one.number)
        self.writer.delete_document(one.number)

    def _skip(self, error: ReadError) -> None:
        self.summary.skipped += 1
        self.on_error(error)

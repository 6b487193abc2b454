"""Bringing an index up to date with files and folders, in one commit."""

import os
import re
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from whoosh import fields

from trigram_index.archive import StrPath
from trigram_index.document import Document
from trigram_index.errors import ReadError, TrigramError
from trigram_index.parallel import executor_for
from trigram_index.readers.folders import STANDARD_INPUT, Entry, entries, printable_path, resolved
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import (
    OnError,
    Progress,
    Sources,
    as_sources,
    list_sources,
    raise_error,
    read_entries,
    repeated_id,
    text_bytes,
)
from whoosh_trigram.collection import ledger
from whoosh_trigram.collection.creating import new_index
from whoosh_trigram.collection.ledger import Ledger, digest_of, kept_field, lies_in
from whoosh_trigram.index import (
    NoIndexError,
    open_dir,
)
from whoosh_trigram.origins import supplied_values
from whoosh_trigram.schema import CATEGORY, LANGUAGE, tagged_fields
from whoosh_trigram.search.view import view_of
from whoosh_trigram.settings import OPTIONS
from whoosh_trigram.writing.drafts import MARGINS

_STOP_LISTS = "stop_words", "extra_stop_words"


@dataclass
class Summary:
    """Counts of documents, except that `skipped` counts bad files and records."""

    added: int = 0
    updated: int = 0
    retagged: int = 0
    unchanged: int = 0
    deleted: int = 0
    skipped: int = 0


def index_sources(
    folder: StrPath,
    sources: Sources,
    *,
    prune: bool = False,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    executor: Executor | None = None,
    timeout: float = 0.0,
    progress: Progress | None = None,
    **options: Any,
) -> Summary:
    """Add the sources' new files to the index in a folder, replace changed ones, drop deleted ones.

    The options are those of `create_in` and `ReadOptions`, and `TaggedText`'s stop words; one that
    is left out keeps its value. With `prune`, all else that the index has from these sources goes.
    A bad file or record raises `ReadError` and changes nothing, unless it goes to `on_error`.
    `jobs=None` uses every core if there is much to read.
    """
    given = as_sources(sources)
    lists = {name: options.pop(name) for name in _STOP_LISTS if name in options}
    tagging = {name: value for name, value in options.items() if name in OPTIONS}
    reading = {name: value for name, value in options.items() if name not in OPTIONS}
    ReadOptions(**reading)
    with ExitStack() as stack:
        try:
            ix = open_dir(folder)
        except NoIndexError:
            if not given:
                raise
            for source in given:
                next(entries(source, ReadOptions()), None)
            ix = stack.enter_context(new_index(folder, ledger.new_schema(), **tagging))
        if ledger.DIGEST not in ix.schema:
            raise TrigramError(
                f"{folder}: this index has a schema of its own, and wasn't made from files"
            )
        writer = ix.writer(timeout=timeout)
        stack.callback(writer.cancel)
        retag = writer.configure(**tagging)
        for name in tagged_fields(writer.schema):
            retag |= writer.schema[name].change_stop_words(**lists)
        run = _Run(
            writer, stack.enter_context(writer.searcher()), retag, prune, on_error or raise_error
        )
        changed = run.plan(given, reading, resolved(folder))
        workers = stack.enter_context(executor_for(jobs, executor, text_bytes(changed)))
        writer.use_executor(workers)
        for entry, contents in read_entries(changed, workers, progress):
            run.update(entry, contents)
        if run.finish():
            writer.commit()
        return run.summary


class _Run:
    def __init__(
        self, writer: Any, searcher: Any, retag: bool, prune: bool, on_error: OnError
    ) -> None:
        self.summary, self._prune = Summary(), prune
        self._writer, self._searcher, self._retag, self._on_error = (
            writer,
            searcher,
            retag,
            on_error,
        )
        self._ledger = Ledger(writer, view_of(searcher))
        self._old = dict(self._ledger.documents)  # those that are neither deleted nor replaced
        self._seen: set[str] = set()
        self._unread: set[str] = set()
        self._waiting: list[tuple[Entry, Document]] = []

    def plan(
        self, sources: list[StrPath], reading: Mapping[str, Any], own_folder: str
    ) -> list[Entry]:
        """Drop what is gone, and return the files that need reading."""
        found: dict[str, Entry] = {}
        roots = []
        for source in sources:
            root = printable_path(resolved(source))
            options = self._ledger.options_for(root, reading)
            for name in map(kept_field, options.keep_columns):
                if name not in self._writer.schema:
                    self._writer.add_field(name, fields.STORED())
            held = [path for path in self._ledger.by_source if path and lies_in(path, root)]
            if self._prune and held and root != STANDARD_INPUT and not os.path.exists(source):
                listed = []
            else:
                listed = list_sources(source, options, self._skip, [own_folder])
            if held and not listed and not self._prune:
                self._skip(
                    ReadError(
                        f"{source}: has no files to read, so its documents stay; --prune drops them"
                    )
                )
            found |= {entry.name: entry for entry in listed if entry.name not in found}
            roots.append((root, options, held, bool(listed)))
        for root, options, held, has_files in roots:
            for path in (path for path in held if path not in found):
                relative = os.path.relpath(path, root).replace(os.sep, "/")
                state = _state(path)
                if (self._prune and state != "unknown") or (
                    has_files and state == "gone" and options.selects(relative)
                ):
                    self._drop(self._ledger.by_source[path])
                    self._ledger.stamps.pop(path, None)
        changed = []
        for path, entry in found.items():
            names = self._ledger.by_source.get(path, [])
            if entry.stamp and self._ledger.stamps.get(path) == self._ledger.stamp(
                entry, len(names)
            ):
                self._seen.update(names)
            else:
                changed.append(entry)
        self._unread = {entry.name for entry in changed}
        return changed

    def update(self, entry: Entry, contents: Iterable[Document | ReadError]) -> None:
        path, problems, spared = entry.name, self.summary.skipped, set[str | None]()
        count, waiting = len(self._seen), len(self._waiting)
        for found in contents:
            if isinstance(found, ReadError):
                spared.add(found.id)
                self._skip(found)
            else:
                self._offer(entry, found)
        self._unread.discard(path)
        if self._prune and len(self._seen) > count:
            spared.clear()
        # A bad record whose id is unknown could be any of the old ones.
        if None not in spared and (entry.stamp or self._prune):
            self._drop(
                name
                for name in self._ledger.by_source.get(path, ())
                if name not in self._seen and name not in spared
            )
        self._ledger.stamps.pop(path, None)
        if entry.stamp and problems == self.summary.skipped and waiting == len(self._waiting):
            self._ledger.stamps[path] = self._ledger.stamp(entry, len(self._seen) - count)

    def finish(self) -> bool:
        """Whether there is anything to commit."""
        for entry, document in self._waiting:
            self._offer(entry, document)
        self.summary.unchanged = 0 if self._retag else len(self._seen.intersection(self._old))
        for known in self._old.values() if self._retag else ():
            values = supplied_values(self._searcher.stored_fields(known.number))
            self._writer.delete_document(known.number)
            self._writer.add_document(
                **values, **{ledger.DIGEST: known.digest, MARGINS: values.get(ledger.MARGINS, ())}
            )
            self.summary.retagged += 1
        summary = self.summary
        return (
            self._ledger.save()
            or self._retag
            or any((summary.added, summary.updated, summary.deleted))
        )

    def _offer(self, entry: Entry, document: Document) -> None:
        path, digest = entry.name, digest_of(document)
        if not entry.stamp and document.id.partition("#")[0] == path:
            # The next run's first record is not a new version of this one's.
            document = document._replace(id=f"{path}#{digest.hex()}")
        old = self._old.get(document.id)
        if document.id in self._seen:
            self._skip(repeated_id(entry, document))
        elif old is not None and old.source != path and old.source in self._unread:
            self._waiting.append((entry, document))  # It may have moved from a file yet to be read.
        elif old is not None and old.source != path:
            owner = old.source or "a document that a program added"
            self._skip(ReadError(f"{path}: the id {document.id!r} belongs to {owner}", document.id))
        else:
            self._seen.add(document.id)
            if old is None or old.digest != digest:
                self._add(path, document, digest)

    def _add(self, path: str, document: Document, digest: bytes) -> None:
        if (old := self._old.pop(document.id, None)) is not None:
            self._writer.delete_document(old.number)
            self.summary.updated += 1
        else:
            self.summary.added += 1
        values: dict[str, Any] = {
            ledger.ID: document.id, ledger.TITLE: document.title, ledger.BODY: document.text,
            LANGUAGE: document.language, CATEGORY: document.categories,
            ledger.SOURCE: path, ledger.DIGEST: digest,
        }  # fmt: skip
        if document.margins:
            values[ledger.MARGINS] = values[MARGINS] = document.margins
        if document.fields:
            values |= {kept_field(name): value for name, value in document.fields.items()}
        self._writer.add_document(**values)

    def _drop(self, names: Iterable[str]) -> None:
        for name in names:
            if (old := self._old.pop(name, None)) is not None:
                self._writer.delete_document(old.number)
                self.summary.deleted += 1

    def _skip(self, error: ReadError) -> None:
        self.summary.skipped += 1
        self._on_error(error)


def _state(path: str) -> str:
    """Whether a file is there. In a folder that can't be read, nobody knows."""
    try:
        os.lstat(
            re.sub(
                rb"\\x([89a-f][0-9a-f])",
                lambda byte: bytes.fromhex(byte[1].decode()),
                os.fsencode(path),
            )
        )
    except (FileNotFoundError, NotADirectoryError):
        return "gone"
    except OSError:
        return "unknown"
    return "there"

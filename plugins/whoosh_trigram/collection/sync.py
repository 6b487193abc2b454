"""Bringing an index up to date with files and folders, in one commit."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from itertools import chain
from os import PathLike
from typing import Any, Unpack

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Progress, StrPath
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import OnError, Sources, check_format, raise_error, text_bytes
from trigram_index.readers.walk.folders import check_exists
from trigram_index.readers.walk.paths import STANDARD_INPUT, resolved
from trigram_index.translation.synonyms import SynonymSource
from whoosh_trigram.collection.changes import Changes, Summary
from whoosh_trigram.collection.documents import DIGEST, new_schema
from whoosh_trigram.collection.intake import Intake
from whoosh_trigram.collection.ledger import Ledger
from whoosh_trigram.collection.plan import Plan
from whoosh_trigram.index.opening import NoIndexError, new_index, open_dir
from whoosh_trigram.schema import WordLists, tagged_fields
from whoosh_trigram.settings import OPTIONS, TagOptions, search_settings

_STOP_LISTS = "stop_words", "extra_stop_words"


class IndexOptions(TagOptions, total=False):
    """Adds the stop words of `TaggedText`, and the fields of `ReadOptions`."""

    stop_words: WordLists | None
    extra_stop_words: WordLists | None
    encoding: str | None
    format: str | None
    text_column: str | None
    id_column: str | None
    title_column: str | None
    category_column: str | None
    language_column: str | None
    ignore_columns: Sequence[str]
    keep_columns: Sequence[str]
    include: Sequence[str]
    exclude: Sequence[str]
    follow_links: bool
    date_column: str | None
    date_order: str | None
    ocr: bool


def index_sources(
    folder: StrPath,
    sources: Sources | Iterable[Document] = (),
    *,
    prune: bool = False,
    refresh: bool = False,
    on_error: OnError | None = None,
    jobs: int | None = 1,
    executor: Executor | None = None,
    timeout: float = 0.0,
    progress: Progress | None = None,
    cross_language: bool | None = None,
    synonyms: SynonymSource | None = None,
    **options: Unpack[IndexOptions],
) -> Summary:
    """Add the sources' new files to the index in a folder, replace changed ones, drop deleted ones.

    A source may also be a `Document`, which replaces one that was given before with its id.
    `refresh` adds every source that the index has; what `remove` took out stays out.
    With `prune`, all else that the index has from these sources goes, for good. A bad file or
    record raises `ReadError` and changes nothing, unless it goes to `on_error`. `jobs=None` uses
    every core if there is much to read. The `options`, such as `rules`, are those of `create_in`,
    `TaggedText` and `ReadOptions`; one that is left out keeps the value that the index has.
    So do `cross_language` and `synonyms`, which need no sources.
    """
    if unknown := options.keys() - IndexOptions.__optional_keys__:
        raise TypeError(f"index_sources() got an unexpected keyword argument {min(unknown)!r}")
    given: dict[str, Any] = dict(options)
    lists, tagging, reading = (
        {name: given[name] for name in names if name in given}
        for names in (_STOP_LISTS, OPTIONS, vars(ReadOptions()))
    )
    mixed = [sources] if isinstance(sources, Document | str | PathLike) else list(sources)
    handed = tuple(one for one in mixed if isinstance(one, Document))
    paths = [one for one in mixed if not isinstance(one, Document)]
    if handed:  # They are taken as piped records are.
        paths.append(STANDARD_INPUT)
    check_format(ReadOptions(**reading))
    searching = search_settings(cross_language, synonyms)
    with ExitStack() as stack:
        try:
            ix = open_dir(folder)
        except NoIndexError:
            if not paths:
                raise
            for source in paths:
                check_exists(source)
            ix = stack.enter_context(new_index(folder, new_schema(), **tagging))
        is_from_files = DIGEST in ix.schema
        if not is_from_files and (not searching or paths or given or refresh or prune):
            cause = "this index has a schema of its own, and wasn't made from files"
            raise TrigramError(f"{folder}: {cause}")
        writer = ix.writer(timeout=timeout)
        stack.callback(writer.cancel)
        switched = writer.change_search_settings(searching)
        if not is_from_files:
            if switched or writer.renews:
                writer.commit(merge=False)
            return Summary()
        retag = writer.configure(**tagging)
        for name in tagged_fields(writer.schema):
            retag |= writer.schema[name].change_stop_words(**lists)
        changes = Changes(writer, stack.enter_context(writer.searcher()), retag)
        ledger = Ledger(writer)
        if changes.gains_fields:  # Each file is read again, by the next run that covers it.
            ledger.files |= {path: one._replace(reading="") for path, one in ledger.files.items()}
        plan = Plan(ledger, changes.catalogue, paths, reading, resolved(folder), prune, refresh)
        for place, entry in enumerate(plan.read):
            if entry.path == STANDARD_INPUT:
                plan.read[place] = entry._replace(documents=handed)
        kept = [one.get("keep_columns", ()) for one in ledger.selection.options.values()]
        changes.add_fields(chain(*(one.fields or () for one in handed), *kept))
        workers = stack.enter_context(executor_for(jobs, executor, text_bytes(plan.read)))
        writer.use_executor(workers)
        changed = Intake(plan, ledger, changes, on_error or raise_error).run(workers, progress)
        if changed or switched:
            writer.commit(purge=prune)
        return changes.summary

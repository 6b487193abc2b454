"""Bringing an index up to date with files and folders, in one commit."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import TYPE_CHECKING

from trigram_index.base.errors import (
    TrigramError,
)
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Progress, StrPath
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import (
    OnError,
    Sources,
    as_sources,
    check_format,
    raise_error,
    text_bytes,
)
from trigram_index.readers.walk.folders import check_exists
from trigram_index.readers.walk.paths import resolved
from whoosh_trigram.arguments import KEEP, Keep, given
from whoosh_trigram.collection import documents
from whoosh_trigram.collection.changes import Changes, Summary
from whoosh_trigram.collection.documents import Catalogue
from whoosh_trigram.collection.intake import apply_plan
from whoosh_trigram.collection.ledger import Ledger
from whoosh_trigram.collection.plan import Planner
from whoosh_trigram.index import NoIndexError, open_dir
from whoosh_trigram.new_index import new_index
from whoosh_trigram.query.view import view_of
from whoosh_trigram.schema import WordLists, tagged_fields
from whoosh_trigram.settings import OPTIONS

if TYPE_CHECKING:
    from trigram_index import Classifier, Identifier, LanguageTable, Rules, ScoredSearches

_STOP_LISTS = "stop_words", "extra_stop_words"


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
    With `prune`, all else that the index has from these sources goes, for good. A bad file or
    record raises `ReadError` and changes nothing, unless it goes to `on_error`. `jobs=None` uses
    every core if there is much to read. The arguments from `rules` on are those of `create_in`,
    `TaggedText` and `ReadOptions`; one that is left out keeps the value that the index has.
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
        plan = Planner(ledger, catalogue, paths, resolved(folder), prune, refresh).plan(reading)
        workers = stack.enter_context(executor_for(jobs, executor, text_bytes(plan.read)))
        writer.use_executor(workers)
        changes = Changes(writer, searcher, catalogue, retag)
        if apply_plan(plan, ledger, changes, on_error or raise_error, workers, progress):
            writer.commit(purge=prune)
        return changes.summary

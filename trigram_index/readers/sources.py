"""Files, folders and standard input to documents, and to examples whose answers are known."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import asdict, replace
from itertools import groupby
from typing import BinaryIO

from trigram_index.base.document import Document
from trigram_index.base.errors import LeftOut, PassedOver, ReadError, TrigramError
from trigram_index.base.language_codes import language_code
from trigram_index.base.parallel import batched, ordered_map
from trigram_index.base.types import Progress, StrPath
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of, repeated_id
from trigram_index.readers.kinds import READERS, read_file
from trigram_index.readers.label_cells import CellLabels, keys_of, labels_knowing
from trigram_index.readers.options import SCANS, ReadOptions, passed_over
from trigram_index.readers.walk.folders import Entry, Selection, entries
from trigram_index.readers.walk.paths import STANDARD_INPUT, resolved

OnError = Callable[[ReadError], None]
OnLoad = Callable[[Entry, bytes], Entry]
_Loaded = tuple[Entry, bytes | ReadError]
_Contents = Iterable[Document | ReadError]
_Sourced = Iterator[tuple[Entry, Document]]
Sources = StrPath | Iterable[StrPath]

_TASK_BYTES = 1 << 20
_USUAL_PACKING = 3
# A larger file is read here, a record at a time, and not whole by a worker.
_MOST_TASK_BYTES = 32 << 20


def read_documents(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[Document]:
    """The documents in files, folders, or ``-`` for standard input.

    A bad file or record, or a repeated id, raises `ReadError` or, if given, goes to `on_error`.
    `progress` is called with the bytes done and their total.
    """
    report = on_error or raise_error
    files = list_sources(sources, options, report)
    yield from (document for _, document in documents_in(files, report, executor, progress))


def documents_in(
    files: Sequence[Entry], report: OnError, executor: Executor | None, progress: Progress | None
) -> _Sourced:
    seen = set()
    for entry, contents in read_entries(files, executor, progress):
        for document in contents:
            if isinstance(document, ReadError):
                report(document)
            elif document.id in seen:
                report(repeated_id(entry.name, document.id))
            else:
                seen.add(document.id)
                yield entry, document


def as_sources(sources: Sources) -> list[StrPath]:
    return [sources] if isinstance(sources, str | os.PathLike) else list(sources)


def text_bytes(files: Iterable[Entry]) -> int:
    """About how much there is to read."""
    return sum(_work(entry) for entry in files if not _passed_over(entry))


def _work(entry: Entry) -> int:
    """In bytes of text. A scan takes as long as the most that a worker is given."""
    if entry.options.ocr and extension_of(entry.path) in ("pdf", *SCANS):
        return max(entry.size, _MOST_TASK_BYTES)
    return entry.size * (_USUAL_PACKING if entry.path.lower().endswith(".gz") else 1)


def raise_error(error: ReadError) -> None:
    """The default `on_error`."""
    if not isinstance(error, LeftOut):
        raise error
    if not isinstance(error, PassedOver):
        warnings.warn(error, stacklevel=2)


def check_format(options: ReadOptions) -> None:
    if options.format is not None and options.format not in READERS:
        formats = ", ".join(sorted(READERS))
        raise TrigramError(f"unknown format {options.format!r}; the formats are {formats}")


def list_sources(sources: Sources, options: ReadOptions | None, on_error: OnError) -> list[Entry]:
    """Each file once. A missing source is an error before anything is read."""
    options, given, selection = options or ReadOptions(), as_sources(sources), Selection()
    check_format(options)
    changes = {name: value for name, value in asdict(options).items() if value}
    selection.give(list(map(resolved, given)), changes)
    files = []
    for entry in entries(given, selection):
        if isinstance(entry, ReadError):
            on_error(entry)
        else:
            files.append(entry)
    return files


def read_entries(
    files: Sequence[Entry],
    executor: Executor | None = None,
    progress: Progress | None = None,
    on_load: OnLoad = lambda entry, _: entry,
) -> Iterator[tuple[Entry, _Contents]]:
    """Each file with its content, in order. Workers are sent bytes, so they need no shared disk.

    `on_load` is shown each file's bytes, and gives the entry to read them by.
    """
    done, total = 0, sum(entry.size for entry in files)

    def load(entry: Entry) -> _Loaded:
        data = _load(entry)
        return on_load(entry, data) if isinstance(data, bytes) else entry, data

    def is_small(entry: Entry) -> bool:
        return bool(entry.stamp) and text_bytes([entry]) <= _MOST_TASK_BYTES

    def results() -> Iterator[tuple[Entry, _Contents]]:
        for on_workers, run in groupby(files, lambda one: executor is not None and is_small(one)):
            if on_workers:
                tasks = (list(map(load, group)) for group in batched(run, _work, _TASK_BYTES))
                for task, read in ordered_map(_read_all, tasks, executor):
                    yield from zip((entry for entry, _ in task), read, strict=True)
            else:
                yield from ((entry, entry.documents or _read(*load(entry))) for entry in run)

    def reporting(contents: _Contents, start: int, end: int, progress: Progress) -> _Contents:
        for result in contents:
            start += len(result.text) if isinstance(result, Document) else 0
            progress(min(start, end), total)
            yield result

    for entry, contents in results():
        start, done = done, done + entry.size
        yield entry, contents if progress is None else reporting(contents, start, done, progress)


def _passed_over(entry: Entry) -> PassedOver | None:
    """A file is read whatever its kind if the user asked for it by name, pattern or format."""
    if not entry.relative or entry.options.format:
        return None
    extension = extension_of(entry.path)
    passed = passed_over(entry.name, extension, entry.options.ocr)
    return None if passed and extension in map(extension_of, entry.options.include) else passed


def _load(entry: Entry) -> bytes | ReadError:
    if passed := _passed_over(entry):
        return passed
    try:
        if entry.size <= MOST_FILE_BYTES:
            piped = entry.path == STANDARD_INPUT
            with nullcontext(sys.stdin.buffer) if piped else open(entry.path, "rb") as file:
                data = file.read() if entry.stamp else _read_pipe(file)
            if len(data) <= MOST_FILE_BYTES:
                return data
    except OSError as error:
        return ReadError(f"{entry.name}: {error.strerror}")
    limit = f"the limit of {MOST_FILE_BYTES >> 20} MB for a file"
    return ReadError(f"{entry.name}: larger than {limit}")


def _read_pipe(file: BinaryIO) -> bytes:
    data = io.BytesIO()
    while data.tell() <= MOST_FILE_BYTES and data.write(file.read(_TASK_BYTES)):
        pass
    return data.getvalue()


def _read(entry: Entry, data: bytes | ReadError) -> _Contents:
    if isinstance(data, ReadError):
        return [data]
    file = File(entry.name, data, entry.options, path=entry.name if entry.stamp else "")
    file = file._replace(modified=entry.modified, scans=entry.scans, known=entry.known)
    return read_file(file, entry.options.format or extension_of(entry.path))


def _read_all(task: list[_Loaded]) -> list[list[Document | ReadError]]:
    return [list(_read(*pair)) for pair in task]


def read_labelled(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    progress: Progress | None = None,
) -> list[Document]:
    """The documents to train on. One with no category takes that of the subfolder it lies in.

    If some have several labels, a record whose category is an empty list is an example of none.
    """
    report = on_error or raise_error
    read = documents_in(list_sources(sources, options, report), report, None, progress)
    documents = list(_with_folders(read))
    answered = list(zip(documents, answers_of(documents), strict=True))
    labelled = [one._replace(categories=labels) for one, labels in answered if labels is not None]
    if not labelled:
        names = ", ".join(map(str, as_sources(sources)))
        advice = "give records one, or use a folder for each"
        raise ReadError(f"{names}: no document has a category; {advice}")
    for name in (one.id for one, labels in answered if labels is None):
        report(ReadError(f"{name}: has no category", name))
    return labelled


def read_answers(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    folders: str = "category",
) -> Iterator[Document]:
    """The documents to evaluate on. A subfolder's name gives their category or their language."""
    read = _believed(sources, options, on_error or raise_error)
    if folders == "language":
        yield from (one._replace(language=one.language or entry.subfolder) for entry, one in read)
    else:
        yield from _with_folders(read)


def answers_of(documents: Sequence[Document], known: Iterable[str] = ()) -> list[list[str] | None]:
    """Each document's labels for training or scoring, or None if it is unlabelled.

    A cell's commas are settled by the `known` categories and those of all the documents. An empty
    list means no label if some documents have several, and is otherwise unlabelled.
    """
    names = set(known)
    for one in documents:
        in_doubt = isinstance(one.categories, CellLabels)
        labels = labels_knowing(one.categories, frozenset())
        names.update(name for name in labels if not (in_doubt and "," in name))
    keys = keys_of(names)
    answers = [labels_knowing(one.categories, keys) for one in documents]
    several = any(len(keys_of(labels)) > 1 for labels in answers)
    return [
        labels if labels or (several and one.categories == []) else None
        for one, labels in zip(documents, answers, strict=True)
    ]


def read_by_language(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    language: str | None = None,
) -> dict[str, list[str]]:
    """Texts to train a language table on.

    A document's language is `language`, or its own, or the name of its subfolder or its file.
    """
    report, texts = on_error or raise_error, dict[str, list[str]]()
    for entry, document in _believed(sources, options, report):
        name = entry.subfolder or os.path.basename(entry.name).partition(".")[0]
        try:
            code = language_code(language or document.language or name)
        except TrigramError as error:
            report(ReadError(f"{document.id}: {error}", document.id))
        else:
            texts.setdefault(code, []).append(document.titled_text)
    return texts


def _with_folders(read: _Sourced) -> Iterator[Document]:
    """Unlabelled documents take their subfolder's name. An empty list waits: it may mean none."""
    waiting, several = [], False
    for entry, document in read:
        several = several or len(keys_of(document.categories)) > 1
        if document.categories or not entry.subfolder:
            yield document
        elif document.categories == []:
            waiting.append((document, entry.subfolder))
        else:
            yield document._replace(categories=[entry.subfolder])
    for document, subfolder in waiting:
        yield document if several else document._replace(categories=[subfolder])


def _believed(sources: Sources, options: ReadOptions | None, report: OnError) -> _Sourced:
    """A language column is the answer here, so detection must not overrule it."""
    options = options or ReadOptions()
    options = replace(options, language_column=options.language_column or "language")
    return documents_in(list_sources(sources, options, report), report, None, None)

"""Files, folders and standard input to documents."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import asdict
from itertools import groupby
from typing import BinaryIO

from trigram_index.base.document import Document
from trigram_index.base.errors import LeftOut, PassedOver, ReadError, TrigramError
from trigram_index.base.parallel import batched, ordered_map
from trigram_index.base.types import Progress, StrPath
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of, repeated_id
from trigram_index.readers.kinds import READERS, read_file
from trigram_index.readers.options import SCANS, ReadOptions, passed_over
from trigram_index.readers.walk.folders import Entry, entries
from trigram_index.readers.walk.paths import STANDARD_INPUT, resolved
from trigram_index.readers.walk.selection import Selection

OnError = Callable[[ReadError], None]
OnLoad = Callable[[Entry, bytes], Entry]
_Loaded = tuple[Entry, bytes | ReadError]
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
    for _, document in documents_in(
        list_sources(sources, options, report), report, executor, progress
    ):
        yield document


def documents_in(
    files: Sequence[Entry],
    report: OnError,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Entry, Document]]:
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
        raise TrigramError(
            f"unknown format {options.format!r}; the formats are {', '.join(sorted(READERS))}"
        )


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
) -> Iterator[tuple[Entry, Iterable[Document | ReadError]]]:
    """Each file with its content, in order. Workers are sent bytes, so they need no shared disk.

    `on_load` is shown each file's bytes, and gives the entry to read them by.
    """
    done, total = 0, sum(entry.size for entry in files)

    def load(entry: Entry) -> _Loaded:
        data = _load(entry)
        return on_load(entry, data) if isinstance(data, bytes) else entry, data

    for entry, contents in _contents(files, executor, load):
        yield (
            entry,
            contents
            if progress is None
            else _reporting(contents, done, entry.size, total, progress),
        )
        done += entry.size


def _contents(
    files: Sequence[Entry], executor: Executor | None, load: Callable[[Entry], _Loaded]
) -> Iterator[tuple[Entry, Iterable[Document | ReadError]]]:
    def shared(entry: Entry) -> bool:
        return (
            executor is not None and bool(entry.stamp) and text_bytes([entry]) <= _MOST_TASK_BYTES
        )

    for on_workers, run in groupby(files, shared):
        if not on_workers:
            yield from ((entry, entry.documents or _read(*load(entry))) for entry in run)
            continue
        groups = batched(run, _work, _TASK_BYTES)
        tasks = (list(map(load, group)) for group in groups)
        for task, results in ordered_map(_read_all, tasks, executor):
            yield from zip((entry for entry, _ in task), results, strict=True)


def _reporting(
    contents: Iterable[Document | ReadError], done: int, size: int, total: int, progress: Progress
) -> Iterator[Document | ReadError]:
    read = 0
    for result in contents:
        read += len(result.text) if isinstance(result, Document) else 0
        progress(done + min(read, size), total)
        yield result


def _passed_over(entry: Entry) -> PassedOver | None:
    """A file is read whatever its kind if the user asked for it by name, pattern or format."""
    if not entry.relative or entry.options.format:
        return None
    extension = extension_of(entry.path)
    passed = passed_over(entry.name, extension, entry.options.ocr)
    if passed and any(extension_of(pattern) == extension for pattern in entry.options.include):
        return None
    return passed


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
    return ReadError(
        f"{entry.name}: larger than the limit of {MOST_FILE_BYTES >> 20} MB for a file"
    )


def _read_pipe(file: BinaryIO) -> bytes:
    data = io.BytesIO()
    while data.tell() <= MOST_FILE_BYTES and data.write(file.read(_TASK_BYTES)):
        pass
    return data.getvalue()


def _read(entry: Entry, data: bytes | ReadError) -> Iterable[Document | ReadError]:
    if isinstance(data, ReadError):
        return [data]
    path = entry.name if entry.stamp else ""
    file = File(
        entry.name, data, entry.options, path=path, modified=entry.modified, scans=entry.scans
    )
    return read_file(
        file._replace(known=entry.known), entry.options.format or extension_of(entry.path)
    )


def _read_all(task: list[_Loaded]) -> list[list[Document | ReadError]]:
    return [list(_read(*pair)) for pair in task]

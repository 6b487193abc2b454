"""What a command may write over: an empty file or an earlier output, and never an input.

What it writes is no more readable than its inputs.
"""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from trigram_app import options
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath


class OutputKind(NamedTuple):
    """A kind of output."""

    name: str
    recognises: Callable[[Path], bool]
    is_text: bool = False  # In a source folder, such a file is read as a document.


def _saved_as(*kinds: str) -> Callable[[Path], bool]:
    def recognises(path: Path) -> bool:
        from trigram_index.base.archive import kind_of

        return kind_of(path) in kinds

    return recognises


def _is_report(path: Path) -> bool:
    from trigram_index.evaluation.report import is_report

    return is_report(path)


def _is_derived_list(path: Path) -> bool:
    from trigram_index.tagging.derived_stop_words import is_derived_list

    return is_derived_list(path)


def _is_unedited_topics(path: Path) -> bool:
    from trigram_index.classifiers.descriptions import is_unedited

    return is_unedited(path)


def _is_tagged_table(path: Path) -> bool:
    from trigram_index.readers.options import ReadOptions
    from trigram_index.readers.whole_tables import Table

    try:
        sheets = Table.read(path, ReadOptions(text_column="runner_up")).sheets
    except TrigramError:
        return False
    return any(str(row[-1]).endswith("runner_up") for one in sheets for row in one.rows if row)


TAGGED_TABLE = OutputKind("a table from tag --output", _is_tagged_table)
MODEL = OutputKind(
    "a category model",
    _saved_as(
        "category model", "vector model", "encoder model", "naive Bayes model", "profile model"
    ),
)
LANGUAGE_TABLE = OutputKind("a language table", _saved_as("language table", "scored search file"))
FREQUENCIES = OutputKind("a frequency table", _saved_as("frequency table"))
COMPILED_RULES = OutputKind("a compiled rule file", _saved_as("compiled rule file"))
STOP_WORDS = OutputKind("an unedited list from stop-words", _is_derived_list, is_text=True)
TOPICS = OutputKind("an unedited list of topics", _is_unedited_topics, is_text=True)
REPORT = OutputKind("a report from evaluate", _is_report, is_text=True)


class Inputs(NamedTuple):
    """A command reads the `files`, and reads the `sources` with the options in `given`."""

    files: Sequence[str | None]
    sources: Sequence[str] = ()
    given: dict[str, Any] | None = None

    def documents(self) -> Iterator[str]:
        """The path of each file in the sources."""
        from trigram_index.readers.sources import list_sources

        if self.sources:
            reading = options.read_options(self.given or {})
            # The run itself reports what can't be read.
            yield from (one.path for one in list_sources(self.sources, reading, lambda _: None))

    def paths(self) -> Iterator[str]:
        """Of every file. That of standard input is empty."""
        yield from filter(None, self.files)
        yield from ("" if path == "-" else path for path in self.documents())


def protect_standard_output(sources: Iterable[StrPath]) -> None:
    """Make a file that the shell has just made, as in ``> a.csv``, as private as the sources."""
    from trigram_index.base.files import limited_mode

    with suppress(OSError):  # It may have no descriptor, or be another user's file.
        status = os.fstat(descriptor := sys.stdout.fileno())
        if os.name == "posix" and stat.S_ISREG(status.st_mode) and not status.st_size:
            os.fchmod(descriptor, limited_mode(stat.S_IMODE(status.st_mode), descriptor, sources))


def check(output: str, kind: OutputKind, inputs: Inputs) -> None:
    """Refuse an output that would lose data. Call it before the work starts.

    Files are compared by device and inode, so every link to one counts as that file.
    """
    if not output:
        raise TrigramError("the output's name is empty")
    try:
        status = os.stat(output)
    except FileNotFoundError:
        if not os.path.isdir(folder := os.path.dirname(os.path.realpath(output))):
            raise TrigramError(f"{output}: there is no folder {folder}") from None
        return

    def refuse_inputs(paths: Iterable[str | None]) -> None:
        if any(path and _is_same_file(path, status) for path in paths):
            raise TrigramError(f"{output}: is an input of this command; choose another output")

    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
        raise TrigramError(f"{output}: is {what}; name a file for the output")
    refuse_inputs([*inputs.files, *inputs.sources])
    if status.st_size and not kind.recognises(Path(output)):
        raise TrigramError(
            f"{output}: exists and is not {kind.name}; choose another output, or remove it first"
        )
    if kind.is_text or not status.st_size:
        refuse_inputs(inputs.documents())


def _is_same_file(path: str, status: os.stat_result) -> bool:
    try:
        return os.path.samestat(os.stat(sys.stdin.fileno() if path == "-" else path), status)
    except OSError:
        return False

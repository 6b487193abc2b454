"""What a command may write over: an empty file or an earlier output, and never an input.

What it writes is no more readable than its inputs.
"""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from trigram_app.options import Reader
from trigram_index.base.archive import kind_of
from trigram_index.base.errors import TrigramError
from trigram_index.base.files import limited_mode
from trigram_index.base.types import StrPath
from trigram_index.readers.options import ReadOptions


class Output(StrEnum):
    """A kind of output, as messages name it."""

    TAGGED_TABLE = "a table from tag --output"
    MODEL = "a category model"
    LANGUAGE_TABLE = "a language table"
    FREQUENCIES = "a frequency table"
    COMPILED_RULES = "a compiled rule file"
    STOP_WORDS = "an unedited list from stop-words"
    TOPICS = "an unedited list of topics"
    REPORT = "a report from evaluate"


_MODELS = "category model", "vector model", "encoder model", "naive Bayes model", "profile model"
_ARCHIVES = {
    Output.MODEL: _MODELS,
    Output.LANGUAGE_TABLE: ("language table", "scored search file"),
    Output.FREQUENCIES: ("frequency table",),
    Output.COMPILED_RULES: ("compiled rule file",),
}
# In a source folder, these are read as documents.
_TEXTS = Output.STOP_WORDS, Output.TOPICS, Output.REPORT


def _is_earlier_output(path: Path, kind: Output) -> bool:
    if kind in _ARCHIVES:
        return kind_of(path) in _ARCHIVES[kind]
    from trigram_index.classifiers.descriptions import is_unedited
    from trigram_index.evaluation import is_report
    from trigram_index.readers.whole_tables import Table
    from trigram_index.tagging.derived_stop_words import is_derived_list

    if kind in _TEXTS:
        tests = {Output.STOP_WORDS: is_derived_list, Output.TOPICS: is_unedited}
        return is_report(path) if kind is Output.REPORT else tests[kind](path)
    try:
        sheets = Table.read(path, ReadOptions(text_column="runner_up")).sheets
    except TrigramError:
        return False
    return any(str(row[-1]).endswith("runner_up") for one in sheets for row in one.rows if row)


class Inputs:
    """All that a command reads: a reader's sources, and the files that its options name."""

    def __init__(self, reader: Reader | None, *files: str | None) -> None:
        self._reader, self._files = reader, list(filter(None, files))

    def paths(self) -> Iterator[str]:
        """Of every file. That of standard input is empty."""
        yield from self._files
        yield from ("" if path == "-" else path for path in self._documents())

    def _documents(self) -> Iterator[str]:
        from trigram_index.readers.sources import list_sources

        if self._reader and self._reader.sources:  # The run itself reports what can't be read.
            listed = list_sources(self._reader.sources, self._reader.options, lambda _: None)
            yield from (one.path for one in listed)

    def check(self, output: str, kind: Output) -> None:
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

        def refuse_inputs(paths: Iterable[str]) -> None:
            if any(_is_same_file(path, status) for path in paths):
                raise TrigramError(f"{output}: is an input of this command; choose another output")

        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
            raise TrigramError(f"{output}: is {what}; name a file for the output")
        refuse_inputs([*self._files, *(self._reader.sources if self._reader else ())])
        if status.st_size and not _is_earlier_output(Path(output), kind):
            remedy = "choose another output, or remove it first"
            raise TrigramError(f"{output}: exists and is not {kind}; {remedy}")
        if kind in _TEXTS or not status.st_size:
            refuse_inputs(self._documents())


def _is_same_file(path: str, status: os.stat_result) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.stat(sys.stdin.fileno() if path == "-" else path), status)
    return False


def protect_standard_output(sources: Iterable[StrPath]) -> None:
    """Make a file that the shell has just made, as in ``> a.csv``, as private as the sources."""
    with suppress(OSError):  # It may have no descriptor, or be another user's file.
        status = os.fstat(descriptor := sys.stdout.fileno())
        if os.name == "posix" and stat.S_ISREG(status.st_mode) and not status.st_size:
            os.fchmod(descriptor, limited_mode(stat.S_IMODE(status.st_mode), descriptor, sources))

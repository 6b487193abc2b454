"""CSV and TSV, as spreadsheets and people save them."""

import csv
import io
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import islice
from types import ModuleType
from typing import Any, NamedTuple

from trigram_index.base.decoding import has_stray_bytes, open_text
from trigram_index.base.errors import ReadError, TrigramError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.records import MOST_ROWS_ABOVE, Records, column_key, text_names

# A file with one column goes by the first, so the others in its cells are text.
_SEPARATORS = "\t,;|"
_LONGEST_CELL = 2**31 - 1


def _private_csv() -> ModuleType:
    """A second instance of the C module behind `csv`, which takes cells of any length.

    The limit is state of the module. Raising it on the shared instance, even for a moment, would
    change how the rest of the program and its other threads read CSV.
    """
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(_LONGEST_CELL)
    return module


_CSV = _private_csv()


class _Header(NamedTuple):
    has_text: bool
    filled: int
    line: int
    separator: str
    names: list[str]


def read(file: File) -> ReadResults:
    text, layout = _opened(file)
    (header, quoting, encoding), records = layout, Records(file, has_stray_bytes(text))
    try:
        columns = records.columns(header.names)
    except TrigramError as error:
        raise ReadError(f"{file.name}: {error}") from None
    again = io.TextIOWrapper(io.BytesIO(file.data), encoding, text.errors)
    records.survey(_sound_rows(_rows(again, header, quoting)), columns)
    yield from records.resume(lambda start: _opened(start)[1] == layout)
    rows = _rows(text, header, quoting)
    while True:
        first = header.line + rows.line_num + 1
        try:
            row = next(rows, None)
        except _CSV.Error:
            location = f"lines {first} to {header.line + rows.line_num}"
            yield records.bad(location, "a quote is not closed, or is not doubled inside a cell")
            continue
        if row is None:
            break
        if any(map(str.strip, row[len(header.names) :])):
            cause = f"{len(row)} cells under {len(header.names)} columns"
            yield records.bad(
                f"line {first}", f"{cause}; quote a cell that has {header.separator!r}"
            )
        elif any(map(str.strip, row)):
            yield from records.from_row(row, columns, f"line {first}")
    yield from records.finish()


def all_rows(file: File) -> tuple[list[list[str]], str]:
    """With those above the header and the blank ones, and the separator."""
    text, (header, quoting, _) = _opened(file)
    text.seek(0)
    lines = [line.lstrip("\ufeff") for line in text]
    # Spaces after a separator are part of a cell, unless quotes come after them.
    spaced = any(f'{header.separator} "' in line for line in lines[: header.line + 2])
    style = {"delimiter": header.separator, "skipinitialspace": spaced}
    above: list[list[str]] = [
        next(_CSV.reader([line], **style), []) for line in lines[: header.line]
    ]
    rows = _CSV.reader(lines[header.line :], quoting=quoting, strict=True, **style)
    try:
        return [*above, *rows], header.separator
    except _CSV.Error:
        cause = "a quote is not closed, or is not doubled inside a cell"
        raise ReadError(f"{file.name}: line {header.line + rows.line_num}: {cause}") from None


def _opened(file: File) -> tuple[io.TextIOWrapper, tuple[_Header, int, str]]:
    """The text, with its header, its quoting and its encoding."""
    text = open_text(file.data, file.options.encoding)
    header = _header(file, text)
    quoted = header.separator != "\t" or _has_proper_quotes(text, header)
    return text, (header, csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE, text.encoding)


def _header(file: File, text: io.TextIOWrapper) -> _Header:
    """The first row that names the text's column, under the separator that gives most names."""
    lines = [line.lstrip("\ufeff") for line in islice(text, MOST_ROWS_ABOVE)]
    wanted, candidates = set(text_names(file.options)), []
    for number, line in enumerate(lines, 1):
        for separator in _SEPARATORS:
            names: list[str] = next(
                _CSV.reader([line], delimiter=separator, skipinitialspace=True), []
            )
            keys = set(map(column_key, names)) - {""}
            candidates.append(_Header(bool(keys & wanted), len(keys), number, separator, names))
    if not any(header.filled for header in candidates):
        raise ReadError(f"{file.name}: has no header row")
    named = [header for header in candidates if header.has_text]
    if named:
        return max(
            named,
            key=lambda header: (header.filled > 1, -header.line, header.filled, len(header.names)),
        )
    widest = max(header.filled for header in candidates)
    return next(header for header in candidates if header.filled >= min(widest, 2))


def _rows(text: io.TextIOWrapper, header: _Header, quoting: Any) -> Any:
    text.seek(0)
    lines: Iterator[str] = islice(text, header.line, None)
    return _CSV.reader(
        lines, delimiter=header.separator, quoting=quoting, strict=True, skipinitialspace=True
    )


def _sound_rows(rows: Iterator[list[str]]) -> Iterator[list[str]]:
    """Without those whose quotes are wrong."""
    while True:
        with suppress(_CSV.Error):
            yield from rows
            return


def _has_proper_quotes(text: io.TextIOWrapper, header: _Header) -> bool:
    """Spreadsheets quote the cells of TSV. Most programs don't, and then a quote is just text."""
    try:
        deque(_rows(text, header, csv.QUOTE_MINIMAL), 0)
    except _CSV.Error:
        return False
    return True

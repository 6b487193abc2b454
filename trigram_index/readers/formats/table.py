"""Files of records: CSV and TSV, as spreadsheets and people save them, JSON Lines and JSON."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec, module_from_spec
from itertools import islice
from types import ModuleType
from typing import Any, NamedTuple

from trigram_index.base.decoding import has_stray_bytes, open_text
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.records import MOST_ROWS_ABOVE, Header, Records, best_header

# A file with one column goes by the first, so the others in its cells are text.
_SEPARATORS = "\t,;|"
_LONGEST_CELL = 2**31 - 1
_DECODER = json.JSONDecoder(strict=False)  # People's exports have raw tabs in their strings.
_BAD_QUOTE = "a quote is not closed, or is not doubled inside a cell"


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


class _Dialect(NamedTuple):
    header: Header
    quoting: int
    encoding: str

    def rows(self, lines: Iterable[str], skip_spaces: bool = True) -> Any:
        """A `csv.reader` of the lines below the header."""
        below, separator = islice(lines, self.header.number, None), self.header.separator
        style = {"delimiter": separator, "quoting": self.quoting, "skipinitialspace": skip_spaces}
        return _CSV.reader(below, strict=True, **style)


def read_table(file: File) -> ReadResults:
    text, dialect = _opened(file)
    (above, names, separator), records = dialect.header, Records(file, has_stray_bytes(text))
    again = io.TextIOWrapper(io.BytesIO(file.data), text.encoding, text.errors)
    columns = records.take_header(names, filter(None, _or_none(dialect.rows(again))), file.name)
    yield from records.resume(lambda start: _opened(start)[1] == dialect)
    rows, first = dialect.rows(text), above + 1
    for row in _or_none(rows):
        if row is None:
            yield records.bad(f"lines {first} to {above + rows.line_num}", _BAD_QUOTE)
        elif cause := overflow(row, names):
            yield records.bad(f"line {first}", f"{cause}; quote a cell that has {separator!r}")
        elif any(map(str.strip, row)):
            yield from records.from_row(row, columns, f"line {first}")
        first = above + rows.line_num + 1
    yield from records.finish()


def all_rows(file: File) -> tuple[list[list[object]], str]:
    """With those above the header and the blank ones, and the separator."""
    text, dialect = _opened(file)
    (above, _, separator), lines = dialect.header, [line.lstrip("\ufeff") for line in text]
    # Spaces after a separator are part of a cell, unless quotes come after them.
    spaced = any(f'{separator} "' in line for line in lines[: above + 2])
    rows = dialect.rows(lines, spaced)
    try:
        return [*(_cells(line, separator, spaced) for line in lines[:above]), *rows], separator
    except _CSV.Error:
        raise ReadError(f"{file.name}: line {above + rows.line_num}: {_BAD_QUOTE}") from None


def overflow(cells: list[str], names: list[str]) -> str:
    """What is wrong with a row that has a cell beyond its header's last."""
    beyond = any(map(str.strip, cells[len(names) :]))
    return f"{len(cells)} cells under {len(names)} columns" if beyond else ""


def _opened(file: File) -> tuple[io.TextIOWrapper, _Dialect]:
    text = open_text(file.data, file.options.encoding)
    candidates = (
        Header(number, _cells(line.lstrip("\ufeff"), separator, True), separator)
        for number, line in enumerate(islice(text, MOST_ROWS_ABOVE), 1)
        for separator in _SEPARATORS
    )
    dialect = _Dialect(best_header(candidates, file.options), csv.QUOTE_MINIMAL, text.encoding)
    if not dialect.header.filled:
        raise ReadError(f"{file.name}: has no header row")
    text.seek(0)
    # Spreadsheets quote the cells of TSV. Most programs don't, and then a quote is just text.
    if dialect.header.separator == "\t" and None in _or_none(dialect.rows(text)):
        dialect = dialect._replace(quoting=csv.QUOTE_NONE)
    text.seek(0)
    return text, dialect


def _cells(line: str, separator: str, skip_spaces: bool) -> list[Any]:
    return next(_CSV.reader([line], delimiter=separator, skipinitialspace=skip_spaces), [])


def _or_none(rows: Iterator[list[str]]) -> Iterator[list[str] | None]:
    """With None in place of each row whose quotes are wrong."""
    while True:
        with suppress(_CSV.Error):
            yield from rows
            return
        yield None


def json_lines(text: Iterable[str]) -> Iterator[tuple[int, str, object]]:
    """The number and text of each line that is not blank, and its value or else the error."""
    for number, line in enumerate(text, 1):
        # Files that were joined have a byte order mark at each seam.
        if line := line.strip().strip("\ufeff\x1a"):
            try:
                yield number, line, _DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield number, line, error


def read_json_lines(file: File) -> ReadResults:
    text = open_text(file.data, given := file.options.encoding)
    records = Records(file, has_stray_bytes(text))
    yield from records.resume(lambda start: open_text(start.data, given).encoding == text.encoding)
    for number, _, value in json_lines(text):
        if isinstance(value, json.JSONDecodeError):
            yield records.bad(f"line {number}, column {value.pos + 1}", f"not JSON: {value.msg}")
        elif isinstance(value, Exception):
            yield records.bad(f"line {number}", "nested too deeply, or has too long a number")
        else:
            yield from records.from_object(value, f"line {number}")
    yield from records.finish()


def read_json_file(file: File) -> ReadResults:
    """One record, a list of them, or an object that has one such list."""
    try:
        content = _DECODER.decode(file.text())
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            location = f"line {error.lineno}, column {error.colno}"
            raise ReadError(f"{file.name}: {location}: not JSON: {error.msg}") from None
        yield from read_json_lines(file)  # Many tools give JSON Lines this extension.
        return
    if isinstance(content, dict) and not Header(1, list(content)).has_text(file.options):
        lists = [name for name, value in content.items() if isinstance(value, list)]
        lists = [name for name in lists if any(isinstance(one, dict) for one in content[name])]
        if len(lists) > 1:
            rivals = ", ".join(map(repr, lists))
            raise ReadError(f"{file.name}: the records could be in any of {rivals}")
        content = content[lists[0]] if lists else content
    records = Records(file)
    for number, record in enumerate(content if isinstance(content, list) else [content], 1):
        yield from records.from_object(record, f"record {number}")
    yield from records.finish()

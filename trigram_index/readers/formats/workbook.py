"""A workbook's cells, through python-calamine, and its rows as records."""

import io
import struct
from collections.abc import Iterator, Sequence
from datetime import date, time
from itertools import count, pairwise
from typing import TYPE_CHECKING, NamedTuple

import olefile

from trigram_index.base.errors import LeftOut, missing_extra
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats import records
from trigram_index.readers.formats.office_package import Line, page_margin_lines
from trigram_index.readers.options import ReadOptions

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

_END, _PASSWORD, _SHEET, _COLUMNS, _ROW = 0x0A, 0x2F, 0x85, 0x7D, 0x208
_HEADER, _FOOTER, _CHART_TEXT, _TEXT_OBJECT, _CONTINUE = 0x14, 0x15, 0x100D, 0x1B6, 0x3C
# Formula, MulRk, RString, LabelSst, Number, Label, BoolErr and RK. Each starts with its row.
_CELLS = {0x06, 0xBD, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_EXCEL_97 = b"\0\6"


class XlsFile:
    """What python-calamine lacks for Excel's old format, read from the records of [MS-XLS].

    A workbook is a stream of records: a type and a size, in two bytes each, and then the body.
    """

    def __init__(self, data: bytes) -> None:
        self._file = io.BytesIO(data)
        self._ole = olefile.OleFileIO(self._file)
        self._name = next(filter(self._ole.exists, ["Workbook", "Book"]), None)
        self._stream: bytes = self._ole.openstream(self._name).read() if self._name else b""
        self._starts: list[int] = []  # of each sheet's records
        for kind, place, _ in self._records(0, len(self._stream)):
            if kind in (_END, _PASSWORD):
                break
            if kind == _SHEET:
                self._starts.append(self._number(place, 4))
        self._ends = dict(pairwise([*sorted(set(self._starts)), len(self._stream)]))

    def without_empty_rows(self) -> tuple[bytes, dict[int, list[int]]]:
        """The file with its sparse sheets' rows moved up, and the old row numbers of those sheets.

        Calamine allocates the rectangle around a sheet's cells: 1 GB for one in each corner.
        """
        stream, old_rows = bytearray(self._stream), {}
        for start, end in self._ends.items():
            cells = [place for kind, place, _ in self._records(start, end) if kind in _CELLS]
            rows = sorted({self._number(place) for place in cells})
            if rows and rows[-1] > 2 * len(rows):  # Most of its rows are empty.
                old_rows[start], new_rows = rows, {row: rank for rank, row in enumerate(rows)}
                for place in cells:
                    struct.pack_into("<H", stream, place, new_rows[self._number(place)])
        if old_rows:
            self._ole.write_stream(self._name, bytes(stream))
        sheets = {n: old_rows[start] for n, start in enumerate(self._starts) if start in old_rows}
        return self._file.getvalue(), sheets

    def hidden(self) -> Iterator[tuple[list[range], list[range]]]:
        """Each sheet's hidden rows and columns."""
        for start in self._starts:
            rows, columns = [], []
            for kind, place, _ in self._records(start, self._ends[start]):
                if kind == _ROW and self._number(place + 12) & 0x20:
                    rows.append(range(self._number(place), self._number(place) + 1))
                elif kind == _COLUMNS and self._number(place + 8) & 1:
                    columns.append(range(self._number(place), self._number(place + 2) + 1))
            yield rows, columns

    def other_lines(self) -> Iterator[Line]:
        """Headers, footers, charts, comments and text boxes. Excel 95 has other layouts."""
        stream, wanted, note = self._stream, 0, ""
        for kind, place, end in self._records(0, len(stream) if stream[4:6] == _EXCEL_97 else 0):
            if kind in (_HEADER, _FOOTER):
                lines = page_margin_lines(_xls_text(stream[place + 2 : end]))
                yield from ((line, True) for line in lines)
            elif kind == _CHART_TEXT:
                yield _xls_text(stream[place + 3 : end]), False
            elif kind == _TEXT_OBJECT:
                wanted, note = self._number(place + 10), ""
            elif kind == _CONTINUE and len(note) < wanted:
                note += _xls_text(stream[place:end])
                if len(note) >= wanted:
                    yield note, False

    def _records(self, place: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Each one's type, and where its body starts and ends."""
        stream, end = self._stream, min(end, len(self._stream))
        while place + 4 <= end:
            kind, size = struct.unpack_from("<HH", stream, place)
            yield kind, place + 4, (place := place + 4 + size)

    def _number(self, place: int, size: int = 2) -> int:
        return int.from_bytes(self._stream[place : place + size], "little")


def _xls_text(string: bytes) -> str:
    """The first byte says whether a character takes two."""
    return string[1:].decode("utf-16-le" if string[:1] == b"\1" else "latin-1", "replace")


class Sheet(NamedTuple):
    name: str
    # A cell is a text, a number, a truth value, a date, a time or an error. An empty row is [].
    rows: list[list[object]]

    def header(self, options: ReadOptions) -> int | None:
        """The index of its header, if that names the text's column."""
        texts = ([cell for cell in row if isinstance(cell, str)] for row in self.rows)
        candidates = map(records.Header, range(1, records.MOST_ROWS_ABOVE + 1), texts)
        best = records.best_header(candidates, options)
        return best.number - 1 if best.has_text(options) else None

    def body(self, header: int) -> Iterator[tuple[int, list[str]]]:
        """The index and texts of each row below the header, but for blanks and its repeats."""
        names = self.texts(header)
        for index in range(header + 1, len(self.rows)):
            if any(map(str.strip, cells := self.texts(index))) and cells != names:
                yield index, cells

    def texts(self, index: int) -> list[str]:
        return list(map(cell_text, self.rows[index]))


def open_workbook(data: bytes) -> "tuple[CalamineWorkbook, dict[int, list[int]]]":
    """With the true row numbers of any sheet whose empty rows were taken out."""
    with missing_extra("office"):
        from python_calamine import CalamineWorkbook

    is_xls = data.startswith(olefile.MAGIC)
    data, moved = XlsFile(data).without_empty_rows() if is_xls else (data, {})
    return CalamineWorkbook.from_filelike(io.BytesIO(data)), moved


def sheets_of(data: bytes) -> list[Sheet]:
    """Hidden rows and sheets too. A formula gives its last saved value."""
    (book, moved), sheets = open_workbook(data), []
    for index, name in enumerate(book.sheet_names):
        grid, rows = book.get_sheet_by_name(name, load_merged_cells=False), list[list[object]]()
        indent = [""] * (grid.start[1] if grid.start else 0)
        cells: Iterator[Sequence[object]] = grid.iter_rows(preserve_errors=True)
        for number, row in zip(moved.get(index) or count(), cells, strict=False):
            if row.count("") < len(row):
                rows += ([] for _ in range(number - len(rows)))
                rows.append([*indent, *row])
        sheets.append(Sheet(name, rows))
    return sheets


def error_code(cell: object) -> str:
    """Such as ``#N/A``, if the cell is calamine's `CellError`."""
    return getattr(cell, "value", "")


def cell_text(cell: object) -> str:
    """An error has none."""
    if isinstance(cell, str):
        return cell
    if error_code(cell):
        return ""
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def lines_of(sheets: Sequence[Sheet]) -> Iterator[str]:
    """A line for each row, with tabs between its cells. Several sheets go under their names."""
    for sheet in sheets:
        rows = ("\t".join(filter(None, map(cell_text, row))) for row in sheet.rows)
        if lines := list(filter(None, rows)):
            yield from [sheet.name, *lines] if len(sheets) > 1 else lines


def read_records(file: File, sheets: Sequence[Sheet]) -> ReadResults:
    """Of the sheets that have the text's column. Any other with content is named."""
    reader = records.Records(file)
    for sheet in sheets:
        if (header := sheet.header(file.options)) is None:
            if any(any(row) for row in sheet.rows):
                cause = f"has no column {file.options.text_column!r}, and was not read"
                yield LeftOut(f"{file.name}: the sheet {sheet.name!r} {cause}", file.name)
            continue
        rows, where = dict(sheet.body(header)), f"{file.name}: {sheet.name}"
        columns = reader.take_header(sheet.texts(header), rows.values(), where)
        for index, cells in rows.items():
            yield from reader.from_row(cells, columns, f"{sheet.name}, row {index + 1}")
    yield from reader.finish()

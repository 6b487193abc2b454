"""A workbook's cells, through python-calamine, and its rows as records."""

import io
from collections.abc import Iterator, Sequence
from datetime import date, time
from itertools import count
from typing import TYPE_CHECKING, Any, NamedTuple

import olefile

from trigram_index.base.errors import LeftOut, ReadError, TrigramError, missing_extra
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.office_xls import XlsFile
from trigram_index.readers.formats.records import MOST_ROWS_ABOVE, Records, column_key, text_names
from trigram_index.readers.options import ReadOptions

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook


class Sheet(NamedTuple):
    name: str
    # A cell is a text, a number, a truth value, a date, a time or an error. An empty row is [].
    rows: list[list[Any]]

    def header(self, options: ReadOptions) -> int | None:
        """The first row that names the text's column, preferring one that names others too."""
        wanted = set(text_names(options))
        keys = [
            {column_key(cell) for cell in row if isinstance(cell, str)} - {""}
            for row in self.rows[:MOST_ROWS_ABOVE]
        ]
        named = (number for number, names in enumerate(keys) if names & wanted)
        return min(named, key=lambda number: (len(keys[number]) == 1, number), default=None)


def open_workbook(data: bytes) -> "tuple[CalamineWorkbook, dict[int, list[int]]]":
    """With the true row numbers of any sheet whose empty rows were taken out."""
    with missing_extra("office"):
        from python_calamine import CalamineWorkbook

    moved: dict[int, list[int]] = {}
    if data.startswith(olefile.MAGIC):
        data, moved = XlsFile(data).without_empty_rows()
    return CalamineWorkbook.from_filelike(io.BytesIO(data)), moved


def sheets_of(data: bytes) -> list[Sheet]:
    """Hidden rows and sheets too. A formula gives its last saved value."""
    (book, moved), sheets = open_workbook(data), []
    for index, name in enumerate(book.sheet_names):
        grid, rows = book.get_sheet_by_name(name, load_merged_cells=False), list[list[Any]]()
        indent = [""] * (grid.start[1] if grid.start else 0)
        cells: Iterator[list[Any]] = grid.iter_rows(preserve_errors=True)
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
            yield from [sheet.name] * (len(sheets) > 1) + lines


def read_records(file: File, sheets: Sequence[Sheet]) -> ReadResults:
    """Of the sheets that have the text's column. Any other with content is named."""
    records = Records(file)
    for sheet in sheets:
        if (header := sheet.header(file.options)) is None:
            if any(any(row) for row in sheet.rows):
                cause = f"has no column {file.options.text_column!r}, and was not read"
                yield LeftOut(f"{file.name}: the sheet {sheet.name!r} {cause}", file.name)
            continue
        try:
            columns = records.columns(list(map(cell_text, sheet.rows[header])))
        except TrigramError as error:
            raise ReadError(f"{file.name}: {sheet.name}: {error}") from None
        names, *rows = (list(map(cell_text, row)) for row in sheet.rows[header:])
        records.survey(rows, columns)
        for number, cells in enumerate(rows, header + 2):
            if any(map(str.strip, cells)) and cells != names:
                yield from records.from_row(cells, columns, f"{sheet.name}, row {number}")
    yield from records.finish()

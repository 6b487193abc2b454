"""A table with every row and cell as it was written, to be given back with more columns."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from trigram_index.base.decoding import decode, open_text, unzipped
from trigram_index.base.errors import ReadError, TrigramError, missing_extra
from trigram_index.base.types import StrPath
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of
from trigram_index.readers.formats import table
from trigram_index.readers.formats.json_lines import DECODER
from trigram_index.readers.formats.office_hidden import Hidden, hidden_in
from trigram_index.readers.formats.workbook import Sheet, cell_text, error_code, sheets_of
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget

OUTPUTS = "csv", "tsv", "xlsx"
_WORKBOOKS = "xlsx", "xlsm", "xlsb", "xls", "ods"
# A spreadsheet runs these, unless they are only a signed number or a lone sign.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*%?\s*$))")
# JSON can spell half of a surrogate pair, which no encoding can.
_SURROGATE = re.compile("[\ud800-\udfff]")
_DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss",
}  # fmt: skip


class JsonText(str):
    """A value of JSON that no cell can hold, written out."""


class Table(NamedTuple):
    sheets: list[Sheet]
    separator: str = ","
    hidden: Mapping[str, Hidden] = {}  # by the sheet's name
    from_json: bool = False

    @classmethod
    def read(cls, path: StrPath, options: ReadOptions) -> "Table":
        """From CSV, TSV, JSON Lines or a workbook."""
        name, kind = str(path), options.format or extension_of(str(path))
        if Path(path).is_dir() or kind not in ("csv", "tsv", "jsonl", "ndjson", *_WORKBOOKS):
            raise ReadError(f"{name}: is not CSV, TSV, JSON Lines or a workbook")
        if Path(path).stat().st_size > MOST_FILE_BYTES:
            raise ReadError(f"{name}: larger than the limit of {MOST_FILE_BYTES >> 20} MB")
        file = File(name, unzipped(Path(path).read_bytes(), name), options)
        if kind in _WORKBOOKS:
            return _workbook(file)
        decode(file.data, name, options.encoding)  # It refuses what would be given back garbled.
        if kind in ("csv", "tsv"):
            rows, separator = table.all_rows(file)
            return cls([Sheet("Sheet1", rows)], separator)
        return cls([Sheet("Sheet1", _json_rows(file))], from_json=True)

    def hidden_of(self, sheet: Sheet) -> Hidden:
        return self.hidden.get(sheet.name, Hidden())

    def to_bytes(self, kind: str) -> bytes:
        """As one of the `OUTPUTS`. Text has a byte order mark, or Excel would misread UTF-8."""
        if kind == "xlsx":
            return _xlsx(self)
        separator = "\t" if kind == "tsv" else self.separator.replace("\t", ",")
        text = io.StringIO(newline="")
        csv.writer(text, delimiter=separator).writerows(self._visible_rows())
        return _encodable(text.getvalue()).encode("utf-8-sig")

    def _visible_rows(self) -> Iterator[list[str]]:
        for sheet in self.sheets:
            hidden = self.hidden_of(sheet)
            for number, row in enumerate(() if hidden.sheet else sheet.rows):
                if number not in hidden.rows:
                    yield [_as_text(cell) for n, cell in enumerate(row) if n not in hidden.columns]


def _workbook(file: File) -> Table:
    try:
        if file.data.startswith(ZIP_SIGNATURE):
            UnpackBudget(file.name, file.data).charge_zip(file.data)
        sheets = sheets_of(file.data)
        return Table(sheets, hidden=hidden_in(file.data, sheets))
    except TrigramError:
        raise
    except Exception as error:  # The library fails on damage in its own many ways.
        raise ReadError(f"{file.name}: damaged, or not a workbook ({error})") from None


def _json_rows(file: File) -> list[list[Any]]:
    """A line that is no record stays, as a cell under no heading."""
    records: list[dict[str, Any]] = []
    for line in open_text(file.data, file.options.encoding):
        if line := line.strip().strip("\ufeff\x1a"):
            try:
                record = DECODER.decode(line)
            except (ValueError, RecursionError):
                record = None
            records.append(record if isinstance(record, dict) else {"": line})
    names = list(dict.fromkeys(name for record in records for name in record))
    return [list(names), *([_json_cell(one.get(name)) for name in names] for one in records)]


def _json_cell(value: object) -> object:
    """A spreadsheet would round a long integer."""
    if isinstance(value, list | dict) or (type(value) is int and abs(value) >= 10**15):
        return JsonText(json.dumps(value, ensure_ascii=False))
    return "" if value is None else value


def _encodable(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def _as_text(cell: object) -> str:
    if isinstance(cell, str) and _FORMULA.match(cell):
        return f"'{cell}"
    return error_code(cell) or cell_text(cell)


def _xlsx(table: Table) -> bytes:
    """A text is written as a text, so nothing needs escaping."""
    with missing_extra("office"):
        import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        formats = {
            kind: book.add_format({"num_format": one}) for kind, one in _DATE_FORMATS.items()
        }
        for sheet in table.sheets:
            page, hidden = book.add_worksheet(sheet.name[:31]), table.hidden_of(sheet)
            if hidden.sheet:
                (page.very_hidden if hidden.very else page.hide)()
            for row in hidden.rows:
                page.set_row(row, options={"hidden": True})
            for column in hidden.columns:
                page.set_column(column, column, options={"hidden": True})
            for row, cells in enumerate(sheet.rows):
                for column, cell in enumerate(cells):
                    if (code := error_code(cell)) in xlsxwriter.worksheet.FORMULA_ERROR_CODES:
                        write, cell = page.write_error, code
                    elif code or isinstance(cell, str):
                        write, cell = page.write_string, _encodable(code or cell)
                    else:
                        write = page.write
                    if cell != "" and write(row, column, cell, formats.get(type(cell))):
                        raise TrigramError(f"row {row + 1} is past Excel's limits; write a CSV")
        # The active sheet is always shown, and by default it is the first.
        for page in [one for one in book.worksheets() if not one.hidden][:1]:
            page.activate()
    return file.getvalue()

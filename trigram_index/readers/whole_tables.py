"""A table with every row and cell as it was written, to be given back with more columns."""

import csv
import io
import json
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from trigram_index.base.decoding import decode, open_text, unzipped
from trigram_index.base.errors import ReadError, TrigramError, missing_extra
from trigram_index.base.types import StrPath
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of
from trigram_index.readers.formats import table
from trigram_index.readers.formats.json_lines import DECODER
from trigram_index.readers.formats.workbook import Sheet, cell_text, sheets_of
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget, open_zip

OUTPUTS = "csv", "tsv", "xlsx"
_WORKBOOKS = "xlsx", "xlsm", "xlsb", "xls", "ods"
# A spreadsheet runs these, unless they are only a signed number or a lone sign.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*%?\s*$))")
_DATE_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss", timedelta: "[h]:mm:ss",
}  # fmt: skip


class Table(NamedTuple):
    sheets: list[Sheet]
    separator: str = ","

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
            return cls(_workbook(file))
        decode(file.data, name, options.encoding)  # It refuses what would be given back garbled.
        if kind in ("csv", "tsv"):
            rows, separator = table.all_rows(file)
            return cls([Sheet("Sheet1", rows)], separator)
        return cls([Sheet("Sheet1", _json_rows(file))])

    def to_bytes(self, kind: str) -> bytes:
        """As one of the `OUTPUTS`. Text has a byte order mark, or Excel would misread UTF-8."""
        if kind == "xlsx":
            return _xlsx(self.sheets)
        separator = "\t" if kind == "tsv" else self.separator.replace("\t", ",")
        text = io.StringIO(newline="")
        rows = (map(_as_text, row) for sheet in self.sheets for row in sheet.rows)
        csv.writer(text, delimiter=separator).writerows(rows)
        return text.getvalue().encode("utf-8-sig", "replace")


def _workbook(file: File) -> list[Sheet]:
    try:
        if file.data.startswith(ZIP_SIGNATURE):
            UnpackBudget(file.name, file.data).charge_members(open_zip(file.data))
        return sheets_of(file.data)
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
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else value


def _as_text(cell: object) -> str:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell_text(cell)


def _xlsx(sheets: Sequence[Sheet]) -> bytes:
    """A text is written as a text, so nothing needs escaping."""
    with missing_extra("office"):
        import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        formats = {
            kind: book.add_format({"num_format": one}) for kind, one in _DATE_FORMATS.items()
        }
        for sheet in sheets:
            page = book.add_worksheet(sheet.name[:31])
            for row, cells in enumerate(sheet.rows):
                for column, cell in enumerate(cells):
                    write = page.write_string if isinstance(cell, str) else page.write
                    if cell != "" and write(row, column, cell, formats.get(type(cell))):
                        raise TrigramError(f"row {row + 1} is past Excel's limits; write a CSV")
    return file.getvalue()

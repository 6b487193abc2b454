"""A table with every row and cell as it was written, to be given back with more columns."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Set
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import NamedTuple

import olefile
from lxml import etree

from trigram_index.base.decoding import decode, open_text, unzipped
from trigram_index.base.errors import ReadError, TrigramError, missing_extra
from trigram_index.base.types import StrPath
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of
from trigram_index.readers.formats import workbook
from trigram_index.readers.formats.office_package import Package, relationship_id
from trigram_index.readers.formats.table import all_rows, json_lines
from trigram_index.readers.formats.workbook import Sheet, XlsFile, cell_text, error_code
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget

_Spans = tuple[list[range], list[range]]  # a sheet's hidden rows, and its hidden columns
OUTPUTS = "csv", "tsv", "xlsx"
_WORKBOOKS = "xlsx", "xlsm", "xlsb", "xls", "ods"
# A spreadsheet runs these, unless they are only a signed number or a lone sign.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*%?\s*$))")
# JSON can spell half of a surrogate pair, which no encoding can.
_SURROGATE = re.compile("[\ud800-\udfff]")
_DATES = {datetime: "yyyy-mm-dd hh:mm:ss", date: "yyyy-mm-dd", time: "hh:mm:ss"}
_FORMATS = _DATES | {timedelta: "[h]:mm:ss"}


class Hidden(NamedTuple):
    sheet: bool = False
    very: bool = False  # Excel's "very hidden" sheet, which only a macro can show
    rows: Set[int] = frozenset()
    columns: Set[int] = frozenset()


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
            try:
                return _workbook(name, file.data)
            except TrigramError:
                raise
            except Exception as error:  # The library fails on damage in its own many ways.
                raise ReadError(f"{name}: damaged, or not a workbook ({error})") from None
        decode(file.data, name, options.encoding)  # It refuses what would be given back garbled.
        if kind in ("csv", "tsv"):
            rows, separator = all_rows(file)
            return cls([Sheet("Sheet1", rows)], separator)
        # A line that is no record stays, as a cell under no heading.
        lines = json_lines(open_text(file.data, options.encoding))
        records = [value if isinstance(value, dict) else {"": line} for _, line, value in lines]
        names = list(dict.fromkeys(key for record in records for key in record))
        rows = [names, *([_json_cell(one.get(key)) for key in names] for one in records)]
        return cls([Sheet("Sheet1", rows)], from_json=True)

    def hidden_of(self, sheet: Sheet) -> Hidden:
        return self.hidden.get(sheet.name, Hidden())

    def to_bytes(self, kind: str) -> bytes:
        """As one of the `OUTPUTS`. Text has a byte order mark, or Excel would misread UTF-8."""
        if kind == "xlsx":
            return _xlsx(self)
        separator = "\t" if kind == "tsv" else self.separator.replace("\t", ",")
        text = io.StringIO(newline="")
        writer = csv.writer(text, delimiter=separator)
        for sheet in self.sheets:
            hidden = self.hidden_of(sheet)
            for number, row in enumerate(() if hidden.sheet else sheet.rows):
                if number not in hidden.rows:
                    shown = (cell for place, cell in enumerate(row) if place not in hidden.columns)
                    writer.writerow(map(_as_text, shown))
        return _SURROGATE.sub("\ufffd", text.getvalue()).encode("utf-8-sig")


def _workbook(name: str, data: bytes) -> Table:
    """With what is hidden within each sheet's cells. Of an .xlsb, only whole sheets are known."""
    if data.startswith(ZIP_SIGNATURE):
        UnpackBudget(name, data).charge_zip(data)
    sheets, hidden = workbook.sheets_of(data), {}
    from python_calamine import SheetVisibleEnum as Visibility

    if data.startswith(olefile.MAGIC):
        spans = XlsFile(data).hidden()
    elif (package := Package("", data)).main:
        spans = _in_xlsx(package) if package.main.endswith(".xml") else iter(())
    else:
        spans = _in_ods(package)
    for sheet, about in zip(sheets, workbook.open_workbook(data)[0].sheets_metadata, strict=True):
        size = len(sheet.rows), max(map(len, sheet.rows), default=0)
        states = about.visible != Visibility.Visible, about.visible == Visibility.VeryHidden
        hidden[sheet.name] = Hidden(*states, *map(_below, size, next(spans, ([], []))))
    return Table(sheets, hidden=hidden)


def _below(limit: int, spans: list[range]) -> set[int]:
    return {number for span in spans for number in range(span.start, min(span.stop, limit))}


def _in_xlsx(package: Package) -> Iterator[_Spans]:
    links = package.relationships(package.main)
    for sheet in package.xml(package.main).iterfind("{*}sheets/{*}sheet"):
        link = links.get(relationship_id(sheet))
        source = io.BytesIO(package.content(link.part) if link else b"<none/>")
        rows, columns, row = [], [], 0
        for _, one in etree.iterparse(source, tag=("{*}row", "{*}col"), resolve_entities=False):
            is_row, is_hidden = one.tag.endswith("row"), one.get("hidden") in ("1", "true")
            row = int(one.get("r", row + 1)) if is_row else row
            if is_hidden and is_row:
                rows.append(range(row - 1, row))
            elif is_hidden:
                columns.append(range(int(one.get("min")) - 1, int(one.get("max"))))
            one.clear()
        yield rows, columns


def _in_ods(package: Package) -> Iterator[_Spans]:
    def spans(table: etree._Element, kind: str) -> Iterator[range]:
        space, end = table.tag.removesuffix("table"), 0
        for one in table.iter(f"{space}table-{kind}"):
            start, end = end, end + int(one.get(f"{space}number-{kind}s-repeated", 1))
            if one.get(f"{space}visibility", "visible") != "visible":
                yield range(start, end)

    for table in package.xml("content.xml").iterfind("{*}body/{*}spreadsheet/{*}table"):
        yield list(spans(table, "row")), list(spans(table, "column"))


def _json_cell(value: object) -> object:
    """A spreadsheet would round a long integer."""
    if isinstance(value, list | dict) or (type(value) is int and abs(value) >= 10**15):
        return JsonText(json.dumps(value, ensure_ascii=False))
    return "" if value is None else value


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
        formats = {kind: book.add_format({"num_format": one}) for kind, one in _FORMATS.items()}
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
                        write, cell = page.write_string, _SURROGATE.sub("\ufffd", code or str(cell))
                    else:
                        write = page.write
                    if cell != "" and write(row, column, cell, formats.get(type(cell))):
                        raise TrigramError(f"row {row + 1} is past Excel's limits; write a CSV")
        # The active sheet is always shown, and by default it is the first.
        if shown := [page for page in book.worksheets() if not page.hidden]:
            shown[0].activate()
    return file.getvalue()

"""Which sheets, rows and columns a workbook hides."""

import io
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

import olefile
from lxml import etree

from trigram_index.readers.formats.office_package import Package, relationship_id
from trigram_index.readers.formats.office_xls import XlsFile
from trigram_index.readers.formats.workbook import Sheet, open_workbook

_Spans = tuple[list[range], list[range]]  # a sheet's hidden rows, and its hidden columns


class Hidden(NamedTuple):
    sheet: bool = False
    very: bool = False  # Excel's "very hidden" sheet, which only a macro can show
    rows: Set[int] = frozenset()
    columns: Set[int] = frozenset()


def hidden_in(data: bytes, sheets: Sequence[Sheet]) -> dict[str, Hidden]:
    """By each sheet's name, within its cells. Of an .xlsb, only whole sheets are known."""
    from python_calamine import SheetVisibleEnum

    if data.startswith(olefile.MAGIC):
        spans = XlsFile(data).hidden()
    elif (package := Package("", data)).main:
        spans = _in_xlsx(package) if package.main.endswith(".xml") else iter(())
    else:
        spans = _in_ods(package)
    hidden = {}
    for sheet, about in zip(sheets, open_workbook(data)[0].sheets_metadata, strict=True):
        rows, columns = next(spans, ([], []))
        hidden[sheet.name] = Hidden(
            about.visible != SheetVisibleEnum.Visible,
            about.visible == SheetVisibleEnum.VeryHidden,
            _below(len(sheet.rows), rows),
            _below(max(map(len, sheet.rows), default=0), columns),
        )
    return hidden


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

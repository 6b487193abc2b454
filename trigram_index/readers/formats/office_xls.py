"""What python-calamine lacks for Excel's old format, read from the records of [MS-XLS].

A workbook is a stream of records: a type and a size, in two bytes each, and then the body.
"""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise

import olefile

from trigram_index.readers.formats.office_package import Line, page_margin_lines

_END, _PASSWORD, _SHEET, _COLUMNS, _ROW = 0x0A, 0x2F, 0x85, 0x7D, 0x208
_HEADER, _FOOTER, _CHART_TEXT, _TEXT_OBJECT, _CONTINUE = 0x14, 0x15, 0x100D, 0x1B6, 0x3C
# Formula, MulRk, RString, LabelSst, Number, Label, BoolErr and RK. Each starts with its row.
_CELLS = {0x06, 0xBD, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E}
_EXCEL_97 = b"\0\6"


class XlsFile:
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
                yield from (
                    (one, True) for one in page_margin_lines(_text(stream[place + 2 : end]))
                )
            elif kind == _CHART_TEXT:
                yield _text(stream[place + 3 : end]), False
            elif kind == _TEXT_OBJECT:
                wanted, note = self._number(place + 10), ""
            elif kind == _CONTINUE and len(note) < wanted:
                note += _text(stream[place:end])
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


def _text(string: bytes) -> str:
    """The first byte says whether a character takes two."""
    return string[1:].decode("utf-16-le" if string[:1] == b"\1" else "latin-1", "replace")

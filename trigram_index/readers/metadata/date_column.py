"""A file's column of dates, in which one such as 25/03/2024 settles what 05/03/2024 means."""

import re
from collections.abc import Iterator
from functools import lru_cache

from trigram_index.base.document import Document
from trigram_index.base.errors import UnclearDates
from trigram_index.readers.metadata.dates import Interpretations, interpret

_NO_DATE = {"", "-", "n/a", "na", "nan", "nat", "none", "null", "unknown", "0", "0000-00-00"}
_STATED_ORDER = re.compile(r"\b(?:(dd\W?mm)|mm\W?dd)\W?yy", re.IGNORECASE)
_interpret = lru_cache(maxsize=4096)(interpret)


class DateColumn:
    """Dates records. From the first that depends on the order, they wait for the file's end.

    A date that stays in doubt is left out, with one message for the file; its record is kept.
    """

    def __init__(self, file_name: str, order: str | None) -> None:
        self._file_name, self._order, self._name = file_name, order, "date"
        self._evidence: dict[str, str] = {}  # for each order, a cell that fits it alone
        self._waiting: list[tuple[Document, Interpretations, str]] = []
        self._unread, self._first_unread = 0, ""

    def name(self, name: str) -> None:
        """Take the column's heading, which may state the order: ``Date (DD/MM/YYYY)``."""
        self._name = name
        if not self._order and (stated := _STATED_ORDER.search(name)):
            self._order = "dmy" if stated[1] else "mdy"

    def add(self, document: Document, cell: object, location: str) -> list[Document]:
        """The documents that are ready."""
        if cell is None and not self._waiting:
            return [document]
        if isinstance(cell, dict) and "$date" in cell:  # MongoDB's exports
            cell = cell["$date"]
        text = "" if cell is None else str(cell).strip()
        dmy, mdy = dates = _interpret(text)
        example = f"{text[:40]!r} ({location})"
        if not (dmy and mdy):
            if dmy or mdy:
                self._evidence.setdefault("dmy" if dmy else "mdy", example)
            elif text.lower() not in _NO_DATE:
                self._unread += 1
                self._first_unread = self._first_unread or example
        if self._waiting or (dmy and mdy and dmy != mdy and not self._order):
            self._waiting.append((document, dates, example))
            return []
        date = (mdy or dmy) if self._order == "mdy" else (dmy or mdy)
        return [document._replace(date=date) if date else document]

    def finish(self) -> Iterator[Document | UnclearDates]:
        order = next(iter(self._evidence)) if len(self._evidence) == 1 else None
        doubtful = []
        for document, (dmy, mdy), example in self._waiting:
            if dmy and mdy and dmy != mdy and not order:
                doubtful.append(example)
                yield document
            else:
                yield document._replace(date=(mdy or dmy) if order == "mdy" else (dmy or mdy))
        if doubtful:
            cause = f"{doubtful[0]} could have the day or the month first"
            if self._evidence:
                cause += ", since the column has both {dmy} and {mdy}".format_map(self._evidence)
            advice = "give --date-order dmy or mdy"
            yield self._message(f"is ambiguous: {cause}", len(doubtful), advice)
        if self._unread:
            advice = "write dates as 2024-03-05, or name another column with --date-column"
            yield self._message(f"has {self._first_unread}, which is no date", self._unread, advice)

    def _message(self, cause: str, count: int, advice: str) -> UnclearDates:
        records = "1 record is" if count == 1 else f"{count:,} records are"
        return UnclearDates(
            f"{self._file_name}: the date column {self._name!r} {cause}; "
            f"{records} read without a date; {advice}",
            self._file_name,
        )

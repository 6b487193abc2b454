"""A file's column of dates, in which one such as 25/03/2024 settles what 05/03/2024 means."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache

from trigram_index.base.document import Document
from trigram_index.base.errors import UnclearDates
from trigram_index.text.dates import Interpretations, interpret

_NO_DATE = {"", "-", "n/a", "na", "nan", "nat", "none", "null", "unknown", "0", "0000-00-00"}
_STATED_ORDER = re.compile(r"\b(?:(dd\W?mm)|mm\W?dd)\W?yy", re.IGNORECASE)
_THIS_YEAR = datetime.now().year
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
        dates, example = _interpret(text), f"{text[:40]!r} ({location})"
        dmy, mdy, ymd, _ = dates
        if bool(dmy) != bool(mdy):
            self._evidence.setdefault("dmy" if dmy else "mdy", example)
        if not (dmy or mdy or ymd) and text.lower() not in _NO_DATE:
            self._unread += 1
            self._first_unread = self._first_unread or example
        if self._waiting or (not self._order and (ymd or (dmy and mdy and dmy != mdy))):
            self._waiting.append((document, dates, example))
            return []
        return [_dated(document, dates, self._order)]

    def finish(self) -> Iterator[Document | UnclearDates]:
        order = next(iter(self._evidence)) if len(self._evidence) == 1 else None
        cells = [dates for _, dates, _ in self._waiting if any(dates[:3])]
        # A short year is seldom first. That needs a cell that fits nothing else, and it is in
        # doubt if it alone keeps the column out of the future.
        year_may_lead = all(dates.ymd or dates.dmy == dates.mdy for dates in cells)
        if year_may_lead and any(not (dates.dmy or dates.mdy) for dates in cells):
            order = "ymd"
        in_doubt = year_may_lead and order != "ymd" and _only_ymd_is_past(cells)
        doubtful = []
        for document, dates, example in self._waiting:
            dmy, mdy, ymd, dotted = dates
            if (ymd and in_doubt) or (dmy and mdy and dmy != mdy and not order and not dotted):
                doubtful.append(example)
                yield document
            else:
                yield _dated(document, dates, order)
        if doubtful:
            rivals = "the day or the year" if in_doubt else "the day or the month"
            cause = f"{doubtful[0]} could have {rivals} first"
            if len(self._evidence) > 1:
                cause += ", since the column has both {dmy} and {mdy}".format_map(self._evidence)
            advice = f"give --date-order dmy or {'ymd' if in_doubt else 'mdy'}"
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


def _dated(document: Document, dates: Interpretations, order: str | None) -> Document:
    date = getattr(dates, order or "dmy") or dates.dmy or dates.mdy or dates.ymd
    return document._replace(date=date) if date else document


def _only_ymd_is_past(cells: list[Interpretations]) -> bool:

    usual = (date for dates in cells if dates.ymd and (date := dates.dmy or dates.mdy))
    is_past = all(dates.ymd.year <= _THIS_YEAR for dates in cells if dates.ymd)
    return is_past and any(date.year > _THIS_YEAR + 1 for date in usual)

"""Dates as people and programs write them, and ranges of them as queries and rules do."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime
from functools import cache, lru_cache
from typing import NamedTuple

from trigram_index.base.errors import TrigramError

_LONGEST = 100
_FIRST_YEAR = 1000  # Programs write the year 1, or 101, for no date.
_LAST_YEAR = 2200  # And 9999 for never.
_BUDDHIST_YEARS, _BUDDHIST_OFFSET = range(2400, 2701), 543
_LAST_SHORT_YEAR = 68  # As in POSIX, 68 is 2068 and 69 is 1969.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_SPREADSHEET_DAYS = range(20_000, 60_000)  # 1954 to 2064
_UNIX_SECONDS = range(10**8, 5 * 10**9)  # 1973 to 2128
_MONTH_LANGUAGES = (
    "af ar az be bg bn bs ca cs cy da de de_AT el es et eu fa fi fr ga gl he hi hr hu hy id is it "
    "ka kk lt lv mk ms nb nl pl pt ro ru sk sl sq sr sr_Latn sv sw ta th tr uk ur"
)
_ZONES = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cdt": -5,
    "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_ISO = re.compile(r"\d{4}-\d\d-\d\d|\d{8}(?:T|$)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_PACKED = re.compile(
    r"(?:D:)?(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d)?(?:Z.*|([-+]\d\d)'?(\d\d)?'?)?"
)
_TIME = re.compile(
    r"(?:(?<=\d)t|(?<![\d:]))(\d\d?)(?:[:h](\d\d)(?::(\d\d)(?:[.,]\d+)?)?|(?= ?[ap]\.?m\b))"
    r"(?: ?([ap])\.? ?m\b\.?)?"
    rf"(?: ?({'|'.join(_ZONES)})\b)?(?: ?([-+]\d\d?):?(\d\d)?(?![\d/.-]))?"
)
# The zones that Python's reader of mail drops: CET, +01:00 and GMT+0100.
_ODD_ZONE = re.compile(
    r"(?<=:\d\d) ?(?:(ces?t)|(?:gmt|utc?|(?=...:))([-+]\d\d?):?(\d\d)?)\s*(?:\(.*)?$", re.IGNORECASE
)
_DOTTED_TIME = re.compile(r"(?<=\d{4} )(\d\d?)\.(\d\d)(?:\.(\d\d))?$")  # as in Finland and Denmark
_HALF_DAY_FIRST = re.compile(
    r"(?:(上午|凌晨|早上|午前|오전)|(下午|晚上|午後|오후)) ?(\d\d?:[\d:]+)"
)
_PIECE = re.compile(r"\d+|[^\d\s!-/:-@\[-`{-~]+")
_ACCENTS = re.compile("[\u0300-\u036f\u200e\u200f]")
_RELATIVE_OR_PARTIAL = {"q", "h", "w", "week", "quarter"}  # "2024 Q1" is not January.
_PERIOD = re.compile(r"([0-9]{4})(?:([-/.]?)([0-9]{1,2})(?:\2([0-9]{1,2}))?)?")
_AGO = re.compile(r"([0-9]{1,5})([dwmy])", re.IGNORECASE)
_DAYS_IN = {"d": 1, "w": 7, "m": 30, "y": 365}
BRACKETS = re.compile(r"([\[{])\s*(\S*?)\s*TO\s*(\S*?)\s*([\]}])", re.IGNORECASE)
_COMPARISON = re.compile(r"([<>]=?)\s*(.*)")


class DateRange(NamedTuple):
    """From `start` up to but not including `end`. An open side is `datetime.min` or `max`.

    Dates are compared as their writers' clocks showed them, so no result depends on a time zone.
    """

    start: datetime
    end: datetime

    def holds(self, date: datetime | None) -> bool:
        return date is not None and self.start <= date.replace(tzinfo=None) < self.end


class Interpretations(NamedTuple):
    """What a text means in a day-first column and in a month-first one. Most mean the same."""

    dmy: datetime | None
    mdy: datetime | None
    ymd: datetime | None = None  # only for a short year first, as in 24/12/31
    dotted: bool = False  # Most of those who write dots put the day first.

    @property
    def is_ambiguous(self) -> bool:
        return bool(self.dmy and self.mdy and self.dmy != self.mdy)

    def in_order(self, order: str | None) -> datetime | None:
        """In that order if it fits, or else in the first that does."""
        return getattr(self, order or "dmy") or self.dmy or self.mdy or self.ymd


_NOTHING = Interpretations(None, None)


def parse_date(text: str | None) -> datetime | None:
    """The date in a text, unless there is none or it could be two.

    >>> parse_date("5 mars 2024"), parse_date("03/05/2024")
    (datetime.datetime(2024, 3, 5, 0, 0), None)
    """
    dates = interpret(text or "")
    return None if dates.is_ambiguous and not dates.dotted else dates.dmy or dates.mdy


def valid_date(*parts: int) -> datetime | None:
    """`datetime` of the year, month, day and so on, or None if there is no such time."""
    with suppress(ValueError):
        return datetime(*parts)  # type: ignore[arg-type]
    return None


def date_range(text: str) -> DateRange:
    """Parse a year, a month, a day, or a range of them, whose ends are included.

    >>> [str(side.date()) for side in date_range("[2023 TO 2024-06]")]
    ['2023-01-01', '2024-07-01']
    """
    return _date_range(text.strip(), datetime.now().toordinal())


@lru_cache(maxsize=1024)
def _date_range(text: str, today: int) -> DateRange:
    if match := _COMPARISON.fullmatch(text):
        start, end = _period(match[2], today)
        if match[1][0] == ">":
            return DateRange(start if match[1] == ">=" else end, datetime.max)
        return DateRange(datetime.min, end if match[1] == "<=" else start)
    if match := BRACKETS.fullmatch(text):
        opening, first, last, closing = match.groups()
    elif ".." in text:
        opening, (first, last), closing = "[", text.split("..", 1), "]"
    else:
        return _period(text, today)
    start, end = datetime.min, datetime.max
    if first not in ("", "*"):
        start = _period(first, today).start if opening == "[" else _period(first, today).end
    if last not in ("", "*"):
        end = _period(last, today).end if closing == "]" else _period(last, today).start
    if start >= end:
        raise TrigramError(f"the dates {text!r} end before they start")
    return DateRange(start, end)


def _period(text: str, today: int) -> DateRange:
    match = _PERIOD.fullmatch(_as_iso(text.strip(), today))
    if not (match and (match[2] or len(match[0]) in (4, 6, 8))):
        examples = "2024, 2024-03, 2024-03-05, 2023..2024 or >2024"
        raise TrigramError(f"{text!r} is not a date; write {examples}")
    year, month, day = int(match[1]), int(match[3] or 1), int(match[4] or 1)
    if not (start := valid_date(year, month, day)):
        raise TrigramError(f"there is no such date as {text!r}")
    next_day = valid_date(year, month, day + 1) if match[4] else None
    next_month = valid_date(year, month + 1, 1) if match[3] else None
    return DateRange(start, next_day or next_month or valid_date(year + 1, 1, 1) or datetime.max)


def _as_iso(text: str, today: int) -> str:
    """Of ``today``, ``7d`` (so long ago), ``June 2022`` or ``15.06.2022``."""
    text = {"today": "0d", "yesterday": "1d"}.get(text.lower(), text)
    if ago := _AGO.fullmatch(text):
        ordinal = today - int(ago[1]) * _DAYS_IN[ago[2].lower()]
        return f"{datetime.fromordinal(max(ordinal, 400_000)):%Y-%m-%d}"  # A year has four digits.
    is_written = re.search(r"\d{4}", text) and not (_PERIOD.fullmatch(text) or text.isdigit())
    if not is_written or ":" in text or (day := parse_date(text)) is None:
        return text
    numbers = len(re.findall(r"\d+", text)) + bool(re.search(r"[^\W\d]{3}", text))
    return f"{day:%Y-%m-%d}" if numbers > 2 else f"{day:%Y-%m}"


def mail_date(text: str) -> datetime | None:
    """A header's date: by RFC 5322, or else however its program wrote it."""
    if zone := _ODD_ZONE.search(text):
        hours = int(zone[2]) if zone[2] else _ZONES[zone[1].lower()]
        text = f"{text[: zone.start()]} {hours:+03}{zone[3] or '00'}"
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        if not re.search(r"(?i)\b[ap]m\b", text):  # Python takes that for a zone.
            # Some programs of 2000 wrote it as 100.
            return _plausible(date.replace(year=date.year + 1900) if date.year < 200 else date)
    return parse_date(text)


def packed_date(text: str) -> datetime | None:
    """PDF's ``D:20240305143000+01'00'``, of which any end may be missing."""
    if not (match := _PACKED.fullmatch(text.strip())):
        return parse_date(text)
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    try:
        zone = UTC if "Z" in text else _zone(match[7], match[8])
        return _plausible(datetime(year, month or 1, day or 1, hour, minute, second, 0, zone))
    except ValueError:
        return None


def interpret(text: str) -> Interpretations:
    text = text.strip().lstrip("'")
    if len(text) > _LONGEST:
        return _NOTHING
    if _ISO.match(text):
        with suppress(ValueError):
            date = _plausible(datetime.fromisoformat(text))
            return Interpretations(date, date)
    with suppress(ValueError, OverflowError):
        if _NUMBER.fullmatch(text) and (date := _from_number(text)):
            return Interpretations(date, date)
        return _from_pieces(_folded(text))
    return _NOTHING


def _from_number(text: str) -> datetime | None:
    """A year, packed digits, a spreadsheet's count of days, or Unix time down to nanoseconds."""
    if text.isdigit() and len(text) in (4, 12, 14):
        return packed_date(text)
    number = float(text.replace(",", "."))
    if int(number) in _SPREADSHEET_DAYS:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for unit in 1, 10**3, 10**6, 10**9:
        if int(number // unit) in _UNIX_SECONDS:
            return datetime.fromtimestamp(number // unit, UTC)
    return None


def _from_pieces(text: str) -> Interpretations:
    clock, zone = timedelta(), None
    text = _HALF_DAY_FIRST.sub(lambda match: f" {match[3]} {'am' if match[1] else 'pm'}", text)
    text = _DOTTED_TIME.sub(lambda match: ":".join(filter(None, match.groups())), text)
    if time := _TIME.search(text):
        text = f"{text[: time.start()]} {text[time.end() :]}"
        hour, minute, second = (int(part or 0) for part in time.groups()[:3])
        if time[4]:
            hour = hour % 12 + (12 if time[4] == "p" else 0)
        clock = datetime(1, 1, 1, hour, minute, min(second, 59)) - datetime.min
        zone = _zone(time[6] or (time[5] and str(_ZONES[time[5]])), time[7])
    pieces = _PIECE.findall(text)
    numbers = [piece for piece in pieces if piece.isdecimal()]
    words = [piece for piece in pieces if not piece.isdecimal()]
    if not 1 <= len(numbers) <= 3 or _RELATIVE_OR_PARTIAL.intersection(words):
        return _NOTHING

    def dated(year: str, month: str | int, day: str | int) -> datetime | None:
        century = 0 if len(year) != 2 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
        offset = -_BUDDHIST_OFFSET if int(year) in _BUDDHIST_YEARS else century
        date = valid_date(int(year) + offset, int(month), int(day))
        return date and _plausible(date.replace(tzinfo=zone) + clock)

    year, rest = (numbers[0], numbers[1:]) if len(numbers[0]) == 4 else (numbers[-1], numbers[:-1])
    if len(rest) == 2 and len(numbers[0]) != 4:
        day_first, month_first = dated(year, rest[1], rest[0]), dated(year, rest[0], rest[1])
        short = all(len(number) == 2 for number in numbers)
        dotted = bool(re.search(r"\d\. ?\d+\.", text))
        return Interpretations(day_first, month_first, dated(*numbers) if short else None, dotted)
    if len(rest) == 2:
        date = dated(year, *rest)
    elif not rest and len(year) != 4:  # "March 24" may be a day or a year.
        date = None
    elif month := _month(words):
        date = dated(year, month, rest[0] if rest else 1)
    else:
        numeric = rest and len(year) == 4 and set(words) <= {*"年月년월", "thang", "nam"}
        date = dated(year, rest[0], 1) if numeric else None
    return Interpretations(date, date)


def _month(words: list[str]) -> int | None:
    """The last word that names one. A weekday comes earlier, as the Spanish "mar" does."""
    for word in reversed([word for word in words if len(word) > 2]):
        if months := _months("en").get(word):
            return min(months)
        if months := _months(_MONTH_LANGUAGES).get(word):
            # Listopad is November in Polish and October in Croatian.
            return min(months) if len(months) == 1 else None
    return None


@cache
def _months(languages: str) -> dict[str, set[int]]:
    """The months that each name or abbreviation may stand for, by the Unicode CLDR."""
    from babel import Locale

    months = defaultdict(set, {"sept": {9}, "mrz": {3}})
    for language in languages.split():
        for context in Locale.parse(language).months.values():
            for width in "wide", "abbreviated":
                for month, name in context[width].items():
                    for word in _PIECE.findall(_folded(name))[-1:]:
                        months[word].add(month)
    return dict(months)


def _folded(text: str) -> str:
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", plain)


def _zone(hours: str | None, minutes: str | None) -> timezone | None:
    if not hours:
        return None
    offset = timedelta(hours=abs(int(hours)), minutes=int(minutes or 0))
    return timezone(-offset if hours[0] == "-" else offset)


def _plausible(date: datetime) -> datetime | None:
    if date.year in _BUDDHIST_YEARS:
        return date.replace(year=date.year - _BUDDHIST_OFFSET)
    return date if _FIRST_YEAR <= date.year <= _LAST_YEAR else None

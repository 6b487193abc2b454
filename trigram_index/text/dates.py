"""Dates as people and programs write them, and the order of day and month in a column of them."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from email.utils import parsedate_to_datetime
from functools import cache
from typing import NamedTuple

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


class Interpretations(NamedTuple):
    """What a text means in a day-first column and in a month-first one. Most mean the same."""

    dmy: datetime | None
    mdy: datetime | None
    ymd: datetime | None = None  # only for a short year first, as in 24/12/31
    dotted: bool = False  # Most of those who write dots put the day first.


_NOTHING = Interpretations(None, None)


def parse_date(text: str | None) -> datetime | None:
    """The date in a text, unless there is none or it could be two.

    >>> parse_date("5 mars 2024"), parse_date("03/05/2024")
    (datetime.datetime(2024, 3, 5, 0, 0), None)
    """
    dmy, mdy, _, dotted = interpret(text or "")
    dates = {dmy if dotted and dmy else mdy, dmy} - {None}
    return dates.pop() if len(dates) == 1 else None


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
    try:
        if _NUMBER.fullmatch(text) and (date := _from_number(text)):
            return Interpretations(date, date)
        return _from_pieces(_folded(text))
    except (ValueError, OverflowError):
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
            hour = hour % 12 + 12 * (time[4] == "p")
        clock = datetime(1, 1, 1, hour, minute, min(second, 59)) - datetime.min
        zone = _zone(time[6] or (time[5] and str(_ZONES[time[5]])), time[7])
    pieces = _PIECE.findall(text)
    numbers = [piece for piece in pieces if piece.isdecimal()]
    words = [piece for piece in pieces if not piece.isdecimal()]
    if not 1 <= len(numbers) <= 3 or _RELATIVE_OR_PARTIAL.intersection(words):
        return _NOTHING

    def dated(year: str, month: str | int, day: str | int) -> datetime | None:
        century = 0 if len(year) != 2 else 2000 if int(year) <= _LAST_SHORT_YEAR else 1900
        century -= _BUDDHIST_OFFSET * (int(year) in _BUDDHIST_YEARS)
        try:
            return _plausible(
                datetime(century + int(year), int(month), int(day), tzinfo=zone) + clock
            )
        except ValueError:
            return None

    if len(numbers[0]) == 4:
        year, *rest = numbers
    else:
        *rest, year = numbers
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
    for word in reversed(words):
        if len(word) > 2 and (months := _months("en").get(word)):
            return min(months)
        if len(word) > 2 and not _is_english(words):
            months = _months(_MONTH_LANGUAGES).get(word)
            if months:  # Listopad is November in Polish and October in Croatian.
                return min(months) if len(months) == 1 else None
    return None


def _is_english(words: list[str]) -> bool:
    return all(len(word) <= 2 or word in _months("en") for word in words)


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

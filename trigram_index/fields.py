"""What ``from:``, ``to:``, ``type:``, ``folder:`` and ``date:`` mean, in rules and in search."""

import re
import unicodedata
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError

FIELDS = "from", "to", "type", "folder", "date"

_USUAL_TYPES = {
    "htm": "html", "xhtml": "html", "shtml": "html", "markdown": "md", "text": "txt",
    "emlx": "eml", "mbox": "eml", "mbx": "eml", "ndjson": "jsonl",
}  # fmt: skip
_MAILBOX = re.compile(r"(.*)<([^<>]*)>\s*", re.DOTALL)
_DOMAIN = re.compile(r"(?:[\w-]+\.)+[a-z]{2,}")
_ACCENTS = re.compile("[\u0300-\u036f]")
_PLAIN_LETTERS = str.maketrans("łøđħ\u0131", "lodhi")
_NAME_WORD = re.compile(r"""[^\s!-/:-@\[-`{-~\u2018-\u201f]+""")
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")
_PERIOD = re.compile(r"([0-9]{4})(?:([-/.]?)([0-9]{1,2})(?:\2([0-9]{1,2}))?)?")
_BRACKETS = re.compile(r"([\[{])\s*(\S*?)\s*TO\s*(\S*?)\s*([\]}])", re.IGNORECASE)
_COMPARISON = re.compile(r"([<>]=?)\s*(.*)")


class DateRange(NamedTuple):
    """From `start` up to but not including `end`. An open side is `datetime.min` or `max`.

    Dates are compared as their writers' clocks showed them, so no result depends on a time zone.
    """

    start: datetime
    end: datetime

    def holds(self, date: datetime | None) -> bool:
        return date is not None and self.start <= date.replace(tzinfo=None) < self.end


@lru_cache(maxsize=1024)
def date_range(text: str) -> DateRange:
    """Parse a year, a month, a day, or a range of them, whose ends are included.

    >>> [str(side.date()) for side in date_range("[2023 TO 2024-06]")]
    ['2023-01-01', '2024-07-01']
    """
    text = text.strip()
    if match := _COMPARISON.fullmatch(text):
        start, end = _period(match[2])
        if match[1][0] == ">":
            return DateRange(start if match[1] == ">=" else end, datetime.max)
        return DateRange(datetime.min, end if match[1] == "<=" else start)
    if match := _BRACKETS.fullmatch(text):
        opening, first, last, closing = match.groups()
    elif ".." in text:
        opening, (first, last), closing = "[", text.split("..", 1), "]"
    else:
        return _period(text)
    start, end = datetime.min, datetime.max
    if first not in ("", "*"):
        start = _period(first).start if opening == "[" else _period(first).end
    if last not in ("", "*"):
        end = _period(last).end if closing == "]" else _period(last).start
    if start >= end:
        raise TrigramError(f"the dates {text!r} end before they start")
    return DateRange(start, end)


def _period(text: str) -> DateRange:
    match = _PERIOD.fullmatch(text.strip())
    if match and (match[2] or len(match[0]) in (4, 6, 8)):
        year, month, day = int(match[1]), int(match[3] or 1), int(match[4] or 1)
        try:
            start = datetime(year, month, day)
        except ValueError:
            raise TrigramError(f"there is no such date as {text!r}") from None
        try:
            if match[4]:
                return DateRange(start, start + timedelta(days=1))
            years, months = divmod(month if match[3] else 12, 12)
            return DateRange(start, datetime(year + years, months + 1, 1))
        except (ValueError, OverflowError):  # It ends with the year 9999.
            return DateRange(start, datetime.max)
    raise TrigramError(
        f"{text!r} is not a date; write 2024, 2024-03, 2024-03-05, 2023..2024 or >2024"
    )


def usual_type(extension: str) -> str:
    """The one name for a kind of file: ``html`` for ``.HTM``."""
    extension = extension.strip().lower().lstrip("*.")
    return _USUAL_TYPES.get(extension, extension)


def folder_of(path: str) -> str:
    """The folder of a file, with forward slashes."""
    folder, slash, _ = path.replace("\\", "/").rpartition("/")
    return folder or slash


def split_mailbox(mailbox: str) -> tuple[str, str]:
    """The name and the address in ``Name <address>``. Either may be missing."""
    if match := _MAILBOX.fullmatch(mailbox):
        return match[1].strip().strip('"'), match[2].strip()
    mailbox = mailbox.strip()
    return ("", mailbox) if "@" in mailbox and " " not in mailbox else (mailbox, "")


def matches(field: str, wanted: str, value: str) -> bool:
    """Whether ``field:wanted`` holds for one sender, recipient, type or folder (not a file).

    A person is found by words of the name in any order, the address, its part before the ``@``,
    or its domain or a parent of that. A folder is found by any run of names on its path, or from
    the root if `wanted` starts with a slash. Case is ignored, and so are accents in people's names.

    >>> matches("from", "example.org", "Ana Ruiz <ana@mail.example.org>")
    True
    >>> matches("folder", "mail/2024", "/home/ana/Mail/2024/March")
    True
    """
    if not value or not wanted.strip():
        return False
    if field == "type":
        return usual_type(wanted) == usual_type(value)
    if field == "folder":
        names, path = _folder_key(wanted), _folder_key(value)
        return path.startswith(names) if wanted[0] in "/\\" else names in path
    sought, person = _person(wanted), _person(value)
    if sought.address:
        local, _, domain = sought.address.rpartition("@")
        if local and domain:
            return sought.address == person.address
        return local == person.local if local else _in_domain(person, domain)
    if person.address and (sought.name == person.local or _in_domain(person, sought.name)):
        return True
    if person.address and _DOMAIN.fullmatch(sought.name):  # Anyone can put a domain in a name.
        return False
    return bool(sought.words) and all(
        word in person.words or (_UNSPACED.match(word) and word in person.name.replace(" ", ""))
        for word in sought.words
    )


def holds(field: str, wanted: str, document: Document) -> bool:
    """Whether ``field:wanted`` holds for a document. `field` is one of `FIELDS`."""
    if field == "date":
        return date_range(wanted).holds(document.date)
    return any(matches(field, wanted, value) for value in values_of(field, document))


def values_of(field: str, document: Document) -> list[str]:
    """What a document has in one of `FIELDS`, as text."""
    if field == "to":
        given = document.recipients
        return [given] if isinstance(given, str) else list(given)
    if field == "date":
        return [document.date.isoformat()] if document.date else []
    if field == "folder":
        value = folder_of(document.path)
    else:
        value = document.sender if field == "from" else document.type
    return [value] if value else []


class _Person(NamedTuple):
    name: str
    words: frozenset[str]
    address: str
    local: str
    domain: str


@lru_cache(maxsize=1 << 16)
def _person(mailbox: str) -> _Person:
    name, address = split_mailbox(mailbox)
    name = _ACCENTS.sub("", unicodedata.normalize("NFKD", name.casefold()))
    name = unicodedata.normalize("NFC", name).translate(_PLAIN_LETTERS)
    local, _, domain = address.casefold().partition("@")
    return _Person(name, frozenset(_NAME_WORD.findall(name)), address.casefold(), local, domain)


def _in_domain(person: _Person, domain: str) -> bool:
    """A bare word is no parent domain, or the name Li would find all of Liechtenstein."""
    if "." not in domain:
        return bool(domain) and person.domain == domain
    return f".{person.domain}".endswith(f".{domain.lstrip('.')}")


@lru_cache(maxsize=1 << 16)
def _folder_key(folder: str) -> str:
    names = re.split(r"[/\\]", unicodedata.normalize("NFC", folder.casefold()))
    return "/" + "".join(f"{name}/" for name in names if name not in ("", "."))

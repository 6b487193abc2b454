"""A document's people, and the columns of dates or languages that are judged whole."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError, UnclearDates
from trigram_index.base.language_codes import supplied_language
from trigram_index.text.dates import Interpretations, interpret
from trigram_index.text.stop_words import stop_word_languages

_NO_DATE = {"", "-", "n/a", "na", "nan", "nat", "none", "null", "unknown", "0", "0000-00-00"}
_STATED_ORDER = re.compile(r"\b(?:(dd\W?mm)|mm\W?dd)\W?yy", re.IGNORECASE)
_THIS_YEAR = datetime.now().year
_interpret = lru_cache(maxsize=4096)(interpret)
_LEAST_TEXTS = 3
_SURE = 0.9
_SAMPLED_CHARACTERS = 1000
# Python's own parsers give nothing for a whole list if one entry is malformed, as many are.
_ENTRY = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"|\([^()]*+\)|<[^<>]*+>|\\.|[^,;])++""")
_GROUP = re.compile(r"""^[^"<(@:]*+:""")
_BRACKETED = re.compile(r"<([^<>]*+)>|\[mailto:([^\[\]]*+)\]")
_ADDRESS = re.compile(r"""(?<![^\s<>()"',:])[^\s<>()",:@]++@[^\s<>()",]++""")
# Mailman hides an address with "at" in the list's language.
_ARCHIVED = re.compile(
    r"^([!-?A-~]+) (?:at(?= \S+$)|[^\s@]+(?= \S+ \()) ([\w-]+(?:\.[\w-]+)+)(?= \(|$)"
)
_COMMENT = re.compile(r"\((?:[^()\\]|\\.)*+\)")
_ROUTE = re.compile(r"^@[^:]*:")
_PARTICLE = re.compile(r"(?i)^(?:(?:van|von|de[rnl]?|della|d[iau]|l[ae]|te[rn]|[ae]l|bin) )+")


class DateColumn:
    """Dates records. One date such as 25/03/2024 settles what 05/03/2024 means, so from the first
    that depends on the order, they wait for the file's end.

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
        if self._waiting or (not self._order and (ymd or dates.is_ambiguous)):
            self._waiting.append((document, dates, example))
            return []
        return [document._replace(date=dates.in_order(self._order))]

    def finish(self) -> Iterator[Document | UnclearDates]:
        order = next(iter(self._evidence)) if len(self._evidence) == 1 else None
        cells = [dates for _, dates, _ in self._waiting if any(dates[:3])]
        # A short year is seldom first. That needs a cell that fits nothing else, and it is in
        # doubt if it alone keeps the column out of the future.
        year_may_lead = all(dates.ymd or dates.dmy == dates.mdy for dates in cells)
        if year_may_lead and any(not (dates.dmy or dates.mdy) for dates in cells):
            order = "ymd"
        usual = (date for dates in cells if dates.ymd and (date := dates.dmy or dates.mdy))
        usual_is_future = any(date.year > _THIS_YEAR + 1 for date in usual)
        ymd_is_past = all(dates.ymd.year <= _THIS_YEAR for dates in cells if dates.ymd)
        in_doubt = year_may_lead and order != "ymd" and ymd_is_past and usual_is_future
        doubtful = []
        for document, dates, example in self._waiting:
            if (dates.ymd and in_doubt) or (dates.is_ambiguous and not (order or dates.dotted)):
                doubtful.append(example)
                yield document
            else:
                yield document._replace(date=dates.in_order(order))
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
        cause = f"the date column {self._name!r} {cause}; {records} read without a date; {advice}"
        return UnclearDates(f"{self._file_name}: {cause}", self._file_name)


def language_disagreement(documents: Iterable[Document]) -> str:
    """A message, if most of the texts that we are sure of disagree with their `language` cells."""
    stated = [one for one in documents if str(one.language or "").strip()]
    if len(stated) < _LEAST_TEXTS:
        return ""
    from trigram_index.language.detector import default_identifier

    identifier, cells = default_identifier(), {str(one.language) for one in stated}
    with suppress(TrigramError):  # We can't judge texts that are all in a language we don't know.
        if len(cells) == 1 and supplied_language(min(cells)) not in identifier.languages:
            return ""
    found = identifier.detect_many(one.text[:_SAMPLED_CHARACTERS] for one in stated)
    # Plain ASCII in no real language, such as codes, tends to be given to a rare one.
    common = stop_word_languages()
    sure = []
    for one, (language, confidence, *_) in zip(stated, found, strict=True):
        is_real = language != "und" and (language in common or not one.text.isascii())
        if confidence >= _SURE and is_real:
            sure.append((one.language, language))
    wrong = [(cell, language) for cell, language in sure if not _may_be(cell, language)]
    if len(sure) < max(_LEAST_TEXTS, len(stated) / 4) or 2 * len(wrong) <= len(sure):
        return ""
    example = f"{str(wrong[0][0])[:40]!r} for a text in {wrong[0][1]}"
    return (
        f"the language column disagrees with most texts ({example}), so languages are detected; "
        "give --ignore-column language, or --language-column language to believe it"
    )


def _may_be(cell: str | None, detected: str) -> bool:
    """Close languages, such as the two Norwegians, are no disagreement."""
    import langcodes

    with suppress(TrigramError):
        stated = supplied_language(cell)
        return stated is None or langcodes.tag_distance(stated, detected) <= 20
    return False


def mailbox(name: str, address: str) -> str:
    name, address = " ".join(name.split()).strip("\"'<> "), address.strip().strip("'")
    both = name and address and name.casefold() != address.casefold()
    return (f"{name} <{address}>" if both else address or name).encode(errors="replace").decode()


def mailboxes(text: str, decode: Callable[[str], str] = str) -> list[str]:
    """Those in a header or a cell. `decode` is applied to each name.

    >>> mailboxes("Ruiz, Ana <ana@example.org>; bo@example.org (Bo)")
    ['Ruiz, Ana <ana@example.org>', 'Bo <bo@example.org>']
    """
    people: list[str] = []
    surname = ""  # What came before a comma with no address may be part of the next name.
    for match in _ENTRY.finditer(text):
        entry = _ARCHIVED.sub(r"\1@\2", _GROUP.sub("", " ".join(match[0].split())).strip())
        name, address = entry, ""
        if found := [*_BRACKETED.finditer(entry)][-1:] or [*_ADDRESS.finditer(entry)]:
            start, end = found[0].span()
            name, address = entry[:start] + entry[end:], found[0][found[0].lastindex or 0]
        if "@" in address:  # RFC 5322 allows comments, a route and spaces around dots in one.
            address = re.sub(r" ?([.@]) ?", r"\1", _ROUTE.sub("", _COMMENT.sub("", address)))
        name = name.strip()
        name = name[1:-1] if name[:1] + name[-1:] == "()" else name
        name = decode(re.sub(r'\\(.)|"', r"\1", name))
        if surname and name and not entry.startswith('"'):
            name = f"{surname}, {name}"
        elif surname:
            people.append(mailbox(surname, ""))
        surname = ""
        is_surname = len(_PARTICLE.sub("", name).split()) == 1
        if not address and is_surname and text[match.end() : match.end() + 1] == ",":
            surname = name
        else:
            people.append(mailbox(name, address))
    return list(dict.fromkeys(filter(None, [*people, mailbox(surname, "")])))


def people_in(cell: object) -> list[str]:
    """A record's cell may be a text, an object with a name and an address, or a list of those."""
    if isinstance(cell, list):
        return [person for item in cell for person in people_in(item)]
    if isinstance(cell, Mapping):
        name, address = cell.get("name"), cell.get("email") or cell.get("address")
        return list(filter(None, [mailbox(str(name or ""), str(address or ""))]))
    return [] if cell is None else mailboxes(str(cell))

"""The table of a document's fields, such as ``from:`` and ``date:``, and how each kind matches.

Rules, queries, filters, facets, hits, export and the page all read `FIELDS`, so a new field is one
row. Its value comes from the row's getter, unless a reader put one in `Document.metadata`.
"""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from trigram_index.base.document import Document
from trigram_index.text.dates import BRACKETS as BRACKETS
from trigram_index.text.dates import date_range as date_range

# A label matches whole, in any letter case. Text is searched as the body is.
Kind = Literal["label", "person", "type", "folder", "date", "file name", "text"]


class Field(NamedTuple):
    """A row of `FIELDS`. Indexes save its name, so that must never change."""

    name: str
    kind: Kind
    getter: Callable[[Document], object] = lambda _: None
    aliases: Mapping[str, str] = {}  # each with what it puts before the value, such as "<"
    several: bool = False  # whether a document has a list of values
    facet: bool = True
    shown: bool = True  # in hits, in export and on a document's page
    help: tuple[str, str] | None = None  # for the page: a value, and what it finds
    strict: bool = True  # whether the strict parser knows its name; it knows no alias

    def given(self, document: Document) -> Any:
        read = document.metadata
        return read[self.name] if read and self.name in read else self.getter(document)

    def values(self, document: Document) -> list[Any]:
        if not (value := self.given(document)):
            return []
        return list(value) if self.several and not isinstance(value, str) else [value]


@lru_cache(maxsize=64)
def folder_of(path: str) -> str:
    """The folder of a file, with forward slashes."""
    folder, slash, _ = path.replace("\\", "/").rpartition("/")
    return folder or slash


FIELDS = [
    Field("date", "date", lambda one: one.date,
          {"before": "<", "after": ">=", "older_than": "<", "newer_than": ">="},
          help=("2024-03", "In a year, month or day, or a range such as 2022..2024")),
    Field("type", "type", lambda one: one.type, {"filetype": "", "ext": ""},
          help=("pdf", "Of one file type")),
    Field("folder", "folder", lambda one: folder_of(one.path), shown=False,
          help=("letters", "Anywhere under that folder")),
    Field("from", "person", lambda one: one.sender, help=("ana", "By a name, address or domain")),
    Field("to", "person", lambda one: one.recipients, several=True, help=("ana", "Sent to them")),
    Field("cc", "person", several=True, facet=False, shown=False, strict=False),
    Field("has", "label", several=True, facet=False, shown=False, strict=False,
          help=("attachment", "Mail with an attachment")),
    Field("thread", "label", facet=False, shown=False, strict=False),
    Field("message_id", "label", lambda one: one.message_id,
          facet=False, shown=False, strict=False),
    Field("file", "file name", lambda one: file_name(one.id, one.path), {"filename": ""},
          facet=False, shown=False, help=("budget", "In the file's name")),
    Field("title", "text", lambda one: one.title, {"subject": ""}, facet=False, shown=False,
          help=("visa", "In the title")),
]  # fmt: skip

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
# The name of an attachment or of a file in an archive, which may have a number if it is repeated.
_PART_NAME = re.compile(r"([^#/]+\.[^\W\d]\w*)(?: \(\d+\))?$")


def fields_by_name() -> dict[str, Field]:
    """Each field under its name and under its aliases."""
    return {name: field for field in FIELDS for name in (field.name, *field.aliases)}


def strict_names() -> set[str]:
    """Any other name gives way to a kept column that has it."""
    return {field.name for field in FIELDS if field.strict}


def usual_type(extension: str) -> str:
    """The one name for a kind of file: ``html`` for ``.HTM``."""
    extension = extension.strip().lower().lstrip("*.")
    return _USUAL_TYPES.get(extension, extension)


def file_name(identity: str, path: str) -> str:
    """Records and the messages of a mailbox have none, or its name would find them all."""
    if identity == path:
        return path.replace("\\", "/").rpartition("/")[2]
    is_part = "#" in identity and identity.startswith(f"{path}#")
    return part[1] if is_part and (part := _PART_NAME.search(identity, len(path))) else ""


def split_mailbox(mailbox: str) -> tuple[str, str]:
    """The name and the address in ``Name <address>``. Either may be missing."""
    if match := _MAILBOX.fullmatch(mailbox):
        return match[1].strip().strip('"'), match[2].strip()
    mailbox = mailbox.strip()
    return ("", mailbox) if "@" in mailbox and " " not in mailbox else (mailbox, "")


@lru_cache(maxsize=1 << 16)
def person_key(mailbox: str) -> str:
    """A person as a facet has them: by address, however they are named."""
    name, address = split_mailbox(mailbox)
    return address.casefold() or name


def matches(kind: Kind, wanted: str, value: str) -> bool:
    """Whether ``field:wanted`` holds for one label, person, type or folder (not a file).

    A person is found by words of the name in any order, the address, its part before the ``@``,
    or its domain or a parent of that. A folder is found by any run of names on its path, or from
    the root if `wanted` starts with a slash. Case is ignored, and so are accents in people's names.

    >>> matches("person", "example.org", "Ana Ruiz <ana@mail.example.org>")
    True
    >>> matches("folder", "mail/2024", "/home/ana/Mail/2024/March")
    True
    """
    if not value or not wanted.strip():
        return False
    if kind == "label":
        return wanted.strip().casefold() == value.casefold()
    if kind == "type":
        return usual_type(wanted) == usual_type(value)
    if kind == "folder":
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
    missing, letters = sought.words - person.words, person.name.replace(" ", "")
    return bool(sought.words) and all(_UNSPACED.match(word) and word in letters for word in missing)


def person_words(mailbox: str) -> list[str]:
    """Those of the name and the address, less the domain's ending, which is no one's name."""
    person = _person(mailbox)
    address = f"{person.local} {person.domain.rpartition('.')[0]}"
    return [*person.words, *_NAME_WORD.findall(address)]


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

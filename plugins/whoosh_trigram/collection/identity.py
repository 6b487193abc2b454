"""When two documents are the same one. Corrections, removals and the page's forms all go by this.

An id such as ``box.mbox#3`` is an address, and it shifts.

    A record with an id       is the same if it has that id
    A message                 its Message-ID, sender and date; without one, its content for the ID
    An attachment, a member   the same parent and name
    A record with no id       the same content, within its file
    A file                    the same path, unless `moves` finds that it has gone elsewhere

Failing those, text that leaves one place and arrives at another of that source in the same run is
the same document.

Only a document whose file was read again or has gone can be matched, and its own file is tried
first. So a copy never takes anything from an original that is still there.
"""

import hashlib
import re
from collections import deque
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, cast

from whoosh import searching

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError
from trigram_index.readers.walk.paths import printable_path, system_path
from whoosh_trigram.codec.metadata import DATE, SENDER
from whoosh_trigram.codec.values import COLUMN
from whoosh_trigram.collection.documents import BODY, DIGEST, MAIL, SOURCE, TITLE, Indexed, id_of
from whoosh_trigram.find.copies import copies_of
from whoosh_trigram.find.hits import document_number, id_field, ids_of
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import TaggedText

_POSITION = re.compile(r"#(\d+)(?=#|$)")
# A mail key's first letter says whether the message has a Message-ID.
_WITH_ID, _WITHOUT_ID = "i", "c"
TEXT_KEY = "t"  # the first letter of a `content_key` that is no mail key


class GoneError(TrigramError):
    """The document that a user saw is no longer in the index."""


class Identity(NamedTuple):
    """What tells apart the documents that have no id of their own. It holds none of their text."""

    path: str  # of its file
    part: str  # what follows the path in its id
    text: str  # a digest, as are the next three
    title: str | None = None  # None in a removal from format 2
    mail: str = ""  # see `MailKeys`
    details: str = ""  # its sender, and the other columns of a row
    date: float | None = None
    missing: bool = False  # It was removed, and its file no longer has it either.

    @property
    def id(self) -> str:
        return printable_path(self.path) + self.part

    @property
    def name(self) -> str:
        """Its part without the numbers of rows and messages."""
        return _POSITION.sub("#", self.part)


def part_of(id: str, path: str) -> str | None:
    """What follows a file's path in an id, or None if the id is a record's own."""
    name = printable_path(path)
    return id[len(name) :] if path and f"{id}#".startswith(f"{name}#") else None


def enclosing_ids(id: str) -> list[str]:
    """Those of all that a document lies in, such as its message and its file. Parts work too."""
    return [id[:at] for at, character in enumerate(id) if character == "#"]


def identify(
    path: str, part: str, text: str, title: str, digest: bytes, values: Mapping[str, object]
) -> Identity:
    """`values` are those of its metadata fields."""
    details = text_digest(digest.hex(), str(values[SENDER] or ""))[:8]
    mail, date = str(values.get(MAIL) or ""), cast(float | None, values[DATE])
    return Identity(path, part, text_digest(text), text_digest(title)[:8], mail, details, date)


def identify_indexed(view: View, one: Indexed) -> Identity | None:
    """None for a record with an id of its own."""
    if (part := part_of(id_of(view, one.number), one.path)) is None:
        return None
    values = {name: view.stored(name, one.number) for name in (BODY, TITLE, MAIL, SENDER, DATE)}
    text, title = (str(values[name] or "") for name in (BODY, TITLE))
    return identify(one.path, part, text, title, one.digest, values)


class MailKeys:
    """Gives each message and attachment of one file, in order, a key that it has in any file."""

    def __init__(self) -> None:
        self._prefix = self._key = ""

    def __call__(self, document: Document) -> str | None:
        if self._key and document.id.startswith(self._prefix):
            part = document.id[len(self._prefix) - 1 :]
            name = _POSITION.sub("#", part)
            content = document.titled_text if name != part else ""
            return self._key[0] + text_digest(self._key, name, content)[:16]
        if document.type != "eml":
            return None
        date = document.stated_date
        known = document.message_id or document.titled_text, document.sender, str(date)
        self._prefix = f"{document.id}#"
        self._key = (_WITH_ID if document.message_id else _WITHOUT_ID) + text_digest(*known)[:16]
        return self._key


def content_key(titled_text: str, mail: object) -> str:
    """What a removed file's document is known by in any other file."""
    return str(mail or TEXT_KEY + text_digest(titled_text.strip())[:16])


def text_digest(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="surrogatepass")).hexdigest()[:24]


_Key = Callable[[Identity, str], Hashable | None]


class _Step(NamedTuple):
    """Pairs documents that have equal keys, given each one and the text of the one before it."""

    key: _Key
    allows: Callable[[Identity, Identity], bool] = lambda old, new: True
    among: Callable[[Identity], bool] = lambda old: True


def _by_content(scope: Callable[[Identity], Hashable]) -> list[_Key]:
    """Keys for equal content within a scope, strictest first.

    Equal rows are told apart by their other columns, their dates and their neighbours. A date may
    be only the file's, which changes with each edit, so all is tried again without it.
    """

    def content(one: Identity) -> Hashable:
        return scope(one), one.text, one.title, one.mail

    return [
        lambda one, before: (content(one), one.details, one.date, before),
        lambda one, _: (content(one), one.details, one.date),
        lambda one, before: (content(one), one.details, before),
        lambda one, _: (content(one), one.details),
        lambda one, _: content(one),
    ]


def match(
    old: Sequence[Identity],
    new: Sequence[Identity],
    same_bytes: Collection[str],
    source_of: Callable[[str], str],
    stays: Callable[[Identity], bool],
) -> dict[int, int]:
    """For each new document that is an old one, by their places in the two lists.

    The old ones have the paths that their files have now. `same_bytes` are the files that were read
    again without having changed, where a position can be trusted. An old one that `stays` may still
    be in a part of its file that couldn't be read, so it is looked for in no other file.
    """

    def place(one: Identity, _: str) -> tuple[str, str] | None:
        return (one.path, one.part) if one.path in same_bytes and not one.missing else None

    steps = (
        _Step(place, lambda old, new: old.text == new.text),
        *map(_Step, _by_content(lambda one: (one.path, one.name))),
        _Step(lambda one, _: (one.path, one.mail) if one.mail else None),
        _Step(lambda one, _: one.mail or None, among=lambda old: not stays(old)),
        # Before format 3, mail had no keys and removals had no titles.
        _Step(
            lambda one, _: (one.path, one.name, one.text),
            lambda old, new: not old.mail and old.title in (None, new.title),
        ),
        _Step(lambda one, _: (one.path, one.part) if one.part == one.name else None, _same_letter),
        _Step(place),
        *(
            _Step(key, among=lambda old: not (old.missing or stays(old)))
            for key in _by_content(lambda one: source_of(one.path))
        ),
    )
    left, arrived, pairs = _in_order(old), _in_order(new), dict[int, int]()
    for step in steps:
        waiting: dict[Hashable, deque[int]] = {}
        for n, before in left.items() if arrived else ():
            if (key := step.key(old[n], before)) is not None and step.among(old[n]):
                waiting.setdefault(key, deque()).append(n)
        for n, before in list(arrived.items()) if waiting else ():
            alike = waiting.get(step.key(new[n], before))
            if alike and step.allows(old[alike[0]], new[n]):
                pairs[n] = alike.popleft()
                del left[pairs[n]], arrived[n]
    return pairs


def _same_letter(old: Identity, new: Identity) -> bool:
    """With no Message-ID to say otherwise, a message that is a file goes by its path."""
    return not old.mail or _WITH_ID not in (old.mail[:1], new.mail[:1])


def _in_order(documents: Sequence[Identity]) -> dict[int, str]:
    """Their places in the list, in the order of their files, each with the text before it."""

    def order(n: int) -> tuple[object, ...]:
        one = documents[n]
        return one.missing, one.path, one.name, list(map(int, _POSITION.findall(one.part)))

    places = sorted(range(len(documents)), key=order)
    return dict(zip(places, ["", *(documents[n].text for n in places)], strict=False))


def identity_of(searcher: searching.Searcher, number: int) -> str:
    """A token for a document as a user sees it, which `locate` finds again as rows shift."""
    view = view_of(searcher)
    if DIGEST in view.schema:
        path = system_path(str(view.stored(SOURCE, number) or ""))
        digest = cast(bytes, view.value(DIGEST + COLUMN, number) or b"")
        one = identify_indexed(view, Indexed(number, path, digest))
        return "" if one is None else f"{one.text}{one.title}{one.mail}.{one.details}"
    if id_field(view.schema) is not None:
        return ""
    texts = (name for name, field in view.schema.items() if isinstance(field, TaggedText))
    return text_digest(*(str(view.stored(name, number)) for name in texts))


def locate(searcher: searching.Searcher, id: str, token: str) -> int:
    """The number of the document that had an id and a token. Raises `GoneError`."""
    view, number = view_of(searcher), document_number(searcher, id)
    if number is not None and identity_of(searcher, number) == token:
        return number
    if DIGEST in view.schema and token and (positions := list(_POSITION.finditer(id))):
        place, content, nearest = _POSITION.sub("#", id), token.partition(".")[0], None
        files = enclosing_ids(id[: positions[-1].end()])
        for n in (n for one in files for n in view.term(SOURCE, one.encode()).documents.tolist()):
            if _POSITION.sub("#", id_of(view, n)) == place:
                found = identity_of(searcher, n)
                if found == token:
                    return int(n)
                if nearest is None and found.partition(".")[0] == content:
                    nearest = int(n)
        if nearest is not None:
            return nearest
    raise GoneError(f"the document that was {id!r} has changed or gone")


def id_now(searcher: searching.Searcher, id: str, token: str) -> str | None:
    """The id of the document that `locate` finds, if any."""
    with suppress(GoneError):
        return ids_of(view_of(searcher), [locate(searcher, id, token)])[0]
    return None


def with_copies(searcher: searching.Searcher, id: str, token: str) -> dict[str, str]:
    """The tokens of a document and of its exact copies, by id, as `label` takes them."""
    view, numbers = view_of(searcher), []
    with suppress(GoneError):
        numbers = copies_of(view, locate(searcher, id, token))
    tokens = (identity_of(searcher, number) for number in numbers)
    return {id: token} | dict(zip(ids_of(view, numbers), tokens, strict=True))


def is_known_by_path(searcher: searching.Searcher, id: str) -> bool:
    """A whole file is still the same document after an edit, unless it is a message."""
    view, n = view_of(searcher), document_number(searcher, id)
    return n is not None and view.stored(SOURCE, n) == id and not view.stored(MAIL, n)

"""Outlook's ``.msg``, which is rewritten as MIME for the reader of mail.

Properties go by their tags in Microsoft's [MS-OXPROPS], and are laid out as in [MS-OXMSG].
"""

import email.policy
import locale
import re
import struct
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.parser import HeaderParser
from email.utils import format_datetime, parseaddr, quote
from typing import Any

import olefile

from trigram_index.base.decoding import fitting_codec
from trigram_index.base.errors import PartlyRead, ReadError
from trigram_index.readers.file import DEEPEST_FILE, File, ReadResults, read_as
from trigram_index.readers.formats.mail import codec_of, decode_text

_BODY, _HTML, _RTF, _TRANSPORT_HEADERS = 0x1000, 0x1013, 0x1009, 0x007D
_HEADERS = {"Subject": 0x0037, "Message-ID": 0x1035, "References": 0x1039, "In-Reply-To": 0x1042}
_SENDER_NAME, _SENDER_ADDRESSES = 0x0C1A, (0x5D01, 0x5D02, 0x0C1F, 0x0065)
_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_FILE_NAMES, _CONTENT, _MIME_TYPE = (0x3707, 0x3704, _NAME), 0x3701, 0x370E
_TIMES = 0x0039, 0x0E06, 0x3007  # sent, delivered, created
_CONTACT_FIELDS = range(0x3A00, 0x3A70)  # names, firm, telephones and addresses
# Named properties, by the first number of their set's GUID and their id in that set.
_NAMED_TEXTS = [
    *((0x62004, id) for id in (0x8083, 0x8093, 0x80A3, 0x8062)),  # a contact's mail and chat
    *((0x62004, id) for id in (0x801A, 0x801B, 0x801C)),  # its home, work and other addresses
    (0x62002, 0x8208),  # an appointment's place
    (0x62002, 0x8238),  # its attendees
]
_NAMED_TIMES = (0x62002, 0x820D), (0x62002, 0x820E)  # its start and end
_CODE_PAGE, _BODY_CODE_PAGE, _LOCALE = 0x3FFD, 0x3FDE, 0x3FF1
# The code pages that Python doesn't call "cp" and their number.
_CODECS = {
    10000: "mac-roman", 20866: "koi8-r", 21866: "koi8-u", 38598: "iso8859-8", 51932: "euc-jp",
    51949: "euc-kr", 54936: "gb18030", **dict.fromkeys((50220, 50221, 50222), "iso2022-jp"),
    **{28590 + part: f"iso8859-{part}" for part in range(1, 16)},
}  # fmt: skip
# Windows' code page for a locale or its language. The text of others is detected.
_LOCALES = {
    874: "th", 932: "ja", 936: "zh_CN zh_SG", 949: "ko", 950: "zh_TW zh_HK zh_MO",
    1250: "cs hr hu pl ro sk sl sq", 1251: "be bg kk mk ru uk", 1253: "el", 1254: "tr", 1255: "he",
    1252: "af ca da de en es eu fi fr gl id is it ms nb nl nn pt sv", 1256: "ar fa ur",
    1257: "et lt lv", 1258: "vi",
}  # fmt: skip
_LOCALE_PAGES = {name: page for page, names in _LOCALES.items() for name in names.split()}
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


def read_outlook(file: File) -> ReadResults:
    if file.data.startswith(b"!BDN"):
        raise ReadError(f"{file.name}: an Outlook store; turn it into mailboxes with readpst")
    if not file.data.startswith(olefile.MAGIC):  # Other programs save plain mail as .msg.
        yield from read_as(file, "")
        return
    with olefile.OleFileIO(file.data) as ole:
        top = _Storage(ole, [], 32)
        mime = _message(top)
        unread = top.binary(_RTF) and not (top.body() or _signed_content(top))
    yield from read_as(file._replace(data=mime), "eml")
    if unread:
        cause = "its body is in RTF alone, which is not read; save the message as .eml"
        yield PartlyRead(f"{file.name}: {cause}", file.name)


class _Storage:
    """A message, a recipient or an attachment. Its table of numbers has a header of some bytes."""

    def __init__(
        self, ole: olefile.OleFileIO, path: list[str], header: int, inherited: Sequence[str] = ()
    ) -> None:
        self.ole, self.path = ole, path
        table = _rows("<2xH4xQ", self._stream("__properties_version1.0")[header:])
        self.numbers = dict[int, int](table)
        tags = _CODE_PAGE, _BODY_CODE_PAGE, _LOCALE
        page, body_page, lcid = (self.numbers.get(tag, 0) & 0xFFFF for tag in tags)
        region = locale.windows_locale.get(lcid, "")
        locale_page = _LOCALE_PAGES.get(region) or _LOCALE_PAGES.get(region.partition("_")[0], 0)
        own = [codec_of(_CODECS.get(one, f"cp{one}")) for one in (page, locale_page, body_page)]
        self._body_codec, self.codecs = own[-1], list[str]([*filter(None, own), *inherited])

    def _stream(self, name: str) -> bytes:
        path = [*self.path, name]
        return bytes(self.ole.openstream(path).read()) if self.ole.exists(path) else b""

    def binary(self, tag: int) -> bytes:
        return self._stream(f"__substg1.0_{tag:04X}0102")

    def text(self, tag: int) -> str:
        wide, narrow = (self._stream(f"__substg1.0_{tag:04X}001{kind}") for kind in "FE")
        if tag == _HTML:  # the only text that may be stored as binary
            narrow = narrow or self.binary(tag)
        if narrow := narrow.rstrip(b"\0"):
            # By the first code page that fits, since writers name some that they didn't use.
            first = {_BODY: [self._body_codec], _HTML: [self._body_codec, "utf-8"]}.get(tag, [])
            return decode_text(narrow, fitting_codec(narrow, *first, *self.codecs), None)
        return wide.decode("utf-16-le", "replace").rstrip("\0")

    def line(self, tag: int) -> str:
        return " ".join(self.text(tag).split())

    def body(self) -> str:
        return self.text(_BODY).strip() or self.text(_HTML)

    def person(self, name: int, addresses: tuple[int, ...], fallback: str = "") -> str:
        address = next((one for one in (*map(self.line, addresses), fallback) if "@" in one), "")
        return f'"{quote(self.line(name))}"' + (f" <{address}>" if address else "")

    def time(self, tag: int) -> datetime | None:
        ticks = self.numbers.get(tag)
        return _EPOCH + timedelta(microseconds=ticks // 10) if ticks else None

    def children(self, prefix: str) -> list["_Storage"]:
        paths = self.ole.listdir(streams=False, storages=True)
        own = (path for path in paths if path[:-1] == self.path and path[-1].startswith(prefix))
        return [_Storage(self.ole, path, 8, self.codecs) for path in own]


def _message(stored: _Storage) -> bytes:
    received = stored.text(_TRANSPORT_HEADERS)  # Exchange puts a title line before them.
    transport = HeaderParser().parsestr(re.sub(r"\AMicrosoft Mail.*\n", "", received))
    given = {name: " ".join(transport.get(name, "").split()) for name in (*_HEADERS, "From")}
    headers = [(name, stored.line(tag) or given[name]) for name, tag in _HEADERS.items()]
    address = parseaddr(given["From"])[1]
    headers.append(("From", stored.person(_SENDER_NAME, _SENDER_ADDRESSES, address)))
    for one in stored.children("__recip"):
        role = {2: "Cc", 3: "Bcc"}.get(one.numbers.get(_RECIPIENT_TYPE, 1) & 3, "To")
        headers.append((role, one.person(_NAME, _ADDRESSES)))
    if date := next(filter(None, map(stored.time, _TIMES)), None):
        headers.append(("Date", format_datetime(date)))
    head = "".join(f"{name}: {value}\r\n" for name, value in headers)
    return head.encode() + (_signed_content(stored) or _content(stored))


def _signed_content(stored: _Storage) -> bytes:
    """A signed message keeps its body and attachments as MIME, in its only attachment."""
    match stored.children("__attach"):
        case [part] if part.line(_MIME_TYPE).lower() == "multipart/signed":
            return part.binary(_CONTENT)
    return b""


def _content(stored: _Storage) -> bytes:
    message = EmailMessage(email.policy.SMTPUTF8.clone(refold_source="none"))
    if stored.text(_BODY).strip():
        message.set_content(stored.text(_BODY))
    else:
        message.set_content(stored.text(_HTML), subtype="html")
    if fields := _fields(stored):
        message.add_attachment("\n".join(fields), disposition="inline")
    for part in stored.children("__attach"):
        name = next(filter(None, map(part.line, _FILE_NAMES)), "attachment")
        inner = [*part.path, f"__substg1.0_{_CONTENT:04X}000D"]
        if stored.ole.exists([*inner, "__properties_version1.0"]) and len(inner) < DEEPEST_FILE:
            data, name = _message(_Storage(stored.ole, inner, 24, stored.codecs)), f"{name}.eml"
        else:
            data = part.binary(_CONTENT)
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def _fields(stored: _Storage) -> list[str]:
    """What a contact or an appointment has besides its notes."""
    named = _named_tags(stored.ole)
    tags = [*_CONTACT_FIELDS, *filter(None, map(named.get, _NAMED_TEXTS))]
    times = map(stored.time, filter(None, map(named.get, _NAMED_TIMES)))
    values = [*map(stored.line, tags), *(f"{one:%Y-%m-%d %H:%M} UTC" for one in times if one)]
    return list(dict.fromkeys(filter(None, values)))


def _named_tags(ole: olefile.OleFileIO) -> dict[tuple[int, int], int]:
    """The tags, from 0x8000 on, that this file gives to named properties."""
    names = _Storage(ole, ["__nameid_version1.0"], 0)
    # An entry has its set's number, which starts at 3, above a bit that is 0 for a numeric id.
    sets = {n << 1: first for n, (first,) in enumerate(_rows("<I12x", names.binary(2)), 3)}
    rows = _rows("<IHH", names.binary(3))
    return {(sets[key], id): 0x8000 + index for id, key, index in rows if key in sets}


def _rows(layout: str, table: bytes) -> Iterator[Any]:
    """Without a last one that is cut short."""
    return struct.iter_unpack(layout, table[: len(table) - len(table) % struct.calcsize(layout)])

"""Outlook's ``.msg``, which is rewritten as MIME for the reader of mail.

Properties go by their tags in Microsoft's [MS-OXPROPS], and are laid out as in [MS-OXMSG].
"""

import email.policy
import struct
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import format_datetime, quote

import olefile

from trigram_index.base.errors import PartlyRead, ReadError
from trigram_index.readers.file import DEEPEST_FILE, File, ReadResults, read_as
from trigram_index.readers.formats.mime import decode_text

_SUBJECT, _MESSAGE_ID, _BODY, _HTML, _RTF = 0x0037, 0x1035, 0x1000, 0x1013, 0x1009
_SENDER_NAME, _SENDER_ADDRESSES = 0x0C1A, (0x5D01, 0x5D02, 0x0C1F, 0x0065)
_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_FILE_NAMES, _CONTENT = (0x3707, 0x3704, _NAME), 0x3701
_TIMES = 0x0039, 0x0E06, 0x3007  # sent, delivered, created
_CODE_PAGE = 0x3FFD
_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


def read(file: File) -> ReadResults:
    if file.data.startswith(b"!BDN"):
        raise ReadError(f"{file.name}: an Outlook store; turn it into mailboxes with readpst")
    if not file.data.startswith(olefile.MAGIC):  # Other programs save plain mail as .msg.
        yield from read_as(file, "")
        return
    with olefile.OleFileIO(file.data) as ole:
        top = _Storage(ole, [], 32, None)
        mime, unread = _message(top), top.binary(_RTF) and not top.has_body()
    yield from read_as(file._replace(data=mime.as_bytes()), "eml")
    if unread:
        cause = "its body is in RTF alone, which is not read; save the message as .eml"
        yield PartlyRead(f"{file.name}: {cause}", file.name)


class _Storage:
    """A message, a recipient or an attachment. Its table of numbers has a header of some bytes."""

    def __init__(
        self, ole: olefile.OleFileIO, path: list[str], header: int, charset: str | None
    ) -> None:
        self.ole, self.path = ole, path
        table = self._stream("__properties_version1.0")[header:]
        rows = struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16])
        self.numbers: dict[int, int] = dict(rows)
        page = self.numbers.get(_CODE_PAGE, 0) & 0xFFFF
        self.charset = f"cp{page}" if page else charset

    def _stream(self, name: str) -> bytes:
        path = [*self.path, name]
        return bytes(self.ole.openstream(path).read()) if self.ole.exists(path) else b""

    def binary(self, tag: int) -> bytes:
        return self._stream(f"__substg1.0_{tag:04X}0102")

    def text(self, tag: int) -> str:
        wide, narrow = (self._stream(f"__substg1.0_{tag:04X}001{kind}") for kind in "FE")
        if narrow := narrow.rstrip(b"\0"):
            return decode_text(narrow, self.charset, None)
        return wide.decode("utf-16-le", "replace").rstrip("\0")

    def line(self, tag: int) -> str:
        return " ".join(self.text(tag).split())

    def has_body(self) -> bool:
        return bool(self.text(_BODY).strip() or self.binary(_HTML) or self.text(_HTML))

    def person(self, name: int, addresses: tuple[int, ...]) -> str:
        address = next((one for one in map(self.line, addresses) if "@" in one), "")
        return f'"{quote(self.line(name))}"' + (f" <{address}>" if address else "")

    def children(self, prefix: str) -> list["_Storage"]:
        paths = self.ole.listdir(streams=False, storages=True)
        own = (path for path in paths if path[:-1] == self.path and path[-1].startswith(prefix))
        return [_Storage(self.ole, path, 8, self.charset) for path in own]


def _message(stored: _Storage) -> EmailMessage:
    message = EmailMessage(email.policy.SMTPUTF8.clone(refold_source="none"))
    if stored.text(_BODY).strip():
        message.set_content(stored.text(_BODY))
    else:
        markup = stored.text(_HTML) or decode_text(stored.binary(_HTML), None, None)
        message.set_content(markup, subtype="html")
    for part in stored.children("__attach"):
        name = next(filter(None, map(part.line, _FILE_NAMES)), "attachment")
        inner = [*part.path, f"__substg1.0_{_CONTENT:04X}000D"]
        if stored.ole.exists([*inner, "__properties_version1.0"]) and len(inner) < DEEPEST_FILE:
            forwarded = _message(_Storage(stored.ole, inner, 24, stored.charset))
            data, name = forwarded.as_bytes(), f"{name}.eml"
        else:
            data = part.binary(_CONTENT)
        message.add_attachment(data, "application", "octet-stream", filename=name)
    headers = [("Subject", stored.line(_SUBJECT)), ("Message-ID", stored.line(_MESSAGE_ID))]
    headers.append(("From", stored.person(_SENDER_NAME, _SENDER_ADDRESSES)))
    for one in stored.children("__recip"):
        role = {2: "Cc", 3: "Bcc"}.get(one.numbers.get(_RECIPIENT_TYPE, 1) & 3, "To")
        headers.append((role, one.person(_NAME, _ADDRESSES)))
    if ticks := next(filter(None, map(stored.numbers.get, _TIMES)), 0):
        headers.append(("Date", format_datetime(_EPOCH + timedelta(microseconds=ticks // 10))))
    for name, value in headers:
        message.set_raw(name, value)
    return message

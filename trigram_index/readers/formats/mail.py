"""Mail, alone or in a mailbox. Each attachment is a document, such as ``letter.eml#form.pdf``."""

import base64
import binascii
import codecs
import email.policy
import mimetypes
import re
from collections import Counter
from dataclasses import replace
from email.errors import HeaderParseError
from email.header import decode_header
from functools import lru_cache
from itertools import pairwise
from typing import Any

from trigram_index.base.decoding import STRAY_BYTE, fitting_codec, open_text
from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, Resumed, extension_of, read_inside
from trigram_index.readers.formats.html import page
from trigram_index.readers.metadata import mailboxes
from trigram_index.text.dates import mail_date

# Labels that Python lacks, and the supersets that mail programs mean by Python's codecs.
_CHARSETS = {
    "iso-8859-6-i": "iso8859-6", "iso-8859-6-e": "iso8859-6", "iso-8859-8-i": "iso8859-8",
    "iso-8859-8-e": "iso8859-8", "windows-31j": "cp932", "unicode-1-1-utf-7": "utf-7",
    "iso8859-1": "cp1252", "iso8859-9": "cp1254", "iso8859-11": "cp874", "tis-620": "cp874",
    "gb2312": "gb18030", "gbk": "gb18030", "big5": "big5hkscs", "euc_kr": "cp949",
    "shift_jis": "cp932", "iso2022_jp": "iso2022_jp_ext",
}  # fmt: skip
_CODE_PAGE = re.compile(r"^(?:cp|win|windows|ibm|ms)[-_]?(?=\d+$)")
_WORD = r"=\?[^?\s]+\?[bq]\?[^?]*\?="
# Neighbouring words are decoded together, since a character may be split between them.
_ENCODED_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*", re.IGNORECASE)
_PARAMETER_CHARSET = re.compile(r"""(\*="?)([\w.:-]+)(?='[\w-]*')""")  # RFC 2231
_JIS_ESCAPE = "\x1b$"

# An `EmailMessage`. Its payload is text, bytes or a list of parts, as its headers decide.
Part = Any
_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_WORD_CHARSET = re.compile(r"=\?([^?\s]+)\?[bqBQ]\?")
_USUAL_HEADERS = "from", "to", "subject", "date", "content-type"
_BODY_TYPES = "text/plain", "text/html"
_LONGEST_LINE = 1000  # RFC 5322

# Python's `mailbox` needs a path, and would also cut a message at "From here on" in its text.
_SEPARATOR = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?From [^\n]*\n(?=[!-9;-~]+:)")
# A separator's time follows a weekday and a date, or else an address and a date in any form.
_DATED = re.compile(rb"(?: \w{3},? +(?:\w{3} +\d+|\d+ \w{3} \d+) +|^From [^ @]+@.*)\d\d?:\d\d")
# Thunderbird keeps a deleted message, with bit 8 set, until the folder is compacted.
_DELETED = re.compile(rb"(?:[^\r\n]+\r?\n)*?X-Mozilla-Status: \w{3}[89a-fA-F]")
_ARRIVAL = re.compile(rb"\w{3} \w{3} +\d+ \d\d:[ -~]*\d{4}")
_ESCAPED = re.compile(rb"\n>(?=>*From )")
_LENGTH = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*\d+ *\r?\n")
_PROPERTY_LIST = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE plist[^>]*>\s*)?<plist")


def codec_of(label: str | None) -> str | None:
    """The codec for a charset label. None if it is unknown, or ASCII, which is often untrue."""
    label = (label or "").lower().partition("*")[0].strip().removeprefix("x-")
    for spelling in _CHARSETS.get(label, label), _CODE_PAGE.sub("cp", label):
        try:
            "".encode(spelling)  # Refuses codecs that are not for text, such as "zip".
        except (LookupError, ValueError):
            continue
        name = codecs.lookup(spelling).name
        return None if name == "ascii" else _CHARSETS.get(name, name)
    return None


def decode_text(data: bytes, label: str | None, encoding: str | None) -> str:
    """By the label, else the user's encoding, else detection. Bytes that don't fit are U+FFFD."""
    codec = codec_of(label) or open_text(data, encoding).encoding
    return data.decode(codec, "replace")


def _recode_headers(part: Part, label: str | None, encoding: str | None) -> None:
    """Rewrites headers in the charsets that Python's parser reads right.

    Raw 8-bit text that is not UTF-8 is taken to be in the body's charset, `label`.
    """

    def as_utf8(words: re.Match[str]) -> str:
        try:
            pieces = decode_header(words[0])
        except (HeaderParseError, binascii.Error):
            return words[0]
        text = "".join(
            piece if isinstance(piece, str) else decode_text(piece, charset, encoding)
            for piece, charset in pieces
        )
        return f"=?utf-8?b?{base64.b64encode(text.encode(errors='replace')).decode()}?="

    def recoded(name: str, value: str) -> str:
        if STRAY_BYTE.search(value) or _JIS_ESCAPE in value:
            data = value.encode(errors="surrogateescape")
            first = "iso2022_jp_ext" if _JIS_ESCAPE in value else "utf-8"
            value = decode_text(data, fitting_codec(data, first, codec_of(label)), encoding)
        if "=?" in value:
            value = _ENCODED_WORDS.sub(as_utf8, value)
        if "*=" in value and name.lower().startswith("content-"):
            value = _PARAMETER_CHARSET.sub(lambda m: m[1] + (codec_of(m[2]) or m[2]), value)
        return value

    before = list(part.raw_items())
    after = [(name, recoded(name, value)) for name, value in before]
    if after != before:
        for name, _ in before:
            del part[name]
        for name, value in after:
            part.set_raw(name, value)


def _unflow(text: str, delete_space: bool) -> str:
    """Joins the lines of ``format=flowed`` (RFC 3676), where a last space marks a soft break.

    >>> _unflow("> pass \\n> port\\nlost", delete_space=True)
    '> passport\\nlost'
    """
    pieces: list[str] = []
    open_depth = None  # the quote depth of the line before, if it was flowed
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        content = line[depth:].removeprefix(" ")
        signature = content == "-- "
        if depth != open_depth or signature:
            pieces.append("\n" + (">" * depth + " " if depth else ""))
        flowed = content.endswith(" ") and not signature
        pieces.append(content[:-1] if flowed and delete_space else content)
        open_depth = depth if flowed else None
    return "".join(pieces)[1:]


@lru_cache(maxsize=256)
def _header(name: str, value: str) -> Any:
    """Python's parser fails on some broken headers, which must not cost the whole message."""
    try:
        return email.policy.default.header_factory(name, value)
    except (IndexError, AttributeError, ValueError):
        mime = name.lower().startswith("content-")
        return email.policy.default.header_factory(name if mime else "x", value.partition(";")[0])


# Refolding the headers of an attached message would decode them by their labels alone.
_POLICY = email.policy.default.clone(header_factory=_header, refold_source="none")


def read_mail(file: File) -> ReadResults:
    data = file.data.removeprefix(codecs.BOM_UTF8).lstrip()
    message = email.message_from_bytes(data, policy=_POLICY)
    if not any(name in message for name in _USUAL_HEADERS):
        raise ReadError(f"{file.name}: not a mail message: it starts with no headers", file.name)
    if message.get_content_type() in _ENCRYPTED:
        raise ReadError(f"{file.name}: encrypted, or signed in a wrapper", file.name)
    texts, attachments, leaves = [], [], _leaves(message)
    labels = [part.get_content_charset() for part in leaves]
    labels += _WORD_CHARSET.findall(" ".join(_raw_headers(message, "subject", "from")))
    charset = next(filter(None, labels), None)
    for part in dict.fromkeys([message, *leaves]):
        _recode_headers(part, charset, file.options.encoding)
    for part in leaves:
        kind, is_attached = part.get_content_type(), part.is_attachment()
        is_inline_picture = kind.startswith("image/") and not is_attached
        if kind in _BODY_TYPES and not (is_attached or part.get_filename()):
            text = _text(part, file, charset)
            texts.append(page(file.name, text).text if kind == "text/html" else text)
        elif (file.options.ocr or not is_inline_picture) and not kind.endswith("-signature"):
            attachments.append(part)
    kept = {name: str(message[name]) for name in file.options.keep_columns if name in message}
    message_id = "".join("".join(_raw_headers(message, "message-id")[:1]).split()).strip("<>")
    ancestors = " ".join(_raw_headers(message, "references") + _raw_headers(message, "in-reply-to"))
    thread = next(iter(re.findall(r"<([^<>\s]+)>", ancestors)), message_id)
    # When it was written, or else when it was last received.
    received = [value.rpartition(";")[2] for value in _raw_headers(message, "received")]
    dates = map(mail_date, [*_raw_headers(message, "date"), *received])
    has = ["attachment"] if attachments else []
    letter = Document(
        file.name,
        "\n".join(texts),
        " ".join(str(message.get("subject", "")).split()),
        fields=kept or None,
        date=next(filter(None, dates), None),
        type="eml",
        sender=next(iter(_people(message, "from") or _people(message, "sender")), ""),
        recipients=_people(message, "to", "cc", "bcc") or (),
        message_id=message_id,
        metadata={"cc": _people(message, "cc"), "has": has, "thread": thread},
    )
    yield letter
    uses = Counter[str]()
    for part in attachments:
        name = part.get_filename() or "attachment"
        uses[name] += 1
        number = f" ({uses[name]})" if uses[name] > 1 else ""
        for result in _attachment(part, name, file._replace(name=f"{file.name}#{name}{number}")):
            yield _sent_with(result, letter) if isinstance(result, Document) else result


def _raw_headers(message: Part, *names: str) -> list[str]:
    return [value for name, value in message.raw_items() if name.lower() in names]


def _people(message: Part, *headers: str) -> list[str]:
    """Names are decoded after the list is split, since they may hold commas."""
    values = _raw_headers(message, *headers)
    return list(dict.fromkeys(one for value in values for one in mailboxes(value, _decoded)))


def _decoded(name: str) -> str:
    return str(_header("x", name)) if "=?" in name else name


def _sent_with(attachment: Document, letter: Document) -> Document:
    """An attachment has its message's people and date. An attached message keeps its own."""
    forwarded = attachment.type == "eml" or bool(attachment.sender)
    if not forwarded:
        attachment = attachment._replace(sender=letter.sender, recipients=letter.recipients)
    if letter.date and not (forwarded and attachment.stated_date):
        attachment = attachment._replace(date=letter.date, date_is_mtime=False)
    return attachment


def _leaves(part: Part) -> list[Part]:
    if not part.is_multipart() and part.get_content_maintype() == "multipart":
        part.replace_header("content-type", "text/plain")  # With no boundary, it is all one text.
    if part.get_content_maintype() != "multipart":
        return [part]
    parts = list(map(_leaves, part.iter_parts()))
    if part.get_content_subtype() == "alternative":
        # The last is the one that a reader is shown; the plain one may only say so.
        readable = [one for one in parts if any(map(_is_body, one))]
        invitations = [one for one in parts if one and one[0].get_content_subtype() == "calendar"]
        parts = [readable[-1], *invitations] if readable else parts[-1:]
    return [leaf for one in parts for leaf in one]


def _is_body(part: Part) -> bool:
    return part.get_content_type() in _BODY_TYPES and bool(part.get_payload().strip())


def _text(part: Part, file: File, usual: str | None = None) -> str:
    """A part with no charset is in the `usual` one of its message, if it fits that."""
    data, label = part.get_payload(decode=True), part.get_content_charset()
    if not (codec_of(label) or file.options.encoding):
        label = fitting_codec(data, "utf-8" if not data.isascii() else None, codec_of(usual))
    text = decode_text(data, label, file.options.encoding)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    flowed, delete_space = (str(part.get_param(name)).lower() for name in ("format", "delsp"))
    if flowed == "flowed" and part.get_content_type() == "text/plain":
        return _unflow(text, delete_space == "yes")
    return text


def _attachment(part: Part, name: str, file: File) -> ReadResults:
    kind = part.get_content_type()
    extension = extension_of(name) or (mimetypes.guess_extension(kind) or "")[1:]
    if part.is_multipart():  # A whole message, or a report on its delivery.
        policy = _POLICY.clone(linesep="\r\n") if b"\r\n" in file.data[:_LONGEST_LINE] else _POLICY
        data = b"\n".join(inner.as_bytes(policy=policy) for inner in part.get_payload())
        if part.get("content-transfer-encoding", "").lower() == "base64":  # Forbidden, and done.
            data = base64.b64decode(data)
        return read_inside(file._replace(data=data), "eml" if kind == "message/rfc822" else "txt")
    file = file._replace(data=part.get_payload(decode=True))
    if kind.startswith("text/") and part.get_content_charset():
        if file.watch:  # It is shown the attachment's own bytes before those in UTF-8.
            file.watch(file)
        data = _text(part, file).encode(errors="replace")
        file = file._replace(data=data, options=replace(file.options, encoding="utf-8"))
    return read_inside(file, extension)


def read_mbox(file: File) -> ReadResults:
    """Messages end to end, each after a line that starts with ``From``."""
    lines = list(_SEPARATOR.finditer(file.data))
    if lines and _DATED.search(lines[0][0]):
        # This writer dates its separators, so several words with no date are a message's own.
        lines = [one for one in lines if _DATED.search(one[0]) or len(one[0].split()) <= 2]
    spans = [one.span() for one in lines]
    if file.data[: spans[0][0] if spans else None].strip():
        yield ReadError(f"{file.name}: not an mbox, or its start is damaged: no From line is first")
    known = file.known.size if file.known else 0
    first_new = next((line for line, _ in spans[1:] if line >= known), None)
    if known and first_new and not file.data[known:first_new].strip():
        yield Resumed(file.name)
    else:  # The last old message may itself have grown, and lost an attachment by that.
        known = 0
    for number, ((line, start), (end, _)) in enumerate(pairwise([*spans, (len(file.data), 0)]), 1):
        if end <= known or _DELETED.match(data := _ESCAPED.sub(b"\n", file.data[start:end])):
            continue
        message = file._replace(name=f"{file.name}#{number}", data=data)
        arrived = _ARRIVAL.search(file.data, line, start)
        for result in read_inside(message, "eml"):
            if arrived and isinstance(result, Document) and not result.stated_date:
                date = mail_date(arrived[0].decode())
                result = result._replace(date=date, date_is_mtime=False) if date else result
            yield result


def read_emlx(file: File) -> ReadResults:
    """Apple Mail's: a line with the message's length, the message, and a property list."""
    # The stated length is wrong once a copy has changed the line breaks, so it is not used.
    data = _LENGTH.sub(b"", file.data)
    trailer = _PROPERTY_LIST.match(data, max(data.rfind(b"<?xml"), 0))
    return read_mail(file._replace(data=data[: trailer.start()] if trailer else data))

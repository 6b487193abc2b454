"""A mail message, and a document for each of its attachments, such as ``letter.eml#form.pdf``."""

import base64
import codecs
import email
import email.policy
import mimetypes
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from trigram_index.base.decoding import fitting_codec
from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults, extension_of, read_inside
from trigram_index.readers.formats.html import page
from trigram_index.readers.formats.mime import (
    codec_of,
    decode_text,
    recode_headers,
    unflow,
)
from trigram_index.readers.metadata.people import mailboxes
from trigram_index.text.dates import mail_date

# An `EmailMessage`. Its payload is text, bytes or a list of parts, as its headers decide.
Part = Any

_ENCRYPTED = {"multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime"}
_WORD_CHARSET = re.compile(r"=\?([^?\s]+)\?[bqBQ]\?")
_USUAL_HEADERS = "from", "to", "subject", "date", "content-type"
_LONGEST_LINE = 1000  # RFC 5322


def _header(name: str, value: str) -> Any:
    """Python's parser fails on some broken headers, which must not cost the whole message."""
    try:
        return email.policy.default.header_factory(name, value)
    except (IndexError, AttributeError, ValueError):
        mime = name.lower().startswith("content-")
        return email.policy.default.header_factory(name if mime else "x", value.partition(";")[0])


# Refolding the headers of an attached message would decode them by their labels alone.
_POLICY = email.policy.default.clone(
    header_factory=lru_cache(maxsize=256)(_header), refold_source="none"
)


def read(file: File) -> ReadResults:
    data = file.data.removeprefix(codecs.BOM_UTF8).lstrip()
    message = email.message_from_bytes(data, policy=_POLICY)
    if not any(name in message for name in _USUAL_HEADERS):
        raise ReadError(f"{file.name}: not a mail message: it starts with no headers", file.name)
    if message.get_content_type() in _ENCRYPTED:
        raise ReadError(f"{file.name}: encrypted, or signed in a wrapper", file.name)
    texts, attachments = [], []
    leaves = list(_leaves(message))
    charset = next(filter(None, (part.get_content_charset() for part in leaves)), None)
    if not charset and (
        word := _WORD_CHARSET.search(" ".join(_raw_headers(message, "subject", "from")))
    ):
        charset = word[1]
    recode_headers(message, charset, file.options.encoding)
    for part in leaves:
        if part is not message:
            recode_headers(part, charset, file.options.encoding)
        kind = part.get_content_type()
        if kind in ("text/plain", "text/html") and not (
            part.is_attachment() or part.get_filename()
        ):
            text = _text(part, file, charset)
            texts.append(page(file.name, text).text if kind == "text/html" else text)
        elif not _is_decoration(part, file.options.ocr):
            attachments.append(part)
    kept = {name: str(message[name]) for name in file.options.keep_columns if name in message}
    title = " ".join(str(message.get("subject", "")).split())
    senders = _people(message, "from") or _people(message, "sender")
    letter = Document(
        file.name,
        "\n".join(texts),
        title,
        fields=kept or None,
        date=_date(message),
        type="eml",
        sender=senders[0] if senders else "",
        recipients=_people(message, "to", "cc", "bcc") or (),
        message_id="".join("".join(_raw_headers(message, "message-id")[:1]).split()).strip("<>"),
    )
    ancestors = " ".join(_raw_headers(message, "references") + _raw_headers(message, "in-reply-to"))
    metadata = {
        "cc": _people(message, "cc"),
        "has": ["attachment"] * bool(attachments),
        "thread": next(iter(re.findall(r"<([^<>\s]+)>", ancestors)), letter.message_id),
    }
    yield letter._replace(metadata=metadata)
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
    return str(_POLICY.header_factory("x", name)) if "=?" in name else name


def _date(message: Part) -> datetime | None:
    """When it was written, or else when it was last received."""
    received = [value.rpartition(";")[2] for value in _raw_headers(message, "received")]
    return next(filter(None, map(mail_date, [*_raw_headers(message, "date"), *received])), None)


def _sent_with(attachment: Document, letter: Document) -> Document:
    """An attachment has its message's people and date. An attached message keeps its own."""
    forwarded = attachment.type == "eml" or bool(attachment.sender)
    if not forwarded:
        attachment = attachment._replace(sender=letter.sender, recipients=letter.recipients)
    if letter.date and not (forwarded and attachment.stated_date):
        attachment = attachment._replace(date=letter.date, date_is_mtime=False)
    return attachment


def _leaves(part: Part) -> Iterator[Part]:
    if part.get_content_maintype() != "multipart":
        yield part
        return
    if not part.is_multipart():  # Its boundary is missing, so all of it is one text.
        part.replace_header("content-type", "text/plain")
        yield part
        return
    parts = [list(_leaves(child)) for child in part.iter_parts()]
    if part.get_content_subtype() == "alternative":
        # The last is the one that a reader is shown; the plain one may only say so.
        readable = [
            alternative for alternative in parts if any(_is_body(leaf) for leaf in alternative)
        ]
        invitations = [
            alternative
            for alternative in parts
            if alternative and alternative[0].get_content_subtype() == "calendar"
        ]
        parts = [*readable[-1:], *invitations] if readable else parts[-1:]
    yield from (leaf for alternative in parts for leaf in alternative)


def _is_body(part: Part) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and bool(
        part.get_payload().strip()
    )


def _is_decoration(part: Part, ocr: bool) -> bool:
    """A picture inside the text, or a signature."""
    shown = part.get_content_maintype() == "image" and not part.is_attachment()
    return bool((shown and not ocr) or part.get_content_subtype().endswith("-signature"))


def _text(part: Part, file: File, usual: str | None = None) -> str:
    """A part with no charset is in the `usual` one of its message, if it fits that."""
    data, label, given = (
        part.get_payload(decode=True),
        part.get_content_charset(),
        file.options.encoding,
    )
    if not (codec_of(label) or given):
        label = fitting_codec(data, "utf-8" if not data.isascii() else None, codec_of(usual))
    text = decode_text(data, label, given)
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    flowed, delete_space = (str(part.get_param(name)).lower() for name in ("format", "delsp"))
    if flowed == "flowed" and part.get_content_type() == "text/plain":
        return unflow(text, delete_space == "yes")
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
    if kind.startswith("text/") and part.get_content_charset():
        if file.watch:  # It is shown the attachment's own bytes before those in UTF-8.
            file.watch(file._replace(data=part.get_payload(decode=True)))
        data = _text(part, file).encode(errors="replace")
        return read_inside(
            file._replace(data=data, options=replace(file.options, encoding="utf-8")), extension
        )
    return read_inside(file._replace(data=part.get_payload(decode=True)), extension)

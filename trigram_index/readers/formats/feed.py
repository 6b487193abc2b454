"""RSS and Atom, well formed or not: a document for each entry."""

import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import feedparser

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.html import page
from trigram_index.readers.metadata.people import mailbox
from trigram_index.text.dates import parse_date

_WORD = re.compile(r"\w+")


def read(file: File) -> ReadResults:
    return entries(file.name, file.xml_text())


def entries(name: str, text: str) -> ReadResults:
    # Given a string, feedparser might take it for an address and fetch it.
    parsed = feedparser.parse(
        io.BytesIO(text.encode(errors="replace")),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    if not parsed.entries:
        raise ReadError(f"{name}: a feed with no entries, or not a feed")
    for number, entry in enumerate(parsed.entries, 1):
        content = "\n".join(filter(None, (_text(name, part) for part in entry.get("content", ()))))
        summary = _text(name, entry.get("summary_detail"))
        text = (
            content if _repeats(summary, content) else "\n".join(filter(None, [summary, content]))
        )
        title = " ".join(_text(name, entry.get("title_detail")).split())
        author = entry.get("author_detail") or parsed.feed.get("author_detail") or {}
        sender = mailbox(author.get("name") or "", author.get("email") or "")
        date = _date(entry) or _date(parsed.feed)
        yield Document(f"{name}#{number}", text, title, date=date, sender=sender)


def _date(element: Mapping[str, Any]) -> datetime | None:
    """As written if possible: feedparser knows more formats, but gives only UTC."""
    for key in "published", "created", "updated":
        if key in element:
            if date := parse_date(element[key]):
                return date
            if (utc := element.get(f"{key}_parsed")) and utc.tm_year > 1970:
                return datetime(*utc[:5]).replace(second=min(utc.tm_sec, 59), tzinfo=UTC)
    return None


def _repeats(summary: str, content: str) -> bool:
    """Whether the summary adds no word to the content. An excerpt may stop within a word."""
    words = _WORD.findall(summary)
    return bool(content) and (
        not words or (words[-1] in content and set(words[:-1]) <= set(_WORD.findall(content)))
    )


def _text(name: str, part: Mapping[str, str] | None) -> str:
    if part is None:
        return ""
    return page(name, part["value"]).text if "html" in part["type"] else part["value"]

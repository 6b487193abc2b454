"""RSS and Atom, well formed or not: a document for each entry."""

import io
import re
from collections.abc import Mapping

import feedparser

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.html import page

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
        yield Document(f"{name}#{number}", text, title)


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

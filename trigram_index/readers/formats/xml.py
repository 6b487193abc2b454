"""XML, as the text of every element, and RSS and Atom, as a document for each entry."""

import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from html.entities import html5
from typing import Any

from lxml import etree

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.html import page
from trigram_index.readers.metadata import mailbox
from trigram_index.text.dates import parse_date

_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_ENTITY = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w+;)", re.DOTALL)
_ENTRY = re.compile(r"<(?:\w+:)?(?:item|entry)\b", re.IGNORECASE)
_STYLES = "b", "i", "u", "em", "strong", "bold", "italic", "emphasis", "hi", "span", "sub", "sup"
_WORD = re.compile(r"\w+")
_FEEDS = {"rss", "feed", "channel"}
_DECLARATION = re.compile(r"\A\s*<\?xml\s[^>]*>")  # Once decoded, its encoding no longer applies.


def read_xml(file: File) -> ReadResults:
    text = _DECLARATION.sub("", file.text())
    root = next((match[1].lower() for match in _ROOT.finditer(text) if match[1]), "")
    if (root in _FEEDS or (root == "rdf" and "<channel" in text)) and _ENTRY.search(text):
        yield from read_feed(file, text)
    elif root == "html":
        yield page(file.name, text)
    else:
        yield _document(file.name, text)


def _document(name: str, text: str) -> Document:
    declared = set(re.findall(r"<!ENTITY\s+(\w+)", text))

    def numbered(entity: re.Match[str]) -> str:
        """HTML's entities come from a DTD, which is never loaded."""
        if entity[1] not in html5 or entity[1][:-1] in declared:
            return entity[0]
        return "".join(f"&#{ord(letter)};" for letter in html5[entity[1]])

    parser = etree.XMLParser(resolve_entities="internal", no_network=True, huge_tree=True)
    try:
        root = etree.fromstring(_ENTITY.sub(numbered, text).encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise ReadError(f"{name}: not well-formed XML, or past its limits: {error.msg}") from None
    for element in list(root.iterdescendants(*(f"{{*}}{name}" for name in _STYLES))):
        # In running text it may style part of a word. Elsewhere it is a field with that name.
        if (element.tail or "").strip() or (element.getparent().text or "").strip():
            element.tag = "inline-style"
    etree.strip_tags(root, etree.Comment, etree.PI, "inline-style")
    titles = (" ".join("".join(title.itertext()).split()) for title in root.iter("{*}title"))
    lines = (" ".join(piece.split()) for piece in root.itertext())
    return Document(name, "\n".join(filter(None, lines)), next(titles, ""))


def read_feed(file: File, text: str = "") -> ReadResults:
    """It need not be well formed. The `text` is given if it is decoded already."""
    import feedparser

    def text_of(part: Mapping[str, str] | None) -> str:
        if part is None:
            return ""
        return page(file.name, part["value"]).text if "html" in part["type"] else part["value"]

    # Given a string, feedparser might take it for an address and fetch it.
    parsed = feedparser.parse(
        io.BytesIO((text or _DECLARATION.sub("", file.text())).encode(errors="replace")),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    if not parsed.entries:
        raise ReadError(f"{file.name}: a feed with no entries, or not a feed")
    for number, entry in enumerate(parsed.entries, 1):
        text = "\n".join(filter(None, map(text_of, entry.get("content", ()))))
        summary = text_of(entry.get("summary_detail"))
        *words, last = _WORD.findall(summary) or [""]  # An excerpt may stop within a word.
        if not (text and last in text and set(words) <= set(_WORD.findall(text))):
            text = "\n".join(filter(None, [summary, text]))
        title = " ".join(text_of(entry.get("title_detail")).split())
        author = entry.get("author_detail") or parsed.feed.get("author_detail") or {}
        sender = mailbox(author.get("name") or "", author.get("email") or "")
        date = _date(entry) or _date(parsed.feed)
        yield Document(f"{file.name}#{number}", text, title, date=date, sender=sender)


def _date(element: Mapping[str, Any]) -> datetime | None:
    """As written if possible: feedparser knows more formats, but gives only UTC."""
    for key in "published", "created", "updated":
        if key in element:
            if date := parse_date(element[key]):
                return date
            if (utc := element.get(f"{key}_parsed")) and utc.tm_year > 1970:
                return datetime(*utc[:5]).replace(second=min(utc.tm_sec, 59), tzinfo=UTC)
    return None

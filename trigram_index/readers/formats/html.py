"""HTML: the text that a reader sees."""

import re
from collections.abc import Mapping
from html import escape

from lxml import etree

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.text.dates import parse_date

_UNSEEN = {"script", "style", "template", "noscript", "noframes", "iframe", "datalist", "rp", "rt"}
_INLINE = {
    "a", "abbr", "acronym", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em",
    "font", "i", "ins", "kbd", "mark", "nobr", "q", "rb", "ruby", "s", "samp", "small", "span",
    "strike", "strong", "sub", "sup", "time", "tt", "u", "var", "wbr",
}  # fmt: skip
_MARGINS = {"nav", "footer", "header", "aside", "menu", "select"}
_MARGIN_ROLES = {"navigation", "contentinfo", "banner", "complementary", "menu", "menubar"}
_MARGIN_NAME = re.compile(
    r"(?:^|\s)(?:(?:site|main|top|page)[-_]?)?(?:nav|navbar|navigation|menu|footer|sidebar)(?:\s|$)",
    re.I,
)
_HIDING_STYLE = re.compile(r"display\s*:\s*none", re.I)
# A CDATA section, whose text is the group, or a place where its marker means nothing.
_CDATA = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<raw>script|style)\b[^<>]*(?<!/)>.*?(?:</(?P=raw)|\Z)"
    r"|<!\[CDATA\[(?:(?P<text>.*?)\]\]>|.*)",
    re.DOTALL | re.IGNORECASE,
)
# Less than this outside the margins is no basis for a language.
_LEAST_MAIN_TEXT = 20
# The names of <meta> elements and microdata that date a page, best first.
_DATE_NAMES = (
    "article:published_time", "datepublished", "citation_publication_date", "citation_date",
    "dcterms.issued", "dc.date.issued", "pubdate", "date", "dc.date", "dcterms.date",
    "dcterms.created", "dc.date.created", "dc.created", "datecreated", "created",
    "article:modified_time", "datemodified", "dcterms.modified", "last-modified",
)  # fmt: skip
_JSON_LD_DATE = re.compile(r'"(datePublished|dateCreated)"\s*:\s*"([^"]{4,40})"')
_TITLE_DEPTH = 4  # A deeper one names a drawing.


def read_html(file: File) -> ReadResults:
    yield page(file.name, file.text())


def page(name: str, markup: str) -> Document:
    """Events are read and no tree is built: lxml's trees drop text past 256 open tags."""
    if "<![CDATA[" in markup:  # It is text in XHTML, but an HTML parser takes it for a comment.
        markup = _CDATA.sub(lambda at: at[0] if at["text"] is None else escape(at["text"]), markup)
    reader = _Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True, no_network=True)
    parser.feed(markup.replace("\0", " ").encode(errors="replace") or b" ")
    title, lines = parser.close()
    for entry in parser.feed_error_log.filter_from_fatals():
        raise ReadError(f"{name}: line {entry.line}: {entry.message}")
    for key, value in _JSON_LD_DATE.findall(markup):
        reader.dates.setdefault(key.lower(), value)
    dates = (parse_date(reader.dates[key]) for key in _DATE_NAMES if key in reader.dates)
    return with_margins(name, title, lines)._replace(date=next(filter(None, dates), None))


def with_margins(name: str, title: str, lines: list[tuple[str, bool]]) -> Document:
    """From each line, and whether it is a menu, a header or a footer."""
    margins, start = list[tuple[int, int]](), 0
    for line, in_margin in lines:
        if in_margin:
            joins = margins and margins[-1][1] == start - 1
            margins.append((margins.pop()[0] if joins else start, start + len(line)))
        start += len(line) + 1
    enough = sum(len(line) for line, in_margin in lines if not in_margin) >= _LEAST_MAIN_TEXT
    text = "\n".join(line for line, _ in lines)
    return Document(name, text, title, margins=margins if enough else ())


class _Reader:
    """A target for lxml's parser. It gives the title, and each block and if it is a margin."""

    def __init__(self) -> None:
        self.dates: dict[str, str] = {}  # by one of `_DATE_NAMES`
        self._title: str | None = None
        self._lines: list[tuple[str, bool]] = []
        self._pieces: list[str] = []
        self._open = [(False, False)]  # for each open element: unseen, in a margin
        self._preformatted = 0  # how many <pre> elements are open
        self._articles = 0  # The same for <article>, whose own header may date the page.

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        unseen, margin = self._open[-1]
        self._articles += tag == "article" and not margin
        if tag in ("meta", "time") and (not margin or self._articles == 1):
            self._note_date(attributes)
        if tag not in _INLINE and not unseen:
            self._end_line()
        self._preformatted += tag == "pre"
        unseen, margin = unseen or tag in _UNSEEN, margin or tag in _MARGINS
        if attributes and tag not in ("html", "body"):
            hidden = "hidden" in attributes or _HIDING_STYLE.search(attributes.get("style", ""))
            unseen = unseen or bool(hidden)
            if not margin and tag not in _INLINE:
                names = f"{attributes.get('id', '')} {attributes.get('class', '')}"
                margin = attributes.get("role") in _MARGIN_ROLES or bool(_MARGIN_NAME.search(names))
        self._open.append((unseen, margin and tag != "main"))

    def end(self, tag: str) -> None:
        if tag == "title" and not self._open[-1][0]:
            title, self._pieces = " ".join("".join(self._pieces).split()), []
            if self._title is None and len(self._open) <= _TITLE_DEPTH:
                self._title = title
        elif tag not in _INLINE and not self._open[-1][0]:
            self._end_line()
        self._preformatted -= tag == "pre"
        self._articles -= tag == "article" and not self._open[-1][1]
        if len(self._open) > 1:
            self._open.pop()

    def data(self, text: str) -> None:
        if not self._open[-1][0]:
            self._pieces.append(text)

    def close(self) -> tuple[str, list[tuple[str, bool]]]:
        self._end_line()
        return self._title or "", self._lines

    def _note_date(self, attributes: Mapping[str, str]) -> None:
        value = attributes.get("content") or attributes.get("datetime")
        names = [attributes.get(key, "") for key in ("name", "property", "itemprop", "http-equiv")]
        # <time pubdate> names it by a key.
        for name in " ".join([*names, *attributes]).lower().split():
            name = re.sub("^(dc|dcterms):", r"\1.", name)
            if value and name in _DATE_NAMES:
                self.dates.setdefault(name, value)

    def _end_line(self) -> None:
        if self._pieces:
            text = "".join(self._pieces)
            # Code keeps its line breaks and indentation.
            if line := text.rstrip().lstrip("\n") if self._preformatted else " ".join(text.split()):
                self._lines.append((line, self._open[-1][1]))
            self._pieces = []

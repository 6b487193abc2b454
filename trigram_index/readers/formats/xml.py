"""XML: the text of every element. A feed or a page goes to its own reader."""

import re
from html.entities import html5

from lxml import etree

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.html import page

_ROOT = re.compile(r"<!--.*?(?:-->|\Z)|<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_ENTITY = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&(\w+;)", re.DOTALL)
_ENTRY = re.compile(r"<(?:\w+:)?(?:item|entry)\b", re.IGNORECASE)
_STYLES = "b", "i", "u", "em", "strong", "bold", "italic", "emphasis", "hi", "span", "sub", "sup"
_FEEDS = {"rss", "feed", "channel"}


def read(file: File) -> ReadResults:
    text = file.xml_text()
    root = next((match[1].lower() for match in _ROOT.finditer(text) if match[1]), "")
    if (root in _FEEDS or (root == "rdf" and "<channel" in text)) and _ENTRY.search(text):
        from trigram_index.readers.formats.feed import entries

        yield from entries(file.name, text)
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
    title = next(root.iter("{*}title"), None)
    lines = (" ".join(piece.split()) for piece in root.itertext())
    return Document(
        name,
        "\n".join(filter(None, lines)),
        "" if title is None else " ".join("".join(title.itertext()).split()),
    )

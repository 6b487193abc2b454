"""DOCX, transitional or strict: the body and notes, then comments, headers and footers.

The file is a ZIP archive of parts. Those that belong to ``word/document.xml`` are listed, each with
an id and a type, in ``word/_rels/document.xml.rels``. The two dialects differ in their namespaces,
so names are compared without them.
"""

import email
import email.policy
import io
import posixpath
import zipfile
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from trigram_index.base.decoding import check_unpacked, decode
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import DEEPEST_FILE, File, ReadResults, extension_of, read_as
from trigram_index.readers.formats.html import page, with_margins
from trigram_index.text.dates import parse_date

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "sym": " ", "noBreakHyphen": "-"}
# Tracked deletions, moved text in its old place, tab stops, and the readings above ruby text.
_UNSEEN = ["{*}del", "{*}moveFrom", "{*}tabs", "{*}rt"]
_READ = [f"{{*}}{name}" for name in ("p", "t", "altChunk", *_SIGNS)]
# Whether each kind of part is a margin. SmartArt keeps its text in diagramData.
_PARTS = {
    "diagramData": False,
    "footnotes": False,
    "endnotes": False,
    "comments": True,
    "header": True,
    "footer": True,
}


class _Relationship(NamedTuple):
    kind: str
    part: str


def read(file: File) -> ReadResults:
    if file.data.startswith(_OLE_SIGNATURE):
        yield from read_as(file, "doc")  # It is in Word's old format, or encrypted.
        return
    package = _Package(file)
    title, date = package.title_and_date()
    yield with_margins(file.name, title, list(package.lines()))._replace(date=date)
    yield from package.errors


class _Package:
    """A Word file, or one that is embedded in `outer`. Each part is read once at most."""

    def __init__(self, file: File, outer: "_Package | None" = None) -> None:
        self._file = file
        self._root: _Package = outer._root if outer else self
        self._archive = zipfile.ZipFile(io.BytesIO(file.data))
        self._unread = {entry.filename.lower(): entry for entry in self._archive.infolist()}
        self.errors: list[ReadError] = []
        self._unpacked = 0
        self._root._unpacked += sum(entry.file_size for entry in self._unread.values())
        check_unpacked(self._root._unpacked, self._root._file.data, self._root._file.name)
        self._top = {link.kind: link.part for link in self._relationships("").values()}

    def title_and_date(self) -> tuple[str, datetime | None]:
        part = self._top.get("core-properties", "")
        if part not in self._unread:
            return "", None
        core = self._xml(part)
        date = parse_date(core.findtext("{*}created")) or parse_date(core.findtext("{*}modified"))
        return core.findtext("{*}title", "").strip(), date

    def lines(self) -> Iterator[tuple[str, bool]]:
        """Each line, and whether it is in a margin."""
        main = self._top.get("officeDocument", "")
        if main not in self._unread or (body := self._xml(main).find("{*}body")) is None:
            raise ReadError(f"{self._file.name}: not a Word document")
        links = self._relationships(main)
        yield from ((line, False) for line in self._paragraphs(body, links))
        for kind, margin in _PARTS.items():
            for link in links.values():
                if link.kind == kind and link.part in self._unread:
                    lines = self._paragraphs(self._xml(link.part), self._relationships(link.part))
                    yield from ((line, margin) for line in lines)

    def _bytes(self, part: str) -> bytes:
        return self._archive.read(self._unread.pop(part))

    def _xml(self, part: str) -> etree._Element:
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True)
        return etree.fromstring(self._bytes(part), parser)

    def _relationships(self, part: str) -> dict[str, _Relationship]:
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {}
        for link in self._xml(listing).iter("{*}Relationship") if listing in self._unread else ():
            if link.get("TargetMode") != "External":
                path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
                target = path.lstrip("/").lower()
                target = target if target in self._unread else unquote(target).lower()
                kind = link.get("Type", "").rpartition("/")[2]
                links[link.get("Id")] = _Relationship(kind, target)
        return links

    def _paragraphs(self, root: etree._Element, links: dict[str, _Relationship]) -> Iterator[str]:
        """A text box comes before the paragraph that holds it, whose words stay whole."""
        etree.strip_elements(root, *_UNSEEN)
        _drop_alternatives(root)
        open_paragraphs: list[list[str]] = [[]]
        for event, element in etree.iterwalk(root, ("start", "end"), tag=_READ):
            name = element.tag.rpartition("}")[2]
            if event == "end":
                if name == "p":
                    yield from _filled_lines("".join(open_paragraphs.pop()))
            elif name == "p":
                open_paragraphs.append([])
            elif name == "altChunk":
                for identifier in element.xpath("@*[local-name()='id']"):
                    if identifier in links and links[identifier].part in self._unread:
                        yield from _filled_lines(self._chunk(links[identifier].part))
            else:
                open_paragraphs[-1].append(_SIGNS.get(name) or element.text or "")
        yield from _filled_lines("".join(open_paragraphs[0]))

    def _chunk(self, part: str) -> str:
        """The text of an altChunk: a file that Word shows as part of the body."""
        data, name = self._bytes(part), f"{self._file.name}#{posixpath.basename(part)}"
        try:
            if not data.startswith(b"PK\x03\x04"):
                return _imported_text(data, name)
            if self._file.depth >= DEEPEST_FILE:
                raise ReadError(f"{name}: lies inside more than {DEEPEST_FILE} others")
            inner = self._file._replace(name=name, data=data, depth=self._file.depth + 1)
            return "\n".join(line for line, _ in _Package(inner, self).lines())
        except ReadError as error:
            self._root.errors.append(ReadError(str(error), name))
            return ""


def _imported_text(data: bytes, name: str) -> str:
    if data.startswith(b"{\\rtf"):
        raise ReadError(f"{name}: embedded RTF is not read; saving the file in Word converts it")
    if extension_of(name) in ("mht", "mhtml") or data[:13].lower() == b"mime-version:":
        archive = email.message_from_bytes(data, policy=email.policy.default)
        body = archive.get_body(("html", "plain")) or archive
        payload = body.get_payload(decode=True)
        text = decode(
            payload if isinstance(payload, bytes) else b"", name, body.get_content_charset()
        )
    else:
        text = decode(data, name)
    extension = extension_of(name)
    is_markup = "htm" in extension or (extension != "txt" and text.lstrip().startswith("<"))
    return page(name, text).text if is_markup else text


def _drop_alternatives(root: etree._Element) -> None:
    """Word writes a text box once for each generation of readers. Keep the first that has text."""
    for content in list(root.iter("{*}AlternateContent")):
        with_text = [choice for choice in content if choice.find(".//{*}t") is not None]
        for choice in with_text[1:]:
            content.remove(choice)


def _filled_lines(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, text.split("\n")))

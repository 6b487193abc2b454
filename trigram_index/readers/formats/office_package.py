"""The text in the parts of an Office Open XML package: DOCX, PPTX or XLSX.

A package is a ZIP archive of parts. Those that belong to ``word/document.xml`` are listed, each
with an id and a type, in ``word/_rels/document.xml.rels``, and may list others in turn. The strict
and transitional dialects differ in their namespaces, so names are compared without them.
"""

import email.policy
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from trigram_index.base.decoding import decode
from trigram_index.base.errors import PartlyRead, ReadError
from trigram_index.readers.file import DEEPEST_FILE, File, ReadResults, extension_of, read_as
from trigram_index.readers.formats.html import page, with_margins
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget, member_bytes
from trigram_index.text.dates import parse_date

Line = tuple[str, bool]  # A text, and whether it is in a margin: a header, a footer or a comment.
DAMAGE = ReadError, etree.XMLSyntaxError, zipfile.BadZipFile, zlib.error

# The types of part that are walked, in order, and whether each is a margin. Of slides and sheets
# only the margins are read here. SmartArt keeps its text in diagramData.
_SLIDES = "slide", "notesSlide"
_PARTS = {
    **dict.fromkeys(["diagramData", "drawing", "chart", "chartEx", "chartUserShapes"], False),
    **dict.fromkeys(["footnotes", "endnotes"], False),
    **dict.fromkeys(["comments", "threadedComment", "header", "footer"], True),
    **dict.fromkeys([*_SLIDES, "worksheet", "chartsheet"], True),
}
_SLIDE_MARGINS = ".//*[*/*/*[local-name()='ph'][@type='hdr' or @type='ftr' or @type='dt']]"
_PAGE_MARGINS = [page + end for page in ("odd", "even", "first") for end in ("Header", "Footer")]
# Paragraphs, then elements that may hold their text directly: a comment, and a chart's labels.
_BLOCKS = {"p", "text", "v", "pt", *_PAGE_MARGINS}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "sym": " ", "noBreakHyphen": "-"}
_READ = [f"{{*}}{name}" for name in ("t", "altChunk", *_BLOCKS, *_SIGNS)]
_UNSEEN = [
    *("{*}del", "{*}moveFrom"),  # tracked deletions, and moved text in its old place
    *("{*}rt", "{*}rPh"),  # the readings above ruby text
    *("{*}tabs", "{*}fld"),  # tab stops, and fields such as a slide's number
    *("{*}numCache", "{*}numLit", "{*}numDim"),  # a chart's numbers
]
# Excel's codes for a font, a size, a colour, or anything else in one character.
_MARGIN_CODE = re.compile(r'&("[^"]*"|\d+|K[\dA-Fa-f+-]{6}|.)')
_MARGIN_SIGNS = {"&": "&", **dict.fromkeys("LCR", "\n"), **dict.fromkeys("PNDTAFZG", " ")}

# Office Open XML, OpenDocument and EPUB all keep Dublin Core elements in one part.
_PROPERTIES = re.compile(r"docprops/core\.xml|meta\.xml|.*\.opf")
# Creation comes first, as for PDF.
_DATES = "created", "creation-date", "date", "modified"


class Relationship(NamedTuple):
    kind: str
    part: str


class Package:
    """Its parts are named in lower case. OpenDocument and EPUB have parts, and no relationships."""

    def __init__(self, name: str, data: bytes) -> None:
        self.name, self.archive = name, zipfile.ZipFile(io.BytesIO(data))
        self.parts = {entry.filename.lower(): entry for entry in self.archive.infolist()}
        self.errors: list[ReadError] = []
        self.top = {link.kind: link.part for link in self.relationships("").values()}
        self.main = self.top.get("officeDocument", "")

    def content(self, part: str) -> bytes:
        return member_bytes(self.archive, self.parts[part], self.name)

    def xml(self, part: str) -> etree._Element:
        """Without a sheet's cells, which are most of a workbook and have their own reader."""
        data = self.content(part)
        first, last = data.find(b"sheetData>"), data.rfind(b"sheetData>")
        if first < last < data.rfind(b"worksheet>", last):
            data = data[: data.index(b">", first) + 1] + data[data.rfind(b"<", 0, last) :]
        return etree.fromstring(data, etree.XMLParser(resolve_entities=False, huge_tree=True))

    def relationships(self, part: str) -> dict[str, Relationship]:
        """By id, those that lead to a part that the package has."""
        folder, name = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {}
        for link in self.xml(listing).iter("{*}Relationship") if listing in self.parts else ():
            path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))
            target = path.lstrip("/").lower()
            target = target if target in self.parts else unquote(target).lower()
            if target in self.parts and link.get("TargetMode") != "External":
                kind = link.get("Type", "").rpartition("/")[2]
                links[link.get("Id")] = Relationship(kind, target)
        return links

    def properties(self) -> tuple[str, datetime | None]:
        """The title and the date, which anydoc doesn't report. Damage here costs no text."""
        usual = next(filter(_PROPERTIES.fullmatch, self.parts), None)
        if part := self.top.get("core-properties") or usual:
            with suppress(*DAMAGE):
                root = self.xml(part)
                dates = (parse_date(root.findtext(f".//{{*}}{name}")) for name in _DATES)
                title = " ".join(root.findtext(".//{*}title", "").split())
                return title, next(filter(None, dates), None)
        return "", None

    def other_lines(self) -> Iterator[Line]:
        """Of the parts that the main one leads to, breadth first. Damage costs only its part."""
        queue, seen = [Relationship("", self.main)], {self.main}
        for kind, part in queue:
            try:
                links = self.relationships(part).values()
                for link in (one for wanted in _PARTS for one in links if one.kind == wanted):
                    if link.part not in seen:
                        seen.add(link.part)
                        queue.append(link)
                if kind and not part.endswith(".bin"):  # The sheets of an .xlsb are not XML.
                    root = self.xml(part)
                    roots = root.xpath(_SLIDE_MARGINS) if kind in _SLIDES else [root]
                    lines = [line for one in roots for line in self.paragraphs(one, part)]
                    # A chart repeats its labels for each series.
                    for line in dict.fromkeys(lines) if kind.startswith("chart") else lines:
                        yield line, _PARTS[kind]
            except DAMAGE:
                self.report_damage(part)

    def report_damage(self, part: str) -> None:
        message = f"{self.name}: its part {part} is damaged, and was not read"
        self.errors.append(PartlyRead(message, self.name))

    def paragraphs(self, root: etree._Element, part: str) -> Iterator[str]:
        """A text box comes before the paragraph that holds it, whose words stay whole."""
        etree.strip_elements(root, *_UNSEEN)
        # Word writes a text box once for each generation of readers. Keep the first that has text.
        for content in list(root.iter("{*}AlternateContent")):
            for choice in [one for one in content if one.find(".//{*}t") is not None][1:]:
                content.remove(choice)
        open_blocks: list[list[str]] = [[]]
        for event, element in etree.iterwalk(root, ("start", "end"), tag=_READ):
            name = element.tag.rpartition("}")[2]
            if event == "end":
                if name in _BLOCKS:
                    text = "".join(open_blocks.pop())
                    yield from page_margin_lines(text) if name in _PAGE_MARGINS else _lines(text)
            elif name in _BLOCKS:
                open_blocks.append([element.text or ""])
            elif name == "altChunk":
                yield from _lines(self.imported_text(part, relationship_id(element)))
            else:
                open_blocks[-1].append(_SIGNS.get(name) or element.text or "")
        yield from _lines("".join(open_blocks[0]))

    def imported_text(self, part: str, identifier: str) -> str:
        """Of a file that is shown within a part. Only Word has those."""
        return ""


def relationship_id(element: etree._Element) -> str:
    return str(element.xpath("string(@*[local-name()='id'])"))


def page_margin_lines(text: str) -> Iterator[str]:
    """The left, centre and right of a sheet's header or footer, without Excel's codes."""
    return _lines(_MARGIN_CODE.sub(lambda code: _MARGIN_SIGNS.get(code[1], ""), text))


def _lines(text: str) -> Iterator[str]:
    return filter(None, map(str.strip, text.split("\n")))


def read_docx(file: File) -> ReadResults:
    """The body, the files that it imports, and its other parts."""
    if file.data.startswith(b"\xd0\xcf\x11\xe0"):
        yield from read_as(file, "doc")  # It is in Word's old format, or encrypted.
        return
    package = _WordPackage(file, UnpackBudget(file.name, file.data))
    title, date = package.properties()
    yield with_margins(file.name, title, list(package.lines()))._replace(date=date)
    yield from package.errors


class _WordPackage(Package):
    def __init__(self, file: File, budget: UnpackBudget) -> None:
        budget.charge_zip(file.data)
        super().__init__(file.name, file.data)
        self._file, self._budget, self._imported = file, budget, set[str]()
        self._links = cache(self.relationships)

    def lines(self) -> Iterator[Line]:
        if not self.main or (body := self.xml(self.main).find("{*}body")) is None:
            raise ReadError(f"{self.name}: not a Word document")
        yield from ((line, False) for line in self.paragraphs(body, self.main))
        yield from self.other_lines()

    def imported_text(self, part: str, identifier: str) -> str:
        """Of an altChunk, which is read once however often it is shown."""
        if (link := self._links(part).get(identifier)) is None or link.part in self._imported:
            return ""
        self._imported.add(link.part)
        data, name = self.content(link.part), f"{self.name}#{posixpath.basename(link.part)}"
        try:
            if not data.startswith(ZIP_SIGNATURE):
                return _imported_text(data, name)
            if self._file.depth >= DEEPEST_FILE:
                raise ReadError(f"{name}: lies inside more than {DEEPEST_FILE} others")
            inner = self._file._replace(name=name, data=data, depth=self._file.depth + 1)
            package = _WordPackage(inner, self._budget)
            package.errors = self.errors
            return "\n".join(line for line, _ in package.lines())
        except ReadError as error:
            self.errors.append(ReadError(str(error), name))
            return ""


def _imported_text(data: bytes, name: str) -> str:
    if data.startswith(b"{\\rtf"):
        raise ReadError(f"{name}: embedded RTF is not read; saving the file in Word converts it")
    extension, charset = extension_of(name), None
    if extension in ("mht", "mhtml") or data[:13].lower() == b"mime-version:":
        archive = email.message_from_bytes(data, policy=email.policy.default)
        body = archive.get_body(("html", "plain")) or archive
        payload, charset = body.get_payload(decode=True), body.get_content_charset()
        data = payload if isinstance(payload, bytes) else b""
    text = decode(data, name, charset)
    is_markup = "htm" in extension or (extension != "txt" and text.lstrip().startswith("<"))
    return page(name, text).text if is_markup else text

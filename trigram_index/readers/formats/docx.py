"""DOCX, transitional or strict: the body, the files that it imports, and its other parts."""

import email
import email.policy
import posixpath
from collections.abc import Iterator
from functools import cache

from trigram_index.base.decoding import decode
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import DEEPEST_FILE, File, ReadResults, extension_of, read_as
from trigram_index.readers.formats.html import page, with_margins
from trigram_index.readers.formats.office_package import Line, Package
from trigram_index.readers.formats.office_properties import package_properties
from trigram_index.readers.zip_limits import ZIP_SIGNATURE, UnpackBudget

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read(file: File) -> ReadResults:
    if file.data.startswith(_OLE_SIGNATURE):
        yield from read_as(file, "doc")  # It is in Word's old format, or encrypted.
        return
    package = _WordPackage(file, UnpackBudget(file.name, file.data))
    title, date = package_properties(package)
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

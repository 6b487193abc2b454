"""Which reader a file goes to, by its extension or else its first bytes.

A reader is a function ``read_<name>(file: File) -> ReadResults`` in a module of `formats`. It
yields an error for a bad record and raises one for a bad file. To add a kind, write one and list it
in `KINDS`.
"""

import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from importlib import import_module, metadata
from typing import NamedTuple

from trigram_index.base.decoding import not_text, unzipped
from trigram_index.base.document import Document
from trigram_index.base.errors import EmptyFileError, ReadError
from trigram_index.fields import usual_type
from trigram_index.readers.file import MOST_DOCUMENT_CHARACTERS, File, ReadResults
from trigram_index.readers.options import SCANS, passed_over
from trigram_index.readers.zip_limits import UnpackBudget


class FileKind(NamedTuple):
    name: str  # Indexes save it, in `fingerprint`, so it must never change.
    module: str
    extensions: list[str]
    signature: bytes = b""  # a pattern for the start of a file whose extension is unknown
    version: int = 1
    library: str = ""  # a distribution that it reads with, besides `SHARED_LIBRARIES`
    uses: tuple[str, ...] = ()  # the other readers that it calls, or `ANY`


ANY = ("*",)
_TRANSPORT = rb"(?:received|return-path|delivered-to|message-id|mime-version):"
_HEADER = rb"(?:(?:from|to|cc|subject|date):|%s)" % _TRANSPORT
_FIELDS = rb"(?:(?:[!-9;-~]+:|[ \t])[^\n]*\n)*?"
# Notes start with "Name: value" lines too. Mail has a usual header after a first one that is
# usual or an extension, or else a usual header and one that only programs write.
_MAIL = rb"(?:(?:x-[\w-]+:|%s)[^\n]*\n%s%s|(?=%s(?:%s|content-type:|dkim-signature:))%s%s)" % (
    _HEADER, _FIELDS, _HEADER, _FIELDS, _TRANSPORT, _FIELDS, rb"(?:from|to|subject|received):",
)  # fmt: skip
_OPEN_DOCUMENT = rb"PK\x03\x04.{,26}mimetypeapplication/vnd\.oasis\.opendocument"
_HTML = rb"(?:<!--.*?-->\s*)*+<(?:!doctype html|html)"
_office = partial(FileKind, "office", "office", version=4, library="firecrawl-anydoc", uses=ANY)

# When a change may give a file other documents, raise its kind's `version`, and indexes will read
# again the files that may reach that reader. For code outside any one reader, such as `records.py`,
# dates or decoding, raise `SHARED_VERSION`. A new release of a library has the same effect.
SHARED_VERSION = 2
SHARED_LIBRARIES = "babel", "chardet", "langcodes", "lxml", "olefile", "pillow", "python-calamine"
KINDS = [
    FileKind("text", "text", ["txt", "text", "log"], uses=("mbox", "mail")),
    FileKind("markdown", "markdown", ["md", "markdown"], library="cmarkgfm", uses=("html",)),
    FileKind("html", "html", ["html", "htm", "xhtml", "shtml"], _HTML),
    FileKind("xml", "xml", ["xml", "rdf"], rb"<\?xml\s|<(?:rss|feed)\s", uses=("feed", "html")),
    FileKind("feed", "xml", ["rss", "atom"], library="feedparser", uses=("html",)),
    FileKind("pdf", "pdf", ["pdf"], rb"%PDF-", version=3, library="pypdfium2"),
    FileKind("picture", "picture", SCANS, version=2),
    FileKind("docx", "office_package", ["docx", "docm"], version=2, uses=ANY),
    _office(["odt", "ods", "odp", "ott", "ots", "otp"], _OPEN_DOCUMENT),
    _office(["doc", "xls", "ppt", "pps"], rb"\xd0\xcf\x11\xe0"),
    _office(["rtf"], rb"\{\\rtf"),
    _office(["epub", "pptx", "pptm", "ppsx", "xlsx", "xlsm", "xlsb"]),
    # It hands on the documents that are zip archives themselves, such as DOCX.
    FileKind("zip", "archives", ["zip"], rb"PK\x03\x04", version=2, uses=ANY),
    FileKind("tar", "archives", ["tar", "tgz"], version=2, uses=ANY),
    FileKind("outlook", "outlook", ["msg", "pst", "ost"], version=2, uses=ANY),
    FileKind("mbox", "mail", ["mbox", "mbx"], rb"From [^\n]*\n[!-9;-~]+:", version=2, uses=ANY),
    FileKind("mail", "mail", ["eml"], _MAIL, version=2, uses=ANY),
    FileKind("emlx", "mail", ["emlx"], rb"\d+ *\r?\n" + _MAIL, uses=ANY),
    FileKind("json_lines", "table", ["jsonl", "ndjson"]),
    FileKind("json_file", "table", ["json"], rb'(?:\[\s*)?\{\s*"', uses=("json_lines",)),
    FileKind("table", "table", ["csv", "tsv"], version=2),
]
READERS = {extension: kind.name for kind in KINDS for extension in kind.extensions}
_MODULES = {kind.name: kind.module for kind in KINDS} | {"unknown": "text"}
# An attachment is one document, whatever columns it has. A file in a zip archive is as in a folder.
_RECORDS = {"json_lines", "json_file", "table"}

_HEAD_BYTES = 64 << 10  # Signatures and spam reports can fill many KB of a message's headers.
_BOM_OR_SPACE = rb"[\xef\xbb\xbf\xff\xfe\s]*+"
# Mailman saves a month's mailbox as 2024-March.txt.
_MAILMAN = re.compile(rb"From [^\n]+ \d\d:\d\d:\d\d \d{4}[ \t\r]*\nFrom: ")
_EXTENSION = re.compile(r"\d?[a-z][a-z\d]{,9}")  # unlike the end of "syslog.1"
_TYPE, _PATH, _DATE = map(Document._fields.index, ["type", "path", "date"])
_IS_MTIME = Document._fields.index("date_is_mtime")
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")


def read_file(file: File, extension: str) -> ReadResults:
    """A file's documents and errors. It raises nothing for any content."""
    if file.watch:
        file.watch(file)
    try:
        if file.depth and (passed := passed_over(file.name, extension, file.options.ocr)):
            yield passed
            return
        packed = file.data
        file = file._replace(data=unzipped(packed, file.name), dispatch=read_file)
        if file.known and (file.depth or file.data is not packed):
            file = file._replace(known=None)
        if file.budget is not None:
            file.budget.charge_inner(packed, file.data)
        elif READERS.get(extension) in ("tar", "zip"):  # Limits go by its size before gunzipping.
            file = file._replace(budget=(budget := UnpackBudget(file.name, packed)))
            # Only its members count. With its own growth, a .tgz would count each byte twice.
            budget.charge_inner(file.data, file.data)
        if extension not in READERS and (sniffed := _sniff_extension(file)):
            yield from read_file(file, sniffed)
            return
        name = READERS.get(extension, "unknown")
        name = "text" if file.depth > file.archives and name in _RECORDS else name
        if name == "text" and not file.options.format and _MAILMAN.match(file.data):
            name = "mbox"
        # Imported on first use, because some readers load large libraries.
        module = import_module(f"trigram_index.readers.formats.{_MODULES[name]}")
        result, described = None, _describer(file, extension)
        for result in getattr(module, f"read_{name}")(file):
            yield _checked(described(result), file) if isinstance(result, Document) else result
        if result is None:
            yield EmptyFileError(f"{file.name}: is empty", file.name)
    except ReadError as error:
        yield error
    except UnicodeError as error:
        yield not_text(file.name, error)
    except RecursionError:
        yield ReadError(f"{file.name}: nested too deeply")
    except MemoryError:
        raise
    except Exception as error:  # Each format's library fails on damage in its own many ways.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        yield ReadError(f"{file.name}: damaged, or not a .{extension} file ({cause})")


def _sniff_extension(file: File) -> str | None:
    """The extension of the first kind whose signature the file starts with."""
    head = file.data[:_HEAD_BYTES].replace(b"\0", b"")  # so that they match in UTF-16 too
    for kind in KINDS:
        pattern = _BOM_OR_SPACE + b"(?:%s)" % kind.signature
        if kind.signature and re.match(pattern, head, re.IGNORECASE | re.DOTALL):
            return kind.extensions[0]
    return None


def _checked(document: Document, file: File) -> Document | ReadError:
    if len(document.text) + len(document.title) > MOST_DOCUMENT_CHARACTERS:
        limit = f"more than the limit of {MOST_DOCUMENT_CHARACTERS:,} characters"
        return ReadError(f"{file.name}: the document {document.id!r} has {limit}", document.id)
    if "\x1b" in document.text:  # A log's colour codes would join the words after them.
        return document._replace(text=_COLOUR.sub(lambda code: " " * len(code[0]), document.text))
    return document


def _describer(file: File, extension: str) -> Callable[[Document], Document]:
    """Gives a document its type and path, and the file's time if it has no date of its own.

    One that has its path already is left undated on purpose, or comes from an inner file.
    """
    kind = usual_type(extension) if _EXTENSION.fullmatch(extension) else "txt"

    def described(document: Document) -> Document:
        values = list(document)  # `_replace` would take as long as parsing a short record.
        values[_TYPE], values[_PATH] = document.type or kind, file.path
        if file.modified and not (document.date or document.path):
            values[_DATE], values[_IS_MTIME] = file.modified, True
        return tuple.__new__(Document, values)

    return described


@cache
def fingerprint(extension: str) -> str:
    """The versions of the readers that a file may reach, of their libraries, and of Python."""
    own = [kind for kind in KINDS if extension in kind.extensions]
    uses = own[0].uses if own else ANY  # Its first bytes will choose its reader.
    used = [kind for kind in KINDS if kind in own or kind.name in uses or uses == ANY]
    versions: list[object] = [sys.version_info[:2], SHARED_VERSION]
    versions += [(kind.name, kind.extensions, kind.version) for kind in used]
    libraries = {*SHARED_LIBRARIES, *(kind.library for kind in used if kind.library)}
    return repr([*versions, *map(_release, sorted(libraries))])


@cache
def _release(library: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return f"{library} {metadata.version(library)}"
    return ""

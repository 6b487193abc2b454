"""Which reader a file goes to, and the limits that hold for all of them.

A reader is a module with ``read(file: File) -> Iterator[Document | ReadError]``. It yields an error
for a bad record and raises one for a bad file. To add a kind, write one and list it in `KINDS`.
"""

import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from trigram_index.base.decoding import decode, not_text, unzipped
from trigram_index.base.document import Document
from trigram_index.base.errors import EmptyFileError, ReadError
from trigram_index.readers.options import ReadOptions


class Kind(NamedTuple):
    module: str
    extensions: list[str]
    signature: bytes = b""  # a pattern for the start of a file whose extension is unknown


_TRANSPORT = rb"(?:received|return-path|delivered-to|message-id|mime-version):"
_HEADER = rb"(?:(?:from|to|cc|subject|date):|%s)" % _TRANSPORT
_FIELDS = rb"(?:(?:[!-9;-~]+:|[ \t])[^\n]*\n)*?"
# Notes start with "Name: value" lines too. Mail has a usual header after a first one that is
# usual or an extension, or else a usual header and one that only programs write.
_MAIL = rb"(?:(?:x-[\w-]+:|%s)[^\n]*\n%s%s|(?=%s(?:%s|content-type:|dkim-signature:))%s%s)" % (
    _HEADER, _FIELDS, _HEADER, _FIELDS, _TRANSPORT, _FIELDS, rb"(?:from|to|subject|received):",
)  # fmt: skip
KINDS = [
    Kind("text", ["txt", "text", "log"]),
    Kind("markdown", ["md", "markdown"]),
    Kind("html", ["html", "htm", "xhtml", "shtml"], rb"(?:<!--.*?-->\s*)*+<(?:!doctype html|html)"),
    Kind("xml", ["xml", "rdf"], rb"<\?xml\s|<(?:rss|feed)\s"),
    Kind("feed", ["rss", "atom"]),
    Kind("pdf", ["pdf"], rb"%PDF-"),
    Kind("word", ["docx", "docm"], rb"PK\x03\x04.{,4096}word/"),
    Kind("mbox", ["mbox", "mbx"], rb"From [^\n]*\n[!-9;-~]+:"),
    Kind("mail", ["eml"], _MAIL),
    Kind("emlx", ["emlx"], rb"\d+ *\r?\n" + _MAIL),
    Kind("json_lines", ["jsonl", "ndjson"]),
    Kind("json_file", ["json"], rb'(?:\[\s*)?\{\s*"'),
    Kind("table", ["csv", "tsv"]),
]
READERS = {extension: kind.module for kind in KINDS for extension in kind.extensions}
# An attachment is one document, whatever columns it has.
_RECORDS = {"json_lines", "json_file", "table"}

MOST_DOCUMENT_CHARACTERS = 100_000_000
MOST_FILE_BYTES = 2 << 30
DEEPEST_FILE = 20
_COLOUR = re.compile(r"\x1b\[[\d;]*[mK]")

Found = Iterator[Document | ReadError]


class File(NamedTuple):
    name: str  # in ids and messages
    data: bytes
    options: ReadOptions
    depth: int = 0  # how many files it lies inside

    def text(self) -> str:
        return decode(self.data, self.name, self.options.encoding)


def extension_of(name: str) -> str:
    return PurePath(name.lower().removesuffix(".gz")).suffix[1:]


def read_file(file: File, extension: str) -> Found:
    """A file's documents and errors. It raises nothing for any content."""
    try:
        module = READERS.get(extension, "unknown")
        module = "text" if file.depth and module in _RECORDS else module
        reader = import_module(f"trigram_index.readers.{module}")
        found = None
        for found in reader.read(file._replace(data=unzipped(file.data, file.name))):
            yield _checked(found, file) if isinstance(found, Document) else found
        if found is None:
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


def read_inside(file: File, extension: str) -> Found:
    """`read_file` for a message or an attachment, whose errors are its own and not its holder's."""
    if file.depth >= DEEPEST_FILE:
        yield ReadError(f"{file.name}: lies inside more than {DEEPEST_FILE} others", file.name)
        return
    for found in read_file(file._replace(depth=file.depth + 1), extension):
        if isinstance(found, ReadError) and found.id is None:
            found.id = file.name
        yield found


def _checked(document: Document, file: File) -> Document | ReadError:
    if len(document.text) + len(document.title) > MOST_DOCUMENT_CHARACTERS:
        limit = f"more than the limit of {MOST_DOCUMENT_CHARACTERS:,} characters"
        return ReadError(f"{file.name}: the document {document.id!r} has {limit}", document.id)
    if "\x1b" in document.text:  # A log's colour codes would join the words after them.
        return document._replace(text=_COLOUR.sub(lambda code: " " * len(code[0]), document.text))
    return document

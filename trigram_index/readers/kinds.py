"""Which reader a file goes to, and the limits that hold for all of them.

A reader is a module with ``read(file: File) -> Iterator[Document | ReadError]``. It yields an error
for a bad record and raises one for a bad file. To add a kind, write one and list it in `KINDS`.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import PurePath
from typing import NamedTuple

from trigram_index.document import Document
from trigram_index.errors import ReadError
from trigram_index.readers.options import ReadOptions
from trigram_index.text.decoding import decode, unzipped

KINDS = {
    "text": "txt text log",
    "html": "html htm xhtml shtml",
    "json_lines": "jsonl ndjson",
}
READERS = {
    extension: module for module, extensions in KINDS.items() for extension in extensions.split()
}

MOST_DOCUMENT_CHARACTERS = 100_000_000
MOST_FILE_BYTES = 2 << 30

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
        reader = import_module(f"trigram_index.readers.{READERS.get(extension, 'unknown')}")
        for found in reader.read(file._replace(data=unzipped(file.data, file.name))):
            if (
                isinstance(found, Document)
                and len(found.text) + len(found.title) > MOST_DOCUMENT_CHARACTERS
            ):
                limit = f"more than the limit of {MOST_DOCUMENT_CHARACTERS:,} characters"
                found = ReadError(f"{file.name}: the document {found.id!r} has {limit}", found.id)
            yield found
    except ReadError as error:
        yield error
    except Exception as error:  # Each format's library fails on damage in its own many ways.
        yield ReadError(
            f"{file.name}: damaged, or not a .{extension} file ({error or type(error).__name__})"
        )

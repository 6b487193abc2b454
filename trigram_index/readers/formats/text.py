"""Plain text."""

from contextlib import suppress

from trigram_index.base.decoding import checked_text, open_text
from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults


def read_text(file: File) -> ReadResults:
    yield Document(file.name, file.text())


def read_unknown(file: File) -> ReadResults:
    """A file with no known extension or signature is plain text, or else refused."""
    opened = open_text(file.data, file.options.encoding)
    with suppress(UnicodeError):
        if "\0" not in (text := opened.read()):
            yield Document(file.name, checked_text(text, opened, file.name))
            return
    raise ReadError(f"{file.name}: not text, and not a kind of file that can be read")

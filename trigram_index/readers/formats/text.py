"""Plain text."""

from trigram_index.base.decoding import checked_text, open_text
from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File, ReadResults


def read_text(file: File) -> ReadResults:
    yield Document(file.name, file.text())


def read_unknown(file: File) -> ReadResults:
    refusal = ReadError(f"{file.name}: not text, and not a kind of file that can be read")
    opened = open_text(file.data, file.options.encoding)
    try:
        text = opened.read()
    except UnicodeError:
        raise refusal from None
    if "\0" in text:
        raise refusal
    yield Document(file.name, checked_text(text, opened, file.name))

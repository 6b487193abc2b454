"""Plain text."""

from trigram_index.base.document import Document
from trigram_index.readers.file import File, ReadResults


def read(file: File) -> ReadResults:
    yield Document(file.name, file.text())

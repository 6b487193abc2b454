"""Plain text."""

from trigram_index.base.document import Document
from trigram_index.readers.kinds import File, Found


def read(file: File) -> Found:
    yield Document(file.name, file.text())

"""Plain text."""

import re

from trigram_index.base.document import Document
from trigram_index.readers.file import File, ReadResults, read_as

# Mailman saves a month's mailbox as 2024-March.txt.
_MAILMAN = re.compile(rb"From [^\n]+ \d\d:\d\d:\d\d \d{4}\r?\nFrom: ")


def read(file: File) -> ReadResults:
    if not file.options.format and _MAILMAN.match(file.data):
        yield from read_as(file, "mbox")
        return
    yield Document(file.name, file.text())

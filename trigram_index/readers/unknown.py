"""Standard input, and files whose extension says nothing."""

import re

from trigram_index.document import Document
from trigram_index.errors import ReadError
from trigram_index.readers.kinds import File, Found, read_file

_HEAD_BYTES = 4096
_SIGNATURES = {
    "jsonl": re.compile(rb'[\xef\xbb\xbf\xff\xfe\s]*\{\s*"'),
    "html": re.compile(rb"[\xef\xbb\xbf\xff\xfe\s]*<(!doctype html|html)", re.IGNORECASE),
}


def read(file: File) -> Found:
    head = file.data[:_HEAD_BYTES].replace(b"\0", b"")
    for extension, signature in _SIGNATURES.items():
        if signature.match(head):
            yield from read_file(file, extension)
            return
    text = file.text()
    if "\0" in text:
        raise ReadError(f"{file.name}: not text, and not a kind of file that can be read")
    yield Document(file.name, text)

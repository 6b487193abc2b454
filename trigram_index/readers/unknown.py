"""Standard input, and files whose extension says nothing."""

import re

from trigram_index.base.decoding import checked_text, open_text
from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError
from trigram_index.readers.kinds import KINDS, File, Found, read_file

_HEAD_BYTES = 64 << 10  # Signatures and spam reports can fill many KB of a message's headers.
_LEAD = rb"[\xef\xbb\xbf\xff\xfe\s]*+"
_SIGNATURES = {
    kind.extensions[0]: re.compile(_LEAD + b"(?:%s)" % kind.signature, re.IGNORECASE | re.DOTALL)
    for kind in KINDS
    if kind.signature
}
# Its markup would pass for text.
_RTF_SIGNATURE = b"{\\rtf"


def read(file: File) -> Found:
    head = file.data[:_HEAD_BYTES].replace(b"\0", b"")
    for extension, signature in _SIGNATURES.items():
        if signature.match(head):
            yield from read_file(file, extension)
            return
    refusal = ReadError(f"{file.name}: not text, and not a kind of file that can be read")
    opened = open_text(file.data, file.options.encoding)
    try:
        text = opened.read()
    except UnicodeError:
        raise refusal from None
    if "\0" in text or head.startswith(_RTF_SIGNATURE):
        raise refusal
    yield Document(file.name, checked_text(text, opened, file.name))

"""Apple Mail's ``.emlx``: a line with the message's length, the message, and a property list."""

import re

from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats import mail

_LENGTH = re.compile(rb"\A(?:\xef\xbb\xbf)?\s*\d+ *\r?\n")
_PROPERTY_LIST = re.compile(rb"<\?xml[^>]*>\s*(?:<!DOCTYPE plist[^>]*>\s*)?<plist")


def read(file: File) -> ReadResults:
    # The stated length is wrong once a copy has changed the line breaks, so it is not used.
    data = _LENGTH.sub(b"", file.data)
    trailer = _PROPERTY_LIST.match(data, max(data.rfind(b"<?xml"), 0))
    return mail.read(file._replace(data=data[: trailer.start()] if trailer else data))

"""Bytes to text. Every file that the project reads as text comes through here."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from trigram_index.base.errors import ReadError
from trigram_index.base.types import StrPath

MOST_UNPACKED_BYTES = 2 << 30
# Text shrinks by a few times, and repetitive logs by a hundred or so.
MOST_PACKING, ALWAYS_UNPACKED_BYTES = 200, 256 << 20
_CHUNK_BYTES = 16 << 10  # What the processor's cache holds is decoded quickest.
_DECLARATION_BYTES = 4096  # How far chardet looks for a declared charset.
_DECLARATION = re.compile(rb"(?:<meta\s[^>]*charset|@charset|coding\s*[:=])[^>\n]*", re.IGNORECASE)
# A long run of ASCII, with its two ends as groups.
_ASCII_RUN = re.compile(rb"([\t\n\r -~]{64})[\t\n\r -~]*([\t\n\r -~]{64})")
# What the "surrogateescape" error handler leaves for a byte that it could not decode.
STRAY_BYTE = re.compile("[\udc80-\udcff]")


def open_text(data: bytes, encoding: str | None = None) -> io.TextIOWrapper:
    """The text with ``\\n`` for each line break. Reading it may raise `UnicodeError`.

    If it is detected as damaged UTF-8, `has_stray_bytes` is true and the caller must look for
    `STRAY_BYTE`. That lets a reader refuse one record and keep the others.
    """
    encoding, errors = _detect(data) if encoding is None else (encoding, "strict")
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors)


def fitting_codec(data: bytes, *candidates: str | None) -> str | None:
    """The first that decodes it."""
    for codec in filter(None, candidates):
        with suppress(UnicodeError):
            data.decode(codec)
            return codec
    return None


def has_stray_bytes(text: io.TextIOWrapper) -> bool:
    return text.errors == "surrogateescape"


def decode(data: bytes, name: StrPath, encoding: str | None = None) -> str:
    opened = open_text(data, encoding)
    try:
        return checked_text(opened.read(), opened, name)
    except UnicodeError as error:
        raise not_text(name, error) from None


def checked_text(text: str, opened: io.TextIOWrapper, name: StrPath) -> str:
    """The text read from `opened`, without a byte order mark. A stray byte is an error."""
    if has_stray_bytes(opened) and (stray := STRAY_BYTE.search(text)):
        line = text.count("\n", 0, stray.start()) + 1
        raise ReadError(f"{name}: line {line}: {describe_stray(stray[0])}")
    return text.removeprefix("\ufeff")


def describe_stray(stray: str) -> str:
    byte = stray.encode(errors="surrogateescape").hex().upper()
    return f"the byte 0x{byte} is not UTF-8, as the rest is: damaged, or in mixed encodings"


def _detect(data: bytes) -> tuple[str, str]:
    """The encoding, and the error handler to read it with."""
    import chardet

    invalid = len(data) - sum(len(text.encode()) for text in _as_utf8(data))
    sample = data
    if invalid:
        # chardet scores only the first 16 KB, so those must hold the bytes that tell encodings
        # apart. Long runs of ASCII are cut, but the head is kept as far as it declares a charset.
        declarations = _DECLARATION.finditer(data, 0, _DECLARATION_BYTES)
        head = max((found.end() for found in declarations), default=0)
        sample = data[:head] + _ASCII_RUN.sub(rb"\1\2", data[head:])
    # By default chardet stops at 200 KB, and would call a file with late accents ASCII. It
    # names no encoding for data with many control characters.
    detected = chardet.detect(sample, max_bytes=len(sample) or 1, prefer_superset=True)
    encoding = detected["encoding"] or "utf-8"
    # One invalid byte makes chardet rule UTF-8 out, but other encodings seldom form valid
    # sequences by chance.
    if invalid and not encoding.lower().startswith(("utf-16", "utf-32")):
        valid = sum(len(text) - len(text.encode("ascii", "ignore")) for text in _as_utf8(data))
        if invalid <= valid:
            return "utf-8", "surrogateescape"
    return encoding, "strict"


def _as_utf8(data: bytes) -> Iterator[str]:
    """The text in pieces, without the bytes that are not valid."""
    pieces = (data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES))
    return codecs.iterdecode(pieces, "utf-8", "ignore")


def not_text(name: StrPath, error: UnicodeError) -> ReadError:
    encoding = getattr(error, "encoding", "that encoding")
    return ReadError(f"{name}: not text in {encoding}, or damaged")


def check_unpacked(size: int, packed: bytes, name: StrPath) -> None:
    limit = min(MOST_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MOST_PACKING * len(packed)))
    if size > limit:
        raise ReadError(f"{name}: unpacks to more than the limit of {limit >> 20} MB")


def unzipped(data: bytes, name: StrPath) -> bytes:
    """The data, unpacked if it is gzipped."""
    if not data.startswith(b"\x1f\x8b"):
        return data
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as file:
            while unpacked.write(file.read(_CHUNK_BYTES)):
                check_unpacked(unpacked.tell(), data, name)
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ReadError(f"{name}: damaged gzip data ({error})") from None
    return unpacked.getvalue()


def read_text(path: StrPath) -> str:
    """A file that configures something, such as a word list."""
    return decode(unzipped(Path(path).read_bytes(), path), path)

"""Bytes to text. Every file that the project reads as text comes through here."""

import gzip
import io
import zlib
from pathlib import Path

from trigram_index.archive import StrPath
from trigram_index.errors import ReadError

GZIP_SIGNATURE = b"\x1f\x8b"
MOST_UNPACKED_BYTES = 2 << 30
# Text shrinks by a few times, and repetitive logs by a hundred or so.
MOST_PACKING, ALWAYS_UNPACKED_BYTES = 200, 256 << 20
_CHUNK_BYTES = 16 << 20


def open_text(data: bytes, encoding: str | None = None) -> io.TextIOWrapper:
    """The text with ``\\n`` for each line break. Reading it may raise `UnicodeError`."""
    if encoding is None:
        import chardet

        # By default chardet stops at 200 KB, and would call a file with late accents ASCII. It
        # names no encoding for data with many control characters.
        encoding = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    return io.TextIOWrapper(io.BytesIO(data), encoding or "utf-8")


def decode(data: bytes, name: StrPath, encoding: str | None = None) -> str:
    try:
        return open_text(data, encoding).read().removeprefix("\ufeff")
    except UnicodeError as error:
        raise not_text(name, error) from None


def not_text(name: StrPath, error: UnicodeError) -> ReadError:
    return ReadError(
        f"{name}: not text in {getattr(error, 'encoding', 'that encoding')}, or damaged"
    )


def check_unpacked(size: int, packed: bytes, name: StrPath) -> None:
    limit = min(MOST_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MOST_PACKING * len(packed)))
    if size > limit:
        raise ReadError(f"{name}: unpacks to more than the limit of {limit >> 20} MB")


def unzipped(data: bytes, name: StrPath) -> bytes:
    """The data, unpacked if it is gzipped."""
    if not data.startswith(GZIP_SIGNATURE):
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

"""Paths: the one spelling of each, and the form that ids and messages have."""

import os
import re
from collections.abc import Iterator

from trigram_index.base.types import StrPath

STANDARD_INPUT = "-"
_LOOKS_ESCAPED = re.compile(r"\\(?=x(?:5c|[89a-f][0-9a-f]))")
_ESCAPED_BYTE = re.compile(rb"\\x(5c|[89a-f][0-9a-f])")


def printable_path(path: str) -> str:
    r"""A path as an id has it. No two paths give the same one.

    A byte that isn't valid in a name is written as ``\xe9``, and a backslash that could be taken
    for the start of such an escape as ``\x5c``.
    """
    if os.sep != "\\" and "\\" in path:
        path = _LOOKS_ESCAPED.sub(r"\\x5c", path)
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def system_path(printable: str) -> str:
    """The inverse of `printable_path`."""
    if os.sep == "\\" or (printable.isascii() and "\\" not in printable):
        return printable
    raw = _ESCAPED_BYTE.sub(lambda byte: bytes.fromhex(byte[1].decode()), printable.encode())
    return os.fsdecode(raw)


def resolved(source: StrPath) -> str:
    """The absolute path, with no link in it. A pipe, such as /dev/stdin, has no other name."""
    path = os.fspath(source)
    real = path if path == STANDARD_INPUT else os.path.realpath(path)
    return path if os.path.exists(path) and not os.path.exists(real) else real


def as_given(source: StrPath) -> str:
    """The absolute path, through the links that the user named it by."""
    path, real = os.path.abspath(source), resolved(source)
    return path if resolved(path) == real else real


def lineage(path: str) -> Iterator[str]:
    """A path, and then each folder that it lies in."""
    yield path
    while (parent := os.path.dirname(path)) and parent != path:
        yield (path := parent)


def lies_in(path: str, root: str) -> bool:
    return path == root or path.startswith(os.path.join(root, ""))

"""Who may read a file that was made from others: only those who can read all of them."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from trigram_index.base.types import StrPath

_OWNER, _GROUP, _EVERYONE = 0o700, 0o770, 0o777
_READ, _SEARCH = 0o044, 0o011


def limited_mode(mode: int, file: Path | int, sources: Iterable[StrPath]) -> int:
    """A mode for a file or a descriptor, less the rights of those who can't read every source.

    An empty path stands for a source that is no file, such as standard input: it is private.
    """
    if os.name != "posix":  # On Windows a file has its folder's rights.
        return mode
    group = None if _has_acl(file) else os.stat(file).st_gid
    # Whoever reaches the file has passed these folders, so they hide no source.
    passed = set(file.parents) if isinstance(file, Path) else set()

    @cache
    def folder_readers(path: Path) -> int:
        if path == path.parent or path in passed:
            return _EVERYONE
        return _allowed(path, _SEARCH, group) & folder_readers(path.parent)

    for source in sources:
        if not mode & ~_OWNER:
            break
        path = Path(os.path.realpath(source))
        mode &= _allowed(path, _READ, group) & folder_readers(path.parent) if source else _OWNER
    return mode


def _allowed(path: Path, right: int, group: int | None) -> int:
    """Who surely has a right to a path: everyone, the members of `group`, or its owner alone."""
    try:
        status = path.stat()
    except OSError:
        return _OWNER
    if _has_acl(path):
        return _OWNER
    if status.st_mode & right == right:
        return _EVERYONE
    return _GROUP if status.st_mode & right & stat.S_IRWXG and status.st_gid == group else _OWNER


def _has_acl(file: Path | int) -> bool:
    """With an access control list, the mode no longer says who may read."""
    with suppress(OSError):
        return hasattr(os, "listxattr") and "system.posix_acl_access" in os.listxattr(file)
    return False

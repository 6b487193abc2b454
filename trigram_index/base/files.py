"""Writing files so that they survive a crash."""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, partial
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


def write_atomically(path: StrPath, data: bytes, sources: Iterable[StrPath] | None = ()) -> None:
    """Replace a file so that a crash or a full disk leaves the old one whole.

    The file keeps its permissions, and a symbolic link to it stays a link. Whoever can't read all
    the `sources` of the data loses the right to read it. None stands for sources that are unknown,
    and then a new file is for its owner alone.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".trigram-{secrets.token_hex(8)}"
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        # Until it has its final permissions, nobody else may open the draft.
        with open(draft, "xb", opener=partial(os.open, mode=0o600)) as file:
            if old or sources is not None:
                _set_permissions(draft, old, sources or ())
            file.write(data)
            file.flush()
            flush_to_disk(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()
    with suppress(OSError):  # The file is in place, even if its folder can't be opened.
        flush_folder(target.parent)


def _set_permissions(path: Path, old: os.stat_result | None, sources: Iterable[StrPath]) -> None:
    mode = stat.S_IMODE(old.st_mode) if old else _default_mode(path)
    if old and hasattr(os, "chown"):
        with suppress(OSError):  # Only root may give a file away.
            os.chown(path, old.st_uid, -1)
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
        if path.stat().st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG  # Those rights were meant for another group.
    with suppress(PermissionError):  # FAT and some network shares have no modes to set.
        path.chmod(limited_mode(mode, path, sources))


def _default_mode(beside: Path) -> int:
    """The mode of a new file. Asking for the umask would change it for every thread."""
    probe = beside.with_name(f"{beside.name}-mode")
    probe.touch(exist_ok=False)
    try:
        return stat.S_IMODE(probe.stat().st_mode)
    finally:
        probe.unlink()


def flush_to_disk(descriptor: int) -> None:
    """Return once an open file's content would survive a power cut."""
    if sys.platform == "darwin":
        import fcntl

        # On macOS, fsync leaves the data in the drive's own cache.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:  # Network file systems may have only fsync.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def flush_folder(folder: StrPath) -> None:
    """`flush_to_disk` for the names in a folder. Windows can't open a folder to do so."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            flush_to_disk(descriptor)
        finally:
            os.close(descriptor)

"""Writing files so that they survive a crash."""

import errno
import os
import secrets
import stat
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from trigram_index.base.types import StrPath


def write_atomically(path: StrPath, data: bytes) -> None:
    """Replace a file so that a crash or a full disk leaves the old one whole.

    The file keeps its permissions, and a symbolic link to it stays a link.
    """
    target = Path(os.path.realpath(path))
    draft = target.parent / f".trigram-{secrets.token_hex(8)}"
    try:
        old = target.stat() if target.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        # Until it has the old file's permissions, nobody else may open the draft.
        with open(draft, "xb", opener=partial(os.open, mode=0o600 if old else 0o666)) as file:
            if old:
                _copy_permissions(old, draft)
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


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if hasattr(os, "chown"):
        with suppress(OSError):  # Only root may give a file away.
            os.chown(path, old.st_uid, -1)
        with suppress(OSError):
            os.chown(path, -1, old.st_gid)
        if path.stat().st_gid != old.st_gid:
            mode &= ~stat.S_IRWXG  # Those rights were meant for another group.
    with suppress(PermissionError):  # FAT and some network shares have no modes to set.
        path.chmod(mode)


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

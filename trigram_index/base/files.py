"""Writing files so that they survive a crash."""

import errno
import os
import secrets
import stat
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from trigram_index.base.permissions import limited_mode
from trigram_index.base.types import StrPath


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

"""The container of every saved table and model: NumPy arrays and JSON in a zip, never pickles.

A file is an ``.npz`` whose ``header`` member is UTF-8 JSON, such as::

    {"kind": "category model", "version": 1, "categories": ["culture", "visa"]}

The module that owns a kind documents its other keys and its arrays.
"""

import copy
import errno
import io
import json
import os
import secrets
import stat
import sys
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, Self

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from trigram_index.errors import FormatError

Array = NDArray[Any]
StrPath = str | os.PathLike[str]

_DAMAGE: tuple[Any, ...] = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TokenError,
    TypeError, ValueError, isal_zlib.error, MemoryError,
)  # fmt: skip


class Format(NamedTuple):
    """A kind of saved file, and the newest version of it that this release knows."""

    kind: str
    version: int

    def pack(self, header: Mapping[str, Any], arrays: Mapping[str, Array]) -> bytes:
        """The file's bytes. Equal content gives equal bytes, so a digest identifies it."""
        text = json.dumps({"kind": self.kind, "version": self.version, **header})
        members = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, array in members.items():
                member = io.BytesIO()
                np.save(member, array, allow_pickle=False)
                archive.writestr(
                    zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED
                )
        return packed.getvalue()

    @contextmanager
    def unpack(self, data: bytes, name: StrPath) -> Iterator[tuple[Any, dict[str, Array]]]:
        """The header and arrays. Whatever is wrong with them in the block is a `FormatError`."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                arrays = {
                    member.removesuffix(".npy"): np.load(io.BytesIO(inflated(archive, member)))
                    for member in archive.namelist()
                }
            header = json.loads(arrays.pop("header").tobytes())
            if header["kind"] != self.kind:
                raise FormatError(f"{name}: holds a {header['kind']}, not a {self.kind}")
            self.check_version(header["version"], name)
            yield header, arrays
        except FormatError:
            raise
        except _DAMAGE as error:
            raise FormatError(f"{name}: damaged, or not a {self.kind} ({error})") from error

    def check_version(self, version: int, name: StrPath) -> None:
        if version > self.version:
            raise FormatError(
                f"{name}: this {self.kind} has format {version}, and this release reads up to "
                f"{self.version}; upgrade trigram-index"
            )


def inflated(archive: zipfile.ZipFile, name: str) -> bytes:
    """`archive.read`, by ISA-L: Python's zlib would be much of the time that starting takes."""
    member = archive.getinfo(name)
    raw = copy.copy(member)
    raw.compress_type, raw.file_size = zipfile.ZIP_STORED, member.compress_size
    del raw.CRC
    with archive.open(raw) as file:
        data = isal_zlib.decompress(file.read(), -zlib.MAX_WBITS, member.file_size)
    require(isal_zlib.crc32(data) == member.CRC, "checksum")
    return data


def kind_of(data: bytes | Path) -> str | None:
    """What a saved file says that it holds, if it is whole enough to say."""
    try:
        with zipfile.ZipFile(data if isinstance(data, Path) else io.BytesIO(data)) as archive:
            return str(
                json.loads(np.load(io.BytesIO(archive.read("header.npy"))).tobytes())["kind"]
            )
    except _DAMAGE:
        return None


class Saved(ABC):
    """Something that has a file format. It pickles as that file, for worker processes."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def from_bytes(cls, data: bytes, name: StrPath = ...) -> Self: ...

    @cached_property
    def packed(self) -> bytes:
        """`to_bytes`, once: these objects never change."""
        return self.to_bytes()

    def save(self, path: StrPath) -> None:
        write_atomically(path, self.packed)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        return cls.from_bytes(Path(path).read_bytes(), path)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self.packed,)


def pack_words(words: Iterable[str]) -> Array:
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def unpack_words(packed: Array) -> list[str]:
    return packed.tobytes().decode().split()


def require(condition: object, what: str) -> None:
    """Refuse loaded arrays that don't fit together: kernels index them without bounds checks."""
    if not condition:
        raise ValueError(f"bad {what}")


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

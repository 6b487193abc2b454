"""The container of every saved table and model: NumPy arrays and JSON in a zip, never pickles.

A file is an ``.npz`` whose ``header`` member is UTF-8 JSON, such as::

    {"kind": "category model", "version": 1, "categories": ["culture", "visa"]}

The module that owns a kind documents its other keys and its arrays.
"""

import copy
import io
import json
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple, Self

import numpy as np
from isal import isal_zlib

from trigram_index.base.errors import FormatError
from trigram_index.base.files import write_atomically
from trigram_index.base.types import Array, StrPath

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

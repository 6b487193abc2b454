"""The container of every saved table and model: NumPy arrays and JSON in a zip, never pickles.

A file is an ``.npz`` whose ``header`` member is UTF-8 JSON, such as::

    {"kind": "category model", "version": 1, "categories": ["culture", "visa"]}

The module that owns a kind documents its other keys and its arrays.
"""

import copy
import copyreg
import io
import json
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from tokenize import TokenError
from typing import Any, ClassVar, NamedTuple, Self, cast

import numpy as np
from isal import isal_zlib

from trigram_index.base.errors import FormatError, TrigramError
from trigram_index.base.files import write_atomically
from trigram_index.base.types import AnyArray, StrPath, UInt8s

# isal's stubs take its error class for an instance.
_ISAL_ERROR = cast("type[Exception]", isal_zlib.error)
_DAMAGE: tuple[type[Exception], ...] = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, OSError, RuntimeError, TokenError,
    TypeError, ValueError, _ISAL_ERROR, MemoryError,
)  # fmt: skip
# On word vectors, a lower level of compression takes a third of the time, for 1% more bytes.
_LARGE_BYTES = 24 << 20


class Format(NamedTuple):
    """A kind of saved file, and the newest version of it that this release knows."""

    kind: str
    version: int

    def pack(self, header: Mapping[str, object], arrays: Mapping[str, AnyArray]) -> bytes:
        """The file's bytes. Equal content gives equal bytes, so a digest identifies it."""
        text = json.dumps({"kind": self.kind, "version": self.version, **header})
        members = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, array in members.items():
                member = io.BytesIO()
                np.save(member, array, allow_pickle=False)
                level = 4 if array.nbytes > _LARGE_BYTES else None
                info = zipfile.ZipInfo(f"{name}.npy")
                archive.writestr(info, member.getvalue(), zipfile.ZIP_DEFLATED, level)
        return packed.getvalue()

    @contextmanager
    def unpack(self, data: bytes, name: StrPath) -> Iterator[tuple[Any, dict[str, AnyArray]]]:
        """The header and arrays. Whatever is wrong with them in the block is a `FormatError`."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                members = ((one, io.BytesIO(inflated(archive, one))) for one in archive.namelist())
                arrays = {one.removesuffix(".npy"): np.load(content) for one, content in members}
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
            header = np.load(io.BytesIO(archive.read("header.npy")))
            return str(json.loads(header.tobytes())["kind"])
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

    def save(self, path: StrPath, *, sources: Iterable[StrPath] | None = None) -> None:
        """Write the file, replacing any that is there in one step.

        It may quote what it was made from, so a new file is for its owner alone. Given the files
        that were its `sources`, it is for whoever can read them all.
        """
        write_atomically(path, self.packed, sources)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that `save` wrote."""
        return cls.from_bytes(Path(path).read_bytes(), path)

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_bytes, (self.packed,)


_EXTENSION = Format("saved extension", 2)
_ENTRY_POINTS = "trigram_index.extensions"
_MAIN_MODULES = {"__main__", "__mp_main__"}


class Extensible(Saved):
    """The base of interfaces that users implement: a saved file says which subclass reads it.

    A class with a `FORMAT` of its own is found by that format's kind. Any other may return any
    bytes from `to_bytes`, and they are saved as the array ``state`` under the header::

        {"kind": "saved extension", "version": 2, "module": "topics", "class": "Topics"}

    A file never causes an import of its own choosing. Its class must be defined already, or be
    declared by an installed package as an entry point in ``trigram_index.extensions``.
    """

    FORMAT: ClassVar[Format]
    _subclasses: ClassVar[list[type["Extensible"]]] = []

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        Extensible._subclasses.insert(0, cls)  # Newest first, so that a redefinition wins.

    def to_bytes(self) -> bytes:
        """The object's whole state. Needed only to save it or to give it to an index."""
        raise TrigramError(f"to be saved, {type(self).__name__} needs to_bytes and from_bytes")

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "") -> Self:
        """The object whose `to_bytes` gave `data`."""
        raise TrigramError(f"to be loaded, {cls.__name__} needs to_bytes and from_bytes")

    @property
    def packed(self) -> bytes:
        """The bytes of its file. A user's object may change, so those are made afresh."""
        kind = type(self)
        if "FORMAT" in vars(kind):
            if "_packed" not in vars(self):
                self._packed = self.to_bytes()
            return self._packed
        header = {"module": kind.__module__, "class": kind.__qualname__}
        return _EXTENSION.pack(header, {"state": np.frombuffer(self.to_bytes(), np.uint8)})

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read a file that this class, or any subclass, saved."""
        return cls.unpacked(Path(path).read_bytes(), path)

    @classmethod
    def unpacked(cls, data: bytes, name: StrPath, default: type[Self] | None = None) -> Self:
        """The object in a file's bytes. If the kind is unknown, `default` says what is wrong."""
        kind = kind_of(data)
        if kind == _EXTENSION.kind:
            with _EXTENSION.unpack(data, name) as (header, arrays):
                module, qualname = str(header["module"]), str(header["class"])
                state = arrays["state"].tobytes()
            return cls._subclass_named(module, qualname, name).from_bytes(state)
        for subclass in cls._subclasses:
            native = "FORMAT" in vars(subclass) and subclass.FORMAT.kind == kind
            if native and issubclass(subclass, cls):
                loaded = subclass.from_bytes(data, name)
                loaded._packed = data
                return loaded
        if hasattr(default or cls, "FORMAT"):
            return (default or cls).from_bytes(data, name)
        raise FormatError(f"{name}: damaged, or not a saved {cls.__name__}")

    @classmethod
    def _subclass_named(cls, module: str, qualname: str, name: StrPath) -> type[Self]:
        def defined() -> type[Self] | None:
            kin = (one for one in cls._subclasses if issubclass(one, cls))
            named = [one for one in kin if one.__qualname__ == qualname]
            exact = [one for one in named if one.__module__ == module]
            # A script's module has another name when it is imported, or runs in a worker.
            scripts = [one for one in named if _MAIN_MODULES & {module, one.__module__}]
            return next(iter(exact + scripts), None)

        if defined() is None:
            from importlib.metadata import entry_points

            if any(entry.module == module for entry in entry_points(group=_ENTRY_POINTS)):
                import_module(module)
        subclass: type[Self] | None = defined()
        if subclass is None:
            raise TrigramError(
                f"{name}: needs the {cls.__name__} {qualname!r} of the module {module!r}; import "
                f"that first, or declare it as an entry point in {_ENTRY_POINTS}"
            )
        return subclass

    def __reduce__(self) -> tuple[object, ...]:
        if "FORMAT" in vars(type(self)):
            return super().__reduce__()
        return vars(copyreg)["__newobj__"], (type(self),), self.__getstate__()


def pack_words(words: Iterable[str]) -> UInt8s:
    return np.frombuffer(" ".join(words).encode(), np.uint8)


def unpack_words(packed: UInt8s) -> list[str]:
    return packed.tobytes().decode().split()


def require(condition: object, what: str) -> None:
    """Refuse loaded arrays that don't fit together: kernels index them without bounds checks."""
    if not condition:
        raise ValueError(f"bad {what}")

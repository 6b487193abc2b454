"""An index's files, on disk or in memory: durable writes, and a table of contents with a CRC."""

import mmap
import os
import pickle
import re
import shutil
import threading
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from whoosh.codec.base import Segment
from whoosh.filedb.filestore import FileStorage, RamStorage, Storage
from whoosh.filedb.structfile import BufferFile, StructFile
from whoosh.index import TOC, EmptyIndexError, clean_files

from trigram_index.base.errors import DamagedIndexError
from trigram_index.base.files import flush_folder, flush_to_disk
from trigram_index.base.types import StrPath
from whoosh_trigram.migrations.schemas import OBSOLETE_FILES, upgraded_schema

# It follows what Whoosh reads, with a CRC-32. Stock Whoosh writes a table without either.
_TRAILER = b"TRGM-CRC"


class MemoryStorage(RamStorage):
    """The files of a `RamStorage`. A missing one raises what it does on disk, and no NameError."""

    folder = property(lambda _: "memory")  # what messages call it

    def __init__(self, storage: RamStorage) -> None:
        self.__dict__ = storage.__dict__

    def content(self, name: str) -> bytes:
        if (data := self.files.get(name)) is None:
            raise FileNotFoundError(name)
        return bytes(data)

    def open_file(self, name: str, **options: object) -> StructFile:
        return BufferFile(memoryview(self.content(name)), name=name, **options)

    def lock(self, name: str) -> "threading.Lock":
        lock: threading.Lock = self.locks.setdefault(name, threading.Lock())
        return lock


def read_file(storage: Storage, name: str) -> bytes:
    with storage.open_file(name) as file:
        return bytes(file.read())


def map_file(storage: Storage, name: str) -> mmap.mmap | bytes:
    """A map is closed when the last thing that reads it is gone."""
    if isinstance(storage, MemoryStorage):
        return storage.content(name)
    if not isinstance(storage, FileStorage) or not storage.file_length(name):
        return read_file(storage, name)
    with open(os.path.join(storage.folder, name), "rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class DurableStorage(FileStorage):
    """Whoosh never calls fsync, and gives a new file more permissions than the index has."""

    folder: str

    def __init__(self, path: str, readonly: bool = False) -> None:
        # Whoosh would copy each of its own mapped files into memory when it opens them.
        super().__init__(path, supports_mmap=False, readonly=readonly)

    def create_file(self, name: str, **options: object) -> StructFile:
        if not self.readonly:
            tables, mode = [one for one in self.list() if one.endswith(".toc")], 0o666
            with suppress(FileNotFoundError, IndexError):
                mode = os.stat(self._fpath(tables[0])).st_mode & mode
            open(self._fpath(name), "wb", opener=partial(os.open, mode=mode)).close()
        return super().create_file(name, onclose=_flush, **options)

    def rename_file(self, oldname: str, newname: str, safe: bool = False) -> None:
        """A commit is the renaming of its table of contents, so what it names goes first."""
        flush_folder(self.folder)
        super().rename_file(oldname, newname, safe)
        flush_folder(self.folder)


def storage_of(place: StrPath | Storage, readonly: bool = False) -> Storage:
    """For a folder, or for one of Whoosh's storages."""
    if isinstance(place, RamStorage):
        return MemoryStorage(place)
    if isinstance(place, FileStorage):
        place, readonly = place.folder, readonly or place.readonly
    return DurableStorage(os.fspath(place), readonly)


def _flush(file: StructFile) -> None:
    file.flush()
    flush_to_disk(file.fileno())


def read_contents(storage: Storage, indexname: str) -> TOC:
    """The latest commit."""
    while True:
        if (generation := TOC._latest_generation(storage, indexname)) < 0:
            # An index has a table of contents before it has any segment.
            if any(map(re.compile(rf"{re.escape(indexname)}_[0-9a-z]+\.seg").fullmatch, storage)):
                raise DamagedIndexError(DamagedIndexError.describe("its .toc file is missing"))
            raise EmptyIndexError(indexname)
        name = TOC._filename(indexname, generation)
        try:
            data = read_file(storage, name)
            break
        except FileNotFoundError:  # A commit removes the table of contents before it.
            if TOC._latest_generation(storage, indexname) == generation:
                raise
    if not _is_whole(data):
        raise DamagedIndexError
    memory = RamStorage()
    memory.files[name] = data
    contents = TOC.read(memory, indexname)
    contents.schema = upgraded_schema(contents.schema)
    return contents


def _is_whole(table: bytes) -> bool:
    """One that stock Whoosh wrote ends with a pickle, and has no piece of a trailer."""
    if table[:-4].endswith(_TRAILER):
        return zlib.crc32(table[:-4]).to_bytes(4) == table[-4:]
    end = table[-len(_TRAILER) - 4 :]
    return end.endswith(pickle.STOP) and _TRAILER[:4] not in end and _TRAILER[4:] not in end


def commit_contents(storage: Storage, indexname: str, contents: TOC) -> None:
    getattr(contents.schema, "settings", {}).pop(OBSOLETE_FILES, None)
    memory = RamStorage()
    contents.write(memory, indexname)
    [(name, data)] = memory.files.items()
    with storage.create_file(f"{name}.0") as file:
        file.write(data + _TRAILER + zlib.crc32(data + _TRAILER).to_bytes(4))
    storage.rename_file(f"{name}.0", name, safe=True)


def remove_leftovers(storage: Storage, indexname: str, keep: Sequence[Segment] = ()) -> TOC:
    """Delete the files of segments outside the latest commit and `keep`. Hold the write lock."""
    contents = read_contents(storage, indexname)
    segments = [*contents.segments, *keep]
    clean_files(storage, indexname, contents.generation, segments)
    used = {name for one in segments for name in getattr(one, "files", {}).values()}
    prefix = re.escape(indexname)
    for name in set(storage.list()) - used:
        if re.fullmatch(rf"_{prefix}_\d+\.toc\.[\d.]+|{prefix}_.*\.part", name):
            with suppress(OSError):
                storage.delete_file(name)
    if isinstance(storage, FileStorage):  # Whoosh's own writer sorts postings in this folder.
        shutil.rmtree(os.path.join(storage.folder, f"{indexname}.tmp"), ignore_errors=True)
    return contents


def commit_stamp(storage: FileStorage, indexname: str) -> tuple[int, ...] | None:
    """What differs after a commit, even in an index that was made anew; None during one."""
    try:
        name = TOC._filename(indexname, TOC._latest_generation(storage, indexname))
        status = os.stat(os.path.join(storage.folder, name))
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size

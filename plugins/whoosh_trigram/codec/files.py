"""Naming and reading an index's files, on disk or in memory."""

import mmap
import os
import threading

from whoosh.filedb.filestore import FileStorage, RamStorage, Storage
from whoosh.filedb.structfile import BufferFile, StructFile

COPY_PREFIX = "trigram-"


class MemoryStorage(RamStorage):
    """The files of a `RamStorage`. A missing one raises what it does on disk, and no NameError."""

    def __init__(self, storage: RamStorage) -> None:
        self.__dict__ = storage.__dict__

    @property
    def folder(self) -> str:
        """What messages call it."""
        return "memory"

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


def file_name(indexname: str, kind: str, digest: str) -> str:
    return f"{COPY_PREFIX}{indexname}-{kind}-{digest}"

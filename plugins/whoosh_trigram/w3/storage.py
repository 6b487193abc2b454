"""An index's folder: writes that reach the disk, and segments that are mapped and not copied."""

import io
import mmap
import os
import re
import secrets
from contextlib import suppress
from functools import cache
from typing import Any

from whoosh.codec.base import Segment
from whoosh.codec.whoosh3 import W3Codec, W3PostingsWriter, W3Segment
from whoosh.filedb.filestore import FileStorage
from whoosh.filedb.structfile import BufferFile, StructFile
from whoosh.index import TOC, clean_files

from trigram_index.base.files import flush_folder, flush_to_disk

_READ_AHEAD = 2048
_FEWEST_TO_COMPRESS = 8


class Storage(FileStorage):
    """Whoosh never calls fsync, and copies each mapped file into memory when it opens it."""

    def __init__(self, path: str, readonly: bool = False) -> None:
        # Told that it can't map, Whoosh asks the segment's file for subsets.
        super().__init__(path, supports_mmap=False, readonly=readonly)

    def create_file(self, name: str, **options: Any) -> Any:
        return super().create_file(name, onclose=_flush, **options)

    def open_file(self, name: str, **options: Any) -> Any:
        if not name.endswith(Segment.COMPOUND_EXT):
            return super().open_file(name, **options)
        with open(self._fpath(name), "rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return _MappedFile(memoryview(mapped), name)

    def rename_file(self, oldname: str, newname: str, safe: bool = False) -> None:
        """A commit is the renaming of its table of contents, so what it names goes first."""
        flush_folder(self.folder)
        super().rename_file(oldname, newname, safe)
        flush_folder(self.folder)


class Codec(W3Codec):
    """Whoosh names segments from `random`, so a program that seeds it would overwrite them."""

    def new_segment(self, storage: Any, indexname: str) -> Any:
        return W3Segment(W3Codec(), indexname, segid=secrets.token_hex(8))

    def postings_writer(self, dbfile: Any, byteids: bool = False) -> Any:
        return _PostingsWriter(dbfile, self._blocklimit, byteids)

    def per_document_reader(self, storage: Any, segment: Any) -> Any:
        """Whoosh's would ask the disk for a field's missing lengths at every posting."""
        reader = super().per_document_reader(storage, segment)
        reader.has_column = cache(reader.has_column)
        return reader


class _PostingsWriter(W3PostingsWriter):
    """Most blocks have a posting or two, which take long to compress and don't shrink."""

    def _write_block(self, last: bool = False) -> None:
        self._compression = 3 if len(self._ids) >= _FEWEST_TO_COMPRESS else 0
        super()._write_block(last)


def remove_leftovers(storage: Any, indexname: str) -> Any:
    """Delete what the latest commit doesn't use, and return its schema. Hold the write lock."""
    contents = TOC.read(storage, indexname)
    clean_files(storage, indexname, contents.generation, contents.segments)
    for name in storage.list():
        if re.fullmatch(rf"_{re.escape(indexname)}_\d+\.toc\.[\d.]+", name):
            with suppress(OSError):
                storage.delete_file(name)
    return contents.schema


def replace_contents(storage: Any, indexname: str, schema: Any) -> None:
    """Commit an empty index over whatever is there. Hold the write lock."""
    TOC(schema, [], TOC._latest_generation(storage, indexname) + 1).write(storage, indexname)


def commit_stamp(storage: Any, indexname: str) -> tuple[int, ...] | None:
    """What differs after a commit, even in an index that was made anew; None during one."""
    try:
        name = TOC._filename(indexname, TOC._latest_generation(storage, indexname))
        status = os.stat(os.path.join(storage.folder, name))
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def segment_bytes(storage: Any, segment: Any) -> int:
    return sum(map(storage.file_length, segment.list_files(storage)))


def bytes_of(file: Any) -> memoryview:
    """An open file's content, without a copy if it is mapped."""
    if isinstance(file, BufferFile):
        return memoryview(file._buf)
    file.seek(0)
    return memoryview(file.read())


def _flush(file: Any) -> None:
    file.flush()
    flush_to_disk(file.fileno())


class _Cursor(io.RawIOBase):
    def __init__(self, view: memoryview) -> None:
        self._view, self._position = view, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._view))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = self._view[self._position : self._position + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)


class _MappedFile(BufferFile):
    def __init__(self, view: memoryview, name: str) -> None:
        StructFile.__init__(self, io.BufferedReader(_Cursor(view), _READ_AHEAD), name)
        self._buf, self.is_real = view, False

    def subset(self, position: int, length: int, name: str | None = None) -> "_MappedFile":
        return _MappedFile(self._buf[position : position + length], name or self._name)

"""Our segments, as Whoosh's table of contents lists them. It pickles this class: never move it."""

import copy
import io
import secrets
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
from whoosh.codec import base
from whoosh.filedb.filestore import Storage
from whoosh.filedb.structfile import StructFile

from trigram_index.base.types import Bools
from whoosh_trigram.codec.storage import map_file

if TYPE_CHECKING:
    from trigram_index.engine.segment import Segment, SegmentBuilder

# A segment's first container, and the later ones that replace its columns and its forms.
MAIN, COLUMNS, FORMS = "main", "columns", "forms"


class SegmentRecord(base.Segment):
    """A segment's files and deletions. A container may also be in memory, and not yet saved."""

    compound = False

    def __init__(self, indexname: str, size: int) -> None:
        # Whoosh names segments from `random`, so a program that seeds it would overwrite them.
        self.indexname, self.segid, self.size = indexname, secrets.token_hex(8), size
        self.files: dict[str, str] = {}
        self.unsaved: dict[str, bytes] = {}
        self.deleted: Bools | None = None

    def __getstate__(self) -> dict[str, object]:
        packed = None if self.deleted is None else zlib.compress(np.packbits(self.deleted).data)
        return {**vars(self), "deleted": packed}

    def __setstate__(self, state: dict[str, bytes | None]) -> None:
        self.__dict__.update(state)
        if (packed := state["deleted"]) is not None:
            bits = np.frombuffer(zlib.decompress(packed), np.uint8)
            self.deleted = np.unpackbits(bits, count=self.size).view(bool)

    @contextmanager
    def writing(self, role: str, storage: Storage | None = None) -> "Iterator[SegmentBuilder]":
        """Make one of its containers: in a new file or, without a storage, in memory."""
        from trigram_index.engine.segment import SegmentBuilder

        with io.BytesIO() if storage is None else self._new_file(role, storage) as file:
            yield (out := SegmentBuilder(file.write, self.size))
            out.close()
            if storage is None:
                self.unsaved[role] = file.getvalue()

    def save(self, storage: Storage) -> "SegmentRecord":
        for role, data in list(self.unsaved.items()):
            with self._new_file(role, storage) as file:
                file.write(data)
        return self

    @contextmanager
    def _new_file(self, role: str, storage: Storage) -> Iterator[StructFile]:
        name = self.make_filename(".seg" if role == MAIN else f".{secrets.token_hex(4)}.part")
        with storage.create_file(name) as file:
            yield file
        self.files[role] = name
        self.unsaved.pop(role, None)

    def with_deletions_of(self, segment: base.Segment) -> "SegmentRecord":
        """A copy, to stand in for a segment that has the same documents."""
        record = copy.deepcopy(self)
        record.deleted = None
        for number in segment.deleted_docs():
            record.delete_document(number)
        return record

    def open(self, storage: Storage) -> "Segment":
        from trigram_index.engine.container import Container
        from trigram_index.engine.segment import Segment

        roles = (one for one in (MAIN, COLUMNS, FORMS) if one in self.unsaved or one in self.files)
        buffers = (self.unsaved.get(one) or map_file(storage, self.files[one]) for one in roles)
        return Segment(list(map(Container, buffers)))

    def byte_size(self, storage: Storage) -> int:
        return len(self.unsaved.get(MAIN, b"")) or int(storage.file_length(self.files[MAIN]))

    def live(self) -> Bools | None:
        return None if self.deleted is None else ~self.deleted

    def codec(self) -> base.Codec:
        from whoosh_trigram.codec.codec import TrigramCodec

        return TrigramCodec()

    def doc_count_all(self) -> int:
        return self.size

    def deleted_count(self) -> int:
        return 0 if self.deleted is None else int(np.count_nonzero(self.deleted))

    def deleted_docs(self) -> Iterator[int]:
        return iter(() if self.deleted is None else self.deleted.nonzero()[0].tolist())

    def delete_document(self, docnum: int, delete: bool = True) -> None:
        if self.deleted is None:
            self.deleted = np.zeros(self.size, bool)
        self.deleted[docnum] = delete

    def is_deleted(self, docnum: int) -> bool:
        return self.deleted is not None and docnum < self.size and bool(self.deleted[docnum])

"""Our segments, as Whoosh's table of contents lists them. It pickles this class: never move it."""

import io
import secrets
import zlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
from whoosh.codec import base
from whoosh.filedb.filestore import Storage

from trigram_index.base.types import Bools
from whoosh_trigram.codec.files import map_file

if TYPE_CHECKING:
    from trigram_index.engine.container import Write
    from trigram_index.engine.segment import Segment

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

    def write(
        self, role: str, content: "Callable[[Write], None]", storage: Storage | None = None
    ) -> "SegmentRecord":
        """Set one of its containers: in a new file or, without a storage, in memory."""
        if storage is None:
            memory = io.BytesIO()
            content(memory.write)
            self.unsaved[role] = memory.getvalue()
        else:
            name = self.make_filename(".seg" if role == MAIN else f".{secrets.token_hex(4)}.part")
            with storage.create_file(name) as file:
                content(file.write)
            self.files[role] = name
            self.unsaved.pop(role, None)
        return self

    def save(self, storage: Storage) -> "SegmentRecord":
        for role, data in list(self.unsaved.items()):

            def content(write: "Write", data: bytes = data) -> None:
                write(data)

            self.write(role, content, storage)
        return self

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

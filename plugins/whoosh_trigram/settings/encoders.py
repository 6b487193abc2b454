"""An index's one copy of an encoder: a file named by its digest, which is mapped and not read."""

import os
import secrets
from collections.abc import Hashable
from dataclasses import dataclass

from whoosh.filedb.filestore import FileStorage, Storage

from trigram_index.embeddings.encoder import Encoder
from trigram_index.engine.container import Buffer
from whoosh_trigram.codec.files import file_name, map_file

# Loading a model takes far longer than opening a searcher, so searchers share their encoders.
_KEPT_ENCODERS = 2
_opened: dict[Hashable, Encoder] = {}


@dataclass(frozen=True)
class StoredEncoder:
    """An index's encoder, which is opened when this is called. It pickles as its path alone."""

    name: str
    source: Storage | str | bytes | None  # where it is: a storage, a path or the file's content

    def __call__(self) -> Encoder:
        if isinstance(self.source, bytes):
            return kept_encoder(self.name, self.source)
        if isinstance(self.source, str):
            return encoder_at(self.source)
        return get_encoder(self.source, self.name)

    @property
    def path(self) -> str | None:
        if isinstance(self.source, FileStorage):
            return os.path.abspath(os.path.join(self.source.folder, self.name))
        return self.source if isinstance(self.source, str) else None

    @property
    def place(self) -> str:
        """What tells this copy from others of the same encoder."""
        return "sent" if isinstance(self.source, bytes) else self.path or str(id(self.source))

    def __reduce__(self) -> tuple[object, ...]:
        return StoredEncoder, (self.name, self.path)


def put_encoder(storage: Storage, indexname: str, encoder: Encoder) -> str:
    """Copy an encoder in, unless it is there, and return its file's name. Hold the write lock."""
    name = file_name(indexname, "encoder", encoder.digest)
    if not storage.file_exists(name):
        draft = f"{indexname}_{secrets.token_hex(8)}.part"  # A kill leaves no half of `name`.
        with storage.create_file(draft) as file:
            file.write(encoder.data)
        storage.rename_file(draft, name)
    return name


def get_encoder(storage: Storage, name: str) -> Encoder:
    """The encoder that `put_encoder` gave this name."""
    if isinstance(storage, FileStorage):
        return encoder_at(os.path.join(storage.folder, name))
    return kept_encoder(name, map_file(storage, name))


def encoder_at(path: str) -> Encoder:
    folder, name = os.path.split(path)
    status = os.stat(path)  # `restore` replaces a damaged file under the same name.
    key = name, status.st_dev, status.st_ino, status.st_mtime_ns
    return kept_encoder(key, map_file(FileStorage(folder), name))


def kept_encoder(key: Hashable, data: Buffer) -> Encoder:
    if (encoder := _opened.get(key)) is None:
        if len(_opened) >= _KEPT_ENCODERS:
            _opened.clear()
        encoder = _opened[key] = Encoder(data)
    return encoder

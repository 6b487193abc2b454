"""The pretrained multilingual encoder, as one file that needs neither the hub nor PyTorch.

The file is an engine `Container`, so opening it reads next to nothing. Its directory has the
model's `name`, `revision` and `languages`, a `digest` of the rest, and these `parts`:

    model.bin, config.json, vocabulary.json    the transformer, for CTranslate2
    keys, ids, log_probabilities               the `Tokenizer`
"""

import hashlib
import io
import mmap
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from trigram_index.base.errors import DamagedIndexError, TrigramError, missing_extra
from trigram_index.base.files import write_atomically
from trigram_index.base.types import AnyArray, Float32s, StrPath
from trigram_index.embeddings import pretrained
from trigram_index.embeddings.pretrained import DEFAULT_MODEL
from trigram_index.embeddings.tokenizer import Tokenizer
from trigram_index.engine.container import Buffer, Container, ContainerWriter

MOST_PIECES = 128  # as the model was trained
_VERSION = 2  # of the file's content. Raise it when a change here alters that.
_TRANSFORMER_FILES = "model.bin", "config.json", "vocabulary.json"
_PIECES_IN_A_BATCH = 512
# A loaded transformer has threads, which a forked process lacks, so each process loads its own.
_transformers: dict[tuple[int, str], Any] = {}


class Encoder:
    def __init__(self, data: Buffer) -> None:
        self.data, self._container = data, Container(data)
        self._about = about = self._container.directory
        self.name: str = about["name"]
        self.revision: str = about["revision"]
        self.digest: str = about["digest"]
        self.languages = frozenset[str](about["languages"])  # those that it was trained on
        self.dimensions: int = about["dimensions"]

    @classmethod
    def pretrained(cls, source: StrPath = DEFAULT_MODEL, revision: str | None = None) -> "Encoder":
        """A model from a folder or the hub. It is converted once, and kept beside the hub's
        cache, where a given `revision` is sought first."""
        with missing_extra("vectors"):
            import ctranslate2  # noqa: F401
            from huggingface_hub import cached_assets_path

        folder = cached_assets_path("trigram-index", "encoders")
        if revision and revision.isalnum() and (cached := _cached(folder, revision)):
            return cached
        model = pretrained.encoder_files(source)
        if cached := _cached(folder, model.revision):
            return cached
        encoder = cls.of(model.name, model.revision, *pretrained.read_encoder(model))
        path = _cache_path(folder, model.revision)
        try:
            write_atomically(path, bytes(encoder.data))
        except OSError:  # A full or read-only cache only costs the next run its time.
            return encoder
        return cls(_mapped(path))

    @classmethod
    def of(
        cls,
        name: str,
        revision: str,
        config: Mapping[str, Any],
        weights: Mapping[str, Float32s],
        pieces: Sequence[str],
        log_probabilities: Float32s,
        languages: Sequence[str],
    ) -> "Encoder":
        """From a BERT model with a SentencePiece vocabulary."""
        from trigram_index.embeddings.conversion import converted

        if not {"<s>", "</s>", "<unk>"} <= set(pieces):
            raise TrigramError(f"{name}: its vocabulary lacks one of <s>, </s> and <unk>")
        first, last, unknown = map(pieces.index, ("<s>", "</s>", "<unk>"))
        tokenizer = Tokenizer.of(pieces, log_probabilities, unknown)
        files = converted(weights, config)
        parts: dict[str, AnyArray] = {
            file: np.frombuffer(data, np.uint8) for file, data in files.items()
        }
        parts |= {name: getattr(tokenizer, name) for name in Tokenizer._fields[:3]}
        about = {
            "name": name, "revision": revision, "languages": sorted(languages),
            "dimensions": config["hidden_size"], "ends": [first, last], "unknown": tokenizer[3:],
        }  # fmt: skip
        return cls(_packed(about, parts))

    def check(self) -> None:
        """Read the whole file against its checksums."""
        self._container.check()

    def _array(self, name: str) -> AnyArray:
        start, size, dtype, shape = self._about["parts"][name]
        return np.frombuffer(self._container.read(start, size), dtype).reshape(shape)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        # Copies are writable whatever the buffer is, so the kernels see one type.
        keys, ids, scores = (self._array(name).copy() for name in Tokenizer._fields[:3])
        return Tokenizer(keys, ids, scores, *self._about["unknown"])

    def encode(self, texts: Sequence[str], most_pieces: int = MOST_PIECES) -> Float32s:
        """The mean of the last layer's outputs, for the start of each text."""
        first, last = self._about["ends"]
        heads = self.tokenizer.split([text[: 16 * most_pieces] for text in texts]).lists()
        inputs = [[first, *ids[: most_pieces - 2], last] for ids in heads]
        vectors = np.empty((len(texts), self.dimensions), np.float32)
        # Texts of one length need no padding, so a text's vector doesn't depend on the others.
        order = sorted(range(len(texts)), key=lambda n: len(inputs[n]))
        for length, group in groupby(order, lambda n: len(inputs[n])):
            alike, size = list(group), max(_PIECES_IN_A_BATCH // length, 1)
            for start in range(0, len(alike), size):
                rows = alike[start : start + size]
                output = self._transformer().forward_batch([inputs[row] for row in rows])
                vectors[rows] = np.asarray(output.last_hidden_state).mean(axis=1)
        return vectors

    def _transformer(self) -> Any:
        if (key := (os.getpid(), self.digest)) not in _transformers:
            with missing_extra("vectors"):
                import ctranslate2

            files = {name: self._array(name).tobytes() for name in _TRANSFORMER_FILES}
            _transformers[key] = ctranslate2.Encoder(self.name, files=files, intra_threads=1)
        return _transformers[key]


def _packed(about: Mapping[str, object], parts: Mapping[str, AnyArray]) -> bytes:
    file, digest = io.BytesIO(), hashlib.sha256()
    out, extents = ContainerWriter(file.write), {}
    for name, array in parts.items():
        flat = np.ascontiguousarray(array).reshape(-1)
        digest.update(flat.view(np.uint8).data)
        extents[name] = [*out.add(flat), array.shape]
    out.close({**about, "digest": digest.hexdigest()[:16], "parts": extents})
    return file.getvalue()


def _cache_path(folder: Path, revision: str) -> Path:
    return folder / f"{revision}-{_VERSION}.encoder"


def _cached(folder: Path, revision: str) -> Encoder | None:
    try:
        encoder = Encoder(_mapped(_cache_path(folder, revision)))
        encoder.check()
    except (OSError, ValueError, DamagedIndexError):
        return None
    return encoder


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

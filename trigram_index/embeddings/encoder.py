"""The pretrained multilingual encoder, as one file that needs neither the hub nor PyTorch.

The file is an engine `Container`, so opening it reads next to nothing. Its directory has the
model's `name`, `revision` and `languages`, a `digest` of the rest, and these `parts`:

    model.bin, config.json, vocabulary.json    the transformer, for CTranslate2
    keys, ids, log_probabilities               the `Tokenizer`
"""

import hashlib
import io
import json
import mmap
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from trigram_index.embeddings.tokenizer import LONGEST_PIECE, Tokenizer
from trigram_index.engine.container import Buffer, Container, ContainerWriter
from trigram_index.jit.hash_table import HashTable

_MOST_PIECES = 128  # as the model was trained
_VERSION = 2  # of the file's content. Raise it when a change here alters that.
_TRANSFORMER_FILES = "model.bin", "config.json", "vocabulary.json"
_TOKENIZER_PARTS = "keys", "ids", "log_probabilities"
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
        paths = pretrained.model_files(source, "config.json")
        name, revision = pretrained.name_and_revision(paths)
        if cached := _cached(folder, revision):
            return cached
        data = _packed(name, revision, *paths)
        with suppress(OSError):  # A full or read-only cache only costs the next run its time.
            write_atomically(_cache_path(folder, revision), data)
        return _cached(folder, revision) or cls(data)

    def check(self) -> None:
        """Read the whole file against its checksums."""
        self._container.check()

    def _array(self, name: str) -> AnyArray:
        start, size, dtype, shape = self._about["parts"][name]
        return np.frombuffer(self._container.read(start, size), dtype).reshape(shape)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        # Copies are writable whatever the buffer is, so the kernels see one type.
        keys, ids, scores = (self._array(name).copy() for name in _TOKENIZER_PARTS)
        return Tokenizer(HashTable(keys, ids), scores, *self._about["unknown"])

    def encode(self, texts: Sequence[str]) -> Float32s:
        """The mean of the last layer's outputs, for the start of each text."""
        first, last = self._about["ends"]
        heads = self.tokenizer.split([text[: LONGEST_PIECE * _MOST_PIECES] for text in texts])
        inputs = [[first, *ids[: _MOST_PIECES - 2], last] for ids in heads]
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


def _packed(name: str, revision: str, vocabulary: Path, weights: Path, settings: Path) -> bytes:
    """From the files of a BERT model with a SentencePiece vocabulary."""
    try:
        config = dict(json.loads(settings.read_bytes()))
    except (ValueError, TypeError) as error:
        raise TrigramError(f"{settings}: is not a model's configuration ({error})") from error
    pieces, log_probabilities = pretrained.read_vocabulary(vocabulary)
    if not {"<s>", "</s>", "<unk>"} <= set(pieces):
        raise TrigramError(f"{name}: its vocabulary lacks one of <s>, </s> and <unk>")
    *ends, unknown = map(pieces.index, ("<s>", "</s>", "<unk>"))
    tokenizer = Tokenizer.of(pieces, log_probabilities, unknown)
    files = _converted(pretrained.read_weights(weights), config)
    arrays: list[AnyArray] = [np.frombuffer(one, np.uint8) for one in files]
    arrays += tokenizer.table.keys, tokenizer.table.numbers, log_probabilities
    file, digest = io.BytesIO(), hashlib.sha256()
    out, extents = ContainerWriter(file.write), {}
    for part, array in zip(_TRANSFORMER_FILES + _TOKENIZER_PARTS, arrays, strict=True):
        digest.update(array.view(np.uint8).data)
        extents[part] = [*out.add(array), array.shape]
    about = {"name": name, "revision": revision, "languages": sorted(pretrained.LANGUAGES.split())}
    shape = {"dimensions": config["hidden_size"], "ends": ends, "unknown": tokenizer[2:4]}
    out.close({**about, **shape, "digest": digest.hexdigest()[:16], "parts": extents})
    return file.getvalue()


def _cache_path(folder: Path, revision: str) -> Path:
    return folder / f"{revision}-{_VERSION}.encoder"


def _cached(folder: Path, revision: str) -> Encoder | None:
    try:
        with _cache_path(folder, revision).open("rb") as file:
            encoder = Encoder(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        encoder.check()
    except (OSError, ValueError, DamagedIndexError):
        return None
    return encoder


def _converted(weights: Mapping[str, Float32s], config: Mapping[str, Any]) -> list[bytes]:
    """The `_TRANSFORMER_FILES`, in int8. CTranslate2 is given ids, so it gets no vocabulary."""
    with missing_extra("vectors"):
        from ctranslate2 import specs

    if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
        raise TrigramError(f"the encoder must be a BERT model, not {config.get('model_type')!r}")
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    encoder = specs.TransformerEncoderSpec(
        layers, heads, pre_norm=False, activation=specs.Activation.GELU, layernorm_embedding=True
    )

    def set_norm(norm: specs.common_spec.LayerNormSpec, name: str) -> None:
        norm.gamma, norm.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def set_linear(linear: specs.common_spec.LinearSpec, *names: str) -> None:
        linear.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        linear.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    # Every piece has the first token type, so that vector can be added to the positions'.
    positions = weights["embeddings.position_embeddings.weight"]
    token_type = weights["embeddings.token_type_embeddings.weight"][0]
    encoder.position_encodings.encodings = positions + token_type
    set_norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for number, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{number}"
        inputs = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        set_linear(layer.self_attention.linear[0], *inputs)
        set_linear(layer.self_attention.linear[1], f"{name}.attention.output.dense")
        set_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{name}.output.dense")
        set_norm(layer.self_attention.layer_norm, f"{name}.attention.output.LayerNorm")
        set_norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm")
    model = specs.TransformerEncoderModelSpec(encoder)
    model.config.layer_norm_epsilon = config["layer_norm_eps"]
    model.register_vocabulary(list(map(str, range(len(encoder.embeddings[0].weight)))))
    model.validate()
    model.optimize(quantization="int8")
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        files = [Path(folder, name).read_bytes() for name in _TRANSFORMER_FILES[:2]]
    return [*files, json.dumps(["<unk>", "<s>", "</s>"]).encode()]

"""A pretrained multilingual model, from the Hugging Face hub or a folder: vectors and encoder.

The encoder becomes one file that needs neither the hub nor PyTorch. That is an engine `Container`,
so opening it reads next to nothing. Its directory has the model's `name`, `revision` and
`languages`, a `digest` of the rest, and these `parts`:

    model.bin, config.json, vocabulary.json    the transformer, for CTranslate2
    keys, ids, log_probabilities               the `Tokenizer`
"""

import hashlib
import io
import json
import mmap
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from trigram_index.base.errors import DamagedIndexError, TrigramError, missing_extra
from trigram_index.base.files import write_atomically
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import AnyArray, Float32s, Int8s, StrPath
from trigram_index.embeddings.tokenizer import LONGEST_PIECE, Tokenizer
from trigram_index.embeddings.word_vectors import WordVectors
from trigram_index.engine.container import Buffer, Container, ContainerWriter
from trigram_index.jit.hash_table import HashTable

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
# From the default model's card. Another model is taken to know the same.
LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_FILES = "tokenizer.json", "model.safetensors"
_EMBEDDINGS = "embeddings.word_embeddings.weight"
_DIMENSIONS = 256
_ROWS_FOR_PCA = 50_000
_MOST_PIECES = 128  # as the model was trained
_VERSION = 2  # of the file's content. Raise it when a change here alters that.
_TRANSFORMER_FILES = "model.bin", "config.json", "vocabulary.json"
_TOKENIZER_PARTS = "keys", "ids", "log_probabilities"
_PIECES_IN_A_BATCH = 512
# A loaded transformer has threads, which a forked process lacks, so each process loads its own.
_transformers: dict[tuple[int, str], Any] = {}


class HubError(TrigramError):
    """The model is not on this machine, and the hub did not give it."""


def name_and_revision(paths: list[Path]) -> tuple[str, str]:
    """Of a model's files. The revision is the hub's commit, or a digest of a folder's files."""
    folder, digest = paths[0].parent, hashlib.sha256()
    if folder.parent.name == "snapshots":
        return folder.parents[1].name.removeprefix("models--").replace("--", "/"), folder.name
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return folder.resolve().name, digest.hexdigest()[:40]


def pretrained_vectors(source: StrPath = DEFAULT_MODEL) -> WordVectors:
    """The input embeddings of a model in a folder, or of one on the hub, which is cached."""
    tokenizer, weights = model_files(source)
    pieces, log_probabilities = read_vocabulary(tokenizer)
    [rows] = read_weights(weights, _EMBEDDINGS).values()
    if len(rows) < len(pieces):
        raise TrigramError(f"{weights}: has fewer embeddings than {tokenizer.name} has pieces")
    rows = rows[: len(pieces)]
    rows -= rows.mean(axis=0)
    sample = rows[:: max(len(rows) // _ROWS_FOR_PCA, 1)]
    components = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :_DIMENSIONS]
    return WordVectors.of(pieces, log_probabilities, rows @ np.ascontiguousarray(components))


def model_files(source: StrPath = DEFAULT_MODEL, *others: str) -> list[Path]:
    """The tokenizer's and the weights' files and some others, downloaded at one revision."""
    folder, names = Path(source).expanduser(), (*_FILES, *others)
    if not folder.exists() and isinstance(source, str) and not source.startswith(("/", ".", "~")):
        first = _downloaded(source, names[0], DEFAULT_REVISION if source == DEFAULT_MODEL else None)
        return [first, *(_downloaded(source, name, first.parent.name) for name in names[1:])]
    if not all((folder / name).is_file() for name in names):
        raise TrigramError(f"{source}: is not a folder that has {' and '.join(names)}")
    return [folder / name for name in names]


def _downloaded(model: str, name: str, revision: str | None) -> Path:
    with missing_extra("vectors"):
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    try:
        cached = try_to_load_from_cache(model, name, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(model, name, revision=revision))
    except Exception as error:  # Its HTTP client, and so its errors, differ between releases.
        reason = str(error).strip().partition("\n")[0]
        raise HubError(
            f"{model}: is no folder, and the Hugging Face hub did not give it ({reason}). Check "
            "the name and the connection, or copy the model's files into a folder and give that: "
            "--vectors-from DIR, or vectors=DIR in Python"
        ) from error


def read_vocabulary(path: Path) -> tuple[list[str], Float32s]:
    try:
        model = json.loads(path.read_bytes())["model"]
        if model["type"] != "Unigram":
            raise ValueError(f"it is {model['type']}")
        pieces, scores = zip(*model["vocab"], strict=True)
        return list(map(str, pieces)), np.array(scores, np.float32)
    except (ValueError, LookupError, TypeError) as error:
        raise TrigramError(
            f"{path}: is not a Unigram tokenizer, such as that of {DEFAULT_MODEL} ({error})"
        ) from error


def read_weights(path: Path, ending: str = "") -> dict[str, Float32s]:
    """The tensors whose names end so."""
    with missing_extra("vectors"):
        from safetensors import SafetensorError, safe_open
    try:
        with safe_open(path, "np") as file:
            names = list(file.keys())
            whole = next((name for name in names if name.endswith(_EMBEDDINGS)), None)
            if whole is None:
                raise TrigramError(f"{path}: has no word_embeddings.weight")
            prefix = whole.removesuffix(_EMBEDDINGS)
            wanted = {name.removeprefix(prefix): name for name in names if name.endswith(ending)}
            return {key: np.asarray(file.get_tensor(name), "f") for key, name in wanted.items()}
    except (SafetensorError, TypeError) as error:
        raise TrigramError(f"{path}: can't be read as safetensors ({error})") from error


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
        paths = model_files(source, "config.json")
        name, revision = name_and_revision(paths)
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
    pieces, log_probabilities = read_vocabulary(vocabulary)
    if not {"<s>", "</s>", "<unk>"} <= set(pieces):
        raise TrigramError(f"{name}: its vocabulary lacks one of <s>, </s> and <unk>")
    *ends, unknown = map(pieces.index, ("<s>", "</s>", "<unk>"))
    tokenizer = Tokenizer.of(pieces, log_probabilities, unknown)
    files = _converted(read_weights(weights), config)
    arrays: list[AnyArray] = [np.frombuffer(one, np.uint8) for one in files]
    arrays += tokenizer.table.keys, tokenizer.table.numbers, log_probabilities
    file, digest = io.BytesIO(), hashlib.sha256()
    out, extents = ContainerWriter(file.write), {}
    for part, array in zip(_TRANSFORMER_FILES + _TOKENIZER_PARTS, arrays, strict=True):
        digest.update(array.view(np.uint8).data)
        extents[part] = [*out.add(array), array.shape]
    about = {"name": name, "revision": revision, "languages": sorted(LANGUAGES.split())}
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


EncoderSource = Encoder | Callable[[], Encoder]


@dataclass
class TextEncoder:
    """What a model knows of its encoder, which it loads only to read a text."""

    source: str  # a name on the hub, or a folder
    revision: str
    languages: list[str]
    dimensions: int
    given: EncoderSource | None = None  # such as an index's copy; with it, none is fetched
    _loaded: Encoder | None = field(default=None, init=False)

    @classmethod
    def of(cls, encoder: StrPath | Encoder) -> "TextEncoder":

        if isinstance(encoder, Encoder):
            loaded, source, given = encoder, encoder.name, encoder
        else:
            loaded, folder, given = Encoder.pretrained(encoder), Path(encoder).expanduser(), None
            source = str(folder.resolve() if folder.is_dir() else encoder)
        return cls(source, loaded.revision, sorted(loaded.languages), loaded.dimensions, given)

    @property
    def header(self) -> dict[str, object]:
        names = "source", "revision", "languages", "dimensions"
        return {name: getattr(self, name) for name in names}

    def load(self) -> Encoder:

        if self._loaded is None:
            given = self.given or Encoder.pretrained(self.source, self.revision)
            encoder = given if isinstance(given, Encoder) else given()
            if encoder.revision != self.revision:
                raise TrigramError(
                    f"the model was trained with revision {self.revision} of {self.source}, and "
                    f"this encoder is revision {encoder.revision} of {encoder.name}; train the "
                    "model again"
                )
            self._loaded = encoder
        return self._loaded

    def knows(self, language: str) -> bool:
        """A text that is too short to have a language is probably in one of the encoder's."""
        return language == UNDETERMINED or language in self.languages

    def encode(self, texts: Sequence[str], languages: Sequence[str]) -> Int8s:
        """Each text's vector. It is zeros in a language that the encoder lacks."""
        encodings = np.zeros((len(texts), self.dimensions), np.int8)
        if rows := [n for n, code in enumerate(languages) if self.knows(code) and texts[n].strip()]:
            vectors = self.load().encode([texts[row].strip() for row in rows])
            largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
            encodings[rows] = np.rint(127 * vectors / largest)
        return encodings

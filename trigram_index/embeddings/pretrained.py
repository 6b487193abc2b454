"""A pretrained multilingual model's files, from the Hugging Face hub or a folder."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Float32s, StrPath

if TYPE_CHECKING:
    from trigram_index.embeddings.word_vectors import WordVectors

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
DEFAULT_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
# From the default model's card. Another model is taken to know the same.
_LANGUAGES = (
    "ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr "
    "ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"
)
_FILES = "tokenizer.json", "model.safetensors"
_EMBEDDINGS = "embeddings.word_embeddings.weight"
_DIMENSIONS = 256
_ROWS_FOR_PCA = 50_000
_INSTALL = "word vectors need an extra: pip install 'trigram-index[vectors]'"


class HubError(TrigramError):
    """The model is not on this machine, and the hub did not give it."""


class EncoderFiles(NamedTuple):
    name: str
    revision: str  # the hub's commit, or a digest of a folder's files
    paths: list[Path]


def encoder_files(source: StrPath) -> EncoderFiles:
    paths = model_files(source, "config.json")
    if paths[0].parent.parent.name == "snapshots":
        name = paths[0].parents[2].name.removeprefix("models--").replace("--", "/")
        return EncoderFiles(name, paths[0].parent.name, paths)
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return EncoderFiles(paths[0].parent.resolve().name, digest.hexdigest()[:40], paths)


def read_encoder(
    files: EncoderFiles,
) -> tuple[dict[str, Any], dict[str, Float32s], list[str], Float32s, list[str]]:
    """Its configuration, weights, pieces, their log probabilities, and its languages."""
    tokenizer, weights, config = files.paths
    try:
        settings = dict(json.loads(config.read_bytes()))
    except (ValueError, TypeError) as error:
        raise TrigramError(f"{config}: is not a model's configuration ({error})") from error
    return settings, _weights(weights, ""), *_vocabulary(tokenizer), _LANGUAGES.split()


def pretrained_vectors(source: StrPath = DEFAULT_MODEL) -> "WordVectors":
    """The input embeddings of a model in a folder, or of one on the hub, which is cached."""
    from trigram_index.embeddings.word_vectors import WordVectors

    tokenizer, weights = model_files(source)
    pieces, log_probabilities = _vocabulary(tokenizer)
    [rows] = _weights(weights, _EMBEDDINGS).values()
    if len(rows) < len(pieces):
        raise TrigramError(f"{weights}: has fewer embeddings than {tokenizer.name} has pieces")
    return WordVectors.of(pieces, log_probabilities, _reduced(rows[: len(pieces)]))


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
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError as error:
        raise TrigramError(_INSTALL) from error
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


def _vocabulary(path: Path) -> tuple[list[str], Float32s]:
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


def _weights(path: Path, ending: str) -> dict[str, Float32s]:
    """The tensors whose names end so."""
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError as error:
        raise TrigramError(_INSTALL) from error
    try:
        with safe_open(path, "np") as file:
            names = list(file.keys())
            whole = next((name for name in names if name.endswith(_EMBEDDINGS)), None)
            if whole is None:
                raise TrigramError(f"{path}: has no word_embeddings.weight")
            prefix = whole.removesuffix(_EMBEDDINGS)
            return {
                name.removeprefix(prefix): np.asarray(file.get_tensor(name), np.float32)
                for name in names
                if name.endswith(ending)
            }
    except (SafetensorError, TypeError) as error:
        raise TrigramError(f"{path}: can't be read as safetensors ({error})") from error


def _reduced(rows: Float32s) -> Float32s:
    """The centred rows' first principal components."""
    rows -= rows.mean(axis=0)
    sample = rows[:: max(len(rows) // _ROWS_FOR_PCA, 1)]
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :_DIMENSIONS]
    reduced: Float32s = rows @ np.ascontiguousarray(axes)
    return reduced

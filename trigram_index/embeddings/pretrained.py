"""Word vectors from a pretrained multilingual encoder: its input embeddings and its vocabulary.

Only training reads these. The encoder is never run, so PyTorch is not needed.
"""

import json
from pathlib import Path

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Float32s, StrPath
from trigram_index.embeddings.word_vectors import WordVectors

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = "tokenizer.json", "model.safetensors"
_DIMENSIONS = 256
_ROWS_FOR_PCA = 50_000
_INSTALL = "word vectors need an extra: pip install 'trigram-index[vectors]'"


class HubError(TrigramError):
    """The model is not on this machine, and the hub did not give it."""


def pretrained_vectors(source: StrPath = DEFAULT_MODEL) -> WordVectors:
    """The vectors of a model in a folder, or of one on the Hugging Face hub, which is cached."""
    tokenizer, weights = model_files(source)
    pieces, log_probabilities = _vocabulary(tokenizer)
    rows = _embeddings(weights)
    if len(rows) < len(pieces):
        raise TrigramError(f"{weights}: has fewer embeddings than {tokenizer.name} has pieces")
    return WordVectors.of(pieces, log_probabilities, _reduced(rows[: len(pieces)]))


def model_files(source: StrPath = DEFAULT_MODEL) -> list[Path]:
    """The tokenizer's and the weights' files, downloaded if need be."""
    folder = Path(source).expanduser()
    if not folder.exists() and isinstance(source, str) and not source.startswith(("/", ".", "~")):
        return [_downloaded(source, name) for name in _FILES]
    if not all((folder / name).is_file() for name in _FILES):
        raise TrigramError(f"{source}: is not a folder that has {' and '.join(_FILES)}")
    return [folder / name for name in _FILES]


def _downloaded(model: str, name: str) -> Path:
    try:
        from huggingface_hub import hf_hub_download, try_to_load_from_cache
    except ImportError as error:
        raise TrigramError(_INSTALL) from error
    try:
        cached = try_to_load_from_cache(model, name)
        return Path(cached if isinstance(cached, str) else hf_hub_download(model, name))
    except Exception as error:  # Its HTTP client, and so its errors, differ between releases.
        reason = str(error).strip().partition("\n")[0]
        raise HubError(
            f"{model}: is no folder, and the Hugging Face hub did not give it ({reason}). Check "
            f"the name and the connection, or copy the model's {' and '.join(_FILES)} into a "
            "folder and give that: --vectors-from DIR, or vectors=DIR in Python"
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


def _embeddings(path: Path) -> Float32s:
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError as error:
        raise TrigramError(_INSTALL) from error
    try:
        with safe_open(path, "np") as file:
            for name in file.keys():  # noqa: SIM118 (it is not a mapping)
                if name.endswith("word_embeddings.weight"):
                    return np.asarray(file.get_tensor(name), np.float32)
    except (SafetensorError, TypeError) as error:
        raise TrigramError(f"{path}: can't be read as safetensors ({error})") from error
    raise TrigramError(f"{path}: has no word_embeddings.weight")


def _reduced(rows: Float32s) -> Float32s:
    """The centred rows' first principal components."""
    rows -= rows.mean(axis=0)
    sample = rows[:: max(len(rows) // _ROWS_FOR_PCA, 1)]
    axes = np.linalg.eigh(sample.T @ sample).eigenvectors[:, ::-1][:, :_DIMENSIONS]
    reduced: Float32s = rows @ np.ascontiguousarray(axes)
    return reduced

"""A pretrained multilingual model's files, from the Hugging Face hub or a folder."""

import hashlib
import json
from pathlib import Path

import numpy as np

from trigram_index.base.errors import TrigramError, missing_extra
from trigram_index.base.types import Float32s, StrPath
from trigram_index.embeddings.word_vectors import WordVectors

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

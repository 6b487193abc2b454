"""One space for the words of all languages, in which a word lies near its translations.

A word's vector joins the encoder's output for that word alone with the mean of its pieces' static
vectors, each less its language's mean. PCA reduces that. Where the encoder isn't run, ridge
regression predicts its part from the static one.

A word is saved as a row of bytes:

    128   the unit vector, as int8
      1   its hubness: its cosine with the nearest of a reference language's common words
      3   a hash of its `sound`, by which a name is found in another script

Nearest words are ranked by cosine less half the hubness, as in CSLS (Conneau et al., 2018), so that
a word which is near everything, or nearer to another word, loses.
"""

import re
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from trigram_index.base.types import AnyArray, Float32s, Int32s, Int64s
from trigram_index.embeddings.tokenizer import Tokenizer
from trigram_index.jit.kernels import at, fixed_kernel, step
from trigram_index.language.common_words import common_word_lists, common_words
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.stop_words import stop_words

Int8s = NDArray[np.int8]

DIMENSIONS = 128
_HUBNESS, _SOUND, ROW_BYTES = DIMENSIONS, DIMENSIONS + 1, DIMENSIONS + 4
_SCALE = 256  # a unit vector's saved length
_STATIC_DIMENSIONS = 192
_ENCODER_SHARE = 0.6
_SMOOTHING = 1e-4  # of smooth inverse frequency, which weighs a word's pieces
_SAMPLED_WORDS, _REFERENCE_WORDS = 300, 6000
_REFERENCES = "en", "es"  # The second is for the first one's own words.
_WORDS_AT_ONCE = 2048
# The static vectors cover a language whose common words take at most so many pieces.
_MOST_MEAN_PIECES = 2.0
_SOUNDS = str.maketrans("cqwzjgbd", "kkvsskpt", "aeiouyh'`")
# A word that sounds like the one asked for joins the nearest as if it were so much nearer.
_SOUND_LEAD = 0.5


class Model(Protocol):
    """What this module needs of an `Encoder`."""

    languages: frozenset[str]

    @property
    def tokenizer(self) -> Tokenizer: ...
    def table(self, name: str, rows: Sequence[int] | None = None) -> AnyArray: ...
    def encode(self, texts: Sequence[str]) -> Float32s: ...


class Nearest(NamedTuple):
    """For each query, some rows, the best first. A row of -1 stands for none."""

    rows: Int32s
    scores: Float32s


def static_rows(embeddings: Float32s) -> Int8s:
    """Each piece's input embedding: centred, reduced by PCA, and as int8."""
    rows = _unit(embeddings - embeddings.mean(axis=0))
    return _quantised(rows @ _principal_axes(rows[::5], _STATIC_DIMENSIONS))


def fit(model: Model, pieces: Sequence[str]) -> dict[str, AnyArray]:
    """The tables that the other functions read, from each language's common words."""
    codes, means, lengths = sorted(common_word_lists()), [], []
    for code in codes:
        words = _common_content_words(code, pieces)
        words = words[:: max(len(words) // _SAMPLED_WORDS, 1)] or [""]
        deep = model.encode(words if code in model.languages else words[:1])
        means.append(np.append(deep.mean(axis=0), _static(model, words).mean(axis=0)))
        frequent = _common_content_words(code, pieces)[:1000] or [""]
        ids = model.tokenizer.split(frequent).ids
        unknown = np.count_nonzero(ids == model.tokenizer.unknown)
        lengths.append((len(ids) + 10 * unknown) / len(frequent))
    # The last row serves every other language.
    trained = [mean for code, mean in zip(codes, means, strict=True) if code in model.languages]
    width = len(means[0]) - model.table("static", [0]).shape[1]
    means.append(np.mean(trained or means, axis=0))
    for code, mean in zip(codes, means, strict=False):
        mean[:width] = mean[:width] if code in model.languages else means[-1][:width]
    references = []
    for code in _REFERENCES:
        words = _common_content_words(code, pieces)[:_REFERENCE_WORDS]
        parts = model.encode(words), _static(model, words)
        references.append(_joined(*parts, means[codes.index(code)]))
    joined = np.vstack(references)
    axes, static = _principal_axes(joined, DIMENSIONS), joined[:, width:]
    ridge = np.linalg.solve(
        static.T @ static + np.eye(static.shape[1]), static.T @ joined[:, :width]
    )
    return {
        "codes": np.frombuffer(" ".join(codes).encode(), np.uint8),
        "means": np.array(means, np.float32),
        "lengths": np.array([*lengths, np.inf], np.float32),
        "axes": axes,
        "static axes": (axes[width:] + ridge @ axes[:width]).astype(np.float32),
        **{code: _unit(one @ axes) for code, one in zip(_REFERENCES, references, strict=True)},
    }


def bridge(model: Model, language: str) -> str:
    """How a language's words are reached: by "encoder", "static vectors" or "spelling"."""
    if language in model.languages:
        return "encoder"
    covered = model.table("lengths")[_row_of(model, language)] <= _MOST_MEAN_PIECES
    return "static vectors" if covered else "spelling"


def vectors_of(model: Model, texts: Sequence[str], language: str, deep: bool) -> Float32s:
    """Unit vectors. With `deep`, the encoder is run."""
    mean, static = model.table("means", [_row_of(model, language)])[0], _static(model, texts)
    if deep:
        return _unit(_joined(model.encode(texts), static, mean) @ model.table("axes"))
    return _unit(_unit(static - mean[-static.shape[1] :]) @ model.table("static axes"))


def embed_words(model: Model, words: Sequence[str], language: str, deep: bool) -> Int8s:
    """A row for each word."""
    reference = model.table(_REFERENCES[language == _REFERENCES[0]])
    rows = np.zeros((len(words), ROW_BYTES), np.int8)
    for start in range(0, len(words), _WORDS_AT_ONCE):
        some = slice(start, start + _WORDS_AT_ONCE)
        vectors = vectors_of(model, words[some], language, deep)
        rows[some, :DIMENSIONS] = _quantised(vectors)
        rows[some, _HUBNESS] = np.rint(127 * (vectors @ reference.T).max(axis=1))
    rows[:, _SOUND:] = _sound_hashes(words).view(np.int8).reshape(-1, 4)[:, :3]
    return rows


def nearest(rows: Int8s, vectors: Float32s, words: Sequence[str], count: int) -> Nearest:
    """For each of some words with its vector, the nearest rows and those that sound like it."""
    shape = len(words), count
    found = Nearest(np.full(shape, -1, np.int32), np.full(shape, -np.inf, np.float32))
    flat, sounds = rows.reshape(-1).view(), _sound_hashes(words)
    flat.flags.writeable = False
    _nearest(flat, _quantised(vectors).astype(np.int16), sounds, *found)
    if len(rows):
        saved = rows[found.rows, _SOUND:].view(np.uint8).astype(np.int32)
        same = saved[..., 0] | saved[..., 1] << 8 | saved[..., 2] << 16 == sounds[:, None]
        found.scores[same & (sounds[:, None] > 0)] -= _SOUND_LEAD
    return found


@lru_cache(maxsize=1 << 14)
def romanised(word: str) -> str:
    from anyascii import anyascii

    return str(anyascii(word)).lower().replace("'", "")


def sound(word: str) -> str:
    """A word's romanised consonants, with those that scripts confuse made one.

    >>> sound("Smirnov") == sound("Смирнова") == sound("smirnow")
    True
    """
    letters = romanised(word).replace("ph", "f").replace("x", "ks").translate(_SOUNDS)
    return re.sub(r"(.)\1+", r"\1", letters)


def _sound_hashes(words: Sequence[str]) -> Int32s:
    """Too short a sound has the hash 0."""
    sounds = map(sound, words)
    return np.array([zlib.crc32(one.encode()) >> 8 if len(one) > 2 else 0 for one in sounds], "<i4")


def _row_of(model: Model, language: str) -> int:
    codes = model.table("codes").tobytes().decode().split()
    return codes.index(language) if language in codes else len(codes)


def _common_content_words(language: str, pieces: Sequence[str]) -> list[str]:
    """The lists of unspaced scripts have only letters, so the vocabulary gives their words."""
    words = next(iter(common_words(language)), [])
    if 2 * sum(is_unspaced(word[0]) for word in words[:100]) > len(words[:100]):
        letters = set(words[:1500])
        if spelt := [piece for piece in pieces if len(piece) > 1 and letters.issuperset(piece)]:
            return spelt
    stopped = stop_words(language)
    return [word for word in words if word not in stopped and not any(map(str.isdigit, word))]


def _static(model: Model, texts: Sequence[str]) -> Float32s:
    ids, starts = model.tokenizer.split(texts)
    weights = _SMOOTHING / (_SMOOTHING + np.exp(model.tokenizer.log_probabilities[ids]))
    weighted = model.table("static", ids.tolist()) * weights[:, None]
    sums, filled = np.zeros((len(texts), weighted.shape[1]), np.float32), np.diff(starts) > 0
    sums[filled] = np.add.reduceat(weighted, starts[:-1][filled]) if len(ids) else 0
    return _unit(sums)


def _joined(deep: Float32s, static: Float32s, mean: Float32s) -> Float32s:
    width = deep.shape[1]
    return np.hstack(
        [
            _ENCODER_SHARE**0.5 * _unit(deep - mean[:width]),
            (1 - _ENCODER_SHARE) ** 0.5 * _unit(static - mean[width:]),
        ]
    )


def _principal_axes(rows: Float32s, count: int) -> Float32s:
    """Zeros make up the count if the rows have fewer dimensions."""
    axes = np.linalg.eigh(rows.T @ rows).eigenvectors[:, ::-1][:, :count]
    return np.pad(axes, [(0, 0), (0, count - axes.shape[1])]).astype(np.float32)


def _unit(rows: Float32s) -> Float32s:
    scaled: Float32s = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return scaled


def _quantised(vectors: Float32s) -> Int8s:
    quantised: Int8s = np.rint(vectors * _SCALE).clip(-127, 127).astype(np.int8)
    return quantised


@step
def _dot(row: Int8s, vector: Int64s) -> int:
    total = np.int32(0)
    for axis in range(DIMENSIONS):
        total = np.int32(total + np.int32(row[at(axis)]) * np.int32(vector[at(axis)]))
    return int(total)


@fixed_kernel
def _nearest(flat: Int8s, vectors: Int64s, sounds: Int32s, rows: Int32s, scores: Float32s) -> None:
    last = rows.shape[1] - 1
    for number in range(len(flat) // ROW_BYTES):
        row = flat[number * ROW_BYTES :]
        heard = row[_SOUND] & 255 | (row[_SOUND + 1] & 255) << 8 | (row[_SOUND + 2] & 255) << 16
        penalty = (row[_HUBNESS] / 127 - 0.5) / 2
        for asked in range(len(vectors)):
            score = _dot(row, vectors[asked]) * (1 / _SCALE**2) - penalty
            if heard and heard == sounds[asked]:
                score += _SOUND_LEAD
            if score > scores[asked, last]:
                slot = last
                while slot and scores[asked, slot - 1] < score:
                    rows[asked, slot], scores[asked, slot] = (
                        rows[asked, slot - 1],
                        scores[asked, slot - 1],
                    )
                    slot -= 1
                rows[asked, slot], scores[asked, slot] = number, score

"""The category model with word vectors: trained on labels or on descriptions, for any script.

A category is a direction among documents' vectors (see `vectors`). Labels give it by ridge
regression. A description gives it as its own vector, less the mean of all descriptions. Where there
are labels, a `CategoryModel` adds what exact words say, such as names that the vectors lack.

The file (see `archive`) has the categories, the trained languages and the two `word_scales` in its
header. It has the arrays of `WordVectors`, and these:

    directions   by dimension and category
    words        the `CategoryModel`'s file, if there is one
"""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from trigram_index.base.archive import Format, require
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import Float32s, Floats, StrPath
from trigram_index.categories import features
from trigram_index.categories.bags import Bags, bags_of
from trigram_index.categories.classifier import (
    OWN_LANGUAGE,
    SHARED_WORDS,
    WordClassifier,
    by_language,
    languages_of,
)
from trigram_index.categories.model import CategoryModel
from trigram_index.categories.translators import Translator
from trigram_index.categories.vector_source import DEFAULT_MODEL, pretrained_vectors
from trigram_index.categories.vectors import WordVectors, unit
from trigram_index.text.scan import as_texts
from trigram_index.text.words import words_in

VECTORS, NO_VECTORS = "vectors", "shared words (no vectors)"
_RIDGE = 1.0
_WORDS_SHARE = 1.0  # of the word model's scores, beside the vectors' at the same scale
_UNCOVERED_SHARE = 0.3  # of the vectors' scores, in a language that they don't cover
_LABELS_IN_A_DESCRIPTION = 10  # It weighs as much as this many labelled texts.
_FOREIGN = "mis"  # ISO 639's code for a language that has none


class VectorModel(WordClassifier):
    """Categories in any script. `train_model` makes one, given `vectors` or `descriptions`."""

    FORMAT = Format("vector model", 2)

    def __init__(
        self,
        categories: list[str],
        vectors: WordVectors,
        directions: Float32s,
        words: CategoryModel | None = None,
        word_scales: Sequence[float] = (0, 0),
    ) -> None:
        self.categories, self.languages = categories, words.languages if words else []
        self._vectors, self._directions, self._words = vectors, directions, words
        self._own_scale, self._foreign_scale = map(float, word_scales)
        numbers = {name: number for number, name in enumerate(categories)}
        self._labelled = [numbers[name] for name in words.categories] if words else []

    @classmethod
    def train(
        cls,
        texts: Iterable[str] = (),
        categories: Iterable[str | Sequence[str]] = (),
        *,
        descriptions: Mapping[str, str] | None = None,
        vectors: StrPath | WordVectors = DEFAULT_MODEL,
        languages: str | Sequence[str | None] | None = None,
        translators: Sequence[Translator] = (),
    ) -> Self:
        """Learn from labelled texts, from a few words on each category, or from both."""
        strings, labels = as_texts(texts), [category_names(one) for one in categories]
        described = _checked(descriptions or {})
        if len(labels) != len(strings):
            raise TrigramError(f"there are {len(strings)} texts but {len(labels)} categories")
        if not all(labels):
            raise TrigramError(f"training text {labels.index([]) + 1} has no category")
        labelled = {name for text_labels in labels for name in text_labels}
        names = sorted(labelled | set(described))
        if len(names) < 2:
            raise TrigramError(f"training needs at least two categories, and has {names or 'none'}")
        if translators and len(labelled) < 2:
            raise TrigramError("translators need labelled texts of two categories or more")
        if not isinstance(vectors, WordVectors):
            vectors = pretrained_vectors(vectors)

        directions = _described_directions(vectors, names, described)
        if not strings:
            return cls(names, vectors, directions)
        codes, bags = languages_of(strings, languages), bags_of(words_in(strings))
        points = _embedded(vectors, bags, codes)
        numbers = {name: number for number, name in enumerate(names)}
        members = np.zeros((len(strings), len(names)), np.float32)
        for row, text_labels in zip(members, labels, strict=True):
            row[[numbers[name] for name in text_labels]] = 1 / len(text_labels)
        learnt, sizes = _ridge(points, members), members.sum(axis=0)
        trust = sizes / (sizes + _LABELS_IN_A_DESCRIPTION * np.isin(names, list(described)))
        # Directions of one length are comparable, whichever way they were found.
        directions = (trust * unit(learnt.T).T + (1 - trust) * directions).astype(np.float32)
        if not described:
            directions = learnt / np.float32(max(np.linalg.norm(learnt, axis=0).mean(), 1e-9))
        if len(labelled) < 2:
            return cls(names, vectors, directions)

        words = CategoryModel.train(strings, labels, languages=codes, translators=translators)
        spread = _WORDS_SHARE * trust.mean() * (points @ directions).std()
        scales = [
            spread / max(_word_scores(words, bags, code).std(), 1e-9)
            for code in (UNDETERMINED, _FOREIGN)
        ]
        return cls(names, vectors, directions, words, scales)

    def bridge(self, language: str) -> str:
        by_words = self._words.bridge(language) if self._words else SHARED_WORDS
        code = language_code(language)
        if by_words == OWN_LANGUAGE:
            return by_words
        if code == UNDETERMINED or self._vectors.covers(code):
            return VECTORS if by_words == SHARED_WORDS else f"{VECTORS} and {by_words}"
        return NO_VECTORS if by_words == SHARED_WORDS else by_words

    def embed_words(self, bags: Bags, language: str) -> Float32s:
        return self._vectors.embed(bags, language)

    def score(self, bags: Bags, language: str) -> Floats:
        scores: Floats = (self.embed_words(bags, language) @ self._directions).astype(np.float64)
        if self._words is not None:
            own = language in self.languages or language == UNDETERMINED
            if not (own or self._vectors.covers(language)):
                scores *= _UNCOVERED_SHARE
            scale = self._own_scale if own else self._foreign_scale
            scores[:, self._labelled] += scale * _word_scores(self._words, bags, language)
        return scores

    def prior_scores(self, bags: Bags, language: str) -> Floats:
        return self.score(bags, language)

    def to_bytes(self) -> bytes:
        arrays = {**self._vectors.arrays, "directions": self._directions}
        if self._words is not None:
            arrays["words"] = np.frombuffer(self._words.to_bytes(), np.uint8)
        scales = self._own_scale, self._foreign_scale
        return self.FORMAT.pack({"categories": self.categories, "word_scales": scales}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "vector model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            vectors, directions = WordVectors(arrays), arrays["directions"]
            names, words = header["categories"], None
            require(directions.shape == (vectors.dimensions, len(names)), "directions")
            if "words" in arrays:
                words = CategoryModel.from_bytes(arrays["words"].tobytes(), name)
            return cls(names, vectors, directions, words, header["word_scales"])


def load_descriptions(path: StrPath) -> dict[str, str]:
    """Read a TOML file that has ``name = 'a few words'`` on each line."""
    try:
        descriptions = _checked(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except (UnicodeError, tomllib.TOMLDecodeError, TrigramError) as error:
        raise TrigramError(
            f"{path}: {error}; write name = 'a few words' on each line, in UTF-8, and quote a "
            "name that has more than ASCII letters, digits, - and _"
        ) from error
    if not descriptions:
        raise TrigramError(f"{path}: describes no category")
    return descriptions


def _checked(descriptions: Mapping[str, object]) -> dict[str, str]:
    checked: dict[str, str] = {}
    for key, text in descriptions.items():
        if not isinstance(text, str) or not text.strip():
            raise TrigramError(f"the description of {key!r} is not a string of words")
        names = category_names([key])
        if not names or names[0] in checked:
            raise TrigramError(f"the category name {key!r} is empty or repeated")
        checked[names[0]] = text
    return checked


def _embedded(vectors: WordVectors, bags: Bags, languages: Sequence[str]) -> Float32s:
    points = np.zeros((len(languages), vectors.dimensions), np.float32)
    for language, rows in by_language(languages).items():
        points[rows] = vectors.embed(bags.rows(rows), language)
    return points


def _described_directions(
    vectors: WordVectors, names: list[str], descriptions: dict[str, str]
) -> Float32s:
    """By dimension and category, with zeros for one that is not described."""
    directions = np.zeros((len(names), vectors.dimensions), np.float32)
    if descriptions:
        texts = list(descriptions.values())
        points = _embedded(vectors, bags_of(words_in(texts)), languages_of(texts, None))
        for name, point in zip(descriptions, points, strict=True):
            if not point.any():
                raise TrigramError(f"the vectors know no word in the description of {name!r}")
        centred = points - points.sum(axis=0) / len(names)
        directions[np.searchsorted(names, list(descriptions))] = unit(centred)
    return np.ascontiguousarray(directions.T)


def _ridge(points: Float32s, members: Float32s) -> Float32s:
    """Ridge regression, with each labelled category weighed the same."""
    sizes = members.sum(axis=0)
    importance = members @ (len(members) / np.count_nonzero(sizes) / np.maximum(sizes, 1e-9))
    weighted = points.T * importance
    targets = members - (sizes > 0) / np.float32(max(np.count_nonzero(sizes), 2))
    gram = weighted @ points + _RIDGE * np.eye(points.shape[1])
    return np.linalg.solve(gram, weighted @ targets).astype(np.float32)


def _word_scores(words: CategoryModel, bags: Bags, language: str) -> Floats:
    """The word model's scores, as if each document's counts had length 1."""
    lengths = np.sqrt(features.dampened(bags.counts).power(2).sum(axis=1))
    scores: Floats = words.score(bags, language) / np.maximum(lengths, 1)[:, None]
    return scores

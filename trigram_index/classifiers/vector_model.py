"""The category model with word vectors: trained on labels or on descriptions, for any script.

A category is a direction among documents' vectors (see `word_vectors`). Labels give it by ridge
regression. A description gives it as its own vector, less the mean of all descriptions. Where there
are labels, a `CategoryModel` adds what exact words say, such as names that the vectors lack.

The file (see `archive`) has the categories and the numbers of `_Fitted` in its header. It has the
arrays of `WordVectors`, and these:

    directions   by dimension and category
    centres      likewise: the unit vector of its typical document
    words        the `CategoryModel`'s file, if there is one
"""

import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from trigram_index.base.archive import Format, require
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import Float32s, Floats, StrPath
from trigram_index.classifiers import calibration
from trigram_index.classifiers.batch import Documents, by_language
from trigram_index.classifiers.classifier import (
    OWN_LANGUAGE,
    SHARED_WORDS,
    Examples,
    WordClassifier,
    languages_of,
)
from trigram_index.classifiers.predictions import Predictions, softmax
from trigram_index.classifiers.word_model import CategoryModel
from trigram_index.embeddings.pretrained import DEFAULT_MODEL, pretrained_vectors
from trigram_index.embeddings.word_vectors import WordVectors, unit
from trigram_index.features import sparse_rows
from trigram_index.features.bags import Bags, bags_of
from trigram_index.text.words import words_in
from trigram_index.translation.translators import Translator

VECTORS, NO_VECTORS = "vectors", "shared words (no vectors)"
_RIDGE = 3.0
_WORDS_SHARE = 2.5  # of the word model's scores, beside the vectors' at the same scale
_UNCOVERED_SHARE = 0.3  # of the vectors' scores, in a language that they don't cover
_LABELS_IN_A_DESCRIPTION = 10  # It weighs as much as this many labelled texts.
_FOREIGN = "mis"  # ISO 639's code for a language that has none
_FEWEST_TO_CALIBRATE = 20
_DEFAULT_FACTOR = 20.0
_DESCRIBED_FACTOR = 12.0  # Descriptions leave nothing to hold out: this fits news and sentences.
# Held-out folds are in the trained language. In another, scores and cosines are lower.
_FOREIGN_FACTOR, _FOREIGN_MARGIN = 0.8, 0.45
_NOISY_WORDS = 50  # A text of this many distinct words has a vector that is half noise.


class _Fitted(NamedTuple):
    """The defaults serve descriptions, and labels that are too few to hold some out."""

    own_scale: float = 0.0  # of the word model's scores, in a trained language
    foreign_scale: float = 0.0
    own_factor: float = _DESCRIBED_FACTOR  # of scores, before the softmax
    foreign_factor: float = _DESCRIBED_FACTOR
    least_nearness: float = -0.1  # Below this a text is off topic.


class VectorModel(WordClassifier):
    """Categories in any script. `train_model` makes one, given `vectors` or `descriptions`."""

    FORMAT = Format("vector model", 3)
    has_vectors = True

    def __init__(
        self,
        categories: list[str],
        vectors: WordVectors,
        directions: Float32s,
        centres: Float32s,
        words: CategoryModel | None,
        fitted: _Fitted,
    ) -> None:
        self.categories, self.languages = categories, words.languages if words else []
        self._vectors, self._directions, self._centres = vectors, directions, centres
        self._words, self._fitted = words, fitted
        self._labelled = np.searchsorted(categories, words.categories if words else [])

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
        described = _checked(descriptions or {})
        examples = Examples.of(texts, categories, languages, described)
        strings, names = examples.texts, examples.categories
        if translators and np.count_nonzero(examples.members.any(axis=0)) < 2:
            raise TrigramError("translators need labelled texts of two categories or more")
        if not isinstance(vectors, WordVectors):
            vectors = pretrained_vectors(vectors)

        centres = _described(vectors, names, described)
        if not strings:
            return cls(names, vectors, _contrasted(centres), centres, None, _Fitted())
        bags = bags_of(words_in(strings))
        model = cls._fit(vectors, centres, examples, bags, translators)
        if len(strings) >= _FEWEST_TO_CALIBRATE:
            model._calibrate(centres, examples, bags)
        return model

    @classmethod
    def _fit(
        cls,
        vectors: WordVectors,
        described: Float32s,
        examples: Examples,
        bags: Bags,
        translators: Sequence[Translator] = (),
    ) -> Self:
        texts, languages, names, members = examples
        points, sizes = _embedded(vectors, bags, languages), members.sum(axis=0)
        trust = sizes / np.maximum(sizes + _LABELS_IN_A_DESCRIPTION * described.any(axis=0), 1e-9)
        learnt = _ridge(points, members)
        # Descriptions' directions have length 1, so these get that length on average.
        learnt /= max(np.linalg.norm(learnt, axis=0)[sizes > 0].mean(), 1e-9)
        directions = trust * learnt + (1 - trust) * _contrasted(described)
        centres = unit((trust * unit(members.T @ points).T + (1 - trust) * described).T).T
        if np.count_nonzero(sizes) < 2:
            return cls(names, vectors, directions, centres, None, _Fitted())
        labels = [[names[number] for number in row.nonzero()[0]] for row in members]
        words = CategoryModel.train(texts, labels, languages=languages, translators=translators)
        spread = _WORDS_SHARE * trust.mean() * (points @ directions).std()
        by_words = (
            words.score_documents(Documents.in_language(bags, code)).scores
            for code in (UNDETERMINED, _FOREIGN)
        )
        own, foreign = (float(spread / max(_per_length(one, bags).std(), 1e-9)) for one in by_words)
        fitted = _Fitted(own, foreign, _DEFAULT_FACTOR / (1 + _WORDS_SHARE * float(trust.mean())))
        return cls(names, vectors, directions, centres, words, fitted)

    def _calibrate(self, described: Float32s, examples: Examples, bags: Bags) -> None:
        """Fit the softmax's factors, and how near on-topic text is, on held-out folds."""
        scores, by_vectors, nearness, answers = [], [], [], []
        for training, held in calibration.folds(examples.members):
            texts, languages = (
                [column[row] for row in training] for column in (examples.texts, examples.languages)
            )
            part = Examples(tuple(texts), languages, self.categories, examples.members[training])
            model = self._fit(self._vectors, described, part, bags.rows(training))
            held_bags, languages = bags.rows(held), [examples.languages[row] for row in held]
            points = _embedded(self._vectors, held_bags, languages)
            scores.append(model.score_documents(Documents(languages, bags=held_bags)).scores)
            by_vectors.append(points @ model._directions)
            nearness.append(model._nearness(points, held_bags))
            answers.append(examples.members[held])
        own, foreign = (
            calibration.fit_factor(usual * np.concatenate(parts), np.concatenate(answers)) * usual
            for parts, usual in ((scores, self._fitted.own_factor), (by_vectors, _DEFAULT_FACTOR))
        )
        low = float(np.quantile(np.concatenate(nearness), 0.05))
        self._fitted = self._fitted._replace(
            own_factor=own,
            foreign_factor=_FOREIGN_FACTOR * foreign,
            least_nearness=low - _FOREIGN_MARGIN,
        )

    def bridge(self, language: str) -> str:
        by_words = self._words.bridge(language) if self._words else SHARED_WORDS
        code = language_code(language)
        if by_words == OWN_LANGUAGE:
            return by_words
        if code == UNDETERMINED or self._vectors.covers(code):
            return VECTORS if by_words == SHARED_WORDS else f"{VECTORS} and {by_words}"
        return NO_VECTORS if by_words == SHARED_WORDS else by_words

    def embed_documents(self, documents: Documents) -> Float32s:
        return _embedded(self._vectors, documents.bags, documents.languages)

    def score_documents(self, documents: Documents) -> Predictions:
        return documents.score_each_language(self._score, len(self.categories))

    def _score(self, bags: Bags, language: str) -> Predictions:
        points, fitted = self._vectors.embed(bags, language), self._fitted
        scores = (points @ self._directions).astype(np.float64)
        on_topic = self._nearness(points, bags) >= fitted.least_nearness
        if self._words is not None:
            by_words = self._words.score_documents(Documents.in_language(bags, language))
            own = language in self.languages or language == UNDETERMINED
            covered = own or self._vectors.covers(language)
            if not covered:
                scores *= _UNCOVERED_SHARE
                on_topic = by_words.on_topic & by_words.scores.any(axis=1)
            elif own and len(self._labelled) == len(self.categories):
                on_topic &= by_words.on_topic
            elif not own:  # Vectors are weak in some languages, where shared words can vouch.
                on_topic |= by_words.on_topic & by_words.scores.any(axis=1)
            scale = fitted.own_scale if own else fitted.foreign_scale
            scores[:, self._labelled] += scale * _per_length(by_words.scores, bags)
        factor = fitted.own_factor if language in self.languages else fitted.foreign_factor
        return Predictions(scores, softmax(factor * scores), on_topic)

    def _nearness(self, points: Float32s, bags: Bags) -> Floats:
        """The cosine with the nearest category's centre, corrected for a short text's noise."""
        sizes = np.maximum(np.diff(bags.counts.indptr), 1)
        nearness: Floats = (points @ self._centres).max(axis=1) * np.sqrt(1 + _NOISY_WORDS / sizes)
        return nearness

    def to_bytes(self) -> bytes:
        arrays = {**self._vectors.arrays, "directions": self._directions, "centres": self._centres}
        if self._words is not None:
            arrays["words"] = np.frombuffer(self._words.to_bytes(), np.uint8)
        return self.FORMAT.pack({"categories": self.categories, "fitted": self._fitted}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "vector model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            vectors, directions, centres = (
                WordVectors(arrays),
                arrays["directions"],
                arrays["centres"],
            )
            names, words = header["categories"], None
            require(
                directions.shape == centres.shape == (vectors.dimensions, len(names)), "directions"
            )
            require(names == sorted(names), "categories")
            if "words" in arrays:
                words = CategoryModel.from_bytes(arrays["words"].tobytes(), name)
                require(set(words.categories) <= set(names), "categories")
            return cls(
                names, vectors, directions, centres, words, _Fitted(*map(float, header["fitted"]))
            )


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


def _described(vectors: WordVectors, names: list[str], descriptions: dict[str, str]) -> Float32s:
    """The descriptions' vectors by dimension and category, with zeros where there is none."""
    described = np.zeros((vectors.dimensions, len(names)), np.float32)
    if descriptions:
        texts = list(descriptions.values())
        points = _embedded(vectors, bags_of(words_in(texts)), languages_of(texts, None))
        for name, point in zip(descriptions, points, strict=True):
            if not point.any():
                raise TrigramError(f"the vectors know no word in the description of {name!r}")
        described[:, np.searchsorted(names, list(descriptions))] = points.T
    return described


def _contrasted(described: Float32s) -> Float32s:
    """Each description's vector less the mean of all, at length 1."""
    centred = (described - described.mean(axis=1, keepdims=True)) * described.any(axis=0)
    return unit(centred.T).T


def _ridge(points: Float32s, members: Float32s) -> Float32s:
    """Ridge regression, with each labelled category weighed the same."""
    sizes = members.sum(axis=0)
    importance = members @ (len(members) / np.count_nonzero(sizes) / np.maximum(sizes, 1e-9))
    weighted = points.T * importance
    targets = members - (sizes > 0) / np.float32(max(int(np.count_nonzero(sizes)), 2))
    gram = weighted @ points + _RIDGE * np.eye(points.shape[1])
    return np.linalg.solve(gram, weighted @ targets).astype(np.float32)


def _per_length(scores: Floats, bags: Bags) -> Floats:
    """The word model's scores, as if each document's counts had length 1."""
    squares = sparse_rows.dampened(bags.counts)
    squares.data **= 2  # SciPy's `power` would sort the indices, which the bags share.
    lengths = np.sqrt(squares @ np.ones(len(bags.words), np.float32))
    scaled: Floats = scores / np.maximum(lengths, 1)[:, None]
    return scaled

"""What every category model does."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np

from trigram_index.base.archive import Format, Saved
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.parallel import batched
from trigram_index.base.types import Array
from trigram_index.categories.bags import Bags, bags_of
from trigram_index.language.detector import default_identifier, detect_many
from trigram_index.text.scan import Scan, as_texts, lengths, scan_batches
from trigram_index.text.words import Numbering, Words

OWN_LANGUAGE, SHARED_WORDS = "own language", "shared words"
# A few misjudged training documents must not make their language count as a trained one.
_LEAST_LANGUAGE_SHARE, _ENOUGH_FOR_EACH_CATEGORY = 0.15, 10
# Each distinct word is scored once in this many.
BATCH_CHARACTERS = 1 << 22


class Classifier(Saved):
    """Gives a document one of `categories`, or none if they share no evidence.

    Its scores go by document and category, and a document without evidence has only zeros.
    """

    FORMAT: ClassVar[Format]
    categories: list[str]
    languages: list[str]  # that it was trained in

    def bridge(self, language: str) -> str:
        """How a language's words reach the model."""
        return OWN_LANGUAGE if language_code(language) in self.languages else SHARED_WORDS

    def classify(self, text: str, language: str | None = None) -> str | None:
        return self.classify_many([text], [language])[0]

    def classify_many(
        self, texts: Iterable[str], languages: Sequence[str | None] | None = None
    ) -> list[str | None]:
        """Languages that are not given are detected."""
        strings = as_texts(texts)
        given = per_text(languages, strings)
        answers: list[str | None] = []
        for batch in batched(strings, lambda text: lengths([text])[0], BATCH_CHARACTERS):
            reading = Reading(self)
            for scanned in scan_batches(batch):
                done = len(answers) + len(reading.languages)
                found = default_identifier().detect_scanned(scanned)
                codes = [given[done + n] or one.language for n, one in enumerate(found)]
                reading.add(scanned, np.arange(scanned.size + 1), codes)
            answers += reading.choices()
        return answers

    def choose(self, scores: Array) -> list[str | None]:
        best = np.where(scores.any(axis=1), scores.argmax(axis=1), -1)
        names: list[str | None] = [*self.categories, None]
        return [names[number] for number in best.tolist()]


class WordClassifier(Classifier):
    @abstractmethod
    def score(self, bags: Bags, language: str) -> Array: ...


class TrigramClassifier(Classifier):
    @abstractmethod
    def score_scanned(self, scanned: Scan) -> Array: ...


class Reading:
    """What a model and an index need from a run of scans, kept as each goes by."""

    def __init__(self, model: Classifier | None, keep_words: bool = False) -> None:
        self._keeps_words = keep_words or isinstance(model, WordClassifier)
        self.languages: list[str] = []
        self._model = model
        self._numbering = Numbering()
        self._sizes: list[Array] = []
        self._scores: list[Array] = []

    def add(self, scanned: Scan, bounds: Array, languages: list[str]) -> None:
        """The texts from each bound to the next are one document."""
        if self._keeps_words:
            self._numbering.add(scanned)
        self._sizes.append(np.diff(bounds))
        self.languages += languages
        if isinstance(self._model, TrigramClassifier):
            self._scores.append(self._model.score_scanned(scanned.grouped(bounds)))

    @cached_property
    def words(self) -> Words:
        return self._numbering.words()

    def bags(self) -> Bags:
        return bags_of(self.words, np.cumsum(np.concatenate([[0], *self._sizes])))

    def choices(self) -> list[str | None]:
        if self._model is None:
            return [None] * len(self.languages)
        if not isinstance(self._model, WordClassifier):
            return self._model.choose(np.concatenate(self._scores))
        bags, groups = self.bags(), by_language(self.languages)
        scores = np.zeros((len(self.languages), len(self._model.categories)))
        for language, rows in groups.items():
            scores[rows] = self._model.score(bags.rows(rows) if len(groups) > 1 else bags, language)
        return self._model.choose(scores)


class Examples(NamedTuple):
    """Checked training data."""

    texts: tuple[str, ...]
    languages: list[str]
    categories: list[str]
    members: Array  # by text and category: its share, so that each text's sum to 1

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        languages: str | Sequence[str | None] | None,
    ) -> "Examples":
        strings = as_texts(texts)
        labels = [category_names(own) for own in categories]
        if len(labels) != len(strings):
            raise TrigramError(f"there are {len(strings)} texts but {len(labels)} categories")
        if not all(labels):
            raise TrigramError(f"training text {labels.index([]) + 1} has no category")
        names = sorted(set(chain.from_iterable(labels)))
        if len(names) < 2:
            raise TrigramError(f"training needs at least two categories, and has {names or 'none'}")
        numbers = {name: number for number, name in enumerate(names)}
        members = np.zeros((len(strings), len(names)), np.float32)
        for row, own in zip(members, labels, strict=True):
            row[[numbers[name] for name in own]] = 1 / len(own)
        return cls(strings, languages_of(strings, languages), names, members)

    def trained_languages(self) -> list[str]:
        counts = Counter(code for code in self.languages if code != UNDETERMINED)
        enough = min(
            _LEAST_LANGUAGE_SHARE * len(self.texts),
            _ENOUGH_FOR_EACH_CATEGORY * len(self.categories),
        )
        return sorted(code for code, count in counts.items() if count >= enough)


def per_text(
    languages: str | Sequence[str | None] | None, texts: Sequence[str]
) -> list[str | None]:
    if languages is None or isinstance(languages, str):
        languages = [languages] * len(texts)
    if len(languages) != len(texts):
        raise TrigramError(f"there are {len(texts)} texts but {len(languages)} languages")
    return [language_code(code) if code else None for code in languages]


def languages_of(texts: Sequence[str], languages: str | Sequence[str | None] | None) -> list[str]:
    pairs = zip(per_text(languages, texts), detect_many(texts), strict=True)
    return [given or found.language for given, found in pairs]


def by_language(languages: Sequence[str]) -> dict[str, Array]:
    rows: dict[str, list[int]] = {}
    for row, language in enumerate(languages):
        rows.setdefault(language, []).append(row)
    return {language: np.array(own) for language, own in rows.items()}

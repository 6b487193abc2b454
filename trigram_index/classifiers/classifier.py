"""What every category model does."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trigram_index.base.archive import Extensible
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.parallel import batched
from trigram_index.base.types import Bools, Float32s, Floats, Integers
from trigram_index.classifiers.batch import DocumentBatch
from trigram_index.classifiers.judgement import Choices, Judged, check_category_confidence
from trigram_index.features.bags import Bags, bags_of, csr
from trigram_index.language.detector import default_identifier, detect_many
from trigram_index.language.identifier import texts_of
from trigram_index.text.scan import Scan, as_texts, lengths, scan_batches
from trigram_index.text.words import words_in

OWN_LANGUAGE, SHARED_WORDS = "own language", "shared words"
# A few misjudged training documents must not make their language count as a trained one.
_LEAST_LANGUAGE_SHARE, _ENOUGH_FOR_EACH_CATEGORY = 0.15, 10
# Characters in a batch. A larger one saves time, since each distinct word is scored once in it.
BATCH_CHARACTERS = 1 << 22
_WEIGHTY_WORDS = 8
MOST_CATEGORIES = 2_000
MOST_MEMBERSHIPS = 50_000_000  # training texts times categories


class Classifier(Extensible):
    """The interface of category models. A model gives a document one of `categories`, or none.

    A subclass sets `categories` and writes `score_texts`. To be saved, or kept in an index, it
    also writes `to_bytes` and `from_bytes`. `languages` are those that it was trained in, which
    the job leaves alone by default.
    """

    categories: list[str]
    languages: Sequence[str] = ()
    reads_words: ClassVar[bool] = False  # whether `score_words` is called, or `score_scan`

    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> ArrayLike:
        """A row for each text and a column for each category. The highest score wins.

        A row of zeros means that there is no evidence, and gives no category.
        """
        if type(self).classify_many is Classifier.classify_many:
            raise TypeError(f"{type(self).__name__} must define score_texts")
        labels = self.classify_many(texts, languages)
        if unknown := set(labels) - {*self.categories, None}:
            raise TrigramError(f"{unknown.pop()!r} is not in {type(self).__name__}.categories")
        return [[label == name for name in self.categories] for label in labels]

    def score_scan(self, scanned: Scan, languages: Sequence[str]) -> Floats:
        """`score_texts` for a scan's texts. A model of trigrams overrides this."""
        shape = scanned.size, len(self.categories)
        if not scanned.size:
            return np.zeros(shape)
        scores = np.asarray(self.score_texts(texts_of(scanned), languages), np.float64)
        if scores.shape != shape or np.isnan(scores).any():
            raise TrigramError(
                f"{type(self).__name__}.score_texts must give a number for each text and category: "
                f"the shape {shape} with no NaN, and it gave {scores.shape}"
            )
        return scores

    def score_words(self, bags: Bags, languages: Sequence[str]) -> Floats:
        """The same scores from word counts, for a model that `reads_words`."""
        raise NotImplementedError

    def needs_words(self, languages: Sequence[str]) -> bool:
        """Whether documents in these languages need `judge_words`, or `judge_scan` will do."""
        return self.reads_words

    def judge_scan(self, scanned: Scan, bounds: Integers, languages: Sequence[str]) -> Judged:
        """`judge_words` from a scan, whose texts from each bound to the next are one document."""
        return Judged.of(self.score_scan(scanned.grouped(bounds), languages))

    def judge_words(self, bags: Bags, languages: Sequence[str]) -> Judged:
        """`score_words`, with each category's probability and which documents are on topic."""
        return Judged.of(self.score_words(bags, languages))

    def weighty_words(self, text: str, language: str, category: str) -> list[tuple[str, float]]:
        """The words that weighed most for a category, and by how much. Empty if it can't say."""
        return []

    def prior_scores(self, bags: Bags, language: str) -> Floats | None:
        """Scores for self-training to start from, given the word counts that an index keeps.

        With None, it starts from the category that each document was given.
        """
        return None

    def embed_words(self, bags: Bags, language: str) -> Float32s | None:
        """Documents as unit vectors that are aligned across languages, if it has word vectors."""
        return None

    def bridge(self, language: str) -> str:
        """How a language's words reach the model."""
        return OWN_LANGUAGE if language_code(language) in self.languages else SHARED_WORDS

    def classify(
        self,
        text: str,
        language: str | None = None,
        *,
        min_category_confidence: float | None = None,
    ) -> str | None:
        """One text's category, or None. Its language is detected unless it is given.

        A text that is far from every category gets none, nor does one whose confidence is below
        `min_category_confidence`. With 0, any text with some evidence gets the best guess.
        """
        least = min_category_confidence
        if least is None:  # A subclass's `classify_many` need not take the option.
            return self.classify_many([text], [language])[0]
        return self.classify_many([text], [language], min_category_confidence=least)[0]

    def classify_many(
        self,
        texts: Iterable[str],
        languages: Sequence[str | None] | None = None,
        *,
        min_category_confidence: float | None = None,
    ) -> list[str | None]:
        """`classify` for each text. Languages that are not given are detected."""
        check_category_confidence(min_category_confidence)
        strings = as_texts(texts)
        given = per_text(languages, strings)
        answers: list[str | None] = []
        for run in batched(strings, lambda text: lengths([text])[0], BATCH_CHARACTERS):
            batch = DocumentBatch(self, min_category_confidence=min_category_confidence)
            for scanned in scan_batches(run):
                done = len(answers) + len(batch.languages)
                detections = default_identifier().detect_scanned(scanned)
                codes = [given[done + n] or one.language for n, one in enumerate(detections)]
                batch.add(scanned, np.arange(scanned.size + 1), codes)
            answers += batch.classify().categories
        return answers

    def decide(self, judged: Judged, min_category_confidence: float | None = None) -> Choices:
        """The categories that are given, and the confidence in each."""
        accepted = judged.accepted(min_category_confidence)
        names = self.choose(np.where(accepted[:, None], judged.scores, 0))
        confidences = judged.probabilities.max(axis=1).astype(object)
        confidences[~accepted] = None
        return Choices(names, confidences.tolist())

    def choose(self, scores: Floats) -> list[str | None]:
        """The best category in each row of scores, or None for a row of zeros."""
        best = np.where(scores.any(axis=1), scores.argmax(axis=1), -1)
        names: list[str | None] = [*self.categories, None]
        return [names[number] for number in best.tolist()]


class WordClassifier(Classifier):
    """A model of word counts. It reads the words that the indexer has numbered already."""

    reads_words = True

    @abstractmethod
    def score(self, bags: Bags, language: str) -> Floats:
        """Scores by document and category, for documents in one language."""

    def score_words(self, bags: Bags, languages: Sequence[str]) -> Floats:
        groups = by_language(languages)
        scores = np.zeros((len(languages), len(self.categories)))
        for language, rows in groups.items():
            scores[rows] = self.score(bags.rows(rows) if len(groups) > 1 else bags, language)
        return scores

    def calibrate(self, scores: Floats, bags: Bags, language: str) -> Floats:
        """The probabilities that `score`'s result stands for."""
        return Judged.of(scores).probabilities

    def familiar(self, bags: Bags, language: str) -> Bools:
        """Which documents are near enough to some category to be given one."""
        return np.ones(bags.counts.shape[0], bool)

    def judge(self, bags: Bags, language: str) -> Judged:
        """`score`, `calibrate` and `familiar`. Override this if they share their work."""
        scores = self.score(bags, language)
        return Judged(scores, self.calibrate(scores, bags, language), self.familiar(bags, language))

    def judge_words(self, bags: Bags, languages: Sequence[str]) -> Judged:
        if len(set(languages)) == 1:
            return self.judge(bags, languages[0])
        shape = len(languages), len(self.categories)
        judged = Judged(np.zeros(shape), np.zeros(shape), np.zeros(len(languages), bool))
        for language, rows in by_language(languages).items():
            for whole, part in zip(judged, self.judge(bags.rows(rows), language), strict=True):
                whole[rows] = part
        return judged

    def word_scores(self, bags: Bags, language: str) -> Floats:
        """By word and category: what each word adds to the scores of the bags' one document."""
        counts = bags.counts
        alone = csr(counts.data, counts.indices, np.arange(counts.nnz + 1), len(bags.words))
        scores = np.zeros((len(bags.words), len(self.categories)))
        scores[counts.indices] = self.score(Bags(bags.words, alone), language)
        return scores

    def weighty_words(self, text: str, language: str, category: str) -> list[tuple[str, float]]:
        if category not in self.categories:
            raise TrigramError(f"{category!r} is not one of the model's categories")
        words = words_in([text])
        bags = bags_of(words)
        scores = self.word_scores(bags, language_code(language))
        weights = scores[:, self.categories.index(category)] - scores.mean(axis=1)
        spellings = dict(zip(reversed(words.folded), reversed(words.spelt), strict=True))
        return [
            (spellings.get(bags.words[word], bags.words[word]), float(weights[word]))
            for word in np.argsort(-weights, kind="stable")[:_WEIGHTY_WORDS]
            if weights[word] > 0
        ]


class Examples(NamedTuple):
    """Checked training data."""

    texts: tuple[str, ...]
    languages: list[str]
    categories: list[str]
    members: Float32s  # by text and category: its share, so that each text's sum to 1

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        languages: str | Sequence[str | None] | None,
    ) -> "Examples":
        strings = as_texts(texts)
        labels = [category_names(text_labels) for text_labels in categories]
        if len(labels) != len(strings):
            raise TrigramError(f"there are {len(strings)} texts but {len(labels)} categories")
        if not all(labels):
            raise TrigramError(f"training text {labels.index([]) + 1} has no category")
        names = sorted(set(chain.from_iterable(labels)))
        if len(names) < 2:
            raise TrigramError(f"training needs at least two categories, and has {names or 'none'}")
        check_training_size(len(strings), len(names))
        numbers = {name: number for number, name in enumerate(names)}
        members = np.zeros((len(strings), len(names)), np.float32)
        for row, text_labels in zip(members, labels, strict=True):
            row[[numbers[name] for name in text_labels]] = 1 / len(text_labels)
        return cls(strings, languages_of(strings, languages), names, members)

    def trained_languages(self) -> list[str]:
        counts = Counter(code for code in self.languages if code != UNDETERMINED)
        enough = min(
            _LEAST_LANGUAGE_SHARE * len(self.texts),
            _ENOUGH_FOR_EACH_CATEGORY * len(self.categories),
        )
        return sorted(code for code, count in counts.items() if count >= enough)


def check_training_size(texts: int, categories: int) -> None:
    if categories > MOST_CATEGORIES or categories * texts > MOST_MEMBERSHIPS:
        raise TrigramError(
            f"training takes at most {MOST_CATEGORIES:,} categories, and {MOST_MEMBERSHIPS:,} "
            f"texts times categories, and has {categories:,} in {texts:,} texts; "
            "merge or drop rare categories"
        )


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
    return [given or detection.language for given, detection in pairs]


def by_language(languages: Sequence[str]) -> dict[str, Integers]:
    rows: dict[str, list[int]] = {}
    for row, language in enumerate(languages):
        rows.setdefault(language, []).append(row)
    return {language: np.array(group) for language, group in rows.items()}

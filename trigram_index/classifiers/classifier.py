"""What every category model does."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trigram_index.base.archive import Extensible
from trigram_index.base.document import category_names, commonest_spellings, texts_of_column
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.parallel import batched
from trigram_index.base.types import Bools, Float32s, Floats
from trigram_index.classifiers.batch import DocumentBatch, Documents, Languages, by_language
from trigram_index.classifiers.descriptions import checked_descriptions
from trigram_index.classifiers.predictions import Predictions, check_category_confidence
from trigram_index.embeddings.encoder import Encoder, EncoderSource, TextEncoder
from trigram_index.embeddings.word_vectors import WordVectors, unit
from trigram_index.features.bags import bags_of
from trigram_index.language.detector import default_identifier, detect_many
from trigram_index.text.scan import Scan, as_texts, lengths, scan_batches, texts_of
from trigram_index.text.words import words_in

# What `bridge` gives, besides translators' names.
OWN_LANGUAGE, SHARED_WORDS, VECTORS, ENCODER = "own language", "shared words", "vectors", "encoder"
# A few training documents with a wrongly detected language must not make it a trained one.
_LEAST_LANGUAGE_SHARE, _ENOUGH_FOR_EACH_CATEGORY = 0.15, 10
# Characters in a batch. A larger one saves time, since each distinct word is scored once in it.
BATCH_CHARACTERS = 1 << 22
_WEIGHTY_WORDS, _SURE_LANGUAGE = 8, 0.95
MOST_CATEGORIES = 2_000
MOST_MEMBERSHIPS = 50_000_000  # training texts times categories


class Classifier(Extensible):
    """The interface of category models. A model gives a document one of `categories`, or none.

    A subclass sets `categories` and writes `score_texts`. To be saved, or kept in an index, it
    also writes `to_bytes` and `from_bytes`. `languages` are those that it was trained in, which
    reclassification leaves alone by default.
    """

    categories: list[str]
    languages: Sequence[str] = ()
    # A model with a threshold gives every category whose probability reaches it, and not the best.
    threshold: float | None = None
    labels_per_text: float = 1.0  # in its training texts
    topics: Mapping[str, str] = {}  # if it found its own categories, the words for each
    vectors: WordVectors | None = None
    text_encoder: TextEncoder | None = None
    reads_words: ClassVar[bool] = False  # whether it has `score_documents`
    # Whether reclassification starts from those scores, or only from its categories.
    gives_priors: ClassVar[bool] = False

    @property
    def several_labels(self) -> bool:
        return self.threshold is not None

    def use_encoder(self, encoder: EncoderSource) -> None:
        """If it needs an encoder, take it from here, such as an index's copy, and fetch none."""
        self.text_encoder = self.text_encoder and replace(self.text_encoder, given=encoder)

    @abstractmethod
    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> ArrayLike:
        """A row for each text and a column for each category. The highest score wins.

        A row of zeros means that there is no evidence, and gives no category.
        """

    def score_scanned(self, scanned: Scan, languages: Sequence[str]) -> Predictions:
        """`score_texts`, with each category's probability."""
        shape = len(languages), len(self.categories)
        texts = [text.strip() for text in texts_of(scanned)]
        scores = np.asarray(self.score_texts(texts, languages), np.float64)
        if scores.shape != shape or np.isnan(scores).any():
            raise TrigramError(
                f"{type(self).__name__}.score_texts must give a number for each text and category: "
                f"the shape {shape} with no NaN, and it gave {scores.shape}"
            )
        return Predictions.of(scores)

    def score_documents(self, documents: Documents) -> Predictions:
        raise NotImplementedError

    def points(self, documents: Documents) -> dict[str, Float32s]:
        """The unit vectors that it has for some documents, which are aligned across languages."""
        points = {}
        if self.vectors is not None:
            points[VECTORS] = np.zeros((len(documents.languages), self.vectors.dimensions), "f")
            for code, rows in by_language(documents.languages).items():
                bags = bags_of(documents.words.take(rows))
                points[VECTORS][rows] = self.vectors.embed(bags, code)
        if documents.encodings is not None:
            points[ENCODER] = unit(documents.encodings.astype(np.float32))
        return points

    def weighty_words(self, text: str, language: str, category: str) -> list[tuple[str, float]]:
        """The words that weighed most for a category, and by how much. Empty if it can't say."""
        return []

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
        """One text's best category, or None. Its language is detected unless it is given.

        A text that is far from every category gets none, nor does one whose confidence is below
        `min_category_confidence`. With 0, any text with some evidence gets the best guess.
        """
        [batch] = self.batches([text], [language], min_category_confidence)
        return next(iter(batch.classify()[0]), None)

    def classify_many(
        self,
        texts: Iterable[str],
        languages: Sequence[str | None] | None = None,
        *,
        min_category_confidence: float | None = None,
    ) -> list[str | None]:
        """`classify` for each text. Languages that are not given are detected."""
        batches = self.batches(texts_of_column(texts), languages, min_category_confidence)
        return [next(iter(labels), None) for batch in batches for labels in batch.classify()]

    def batches(
        self,
        texts: Iterable[str],
        languages: Languages,
        least: float | None,
        keep_words: bool = False,
    ) -> Iterator[DocumentBatch]:
        """Runs of the texts, ready to be classified."""
        check_category_confidence(least)
        strings = as_texts(texts)
        given = iter(per_text(languages, strings))
        for run in batched(strings, lambda text: lengths([text])[0], BATCH_CHARACTERS):
            batch = DocumentBatch(self, keep_words, least)
            for scanned in scan_batches(run):
                detections = default_identifier().detect_scanned(scanned)
                codes = [next(given) or one.language for one in detections]
                batch.add(scanned, np.arange(scanned.size + 1), codes)
            yield batch

    def __reduce__(self) -> tuple[object, ...]:
        """A worker fetches the encoder as this process did, or is sent the one that was given."""
        if self.text_encoder is None or self.text_encoder.given is None:
            return super().__reduce__()
        given = partial(Encoder, bytes(self.text_encoder.load().data))
        return *super().__reduce__(), {"text_encoder": replace(self.text_encoder, given=given)}


class WordClassifier(Classifier):
    """A model of word counts. A subclass writes `_score`, for one language, and gets the rest."""

    reads_words = gives_priors = True

    @abstractmethod
    def _score(self, documents: Documents, language: str) -> Predictions: ...

    def score_documents(self, documents: Documents) -> Predictions:
        if len(set(documents.languages)) == 1:
            return self._score(documents, documents.languages[0])
        shape = len(documents.languages), len(self.categories)
        predictions = Predictions(np.empty(shape), np.empty(shape), np.empty(shape[0], bool))
        for code, rows in by_language(documents.languages).items():
            own = self._score(documents.take(rows), code)
            for whole, part in zip(predictions, own, strict=True):
                whole[rows] = part
        return predictions

    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> Floats:
        runs = [self.score_documents(one.documents) for one in self.batches(texts, languages, None)]
        return np.concatenate([np.empty((0, len(self.categories))), *(one.scores for one in runs)])

    def bridge(self, language: str) -> str:
        if (code := language_code(language)) in self.languages:
            return OWN_LANGUAGE
        names = self._translators(code)
        if self.vectors and (code == UNDETERMINED or self.vectors.covers(code)):
            names = [VECTORS, *names]
        bridge = " and ".join(names) or SHARED_WORDS + (" (no vectors)" if self.vectors else "")
        is_encoded = self.text_encoder and self.text_encoder.knows(code)
        return f"{ENCODER}, {bridge}" if is_encoded else bridge

    def _translators(self, language: str) -> list[str]:
        return []

    def weighty_words(self, text: str, language: str, category: str) -> list[tuple[str, float]]:
        if category not in self.categories:
            raise TrigramError(f"{category!r} is not one of the model's categories")
        words = words_in([text])
        if not (bags := bags_of(words)).words:
            return []
        each_word = Documents([language_code(language)] * len(bags.words), words_in(bags.words))
        scores, _, on_topic = self.score_documents(each_word)
        weights = scores[:, self.categories.index(category)] - scores.mean(axis=1)
        weights *= (1 + np.log(bags.counts.toarray()[0])) * (on_topic | ~on_topic.any())
        spellings = dict(zip(reversed(words.folded), reversed(words.spelt), strict=True))
        heaviest = np.argsort(-weights, kind="stable")[:_WEIGHTY_WORDS]
        found = {bags.words[n]: float(weights[n]) for n in heaviest if weights[n] > 0}
        # A pair of unspaced letters is spelt as each of them is.
        spelt = (spellings.get(one) or "".join(map(spellings.__getitem__, one)) for one in found)
        return list(zip(spelt, found.values(), strict=True))


class Examples(NamedTuple):
    """Checked training data."""

    texts: Sequence[str]
    languages: list[str]
    categories: list[str]
    members: Float32s  # by text and category: its share, so that each text's sum to 1 or 0
    described: Bools  # by text: whether it is a category's description

    @classmethod
    def of(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        languages: Languages,
        descriptions: Mapping[str, str] = {},
    ) -> "Examples":
        """An empty list is a text with no category, but only if some text has several."""
        strings, given = as_texts(texts), list(categories)
        if len(given) != len(strings):
            raise TrigramError(f"there are {len(strings)} texts but {len(given)} categories")
        described = checked_descriptions(descriptions)
        labels = [*map(category_names, given), *([name] for name in described)]
        spellings = commonest_spellings(chain(*labels))
        labels = [list(dict.fromkeys(map(spellings.__getitem__, own))) for own in labels]
        several = any(len(own) > 1 for own in labels)
        for number, (own, cell) in enumerate(zip(labels, given, strict=False)):
            if not own and not (several and isinstance(cell, list | tuple | set | frozenset)):
                raise TrigramError(f"training text {number + 1} has no category")
        names = sorted(set(spellings.values()))
        if len(names) < 2:
            raise TrigramError(f"training needs at least two categories, and has {names or 'none'}")
        if len(names) > MOST_CATEGORIES or len(names) * len(strings) > MOST_MEMBERSHIPS:
            raise TrigramError(
                f"training takes at most {MOST_CATEGORIES:,} categories, and {MOST_MEMBERSHIPS:,} "
                f"texts times categories, and has {len(names):,} in {len(strings):,} texts; "
                "merge or drop rare categories"
            )
        numbers = {name: number for number, name in enumerate(names)}
        members = np.zeros((len(labels), len(names)), np.float32)
        for row, own in zip(members, labels, strict=True):
            row[[numbers[name] for name in own]] = 1 / max(len(own), 1)
        codes = languages_of(strings, languages) + _description_languages([*described.values()])
        is_description = np.arange(len(labels)) >= len(strings)
        return cls([*strings, *described.values()], codes, names, members, is_description)

    def distinct(self) -> "Examples":
        """By language, and without repeated rows, which a held-out fold would have seen."""
        rows = {(text, self.members[n].tobytes()): n for n, text in enumerate(self.texts)}
        kept = sorted(rows.values(), key=self.languages.__getitem__)
        texts, languages = ([column[n] for n in kept] for column in self[:2])
        return Examples(texts, languages, self.categories, self.members[kept], self.described[kept])

    def trained_languages(self) -> list[str]:
        labelled = compress(self.languages, ~self.described)
        counts = Counter(code for code in labelled if code != UNDETERMINED)
        share = _LEAST_LANGUAGE_SHARE * len(self.texts)
        enough = min(share, _ENOUGH_FOR_EACH_CATEGORY * len(self.categories))
        return sorted(code for code, count in counts.items() if count >= enough)


def _description_languages(texts: list[str]) -> list[str]:
    """A few words seldom show their language, so that of them all is taken unless one is sure."""
    *each, together = detect_many([*texts, "\n".join(texts)])
    return [(one if one.confidence > _SURE_LANGUAGE else together).language for one in each]


def per_text(languages: Languages, texts: Sequence[str]) -> list[str | None]:
    if languages is None or isinstance(languages, str):
        languages = [languages] * len(texts)
    if len(languages) != len(texts):
        raise TrigramError(f"there are {len(texts)} texts but {len(languages)} languages")
    return [language_code(code) if code else None for code in languages]


def languages_of(texts: Sequence[str], languages: Languages) -> list[str]:
    given = per_text(languages, texts)
    detected = iter(detect_many([texts[n] for n, code in enumerate(given) if not code]))
    return [code or next(detected).language for code in given]

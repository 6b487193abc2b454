"""What every category model does."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from trigram_index.base.archive import Extensible
from trigram_index.base.columns import texts_of_column
from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.parallel import batched
from trigram_index.base.types import AnyArray, Float32s, Floats
from trigram_index.classifiers.batch import DocumentBatch, Documents
from trigram_index.classifiers.predictions import Predictions, check_category_confidence
from trigram_index.features.bags import Bags, bags_of, csr
from trigram_index.language.detector import default_identifier, detect, detect_many
from trigram_index.text.scan import as_texts, lengths, scan_batches, scan_briefly, texts_of
from trigram_index.text.words import words_in

if TYPE_CHECKING:
    from trigram_index.embeddings.encoder import Encoder

OWN_LANGUAGE, SHARED_WORDS = "own language", "shared words"
# A few training documents with a wrongly detected language must not make it a trained one.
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
    reclassification leaves alone by default.

    Tagging, indexing and reclassification all score through `score_documents`.
    """

    categories: list[str]
    languages: Sequence[str] = ()
    several_labels: bool = False  # whether a document gets any number of them, and not one
    reads_words: ClassVar[bool] = False  # whether it can score word counts, which an index keeps
    # Whether reclassification starts from its scores of word counts, or only from its categories.
    gives_priors: ClassVar[bool] = False
    has_vectors: ClassVar[bool] = False  # whether it has `embed_documents`
    encoded_dimensions: int = 0  # the bytes in a row from `encode`; 0 without an encoder

    @property
    def encoder(self) -> "Encoder | None":
        """The pretrained encoder that it runs on texts, if any. It is loaded at first use."""
        return None

    def encode(self, texts: Sequence[str], languages: Sequence[str]) -> AnyArray:
        """The encoder's vector for each text, as int8. It is zeros in a language that it lacks."""
        return np.zeros((len(texts), 0), np.int8)

    @abstractmethod
    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> ArrayLike:
        """A row for each text and a column for each category. The highest score wins.

        A row of zeros means that there is no evidence, and gives no category.
        """

    def score_documents(self, documents: Documents) -> Predictions:
        """`score_texts`, with each category's probability and which documents are on topic."""
        shape = len(documents.languages), len(self.categories)
        texts = [text.strip() for text in texts_of(documents.texts)]
        scores = np.asarray(self.score_texts(texts, documents.languages), np.float64)
        if scores.shape != shape or np.isnan(scores).any():
            raise TrigramError(
                f"{type(self).__name__}.score_texts must give a number for each text and category: "
                f"the shape {shape} with no NaN, and it gave {scores.shape}"
            )
        return Predictions.of(scores)

    def needs_words(self, languages: Sequence[str]) -> bool:
        """Whether a batch in these languages must be scored from word counts, not scan by scan."""
        return self.reads_words

    def embed_documents(self, documents: Documents) -> Float32s:
        """Unit vectors that are aligned across languages, if the model `has_vectors`."""
        raise NotImplementedError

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
        """One text's category, or None. Its language is detected unless it is given.

        A text that is far from every category gets none, nor does one whose confidence is below
        `min_category_confidence`. With 0, any text with some evidence gets the best guess.
        """
        check_category_confidence(min_category_confidence)
        language = language_code(language) if language else detect(text).language
        predictions = self.score_documents(Documents([language], scan_briefly(text)))
        accepted = predictions.accepted(min_category_confidence)[0]
        return self.categories[predictions.scores.argmax()] if accepted else None

    def classify_many(
        self,
        texts: Iterable[str],
        languages: Sequence[str | None] | None = None,
        *,
        min_category_confidence: float | None = None,
    ) -> list[str | None]:
        """`classify` for each text. Languages that are not given are detected."""
        return self.classify_and_encode(texts, languages, min_category_confidence)[0]

    def classify_and_encode(
        self,
        texts: Iterable[str],
        languages: Sequence[str | None] | None,
        min_category_confidence: float | None,
    ) -> tuple[list[str | None], AnyArray | None]:
        """`classify_many`, and the rows that `encode` gave on the way if it has an encoder."""
        check_category_confidence(min_category_confidence)
        strings = as_texts(texts_of_column(texts))
        given = per_text(languages, strings)
        answers: list[str | None] = []
        encodings = []
        for run in batched(strings, lambda text: lengths([text])[0], BATCH_CHARACTERS):
            batch = DocumentBatch(self, min_category_confidence=min_category_confidence)
            for scanned in scan_batches(run):
                done = len(answers) + len(batch.languages)
                detections = default_identifier().detect_scanned(scanned)
                codes = [given[done + n] or one.language for n, one in enumerate(detections)]
                batch.add(scanned, np.arange(scanned.size + 1), codes)
            answers += batch.classify().categories
            if (encoded := batch.encodings) is not None:
                encodings.append(encoded)
        return answers, np.concatenate(encodings) if encodings else None


class WordClassifier(Classifier):
    """A model of word counts. A subclass writes `score_documents`, and gets the rest."""

    reads_words = gives_priors = True

    @abstractmethod
    def score_documents(self, documents: Documents) -> Predictions: ...

    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> Floats:
        strings = as_texts(texts)
        bags = bags_of(words_in(strings))
        return self.score_documents(Documents(languages_of(strings, languages), bags=bags)).scores

    def weighty_words(self, text: str, language: str, category: str) -> list[tuple[str, float]]:
        if category not in self.categories:
            raise TrigramError(f"{category!r} is not one of the model's categories")
        words = words_in([text])
        bags = bags_of(words)
        size = len(bags.words)
        counts = csr(bags.counts.toarray()[0], np.arange(size), np.arange(size + 1), size)
        each_word = Documents.in_language(Bags(bags.words, counts), language_code(language))
        scores = self.score_documents(each_word).scores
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
        described: Iterable[str] = (),
    ) -> "Examples":
        """`described` are further categories, which need no texts."""
        strings = as_texts(texts)
        labels = [category_names(text_labels) for text_labels in categories]
        if len(labels) != len(strings):
            raise TrigramError(f"there are {len(strings)} texts but {len(labels)} categories")
        if not all(labels):
            raise TrigramError(f"training text {labels.index([]) + 1} has no category")
        names = sorted(set(chain(described, *labels)))
        if len(names) < 2:
            raise TrigramError(f"training needs at least two categories, and has {names or 'none'}")
        if len(names) > MOST_CATEGORIES or len(names) * len(strings) > MOST_MEMBERSHIPS:
            raise TrigramError(
                f"training takes at most {MOST_CATEGORIES:,} categories, and {MOST_MEMBERSHIPS:,} "
                f"texts times categories, and has {len(names):,} in {len(strings):,} texts; "
                "merge or drop rare categories"
            )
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


def per_text(
    languages: str | Sequence[str | None] | None, texts: Sequence[str]
) -> list[str | None]:
    if languages is None or isinstance(languages, str):
        languages = [languages] * len(texts)
    if len(languages) != len(texts):
        raise TrigramError(f"there are {len(texts)} texts but {len(languages)} languages")
    return [language_code(code) if code else None for code in languages]


def languages_of(texts: Sequence[str], languages: str | Sequence[str | None] | None) -> list[str]:
    given = per_text(languages, texts)
    detected = iter(
        detect_many([text for text, code in zip(texts, given, strict=True) if not code])
    )
    return [code or next(detected).language for code in given]

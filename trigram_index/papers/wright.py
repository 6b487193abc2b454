"""Wright's generated searches, for languages and for categories, and Ingle's older method.

A program writes the searches, from lists of words or from the commonest trigrams of texts. They run
on the rules' evaluator. It sums the weights of the terms that a document has, and the search with
the greatest sum wins.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain, compress, pairwise
from math import log
from typing import Self

import numpy as np

from trigram_index.base.archive import Format
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import Floats, StrPath
from trigram_index.classifiers.batch import Languages
from trigram_index.classifiers.classifier import Classifier, Examples
from trigram_index.classifiers.predictions import Predictions
from trigram_index.language.common_words import common_word_lists, common_words
from trigram_index.language.identifier import Codes, Detection, Identifier
from trigram_index.rules.optimiser import Frequencies, Optimiser
from trigram_index.rules.rules import Searches
from trigram_index.rules.syntax import Term
from trigram_index.text.scan import Scan, as_texts, scan, scan_batches
from trigram_index.text.stop_words import stop_word_languages, stop_words
from trigram_index.text.words import fold, words_of

LANGUAGE_PROFILE_SIZE, PROFILE_SIZE = 1000, 500  # in trigrams; the second is a category's
_PROFILED_WORDS = 5000
_LEAST_WEIGHT = 0.001
# For Ingle, a language uses a short word if it is among this many of its commonest words.
_COMMONEST = 1500


class ScoredSearches(Searches):
    """Searches of weighted terms, of which the highest-scoring one wins a text.

    >>> searches = ScoredSearches.from_words({"en": ["the", "of"], "fr": ["le", "de"]})
    >>> searches.best_many(["Le port de la ville", "1234"])
    ['fr', None]
    """

    FORMAT = Format("scored search file", 1)

    def __init__(
        self,
        searches: Mapping[str, Sequence[tuple[Term | int, float]]],
        frequencies: Frequencies | None = None,
    ) -> None:
        terms = (term for term, _ in chain(*searches.values()) if isinstance(term, Term))
        optimiser = Optimiser(terms, frequencies or Frequencies.shipped())
        for name, weighted in searches.items():
            if not weighted:
                raise TrigramError(f"there is nothing to make a search of for {name!r}")
            optimiser.add_scored(weighted)
        self._adopt(list(searches), [], optimiser.program())

    @classmethod
    def from_words(
        cls, lists: Mapping[str, Iterable[str]], frequencies: Frequencies | None = None
    ) -> Self:
        """Wright's ad hoc searches. The lists that share a word share its weight of 1."""
        folded = {name: sorted(set(filter(None, fold(words)))) for name, words in lists.items()}
        sharing = Counter(chain.from_iterable(folded.values()))
        weighted = {name: [(Term(one), 1 / sharing[one]) for one in folded[name]] for name in lists}
        return cls(weighted, frequencies)

    @classmethod
    def from_profiles(cls, tables: Mapping[str, Frequencies], size: int) -> Self:
        """Wright's statistical searches: each table's `size` commonest trigrams.

        A trigram weighs more the further it is above its mean over the tables, and each search's
        weights sum to 1.
        """
        if size < 1:
            raise TrigramError(f"a profile needs at least one trigram, not {size}")
        counts = {name: profile.table.ravel().astype(float) for name, profile in tables.items()}
        mean, searches = sum(counts.values(), np.zeros(1)) / max(len(counts), 1), {}
        for name, profile in counts.items():
            top = np.argsort(-profile, kind="stable")[: min(size, np.count_nonzero(profile))]
            weights = np.maximum(np.log(profile[top] / mean[top]), _LEAST_WEIGHT)
            weights /= weights.sum()
            searches[name] = list(zip(top.tolist(), weights.tolist(), strict=True))
        return cls(searches)

    @classmethod
    def from_texts(
        cls, texts: Mapping[str, Iterable[str]], size: int = LANGUAGE_PROFILE_SIZE
    ) -> Self:
        """`from_profiles`, on each one's training texts."""
        tables = {name: Frequencies.count(samples) for name, samples in texts.items()}
        return cls.from_profiles(tables, size)

    def score_scanned(self, scanned: Scan) -> Floats:
        """By text and search."""
        matches, scores = self._evaluate(scanned), np.zeros((scanned.size, len(self)))
        scores[matches.texts, matches.searches] = matches.scores
        return scores

    def best_many(self, texts: Iterable[str]) -> list[str | None]:
        """Each text's winner, or None if no term matched."""
        scores = np.concatenate([self.score_scanned(batch) for batch in scan_batches(texts)])
        return [self.names[row.argmax()] if row.any() else None for row in scores]


class SearchIdentifier(Identifier):
    """Identifies languages by searches that are named for them.

    Its confidence is the winner's share of the best two scores, and is not a probability.
    """

    def __init__(
        self,
        searches: ScoredSearches,
        languages: Codes = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
    ) -> None:
        self.searches, self._codes = searches, [language_code(name) for name in searches.names]
        super().__init__(sorted(set(self._codes)), languages, min_confidence, fallback)
        self._allowed = np.array([code in self.languages for code in self._codes])

    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        scores = self.searches.score_scanned(scanned) * self._allowed
        second, best = np.sort(np.pad(scores, ((0, 0), (1, 0))), axis=1)[:, -2:].T
        detections = [self._unsure] * scanned.size
        for text in np.flatnonzero(best).tolist():
            share = float(best[text] / (best[text] + second[text]))
            detections[text] = self._answer(self._codes[scores[text].argmax()], round(share, 3))
        return detections


@cache
def stop_word_searches() -> ScoredSearches:
    # The first of equal scores wins, and these two have nearly Croatian's function words.
    codes = sorted(stop_word_languages(), key=lambda code: (code in ("bs", "sr"), code))
    return ScoredSearches.from_words({code: stop_words(code) for code in codes})


@cache
def language_profiles(size: int) -> ScoredSearches:
    """From each shipped language's commonest words, weighted by Zipf's law."""
    tables = {}
    for language, names in common_word_lists().items():
        for name, words in zip(names, common_words(language, _PROFILED_WORDS), strict=True):
            tables[name] = Frequencies.count(words, 1 / np.arange(3, 3 + len(words)))
    return ScoredSearches.from_profiles(tables, size)


class ProfileModel(Classifier):
    """Wright's category model: the category whose commonest trigrams best match a document.

    It only sees which trigrams a document has, so it suits pages and not books. Its file (see
    `archive`) names the trained languages, and its one array is a scored search file.
    """

    FORMAT = Format("profile model", 1)

    def __init__(self, searches: ScoredSearches, languages: list[str]) -> None:
        self.searches, self.categories, self.languages = searches, searches.names, languages

    @classmethod
    def train(
        cls,
        texts: Iterable[str],
        categories: Iterable[str | Sequence[str]],
        *,
        languages: Languages = None,
        size: int = PROFILE_SIZE,
    ) -> Self:
        """Make a profile of `size` trigrams from each category's texts."""
        examples = Examples.of(texts, categories, languages)
        members = zip(examples.categories, examples.members.T, strict=True)
        grouped = {name: list(compress(examples.texts, membership)) for name, membership in members}
        return cls(ScoredSearches.from_texts(grouped, size), examples.trained_languages())

    def score_texts(self, texts: Sequence[str], languages: Sequence[str]) -> Floats:
        return self.searches.score_scanned(scan(as_texts(texts)))

    def score_scanned(self, scanned: Scan, languages: Sequence[str]) -> Predictions:
        return Predictions.of(self.searches.score_scanned(scanned))

    def to_bytes(self) -> bytes:
        arrays = {"searches": np.frombuffer(self.searches.to_bytes(), np.uint8)}
        return self.FORMAT.pack({"languages": self.languages}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes, name: StrPath = "profile model") -> Self:
        with cls.FORMAT.unpack(data, name) as (header, arrays):
            searches = ScoredSearches.from_bytes(arrays["searches"].tobytes(), name)
            return cls(searches, header["languages"])


@cache
def _short_words(language: str) -> dict[str, int]:
    """Each with its rank."""
    ranked = (pair for words in common_words(language, _COMMONEST) for pair in enumerate(words))
    return {word: rank for rank, word in sorted(ranked, reverse=True) if len(word) <= 2}


class IngleIdentifier(Identifier):
    """Eliminates a language by each one- or two-letter word that it lacks. It needs a paragraph.

    >>> IngleIdentifier(["en", "fr", "es"]).detect("Il y a un an, je ne le savais pas.")
    Detection(language='fr', confidence=1.0)

    The text's commonest short words go first, so that a stray one comes too late to matter, and
    one that no remaining language uses is passed over. Of several languages left, the answer is
    the one in which the words are commonest, and the confidence is one over their number.
    """

    def __init__(
        self, languages: Codes = None, min_confidence: float = 0.0, fallback: str = UNDETERMINED
    ) -> None:
        super().__init__(sorted(common_word_lists()), languages, min_confidence, fallback)
        self._users: dict[str, set[str]] = {}
        for language in self.languages:
            for word in _short_words(language):
                self._users.setdefault(word, set()).add(language)

    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        words = words_of(scanned)
        short = np.array([word in self._users for word in words.spelt], bool)
        detections = []
        for start, stop in pairwise(words.text_words.tolist()):
            numbers = words.numbers[start:stop]
            commonest_first = Counter(numbers[short[numbers]].tolist()).most_common()
            detections.append(self._eliminate([words.spelt[one] for one, _ in commonest_first]))
        return detections

    def _eliminate(self, words: list[str]) -> Detection:
        if not words:
            return self._unsure
        left = self._users[words[0]]
        for word in words:
            left = left & self._users[word] or left

        def rank_cost(language: str) -> float:
            return sum(log(1 + _short_words(language).get(word, _COMMONEST)) for word in words)

        return self._answer(min(sorted(left), key=rank_cost), 1 / len(left))

"""Searches that a program writes: from lists of words, or from the commonest trigrams of texts.

They run on the rules' evaluator. It sums the weights of the terms that a document has, and the
search with the greatest sum wins.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Self

import numpy as np

from trigram_index.base.archive import Format
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code
from trigram_index.base.types import Floats
from trigram_index.language.common_words import common_word_lists, common_words
from trigram_index.language.identifier import Detection, Identifier
from trigram_index.rules.frequencies import Frequencies
from trigram_index.rules.optimiser import Optimiser
from trigram_index.rules.searches import Searches
from trigram_index.rules.syntax import Term
from trigram_index.text.scan import Scan, scan_batches
from trigram_index.text.stop_words import stop_word_languages, stop_words
from trigram_index.text.words import fold

LANGUAGE_PROFILE_SIZE = 1000
_PROFILED_WORDS = 5000
_LEAST_WEIGHT = 0.001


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
        languages: Iterable[str] | None = None,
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
    codes = sorted(stop_word_languages(), key=("bs", "sr").__contains__)
    return ScoredSearches.from_words({code: stop_words(code) for code in codes})


@cache
def language_profiles(size: int) -> ScoredSearches:
    """From each shipped language's commonest words, weighted by Zipf's law."""
    tables = {}
    for language, names in common_word_lists().items():
        for name, words in zip(names, common_words(language, _PROFILED_WORDS), strict=True):
            tables[name] = Frequencies.count(words, 1 / np.arange(3, 3 + len(words)))
    return ScoredSearches.from_profiles(tables, size)

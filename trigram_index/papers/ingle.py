"""Ingle's method: a language is eliminated by each one- or two-letter word that it lacks."""

from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from math import log

import numpy as np

from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.language.common_words import common_word_lists, common_words
from trigram_index.language.identifier import Detection, Identifier
from trigram_index.text.scan import Scan
from trigram_index.text.words import words_of

# A language uses a short word if it is among this many of its commonest words.
_COMMONEST = 1500


@cache
def _short_words(language: str) -> dict[str, int]:
    """Each with its rank."""
    ranked = (pair for words in common_words(language, _COMMONEST) for pair in enumerate(words))
    return {word: rank for rank, word in sorted(ranked, reverse=True) if len(word) <= 2}


class IngleIdentifier(Identifier):
    """Identifies languages by their one- and two-letter words. It needs a paragraph or more.

    >>> IngleIdentifier(["en", "fr", "es"]).detect("Il y a un an, je ne le savais pas.")
    Detection(language='fr', confidence=1.0)

    The text's commonest short words go first, so that a stray one comes too late to matter, and
    one that no remaining language uses is passed over. Of several languages left, the answer is
    the one in which the words are commonest, and the confidence is one over their number.
    """

    def __init__(
        self,
        languages: Iterable[str] | None = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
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

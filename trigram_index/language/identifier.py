"""What every language identifier does, and how a collection corrects its unsure answers."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from trigram_index.base.archive import Extensible
from trigram_index.base.document import texts_of_column
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_code, language_codes
from trigram_index.base.types import Float64s, Int64s
from trigram_index.text.scan import Scan, scan_batches, texts_of

Codes = Iterable[str] | None  # the languages to choose among; None is all
# A language with this confidence is never changed.
SURE = 0.95
# Each language is credited with this many texts, so that one text can still be alone in its own.
_PSEUDO_COUNT = 0.5
_CANDIDATES = 8
_BATCH = 1024
# Capitalised words (C) with at most two others (o) between them, as in "The Sound of Music".
_TITLE = re.compile("C(?:o{0,2}C)+")
# The chance that such a run is a name or a title, and so says nothing of the text's language.
_TITLE_CHANCE = 0.5
_MOST_ITERATIONS, _SETTLED_TEXTS = 50, 0.01


class Detection(NamedTuple):
    """A text's language, or ``und``, and the probability that it is right."""

    language: str
    confidence: float


class Identifier(Extensible):
    """The interface of language identifiers.

    A subclass writes `detect_texts`, or `detect_scanned` to share the tagger's scan. To be kept
    in an index it also writes `to_bytes` and `from_bytes`.

    It chooses among `languages`, a subset of those that are `known`. Below `min_confidence` it
    answers `fallback`, with a confidence of 0.
    """

    languages: list[str]
    min_confidence = 0.0
    _unsure = Detection(UNDETERMINED, 0.0)

    def __init__(
        self,
        known: Sequence[str] = (),
        languages: Codes = None,
        min_confidence: float = 0.0,
        fallback: str = UNDETERMINED,
    ) -> None:
        if not 0 <= min_confidence <= 1:
            raise TrigramError(f"the least confidence must be from 0 to 1, not {min_confidence}")
        self.languages = list(known) if languages is None else _chosen(known, languages)
        self.min_confidence = min_confidence
        self._unsure = Detection(_code(fallback), 0.0)

    @property
    def fallback(self) -> str:
        """The answer for a text whose language is unclear."""
        return self._unsure.language

    def detect_texts(self, texts: Sequence[str]) -> Iterable[tuple[str, float]]:
        """Each text's language code, or ``und``, and a confidence from 0 to 1."""
        if type(self).detect_many is Identifier.detect_many:
            raise TypeError(f"{type(self).__name__} must define detect_texts")
        return self.detect_many(texts)

    def detect_scanned(self, scanned: Scan) -> list[Detection]:
        """The language of each text of a scan."""
        texts = [text.strip() for text in texts_of(scanned)]
        answers = list(self.detect_texts(texts)) if texts else []
        if len(answers) != scanned.size:
            name = type(self).__name__
            raise TrigramError(f"{name} gave {len(answers)} languages for {scanned.size} texts")
        allowed = getattr(self, "languages", None)
        detections = [self._answer(_code(code), float(confidence)) for code, confidence in answers]
        return [one if not allowed or one[0] in allowed else self._unsure for one in detections]

    def passages(self, scanned: Scan, languages: Sequence[str]) -> list[tuple[int, int, str]]:
        """The runs of words that are not in their text's language, which `languages` gives.

        Each is ``(first word, stop word, language)``, in the scan's word numbers, and they
        ascend. An identifier that judges only whole texts gives none.
        """
        return []

    def detect_many(self, texts: Iterable[str]) -> list[Detection]:
        """The language of each text, in order."""
        batches = scan_batches(texts_of_column(texts))
        return [one for batch in batches for one in self.detect_scanned(batch)]

    def detect(self, text: str) -> Detection:
        """The language of one text."""
        return self.detect_many([text])[0]

    def _answer(self, language: str, confidence: float) -> Detection:
        sure = language != UNDETERMINED and confidence >= self.min_confidence
        return Detection(language, confidence) if sure else self._unsure


def _code(given: str) -> str:
    return given if given == UNDETERMINED else language_code(given)  # That loads langcodes.


def _chosen(known: Sequence[str], languages: Iterable[str]) -> list[str]:
    chosen = set()
    for given in [languages] if isinstance(languages, str) else languages:
        codes = {given} if given in known else set(language_codes(given)).intersection(known)
        if not codes:
            raise TrigramError(f"the identifier does not know the language {given!r}")
        chosen |= codes
    if not chosen:
        raise TrigramError("the list of languages is empty")
    return sorted(chosen)


def corrected_languages(
    texts: Iterable[str], identifier: Identifier, languages: Sequence[str], fixed: Sequence[bool]
) -> list[str]:
    """Each text's language, given the `languages` that it and the others got one by one.

    A text counts towards the shares and keeps its language if it is `fixed`, if the identifier is
    sure of it, or if its language is not the identifier's answer. The texts are read once and not
    kept. Nothing changes if the identifier has no `rank` method. The languages' shares of the
    collection are estimated by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002).
    """
    corrected = list(languages)
    rank = getattr(identifier, "rank", None)
    if rank is None:
        return corrected
    numbers: dict[str, int] = {}
    unsure, candidates, likelihoods = array("q"), array("h"), array("f")
    rows = (row for row, is_fixed in zip(enumerate(texts), fixed, strict=True) if not is_fixed)
    while batch := list(islice(rows, _BATCH)):
        detections = identifier.detect_many([text for _, text in batch])
        for (row, text), detection in zip(batch, detections, strict=True):
            doubted = detection.confidence < SURE and detection.language == languages[row]
            if doubted and (ranked := _candidates(rank, text)):
                unsure.append(row)
                ranked += [(ranked[0][0], 0.0)] * (_CANDIDATES - len(ranked))
                candidates.extend([numbers.setdefault(code, len(numbers)) for code, _ in ranked])
                likelihoods.extend([probability for _, probability in ranked])
    if not unsure:
        return corrected
    settled = Counter(languages) - Counter(languages[row] for row in unsure)
    codes, choices = list(numbers), np.array(candidates, np.int64).reshape(-1, _CANDIDATES)
    counts = np.array([settled[code] for code in codes], np.float64)
    posteriors = _posteriors(choices, np.array(likelihoods, float).reshape(choices.shape), counts)
    best = choices[np.arange(len(choices)), posteriors.argmax(axis=1)]
    for row, number, confidence in zip(unsure, best, posteriors.max(axis=1), strict=True):
        if confidence >= identifier.min_confidence and codes[number] != UNDETERMINED:
            corrected[row] = codes[number]
    return corrected


def _candidates(rank: Callable[[str, int], list[Detection]], text: str) -> list[tuple[str, float]]:
    """A text's likeliest languages, allowing that its titles may be in another."""
    ranked, words = rank(text, _CANDIDATES), text.split()
    # The first word has a capital in any case.
    cases = "".join("C" if word[0].isupper() else "o" for word in words[1:])
    marks = "o" + _TITLE.sub(lambda title: "T" * len(title[0]), cases)
    if not ranked or "T" not in marks:
        return list(ranked)
    rest = " ".join(word for word, mark in zip(words, marks, strict=True) if mark != "T")
    mixture = {code: (1 - _TITLE_CHANCE) * probability for code, probability in ranked}
    for code, probability in rank(rest, _CANDIDATES):
        mixture[code] = mixture.get(code, 0) + _TITLE_CHANCE * probability
    return sorted(mixture.items(), key=lambda one: -one[1])[:_CANDIDATES]


def _posteriors(candidates: Int64s, likelihoods: Float64s, settled: Float64s) -> Float64s:
    """The probability of each unsure text's candidates. `settled` counts the other texts.

    A text is left out of the shares that it is judged by, so a mistake can't vouch for itself.
    """
    posteriors, counts = likelihoods, np.zeros_like(settled)
    for _ in range(_MOST_ITERATIONS):
        before = counts
        counts = settled + np.bincount(candidates.ravel(), posteriors.ravel(), len(settled))
        posteriors = likelihoods * (counts[candidates] - posteriors + _PSEUDO_COUNT)
        posteriors /= np.maximum(posteriors.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        if np.abs(counts - before).max() < _SETTLED_TEXTS:
            break
    return posteriors

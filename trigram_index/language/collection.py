"""Correct the unsure languages of a collection from the languages' shares of it.

The shares are estimated by expectation-maximisation (Saerens, Latinne and Decaestecker, 2002).
"""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np

from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Float64s, Int64s
from trigram_index.language.identifier import Detection, Identifier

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


def corrected_languages(
    texts: Iterable[str], identifier: Identifier, languages: Sequence[str], fixed: Sequence[bool]
) -> list[str]:
    """Each text's language, given the `languages` that it and the others got one by one.

    A text counts towards the shares and keeps its language if it is `fixed`, if the identifier is
    sure of it, or if its language is not the identifier's answer. The texts are read once and not
    kept. Nothing changes if the identifier has no `rank` method.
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

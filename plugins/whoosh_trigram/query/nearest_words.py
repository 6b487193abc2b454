"""Choosing a word's translations among its nearest words in the index's vocabulary."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel

from trigram_index.embeddings import word_space
from trigram_index.language.common_words import common_words
from trigram_index.language.detector import default_identifier
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.words import text_words
from whoosh_trigram.query.expansion import Expander, Translation
from whoosh_trigram.query.view import View

# Scores are those of `word_space.nearest`. The constants were chosen on a development set.
_CANDIDATES, _MOST_STEMS = 32, 5
_MARGIN = 0.15
# A weak translation beside other words only adds to a ranking, but alone it is the whole answer.
_LEAST_ALONE, _LEAST_IN_COMPANY, _COMPANY = 0.46, 0.38, 3
_SURE_SCORE = 0.7  # Below it, a language's best translation weighs less.
_NEARLY_AS_GOOD = 0.85
_LEAST_WEIGHT = 0.25  # at the margin
# Spellings that are more alike than this, once romanised, raise the score by up to the bonus.
_LIKE_SPELLING, _SPELLING_BONUS = 0.7, 0.15
# A name in another script needs no vector if it is spelt so nearly alike.
_SAME_NAME, _SHORTEST_NAME, _COMMON_WORDS, _WORDS_NOT_NAMES = 0.8, 5, 5000, 12_000
# A word is a loan, and no translation, if it is so many times rarer here than in the query's
# language.
_LOAN_RANK = 8
# A word is often spelt alike in several languages. These make some the likelier.
_ENGLISH_ODDS, _INDEXED_ODDS = 6, 3
# Rare words of one script are near each other for their shared pieces, whatever they mean.
_RARITY_PENALTY = 0.08
_RELATED_WORDS = 48
_LEAST_RELATED = 0.15  # In a small index, the first that is left out may be far away.
_REMEMBERED_WORDS = 1024


class _Candidate(NamedTuple):
    score: float
    spelt: str


class NearestWords:
    """For one commit. It remembers the latest words' translations."""

    def __init__(self, view: View, field: str) -> None:
        assert view.vocabulary is not None
        self._vocabulary, self._languages = view.vocabulary, view.languages
        self._chain = view.schema[field].analyzer
        self._known: dict[tuple[object, ...], tuple[float, tuple[Translation, ...]]] = {}

    def language_of(self, text: str) -> str:
        """The language that a query is taken to be in. It is not translated into that one."""
        odds = {
            code: probability
            * (_ENGLISH_ODDS if code == "en" else _INDEXED_ODDS if code in self._languages else 1)
            for code, probability in default_identifier().rank(text, 20)
        }
        return max(odds, key=odds.__getitem__, default="en")

    def translations(
        self, view: View, fields: Sequence[str], source: str, *groups: Sequence[str]
    ) -> dict[str, tuple[float, tuple[Translation, ...]]]:
        """Each word's best score, and its translations that are in live documents."""
        words = list(dict.fromkeys(word for group in groups for word in group))
        least = _LEAST_IN_COMPANY if len(groups[0]) >= _COMPANY else _LEAST_ALONE
        asked = fields, source, least
        found = {word: one for word in words if (one := self._known.get((*asked, word)))}
        new = [word for word in words if word not in found and not _is_typo(word, source)]
        expanders = [view.cached(Expander, field) for field in fields]
        for word, by_language in zip(new, self._nearest(new, source, _CANDIDATES), strict=True):
            best, chosen = 0.0, list[Translation]()
            for language, candidates in sorted(by_language.items()):
                if language != source:
                    ranked = sorted(
                        _rescored(word, source, language, candidates, least), reverse=True
                    )
                    score, some = self._choose(view, expanders, word, source, language, ranked)
                    best, chosen = max(best, score), chosen + some
            if len(self._known) >= _REMEMBERED_WORDS:
                self._known.clear()
            found[word] = self._known[(*asked, word)] = best, tuple(chosen)
        return found

    def related(self, text: str, source: str) -> Iterator[Translation]:
        """The words of each language that are nearest to a whole question, weighted by their lead
        over the first that is left out."""
        for language, candidates in self._nearest([text], source, _RELATED_WORDS)[0].items():
            ranked = sorted(candidates, reverse=True)[:_RELATED_WORDS]
            least = max(ranked[-1].score, _LEAST_RELATED)
            for score, spelt in (one for one in ranked if one.score > least):
                yield Translation("", language, spelt, score - least)

    def _nearest(
        self, texts: Sequence[str], source: str, count: int
    ) -> list[dict[str, list[_Candidate]]]:
        found: list[dict[str, list[_Candidate]]] = [{} for _ in texts]
        if not texts:
            return found
        encoder = self._vocabulary.encoder
        vectors = word_space.vectors_of(encoder, texts, source, source in encoder.languages)
        for language, words, rows in self._vocabulary.blocks:
            nearest = word_space.nearest(rows, vectors, texts, min(count, words.size))
            spelt = iter(words.take(nearest.rows.ravel()).lines())
            for by_language, scores in zip(found, nearest.scores.tolist(), strict=True):
                by_language.setdefault(language, []).extend(map(_Candidate, scores, spelt))
        return found

    def _choose(
        self,
        view: View,
        expanders: Sequence[Expander],
        typed: str,
        source: str,
        language: str,
        ranked: Sequence[_Candidate],
    ) -> tuple[float, list[Translation]]:
        """The best score, and a word for each of the few stems that come close to it."""
        best, chosen, stems = 0.0, list[Translation](), set[str]()
        typed_stems = self._stems(typed, language)
        for score, spelt in ranked:
            if score < best - _MARGIN or len(chosen) == _MOST_STEMS:
                break
            own = self._stems(spelt, language)
            # The typed word itself is no measure for its translations, unless it is a name.
            if own & stems or (own & typed_stems and _rank(source, typed) <= _WORDS_NOT_NAMES):
                continue
            # A phrase that holds a better translation finds nothing more.
            if any(_holds(spelt, one.spelt) for one in chosen):
                continue
            weight = 1 - (1 - _LEAST_WEIGHT) * (max(best, score) - score) / _MARGIN
            one = Translation(
                typed, language, spelt, weight * min(max(best, score) / _SURE_SCORE, 1)
            )
            if any(each.translation(one).counts(view.snapshot).total for each in expanders):
                best, stems = max(best, score), stems | own
                if not own & typed_stems:  # The typed word finds its own forms.
                    chosen.append(one)
        return best, _without_longer_phrases(chosen)

    def _stems(self, spelt: str, language: str) -> set[str]:
        folded = text_words(spelt).folded
        if len(folded) != 1 or language == "vi":
            return {spelt}
        return {spelt, *self._chain.query_forms(spelt, folded[0], frozenset([language]))}


def _rescored(
    typed: str, source: str, language: str, candidates: Sequence[_Candidate], least: float
) -> Iterator[_Candidate]:
    roman, rank = word_space.romanised(typed), _rank(source, typed)
    may_be_name = len(roman) >= _SHORTEST_NAME and rank > _COMMON_WORDS
    for score, spelt in candidates:
        if score < least - _SPELLING_BONUS and not may_be_name:
            continue
        likeness = Indel.normalized_similarity(roman, word_space.romanised(spelt))
        score += _SPELLING_BONUS * max(likeness - _LIKE_SPELLING, 0) / (1 - _LIKE_SPELLING)
        if _script(typed) != _script(spelt):
            if may_be_name and likeness >= _SAME_NAME:
                score = max(score, _LEAST_ALONE + _MARGIN * likeness)
        elif " " not in spelt and _rank(language, spelt) == np.inf:
            if typed in spelt and rank <= _WORDS_NOT_NAMES and len(spelt) > len(typed):
                continue  # an identifier, such as "networkd"
            score -= _RARITY_PENALTY * (likeness < _SAME_NAME)
        if score >= least and not _is_loan(spelt, source, language):
            yield _Candidate(score, spelt)


def _without_longer_phrases(chosen: Sequence[Translation]) -> list[Translation]:
    """A word with a stray neighbour often scores a little higher than the word alone."""
    kept = []
    for one in chosen:
        parts = (other for other in chosen if other is not one and _holds(one.spelt, other.spelt))
        if not any(part.weight >= _NEARLY_AS_GOOD * one.weight for part in parts):
            kept.append(one)
    return kept


def _is_typo(word: str, language: str) -> bool:
    """Whether a word is one edit from a common one, and not just by its ending."""
    if len(word) < _SHORTEST_NAME or not word.isascii() or _rank(language, word) < np.inf:
        return False
    common = list(islice(_ranks(language), _WORDS_NOT_NAMES))
    close = process.extract(word, common, scorer=OSA.distance, score_cutoff=1)
    return bool(close) and not any(other.startswith(word[:-2]) for other, *_ in close)


def _is_loan(word: str, source: str, language: str) -> bool:
    """English words inside German documents must not crowd out the German ones."""
    rank = _rank(source, word)
    return rank <= _COMMON_WORDS and _rank(language, word) > _LOAN_RANK * rank


def _holds(phrase: str, word: str) -> bool:
    return word in phrase if is_unspaced(phrase[0]) else f" {word} " in f" {phrase} "


def _script(word: str) -> str:
    return unicodedata.name(word[0], "").partition(" ")[0]


def _rank(language: str, word: str) -> float:
    return _ranks(language).get(word, np.inf)


@cache
def _ranks(language: str) -> dict[str, int]:
    lists = common_words(language)
    return {word: n for words in lists for word, n in zip(words, range(1, 1 << 30), strict=False)}

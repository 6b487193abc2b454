"""Plain words, searched in every language at once.

A query's own language is never guessed: it is too short. In each language searched, a document
needs the words that aren't stop words there, by their stems. Besides:

- If every word is a stop word in some language, all are needed; or *the car* would find French
  documents about tea.
- Where all the words are stop words, only their exact phrase matches. One such word alone matches
  nothing there, unless it is a stop word in every language searched that has any.
- A word's frequency is pooled over the languages, so that being foreign doesn't make it rare.
"""

import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from whoosh import query, searching
from whoosh.analysis import Token

from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import BASE, NUMBER
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.snapshot import By
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.variants import UNSPELT, language_of
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.evaluation import evaluate
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import LANGUAGE

Languages = frozenset[str]


class Word(NamedTuple):
    spelt: str
    folded: str
    boost: float = 1.0
    span: tuple[int, int] | None = None  # in the query's text
    elsewhere: query.Query | None = None  # the same word in default fields that aren't tagged


class AllWords(ArrayQuery):
    """All the words, each by its stem in the document's own language.

    `languages` are the ones searched, or None for all. If the query has `company`, it stands
    beside others that select documents, so stop words alone need not make a phrase. As an
    `operand` of OR or NOT, a stop word matches nothing.
    """

    def __init__(
        self,
        fields: Sequence[str],
        words: Sequence[Word],
        languages: Sequence[str] | None = None,
        company: bool = False,
        operand: bool = False,
    ) -> None:
        self.fields, self.words, self.boost = tuple(fields), tuple(words), 1.0
        self.languages = None if languages is None else tuple(languages)
        self.company, self.operand = company, operand

    def __str__(self) -> str:
        text = " ".join(word.spelt for word in self.words)
        return self._shown(f"({text})" if len(self.words) > 1 else text)

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, word.folded) for field in self.fields for word in self.words)

    def tokens(self, boost: float = 1.0, exreader: object = None) -> Iterator[Token]:
        for word in self.words:
            if word.span is not None:
                start, end = word.span
                yield Token(
                    fieldname=self.fields[0], text=word.folded, boost=boost * word.boost,
                    startchar=start, endchar=end, chars=True,
                )  # fmt: skip

    def replace(self, fieldname: str, oldtext: str, newtext: str) -> "AllWords":
        changed = copy.copy(self)
        if fieldname in self.fields:
            changed.words = tuple(
                word._replace(spelt=newtext, folded=newtext) if word.folded == oldtext else word
                for word in self.words
            )
        return changed

    def matches(self, searcher: searching.Searcher) -> Matches:
        view = view_of(searcher)
        searched = frozenset(view.languages)
        if self.languages is not None:
            searched = searched.intersection(self.languages)
        # By word and field: the word's forms in each language. A stop word has none.
        forms = [self._forms(view, word, searched) for word in self.words]
        stopped = [
            frozenset(code for field in by_field for code, own in field.items() if not own)
            for by_field in forms
        ]
        only_stopped = frozenset.intersection(*stopped)
        by_phrase = Languages() if self.company else only_stopped
        optional = [Languages() if all(stopped) else one - only_stopped for one in stopped]
        needed = [searched - by_phrase - one for one in optional]
        parts = [
            self._word_matches(searcher, word, by_field, languages)
            for word, by_field, languages in zip(self.words, forms, needed, strict=True)
        ]
        matches = _having_needed(view, parts, needed)
        if len(parts) == 1 and by_phrase:
            stop_words = view.schema[self.fields[0]].analyzer.stop_words
            if self.operand or any(map(stop_words, searched - by_phrase)):
                return matches
        if not by_phrase:
            return matches
        exact = Phrase(self.fields, [Slot(word.folded) for word in self.words]).matches(searcher)
        return matches.join(_in_languages(view, exact, by_phrase), Join.OR)

    def _forms(self, view: View, word: Word, languages: Languages) -> list[dict[str, list[str]]]:
        by_field: list[dict[str, list[str]]] = []
        for name in self.fields:
            field = view.schema[name]
            same = by_field and field.parts == view.schema[self.fields[0]].parts
            chain = field.analyzer
            by_field.append(by_field[0] if same else chain.query_forms(*word[:2], languages))
        return by_field

    def _word_matches(
        self,
        searcher: searching.Searcher,
        word: Word,
        by_field: list[dict[str, list[str]]],
        needed: Languages,
    ) -> Matches:
        view = view_of(searcher)
        terms = [
            _word_terms(view, field, word, forms, needed)
            for field, forms in zip(self.fields, by_field, strict=True)
        ]
        matches = view.bm25(self.fields, self.weights, list(map(view.snapshot.counts, terms)))
        if not view.scores_bm25:
            scores = (
                _scores_by_whoosh(searcher, *pair) for pair in zip(self.fields, terms, strict=True)
            )
            matches = Matches.constant(matches.documents, 0).join(Matches.union(scores), Join.MAYBE)
        if word.elsewhere is not None:
            matches = matches.join(evaluate(word.elsewhere, searcher), Join.OR)
        if len(needed) < len(view.languages):
            matches = _in_languages(view, matches, needed)
        return matches.boosted(word.boost)


def _variants_by_language(view: View, field: str) -> dict[str, list[int]]:
    numbers: dict[str, list[int]] = {}
    for name, number in view.snapshot.terms(field).variants.items():
        numbers.setdefault(language_of(name), []).append(number)
    return numbers


def _word_terms(
    view: View, field: str, word: Word, forms: dict[str, list[str]], needed: Languages
) -> TermSet:
    """By its forms in each language; as it is written where it may be a stop word."""
    lexicons, variants = view.snapshot.terms(field), view.cached(_variants_by_language, field)
    by_form: dict[str, list[int]] = {}
    written: list[int] = []
    bare_stop_words = view.schema[field].analyzer.folded_stop_words
    for language in needed:
        numbers = variants.get(language, [])
        for form in forms[language]:
            by_form.setdefault(form, []).extend(numbers)
        if not forms[language] or word.spelt in bare_stop_words(language):
            written += numbers + variants.get(UNSPELT, [])
    keys = [form.encode() + By.FORM.value for form in by_form]
    weights = np.zeros((len(keys) + 1, len(lexicons.variants)), np.float32)
    for row, numbers in enumerate(by_form.values()):
        weights[row].put(numbers, 1)
    if written:
        keys.append(word.folded.encode() + By.WORD.value)
        weights[-1, written] = view.word_variants(field)[0, written]
    return lexicons.find(keys, weights)


def _scores_by_whoosh(searcher: searching.Searcher, field: str, terms: TermSet) -> Matches:
    """A weighting other than BM25F scores each of the folded words as a term of its own."""
    snapshot, words = view_of(searcher).snapshot, set[str]()
    for base, number in terms.table[:, [BASE, NUMBER]].tolist():
        if lexicon := snapshot.segments[snapshot.segment_of(base)].terms(field):
            words.update(split_keys(lexicon.read(number, number + 1)[0].keys)[1].lines())
    return Matches.union(evaluate(query.Term(field, word), searcher) for word in sorted(words))


def _in_languages(view: View, matches: Matches, languages: Languages) -> Matches:
    if not len(matches.documents):
        return matches
    return matches.where(view.labelled(LANGUAGE, languages, matches.documents))


def _having_needed(view: View, parts: list[Matches], needed: list[Languages]) -> Matches:
    """The documents that have each word that their language needs."""
    anywhere = frozenset.union(*needed)
    if not anywhere:
        return NOTHING
    pairs = list(zip(parts, needed, strict=True))
    always = sorted((part for part, one in pairs if one == anywhere), key=lambda part: len(part[0]))
    matches = always[0] if always else Matches.constant(Matches.union(parts).documents, 0)
    for part in always[1:]:
        matches = matches.join(part, Join.AND)
    for part, languages in pairs:
        if languages != anywhere:
            lacking = _in_languages(view, matches.join(part, Join.NOT), languages)
            matches = matches.join(lacking, Join.NOT).join(part, Join.MAYBE)
    return matches

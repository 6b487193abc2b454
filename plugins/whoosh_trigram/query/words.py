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

from whoosh import query, searching
from whoosh.analysis import Token

from trigram_index.base.types import Int32s
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import BASE, NUMBER
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.snapshot import FULL, By
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.analysis.variants import UNSPELT, language_of
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.evaluation import evaluate
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.view import View, view_of, word_mask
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
        searched = view.languages
        if self.languages is not None:
            searched = searched.intersection(self.languages)
        plans = [view.cached(_FieldPlan, field) for field in self.fields]
        stopped = [searched & _stopping(plans, word) for word in self.words]
        if not any(stopped):
            return self._having(searcher, plans, [searched] * len(stopped))
        only_stopped = frozenset.intersection(*stopped)
        by_phrase = Languages() if self.company else only_stopped
        optional = [Languages() if all(stopped) else one - only_stopped for one in stopped]
        matches = self._having(searcher, plans, [searched - by_phrase - one for one in optional])
        if len(self.words) == 1 and (
            self.operand or any(map(plans[0].chain.stop_words, searched - by_phrase))
        ):
            return matches
        if not by_phrase:
            return matches
        exact = Phrase(self.fields, [Slot(word.folded) for word in self.words]).matches(searcher)
        return matches.join(_in_languages(view, exact, by_phrase), Join.OR)

    def _having(
        self, searcher: searching.Searcher, plans: "list[_FieldPlan]", needed: list[Languages]
    ) -> Matches:
        """The documents that have each word that their language needs.

        It starts from the rarest word that all need, and scores the others only where that is.
        """
        view, anywhere = view_of(searcher), frozenset.union(*needed)
        if not anywhere:
            return NOTHING
        steps = [
            (word, [plan.terms(word, languages) for plan in plans], languages)
            for word, languages in zip(self.words, needed, strict=True)
        ]
        if len(steps) > 1:
            steps.sort(key=lambda one: (one[2] != anywhere, sum(t.frequency for t in one[1])))
        if steps[0][2] == anywhere:
            matches = self._scored(searcher, *steps.pop(0), None)
        else:
            either = Matches.union(self._scored(searcher, *step, None) for step in steps)
            matches = Matches.constant(either.documents, 0)
        for step in steps:
            if not len(matches.documents):
                break
            part = self._scored(searcher, *step, matches.documents)
            if step[2] == anywhere:
                matches = matches.join(part, Join.AND)
            else:
                spared = _in_languages(view, matches, anywhere - step[2])
                matches = matches.join(part, Join.AND).join(spared, Join.OR)
        return matches

    def _scored(
        self,
        searcher: searching.Searcher,
        word: Word,
        terms: list[TermSet],
        needed: Languages,
        within: Int32s | None,
    ) -> Matches:
        """A word's matches in the languages that need it. It may keep only those `within`."""
        view = view_of(searcher)
        if sum(1 for one in terms if one.frequency) > 1:
            within = None  # Its idf is from the documents that have it in any field.
        counts = [view.snapshot.counts(one, within) for one in terms]
        matches = view.bm25(self.fields, self.weights, counts)
        if not view.scores_bm25:
            pairs = zip(self.fields, terms, strict=True)
            scores = Matches.union(_scores_by_whoosh(searcher, *pair) for pair in pairs)
            matches = Matches.constant(matches.documents, 0).join(scores, Join.MAYBE)
        if word.elsewhere is not None:
            matches = matches.join(evaluate(word.elsewhere, searcher), Join.OR)
        if len(needed) < len(view.languages):
            matches = _in_languages(view, matches, needed)
        return matches.boosted(word.boost)


class _FieldPlan:
    """What looking up a word in one field of one index needs."""

    def __init__(self, view: View, field: str) -> None:
        self.chain: Chain = view.schema[field].analyzer
        self.languages, self._lexicons = view.languages, view.snapshot.terms(field)
        self._masks = dict.fromkeys([*self.languages, UNSPELT], 0)
        for name in self._lexicons.variants:
            language = language_of(name)
            self._masks[language] = self._masks.get(language, 0) + self._lexicons.mask([name])
        self._words = view.cached(word_mask, field) * 255

    def terms(self, word: Word, needed: Languages) -> TermSet:
        """By its forms in each language; as it is written where it may be a stop word."""
        masks, lookups, written = self._masks, dict[bytes, int](), 0
        for form, languages in self.chain.query_forms(word.spelt, word.folded, needed).items():
            lookups[form.encode() + By.FORM] = FULL * sum(map(masks.__getitem__, languages))
        for language in self.chain.may_stop(word.spelt, self.languages) & needed:
            written |= masks[language] | masks[UNSPELT]
        if written:
            lookups[word.folded.encode() + By.WORD] = FULL * (written & self._words)
        return self._lexicons.find(lookups)


def _stopping(plans: list[_FieldPlan], word: Word) -> Languages:
    """The languages in which any of the fields drops a word."""
    return frozenset.union(*(plan.chain.stopping(word.spelt, plan.languages) for plan in plans))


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

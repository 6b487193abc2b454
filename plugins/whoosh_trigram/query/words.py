"""Plain words, searched in every language at once.

A query is too short for its language to be detected, so each language reads it. A document needs
the words that aren't stop words in its language, in any form and in any of its passages. Besides:

- If every word is a stop word in some language, only the language with most of them does without
  its own; or *the car* would find French documents about tea.
- Where all the words are stop words, only their exact phrase matches. One such word alone matches
  nothing there, unless the query names only such languages.
- A word's frequency is pooled over the languages, so that being foreign doesn't make it rare.

None of this depends on which languages the index holds.
"""

import copy
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from whoosh import query
from whoosh.analysis import Token

from trigram_index.engine.snapshot import FULL
from trigram_index.text.stop_words import stop_word_languages
from trigram_index.text.words import fold
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query.base import ArrayQuery, Phrase, bind
from whoosh_trigram.query.expansion import OTHER_FORM, Expander, Word
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.plan import Leaf, Operator, Plan, Words, compound, labelled
from whoosh_trigram.query.view import View


@dataclass(eq=False, repr=False)
class AllWords(ArrayQuery):
    """All the words, each by its stem or lemma in the document's own language.

    `languages` are the ones searched, or None for all. If it `has_other_clauses` that select
    documents, stop words alone need not make a phrase. If it `is_operand` of OR or NOT, a stop
    word matches nothing. A `lenient` one also finds parts of compounds, and prefers words that
    stand close together.
    """

    fields: tuple[str, ...]
    words: tuple[Word, ...]
    lenient: bool = False
    languages: tuple[str, ...] | None = None
    has_other_clauses: bool = False
    is_operand: bool = False
    source_language: str | None = None  # the language that it was translated from
    boost: float = 1.0

    def __str__(self) -> str:
        text = " ".join(word.spelt for word in self.words)
        return self._shown(f"({text})" if len(self.words) > 1 else text)

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, word.folded) for field in self.fields for word in self.words)

    def tokens(self, boost: float = 1.0, exreader: object = None) -> Iterator[Token]:
        for word in self.words:
            if word.span is not None:
                term = {"fieldname": self.fields[0], "text": word.folded, "chars": True}
                start, end = word.span
                yield Token(**term, boost=boost * word.boost, startchar=start, endchar=end)

    def replace(self, fieldname: str, oldtext: str, newtext: str) -> "AllWords":
        return self.respelt({oldtext: newtext}) if fieldname in self.fields else self

    def respelt(self, spellings: Mapping[str, str]) -> "AllWords":
        """`spellings` are by folded word."""
        words = list(self.words)
        for n, word in enumerate(words):
            if new := spellings.get(word.folded):
                words[n] = word._replace(spelt=new, folded=fold([new])[0])
        return self.changed(words=tuple(words))

    def bind(self, view: View) -> Plan:
        by_field = [view.cached(Expander, field) for field in self.fields]
        (needed, by_phrase), tag = self._needs(view, by_field), view.tag_fields.language
        words = self._with_joins(by_field[0])
        leaves = list(map(partial(self._leaf, view, by_field), words, needed))
        plan: Plan = Words(self.fields, self.weights, self.lenient, children=leaves)
        for name in self._names(by_field[0]) if self.lenient and len(leaves) > 1 else ():
            bearers = Phrase(self.fields, [Slot(word.folded) for word in name])
            plan = compound(Operator.PREFER, plan, bind(bearers, view))
        if by_phrase:
            exact = Phrase(self.fields, [Slot(word.folded) for word in self.words]).bind(view)
            where_stopped = compound(Operator.REQUIRE, exact, labelled(tag, by_phrase))
            plan = compound(Operator.BEST, plan, where_stopped)
        stopping, present = by_field[0].chain.stopping, by_field[0].languages
        translated = self.words if self.source_language else ()
        if translated and any(one.language and stopping(one.spelt, present) for one in translated):
            # A content word is another language's stop word. The query may be in that one.
            words = tuple(map(_untranslated, self.words))
            plain = self.changed(words=words, source_language=None).bind(view)
            plan = compound(Operator.BEST, plan, compound(Operator.UNMARKED, plain))
        if self.languages is not None:
            plan = compound(Operator.REQUIRE, plan, labelled(tag, Languages(self.languages)))
        return plan

    def _leaf(self, view: View, by_field: list[Expander], word: Word, needed: Languages) -> Leaf:
        own = terms = [one.expand(word, needed, self.lenient) for one in by_field]
        if word.equivalents:
            pairs = zip(by_field, own, strict=True)
            terms = [one.with_equivalents(word, typed, OTHER_FORM / FULL) for one, typed in pairs]
        elsewhere = () if word.elsewhere is None else [bind(word.elsewhere, view)]
        return Leaf(word, self.fields, needed, own, terms, children=elsewhere)

    def _names(self, expander: Expander) -> Iterator[tuple[Word, Word]]:
        """Neighbours with capitals of which one is a stop word, such as *Minh Do*."""
        for place, pair in enumerate(pairwise(self.words)):
            if pair[0].capital and pair[1].capital:
                first, second = (bool(expander.stopping(word)) for word in pair)
                starts_sentence = first and place == 0 and len(self.words) > 2
                if first != second and not starts_sentence:
                    yield pair

    def _with_joins(self, expander: Expander) -> Sequence[Word]:
        """In a search box, two words side by side also match the word that they make together."""
        words = list(self.words)
        for n in range(len(words) - 1 if self.lenient else 0):
            joined = words[n].folded + words[n + 1].folded
            if not joined.isdigit() and not any(map(expander.stopping, words[n : n + 2])):
                for place in n, n + 1:
                    words[place] = words[place]._replace(joined=(*words[place].joined, joined))
        return words

    def _needs(self, view: View, by_field: list[Expander]) -> tuple[list[Languages], Languages]:
        """The languages that need each word, and those in which only the phrase matches."""
        present = by_field[0].languages
        stopped = [by_field[0].stopping(word) for word in self.words]
        for expander in by_field[1:]:
            present |= expander.languages
            stopped = list(map(Languages.union, stopped, map(expander.stopping, self.words)))
        if not any(stopped):
            return [present] * len(stopped), Languages()
        only_stopped = Languages.intersection(*stopped)
        optional = [one - only_stopped for one in stopped]
        if any(optional):
            anywhere = stop_languages(view, self, self.languages)
            if all(anywhere) and self.source_language is None:
                optional = list(map(likeliest(anywhere).intersection, optional))
        if self.has_other_clauses:
            return [present - one for one in optional], Languages()
        needed = [present - only_stopped - one for one in optional]
        if len(self.words) > 1:
            return needed, only_stopped
        named = self.languages is not None and only_stopped >= present.intersection(self.languages)
        return needed, only_stopped if named and not self.is_operand else Languages()


class AnyOf(ArrayQuery):
    """The ways of writing one thing, such as ``Wi-Fi`` and ``wifi``. The best one scores."""

    translatable, text = False, ""  # the hyphenated word, if it is one
    translated: AllWords | None = None

    def __init__(self, fields: Sequence[str], ways: Sequence[query.Query], boost: float) -> None:
        self.fields, self.ways, self.boost = tuple(fields), tuple(ways), boost

    def __str__(self) -> str:
        return f"({' OR '.join(map(str, self.ways))})"

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return (term for way in self.ways for term in way.iter_all_terms())

    def bind(self, view: View) -> Plan:
        ways = [copy.copy(way) for way in (*self.ways, self.translated) if way is not None]
        for way in ways:
            way.weights = self.weights
        return compound(Operator.BEST, *(bind(way, view) for way in ways))


def _untranslated(word: Word) -> Word:
    return word._replace(equivalents=(), language=None, stopped_in=Languages())


def stop_languages(view: View, q: AllWords, named: Sequence[str] | None) -> list[Languages]:
    """Where each word is a stop word, among the named languages or all that there are."""
    pool = Languages(named) if named else stop_word_languages()
    chain = view.cached(Expander, q.fields[0]).chain
    return [Languages() if word.kind else chain.stopping(word.spelt, pool) for word in q.words]


def likeliest(stopped: Sequence[Languages]) -> Languages:
    """The one language that has most of some stop words, if any. English wins a tie."""
    counts = Counter(language for languages in stopped for language in languages)
    most = max(counts.values(), default=0)
    best = Languages(code for code, count in counts.items() if count == most)
    return best if len(best) == 1 else best & {"en"}

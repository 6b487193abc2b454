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
from functools import cache
from itertools import pairwise

from whoosh import query
from whoosh.analysis import Token

from trigram_index.text.stop_words import stop_word_languages
from trigram_index.text.words import fold
from whoosh_trigram.analysis.chain import Chain, Languages
from whoosh_trigram.query.base import ArrayQuery, bind, bind_phrase
from whoosh_trigram.query.expansion import Expander, Word
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.plan import Leaf, Operator, Plan, Words, compound, labelled
from whoosh_trigram.query.view import View


class AllWords(ArrayQuery):
    """All the words, each by its stem or lemma in the document's own language.

    `languages` are the ones searched, or None for all. If it `has_other_clauses` that select
    documents, stop words alone need not make a phrase. If it `is_operand` of OR or NOT, a stop
    word matches nothing. A `lenient` one also finds parts of
    compounds, and prefers words that stand close together.
    """

    source_language: str | None = None  # the language that it was translated from

    def __init__(
        self,
        fields: Sequence[str],
        words: Sequence[Word],
        languages: Sequence[str] | None = None,
        has_other_clauses: bool = False,
        is_operand: bool = False,
        lenient: bool = False,
    ) -> None:
        self.fields, self.words, self.boost = tuple(fields), tuple(words), 1.0
        self.languages = None if languages is None else tuple(languages)
        self.has_other_clauses, self.is_operand, self.lenient = (
            has_other_clauses,
            is_operand,
            lenient,
        )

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
        if fieldname not in self.fields:
            return self
        return self.respelt({oldtext: newtext})

    def respelt(self, spellings: Mapping[str, str]) -> "AllWords":
        """`spellings` are by folded word."""
        words = list(self.words)
        for n, word in enumerate(words):
            if new := spellings.get(word.folded):
                words[n] = word._replace(spelt=new, folded=fold([new])[0])
        return self.with_words(words)

    def with_words(self, words: Sequence[Word]) -> "AllWords":
        changed = copy.copy(self)
        changed.words = tuple(words)
        return changed

    def bind(self, view: View) -> Plan:
        by_field = [view.cached(Expander, field) for field in self.fields]
        (needed, by_phrase), tag = self._needs(by_field), view.tag_fields.language
        leaves = [
            bind_word(view, by_field, word, languages, self.lenient)
            for word, languages in zip(self._with_joins(by_field[0]), needed, strict=True)
        ]
        plan: Plan = Words(self.fields, self.weights, self.lenient, children=leaves)
        for name in self._names(by_field[0]) if self.lenient and len(leaves) > 1 else ():
            bearers = Phrase(self.fields, [Slot(word.folded) for word in name])
            plan = compound(Operator.PREFER, plan, bind(bearers, view))
        if by_phrase:
            exact = bind_phrase(view, self.fields, [Slot(word.folded) for word in self.words])
            plan = compound(
                Operator.BEST, plan, compound(Operator.REQUIRE, exact, labelled(tag, by_phrase))
            )
        chain, present = by_field[0].chain, by_field[0].languages
        if self.source_language and any(
            w.language and chain.stopping(w.spelt, present) for w in self.words
        ):
            # A content word is another language's stop word. The query may be in that one.
            untranslated = compound(Operator.UNMARKED, self._untranslated().bind(view))
            plan = compound(Operator.BEST, plan, untranslated)
        if self.languages is not None:
            plan = compound(Operator.REQUIRE, plan, labelled(tag, Languages(self.languages)))
        return plan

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
                words[n : n + 2] = (
                    w._replace(joined=(*w.joined, joined)) for w in words[n : n + 2]
                )
        return words

    def _untranslated(self) -> "AllWords":
        plain = self.with_words(
            [
                word._replace(equivalents=(), language=None, stopped_in=Languages())
                for word in self.words
            ]
        )
        plain.source_language = None
        return plain

    def _needs(self, by_field: list[Expander]) -> tuple[list[Languages], Languages]:
        """The languages that need each word, and those in which only the phrase matches."""
        present = by_field[0].languages
        stopped = [by_field[0].stopping(word) for word in self.words]
        for expander in by_field[1:]:
            present |= expander.languages
            stopped = [
                one | expander.stopping(w) for one, w in zip(stopped, self.words, strict=True)
            ]
        if not any(stopped):
            return [present] * len(stopped), Languages()
        only_stopped = Languages.intersection(*stopped)
        optional = [one - only_stopped for one in stopped]
        if any(optional):
            anywhere = stop_languages(by_field[0].chain, self.words, self.languages)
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

    translatable, translatable_text = False, ""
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


def bind_word(
    view: View, by_field: Sequence[Expander], word: Word, needed: Languages, lenient: bool
) -> Leaf:
    own = terms = [one.expand(word, needed, lenient) for one in by_field]
    if word.equivalents:
        terms = [
            one.with_equivalents(word, typed) for one, typed in zip(by_field, own, strict=True)
        ]
    elsewhere = () if word.elsewhere is None else [bind(word.elsewhere, view)]
    return Leaf(word, [one.field for one in by_field], needed, own, terms, children=elsewhere)


def stop_languages(
    chain: Chain, words: Sequence[Word], named: Sequence[str] | None
) -> list[Languages]:
    """Where each word is a stop word, among the named languages or all that there are."""
    pool = Languages(named) if named else _stop_word_pool()
    return [Languages() if word.kind else chain.stopping(word.spelt, pool) for word in words]


@cache
def _stop_word_pool() -> Languages:
    return Languages(stop_word_languages())


def likeliest(stopped: Sequence[Languages]) -> Languages:
    """The one language that has most of some stop words, if any. English wins a tie."""
    counts = Counter(language for languages in stopped for language in languages)
    most = max(counts.values(), default=0)
    best = Languages(code for code, count in counts.items() if count == most)
    return best if len(best) == 1 else best & {"en"}

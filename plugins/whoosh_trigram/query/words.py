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
from collections.abc import Iterator, Sequence
from functools import cache

from whoosh import query, searching
from whoosh.analysis import Token

from trigram_index.base.types import Int32s
from trigram_index.engine.bm25 import idf
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.stop_words import stop_word_languages
from trigram_index.text.words import fold
from whoosh_trigram.analysis.chain import Chain, Languages
from whoosh_trigram.query.base import ArrayQuery, Marked, StandIn
from whoosh_trigram.query.evaluator import evaluate
from whoosh_trigram.query.expansion import Expander, Expansion, Word
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.proximity import with_proximity
from whoosh_trigram.query.view import View, view_of

_FIRST_WORDS = 4


class AllWords(ArrayQuery):
    """All the words, each by its stem or lemma in the document's own language.

    `languages` are the ones searched, or None for all. If the query has `company`, it stands
    beside others that select documents, so stop words alone need not make a phrase. As an
    `operand` of OR or NOT, a stop word matches nothing. A `lenient` one also finds parts of
    compounds, and prefers words that stand close together.
    """

    source: str | None = None  # the language that it was translated from

    def __init__(
        self,
        fields: Sequence[str],
        words: Sequence[Word],
        languages: Sequence[str] | None = None,
        company: bool = False,
        operand: bool = False,
        lenient: bool = False,
    ) -> None:
        self.fields, self.words, self.boost = tuple(fields), tuple(words), 1.0
        self.languages = None if languages is None else tuple(languages)
        self.company, self.operand, self.lenient = company, operand, lenient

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
        folded = fold([newtext])[0]
        return self.with_words(
            [Word(newtext, folded, *w[2:]) if w.folded == oldtext else w for w in self.words]
        )

    def with_words(self, words: Sequence[Word]) -> "AllWords":
        changed = copy.copy(self)
        changed.words = tuple(words)
        return changed

    def matches(self, searcher: searching.Searcher) -> Matches:
        view = view_of(searcher)
        by_field = [view.cached(Expander, field) for field in self.fields]
        needed, by_phrase = self._needs(by_field)
        matches = self._having(searcher, by_field, needed)
        if by_phrase:
            exact = self._as_phrase().matches(searcher)
            matches = matches.join(in_languages(view, exact, by_phrase), Join.MAX)
        chain, present = by_field[0].chain, by_field[0].languages
        if self.source and any(w.language and chain.stopping(w.spelt, present) for w in self.words):
            # A content word is another language's stop word. The query may be in that one.
            matches = matches.join(self._untranslated().matches(searcher), Join.MAX)
        if self.languages is not None:
            matches = in_languages(view, matches, Languages(self.languages))
        return matches

    def marked(self, view: View, field: str) -> Iterator[Marked]:
        expander = view.cached(Expander, field)
        needed, by_phrase = self._needs([expander])
        for word, languages in zip(self._with_joins(expander), needed, strict=True):
            yield from marks_of(expander, field, word, languages, self.lenient)
            yield from filter(None, [word.elsewhere])
        if by_phrase:
            yield self._as_phrase()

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
            [word._replace(equivalents=(), language=None, idle=Languages()) for word in self.words]
        )
        plain.source = None
        return plain

    def _as_phrase(self) -> Phrase:
        return Phrase(self.fields, [Slot(word.folded) for word in self.words])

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
            if all(anywhere) and self.source is None:
                optional = list(map(likeliest(anywhere).intersection, optional))
        if self.company:
            return [present - one for one in optional], Languages()
        needed = [present - only_stopped - one for one in optional]
        if len(self.words) > 1:
            return needed, only_stopped
        named = self.languages is not None and only_stopped >= present.intersection(self.languages)
        return needed, only_stopped if named and not self.operand else Languages()

    def _having(
        self, searcher: searching.Searcher, by_field: list[Expander], needed: list[Languages]
    ) -> Matches:
        """The documents that have each word that their language needs.

        It starts from a rare word that all need, and scores the others only where that is.
        """
        view, anywhere = view_of(searcher), Languages.union(*needed)
        if not anywhere:
            return NOTHING
        in_order: dict[int, list[Expansion]] = {}
        steps = self._steps(by_field, needed, anywhere, in_order)
        if anywhere in needed:
            matches = self._scored(searcher, *next(steps)[:2], None)
        else:
            steps = iter(listed := list(steps))
            either = Matches.union(self._scored(searcher, *step[:2], None) for step in listed)
            matches = Matches.constant(either.documents, 0)
        while len(matches.documents) and (step := next(steps, None)):
            word, terms, languages = step
            part = self._scored(searcher, word, terms, matches.documents)
            having = matches.join(part, Join.AND)
            if languages != anywhere:
                spared = in_languages(view, matches.join(part, Join.NOT), anywhere - languages)
                # A French query's "du" must not lift every document but the French ones, so they
                # get its usual score.
                usual = part.scores.mean() if len(part.scores) else 0.0
                having = having.join(spared._replace(scores=spared.scores + usual), Join.OR)
            matches = having
        if by_field[0].unspelt and len(anywhere) < len(by_field[0].languages):
            matches = in_languages(view, matches, anywhere)  # Format 1's words have no language.
        if self.lenient and len(in_order) > 1 and len(matches.documents) > 1:
            for column, field in enumerate(self.fields):
                by_word = (in_order[n][column] for n in range(len(needed)))
                live = view.snapshot.live_count
                words = [
                    (n, one, idf(one.counts(view.snapshot, NOTHING.documents).total, live))
                    for n, one in enumerate(by_word)
                ]
                matches = with_proximity(view, matches, field, words)
        return matches

    def _steps(
        self,
        by_field: list[Expander],
        needed: list[Languages],
        anywhere: Languages,
        expanded: dict[int, list[Expansion]],
    ) -> Iterator[tuple[Word, list[Expansion], Languages]]:
        """Each word with its terms, which also go in `expanded`, and the languages that need it.

        The longest few of those that all need come first. They seldom leave a question any
        documents, and then the others are never looked up. In each group the rarest leads.
        """
        words = self._with_joins(by_field[0])
        groups = [list(range(len(words)))]
        if len(words) > _FIRST_WORDS:
            common = (n for n in groups[0] if needed[n] == anywhere)
            first = sorted(common, key=lambda n: -len(words[n].folded))[:_FIRST_WORDS]
            groups = [first, [n for n in groups[0] if n not in first]]
        for group in groups:
            for n in group:
                expanded[n] = [one.expand(words[n], needed[n], self.lenient) for one in by_field]
            if len(group) > 1:
                group.sort(
                    key=lambda n: (needed[n] != anywhere, sum(t.frequency for t in expanded[n]))
                )
            yield from ((words[n], expanded[n], needed[n]) for n in group)

    def _scored(
        self,
        searcher: searching.Searcher,
        word: Word,
        terms: list[Expansion],
        within: Int32s | None,
    ) -> Matches:
        """One word's matches. It may leave out all but those `within`."""
        view = view_of(searcher)
        if len(terms) > 1 and sum(1 for one in terms if one.frequency) > 1:
            within = None  # Its idf is from the documents that have it in any field.
        counts = [one.counts(view.snapshot, within) for one in terms]
        matches = view.bm25(self.fields, self.weights, counts)
        if not view.scores_bm25:
            pairs = zip(self.fields, (one.terms for one in terms), strict=True)
            scores = Matches.union(_scores_by_whoosh(searcher, *pair) for pair in pairs)
            matches = Matches.constant(matches.documents, 0).join(scores, Join.MAYBE)
        if word.elsewhere is not None:
            matches = matches.join(evaluate(word.elsewhere, searcher), Join.OR)
        return matches.boosted(word.boost)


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

    def matches(self, searcher: searching.Searcher) -> Matches:
        ways = [copy.copy(way) for way in (*self.ways, self.translated) if way is not None]
        for way in ways:
            way.weights = self.weights
        return Matches.union((evaluate(way, searcher) for way in ways), Join.MAX)

    def marked(self, view: View, field: str) -> Iterator[query.Query]:
        return (way for way in (*self.ways, self.translated) if way is not None)


def marks_of(
    expander: Expander,
    field: str,
    word: Word,
    needed: Languages,
    lenient: bool,
    loose: bool = False,
) -> Iterator[Marked]:
    """What `Expander.expand` gives, with the translations apart from the word as it was typed."""
    own = expander.own(word, needed, lenient, loose)
    yield own.terms
    yield from (Phrase([field], list(map(Slot, writing))) for writing in own.apart)
    for equivalents in word.equivalents:
        expansion, phrases = equivalents.by_field[field]
        yield from (StandIn(equivalents.typed, one) for one in (expansion.terms, *phrases))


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


def in_languages(view: View, matches: Matches, languages: Languages) -> Matches:
    if not len(matches.documents):
        return matches
    return matches.where(view.labelled(view.tag_fields.language, languages, matches.documents))


def _scores_by_whoosh(searcher: searching.Searcher, field: str, terms: TermSet) -> Matches:
    """A weighting other than BM25F scores each of the folded words as a term of its own."""
    words = {folded for _, folded in view_of(searcher).snapshot.terms(field).words_of(terms.table)}
    return Matches.union(evaluate(query.Term(field, word), searcher) for word in sorted(words))

"""What to show when no document has every word: the likely spelling, or those that have some.

Only the plain words at a query's top level give way. Quotes, operators, exclusions and fields stay.
"""

from collections.abc import Iterator, Sequence
from math import log
from typing import NamedTuple

from whoosh import query, searching

from trigram_index.base.types import Int32s
from trigram_index.engine.bm25 import idf
from trigram_index.engine.matches import Join, Matches
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.evaluator import evaluate
from whoosh_trigram.query.expansion import Expander, Word
from whoosh_trigram.query.proximity import with_proximity
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords, AnyOf, in_languages, likeliest, stop_languages
from whoosh_trigram.schema import tagged_fields
from whoosh_trigram.search.spelling import likely_spellings

SPELLING, SOME_WORDS = "spelling", "some words"
# A word scores in any of its forms, and these are added as terms of their own, with their own idf.
_TYPED_SHARE = 0.3
# Words that begin alike are often related in ways that no stemmer knows.
_PREFIX_LETTERS, _PREFIX_SHARE = 4, 0.3
# An answer lies in one sentence, which counts about as much as the whole document's forms.
_PASSAGE_SHARE = 1.5


class Relaxed(NamedTuple):
    how: str
    query: query.Query
    matches: Matches
    spellings: dict[str, str]  # those that it used, by folded word


class SomeWords(ArrayQuery):
    """Documents that have any of some words or `others`, by BM25 with Lucene's idf.

    Whoosh's idf never falls below 1, which would let a question's commonest words decide.
    """

    def __init__(self, words: AllWords, others: Sequence[query.Query]) -> None:
        self.fields, self.words, self.others = words.fields, words, tuple(others)

    def __str__(self) -> str:
        return f"SOME({self.words} {' '.join(map(str, self.others))})"

    def matches(self, searcher: searching.Searcher) -> Matches:
        view, words = view_of(searcher), self.words.words
        by_field = [view.cached(Expander, field) for field in self.fields]
        selecting = [_partial(other, searcher) for other in self.others]
        adding, located = list[Matches](), list[list[tuple[int, TermSet, float]]]()
        for position, (word, minor) in enumerate(zip(words, self._minor(by_field[0]), strict=True)):
            terms = [one.expand(word, one.languages, True, loose=True) for one in by_field]
            matches, weight = self._scored(view, terms)
            if word.elsewhere is not None:
                matches = matches.join(_partial(word.elsewhere, searcher), Join.MAX)
            located.append([(position, one, weight) for one in terms])
            adding.append(matches.boosted(word.boost))
            if minor:
                continue
            selecting.append(Matches.constant(self._selected(searcher, word, matches), 0))
            typed = [one.typed(word.spelt, word.folded) for one in by_field]
            adding.append(self._scored(view, typed)[0].boosted(_TYPED_SHARE * word.boost))
            if word.folded.isalpha():
                if len(word.folded) >= _PREFIX_LETTERS:
                    terms = [one.starting(word.folded[:_PREFIX_LETTERS]) for one in by_field]
                adding.append(self._scored(view, terms)[0].boosted(_PREFIX_SHARE * word.boost))
        matches = Matches.union(selecting).join(Matches.union(adding), Join.MAYBE)
        for column, field in enumerate(self.fields):
            matches = with_proximity(
                view, matches, field, [one[column] for one in located], _PASSAGE_SHARE
            )
        return matches

    def _selected(self, searcher: searching.Searcher, word: Word, matches: Matches) -> Int32s:
        """A word finds no document in whose language it is a stop word, unless it is alone."""
        view = view_of(searcher)
        expander = view.cached(Expander, self.fields[0])
        stopping = expander.stopping(word) if len(self.words.words) > 1 or self.others else None
        kept = in_languages(view, matches, expander.languages - stopping) if stopping else matches
        return kept.documents

    def marked(self, view: View, field: str) -> Iterator[TermSet | query.Query]:
        expander = view.cached(Expander, field)
        yield from (self._terms(expander, word) for word in self.words.words)
        yield from (word.elsewhere for word in self.words.words if word.elsewhere is not None)
        yield from self.others

    def _terms(self, expander: Expander, word: Word) -> TermSet:
        alone = word.kind or (len(self.words.words) == 1 and not self.others)
        return expander.expand(word, expander.languages if alone else frozenset(), True, loose=True)

    def _minor(self, expander: Expander) -> list[bool]:
        """Which words are stop words in the query's evident language, and so find nothing alone."""
        stopped = stop_languages(expander.chain, self.words.words, self.words.languages)
        minor = [bool(one & likeliest(stopped)) for one in stopped]
        return minor if sum(minor) > 1 else [False] * len(minor)

    def _scored(self, view: View, terms: Sequence[TermSet]) -> tuple[Matches, float]:
        """One word's matches, and its idf."""
        counts = map(view.snapshot.counts, terms)
        pairs = zip(self.fields, counts, strict=True)
        matches = Matches.union(view.saturated(field, one, 1.0) for field, one in pairs)
        weight = _lucene_idf(view, len(matches.documents))
        return matches.boosted(weight), weight


def relax(q: query.Query, operators: set[str], searcher: searching.Searcher) -> Relaxed | None:
    """The first way of loosening a query that finds anything. `operators` were typed in it."""
    fields = tuple(tagged_fields(searcher.schema))
    if operators - {"OR"}:
        return None

    def gives_way(clause: query.Query) -> bool:
        if type(clause) is query.Or and not operators:  # Typed as "or".
            return all(map(gives_way, clause))
        loose = isinstance(clause, AllWords | AnyOf | Unspaced)
        return loose and clause.fields == fields and not clause.required

    clauses = list(q) if type(q) is query.And else [q]
    fixed = [clause for clause in clauses if not gives_way(clause)]
    loose = list(filter(gives_way, clauses))
    plain = next((one for one in loose if isinstance(one, AllWords)), AllWords(fields, []))
    others = [clause for clause in loose if clause is not plain]
    if not loose:
        return None
    spellings = likely_spellings(searcher, fields, [w for w in plain.words if not w.required])
    respelt = plain
    for old, new in spellings.items():
        respelt = respelt.replace(fields[0], old, new)
    if spellings:
        corrected = query.And([respelt, *others, *fixed])
        if len((matches := evaluate(corrected, searcher)).documents):
            return Relaxed(SPELLING, corrected, matches, spellings)
    if required := [word for word in respelt.words if word.required]:
        fixed.append(AllWords(fields, required, plain.languages, company=True, lenient=True))
    some = query.And([SomeWords(respelt, others), *fixed])
    matches = evaluate(some, searcher)
    return Relaxed(SOME_WORDS, some, matches, {}) if len(matches.documents) else None


def _lucene_idf(view: View, frequency: int) -> float:
    return log(1 + (view.snapshot.live_count - frequency + 0.5) / (frequency + 0.5))


def _partial(q: query.Query, searcher: searching.Searcher) -> Matches:
    if isinstance(q, Unspaced):
        return q.partial(searcher)
    view, matches = view_of(searcher), evaluate(q, searcher)
    size = len(matches.documents)
    return matches.boosted(_lucene_idf(view, size) / max(idf(size, view.snapshot.live_count), 0.1))

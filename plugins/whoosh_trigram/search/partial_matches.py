"""What to show when too few documents have every word: the likely spelling, or those with some.

Only the plain words at a query's top level give way. Quotes, operators, exclusions and fields stay.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from whoosh import query, searching

from trigram_index.base.types import Int32s
from trigram_index.engine.bm25 import idf, lucene_idf
from trigram_index.engine.matches import Accumulator, Join, Matches
from trigram_index.text.unspaced import word_letters
from trigram_index.translation.dictionary import english, is_name
from whoosh_trigram.query.base import ArrayQuery, Marked
from whoosh_trigram.query.evaluator import evaluate
from whoosh_trigram.query.expansion import UNTYPED, Expander, Expansion, Word
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.proximity import with_proximity
from whoosh_trigram.query.spelling import likely_spellings
from whoosh_trigram.query.translation import QUESTION_WORDS
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import (
    AllWords,
    AnyOf,
    in_languages,
    likeliest,
    marks_of,
    stop_languages,
)

SPELLING, SOME_WORDS = "spelling", "some words"
_ENOUGH_MATCHES = 10  # With fewer, a question goes on to partial matches.
# A word scores in any of its forms, and these are added as terms of their own, with their own idf.
_TYPED_SHARE = 0.3
# Words that begin alike are often related in ways that no stemmer knows.
_PREFIX_LETTERS, _PREFIX_SHARE = 4, 0.3
# An answer lies in one sentence, which counts about as much as the whole document's forms.
_PASSAGE_SHARE = 1.5
# A translation gets this in place of the first two, or the query's own language would crowd it out.
_TRANSLATED_SHARE = 0.5


class Relaxed(NamedTuple):
    how: str
    query: query.Query
    matches: Matches
    spellings: dict[str, str]  # those that it used, by folded word
    whole: int = 0  # how many of the best matches have every word

    @property
    def has_every_word(self) -> bool:
        """Whether any document has the words as they were typed."""
        return bool(self.whole or (not self.how and len(self.matches.documents)))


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
        sums, located = Accumulator(view.size), list[list[tuple[int, Expansion, float]]]()
        for position, (word, minor) in enumerate(zip(words, self._minor(by_field[0]), strict=True)):
            if word.idle:  # It would be rare, and so weighty, in the other languages.
                continue
            terms = [one.expand(word, one.languages, True, loose=True) for one in by_field]
            own = matches = self._scored(view, terms)
            weight = lucene_idf(len(own.documents), view.snapshot.live_count)
            located.append([(position, one, weight) for one in terms])
            if word.elsewhere is not None:
                matches = own.join(_partial(word.elsewhere, searcher), Join.MAX)
            sums.add(matches, word.boost)
            if not minor:
                sums.select(self._selected(searcher, word, matches))
                for part, share in self._bonuses(view, by_field, word, own):
                    sums.add(part, share * word.boost)
        for other in self.others:
            sums.add(matches := _partial(other, searcher))
            sums.select(matches.documents)
        matches = sums.matches()
        for column, field in enumerate(self.fields):
            matches = with_proximity(
                view, matches, field, [one[column] for one in located], _PASSAGE_SHARE
            )
        return matches

    def _bonuses(
        self, view: View, by_field: Sequence[Expander], word: Word, own: Matches
    ) -> list[tuple[Matches, float]]:
        """For the word as it was typed and for words that begin alike, or else for a translation.

        `own` are the matches of all its forms.
        """
        parts = []
        if word.kind != UNTYPED:
            typed = [Expansion(one.typed(word.spelt, word.folded)) for one in by_field]
            parts.append((self._scored(view, typed), _TYPED_SHARE))
        if word.kind != UNTYPED and word.folded.isalpha():
            alike = own
            if len(prefix := word.folded[:_PREFIX_LETTERS]) == _PREFIX_LETTERS:
                alike = self._scored(view, [Expansion(one.starting(prefix)) for one in by_field])
            parts.append((alike, _PREFIX_SHARE))
        if not word.equivalents:
            return parts
        both = Matches.union(part.boosted(share) for part, share in parts)
        return [(both.join(own.boosted(_TRANSLATED_SHARE), Join.MAX), 1.0)]

    def _selected(self, searcher: searching.Searcher, word: Word, matches: Matches) -> Int32s:
        """A word finds no document in whose language it is a stop word, unless it is alone."""
        view = view_of(searcher)
        expander = view.cached(Expander, self.fields[0])
        stopping = expander.stopping(word) if len(self.words.words) > 1 or self.others else None
        kept = in_languages(view, matches, expander.languages - stopping) if stopping else matches
        return kept.documents

    def marked(self, view: View, field: str) -> Iterator[Marked]:
        expander, alone = (
            view.cached(Expander, field),
            len(self.words.words) + len(self.others) == 1,
        )
        for word in self.words.words:
            needed = expander.languages if alone or word.kind else frozenset()
            if not word.idle:
                yield from marks_of(expander, field, word, needed, True, loose=True)
            yield from filter(None, [word.elsewhere])
        for other in self.others:
            yield other
            yield from other.marked_in_part() if isinstance(other, Unspaced) else ()

    def _minor(self, expander: Expander) -> list[bool]:
        """Which words are stop words in the query's evident language, and so find nothing alone."""
        if self.words.source is not None:
            return [False] * len(self.words.words)
        stopped = stop_languages(expander.chain, self.words.words, self.words.languages)
        evident = likeliest(stopped)
        minor = [bool(one & evident) for one in stopped]
        return minor if sum(minor) > 1 else [False] * len(minor)

    def _scored(self, view: View, terms: Sequence[Expansion]) -> Matches:
        return view.bm25(self.fields, (), [one.counts(view.snapshot) for one in terms], lucene_idf)


def is_question(q: query.Query, view: View) -> bool:
    count = 0.0
    for clause in q if type(q) is query.And else [q]:
        if isinstance(clause, AllWords):
            stopped = stop_languages(view.schema[clause.fields[0]].analyzer, clause.words, None)
            count += sum(map(likeliest(stopped).isdisjoint, stopped))
        elif isinstance(clause, Unspaced):
            count += len(clause.text) / word_letters(clause.text)
        else:
            count += isinstance(clause, AnyOf | Phrase)
    return count >= QUESTION_WORDS


def relax(
    q: query.Query, operators: set[str], searcher: searching.Searcher, whole: Matches
) -> Relaxed | None:
    """The first way of loosening a query that finds more than its `whole` matches, if those are
    too few. `operators` were typed in it."""
    count = len(whole.documents)
    if count and (count >= _ENOUGH_MATCHES or not is_question(q, view_of(searcher))):
        return None
    fields = tuple(view_of(searcher).tagged_fields)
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
    unsure = [word for word in plain.words if not (word.required or count or _is_name(word))]
    spellings = likely_spellings(view_of(searcher), fields, unsure)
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
    if len(matches.documents) == len(whole.join(matches, Join.AND).documents):
        return None
    first = Matches.constant(whole.documents, 0).join(matches, Join.MAYBE)
    return Relaxed(SOME_WORDS, some, first.above(matches), {}, count)


def _is_name(word: Word) -> bool:
    """A known name that no document has finds nothing: *Biden* is no typo of *bien*."""
    return word.capital and any(map(is_name, english().exactly(word.folded)))


def missing_words(view: View, q: query.Query) -> list[str]:
    """The words that a query for some words had to do without."""
    some = q.subqueries[0]
    by_field = [view.cached(Expander, field) for field in some.fields]
    return [
        word.spelt
        for word in some.words.words
        if not (word.idle or word.kind == UNTYPED)
        and not (word.language and word.elsewhere)
        and not any(one.expand(word, one.languages, True, loose=True).frequency for one in by_field)
    ]


def _partial(q: query.Query, searcher: searching.Searcher) -> Matches:
    if isinstance(q, Unspaced) and q.translated:
        return q.partial(searcher).join(SomeWords(q.translated, ()).matches(searcher), Join.MAX)
    if isinstance(q, Unspaced):
        return q.partial(searcher)
    view, matches = view_of(searcher), evaluate(q, searcher)
    sizes = len(matches.documents), view.snapshot.live_count
    return matches.boosted(lucene_idf(*sizes) / max(idf(*sizes), 0.1))

"""What to show when too few documents have every word: the likely spelling, or those with some.

Only the plain words at a query's top level give way. Quotes, operators, exclusions and fields stay.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from whoosh import query, searching

from trigram_index.base.types import Int32s
from trigram_index.engine.matches import Join, Matches
from trigram_index.text.unspaced import word_letters
from trigram_index.translation.dictionary import english, is_name
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query.base import Phrase
from whoosh_trigram.query.conditions import bind_with_names
from whoosh_trigram.query.expansion import UNTYPED, Expander, Word
from whoosh_trigram.query.plan import Compound, Leaf, Operator, Plan, Some, Words, compound
from whoosh_trigram.query.run import run
from whoosh_trigram.query.spelling import likely_spellings
from whoosh_trigram.query.translation import QUESTION_WORDS
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords, AnyOf, likeliest, stop_languages

SPELLING, SOME_WORDS = "spelling", "some words"
_COMMONEST = 0.6  # A stop word in more of the documents takes long, and weighs next to nothing.
_ENOUGH_MATCHES = 10  # With fewer, a question goes on to partial matches.


class Relaxed(NamedTuple):
    how: str
    plan: Plan
    matches: Matches
    spellings: dict[str, str]  # those that it used, by folded word
    whole: int = 0  # how many of the best matches have every word

    @property
    def has_every_word(self) -> bool:
        """Whether any document has the words as they were typed."""
        return bool(self.whole or (not self.how and len(self.matches.documents)))


def is_question(q: query.Query, view: View) -> bool:
    count = 0.0
    for clause in q if type(q) is query.And else [q]:
        if isinstance(clause, AllWords):
            stopped = stop_languages(view, clause, None)
            count += sum(map(likeliest(stopped).isdisjoint, stopped))
        elif isinstance(clause, Unspaced):
            count += len(clause.text) / word_letters(clause.text)
        else:
            count += isinstance(clause, AnyOf | Phrase)
    return count >= QUESTION_WORDS


def relax(
    plan: Plan, operators: set[str], searcher: searching.Searcher, whole: Matches
) -> Relaxed | None:
    """The first way of loosening a plan that finds more than its `whole` matches, if too few."""
    view, count = view_of(searcher), len(whole.documents)
    if operators - {"OR"} or count >= _ENOUGH_MATCHES:
        return None
    if count and not is_question(plan.source, view):
        return None
    fields = tuple(view.tagged_fields)

    def gives_way(clause: query.Query) -> bool:
        if type(clause) is query.Or and not operators:  # Typed as "or".
            return all(map(gives_way, clause))
        is_text = isinstance(clause, AllWords | AnyOf | Unspaced)
        return is_text and clause.fields == fields and not clause.required

    clauses = plan.children if type(plan.source) is query.And else [plan]
    fixed = [one for one in clauses if not gives_way(one.source)]
    if not (optional := [one for one in clauses if gives_way(one.source)]):
        return None
    plain = next((one for one in optional if isinstance(one.source, AllWords)), None)
    others, spellings = [one for one in optional if one is not plain], dict[str, str]()
    if plain is not None and not count:
        unsure = (one for one in unfound(view, plain, None) if not (one.required or _is_name(one)))
        if spellings := likely_spellings(view, fields, unsure):
            plain = bind_with_names(plain.source.respelt(spellings), view)
            corrected = compound(Operator.ALL, plain, *others, *fixed)
            if len((matches := run(corrected, searcher)).documents):
                return Relaxed(SPELLING, corrected, matches, spellings)
    if plain is not None and (required := [one for one in plain.source.words if one.required]):
        languages = plain.source.languages
        words = AllWords(fields, tuple(required), True, languages, has_other_clauses=True)
        fixed.append(bind_with_names(words, view))
    others = [_in_part(view, one) for one in others]
    # A name with a stop word is one more term, but not in a question, where that ranked worse.
    compounds = plain.parts(Compound) if plain and not is_question(plan.source, view) else ()
    names = [one.children[1] for one in compounds if one.operator is Operator.PREFER]
    some = compound(Operator.ALL, _some(view, plain, others + names), *fixed)
    matches = run(some, searcher)
    if len(matches.documents) == len(whole.join(matches, Join.AND).documents):
        return None
    first = Matches.constant(whole.documents, 0).join(matches, Join.MAYBE)
    return Relaxed(SOME_WORDS, some, first.above(matches), {}, count)


def _some(view: View, plain: Plan | None, others: Sequence[Plan]) -> Some:
    """Any of some plain words. A leaf's `needed` becomes the languages in which it finds any."""
    if plain is None:
        return Some(view.tagged_fields, [], children=others)
    words, leaves = plain.source, next(plain.parts(Words)).children
    by_field, minor = [view.cached(Expander, field) for field in words.fields], list[int]()
    if words.source_language is None:  # The stop words of the query's evident language.
        stopped = stop_languages(view, words, words.languages)
        evident = likeliest(stopped)
        minor = [n for n, languages in enumerate(stopped) if languages & evident]
    everywhere, alone, kept = by_field[0].languages, len(leaves) + len(others) == 1, {}
    for n, leaf in enumerate(leaves):
        own, word, stopping = leaf.own, leaf.word, by_field[0].stopping(leaf.word)
        if word.stopped_in:
            continue
        if stopping:  # It scores everywhere, or it would seem rare, and so weighty.
            own = [one.expand(word, everywhere, True) for one in by_field]
        needed = everywhere if alone else everywhere - stopping
        needed = Languages() if n in minor and len(minor) > 1 else needed
        terms = [one.levelled() for one in own]
        if word.equivalents:
            pairs = zip(by_field, terms, strict=True)
            terms = [expander.with_equivalents(word, one, 1) for expander, one in pairs]
        leaf = replace(leaf, needed=needed, own=own if alone else leaf.own, terms=terms)
        if needed or leaf.frequency < _COMMONEST * view.size:
            kept[n] = leaf
    return Some(words.fields, list(kept), children=[*kept.values(), *others])


def _in_part(view: View, plan: Plan) -> Plan:
    if not isinstance(q := plan.source, Unspaced):
        return plan
    translated = (one for one in plan.parts(Plan) if q.translated and one.source is q.translated)
    ways = [q.bind_pieces(view), *(_some(view, one, []) for one in translated)]
    ways[0].children = [*ways[0].children, plan]  # What it has whole is marked too.
    return compound(Operator.BEST, *ways)


def _is_name(word: Word) -> bool:
    """A known name that no document has finds nothing: *Biden* is no typo of *bien*."""
    return word.capital and word.translatable and any(map(is_name, english().exactly(word.folded)))


def unfound(view: View, plan: Plan, within: Int32s | None) -> Iterable[Word]:
    """The plain words that no live document has, or none of those `within`."""
    is_exact = within is None and not view.snapshot.has_deleted
    for leaf in next(plan.parts(Words)).children:
        counts = (len(one.counts(view.snapshot, within).documents) for one in leaf.own)
        if not (leaf.frequency if is_exact else any(counts)):
            yield leaf.word


def missing_words(plan: Plan, searcher: searching.Searcher) -> list[str]:
    """The words that a plan for some words had to do without."""

    def is_found(leaf: Leaf) -> bool:
        word = leaf.word
        if leaf.frequency or word.kind == UNTYPED or (word.language and word.elsewhere):
            return True
        return any(len(run(way, searcher).documents) for way in leaf.children)

    leaves = (one for one in next(plan.parts(Some)).children if isinstance(one, Leaf))
    return [leaf.word.spelt for leaf in leaves if not is_found(leaf)]

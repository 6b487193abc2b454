"""Every signal by which a query's words rank documents. A program's query gets only BM25.

The gain beside a constant is in nDCG@10, on questions and on titles as queries for their texts.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import pairwise

import numpy as np
from whoosh import query, searching

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.counting import Counts, idf, lucene_idf
from trigram_index.engine.matches import NOTHING, Accumulator, Join, Matches
from trigram_index.engine.phrases import best_passages, closeness, counted, followed, phrase_runs
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.text.spellings import unified
from trigram_index.text.unspaced import sentence_letters, weighted_pieces
from trigram_index.text.words import text_words
from whoosh_trigram.query.expansion import UNTYPED, Expander, Expansion, Word
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.plan import Known, Leaf, Plan, Some, Words
from whoosh_trigram.query.stock import stock_matches
from whoosh_trigram.query.view import View, view_of

TITLE = "title"
# Positions are only read in this many of the best documents. No filter or limit changes which.
_CANDIDATES = 1000
_PAIR_SHARE, _NEAR_WORDS = 0.2, 8  # what two words that stand together score, beside one: 0.16
# Where all the words are needed, no best sentence is scored, and pairs make up for it.
_WHOLE_PAIR_FACTOR = 2
# In a partial match, these are terms of their own, with their own idf.
_TYPED_SHARE = 0.3  # the form that was typed: 0.19
_PREFIX_LETTERS, _PREFIX_SHARE = 4, 0.3  # words that begin alike: 0.06
_PASSAGE_SHARE, _SENTENCE_WORDS = 1.5, 24  # the best sentence: 0.12
# A translation gets this in place of the first two, or the query's own language would crowd it out.
_TRANSLATED_SHARE = 0.5
_TITLES_READ = 20

Totals = dict[int, list[int]]  # by a leaf's id, how many documents have it in each field
Weighed = tuple[int, Expansion, float]  # a word's position in the query, its terms, and its idf


def word(
    searcher: searching.Searcher, plan: Words, leaf: Leaf, within: Int32s | None
) -> tuple[Matches, list[int]]:
    """One word's matches, of which it may give only those `within`, and their number by field."""
    view = view_of(searcher)
    if within is not None and sum([one.frequency > 0 for one in leaf.terms]) > 1:
        within = None  # Its idf is from the documents that have it in any field.
    counts = [one.counts(view.snapshot, within) for one in leaf.terms]
    if plan.lenient and TITLE in plan.fields:
        _count_once(counts[plan.fields.index(TITLE)])
    matches = view.bm25(plan.fields, plan.weights, counts)
    if not view.scores_bm25:
        scores = Matches.union(map(partial(_by_whoosh, searcher), plan.fields, leaf.terms))
        matches = Matches.constant(matches.documents, 0).join(scores, Join.MAYBE)
    return matches, [one.total for one in counts]


def _count_once(title: Counts) -> None:
    """A title that repeats a word is no more about it."""
    if title.total:
        title.frequencies[:] = title.qualities if len(title.qualities) else 1


def _by_whoosh(searcher: searching.Searcher, field: str, forms: Expansion) -> Matches:
    """A weighting other than BM25F scores each of the folded words as a term of its own."""
    lexicons = view_of(searcher).snapshot.terms(field)
    words = {folded for _, folded in lexicons.words_of(forms.terms.table)}
    return Matches.union(stock_matches(query.Term(field, one), searcher) for one in sorted(words))


def close_together(view: View, matches: Matches, plan: Words, totals: Totals) -> Matches:
    size = view.snapshot.live_count
    for column, field in enumerate(plan.fields):
        words = [
            (position, leaf.terms[column], _WHOLE_PAIR_FACTOR * idf(totals[id(leaf)][column], size))
            for position, leaf in enumerate(plan.children)
        ]
        matches = _with_proximity(view, matches, field, words, 0)
    return matches


def _with_proximity(
    view: View, matches: Matches, field: str, words: Sequence[Weighed], passage_share: float
) -> Matches:
    """As in the sequential dependence model, each pair of neighbours is one more term.

    With a `passage_share`, so is the best sentence's worth of the words.
    """
    present = [one for one in words if one[1].frequency]
    if len(present) < 2 or not len(best := matches.documents):
        return matches
    if len(best) > _CANDIDATES:
        best = matches.leading(_CANDIDATES).documents
    candidates = best.astype(np.int64) << POSITION_BITS
    located = [(position, terms.occurrences(candidates), idf) for position, terms, idf in present]
    bonuses = []
    for (start, left, left_idf), (stop, right, right_idf) in pairwise(located):
        counts = closeness(left, right, stop - start, _NEAR_WORDS)
        bonuses.append(view.saturated(field, counts, _PAIR_SHARE * (left_idf + right_idf) / 2))
    if passage_share:
        passages = best_passages([one[1:] for one in located], _SENTENCE_WORDS)
        bonuses.append(passages.boosted(passage_share))
    return matches.join(Matches.union(bonuses), Join.MAYBE)


def titles_first(view: View, plan: Plan, matches: Matches) -> Matches:
    """Those whose title is the query's words, and nothing more, go above the others."""
    fields = getattr(plan.source, "fields", ())
    if len(matches.documents) < 2 or TITLE not in fields or not view.total_length(TITLE):
        return matches
    if not (words := [one.folded for one in getattr(plan.source, "words", ())]):
        return matches
    slots = [view.cached(Expander, TITLE).written(Slot(one)) for one in words]
    counts = counted(phrase_runs(slots, [1] * len(slots)).lasts, view.snapshot.live)
    likely = view.bm25([TITLE], (), [counts]).best(_TITLES_READ)[0]  # The shortest score best.
    titles = ((n, str(view.stored(TITLE, n) or "")) for n in likely.tolist())
    exact = [n for n, title in titles if list(text_words(title).folded) == words]
    return matches.where(np.isin(matches.documents, exact)).above(matches) if exact else matches


def some_words(view: View, plan: Some, run: Callable[[Plan], Matches]) -> Matches:
    """BM25 with Lucene's idf. Whoosh's never falls below 1, so the commonest words would decide."""
    sums, located, size = Accumulator(view.size), [], view.snapshot.live_count
    expander, positions = view.cached(Expander, plan.fields[0]), iter(plan.positions)

    def rescored(child: Plan) -> Matches:
        sizes = len((matches := run(child)).documents), size
        is_lucene = any(isinstance(one, Known | Some) for one in (child, *child.children[:1]))
        return matches if is_lucene else matches.boosted(lucene_idf(*sizes) / max(idf(*sizes), 0.1))

    for child in plan.children:
        if not isinstance(child, Leaf):
            sums.add(matches := rescored(child))
            sums.select(matches.documents)
            continue
        own = _scored(view, plan.fields, child.terms)
        located.append((next(positions), child.terms, lucene_idf(len(own.documents), size)))
        matches = Matches.union([own, *map(rescored, child.children)], Join.MAX)
        sums.add(matches, child.word.boost)
        if not child.needed:
            continue
        if child.needed != expander.languages:
            matches = view.in_languages(matches, child.needed)
        sums.select(matches.documents)
        for part, share in _bonuses(view, plan.fields, child.word, own):
            sums.add(part, share * child.word.boost)
    matches = sums.matches()
    for column, field in enumerate(plan.fields):
        words = [(position, terms[column], weight) for position, terms, weight in located]
        matches = _with_proximity(view, matches, field, words, _PASSAGE_SHARE)
    return matches


def _bonuses(
    view: View, fields: Sequence[str], word: Word, own: Matches
) -> list[tuple[Matches, float]]:
    """For the word as it was typed and for words that begin alike, or else for a translation.

    `own` are the matches of all its forms.
    """
    parts, by_field = [], [view.cached(Expander, field) for field in fields]
    if word.kind != UNTYPED:
        typed = [Expansion(one.typed(word.spelt, word.folded)) for one in by_field]
        parts.append((_scored(view, fields, typed), _TYPED_SHARE))
    if word.kind != UNTYPED and word.folded.isalpha():
        alike = own
        if len(prefix := word.folded[:_PREFIX_LETTERS]) == _PREFIX_LETTERS:
            alike = _scored(view, fields, [Expansion(one.starting(prefix)) for one in by_field])
        parts.append((alike, _PREFIX_SHARE))
    if not word.equivalents:
        return parts
    both = Matches.union(part.boosted(share) for part, share in parts)
    return [(both.join(own.boosted(_TRANSLATED_SHARE), Join.MAX), 1.0)]


def _scored(view: View, fields: Sequence[str], terms: Sequence[Expansion]) -> Matches:
    counts = [one.counts(view.snapshot) for one in terms]
    if TITLE in fields:
        _count_once(counts[fields.index(TITLE)])
    return view.bm25(fields, (), counts, lucene_idf)


def some_letters(view: View, fields: Sequence[str], text: str) -> Matches:
    """The documents with any n-gram of an unspaced run, scored like a sum of words' BM25 scores.

    Half of a score is for the whole document, and half for its best passage.
    """

    @cache
    def starts(field: str, piece: str) -> Int64s:
        if len(piece) == 1:
            return view.terms(field, unified(piece).encode()).occurrences()
        if not len(left := starts(field, piece[: (half := len(piece) // 2)])):
            return left
        return followed(left, starts(field, piece[half:]), half, half)

    parts, worths, selecting = [], {}, []
    for piece, weight in weighted_pieces(text).items():
        counts = [counted(starts(field, piece), view.snapshot.live) for field in fields]
        if count := len((having := view.bm25(fields, (), counts, lucene_idf)).documents):
            worths[piece] = weight * lucene_idf(count, view.snapshot.live_count)
            parts.append(having.boosted(weight))
            if len(piece) > 1 or piece == text:  # One letter in common is no reason.
                selecting.append(Matches.constant(having.documents, 0))
    if not selecting:
        return NOTHING
    located = ([(starts(field, one), worths[one]) for one in worths] for field in fields)
    passages = (best_passages(pieces, sentence_letters(text)) for pieces in located)
    scores = Matches.union([*parts, Matches.union(passages, Join.MAX)])
    return Matches.union(selecting).join(scores, Join.MAYBE).boosted(0.5)

"""Any query to all its matches, so that a top 10 is always the head of the full ranking.

Whoosh's own shortcuts lose hits when a boosted And is inside an Or, and with DisjunctionMax. So
its compound queries are worked out here on arrays, and only unknown leaves are left to it.
"""

from functools import partial
from typing import Any

import numpy as np
from whoosh import query

from whoosh_trigram.query.phrases import near_matches, phrase_matches
from whoosh_trigram.query.queries import AllWords, Near, Phrase
from whoosh_trigram.query.queries import evaluate as evaluate
from whoosh_trigram.query.view import NOTHING, Matches, View, contains, view_of
from whoosh_trigram.query.words import word_matches
from whoosh_trigram.w3.postings import Slices


@evaluate.register(object)
def _evaluate(q: Any, searcher: Any) -> Matches:
    """Deleted documents may be among the matches."""
    view, inner, kind = view_of(searcher), partial(evaluate, searcher=searcher), type(q)
    view.budget.spend(0)
    if kind is AllWords:
        found = word_matches(q, view, inner)
    elif kind is Phrase:
        found = phrase_matches(q, view)
    elif kind is Near:
        found = near_matches(q, view)
    elif kind is query.Term and view.scores_bm25:
        found = _term(q, searcher)
    elif kind is query.And and q.subqueries:
        found = _all_of(q.subqueries, searcher)
    elif kind is query.Or and not q.scale and not q.minmatch:
        found = Matches.union(list(map(inner, q.subqueries)))
    elif kind is query.DisjunctionMax:
        parts = list(map(inner, q.subqueries))
        found = Matches.union(parts, np.maximum)
        if q.tiebreak:
            found.scores[:] += q.tiebreak * (Matches.union(parts).scores - found.scores)
    elif kind is query.Not:
        return _without(Matches.constant(view.everything()), inner(q.query))
    elif kind is query.AndNot:
        found = _without(inner(q.a), inner(q.b))
    elif kind is query.Require:
        found = inner(q.a)
        found = found.where(contains(inner(q.b).documents, found.documents))
    elif kind is query.AndMaybe:
        found, optional = inner(q.a), inner(q.b)
        found = Matches.union(
            [found, optional.where(contains(found.documents, optional.documents))]
        )
    elif kind is query.ConstantScoreQuery:
        return Matches.constant(inner(q.child).documents, q.score)
    elif kind is query.Every and q.fieldname in (None, "", "*"):
        found = Matches.constant(view.everything())
    elif kind is query.Every and q.fieldname in view.schema:
        parts = [
            Matches.constant(own.field(q.fieldname).postings.documents + base)
            for own, base in view.segments
        ]
        found = Matches.constant(np.unique(Matches.joined(parts).documents))
    elif isinstance(q, query.MultiTerm) and getattr(q, "constantscore", False):
        found = _any_term(q, view)
    else:
        return _through_matchers(q, searcher)
    return found.boosted(getattr(q, "boost", 1.0))


def _term(q: Any, searcher: Any) -> Matches:
    view = view_of(searcher)
    if q.fieldname not in view.schema:
        return NOTHING
    field = view.schema[q.fieldname]
    try:
        found = view.term(q.fieldname, field.to_bytes(q.text))
    except ValueError:  # Such as a word in a numeric field.
        return NOTHING
    if field.scorable:
        return view.bm25(q.fieldname, found, len(found.documents))
    return Matches(found.documents, found.scores.astype(np.float64))


def _any_term(q: Any, view: View) -> Matches:
    terms = []
    for term in q._btexts(view.reader) if q.fieldname in view.schema else ():
        view.budget.spend(0)
        terms.append(term)
    return Matches.constant(np.unique(view.postings(q.fieldname, Slices.of(terms)).documents))


def _all_of(queries: list[Any], searcher: Any) -> Matches:
    wanted = [q for q in queries if type(q) is not query.Not] or queries[:1]
    found = evaluate(wanted[0], searcher)
    for q in wanted[1:]:
        other = evaluate(q, searcher) if len(found.documents) else NOTHING
        found = found.where(contains(other.documents, found.documents))
        found = Matches(
            found.documents,
            found.scores + other.scores[other.documents.searchsorted(found.documents)],
        )
    for q in queries:
        if type(q) is query.Not and q is not wanted[0]:
            found = _without(found, evaluate(q.query, searcher))
            found = Matches(found.documents, found.scores + 1)  # As in Whoosh.
    return found


def _without(found: Matches, excluded: Matches) -> Matches:
    return found.where(~contains(excluded.documents, found.documents))


def _through_matchers(q: Any, searcher: Any) -> Matches:
    documents, scores = [], []
    for leaf, base in searcher.leaf_searchers() if searcher.doc_count_all() else ():
        matcher = q.matcher(leaf, searcher.context(top_query=q))
        while matcher.is_active():
            documents.append(base + matcher.id())
            scores.append(matcher.score())
            matcher.next()
    return Matches(np.array(documents, np.int32), np.array(scores, np.float64))

"""Any query to all its matches, so that a top 10 is always the head of the full ranking.

Whoosh's own shortcuts lose hits when a boosted And is inside an Or, and with DisjunctionMax. So
its compound queries are worked out here on arrays, and only unknown leaves are left to it.
"""

import copy
from collections.abc import Iterator

import numpy as np
from whoosh import query, searching

from trigram_index.base.parallel import batched
from trigram_index.engine.budget import spend
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.chain import fold_pattern
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import Labels, TaggedText

_BINARY = {query.AndNot: Join.NOT, query.AndMaybe: Join.MAYBE, query.Require: Join.REQUIRE}
_STEPS_BETWEEN_CHECKS = 1024
_RUN_BYTES = 1 << 16


def evaluate(q: query.Query, searcher: searching.Searcher) -> Matches:
    spend()
    if isinstance(q, ArrayQuery):
        return q.matches(searcher).boosted(q.boost)
    view, kind = view_of(searcher), type(q)

    def children() -> Iterator[Matches]:
        return (evaluate(child, searcher) for child in q.subqueries)

    if kind is query.Term and view.scores_bm25:
        matches = _term(q, view)
    elif kind is query.And and q.subqueries:
        matches = _all_of(q.subqueries, searcher)
    elif kind is query.Or and not q.scale and not q.minmatch:
        matches = Matches.union(children())
    elif kind is query.Or and not q.minmatch:
        matches = _coordinated(list(children()), q.scale)
    elif kind is query.DisjunctionMax:
        matches = Matches.union(children(), Join.MAX)
        if q.tiebreak:
            others = Matches.union(children()).scores - matches.scores
            matches = matches._replace(scores=matches.scores + q.tiebreak * others)
    elif kind is query.Not:
        return view.everything().join(evaluate(q.query, searcher), Join.NOT)
    elif kind in _BINARY:
        matches = evaluate(q.a, searcher).join(evaluate(q.b, searcher), _BINARY[kind])
    elif kind is query.ConstantScoreQuery:
        return Matches.constant(evaluate(q.child, searcher).documents, q.score)
    elif kind is query.Every:
        matches = _every(q.fieldname, view)
    elif isinstance(q, query.MultiTerm) and q.constantscore:
        matches = _any_term(q, view)
    elif kind is query.NumericRange or kind is query.DateRange:
        return evaluate(q._compile_query(searcher.reader()), searcher)
    else:
        return _through_matchers(q, searcher)
    return matches.boosted(getattr(q, "boost", 1.0))


def narrowed(matches: Matches, q: query.Query, searcher: searching.Searcher) -> Matches:
    """Those of some matches that a query also has. Labels are tested where they lie."""
    view, terms = view_of(searcher), q.subqueries if type(q) is query.Or else [q]
    if type(q) is query.And and q.subqueries:
        for child in q.subqueries:
            matches = narrowed(matches, child, searcher)
        return matches
    fields = {term.fieldname if type(term) is query.Term else None for term in terms}
    name = fields.pop() if len(fields) == 1 else None
    if name is None or not _has_labels(view, name):
        return matches.join(evaluate(q, searcher), Join.REQUIRE)
    keys = (view.schema[name].to_bytes(term.text) for term in terms)
    labels = [key.decode(errors="surrogateescape") for key in keys]
    return matches.where(view.labelled(name, labels, matches.documents))


def _term(q: query.Term, view: View) -> Matches:
    if q.fieldname not in view.schema:
        return NOTHING
    field = view.schema[q.fieldname]
    try:
        [key] = _keys(q, view)
    except ValueError:  # Such as a word in a numeric field.
        return NOTHING
    if not field.scorable:
        return view.term(q.fieldname, key)
    return view.bm25([q.fieldname], (), [view.snapshot.counts(view.terms(q.fieldname, key))])


def _coordinated(parts: list[Matches], scale: float) -> Matches:
    """An Or with the bonus of Whoosh's `CoordMatcher` for each further part that a document has."""
    parts = [part for part in parts if len(part.documents)]
    matches, count = Matches.union(parts), len(parts)
    if count < 2 or count == scale:
        return matches
    matching = Matches.union(Matches.constant(part.documents) for part in parts).scores
    bonus = (matching - 1) / (count - scale) ** 2
    return Matches(matches.documents, (matches.scores + bonus) * (count - 1) / count)


def leaf_terms(q: query.Term | query.MultiTerm, view: View) -> Iterator[TermSet]:
    """The terms of one of Whoosh's own queries, in runs."""
    for run in batched(_keys(q, view), len, _RUN_BYTES):
        yield TermSet.joined([view.terms(q.fieldname, key) for key in dict.fromkeys(run)])


def _keys(q: query.Term | query.MultiTerm, view: View) -> Iterator[bytes]:
    schema = view.schema
    if q.fieldname not in schema:
        return
    if isinstance(q, query.Term):
        # A word from `matched_terms` is bytes, and has its accents.
        spelt = isinstance(q.text, bytes) and isinstance(schema[q.fieldname], TaggedText)
        yield schema[q.fieldname].to_bytes(q.text.decode(errors="replace") if spelt else q.text)
        return
    if isinstance(schema[q.fieldname], TaggedText) and type(q) in (query.Wildcard, query.FuzzyTerm):
        q = copy.copy(q)
        q.text = fold_pattern(q.text)
    for term in q._btexts(view.reader):
        yield term if isinstance(term, bytes) else term.encode()  # FuzzyTerm gives text.


def _every(field: str | None, view: View) -> Matches:
    if not field or field == "*":
        return view.everything()
    if field not in view.schema:
        return NOTHING
    if isinstance(view.schema[field], Labels):
        chosen = view.labelled(field, view.snapshot.labels(field).names)
    elif isinstance(view.schema[field], TaggedText):
        chosen = view.snapshot.numbers(field + LENGTH, 0) > 0
    else:
        terms = view.snapshot.terms(field).select(b"", None)
        return Matches.constant(view.snapshot.counts(terms).documents)
    return Matches.constant(np.flatnonzero(chosen & view.snapshot.live))


def _any_term(q: query.MultiTerm, view: View) -> Matches:
    if _has_labels(view, q.fieldname):
        chosen = view.labelled(q.fieldname, [key.decode() for key in _keys(q, view)])
        return Matches.constant(np.flatnonzero(chosen & view.snapshot.live))
    runs = (Matches(*view.snapshot.counts(terms)[:2]) for terms in leaf_terms(q, view))
    return Matches.constant(Matches.union(runs).documents)


def _has_labels(view: View, field: str) -> bool:
    return field in view.schema and isinstance(view.schema[field], Labels)


def _all_of(queries: list[query.Query], searcher: searching.Searcher) -> Matches:
    wanted = [q for q in queries if type(q) is not query.Not] or queries[:1]
    view, matches = view_of(searcher), evaluate(wanted[0], searcher)
    for q in wanted[1:]:
        if type(q) is query.Term and view.scores_bm25 and _has_labels(view, q.fieldname):
            documents, scores = narrowed(matches, q, searcher)  # A label scores 1.
            matches = Matches(documents, scores + q.boost)
        elif len(matches.documents):
            matches = matches.join(evaluate(q, searcher), Join.AND)
    for q in queries:
        if type(q) is query.Not and q is not wanted[0] and len(matches.documents):
            matches = matches.join(evaluate(q.query, searcher), Join.NOT)
            matches = Matches(matches.documents, matches.scores + 1)  # As in Whoosh.
    return matches


def _through_matchers(q: query.Query, searcher: searching.Searcher) -> Matches:
    documents, scores = list[int](), list[float]()
    for leaf, base in searcher.leaf_searchers() if searcher.doc_count_all() else ():
        matcher = q.matcher(leaf, searcher.context(top_query=q))
        while matcher.is_active():
            documents.append(base + matcher.id())
            scores.append(matcher.score())
            matcher.next()
            if not len(documents) % _STEPS_BETWEEN_CHECKS:
                spend()
    # Some of Whoosh's matchers give a document twice, or one that is deleted.
    numbers, firsts = np.unique(np.array(documents, np.int32), return_index=True)
    matches = Matches(numbers, np.array(scores, np.float64)[firsts])
    return matches.where(view_of(searcher).snapshot.live[numbers])

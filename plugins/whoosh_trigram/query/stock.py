"""Whoosh's own leaves. The usual ones are answered on arrays, and others by their matchers."""

import copy
from collections.abc import Iterator

import numpy as np
from whoosh import query, searching

from trigram_index.base.parallel import batched
from trigram_index.engine.budget import spend
from trigram_index.engine.matches import NOTHING, Matches
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.chain import fold_pattern
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import Labels, TaggedText

_STEPS_BETWEEN_CHECKS = 1024
_RUN_BYTES = 1 << 16


def stock_matches(q: query.Query, searcher: searching.Searcher) -> Matches:
    view = view_of(searcher)
    if type(q) is query.Term and view.scores_bm25:
        return _term(q, view).boosted(q.boost)
    if type(q) is query.Every:
        return _every(q.fieldname, view).boosted(q.boost)
    if isinstance(q, query.MultiTerm) and q.constantscore:
        return _any_term(q, view).boosted(q.boost)
    return _through_matchers(q, searcher)


def _term(q: query.Term, view: View) -> Matches:
    try:
        [key] = _keys(q, view)
    except ValueError:  # The index has no such field, or it is such as a word in a numeric one.
        return NOTHING
    if not view.schema[q.fieldname].scorable:
        return view.term(q.fieldname, key)
    return view.bm25([q.fieldname], (), [view.snapshot.counts(view.terms(q.fieldname, key))])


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
        return view.where(view.labelled(field, view.snapshot.labels(field).names))
    if isinstance(view.schema[field], TaggedText):
        return view.where(view.snapshot.numbers(field + LENGTH, 0) > 0)
    terms = view.snapshot.terms(field).select(b"", None)
    return Matches.constant(view.snapshot.counts(terms).documents)


def _any_term(q: query.MultiTerm, view: View) -> Matches:
    if has_labels(view, q.fieldname):
        return view.where(view.labelled(q.fieldname, [key.decode() for key in _keys(q, view)]))
    runs = (Matches(*view.snapshot.counts(terms)[:2]) for terms in leaf_terms(q, view))
    return Matches.constant(Matches.union(runs).documents)


def has_labels(view: View, field: str) -> bool:
    return field in view.schema and isinstance(view.schema[field], Labels)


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

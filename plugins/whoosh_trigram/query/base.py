"""Queries that the engine answers whole. They also work in any Whoosh searcher, as matchers."""

import copy
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from whoosh import matching, query, reading, searching
from whoosh.query.compound import BinaryQuery

from trigram_index.base.types import Int32s
from trigram_index.engine.matches import Matches
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.query.view import View, view_of

_REMEMBERED_ANSWERS = 16

Term = tuple[str, bytes]
# Some terms of a field, with the only documents in which they count, or None for all.
Scoped = tuple[TermSet, Int32s | None]


class StandIn(NamedTuple):
    """What a query marks for a translation, with the typed word that it stands for."""

    typed: str
    marked: TermSet | query.Query


Marked: TypeAlias = TermSet | query.Query | StandIn


class ArrayQuery(query.Query):
    fields: tuple[str, ...]
    boost: float = 1.0
    weights: tuple[float, ...] = ()  # a boost for each field, or none

    required = False  # whether it stays when a query is relaxed

    @abstractmethod
    def matches(self, searcher: searching.Searcher) -> Matches:
        """In the whole index, before the query's own boost."""

    def marked(self, view: View, field: str) -> Iterable[Marked]:
        """What highlights show of it in one of its fields."""
        return ()

    def scoped_terms(self, view: View, field: str) -> Iterator[Scoped]:
        """The terms through which it matches in one of its fields."""
        for marked in self.marked(view, field):
            if isinstance(
                part := marked.marked if isinstance(marked, StandIn) else marked, TermSet
            ):
                yield part, None
                continue
            for leaf in part.leaves():
                if isinstance(leaf, ArrayQuery) and field in leaf.fields:
                    yield from leaf.scoped_terms(view, field)

    def term_documents(self, searcher: searching.Searcher) -> dict[Term, Int32s]:
        """The index's terms that it stands for, in any form, each with the documents it is in."""
        view, parts = view_of(searcher), defaultdict[Term, list[Int32s]](list)
        for field in self.fields:
            for terms, scope in self.scoped_terms(view, field):
                for word, same in _by_word(view, field, terms):
                    documents = view.snapshot.counts(same).documents
                    parts[field, word].append(
                        documents if scope is None else np.intersect1d(documents, scope, True)
                    )
        for leaf in self._untagged_leaves(view):
            for term in leaf.existing_terms(searcher.reader(), expand=True):
                parts[term].append(view.term(*term).documents)
        joined = {term: np.unique(np.concatenate(arrays)) for term, arrays in parts.items()}
        return {term: documents for term, documents in joined.items() if len(documents)}

    def _untagged_leaves(self, view: View) -> Iterator[query.Query]:
        """Whoosh's own queries, for its words in the default fields that aren't tagged."""
        for field in self.fields[:1]:
            for part in self.marked(view, field):
                leaves = () if isinstance(part, TermSet | StandIn) else part.leaves()
                yield from (leaf for leaf in leaves if not isinstance(leaf, ArrayQuery))

    def expanded_terms(self, ixreader: reading.IndexReader, phrases: bool = True) -> Iterator[Term]:
        return iter(self.term_documents(searching.Searcher(ixreader, closereader=False)))

    def _key(self) -> tuple[object, ...]:
        state = (value for name, value in sorted(vars(self).items()) if not name.endswith("char"))
        return type(self), *state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArrayQuery) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def __unicode__(self) -> str:
        return str(self)

    def _shown(self, text: str) -> str:
        return f"{'|'.join(self.fields)}:{text}" + (f"^{self.boost}" if self.boost != 1 else "")

    def field(self) -> str | None:
        return self.fields[0] if len(self.fields) == 1 else None

    def has_terms(self) -> bool:
        return True

    def estimate_size(self, ixreader: reading.IndexReader) -> int:
        return int(ixreader.doc_count())

    def estimate_min_size(self, ixreader: reading.IndexReader) -> int:
        return 0

    def matcher(self, searcher: searching.Searcher, context: object = None) -> matching.Matcher:
        latest = view_of(searcher).latest
        if (matches := latest.get(self)) is None:
            if len(latest) >= _REMEMBERED_ANSWERS:
                latest.clear()
            matches = latest[self] = self.matches(searcher.get_parent()).boosted(self.boost)
        return matcher_for(matches, searcher, lambda: self.term_documents(searcher.get_parent()))


class Answered(query.Query):
    """A query whose matches are known, for Whoosh's collectors to sort, collapse or group."""

    def __init__(self, matches: Matches) -> None:
        self._matches = matches

    def matcher(self, searcher: searching.Searcher, context: object = None) -> matching.Matcher:
        return matcher_for(self._matches, searcher, dict)


def mapped(q: query.Query, function: Callable[[query.Query], query.Query]) -> query.Query:
    """Whoosh's `apply` forgets an Or's scale and a DisjunctionMax's tiebreak."""
    if not isinstance(q, query.CompoundQuery) or isinstance(q, BinaryQuery):
        return q.apply(function)
    changed = copy.copy(q)
    changed.subqueries = list(map(function, q))
    return changed


def _by_word(view: View, field: str, terms: TermSet) -> Iterator[tuple[bytes, TermSet]]:
    """Some terms, grouped by their spelling."""
    rows = defaultdict[bytes, list[int]](list)
    for row, (spelt, _) in enumerate(view.snapshot.terms(field).words_of(terms.table)):
        rows[spelt.encode(errors="surrogatepass")].append(row)
    return ((word, terms.take(np.array(same))) for word, same in rows.items())


def matcher_for(
    matches: Matches, searcher: searching.Searcher, terms: Callable[[], dict[Term, Int32s]]
) -> matching.Matcher:
    """Whoosh's matcher for the part of the matches that a segment's searcher has."""
    base = searcher.get_parent()._offset_for_subsearcher(searcher) if searcher.has_parent() else 0
    start, stop = np.searchsorted(matches.documents, [base, base + searcher.doc_count_all()])
    if start == stop:
        return matching.NullMatcher()
    documents, scores = matches.documents[start:stop] - base, matches.scores[start:stop]
    return _ListMatcher(documents.tolist(), scores.tolist(), terms, base)


class _ListMatcher(matching.ListMatcher):
    def __init__(
        self,
        documents: list[int],
        scores: list[float],
        terms: Callable[[], dict[Term, Int32s]],
        base: int,
    ) -> None:
        super().__init__(documents, scores)
        self._best, self._terms, self._base = max(scores), terms, base

    def copy(self) -> "_ListMatcher":
        return copy.copy(self)

    def block_max_weight(self) -> float:
        return self._best

    def term_matchers(self) -> Iterator[matching.Matcher]:
        for term, documents in self._terms().items():
            first, stop = documents.searchsorted(self._base + np.array([0, self._ids[-1] + 1]))
            if first < stop:
                yield _TermOf(self, term, set((documents[first:stop] - self._base).tolist()))


class _TermOf(matching.WrappingMatcher):
    """It follows a query's matcher, and is active while that is at a document with the term."""

    def __init__(self, child: matching.Matcher, term: Term, documents: set[int]) -> None:
        super().__init__(child)
        self._term, self._documents = term, documents

    def is_active(self) -> bool:
        return self.child.is_active() and self.child.id() in self._documents

    def term(self) -> Term:
        return self._term

"""Queries that the engine answers whole. They also work in any Whoosh searcher, as matchers."""

import copy
from abc import abstractmethod
from collections.abc import Iterable, Iterator

import numpy as np
from whoosh import matching, query, reading, searching

from trigram_index.engine.matches import Matches
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.query.view import View, view_of

_REMEMBERED_ANSWERS = 16


class ArrayQuery(query.Query):
    fields: tuple[str, ...]
    boost: float = 1.0
    weights: tuple[float, ...] = ()  # a boost for each field, or none

    required = False  # whether it stays when a query is relaxed

    @abstractmethod
    def matches(self, searcher: searching.Searcher) -> Matches:
        """In the whole index, before the query's own boost."""

    def marked(self, view: View, field: str) -> Iterable[TermSet | query.Query]:
        """What highlights show of it in one of its fields."""
        return ()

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
        return matcher_for(matches, searcher, list(self.terms(phrases=True)))


class Answered(query.Query):
    """A query whose matches are known, for Whoosh's collectors to sort, collapse or group."""

    def __init__(self, matches: Matches) -> None:
        self._matches = matches

    def matcher(self, searcher: searching.Searcher, context: object = None) -> matching.Matcher:
        return matcher_for(self._matches, searcher, [])


def matcher_for(
    matches: Matches, searcher: searching.Searcher, terms: list[tuple[str, str]]
) -> matching.Matcher:
    """Whoosh's matcher for the part of the matches that a segment's searcher has."""
    base = searcher.get_parent()._offset_for_subsearcher(searcher) if searcher.has_parent() else 0
    start, stop = np.searchsorted(matches.documents, [base, base + searcher.doc_count_all()])
    if start == stop:
        return matching.NullMatcher()
    documents, scores = matches.documents[start:stop] - base, matches.scores[start:stop]
    return _ListMatcher(documents.tolist(), scores.tolist(), terms)


class _ListMatcher(matching.ListMatcher):
    def __init__(
        self, documents: list[int], scores: list[float], terms: list[tuple[str, str]]
    ) -> None:
        super().__init__(documents, scores)
        self._best, self._terms = max(scores), terms

    def copy(self) -> "_ListMatcher":
        return copy.copy(self)

    def block_max_weight(self) -> float:
        return self._best

    def term_matchers(self) -> Iterator[matching.Matcher]:
        for field, text in self._terms:
            yield _TermOf(self, (field, text.encode()))


class _TermOf(matching.WrappingMatcher):
    def __init__(self, child: matching.Matcher, term: tuple[str, bytes]) -> None:
        super().__init__(child)
        self._term = term

    def term(self) -> tuple[str, bytes]:
        return self._term

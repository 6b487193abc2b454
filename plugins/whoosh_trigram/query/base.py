"""Binding a query to an index, and the base of our queries, with phrases and NEAR.

Ours work in any Whoosh searcher. Whoosh's own shortcuts lose hits when a boosted And is inside an
Or, and with DisjunctionMax. So its compounds become plans too; only unknown ones are left to it.
"""

import copy
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Self

import numpy as np
from whoosh import matching, query, reading, searching
from whoosh.query.compound import BinaryQuery

from trigram_index.base.types import Int32s
from trigram_index.engine.budget import spend
from trigram_index.engine.matches import Matches
from trigram_index.engine.phrases import phrase_runs
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.chain import fold_word
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.plan import (
    Compound,
    Opaque,
    Operator,
    Plan,
    Positions,
    Within,
    labelled,
    targets,
)
from whoosh_trigram.query.run import run
from whoosh_trigram.query.stock import has_labels
from whoosh_trigram.query.view import View, view_of

_REMEMBERED_ANSWERS = 16
# Each of Whoosh's compounds, and the attribute that is its `Compound.parameter`.
_OPERATORS = {
    query.And: (Operator.ALL, ""),
    query.Or: (Operator.ANY, "scale"),
    query.DisjunctionMax: (Operator.BEST, "tiebreak"),
    query.Not: (Operator.NOT, ""),
    query.AndNot: (Operator.AND_NOT, ""),
    query.AndMaybe: (Operator.AND_MAYBE, ""),
    query.Require: (Operator.REQUIRE, ""),
    query.ConstantScoreQuery: (Operator.CONSTANT, "score"),
}

Term = tuple[str, bytes]
TermDocuments = Callable[[], dict[Term, Int32s]]


def evaluate(q: query.Query, searcher: searching.Searcher) -> Matches:
    return run(bind(q, view_of(searcher)), searcher)


def bind(q: query.Query, view: View) -> Plan:
    spend()
    kind, boost = type(q), getattr(q, "boost", 1.0)
    if isinstance(q, ArrayQuery):
        plan = q.bind(view)
    elif kind in _OPERATORS and not getattr(q, "minmatch", 0):
        (operator, name), children = _OPERATORS[kind], [bind(one, view) for one in q.children()]
        plan = Compound(operator, getattr(q, name, 0) or 0, children=children)
        boost = 1.0 if operator in (Operator.NOT, Operator.CONSTANT) else boost
    elif kind is query.Term and view.scores_bm25 and has_labels(view, q.fieldname):
        label = view.schema[q.fieldname].to_bytes(q.text).decode(errors="surrogateescape")
        plan = labelled(q.fieldname, frozenset([label]))
    elif kind in (query.NumericRange, query.DateRange):
        plan, boost = bind(q._compile_query(view.reader), view), 1.0
    elif isinstance(q, query.Phrase) and q.fieldname in view.tagged_fields:
        marked = Phrase([q.fieldname], [Slot(fold_word(word)) for word in q.words], q.slop)
        plan, boost = Opaque(q, children=[marked.bind(view)]), 1.0
    else:
        plan, boost = Opaque(q, children=[bind(one, view) for one in q.children()]), 1.0
    plan.source, plan.boost = q, plan.boost * boost
    return plan


class ArrayQuery(query.Query):
    fields: tuple[str, ...]
    boost: float = 1.0
    weights: tuple[float, ...] = ()  # a boost for each field, or none

    required = False  # whether it stays when a query is relaxed

    @abstractmethod
    def bind(self, view: View) -> Plan:
        """A new plan, without the query's own boost."""

    def changed(self, **attributes: object) -> Self:
        """A copy, with other values for some attributes."""
        other = copy.copy(self)
        other.__dict__.update(attributes)
        return other

    def term_documents(self, searcher: searching.Searcher) -> dict[Term, Int32s]:
        """The index's terms that it stands for, in any form, each with the documents it is in."""
        view, parts = view_of(searcher), defaultdict[Term, list[Int32s]](list)
        plan = self.bind(view)
        for field in set(self.fields).intersection(view.tagged_fields):
            for slots, steps, slop, _ in targets(plan, view, field):
                scope = phrase_runs(slots, steps, slop).lasts >> POSITION_BITS
                for word, same in (pair for one in slots for pair in _by_word(view, field, one)):
                    documents = view.snapshot.counts(same).documents
                    parts[field, word].append(documents[np.isin(documents, scope)])
        # Its words in the default fields that aren't tagged.
        for leaf in (one.source for one in plan.parts(Plan) if not one.children):
            if leaf is not None and not isinstance(leaf, ArrayQuery):
                for term in leaf.existing_terms(searcher.reader(), expand=True):
                    parts[term].append(view.term(*term).documents)
        joined = {term: np.unique(np.concatenate(arrays)) for term, arrays in parts.items()}
        return {term: documents for term, documents in joined.items() if len(documents)}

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
            matches = latest[self] = evaluate(self, searcher.get_parent())
        return _matcher(matches, searcher, lambda: self.term_documents(searcher.get_parent()))


class Phrase(ArrayQuery):
    """Folded words in order, each at most `slop` positions after the last. One is enough."""

    def __init__(
        self, fields: Sequence[str], slots: Sequence[Slot], slop: int = 1, boost: float = 1.0
    ) -> None:
        self.fields, self.slots, self.slop, self.boost = tuple(fields), tuple(slots), slop, boost

    def __str__(self) -> str:
        text = " ".join(map(str, self.slots))
        return self._shown(f'"{text}"' + (f"~{self.slop}" if self.slop > 1 else ""))

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, slot.text) for field in self.fields for slot in self.slots if not slot.wild)

    def bind(self, view: View) -> Positions:
        slots = self.slots
        terms = {one: list(map(view.cached(Expander, one).written, slots)) for one in self.fields}
        return Positions(slots, self.slop, terms, self.weights)


class Near(ArrayQuery):
    """One of the `left` phrases within `distance` positions of one of the `right`, as in a rule."""

    def __init__(self, left: Sequence[Phrase], right: Sequence[Phrase], distance: int) -> None:
        self.left, self.right, self.distance, self.boost = tuple(left), tuple(right), distance, 1.0
        sides = self.left + self.right
        self.fields = tuple(f for f in left[0].fields if all(f in one.fields for one in sides))

    def __str__(self) -> str:
        left, right = (" OR ".join(map(str, side)) for side in (self.left, self.right))
        return f"({left}) NEAR/{self.distance} ({right})"

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return (term for phrase in self.left + self.right for term in phrase.terms())

    def bind(self, view: View) -> Within:
        sides = [one.bind(view) for one in self.left + self.right]
        return Within(len(self.left), self.distance, self.fields, self.weights, children=sides)


class Answered(query.Query):
    """A query whose matches are known, for Whoosh's collectors to sort, collapse or group.

    Only the matchers of the query that was `asked` can say which of its terms matched.
    """

    def __init__(self, matches: Matches, asked: query.Query | None = None) -> None:
        self._matches, self._asked = matches, asked

    def matcher(self, searcher: searching.Searcher, context: object = None) -> matching.Matcher:
        known = _matcher(self._matches, searcher, dict)
        if self._asked is None:
            return known
        unscored = matching.WrappingMatcher(self._asked.matcher(searcher, context), boost=0.0)
        return matching.AndMaybeMatcher(known, unscored)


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
    for row, spelt in enumerate(view.cached(Expander, field).spellings(terms)):
        rows[spelt.encode(errors="surrogatepass")].append(row)
    return ((word, terms.take(np.array(same))) for word, same in rows.items())


def _matcher(found: Matches, leaf: searching.Searcher, terms: TermDocuments) -> matching.Matcher:
    """Whoosh's matcher for the part of some matches that a segment's searcher has."""
    base = leaf.get_parent()._offset_for_subsearcher(leaf) if leaf.has_parent() else 0
    rows = slice(*np.searchsorted(found.documents, [base, base + leaf.doc_count_all()]))
    own = Matches(found.documents[rows] - base, found.scores[rows])
    return _ListMatcher(own, terms, base) if len(own.documents) else matching.NullMatcher()


class _ListMatcher(matching.ListMatcher):
    def __init__(self, matches: Matches, terms: TermDocuments, base: int) -> None:
        super().__init__(matches.documents.tolist(), matches.scores.tolist())
        self._best, self._terms, self._base = float(matches.scores.max()), terms, base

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

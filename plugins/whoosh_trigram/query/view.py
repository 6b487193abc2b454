"""A searcher's whole index as arrays, and the sets of documents that queries make of it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from math import log
from typing import Any, NamedTuple

import numpy as np
from whoosh.scoring import BM25F

from trigram_index.base.types import Array
from whoosh_trigram.query.limits import QueryBudget
from whoosh_trigram.schema import LANGUAGE
from whoosh_trigram.w3.postings import Slices
from whoosh_trigram.w3.reading import LENGTHS, SegmentArrays


class Matches(NamedTuple):
    """Documents in ascending order, each once, with a score or a weight."""

    documents: Array
    scores: Array

    @classmethod
    def constant(cls, documents: Array, score: float = 1.0) -> "Matches":
        return cls(documents, np.full(len(documents), score))

    @classmethod
    def joined(cls, parts: "Sequence[Matches]") -> "Matches":
        """End to end, and so not yet in order."""
        return (
            parts[0]
            if len(parts) == 1
            else cls(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))
        )

    @classmethod
    def union(cls, parts: "Sequence[Matches]", combine: np.ufunc = np.add) -> "Matches":
        filled = [part for part in parts if len(part.documents)]
        return filled[0] if len(filled) == 1 else cls.joined(filled).grouped(combine)[0]

    def grouped(self, combine: np.ufunc = np.add) -> "tuple[Matches, Array]":
        """In order, with each document's scores combined; and how many it had."""
        if not len(self.documents):
            return self, self.documents
        order = self.documents.argsort(kind="stable")
        documents = self.documents[order]
        edges = np.ones(len(order) + 1, bool)
        np.not_equal(documents[1:], documents[:-1], out=edges[1:-1])
        bounds = edges.nonzero()[0]
        firsts = bounds[:-1]
        return Matches(documents[firsts], combine.reduceat(self.scores[order], firsts)), bounds[
            1:
        ] - firsts

    def where(self, chosen: Array) -> "Matches":
        return Matches(self.documents[chosen], self.scores[chosen])

    def boosted(self, boost: float) -> "Matches":
        return self if boost == 1 else Matches(self.documents, self.scores * boost)


NOTHING = Matches(np.empty(0, np.int32), np.empty(0))


def contains(ascending: Array, values: Array) -> Array:
    """Which of the values are among the ascending ones."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    found: Array = ascending.take(ascending.searchsorted(values), mode="clip") == values
    return found


class Labelling(NamedTuple):
    """Document n has the `names` whose numbers are `labels[starts[n]:starts[n + 1]]`."""

    names: list[str]
    starts: Array
    labels: Array

    def of(self, documents: Array) -> tuple[Array, Array]:
        """The documents' labels, and beside each its document's place among them."""
        firsts = self.starts[documents]
        sizes = self.starts[documents + 1] - firsts
        owners = np.repeat(np.arange(len(documents)), sizes)
        return self.labels[
            (firsts - (sizes.cumsum() - sizes))[owners] + np.arange(len(owners))
        ], owners


class View:
    """It remembers what every query needs, for as long as its searcher is open."""

    def __init__(self, searcher: Any) -> None:
        self.reader, self.schema, self.weighting = (
            searcher.reader(),
            searcher.schema,
            searcher.weighting,
        )
        self.size: int = searcher.doc_count_all()
        self.budget = QueryBudget()
        leaves = self.reader.leaf_readers()
        self.segments = [
            (SegmentArrays(leaf, self.budget.spend), base)
            for leaf, base in leaves
            if leaf.doc_count_all()
        ]
        self.latest: dict[Any, Matches] = {}
        self._norms: dict[str, Array] = {}
        self._labellings: dict[str, Labelling] = {}

    @property
    def scores_bm25(self) -> bool:
        return type(self.weighting) is BM25F

    @cached_property
    def live(self) -> Array | None:
        """None if no document is deleted."""
        if not self.reader.has_deletions():
            return None
        return np.concatenate([segment.live() for segment, _ in self.segments])

    @cached_property
    def languages(self) -> tuple[list[str], Array]:
        """The index's languages, and the number of each document's."""
        names, starts, labels = self.labelling(LANGUAGE)
        return names, np.append(labels, 0)[starts[:-1]]

    def everything(self) -> Array:
        return np.arange(self.size, dtype=np.int32)

    def term(self, field: str, term: bytes) -> Matches:
        return self.postings(field, Slices.of([term]))

    def postings(self, field: str, terms: Slices) -> Matches:
        """The terms' documents and weights, end to end."""
        parts = []
        for segment, base in self.segments:
            postings = segment.find(field, terms)
            if postings is not None:
                parts.append(Matches(postings.documents + base, postings.weights))
        return Matches.joined(parts)

    def bm25(self, field: str, found: Matches, frequency: int) -> Matches:
        """Weights to scores, by Whoosh's formula, for a term that so many documents have."""
        k1 = self.weighting.K1 if self.scores_bm25 else 1.2
        if field not in self._norms:
            b = self.weighting._field_B.get(field, self.weighting.B) if self.scores_bm25 else 0.75
            mean = self.reader.field_length(field) / (self.size or 1) or 1
            lengths = [
                np.empty(0, np.uint8),
                *(segment.length_bytes(field) for segment, _ in self.segments),
            ]
            self._norms[field] = (k1 * (1 - b + b * LENGTHS / mean))[np.concatenate(lengths)]
        weights = found.scores.astype(np.float64)
        idf = log(max(self.size, 1) / (frequency + 1)) + 1
        return Matches(
            found.documents,
            idf * (weights * (k1 + 1) / (weights + self._norms[field][found.documents])),
        )

    def pooled(
        self, fields: Sequence[str], boosts: Sequence[float], by_field: Sequence[Matches]
    ) -> Matches:
        """The summed scores of one term's weights in several fields, which share its idf."""
        frequency = len(Matches.union(by_field).documents)
        parts = zip(fields, boosts or repeat(1), by_field, strict=False)
        return Matches.union(
            [
                self.bm25(field, own, frequency).boosted(boost)
                for field, boost, own in parts
                if len(own.documents)
            ]
        )

    def labelling(self, field: str) -> Labelling:
        if field not in self._labellings:
            fields = [(segment.field(field), base) for segment, base in self.segments]
            own_names = [list(map(bytes.decode, own.terms.strings())) for own, _ in fields]
            numbers = {name: n for n, name in enumerate(sorted(set().union(*own_names)))}
            documents, labels = Matches.joined(
                [
                    Matches(
                        own.postings.documents + base,
                        np.array([numbers[name] for name in names], int)[own.postings.terms()],
                    )
                    for (own, base), names in zip(fields, own_names, strict=True)
                ]
            )
            starts = np.append(0, np.bincount(documents, minlength=self.size).cumsum())
            in_order = labels[documents.argsort(kind="stable")].astype(np.int32)
            self._labellings[field] = Labelling(list(numbers), starts, in_order)
        return self._labellings[field]


def view_of(searcher: Any) -> View:
    whole = searcher.get_parent()
    if "_trigram_view" not in vars(whole):
        whole._trigram_view = View(whole)
    view: View = whole._trigram_view
    return view

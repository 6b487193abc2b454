"""A searcher's index as the engine sees it, with the schema's meaning of each field."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import Any, TypeVar, TypeVarTuple

import numpy as np
from whoosh import fields, reading, scoring, searching

from trigram_index.base.types import Bools, Float64s, Int32s
from trigram_index.engine.budget import spend
from trigram_index.engine.counting import Bm25Field, Counts, Idf, bm25, idf, saturated
from trigram_index.engine.matches import Matches
from trigram_index.engine.segment import Segment
from trigram_index.engine.snapshot import FULL, By, Snapshot
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.codec.origins import CORRECTION, tags_from
from whoosh_trigram.codec.stored import MISSING, Reader, StoredValues, from_codes, part_of
from whoosh_trigram.codec.terms import CLASS_LENGTHS, length_classes
from whoosh_trigram.codec.values import BOOST, LENGTH, value_of
from whoosh_trigram.migrations.schemas import upgraded_schema
from whoosh_trigram.schema import ORIGIN, Labels, Numbers, TaggedText, tag_fields, tagged_fields
from whoosh_trigram.writer.importing import renewed

Cached = TypeVar("Cached")
Key = TypeVarTuple("Key")
Columns = dict[str, list[Any]]  # some documents' values, by field
_UNMADE = object()
_NO_BOOSTS = np.empty(0, np.float32)
_CLASS_OF_SHORT = length_classes(np.arange(1 << 16))


class View:
    """It remembers what every query needs, for as long as its searcher is open."""

    def __init__(self, searcher: searching.Searcher) -> None:
        self.schema = upgraded_schema(searcher.schema)  # Stock Whoosh may have opened it.
        self.tag_fields, self.reader = tag_fields(self.schema), searcher.reader()
        self.tagged_fields = tagged_fields(self.schema)
        leaves = [leaf for leaf, _ in self.reader.leaf_readers() if leaf.doc_count_all()]
        opened = [self._opened(leaf) for leaf in leaves]
        self.snapshot = Snapshot([segment for segment, _ in opened], [live for _, live in opened])
        self.size = self.snapshot.size
        self.scores_bm25 = type(searcher.weighting) is scoring.BM25F
        self._weighting = searcher.weighting if self.scores_bm25 else scoring.BM25F()
        self._cache: dict[object, Any] = {}
        stored = list(map(StoredValues, self.snapshot.segments))
        self._readers = cache(partial(_readers, self.schema, stored))
        # The latest answers, for Whoosh's matchers, which ask once for each segment.
        self.latest: dict[object, Matches] = {}

    def _opened(self, leaf: reading.SegmentReader) -> tuple[Segment, Bools | None]:
        if leaf.schema is not self.schema:
            leaf = copy.copy(leaf)
            leaf.schema = self.schema
        if (record := renewed(leaf)) is None:
            return leaf.codec().segment, leaf.segment().live()
        return record.open(leaf.storage()), record.live()

    def cached(self, make: Callable[["View", *Key], Cached], *key: *Key) -> Cached:
        """What a function makes of the view and some arguments, such as a field, once."""
        made: Cached = self._cache.get((make, key), _UNMADE)
        if made is _UNMADE:
            made = self._cache[make, key] = make(self, *key)
        return made

    def everything(self) -> Matches:
        spend(self.size)
        return Matches.constant(np.flatnonzero(self.snapshot.live))

    def where(self, chosen: Bools) -> Matches:
        """The live documents that a mask of all the documents chooses."""
        return Matches.constant(np.flatnonzero(chosen & self.snapshot.live))

    def value(self, part: str, document: int) -> object:
        index = self.snapshot.segment_of(document)
        return value_of(self.snapshot.segments[index], part, document - self.snapshot.bases[index])

    def stored(self, field: str, document: int) -> object:
        """One stored value, or None."""
        bases = self.snapshot.bases
        read = self._readers(field)[index := bisect_right(bases, document) - 1]
        return read and read(document - bases[index])

    def stored_columns(self, fields: Iterable[str], documents: Sequence[int]) -> Columns:
        """Some documents' values by field, with None where they have none."""
        bases = self.snapshot.bases
        places = [(index := bisect_right(bases, n) - 1, n - bases[index]) for n in documents]
        nothing = [None] * len(documents)
        columns: Columns = dict.fromkeys(fields, nothing)
        for field in columns:
            if any(readers := self._readers(field)):
                columns[field] = [(read := readers[index]) and read(n) for index, n in places]
        return columns

    def numbers(self, field: str) -> Float64s:
        """Each document's value in a `Numbers` field, or NaN. Callers share the array."""
        return self.cached(_numbers, field)

    @cached_property
    def corrections(self) -> dict[int, Sequence[str]]:
        """The categories that users gave, by the number of each live document that has some."""
        column = self.snapshot.labels(ORIGIN)
        terms = [term for term in column.names if term.startswith(CORRECTION)]
        numbers = self.where(self.labelled(ORIGIN, terms)).documents.tolist() if terms else []
        return {n: tags_from("", column.of_document(n)).corrected or () for n in numbers}

    def labelled(self, field: str, names: Collection[str], among: Int32s | None = None) -> Bools:
        """Which of some documents, or of all, have any of some labels."""
        column = self.snapshot.labels(field)
        codes = column.codes if among is None else column.codes.take(among)
        return column.having(names).take(codes)

    def in_languages(self, matches: Matches, languages: Collection[str]) -> Matches:
        if not len(matches.documents):
            return matches
        return matches.where(self.labelled(self.tag_fields.language, languages, matches.documents))

    @cached_property
    def languages(self) -> frozenset[str]:
        """Those of the live documents."""
        if self.snapshot.has_deleted:
            return frozenset(self.label_counts(self.tag_fields.language))
        return frozenset(self.snapshot.labels(self.tag_fields.language).names)

    def label_counts(self, field: str) -> dict[str, int]:
        """How many live documents have each label."""
        counts = self.snapshot.labels(field).counts(self.where(self.snapshot.live).documents)
        return {name: count for name, count in counts.items() if name}

    def terms(self, field: str, key: bytes) -> TermSet:
        """A term as Whoosh has it. In a tagged field, that is a folded word."""
        lexicons = self.snapshot.terms(field)
        if isinstance(self.schema[field], TaggedText):
            return lexicons.find({key + By.WORD: FULL * self.cached(_word_mask, field)})
        return lexicons.exactly(key)

    def term(self, field: str, key: bytes) -> Matches:
        """The documents with a term, scored by its weight in each."""
        if isinstance(self.schema[field], Labels):
            spend(self.size // 4)
            return self.where(self.labelled(field, [key.decode(errors="surrogateescape")]))
        return Matches(*self.snapshot.counts(self.terms(field, key))[:2])

    def bm25(
        self, names: Sequence[str], factors: Sequence[float], counts: list[Counts], idf: Idf = idf
    ) -> Matches:
        """The summed scores of one term's counts in several fields, which share its idf."""
        parts = [
            (own, self.cached(_bm25_field, names[n]), factors[n] if factors else 1.0)
            for n, own in enumerate(counts)
            if own.total
        ]
        return bm25(parts, self.snapshot.live_count, idf)

    def saturated(self, field: str, counts: Counts, factor: float) -> Matches:
        return saturated(counts, self.cached(_bm25_field, field), factor)

    def total_length(self, field: str) -> int:
        """In the live documents."""
        return self.cached(_total_length, field)


def _readers(schema: fields.Schema, stored: list[StoredValues], field: str) -> list[Reader | None]:
    return [values[field] if field in schema else None for values in stored]


def _numbers(view: View, field: str) -> Float64s:
    if field not in view.schema or not isinstance(view.schema[field], Numbers):
        return np.full(view.size, np.nan)
    part = part_of(view.schema, field)
    return from_codes(part, view.snapshot.numbers(part, MISSING))


def _word_mask(view: View, field: str) -> int:
    """The variants of a field that are words, in any language."""
    lexicons = view.snapshot.terms(field)
    return lexicons.mask(filter(is_word, lexicons.variants))


def _total_length(view: View, field: str) -> int:
    snapshot, total = view.snapshot, 0
    for segment, base in zip(snapshot.segments, snapshot.bases, strict=False):
        if (lengths := segment.numbers(field + LENGTH)) is not None:
            total += int(lengths.sum() - lengths[~snapshot.live[base : base + segment.size]].sum())
    return total


def _bm25_field(view: View, field: str) -> Bm25Field:
    snapshot, weighting = view.snapshot, view._weighting
    classes = np.zeros(view.size, np.uint8)
    for segment, base in zip(snapshot.segments, snapshot.bases, strict=False):
        if (lengths := segment.numbers(field + LENGTH)) is not None:
            short = lengths.itemsize <= 2
            part = _CLASS_OF_SHORT.take(lengths) if short else length_classes(lengths)
            classes[base : base + segment.size] = part
    boosts = _NO_BOOSTS
    if any(field + BOOST in segment.names("numbers") for segment in snapshot.segments):
        boosts = snapshot.numbers(field + BOOST, 1).astype(np.float32)
    k1, b = float(weighting.K1), weighting._field_B.get(field, weighting.B)
    mean = view.total_length(field) / (snapshot.live_count or 1) or 1
    return Bm25Field(classes, k1 * (1 - b + b * CLASS_LENGTHS / mean), boosts, k1)


def view_of(searcher: searching.Searcher) -> View:
    whole = searcher if searcher.parent is None else searcher.parent()
    view: View | None = whole.__dict__.get("_trigram_view")
    if view is None:
        view = whole._trigram_view = View(whole)
    return view

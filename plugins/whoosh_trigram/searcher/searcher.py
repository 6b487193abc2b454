"""Whoosh's searcher, answering with arrays, and its key terms for fields that hold stop words."""

import time
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import compress
from typing import Any

import numpy as np
from whoosh import classify, collectors, query, scoring, searching, spelling

from trigram_index.engine.counting import idf
from trigram_index.engine.forms import split_keys
from trigram_index.engine.matches import Join, Matches
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.term_sets import TermSet
from trigram_index.language.detector import detect
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.query.base import Answered, bind, evaluate
from whoosh_trigram.query.run import narrowed, run
from whoosh_trigram.query.spelling import Corrector
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords
from whoosh_trigram.schema import TaggedText, tagged_fields
from whoosh_trigram.searcher.results import Ranked, Results, split_groups
from whoosh_trigram.writer.word_fields import unified_words

# A document's terms, without its stop words, and the weight of each.
Bag = Iterable[tuple[str, float]]
Terms = list[tuple[str, float]]


def key_terms(
    view: View,
    field: str,
    bags: Iterable[Bag],
    numterms: int = 5,
    model: type = classify.Bo1Model,
    normalize: bool = True,
) -> Terms:
    """The options are those of Whoosh's methods of this name."""
    expander = classify.Expander(view.reader, field, model)
    for bag in bags:
        expander.add(bag)
    return list(expander.expanded_terms(numterms, normalize))


def text_bag(chain: Chain, text: str, language: str | None = None) -> Bag:
    words = chain.locate(text, "index").words
    kept = chain.content(language or detect(text).language, words.spelt)
    terms = unified_words(words.folded)
    return Counter(terms[number] for number in words.numbers.tolist() if kept[number]).items()


def document_bags(view: View, numbers: Iterable[int], field: str) -> Iterator[Bag]:
    """From each document's stored text, or else its vector, or else the postings."""
    reader, kind, textless = view.reader, view.schema[field], []
    for number in numbers:
        if not 0 <= number < view.size:
            raise IndexError(f"Asked for document {number} of {view.size}")
        if isinstance(text := view.stored(field, number), str):
            yield text_bag(kind.analyzer, text, _language(view, number))
        elif kind.vector and reader.has_vector(number, field):
            weights = dict(reader.vector_as("weight", number, field))
            kept = kind.analyzer.content(_language(view, number), list(weights))
            yield compress(weights.items(), kept)
        elif reader.doc_field_length(number, field):
            textless.append(number)
    yield from _indexed_bags(view, textless, field)


def _language(view: View, number: int) -> str:
    return str(view.stored(view.tag_fields.language, number))


def _indexed_bags(view: View, numbers: list[int], field: str) -> Iterator[Bag]:
    """It visits each term of the documents' segments once, and skips to their postings."""
    snapshot, chain = view.snapshot, view.schema[field].analyzer
    for segment, base in zip(snapshot.segments, snapshot.bases, strict=False):
        local = [number - base for number in numbers if base <= number < base + segment.size]
        if not local or (lexicon := segment.terms(field)) is None:
            continue
        terms, table = lexicon.read()
        shown = np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants]
        wanted = np.unique(local).astype(np.int64) << POSITION_BITS
        starts, occurrences = TermSet.of(table[shown]).inverted(wanted)
        uses, owners = np.flatnonzero(shown).repeat(np.diff(starts)), occurrences >> POSITION_BITS
        for document in local:
            own, counts = np.unique(uses[owners == document], return_counts=True)
            spelt, folded = (keys.lines() for keys in split_keys(terms.keys.take(own)))
            kept = chain.content(_language(view, base + document), spelt)
            yield [(folded[n], count) for n, count in enumerate(counts.tolist()) if kept[n]]


class Searcher(searching.Searcher):
    """What ``ix.searcher()`` returns. Counts are exact, and scores ignore deleted documents."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)
        del self.corrector  # Whoosh sets it to the reader's.

    @property
    def view(self) -> View:
        return view_of(self)

    def close(self) -> None:
        super().close()
        if self._closereader:
            self.__dict__.pop("_trigram_view", None)

    def refresh(self) -> "Searcher":
        fresh: Searcher = super().refresh()
        if fresh is not self:
            self.__dict__.pop("_trigram_view", None)
        return fresh

    def search(
        self,
        q: query.Query,
        limit: int | None = 10,
        filter: object = None,
        mask: object = None,
        groupedby: object = None,
        maptype: type | None = None,
        optimize: bool = True,
        **options: object,
    ) -> Results:
        """As Whoosh's. A document is in the group of each of its categories."""
        if limit is not None and limit < 1:
            raise ValueError("limit must be >= 1")
        started = time.perf_counter()
        matches = run(plan := bind(q, view := view_of(self)), self)
        unfiltered = len(matches.documents)
        if filter is not None:
            matches = self._within(matches, filter)
        if mask is not None:
            matches = matches.join(self._within(matches, mask), Join.NOT)
        split = split_groups(view, matches, groupedby, maptype, options) if groupedby else None
        groups, others = split or ({}, {})
        results: Results
        if others or self.weighting.use_final or any(options.values()) or "scored" in options:
            asked = Answered(matches, q if options.get("terms") else None)
            options |= {"groupedby": others, "maptype": maptype, "optimize": False}
            results = super().search(asked, limit=limit, **options)
        else:
            results = Ranked(self, q, matches, limit)
        results.q, results._facetmaps = q, {**results._facetmaps, **groups}
        results.filtered_count = unfiltered - len(matches.documents)
        results.allowed, results.restricted, results.plan = filter, mask, plan
        results.runtime = time.perf_counter() - started
        return results

    def search_with_collector(
        self, q: query.Query, collector: collectors.Collector, context: object = None
    ) -> None:
        # A collector has no option for the class of its results, and ours highlight every form.
        collector.results = lambda: Results.adopted(type(collector).results(collector))
        super().search_with_collector(q, collector, context)

    def docs_for_query(self, q: query.Query, for_deletion: bool = False) -> Iterator[int]:
        if for_deletion and type(q).deletion_docs is not query.Query.deletion_docs:
            numbers: Iterable[int] = super().docs_for_query(q, for_deletion)
        else:
            numbers = evaluate(q, self.get_parent()).documents.tolist()
        return iter(numbers)

    def idf(self, fieldname: str, text: str | bytes) -> float:
        if type(self.weighting).idf is not scoring.WeightingModel.idf:
            return float(super().idf(fieldname, text))
        view, key = view_of(self), self.schema[fieldname].to_bytes(text)
        return idf(len(view.term(fieldname, key).documents), view.snapshot.live_count)

    def avg_field_length(self, fieldname: str, default: float | None = None) -> float | None:
        if not self.schema[fieldname].scorable:
            return default
        return view_of(self).total_length(fieldname) / (view_of(self).snapshot.live_count or 1)

    def key_terms(self, docnums: Iterable[int], fieldname: str, *args: Any, **kwargs: Any) -> Terms:
        if not isinstance(self.schema[fieldname], TaggedText):
            return list(super().key_terms(docnums, fieldname, *args, **kwargs))
        bags = document_bags(self.view, docnums, fieldname)
        return key_terms(self.view, fieldname, bags, *args, **kwargs)

    def key_terms_from_text(self, fieldname: str, text: str, *args: Any, **kwargs: Any) -> Terms:
        if not isinstance(self.schema[fieldname], TaggedText):
            return list(super().key_terms_from_text(fieldname, text, *args, **kwargs))
        bag = text_bag(self.schema[fieldname].analyzer, text)
        return key_terms(self.view, fieldname, [bag], *args, **kwargs)

    def corrector(self, fieldname: str) -> spelling.Corrector:
        if isinstance(self.schema[fieldname], TaggedText):
            return Corrector(view_of(self), [fieldname])
        return self.reader().corrector(fieldname)

    def suggest(
        self, fieldname: str, text: str, limit: int = 5, maxdist: int = 2, prefix: int = 0
    ) -> list[str]:
        return list(self.corrector(fieldname).suggest(text, limit, maxdist, prefix))

    def correct_query(
        self,
        q: query.Query,
        qstring: str,
        correctors: Mapping[str, spelling.Corrector] | None = None,
        terms: list[tuple[str, str]] | None = None,
        **options: object,
    ) -> spelling.Correction:
        """As Whoosh's, except that a word which finds its other forms is not misspelt."""
        leaves = [leaf for leaf in q.leaves() if isinstance(leaf, AllWords)]
        ours = {name: self.corrector(name) for name in tagged_fields(self.schema)}
        ours |= {leaf.fields[0]: Corrector(view_of(self), leaf.fields) for leaf in leaves}
        if terms is None:
            typed = ((token.fieldname, token.text) for token in q.all_tokens())
            stock = (one for one in typed if one[0] not in ours and self.schema[one[0]].scorable)
            terms = [term for term in stock if term not in self.reader()]
            for leaf, word in ((one, word) for one in leaves for word in one.words):
                alone = AllWords(leaf.fields, (word,), has_other_clauses=True)
                if not len(evaluate(alone, self).documents):
                    terms.append((leaf.fields[0], word.folded))
        return super().correct_query(q, qstring, {**ours, **(correctors or {})}, terms, **options)

    def _within(self, matches: Matches, chosen: object) -> Matches:
        """The matches that a filter or a mask has."""
        if isinstance(chosen, query.Query):
            return narrowed(matches, bind(chosen, view_of(self)), self)
        numbers = self._filter_to_comb(chosen)
        having = map(numbers.__contains__, matches.documents.tolist())
        return matches.where(np.fromiter(having, bool, len(matches.documents)))

    def _filter_to_comb(self, obj: object) -> Container[int]:
        """Anything that answers ``in`` will do, such as a check of permissions."""
        return obj if isinstance(obj, Container) else super()._filter_to_comb(obj)

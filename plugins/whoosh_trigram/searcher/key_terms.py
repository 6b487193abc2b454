"""Whoosh's key terms, on which `more_like_this` rests, for a field that holds stop words too."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import compress

import numpy as np
from whoosh import classify

from trigram_index.engine.forms import split_keys
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.term_sets import TermSet
from trigram_index.language.detector import detect
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.query.view import View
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

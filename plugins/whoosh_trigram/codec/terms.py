"""A segment's terms and postings, as Whoosh reads them.

A word field shows as two. Its own name has the folded words, which Whoosh's queries search. Its
companion has each word's key and variant, so that a merge by stock Whoosh, which keeps only what
the schema's fields show, loses no spelling or language.
"""

import copy
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np
from whoosh import fields, formats, matching
from whoosh.codec import base
from whoosh.reading import TermInfo, TermNotFound
from whoosh.scoring import BaseScorer
from whoosh.util.numeric import byte_to_length

from trigram_index.base.types import AnyArray, Float64s, UInt8s
from trigram_index.engine.forms import split_keys
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.lexicon import ORDINAL, VARIANT, Terms
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.segment import Segment
from trigram_index.engine.snapshot import FULL, By, FieldTerms
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.spellings import unified
from whoosh_trigram.analysis.variants import VARIANT_MARK, is_word
from whoosh_trigram.codec.values import BOOST, LENGTH
from whoosh_trigram.schema import SPELLINGS_PREFIX, TaggedText

# Whoosh rounds each length up to one of these.
CLASS_LENGTHS = np.array([byte_to_length(byte) for byte in range(256)])
_FIRST_RUN, _LONGEST_RUN = 32, 4096
_POSITIONS = formats.Positions()

Term = tuple[str, bytes]


def length_classes(lengths: AnyArray) -> UInt8s:
    return np.minimum(CLASS_LENGTHS.searchsorted(lengths), 255).astype(np.uint8)


def rounded_lengths(lengths: AnyArray) -> AnyArray:
    return CLASS_LENGTHS[length_classes(lengths)]


class Postings(NamedTuple):
    ids: AnyArray  # a term's documents, or a vector's terms
    weights: Float64s
    value: Callable[[int], bytes]


class _PlainField:
    """One of Whoosh's own fields, with whatever weights and values its format gave."""

    def __init__(self, segment: Segment, name: str) -> None:
        self._segment, self._name, self._terms = segment, name, FieldTerms(name, [segment], [0])

    def keys_from(self, start: bytes) -> Iterator[bytes]:
        for terms in self._runs_from(start):
            yield from terms.keys.to_list()

    def find(self, key: bytes) -> TermSet:
        return self._terms.exactly(key)

    def has(self, key: bytes) -> bool:
        return bool(self.find(key).frequency)

    def postings(self, key: bytes) -> Postings:
        terms = self.find(key)
        documents, first = terms.occurrences() >> POSITION_BITS, int(terms.table[0, ORDINAL])
        weights, payloads = self._segment.weights(self._name), self._segment.payloads(self._name)
        size = len(documents)
        own = np.ones(size) if weights is None else weights[first : first + size].astype(float)
        return Postings(documents, own, lambda index: payloads[first + index] if payloads else b"")

    def _runs_from(self, start: bytes) -> Iterator[Terms]:
        if (lexicon := self._segment.terms(self._name)) is not None:
            first, size = lexicon.seek(start), _FIRST_RUN
            while first < lexicon.size:
                yield lexicon.read(first, first + size)[0]
                first, size = first + size, min(2 * size, _LONGEST_RUN)


class _FoldedField(_PlainField):
    def keys_from(self, start: bytes) -> Iterator[bytes]:
        shown = np.array(list(map(is_word, self._terms.variants)), bool)
        runs = (terms.take(shown[terms.variants]) for terms in self._runs_from(start))
        folded = (key for terms in runs for key in split_keys(terms.keys)[1].to_list())
        return (key for key, _ in groupby(folded) if key >= start)

    def find(self, key: bytes) -> TermSet:
        key = unified(key.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        words = self._terms.mask(filter(is_word, self._terms.variants))
        return self._terms.find({key + By.WORD: FULL * words})

    def postings(self, key: bytes) -> Postings:
        occurrences = self.find(key).occurrences()
        documents, starts, counts = np.unique(occurrences >> POSITION_BITS, True, False, True)
        boosts = self._segment.numbers(self._name + BOOST)

        def value(index: int) -> bytes:
            own = occurrences[starts[index] : starts[index] + counts[index]] & POSITION_MASK
            return bytes(_POSITIONS.encode(own.tolist()))

        weights = counts.astype(float) * (1.0 if boosts is None else boosts[documents])
        return Postings(documents, weights, value)


class _SpellingsField(_FoldedField):
    def keys_from(self, start: bytes) -> Iterator[bytes]:
        names = [VARIANT_MARK + name.encode() for name in self._terms.variants]
        keys = (
            key + names[variant]
            for terms in self._runs_from(start.partition(VARIANT_MARK)[0])
            for key, variant in zip(terms.keys.to_list(), terms.variants.tolist(), strict=True)
        )
        groups = groupby(keys, lambda key: key.partition(VARIANT_MARK)[0])
        return (key for _, group in groups for key in sorted(group) if key >= start)

    def find(self, key: bytes) -> TermSet:
        word, _, name = key.partition(VARIANT_MARK)
        terms, variant = self._terms.exactly(word), name.decode(errors="replace")
        return terms.take(terms.table[:, VARIANT] == self._terms.variants.get(variant, -1))


class _LabelsField:
    def __init__(self, segment: Segment, name: str) -> None:
        self._column = segment.labels(name) or LabelColumn.empty(segment.size)

    def keys_from(self, start: bytes) -> Iterator[bytes]:
        return (key for key in map(str.encode, self._column.names) if key >= start)

    def has(self, key: bytes) -> bool:
        return self._column.number_of(key.decode(errors="surrogateescape")) >= 0

    def postings(self, key: bytes) -> Postings:
        documents = self._column.having([key.decode()])[self._column.codes].nonzero()[0]
        return Postings(documents, np.ones(len(documents)), lambda _: b"")


class TermsReader(base.TermsReader):
    def __init__(self, segment: Segment) -> None:
        self._segment, self._words = segment, segment.names("forms")
        self._fields: dict[str, _PlainField | _LabelsField] = {}

    def close(self) -> None:
        self.__dict__.clear()

    def indexed_field_names(self) -> list[str]:
        companions = (SPELLINGS_PREFIX + name for name in self._words)
        return sorted([*self._segment.names("terms"), *self._segment.names("labels"), *companions])

    def __contains__(self, term: Term) -> bool:
        return self._field(term[0]).has(term[1])

    def cursor(self, fieldname: str, fieldobj: fields.FieldType) -> "_Cursor":
        return _Cursor(self, fieldname, fieldobj)

    def terms(self) -> Iterator[Term]:
        return self.terms_from("", b"")

    def terms_from(self, fieldname: str, prefix: bytes) -> Iterator[Term]:
        for name in self.indexed_field_names():
            if name >= fieldname:
                keys = self._field(name).keys_from(prefix if name == fieldname else b"")
                yield from ((name, key) for key in keys)

    def items(self) -> Iterator[tuple[Term, TermInfo]]:
        return self.items_from("", b"")

    def items_from(self, fieldname: str, prefix: bytes) -> Iterator[tuple[Term, TermInfo]]:
        return ((term, self.term_info(*term)) for term in self.terms_from(fieldname, prefix))

    def term_info(self, fieldname: str, text: bytes) -> TermInfo:
        return self._summary(fieldname, self._postings(fieldname, text))

    def frequency(self, fieldname: str, text: bytes) -> float:
        return float(self.term_info(fieldname, text).weight()) if (fieldname, text) in self else 0

    def doc_frequency(self, fieldname: str, text: bytes) -> int:
        return len(self._postings(fieldname, text).ids) if (fieldname, text) in self else 0

    def matcher(
        self, fieldname: str, text: bytes, format_: formats.Format, scorer: BaseScorer | None = None
    ) -> matching.Matcher:
        matcher = PostingsMatcher(postings := self._postings(fieldname, text), format_)
        matcher.info, matcher.scorer = self._summary(fieldname, postings), scorer
        matcher._term = fieldname, text
        return matcher

    def _field(self, name: str) -> _PlainField | _LabelsField:
        if name not in self._fields:
            segment, words = self._segment, name.removeprefix(SPELLINGS_PREFIX)
            if name in self._words:
                self._fields[name] = _FoldedField(segment, name)
            elif words in self._words:
                self._fields[name] = _SpellingsField(segment, words)
            else:
                kind = _PlainField if segment.labels(name) is None else _LabelsField
                self._fields[name] = kind(segment, name)
        return self._fields[name]

    def _postings(self, fieldname: str, text: bytes) -> Postings:
        if (fieldname, text) not in self:
            raise TermNotFound(f"No term {fieldname}:{text!r}")
        return self._field(fieldname).postings(text)

    def _summary(self, fieldname: str, postings: Postings) -> TermInfo:
        documents, weights, _ = postings
        lengths = self._segment.numbers(fieldname + LENGTH)
        rounded = [0] if lengths is None else rounded_lengths(lengths[documents])
        extremes = int(np.min(rounded)), int(np.max(rounded)), float(weights.max())
        ids = int(documents[0]), int(documents[-1])
        return TermInfo(float(weights.sum()), len(documents), *extremes, *ids)


class _Cursor(base.FieldCursor):
    def __init__(self, reader: TermsReader, name: str, field: fields.FieldType) -> None:
        self._reader, self._name, self._field = reader, name, field
        self.first()

    def first(self) -> str | None:
        return self.find(b"")

    def find(self, term: str | bytes) -> str | None:
        if isinstance(term, str) and isinstance(self._field, TaggedText):
            term = term.encode()  # Folding could seek backwards, and a fuzzy scan would never end.
        start = term if isinstance(term, bytes) else self._field.to_bytes(term)
        self._terms = self._reader.terms_from(self._name, start)
        return self.next()

    def next(self) -> str | None:
        name, key = next(self._terms, ("", b""))
        self._key = key if name == self._name else None
        return self.text()

    def text(self) -> str | None:
        return None if self._key is None else self._field.from_bytes(self._key)

    def term_info(self) -> TermInfo | None:
        return None if self._key is None else self._reader.term_info(self._name, self._key)

    def is_valid(self) -> bool:
        return self._key is not None


class PostingsMatcher(matching.LeafMatcher):
    """A term's documents, or a vector's terms, as one block."""

    info, scorer, _index = TermInfo(), None, 0
    _term: Term | None = None

    def __init__(self, postings: Postings, format_: formats.Format) -> None:
        self._ids: list[int] | list[str] = postings.ids.tolist()
        self._weights: list[float] = postings.weights.tolist()
        self._value, self.format = postings.value, format_

    def copy(self) -> "PostingsMatcher":
        return copy.copy(self)

    def reset(self) -> None:
        self._index = 0

    def is_active(self) -> bool:
        return self._index < len(self._ids)

    def id(self) -> int | str:
        return self._ids[self._index]

    def all_ids(self) -> Iterator[int | str]:
        return iter(self._ids[self._index :])

    def weight(self) -> float:
        return self._weights[self._index]

    def value(self) -> bytes:
        return self._value(self._index)

    def next(self) -> bool:
        self._skip_to_index(self._index + 1)
        return not self.is_active()

    def skip_to(self, id: int) -> None:
        self._skip_to_index(bisect_left(self._ids, id, self._index))

    def skip_to_quality(self, minquality: float) -> int:
        if self.block_quality() > minquality:
            return 0
        self._index = len(self._ids)
        return 1

    def block_min_length(self) -> int:
        return int(self.info.min_length())

    def block_max_length(self) -> int:
        return int(self.info.max_length())

    def block_max_weight(self) -> float:
        return float(self.info.max_weight())

    def _skip_to_index(self, index: int) -> None:
        if not self.is_active():
            raise matching.ReadTooFar
        self._index = index

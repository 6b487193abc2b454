"""One segment's terms, postings and lengths as arrays, from one of Whoosh's open readers."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from whoosh.codec.whoosh3 import W3Codec, W3TermsReader
from whoosh.util.numeric import byte_to_length, length_to_byte

from trigram_index.base.types import Array
from whoosh_trigram.w3 import blocks
from whoosh_trigram.w3.postings import NO_VALUES, Field, Postings, Slices, read_only
from whoosh_trigram.w3.storage import bytes_of
from whoosh_trigram.w3.term_table import TermTable

# Whoosh keeps a field's length in each document as one byte.
LENGTHS = np.array([byte_to_length(byte) for byte in range(256)])
STORED_COLUMN = "_stored"


def length_column(field: str) -> str:
    return f"_{field}_len"


def value_size(field: Any) -> int:
    size: int | None = field.format.fixed_value_size()
    return blocks.VARIABLE if size is None else size


class _ListedTerms:
    """`TermTable`'s questions, for a segment in another codec, such as a buffered writer's."""

    def __init__(self, reader: Any) -> None:
        self._keys = sorted(set(reader.all_terms()))
        self._numbers = {key: number for number, key in enumerate(self._keys)}

    def find(self, field: str, terms: Slices) -> Array:
        return np.array([self._numbers.get((field, term), -1) for term in terms.strings()], int)

    def starting(self, field: str, prefix: bytes = b"") -> Array:
        return np.flatnonzero([key[0] == field and key[1].startswith(prefix) for key in self._keys])

    def terms(self, numbers: Array) -> Slices:
        return Slices.of([self._keys[number][1] for number in numbers.tolist()])


class SegmentArrays:
    """Deleted documents keep their postings here, as they do in Whoosh's statistics."""

    def __init__(self, reader: Any, spend: Callable[[int], None] = lambda _: None) -> None:
        """`spend` is told how many postings are about to be read, and may raise."""
        self.reader, self.spend = reader, spend
        self.size: int = reader.doc_count_all()
        self.table: TermTable | _ListedTerms
        terms = getattr(reader, "_terms", None)
        if isinstance(terms, W3TermsReader):
            self.table = TermTable(read_only(bytes_of(terms._dbfile)), terms._tindex)
        else:
            self.table = _ListedTerms(reader)

    @cached_property
    def postings_file(self) -> Array:
        return read_only(bytes_of(self.reader._terms._postfile))

    def live(self) -> Array:
        live = np.ones(self.size, bool)
        if self.reader.has_deletions():
            live[list(self.reader.segment().deleted_docs())] = False
        return live

    def postings(self, field: str, numbers: Array, values: bool = False) -> Postings:
        """The postings of some terms, by their numbers in `table`. Number -1 has none."""
        values = values and value_size(self.reader.schema[field]) != 0
        if isinstance(self.table, TermTable):
            offsets, starts = self.table.extents(numbers)
            size = starts[-1]
            self.spend(size)
            slices = (
                Slices(self.postings_file, *np.empty((2, size), np.int64)) if values else NO_VALUES
            )
            found = Postings(starts, np.empty(size, np.int32), np.empty(size, np.float32), slices)
            if blocks.decode(self.postings_file, offsets, self.size, found):
                return found
        return self._through_matchers(field, numbers, values)

    def find(self, field: str, terms: Slices) -> Postings | None:
        """The terms' postings, if the segment has any of them."""
        numbers = self.table.find(field, terms)
        return self.postings(field, numbers) if numbers.max(initial=-1) >= 0 else None

    def field(self, name: str, values: bool = False) -> Field:
        numbers = self.table.starting(name)
        return Field(self.table.terms(numbers), self.postings(name, numbers, values))

    def length_bytes(self, field: str) -> Array:
        if isinstance(self.table, TermTable):
            stored = self.column_file(length_column(field))
            return np.pad(stored, (0, self.size - len(stored)))
        lengths = (self.reader.doc_field_length(number, field) for number in range(self.size))
        return np.array([length_to_byte(length) for length in lengths], np.uint8)

    def column_file(self, column: str) -> Array:
        return self.file(W3Codec.column_filename(self.reader.segment(), column))

    def file(self, name: str) -> Array:
        storage = self.reader.storage()
        if not storage.file_exists(name):
            return read_only(b"")
        with storage.open_file(name) as file:
            return read_only(bytes_of(file))

    def file_endings(self) -> list[str]:
        """What follows the segment's name in each of its files."""
        segment = self.reader.segment()
        names = segment.list_files(self.reader.storage())
        endings = (name.removeprefix(segment.segment_id()) for name in names)
        return sorted(ending for ending in endings if ending != segment.COMPOUND_EXT)

    def columns(self) -> list[str]:
        """The fields that have a column here."""
        found = (re.fullmatch(r"\.([^_].*)\.col", ending) for ending in self.file_endings())
        return [match[1] for match in found if match]

    def stored(self) -> Slices:
        """Each document's compressed pickle of its stored fields: see `writing.stored_file`."""
        data = self.column_file(STORED_COLUMN)
        sizes = np.zeros(self.size, np.int64)
        if len(data):
            has_offsets = data[-1] == ord("X")
            codes = data[-3:-1] if has_offsets else data[-1:]
            kinds = [np.dtype(f">{chr(code)}") for code in codes]
            start = (
                len(data) - (3 if has_offsets else 1) - self.size * sum(k.itemsize for k in kinds)
            )
            sizes[:] = np.frombuffer(data, kinds[0], self.size, start)
        ends = np.cumsum(sizes)
        return Slices(data, ends - sizes, ends)

    def _through_matchers(self, field: str, numbers: Array, values: bool) -> Postings:
        """Whoosh's own way, for what its own writer wrote."""
        terms = iter(self.table.terms(numbers[numbers >= 0]).strings())
        starts, documents, weights, strings = [0], [], [], []
        for number in numbers.tolist():
            if number >= 0:
                self.spend(0)
                matcher = self.reader._terms.matcher(
                    field, next(terms), self.reader.schema[field].format
                )
                while matcher.is_active():
                    documents.append(matcher.id())
                    weights.append(matcher.weight())
                    if values:
                        strings.append(matcher.value())
                    matcher.next()
            starts.append(len(documents))
        arrays = np.array(starts), np.array(documents, np.int32), np.array(weights, np.float32)
        return Postings(*arrays, Slices.of(strings))

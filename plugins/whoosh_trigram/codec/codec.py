"""The codec through which Whoosh, stock or not, reads our segments. It writes none."""

from contextlib import suppress
from functools import cached_property
from typing import cast

import numpy as np
from whoosh import columns, formats, matching
from whoosh.codec import base
from whoosh.filedb.filestore import Storage
from whoosh.reading import ReaderClosed

from trigram_index.base.types import AnyArray
from trigram_index.engine.blobs import ABSENT, Blobs
from trigram_index.engine.segment import Segment
from whoosh_trigram.codec.stored import NumbersReader, StoredValues
from whoosh_trigram.codec.terms import Postings, PostingsMatcher, TermsReader, rounded_lengths
from whoosh_trigram.codec.values import COLUMN, LENGTH, VECTOR, Vector, decoded, value_of


class TrigramCodec(base.Codec):
    """Each of Whoosh's segment readers makes its own, which holds the open segment."""

    _segment: Segment | None = None

    @property
    def segment(self) -> Segment:
        if self._segment is None:
            raise ReaderClosed
        return self._segment

    @cached_property
    def stored(self) -> StoredValues:
        return StoredValues(self.segment)

    def terms_reader(self, storage: Storage, segment: base.Segment) -> TermsReader:
        self._segment = segment.open(storage)
        return TermsReader(self._segment)

    def per_document_reader(self, storage: Storage, segment: base.Segment) -> "DocumentsReader":
        return DocumentsReader(self, segment)

    def close(self) -> None:
        self._segment = None
        self.__dict__.pop("stored", None)


class DocumentsReader(base.PerDocumentReader):
    def __init__(self, codec: TrigramCodec, record: base.Segment) -> None:
        self._codec = codec
        self.doc_count, self.doc_count_all = record.doc_count, record.doc_count_all
        self.has_deletions, self.is_deleted = record.has_deletions, record.is_deleted
        self.deleted_docs, self.close = record.deleted_docs, codec.close

    def stored_fields(self, docnum: int) -> dict[str, object]:
        if not 0 <= docnum < (size := self._codec.segment.size):
            raise IndexError(f"Asked for document {docnum} of {size}")
        return self._codec.stored.of_document(docnum)

    def supports_columns(self) -> bool:
        return True

    def has_column(self, fieldname: str) -> bool:
        values = self._codec.segment.values(fieldname + COLUMN)
        return values is not None or fieldname in self._codec.stored.numbers

    def column_reader(self, fieldname: str, column: columns.Column) -> columns.ColumnReader:
        segment = self._codec.segment
        if fieldname in self._codec.stored.numbers:
            return NumbersReader(segment, self._codec.stored.numbers[fieldname])
        return ValuesReader(cast(Blobs, segment.values(fieldname + COLUMN)), column, segment.size)

    def doc_field_length(self, docnum: int, fieldname: str, default: int = 0) -> int:
        lengths = self._codec.segment.numbers(fieldname + LENGTH)
        return default if lengths is None else int(rounded_lengths(lengths[docnum])) or default

    def field_length(self, fieldname: str) -> int:
        return int(self._lengths(fieldname).sum())

    def min_field_length(self, fieldname: str) -> int:
        return int(rounded_lengths(self._lengths(fieldname).min()))

    def max_field_length(self, fieldname: str) -> int:
        return int(rounded_lengths(self._lengths(fieldname).max()))

    def has_vector(self, docnum: int, fieldname: str) -> bool:
        return value_of(self._codec.segment, fieldname + VECTOR, docnum) is not None

    def vector(self, docnum: int, fieldname: str, format_: formats.Format) -> matching.Matcher:
        vector = cast(Vector | None, value_of(self._codec.segment, fieldname + VECTOR, docnum))
        if vector is None:
            raise KeyError(f"Field {fieldname!r} has no vector in document {docnum}")
        texts, weights, values = zip(*vector, strict=True)
        postings = Postings(np.array(texts, object), np.array(weights), values.__getitem__)
        return PostingsMatcher(postings, format_)

    def _lengths(self, fieldname: str) -> AnyArray:
        lengths = self._codec.segment.numbers(fieldname + LENGTH)
        return np.zeros(1, np.uint8) if lengths is None else lengths


class ValuesReader(columns.ColumnReader):
    """Any of Whoosh's columns. They all hold pickled values here."""

    def __init__(self, values: Blobs, column: columns.Column, size: int) -> None:
        self._values, self._column, self._doccount, self._reverse = values, column, size, False

    def __getitem__(self, docnum: int) -> object:
        if (data := self._values[docnum]) != ABSENT:
            return decoded(data)
        with suppress(AttributeError):  # Those that wrap another column have no default.
            return self._column.default_value()
        return [] if self._column.stores_lists() else None

    def sort_key(self, docnum: int) -> object:
        value = self[docnum]
        if self._column.stores_lists():
            return next(iter(cast(list[object], value)), None)
        return -cast(float, value) if self._reverse else value

    def set_reverse(self) -> None:
        if not self._column.reversible:
            raise NotImplementedError
        self._reverse = True

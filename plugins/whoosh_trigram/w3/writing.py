"""Writing a standard segment from arrays.

A segment is one compound file (.seg). After the offset and size of its directory come these, and
then the directory, a pickle that gives each one's place:

    .trm .pst            terms and postings: see `term_table` and `blocks`
    ._stored.col         see `stored_file`
    ._body_len.col       a byte for each document: the length of its `body`
    .price.col .vps      the columns and term vectors of the fields that have them
"""

import io
import pickle
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib
from whoosh.codec import whoosh3
from whoosh.filedb.compound import CompoundStorage
from whoosh.filedb.structfile import StructFile

from trigram_index.base.types import Array
from whoosh_trigram.w3 import blocks, term_table
from whoosh_trigram.w3.postings import Field, Slices
from whoosh_trigram.w3.reading import LENGTHS, STORED_COLUMN, length_column, value_size
from whoosh_trigram.w3.storage import Codec

Parts = Sequence[bytes | memoryview]
Vector = list[tuple[str, float, bytes]]


class SegmentFiles(NamedTuple):
    """A finished segment, which any process can make and the writer's then saves."""

    size: int
    total_lengths: dict[str, int]
    files: dict[str, Parts]  # by what follows the segment's name

    def __reduce__(self) -> tuple[Any, ...]:
        files = {ending: [b"".join(parts)] for ending, parts in self.files.items()}
        return SegmentFiles, (self.size, self.total_lengths, files)

    def save(self, storage: Any, indexname: str) -> Any:
        """Write it, and return Whoosh's record of it for the table of contents."""
        segment = Codec().new_segment(storage, indexname)
        segment.set_doc_count(self.size)
        segment.compound, segment._fieldlengths = True, defaultdict(int, self.total_lengths)
        file, directory = segment.create_file(storage, segment.COMPOUND_EXT), {}
        file.write(bytes(12))
        for ending, parts in self.files.items():
            offset = file.tell()
            for part in parts:
                file.write(part)
            place = {"offset": offset, "length": file.tell() - offset, "modified": time.time()}
            directory[segment.make_filename(ending)] = place
        CompoundStorage.write_dir(file, 0, directory)
        return segment


@dataclass
class Content:
    """All that a segment holds. Columns and vectors go by document, and may lack some."""

    stored: Slices
    fields: dict[str, Field] = field(default_factory=dict)
    length_bytes: dict[str, Array] = field(default_factory=dict)
    total_lengths: dict[str, int] = field(default_factory=dict)
    columns: dict[str, dict[int, Any]] = field(default_factory=dict)
    vectors: dict[str, dict[int, Vector]] = field(default_factory=dict)

    def set_lengths(self, name: str, lengths: Array) -> None:
        if lengths.any():
            self.length_bytes[name] = np.minimum(np.searchsorted(LENGTHS, lengths), 255).astype(
                np.uint8
            )
            self.total_lengths[name] = int(lengths.sum())

    def encoded(self, schema: Any) -> SegmentFiles:
        size = len(self.stored.starts)
        postings, entries = encode_fields(self.fields, schema, self.length_bytes, size, 0)
        files: dict[str, Parts] = {
            whoosh3.W3Codec.TERMS_EXT: term_table.build(entries),
            whoosh3.W3Codec.POSTS_EXT: postings,
            column_ending(STORED_COLUMN): stored_file(self.stored),
        }
        for name, lengths in self.length_bytes.items():
            files[column_ending(length_column(name))] = [lengths.tobytes()]
        for name, values in self.columns.items():
            files[column_ending(name)] = _column_file(schema[name].column_type, values, size)
        if self.vectors:
            files.update(_vector_files(self.vectors, schema, size))
        return SegmentFiles(size, self.total_lengths, files)


def encode_fields(
    fields: Mapping[str, Field],
    schema: Any,
    length_bytes: Mapping[str, Array],
    size: int,
    offset: int,
) -> tuple[Parts, dict[str, tuple[Slices, Array]]]:
    """What to write at an offset in the postings file, and the term table's entries."""
    parts, entries = [], {}
    for name, (terms, postings) in sorted(fields.items()):
        lengths = length_bytes.get(name, np.zeros(size, np.uint8))
        data, infos = blocks.encode(postings, value_size(schema[name]), lengths, offset)
        parts.append(data.data)
        entries[name] = terms, infos
        offset += len(data)
    return parts, entries


def pack_stored(values: Mapping[str, Any]) -> bytes:
    # Python's own zlib writes the same format, at a quarter of the speed.
    return isal_zlib.compress(pickle.dumps(values, 3), 1)


def unpack_stored(packed: bytes) -> dict[str, Any]:
    values: dict[str, Any] = pickle.loads(isal_zlib.decompress(packed)) if packed else {}
    return values


def stored_file(stored: Slices) -> Parts:
    """Each document's `pack_stored`, their sizes, their offsets, both arrays' types, and X."""
    sizes = stored.ends - stored.starts
    offsets = np.cumsum(sizes) - sizes
    return [stored.packed(), sizes.astype(">u4").tobytes(), offsets.astype(">u4").tobytes(), b"IIX"]


def column_ending(column: str) -> str:
    return f".{column}{whoosh3.W3Codec.COLUMN_EXT}"


def _in_memory() -> Any:
    file = StructFile(io.BytesIO())
    file.is_real = False
    return file


def _column_file(column: Any, values: Mapping[int, Any], size: int) -> Parts:
    file = _in_memory()
    writer = column.writer(file)
    for document, value in values.items():
        writer.add(document, value)
    writer.finish(size)
    return [file.file.getvalue()]


def _vector_files(
    vectors: Mapping[str, Mapping[int, Vector]], schema: Any, size: int
) -> dict[str, Parts]:
    file, files = _in_memory(), {}
    file.write(b"VPST")
    writer = whoosh3.W3Codec().postings_writer(file, byteids=True)
    for name, by_document in vectors.items():
        offsets, sizes = {}, {}
        for document, vector in by_document.items():
            writer.start_postings(schema[name].vector, whoosh3.W3TermInfo())
            for posting in vector:
                writer.add_posting(*posting)
            offsets[document], sizes[document] = writer.finish_postings().extent()
        files[column_ending(f"_{name}_vec")] = _column_file(whoosh3.VECTOR_COLUMN, offsets, size)
        files[column_ending(f"_{name}_vecL")] = _column_file(whoosh3.VECTOR_LEN_COLUMN, sizes, size)
    return {**files, whoosh3.W3Codec.VPOSTS_EXT: [file.file.getvalue()]}

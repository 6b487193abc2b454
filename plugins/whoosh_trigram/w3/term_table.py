"""The term table (.trm): a sorted hash file from a field and a term to its `blocks.INFO`.

    HSH3 01 00000000 00000000      01 says that keys are hashed with CRC-32
    00000006 00000023              an entry: the sizes of its key and its value,
    0002 "visa" INFO               the field's number and the term, and the value
    ...
    hash, entry's offset           256 tables of slots, each half full
    offset, number of slots        256 of these: the directory
    {"fieldmap": ...} offsets      a pickle, then each entry's offset in order
    00000321                       the size of that last part

Whoosh's own writer hashes with MD5, which kernels lack. Its terms are found by binary search, as
prefixes always are.
"""

import pickle
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from trigram_index.base.jit import at, int64, kernel, step
from trigram_index.base.types import Array
from whoosh_trigram.w3.blocks import INFO
from whoosh_trigram.w3.pickles import get_big, put_big, put_slice
from whoosh_trigram.w3.postings import Slices, read_only

_CRC = 1
_HEADER = b"HSH3" + bytes([_CRC]) + bytes(8)
_SIZES, _FIELD, _INFO, _TABLES = 8, 2, INFO.itemsize, 256
_FREQUENCY_AT, _OFFSET_AT = 5, 23
_SLOT = np.dtype([("hash", ">u4"), ("offset", ">i8")])
_SLOT_BYTES = _SLOT.itemsize
_DIRECTORY_ENTRY = np.dtype([("offset", ">i8"), ("slots", ">i4")])
_CRC_STEPS = np.array([zlib.crc32(bytes([byte]), 0xFFFFFFFF) ^ 0xFFFFFFFF for byte in range(256)])
_NO_TERM = Slices.of([b""])


class TermTable:
    """Reads the file that one of Whoosh's `OrderedHashReader`s has open.

    A term's number is the offset of its entry.
    """

    def __init__(self, data: Array, reader: Any) -> None:
        self.fields: dict[str, int] = reader.extras["fieldmap"]
        self._data, self._hashed = data, reader.hashtype == _CRC
        self._directory = np.array(reader.tables, np.int64)
        self._index = reader.indexbase, reader.indexsize, reader.indexlen

    def find(self, field: str, terms: Slices) -> Array:
        """Each term's number, or -1."""
        numbers, own = (
            np.empty(len(terms.starts), np.int64),
            self.fields.get(field, len(self.fields)),
        )
        if self._hashed:
            _look_up(self._data, self._directory, own, *terms, numbers)
        else:
            _search(self._data, *self._index, own, *terms, True, numbers)
        return numbers

    def starting(self, field: str, prefix: bytes = b"") -> Array:
        """The numbers of the terms that start with a prefix of UTF-8, or of all terms."""
        number, bounds = self.fields.get(field, len(self.fields)), np.empty(2, np.int64)
        file = self._data, *self._index
        _search(*file, number, *Slices.of([prefix, prefix + b"\xff"]), False, bounds)
        if not prefix:
            _search(*file, number + 1, *_NO_TERM, False, bounds[1:])
        start, width, size = self._index
        offsets = np.frombuffer(self._data, f">u{width}", size, start)
        return offsets[bounds[0] : bounds[1]].astype(np.int64)

    def terms(self, numbers: Array) -> Slices:
        terms = Slices(self._data, np.empty_like(numbers), np.empty_like(numbers))
        _locate(self._data, numbers, terms.starts, terms.ends)
        return terms

    def extents(self, numbers: Array) -> tuple[Array, Array]:
        """The terms' offsets in the postings file, and their `Postings.starts`. -1 has none."""
        offsets, starts = np.empty(len(numbers), np.int64), np.zeros(len(numbers) + 1, np.int64)
        _extents(self._data, numbers, offsets, starts)
        return offsets, starts

    def entries(self, field: str) -> tuple[Slices, Array]:
        terms = self.terms(self.starting(field))
        infos = Slices(terms.data, terms.ends, terms.ends + _INFO).packed()
        return terms, np.frombuffer(infos, INFO)


def build(fields: Mapping[str, tuple[Slices, Array]]) -> list[bytes | memoryview]:
    """The parts of the file for each field's sorted terms and their `INFO`."""
    names = sorted(name for name, (_, infos) in fields.items() if len(infos))
    count = sum(len(fields[name][1]) for name in names)
    room = sum((fields[name][0].ends - fields[name][0].starts).sum() for name in names)
    entries = np.empty(len(_HEADER) + room + count * (_SIZES + _FIELD + _INFO), np.uint8)
    entries[: len(_HEADER)] = list(_HEADER)
    offsets, hashes = np.empty((2, count), np.int64)
    position, done = len(_HEADER), 0
    for number, name in enumerate(names):
        terms, infos = fields[name]
        own = offsets[done:], hashes[done:]
        position = _put_entries(number, terms, read_only(infos), entries, position, *own)
        done += len(infos)

    sizes = 2 * np.bincount(hashes % _TABLES, minlength=_TABLES)
    firsts, owners = np.cumsum(sizes) - sizes, np.full(2 * count, -1)
    _place(hashes, firsts, sizes, owners)
    slots, directory = np.empty(len(owners), _SLOT), np.empty(_TABLES, _DIRECTORY_ENTRY)
    slots["hash"], slots["offset"] = np.append(hashes, 0)[owners], np.append(offsets, 0)[owners]
    directory["offset"], directory["slots"] = len(entries) + firsts * _SLOT.itemsize, sizes

    code, kind = ("i", ">i4") if len(entries) < 2**31 else ("q", ">i8")
    fieldmap = {name: number for number, name in enumerate(names)}
    extras = pickle.dumps({"fieldmap": fieldmap, "indextype": code, "indexlen": count}, 2)
    extras += offsets.astype(kind).tobytes()
    return [entries.data, slots.tobytes(), directory.tobytes(), extras, len(extras).to_bytes(4)]


@step
def _key(data: Array, entry: int) -> tuple[int, int]:
    """Where it starts and ends: inside the file, even a damaged one."""
    last = len(data) - _INFO
    entry = min(max(entry, 0), last - _SIZES - _FIELD)
    return entry + _SIZES, min(entry + _SIZES + max(get_big(data, entry, 4), _FIELD), last)


@step
def _hash(field: int, term: Array) -> int:
    crc = 0xFFFFFFFF
    for place in range(-_FIELD, len(term)):
        byte = int64(term[at(place)]) if place >= 0 else field >> 8 * (-1 - place)
        crc = _CRC_STEPS[at((crc ^ byte) & 0xFF)] ^ crc >> 8
    return crc ^ 0xFFFFFFFF


@step
def _compare(data: Array, key: tuple[int, int], field: int, term: Array) -> int:
    start, end = key[0] + _FIELD, key[1]
    difference = get_big(data, key[0], _FIELD) - field
    for place in range(min(end - start, len(term))):
        if difference:
            break
        difference = int64(data[at(start + place)]) - term[place]
    return difference or end - start - len(term)


@kernel
def _search(
    data: Array,
    index: int,
    width: int,
    size: int,
    field: int,
    terms: Array,
    starts: Array,
    ends: Array,
    exact: bool,
    numbers: Array,
) -> None:
    """Each term's number or, unless `exact`, how many entries come before it."""
    for number in range(len(starts)):
        term, low, high, found = terms[starts[number] : ends[number]], 0, size, -1
        while low < high:
            middle = (low + high) >> 1
            entry = get_big(data, index + width * middle, width)
            order = _compare(data, _key(data, entry), field, term)
            found = found if order else entry
            low, high = (middle + 1, high) if order < 0 else (low, middle)
        numbers[number] = found if exact else low


@kernel
def _look_up(
    data: Array,
    directory: Array,
    field: int,
    terms: Array,
    starts: Array,
    ends: Array,
    numbers: Array,
) -> None:
    for number in range(len(starts)):
        term, numbers[number] = terms[starts[number] : ends[number]], -1
        crc = _hash(field, term)
        first, slots = directory[crc % _TABLES, 0], directory[crc % _TABLES, 1]
        for probe in range(slots if 0 <= first <= len(data) - slots * _SLOT_BYTES else 0):
            slot = first + ((crc >> 8) + probe) % slots * _SLOT_BYTES
            entry = get_big(data, slot + 4, 8)
            if not entry:
                break
            if get_big(data, slot, 4) == crc and not _compare(data, _key(data, entry), field, term):
                numbers[number] = entry
                break


@kernel
def _locate(data: Array, numbers: Array, starts: Array, ends: Array) -> None:
    for place in range(len(numbers)):
        start, ends[place] = _key(data, numbers[place])
        starts[place] = start + _FIELD


@kernel
def _extents(data: Array, numbers: Array, offsets: Array, starts: Array) -> None:
    for place in range(len(numbers)):
        frequency = offsets[place] = 0
        if numbers[place] >= 0:
            info = _key(data, numbers[place])[1]
            frequency = get_big(data, info + _FREQUENCY_AT, 4)
            offsets[place] = get_big(data, info + _OFFSET_AT, 8)
        starts[place + 1] = starts[place] + frequency


@kernel
def _put_entries(
    field: int,
    terms: Slices,
    infos: Array,
    out: Array,
    position: int,
    offsets: Array,
    hashes: Array,
) -> int:
    for term in range(len(terms.starts)):
        start, end = terms.starts[term], terms.ends[term]
        offsets[term] = position
        key = put_big(out, put_big(out, position, _FIELD + end - start, 4), _INFO, 4)
        position = put_slice(out, put_big(out, key, field, _FIELD), terms.data, start, end)
        hashes[term] = _hash(field, terms.data[start:end])
        position = put_slice(out, position, infos, term * _INFO, (term + 1) * _INFO)
    return position


@kernel
def _place(hashes: Array, firsts: Array, sizes: Array, owners: Array) -> None:
    for entry in range(len(hashes)):
        table = hashes[entry] & (_TABLES - 1)
        slot = (hashes[entry] >> 8) % sizes[table]
        while owners[firsts[table] + slot] >= 0:
            slot = slot + 1 if slot + 1 < sizes[table] else 0
        owners[firsts[table] + slot] = entry

"""A list of byte strings in compressed blocks: stored values, one list for each field.

Each field has its own, so that fetching an id never decompresses a text. Blocks are small, so that
a page of hits decompresses little else::

    flags       a byte: 1 if the rest is a Zstandard frame, 2 if the bounds are uint32, not uint16
    bounds      0, and where each string ends, counted from the first
    strings

Small blocks compress badly alone, so each run of them shares a dictionary that was trained on it.
That comes first, as a block with no strings: a Zstandard frame of the dictionary, which may be
empty.

The part's entry has `firsts`, the number of each block's first string, and `starts`, where each
block is. Both have one more value for the end. `runs` has the numbers of the dictionaries' blocks.
An index of format 2 has no dictionaries, and larger blocks.
"""

import struct
import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, compress, islice, pairwise

import zstandard

from trigram_index.base.types import Bools
from trigram_index.engine.container import Container, ContainerWriter, PartEntry

# For a document that has no value. No UTF-8 text starts with this byte.
ABSENT = b"\xfe"
# A block is full when it has the least of both, or the most of either. One that has fewer than the
# least bytes is not compressed, since that takes as long as the rest of fetching a short id.
_LEAST_BYTES, _LEAST_STRINGS = 2 << 10, 8
_MOST_BYTES, _MOST_STRINGS = 32 << 10, 256
_RUN_BYTES, _STRINGS_AT_ONCE = 16 << 20, 1024
# A dictionary is a sixteenth of its run, within these limits, and is trained on half of that.
_DICTIONARY_SHARE, _LEAST_DICTIONARY, _MOST_DICTIONARY = 16, 4 << 10, 64 << 10
_MOST_CACHED_BYTES = 1 << 20
_COMPRESSED, _WIDE = 1, 2
_LEVEL = 3
_PAIRS = {2: struct.Struct("<HH"), 4: struct.Struct("<II")}


class Blobs:
    """An open list. It keeps the block that it last decompressed."""

    def __init__(self, container: Container, entry: PartEntry) -> None:
        self._container = container
        self._firsts: list[int] = container.array(entry["firsts"]).tolist()
        self._starts: list[int] = container.array(entry["starts"]).tolist()
        self._runs: list[int] = entry.get("runs", [])
        self._decompressors: dict[int, zstandard.ZstdDecompressor] = {}
        self._lock = threading.Lock()  # A decompressor serves one thread at a time.
        self._latest: tuple[int, int, bytes | memoryview] = -1, 0, b""
        size = self._starts[-1] - self._starts[0]
        # A small list is verified whole, which spares a check for each string.
        self._small: bytes | memoryview | None = None
        if size <= _MOST_CACHED_BYTES:
            self._small = container.read(self._starts[0], size)

    def __getitem__(self, number: int) -> bytes:
        firsts = self._firsts
        block = bisect_right(firsts, number) - 1
        index, data = number - firsts[block], self._small
        if data is not None and not data[table := self._starts[block] - self._starts[0]]:
            width, table = 2, table + 1  # Ids come this way, ten for each search.
        else:
            (width, data), table = self._open(block), 0
        first, end = _PAIRS[width].unpack_from(data, table + width * index)
        table += width * (firsts[block + 1] - firsts[block] + 1)
        return bytes(data[table + first : table + end])

    def __iter__(self) -> Iterator[bytes]:
        for block in range(len(self._firsts) - 1):
            yield from self._strings(block)

    def take(self, numbers: Iterable[int]) -> Iterator[bytes]:
        """Many of the strings, by ascending numbers."""
        first = stop = 0
        for number in numbers:
            if number >= stop:
                block = bisect_right(self._firsts, number) - 1
                strings, (first, stop) = self._strings(block), self._firsts[block : block + 2]
            yield strings[number - first]

    def copy_to(self, out: "BlobWriter", live: Bools) -> None:
        """A long run that has lost nothing is copied as it is. Any other is written afresh.

        So no dictionary keeps the text of a deleted document.
        """
        firsts, starts = self._firsts, self._starts
        for run, stop in pairwise([*(self._runs or [0]), len(firsts) - 1]):
            is_long = starts[stop] - starts[run] >= _DICTIONARY_SHARE * _MOST_DICTIONARY
            if self._runs and is_long and live[firsts[run] : firsts[stop]].all():
                out.add_run([(self._raw(n), firsts[n + 1] - firsts[n]) for n in range(run, stop)])
                continue
            for block in range(run, stop):
                if any(kept := live[firsts[block] : firsts[block + 1]].tolist()):
                    out.extend(compress(self._strings(block), kept))

    def _strings(self, block: int) -> list[bytes]:
        if not (size := self._firsts[block + 1] - self._firsts[block]):
            return []
        width, content = self._open(block)
        bounds = struct.unpack_from(f"<{size + 1}{'H' if width == 2 else 'I'}", content)
        data = bytes(content[width * (size + 1) :])
        return [data[start:end] for start, end in pairwise(bounds)]

    def _raw(self, block: int) -> memoryview:
        start = self._starts[block]
        return self._container.read(start, self._starts[block + 1] - start)

    def _open(self, block: int) -> tuple[int, bytes | memoryview]:
        latest, width, content = self._latest
        if latest != block:
            raw = self._raw(block)
            width, content = 4 if raw[0] & _WIDE else 2, raw[1:]
            if raw[0] & _COMPRESSED:
                run = bisect_right(self._runs, block) - 1
                decompressor = self._decompressors.get(run) or self._decompressor(run)
                with self._lock:
                    content = decompressor.decompress(content)
            if len(content) <= _MOST_CACHED_BYTES:
                self._latest = block, width, content
        return width, content

    def _decompressor(self, run: int) -> zstandard.ZstdDecompressor:
        dictionary = zstandard.decompress(self._raw(self._runs[run])) if self._runs else b""
        self._decompressors[run] = made = zstandard.ZstdDecompressor(_loaded(dictionary))
        return made


class BlobWriter:
    """Nothing else may be written to the container until it is closed."""

    def __init__(self, out: ContainerWriter) -> None:
        self._out, self._firsts, self._starts = out, [0], [out.begin()]
        self._runs: list[int] = []
        self._pending, self._pending_bytes = list[bytes](), 0

    def extend(self, strings: Iterable[bytes]) -> "BlobWriter":
        strings = iter(strings)
        while more := list(islice(strings, _STRINGS_AT_ONCE)):
            if self._pending_bytes >= _RUN_BYTES:
                self._pack_pending()
            self._pending += more
            self._pending_bytes += sum(map(len, more))
        return self

    def add_run(self, blocks: Sequence[tuple[bytes | memoryview, int]]) -> None:
        """A dictionary and its blocks, each with the number of its strings."""
        self._pack_pending()
        self._runs.append(len(self._firsts) - 1)
        self._out.append(b"".join([block for block, _ in blocks]))
        self._firsts[-1:] = accumulate((size for _, size in blocks), initial=self._firsts[-1])
        self._starts[-1:] = accumulate((len(one) for one, _ in blocks), initial=self._starts[-1])

    def close(self) -> dict[str, object]:
        self._pack_pending()
        firsts, starts = map(self._out.add_unsigned, (self._firsts, self._starts))
        return {"firsts": firsts, "starts": starts, "runs": self._runs}

    def _pack_pending(self) -> None:
        strings, self._pending, self._pending_bytes = self._pending, [], 0
        if not strings:
            return
        data, bounds = b"".join(strings), list(accumulate(map(len, strings), initial=0))
        dictionary = _trained(data)
        pack = zstandard.ZstdCompressor(_LEVEL, _loaded(dictionary), write_dict_id=False).compress
        blocks = [(zstandard.compress(dictionary), 0)]
        for first, stop in pairwise(_cuts(bounds)):
            start, end = bounds[first], bounds[stop]
            flags, kind = (_WIDE, "I") if end - start >> 16 else (0, "H")
            own = [bound - start for bound in bounds[first : stop + 1]]
            content = struct.pack(f"<{len(own)}{kind}", *own) + data[start:end]
            if end - start >= _LEAST_BYTES:
                flags, content = flags | _COMPRESSED, pack(content)
            blocks.append((flags.to_bytes() + content, stop - first))
        self.add_run(blocks)


def _cuts(bounds: list[int]) -> Iterator[int]:
    """The first string of each block, and the end, given the strings' bounds."""
    first, size = 0, len(bounds) - 1
    while first < size:
        yield first
        last = min(first + _MOST_STRINGS, size)
        enough = bisect_left(bounds, bounds[first] + _LEAST_BYTES, first, last)
        most = bisect_left(bounds, bounds[first] + _MOST_BYTES, first, last)
        first = min(max(enough, first + _LEAST_STRINGS), most)
    yield size


def _trained(data: bytes) -> bytes:
    """A dictionary from evenly spaced samples. It is empty if they are too few or too alike."""
    size = min(len(data) // _DICTIONARY_SHARE, _MOST_DICTIONARY)
    if size >= _LEAST_DICTIONARY:
        step = len(data) * _LEAST_BYTES // (size * _DICTIONARY_SHARE // 2)
        samples: list[bytes | bytearray | memoryview] = [
            data[start : start + _LEAST_BYTES] for start in range(0, len(data), step)
        ]
        with suppress(zstandard.ZstdError):
            # With its segment and key sizes given, it makes one pass, and searches for no better.
            options = {"k": 512, "d": 8, "f": 17, "steps": 1, "level": _LEVEL}
            return zstandard.train_dictionary(size, samples, split_point=1.0, **options).as_bytes()
    return b""


def _loaded(dictionary: bytes) -> zstandard.ZstdCompressionDict | None:
    return zstandard.ZstdCompressionDict(dictionary) if dictionary else None

"""A list of byte strings in compressed blocks: stored values, one list for each field.

Each field has its own, so that fetching an id never decompresses a text. A block holds up to 256
strings or about 128 KB::

    flags       a byte: 1 if the rest is a Zstandard frame, 2 if the bounds are uint32, not uint16
    bounds      0, and where each string ends, counted from the first
    strings

The part's entry has `firsts`, the number of each block's first string, and `starts`, where each
block is. Both are int64, with one more value for the end.
"""

import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise

import numpy as np
import zstandard

from trigram_index.base.types import Bools, Int64s
from trigram_index.engine.container import Container, ContainerWriter, PartEntry

# For a document that has no value. No UTF-8 text starts with this byte.
ABSENT = b"\xfe"
_BLOCK_BYTES, _BLOCK_STRINGS = 128 << 10, 256
# Decompressing even a small block takes as long as the rest of fetching ten ids.
_LEAST_COMPRESSED_BYTES = 4096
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

    def copy_to(self, out: "BlobWriter", live: Bools) -> None:
        """Full blocks that have lost nothing are copied as they are."""
        for block, (first, stop) in enumerate(pairwise(self._firsts)):
            if stop < len(live) and live[first:stop].all():
                out.add_block(bytes(self._raw(block)), stop - first)
            elif live[first:stop].any():
                out.extend(list(compress(self._strings(block), live[first:stop].tolist())))

    def _strings(self, block: int) -> list[bytes]:
        width, content = self._open(block)
        size, data = self._firsts[block + 1] - self._firsts[block], bytes(content)
        ends = np.frombuffer(data, f"<u{width}", size + 1).astype(int) + width * (size + 1)
        return [data[start:end] for start, end in pairwise(ends.tolist())]

    def _raw(self, block: int) -> memoryview:
        start = self._starts[block]
        return self._container.read(start, self._starts[block + 1] - start)

    def _open(self, block: int) -> tuple[int, bytes | memoryview]:
        latest, width, content = self._latest
        if latest != block:
            raw = self._raw(block)
            width, content = 4 if raw[0] & _WIDE else 2, raw[1:]
            if raw[0] & _COMPRESSED:
                content = zstandard.decompress(content)
            if len(content) <= _MOST_CACHED_BYTES:
                self._latest = block, width, content
        return width, content


class BlobWriter:
    """Nothing else may be written to the container until it is closed."""

    def __init__(self, out: ContainerWriter) -> None:
        self._out, self._firsts, self._starts = out, [0], [out.begin()]
        self._pending: list[bytes] = []
        self._compress = zstandard.ZstdCompressor(_LEVEL).compress

    def extend(self, strings: Sequence[bytes]) -> None:
        strings = [*self._pending, *strings]
        ends = np.fromiter(map(len, strings), np.int64, len(strings)).cumsum()
        first = base = 0
        while True:
            stop = min(int(ends.searchsorted(base + _BLOCK_BYTES)) + 1, first + _BLOCK_STRINGS)
            if stop > len(strings):
                break
            self._pack(strings[first:stop], ends[first:stop] - base)
            first, base = stop, int(ends[stop - 1])
        self._pending = strings[first:]

    def add_block(self, block: bytes, size: int) -> None:
        self._pack_pending()
        self._append(block, size)

    def close(self) -> dict[str, object]:
        self._pack_pending()
        firsts, starts = (self._out.add(np.array(one)) for one in (self._firsts, self._starts))
        return {"firsts": firsts, "starts": starts}

    def _pack_pending(self) -> None:
        if self._pending:
            self._pack(self._pending, np.cumsum(list(map(len, self._pending))))
            self._pending = []

    def _pack(self, strings: Sequence[bytes], ends: Int64s) -> None:
        flags, width = (_WIDE, 4) if ends[-1] >> 16 else (0, 2)
        content = b"".join([bytes(width), ends.astype(f"<u{width}").tobytes(), *strings])
        if len(content) >= _LEAST_COMPRESSED_BYTES:
            flags, content = flags | _COMPRESSED, self._compress(content)
        self._append(bytes([flags]) + content, len(strings))

    def _append(self, block: bytes, size: int) -> None:
        self._out.append(block)
        self._firsts.append(self._firsts[-1] + size)
        self._starts.append(self._out.position)

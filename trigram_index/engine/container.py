"""The file that holds a segment's parts, with a checksum for each page.

::

    data        the parts, each from a multiple of 8 bytes; zeros up to a whole number of pages
    checksums   uint32 for each page of 4,096 bytes
    directory   JSON: what each part is and where, as {"size": 2, "labels:language": {...}}
    footer      the data's size (uint64), the directory's (uint32), the CRC-32 of checksums and
                directory (uint32), the format's version (uint32), and b"TRGM"

The footer and what it covers are checked on opening. A page is checked the first time that any of
it is read, so opening costs nothing and damage is never read as data.
"""

import json
import mmap
import struct
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from isal import isal_zlib

from trigram_index.base.archive import Format
from trigram_index.base.errors import DamagedIndexError
from trigram_index.base.types import AnyArray, UInt32s
from trigram_index.jit.kernels import fixed_kernel, int64, step
from trigram_index.jit.memory import address_of, read8, read32, read64, write8

FORMAT = Format("index segment", 2)
PAGE_BITS = 12
PAGE = 1 << PAGE_BITS
_FOOTER, _MAGIC = struct.Struct("<QIII4s"), b"TRGM"
_ODD_FACTOR = 0x2545F4914F6CDD1D

Buffer = bytes | bytearray | memoryview | mmap.mmap
Write = Callable[[bytes], object]
# A part's line in the directory. The module that writes a kind of part documents its keys.
PartEntry = Mapping[str, Any]


class Extent(NamedTuple):
    start: int
    size: int
    dtype: str = "u1"


class ContainerWriter:
    def __init__(self, write: Write) -> None:
        self._write, self._pending = write, bytearray()
        self._checksums: list[UInt32s] = []
        self.position = 0

    def append(self, data: bytes | AnyArray) -> None:
        """Continue the current part."""
        view = memoryview(data if isinstance(data, bytes) else data.view(np.uint8).data)
        self._pending += view
        self.position += len(view)
        if len(self._pending) >= 256 * PAGE:
            self._flush()

    def begin(self) -> int:
        """Start a part, and return where."""
        self.append(bytes(-self.position % 8))
        return self.position

    def add(self, array: AnyArray) -> Extent:
        """A whole part."""
        start = self.begin()
        self.append(np.ascontiguousarray(array))
        return Extent(start, array.nbytes, array.dtype.str[1:])

    def add_unsigned(self, numbers: Sequence[int] | AnyArray) -> Extent:
        """`add`, in the narrowest type that holds them."""
        array = np.asarray(numbers)
        return self.add(array.astype(np.min_scalar_type(array.max(initial=0))))

    def close(self, directory: Mapping[str, object]) -> None:
        self.append(bytes(-self.position % PAGE))
        self._flush()
        text = json.dumps(directory).encode()
        tail = b"".join(part.tobytes() for part in self._checksums) + text
        footer = self.position, len(text), isal_zlib.crc32(tail), FORMAT.version, _MAGIC
        self._write(tail + _FOOTER.pack(*footer))

    def _flush(self) -> None:
        checksums = np.empty(len(self._pending) // PAGE, np.uint32)
        first = (self.position - len(self._pending)) // PAGE
        pages = bytes(memoryview(self._pending)[: len(checksums) * PAGE])
        del self._pending[: len(pages)]
        _fill_checksums(address_of(np.frombuffer(pages, np.uint8)), first, checksums)
        self._checksums.append(checksums)
        self._write(pages)


class Container:
    """An open file. Kernels know it by `handle`, which `verify` takes."""

    def __init__(self, buffer: Buffer) -> None:
        self._view = view = memoryview(buffer)
        if len(view) < _FOOTER.size or view[-len(_MAGIC) :] != _MAGIC:
            raise DamagedIndexError(DamagedIndexError.describe("a segment's end is missing"))
        self.size, text_size, checksum, version, _ = _FOOTER.unpack(view[-_FOOTER.size :])
        tail, pages = view[min(self.size, len(view)) : -_FOOTER.size], self.size >> PAGE_BITS
        is_whole = len(tail) == 4 * pages + text_size and isal_zlib.crc32(tail) == checksum
        # Another version is damage too: a newer index says so in its schema, before this is read.
        if not is_whole or version != FORMAT.version:
            raise DamagedIndexError
        self.directory: dict[str, Any] = json.loads(bytes(tail[4 * pages :]))
        self._verified = bytearray(pages + 1)
        self.address = address_of(np.frombuffer(view, np.uint8))
        flags = address_of(np.frombuffer(self._verified, np.uint8))
        self._addresses = np.array([self.address, self.address + self.size, flags], np.int64)
        self.handle = address_of(self._addresses)

    def read(self, start: int, size: int) -> memoryview:
        end = start + size
        if self._verified.find(0, start >> PAGE_BITS, (end + PAGE - 1) >> PAGE_BITS) >= 0:
            _verify(self.handle, self.address + start, self.address + end)
        return self._view[start:end]

    def array(self, extent: Extent) -> AnyArray:
        return np.frombuffer(self.read(extent[0], extent[1]), extent[2])

    def check(self) -> None:
        """Read every page, even those that have been read before."""
        self._verified[:] = bytes(len(self._verified))
        self.read(0, self.size)


@step
def _mixed(state: int, address: int) -> int:
    product = np.uint64(state ^ read64(address)) * np.uint64(_ODD_FACTOR)
    return int64(product ^ product >> np.uint64(29))


@step
def _checksum(address: int, page: int) -> int:
    """Four chains of multiplying and shifting. The seed shows a page that is out of place."""
    a, b, c, d = page + 1, page + 2, page + 3, page + 4
    for word in range(address, address + PAGE, 32):
        a, b = _mixed(a, word), _mixed(b, word + 8)
        c, d = _mixed(c, word + 16), _mixed(d, word + 24)
    folded = _mixed(_mixed(_mixed(_mixed(a, address) ^ b, address) ^ c, address) ^ d, address)
    return (folded ^ folded >> 32) & 0xFFFFFFFF


@fixed_kernel
def _fill_checksums(address: int, first_page: int, checksums: UInt32s) -> None:
    for page in range(len(checksums)):
        checksums[page] = _checksum(address + page * PAGE, first_page + page)


@step
def verify(handle: int, start: int, end: int) -> None:
    """Raise unless the bytes between two addresses in a container are as they were written."""
    base, verified = read64(handle), read64(handle + 16)
    for page in range(start - base >> PAGE_BITS, end - base + PAGE - 1 >> PAGE_BITS):
        if not read8(verified + page):
            if _checksum(base + page * PAGE, page) != read32(read64(handle + 8) + 4 * page):
                raise DamagedIndexError
            write8(verified + page, 1)


@fixed_kernel
def _verify(handle: int, start: int, end: int) -> None:
    verify(handle, start, end)

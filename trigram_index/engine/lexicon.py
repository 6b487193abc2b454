"""The lexicon: a field's terms in order, each with where its postings are.

A term is a key and a variant. The key is any bytes. The variant is a small number that stands for
a name, such as the language that a word was read in, so one key may be several terms.

Terms are front-coded in blocks of 16, and a uint32 index has where each block starts. An int64 for
each block has the first bytes of its first key, which settle most steps of a binary search. All
numbers in a block are varints::

    where the block's first postings start, and how many postings come before them
    for each term: a byte with how many bytes it shares with the key before and how many more it
                   has; those bytes; its variant; the size of its postings, times 4, plus its
                   document frequency

A count that doesn't fit (15 or more in that byte, or a frequency above 3) is written there as 15 or
0, and follows in full. So ``house`` and then ``houses`` are ``0x05 house ...`` and ``0x51 s ...``.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Int32s, Int64s, Integers, UInt8s, UInt32s
from trigram_index.engine.container import Container, ContainerWriter, PartEntry, verify
from trigram_index.engine.postings import Inverted, encode
from trigram_index.engine.strings import Strings, head_of
from trigram_index.jit import memory
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.jit.memory import copy_bytes, read8, read32, read_varint, start_of, write_varint

TERMS_PER_BLOCK = 16
_LONG = 15
_MOST_VARINT_BYTES = 10

# The columns of a table of terms, which is all that a kernel needs to read their postings.
HANDLE = 0  # of the container
ADDRESS, SIZE, FREQUENCY = 1, 2, 3
ORDINAL = 4  # how many postings of the field come before the term's
NUMBER, VARIANT = 5, 6
BASE = 7  # what to add to its document numbers
WEIGHTS = 8  # the address of the field's float32 weights, by ordinal; or 0, if counts serve
COLUMNS = 9


class Terms(NamedTuple):
    keys: Strings
    variants: Int32s
    variant_names: list[str]

    @classmethod
    def joined(cls, parts: "Sequence[Terms]") -> "Terms":
        if len(parts) == 1:
            return parts[0]
        names, variants = dict[str, int](), [np.empty(0, np.int32)]
        for part in parts:
            numbers = [names.setdefault(name, len(names)) for name in part.variant_names]
            variants.append(np.array(numbers, np.int32)[part.variants])
        keys = Strings.joined([part.keys for part in parts])
        return cls(keys, np.concatenate(variants), list(names))

    def take(self, chosen: Integers | Bools) -> "Terms":
        return Terms(self.keys.take(chosen), self.variants[chosen], self.variant_names)

    def ranked(self) -> "tuple[Terms, Int32s]":
        """The distinct ones in the lexicon's order, and the rank of each of these there."""
        keys, ranks = self.keys.ranked()
        width = len(self.variant_names)
        if width <= 1:
            return Terms(keys, np.zeros(keys.size, np.int32), self.variant_names), ranks
        pairs, inverse = np.unique(ranks * np.int64(width) + self.variants, return_inverse=True)
        variants = (pairs % width).astype(np.int32)
        distinct = Terms(keys.take(pairs // width), variants, self.variant_names)
        return distinct, inverse.astype(np.int32)


class LexiconAddresses(NamedTuple):
    """A lexicon, as kernels see it."""

    handle: int
    heads: int
    index_start: int
    blocks: int
    postings: int
    size: int
    weights: int


def write_lexicon(
    out: ContainerWriter, terms: Terms, chunks: Iterable[Inverted]
) -> tuple[dict[str, object], Terms]:
    """Write ranked terms, whose postings come a run of terms at a time.

    Returns the part's entry, and the terms without those that have no postings.
    """
    postings, sizes, frequencies = out.begin(), [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for data, own_sizes, own_frequencies in map(encode, chunks):
        out.append(data)
        sizes.append(own_sizes)
        frequencies.append(own_frequencies)
    used = np.concatenate(frequencies) > 0
    if not used.all():
        kept, variants = np.unique(terms.variants[used], return_inverse=True)
        names = [terms.variant_names[variant] for variant in kept.tolist()]
        terms = Terms(terms.keys.take(used), variants.astype(np.int32), names)
    key_bytes = int((terms.keys.ends - terms.keys.starts).sum())
    data = np.empty(key_bytes + 7 * _MOST_VARINT_BYTES * terms.keys.size, np.uint8)
    index = np.empty(-(-terms.keys.size // TERMS_PER_BLOCK) + 1, np.uint32)
    numbers = np.concatenate(frequencies)[used], np.concatenate(sizes)[used]
    _front_code(terms.keys, terms.variants, *numbers, data, index)
    entry = {
        "size": terms.keys.size,
        "variants": terms.variant_names,
        "postings": postings,
        "blocks": out.add(data[: index[-1]]).start,
        "index": out.add(index).start,
        "heads": out.add(terms.keys.take(np.arange(0, terms.keys.size, TERMS_PER_BLOCK)).heads()),
    }
    return entry, terms


class Lexicon:
    """An open lexicon."""

    def __init__(self, container: Container, entry: PartEntry) -> None:
        self._container = container  # It owns the memory at the `addresses`.
        self.size: int = entry["size"]
        self.variant_names: list[str] = entry["variants"]
        heads = memory.address_of(container.array(entry["heads"]))
        sections = [container.address + entry[name] for name in ("index", "blocks", "postings")]
        weights = container.address + entry["weights"][0] if "weights" in entry else 0
        addresses = container.handle, heads, *sections, self.size, weights
        self.addresses = LexiconAddresses(*addresses)

    def seek(self, key: bytes) -> int:
        """The number of the first term whose key is not before this one."""
        return _seek(self.addresses, np.frombuffer(key, np.uint8))

    def read(self, first: int = 0, stop: int | None = None) -> tuple[Terms, Int64s]:
        """A range of terms, and their table."""
        stop = self.size if stop is None else min(stop, self.size)
        return self.read_numbers(np.arange(first, stop))

    def read_numbers(self, numbers: Int64s) -> tuple[Terms, Int64s]:
        """Some terms, in any order."""
        table, bounds = np.empty((len(numbers), COLUMNS), np.int64), np.zeros(len(numbers) + 1, int)
        _read_terms(self.addresses, numbers, table, bounds)
        data = np.empty(bounds[-1] + 1, np.uint8)
        _copy_keys(self.addresses, numbers, bounds, data)
        keys = Strings(data, bounds[:-1], bounds[1:])
        return Terms(keys, table[:, VARIANT].astype(np.int32), self.variant_names), table


@fixed_kernel
def _front_code(
    keys: Strings, variants: Int32s, frequencies: Int64s, sizes: Int64s, out: UInt8s, index: UInt32s
) -> None:
    address = start_of(out)
    offset = ordinal = before = before_size = 0
    for term in range(len(variants)):
        key, size = start_of(keys.data) + keys.starts[term], keys.ends[term] - keys.starts[term]
        if term % TERMS_PER_BLOCK == 0:
            index[term // TERMS_PER_BLOCK], before_size = address - start_of(out), 0
            address = write_varint(write_varint(address, offset), ordinal)
        shared = memory.common_prefix(before, key, min(before_size, size))
        more, frequency = size - shared, frequencies[term]
        memory.write8(address, min(shared, _LONG) << 4 | min(more, _LONG))
        address = write_varint(address + 1, shared) if shared >= _LONG else address + 1
        address = write_varint(address, more) if more >= _LONG else address
        address = write_varint(copy_bytes(address, key + shared, more), int64(variants[term]))
        address = write_varint(address, sizes[term] << 2 | (frequency if frequency < 4 else 0))
        address = write_varint(address, frequency) if frequency >= 4 else address
        offset, ordinal = offset + sizes[term], ordinal + frequencies[term]
        before, before_size = key, size
    index[len(index) - 1] = address - start_of(out)


@step
def open_terms(lexicon: LexiconAddresses, block: int) -> tuple[int, int, int]:
    """Where a block's first term and its postings are, and that term's ordinal."""
    slot = lexicon.index_start + 4 * block
    verify(lexicon.handle, slot, slot + 8)
    address = lexicon.blocks + read32(slot)
    verify(lexicon.handle, address, lexicon.blocks + read32(slot + 4))
    offset, address = read_varint(address)
    ordinal, address = read_varint(address)
    return address, lexicon.postings + offset, ordinal


@step
def read_key(address: int) -> tuple[int, int, int]:
    """How many bytes a key shares with the one before, and how many more it has, and where."""
    shared, size, address = read8(address) >> 4, read8(address) & _LONG, address + 1
    if shared == _LONG:
        shared, address = read_varint(address)
    if size == _LONG:
        size, address = read_varint(address)
    return shared, size, address


@step
def read_entry(address: int) -> tuple[int, int, int, int]:
    variant, address = read_varint(address)
    size, address = read_varint(address)
    frequency = size & 3
    if not frequency:
        frequency, address = read_varint(address)
    return variant, frequency, size >> 2, address


@step
def _starts_before(lexicon: LexiconAddresses, block: int, key: int, size: int, head: int) -> bool:
    own_head = memory.read64(lexicon.heads + 8 * block)
    if own_head != head:
        return own_head < head
    _, own_size, own_key = read_key(open_terms(lexicon, block)[0])
    return memory.compare(own_key, own_size, key, size) < 0


@step
def key_range(lexicon: LexiconAddresses, key: int, key_size: int) -> tuple[int, int]:
    """The terms from a key without its last byte, up to the key with it."""
    blocks = (lexicon.size + TERMS_PER_BLOCK - 1) // TERMS_PER_BLOCK
    first = _seek_in(lexicon, key, key_size - 1, int64(0), blocks)
    block = first // TERMS_PER_BLOCK
    while block < blocks and _starts_before(lexicon, block, key, key_size, head_of(key, key_size)):
        block += 1
    return first, _seek_in(lexicon, key, key_size, block, block)


@step
def _seek_in(lexicon: LexiconAddresses, key: int, key_size: int, low: int, high: int) -> int:
    """A binary search of some blocks' first keys, then a walk through one block."""
    head = head_of(key, key_size)
    while low < high:
        middle = (low + high) >> 1
        if _starts_before(lexicon, middle, key, key_size, head):
            low = middle + 1
        else:
            high = middle
    if low == 0:
        return 0
    # `matched` is how much of the key the last term had, so no term is spelt out in full.
    address, matched = open_terms(lexicon, low - 1)[0], 0
    stop = min(low * TERMS_PER_BLOCK, lexicon.size)
    for number in range((low - 1) * TERMS_PER_BLOCK, stop):
        shared, size, suffix = read_key(address)
        if shared < matched:
            return number
        if shared == matched:
            more = memory.common_prefix(suffix, key + matched, min(size, key_size - matched))
            matched += more
            if matched == key_size or (more < size and read8(suffix + more) > read8(key + matched)):
                return number
        address = read_entry(suffix + size)[3]
    return stop


@fixed_kernel
def _seek(lexicon: LexiconAddresses, key: UInt8s) -> int:
    blocks = (lexicon.size + TERMS_PER_BLOCK - 1) // TERMS_PER_BLOCK
    return _seek_in(lexicon, start_of(key), len(key), int64(0), blocks)


@step
def read_term(
    lexicon: LexiconAddresses, number: int, table: Int64s, row: int
) -> tuple[int, int, int]:
    """Fill in a row of a table of terms. Returns what `read_key` gives for the term."""
    address, postings, ordinal = open_terms(lexicon, number // TERMS_PER_BLOCK)
    for _ in range(number % TERMS_PER_BLOCK):
        _, key_size, suffix = read_key(address)
        _, frequency, size, address = read_entry(suffix + key_size)
        postings, ordinal = postings + size, ordinal + frequency
    key = read_key(address)
    variant, frequency, size, _ = read_entry(key[2] + key[1])
    line = table[at(row)]
    line[HANDLE], line[ADDRESS], line[SIZE] = lexicon.handle, postings, size
    line[FREQUENCY], line[ORDINAL] = frequency, ordinal
    line[NUMBER], line[VARIANT] = number, variant
    line[BASE], line[WEIGHTS] = 0, lexicon.weights
    return key


@step
def copy_key(lexicon: LexiconAddresses, number: int, target: int, room: int) -> int:
    """Write as much of a term's key as there is room for, and return its whole size.

    The keys before it in its block are written first, since it may start with some of each.
    """
    address, shared, more = open_terms(lexicon, number // TERMS_PER_BLOCK)[0], 0, 0
    for _ in range(number % TERMS_PER_BLOCK + 1):
        shared, more, suffix = read_key(address)
        copy_bytes(target + shared, suffix, min(more, room - shared))
        address = read_entry(suffix + more)[3]
    return shared + more


@fixed_kernel
def _read_terms(lexicon: LexiconAddresses, numbers: Int64s, table: Int64s, bounds: Int64s) -> None:
    for row in range(len(table)):
        shared, more, _ = read_term(lexicon, numbers[row], table, row)
        bounds[row + 1] = bounds[row] + shared + more


@fixed_kernel
def _copy_keys(lexicon: LexiconAddresses, numbers: Int64s, bounds: Int64s, keys: UInt8s) -> None:
    for row in range(len(numbers)):
        start = bounds[row]
        copy_key(lexicon, numbers[row], start_of(keys) + start, bounds[row + 1] - start)

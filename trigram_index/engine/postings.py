"""Postings: a term's documents, with its count and its positions in each.

They are bit-packed in blocks of 128 documents. A term with several blocks starts with a skip table:
for each block, its last document and where it ends, as two uint32. A block is one run of bits::

    widths      5 bits each for gaps, counts and firsts, and for deltas if any count is above 1
    gaps        for each document, how many documents lie between it and the one before
    counts      for each document, the term's count less 1
    firsts      for each document, the term's first position
    deltas      for each further occurrence, its distance from the one before

So a term at positions 2 and 7 of document 0, and at 4 of document 3, has gaps 0 2, counts 1 0,
firsts 2 4 and deltas 5. Each run has a fixed width, so any value is one load and a shift away.

In memory, an occurrence is an int64: the document above `POSITION_BITS`, and the position below.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int32s, Int64s, UInt8s
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.jit.memory import bit_length, read32, read64, start_of, write32, write64

POSITION_BITS = 32
POSITION_MASK = (1 << POSITION_BITS) - 1
BLOCK = 128
SKIP_BYTES = 8
_WIDTH_BITS, _WIDTH_MASK = 5, 31


class Inverted(NamedTuple):
    """Term n has the ascending `occurrences[starts[n]:starts[n + 1]]`."""

    starts: Int64s
    occurrences: Int64s


class Block(NamedTuple):
    """Where a block's runs start, in bits from its address, and their widths."""

    address: int
    size: int  # in documents
    previous: int  # the last document before it, or -1
    gaps: int
    gap_width: int
    counts: int
    count_width: int
    firsts: int
    first_width: int
    deltas: int
    delta_width: int


def invert(terms: Int32s, occurrences: Int64s, term_count: int) -> Inverted:
    """Group occurrences by their terms, with a counting sort. Each term's must ascend already."""
    inverted = Inverted(np.zeros(term_count + 2, np.int64), np.empty(len(terms), np.int64))
    _invert(terms, occurrences, inverted)
    return inverted._replace(starts=inverted.starts[:-1])


def encode(inverted: Inverted) -> tuple[UInt8s, Int64s, Int64s]:
    """The postings' bytes and, by term, how many are its own and its document frequency."""
    terms = len(inverted.starts) - 1
    # Pages that are never written cost no memory, so this allows for the worst case.
    data = np.empty(13 * len(inverted.occurrences) + 8 * terms + 64, np.uint8)
    totals = np.empty((2, terms), np.int64)
    size = _encode(inverted, data, totals, np.empty(BLOCK + 1, np.int64))
    return data[:size], totals[0], totals[1]


@fixed_kernel
def _invert(terms: Int32s, occurrences: Int64s, inverted: Inverted) -> None:
    starts = inverted.starts
    for term in terms:
        starts[at(term + 2)] += 1
    for term in range(2, len(starts)):
        starts[term] += starts[term - 1]
    for index in range(len(terms)):
        slot = at(terms[index] + 1)
        inverted.occurrences[at(starts[slot])] = occurrences[index]
        starts[slot] += 1


@step
def _put(state: tuple[int, int, int], value: int, width: int) -> tuple[int, int, int]:
    """Append bits. The state is an address, the bits that belong there, and their number."""
    address, bits, used = state
    bits, used = bits | value << used, used + width
    write64(address, bits)
    return address + (used >> 3), bits >> (used & ~7), used & 7


@step
def _encode_block(
    occurrences: Int64s, bounds: Int64s, size: int, previous: int, address: int
) -> int:
    """Document n of the block has the occurrences from `bounds[n]`. Returns where it ends."""
    gaps = counts = firsts = deltas = 0
    before = previous
    for index in range(size):
        first = occurrences[at(bounds[index])]
        gaps |= (first >> POSITION_BITS) - before - 1
        counts |= bounds[index + 1] - bounds[index] - 1
        firsts |= first & POSITION_MASK
        before = first >> POSITION_BITS
    for index in range(bounds[0] + 1, bounds[size] if counts else 0):
        one, other = occurrences[at(index - 1)], occurrences[at(index)]
        deltas |= 0 if (one ^ other) >> POSITION_BITS else other - one
    gaps, counts, firsts = bit_length(gaps), bit_length(counts), bit_length(firsts)
    deltas = bit_length(deltas)
    widths = gaps | (counts | (firsts | deltas << _WIDTH_BITS) << _WIDTH_BITS) << _WIDTH_BITS
    state = _put((address, int64(0), int64(0)), widths, (4 if counts else 3) * _WIDTH_BITS)
    for index in range(size):
        document = occurrences[at(bounds[index])] >> POSITION_BITS
        state, previous = _put(state, document - previous - 1, gaps), document
    for index in range(size if counts else 0):
        state = _put(state, bounds[index + 1] - bounds[index] - 1, counts)
    for index in range(size):
        state = _put(state, occurrences[at(bounds[index])] & POSITION_MASK, firsts)
    for index in range(bounds[0] + 1, bounds[size] if counts else 0):
        one, other = occurrences[at(index - 1)], occurrences[at(index)]
        same = (one ^ other) >> POSITION_BITS == 0
        state = _put(state, (other - one) * same, deltas * same)
    return state[0] + (state[2] > 0)


@fixed_kernel
def _encode(inverted: Inverted, data: UInt8s, totals: Int64s, bounds: Int64s) -> int:
    occurrences, address = inverted.occurrences, start_of(data)
    for term in range(len(inverted.starts) - 1):
        index, stop = inverted.starts[term], inverted.starts[term + 1]
        frequency = int64(stop > index)
        for later in range(index + 1, stop):
            frequency += (occurrences[at(later)] ^ occurrences[at(later - 1)]) >> POSITION_BITS != 0
        start, previous, blocks = address, -1, block_count(frequency)
        address += skip_size(frequency)
        for block in range(blocks):
            size, bounds[0] = 0, index
            while size < BLOCK and index < stop:
                index += 1
                bounds[size + 1] = index
                after = occurrences[at(index)] if index < stop else -1
                size += (after ^ occurrences[at(index - 1)]) >> POSITION_BITS != 0
            address = _encode_block(occurrences, bounds, size, previous, address)
            previous = occurrences[at(index - 1)] >> POSITION_BITS
            if blocks > 1:
                write32(start + block * SKIP_BYTES, previous)
                write32(start + block * SKIP_BYTES + 4, address - start)
        totals[0, term], totals[1, term] = address - start, frequency
    return address - start_of(data)


@step
def block_count(frequency: int) -> int:
    return (frequency + BLOCK - 1) // BLOCK


@step
def skip_size(frequency: int) -> int:
    return block_count(frequency) * SKIP_BYTES if frequency > BLOCK else 0


@step
def last_document(address: int, block: int) -> int:
    """From the skip table of the postings at an address."""
    return read32(address + block * SKIP_BYTES)


@step
def block_start(address: int, frequency: int, block: int) -> int:
    """For a block past the last, where the postings end, if they have a skip table."""
    return address + (read32(address + block * SKIP_BYTES - 4) if block else skip_size(frequency))


@step
def open_block(address: int, frequency: int, block: int) -> Block:
    start, size = block_start(address, frequency, block), min(BLOCK, frequency - block * BLOCK)
    widths = read32(start)
    gap_width, count_width = widths & _WIDTH_MASK, widths >> _WIDTH_BITS & _WIDTH_MASK
    first_width = widths >> 2 * _WIDTH_BITS & _WIDTH_MASK
    gaps = (4 if count_width else 3) * _WIDTH_BITS
    counts = gaps + size * gap_width
    firsts = counts + size * count_width
    return Block(
        start, size, last_document(address, block - 1) if block else -1,
        gaps, gap_width, counts, count_width, firsts, first_width,
        firsts + size * first_width, widths >> 3 * _WIDTH_BITS & _WIDTH_MASK,
    )  # fmt: skip


@step
def _unpack(address: int, bit: int, width: int) -> int:
    return read64(address + (bit >> 3)) >> (bit & 7) & (1 << width) - 1


@step
def step_of(block: Block, index: int) -> int:
    """How far a document of a block is from the one before."""
    return _unpack(block.address, block.gaps + index * block.gap_width, block.gap_width) + 1


@step
def repeats_of(block: Block, index: int) -> int:
    """The term's count in a document, less 1."""
    return _unpack(block.address, block.counts + index * block.count_width, block.count_width)


@step
def first_position(block: Block, index: int) -> int:
    return _unpack(block.address, block.firsts + index * block.first_width, block.first_width)


@step
def delta_of(block: Block, repeat: int) -> int:
    """`repeat` counts through the further occurrences of all the block's documents."""
    return _unpack(block.address, block.deltas + repeat * block.delta_width, block.delta_width)

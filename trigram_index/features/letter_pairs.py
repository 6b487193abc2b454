"""Numbers the pairs of neighbouring letters, which stand in for words in unspaced scripts."""

import numpy as np

from trigram_index.base.types import Int32s, Int64s
from trigram_index.jit.kernels import at, fixed_kernel, int64
from trigram_index.text.words import HASH_SEED, mix

_FIRST_SLOTS = 1 << 18
_FULL = -1


def number_pairs(documents: Int32s, positions: Int32s, letters: Int32s) -> tuple[Int64s, Int32s]:
    """The distinct pairs in order, as rows, and the number of the one that each use starts, or -1.

    >>> uses = np.array([[0, 0, 0, 1, 1], [0, 1, 2, 3, 4], [7, 5, 7, 7, 5]], np.int32)
    >>> [found.tolist() for found in number_pairs(*uses)]
    [[[5, 7], [7, 5]], [1, 0, -1, 1, -1]]
    """
    numbers, count = np.full(len(letters), -1, np.int32), _FULL
    size = min(_FIRST_SLOTS, 4 << len(letters).bit_length())
    documents, positions, letters = map(np.ascontiguousarray, (documents, positions, letters))
    while count == _FULL:
        codes = np.empty(size // 2, np.int64)
        count = _number(documents, positions, letters, np.full(size, -1, np.int32), codes, numbers)
        size *= 4
    order, ranks = codes[:count].argsort(), np.full(count + 1, -1, np.int32)
    ranks[order] = np.arange(count)
    return np.column_stack(np.divmod(codes[order], 1 << 32)), ranks[numbers]


@fixed_kernel
def _number(
    documents: Int32s,
    positions: Int32s,
    letters: Int32s,
    slots: Int32s,
    codes: Int64s,
    numbers: Int32s,
) -> int:
    """Number pairs as they come, in a hash table. Returns how many there are, or `_FULL`."""
    count, mask = 0, len(slots) - 1
    for use in range(len(letters) - 1):
        if positions[use + 1] == positions[use] + 1 and documents[use + 1] == documents[use]:
            code = int64(letters[use]) << 32 | int64(letters[use + 1])
            slot = mix(mix(HASH_SEED, letters[use]) >> 3, letters[use + 1]) >> 32 & mask
            while slots[at(slot)] >= 0 and codes[at(slots[at(slot)])] != code:
                slot = (slot + 1) & mask
            if slots[at(slot)] < 0:
                if count == len(codes):
                    return _FULL
                slots[slot], codes[count] = count, code
                count += 1
            numbers[use] = slots[at(slot)]
    return count

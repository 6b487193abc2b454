"""An open-addressed table from 64-bit hashes to numbers, with linear probing.

Encoders are saved with such a table, so the slot that a key gets never changes.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int32s, Int64s
from trigram_index.jit.kernels import at, fixed_kernel, step

_FIRST_ROOM, _FULL = 1 << 17, -1
_SCRAMBLER = 0x2545F4914F6CDD1D  # It is odd, so different keys keep different products.


class HashTable(NamedTuple):
    keys: Int64s
    numbers: Int32s  # beside each key; -1 in an empty slot

    @classmethod
    def with_room(cls, count: int) -> "HashTable":
        """An empty table that so many keys fill by half at most."""
        size = 1 << (2 * count - 1).bit_length()
        return cls(np.zeros(size, np.int64), np.full(size, -1, np.int32))


@step
def slot_of(table: HashTable, key: int) -> int:
    """Where a key is, or would go."""
    mask = len(table.keys) - 1
    slot = key >> 32 & mask
    while table.numbers[at(slot)] >= 0 and table.keys[at(slot)] != key:
        slot = slot + 1 & mask
    return slot


def factorized(keys: Int64s) -> tuple[Int32s, Int32s]:
    """Where each distinct key first stands, and each key's number among those. Nothing is sorted.

    >>> [one.tolist() for one in factorized(np.array([7, 5, 7, 9]))]
    [[0, 1, 3], [0, 1, 0, 2]]
    """
    numbers, room = np.empty(len(keys), np.int32), min(_FIRST_ROOM, len(keys))
    while True:
        firsts = np.empty(room, np.int32)
        if (count := _number(keys, HashTable.with_room(room), firsts, numbers)) != _FULL:
            return firsts[:count], numbers
        room = min(8 * room, len(keys))


@fixed_kernel
def _number(keys: Int64s, table: HashTable, firsts: Int32s, numbers: Int32s) -> int:
    count = 0
    for place in range(len(keys)):
        key = keys[place] * _SCRAMBLER
        slot = at(slot_of(table, key))
        if table.numbers[slot] < 0:
            if count == len(firsts):
                return _FULL
            table.keys[slot], table.numbers[slot], firsts[count] = key, count, place
            count += 1
        numbers[place] = table.numbers[slot]
    return count

"""Writes one table in the layout that `trigram_index.text.suffix_tables` describes and reads."""

from collections.abc import Mapping

import numpy as np

from trigram_index.base.types import UInt32s
from trigram_index.text.suffix_tables import VALUE_BITS, check_of, home_of
from trigram_index.text.words import HASH_SEED, mix

LOAD_FACTOR = 0.6


def hash_table(values: Mapping[str, int]) -> tuple[UInt32s, int]:
    """A table's slots, and how many of them a hash can pick."""
    size = int(len(values) / LOAD_FACTOR) + 1
    states = np.full(len(values), HASH_SEED, np.int64)
    backwards = np.array([key[::-1] for key in values], str)
    for column in backwards.view(np.uint32).reshape(len(values), -1).T:
        states = np.where(column > 0, mix.py_func(states, column), states)
    table = [0] * (size + len(values) + 1)
    for state, value in zip(states.tolist(), values.values(), strict=True):
        slot = home_of.py_func(state, size)
        while table[slot]:
            slot += 1
        table[slot] = check_of.py_func(state) << VALUE_BITS | value
    return np.array(table[: table.index(0, size) + 1], "<u4"), size

"""The parts of compounds, in languages that write them as one word.

A word is split into the cheapest run of listed parts, where a part costs the logarithm of its
frequency rank. A listed word is only split if its parts are commoner than it is, on average. A
part's value in its table (see `suffix_tables`) is

    cost:10 | never split:1 | never last:1 | linking letters:2

So "miet" is never last, and "arbeits" has one linking letter unless it is last.
"""

from collections.abc import Sequence

import numpy as np

from trigram_index.base.types import Int64s, UInt32s
from trigram_index.jit.kernels import at, clear, fixed_kernel, step
from trigram_index.text.suffix_tables import Forms, header, letters_of, look_up, slots
from trigram_index.text.words import HASH_SEED, mix

_SHORTEST_PART = 3
SHORTEST_COMPOUND, _LONGEST_COMPOUND = 7, 64
COST_SHIFT, NEVER_SPLIT, NEVER_LAST, LINK_MASK = 4, 8, 4, 3
_NO_SPLIT = 1 << 20
_SHARED_TABLES = {"no": "nb"}
# Short words turn up by chance inside long ones, so a part of three letters costs more.
_SHORT_PART_COST = 12
_Table = tuple[UInt32s, int, int]  # as `look_up` takes it


def has_compounds(language: str) -> bool:
    return _SHARED_TABLES.get(language, language) in header().parts


def compound_parts(language: str, folded: Sequence[str], deep: bool = True) -> Forms:
    """Words' numbers, and beside each a part without its linking letters. `deep` splits those too.

    >>> compound_parts("de", ["vertrag", "arbeitsvertrag"])
    ([1, 1], ['arbeit', 'vertrag'])
    """
    if not has_compounds(language):
        return [], []
    owners, parts = _split(language, folded)
    split_parts, smaller = _split(language, parts) if deep else ([], [])
    return owners + [owners[number] for number in split_parts], parts + smaller


def _split(language: str, words: Sequence[str]) -> Forms:
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    letters = letters_of(words)
    parts = np.empty((len(letters) // _SHORTEST_PART, 3), np.int64)
    paths = np.empty((_LONGEST_COMPOUND + 1, 3), np.int64)
    first, size = header().parts[_SHARED_TABLES.get(language, language)]
    count = _split_words(letters, lengths, (slots(), first, size), paths, parts)
    owners, begins, ends = parts[:count].T.tolist()
    return owners, [words[n][begin:end] for n, begin, end in zip(owners, begins, ends, strict=True)]


@step
def _find_paths(word: UInt32s, table: _Table, paths: Int64s) -> int:
    """For each position, the cheapest split of the rest: its cost, and its first part's end and
    linking letters. Returns the cost of the whole word, which is no split."""
    length, whole = len(word), _NO_SPLIT
    clear(paths[:length, 0], _NO_SPLIT)
    paths[length, 0] = 0
    for end in range(length, _SHORTEST_PART - 1, -1):
        if paths[end, 0] == _NO_SPLIT:
            continue
        state = HASH_SEED
        for start in range(end - 1, -1, -1):
            state = mix(state, word[at(start)])
            if end - start < _SHORTEST_PART or 0 < start < _SHORTEST_PART:
                continue
            value = look_up(table[0], table[1], table[2], state)
            if value < 0 or (start and end == length and value & NEVER_LAST):
                continue
            cost = (value >> COST_SHIFT) + paths[end, 0]
            if end - start == _SHORTEST_PART:
                cost += _SHORT_PART_COST
            if end - start == length:
                whole = 0 if value & NEVER_SPLIT else cost
            elif cost < paths[start, 0]:
                link = value & LINK_MASK if end < length else 0
                paths[start, 0], paths[start, 1], paths[start, 2] = cost, end, link
    return whole


@fixed_kernel
def _split_words(text: UInt32s, sizes: Int64s, table: _Table, paths: Int64s, parts: Int64s) -> int:
    """Write each part's word, start and end to `parts`, and return how many there are."""
    count = word_end = 0
    for number, length in enumerate(sizes):
        word_end += 1 + length
        if not SHORTEST_COMPOUND <= length <= _LONGEST_COMPOUND:
            continue
        whole = _find_paths(text[word_end - length : word_end], table, paths)
        if paths[0, 0] == _NO_SPLIT:
            continue
        start, stop = 0, count
        while start < length:
            end = paths[start, 1]
            parts[stop, 0], parts[stop, 1], parts[stop, 2] = number, start, end - paths[start, 2]
            start, stop = end, stop + 1
        if paths[0, 0] < whole * (stop - count):
            count = stop
    return count

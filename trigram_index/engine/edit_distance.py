"""A lexicon's words within a few edits of a given one, by optimal string alignment distance.

An edit adds, drops or changes a letter, or swaps two. The walk treats the sorted keys as a trie:
words that start alike share those rows of the table of distances, and once a whole row is past the
limit, so is every word that starts that way. Only the table's band around its diagonal is kept.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int64s, UInt8s, UInt32s
from trigram_index.engine import lexicon
from trigram_index.engine.forms import SPELLING_MARK
from trigram_index.engine.lexicon import TERMS_PER_BLOCK, Lexicon, LexiconAddresses
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.jit.memory import common_prefix, copy_bytes, start_of

_MARK = ord(SPELLING_MARK)
_FAR = 1 << 30
_MOST_LETTER_BYTES = 4


class _Walk(NamedTuple):
    """What is known of the latest key. Row n is for its first n letters."""

    key: UInt8s  # as much of it as could matter
    ends: Int64s  # where each row's letters end in the key
    letters: Int64s  # each row's last
    rows: Int64s  # the band, with a far cell on each side


def within_edits(terms: Lexicon, numbers: Int64s, word: str, edits: int) -> Int64s:
    """Those of some ascending terms of a word field whose folded word is near enough."""
    letters = np.frombuffer(word.encode("utf-32-le", "surrogatepass"), "<u4")
    depth, kept = len(letters) + edits + 2, np.empty(len(numbers), np.int64)
    key = np.zeros(_MOST_LETTER_BYTES * depth, np.uint8)
    rows = np.full((depth, 2 * edits + 3), _FAR)
    rows[0, edits + 1 : -1] = range(edits + 1)
    walk = _Walk(key, np.zeros(depth, np.int64), np.zeros(depth, np.int64), rows)
    return kept[: _within_edits(terms.addresses, numbers, letters, edits, walk, kept)]


@step
def _add_letter(walk: _Walk, depth: int) -> None:
    """Decode a row's letter from the key's UTF-8."""
    start = walk.ends[depth - 1]
    letter = int64(walk.key[at(start)])
    more = int64(letter >= 0xC0) + int64(letter >= 0xE0) + int64(letter >= 0xF0)
    letter &= 0x3F >> more if more else 0x7F
    for offset in range(1, more + 1):
        letter = letter << 6 | walk.key[at(start + offset)] & 0x3F
    walk.letters[depth], walk.ends[depth] = letter, start + more + 1


@step
def _fill_row(walk: _Walk, depth: int, word: UInt32s, edits: int) -> bool:
    """Whether any start of the word is within the limit of the row's letters."""
    rows, letter, least = walk.rows, walk.letters[depth], _FAR
    for cell in range(1, 2 * edits + 2):
        length, distance = depth + cell - edits - 1, _FAR  # of the word's start
        if length == 0:
            distance = depth
        elif 0 < length <= len(word):
            distance = min(rows[depth - 1, cell + 1], rows[depth, cell - 1]) + 1
            distance = min(distance, rows[depth - 1, cell] + (letter != word[length - 1]))
            swapped = depth > 1 and length > 1 and letter == word[length - 2]
            if swapped and walk.letters[depth - 1] == word[length - 1]:
                distance = min(distance, rows[depth - 2, cell] + 1)
        rows[depth, cell], least = distance, min(least, distance)
    return least <= edits


@fixed_kernel
def _within_edits(
    terms: LexiconAddresses, numbers: Int64s, word: UInt32s, edits: int, walk: _Walk, kept: Int64s
) -> int:
    key, room = start_of(walk.key), len(walk.key)
    count = address = following = size = depth = 0
    is_near = True  # whether the row at `depth` is within the limit
    for number in numbers:
        if following <= number - number % TERMS_PER_BLOCK:
            address = lexicon.open_terms(terms, number // TERMS_PER_BLOCK)[0]
            following = number - number % TERMS_PER_BLOCK
        unchanged = room
        while following <= number:
            shared, more, suffix = lexicon.read_key(address)
            address = lexicon.read_entry(suffix + more)[3]
            size, following = shared + more, following + 1
            if is_near or shared < walk.ends[depth] or unchanged < walk.ends[depth]:
                # A block's first key is written whole, whatever it shares with the last.
                same = common_prefix(key, suffix, min(more, room)) if shared == 0 else shared
                copy_bytes(key + shared, suffix, min(more, room - shared))
                unchanged = min(unchanged, same)
        while walk.ends[depth] > unchanged:
            depth, is_near = depth - 1, True
        while is_near and walk.ends[depth] < size and walk.key[at(walk.ends[depth])] != _MARK:
            depth += 1
            _add_letter(walk, depth)
            is_near = _fill_row(walk, depth, word, edits)
        if is_near and len(word) - depth <= edits:
            kept[count] = number
            count += walk.rows[depth, len(word) - depth + edits + 1] <= edits
    return count

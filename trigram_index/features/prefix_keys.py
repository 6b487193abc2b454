"""The features that carry across languages: word prefixes, in a neutral spelling, as hashes.

Languages spell their shared Greek and Latin words differently: physique, física, Physik. So y is
i, k is c and z is s; ph is f, th is t, ch and qu are c, and ou is o; a doubled letter is one; and
the Spanish e before sp, st and sc goes, as does a last s. Saved models hold these hashes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Int32s, Int64s, Integers, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.language.common_words import MOST_COMMON_WORDS, common_texts
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import entry_of, kind_of, scan
from trigram_index.text.stop_words import shipped_stop_words
from trigram_index.text.words import fold, hash_letters

_PREFIX_LENGTH = 6
PREFIX_ROOM = _PREFIX_LENGTH + 2
_SHORTEST, _SHORTEST_PLURAL = 3, 4
_COMMONEST, _FUNCTION_WORDS = 150, 40
_C, _E, _F, _H, _O, _P, _Q, _S, _T, _U, _NINE, _LAST_LATIN = b"cefhopqstu9z"
_SAME_SOUND = np.frombuffer(bytes(range(128)).translate(bytes.maketrans(b"ykz", b"ics")), np.uint8)


class Keys(NamedTuple):
    """By word."""

    hashes: Int64s
    prefixes: Int64s
    lettered: Bools  # it doesn't start with a digit
    long: Bools
    ends: Int64s  # in `letters`
    letters: UInt32s  # of all the words, with a blank after each

    @classmethod
    def of(cls, words: list[str]) -> "Keys":
        """From folded words.

        >>> len(set(Keys.of(["physiques", "fisice", "communication", "comunicar"]).prefixes))
        2
        """
        return cls._of_letters(_letters_of(words))

    @classmethod
    def common(cls, language: str, count: int = MOST_COMMON_WORDS) -> "Keys":
        scanned = scan(["\n".join(common_texts(language, count))])
        letters = alphabet().folds[scanned.letters[1 : scanned.text_letters[-1]]]
        letters.flags.writeable = False
        return cls._of_letters(letters)

    @classmethod
    def _of_letters(cls, letters: UInt32s) -> "Keys":
        ends = np.flatnonzero(letters == BLANK)
        keys = cls._make([*(np.empty(len(ends), kind) for kind in "qq??"), ends, letters])
        _fill(alphabet().entries, letters, ends, np.empty(PREFIX_ROOM, np.uint32), keys)
        return keys

    def is_content_word(self, language: str) -> Bools:
        """Which words may say something about a topic, in any language."""
        chosen: Bools = (
            self.lettered & self.long & (stop_words(language).positions(self.hashes) < 0)
        )
        return chosen


class Buckets(NamedTuple):
    """A `KeyTable` as kernels read it."""

    keys: Int64s
    starts: Int32s
    shift: int


class KeyTable:
    """Ascending keys. They are hashes, so their top bits say nearly where each one is."""

    def __init__(self, keys: Int64s) -> None:
        self.keys, bits = keys, len(keys).bit_length() + 1
        shift = 64 - bits
        counts = np.bincount((keys >> shift) + (1 << bits - 1), minlength=1 << bits)
        starts = np.append(0, counts.cumsum()).astype(np.int32)
        self.buckets = Buckets(np.require(keys, np.int64, ["C", "W"]), starts, shift)

    def positions(self, queries: Int64s) -> Int32s:
        """Where each is among the keys, or -1."""
        positions = np.empty(len(queries), np.int32)
        _find(self.buckets, queries, positions)
        return positions


def numbered(keys: Int64s, chosen: Bools) -> tuple[Int64s, Int32s]:
    """The distinct chosen keys in order, and each word's place among them, or -1."""
    columns = np.full(len(keys), -1, np.int32)
    distinct, columns[chosen] = np.unique(keys[chosen], return_inverse=True)
    return distinct, columns


def first_occurrences(words: list[str]) -> Int32s:
    """For each word, the position of the first that equals it."""
    firsts, hashes = np.empty(len(words), np.int32), np.empty(len(words), np.int64)
    slots = np.full(2 << len(words).bit_length(), -1, np.int32)
    _find_firsts(_letters_of(words), slots, hashes, firsts)
    return firsts


def _letters_of(words: list[str]) -> UInt32s:
    return np.frombuffer(" ".join([*words, ""]).encode("utf-32-le"), "<u4")


@fixed_kernel
def _find_firsts(letters: UInt32s, slots: Int32s, hashes: Int64s, firsts: Int32s) -> None:
    start, word, mask = 0, 0, len(slots) - 1
    for end in range(len(letters)):
        if letters[end] == BLANK:
            hashes[word] = hash_letters(letters, start, end)
            slot = hashes[word] >> 32 & mask
            while slots[at(slot)] >= 0 and hashes[at(slots[at(slot)])] != hashes[word]:
                slot = (slot + 1) & mask
            if slots[at(slot)] < 0:
                slots[at(slot)] = word
            firsts[word], start, word = slots[at(slot)], end + 1, word + 1


@cache
def stop_words(language: str) -> KeyTable:
    return KeyTable(np.sort(Keys.common(language, _COMMONEST).hashes))


@cache
def stop_prefixes(language: str) -> Int64s:
    """Those of a language's function words, or of its commonest if it has no such list."""
    if listed := shipped_stop_words(language):
        return Keys.of(fold([" ".join(listed)])[0].split()).prefixes
    return Keys.common(language, _FUNCTION_WORDS).prefixes


@step
def position_of(table: Buckets, key: int) -> int:
    bucket, position = (key >> table.shift) + (len(table.starts) >> 1), -1
    for place in range(table.starts[at(bucket)], table.starts[at(bucket + 1)]):
        position = place if table.keys[at(place)] == key else position
    return position


@fixed_kernel
def _find(table: Buckets, queries: Int64s, positions: Integers) -> None:
    for number in range(len(queries)):
        positions[number] = position_of(table, queries[number])


@step
def _respell(letters: UInt32s, position: int, end: int, out: UInt32s) -> int:
    """Write the prefix, and return its length."""
    size = 0
    while position < end and size < len(out):
        letter, last = int64(letters[at(position)]), int64(out[at(size - 1)]) if size else 0
        position += 1
        if letter <= _LAST_LATIN:
            letter = int64(_SAME_SOUND[at(letter)])
            if (last == _P and letter == _H) or (last == _Q and letter == _U):
                letter, size = int64(_F if last == _P else _C), size - 1
                last = int64(out[at(size - 1)]) if size else 0
            silent = (letter == _H and last in (_T, _C)) or (letter == _U and last == _O)
            if silent or (letter == last and letter > _NINE):
                continue
            if size == 2 and out[0] == _E and last == _S and letter in (_P, _T, _C):
                out[0], size = _S, 1
        out[at(size)] = letter
        size += 1
    return min(size - (size >= _SHORTEST_PLURAL and out[at(size - 1)] == _S), _PREFIX_LENGTH)


@step
def prefix_hash(letters: UInt32s, start: int, end: int, out: UInt32s) -> int:
    return hash_letters(out, 0, _respell(letters, start, end, out))


@step
def is_lettered(first: int) -> bool:
    return first > _NINE


@step
def is_long(entries: UInt32s, first: int, length: int) -> bool:
    return length >= _SHORTEST or kind_of(entry_of(entries, first)) == UNSPACED


@fixed_kernel
def _fill(entries: UInt32s, letters: UInt32s, ends: Integers, out: UInt32s, keys: Keys) -> None:
    start = 0
    for word in range(len(ends)):
        end, first = ends[word], letters[at(start)]
        keys.hashes[word] = hash_letters(letters, start, end)
        keys.prefixes[word] = prefix_hash(letters, start, end, out)
        keys.lettered[word] = is_lettered(first)
        keys.long[word] = is_long(entries, first, end - start)
        start = end + 1

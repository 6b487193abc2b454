"""The features that carry across languages: word prefixes, in a neutral spelling, as hashes.

Languages spell their shared Greek and Latin words differently: physique, física, Physik. So y is
i, k is c and z is s; ph is f, th is t, ch and qu are c, and ou is o; a doubled letter is one; and
the Spanish e before sp, st and sc goes, as does a last s. Saved models hold these hashes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import at, fixed_kernel, int64, step
from trigram_index.base.types import Bools, Int32s, Int64s, Integers, UInt32s
from trigram_index.language.common_words import MOST_COMMON_WORDS, common_texts
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import entry_of, kind_of, scan
from trigram_index.text.words import hash_letters

_PREFIX_LENGTH = 6
_SHORTEST, _SHORTEST_PLURAL = 3, 4
_COMMONEST = 150
_C, _E, _F, _H, _O, _P, _Q, _S, _T, _U, _NINE, _LAST_LATIN = b"cefhopqstu9z"
_SAME_SOUND = np.frombuffer(bytes(range(128)).translate(bytes.maketrans(b"ykz", b"ics")), np.uint8)


class Keys(NamedTuple):
    """By word."""

    hashes: Int64s
    prefixes: Int64s
    lettered: Bools  # it doesn't start with a digit
    long: Bools

    @classmethod
    def of(cls, words: list[str]) -> "Keys":
        """From folded words.

        >>> len(set(Keys.of(["physiques", "fisice", "communication", "comunicar"]).prefixes))
        2
        """
        return cls._of_letters(np.frombuffer(" ".join([*words, ""]).encode("utf-32-le"), "<u4"))

    @classmethod
    def common(cls, language: str, count: int = MOST_COMMON_WORDS) -> "Keys":
        scanned = scan(["\n".join(common_texts(language, count))])
        letters = alphabet().folds[scanned.letters[1 : scanned.text_letters[-1]]]
        letters.flags.writeable = False
        return cls._of_letters(letters)

    @classmethod
    def _of_letters(cls, letters: UInt32s) -> "Keys":
        ends = np.flatnonzero(letters == BLANK)
        keys = cls(*(np.empty(len(ends), kind) for kind in "qq??"))
        _fill(alphabet().entries, letters, ends, np.empty(_PREFIX_LENGTH + 2, np.uint32), keys)
        return keys

    def is_content_word(self, language: str) -> Bools:
        """Which words may say something about a topic, in any language."""
        chosen: Bools = (
            self.lettered & self.long & (_commonest(language).positions(self.hashes) < 0)
        )
        return chosen


class KeyTable:
    """Ascending keys. They are hashes, so their top bits say nearly where each one is."""

    def __init__(self, keys: Int64s) -> None:
        self.keys, bits = keys, len(keys).bit_length() + 1
        self._shift = 64 - bits
        counts = np.bincount((keys >> self._shift) + (1 << bits - 1), minlength=1 << bits)
        self._starts = np.append(0, counts.cumsum()).astype(np.int32)

    def positions(self, queries: Int64s) -> Int32s:
        """Where each is among the keys, or -1."""
        positions = np.empty(len(queries), np.int32)
        _find(self.keys, self._starts, self._shift, queries, positions)
        return positions


def numbered(keys: Int64s, chosen: Bools) -> tuple[Int64s, Int32s]:
    """The distinct chosen keys in order, and each word's place among them, or -1."""
    columns = np.full(len(keys), -1, np.int32)
    distinct, columns[chosen] = np.unique(keys[chosen], return_inverse=True)
    return distinct, columns


@cache
def _commonest(language: str) -> KeyTable:
    return KeyTable(np.sort(Keys.common(language, _COMMONEST).hashes))


@fixed_kernel
def _find(keys: Int64s, starts: Integers, shift: int, queries: Int64s, positions: Integers) -> None:
    for number in range(len(queries)):
        bucket, positions[number] = (queries[number] >> shift) + (len(starts) >> 1), -1
        for place in range(starts[at(bucket)], starts[at(bucket + 1)]):
            positions[number] = place if keys[at(place)] == queries[number] else positions[number]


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


@fixed_kernel
def _fill(entries: UInt32s, letters: UInt32s, ends: Integers, out: UInt32s, keys: Keys) -> None:
    start = 0
    for word in range(len(ends)):
        end, first = ends[word], letters[at(start)]
        keys.hashes[word] = hash_letters(letters, start, end)
        keys.prefixes[word] = hash_letters(out, 0, _respell(letters, start, end, out))
        keys.lettered[word] = first > _NINE
        keys.long[word] = end - start >= _SHORTEST or kind_of(entry_of(entries, first)) == UNSPACED
        start = end + 1

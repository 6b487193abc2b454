"""The features that carry across languages: word prefixes, in a neutral spelling, as hashes.

Languages spell their shared Greek and Latin words differently: physique, física, Physik. So y is
i, k is c and z is s; ph is f, th is t, ch and qu are c, and ou is o; a doubled letter is one; and
the Spanish e before sp, st and sc goes, as does a last s. Saved models hold these hashes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import at, fixed_kernel, int64, step
from trigram_index.base.types import Array
from trigram_index.language.common_words import MOST_COMMON_WORDS, common_texts
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import entry_of, kind_of, scan
from trigram_index.text.words import hash_letters

_BEGINNING = 6
_SHORTEST, _SHORTEST_PLURAL = 3, 4
_COMMONEST = 150
_C, _E, _F, _H, _O, _P, _Q, _S, _T, _U, _NINE, _LAST_LATIN = b"cefhopqstu9z"
_SAME_SOUND = np.frombuffer(bytes(range(128)).translate(bytes.maketrans(b"ykz", b"ics")), np.uint8)


class Keys(NamedTuple):
    """By word."""

    wholes: Array
    prefixes: Array
    lettered: Array  # it doesn't start with a digit
    long: Array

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
    def _of_letters(cls, letters: Array) -> "Keys":
        ends = np.flatnonzero(letters == BLANK)
        keys = cls(*(np.empty(len(ends), kind) for kind in "qq??"))
        _fill(alphabet().entries, letters, ends, np.empty(_BEGINNING + 2, np.uint32), keys)
        return keys

    def telling(self, language: str) -> Array:
        """Which words may say something about a topic, in any language."""
        chosen: Array = (
            self.lettered & self.long & (_commonest(language).positions(self.wholes) < 0)
        )
        return chosen


class KeyTable:
    """Ascending keys. They are hashes, so their top bits say nearly where each one is."""

    def __init__(self, keys: Array) -> None:
        self.keys, bits = keys, len(keys).bit_length() + 1
        self._shift = 64 - bits
        counts = np.bincount((keys >> self._shift) + (1 << bits - 1), minlength=1 << bits)
        self._starts = np.append(0, counts.cumsum()).astype(np.int32)

    def places(self, asked: Array) -> Array:
        """Where each is among the keys, or -1."""
        found = np.empty(len(asked), np.int32)
        _find(self.keys, self._starts, self._shift, asked, found)
        return found


def numbered(keys: Array, chosen: Array) -> tuple[Array, Array]:
    """The distinct chosen keys in order, and each word's place among them, or -1."""
    columns = np.full(len(keys), -1, np.int32)
    distinct, columns[chosen] = np.unique(keys[chosen], return_inverse=True)
    return distinct, columns


@cache
def _commonest(language: str) -> KeyTable:
    return KeyTable(np.sort(Keys.common(language, _COMMONEST).wholes))


@fixed_kernel
def _find(keys: Array, starts: Array, shift: int, asked: Array, found: Array) -> None:
    for number in range(len(asked)):
        bucket, found[number] = (asked[number] >> shift) + (len(starts) >> 1), -1
        for place in range(starts[at(bucket)], starts[at(bucket + 1)]):
            found[number] = place if keys[at(place)] == asked[number] else found[number]


@step
def _respell(letters: Array, position: int, end: int, out: Array) -> int:
    """Write the beginning, and return its length."""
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
    return min(size - (size >= _SHORTEST_PLURAL and out[at(size - 1)] == _S), _BEGINNING)


@fixed_kernel
def _fill(entries: Array, letters: Array, ends: Array, out: Array, keys: Keys) -> None:
    start = 0
    for word in range(len(ends)):
        end, first = ends[word], letters[at(start)]
        keys.wholes[word] = hash_letters(letters, start, end)
        keys.prefixes[word] = hash_letters(out, 0, _respell(letters, start, end, out))
        keys.lettered[word] = first > _NINE
        keys.long[word] = end - start >= _SHORTEST or kind_of(entry_of(entries, first)) == UNSPACED
        start = end + 1

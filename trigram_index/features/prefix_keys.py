"""The features that carry across languages: word prefixes, in a neutral spelling, as hashes.

Languages spell their shared Greek and Latin words differently: physique, física, Physik. So y is
i, k is c and z is s; ph is f, th is t, ch and qu are c, and ou is o; a doubled letter is one; and
the Spanish e before sp, st and sc goes, as does a last s. Saved models hold these hashes.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Bools, Int32s, Int64s, Integers, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, step
from trigram_index.language.common_words import common_texts
from trigram_index.text.alphabet import BLANK, UNSPACED, alphabet
from trigram_index.text.scan import encoded, entry_of, kind_of
from trigram_index.text.stop_words import shipped_stop_words
from trigram_index.text.words import fold, hash_letters

_PREFIX_LENGTH = 6
_PREFIX_ROOM = _PREFIX_LENGTH + 2  # The last letters may yet merge or go.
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
        letters = encoded(" ".join([*words, ""]))
        ends = np.flatnonzero(letters == BLANK)
        columns = [np.empty(len(ends), kind) for kind in (np.int64, np.int64, bool, bool)]
        keys = cls._make([*columns, ends, letters])
        _fill(alphabet().entries, np.empty(_PREFIX_ROOM, np.uint32), keys)
        return keys

    def is_content_word(self, language: str) -> Bools:
        """Which words may say something about a topic, in any language."""
        is_rare: Bools = _commonest_words(language).positions(self.hashes) < 0
        return self.lettered & self.long & is_rare


class KeyTable(NamedTuple):
    """Ascending keys. They are hashes, so their top bits say nearly where each one is."""

    keys: Int64s
    starts: Int32s  # of the bucket for each value of those bits
    shift: int

    @classmethod
    def of(cls, keys: Int64s) -> "KeyTable":
        bits = len(keys).bit_length() + 1
        counts = np.bincount((keys >> 64 - bits) + (1 << bits - 1), minlength=1 << bits)
        starts = np.append(0, counts.cumsum()).astype(np.int32)
        return cls(np.require(keys, np.int64, ["C", "W"]), starts, 64 - bits)

    def positions(self, queries: Int64s) -> Int32s:
        """Where each is among the keys, or -1."""
        positions = np.empty(len(queries), np.int32)
        _find(self, queries, positions)
        return positions


def code_points(texts: Sequence[str]) -> tuple[UInt32s, Int64s]:
    """The texts end to end; and where each starts, then where the last ends."""
    sizes = np.fromiter(map(len, ["", *texts]), np.int64, len(texts) + 1)
    return encoded("".join(texts)), sizes.cumsum()


def hashes_of(texts: Sequence[str]) -> Int64s:
    hashes = np.empty(len(texts), np.int64)
    _hash(*code_points(texts), hashes)
    return hashes


def _keys_in(texts: Iterable[str]) -> Keys:
    return Keys.of(fold(["\n".join(texts)])[0].split())


@cache
def _commonest_words(language: str) -> KeyTable:
    return KeyTable.of(np.sort(_keys_in(common_texts(language, _COMMONEST)).hashes))


@cache
def stop_prefixes(language: str) -> Int64s:
    """Those of a language's function words, or of its commonest if it has no such list."""
    words = shipped_stop_words(language) or common_texts(language, _FUNCTION_WORDS)
    return _keys_in(words).prefixes


@fixed_kernel
def _hash(letters: UInt32s, bounds: Int64s, hashes: Int64s) -> None:
    for text in range(len(hashes)):
        hashes[text] = hash_letters(letters, bounds[text], bounds[text + 1])


@step
def position_of(table: KeyTable, key: int) -> int:
    bucket, position = (key >> table.shift) + (len(table.starts) >> 1), -1
    for place in range(table.starts[at(bucket)], table.starts[at(bucket + 1)]):
        position = place if table.keys[at(place)] == key else position
    return position


@fixed_kernel
def _find(table: KeyTable, queries: Int64s, positions: Integers) -> None:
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


@fixed_kernel
def _fill(entries: UInt32s, prefix: UInt32s, keys: Keys) -> None:
    start, letters = 0, keys.letters
    for word in range(len(keys.ends)):
        end, first = keys.ends[word], letters[at(start)]
        keys.hashes[word] = hash_letters(letters, start, end)
        keys.prefixes[word] = hash_letters(prefix, 0, _respell(letters, start, end, prefix))
        keys.lettered[word] = first > _NINE
        keys.long[word] = end - start >= _SHORTEST or kind_of(entry_of(entries, first)) == UNSPACED
        start = end + 1

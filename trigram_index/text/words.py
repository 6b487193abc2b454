"""A scan's words as numbers and as strings. Python sees each distinct word once."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from trigram_index.base.types import Int32s, Int64s, Integers, UInt32s
from trigram_index.jit.hash_table import HashTable, slot_of
from trigram_index.jit.kernels import at, fixed_kernel, int64, prefetch, step
from trigram_index.jit.lanes import ALL_LANES, LANES, equal, load
from trigram_index.jit.memory import read64
from trigram_index.text.alphabet import BLANK, FILLERS, FILLERS_END, alphabet
from trigram_index.text.positions import phrase_positions, word_positions
from trigram_index.text.scan import Scan, decoded, scan, scan_batches, scan_briefly, word_end

HASH_SEED = 0x243F6A8885A308D3
_HASH_FACTOR = 0x2545F4914F6CDD1D
_NEXT_KEY = 1 << 32 | 1  # From a key that another word has, to one for the next slot.
_WORDS_AT_ONCE, _AHEAD = 1 << 14, 6
_ASCII_WORD = re.compile("[a-z0-9]+")
_FILLER = re.compile(f"[{chr(FILLERS)}-{chr(FILLERS_END - 1)}]")

_NO_WORDS = HashTable(np.empty(0, np.int64), np.empty(0, np.int32))
_Buffer = TypeVar("_Buffer", Int64s, UInt32s)


class Words(NamedTuple):
    """The words of some texts, each as an index into the vocabulary lists `spelt` and `folded`."""

    numbers: Int32s
    positions: Int32s  # each word's position in its text: see `word_positions`
    text_words: Int64s  # where each text starts in `numbers`, then where the last ends
    spelt: list[str]  # lower case, with accents
    folded: list[str]

    def texts(self) -> Int32s:
        """For each word, the number of its text."""
        sizes = np.diff(self.text_words)
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def take(self, texts: Integers) -> "Words":
        """Some ascending texts, and only the words that they have."""
        if len(texts) == len(self.text_words) - 1:
            return self
        sizes = np.diff(self.text_words)[texts]
        starts = np.append(0, sizes.cumsum())
        places = np.arange(starts[-1]) + (self.text_words[texts] - starts[:-1]).repeat(sizes)
        numbers, ranks = self.numbers[places], np.zeros(len(self.folded), np.int32)
        ranks[numbers] = 1
        used = ranks.nonzero()[0].tolist()
        ranks[used] = np.arange(len(used))
        spelt, folded = ([words[n] for n in used] for words in (self.spelt, self.folded))
        return Words(ranks[numbers], self.positions[places], starts, spelt, folded)


class _Vocabulary(NamedTuple):
    table: HashTable  # from a word's tag to its number
    starts: Int64s  # of each word in `letters`, then the end of the last
    letters: UInt32s  # with a blank after each word


class Numbering:
    """Numbers the words of one scan after another, so that the scans need not be kept."""

    def __init__(self) -> None:
        self._known = _Vocabulary(_NO_WORDS, np.zeros(1, np.int64), np.empty(0, np.uint32))
        self._distinct = 0
        self._scans: list[tuple[Int32s, Int32s, Int64s]] = []  # numbers, positions, texts' sizes

    def add(self, scanned: Scan) -> None:
        numbers, done = np.empty(scanned.text_words[-1], np.int32), 0
        while done < len(numbers):
            words = min(len(numbers) - done, _WORDS_AT_ONCE)
            self._make_room(words, scanned.text_letters[-1] + len(numbers))
            done, self._distinct = _number(scanned, self._known, numbers, done, self._distinct)
        sizes = scanned.text_words[1:] - scanned.text_words[:-1]
        self._scans.append((numbers, word_positions(scanned), sizes))

    def words(self) -> Words:
        letters = self._known.letters[: self._known.starts[self._distinct]]
        spelt = decoded(letters[(letters < FILLERS) | (letters >= FILLERS_END)]).split()
        folded = decoded(alphabet().folds[letters]).split()
        numbers, positions, sizes = map(np.concatenate, zip(*self._scans, strict=True))
        return Words(numbers, positions, np.append(0, sizes).cumsum(), spelt, folded)

    def _make_room(self, words: int, more_letters: int) -> None:
        table, starts, letters = self._known
        if len(table.keys) < 2 * (self._distinct + words):
            table = HashTable.with_room(self._distinct + words + 1)
            insert(table, *self._known.table)
        letters = _grown(letters, starts[self._distinct] + more_letters)
        self._known = _Vocabulary(table, _grown(starts, len(table.keys) // 2 + 1), letters)


def words_of(scanned: Scan) -> Words:
    numbering = Numbering()
    numbering.add(scanned)
    return numbering.words()


class TextWords(NamedTuple):
    """One text's words, in order."""

    spelt: list[str]
    folded: list[str]
    positions: list[int]


def text_words(text: str) -> TextWords:
    """For a short text, such as a query, where numbering the words would take longer than it saves.

    >>> text_words("Été 東京")
    TextWords(spelt=['été', '東', '京'], folded=['ete', '東', '京'], positions=[0, 1, 2])
    """
    if text.isascii() and text.isprintable():
        words = _ASCII_WORD.findall(text.lower())
        return TextWords(words, words, list(range(len(words))))
    scanned = scan_briefly(text)
    letters = scanned.letters[: scanned.text_letters[-1]]
    bounds = list(pairwise(scanned.word_starts[: scanned.text_words[-1] + 1].tolist()))
    spelt, folded = (
        [whole[start:end].rstrip(" ") for start, end in bounds]
        for whole in (decoded(letters), decoded(alphabet().folds[letters]))
    )
    spelt = [_FILLER.sub("", word) for word in spelt]
    return TextWords(spelt, folded, phrase_positions(scanned).tolist())


def words_in(texts: Iterable[str]) -> Words:
    numbering = Numbering()
    for scanned in scan_batches(texts):
        numbering.add(scanned)
    return numbering.words()


def _grown(array: _Buffer, size: int) -> _Buffer:
    if len(array) >= size:
        return array
    larger = np.empty(max(size, 2 * len(array)), array.dtype)
    larger[: len(array)] = array
    return larger


def folded_texts(scanned: Scan) -> list[str]:
    """Each text's folded letters, with one space for each run of separators."""
    letters = decoded(alphabet().folds[scanned.letters[: scanned.text_letters[-1]]])
    bounds = scanned.text_letters.tolist()
    return [letters[bounds[text] + 1 : bounds[text + 1] - 1] for text in range(scanned.size)]


def fold(texts: Iterable[str]) -> list[str]:
    """Each text in lower case without accents, with one space between its words.

    >>> fold(["L'ÉTÉ à Łódź", "Straße"])
    ['l ete a lodz', 'strasse']
    """
    return folded_texts(scan(texts))


def spelt_words(texts: Iterable[str]) -> list[list[str]]:
    """Each text's words, in lower case and with their accents.

    >>> spelt_words(["L'ÉTÉ à Łódź"])
    [['l', 'été', 'à', 'łódź']]
    """
    numbered = words_in(texts)
    words = [numbered.spelt[number] for number in numbered.numbers.tolist()]
    return [words[start:stop] for start, stop in pairwise(numbered.text_words.tolist())]


@step
def mix(state: int, value: int) -> int:
    """One round of the hash that keys every table. Its high bits are the good ones."""
    # Unsigned, because the compiler assumes that a signed product never overflows.
    return int64(np.uint64(state ^ int64(value)) * np.uint64(_HASH_FACTOR))


@step
def hash_letters(letters: UInt32s, start: int, end: int) -> int:
    state = HASH_SEED
    for position in range(start, end):
        state = mix(state, letters[at(position)])
    return state


@step
def _tag_of(scanned: Scan, start: int, end: int) -> int:
    """32 bits of a word's hash. A loop over each letter would mispredict the end of every word."""
    letters, symbols = scanned.letters, int64(scanned.symbols.ctypes.data)
    ends = int64(letters[at(start)]) | int64(letters[at(end - 1)]) << 20
    state = mix(HASH_SEED, ends | int64(letters[at((start + end) >> 1)]) << 40)
    for first in range(start, end, LANES):
        low = min(end - first, 8)
        high = min(end - first - low, 8)
        state = mix(state, read64(symbols + first) & _low_bytes(low))
        state = mix(state ^ state >> 29, read64(symbols + first + 8) & _low_bytes(high))
    return state >> 32


@step
def _low_bytes(count: int) -> int:
    """A mask for up to eight symbols, which are below 128."""
    return 0x7F7F7F7F7F7F7F7F >> 4 * (8 - count) >> 4 * (8 - count)


@step
def _is_word(letters: UInt32s, start: int, end: int, known: _Vocabulary, number: int) -> bool:
    first = known.starts[at(number)]
    same = known.letters[at(first + end - start)] == BLANK
    for offset in range(0, end - start, LANES):
        used = (1 << min(end - start - offset, LANES)) - 1
        different = load(letters, start + offset, used) ^ load(known.letters, first + offset, used)
        same &= equal(different, 0) == ALL_LANES
    return bool(same)


@step
def _prefetch_ahead(known: _Vocabulary, tags: Int32s, word: int) -> None:
    """A large vocabulary is not in the cache, so each word's look-up starts in three stages."""
    (keys, numbers), mask, last = known.table, len(known.table.keys) - 1, len(tags) - 1
    slot = tags[at(min(word + 3 * _AHEAD, last))] & mask
    prefetch(keys, slot)
    prefetch(numbers, slot)
    prefetch(known.starts, numbers[at(tags[at(min(word + 2 * _AHEAD, last))] & mask)])
    likely = numbers[at(tags[at(min(word + _AHEAD, last))] & mask)]
    prefetch(known.letters, known.starts[at(max(likely, 0))])


@fixed_kernel
def insert(table: HashTable, keys: Int64s, numbers: Int32s) -> None:
    """Add each key with its number, unless that is negative."""
    for index in range(len(keys)):
        if numbers[index] >= 0:
            slot = slot_of(table, keys[index])
            table.keys[slot], table.numbers[slot] = keys[index], numbers[index]


@fixed_kernel
def _number(
    scanned: Scan, known: _Vocabulary, numbers: Int32s, word: int, count: int
) -> tuple[int, int]:
    """Number the words from `word` on, until the hash table is half full.

    Returns the next word and the size of the vocabulary.
    """
    letters, word_starts, table = scanned.letters, scanned.word_starts, known.table
    for ahead in range(len(numbers) if word == 0 else 0):  # A word has its tag until its number.
        numbers[ahead] = _tag_of(scanned, int64(word_starts[ahead]), word_end(scanned, ahead))
    while word < len(numbers) and 2 * count < len(table.keys):
        _prefetch_ahead(known, numbers, word)
        start, end = int64(word_starts[at(word)]), word_end(scanned, word)
        key = int64(numbers[at(word)]) << 32
        while True:
            slot = at(slot_of(table, key))
            if table.numbers[slot] < 0 or _is_word(letters, start, end, known, table.numbers[slot]):
                break
            key += _NEXT_KEY
        if table.numbers[slot] < 0:
            size = known.starts[count]
            for offset in range(end - start):
                known.letters[size + offset] = letters[start + offset]
            known.letters[size + end - start] = BLANK
            known.starts[count + 1] = size + end - start + 1
            table.keys[slot], table.numbers[slot] = key, count
            count += 1
        numbers[at(word)] = table.numbers[slot]
        word += 1
    return word, count

"""The scan: texts to letters, trigrams and word boundaries. Everything else reads its result.

characters   Où?  Ici.
letters      _où_ici__        any run of separators is one blank; texts are two blanks apart
trigrams     _ou ou_ u_i _ic ici ci_ i__
words        [1, 3) [4, 7)    and, as offsets in the characters, 0 and 5
"""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Int32s, Int64s, Integers, UInt8s, UInt16s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, prefetch, step
from trigram_index.jit.lanes import ALL_LANES, LANES, counting, equal, having, load, look_up, store
from trigram_index.jit.memory import bit_count, copy_string, string_length, tuple_item
from trigram_index.text import alphabet
from trigram_index.text.alphabet import BLANK, CHARACTERS, SEPARATOR, SPACED, UNSPACED, Alphabet

# Positions are 32-bit, and a character can become four letters.
MOST_CHARACTERS = 500_000_000
# A scan of this many characters stays in the processor's cache while its readers run.
BATCH_CHARACTERS = 1 << 17
_FEW_CHARACTERS = 1 << 12
_TAG_PLANE = 14
_PREFETCHED_LINES = 8
# How far a scan has got: its numbers of letters and words, and the last letter's kind.
_State = tuple[int, int, int]


class Scan(NamedTuple):
    """Several texts, end to end. `text_*` hold where each text starts, then where the last ends."""

    characters: UInt32s
    letters: UInt32s
    symbols: UInt8s
    trigrams: UInt16s  # the one that starts at each letter
    word_starts: Int32s  # in `letters`, with one more entry after the last word
    word_offsets: Int32s  # in `characters`
    text_characters: Int64s
    text_letters: Int64s
    text_words: Int64s

    @property
    def size(self) -> int:
        return len(self.text_words) - 1

    def grouped(self, bounds: Integers) -> "Scan":
        """The same scan with runs of texts, such as a title and its body, taken as one."""
        return self._replace(
            text_characters=self.text_characters[bounds],
            text_letters=self.text_letters[bounds],
            text_words=self.text_words[bounds],
        )


_spare_scans: list[Scan] = []
_threads = threading.local()


def scan(texts: Iterable[str]) -> Scan:
    strings = tuple(texts)
    return _scan_into(empty_scan(sum(lengths(strings)) + len(strings), len(strings)), strings)


def _scan_into(result: Scan, strings: tuple[str, ...]) -> Scan:
    _scan_texts(alphabet.alphabet(), id(strings), result)
    return result


def scan_briefly(text: str) -> Scan:
    """`scan` of one text, into memory that this thread's next call overwrites."""
    if type(text) is not str or len(text) >= _FEW_CHARACTERS:
        return scan((text,))
    if not hasattr(_threads, "spare"):
        _threads.spare = empty_scan(_FEW_CHARACTERS, 1)
    return _scan_into(_threads.spare, (text,))


def scan_batches(texts: Iterable[str], together: int = 1) -> Iterator[Scan]:
    """Scans of consecutive runs of the texts, each of a multiple of `together`.

    Each is overwritten by the next: getting fresh memory takes longer than scanning into it.
    """
    strings = as_texts(texts)
    sizes = lengths(strings)
    if sum(sizes) + len(sizes) < _FEW_CHARACTERS:
        yield scan(strings)
        return
    ends = np.cumsum(np.array(sizes) + 1)
    batch_of_group = ends[together - 1 :: together] // BATCH_CHARACTERS
    cuts = (np.flatnonzero(np.diff(batch_of_group)) + 1) * together
    try:
        spare = _spare_scans.pop()
    except IndexError:
        spare = empty_scan(2 * BATCH_CHARACTERS, 0)
    try:
        for start, stop in pairwise([0, *cuts.tolist(), len(strings)]):
            batch = strings[start:stop]
            if ends[stop - 1] - ends[start] + sizes[start] + 1 >= len(spare.characters):
                yield scan(batch)
            else:
                yield _scan_into(Scan(*spare[:-3], *np.empty((3, len(batch) + 1), np.int64)), batch)
    finally:
        _spare_scans.append(spare)


def encoded(text: str) -> UInt32s:
    """A text's code points."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def decoded(characters: UInt32s) -> str:
    return characters.astype("<u4", copy=False).tobytes().decode("utf-32-le", "surrogatepass")


def texts_of(scanned: Scan) -> list[str]:
    """A scan's texts as they were given, each with the blank that the scan put after it."""
    first, last = scanned.text_characters[[0, -1]]
    whole, bounds = decoded(scanned.characters[first:last]), scanned.text_characters - first
    return [whole[start:stop] for start, stop in pairwise(bounds.tolist())]


def several(texts: Iterable[str]) -> Iterable[str]:
    """Refuse a lone `str`, which would otherwise be read as one text per character."""
    if isinstance(texts, str):
        raise TypeError("expected several texts, not one str")
    return texts


def as_texts(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(several(texts))


def lengths(texts: Sequence[str]) -> list[int]:
    """The texts' lengths. Kernels rely on this check that each is a `str`."""
    try:
        return list(map(str.__len__, texts))
    except TypeError:
        wrong = next(text for text in texts if not isinstance(text, str))
        raise TypeError(f"a text must be a str, not {type(wrong).__name__}") from None


def empty_characters(count: int) -> UInt32s:
    """The scan reads whole `LANES`, so there is memory past the array's end."""
    return np.empty(count + 1 + LANES, np.uint32)[:-LANES]


def empty_scan(characters: int, texts: int) -> Scan:
    """Allocate a scan for the worst case. Pages that are never written cost no memory."""
    if characters > MOST_CHARACTERS:
        raise TrigramError(f"a text may have at most {MOST_CHARACTERS:,} characters")
    room = (alphabet.LONGEST_EXPANSION + 1) * characters + 2 * LANES
    empty, bounds = np.empty, texts + 1
    by_letter = empty(room, np.uint32), empty(room, np.uint8), empty(room, np.uint16)
    by_word = empty(room, np.int32), empty(room, np.int32)
    by_text = empty(bounds, np.int64), empty(bounds, np.int64), empty(bounds, np.int64)
    return Scan._make((empty_characters(characters), *by_letter, *by_word, *by_text))


@step
def entry_of(entries: UInt32s, character: int) -> int:
    if character >= CHARACTERS:
        return alphabet.VANISHES if character >> 16 == _TAG_PLANE else BLANK
    return int64(entries[at(character)])


@step
def kind_of(entry: int) -> int:
    return entry >> alphabet.KIND_SHIFT & alphabet.KIND_MASK


@step
def word_end(scanned: Scan, word: int) -> int:
    end = int64(scanned.word_starts[at(word + 1)])
    end -= int64(scanned.symbols[at(end - 1)] == 0)
    while scanned.symbols[at(end - 1)] == 0:
        end -= 1
    return end


@step
def first_at_least(values: Integers, low: int, high: int, target: int) -> int:
    """Binary search: the first index in `[low, high)` whose value is at least `target`."""
    while low < high:
        middle = (low + high) >> 1
        if values[at(middle)] < target:
            low = middle + 1
        else:
            high = middle
    return low


@step
def read_text(strings: int, number: int, characters: UInt32s, offset: int) -> int:
    """Copy one item of the tuple whose `id` is `strings`, and return its length."""
    string = tuple_item(strings, number)
    length: int = string_length(string)
    copy_string(string, characters.ctypes.data + at(4 * offset), length, 0)
    characters[at(offset + length)] = BLANK
    return length


@step
def prefetch_text(strings: int, number: int, characters: UInt32s) -> None:
    """Start to fetch what `read_text` will read. A hint can't fail, wherever it points."""
    index = (tuple_item(strings, number) - int64(characters.ctypes.data)) >> 2
    for line in range(_PREFETCHED_LINES):
        prefetch(characters, index + line * LANES)


@step
def _put(scanned: Scan, position: int, entry: int) -> None:
    scanned.letters[at(position)] = entry & alphabet.LETTER_MASK
    scanned.symbols[at(position)] = entry >> alphabet.SYMBOL_SHIFT & alphabet.SYMBOL_MASK


@step
def _append(scanned: Scan, entry: int, offset: int, state: _State) -> _State:
    # Everything is written and only the counters are conditional: word boundaries are too
    # irregular for the processor to predict a branch on them.
    (position, words, previous), kind = state, kind_of(entry)
    if kind ^ previous == SPACED ^ UNSPACED:
        _put(scanned, position, BLANK)
        position += 1
    _put(scanned, position, entry)
    scanned.word_starts[at(words)] = position
    scanned.word_offsets[at(words)] = offset
    return position + (kind | previous != SEPARATOR), words + (kind > previous & SPACED), kind


@step
def _composite(table: Alphabet, letter: int, mark: int) -> int:
    pair = letter * CHARACTERS + (mark & alphabet.LETTER_MASK)
    index = first_at_least(table.pairs, 0, len(table.pairs) - 1, pair)
    return int64(table.composites[index]) if table.pairs[index] == pair else 0


@step
def _scan_plain(
    entries: UInt32s, scanned: Scan, offset: int, stop: int, state: _State
) -> tuple[int, _State]:
    """The SIMD fast path of `_append`, up to a special letter or one that needs a blank before it.

    Returns that letter's offset, and the new state.
    """
    position, words, kind = state
    plain, after_spaced, after_unspaced = int64(ALL_LANES), int64(0), int64(0)
    last_spaced, last_unspaced = int64(kind == SPACED), int64(kind == UNSPACED)
    while plain == ALL_LANES:
        remaining = (1 << min(stop - offset, LANES)) - 1
        lane_entries = look_up(entries, scanned.characters, offset, CHARACTERS - 1)
        beyond = load(scanned.characters, offset, ALL_LANES) & -CHARACTERS
        spaced = having(lane_entries, alphabet.KIND_SHIFT)
        unspaced = having(lane_entries, alphabet.KIND_SHIFT + 1)
        after_spaced, after_unspaced = spaced << 1 | last_spaced, unspaced << 1 | last_unspaced
        plain = remaining & equal(beyond | lane_entries & alphabet.SPECIAL, 0)
        plain &= ~(spaced & after_unspaced | unspaced & after_spaced)
        plain &= ~(plain + 1)  # Only those before the first that isn't.
        kept = plain & (spaced | unspaced | after_spaced | after_unspaced)
        starts = plain & (spaced & ~after_spaced | unspaced)
        store(scanned.letters, position, lane_entries & alphabet.LETTER_MASK, kept)
        symbols = lane_entries >> alphabet.SYMBOL_SHIFT & alphabet.SYMBOL_MASK
        store(scanned.symbols, position, symbols, kept)
        store(scanned.word_starts, words, counting(position, kept), starts)
        store(scanned.word_offsets, words, counting(offset, ALL_LANES), starts)
        position += bit_count(kept)
        words += bit_count(starts)
        # The next iteration can start before this one knows how many lanes were plain.
        offset += LANES
        last_spaced, last_unspaced = spaced >> LANES - 1, unspaced >> LANES - 1
    done = bit_count(plain)
    kind = (after_spaced >> done & 1) * SPACED | (after_unspaced >> done & 1) * UNSPACED
    return offset - LANES + done, (position, words, kind)


@step
def _add_special(table: Alphabet, scanned: Scan, entry: int, offset: int, state: _State) -> _State:
    last, letter = state[0] - 1, int64(scanned.letters[state[0] - 1])
    composite = _composite(table, letter, entry) if entry & alphabet.COMBINES else 0
    if composite:
        _put(scanned, last, composite)
    elif not entry & alphabet.VANISHES:
        expands = entry & alphabet.EXPANDS
        for index in range(alphabet.LONGEST_EXPANSION if expands else 1):
            part = table.expansions[entry & alphabet.LETTER_MASK, index] if expands else entry
            if part:
                state = _append(scanned, part, offset, state)
    return state


@step
def scan_span(
    table: Alphabet, scanned: Scan, start: int, stop: int, position: int, words: int
) -> tuple[int, int]:
    """Append the letters and words of some characters, and return the new counts of both."""
    _put(scanned, position, BLANK)
    offset, state = start, (position + 1, words, int64(SEPARATOR))
    while offset < stop:
        character = scanned.characters[at(offset)]
        entry = entry_of(table.entries, character)
        if entry & alphabet.SPECIAL:
            offset, state = offset + 1, _add_special(table, scanned, entry, offset, state)
        elif kind_of(entry) ^ state[2] == SPACED ^ UNSPACED or character >= CHARACTERS:
            offset, state = offset + 1, _append(scanned, entry, offset, state)
        else:
            offset, state = _scan_plain(table.entries, scanned, offset, stop, state)
    position, words, _ = _append(scanned, BLANK, stop, state)
    scanned.word_starts[at(words)] = position
    return position, words


@fixed_kernel
def _scan_texts(table: Alphabet, strings: int, scanned: Scan) -> None:
    offset = position = words = 0
    texts = len(scanned.text_words) - 1
    for text in range(texts + 1):
        scanned.text_characters[text] = offset
        scanned.text_letters[text] = position
        scanned.text_words[text] = words
        if text < texts:
            stop = offset + read_text(strings, text, scanned.characters, offset)
            if text + 1 < texts:
                prefetch_text(strings, text + 1, scanned.characters)
            position, words = scan_span(table, scanned, offset, stop, position, words)
            offset = stop + 1
    _put(scanned, position, BLANK)
    _put(scanned, position + 1, BLANK)
    symbols = scanned.symbols
    for first in range(position):
        pair = symbols[at(first)] * alphabet.SYMBOLS + symbols[at(first + 1)]
        scanned.trigrams[at(first)] = pair * alphabet.SYMBOLS + symbols[at(first + 2)]

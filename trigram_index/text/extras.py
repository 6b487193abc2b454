"""The terms that a text has besides its words. The index, queries and rules all get them here.

SIGN     c++  c#  .net  🎉        a word with its signs, or an emoji
JOINED   e-mail  U.S.A.  O'Hara   linked words, or a grouped number, written as one
PIECE    نرم‌افزار                 the parts of a word with a half-space
PART     maxRetryCount            the parts of camelCase, and their runs
CAPS     IT  WHO  vitamin A       a stop word in capitals
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int64s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel, int64, kernel, step
from trigram_index.text.alphabet import BLANK, CAPITAL, SPACED, VANISHES, Alphabet, alphabet
from trigram_index.text.positions import HYPHENS, follows_break, is_digit
from trigram_index.text.scan import Scan, decoded, entry_of, kind_of, scan_briefly, word_end
from trigram_index.text.stop_words import stop_word_languages, stop_words
from trigram_index.text.words import words_in

KINDS = ["sign", "joined", "piece", "part", "caps"]
SIGN, JOINED, PIECE, PART, CAPS = KINDS
_SIGN, _JOINED, _PIECE, _PART, _CAPS = range(5)  # their numbers, for the kernel
# The columns of a span.
KIND, TEXT, FIRST, LAST, START, END = range(6)

_APOSTROPHES = tuple(map(ord, "'\u2019\u2018`\u00b4\u05f3\u05f4"))
_SPACES = 0x20, 0xA0, 0x2009, 0x202F
_NUMBER_LINKS = (*_SPACES, *HYPHENS, *map(ord, "/()'\u2013"))
_PLUSES, _SHARPS = (0x2B, 0xFF0B), (0x23, 0x266F, 0xFF03)
_ARTICLES, _VOWELS = tuple(map(ord, "cdjlmnst")), tuple(map(ord, "aeiouhy"))
_DOT, _QUOTE, _S, _HALF_SPACE = 0x2E, 0x22, 0x73, 0x200C
_FLAG_A, _FLAG_Z = 0x1F1E6, 0x1F1FF  # Two regional indicators make a flag.
_NET = tuple(map(ord, "net"))
_QU, _LL, _UN = (ord(pair[0]) << 32 | ord(pair[1]) for pair in ("qu", "ll", "un"))
_APART, _LINKED, _DOTTED = range(3)
_FEWEST_DIGITS, _LONGEST_NUMBER, _SHORTEST_IBAN = 7, 34, 15
_LONGEST_CHAIN, _LONGEST_RUN, _LONGEST_NAME, _LONGEST_STOP_WORD = 12, 4, 80, 10


class Extra(NamedTuple):
    kind: str
    spelt: str
    folded: str
    first: int  # the numbers of its first and last word; for an emoji, both are the next word's
    last: int
    start: int  # its characters
    end: int


def extras_in(text: str) -> list[Extra]:
    """A short text's extra terms, in the order of their first words.

    >>> [(extra.kind, extra.folded) for extra in extras_in("E-mail IT about C++")]
    [('joined', 'email'), ('caps', 'it'), ('sign', 'c++')]
    """
    scanned = scan_briefly(text)
    spans = extra_spans(scanned)
    if not len(spans):
        return []
    rows = spans.tolist()
    spellings = spell([KINDS[row[KIND]] for row in rows], [text[r[START] : r[END]] for r in rows])
    return [
        Extra(KINDS[kind], spelt, folded, first, last, start, end)
        for (kind, _, first, last, start, end), spelt, folded in zip(rows, *spellings, strict=True)
        if spelt
    ]


def written(scanned: Scan, spans: Int64s) -> list[str]:
    """Each span's characters, after the digit that is its kind."""
    sizes = spans[:, END] - spans[:, START] + 2
    heads = np.cumsum(sizes) - sizes
    offsets = np.arange(sizes.sum()) + np.repeat(spans[:, START] - heads - 2, sizes)
    characters = scanned.characters[offsets]
    characters[heads], characters[heads + 1] = 0, spans[:, KIND] + ord("0")
    return decoded(characters).split("\0")[1:]


def spell(kinds: Sequence[str], texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """Spans' terms, spelt and folded. Both are empty for capitals that are no stop word."""
    words = words_in(texts)
    numbers, bounds = words.numbers.tolist(), words.text_words.tolist()
    spelt, folded = (
        ["".join(used[start:stop]) for start, stop in pairwise(bounds)]
        for used in (list(map(one.__getitem__, numbers)) for one in (words.spelt, words.folded))
    )
    for number, kind in enumerate(kinds):
        if kind == SIGN:
            spelt[number] = _signed(texts[number], spelt[number])
            folded[number] = _signed(texts[number], folded[number])
        elif kind == CAPS and spelt[number] not in _all_stop_words():
            spelt[number] = folded[number] = ""
    return spelt, folded


def _signed(text: str, word: str) -> str:
    if not word:
        return text
    if text[0] == ".":
        return "." + word
    signs = text[len(text.rstrip("+#♯＋＃")) :]
    return word + ("+" if signs[:1] in "+＋" else "#") * len(signs)


@cache
def _all_stop_words() -> frozenset[str]:
    """Of every language, because a query's is not known."""
    return frozenset[str]().union(*map(stop_words, stop_word_languages()))


def extra_spans(scanned: Scan) -> Int64s:
    """A row for each extra term. Those of one kind are in the order of their first words."""
    room = int(scanned.text_words[-1]) // 4 + 16
    while True:
        spans = np.empty((room + 1, END + 1), np.int64)
        count = _find(alphabet(), scanned, spans, np.empty(_LONGEST_NAME + 2, np.int64))
        if count <= room:
            return spans[:count]
        room = count


@step
def _add(spans: Int64s, count: int, kind: int, first: int, last: int, start: int, end: int) -> int:
    """The last row takes whatever there is no room for."""
    row = min(count, len(spans) - 1)
    spans[row, KIND], spans[row, FIRST], spans[row, LAST] = kind, first, last
    spans[row, START], spans[row, END] = start, end
    return count + 1


@kernel
def _end(entries: UInt32s, scanned: Scan, word: int) -> int:
    """Where a word of a spaced script ends in the characters."""
    end = int64(scanned.word_offsets[at(word)]) + 1
    while True:
        entry = entry_of(entries, scanned.characters[at(end)])
        if kind_of(entry) != SPACED and not entry & VANISHES:
            return end
        end += 1


@step
def _size(scanned: Scan, word: int) -> int:
    return word_end(scanned, word) - int64(scanned.word_starts[at(word)])


@step
def _is_spaced(entries: UInt32s, scanned: Scan, word: int) -> bool:
    return kind_of(entries[scanned.letters[at(scanned.word_starts[at(word)])]]) == SPACED


@step
def _is_capital(entries: UInt32s, scanned: Scan, offset: int) -> bool:
    return entry_of(entries, scanned.characters[at(offset)]) & CAPITAL != 0


@kernel
def _digits(scanned: Scan, word: int) -> int:
    count = 0
    for index in range(scanned.word_starts[at(word)], word_end(scanned, word)):
        count += is_digit(scanned.letters[at(index)])
    return count


@step
def _is_elided(table: Alphabet, scanned: Scan, word: int) -> bool:
    """Whether a word and its apostrophe are such as l', qu' or dell', before a small vowel."""
    letters, end, size = scanned.letters, word_end(scanned, word), _size(scanned, word)
    vowel = int64(table.folds[letters[at(end + 1)]]) in _VOWELS
    if not vowel or _is_capital(table.entries, scanned, scanned.word_offsets[at(word + 1)]):
        return False
    if size == 1:
        return int64(letters[at(end - 1)]) in _ARTICLES
    ending = int64(letters[at(end - 2)]) << 32 | int64(letters[at(end - 1)])
    return ending in (_QU, _LL) or (ending == _UN and size == 2)


@kernel
def _link(table: Alphabet, scanned: Scan, word: int, end: int) -> int:
    """How a word, which ends at `end`, is linked to the next of its text."""
    gap, sign = scanned.word_offsets[at(word + 1)] - end, int64(scanned.characters[at(end)])
    if (gap == 1 and sign == BLANK) or not _is_spaced(table.entries, scanned, word + 1):
        return _APART
    before = scanned.letters[at(word_end(scanned, word) - 1)]
    after = scanned.letters[at(scanned.word_starts[at(word + 1)])]
    digits = int64(is_digit(before)) + int64(is_digit(after))
    if digits == 2:
        return _APART
    if (gap == 1 and sign in HYPHENS) or follows_break(table.entries, scanned, word + 1):
        return _LINKED
    if gap != 1 or digits:
        return _APART
    if sign in _APOSTROPHES or (sign == _QUOTE and 0x5D0 <= before <= 0x5EA):  # Hebrew acronyms
        possessive = after == _S and _size(scanned, word + 1) == 1  # A stemmer does that work.
        return _APART if possessive or _is_elided(table, scanned, word) else _LINKED
    if sign == _DOT and _size(scanned, word) == 1 and _size(scanned, word + 1) == 1:
        return _DOTTED
    return _APART


@step
def _chain(
    table: Alphabet, scanned: Scan, first: int, end: int, stop: int, spans: Int64s, count: int
) -> tuple[int, int]:
    """Add the pairs and the whole of the linked words from `first`. Returns the last, too."""
    last, whole, start = first, count, int64(scanned.word_offsets[at(first)])
    while last + 1 < stop:
        link = _link(table, scanned, last, end)
        if link == _APART:
            break
        if last == first:
            count += 1  # The whole's row.
        last, end = last + 1, _end(table.entries, scanned, last + 1)
        if link == _LINKED:
            pair = int64(scanned.word_offsets[at(last - 1)])
            count = _add(spans, count, _JOINED, last - 1, last, pair, end)
    if last == first + 1:
        count = whole + 1
    if last > first:
        reach = min(last, first + _LONGEST_CHAIN - 1)
        _add(spans, whole, _JOINED, first, reach, start, _end(table.entries, scanned, reach))
    return count, last


@step
def _number_end(entries: UInt32s, scanned: Scan, first: int, stop: int) -> tuple[int, bool]:
    """The last group of the number or IBAN that starts at a word, and whether to join them."""
    size, digits, last = _size(scanned, first), _digits(scanned, first), first
    start = scanned.word_starts[at(first)]
    letters = not is_digit(scanned.letters[start]) and not is_digit(scanned.letters[start + 1])
    iban, total = size == 4 and digits == 2 and letters, size
    while (iban or digits == size) and last + 1 < stop:
        end, offset = _end(entries, scanned, last), int64(scanned.word_offsets[at(last + 1)])
        linked = 0 < offset - end <= (1 if iban else 3)
        for index in range(end, offset if linked else end):
            linked &= int64(scanned.characters[at(index)]) in _NUMBER_LINKS
        if not linked or (iban and size < 4):
            break
        size, digits = _size(scanned, last + 1), _digits(scanned, last + 1)
        if iban:
            # A group of letters only is a bank's code, or else the word after the number.
            code = size == 4 and (last == first or _is_capital(entries, scanned, offset + 3))
            if size > 4 or not (digits or code):
                break
        elif digits < size:
            break
        last, total = last + 1, total + size
    fewest = _SHORTEST_IBAN if iban else _FEWEST_DIGITS
    joined = last > first and fewest <= total <= _LONGEST_NUMBER
    return (first if iban and not joined else last), joined


@step
def _is_small(entries: UInt32s, character: int) -> bool:
    entry = entry_of(entries, character)
    return kind_of(entry) != 0 and not entry & CAPITAL and not is_digit(character)


@step
def _parts(
    entries: UInt32s, scanned: Scan, word: int, end: int, cuts: Int64s, spans: Int64s, count: int
) -> int:
    """Add the parts of a word with half-spaces or in camelCase, and their runs."""
    characters, start = scanned.characters, int64(scanned.word_offsets[at(word)])
    parts, kind, cuts[0] = 1, int64(_PART), start
    for offset in range(start + 1, end if end - start <= _LONGEST_NAME else start):
        before = characters[at(offset - 1)]
        cut = before == _HALF_SPACE and characters[at(offset)] != _HALF_SPACE
        if cut:
            kind = _PIECE
        elif _is_capital(entries, scanned, offset):
            # After a capital or a digit, it takes two small letters: XMLParser, but not URLs.
            cut = _is_small(entries, before) or (
                offset + 2 < end
                and _is_small(entries, characters[at(offset + 1)])
                and _is_small(entries, characters[at(offset + 2)])
            )
        cuts[parts] = offset
        parts += cut
    cuts[parts] = end
    if parts == 1 or (kind == _PART and 2 * (end - start) < 5 * parts):  # Such as a random key.
        return count
    for one in range(parts):
        for other in range(one + 1, min(one + _LONGEST_RUN, parts) + 1):
            if other - one < parts and cuts[other] - cuts[one] > 1:
                count = _add(spans, count, kind, word, word, cuts[one], cuts[other])
    return count


@step
def _stands_out(entries: UInt32s, scanned: Scan, word: int, first: int, end: int) -> bool:
    """Whether a word is short and in capitals. One letter must be inside a sentence."""
    characters, start = scanned.characters, int64(scanned.word_offsets[at(word)])
    if end - start > _LONGEST_STOP_WORD:
        return False
    for offset in range(start, end):
        if not entry_of(entries, characters[at(offset)]) & (CAPITAL | VANISHES):
            return False
    if _size(scanned, word) > 1:
        return True
    if start == scanned.word_offsets[at(first)] or int64(characters[at(end)]) in _APOSTROPHES:
        return False
    before = start - 1 - (int64(characters[at(start - 1)]) in _SPACES)
    return entry_of(entries, characters[at(before)]) != BLANK


@step
def _is_shouted(entries: UInt32s, scanned: Scan, text: int) -> bool:
    """Whether a text has several words, and no letters but capitals."""
    for offset in range(scanned.text_characters[text], scanned.text_characters[text + 1]):
        if _is_small(entries, scanned.characters[at(offset)]):
            return False
    words = 0
    for word in range(scanned.text_words[text], scanned.text_words[text + 1]):
        words += _is_capital(entries, scanned, scanned.word_offsets[at(word)])
    return words > 1


@step
def _signs(entries: UInt32s, scanned: Scan, end: int) -> int:
    """How many signs belong to the word that ends here. Those in a+b and page#top don't."""
    sign = int64(scanned.characters[at(end)])
    if sign not in _PLUSES and sign not in _SHARPS:
        return 0
    size = 1 + (sign in _PLUSES and scanned.characters[at(end + 1)] == sign)
    after = int64(scanned.characters[at(end + size)])
    runs_on = kind_of(entry_of(entries, after)) == SPACED and not is_digit(after)
    is_sum = sign in _PLUSES and size < 2 and is_digit(after)
    return 0 if runs_on or after == sign or is_sum else size


@step
def _owns_dot(entries: UInt32s, scanned: Scan, word: int, opens_text: bool) -> bool:
    """Whether the dot before a word is part of a name: .env, or ASP.NET but not example.net."""
    offset, start = int64(scanned.word_offsets[at(word)]), scanned.word_starts[at(word)]
    if not _is_spaced(entries, scanned, word) or is_digit(scanned.letters[at(start)]):
        return False
    before = BLANK if opens_text else int64(scanned.characters[at(offset - 2)])
    if before <= BLANK or before in (0x22, 0x28, 0x2F, 0x201C):
        return True
    named = _size(scanned, word) == len(_NET) and _is_capital(entries, scanned, offset)
    for index in range(len(_NET) if named else 0):
        named &= scanned.letters[at(start + index)] == _NET[index]
    return named


@step
def _is_emoji(character: int) -> bool:
    if character >= 0x1F000:
        return character <= 0x1FAFF and not 0x1F3FB <= character <= 0x1F3FF  # Skin tones.
    return (
        0x2600 <= character <= 0x27BF
        or 0x23E9 <= character <= 0x23FA
        or 0x2B05 <= character <= 0x2B07
        or character in (0x231A, 0x231B, 0x2328, 0x25B6, 0x25C0, 0x2B1B, 0x2B1C, 0x2B50, 0x2B55)
    )


@step
def _next_mark(entries: UInt32s, characters: UInt32s, offset: int, limit: int) -> int:
    """Skip small letters and spaces, which start nothing."""
    while offset < limit:
        character = int64(characters[at(offset)])
        entry = entry_of(entries, character)
        sign = (entry == BLANK) & (character != BLANK)
        if sign | (entry & (CAPITAL | VANISHES) != 0) | (at(character - 0x30) < at(10)):
            break
        offset += 1
    return offset


@fixed_kernel
def _find(table: Alphabet, scanned: Scan, spans: Int64s, cuts: Int64s) -> int:
    entries, characters, offsets = table.entries, scanned.characters, scanned.word_offsets
    count = int64(0)
    for text in range(len(scanned.text_words) - 1):
        first, stop = scanned.text_words[text], scanned.text_words[text + 1]
        opening, limit = scanned.text_characters[text], scanned.text_characters[text + 1] - 1
        shouted, earlier, offset = _is_shouted(entries, scanned, text), count, opening
        word = seen = chained = grouped = first - 1
        while True:
            offset = _next_mark(entries, characters, offset, limit)
            if offset >= limit:
                break
            while word + 1 < stop and offsets[at(word + 1)] <= offset:
                word += 1
            if word > seen and _is_spaced(entries, scanned, word):
                seen, start, end = word, int64(offsets[at(word)]), _end(entries, scanned, word)
                numeric = is_digit(scanned.letters[at(word_end(scanned, word) - 1)])
                if numeric and word > grouped:
                    grouped, joined = _number_end(entries, scanned, word, stop)
                    if joined:
                        number_end = _end(entries, scanned, grouped)
                        count = _add(spans, count, _JOINED, word, grouped, start, number_end)
                if word > chained:
                    count, chained = _chain(table, scanned, word, end, stop, spans, count)
                signs = 0 if numeric else _signs(entries, scanned, end)
                if offset < end:
                    count = _parts(entries, scanned, word, end, cuts, spans, count)
                    initial = end - start == 1 and (signs > 0 or chained > word)  # C++, U.S.
                    if not (shouted or initial) and _stands_out(entries, scanned, word, first, end):
                        count = _add(spans, count, _CAPS, word, word, start, end)
                if signs:
                    count = _add(spans, count, _SIGN, word, word, start, end + signs)
                offset = max(offset, end + signs)
                continue
            character, following, end = int64(characters[at(offset)]), word + 1, offset + 1
            if character == _DOT and following < stop and offsets[at(following)] == end:
                if _owns_dot(entries, scanned, following, offset == opening):
                    name_end = _end(entries, scanned, following)
                    count = _add(spans, count, _SIGN, following, following, offset, name_end)
            elif _is_emoji(character) and entry_of(entries, character) == BLANK:
                end += _FLAG_A <= character <= _FLAG_Z and _FLAG_A <= characters[at(end)] <= _FLAG_Z
                count = _add(spans, count, _SIGN, following, following, offset, end)
            offset = end
        for row in range(earlier, min(count, len(spans))):
            spans[row, TEXT] = text
    return count

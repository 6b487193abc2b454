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

from trigram_index.base.types import Int64s
from trigram_index.text.extra_spans import END, KIND, START, extra_spans
from trigram_index.text.scan import Scan, decoded, scan_briefly
from trigram_index.text.stop_words import stop_word_languages, stop_words
from trigram_index.text.words import words_in

KINDS = ["sign", "joined", "piece", "part", "caps"]
SIGN, JOINED, PIECE, PART, CAPS = KINDS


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

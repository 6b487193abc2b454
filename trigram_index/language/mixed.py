"""The main language of a mixed text: the one that most of the writer's prose is in."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from trigram_index.base.types import Bools, Int64s
from trigram_index.language.prose import prose_mask
from trigram_index.text.alphabet import CHARACTERS, KIND_MASK, KIND_SHIFT, SEPARATOR, alphabet
from trigram_index.text.scan import Scan, scan

# How many Latin letters a character is worth, from each code point on: Hebrew and Arabic omit
# vowels, Ethiopic and Hangul write syllables, and Chinese writes more still.
_WORTH = {0: 1.0, 0x590: 1.25, 0x900: 1.0, 0x1200: 1.7, 0x1780: 1.0, 0x3000: 3.0, 0xAC00: 2.3}
_RANGE_STARTS, _RANGE_WORTH = np.array(list(_WORTH)), np.array(list(_WORTH.values()))
# With fewer letters of prose, what was pasted is all there is to go by.
_FEWEST_LETTERS = 16
# A long text is judged by so many evenly spaced pieces, of so many characters.
_PIECES, _PIECE = 40, 1500
LONGEST_WHOLE = _PIECES * _PIECE
LONGEST_EXCERPT = LONGEST_WHOLE + _PIECES

# Gives the rows of `sentences.find_foreign`, for a scan and the number of each text's language.
FindForeign = Callable[[Scan, list[int]], Int64s]


def excerpt(text: str) -> str:
    """As much of a text as its main language needs: all of it, unless it is long."""
    if len(text) <= LONGEST_WHOLE:
        return text
    pieces = []
    for start in np.linspace(0, len(text) - _PIECE, _PIECES, dtype=int).tolist():
        # A line's start shows whether it is quoted, so a piece begins with one if it can.
        line = text.find("\n", start, start + _PIECE // 2) + 1 if start else 0
        pieces.append(text[line or start : start + _PIECE])
    return "\n".join(pieces)


def main_part(text: str, language: int, find_foreign: FindForeign) -> str:
    """The prose in a text's main language, with the rest blanked out.

    `language` is a first guess. It is compared with the commonest language among the sentences
    that are foreign to it. A sentence that could be in either counts for both.
    """
    scanned = scan([text])
    characters = scanned.characters[: len(text)]
    kinds = alphabet().entries[np.minimum(characters, CHARACTERS - 1)] >> KIND_SHIFT & KIND_MASK
    is_letter = (kinds != SEPARATOR) & (characters > ord("9"))
    weights = _RANGE_WORTH[np.searchsorted(_RANGE_STARTS, characters, "right") - 1] * is_letter
    prose = prose_mask(text)
    if weights[prose].sum() < _FEWEST_LETTERS:
        prose[:] = True
    weights *= prose
    offsets = np.append(scanned.word_offsets[: scanned.text_words[1]], len(text))

    def split(guess: int) -> tuple[Bools, Counter[int]]:
        """The prose that may be in a language, and the letters in each other language."""
        kept, others = prose.copy(), Counter[int]()
        for _, first, stop, other in find_foreign(scanned, [guess]).tolist():
            span = slice(offsets[first], offsets[stop])
            kept[span] = False
            others[other] += int(weights[span].sum())
        return kept, others

    kept, others = split(language)
    if others:
        rival, _ = split(others.most_common(1)[0][0])
        if weights[rival].sum() > weights[kept].sum():
            kept = rival
    blanked = np.where(kept, characters, ord(" ")).astype("<u4")
    return " ".join(blanked.tobytes().decode("utf-32-le", "surrogatepass").split())

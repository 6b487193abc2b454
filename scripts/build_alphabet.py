"""Build the shipped alphabet from Python's Unicode database (15.1, in Python 3.13).

Indexes, rules and models hold folded words, so a change here needs new format versions.
"""

import unicodedata

import numpy as np

from trigram_index.text import alphabet as a


def characters(*ranges: tuple[int, int]) -> set[str]:
    return {chr(code) for first, last in ranges for code in range(first, last + 1)}


# Marks that readers leave out freely: Latin, Greek and Cyrillic accents, Hebrew, Arabic and
# Syriac vowel points, and the Devanagari nukta. Indic vowel signs are letters.
ACCENTS = {
    mark
    for mark in characters(
        (0x300, 0x7FF), (0x8D3, 0x8FF), (0x93C, 0x93C), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF),
        (0x20D0, 0x20FF), (0xFB1E, 0xFB1E), (0xFE20, 0xFE2F),
    )
    if unicodedata.category(mark) in ("Mn", "Me")
} - characters((0x7A6, 0x7B0))  # fmt: skip
# Besides format characters: the Arabic tatweel, and variation selectors.
INVISIBLE = characters((0x640, 0x640), (0x180B, 0x180F), (0xFE00, 0xFE0F))
APOSTROPHES = characters((0x2B9, 0x2BF), (0x2C8, 0x2C8), (0xA78B, 0xA78C))
# Thai, Lao, Myanmar, Khmer, Hangul, kana, Han and Yi. Hangul has spaces, but glues particles on.
UNSPACED = characters(
    (0xE00, 0xEFF), (0x1000, 0x109F), (0x1100, 0x11FF), (0x1780, 0x17FF), (0x3005, 0x9FFF),
    (0xA000, 0xA4CF), (0xAC00, 0xD7FF), (0xF900, 0xFAFF), (0x1B000, 0x1B16F), (0x20000, 0x3FFFF),
)  # fmt: skip
# Folds that Unicode's decompositions lack.
FOLDS = {
    "ß": "ss", "æ": "ae", "œ": "oe", "þ": "th",
    **dict(zip("łøđðħıŧŋəǝɛɔɓɗƙƴƒɖ", "loddhitneeeobdkyfd", strict=True)),
    **dict(zip("ةىیکٱ", "هييكا", strict=True)),
}  # fmt: skip
# These decompose, but their readers count them as letters of their own.
OWN_LETTERS = "йїўѓќ"


def is_letter(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN" and character not in APOSTROPHES


def fold(letter: str) -> str:
    if letter in OWN_LETTERS:
        return letter
    bare = "".join(part for part in unicodedata.normalize("NFD", letter) if part not in ACCENTS)
    bare = unicodedata.normalize("NFC", bare) or letter
    return FOLDS.get(bare, bare)


def spell(character: str) -> str:
    """A character's lower-case letters."""
    if character.isdecimal():
        return str(unicodedata.decimal(character))
    if character in "ßẞ":
        return "ß"
    plain = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", character).casefold())
    return (
        "".join(part for part in plain if part not in ACCENTS | INVISIBLE) if plain[1:] else plain
    )


def entry(letter: int, folded: str) -> int:
    known = folded.isascii()
    symbol = a.SYMBOL_NAMES.index(folded) if known else 1 + ord(folded) % (a.SYMBOLS - 1)
    kind = a.UNSPACED if folded in UNSPACED else a.SPACED
    return letter | symbol << a.SYMBOL_SHIFT | kind << a.KIND_SHIFT


def compositions() -> dict[tuple[str, str], str]:
    """Each letter and mark that compose, whatever order several marks come in."""
    composed = {}
    for composite in map(chr, range(a.CHARACTERS)):
        parts = unicodedata.normalize("NFD", composite)
        if len(parts) > 1 and is_letter(composite) and spell(composite) == composite:
            for last in range(1, len(parts)):
                base = unicodedata.normalize("NFC", parts[:last] + parts[last + 1 :])
                if len(base) == 1 and unicodedata.normalize("NFC", base + parts[last]) == composite:
                    composed[base, parts[last]] = composite
    return composed


def build() -> a.Alphabet:
    composed = compositions()
    marks = {mark for _, mark in composed}
    entries = np.full(a.CHARACTERS, a.BLANK, np.uint32)
    folds = np.zeros(a.CHARACTERS, np.uint32)
    folds[a.BLANK] = a.BLANK
    expansions = []
    for code, character in enumerate(map(chr, range(a.CHARACTERS))):
        if character in INVISIBLE or unicodedata.category(character) == "Cf":
            entries[code] = a.VANISHES
            continue
        letters = spell(character)
        if not (is_letter(character) and letters and all(map(is_letter, letters))):
            continue
        flags = a.COMBINES * (letters in marks) | a.CAPITAL * character.istitle()
        if letters in ACCENTS:
            entries[code] = ord(letters) | a.VANISHES | flags
            continue
        row = []
        for letter in letters:
            for offset, folded in enumerate(fold(letter)):
                stored = a.FILLERS + ord(folded) if offset else ord(letter)
                folds[stored] = ord(folded)
                row.append(entry(stored, folded))
        if len(row) == 1:
            entries[code] = row[0] | flags
        elif len(row) <= a.LONGEST_EXPANSION:
            entries[code] = len(expansions) | a.EXPANDS | flags
            expansions.append(row + [0] * (a.LONGEST_EXPANSION - len(row)))
    pairs = sorted(
        (ord(base) * a.CHARACTERS + ord(mark), entries[ord(composite)])
        for (base, mark), composite in composed.items()
        if not entries[ord(composite)] & a.EXPANDS
    )
    keys, composites = zip(*pairs, strict=True)
    rows = np.array(expansions, np.uint32)
    return a.Alphabet(entries, folds, rows, np.array(keys, np.int64), np.array(composites))


if __name__ == "__main__":
    a.PATH.write_bytes(a.FORMAT.pack({"unicode": unicodedata.unidata_version}, build()._asdict()))

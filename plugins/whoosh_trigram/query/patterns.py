"""The words that a folded word, a wildcard or a fuzzy word stands for."""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.engine.budget import hold
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.snapshot import FieldTerms
from trigram_index.engine.term_sets import TermSet
from trigram_index.engine.word_trigrams import Wanted
from whoosh_trigram.analysis.variants import is_word

_PIECE = re.compile(r"\[[^\]]+\]|.")


@dataclass(frozen=True)
class Slot:
    """One place in a phrase: a folded word, a pattern with wildcards, or a fuzzy word."""

    text: str
    wild: bool = False
    edits: int = 0
    fixed: int = 0  # how many first letters a fuzzy word must have as they are
    after: int = 1  # positions from the slot before
    spelt: str = ""  # as it was typed, if that is known
    sign: bool = False  # whether it is such as `c++`

    def __str__(self) -> str:
        return f"{self.text}~{self.edits}" if self.edits else self.text

    @property
    def key_range(self) -> tuple[bytes, bytes]:
        """Where in a lexicon the words of a pattern lie."""
        prefix = self.text[: self.fixed] if self.edits else re.split(r"[*?\[]", self.text)[0]
        return prefix.encode(), prefix.encode() + b"\xff"


def selected(lexicons: FieldTerms, slot: Slot) -> TermSet:
    """The words that a pattern or a fuzzy word stands for."""
    wanted = Wanted.near(slot.text, slot.edits) if slot.edits else Wanted.by_pattern(slot.text)
    found = lexicons.select(*slot.key_range, lambda terms: _matching_terms(terms, slot), wanted)
    hold(len(found.table))
    return found


def _matching_terms(terms: Terms, slot: Slot) -> Int64s:
    """The rows of the words that a pattern stands for, among some terms in its `key_range`."""
    rows = np.flatnonzero(np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants])
    if slot.edits or slot.text.encode() == slot.key_range[0] + b"*":
        return rows
    return rows[_matching_lines(split_keys(terms.keys.take(rows))[1].text(), slot)]


def _matching_lines(lines: str, slot: Slot) -> list[int]:
    """Which words, each on a line that ends with a line break, a pattern stands for."""
    text, numbers, number, counted = f"\n{lines}", [], 0, 0
    for found in _expression(slot).finditer(text):
        number += text.count("\n", counted, found.start())
        counted = found.start()
        numbers.append(number)
    return numbers


@lru_cache(maxsize=256)
def _expression(slot: Slot) -> re.Pattern[str]:
    if not slot.wild:
        return re.compile(f"\n{re.escape(slot.text)}(?=\n)")
    first, *rest = (
        "".join(map(_translated, _PIECE.findall(part))) for part in slot.text.split("*")
    )
    # Each middle part takes its first place and keeps it, or many stars would take for ever.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(f"\n{first}{middle}{f'.*{rest[-1]}' if rest else ''}(?=\n)")


def _translated(piece: str) -> str:
    if len(piece) > 1:
        return f"[{re.escape(piece[1:-1])}]"
    return "." if piece == "?" else re.escape(piece)

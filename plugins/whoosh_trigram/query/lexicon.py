"""The terms of a segment that a wildcard or a fuzzy word stands for."""

import re
from functools import lru_cache

import numpy as np

from trigram_index.base.types import Array
from whoosh_trigram.query.queries import Slot
from whoosh_trigram.w3.postings import Slices
from whoosh_trigram.w3.reading import SegmentArrays

_PIECE = re.compile(r"\[[^\]]+\]|.")


def term_numbers(segment: SegmentArrays, field: str, slot: Slot) -> Array:
    table = segment.table
    if not slot.wild and not slot.edits:
        numbers = table.find(field, Slices.of([slot.text.encode()]))
        return numbers[numbers >= 0]
    prefix = slot.text[: slot.fixed] if slot.edits else re.split(r"[*?\[]", slot.text)[0]
    numbers = table.starting(field, prefix.encode())
    if slot.text == f"{prefix}*" or not len(numbers):
        return numbers
    segment.spend(0)
    terms = table.terms(numbers)
    if slot.edits:  # A letter has at most four bytes.
        near = np.abs(terms.ends - terms.starts - len(slot.text.encode())) <= 4 * slot.edits
        numbers, terms = numbers[near], terms.take(near)
    return numbers[matching_lines(terms.packed(b"\n").decode(), slot)]


def matching_lines(lines: str, slot: Slot) -> list[int]:
    """Which words, each on a line that ends with a line break, a slot stands for."""
    if slot.edits:
        from rapidfuzz import distance, process

        words = lines.split("\n")[:-1]
        close = process.extract(
            slot.text, words, scorer=distance.OSA.distance, score_cutoff=slot.edits, limit=None
        )
        return sorted(
            number for word, _, number in close if word.startswith(slot.text[: slot.fixed])
        )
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

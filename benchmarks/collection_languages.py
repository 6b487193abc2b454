"""What correcting unsure languages from the collection gains, and what it costs a rare language."""

import random
from collections.abc import Iterator
from pathlib import Path

import trigram_index as ti
from benchmarks.common import records, table
from trigram_index.language.identifier import corrected_languages

_DRAWS = 10

Labelled = list[tuple[str, str]]


def before_and_after(collection: Labelled) -> tuple[list[str], list[str]]:
    identifier, texts = ti.TableIdentifier(), [text for text, _ in collection]
    first = [one.language for one in identifier.detect_many(texts)]
    return first, corrected_languages(texts, identifier, first, [False] * len(texts))


def mistakes(collection: Labelled, answers: list[str], only: str | None = None) -> int:
    pairs = zip(collection, answers, strict=True)
    return sum(answer != true for (_, true), answer in pairs if only in (None, true))


def whole(name: str, collection: Labelled) -> list[object]:
    present = {language for _, language in collection} | {"und"}
    answers = before_and_after(collection)
    wrong = [mistakes(collection, one) for one in answers]
    return [name, len(collection), *wrong, *(len(set(one) - present) for one in answers)]


def rare(collection: Labelled, size: int) -> Iterator[tuple[int, int]]:
    """The right answers before and after, for each draw of a few texts of one language."""
    for language in sorted({language for _, language in collection}):
        own = [one for one in collection if one[1] == language]
        others = [one for one in collection if one[1] != language]
        for seed in range(_DRAWS):
            drawn = others + random.Random(seed).sample(own, size)
            first, last = (size - mistakes(drawn, one, language) for one in before_and_after(drawn))
            yield first, last


def run(data: Path) -> None:
    def labelled(pattern: str) -> Labelled:
        return [(one["text"], one["language"]) for one in records(data, pattern)]

    intents = labelled("intents/*")
    header = ["Collection", "Texts", "Mistakes", "After", "Absent languages listed", "After"]
    rows = [whole("intents", intents), whole("sib200", labelled("sib200/*.test"))]
    table("Languages, one text at a time and after the collection", header, rows)
    rows = []
    for size in 1, 5, 10:
        first, last = zip(*rare(intents, size), strict=True)
        lost = [before - after for before, after in zip(first, last, strict=True)]
        vanished = sum(before > 0 == after for before, after in zip(first, last, strict=True))
        rows.append([size, size * len(first), sum(first), sum(last), max(lost), vanished])
    header = [
        "Texts",
        "In all draws",
        "Right",
        "After",
        "Most lost in a draw",
        "Draws that lose all",
    ]
    table("One language of intents cut down to a few texts", header, rows)

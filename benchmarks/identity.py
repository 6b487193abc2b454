"""How often an edit is known for the same document, and how often another text is taken for one."""

import random
from itertools import pairwise
from pathlib import Path
from statistics import mean

from benchmarks.common import records, table, text_of
from whoosh_trigram.collection.similarity import (
    NEARLY_THE_SAME,
    are_related,
    file_sketch,
    similarities,
    sketch,
)


def edited(text: str, share: float) -> str:
    words, draw = text.split(), random.Random(text)
    for place in draw.sample(range(len(words)), max(1, int(share * len(words)))):
        words[place] = f"new{draw.randrange(1000)}"
    return " ".join(words)


def related(first: str, second: str) -> bool:
    return are_related(file_sketch([first]), file_sketch([second]))


def near(first: str, second: str) -> bool:
    return bool(similarities(sketch(first), sketch(second)[None])[0] >= NEARLY_THE_SAME)


def run(data: Path) -> None:
    rows = []
    for name in "news4", "sib200", "intents", "manuals":
        texts = list(map(text_of, records(data, f"{name}/*.train")))
        row: list[object] = [name]
        for test, share in (related, 0.3), (near, 0.1):
            row.append(100.0 * mean(test(text, edited(text, share)) for text in texts))
            row.append(100.0 * mean(test(*pair) for pair in pairwise(texts)))
        rows.append(row)
    header = "Texts", "Related: 30% new words", "The next text", "Near: 10% new", "The next text"
    table("Versions of one document, %", header, rows)

"""How often an edit is known for the same document, and how often another text is taken for one.

Also what it costs to find that a file has only grown.
"""

import csv
import io
import os
import random
import tempfile
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mean, median

import whoosh_trigram as wt
from benchmarks.common import mixed_records, records, seconds, table, text_of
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


def csv_rows(rows: Iterable[Sequence[str]]) -> str:
    csv.writer(out := io.StringIO()).writerows(rows)
    return out.getvalue()


def message(number: int, text: str) -> str:
    return (
        f"From ana@example.org Fri Jan  1 00:00:00 2027\nFrom: ana@example.org\nSubject: {number}\n"
        f"Message-ID: <{number}@example.org>\nContent-Type: text/plain; charset=utf-8\n\n{text}\n\n"
    )


def appending(data: Path, rows: int = 100_000, messages: int = 10_000) -> None:
    found = list(mixed_records(records(data, "masakhanews/en"), rows, 3))
    cells = [("text", "category"), *((one["text"], one["answer"]) for one in found)]
    mailbox = "".join(message(n, one["text"]) for n, one in enumerate(found[:messages]))
    files = [
        ("A CSV, to load the kernels", "csv", csv_rows(cells[:100]), "More,news\n"),
        (f"A CSV of {rows:,} rows", "csv", csv_rows(cells), "More,news\n"),
        (f"A mailbox of {messages:,}", "mbox", mailbox, message(messages, "More")),
    ]
    header = "File", "Indexing it all, s", "With one more appended, s", "Share"
    table("A file that grows", header, [[name, *growing(*file)] for name, *file in files][1:])


def growing(extension: str, start: str, end: str) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        path, times = Path(folder, f"file.{extension}"), []
        for n, text in enumerate([start, end, end, end]):
            with path.open("a", encoding="utf-8", newline="") as file:
                file.write(text)
            os.utime(path, (1e9 + n, 1e9 + n))  # Each run has to give the rows a new date.
            times.append(seconds(lambda: wt.index_sources(Path(folder, "ix"), path), 1))
    return [times[0], again := median(times[1:]), again / times[0]]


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
    appending(data)

"""The results page, with all its facets, on a million short messages."""

import random
import statistics
import tempfile
import time
from pathlib import Path

import whoosh_trigram as wt
from benchmarks.common import records, table, write_records
from trigram_app.web.app import create_app

FILES, FILE_DOCUMENTS, WORDS, PEOPLE, QUERIES = 1000, 1000, 12, 20_000, 100


def run(data: Path) -> None:
    words = [word for one in records(data, "masakhanews/en") for word in one["text"].split()]
    with tempfile.TemporaryDirectory() as folder:
        build(Path(folder), words)
        measure(Path(folder) / "index", words)


def build(root: Path, words: list[str]) -> None:
    rng = random.Random(0)

    def person() -> str:
        number = int(PEOPLE ** rng.random())  # A few people write most of the mail.
        return f"Person {number} <p{number}@host{number % 300}.example>"

    def message() -> dict[str, str]:
        start = rng.randrange(len(words) - WORDS)
        return {
            "text": " ".join(words[start : start + WORDS]),
            "category": f"topic{rng.randrange(20)}",
            "date": f"{rng.randint(2005, 2024)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
            "from": person(),
            "to": person(),
        }

    for number in range(FILES):
        path = root / f"files/{number % 10}/{number % 200}/{number}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_records(path, [message() for _ in range(FILE_DOCUMENTS)])
    wt.index_sources(root / "index", [root / "files"])


def measure(index: Path, words: list[str]) -> None:
    rng, client, rows = random.Random(1), create_app(index).test_client(), []
    plain = [word for word in words if word.isalpha() and len(word) > 3]

    def milliseconds(arguments: dict[str, str]) -> float:
        start = time.perf_counter()
        assert client.get("/", query_string=arguments).status_code == 200
        return 1000 * (time.perf_counter() - start)

    rows.append(["The first page after opening", *[milliseconds({"q": ""})] * 2])
    for name, arguments in {
        "One word": lambda: {"q": rng.choice(plain)},
        "Two words": lambda: {"q": " ".join(rng.sample(plain, 2))},
        "A word, a year, newest first": lambda: {
            "q": rng.choice(plain), "date": str(rng.randint(2005, 2024)), "sort": "newest",
        },
        "`from:` a domain": lambda: {"q": f"from:host{rng.randrange(300)}.example"},
        "Every document": lambda: {"q": "*"},
        "Every document, newest first": lambda: {"q": "*", "sort": "newest"},
    }.items():  # fmt: skip
        times = [milliseconds(arguments()) for _ in range(QUERIES)]
        rows.append([name, statistics.median(times), max(times)])
    times = []
    for number in range(10):
        with wt.open_dir(index).writer() as writer:
            writer.add_document(id=f"new-{number}", body=rng.choice(plain))
        times.append(milliseconds({"q": rng.choice(plain)}))
    rows.append(["The first page after a commit", statistics.median(times), max(times)])
    table("The page on a million documents", ["Query", "Median, ms", "Worst, ms"], rows)

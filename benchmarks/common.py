"""The data, the clock and the tables that the benchmarks share."""

import gc
import gzip
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

EU = "bg cs da de el en es et fi fr ga hr hu it lt lv mt nl pl pt ro sk sl sv".split()  # noqa: SIM905
SENTENCES_IN_A_PAGE = 15


def lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().rstrip("\n").split("\n")


def by_language(data: Path, name: str) -> dict[str, list[str]]:
    paths = sorted((data / "language" / "test" / name).glob("*.txt.gz"))
    return {path.name.split(".")[0]: lines(path) for path in paths}


def pages(sentences: Sequence[str]) -> list[str]:
    starts = range(0, len(sentences) - SENTENCES_IN_A_PAGE + 1, SENTENCES_IN_A_PAGE)
    return [" ".join(sentences[start : start + SENTENCES_IN_A_PAGE]) for start in starts]


def eu_sentences(data: Path) -> dict[str, list[str]]:
    """Lingua's sets lack Maltese."""
    found = {"mt": by_language(data, "flores")["mt"], **by_language(data, "lingua-sentences")}
    return {language: found[language] for language in EU}


def eu_records(data: Path) -> list[dict[str, Any]]:
    return [
        {"id": f"{code}-{number}", "text": page, "language": code, "category": ""}
        for code, own in eu_sentences(data).items()
        for number, page in enumerate(pages(own))
    ]


def unlabelled(found: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"id": str(number), "text": text_of(record)} for number, record in enumerate(found)]


def records(data: Path, pattern: str) -> list[dict[str, Any]]:
    paths = sorted((data / "categories").glob(f"{pattern}.jsonl.gz"))
    return [json.loads(line) for path in paths for line in lines(path)]


def text_of(record: dict[str, Any]) -> str:
    return f"{record.get('title') or ''}\n{record['text']}"


def mixed_records(
    found: Sequence[dict[str, Any]], count: int, length: int = SENTENCES_IN_A_PAGE
) -> Iterator[dict[str, Any]]:
    """New pages, each a seeded mix of the sentences of one language and category."""
    pools: dict[tuple[str, str], list[str]] = {}
    for record in found:
        sentences = re.split(r"(?<=[.!?።])\s+", record["text"])
        pools.setdefault((record["language"], record["category"]), []).extend(sentences)
    draw = random.Random(count)
    for number, record in enumerate(draw.choices(found, k=count)):
        pool = pools[record["language"], record["category"]]
        text = " ".join(draw.choices(pool, k=length))
        yield {"id": str(number), "text": text, "answer": record["category"]}


def write_records(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return path


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


class Process(NamedTuple):
    seconds: float
    megabytes: float
    output: str


# Linux hands a child its parent's peak memory, so a small process in between does the counting.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


def python(*arguments: object) -> Process:
    """Run a new Python process, and measure its time and its peak memory."""
    line = [sys.executable, "-c", _METER, sys.executable, *map(str, arguments)]
    root = Path(__file__).parent.parent
    environment = {**os.environ, "PYTHONPATH": f"{root}{os.pathsep}{root / 'plugins'}"}
    done = subprocess.run(line, stdout=subprocess.PIPE, text=True, check=True, env=environment)
    output, _, last = done.stdout.rstrip("\n").rpartition("\n")
    return Process(*map(float, last.split()), output)


def command(*arguments: object) -> Process:
    return python("-m", "trigram_app", *arguments)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print it as Markdown."""
    print(f"\n### {title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(_cell, row)), "|", flush=True)


def _cell(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    return (
        f"{value:,.0f}"
        if abs(value) >= 1000
        else f"{value:.1f}"
        if abs(value) >= 10
        else f"{value:.2f}"
    )


BESIDE = ["", "Median", "Worst", "The peer's median", "Worst", "Speed, as a multiple"]


def beside(name: str, ours: Sequence[float], theirs: Sequence[float]) -> list[object]:
    """A row under `BESIDE`, for two lists of times."""
    middles = statistics.median(ours), statistics.median(theirs)
    return [name, middles[0], max(ours), middles[1], max(theirs), middles[1] / middles[0]]


def in_turns(*works: Callable[[], object], runs: int = 3, unit: float = 1) -> list[list[float]]:
    """The times of each work, so that a slow spell of the machine falls on all alike."""

    def timed(work: Callable[[], object]) -> float:
        gc.collect()  # Or one work would pay for collecting what the others left.
        return unit * seconds(work, 1)

    rounds = [list(map(timed, works)) for _ in range(runs)]
    return [list(times) for times in zip(*rounds, strict=True)]

"""Size, indexing and search on one core, beside tantivy and stock Whoosh, with text stored."""

import os
import random
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from whoosh import qparser, sorting

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks import engines
from benchmarks.common import eu_records, mixed_records, records, seconds, table, unlabelled

SHORT_DOCUMENTS, EU_DOCUMENTS, QUERIES, WARM_UP = 500_000, 100_000, 300, 20
TAGS = ["language", "category"]
# A rare word is in at most this many of the pages that the documents are mixed from.
RAREST = 1

Search = Callable[..., object]


def queries(found: list[dict], seed: int, count: int = QUERIES + WARM_UP) -> dict[str, list[str]]:
    """Words from the documents, as often as they are used there, and phrases with a stop word.

    No query comes twice, so no cache can answer.
    """
    draw, made = random.Random(seed), {"A word": {}, "Two words": {}, "A phrase": {}, "Facets": {}}
    for _ in range(50 * count):
        if min(map(len, made.values())) >= count:
            break
        text = draw.choice(found)["text"]
        stop_words = ti.stop_words(ti.detect(text).language)
        words = re.findall(r"[^\W\d_]+", text.lower())
        content = [word for word in words if word not in stop_words and len(word) > 3]
        around = [
            n
            for n in range(1, len(words) - 1)
            if words[n] in stop_words and words[n + 1] in content
        ]
        if len(content) > 1 and around:
            middle, word = draw.choice(around), draw.choice(content)
            if word not in made["A word"] and word not in made["Facets"]:
                made[draw.choice(["A word", "Facets"])][word] = None
            made["Two words"][" ".join(draw.sample(content, 2))] = None
            made["A phrase"]['"' + " ".join(words[middle - 1 : middle + 2]) + '"'] = None
    return {kind: list(texts)[:count] for kind, texts in made.items()}


def whoosh_search(ix, parser) -> Search:
    searcher = ix.searcher()

    def search(text: str, facets: bool = False) -> object:
        options = {"groupedby": list(TAGS), "maptype": sorting.Count} if facets else {}
        results = searcher.search(parser.parse(text), **options)
        groups = list(map(results.groups, TAGS)) if facets else None
        return len(results), [hit["id"] for hit in results], groups

    return search


def tantivy_search(ix) -> Search:
    searcher = ix.searcher()
    aggregations = {name: {"terms": {"field": name, "size": 1000}} for name in TAGS}

    def search(text: str, facets: bool = False) -> object:
        parsed = ix.parse_query(text, ["text"], conjunction_by_default=True)
        results = searcher.search(parsed, 10, count=True)
        groups = searcher.aggregate(parsed, aggregations) if facets else None
        return results.count, [searcher.doc(address)["id"] for _, address in results.hits], groups

    return search


def timed(tools: dict[str, Search], texts: list[str], facets: bool = False) -> list[list[float]]:
    """Each tool's milliseconds for each query, asked once. The tools take turns."""
    times = [[] for _ in tools]
    for text in texts:
        for taken, search in zip(times, tools.values(), strict=True):
            started = time.perf_counter()
            search(text, facets)
            taken.append(1000 * (time.perf_counter() - started))
    return [taken[WARM_UP:] for taken in times]


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def _indexing(data: Path, name: str, found: list[dict], root: Path) -> list[object]:
    """It leaves the indexes in `root`, as ``ours-0`` and ``tantivy-0``."""
    ways = {"ours": lambda to: engines.plugin(to, found, data)}
    ways["tantivy"] = lambda to: engines.with_tantivy(to, found)
    times = {tool: [] for tool in ways}
    for run in range(2):
        for tool, way in ways.items():
            times[tool].append(seconds(lambda way=way, to=root / f"{tool}-{run}": way(to), 1))
    ours, theirs = map(min, times.values())
    size, their_size = (megabytes(root / f"{tool}-0") for tool in ways)
    return [name, ours, theirs, theirs / ours, size, their_size, size / their_size]


def _with_tags(ix, found: list[dict]) -> list[dict]:
    with ix.searcher() as searcher:
        tags = {row["id"]: row for row in wt.export(searcher)}
    return [
        {**one, "language": tags[one["id"]]["language"], "category": tags[one["id"]]["categories"]}
        for one in found
    ]


def _row(name: str, ours: list[float], theirs: list[float]) -> list[object]:
    row = [name]
    for summary in (statistics.median, statistics.mean):
        row += [f"{summary(ours):.3f}", f"{summary(theirs):.3f}", summary(theirs) / summary(ours)]
    return [*row, max(ours), max(theirs)]


def _short_searches(found: list[dict], root: Path) -> list[list[object]]:
    ix = wt.open_dir(root / "ours-0")
    tools = {
        "ours": whoosh_search(ix, wt.QueryParser("text", ix)),
        "tantivy": tantivy_search(engines.with_tantivy(root / "t", _with_tags(ix, found), True)),
    }
    asked = queries(found, 0).items()
    return [_row(kind, *timed(tools, texts, kind == "Facets")) for kind, texts in asked]


def _rare_searches(pool: list[dict], found: list[dict], root: Path) -> list[list[object]]:
    pages = Counter(word for one in pool for word in set(re.findall(r"[^\W\d_]{5,}", one["text"])))
    rare = sorted(word for word, count in pages.items() if count <= RAREST)
    ix, stock = wt.open_dir(root / "ours-0"), engines.stock(root / "stock", found)
    tools = {
        "ours": whoosh_search(ix, wt.QueryParser("text", ix)),
        "stock Whoosh": whoosh_search(stock, qparser.QueryParser("text", stock.schema)),
        "tantivy": tantivy_search(engines.with_tantivy(root / "t", found)),
    }
    ours, *others = timed(tools, random.Random(0).sample(rare, QUERIES + WARM_UP))
    peers = zip(list(tools)[1:], others, strict=True)
    return [
        _row(f"A rare word in 24 languages, beside {name}", ours, times) for name, times in peers
    ]


def run(data: Path) -> None:
    os.sched_setaffinity(0, {min(cores := os.sched_getaffinity(0))})
    news, eu = records(data, "masakhanews/*"), eu_records(data)
    english = [one for one in news if one["language"] == "en"]
    collections = {
        "500,000 short documents": lambda: mixed_records(english, SHORT_DOCUMENTS, 3),
        "masakhanews": lambda: news,
        "100,000 in 24 languages": lambda: mixed_records(eu, EU_DOCUMENTS, 5),
    }
    indexing, searching = [], []
    for number, (name, make) in enumerate(collections.items()):
        found = unlabelled(make())
        with tempfile.TemporaryDirectory() as folder:
            engines.plugin(Path(folder) / "warm", found[:100], data)
            indexing.append(_indexing(data, name, found, Path(folder)))
            if number == 0:
                searching += _short_searches(found, Path(folder))
            elif number == 2:
                searching += _rare_searches(eu, found, Path(folder))
    os.sched_setaffinity(0, cores)
    header = ["Collection", "Ours, s", "tantivy, s", "Speed", "Ours, MB", "tantivy, MB", "Size"]
    table("Indexing", header, indexing)
    header = ["Query", "Median: ours", "peer", "speed", "Mean: ours", "peer", "speed"]
    table("Searching, ms", [*header, "Worst: ours", "peer"], searching)

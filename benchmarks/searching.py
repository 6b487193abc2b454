"""Top 10 on 100,000 documents, beside stock Whoosh, tantivy and SQLite FTS5."""

import random
import re
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from whoosh import qparser, sorting

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks import engines
from benchmarks.common import eu_records, mixed_records, records, seconds, table, unlabelled

DOCUMENTS, SENTENCES, QUERIES = 100_000, 5, 100
FACETS = {"groupedby": ["language", "category"], "maptype": sorting.Count}


def queries(found: list[dict]) -> dict[str, list[str]]:
    """Words from the documents, as often as they are used there, and phrases with a stop word."""
    draw, made = random.Random(0), {"One word": [], "Two words": [], "Phrase": []}
    while len(made["Phrase"]) < QUERIES:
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
            middle = draw.choice(around)
            made["One word"].append(draw.choice(content))
            made["Two words"].append(" ".join(draw.sample(content, 2)))
            made["Phrase"].append('"' + " ".join(words[middle - 1 : middle + 2]) + '"')
    return made


def _whoosh(ix, parser) -> Callable[..., object]:
    searcher = ix.searcher()

    def search(text: str, **options: object) -> object:
        results = searcher.search(parser.parse(text), **options)
        return [hit["id"] for hit in results], list(
            map(results.groups, options.get("groupedby", ()))
        )

    return search


def searches(data: Path, found: list[dict], root: Path) -> dict[str, Callable[..., object]]:
    ours = engines.plugin(root / "plugin", found, data)
    with ours.searcher() as searcher:
        tagged = [
            {**record, "language": row["language"], "category": "".join(row["categories"][:1])}
            for record, row in zip(found, wt.export(searcher), strict=True)
        ]
    stock = engines.stock(root / "stock", tagged, facets=True)
    rust, sqlite = (
        engines.with_tantivy(root / "rust", found),
        engines.with_fts5(root / "fts", found),
    )
    reader = rust.searcher()

    def with_tantivy(text: str) -> object:
        parsed = rust.parse_query(text, ["text"], conjunction_by_default=True)
        return [reader.doc(address)["id"] for _, address in reader.search(parsed, count=False).hits]

    best = "SELECT id FROM d WHERE d MATCH ? ORDER BY rank LIMIT 10"
    return {
        "Ours": _whoosh(ours, wt.QueryParser("text", ours)),
        "Stock Whoosh": _whoosh(stock, qparser.QueryParser("text", stock.schema)),
        "tantivy": with_tantivy,
        "SQLite FTS5": lambda text: sqlite.execute(best, [text]).fetchall(),
    }


def _milliseconds(search: Callable[..., object], texts: list[str], **options: object) -> float:
    return 1000 * statistics.median(seconds(partial(search, text, **options), 2) for text in texts)


def run(data: Path) -> None:
    rows = []
    for name, pool in ("1", records(data, "masakhanews/en")), ("24", eu_records(data)):
        found = unlabelled(mixed_records(pool, DOCUMENTS, SENTENCES))
        with tempfile.TemporaryDirectory() as root:
            tools, asked = searches(data, found, Path(root)), queries(found)
            for kind, texts in asked.items():
                rows.append([name, kind, *(_milliseconds(one, texts) for one in tools.values())])
            faceted = (
                _milliseconds(one, asked["One word"], **FACETS) for one in [*tools.values()][:2]
            )
            rows.append([name, "One word, both facets", *faceted, "", ""])
    table("Top 10, median ms", ["Languages", "Query", *tools], rows)

"""Indexing on one core, beside stock Whoosh, tantivy and SQLite FTS5."""

import tempfile
from functools import partial
from pathlib import Path

from benchmarks import engines
from benchmarks.common import (
    command,
    eu_records,
    records,
    seconds,
    table,
    unlabelled,
    write_records,
)


def _measured(data: Path, found: list[dict], root: Path) -> dict[str, tuple[float, float]]:
    """Each way's seconds, and its megabytes on disk."""
    given = [write_records(root / "records.jsonl", found), *engines.tagging_options(data, root)]
    ways = {
        "Stock Whoosh": partial(engines.stock, found=found),
        "`index`, the whole command": lambda ix: command("index", *given, "--index", ix, "-j", 1),
        "The plugin's writer": partial(engines.plugin, found=found, data=data),
        "Whoosh's plain writer": partial(
            engines.plugin, found=found, data=data, bulk=False, limitmb=512
        ),
        "tantivy": partial(engines.with_tantivy, found=found),
        "SQLite FTS5": partial(engines.with_fts5, found=found),
    }
    engines.plugin(root / "warm", found[:10], data)
    results = {}
    for number, (name, way) in enumerate(ways.items()):
        folders = (root / f"{number}-{run}" for run in range(3))
        taken = seconds(lambda way=way, own=folders: way(next(own)), 1 if "Whoosh" in name else 3)
        results[name] = taken, sum(path.stat().st_size for path in root.glob(f"{number}-0/*")) / 1e6
    return results


def run(data: Path) -> None:
    corpora = {"24 EU languages": eu_records(data), "masakhanews": records(data, "masakhanews/*")}
    for corpus, found in corpora.items():
        with tempfile.TemporaryDirectory() as root:
            results = _measured(data, unlabelled(found), Path(root))
        base, base_size = results["Stock Whoosh"]
        rows = [
            [name, taken, base / taken, size / base_size] for name, (taken, size) in results.items()
        ]
        header = ["Tool", "Seconds", "Times as fast as stock", "Times its size"]
        table(f"Indexing {corpus}: {len(found):,} documents", header, rows)

"""What users call, whole, beside tantivy in the same run, on 200,000 short documents."""

import json
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import tantivy

import whoosh_trigram as wt
from benchmarks import engines
from benchmarks.common import command, mixed_records, records, table, write_records
from trigram_index.text.stop_words import stop_words

DOCUMENTS, QUERIES = 200_000, 60


def milliseconds(search: Callable[[str], object], queries: Sequence[str]) -> list[float]:
    """Each query is new to the searcher. The first only loads the code."""
    times = []
    for text in queries:
        start = time.perf_counter()
        search(text)
        times.append(1000 * (time.perf_counter() - start))
    return times[1:]


def queries_of(texts: Sequence[str]) -> dict[str, list[str]]:
    """Words that stand together in some document, so each is as likely as it is common."""
    draw, stopped = random.Random(1), stop_words("en")
    plain = ([one for one in text.lower().split() if one.isalpha()] for text in texts)
    runs = [run for run in plain if sum(one not in stopped for one in run) > 10]

    def made(form: str, content: bool = True) -> list[str]:
        chosen = draw.sample(runs, min(QUERIES, len(runs)))
        return [
            form.format(*(w for w in run[2:] if not (content and w in stopped)), *run)
            for run in chosen
        ]

    def mixed(count: int) -> list[str]:
        return [
            " ".join(draw.choice(draw.choice(runs)) for _ in range(count)) for _ in range(QUERIES)
        ]

    return {
        "find, a word or two": made("{}")[::2] + made("{} {}")[::2],
        "find, ten words": mixed(10),
        "A word": made("{}"),
        "A phrase": made('"{} {}"', content=False),
        "a AND b": made("{} AND {}"),
        "a OR b OR c": made("{} OR {} OR {}"),
        "a NOT b": made("{} NOT {}"),
        "word AND category:x": made("{} AND category:politics"),
    }


def searches(folder: Path, peer: tantivy.Index, texts: Sequence[str], only: str) -> list[list]:
    ix, theirs, rows = wt.open_dir(folder), peer.searcher(), []
    ours, parser = ix.searcher(), wt.QueryParser("body", ix)

    def search(text: str, marks: bool = False, every: bool = True) -> object:
        q = peer.parse_query(text.replace("NOT ", "-"), ["text"], conjunction_by_default=every)
        hits = theirs.search(q, 10).hits
        if marks:
            cutter = tantivy.SnippetGenerator.create(theirs, q, peer.schema, "text")
            return [cutter.snippet_from_doc(theirs.doc(at)).highlighted() for _, at in hits]
        return hits

    for name, queries in queries_of(texts).items():
        if name.startswith("find"):
            own = milliseconds(lambda text: wt.find(ours, text), queries)
            other = milliseconds(lambda text: search(text, True, text.count(" ") < 2), queries)
        elif not only:
            own = milliseconds(lambda text: ours.search(parser.parse(text)).top_n, queries)
            other = milliseconds(search, queries)
        else:
            continue
        middles = statistics.median(own), statistics.median(other)
        cells = (f"{one:.2f}" for one in (middles[0], max(own), middles[1], max(other)))
        rows.append([name + only, *cells, f"{middles[1] / middles[0]:.2f}"])
    return rows


def run(data: Path) -> None:
    found = list(mixed_records(records(data, "masakhanews/en"), DOCUMENTS, 3))
    found = [{"id": one["id"], "text": one["text"], "category": one["answer"]} for one in found]
    rows = []
    for count, only in (DOCUMENTS, ""), (100, ", 100 documents"):
        with tempfile.TemporaryDirectory() as name:
            root = Path(name)
            file = write_records(root / "all.jsonl", found[:count])
            own = command("index", file, "--index", root / "ix", "-j", 1).seconds
            start = time.perf_counter()
            with open(file, encoding="utf-8") as lines:
                peer = engines.with_tantivy(root / "peer", map(json.loads, lines), facets=True)
            other = time.perf_counter() - start
            if not only:
                rows.append(
                    [
                        "The index command",
                        f"{1000 * own:.0f}",
                        "",
                        f"{1000 * other:.0f}",
                        "",
                        f"{other / own:.2f}",
                    ]
                )
            rows += searches(root / "ix", peer, [one["text"] for one in found[:count][:5000]], only)
    header = ["", "Median, ms", "Worst", "tantivy", "Worst", "Speed, as a multiple"]
    table("Whole calls", header, rows)

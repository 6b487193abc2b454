"""What users call, whole, beside tantivy in the same run, on 200,000 short documents."""

import json
import random
import re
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

DOCUMENTS, WORDS, QUERIES = 200_000, 600_000, 60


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


def patterns(data: Path) -> None:
    """The news' own words, and so many joined halves of them that there are 600,000."""
    texts = (one["text"].lower() for one in records(data, "masakhanews/en"))
    real, draw = (
        sorted({word for text in texts for word in re.findall("[a-z]+", text)}),
        random.Random(1),
    )
    words = dict.fromkeys(real)
    while len(words) < WORDS:
        left, right = draw.choices(real, k=2)
        words[left[: len(left) // 2 + 1] + right[len(right) // 2 :]] = None
    listed, rows = draw.sample(list(words), WORDS), []
    found = [{"id": str(n), "text": " ".join(listed[n : n + 20])} for n in range(0, WORDS, 20)]
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        wt.index_sources(root / "ix", write_records(root / "all.jsonl", found), languages=["en"])
        engines.with_tantivy(root / "peer", found)
        kinds = {
            "`*minist*`": lambda searcher, word: wt.find(searcher, f"*{word[2:8]}*", limit=0),
            "`presidnet~`": lambda searcher, word: wt.find(searcher, f"{typo(word)}~", limit=0),
            "A suggestion": lambda searcher, word: searcher.suggest("body", typo(word), 1),
        }
        for kind, ask in kinds.items():
            times = []
            for word in draw.sample([one for one in real if len(one) > 7], 31):
                with wt.open_dir(root / "ix").searcher() as searcher:
                    start = time.perf_counter()
                    ask(searcher, word)
                    times.append(1000 * (time.perf_counter() - start))
            rows.append([kind, statistics.median(times[1:]), max(times[1:])])
        ours, theirs = (
            sum(one.stat().st_size for one in (root / n).iterdir()) for n in ("ix", "peer")
        )
    title = (
        f"On {WORDS:,} words, freshly opened. The index is {ours / theirs:.2f} of tantivy's size"
    )
    table(title, ["", "Median, ms", "Worst"], rows)


def typo(word: str) -> str:
    return word[:-3] + word[-2] + word[-3] + word[-1]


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
    patterns(data)

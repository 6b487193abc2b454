"""Each feature through each interface, beside the fastest peer, on inputs of odd shapes."""

import itertools
import random
import statistics
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import eldc
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from whoosh import sorting

import trigram_index as ti
import whoosh_trigram as wt
from benchmarks import engines
from benchmarks.categories import labelled
from benchmarks.common import (
    by_language,
    command,
    mixed_records,
    records,
    seconds,
    table,
    text_of,
    unlabelled,
    write_records,
)
from benchmarks.engine import TAGS, queries
from benchmarks.rules import RuleSet, vocabulary, with_hyperscan
from trigram_index.text.words import spelt_words

_FILES = "10,000 files"
_QUERIES = 20


def inputs(data: Path) -> dict[str, list[str]]:
    sentences, draw = by_language(data, "lingua-sentences"), random.Random(0)
    pools = [sentences[code] for code in ("zh", "ja", "ko")]
    news = list(map(text_of, records(data, "reuters21578/en")))
    mixed = [text for own in sentences.values() for text in own]
    return {
        "50 letters": [
            one.text for one in ti.read_documents(Path(__file__).parent.parent / "samples/mail")
        ],
        "5,000 CJK pages": ["".join(draw.choices(pools[n % 3], k=15)) for n in range(5000)],
        "70,000 lines": draw.sample(mixed, 70_000),
        "4 long texts": ["\n".join(news[start::4]) for start in range(4)],
        _FILES: news[:10_000],
    }


@contextmanager
def served(folder: Path) -> Iterator[Callable[[str], bytes]]:
    line = [sys.executable, "-m", "trigram_app", "serve", "--index", folder, "--port", "0"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().split()[-1]
        try:
            yield lambda text: opener.open(f"{address}?{urlencode({'q': text})}").read()
        finally:
            server.terminate()


def _median(search: Callable[[str], object], asked: list[str]) -> float:
    return statistics.median(seconds(partial(search, text), 1) for text in asked)


def _source(name: str, texts: list[str], root: Path) -> Path:
    if name != _FILES:
        return write_records(root / "records.jsonl", ({"text": text} for text in texts))
    (root / "files").mkdir()
    for number, text in enumerate(texts):
        (root / "files" / f"{number}.txt").write_text(text, "utf-8")
    return root / "files"


def _times(data: Path, name: str, texts: list[str], root: Path) -> Iterator[tuple[str, float]]:
    rule_set = RuleSet(vocabulary(list(map(text_of, records(data, "masakhanews/en")))), 1000)
    rules, model = ti.Rules(rule_set.rules), engines.tagging(data)["model"]
    peer = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(*labelled(data, "news4/en.train"))
    labels, found = [str(n % 4) for n in range(len(texts))], unlabelled({"text": t} for t in texts)
    source, tagging = _source(name, texts, root), engines.tagging_options(data, root)
    fresh = (root / str(number) for number in itertools.count())
    works = {
        "Language: `detect_many`": lambda: ti.detect_many(texts),
        "Language: `detect`": lambda: list(map(ti.detect, texts)),
        "Language: *eldc*": lambda: list(map(eldc.detect, texts)),
        "1,000 rules: `match_many`": lambda: rules.match_many(texts),
        "1,000 rules: `match`": lambda: list(map(rules.match, texts)),
        "1,000 rules: *Hyperscan*": partial(with_hyperscan(rule_set), texts),
        "Categories: `classify_many`": lambda: model.classify_many(texts),
        "Categories: `classify`": lambda: list(map(model.classify, texts)),
        "Categories: *scikit-learn*": lambda: peer.predict(texts),
        "Training: `train`": lambda: ti.CategoryModel.train(texts, labels),
        "Training: *scikit-learn*": lambda: make_pipeline(TfidfVectorizer(), LinearSVC()).fit(
            texts, labels
        ),
        "All tags: `tag_many`": lambda: ti.Tagger(**engines.tagging(data)).tag_many(texts),
        "All tags: command": lambda: command("tag", source, *tagging, "--json", "-j", 1),
        "Indexing: plugin": lambda: engines.plugin(next(fresh), found, data),
        "Indexing: command": lambda: command(
            "index", source, *tagging, "--index", next(fresh), "-j", 1
        ),
        "Indexing: *tantivy*": lambda: engines.with_tantivy(next(fresh), found),
    }
    for label, work in works.items():
        yield label, seconds(work, 2)

    folder, rust = root / "index", engines.with_tantivy(next(fresh), found)
    wt.index_sources(folder, source, **engines.tagging(data))
    ix, draw, reader = wt.open_dir(folder), random.Random(1), rust.searcher()
    asked = [draw.choice(spelt_words([text[:999]])[0]) for text in draw.choices(texts, k=_QUERIES)]
    with ix.searcher() as searcher, served(folder) as page:
        parser = wt.QueryParser(["title", "body"], ix)
        yield (
            "Query: plugin, with facets",
            _median(
                lambda q: searcher.search(parser.parse(q), groupedby=TAGS, maptype=sorting.Count),
                asked,
            ),
        )
        yield "Query: page, with snippets", _median(page, asked)
    yield "Query: command", _median(lambda q: command("search", q, "--index", folder), asked[:3])
    yield "Query: *tantivy*", _median(lambda q: reader.search(rust.parse_query(q, ["text"])), asked)
    languages = list(wt.bridges(ix))
    yield (
        "Reclassification: list",
        seconds(lambda: ti.reclassify(texts, model, languages=languages), 1),
    )
    chosen = f"--language={','.join(languages)}"
    yield (
        "Reclassification: command",
        command("reclassify", "--index", folder, chosen, "-j", 1).seconds,
    )


def features(data: Path) -> None:
    eldc.init()
    shapes, rows = inputs(data), dict[str, list[float]]()
    for name, texts in shapes.items():
        with tempfile.TemporaryDirectory() as root:
            for label, taken in _times(data, name, texts, Path(root)):
                rows.setdefault(label, []).append(1000 * taken)
    header = [
        f"{name}, {sum(len(t.encode()) for t in own) / 1e6:.2g} MB" for name, own in shapes.items()
    ]
    table(
        "Milliseconds; peers are in italics",
        ["", *header],
        ([name, *row] for name, row in rows.items()),
    )


def scale(data: Path) -> None:
    found = unlabelled(mixed_records(records(data, "masakhanews/*"), 200_000, 8))
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        tagging, fresh = (
            engines.tagging_options(data, root),
            (root / str(n) for n in itertools.count()),
        )
        news = [
            data / "categories" / "masakhanews",
            "--ignore-column=language",
            "--ignore-column=category",
        ]
        runs = [
            [
                command("index", *news, *tagging, "--index", next(fresh), "-j", jobs).seconds
                for jobs in (1, 2)
            ]
            for _ in range(3)
        ]
        command("index", write_records(root / "r.jsonl", found), *tagging, "--index", root / "ix")
        asked = [text for own in queries(found, 0, 100).values() for text in own]
        with served(root / "ix") as page:
            answered = _median(page, asked)
        searched = _median(
            lambda text: command("search", text, "--index", root / "ix"), asked[::30]
        )
    one, two = map(min, zip(*runs, strict=True))
    rows = [
        ["`--help`, s", min(command("--help").seconds for _ in range(5))],
        ["`search` on 200,000 documents, s", searched],
        ["The page on them, median ms", 1000 * answered],
        ["`index` on masakhanews with one job, s", one],
        ["Two jobs, times as fast", one / two],
    ]
    table("The command at scale", ["", ""], rows)


def run(data: Path) -> None:
    features(data)
    scale(data)

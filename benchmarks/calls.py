"""What users call, whole, beside tantivy in the same run."""

import itertools
import json
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import tantivy
from whoosh import fields, sorting

import whoosh_trigram as wt
from benchmarks import engines
from benchmarks.common import (
    BESIDE,
    beside,
    command,
    in_turns,
    mixed_records,
    records,
    table,
    unlabelled,
    write_records,
)
from benchmarks.engine import TAGS, megabytes
from trigram_index.text.stop_words import stop_words

DOCUMENTS, MANY_DOCUMENTS, WORDS, QUERIES = 200_000, 2_000_000, 600_000, 60


def milliseconds(search: Callable[[str], object], queries: Sequence[str]) -> list[float]:
    """Each query is new to the searcher. The first only opens the index's parts."""
    times = []
    for text in queries:
        start = time.perf_counter()
        search(text)
        times.append(1000 * (time.perf_counter() - start))
    return times[1:]


def queries_of(texts: Sequence[str], seed: int = 1) -> dict[str, list[str]]:
    """Words that stand together in some document, so each is as likely as it is common."""
    draw, stopped = random.Random(seed), stop_words("en")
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
        "A word with two facets": made("{}"),
    }


def finds(folder: Path, peer: tantivy.Index, texts: Sequence[str]) -> Iterator[list]:
    ours, theirs = wt.open_dir(folder).searcher(), peer.searcher()

    def with_snippets(text: str) -> object:
        q = peer.parse_query(text, ["text"], conjunction_by_default=text.count(" ") < 2)
        cutter = tantivy.SnippetGenerator.create(theirs, q, peer.schema, "text")
        hits = theirs.search(q, 10).hits
        return [cutter.snippet_from_doc(theirs.doc(at)).highlighted() for _, at in hits]

    for name, queries in queries_of(texts).items():
        if name.startswith("find"):
            own = milliseconds(lambda text: wt.find(ours, text), queries)
            yield beside(name, own, milliseconds(with_snippets, queries))


def searches(folder: Path, peer: tantivy.Index, texts: Sequence[str], ids: bool) -> Iterator[list]:
    """Each counts its matches and ranks ten. With `ids`, it also reads what they are."""
    ix, theirs = wt.open_dir(folder), peer.searcher()
    ours, parser = ix.searcher(), wt.QueryParser("body", ix)
    aggregations = {name: {"terms": {"field": name, "size": 1000}} for name in TAGS}

    def own(text: str) -> object:
        options = {"groupedby": TAGS, "maptype": sorting.Count} if faceted else {}
        hits = ours.search(parser.parse(text), **options)
        return faceted and list(map(hits.groups, TAGS)), ids and [hit["id"] for hit in hits]

    def other(text: str) -> object:
        q = peer.parse_query(text.replace("NOT ", "-"), ["text"], conjunction_by_default=True)
        hits, groups = theirs.search(q, 10).hits, faceted and theirs.aggregate(q, aggregations)
        return groups, ids and [theirs.doc(at)["id"] for _, at in hits]

    for name, queries in queries_of(texts, 1 + ids).items():
        if not name.startswith("find"):
            faceted = "facets" in name
            yield beside(name, milliseconds(own, queries), milliseconds(other, queries))


def indexed(root: Path, found: list[dict]) -> tuple[Path, tantivy.Index, list[str]]:
    """Our folder, the peer with the same tags, and texts to draw queries from."""
    root.mkdir()
    wt.index_sources(root / "ix", write_records(root / "all.jsonl", found))
    with wt.open_dir(root / "ix").searcher() as searcher:
        languages = {row["id"]: row["language"] for row in wt.export(searcher)}
    tagged = ({**one, "language": languages[one["id"]]} for one in found)
    peer = engines.with_tantivy(root / "peer", tagged, facets=True)
    return root / "ix", peer, [one["text"] for one in found[:5000]]


def indexing(root: Path, found: list[dict]) -> list[list]:
    file, fresh = (
        write_records(root / "all.jsonl", found),
        (root / str(n) for n in itertools.count()),
    )

    def peer_from_file() -> None:
        with open(file, encoding="utf-8") as lines:
            engines.with_tantivy(next(fresh), map(json.loads, lines), facets=True)

    def writer() -> None:
        schema = fields.Schema(id=fields.ID(stored=True), text=wt.TaggedText(stored=True))
        with wt.create_in(next(fresh), schema).writer() as writing:
            for record in found:
                writing.add_document(**record)

    one, two, peer, own, peers_own = in_turns(
        lambda: command("index", file, "--index", next(fresh), "-j", 1),
        lambda: command("index", file, "--index", next(fresh), "-j", 2),
        peer_from_file,
        writer,
        lambda: engines.with_tantivy(next(fresh), found, facets=True),
    )
    return [
        beside("The `index` command", one, peer),
        beside("The plugin's writer", own, peers_own),
        beside("Two jobs, beside one", two, one),
    ]


def made_words(real: Sequence[str]) -> list[dict]:
    """Some words, and so many joined halves of them that there are 600,000, each used once."""
    words, draw = dict.fromkeys(real), random.Random(1)
    while len(words) < WORDS:
        left, right = draw.choices(real, k=2)
        words[left[: len(left) // 2 + 1] + right[len(right) // 2 :]] = None
    listed = draw.sample(list(words), WORDS)
    return [{"id": str(n), "text": " ".join(listed[n : n + 20])} for n in range(0, WORDS, 20)]


def patterns(
    root: Path, name: str, found: list[dict], real: Sequence[str], **options: object
) -> None:
    root.mkdir()
    wt.index_sources(root / "ix", write_records(root / "all.jsonl", found), **options)
    schema, queries = engines.with_tantivy(root / "peer", found).schema, tantivy.Query
    kinds = {
        "`*minist*`": (
            lambda searcher, word: wt.find(searcher, f"*{word[2:8]}*", limit=0),
            lambda word: queries.regex_query(schema, "text", f".*{word[2:8]}.*"),
        ),
        "`presidnet~`": (
            lambda searcher, word: wt.find(searcher, f"{typo(word)}~", limit=0),
            lambda word: queries.fuzzy_term_query(schema, "text", typo(word), 1),
        ),
        "The best suggestion": (
            lambda searcher, word: searcher.suggest("body", typo(word), 1),
            lambda word: queries.fuzzy_term_query(schema, "text", typo(word), 1),
        ),
        "Five, up to two edits away": (
            lambda searcher, word: searcher.suggest("body", typo(word)),
            lambda word: queries.fuzzy_term_query(schema, "text", typo(word), 2),
        ),
    }
    rows, draw = [], random.Random(1)
    for kind, (ask, peers_query) in kinds.items():
        ours, theirs = [], []
        for word in draw.sample([one for one in real if len(one) > 7], 31):
            peer = tantivy.Index.open(str(root / "peer")).searcher()
            with wt.open_dir(root / "ix").searcher() as searcher:
                start = time.perf_counter()
                ask(searcher, word)
                middle = time.perf_counter()
                peer.search(peers_query(word), 1)
                ours.append(1000 * (middle - start))
                theirs.append(1000 * (time.perf_counter() - middle))
        rows.append(beside(kind, ours[1:], theirs[1:]))
    size = megabytes(root / "ix") / megabytes(root / "peer")
    table(f"{name}, freshly opened, in ms. The index is {size:.2f} of tantivy's size", BESIDE, rows)


def typo(word: str) -> str:
    return word[:-3] + word[-2] + word[-3] + word[-1]


def short_records(english: list[dict], count: int) -> list[dict]:
    mixed = mixed_records(english, count, 3)
    return [{"id": one["id"], "text": one["text"], "category": one["answer"]} for one in mixed]


def queries(name: str, built: tuple) -> None:
    table(f"`find` on {name}, in ms", BESIDE, finds(*built))
    table("A count and ten ids, in ms", BESIDE, searches(*built, ids=True))
    table("A count and ten numbers, in ms", BESIDE, searches(*built, ids=False))


def run(data: Path) -> None:
    english = records(data, "masakhanews/en")
    short = short_records(english, DOCUMENTS)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        list(finds(*indexed(root / "warm", short[-3000:])))  # This loads the kernels.
        for count in DOCUMENTS, MANY_DOCUMENTS:
            queries(f"{count:,}", indexed(root / f"of{count}", short_records(english, count)))
        stories = unlabelled(records(data, "reuters21578/en"))
        for name, found in ("100 documents", short[:100]), ("Reuters", stories):
            table(f"`find` on {name}, in ms", BESIDE, finds(*indexed(root / name, found)))
        table("Indexing, in seconds", BESIDE, indexing(root, short))
        real = sorted(
            {word for one in english for word in re.findall("[a-z]+", one["text"].lower())}
        )
        patterns(root / "news", "masakhanews", unlabelled(records(data, "masakhanews/*")), real)
        patterns(root / "made", f"{WORDS:,} made words", made_words(real), real, languages=["en"])

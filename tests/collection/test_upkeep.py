"""An index that lives long: its space, scores and memory, and what other writers do to it."""

import gc
import json
import os
import random
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import Stemmer
from whoosh import fields
from whoosh import index as stock

import misleading
import whoosh_trigram as wt
from folders import index, write
from support import ROOT, build_index, found, run, simple_schema, stored
from whoosh_trigram.analysis import chain
from whoosh_trigram.collection.ledger import Ledger
from whoosh_trigram.query.view import view_of

TEXTS = {
    "en": "The international houses by the river are older than the running water",
    "fr": "Les maisons de la rivière ont été vendues pendant cet été",
    "de": "Die Häuser am Fluss sind älter als das Haus in der Stadt",
}
QUERIES = ["house", "houses river", '"the river"', "été OR Haus", "hous*", "NOT maison", "runs"]


def prose(rng, size):
    return " ".join(rng.choices(" ".join(TEXTS.values()).split(), k=size))


def scores(ix, queries=QUERIES):
    with ix.searcher() as searcher:
        parse = wt.QueryParser("body", ix).parse
        return {
            (text, hit["id"]): hit.score
            for text in queries
            for hit in searcher.search(parse(text), limit=None)
        }


def on_disk(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def size_of(folder):
    return sum(map(len, on_disk(folder).values()))


def test_space_comes_back(files):
    rng, log, empty = random.Random(0), "", size_of("ix")
    for _ in range(8):
        log += "".join(f"request {rng.getrandbits(40):x} was served\n" for _ in range(1000))
        write({"docs/log.txt": log, "docs/a.txt": f"The log has {len(log)} letters"})
        index("docs")
    assert run("index", "docs", "--index", "fresh").status == 0
    assert 10 * empty < size_of("ix") < 1.3 * size_of("fresh")
    Path("docs/log.txt").unlink()
    for folder in "ix", "fresh":
        assert run("index", "docs", "--index", folder).status == 0
        assert size_of(folder) < 4 * empty


def readable(folder):
    """The index's files, and all that its segments hold once decoded."""
    pieces = list(on_disk(folder).values())
    with wt.open_dir(folder).searcher() as searcher:
        for segment in view_of(searcher).snapshot.segments:
            for name in segment.names("values"):
                pieces += segment.values(name)
            for kind in "terms", "forms":
                for name in segment.names(kind):
                    pieces += getattr(segment, kind)(name).read()[0].keys.to_list()
            for name in segment.names("labels"):
                pieces += map(str.encode, segment.labels(name).names)
    return b"\n".join(pieces)


def test_optimize_leaves_no_deleted_text(tmp_path):
    schema, rng = simple_schema(), random.Random(0)
    schema.add("note", fields.TEXT(stored=True, sortable=True, vector=True))
    texts = {str(n): prose(rng, 30) for n in range(300)}
    secret = {"body": "The zqxbodies are here", "note": "zqxnote", "category": ["zqxlabel"]}
    ix = build_index(tmp_path, {"zqxid": secret, **texts}, schema)
    with ix.writer() as writer:
        writer.delete_by_term("id", "zqxid")
    traces = b"zqxbod", b"zqxnote", b"zqxlabel", b"zqxid"
    assert all(map(readable(tmp_path).__contains__, traces))
    ix.optimize()
    assert not any(map(readable(tmp_path).__contains__, traces))
    assert stored(ix).keys() == texts.keys()


def test_an_updated_index_scores_as_a_fresh_one(tmp_path):
    rng = random.Random(0)
    texts = {str(n): prose(rng, rng.randint(3, 60)) for n in range(120)}
    ix = build_index(tmp_path / "old", texts)
    for turn in range(5):
        with ix.writer() as writer:
            writer.merge = turn > 2
            for name in rng.sample(sorted(texts), 12):
                if rng.random() < 0.5:
                    texts[name] = prose(rng, rng.randint(3, 200))
                    writer.update_document(id=name, body=texts[name])
                else:
                    writer.delete_by_term("id", name)
                    del texts[name]
        assert scores(ix) == scores(build_index(tmp_path / "fresh", texts))


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def held(folder):
    """The files in a folder that this process has mapped or open."""
    links = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
    lines = [*links, *Path("/proc/self/maps").read_text().splitlines()]
    return [line for line in lines if str(folder) in line]


needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="needs Linux")


@needs_proc
def test_the_latest_searcher_holds_nothing_old(tmp_path, no_collector):
    ix, latest = build_index(tmp_path, TEXTS), wt.LatestSearcher(tmp_path)
    with ThreadPoolExecutor(3) as threads:
        for turn in range(15):
            racing = threads.map(lambda text: wt.find(latest.get(), text), [*QUERIES, "housse"])
            with ix.writer() as writer:
                writer.optimize = True
                writer.add_document(id=str(turn), body=TEXTS["en"])
            list(racing)
            assert wt.find(latest.get(), "international")["total"] == turn + 2
    assert 1 <= len(held(tmp_path)) <= 2, held(tmp_path)
    assert not any("deleted" in line for line in held(tmp_path))


@needs_proc
def test_closed_searchers_hold_nothing(tmp_path, no_collector):
    ix, closed = build_index(tmp_path, TEXTS), []
    for turn in range(6):
        with ix.writer() as writer:
            writer.update_document(id=str(turn % 4), body=TEXTS["en"])
        with ix.searcher() as searcher:
            assert all(wt.find(searcher, text)["total"] for text in QUERIES)
        closed.append(searcher)
        assert not held(tmp_path)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    texts = {str(n): f"w{n} w{n + 1}x w{n % 7}" for n in range(20_000)}
    return build_index(tmp_path_factory.mktemp("wide"), texts)


@pytest.mark.parametrize(
    "text",
    [
        " OR ".join(f"NOT w{n}" for n in range(200)),
        " OR ".join(f"*{n}*" for n in range(30)),
        "w*",
    ],
    ids=["negations", "wildcards", "prefix"],
)
def test_costly_queries_stay_in_their_budget(wide, text):
    with wide.searcher() as searcher:
        assert wt.find(searcher, text)["total"] == 20_000
        with pytest.raises(wt.QueryError, match="too costly"):
            wt.find(searcher, text, timelimit=0.001)
        tracemalloc.start()
        try:
            wt.find(searcher, text, timelimit=60)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 20 << 20
        assert wt.find(searcher, "w77", timelimit=60)["total"] == 1


def test_the_terms_that_a_plan_holds_count_together(wide, monkeypatch):
    monkeypatch.setattr("trigram_index.engine.budget._STEP_PER_SECOND", 10_000)
    with wide.searcher() as searcher:
        assert wt.find(searcher, "*1*", timelimit=60)["total"]
        with pytest.raises(wt.QueryError, match="too costly"):
            wt.find(searcher, " OR ".join(f"*{n}*" for n in range(10)), timelimit=60)


def test_a_changed_stemmer_hides_no_words(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        links = chain.Chain.links

        def other_stems(self, *words):
            for one in links(self, *words):
                yield one._replace(forms=[form + "q" for form in one.forms])

        earlier.setattr(chain.Chain, "links", other_stems)
        earlier.setattr(Stemmer, "version", lambda: "0.1")
        assert not found(build_index(tmp_path / "ix", TEXTS), "house")
    before, right = on_disk(tmp_path / "ix"), scores(build_index(tmp_path / "fresh", TEXTS))
    ix = wt.open_dir(tmp_path / "ix")
    assert found(ix, "international") == {"en"}
    assert scores(ix) == right
    assert on_disk(tmp_path / "ix") == before
    ix.writer().commit()
    monkeypatch.delattr(chain.Chain, "links")  # Nothing is left to be made again.
    assert scores(wt.open_dir(tmp_path / "ix")) == right


def two_segments(folder, is_stored):
    schema = simple_schema(stored=is_stored)
    schema.add("size", fields.NUMERIC(sortable=True))
    texts = {str(n): {"body": text, "language": "sw"} for n, text in enumerate(misleading.TEXTS)}
    ix = build_index(
        folder, {**texts, "gone": "The houses are gone"}, schema, model=misleading.MODEL
    )
    with ix.writer() as writer:
        writer.merge = False
        writer.delete_by_term("id", "gone")
        for size, (name, text) in enumerate(TEXTS.items()):
            writer.add_document(id=name, body=text, size=9 - size, _boost=1 + size)
        writer.add_document(id="given", body="Houses", language="nl", category=["mine"])
    return ix


def state(ix):
    with ix.searcher() as searcher:
        q = wt.QueryParser("body", ix).parse("id:en OR id:fr OR id:de")
        by_size = [hit["id"] for hit in searcher.search(q, sortedby="size")]
        spelt = searcher.suggest("body", "rivierre")
    return stored(ix), {key: round(score, 5) for key, score in scores(ix).items()}, by_size, spelt


@pytest.mark.parametrize("is_stored", [True, False])
@pytest.mark.parametrize("optimize", [True, False])
def test_stock_whoosh_loses_nothing_when_it_merges(tmp_path, is_stored, optimize):
    ix = two_segments(tmp_path, is_stored)
    first = stored(ix)
    assert wt.reclassify(ix).changed == len(misleading.MISLED)
    before = state(ix)
    assert before[0] != first
    for _ in range(1 if optimize else 12):  # Whoosh merges only when there are many segments.
        writer = stock.open_dir(tmp_path).writer()
        writer.add_document(id="stock")
        writer.commit(optimize=optimize)
    with stock.open_dir(tmp_path).writer() as writer:
        writer.delete_by_term("id", "stock")
    ix = wt.open_dir(tmp_path)
    assert state(ix) == before
    ix.writer().commit()
    assert state(ix) == before
    assert wt.reclassify(ix).changed == 0
    assert wt.reclassify(ix, undo=True).changed == len(misleading.MISLED)
    assert stored(ix) == first
    with ix.writer() as writer:
        writer.add_document(id="new", body=TEXTS["en"])
    assert found(ix, "international") >= {"en", "new"}
    assert wt.check(tmp_path) == len(first) + 1


@pytest.mark.parametrize("is_stored", [True, False])
def test_add_reader_copies_everything(tmp_path, is_stored):
    source = two_segments(tmp_path / "source", is_stored)
    schema = simple_schema(stored=is_stored)
    schema.add("size", fields.NUMERIC(sortable=True))
    ix = wt.create_in(tmp_path / "copy", schema)
    with source.reader() as reader, ix.writer() as writer:
        writer.add_reader(reader)
    assert state(ix) == state(source)


def test_a_buffered_writer_sees_sorts_and_deletes_what_it_holds(tmp_path):
    schema = simple_schema()
    schema.add("size", fields.NUMERIC(sortable=True))
    ix = wt.create_in(tmp_path, schema)
    q = wt.QueryParser("body", ix).parse("house")

    def by_size(source):
        with source.searcher() as searcher:
            return "".join(hit["id"] for hit in searcher.search(q, sortedby="size"))

    with wt.BufferedWriter(ix, period=None, limit=4) as writer:
        for name, size in zip("abcdef", [5, 3, 6, 1, 4, 2], strict=True):
            writer.add_document(id=name, body=TEXTS["en"], size=size)
        assert (by_size(ix), by_size(writer)) == ("dbac", "dfbeac")
        assert writer.delete_by_term("id", "e") == writer.delete_by_term("id", "a") == 1
        writer.update_document(id="f", body=TEXTS["en"], size=9)
        assert by_size(writer) == "dbcf"
    assert by_size(ix) == "dbcf"


def test_format_1s_record_of_sources_upgrades(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/formats/1/files-index/index", "ix")
    [path] = Path("ix").glob("*-ledger-*")
    old, before = json.loads(path.read_bytes()), stored(wt.open_dir("ix"))
    write({"docs/a.txt": TEXTS["en"]})
    assert index("docs")["added"] == 1
    ix = wt.open_dir("ix")
    with ix.writer() as writer:
        ledger = Ledger(writer)
    assert ledger.files.keys() == {*old["stamps"], str(Path("docs/a.txt").resolve())}
    root = "/tmp/trigram-format-1"  # It is only a name here: nothing is read from it.
    assert ledger.targets[root] == [root]
    assert list(ledger.selection.exclusions.get(root, ())) == old["options"][root]["exclude"]
    assert stored(ix).keys() > before.keys()
    assert wt.check("ix") == len(before) + 1

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whoosh import fields, index, query, writing

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index, contents, found, simple_schema, stored

WORDS = [
    "Häuser",
    "Haus",
    "der",
    "und",
    "the",
    "houses",
    "running",
    "été",
    "les",
    "北京",
    "x" * 300,
    "7",
]
TEXTS = st.builds(
    lambda words, times: " ".join(words * times),
    st.lists(st.sampled_from(WORDS) | st.text(max_size=4), max_size=8),
    st.sampled_from([1, 1, 1, 300]),
)
DOCUMENTS = st.fixed_dictionaries(
    {"body": TEXTS},
    optional={
        "title": TEXTS,
        "plain": TEXTS,
        "price": st.integers(-9, 9),
        "date": st.datetimes(datetime(1990, 1, 1), datetime(2030, 1, 1)),
        "keys": st.sampled_from(["a,b", "b", "a b,c"]),
        "flag": st.booleans(),
        "extra": st.lists(st.integers(), max_size=2),
        "size_n": st.sampled_from(["s", "m"]),
        "language": st.sampled_from(["de", "en"]),
        "category": st.sampled_from(["mine", ["a", "b"]]),
        "_boost": st.sampled_from([0.5, 3]),
    },
)


def wide_schema():
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True),
        body=wt.TaggedText(stored=True),
        title=wt.TaggedText(field_boost=2, sortable=True),
        plain=fields.TEXT(vector=True, chars=True),
        price=fields.NUMERIC(sortable=True, stored=True),
        date=fields.DATETIME(stored=True),
        keys=fields.KEYWORD(commas=True, scorable=True),
        flag=fields.BOOLEAN(),
        extra=fields.STORED(),
    )
    schema.add("*_n", fields.ID(stored=True), glob=True)
    return schema


@settings(max_examples=30)
@given(st.lists(DOCUMENTS, min_size=1, max_size=6))
def test_the_bulk_writer_equals_the_plain_one(model, rules, documents):
    numbered, tagging = (
        {str(n): own for n, own in enumerate(documents)},
        {"model": model, "rules": rules},
    )
    with TemporaryDirectory() as root:
        plain = build_index(f"{root}/plain", numbered, wide_schema(), {"bulk": False}, **tagging)
        bulk = build_index(f"{root}/bulk", numbered, wide_schema(), **tagging)
        parts = build_index(f"{root}/parts", numbered, wide_schema(), {"limitmb": 0}, **tagging)
        parts.optimize()
        assert contents(plain) == contents(bulk) == contents(parts)


def test_long_postings_and_stock_whooshs_own_merge(tmp_path):
    draw = random.Random(0)
    texts = {str(n): " ".join(draw.choices(WORDS, k=draw.randrange(20))) for n in range(400)}
    plain = build_index(tmp_path / "plain", texts, writer={"bulk": False})
    bulk = build_index(tmp_path / "bulk", texts, writer={"limitmb": 0.5})
    assert len(bulk._segments()) > 2
    assert contents(plain)["postings"] == contents(bulk)["postings"]
    index.open_dir(tmp_path / "bulk").optimize()
    assert len(bulk._segments()) == 1
    assert contents(plain)["postings"] == contents(bulk)["postings"]
    assert found(bulk, '"der Haus"') == found(plain, '"der Haus"') != set()


WRITERS = {
    "plain": lambda ix: ix.writer(bulk=False),
    "multiprocess": lambda ix: ix.writer(bulk=False, procs=2, batchsize=10),
    "async": writing.AsyncWriter,
    "buffered": lambda ix: wt.BufferedWriter(ix, period=None, limit=20),
    "processes": lambda ix: ix.writer(procs=2, limitmb=0.1),
    "threads": lambda ix: ix.writer(executor=ThreadPoolExecutor(2), limitmb=0.1),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_writer_gives_the_same_tags(tmp_path, mail, model, rules, kind):
    texts = {one.id: one.text for one in mail}
    expected = build_index(tmp_path / "a", texts, model=model, rules=rules)
    ix = wt.create_in(tmp_path / "b", simple_schema(), model=model, rules=rules)
    with WRITERS[kind](ix) as writer:
        for name, text in texts.items():
            writer.add_document(id=name, body=text)
    assert stored(ix) == stored(expected)
    assert found(ix, "Pass OR visas") == found(expected, "Pass OR visas") != set()


@pytest.mark.parametrize("options", [{}, {"limitmb": 0}, {"bulk": False}])
def test_update_delete_and_cancel(tmp_path, options):
    ix = build_index(tmp_path, {"1": "old house", "2": "old tree", "3": "old road"})
    with ix.writer(**options) as writer:
        writer.update_document(id="1", body="newer house")
        writer.update_document(id="1", body="newest house")
        writer.delete_by_term("id", "2")
        writer.add_document(id="4", body="fresh field")
    writer = ix.writer(**options)
    writer.add_document(id="5", body="never")
    writer.delete_by_query(query.Every())
    writer.cancel()
    bodies = {name: own["body"] for name, own in stored(ix).items()}
    assert bodies == {"1": "newest house", "3": "old road", "4": "fresh field"}


@pytest.mark.parametrize("options", [{}, {"bulk": False}, {"bulk": False, "procs": 2}])
@pytest.mark.parametrize(
    "bad",
    [{"body": b"x"}, {"price": "many"}, {"nope": 1}, {"language": "qq"}, {"extra": lambda: 0}],
)
def test_a_bad_document_leaves_the_writer_whole(tmp_path, options, bad):
    ix = build_index(tmp_path, {"1": "first"}, wide_schema())
    with ix.writer(**options) as writer:
        writer.add_document(id="2", body="second")
        with pytest.raises(Exception, match=r"str|many|nope|qq|pickle"):
            writer.update_document(**{"id": "1", "body": "lost", **bad})
        writer.add_document(id="3", body="third")
    assert [own["body"] for own in stored(ix).values()] == ["first", "second", "third"]


def test_many_small_commits_leave_few_segments(tmp_path):
    ix = build_index(tmp_path, {})
    for number in range(40):
        with ix.writer() as writer:
            writer.update_document(id=str(number % 30), body=f"the houses {number}")
    assert len(ix._segments()) <= 6
    assert len(list(tmp_path.glob("*.seg"))) == len(ix._segments())
    assert len(found(ix, "houses")) == 30


def test_a_second_writer_waits_or_is_told(tmp_path):
    ix = build_index(tmp_path, {})
    first = ix.writer()
    with pytest.raises(index.LockError, match="locked by another writer"):
        ix.writer()
    with ThreadPoolExecutor(1) as threads:
        second = threads.submit(ix.writer, timeout=30)
        first.add_document(id="1", body="one")
        first.commit()
        with second.result() as writer:
            writer.add_document(id="2", body="two")
    assert set(stored(ix)) == {"1", "2"}


def test_errors_are_the_projects_own(tmp_path):
    with pytest.raises(ti.TrigramError, match="holds no index"):
        wt.open_dir(tmp_path)
    index.create_in(tmp_path, fields.Schema(body=fields.TEXT))
    with pytest.raises(ti.FormatError, match="convert"):
        wt.open_dir(tmp_path)

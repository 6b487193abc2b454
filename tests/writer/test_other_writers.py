"""What stock Whoosh's merges, `add_reader` and the buffered writer do to an index."""

import pytest
from whoosh import fields
from whoosh import index as stock

import misleading
import whoosh_trigram as wt
from aging import TEXTS, scores
from support import build_index, found, simple_schema, stored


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

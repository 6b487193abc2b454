"""The `Numbers` field, through every kind of merge."""

import math

import pytest
from whoosh import fields, query
from whoosh import index as stock

import trigram_index as ti
import whoosh_trigram as wt
from support import (
    build_index,
    simple_schema,
    stored,
)


def stock_merge(ix):
    stock.open_dir(ix.storage.folder).optimize()


@pytest.mark.parametrize("merge", [lambda ix: None, lambda ix: ix.optimize(), stock_merge])
def test_numbers_are_stored_and_sorted(tmp_path, merge):
    schema = simple_schema()
    schema.add("price", wt.Numbers(2))
    prices = {"a": 3.456, "b": None, "c": -0.05, "d": 0, "e": 1.8e9}
    documents = {name: {"body": "word " * 50, "price": price} for name, price in prices.items()}
    ix = build_index(tmp_path, documents, schema, {"limitmb": 0.001})
    merge(ix)
    assert {name: one.get("price") for name, one in stored(ix).items()} == {**prices, "a": 3.46}
    for opened in ix, stock.open_dir(tmp_path):
        with opened.searcher() as searcher:
            for reverse, order in (False, "cdaeb"), (True, "beadc"):
                hits = searcher.search(query.Every(), sortedby="price", reverse=reverse)
                assert "".join(hit["id"] for hit in hits) == order
            column = searcher.reader().column_reader("price")
            assert math.isnan(column[searcher.document_number(id="b")])


@pytest.mark.parametrize("value", ["3", math.inf, [1]])
def test_numbers_refuse_other_values(tmp_path, value):
    ix = wt.create_in(tmp_path, fields.Schema(body=wt.TaggedText(), price=wt.Numbers()))
    with ix.writer() as writer, pytest.raises(ti.TrigramError, match="takes a number"):
        writer.add_document(body="a", price=value)

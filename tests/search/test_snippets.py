"""The stretch of a hit's text that `find` shows."""

import pytest

import whoosh_trigram as wt
from support import build_index

FILLER = "Nothing else was there that day, and nobody came to look. " * 8


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("A canoe, a canoe, a canoe.", "The canoe has a paddle."),  # more different words
        ("The canoe is in the shed.", "One canoe hit a canoe."),  # as many, but more matches
    ],
)
def test_the_best_passage_need_not_be_the_first(tmp_path, first, later):
    ix = build_index(tmp_path, {"1": f"{first} {FILLER}{later} {FILLER}"})
    with ix.searcher() as searcher:
        [hit] = wt.find(searcher, "canoe OR paddle", snippet_chars=40)["hits"]
    assert hit["snippet"] == later
    assert [later[start:end] in ("canoe", "paddle") for start, end in hit["marks"]] == [True, True]

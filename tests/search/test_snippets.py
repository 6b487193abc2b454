"""The stretch of a hit's text that `find` shows."""

import shutil

import pytest

import whoosh_trigram as wt
from support import ROOT, build_index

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


def hit_in(folder, body, text, **options):
    with build_index(folder, {"1": {"body": body, "language": "en"}}).searcher() as searcher:
        [hit] = wt.find(searcher, text, **options)["hits"]
    return hit


@pytest.mark.parametrize(
    ("body", "text", "snippet"),
    [
        (f"It rained. We left. {FILLER}", "", "It rained. We left."),
        (f"{'far ' * 20}a canoe {'away ' * 20}", "canoe", "far a canoe away away away away away"),
    ],
    ids=["no match", "no sentence fits"],
)
def test_a_passage_keeps_to_its_size(tmp_path, body, text, snippet):
    assert hit_in(tmp_path, body, text, snippet_chars=40)["snippet"] == snippet


@pytest.mark.parametrize("blank", ["\n", "  ", "\t \r\n"])
def test_a_snippet_is_on_one_line(tmp_path, blank):
    hit = hit_in(tmp_path, f"An old{blank}canoe", "canoe")
    assert (hit["snippet"], hit["marks"]) == ("An old canoe", [(7, 12)])


@pytest.mark.parametrize(
    "body",
    [f"red canoe {FILLER * 100} paddle", f"{'a ' * 9000}red canoe {'incomprehensibly ' * 3000}"],
    ids=["another comes later", "words of uneven length"],
)
def test_a_long_text_shows_its_first_match(tmp_path, body):
    hit = hit_in(tmp_path, body, '"red canoe" OR paddle')
    assert [hit["snippet"][start:end] for start, end in hit["marks"]] == ["red", "canoe"]


@pytest.mark.parametrize(("text", "word"), [("house", "houses"), ('"the river"', "river")])
def test_a_text_that_format_1_did_not_store_is_marked(tmp_path, text, word):
    folder = shutil.copytree(ROOT / "tests/formats/1/library-index/index", tmp_path / "ix")
    with wt.open_dir(folder).searcher() as searcher:
        hits = searcher.search(wt.QueryParser("body", searcher.schema).parse(f"{text} id:en"))
        assert f">{word}</b>" in hits[0].highlights("body", "Selling the houses by the river")

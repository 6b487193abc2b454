"""The page shows a long document in parts, within the budget of a query."""

import tracemalloc
from unittest import mock

import pytest
from test_page import parsed

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL
from support import write_records
from trigram_app.web import annotations as passages
from trigram_app.web import app
from trigram_index.base.errors import QueryError
from whoosh_trigram.find import document_view as parts

FILLER = "There is nothing new to see here. " * 4000
# Matches in the second and fifth of six parts.
TEXT = f"{FILLER}An okapi, two okapis. {FILLER * 2}The last okapi. {FILLER}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("long")
    records = write_records(root / "r.jsonl", {"id": "long", "text": TEXT})
    wt.index_sources(root / "ix", records)
    return root / "ix"


@pytest.fixture
def client(folder):
    return app.create_app(folder).test_client()


def state(tree):
    part = tree.xpath("//nav[@aria-label='Parts']/a[@aria-current]/text()")[0]
    return int(part), tree.xpath("//*[@class='text']//mark/text()")


def test_it_opens_at_its_first_match_and_each_match_links_to_the_next(client):
    tree, seen = parsed(client, "/document?id=long&q=okapi"), []
    for _ in range(3):
        seen.append(state(tree))
        tree = parsed(client, tree.xpath("//*[@class='text']/a/@href")[-1])
    assert seen == [(2, ["okapi", "okapis"]), (5, ["okapi"]), (2, ["okapi", "okapis"])]
    for part in 2, 5:
        tree = parsed(client, tree.xpath("//*[@class='matches']/a[@rel='prev']/@href")[0])
        assert state(tree)[0] == part


def test_the_parts_are_the_whole_text(client):
    addresses, text = ["/document?id=long"], ""
    while addresses:
        tree = parsed(client, addresses[0])
        text += "".join(one.text_content() for one in tree.find_class("text"))
        addresses = tree.xpath("//nav[@aria-label='Parts']/a[@rel='next']/@href")
    assert (state(tree), text.strip()) == ((6, []), TEXT.strip())
    assert "its last is 6" in client.get("/document?id=long&part=7").text


def test_with_no_match_it_opens_at_the_start(client):
    for query in "", "zebra", '"okapi nothing"':
        tree = parsed(client, f"/document?id=long&q={query}")
        assert state(tree) == (1, []) and not tree.find_class("matches")


def test_a_costly_query_is_refused_and_the_document_can_still_be_read(client):
    with mock.patch.object(app, "SECONDS_PER_QUERY", 1e-4):
        tree = parsed(client, "/document?id=long&q=*e*")
    assert "too costly" in tree.text_content()
    address = tree.xpath("//a[contains(., 'without matches')]/@href")[0]
    assert state(parsed(client, address)) == (1, [])


def test_a_seek_that_runs_out_of_time_can_go_on(client):
    spans_in = parts.spans_in

    def until_time_is_up(marker, text, start, end):
        if start > 3 * len(FILLER):
            raise QueryError("too costly")
        return spans_in(marker, text, start, end)

    with mock.patch.object(parts, "spans_in", until_time_is_up):
        tree = parsed(client, "/document?id=long&q=last")
    assert state(tree)[0] > 1 and not state(tree)[1]
    later = tree.xpath("//*[@class='matches']/a[@rel='next']/@href")[0]
    assert state(parsed(client, later))[1] == ["last"]


def test_a_pdfs_pages_are_counted_through_its_parts():
    text = "\f".join(f"page{number} {FILLER[:30_000]}" for number in range(1, 10))
    part = parts.part_of([text], [mock.Mock(targets=[], spans=lambda _: [])], 2, None)
    [(shown, marks, first_page)] = part.excerpts
    pages = list(passages.passages([(shown, marks)], "en", "pdf", [first_page]))
    assert pages[0].page == first_page > 1
    for one in pages[1:]:
        assert one.stretches[0].rubies[0].pieces[0].text.startswith(f"page{one.page} ")


@pytest.mark.parametrize("place", [500, 4400])
def test_a_hit_opens_at_the_match_in_its_snippet(tmp_path, place):
    pages = [FILLER[:4488]] * 40  # The second part starts within page 23.
    before, after = pages[22][: place - 400], pages[22][place:]
    pages[22] = f"{before} A zebra. {FILLER[:400]} An okapi and a zebra. {after}"
    wt.index_sources(tmp_path / "ix", ti.Document("a.pdf", "\f".join(pages), type="pdf"))
    client = app.create_app(tmp_path / "ix").test_client()
    [link] = parsed(client, "/?q=okapi+zebra").xpath("//a[text()='page 23']/@href")
    address, _, fragment = link.partition("#")
    tree = parsed(client, address)
    assert "okapi" in state(tree)[1]
    assert tree.xpath(f"//*[@id='{fragment}']/ancestor::a//mark/text()") == ["okapi"]


def test_ten_megabytes_with_a_match_in_most_words(tmp_path, rules):
    text = "The urgent visa, and a symphony. " + FILLER * 74
    records = write_records(tmp_path / "r.jsonl", {"id": "big", "text": text})
    wt.index_sources(tmp_path / "ix", records, rules=rules, model=MODEL, min_category_confidence=0)
    client = app.create_app(tmp_path / "ix").test_client()
    client.get("/document?id=big&q=*g*")  # It loads the kernels.
    tracemalloc.start()
    try:
        response = client.get("/document?id=big&q=*e*")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "<mark>There</mark>" in response.text and "its rule holds, on" in response.text
    assert len(response.data) < 1_500_000 and peak < 10 * len(text)

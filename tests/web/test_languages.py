"""Searching and reading across languages on the page. The records are model-written."""

from urllib.parse import urlencode

import lxml.html
import pytest

import whoosh_trigram as wt
from support import write_records
from trigram_app.web.annotations import Annotator, Piece, Ruby
from trigram_app.web.app import create_app

GERMAN = "Die Rechnung für den Klimawandel liegt seit gestern auf dem Tisch in der Küche. "
ENGLISH = "The children will bring a gift when they come to see their grandmother on Sunday."
MARKUP = "<img src=x onerror=alert(1)>"
RECORDS = [
    {"id": "de", "language": "de", "title": "Der Brief", "text": f"{GERMAN}{MARKUP}"},
    {"id": "mixed", "language": "de", "text": f"{GERMAN}\n{ENGLISH}"},
    {"id": "police", "language": "de", "text": "Die Polizei schickt eine Rechnung."},
    {"id": "en", "language": "en", "text": "The invoice is late."},
    {"id": "car", "language": "en", "text": "The police came by car."},
    {"id": "po", "language": "en", "text": "Please sign the purchase order."},
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An index whose setting is off."""
    root = tmp_path_factory.mktemp("languages")
    (root / "synonyms.txt").write_text("PO, purchase order\n")
    records = write_records(root / "r.jsonl", *RECORDS)
    wt.index_sources(root / "ix", records, synonyms=root / "synonyms.txt")
    return root / "ix"


@pytest.fixture(scope="module")
def client(folder):
    return create_app(folder).test_client()


def get(client, address, accepted=""):
    return lxml.html.fromstring(client.get(address, headers={"Accept-Language": accepted}).text)


def follow(client, page, name):
    [address] = page.xpath("//a[starts-with(., $name) or @aria-label = $name]/@href", name=name)
    return get(client, address)


def total(client, page):
    """What the page counts, which its export must hold."""
    counted = int(page.find_class("total")[0].text.split()[0])
    for address in page.xpath("//a[. = 'Export these documents']/@href"):
        assert len(client.get(address).text.splitlines()) == counted
    return counted


def above(page):
    """What is written over each word."""
    return {
        "".join(ruby.xpath("text() | .//mark/text()")): ruby.find("rt").text_content()
        for ruby in page.iter("ruby")
    }


def test_one_click_searches_every_language(client):
    page = get(client, "/?q=invoice")
    assert total(client, page) == 1
    page = follow(client, page, "Search every language")
    assert total(client, page) == 4
    assert "taken for English" in page.text_content()
    assert total(client, follow(client, page, "Search without translations")) == 1


@pytest.mark.parametrize(
    "query", ["", '"the invoice"', "type:pdf", "invoi*", "language:de", "2024"]
)
@pytest.mark.parametrize("choice", ["", "yes", "no"])
def test_no_advice_without_plain_words(client, query, choice):
    page = get(client, "/?" + urlencode({"q": query, "cross_language": choice}))
    assert not page.find_class("translations")


def test_translations_are_translated_back_into_the_querys_language(client):
    page = get(client, "/?q=Polizei&cross_language=yes")
    assert "taken for German" in page.text_content()
    assert "polizei" in page.xpath("string(//a[@aria-label='Take off police']//*[@lang='de'])")


@pytest.mark.parametrize(
    ("search", "label", "word", "totals"),
    [
        ("q=invoice+-police&cross_language=yes", "Excluded with police", "polizei", (3, 4)),
        ("q=PO", "Synonyms", "purchase order", (1, 0)),
    ],
)
def test_exclusions_and_synonyms_come_off_and_go_back(client, search, label, word, totals):
    page = get(client, f"/?{search}")
    assert label in page.find_class("translations")[0].text_content()
    changed = follow(client, page, f"Take off {word}")
    assert (total(client, page), total(client, changed)) == totals
    assert total(client, follow(client, changed, f"Put back {word}")) == totals[0]


@pytest.mark.parametrize(
    ("accepted", "name", "meaning"),
    [
        ("", "English", "kitchen"),
        ("tlh, es;q=0.5, fr-CH;q=0.9", "French", "cuisine"),
        ("tlh, *;q=0.5, fr;q=0", "English", "kitchen"),
    ],
)
def test_one_switch_glosses_in_the_readers_language(client, accepted, name, meaning):
    page = get(client, "/?q=Klimawandel", accepted)
    assert not above(page)
    page = follow(client, page, f"Show {name} above")
    assert page.xpath("//form/input[@name='gloss']") and page.xpath("//article/h2//rt")
    document = get(client, page.xpath("//article/h2/a/@href")[0])
    for one in page, document:
        assert above(one)["Küche"] == meaning
        assert "word by word" in one.text_content()
        assert not above(follow(client, one, "Hide it"))


def test_a_glossed_document_keeps_its_text_and_its_matches(client):
    page = get(client, '/document?id=de&q="Rechnung für den Klimawandel"&gloss=en')
    [text] = page.find_class("text")
    assert "".join(text.xpath(".//text()[not(ancestor::rt | ancestor::rp)]")) == GERMAN + MARKUP
    assert "".join(text.xpath(".//mark/text()")) == "Rechnung für den Klimawandel"
    assert text.xpath(".//@id") == ["match-1", "match-last"]
    assert above(text)["Klimawandel"] == "climate change"
    assert not page.xpath("//img")


def test_the_typed_word_shares_its_place_with_a_meaning(client):
    for typed, expected in ("kitchen", "kitchen"), ("кухня", "кухня · kitchen"):
        page = get(client, f"/document?id=de&q={typed}&cross_language=yes&gloss=en")
        assert above(page)["Küche"] == expected


def test_a_mark_inside_a_glossed_compound():
    [(_, rubies)] = Annotator("Klimawandel", [(0, 5)], "de", {"Klima": "climat"}, "en").stretches()
    assert rubies == [Ruby([Piece("Klima", 1, True), Piece("wandel")], "climat", "climate change")]


def test_each_passage_is_marked_and_glossed_in_its_own_language(client, folder):
    page = get(client, "/document?id=mixed&gloss=en")
    assert page.xpath("//*[@class='text'][@lang='de']/span[@lang='en']/text()") == [ENGLISH]
    with wt.open_dir(folder).searcher() as searcher:
        for part in None, 1:
            shown = wt.show(searcher, "mixed", part=part, gloss="en")
            [gloss] = shown["gloss"]
            assert (21, 32, "climate change") in gloss
            assert max(end for _, end, _ in gloss) < len(GERMAN)
        assert "gloss" not in wt.show(searcher, "mixed")
        assert wt.show(searcher, "mixed", "invoice")["texts"][0][1] == []


def test_a_short_title_keeps_its_documents_language():
    assert Annotator("apt update", [], "de", {}, None).stretches()[0].language == "de"


def test_the_api_translates_and_glosses(client):
    assert client.get("/api/search?q=invoice").json["total"] == 1
    found = client.get("/api/search?q=invoice&cross_language=yes&gloss=en&language=de").json
    assert (found["total"], found["query_language"]) == (3, "en")
    [police] = (hit for hit in found["hits"] if hit["id"] == "police")
    assert [4, 11, "police"] in police["gloss"]


@pytest.mark.parametrize("route", ["/?", "/api/search?", "/document?id=de&"])
@pytest.mark.parametrize("code", ["tlh", "nonsense"])
def test_a_gloss_that_the_dictionary_lacks_is_refused(client, route, code):
    refused = client.get(f"{route}q=zzzqq&gloss={code}")
    assert refused.status_code == 400 and code in refused.text

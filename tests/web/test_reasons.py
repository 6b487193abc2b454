import re
from urllib.parse import unquote

import lxml.html
import pytest

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL, RECORDS
from support import write_records
from trigram_app.web import app
from whoosh_trigram.reclassification import explanations as replay

AGREED = {"id": "agreed", "text": "The orchestra plays a symphony", "language": "en"}
CHEROKEE = {"id": "cherokee", "text": "ᏣᎳᎩ ᎦᏬᏂᎯᏍᏗ", "language": "chr"}


@pytest.fixture
def folder(tmp_path):
    records = write_records(tmp_path / "r.jsonl", AGREED, CHEROKEE, *RECORDS)
    wt.index_sources(tmp_path / "ix", records, rules=ti.Rules({"music": "symphony"}), model=MODEL)
    return tmp_path / "ix"


def reasons(folder, name):
    page = app.create_app(folder).test_client().get("/document", query_string={"id": name})
    element = lxml.html.fromstring(page.text).find_class("reasons")[0]
    return " ".join(element.text_content().split()), [a.get("href") for a in element.iter("a")]


def test_a_rule_and_the_model_agree(folder):
    text, _ = reasons(folder, "agreed")
    assert re.search("its rule holds.*the model chose it", text)
    assert "not sure enough" not in text


def test_a_language_with_no_bridge(folder):
    assert reasons(folder, "cherokee")[0].startswith("The model was not trained in this language")


def test_after_reclassification(folder, monkeypatch):
    decisions = wt.reclassify(wt.open_dir(folder)).decisions.values()
    with wt.open_dir(folder).searcher() as searcher:
        ids = [one["id"] for one in searcher.all_stored_fields()]
        whys = [wt.explain(searcher, name) for name in ids]
    kept = next(
        why
        for why in whys
        if why["first"] == why["category"] and why["first_confidence"] != why["category_confidence"]
        if why["first"]
    )
    assert re.search(
        f"model chose it, and is {kept['first_confidence']:.0%} sure. Reclassification kept it",
        reasons(folder, kept["id"])[0],
    )
    moved = next(one for one in decisions if any(reason["words"] for reason in one.reasons))
    text, links = reasons(folder, ids[moved.document])
    words = [word for reason in moved.reasons for word in reason["words"]]
    assert f"in them: {', '.join(words)}. The most similar" in text
    assert [unquote(link.partition("&identity=")[0]) for link in links] == [
        f"/document?id={ids[n]}" for n in moved.neighbors if n >= 0
    ]
    assert "sample" not in text
    monkeypatch.setattr(replay, "MOST_DOCUMENTS", 12)
    assert "in a sample of the index" in reasons(folder, ids[moved.document])[0]


def test_another_takes_several_categories_in_any_case(folder):
    client = app.create_app(folder, edit=True).test_client()
    page = lxml.html.fromstring(client.get("/document?id=cherokee").text)
    form = next(one for one in page.forms if "typed" in one.fields)
    client.post(form.action, data={"token": form.fields["token"], "typed": "Music; New, music"})
    wt.label(wt.open_dir(folder), {"agreed": "MUSIC"})
    with wt.open_dir(folder).searcher() as searcher:
        assert wt.tags_of(searcher.document(id="cherokee")).corrected == ["music", "New"]
        assert wt.tags_of(searcher.document(id="agreed")).corrected == ["music"]


def test_reasons_have_titles_and_words_as_they_are_written(tmp_path):
    titled = [
        {**one, "id": str(n), "title": "Bulletin", "text": one["text"].upper()}
        for n, one in enumerate(RECORDS)
    ]
    wt.index_sources(tmp_path / "ix", write_records(tmp_path / "r.jsonl", *titled), model=MODEL)
    moved = wt.reclassify(wt.open_dir(tmp_path / "ix")).moves[0].document
    text, _ = reasons(tmp_path / "ix", titled[moved]["id"])
    assert "similar documents: Bulletin (" in text
    quoted = re.search(r"category in them: (.*?)\.", text)[1].split(", ")
    assert set(quoted) <= set(titled[moved]["text"].split())

"""The table of fields, and a program's own fields in `find`."""

import json
from datetime import datetime

import pytest
from whoosh import fields, index

import trigram_index as ti
import whoosh_trigram as wt
from trigram_app.web.app import create_app
from trigram_index.fields import FIELDS, Field
from whoosh_trigram.collection.sync import IndexOptions
from whoosh_trigram.settings import OPTIONS


@pytest.fixture
def add_row():
    before = list(FIELDS)
    yield FIELDS.append
    FIELDS[:] = before


@pytest.fixture
def mail(tmp_path):
    (folder := tmp_path / "mail").mkdir()
    for number, host in enumerate(["north", "north", "south"]):
        (folder / f"{number}.eml").write_text(
            f"From: ana@example.org\nMessage-ID: <{number}@{host}>\nSubject: Note {number}\n"
            f"Date: 5 Mar 202{number} 10:00 +0100\n\nThe budget for the year is ready.\n"
        )
    return folder


HOST = Field(
    "host", "label", lambda one: one.message_id.partition("@")[2], {"server": ""},
    help=("north", "Sent through it"),
)  # fmt: skip


def test_a_new_row_works_everywhere(tmp_path, mail, add_row):
    add_row(HOST)
    folder, rules = tmp_path / "index", ti.Rules({"southern": "server:South AND budget"})
    wt.index_sources(folder, [mail], rules=rules)
    with wt.open_dir(folder).searcher() as searcher:
        facets = wt.find(searcher, "budget")["facets"]
        assert (facets["host"], facets["category"]) == ({"north": 2, "south": 1}, {"southern": 1})
        assert [wt.find(searcher, q)["total"] for q in ("host:north", "server:south")] == [2, 1]
        (hit,) = wt.find(searcher, "", filters={"host": ["south"]})["hits"]
        assert (hit["host"], hit["categories"]) == ("south", ["southern"])
        assert sorted(one["host"] for one in wt.export(searcher)) == ["north", "north", "south"]
    client = create_app(folder).test_client()
    assert "host=south" in client.get("/").text
    assert "host:north" in client.get("/").text
    assert "2 documents" in client.get("/?host=north").text
    page = client.get("/document", query_string={"id": hit["id"]}).text
    assert "<dt>host</dt><dd><bdi>south" in page


def test_an_older_index_gains_a_new_row_as_each_file_is_next_indexed(tmp_path, mail, add_row):
    folder = tmp_path / "index"
    wt.index_sources(folder, [mail])
    add_row(HOST)
    found = []
    for sources in [mail / "2.eml"], [mail]:
        with wt.open_dir(folder).searcher() as searcher:
            found.append(wt.find(searcher, "")["facets"].get("host"))
        wt.index_sources(folder, sources)
    with wt.open_dir(folder).searcher() as searcher:
        found.append(wt.find(searcher, "")["facets"]["host"])
    assert found == [None, {"south": 1}, {"north": 2, "south": 1}]


def test_an_alias_can_stand_for_a_comparison(tmp_path, mail, add_row):
    add_row(Field("sent", "date", lambda one: one.date, {"until": "<"}))
    wt.index_sources(tmp_path / "index", [mail], rules=ti.Rules({"old": "until:2021"}))
    with wt.open_dir(tmp_path / "index").searcher() as searcher:
        found = wt.find(searcher, "until:2022")
    assert (found["total"], found["facets"]["category"]) == (2, {"old": 1})


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    schema = fields.Schema(
        id=fields.ID(stored=True), body=wt.TaggedText(stored=True), tenant=fields.ID(stored=True),
        tags=fields.KEYWORD(lowercase=True, commas=True), price=fields.NUMERIC(stored=True),
        due=fields.DATETIME(stored=True),
    )  # fmt: skip
    ix = wt.create_in(tmp_path_factory.mktemp("own"), schema)
    with ix.writer() as writer:
        for n, (tenant, tags) in enumerate([("acme", "Red,big box"), ("acme co", "red")], 1):
            due = datetime(2024, n, 1, 9)
            writer.add_document(
                id=str(n), body="a pump", tenant=tenant, tags=tags, price=10 * n, due=due
            )
    with ix.searcher() as searcher:
        yield searcher


@pytest.mark.parametrize(
    ("name", "value", "ids"),
    [
        ("tenant", "acme", "1"), ("tenant", "acme co", "2"), ("tenant", "*", ""),
        ("tenant", "", ""), ("tags", "RED", "12"), ("tags", "big box", "1"), ("tags", "", ""),
        ("price", 20, "2"), ("price", "[5 TO 20}", "1"), ("price", "[15 TO *]", "2"),
        ("price", ">10", "2"), ("price", "<=10", "1"), ("price", "10..20", "12"),
        ("due", "2024-02", "2"), ("due", "<2024-02", "1"), ("due", ">2023", "12"),
        ("due", "2024-01-01T09:00:00", "1"), ("due", datetime(2024, 2, 1, 9), "2"),
    ],
)  # fmt: skip
def test_own_fields_filter(own, name, value, ids):
    hits = wt.find(own, "pump", filters={name: [value]})["hits"]
    assert "".join(sorted(hit["id"] for hit in hits)) == ids


@pytest.mark.parametrize(
    "filters", [{"price": "cheap"}, {"price": "[a TO b]"}, {"due": "soon"}, {"body": "pump"}]
)
def test_a_bad_filter_is_refused(own, filters):
    with pytest.raises(wt.QueryError):
        wt.find(own, "", filters=filters)


def test_own_stored_values_are_in_hits_and_export(own):
    (hit,) = json.loads(json.dumps(wt.find(own, "tenant:acme")))["hits"]
    expected = {"tenant": "acme", "price": 10, "due": "2024-01-01T09:00:00"}
    assert hit["fields"] == next(wt.export(own))["fields"] == expected


def test_internal_fields_stay_hidden(tmp_path, mail):
    wt.index_sources(tmp_path / "index", [mail])
    with wt.open_dir(tmp_path / "index").searcher() as searcher:
        assert "fields" not in wt.find(searcher, "")["hits"][0] | next(wt.export(searcher))
        for name in "source_file", "digest", "margins", "document:mail":
            with pytest.raises(wt.QueryError, match="no field"):
                wt.find(searcher, "", filters={name: ["x"]})


def test_index_sources_takes_every_option_and_no_other(tmp_path, mail):
    expected = {*OPTIONS, *vars(ti.ReadOptions()), "stop_words", "extra_stop_words"}
    assert IndexOptions.__optional_keys__ == expected
    with pytest.raises(TypeError, match="colour"):
        wt.index_sources(tmp_path / "index", [mail], colour="red")
    assert not (tmp_path / "index").exists()


def test_convert_refuses_an_unknown_option(tmp_path):
    index.create_in(tmp_path, fields.Schema(body=fields.TEXT(stored=True)))
    with pytest.raises(TypeError, match="colour"):
        wt.convert(tmp_path, tmp_path / "new", colour="red")
    assert not (tmp_path / "new").exists()

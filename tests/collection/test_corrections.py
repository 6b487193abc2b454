"""Confidences in the index, users' corrections, and explanations."""

import json
import math
from pathlib import Path

import pytest
from whoosh import fields, query
from whoosh import index as stock

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, write
from support import (
    SAMPLES,
    assert_refused,
    build_index,
    labelled_samples,
    run,
    simple_schema,
    stored,
)
from trigram_app.commands.tag import uncategorised_lines
from trigram_index.classifiers.classifier import SHARED_WORDS

TEXTS = {str(number): text for number, text in enumerate(labelled_samples()[0][::2])}


def tags(ix=None):
    documents = stored(ix or wt.open_dir("ix"))
    return {Path(name).name: wt.tags_of(fields) for name, fields in documents.items()}


def corrections(ix=None):
    return {name: one.corrected for name, one in tags(ix).items() if one.corrected is not None}


def label(*arguments):
    done = run("label", *arguments, "--index", "ix")
    assert done.status == 0, done.err
    return done.out


def stock_merge(ix):
    stock.open_dir(ix.storage.folder).optimize()


@pytest.fixture
def tagged(tmp_path, model):
    options = {"model": model, "min_category_confidence": 0}
    return build_index(tmp_path / "tagged", TEXTS, writer={"limitmb": 0.01}, **options)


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


def test_the_index_keeps_the_taggers_confidence(tagged, model):
    fresh = ti.Tagger(model=model, min_category_confidence=0).tag_many(TEXTS.values())
    expected = pytest.approx([one.category_confidence for one in fresh], abs=0.0051)
    assert [tags(tagged)[name].category_confidence for name in TEXTS] == expected
    with tagged.searcher() as searcher:
        assert [one["category_confidence"] for one in wt.export(searcher)] == expected
        assert [wt.show(searcher, name)["category_confidence"] for name in TEXTS] == expected


def test_an_index_with_no_model_has_no_confidence(files):
    assert "category_confidence" not in wt.open_dir("ix").schema
    assert_refused(run("search", "--sort", "unsure", "--index", "ix"), "no category model")


def test_the_least_sure_come_first_and_corrected_ones_last(tagged):
    with tagged.writer() as writer:
        writer.add_document(id="blank", body="")
    wt.label(tagged, {"1": "other"})
    with tagged.searcher() as searcher:
        hits = wt.find(searcher, "", limit=1000, sort="unsure")["hits"]
        assert wt.find(searcher, "", limit=2, offset=3, sort="unsure")["hits"] == hits[3:5]
    assert (hits[0]["id"], hits[-1]["id"]) == ("blank", "1")
    confidences = [hit["category_confidence"] for hit in hits[1:-1]]
    assert confidences == sorted(confidences)


def test_a_correction_lasts_until_it_is_cleared(tagged):
    before = stored(tagged)
    assert wt.label(tagged, {"0": ["x", "y"], "1": []}) == (2, 0, ["x", "y"])
    expected = {"0": ["x", "y"], "1": []}
    wt.reclassify(tagged, languages=["en"])
    assert corrections(tagged) == expected
    stock_merge(tagged)
    wt.reclassify(tagged, undo=True)
    for _ in range(2):
        with tagged.writer() as writer:
            writer.update_document(id="0", body="Another text")
            writer.update_document(id="0", body=TEXTS["0"])
    assert corrections(tagged) == expected
    assert [stored(tagged)[name]["category"] for name in "01"] == [["x", "y"], []]
    wt.label(tagged, {"0": None, "1": None})
    assert stored(tagged) == before


def test_a_correction_follows_its_file(files, model):
    label("docs/a.txt", "mine")
    write({"docs/a.txt": "A new and urgent text"})
    index("docs")
    Path("docs/a.txt").rename("docs/sub/z.txt")
    write({"docs/a.txt": "Another file in its place"})
    index("docs")
    assert corrections() == {"z.txt": ["mine"]}
    model.save("m")
    write({"r.toml": "hurry = 'urgent'"})
    index("--model", "m", "--rules", "r.toml")
    assert tags()["z.txt"].origins == {"mine": "corrected", "hurry": "rule"}
    label("docs/sub/z.txt", "--clear")
    assert corrections() == {}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('id,category\ndocs/a.txt,"été, b"\nsub/c.html,B\nb.txt,\n', "utf-8"),
        ("ID;Categories;Note\r\n./docs/a.txt;été, b;x\r\n;;\r\nsub/c.html; B \r\n", "utf-8-sig"),
        ("category\tid\nété; b\ta.txt\nB\tdocs/sub/c.html\n", "utf-16"),
    ],
)
def test_corrections_from_a_table(files, text, encoding):
    label("docs/a.txt", "b")
    Path("fix.csv").write_bytes(text.encode(encoding))
    assert label("--from", "fix.csv") == "2 corrected\nNew to this index: été\n"
    assert corrections() == {"a.txt": ["été", "b"], "c.html": ["b"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,category\na.txt,x\nnone.txt,y\n", "none.txt"),
        ("id,category\na.txt,x\ndocs/a.txt,y\n", "twice"),
        ("id,category\na.txt,x\n,y\n", "no id"),
        ("id,category\na.txt,x\nb.txt,y,z\n", "line 3"),
        ("id,topic\na.txt,x\n", "category"),
        ("file,category\na.txt,x\n", "'id'"),
    ],
)
def test_a_bad_row_changes_nothing(files, text, cause):
    write({"fix.csv": text})
    assert_refused(run("label", "--from", "fix.csv", "--index", "ix"), cause)
    assert corrections() == {}


@pytest.mark.parametrize(("flag", "name"), [("--json", "out.jsonl"), ("--csv", "out.csv")])
def test_train_reads_exported_corrections(files, flag, name):
    label("docs/a.txt", "x", "y")
    label("docs/b.txt", "z")
    label("docs/sub/c.html", "--none")
    Path(name).write_bytes(run("export", "--corrections", flag, "--index", "ix").out.encode())
    pairs = {(one.text, label) for one in ti.read_labelled(name) for label in one.categories}
    a, b = "The houses of a.txt", "The houses of b.txt"
    assert pairs == {(a, "x"), (a, "y"), (b, "z")}


def test_the_job_learns_from_corrections_in_the_models_own_language(tmp_path, model):
    text = f"{TEXTS['0']} zebra quagga okapi tapir gnu"
    ix = build_index(tmp_path, {str(n): text for n in range(9)}, model=model)
    other = next(name for name in model.categories if name != tags(ix)["0"].model)
    wt.label(ix, dict.fromkeys("1234567", other))
    why = wt.reclassify(ix, explain=["0"]).explanations["0"]
    assert tags(ix)["0"].origins == why["origins"] == {other: "neighbors"}
    assert tags(ix)["1"].origins == {other: "corrected"}
    generation = ix.latest_generation()
    assert not wt.reclassify(ix).changed
    assert ix.latest_generation() == generation


@pytest.mark.parametrize("is_stored", [True, False])
def test_explain_needs_only_the_index(tmp_path, model, is_stored):
    text, rules = f"{TEXTS['0']} zebra", ti.Rules({"animal": "zebra"})
    ix = build_index(
        tmp_path, {"a": text}, simple_schema(stored=is_stored), model=model, rules=rules
    )
    with ix.searcher() as searcher:
        why = json.loads(json.dumps(wt.explain(searcher, "a")))
    assert why["first"] == why["category"] == model.classify(text)
    assert why["category_confidence"] == why["first_confidence"] > 0
    assert why["words"][0]["word"] == model.weighty_words(text, "en", why["first"])[0][0]
    assert list(why["rules"]) == ["animal"]


def test_the_summary_counts_documents_with_no_bridge(files, model):
    model.save("m")
    write({"docs/lg.txt": "Abaana bagenda ku ssomero buli lunaku okusoma ebitabo byabwe."})
    out = run("index", "docs", SAMPLES / "mail", "--model", "m", "--index", "ix").out
    (line,) = (line for line in out.splitlines() if "want of a bridge" in line)
    assert "lg" in line.partition(":")[0].split(", ") and "--vectors" in line


def test_many_languages_with_no_bridge_share_one_line():
    without = dict(zip("am ar el he hi ja ka ko ru th".split(), range(1, 11), strict=True))  # noqa: SIM905
    (line,) = uncategorised_lines(dict.fromkeys(without, SHARED_WORDS), without)
    assert line.startswith("th, ru, ko, ka, ja, hi, he, el and 2 more: 55 without a category")

"""Users' corrections."""

from pathlib import Path

import pytest
from whoosh import index as stock

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, write
from support import (
    assert_refused,
    build_index,
    labelled_samples,
    run,
    stored,
)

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


def test_an_emptied_index_has_no_corrections_to_export(files):
    label("docs/a.txt", "x")
    wt.remove("ix", "docs")
    with wt.open_dir("ix").searcher() as searcher:
        assert list(wt.export(searcher, corrections=True)) == []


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

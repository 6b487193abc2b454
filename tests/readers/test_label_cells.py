"""How a cell's labels are parted, and what an empty one means."""

import csv

import pytest

import trigram_index as ti
from support import run, write_records
from trigram_index.readers.formats.workbook import Sheet
from trigram_index.readers.whole_tables import Table


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(path, *cells):
    rows = [["text", "category"], *([f"Text {n}", cell] for n, cell in enumerate(cells))]
    path.write_bytes(Table([Sheet("A", rows)]).to_bytes(path.suffix[1:]))
    return path


def labels(documents):
    return [list(one.categories) for one in documents]


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize(
    ("cell", "others", "expected"),
    [
        ("bill;trip ; ;bill", [], ["bill", "trip"]),
        ("bill, trip", ["Bill", "trip"], ["bill", "trip"]),
        ("bill, trip", ["bill"], ["bill, trip"]),
        ("Food, drink", ["Food, drink", "Food"], ["Food, drink"]),
        ("Food, drink; trip", [], ["Food, drink", "trip"]),
        ("Food, drink, trip", ["Food, drink", "trip"], ["Food, drink", "trip"]),
        ("'007", [], ["007"]),
        ("'90s", [], ["'90s"]),
        (" ; ", [], []),
    ],
)
def test_a_cell(tmp_path, kind, cell, others, expected):
    table = write_table(tmp_path / f"t.{kind}", cell, *others)
    assert labels(ti.read_documents(table, ti.ReadOptions(text_column="text")))[0] == expected


def test_a_bad_row_hides_no_evidence(tmp_path):
    (tmp_path / "t.csv").write_text('text,category\nx,"a, b"\n"y"y,c\nz,a\nw,b\n')
    assert labels(ti.read_documents("t.csv", on_error=[].append)) == [["a", "b"], ["a"], ["b"]]


def test_training_knows_the_other_files_categories(tmp_path):
    write_table(tmp_path / "t.csv", "bill, trip", "bill")
    write_records(tmp_path / "r.jsonl", {"text": "x", "category": "trip"})
    assert labels(ti.read_labelled(["t.csv", "r.jsonl"]))[0] == ["bill", "trip"]


def test_json_strings_and_folders_are_never_parted(tmp_path):
    (folder := tmp_path / "in" / "a; b").mkdir(parents=True)
    names = ["a", "b", "a, b", "b; a", ["a, b", "a"], None]
    source = write_records(folder / "r.jsonl", *({"text": "x", "category": one} for one in names))
    expected = [["a"], ["b"], ["a, b"], ["b; a"], ["a, b", "a"]]
    assert labels(ti.read_labelled("in")) == [*expected, ["a; b"]]
    assert labels(tags for _, tags in ti.tag_table(source, "out.csv")) == [*expected, []]


@pytest.mark.parametrize(
    ("first", "alone", "in_folder"),
    [
        (["a", "b"], [["a", "b"], []], [["a", "b"], ["f"], []]),
        (["a", "A"], [["a", "A"]], [["a", "A"], ["f"], ["f"]]),
    ],
)
def test_an_empty_list_is_none_only_among_several_labels(tmp_path, first, alone, in_folder):
    (folder := tmp_path / "in" / "f").mkdir(parents=True)
    records = ({"text": "x", "category": one} for one in (first, [], ""))
    source, errors = write_records(folder / "r.jsonl", *records), []
    assert labels(ti.read_labelled(source, on_error=errors.append)) == alone
    assert len(errors) == 3 - len(alone)
    assert labels(ti.read_labelled("in")) == in_folder


def test_what_we_write_reads_back(tmp_path):
    given = [["Food, drink", "trip"], ["bill", "trip"], ["+1"], ["2024-05"]]
    records = (
        {"text": "This is a text in plain English", "category": names, "to": "a@b.c, d@e.f"}
        for names in given
    )
    source = write_records(tmp_path / "r.jsonl", *records)
    run("index", source, "--index", "ix")
    exported = run("export", "--csv", "--text", "--index", "ix").out
    (tmp_path / "out.csv").write_bytes(exported.encode())
    assert labels(ti.read_labelled("out.csv")) == given
    for printed in exported, run("search", "text", "--csv", "--index", "ix").out:
        assert '"bill; trip"' in printed and '"a@b.c, d@e.f"' in printed
    assert '"bill; trip"' in run("tag", source, "--csv").out
    run("label", "--from", "out.csv", "--index", "ix")
    corrections = run("export", "--corrections", "--csv", "--index", "ix").out
    (tmp_path / "fixed.csv").write_bytes(corrections.encode())
    assert labels(ti.read_labelled("fixed.csv")) == given


def test_an_index_parts_cells(tmp_path):
    run("index", write_table(tmp_path / "t.csv", "a, b", "a; b", "c, d"), "--index", "ix")
    exported = [one["categories"] for one in run("export", "--index", "ix").json()]
    assert exported == [["a", "b"], ["a", "b"], ["c, d"]]


def test_a_tagged_table_knows_the_models_categories(tmp_path, model):
    ti.tag_table(write_table(tmp_path / "t.csv", "visa, culture"), "o.csv", ti.Tagger(model=model))
    with open("o.csv", encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["tagged_category"] == "visa; culture"

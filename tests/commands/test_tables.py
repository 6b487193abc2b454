"""`tag --output` gives the user's table back, and a workbook's rows can be records."""

import csv
from datetime import date
from pathlib import Path

import pytest

import trigram_index as ti
from support import assert_refused, run
from trigram_index.readers.formats.workbook import Sheet, sheets_of
from trigram_index.readers.whole_tables import Table

VISA, MUSIC = "I need a tourist visa for the holiday", "Das Orchester gibt heute Abend ein Konzert"
ROWS = [
    ["Reviews of May"],
    ["Nr", "Review", "Note"],
    ["007", VISA, "=1+1"],
    [],
    ["007", f"{MUSIC}\nim Saal", " -5"],
    ["009", "", "+49 170"],
]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.save("m")
    with open("in.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(ROWS)


def tag(source, output, *more):
    options = "--text-column", "review", "--model", "m", "--min-category-confidence", 0
    return run("tag", source, "--output", output, *options, *more)


def read_csv(name, delimiter=";"):
    with open(name, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_every_row_and_cell_comes_back(model):
    for _ in range(2):  # It may write over its own output.
        done = tag("in.csv", "out.csv")
        assert done.status == 0 and done.err.count("--encoder") == 1
    title, header, first, blank, second, empty = read_csv("out.csv")
    assert (title, blank) == (ROWS[0], [])
    assert header == [*ROWS[1], "language", "category", "category_confidence", "runner_up"]
    assert first[:5] == ["007", VISA, "'=1+1", "en", model.classify(VISA)]
    assert 0 < float(first[5]) <= 1 and first[6] in set(model.categories) - {first[4]}
    assert second[:4] == [*ROWS[4], "de"]
    assert empty == ["009", "", "'+49 170", "", "", "", ""]


def test_a_workbook_keeps_its_sheets_and_its_kinds_of_cell():
    rows = [["Review", "Day", "Nr", "category"], [VISA, date(2024, 3, 5), "007", "mine"]]
    Path("in.xlsx").write_bytes(
        Table([Sheet("A", rows), Sheet("B", [["=x", 1.5]])]).to_bytes("xlsx")
    )
    assert_refused(tag("in.xlsx", "out.csv"), "several sheets")
    assert tag("in.xlsx", "out.xlsx").status == 0
    tagged, other = sheets_of(Path("out.xlsx").read_bytes())
    assert other == ("B", [["=x", 1.5]])
    assert tagged.rows[0][4:6] == ["tagged_language", "tagged_category"]
    assert tagged.rows[1][:6] == [*rows[1], "en", "mine"]


def test_a_row_that_cannot_be_tagged_stays():
    Path("in.jsonl").write_text(f'{{"review": "{VISA}", "n": 7}}\nnot JSON\n')
    tag("in.jsonl", "out.csv")
    assert [row[:4] for row in read_csv("out.csv", ",")[1:]] == [
        [VISA, "7", "", "en"],
        ["", "", "not JSON", ""],
    ]
    Path("wide.csv").write_text(f"review,n\n{VISA},1\none,two,three\n")
    assert tag("wide.csv", "out.csv").status == 3
    assert read_csv("out.csv", ",")[2] == ["one", "two", "three", "", "", "", ""]


@pytest.mark.parametrize(
    ("output", "cause"), [("in.csv", "is an input"), ("m", "exists"), ("out.pdf", ".xlsx")]
)
def test_a_bad_output_is_refused(output, cause):
    assert_refused(tag("in.csv", output), cause)


def test_a_workbook_gives_records_only_if_it_has_the_named_column():
    Path("in.xlsx").write_bytes(Table([Sheet("A", ROWS)]).to_bytes("xlsx"))
    read = list(ti.read_documents("in.xlsx", ti.ReadOptions(text_column="review")))
    assert [one.text for one in read] == [VISA, ROWS[4][1], ""]
    for options in ti.ReadOptions(), ti.ReadOptions(text_column="other"):
        assert len(list(ti.read_documents("in.xlsx", options))) == 1


def test_the_library_does_not_write_over_its_input(tmp_path):
    (table := tmp_path / "a.csv").write_text("text\nHello there\n")
    with pytest.raises(ti.TrigramError, match="that is the input"):
        ti.tag_table(table, table)

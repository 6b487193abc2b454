"""`train`, `tag` and `evaluate` with a model that gives several labels."""

import csv
from pathlib import Path

import pytest

from support import run, write_records

BILLS = [
    "Your invoice for March is attached, please pay the amount by Friday.",
    "The payment for the last invoice is overdue.",
    "We charged your card twice and will refund the amount.",
    "Please find the bill for the electricity you used.",
    "The invoice total includes tax and is due next month.",
]
TRIPS = [
    "Your flight leaves from gate nine and boarding starts at noon.",
    "The hotel room is booked for three nights.",
    "Your train ticket and seat reservation are confirmed.",
    "Check in for the flight and print the boarding pass.",
    "The hotel offers a shuttle from the airport.",
]
BOTH = [f"{bill} {trip}" for bill, trip in zip(BILLS, TRIPS, strict=True)]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_records(Path("ask.jsonl"), {"text": BOTH[0]})


def train(cells, *more):
    with open("train.csv", "w", newline="") as file:
        rows = zip([*BILLS, *TRIPS, *BOTH], cells, strict=False)
        csv.writer(file).writerows([("text", "category"), *rows])
    return run("train", "train.csv", "--output", "m", *more)


def train_several(*more):
    return train(["bill"] * 5 + ["trip"] * 5 + ["bill; trip"] * 3 + ["trip, bill"] * 2, *more)


def test_train_counts_spellings_as_one():
    cells = ["Bill", "BILL", "bill", "bill", "bill", "Cafe\u0301", *["Caf\xe9"] * 4]
    (summary,) = train(cells, "--json").json()
    assert summary["categories"] == {"bill": 5, "Caf\xe9": 5} and not summary["several_labels"]
    assert "one category at most" in train(cells).out


def test_train_says_that_it_gives_several():
    (summary,) = train_several("--json").json()
    assert summary["categories"] == {"bill": 10, "trip": 10} and summary["several_labels"]
    assert "several categories, or none" in train_several().out


def test_each_label_has_its_confidence_and_its_words():
    train_several()
    command = "tag", "ask.jsonl", "--model", "m"
    (row,) = run(*command, "--explain", "--json").json()
    confidences, words = row["category_confidences"], row["words_by_category"]
    assert set(row["categories"]) == set(confidences) == {"bill", "trip"}
    assert row["category_confidence"] == max(confidences.values())
    assert "invoice" in words["bill"] and "flight" in words["trip"]
    assert row["words"] == words[row["model"]]
    explained = run(*command, "--explain").out
    assert explained.count("confidence ") == explained.count("words: ") == 2
    (cells,) = csv.DictReader(run(*command, "--csv").out.splitlines())
    assert cells["categories"] == "; ".join(confidences)
    assert [one.split(": ")[0] for one in cells["category_confidences"].split("; ")] == [
        *confidences
    ]


def test_a_table_gets_several_labels():
    train_several()
    assert run("tag", "ask.jsonl", "--model", "m", "--output", "out.csv").status == 0
    (cells,) = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
    each = dict(one.split(": ") for one in cells["category_confidences"].split("; "))
    assert set(cells["category"].split("; ")) == set(each) == {"bill", "trip"}
    assert float(cells["category_confidence"]) == max(map(float, each.values()))
    assert cells["runner_up"] == ""


@pytest.mark.parametrize("options", [[], ["--reclassify"]])
def test_evaluate_counts_every_label_that_the_model_gives(options):
    train_several()
    write_records(Path("answers.jsonl"), {"text": BOTH[0], "category": "Bill"})
    (scores,) = run("evaluate", "answers.jsonl", "--model", "m", "--json", *options).json()
    assert scores["category"]["confusion"] == {"bill": {"bill + trip": 1}}


def test_an_index_parts_a_cell_by_the_models_categories():
    train_several()
    Path("new.csv").write_text('id,text,category\n1,Hello there,"bill, trip"\n')
    run("index", "new.csv", "--index", "ix", "--model", "m")
    assert run("export", "--index", "ix").json()[0]["categories"] == ["bill", "trip"]


def test_a_correction_to_none_is_exported_as_an_example():
    train_several()
    Path("new.csv").write_text(f"id,text\n1,{BILLS[1]}\n")
    run("index", "new.csv", "--index", "ix", "--model", "m")
    run("label", "1", "--none", "--index", "ix")
    assert [
        one["categories"] for one in run("export", "--corrections", "--index", "ix").json()
    ] == [[]]

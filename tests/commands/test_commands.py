import subprocess
import sys
from pathlib import Path

import pytest

import whoosh_trigram as wt
from support import SAMPLES, assert_refused, json_lines, run, write_records

ANSWERS = {one["id"]: one for one in json_lines((SAMPLES / "answers.jsonl").read_text("utf-8"))}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "mail.model"
    lists = [
        f"--dictionary=en-{code}={SAMPLES}/dictionaries/en-{code}.tsv"
        for code in ("fr", "de", "es")
    ]
    report = run("train", SAMPLES / "training", "--output", path, "--json", *lists).json()[0]
    assert report["bridges"] == {"en": "own language"} | dict.fromkeys(
        ["fr", "de", "es"], "word list and dictionary"
    )
    return ["--model", path, "--rules", SAMPLES / "rules.toml"]


@pytest.fixture
def folder(tmp_path, trained):
    lines = run("index", SAMPLES / "mail", "--index", tmp_path / "ix", *trained).out.split("\n")
    assert lines[0] == "51 added" and "de, es, fr: categories by word list and dictionary" in lines
    return tmp_path / "ix"


def test_tag_and_export_agree_with_each_other_and_the_answers(folder, trained):
    tagged = run("tag", SAMPLES / "mail", "--json", *trained).json()
    assert all(0.9 < row.pop("confidence") <= 1 for row in tagged)
    for row, exported in zip(tagged, run("export", "--index", folder).json(), strict=True):
        rounded = pytest.approx(row["category_confidence"], abs=0.006)  # to two decimals
        assert list(row.pop("category_confidences").values()) in ([], [row["category_confidence"]])
        assert {name: exported[name] for name in row} == {**row, "category_confidence": rounded}
    answers = [ANSWERS[Path(row["id"]).name] for row in tagged]
    assert [row["language"] for row in tagged] == [answer["language"] for answer in answers]
    assert (
        sum(a["category"] in row["categories"] for a, row in zip(answers, tagged, strict=True))
        >= 40
    )


def test_search_counts_all_matches_and_filters(folder):
    everything = run(
        "search", "passeport OR pasaporte", "--index", folder, "--limit", 2, "--json"
    ).json()[0]
    assert len(everything["hits"]) == 2
    assert sum(everything["facets"]["language"].values()) == everything["total"] > 2
    hit = everything["hits"][0]
    assert {hit["snippet"][start:end][:5].lower() for start, end in hit["marks"]} <= {
        "passe",
        "pasap",
    }
    narrow = ["--language", "FRA", "--category", "citizen", "--json"]
    french = run("search", "passeport OR pasaporte", "--index", folder, *narrow).json()[0]
    assert french["facets"]["language"] == {"fr": french["total"]}
    assert french["facets"]["category"]["citizen"] == french["total"]
    assert "Did you mean: pasaporte" in run("search", "pasaprote", "--index", folder).out


def test_reclassify_reports_explains_and_undoes(folder):
    before = run("export", "--index", folder).json()
    report = run("reclassify", "--index", folder, "--json").json()[0]
    after = run("export", "--index", folder).json()
    pairs = zip(before, after, strict=True)
    assert report["moved"] == sum(old["categories"] != new["categories"] for old, new in pairs)
    assert report["languages"]["fr"]["bridge"] == "word list and dictionary"
    assert "en" not in report["languages"]
    explained = run(
        "reclassify", "--index", folder, "--explain", "es-01", "--k", 2, "--json"
    ).json()[0]
    assert [one["id"][:3] for one in explained["explanations"]["es-01"]["neighbors"]] == [
        "es-",
        "es-",
    ]
    assert run("reclassify", "--index", folder, "--undo").status == 0
    assert run("export", "--index", folder).json() == before


def test_standard_input():
    assert run("tag", "-", "--json", stdin=b"Wo ist der Bahnhof?").json()[0]["language"] == "de"
    rows = run("tag", "-", "--json", stdin=b'{"text": "one"}\n{"text": "two", "id": 7}').json()
    assert [row["id"] for row in rows] == ["-#1", "7"]


def test_bad_input_gets_one_line_and_leaves_the_index_alone(folder, tmp_path):
    before = sorted(path.name for path in folder.iterdir())
    (tmp_path / "rules.toml").write_text("ok = 'a'\nbad = 'visa AND (x'")
    (tmp_path / "broken.model").write_bytes(b"PK\x03\x04 and so on")
    records = write_records(tmp_path / "r.jsonl", {"text": "good"}, {"text": "x", "language": "qq"})
    index = ["index", "--index", folder, SAMPLES / "training"]
    assert_refused(run(*index, tmp_path / "missing"), "missing", "no such file")
    assert_refused(
        run(*index, "--rules", tmp_path / "rules.toml"), "rules.toml", "'bad'", "column 10"
    )
    assert_refused(run(*index, "--model", tmp_path / "broken.model"), "broken.model", "damaged")
    assert_refused(run(*index, "--model", tmp_path / "none.model"), "none.model", "No such file")
    assert_refused(run(*index, records, "--strict"), "r.jsonl", "line 2", "'qq'")
    assert_refused(run(*index, "--languages", "en,xx"), "'xx'")
    assert_refused(run("search", "a~9", "--index", folder), "at most 3 edits")
    assert_refused(run("search", "x", "--index", tmp_path / "nowhere"), "nowhere")
    with wt.open_dir(folder).writer() as writer:
        assert_refused(run(*index, "--wait", 0), folder, "locked")
        assert_refused(run("reclassify", "--index", folder, "--wait", 0), folder, "locked")
        writer.cancel()
    assert sorted(path.name for path in folder.iterdir()) == before


@pytest.mark.parametrize("ending", [".toc", ".seg"])
def test_a_damaged_index_is_named(folder, ending):
    path = next(folder.glob(f"*{ending}"))
    path.write_bytes(path.read_bytes()[:200])
    assert_refused(run("search", "visa", "--index", folder), folder, "damaged")


def test_another_folder_is_never_overwritten(tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    assert_refused(run("index", SAMPLES / "mail", "--index", tmp_path), "holds other files")
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_failed_first_run_leaves_nothing(tmp_path):
    (tmp_path / "bad.jsonl").write_text("{")
    assert run("index", tmp_path / "bad.jsonl", "--index", tmp_path / "ix", "--strict").status == 1
    assert not (tmp_path / "ix").exists()


def test_help_and_opening_an_index_do_not_load_numba(folder):
    program = (
        f"import sys, trigram_app.cli, whoosh_trigram as wt; wt.open_dir({str(folder)!r}).schema"
    )
    subprocess.run(
        [sys.executable, "-c", f"{program}; assert 'numba' not in sys.modules"], check=True
    )

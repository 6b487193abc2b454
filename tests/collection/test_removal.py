"""`info`, `index --refresh` and `remove`."""

import os
import shutil
from pathlib import Path

import pytest

import whoosh_trigram as wt
from folders import index, names, paths, texts, write
from support import SAMPLES, assert_refused, build_index, run, stored, write_records


def remove(*arguments):
    return run("remove", *arguments, "--index", "ix", "--json").json()[0]["removed"]


def test_refresh_updates_every_source_with_its_own_options(files):
    write({"t.csv": "key,words\n1,one house\n", "solo.txt": "A single house"})
    index("t.csv", "--text-column", "words")
    index("solo.txt")
    index("-", stdin=b"A piped house")
    write({"docs/d.txt": "A new house", "t.csv": "key,words\n1,two houses\n"})
    os.remove("docs/a.txt")
    os.remove("solo.txt")
    assert index("--refresh") == {"added": 1, "updated": 1, "deleted": 2, "unchanged": 2}
    assert {"two houses", "A piped house"} <= set(texts())


def test_refresh_reads_a_file_that_had_no_documents_unless_it_is_excluded(files):
    write({"t.csv": "id,text\n", "k.key": "secret"})
    index("t.csv", "k.key", "--exclude", "*.key", says=["k.key: excluded"])
    write({"t.csv": "id,text\n1,one\n"})
    assert index("--refresh") == {"added": 1, "unchanged": 3}


def test_a_missing_source_keeps_its_documents_and_stops_no_other(files):
    write({"more/m.txt": "More houses"})
    index("more")
    shutil.rmtree("more")
    write({"docs/d.txt": "A new house"})
    assert index("--refresh", says=["more: is missing"])["added"] == 1
    assert [one["missing"] for one in wt.info("ix")["sources"]] == [False, True]
    assert index("--refresh", "--prune") == {"deleted": 1, "unchanged": 4}
    assert len(wt.info("ix")["sources"]) == 1


@pytest.mark.parametrize(("name", "count"), [("docs/sub", 1), ("docs/a.txt", 1), ("docs/", 3)])
def test_a_removed_path_stays_out_until_it_is_named(files, name, count):
    write({"more/m.txt": "More houses"})
    index("more")
    assert remove(name) == count
    assert remove(name) == 0
    assert index("--refresh") == {"unchanged": 4 - count}
    assert index(name)["added"] == count
    assert index("--refresh") == {"unchanged": 4}


def test_removals_hold_for_the_folder_above_and_move_with_it(files):
    remove("docs/sub")
    assert index("docs") == {"unchanged": 2}
    os.rename("docs", "moved")
    index("moved")
    index("--refresh")
    assert paths() == ["moved/a.txt", "moved/b.txt"]


def test_a_source_inside_a_removed_folder(files):
    write({"docs/sub/d.txt": "Another house"})
    remove("docs/sub")
    index("docs/sub/d.txt")
    assert index("--refresh", "--prune") == {"unchanged": 3}


@pytest.mark.parametrize(("name", "left"), [("v2", ["v1", "v3"]), ("current", ["v1", "v2"])])
def test_a_linked_source_goes_only_with_the_place_that_it_leads_to(files, name, left):
    write({f"v{n}/x.txt": f"Version {n}" for n in (1, 2, 3)})
    index("v1", "v2")
    for target in "v1", "v2", "v3":
        Path("current").unlink(missing_ok=True)
        Path("current").symlink_to(target)
        index("current")
    remove(name)
    assert [Path(one["path"]).name for one in wt.info("ix")["sources"]] == ["docs", *left]


def test_undo_counts_all_its_names_even_if_a_file_has_gone(files):
    write_records(files / "r.jsonl", {"id": "x", "text": "one"}, {"id": "y", "text": "two"})
    index("docs")
    remove("docs/a.txt", "x")
    os.remove("docs/r.jsonl")
    index("docs")
    assert wt.remove("ix", ["docs/a.txt", "x"], undo=True).restored == 2


def test_undo_cannot_bring_back_a_whole_source(files):
    remove("docs")
    assert_refused(run("remove", "docs", "--undo", "--index", "ix"), "index it again")


def test_a_removed_id_stays_out_of_a_changed_file_until_undone(files):
    write_records(Path("r.jsonl"), {"id": "x", "text": "one"}, {"id": "y", "text": "two"})
    index("r.jsonl")
    assert remove("x") == 1
    write_records(Path("r.jsonl"), {"id": "x", "text": "new"}, {"id": "z", "text": "three"})
    index("--refresh")
    assert names() == ["a.txt", "b.txt", "c.html", "z"]
    assert wt.info("ix")["removed"] == ["x"]
    remove("x", "--undo")
    assert index("--refresh")["added"] == 1


@pytest.mark.parametrize("same_run", [False, True])
def test_a_removed_id_clashes_while_its_table_has_it(files, same_run):
    write({"docs/t.csv": "id,text\n1,one\n2,two\n"})
    index("docs")
    remove("1")
    write({"docs/other.csv": "id,text\n1,different\n"})
    assert index("docs", says=["other.csv: the id '1' belongs to", "t.csv"])["skipped"] == 1
    os.rename("docs/t.csv", "docs/u.csv")
    counts = index("docs", says=["other.csv: the id '1' belongs to", "u.csv"])
    assert counts["skipped"] == counts["kept_out"] == 1
    write({"docs/u.csv": "id,text\n2,two\n"})
    if not same_run:
        index("docs/u.csv")
    done = run("index", "docs", "--index", "ix")
    assert (done.status, done.err) == (0, "") and "1 kept out" in done.out
    assert "1" not in names()


def test_a_removed_row_is_followed_as_rows_shift(files):
    write({"docs/t.csv": "text\none\ntwo\nthree\n"})
    index("docs")
    id = next(id for id, one in stored(wt.open_dir("ix")).items() if one["body"] == "two")
    assert remove(os.path.relpath(id)) == 1
    for rows in "zero one two three", "one three four":
        write({"docs/t.csv": "\n".join(["text", *rows.split()])})
        index("--refresh")
        assert {text for text in texts() if " " not in text} == set(rows.split()) - {"two"}


def test_a_message_goes_with_its_attachments(files):
    message = (
        "From a@b Mon Jan  1 00:00:00 2024\nFrom: a@b.org\nSubject: Hi\n"
        'Content-Type: multipart/mixed; boundary="B"\n\n--B\n\nLetter {0}\n--B\n'
        'Content-Disposition: attachment; filename="n.txt"\n\nNote {0}\n--B--\n\n'
    )
    write({"box.mbox": message.format(1) + message.format(2)})
    assert index("box.mbox") == {"added": 4}
    assert remove("box.mbox#1") == 2
    write({"box.mbox": "".join(map(message.format, (1, 2, 3)))})
    assert index("--refresh")["added"] == 2

    single = message.partition("\n")[2]
    write({"one.eml": single.format(4)})
    index("one.eml")
    assert remove("one.eml#n.txt") == 1
    write({"one.eml": single.format(55)})
    assert index("--refresh") == {"updated": 1, "unchanged": 7, "kept_out": 1}


@pytest.mark.parametrize("name", ["nothing", "", "doc", "docs/a"])
def test_one_unknown_name_removes_nothing(files, name):
    assert_refused(run("remove", "docs/a.txt", name, "--index", "ix"), "nothing was removed")
    assert len(names()) == 3


def test_info(files):
    index("docs", "--exclude", "*.key", "--rules", SAMPLES / "rules.toml", "--fallback", "en")
    facts = run("info", "--index", "ix", "--json").json()[0]
    assert facts["documents"] == 3 and facts["options"] == {"fallback": "en"}
    assert facts["bytes"] == sum(file.stat().st_size for file in Path("ix").iterdir())
    source = {"missing": False, "files": 3, "documents": 3, "options": {"exclude": ["*.key"]}}
    assert facts["sources"] == [{"path": str(files.resolve()), **source}]
    assert "urgent" in run("info", "--index", "ix").out
    remove("docs")
    assert "no sources" in run("info", "--index", "ix").out
    assert_refused(run("index", "--refresh", "--index", "ix"), "give one")


def test_an_index_with_a_schema_of_its_own(tmp_path, model):
    build_index(tmp_path, {"0": "A visa for the family"}, model=model)
    assert wt.info(tmp_path)["model"]["categories"] == model.categories
    assert_refused(run("remove", "0", "--index", tmp_path), "wasn't made from files")
    assert_refused(run("index", "--refresh", "--index", tmp_path), "wasn't made from files")


def test_format_1(tmp_path):
    folder = shutil.copytree(
        Path(__file__).parents[1] / "formats/1/files-index/index", tmp_path / "ix"
    )
    before = wt.info(folder)
    source = max(before["sources"], key=lambda one: one["documents"])
    assert wt.remove(folder, source["path"]).removed == source["documents"] > 0
    assert wt.info(folder)["documents"] == before["documents"] - source["documents"]

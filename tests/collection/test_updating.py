import os
import shutil
from datetime import datetime
from pathlib import Path

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, names, write
from misleading import MODEL, RECORDS
from support import found, run, stored, write_records


def test_new_changed_deleted_and_the_rest(files):
    generation = wt.open_dir("ix").latest_generation()
    assert index("./docs/../docs/") == {"unchanged": 3}
    assert wt.open_dir("ix").latest_generation() == generation
    before = os.stat(files / "a.txt")
    (files / "a.txt").write_text("The horses of a.txt")
    os.utime(files / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    (files / "b.txt").rename(files / "d.txt")
    (files / "sub/c.html").touch()
    assert index(files.resolve()) == {"moved": 1, "updated": 1, "unchanged": 1}
    assert names() == ["a.txt", "c.html", "d.txt"]
    assert len(found(wt.open_dir("ix"), "horse")) == 1


def test_only_prune_deletes_what_was_not_read(files):
    Path("docs2").mkdir()
    Path("docs2/e.txt").write_text("Another source")
    assert index("docs2") == {"added": 1}
    assert index("-", stdin=b"One letter") == index("-", stdin=b"Another letter") == {"added": 1}
    assert index("docs/a.txt") == {"unchanged": 1}
    assert index("docs", "--include", "*.html") == {"unchanged": 1}
    assert index("docs", "--prune") == {"unchanged": 1, "deleted": 2}
    assert index("docs", "--include", "") == {"added": 2, "unchanged": 1}
    shutil.rmtree("docs/sub")
    assert index("docs") == {"unchanged": 2, "deleted": 1}
    for path in files.iterdir():
        path.unlink()
    assert index("docs") == {"skipped": 1}
    files.rmdir()
    assert run("index", "docs", "--index", "ix").status == 1
    assert len(names()) == 5
    assert index("docs", "--prune") == {"deleted": 2}


def test_records_and_who_owns_an_id(files):
    one, two = {"id": 1, "text": "one"}, {"id": 2, "text": "two"}
    write_records(Path("r.jsonl"), one, two)
    assert index("r.jsonl") == {"added": 2}
    other = write_records(Path("s.jsonl"), {"id": 2, "text": "stolen"})
    done = run("index", other, "--index", "ix")
    assert done.status == 3 and "belongs to" in done.err and "r.jsonl" in done.err
    write_records(Path("r.jsonl"), one)
    assert index("s.jsonl", "r.jsonl") == {"added": 1, "deleted": 1, "unchanged": 1}
    Path("r.jsonl").write_text("{broken")
    assert index("r.jsonl") == {"skipped": 1}
    assert index("r.jsonl", "--prune") == {"skipped": 1}
    assert stored(wt.open_dir("ix"))["1"]["body"] == "one"
    Path("r.jsonl").write_text('{broken\n{"text": "new"}')
    assert index("r.jsonl", "--prune") == {"added": 1, "deleted": 1, "skipped": 1}


def test_a_bad_record_with_an_id_spares_only_its_own_document(files):
    index(write_records(Path("r.jsonl"), {"id": 1, "text": "one"}, {"id": 2, "text": "two"}))
    write_records(Path("r.jsonl"), {"id": 1, "text": True})
    assert index("r.jsonl") == {"deleted": 1, "skipped": 1}
    assert "1" in names()


def test_an_id_of_a_missing_file_is_freed_by_pruning(files):
    index(write_records(Path("r.jsonl"), {"id": 1, "text": "one"}))
    write_records(Path("s.jsonl"), {"id": 1, "text": "another"})
    os.remove("r.jsonl")
    assert index("s.jsonl", says=["r.jsonl, which is missing", "--prune"]) == {"skipped": 1}
    index("r.jsonl", "--prune")
    assert index("s.jsonl") == {"added": 1}


@pytest.mark.parametrize(
    ("date", "is_mtime", "year"),
    [(None, False, 2020), (datetime(2024, 6, 1), True, 2020), (datetime(2024, 6, 1), False, 2024)],
)
def test_a_kept_date_counts_unless_the_document_states_one(tmp_path, date, is_mtime, year):
    one = ti.Document("1", "one", fields={"Date": "2020-06-01"}, date=date, date_is_mtime=is_mtime)
    wt.index_sources(tmp_path, one)
    assert found(wt.open_dir(tmp_path), f"date:{year}") == {"1"}


def test_a_kept_folder_lies_in_that_of_its_file(files):
    write({"docs/t.csv": "id,text,folder\n1,one,/Inbox/2024/\n"})
    index("docs", "--keep-column", "folder")
    assert found(wt.open_dir("ix"), "folder:docs/Inbox/2024") == {"1"}


def test_options_are_kept_and_a_change_tags_again(files):
    def categories():
        return {name for own in stored(wt.open_dir("ix")).values() for name in own["category"]}

    Path("rules.toml").write_text("home = 'houses'")
    assert index("docs", "--rules", "rules.toml", "--languages", "de") == {"retagged": 3}
    Path("rules.toml").unlink()
    (files / "new.txt").write_text("More houses for the people")
    assert index("docs") == {"added": 1, "unchanged": 3}
    assert {(own["language"], *own["category"]) for own in stored(wt.open_dir("ix")).values()} == {
        ("de", "home")
    }
    assert index("--rules", "", "--languages", "") == {"retagged": 4}
    assert categories() == set()
    assert not list(Path("ix").glob("*-rules-*"))


def test_stop_words_from_the_command(files):
    write_records(Path("r.jsonl"), *({"text": f"These are the houses of {n}"} for n in range(10)))
    assert run("stop-words", "r.jsonl", "-o", "stop.toml").status == 0
    assert ti.load_stop_words("stop.toml") == {"en": ["are", "houses", "of", "the", "these"]}
    assert index("docs", "--stop-words", "stop.toml") == {"retagged": 3}
    assert index("docs") == index("docs", "--stop-words", "stop.toml") == {"unchanged": 3}
    assert found(wt.open_dir("ix"), "house") == set()
    assert index("--stop-words", "") == {"retagged": 3}
    assert len(found(wt.open_dir("ix"), "house")) == 3


def test_unchanged_documents_keep_their_corrected_categories(files):
    MODEL.save("model")
    index(write_records(Path("r.jsonl"), *RECORDS), "--model", "model")
    assert wt.reclassify(wt.open_dir("ix")).changed
    before = stored(wt.open_dir("ix"))
    for number in range(7):
        (files / f"{number}.txt").write_text("Another house")
        index("r.jsonl", "docs", "--model", "model")
    assert before.items() <= stored(wt.open_dir("ix")).items()

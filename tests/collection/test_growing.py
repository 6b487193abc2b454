"""A file that has only grown gives the index that reading all of it would."""

import os
import shutil
from pathlib import Path

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import run, stored
from whoosh_trigram.collection import intake


def mail(number, date=" Fri Jan  1 00:00:00 2027"):
    return f"From a{date}\nSubject: Letter {number}\n\nThe horses of stable {number}\n\n"


ROWS = "text,category\nred horses,farm\nblue boats,sea\nred horses,farm\n"
PICTURE = "From a Fri Jan  1 00:00:00 2027\nSubject: x\nContent-Type: audio/mpeg\n\nxx\n\n"
GERMAN = "Das ist ein langer deutscher Satz über die Pferde und ihre Ställe"
# A file's name, its start, what is appended, and how many documents are then read.
CASES = [
    ("a.csv", ROWS, "red horses,farm\n", 1),
    ("a.csv", ROWS.strip(), "\ngreen hills,farm\n", 1),
    ("a.csv", ROWS.strip(), "yard\ngreen hills,farm\n", 4),
    ("a.csv", ROWS, "\n", 0),
    ("a.csv", ROWS, "too,many,cells\ngreen hills,farm\n", 1),
    ("a.csv", ROWS + 'ships,"sea, trade"\n', "coins,trade\n", 2),
    ("a.csv", "id,text\n1,one\n2,two\n", "1,again\n3,three\n", 1),
    ("a.csv", "text,date\none,2024-01-02\ntwo,\n", "three,2024-01-03\n", 1),
    ("a.csv", "text,date\none,05.03.2024\ntwo,2024-01-02\n", "three,03/25/2024\n", 2),
    ("a.csv", "text,date\none,05/03/2024\n", "two,25/03/2024\n", 2),
    ("a.csv", f"text,language\n{GERMAN},fr\n", f"{GERMAN},fr\n" * 3, 4),
    ("a.tsv", 'text\tid\n"one"\t1\n', '"two" more\t2\n', 2),
    ("a.jsonl", '{"text": "one"}\n{"id": 7, "text": "two"}\n', '{"text": "three"}\n', 1),
    ("a.jsonl", '{"text": "one"}\n{"text": "two", "date": "2024-01-02"}\n', '{"text": "3"}\n', 3),
    ("a.mbox", mail(1) + mail(2), mail(2) + mail(3), 2),
    ("a.mbox", mail(1) + PICTURE, mail(3), 1),
    ("a.mbox", mail(1) + mail(2), "\n" + mail(3), 2),
    ("a.mbox", mail(1) + mail(2), "More.\n\n" + mail(3), 3),
    ("a.mbox", mail(1, "") + mail(2, ""), mail(3, ""), 1),
    ("a.txt", "One line\n", "Another\n", 1),
]


def grown(monkeypatch, name, start, end, between=lambda first_id: None, **options):
    """How many documents the second run reads, once it is shown to do as a whole reading does."""
    path, read, results = Path(name), [], []
    path.write_text(start, encoding="utf-8")
    os.utime(path, (1e9, 1e9))
    wt.index_sources("ix", path, on_error=lambda _: None, **options)
    between(min(stored(wt.open_dir("ix"))))
    shutil.copytree("ix", "whole")
    path.write_text(start + end, encoding="utf-8")
    digest_of = intake.digest_of
    for folder in "ix", "whole":
        with monkeypatch.context() as patch:
            if folder == "whole":
                patch.setattr(intake.Intake, "_known_start", lambda *_: None)
            else:
                patch.setattr(intake, "digest_of", lambda one: read.append(one) or digest_of(one))
            summary = wt.index_sources(folder, path, on_error=lambda _: None)
        ix = wt.open_dir(folder)
        ledger = intake.Ledger(ix)
        results.append((summary, summary.notes, stored(ix), ledger.files, ledger.skipped))
    assert results[0] == results[1]
    return len(read)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "start", "end", "read"), CASES)
def test_only_what_may_differ_is_read(monkeypatch, name, start, end, read):
    assert grown(monkeypatch, name, start, end) == read


@pytest.mark.parametrize(("name", "start", "end"), [CASES[0][:3], CASES[14][:3]])
@pytest.mark.parametrize("command", [["label", "ID", "mine"], ["remove", "ID"]])
def test_a_correction_or_a_removal_stays_with_its_document(monkeypatch, command, name, start, end):
    def between(id):
        done = run(*(id if word == "ID" else word for word in command), "--index", "ix")
        assert done.status == 0, done.err

    read = grown(monkeypatch, name, start, end, between)
    assert (read > 2) == ("remove" in command)


def test_rules_on_the_date_see_the_new_time(monkeypatch):
    assert grown(monkeypatch, *CASES[0][:3], rules=ti.Rules({"old": "date:2001"})) == 4

import csv
import io
import os
from pathlib import Path

import trigram_index as ti
import whoosh_trigram as wt
from files import FILES
from support import run, stored, write_records


def test_a_folder_of_every_kind_with_bad_files_among_them(tmp_path):
    for extension, data in FILES.items():
        (tmp_path / f"письмо.{extension.upper()}").write_bytes(data)
    index = ["index", tmp_path, "--index", tmp_path / "ix", "--json"]
    assert run(*index).json()[0]["added"] == len(FILES)
    (tmp_path / "письмо.PDF").write_bytes(b"%PDF- cut short")
    write_records(tmp_path / "twice.jsonl", {"id": 1, "text": "first"}, {"id": 1, "text": "second"})
    done = run(*index)
    assert (done.status, done.json()[0]["skipped"], done.json()[0]["deleted"]) == (3, 2, 0)
    assert "письмо.PDF: damaged" in done.err and "'1' is repeated" in done.err
    found = run("search", "passeports", "--index", tmp_path / "ix", "--json").json()[0]
    assert found["facets"]["language"] == {"fr": len(FILES)}


def test_what_a_folder_gives(tmp_path):
    for name in ("a.txt", "b.md", "NOTES", ".hidden", ".git/c.txt", "old/d.txt", "new/e.TXT"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    (tmp_path / "new/loop").symlink_to(tmp_path)
    (tmp_path / "self").symlink_to("self")
    os.mkfifo(tmp_path / "pipe")

    def names(**options):
        return [Path(one.id).name for one in ti.read_documents(tmp_path, ti.ReadOptions(**options))]

    assert names() == ["NOTES", "a.txt", "b.md", "e.TXT", "d.txt"]
    assert names(include="*.txt", exclude="old") == ["a.txt", "e.TXT"]


def test_columns_are_kept_and_remembered(tmp_path):
    source, index = tmp_path / "t.csv", ["--index", tmp_path / "ix"]
    source.write_text("Key;Message;Sent on\n1;first house;Monday\n")
    run(
        "index", source, *index, "--id-column=key", "--text-column=message", "--keep-column=Sent on"
    )
    source.write_text("Key;Message;Sent on\n1;first house;Friday\n")
    assert run("index", source, *index).out == "0 added, 1 updated\n"
    assert stored(wt.open_dir(tmp_path / "ix"))["1"]["Sent_on"] == "Friday"
    assert run("search", "house", *index, "--json").json()[0]["hits"][0]["fields"] == {
        "Sent_on": "Friday"
    }


def test_control_sequences_never_reach_the_terminal(tmp_path):
    docs, index = tmp_path / "docs", ["--index", tmp_path / "ix"]
    docs.mkdir()
    sequence = "\x1b]0;x\x07\x9b2J\u202e"
    (docs / f"bad{sequence}.pdf").write_text("x")
    (docs / os.fsdecode(b"caf\xe9.txt")).write_text("house")
    write_records(
        docs / "r.jsonl",
        dict.fromkeys(["id", "title", "category"], sequence) | {"text": f"house {sequence}"},
    )
    commands = [
        ["index", docs, *index],
        ["search", "house", *index],
        ["export", *index],
        ["tag", docs],
    ]
    for command in [*commands, *([*one, "--json"] for one in commands), ["tag", docs, "--csv"]]:
        done = run(*command)
        assert done.out and set(done.out + done.err).isdisjoint("\x1b\x07\x9b\u202e"), command


def test_csv_opens_as_text(tmp_path):
    names = ["=1+1", "@x", "007", "plain"]
    records = write_records(tmp_path / "r.jsonl", *({"id": name, "text": ""} for name in names))
    rows = csv.reader(io.StringIO(run("tag", records, "--csv").out))
    assert [row[0] for row in rows][1:] == ["'=1+1", "'@x", "'007", "plain"]

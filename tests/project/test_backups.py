"""Backing up and restoring, by the manual's own commands."""

import errno
import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path
from unittest import mock

import pytest
from test_docs import BLOCK, run_line

import whoosh_trigram as wt
from support import ROOT, SAMPLES, assert_refused, run, stored
from whoosh_trigram.index import backups

INDEX, BACK_UP, RESTORE = (
    code for _, code in BLOCK.findall((ROOT / "docs" / "backups.md").read_text("utf-8"))
)
LIVE, COPY = "mail.index", "monday.index"
OLD_INDEXES = sorted(path.parent for path in ROOT.glob("tests/formats/*/*/*.toc"))


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    shutil.copytree(SAMPLES / "mail", tmp_path / "samples" / "mail")
    monkeypatch.chdir(tmp_path)
    run_line(INDEX)


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def label(category):
    wt.label(wt.open_dir(LIVE), {"samples/mail/fr-01.txt": category})


def test_a_running_server_shows_what_was_restored():
    command = [sys.executable, "-m", "trigram_app", "serve", "--index", LIVE, "--port", "0"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().split()[-1]

            def shown():
                with direct.open(f"{address}api/search?limit=100") as response:
                    return json.load(response)

            label("monday")
            monday = shown()
            run_line(BACK_UP)
            run_line(RESTORE)  # over the same generation
            assert shown() == monday
            label("tuesday")
            wt.remove(LIVE, "samples/mail/en-01.txt")
            assert shown()["facets"]["category"] == {"tuesday": 1}
            run_line(RESTORE)  # over a later one
            assert shown() == monday
            shutil.rmtree(LIVE)
            run_line(RESTORE)
            assert shown() == monday
            label("wednesday")
            assert shown()["facets"]["category"] == {"wednesday": 1}
            assert server.poll() is None
        finally:
            server.terminate()


def test_an_open_searcher_survives_and_sees_that_it_is_out_of_date():
    run_line(BACK_UP)
    label("later")
    with wt.open_dir(LIVE).searcher() as searcher:
        run_line(RESTORE)
        assert wt.find(searcher, "")["facets"]["category"] == {"later": 1}
        assert not searcher.up_to_date()
    assert files_in(LIVE).keys() - files_in(COPY).keys() == {"_MAIN_3.toc"}


def test_a_backup_needs_no_lock_and_a_restore_does():
    with wt.open_dir(LIVE).writer():
        run_line(BACK_UP)
        assert_refused(run("restore", COPY, "--index", LIVE, "--wait", 0), "locked")
    assert stored(wt.open_dir(COPY)) == stored(wt.open_dir(LIVE))
    assert not any(path.stat().st_mode & 0o077 for path in (Path(COPY), *Path(COPY).iterdir()))


@pytest.mark.parametrize("step", ["copy_names", "_install"])
def test_a_commit_during_a_backup(step):
    label("first")
    original, commits = getattr(backups, step), ["second"]

    def after_a_commit(*arguments):
        if commits:
            label(commits.pop())
        return original(*arguments)

    with mock.patch.object(backups, step, after_a_commit):
        run_line(BACK_UP)
    expected = "second" if step == "copy_names" else "first"
    assert wt.info(COPY)["categories"] == {expected: 1}


@pytest.mark.parametrize("pattern", ["*.seg", "*.toc"])
def test_damage_is_mended_and_never_spread(pattern):
    def damage(folder):
        path = next(Path(folder).glob(pattern))
        path.write_bytes(path.read_bytes()[:-40] + bytes(40))

    run_line(BACK_UP)
    damage(LIVE)
    assert_refused(run("backup", "other", "--index", LIVE), LIVE, "damaged")
    run_line(RESTORE)
    assert wt.check(LIVE) == 51
    damage(COPY)
    before = files_in(LIVE)
    assert_refused(run("restore", COPY, "--index", LIVE), COPY, "damaged")
    assert files_in(LIVE) == before


def test_a_full_disk_changes_nothing():
    label("first")
    run_line(BACK_UP)
    label("second")
    before, full = files_in(LIVE), OSError(errno.ENOSPC, "No space left on device")
    with mock.patch.object(backups, "commit_contents", side_effect=full):
        assert_refused(run("restore", COPY, "--index", LIVE), "No space")
        assert_refused(run("backup", "other", "--index", LIVE), "No space")
    assert files_in(LIVE) == before
    assert run("backup", "other", "--index", LIVE).status == 0


def test_other_files_are_left_alone():
    run_line(BACK_UP)
    for destination in COPY, LIVE, "samples", "samples/mail/fr-01.txt":
        assert_refused(run("backup", destination, "--index", LIVE), "exists")
    assert_refused(run("restore", COPY, "--index", "samples"), "holds other files")
    assert_refused(run("restore", "samples", "--index", LIVE), "holds no index")
    assert os.listdir("samples") == ["mail"]


@pytest.mark.parametrize("old", OLD_INDEXES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_an_index_of_an_earlier_release(old):
    def answers(folder):
        with wt.open_dir(folder, readonly=True).searcher() as searcher:
            return list(wt.export(searcher)), wt.find(searcher, "visa OR passports", limit=100)

    backups.backup(old, COPY)
    run_line(RESTORE)
    assert answers(LIVE) == answers(old)

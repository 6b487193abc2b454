"""What Windows and macOS do differently, simulated, and workers that are spawned as theirs are."""

import errno
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import click
import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import SAMPLES, run
from trigram_index.base import files, parallel


def on_platform(module, platform):
    return mock.patch(f"{module}.sys", SimpleNamespace(**vars(sys) | {"platform": platform}))


@pytest.fixture
def as_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", SimpleNamespace(**{**vars(os), "name": "nt"}))
    with on_platform("trigram_app.cli", "win32"):
        yield


def test_windows_expands_wildcards_in_sources_only(as_windows):
    os.mkdir("docs")
    for name in ("docs/a.txt", "docs/b.log", "docs/c[1].txt", "docs/c1.txt", "passive.log"):
        Path(name).write_text("My passport is lost")

    def names(*arguments):
        return [Path(row["id"]).name for row in run(*arguments, "--json").json()]

    assert names("tag", "docs", "--exclude", "*.log") == ["a.txt", "c1.txt", "c[1].txt"]
    assert names("tag", "docs/*.log") == ["b.log"]
    assert names("tag", "docs/c[1].txt") == ["c[1].txt"]
    assert run("index", "docs/*.log", "--index", "ix").status == 0
    assert "b.log" in run("search", "pass*", "--index", "ix").out


def test_windows_gets_no_more_workers_than_it_takes():
    with on_platform("trigram_index.base.parallel", "win32"), parallel.local_processes(128) as pool:
        assert pool._max_workers == 61


@pytest.fixture
def full_fsync():
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=mock.Mock())
    real = sys.modules.get("fcntl") or __import__("fcntl")
    with (
        mock.patch.multiple(real, create=True, **vars(fcntl)),
        on_platform("trigram_index.base.files", "darwin"),
    ):
        yield fcntl.fcntl


def test_macos_flushes_the_drives_cache(tmp_path, full_fsync):
    flushed = set()
    full_fsync.side_effect = lambda file, command: flushed.add((os.fstat(file).st_ino, command))
    with mock.patch("os.fsync", side_effect=AssertionError):
        wt.index_sources(tmp_path, SAMPLES / "mail")
        ti.Rules({"lost": "lost"}).save(tmp_path / "rules")
    written = [path for path in (tmp_path, *tmp_path.iterdir()) if path.stat().st_size]
    assert {(path.stat().st_ino, 51) for path in written} <= flushed


def test_macos_falls_back_to_fsync_only_where_it_must(tmp_path, full_fsync):
    full_fsync.side_effect = OSError(errno.ENOTSUP, "Not supported")
    with mock.patch("os.fsync") as fsync:
        files.write_atomically(tmp_path / "file", b"old")
    assert fsync.called
    full_fsync.side_effect = OSError(errno.EIO, "Input/output error")
    with pytest.raises(OSError, match="Input/output"):
        files.write_atomically(tmp_path / "file", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_script_with_no_main_guard_is_told_so(tmp_path):
    (tmp_path / "script.py").write_text(
        "import threading\n"
        "from trigram_index.base.parallel import local_processes, ordered_map\n"
        "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"
        "list(ordered_map(abs, [1, 2], local_processes(2)))\n"
    )
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    message = next(line for line in done.stderr.splitlines() if "TrigramError: " in line)
    assert '__name__ == "__main__"' in message and "memory" not in message


def test_a_spawned_worker_that_dies_at_work_is_not_blamed_on_the_guard():
    with mock.patch.object(threading, "active_count", return_value=2):
        pool = parallel.local_processes(1)
    with pool, pytest.raises(ti.TrigramError, match="out of memory"):
        list(parallel.ordered_map(os._exit, [1], pool))


@pytest.mark.parametrize(
    ("source", "found"), [("__version__ = (2, 6, 0)", "2.6.0"), ("", "a broken install")]
)
def test_a_whoosh_that_cannot_work_gets_one_line(tmp_path, source, found):
    (tmp_path / "whoosh.py").write_text(source)
    command = [sys.executable, "-c", "import trigram_app.cli"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and f"found {found}: pip install" in line

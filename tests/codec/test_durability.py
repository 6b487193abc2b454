"""Each step of a commit is a call that changes the disk. A child is stopped at each in turn."""

import errno
import itertools
import os
import shutil
from collections import Counter
from unittest import mock

import pytest
from whoosh.filedb.structfile import StructFile

import whoosh_trigram as wt
from misleading import MODEL, RECORDS
from support import SAMPLES, stored, write_records

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
KILLED, FAILED = 9, 8


def interrupted(work, step, kill):
    """How a child ends when its step is the last, or is where the disk fills."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps, writes = [0], Counter()

    def guarded(call, needs_room):
        def run(first, *arguments, **options):
            writes[first] += needs_room
            # Some files take hundreds of writes, so only the 1st, 2nd, 4th and so on are steps.
            steps[0] += writes[first].bit_count() <= 1
            if kill and steps[0] > step:
                os._exit(KILLED)
            if steps[0] == step + 1 or (steps[0] > step and needs_room):
                raise OSError(errno.ENOSPC, "No space left on device")
            return call(first, *arguments, **options)

        return run

    try:
        for name in ("fsync", "rename", "remove"):
            setattr(os, name, guarded(getattr(os, name), False))
        StructFile.write = guarded(StructFile.write, True)
        work()
    except OSError:
        os._exit(FAILED)
    except BaseException:
        os._exit(1)
    os._exit(0 if steps[0] <= step else FAILED)


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "full disk"])
@pytest.mark.parametrize("job", ["first", "update", "reclassify"])
def test_the_index_is_the_old_one_or_the_new_one(tmp_path, rules, job, kill):
    docs, start, folder = tmp_path / "docs.jsonl", tmp_path / "start", tmp_path / "ix"
    write_records(docs, *RECORDS)
    start.mkdir()
    if job != "first":
        wt.index_sources(start, docs, model=MODEL)
        write_records(docs, {"text": "Tout a changé depuis hier"}, *RECORDS[1:-1])

    def work():
        if job == "reclassify":
            return wt.reclassify(wt.open_dir(folder))
        return wt.index_sources(folder, docs, rules=rules)

    def state():
        return stored(wt.open_dir(folder)) if list(folder.glob("*.toc")) else {}

    def reset():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)

    reset()
    old, _, new = state(), work(), state()
    assert old != new
    for step in itertools.count():
        reset()
        status = interrupted(work, step, kill)
        assert status in (0, KILLED if kill else FAILED), step
        assert state() in (old, new), step
        work()
        assert state() == new, step
        if status == 0:
            break
    assert step > 10


def test_a_commit_is_flushed_before_it_is_named(tmp_path):
    events, rename = [], os.rename
    with (
        mock.patch("os.fsync", lambda file: events.append(os.fstat(file).st_ino)),
        mock.patch("os.rename", lambda *names: (events.append("rename"), rename(*names))),
    ):
        wt.index_sources(tmp_path, SAMPLES / "mail")
    last = len(events) - events[::-1].index("rename")
    assert events[last] == tmp_path.stat().st_ino
    written = (path for path in tmp_path.iterdir() if path.stat().st_size)
    assert {path.stat().st_ino for path in written} <= set(events[:last])

"""What one writer carries from call to call: corrections, a buffer, and the index's settings."""

import errno
import io
import itertools
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import pytest
from whoosh import fields, writing
from whoosh.filedb.filestore import RamStorage
from whoosh.filedb.structfile import StructFile

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.rules.optimiser import Frequencies

FORMATS = Path(__file__).parents[1] / "formats"
SCHEMA = fields.Schema(
    id=fields.ID(stored=True, unique=True),
    url=fields.ID(unique=True),
    body=wt.TaggedText(stored=True),
)


def categories(ix):
    with ix.searcher() as searcher:
        return sorted((one["id"], *one["category"]) for one in searcher.all_stored_fields())


def corrected_index(place):
    ix = wt.create_in(place, SCHEMA)
    with ix.writer() as writer:
        for name in "ab":
            writer.add_document(id=name, url=f"/{name}", body="The first version")
    wt.label(ix, {"a": ["mine"]})
    return ix


STEPS = {
    "other": lambda writer: writer.update_document(id="b", body="Another document"),
    "update": lambda writer: writer.update_document(id="a", body="A new version"),
    "delete": lambda writer: writer.delete_by_term("id", "a"),
}


@pytest.mark.parametrize("buffered", [False, True])
def test_a_correction_lasts_as_long_as_its_document(buffered):
    for names in itertools.product(STEPS, repeat=3):
        ix, expected, updated = corrected_index(RamStorage()), [("a", "mine")], False
        with wt.BufferedWriter(ix, period=None) if buffered else ix.writer() as writer:
            for name in names:
                STEPS[name](writer)
                if name == "update":
                    expected, updated = expected or [("a",)], True
                # As in Whoosh, only a buffered writer's deletions reach what it has added.
                elif name == "delete" and (buffered or not updated):
                    expected = []
        assert categories(ix) == [*expected, ("b",)], names


def test_a_correction_passes_to_one_document_only():
    ix = corrected_index(RamStorage())
    with ix.writer() as writer:
        writer.update_document(id="a", url="/a", body="The second version")
        writer.update_document(id="a", url="/moved", body="The third version")
        writer.update_document(id="c", url="/a", body="Another one at the old address")
    assert categories(ix) == [("a", "mine"), ("b",), ("c",)]


def test_a_deletion_that_is_taken_back_keeps_the_correction():
    ix = corrected_index(RamStorage())
    with ix.writer() as writer:
        writer.delete_document(0)
        STEPS["other"](writer)
        writer.delete_document(0, delete=False)
        STEPS["update"](writer)
    assert categories(ix) == [("a", "mine"), ("b",)]


@contextmanager
def full_disk(after=0):
    """Writing and flushing fail, after so many calls."""
    calls = itertools.count()

    def guarded(call):
        def run(*arguments):
            if next(calls) >= after:
                raise OSError(errno.ENOSPC, "No space left on device")
            return call(*arguments)

        return run

    with (
        mock.patch.object(StructFile, "write", guarded(StructFile.write)),
        mock.patch.object(os, "fsync", guarded(os.fsync)),
    ):
        yield


def fill(writer):
    writer.delete_by_term("id", "b")
    STEPS["update"](writer)
    for name in "cd":
        writer.add_document(id=name, body="One more")


FILLED = [("a", "mine"), ("c",), ("d",)]


def test_a_timed_commit_on_a_full_disk_is_tried_again(tmp_path, monkeypatch):
    ix, failed = corrected_index(tmp_path), threading.Event()
    monkeypatch.setattr(threading, "excepthook", lambda _: failed.set())
    writer = wt.BufferedWriter(ix, period=0.05)
    try:
        with full_disk():
            with writer.lock:
                fill(writer)
                failed.clear()
            assert failed.wait(60)
            failed.clear()
            assert failed.wait(60)
            for call in (writer.commit, writer.close):
                with pytest.raises(OSError, match="No space"):
                    call()
    finally:
        writer.close()
    assert categories(ix) == FILLED


@pytest.mark.parametrize("threads", [False, True])
def test_the_buffer_outlasts_a_failure_at_any_step(tmp_path, threads):
    with ThreadPoolExecutor(1) as pool:
        options = {"executor": pool if threads else None, "limitmb": 0.002}
        for step in itertools.count():
            ix = corrected_index(folder := tmp_path / str(step))
            writer = wt.BufferedWriter(ix, None, 10, options, {"optimize": True})
            fill(writer)
            try:
                with full_disk(step):
                    writer.close()
                break
            except OSError:
                writer.close()
            assert categories(ix) == FILLED, step
            assert len(list(folder.glob("*.seg"))) == 1
    assert step > 5


def test_a_block_that_cannot_commit_raises_and_unlocks(tmp_path):
    ix = corrected_index(tmp_path)
    with (
        full_disk(),
        pytest.raises(OSError, match="No space"),
        wt.BufferedWriter(ix, period=None) as writer,
    ):
        fill(writer)
    with pytest.raises(writing.IndexingError, match="last commit failed"):
        writer.close()
    ix.writer().cancel()
    assert categories(ix) == [("a", "mine"), ("b",)]


def retags(ix, **options):
    writer = ix.writer()
    try:
        return writer.configure(**options)
    finally:
        writer.cancel()


RULE = "(visa OR pass*) AND NOT lost AND (queue NEAR/3 office) AND language:en AND title:(a OR b)"


def test_rules_are_compared_by_what_they_say():
    ix = wt.create_in(RamStorage(), SCHEMA, rules=ti.Rules({"a": RULE}))
    same = (
        "title:(B  OR a) AND language:en AND (queue NEAR/3 office) AND (pass* OR VISA) AND NOT lost"
    )
    assert not retags(ix, rules=ti.Rules({"a": same}))
    frequencies = Frequencies.load(FORMATS / "2" / "trigram.frequencies")
    assert not retags(ix, rules=ti.Rules({"a": RULE}, frequencies))
    assert retags(ix, rules=ti.Rules({"b": RULE}))
    assert retags(ix, rules=None)
    for old, new in [
        ("visa", "visas"), ("pass*", "pass"), ("NOT ", ""), ("/3", "/4"), (":en", ":de"),
        ("visa OR", "visa AND"), ("OR b", "OR c"), ("title:", "from:"), ("office", "desk"),
    ]:  # fmt: skip
        assert retags(ix, rules=ti.Rules({"a": RULE.replace(old, new)})), new


def test_rules_that_format_1_compiled_are_the_same_rules():
    """Release 0.1.0 compiled these, with no other spelling for any term."""
    source = {"a": "e-mail OR c++ OR 臺灣", "b": "visa NEAR/2 lost AND NOT language:de"}
    old = ti.Rules.load(Path(__file__).parents[1] / "cases" / "format-1.rules")
    ix = wt.create_in(RamStorage(), SCHEMA, rules=old)
    assert not retags(ix, rules=ti.Rules(source))
    assert retags(ix, rules=ti.Rules({**source, "a": "e-mail OR c++"}))
    assert retags(ix, rules=ti.Rules({**source, "a": "🙂"}))


@pytest.mark.parametrize(
    ("option", "load", "name", "other"),
    [
        ("model", ti.load_model, "default.model", "bayes.model"),
        ("table", ti.load_table, "table.languages", None),
    ],
)
def test_a_file_that_was_compressed_otherwise_is_the_same(option, load, name, other):
    path, repacked = FORMATS / "1" / name, io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(repacked, "w") as new:
        for member in old.namelist():
            new.writestr(member, old.read(member), zipfile.ZIP_DEFLATED, 1)
    ix = wt.create_in(RamStorage(), SCHEMA, **{option: repacked.getvalue()})
    assert not retags(ix, **{option: load(path)})
    assert retags(ix, **{option: other and load(path.with_name(other))})

"""Indexes that 0.1.0 saved, by scripts/save_format_1_indexes.py, answer as they did then."""

import json
import shutil
from pathlib import Path

import pytest

import whoosh_trigram as wt
from upgrade_answers import QUERIES, answers, categories

SAVED = Path(__file__).parents[1] / "formats" / "1"

pytestmark = pytest.mark.parametrize("name", QUERIES)


@pytest.fixture
def folder(name, tmp_path):
    return shutil.copytree(SAVED / name / "index", tmp_path / "index")


@pytest.fixture
def recorded(name):
    return json.loads((SAVED / name / "answers.json").read_text(encoding="utf-8"))


def snapshot(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


@pytest.mark.parametrize("readonly", [True, False])
def test_searching_changes_no_file(name, folder, recorded, readonly):
    before = snapshot(folder)
    assert answers(wt.open_dir(folder, readonly=readonly), name) == recorded["answers"]
    assert snapshot(folder) == before


@pytest.mark.parametrize("bulk", [True, False])
def test_the_first_writer_makes_one_commit(name, folder, recorded, bulk):
    ix = wt.open_dir(folder)
    generation = ix.latest_generation()
    ix.writer(bulk=bulk).commit()
    assert ix.latest_generation() == generation + 1
    assert answers(ix, name) == recorded["answers"]
    assert answers(wt.open_dir(folder), name) == recorded["answers"]


def test_optimize_keeps_the_answers(name, folder, recorded):
    wt.open_dir(folder).optimize()
    ix = wt.open_dir(folder)
    assert answers(ix, name) == recorded["answers"]
    assert ix.doc_count_all() == len(recorded["answers"]["stored"])


@pytest.mark.parametrize("first", ["nothing", "commit", "optimize"])
def test_corrections_can_be_undone(folder, recorded, first):
    ix = wt.open_dir(folder)
    if first != "nothing":
        ix.writer().commit(optimize=first == "optimize")
    assert categories(ix) != recorded["categories after undo"]
    wt.reclassify(ix, undo=True)
    assert categories(wt.open_dir(folder)) == recorded["categories after undo"]

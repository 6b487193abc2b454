import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from unittest import mock

import pytest
from distributed import LocalCluster

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL, RECORDS
from support import SAMPLES, assert_refused, contents, run, stored, write_records
from trigram_index.reclassification import neighbors


@pytest.fixture(scope="module")
def scheduler():
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        yield cluster.scheduler_address


def test_one_process_several_and_a_cluster_give_the_same(tmp_path, scheduler):
    MODEL.save(tmp_path / "model")
    (tmp_path / "bad.pdf").write_text("x")
    given = [SAMPLES / "mail", write_records(tmp_path / "r.jsonl", *RECORDS), tmp_path / "bad.pdf"]
    given += ["--model", tmp_path / "model", "--rules", SAMPLES / "rules.toml"]
    results = []
    for number, workers in enumerate([["--jobs", 1], ["--jobs", 2], ["--scheduler", scheduler]]):
        index = ["--index", tmp_path / str(number), "--json", *workers]
        with mock.patch.object(neighbors, "_ROWS_PER_TASK", 20):
            printed = [
                run("tag", *given, "--json", *workers),
                run("index", *given, *index),
                run("reclassify", *index),
            ]
        assert [done.status for done in printed] == [3, 3, 0]
        results.append((printed, contents(wt.open_dir(index[1]))))
    assert results[0] == results[1] == results[2]


def test_an_address_that_is_none():
    assert_refused(run("tag", SAMPLES / "mail", "--scheduler", "nowhere://"), "no Dask scheduler")


def test_a_dead_worker_stops_the_run_and_loses_nothing(tmp_path):
    wt.index_sources(tmp_path, SAMPLES / "training")
    before = stored(wt.open_dir(tmp_path))
    dying = ProcessPoolExecutor(1, get_context("spawn"), initializer=os._exit, initargs=[1])
    with dying, pytest.raises(ti.TrigramError, match="a worker died"):
        wt.index_sources(tmp_path, SAMPLES / "mail", executor=dying)
    assert stored(wt.open_dir(tmp_path)) == before

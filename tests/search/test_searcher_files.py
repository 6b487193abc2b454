"""A searcher lets go of its files once it is closed or replaced."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import whoosh_trigram as wt
from aging import QUERIES, TEXTS
from support import build_index


@pytest.fixture
def no_collector():
    gc.disable()
    yield
    gc.enable()


def held(folder):
    """The files in a folder that this process has mapped or open."""
    links = [os.path.realpath(path) for path in Path("/proc/self/fd").iterdir()]
    lines = [*links, *Path("/proc/self/maps").read_text().splitlines()]
    return [line for line in lines if str(folder) in line]


needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self/maps"), reason="needs Linux")


@needs_proc
def test_the_latest_searcher_holds_nothing_old(tmp_path, no_collector):
    ix, latest = build_index(tmp_path, TEXTS), wt.LatestSearcher(tmp_path)
    with ThreadPoolExecutor(3) as threads:
        for turn in range(15):
            racing = threads.map(lambda text: wt.find(latest.get(), text), [*QUERIES, "housse"])
            with ix.writer() as writer:
                writer.optimize = True
                writer.add_document(id=str(turn), body=TEXTS["en"])
            list(racing)
            assert wt.find(latest.get(), "international")["total"] == turn + 2
    assert 1 <= len(held(tmp_path)) <= 2, held(tmp_path)
    assert not any("deleted" in line for line in held(tmp_path))


@needs_proc
def test_closed_searchers_hold_nothing(tmp_path, no_collector):
    ix, closed = build_index(tmp_path, TEXTS), []
    for turn in range(6):
        with ix.writer() as writer:
            writer.update_document(id=str(turn % 4), body=TEXTS["en"])
        with ix.searcher() as searcher:
            assert all(wt.find(searcher, text)["total"] for text in QUERIES)
        closed.append(searcher)
        assert not held(tmp_path)


def test_a_searcher_is_refreshed_only_after_a_commit(tmp_path):
    ix = build_index(tmp_path, {"1": "A canoe"})
    searcher = ix.searcher()
    assert wt.find(searcher, "canoe")["total"] == 1 and searcher.refresh() is searcher
    with ix.writer() as writer:
        writer.add_document(id="2", body="Another canoe")
    with searcher.refresh() as fresh:
        assert wt.find(fresh, "canoe")["total"] == 2

"""What a query may cost, in time and in memory."""

import tracemalloc

import pytest

import whoosh_trigram as wt
from support import build_index


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    texts = {str(n): f"w{n} w{n + 1}x w{n % 7}" for n in range(20_000)}
    return build_index(tmp_path_factory.mktemp("wide"), texts)


@pytest.mark.parametrize(
    "text",
    [
        " OR ".join(f"NOT w{n}" for n in range(200)),
        " OR ".join(f"*{n}*" for n in range(30)),
        "w*",
    ],
    ids=["negations", "wildcards", "prefix"],
)
def test_costly_queries_stay_in_their_budget(wide, text):
    with wide.searcher() as searcher:
        assert wt.find(searcher, text)["total"] == 20_000
        with pytest.raises(wt.QueryError, match="too costly"):
            wt.find(searcher, text, timelimit=0.001)
        tracemalloc.start()
        try:
            wt.find(searcher, text, timelimit=60)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert peak < 20 << 20
        assert wt.find(searcher, "w77", timelimit=60)["total"] == 1


def test_the_terms_that_a_plan_holds_count_together(wide, monkeypatch):
    monkeypatch.setattr("trigram_index.engine.budget._STEP_PER_SECOND", 10_000)
    with wide.searcher() as searcher:
        assert wt.find(searcher, "*1*", timelimit=60)["total"]
        with pytest.raises(wt.QueryError, match="too costly"):
            wt.find(searcher, " OR ".join(f"*{n}*" for n in range(10)), timelimit=60)

"""Words and numbers whose other writings must not reach too far."""

import trigram_index as ti
import whoosh_trigram as wt
from support import build_index


def test_a_word_finds_none_that_only_looks_like_it(tmp_path):
    texts = [
        "It rained all day. The canoe is in the shed. We left at noon, and came back late.",
        "Η πόλη είναι μεγάλη και όμορφη.",
        "Το φαγητό ήταν πολύ καλό και ζεστό.",
        "They raised 2,750,000 in all, and were not able to spend it.",
        "A notable sum of $2,750.00 was paid.",
    ]
    wt.index_sources(tmp_path / "ix", (ti.Document(str(n), one) for n, one in enumerate(texts)))
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        for text, found in ("πόλη", "1"), ("2750", "4"), ("notable", "4"):
            assert [hit["id"] for hit in wt.find(searcher, text)["hits"]] == [found]


def test_only_a_short_particle_joins_three_words(tmp_path):
    with build_index(tmp_path, {"1": "Van den Berg has a red rose garden"}).searcher() as searcher:
        assert wt.find(searcher, "vandenberg")["total"] == 1
        assert wt.find(searcher, "redrosegarden")["total"] == 0

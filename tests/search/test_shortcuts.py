"""A search spares itself work, and gives the answers that the long way would."""

import random

import trigram_index as ti
import whoosh_trigram as wt
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.query.expansion import Expander


def test_a_long_page_is_its_hits_one_by_one(tmp_path, monkeypatch):
    draw, words = random.Random(1), ["house", "Houses", "e-mail", "email", "garden", "old", "北京"]
    documents = [
        ti.Document(str(n), " ".join(draw.choices(words, k=9)), draw.choice(words), "en")
        for n in range(90)
    ]
    wt.index_sources(tmp_path / "ix", documents)
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        query = 'house OR email OR "old garden" OR 北京'
        alone = [wt.find(searcher, query, limit=1, offset=n)["hits"][0] for n in range(90)]
        sizes, find = [], Chain.find
        monkeypatch.setattr(
            Chain, "find", lambda self, texts, w: sizes.append(len(texts)) or find(self, texts, w)
        )
        assert wt.find(searcher, query, limit=90)["hits"] == alone
        assert 1 < max(sizes) < 50


def test_a_shared_typo_is_corrected_to_a_word_that_is_written_in_parts(tmp_path):
    texts = [*["They co-operate well"] * 6, "They cooperete well"]
    wt.index_sources(tmp_path / "ix", [ti.Document(str(n), one) for n, one in enumerate(texts)])
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        assert wt.find(searcher, "cooperete")["suggestion"] == "cooperate"


def test_a_search_expands_each_word_once(tmp_path, monkeypatch):
    words = ["orchestra", "concert", "theatre", "tickets", "museum", "music", "hall"]
    wt.index_sources(tmp_path / "ix", [ti.Document(one, one, language="en") for one in words])
    asked, expand = [], Expander.expand

    def counted(self, word, *rest):
        asked.extend([word.spelt] * (self.field == "body"))
        return expand(self, word, *rest)

    monkeypatch.setattr(Expander, "expand", counted)
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        assert wt.find(searcher, " ".join(words))["hits"][0]["marks"]
    assert asked == words

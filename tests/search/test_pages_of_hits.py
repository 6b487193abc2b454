"""Hits are marked several at a time, and each comes out as it would alone."""

import random

import trigram_index as ti
import whoosh_trigram as wt
from whoosh_trigram.analysis.chain import Chain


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

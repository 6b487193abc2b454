"""Which passage a hit shows, and which words are marked in it."""

import trigram_index as ti
import whoosh_trigram as wt


def test_a_stop_word_is_not_taken_for_an_unfinished_one(tmp_path):
    wt.index_sources(tmp_path / "ix", ti.Document("a", "They came with a canoe to the withdrawal."))
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        [hit] = wt.find(searcher, "with canoe")["hits"]
    assert [hit["snippet"][start:end] for start, end in hit["marks"]] == ["canoe"]


def test_snippet_chars_gives_whole_sentences(tmp_path):
    text = "It rained all day. The canoe is in the shed. We left at noon, and came back late."
    wt.index_sources(tmp_path / "ix", ti.Document("a", text))
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        [hit] = wt.find(searcher, "canoe", snippet_chars=50)["hits"]
    assert hit["snippet"] == "It rained all day. The canoe is in the shed."

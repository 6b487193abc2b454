"""The operators of mail programs, which a search box takes and a program's parser doesn't."""

import whoosh_trigram as wt
from mail_archive import index_archive


def test_a_search_box_and_a_program_read_the_same_text_differently(tmp_path):
    ix = wt.open_dir(index_archive(tmp_path) / "ix")
    with ix.searcher() as searcher:
        for text, total in [
            ("rent BEFORE:1975", 3),
            ("from: Sender Number2 rent", 1),
            ("from:Sender Number2 <s2@example.org>", 1),
            ('date:"March 1972"', 1),
            ("type:eml newer_than:7d", 0),
            ("filename:copy", 1),
        ]:
            assert wt.find(searcher, text)["total"] == total, text
        assert not searcher.search(wt.QueryParser("body", ix).parse("rent before:1975"))
        assert "label: is not an operator" in wt.find(searcher, "rent label:work")["notes"][0]
        assert wt.find(searcher, "rent zzyzx")["missing"] == ["zzyzx"]
        assert not list(wt.export(searcher, query="rent zzyzx"))

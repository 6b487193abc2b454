"""Fields that go by a glob cost what they hold, however many of them there are."""

from datetime import datetime

from whoosh import fields, query

import whoosh_trigram as wt


def index_of(folder, size, commits=1):
    schema = fields.Schema(id=fields.ID(stored=True), body=wt.TaggedText(stored=True))
    schema.add("*_note", fields.TEXT(stored=True), glob=True)
    schema.add("[ab]_when", fields.DATETIME(stored=True), glob=True)
    ix = wt.create_in(folder, schema)
    for first in range(commits):
        with ix.writer() as writer:
            for n in range(first, size, commits):
                own = {f"f{n}_note": f"note n{n}", "a_when": datetime(2020, 1, 1 + n % 9)}
                writer.add_document(id=str(n), body="The house", **own)
    return ix


def test_size_grows_with_the_documents_alone(tmp_path):
    sizes = []
    for size in 300, 1200:
        index_of(tmp_path / str(size), size)
        sizes.append(sum(one.stat().st_size for one in (tmp_path / str(size)).iterdir()))
    assert sizes[1] < 4.2 * sizes[0]


def test_values_and_lengths_survive_a_merge(tmp_path):
    ix = index_of(tmp_path, 60, commits=3)
    for _ in range(2):
        with ix.searcher() as searcher:
            [hit] = searcher.search(query.Term("f7_note", "n7"))
            assert (hit["f7_note"], hit["a_when"]) == ("note n7", datetime(2020, 1, 8))
            assert {name for name in hit.fields() if "_note" in name} == {"f7_note"}
            assert hit.get("f8_note") is None
            assert searcher.doc_field_length(hit.docnum, "f7_note") == 2
        ix.optimize()


def test_a_removed_glob_takes_its_values_with_it(tmp_path):
    ix = index_of(tmp_path, 9)
    with ix.writer() as writer:
        writer.remove_field("*_note")
    ix.optimize()
    assert not any(b"note n7" in path.read_bytes() for path in tmp_path.iterdir())
    with ix.searcher() as searcher:
        assert searcher.document(id="7")["a_when"] == datetime(2020, 1, 8)


def test_values_stay_if_their_fields_outlive_the_glob(tmp_path):
    ix = index_of(tmp_path, 9)
    with ix.writer() as writer:
        writer.remove_field("*_note")
        writer.add_field("f7_note", fields.TEXT(stored=True))
        writer.add_field("f8*", fields.TEXT(stored=True), glob=True)
    ix.optimize()
    assert not any(b"note n6" in path.read_bytes() for path in tmp_path.iterdir())
    with ix.searcher() as searcher:
        assert [searcher.document(id=n)[f"f{n}_note"] for n in "78"] == ["note n7", "note n8"]

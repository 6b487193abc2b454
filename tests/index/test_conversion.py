import pytest
from whoosh import analysis, fields, index

import trigram_index as ti
import whoosh_trigram as wt
from support import assert_refused, contents, found, run, stored


@pytest.fixture
def old(tmp_path):
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True),
        title=fields.TEXT(stored=True, sortable=True, field_boost=2.0),
        body=fields.TEXT(analysis.StemmingAnalyzer(), stored=True, spelling=True),
        notes=fields.TEXT(vector=True),
        price=fields.NUMERIC(sortable=True),
        category=fields.KEYWORD(stored=True, commas=True),
    )
    (tmp_path / "old").mkdir()
    ix = index.create_in(tmp_path / "old", schema)
    for documents in (
        [
            {
                "id": "1",
                "title": "Zu verkaufen",
                "body": "Die Häuser sind alt.",
                "notes": "secret note",
                "price": 9,
            }
        ],
        [
            {
                "id": "2",
                "title": "For sale",
                "body": "The houses are old.",
                "price": 3,
                "category": "a,b c",
            },
            {"id": "3", "body": "Deleted."},
        ],
    ):
        writer = ix.writer()
        for document in documents:
            writer.add_document(**document)
        writer.commit(merge=False)
    ix.delete_by_term("id", "3")
    return ix


def test_text_is_tagged_and_all_else_is_kept(old, tmp_path):
    before = contents(old)
    ix = wt.convert(tmp_path / "old", tmp_path / "new", rules=ti.Rules({"r": "alt"}))
    tags = {name: (own["language"], own["category"]) for name, own in stored(ix).items()}
    assert tags == {"1": ("de", ["r"]), "2": ("en", ["a", "b c"])}
    assert found(ix, 'Haus notes:"secret note" price:[5 TO]') == {"1"}
    after = contents(ix)
    for name in ("notes", "price"):
        assert [all_["postings"][name] for all_ in (before, after)] == [after["postings"][name]] * 2
    assert (after["columns"], after["vectors"]) == (before["columns"], before["vectors"])
    assert contents(old) == before


def test_the_command(old, tmp_path):
    convert = ["convert", tmp_path / "old", "--index"]
    assert_refused(run(*convert, tmp_path / "old"), "new or empty folder")
    assert_refused(run(*convert, tmp_path / "new", "--field", "notes"), "'notes'", "body, title")
    assert not (tmp_path / "new").exists()
    assert run(*convert, tmp_path / "new", "--field", "body").out == "2 converted\n"
    assert run("search", "house", "--index", tmp_path / "new", "--json").json()[0]["total"] == 1
    assert_refused(run("convert", tmp_path / "new", "--index", tmp_path / "b"), "tagged already")


def test_text_that_is_only_partly_stored_is_refused(old, tmp_path):
    with old.writer() as writer:
        writer.add_document(id="4", body="a long text about zebras", _stored_body="a long")
    with pytest.raises(ti.TrigramError, match="'body' stores less text"):
        wt.convert(tmp_path / "old", tmp_path / "new")
    assert found(wt.convert(tmp_path / "old", tmp_path / "new", ["title"]), "zebra") == {"4"}

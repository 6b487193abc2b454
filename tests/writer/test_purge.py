"""After `commit(purge=True)`, no file of the index has anything of a deleted document."""

import shutil
import zlib
from pathlib import Path

import pytest
from whoosh import fields, query

import whoosh_trigram as wt
from support import run
from trigram_index.engine.container import Container
from trigram_index.engine.segment import Segment
from whoosh_trigram.schema import Labels

FORMATS = Path(__file__).parents[1] / "formats"
SECRET = {
    "id": "secret-id",
    "body": "Die geheimen Zwiebelhäuser stehen in der Stadt. " * 200,
    "plain": "secretplain",
    "sender": "secret@example.org",
    "category": "secretcategory",
    "language": "de",
    "_corrected": ["secretcorrection"],
}


def decoded_parts(segment):
    for field in segment.names("terms"):
        yield from segment.terms(field).read()[0].keys.to_list()
        yield from segment.payloads(field) or ()
    for field in segment.names("forms"):
        yield from segment.forms(field).read()[0].keys.to_list()
    for field in segment.names("values"):
        yield from segment.values(field)


def everything_in(folder):
    """Each file's bytes, and what is compressed or front-coded in them."""
    pieces = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        pieces.append(data := path.read_bytes())
        if data.endswith(b"TRGM"):
            pieces += decoded_parts(Segment([Container(data)]))
    return b"\n".join(pieces).lower()


def traces(folder):
    held = everything_in(folder)
    return [one for one in (b"secret", b"geheim", b"zwiebel", b'"de"') if one in held]


@pytest.fixture
def ix(tmp_path):
    """The secret is too small a share of its segment for an ordinary commit to rewrite that."""
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True),
        body=wt.TaggedText(stored=True, vector=True),
        plain=fields.TEXT(vector=True, chars=True, sortable=True),
        sender=Labels(single=True),
    )
    ix = wt.create_in(tmp_path, schema)
    with ix.writer() as writer:
        for number in range(40):
            writer.add_document(id=str(number), body="The houses stand. " * 500, language="en")
        writer.add_document(**SECRET)
    with ix.writer() as writer:
        writer.add_document(id="other", body="Another segment", language="en")
    wt.label(ix, {"3": ["mine"]})  # This copies the labels to a part file.
    return ix


@pytest.mark.parametrize("options", [{}, {"merge": False}, {"optimize": True}])
@pytest.mark.parametrize("deleted_earlier", [False, True])
def test_nothing_of_a_deleted_document_stays(ix, tmp_path, options, deleted_earlier):
    writer = ix.writer()
    writer.delete_by_term("id", "secret-id")
    if deleted_earlier:
        writer.commit()
        writer = ix.writer()
    assert len(traces(tmp_path)) == 4
    writer.commit(purge=True, **options)
    assert traces(tmp_path) == []
    with ix.searcher() as searcher:
        assert searcher.doc_count_all() == 41
        assert len(searcher.search(wt.QueryParser("body", ix.schema).parse("house"))) == 40
        assert searcher.document(id="3")["category"] == ["mine"]


@pytest.mark.parametrize("way", ["remove", "prune", "optimize"])
def test_nothing_stays_in_an_index_that_searches_across_languages(files, way):
    (files / "z.txt").write_text(SECRET["body"], "utf-8")
    wt.index_sources("ix", files, cross_language=True)
    assert b"zwiebel" in traces("ix")
    (files / "z.txt").unlink()
    if way == "remove":
        wt.remove("ix", [files / "z.txt"])
    else:
        wt.index_sources("ix", files, prune=way == "prune")
    if way == "optimize":
        wt.open_dir("ix").optimize()
    assert not {b"geheim", b"zwiebel"}.intersection(traces("ix"))


def test_a_segment_without_deletions_is_not_rewritten(ix, tmp_path):
    before = set(tmp_path.glob("*.seg"))
    writer = ix.writer()
    writer.delete_by_term("id", "secret-id")
    writer.commit(purge=True)
    assert len(before & set(tmp_path.glob("*.seg"))) == 1


@pytest.mark.parametrize("merge", [True, False])
def test_an_index_that_becomes_empty_has_no_segment(ix, tmp_path, merge):
    writer = ix.writer()
    writer.delete_by_query(query.Every())
    writer.commit(merge=merge, purge=True)
    assert traces(tmp_path) == []
    assert not [*tmp_path.glob("*.seg"), *tmp_path.glob("*.part")]


def test_replaced_versions_and_what_a_crash_left_go_too(ix, tmp_path):
    (tmp_path / "MAIN.tmp").mkdir()
    for name in ("MAIN_0a.seg", "MAIN_0a.1b.part", "_MAIN_9.toc.0", "MAIN.tmp/a.run"):
        (tmp_path / name).write_bytes(b"secret")
    writer = ix.writer()
    writer.update_document(**{**SECRET, "id": "new"})
    writer.update_document(id="new", body="The houses stand. " * 9000, _corrected=[])
    writer.delete_by_term("id", "secret-id")
    writer.commit(purge=True)
    assert traces(tmp_path) == []


@pytest.mark.parametrize("name", ["1/index", "1/library-index/index", "2/corrected-index"])
def test_an_older_format_is_purged(tmp_path, name):
    shutil.copytree(FORMATS / name, tmp_path, dirs_exist_ok=True)
    writer = wt.open_dir(tmp_path).writer()
    old_files = {*tmp_path.glob("*.seg"), *tmp_path.glob("*.part")}
    with writer.searcher() as searcher:
        documents = dict(searcher.reader().iter_docs())
    texts = {
        value.encode().lower(): number
        for number, document in documents.items()
        for value in document.values()
        if isinstance(value, str)
    }
    number = texts[text := max(texts, key=len)]
    del documents[number]
    writer.delete_document(number)
    writer.commit(merge=False, purge=True)
    assert text not in everything_in(tmp_path)
    assert not old_files & set(tmp_path.iterdir())
    with wt.open_dir(tmp_path).searcher() as searcher:
        assert searcher.doc_count_all() == len(documents)
        assert list(searcher.all_stored_fields()) == list(documents.values())


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("column", ["date", "language"])
@pytest.mark.parametrize("cell", ["secret", "it's secret", "'secret' \\"])
def test_a_cell_that_a_warning_quoted_goes_too(tmp_path, column, cell, piped):
    table, folder = tmp_path / "the '90s.csv", tmp_path / "ix"
    valid = {"date": "2024-01-02", "language": "en"}[column]
    rows = f"id,text,{column}\n" + "".join(f"{n},The houses stand,{valid}\n" for n in range(2, 9))
    source = ["-", "--format", "csv"] if piped else [table]

    def index(first):
        table.write_text(f"{rows}1,geheim,{first}\n")
        given = f"--{column}-column", column, "--index", folder
        return run("index", *source, *given, stdin=table.read_bytes())

    index(valid)
    assert "secret" in index(cell).err
    assert run("remove", "1", "--index", folder).status == 0
    assert traces(folder) == []
    assert b"secret" not in zlib.decompress(wt.open_dir(folder).schema.settings["sources"])
    if not piped:
        index(cell)
        assert traces(folder) == []
        assert column in run("info", "--skipped", "--index", folder).out

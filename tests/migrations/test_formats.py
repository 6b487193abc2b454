"""Files that each format version saved, by scripts/save_formats.py, still open whole."""

import json
import shutil
from io import BytesIO
from unittest import mock
from zipfile import ZipFile

import pytest
from hypothesis import given
from hypothesis import strategies as st

import trigram_index as ti
import whoosh_trigram as wt
from support import ROOT, assert_refused, build_index, found, run, stored
from trigram_index.base import archive
from whoosh_trigram import schema
from whoosh_trigram.codec.storage import commit_contents, storage_of

VERSIONS = sorted((ROOT / "tests" / "formats").iterdir())
LOADERS = {
    ".model": ti.load_model,
    ".rules": ti.Rules.load,
    ".languages": ti.load_table,
    ".frequencies": ti.Frequencies.load,
}
FILES = [path for folder in VERSIONS for path in sorted(folder.iterdir()) if path.is_file()]


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_saved_files_give_what_they_gave(folder):
    for name in ("default", "bayes", "profiles"):
        assert (
            ti.load_model(folder / f"{name}.model").classify("A concert by the orchestra")
            == "culture"
        )
    for name in ("default", "bayes"):
        assert ti.load_model(folder / f"{name}.model").classify("vacances", "fr") == "visa"
    for name in ("table", "profiles", "stop-words"):
        identifier = ti.make_identifier(table=ti.load_table(folder / f"{name}.languages"))
        assert identifier.detect("Häuser werden verkauft").language == "de"
    rules = ti.Rules.load(folder / "compiled.rules")
    assert rules.match_many(["URGENT", "werden verkauft", "在北京", "verkauft"]) == [
        ["urgent"]
    ] * 3 + [[]]
    assert ti.Frequencies.load(folder / "trigram.frequencies").table[20, 8, 5] > 0


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_a_saved_index_is_searched_and_added_to(folder, tmp_path):
    ix = wt.open_dir(shutil.copytree(folder / "index", tmp_path / "ix"))
    origins = {name: wt.tags_of(own).origins for name, own in stored(ix).items()}
    assert origins == {
        "de": {"visa": "model", "urgent": "rule"},
        "fr": {"mine": "supplied", "urgent": "rule"},
    }
    assert (found(ix, 'Haus "werden verkauft" title:urgent'), found(ix, "北京 pekin")) == (
        {"de"},
        {"fr"},
    )
    assert (
        run(
            "index",
            "-",
            "--index",
            tmp_path / "ix",
            stdin=b'{"id": 1, "text": "An urgent concert"}',
        ).status
        == 0
    )
    assert stored(ix)["1"]["category"] == ["culture", "urgent"]
    assert wt.reclassify(ix).languages["de"].documents == 1


@pytest.mark.parametrize("folder", VERSIONS[1:], ids=lambda folder: folder.name)
def test_what_the_second_format_added_opens_whole(folder, tmp_path):
    model = ti.load_model(folder / "vectors.model")
    assert model.classify_many(["виза", "концерт"], ["ru", "ru"]) == ["visa", "culture"]
    assert ti.Rules.load(folder / "fields.rules").match_many(["in C++", "in C"]) == [["code"], []]

    ix = wt.open_dir(shutil.copytree(folder / "corrected-index", tmp_path / "corrected"))
    assert (found(ix, "date:2023"), found(ix, "office:Lyon")) == ({"b"}, {"a"})
    assert stored(ix)["a"]["category"] == ["visa", "recent"]
    assert 0.5 < wt.tags_of(stored(ix)["a"]).category_confidence <= 1
    with ix.searcher() as searcher:
        corrections = wt.export(searcher, corrections=True)
        assert [(one["id"], one["categories"]) for one in corrections] == [("b", ["visa"])]

    ix = wt.open_dir(shutil.copytree(folder / "schema-index", tmp_path / "schema"))
    with ix.searcher() as searcher:
        parse = wt.QueryParser("body", ix).parse
        assert [hit["id"] for hit in searcher.search(parse("Haus category:news topic:sale"))] == [
            "1"
        ]
        hits = searcher.search(parse("Haus OR concert"), sortedby="price")
        assert [hit["id"] for hit in hits] == ["2", "1"]
        assert dict(searcher.vector_as("frequency", 1, "body"))["concert"] == 1


@pytest.mark.parametrize("name", ["words", "vectors", "encoder"])
@pytest.mark.parametrize("folder", VERSIONS[2:], ids=lambda folder: folder.name)
def test_models_answer_as_they_did_when_saved(folder, name):
    answers = json.loads((folder / "models" / "answers.json").read_bytes())[name]
    tagged = ti.Tagger(model=ti.load_model(folder / "models" / f"{name}.model")).tag_many(answers)
    categories, confidences = zip(*answers.values(), strict=True)
    assert tuple(tags.model for tags in tagged) == categories
    # The encoder's 8-bit arithmetic differs a little between processors.
    expected = pytest.approx(confidences, abs=0.03 if name == "encoder" else 0.002)
    assert tuple(tags.category_confidence for tags in tagged) == expected


def test_dictionaries_and_glob_fields_of_format_3_open(tmp_path):
    saved = ROOT / "tests" / "formats" / "3" / "glob-index"
    ix = wt.open_dir(shutil.copytree(saved, tmp_path / "globs"))
    assert stored(ix)["39"]["body"] == "I need a tourist visa for the holiday 39. " * 50
    assert (found(ix, "own_note:rare"), stored(ix)["7"]["own_note"]) == ({"7"}, "A rare note")
    with ix.searcher() as searcher:
        assert [searcher.doc_field_length(n, "own_note") for n in (6, 7)] == [0, 2]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_newer_version_gets_a_clear_error(path, tmp_path):
    data = path.read_bytes()
    newer = archive.Format(archive.kind_of(data), 99)
    with newer.unpack(data, path) as (header, arrays):
        (tmp_path / "newer").write_bytes(newer.pack({**header, "version": 99}, arrays))
    with pytest.raises(ti.FormatError, match=r"has format 99.*upgrade trigram-index"):
        LOADERS[path.suffix](tmp_path / "newer")


@pytest.mark.parametrize("version", [2, 3])
def test_a_commit_marks_the_index_as_format_4_and_rewrites_no_segment(tmp_path, version):
    shutil.copytree(
        ROOT / "tests" / "formats" / str(version) / "index", tmp_path, dirs_exist_ok=True
    )
    segments = set(tmp_path.glob("*.seg"))
    wt.open_dir(tmp_path).writer().commit()
    assert set(tmp_path.glob("*.seg")) == segments
    with (
        mock.patch.object(schema, "FORMAT", archive.Format("index", version)),
        pytest.raises(ti.FormatError, match=r"has format 4.*upgrade trigram-index"),
    ):
        wt.open_dir(tmp_path)


@pytest.fixture
def with_word_vectors(tmp_path):
    """Format 3 with `cross_language`. Its real files are too large to keep, and are never read."""
    folder = shutil.copytree(ROOT / "tests" / "formats" / "3" / "index", tmp_path / "ix")
    encoder, words = (f"trigram-MAIN-{kind}-{'0' * 16}" for kind in ("encoder", "words"))
    for name in encoder, words:
        (folder / name).write_bytes(b"zebra")
    contents = wt.open_dir(folder)._read_toc()
    contents.schema.settings["cross_language"] = {"encoder": encoder, "parts": [words]}
    contents.generation += 1
    with mock.patch.object(schema, "FORMAT", archive.Format("index", 3)):
        commit_contents(storage_of(folder), "MAIN", contents)
    return folder


def vector_files(folder):
    return [path for kind in ("encoder", "words") for path in folder.glob(f"*-{kind}-*")]


@pytest.mark.parametrize(
    "commit",
    [
        lambda folder: wt.open_dir(folder).writer().commit(),
        lambda folder: wt.open_dir(folder).optimize(),
        lambda folder: wt.index_sources(folder, cross_language=True),
    ],
)
def test_word_vectors_stay_until_the_next_commit(with_word_vectors, tmp_path, commit):
    folder = with_word_vectors
    wt.open_dir(folder, cross_language=True).writer().cancel()
    assert wt.backup(folder, tmp_path / "copy") == 2
    assert len(vector_files(folder)) == 2 and not vector_files(tmp_path / "copy")
    commit(folder)
    assert not vector_files(folder) and wt.check(folder) == 2
    for one in folder, tmp_path / "copy":
        settings = wt.open_dir(one).schema.settings
        assert settings["cross_language"] is True and "obsolete_files" not in settings


def test_a_newer_index_gets_a_clear_error(tmp_path):
    with mock.patch.object(schema, "FORMAT", archive.Format("index", 99)):
        build_index(tmp_path, {"1": "text"})
    assert_refused(run("search", "text", "--index", tmp_path), tmp_path, "format 99", "upgrade")


@given(st.sampled_from(FILES), st.data())
def test_damage_is_refused_or_harmless(path, data):
    whole = LOADERS[path.suffix](path)
    damaged = bytearray(path.read_bytes())
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        saved = (type(whole).from_bytes(bytes(damaged)).to_bytes(), whole.to_bytes())
        members = [
            {name: one.read(name) for name in one.namelist()}
            for one in map(ZipFile, map(BytesIO, saved))
        ]
        assert members[0] == members[1]
    except ti.FormatError as error:
        assert "damaged" in str(error)

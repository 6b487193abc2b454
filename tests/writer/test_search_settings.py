"""The settings that only searches read: `cross_language` and `synonyms`."""

import json
import shutil
from pathlib import Path

import pytest
from whoosh import index as stock

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, write
from support import assert_refused, build_index, run, simple_schema
from whoosh_trigram.settings import is_cross_language, synonyms_of

LINES = ["home, house", "bank != Ufer"]


def kept(folder="ix"):
    schema = wt.open_dir(folder).schema
    return is_cross_language(schema), list(getattr(synonyms_of(schema), "lines", ()))


def data_files():
    return {path.name for path in Path("ix").iterdir() if path.suffix != ".toc"}


def test_they_need_no_sources_and_write_only_the_table_of_contents(files):
    shutil.rmtree(files)
    write({"terms.txt": "\n".join(["# Mine", *LINES])})
    before = data_files()
    assert index("--cross-language") == index("--synonyms", "terms.txt") == {}
    assert kept() == (True, LINES) and data_files() == before
    generation = wt.open_dir("ix").latest_generation()
    index("--cross-language", "--synonyms", "terms.txt")
    assert wt.open_dir("ix", cross_language=True, synonyms=LINES).latest_generation() == generation
    index("--synonyms", "")
    assert kept() == (True, [])
    index("--no-cross-language")
    assert kept() == (False, [])


def test_they_last_through_commits_and_backups(files):
    write({"terms.txt": "\n".join(LINES), "docs/new.txt": "A new house"})
    wt.index_sources("ix", synonyms=Path("terms.txt"), cross_language=True)
    Path("terms.txt").unlink()
    assert index("docs")["added"] == 1
    stock.open_dir("ix").optimize()
    wt.backup("ix", "copy")
    wt.open_dir("ix", synonyms=[], cross_language=False)
    assert kept() == (False, [])
    wt.restore("ix", "copy")
    assert kept() == (True, LINES) and wt.info("ix")["synonyms"] == LINES
    assert "2 lines" in run("info", "--index", "ix").out


def test_an_index_with_its_own_schema_takes_them(tmp_path):
    lines = ["trigram-index, this program"]  # It begins as the names of the index's files do.
    wt.create_in(tmp_path, simple_schema(), synonyms=iter(lines), cross_language=True)
    assert kept(tmp_path) == (True, lines) and wt.check(tmp_path) == 0
    wt.index_sources(tmp_path, synonyms=LINES)
    assert kept(tmp_path) == (True, LINES)
    assert wt.open_dir(tmp_path, readonly=True, synonyms=LINES, cross_language=True)
    with pytest.raises(ti.TrigramError, match="synonyms can't be set with readonly"):
        wt.open_dir(tmp_path, readonly=True, synonyms=[])


@pytest.mark.parametrize("folder", ["ix", "new"])
def test_a_bad_file_changes_nothing(files, folder):
    write({"terms.txt": "a, b\n\nc =>\n"})
    options = "--index", folder, "--cross-language", "--synonyms"
    assert_refused(run("index", "docs", *options, "terms.txt"), "terms.txt", "line 3")
    assert_refused(run("index", "docs", *options, "absent.txt"), "absent.txt")
    assert kept() == (False, []) and not Path("new").exists()


def test_a_models_name_is_taken_as_true(tmp_path):
    with pytest.warns(FutureWarning, match="give True"):
        wt.create_in(tmp_path, simple_schema(), cross_language="some/model")
    assert wt.open_dir(tmp_path).schema.settings["cross_language"] is True


def test_info_gives_each_languages_coverage_with_or_without_the_setting(tmp_path):
    documents = {code: {"body": "Haus", "language": code} for code in ("de", "zu")}
    build_index(tmp_path, {**documents, "none": {"body": "12"}})
    facts = json.loads(run("info", "--index", tmp_path, "--json").out)
    assert facts["cross_language"] is None and facts["coverage"].keys() == {"de", "zu"}
    assert facts["coverage"]["zu"] < 0.8 < facts["coverage"]["de"] <= 1
    assert f"de {facts['coverage']['de']:.0%}" in run("info", "--index", tmp_path).out
    wt.open_dir(tmp_path, cross_language=True)
    assert wt.info(tmp_path)["cross_language"]["languages"]["de"] == "dictionary"


def test_export_follows_the_setting(tmp_path):
    texts = {"de": "Die Rechnung ist falsch", "en": "The invoice is wrong"}
    build_index(tmp_path, {code: {"body": texts[code], "language": code} for code in texts})

    def exported(setting, **options):
        with wt.open_dir(tmp_path, cross_language=setting).searcher() as searcher:
            return {one["id"] for one in wt.export(searcher, query="invoice", **options)}

    assert exported(False) == exported(True, cross_language=False) == {"en"}
    assert exported(True) == exported(False, cross_language=True) == {"de", "en"}

"""The lemma tables hold only what may be shipped, and indexes made with others still work."""

import re
import shutil

import pytest

import whoosh_trigram as wt
from support import ROOT, found
from trigram_index.text.stemming import has_lemmas, lemmas
from trigram_index.text.suffix_tables import header

# As 0.2.0 saved them in lemma-index, under their languages' codes. Stop words are left out here.
WORDS = {
    "la": "Milites urbem regis ceperunt",
    "he": "הילדים קראו ספרים",
    "ar": "قرأ الأطفال الكتب المدارس",
    "sk": "Podpísali zmluvu",
}


@pytest.mark.parametrize("language", ["ar", "cy", "he", "la"])
def test_a_language_with_no_list_that_may_be_shipped_has_no_table(language):
    assert not has_lemmas(language) and language not in header().rules


def test_a_form_that_may_come_from_a_treebank_alone_has_no_rule():
    assert "рік" not in lemmas("uk", ["року"])[1]
    assert lemmas("en", ["went"])[1] == ["go"]  # spaCy's list has it.


@pytest.mark.parametrize(
    ("language", "word", "lemma"),
    [
        ("es", "tuvo", "tener"),
        ("fr", "yeux", "oeil"),
        ("pt", "houve", "haver"),
        ("nb", "gikk", "ga"),
        ("sl", "pogodbo", "pogodba"),
    ],
)
def test_the_lists_in_place_of_freelings_give_lemmas(language, word, lemma):
    assert lemma in lemmas(language, [word])[1]
    assert (
        f"`{language}`" in (ROOT / "LICENSE-DATA.md").read_text("utf-8").split("FreeLing's data")[1]
    )


def test_the_manual_lists_the_languages_that_have_lemmas():
    manual = (ROOT / "docs" / "languages.md").read_text("utf-8")
    listed = re.search(r"They cover ([a-z\s]+)\.", manual)[1].split()
    assert all(map(has_lemmas, listed)) and set(header().lemmas) <= set(listed)


@pytest.mark.parametrize("source", ["PoliMorf", "SGJP", "Zargan", "WordNet", "Wikidata"])
def test_sources_are_credited(source):
    assert source in (ROOT / "LICENSE-DATA.md").read_text("utf-8")


def test_an_index_made_with_dropped_tables_finds_its_words(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "formats" / "2" / "lemma-index", tmp_path / "index")
    for _ in "as it was saved", "after a commit":
        ix = wt.open_dir(folder)
        for language, words in WORDS.items():
            for word in words.split():
                assert found(ix, word) == found(ix, f'"{word}"') == {language}
        assert found(ix, "zmluva") == {"sk"} and found(ix, "ילדים") == {"he"}
        ix.writer().commit()

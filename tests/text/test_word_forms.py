"""Lemmas, the parts of compounds, and other spellings."""

import random
import runpy

import numpy as np
import pytest

from support import ROOT
from trigram_index.language.common_words import common_words
from trigram_index.language.compounds import compound_parts
from trigram_index.text.spellings import other_spellings, serbian_latin
from trigram_index.text.stemming import _rule_numbers, lemmas, query_forms, search_forms
from trigram_index.text.words import fold


def forms(language, word, query=False):
    return set(search_forms(language, [word], fold([word]), query)[1])


@pytest.mark.parametrize(
    ("language", "typed", "written"),
    [
        ("uk", "квартира", "квартиру"),
        ("uk", "вечір", "вечора"),
        ("bg", "договор", "договорът"),
        ("sk", "zmluva", "zmluvu"),
        ("sk", "kniznica", "knižnici"),
        ("sk", "zmluvy", "zmluvou"),
        ("sl", "pogodba", "pogodbo"),
        ("pl", "faktura", "fakturze"),
        ("fi", "sopimus", "sopimuksen"),
        ("cs", "pes", "psa"),
        ("ru", "человек", "людей"),
        ("hr", "čovjek", "čovjeka"),
        ("sr", "отац", "оца"),
        ("tr", "kitap", "kitabı"),
        ("lv", "līgums", "līgumu"),
        ("en", "child", "children"),
    ],
)
def test_a_word_finds_its_inflections(language, typed, written):
    assert forms(language, written) & set(
        query_forms(typed, fold([typed])[0], frozenset([language]))
    )


def test_a_query_that_is_a_lemma_means_that_lemma():
    assert forms("en", "find", query=True) & forms("en", "found")
    assert not forms("en", "found", query=True) & forms("en", "find")


@pytest.mark.parametrize("language", ["de", "sk", "uk", "sr", "he", "ar", "fi", "tr", "el", "yo"])
def test_a_query_word_has_the_same_forms_alone_as_in_many_languages(language):
    words = random.Random(0).sample(common_words(language)[0], 200)
    for word, folded in zip(words, fold(words), strict=True):
        by_form = query_forms(word, folded, frozenset([language, "pl", "bg"]))
        assert {form for form in by_form if language in by_form[form]} == forms(
            language, word, True
        )


def test_the_longest_listed_suffix_decides(monkeypatch):
    draw = random.Random(1)
    words = ["".join(draw.choices("abя", k=draw.randint(1, 6))) for _ in range(400)]
    listed = {f" {word}"[draw.randint(0, len(word)) :]: draw.randrange(99) for word in words[:99]}
    table, size = runpy.run_path(str(ROOT / "scripts" / "suffix_slots.py"))["hash_table"](listed)
    table.flags.writeable = False
    monkeypatch.setattr("trigram_index.text.stemming.slots", lambda: table)
    longest = [max(filter(f" {w}".endswith, listed), key=len, default=None) for w in words]
    rules = _rule_numbers(words, np.array([[0, size]]))
    assert rules.tolist() == [listed.get(suffix, 0) for suffix in longest]


def test_odd_words_leave_their_neighbours_alone():
    words = ["", "a b c", "x" * 9999, "\ud800", "zmluvu"]
    assert dict(zip(*lemmas("sk", words), strict=True))[4] == "zmluva"
    assert compound_parts("de", [*words, "schulbuch"]) == ([5, 5], ["schul", "buch"])


@pytest.mark.parametrize(
    ("language", "typed", "compound"),
    [
        ("de", "vertrag", "mietvertrags"),
        ("de", "miete", "mietvertrags"),
        ("de", "versicherung", "hausratversicherung"),
        ("de", "haus", "krankenhausarzt"),
        ("nl", "vergunning", "parkeervergunning"),
        ("sv", "avtal", "hyresavtal"),
        ("sv", "hyra", "hyresavtal"),
        ("da", "kontrakt", "lejekontrakten"),
        ("nb", "kontrakt", "leiekontrakt"),
        ("fi", "sopimus", "vuokrasopimuksen"),
        ("hu", "szerződés", "munkaszerződés"),
        ("et", "leping", "töölepingu"),
    ],
)
def test_a_word_finds_its_compounds(language, typed, compound):
    parts = compound_parts(language, fold([compound]))[1]
    assert forms(language, typed, True) & set(search_forms(language, parts, parts)[1])


@pytest.mark.parametrize(
    ("language", "word"),
    [("de", "versicherung"), ("de", "gesellschaft"), ("da", "baserede"), ("en", "carpenter")],
)
def test_a_simple_word_has_no_parts(language, word):
    assert compound_parts(language, [word]) == ([], [])


def test_other_spellings():
    assert "düsseldorf" in other_spellings("duesseldorf")
    assert {"sören", "søren"} <= set(other_spellings("soeren"))
    assert other_spellings("århus") == ["aarhus"]
    assert other_spellings("quelle") == []
    assert len(other_spellings("oe" * 500)) < 10


def test_serbian_in_latin_letters():
    cyrillic, latin = ["ђорђе", "џеп", "њива"], ["đorđe", "džep", "njiva"]
    assert list(map(serbian_latin, cyrillic)) == fold(latin)

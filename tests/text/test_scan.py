import os
import re
import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from llvmlite.binding import get_host_cpu_features

from trigram_index.text.alphabet import trigram_name
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import scan, scan_batches
from trigram_index.text.words import fold, spelt_words, text_words, words_in

ANY_TEXT = st.text(st.characters(codec=None), max_size=40)


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("Où?  Ici.", "ou ici"),
        ("Łódź Ørsted Đakovo", "lodz orsted dakovo"),
        ("Straße STRASSE œuvre oﬃce", "strasse strasse oeuvre office"),
        ("ＶＩＳＡ１２ ｶﾞ", "visa12 ガ"),
        ("Ver\u00adwal\u200btung", "verwaltung"),
        ("l'été l’eau oʻzbek", "l ete l eau o zbek"),
        ("İSTANBUL IŞIK ışık", "istanbul isik isik"),
        ("ΟΔΌΣ οδός", "οδοσ οδοσ"),
        ("Ёж мой", "еж мой"),
        ("किसानों", "किसानों"),
        ("أَحْمَد ١٢", "احمد 12"),
        ("买了MacBook，用", "买了 macbook 用"),
        ("a\ud800b\0c\U000e0101d", "a b cd"),
        ("🙂 !", ""),
    ],
)
def test_folding(text, folded):
    assert fold([text]) == [folded]


def test_trigrams_and_words():
    scanned = scan(["Où?  Ici."])
    names = [trigram_name(trigram) for trigram in scanned.trigrams[:6]]
    assert names == ["_ou", "ou_", "u_i", "_ic", "ici", "ci_"]
    assert word_spans(scanned).tolist() == [[0, 2], [5, 8]]


@given(st.lists(st.text("abcXYZ019éÉñÜçệ .,-'\n", max_size=90), max_size=5))
def test_words_equal_a_regular_expression(texts):
    assert spelt_words(texts) == [re.findall(r"\w+", text.lower()) for text in texts]


@given(st.text("aéệǖЙёї한국がぎπΐোক़ ", max_size=20))
def test_decomposed_text_folds_the_same(text):
    assert fold([unicodedata.normalize("NFD", text)]) == fold([text])


@given(ANY_TEXT)
def test_a_word_cut_from_its_text_is_the_same_word(text):
    words = words_in([text])
    pieces = fold(text[start:end] for start, end in word_spans(scan([text])).tolist())
    for number, piece in zip(words.numbers, pieces, strict=True):
        assert words.folded[number] in piece


@given(st.lists(ANY_TEXT, max_size=4))
def test_texts_in_one_scan_do_not_affect_each_other(texts):
    assert fold(texts) == [fold([text])[0] for text in texts]


def test_the_widest_expansions_fit():
    assert fold(["ﬃ字" * 5000]) == [" ".join(["ffi 字"] * 5000)]


def test_numbering_survives_growth_and_batches():
    texts = [" ".join(f"w{(row * 997 + n) % 70_000}" for n in range(900)) for row in range(200)]
    words = words_in(texts)
    assert len(list(scan_batches(texts))) > 1
    assert len(set(words.spelt)) == len(words.spelt)
    assert np.array(words.spelt)[words.numbers].tolist() == " ".join(texts).split()


def test_only_strings_are_scanned():
    with pytest.raises(TypeError, match="not bytes"):
        scan(["fine", b"bytes"])


@pytest.mark.parametrize(("name", "features"), [("generic", ""), ("haswell", "+avx2,+bmi2")])
def test_the_scan_is_the_same_on_older_processors(name, features, tmp_path):
    if not set(features.split(",")) <= {"", *get_host_cpu_features().flatten().split(",")}:
        pytest.skip("this processor can't run that one's code")
    text = (
        "Où?!  Die Straße,   北京 — ｆｕｌｌ width;\U000e0101 and ... plain words that go on and on"
        "我们在北京用Python写程序，已经有十年了。ภาษาไทย abc東京"
    )
    program = f"from trigram_index.text.words import *; print(ascii(text_words({text!a})))"
    older = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": tmp_path}
    line = [sys.executable, "-c", program]
    printed = subprocess.check_output(line, env=os.environ | older, text=True)
    assert printed.strip() == ascii(text_words(text))

"""The shipped dictionary, and glosses from it. The texts are model-written."""

import pytest

import trigram_index as ti
from trigram_index.embeddings.encoder import LANGUAGES
from trigram_index.translation.dictionary import PATH, coverage, table, translate


def test_the_file_is_small_and_has_every_language_that_the_encoder_knows():
    assert PATH.stat().st_size <= 15_000_000
    for language in LANGUAGES.split():
        assert coverage(language) > 0.2 and translate("water", "en", language), language
    assert table("tlh") is None and coverage("tlh") == 0


@pytest.mark.parametrize(
    ("text", "source", "target", "expected"),
    [
        ("children", "en", "de", "kind"),
        ("river", "en", "de", "fluss"),
        ("Pässe", "de", "en", "pass"),
        ("изменения климата", "ru", "de", "klimawandel"),
        ("護照", "zh", "en", "passport"),
        ("护照", "zh", "en", "passport"),
        ("школа", "sr", "en", "school"),
        ("road", "en", "el", "δρόμος"),
        ("المدرسة", "ar", "en", "school"),
        ("Drucker", "de", "en", "printer"),
        ("operating system", "en", "fr", "système d'exploitation"),
        ("mã", "vi", "en", "code"),
    ],
)
def test_a_word_has_its_usual_translation(text, source, target, expected):
    assert expected in translate(text, source, target, 2)


def glosses(text, **options):
    return {text[start:end]: meaning for start, end, meaning in ti.gloss(text, **options)}


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Der Impfstoffpreis und Xqzwvy", "de", {"Impfstoffpreis": "vaccine price"}),
        ("他的护照在学校", "zh", {"护照": "passport", "学校": "school"}),
        ("학교에는 경찰이", "ko", {"학교": "school", "경찰": "police"}),
        ("ラエストと学校", "ja", {"学校": "school"}),
        ("ตำรวจ", "th", {"ตำรวจ": "police"}),
        ("The school", "en", {}),
        ("", None, {}),
    ],
)
def test_only_content_words_that_are_known_have_a_gloss(text, language, expected):
    assert glosses(text, language=language) == expected


def test_each_passage_is_glossed_from_its_own_language():
    text = "Die Polizei sucht heute den alten Lehrer. Полиция ищет старого учителя сегодня."
    found = glosses(text, into="fr")
    assert found["Polizei"] == found["Полиция"] == "police"
    with pytest.raises(ti.TrigramError, match="lacks the language"):
        ti.gloss(text, into="tlh")

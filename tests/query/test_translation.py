"""Search across languages, with the real encoder. The texts are model-written."""

import pytest

import whoosh_trigram as wt
from support import build_index, found, hub_failure
from trigram_index.embeddings.encoder import Encoder
from trigram_index.embeddings.segmentation import words_in
from trigram_index.text.words import text_words

pytestmark = pytest.mark.skipif(bool(hub_failure()), reason="the hub did not give the model")

TEXTS = {
    "en": "The passport was stolen at the airport in 2019",
    "de": "Der Reisepass wurde 2019 am Flughafen gestohlen",
    "es": "El pasaporte está en el coche junto a la escuela",
    "ru": "Смирнов потерял паспорт возле школы",
    "zh": "他的护照在学校丢了",
    "vi": "Hộ chiếu của tôi bị mất ở trường học",
    "th": "นักเรียนไปโรงเรียนทุกวัน",
    "am": "አበበ ስሚርኖቭ ወደ ገበያ ሄደ",
    "fr": "Le mot de passe, ou password, protège le clavier de networkd et le réseau",
}
PASSPORTS = {"en", "de", "es", "ru", "zh", "vi"}


@pytest.fixture(scope="module")
def ix(tmp_path_factory):
    documents = {code: {"body": text, "language": code} for code, text in TEXTS.items()}
    return build_index(tmp_path_factory.mktemp("ix"), documents, cross_language=True)


def find(ix, text, **options):
    with ix.searcher() as searcher:
        return wt.find(searcher, text, **options)


def ids(result):
    return [hit["id"] for hit in result["hits"]]


def test_the_encoder_agrees_with_the_reference_implementation():
    """The figures are from `tokenizers` and `transformers`, in float32."""
    encoder, texts = Encoder.pretrained(), ["passport", "Где находится вокзал?"]
    assert encoder.tokenizer.split(texts).lists() == [[452, 10033], [105267, 46627, 192771, 32]]
    expected = [
        [0.26, 0.48, -0.14, -0.73, 0.81, 0.32, 0.56, 0.11],
        [0.31, -0.29, -0.02, -0.04, 0.27, 0.24, 0.0, -0.17],
    ]
    for vector, start in zip(encoder.encode(texts), expected, strict=True):
        assert vector[:8].tolist() == pytest.approx(start, abs=0.05)


@pytest.mark.parametrize("text", ["passport", "the passport", "паспорт", "护照", "hộ chiếu"])
def test_any_language_finds_all(ix, text):
    result = find(ix, text)
    assert set(ids(result)) == PASSPORTS and "relaxed" not in result
    assert result["facets"]["language"] == dict.fromkeys(sorted(PASSPORTS), 1)


def test_the_typed_word_comes_first_and_each_mark_says_what_it_stands_for(ix):
    result = find(ix, "passport")
    hits = {hit["id"]: hit for hit in result["hits"]}
    assert ids(result)[0] == "en" and "translated" not in hits["en"]
    assert hits["de"]["translated"] == {"Reisepass": "passport"}
    assert hits["zh"]["translated"] == {"护照": "passport"}
    assert result["translations"]["passport"]["vi"] == ["hộ chiếu"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"passport"', {"en"}),
        ("body:passport", {"en"}),
        ("passpor*", {"en"}),
        ("passport 2019", {"en", "de"}),
        ("passport -airport", PASSPORTS - {"en"}),
        ("passport school", {"es", "ru", "zh", "vi"}),
        ("students", {"th"}),
        ("Smirnov", {"ru", "am"}),
        ("xylophone", set()),
    ],
)
def test_what_is_translated(ix, text, expected):
    assert set(ids(find(ix, text))) == expected


def test_translations_can_be_refused(ix):
    assert ids(find(ix, "passport", cross_language=False)) == ["en"]
    result = find(ix, "passport", without=[("Passport", "Reisepass")])
    assert set(ids(result)) == PASSPORTS - {"de"} and "de" not in result["translations"]["passport"]


def test_a_parser_translates_only_when_it_is_asked_to(ix):
    assert set(found(ix, "passport")) == {"en"}
    with ix.searcher() as searcher:
        q = wt.QueryParser("body", ix, cross_language=True).parse("passport")
        hits = {hit["id"]: hit for hit in searcher.search(q, terms=True)}
        assert hits.keys() == PASSPORTS
        assert ">Reisepass</b>" in hits["de"].highlights("body")
        assert hits["de"].matched_terms() == [("body", b"reisepass")]


def test_an_identifier_is_no_translation(ix):
    assert find(ix, "network")["translations"]["network"]["fr"] == ["réseau"]


def test_a_typo_is_corrected_and_not_translated(ix):
    result = find(ix, "pasword")
    assert (result["relaxed"], result["translations"]) == ("spelling", {})


def test_a_question_in_one_language_finds_its_answer_in_another(ix):
    assert ids(find(ix, "Who lost his passport near the school, Smirnov?"))[0] == "ru"
    assert ids(find(ix, "学生每天去哪里？"))[0] == "th"


def test_thai_is_cut_as_the_scan_spells_it():
    assert "สำนักงาน" in words_in("th", "".join(text_words("สำนักงาน").spelt))


@pytest.mark.parametrize(
    ("text", "total", "whole"),
    [("passport stolen airport 2019", 2, 1), ("passport stolen airport", 1, None)],
)
def test_a_question_goes_on_to_partial_matches(ix, text, total, whole):
    result = find(ix, text, cross_language=False)
    assert (result["total"], result.get("whole"), ids(result)[0]) == (total, whole, "en")


def test_a_quote_that_nothing_matches_gives_way_only_in_a_question(ix):
    result = find(ix, 'Was the "passport lost" at an airport terminal in 2019?')
    assert ids(result)[0] == "en" and '"passport lost"' in result["notes"][0]
    assert find(ix, '"passport lost" airport')["total"] == 0

"""Search across languages. The texts are model-written."""

import pytest

import whoosh_trigram as wt
from support import build_index, found, simple_schema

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
        ("passport -airport", PASSPORTS - {"en", "de"}),
        ('passport -"airport"', PASSPORTS - {"en"}),
        ("passport -Flughafen", PASSPORTS - {"en", "de"}),
        ("passport school", {"es", "ru", "zh", "vi"}),
        ("students", {"th"}),
        ("Smirnov", {"ru", "am"}),
        ("xylophone", set()),
        ("Keybord", set()),  # It may be a name.
        ("passport ANDNOT airport", PASSPORTS - {"en", "de"}),
        ("stolen-passport", {"de"}),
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


def test_a_typo_is_corrected_and_then_translated(ix):
    result = find(ix, "pasport")  # It is also an Uzbek word.
    assert (result["relaxed"], result["suggestion"]) == ("spelling", "passport")
    assert set(ids(result)) == PASSPORTS and result["query_language"] == "en"
    assert ids(find(ix, "keybord")) == ["fr"]  # No document has the English word.


def test_a_question_in_one_language_finds_its_answer_in_another(ix):
    assert ids(find(ix, "Who lost his passport near the school, Smirnov?"))[0] == "ru"
    assert ids(find(ix, "学生每天去哪里？"))[0] == "th"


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


def index_of(folder, synonyms=(), cross_language=True, **texts):
    """Each id starts with its document's language."""
    documents = {name: {"body": text, "language": name[:2]} for name, text in texts.items()}
    return build_index(folder, documents, cross_language=cross_language, synonyms=synonyms)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("gift", "en"),
        ("Fraser", "en"),
        ("die Schule", "de"),
        ("Haus", "de"),
        ("школа", "ru"),
        ("学校の先生", "ja"),
        ("szkoła", "pl"),
        ("pasword", "en"),
    ],
)
def test_which_language_a_query_is_taken_for(ix, text, language):
    assert find(ix, text)["query_language"] == language


def test_any_index_translates_when_it_is_asked_to(tmp_path):
    ix = index_of(tmp_path, cross_language=False, de="Die Rechnung ist bezahlt")
    assert "translations" not in find(ix, "invoice") and not ids(find(ix, "invoice"))
    assert ids(find(ix, "invoice", cross_language=True)) == ["de"]


def test_only_a_search_box_translates_exclusions_and_only_strongly(tmp_path):
    ix = index_of(
        tmp_path,
        de1="Der Protest blieb friedlich, und die Rechnung kam später",
        de2="Die Polizei beendete den Protest",
        de3="Ein Protest gegen die Polizeireform",
    )
    result = find(ix, "protest -police")
    assert set(ids(result)) == {"de1", "de3"} and result["excluded"] == ["police"]
    assert result["translations"]["police"] == {"de": ["polizei"]}
    assert find(ix, "protest -police", without=[("police", "Polizei")])["total"] == 3
    assert find(ix, "protest -invoice")["total"] == 3  # Rechnung is mostly a bill or a sum.
    with ix.searcher() as searcher:
        strict = wt.QueryParser("body", ix, cross_language=True).parse("protest NOT police")
        assert len(searcher.search(strict)) == 3


def test_what_is_taken_off_does_not_come_back_as_a_compound(tmp_path):
    ix = index_of(
        tmp_path,
        de1="Sein Reisepass ist neu",
        de2="Die Reisepassnummer fehlt",
        de3="Der Klimawandel ist da",
    )
    assert set(ids(find(ix, "passport"))) == {"de1", "de2"}
    assert not ids(find(ix, "passport", without=[("passport", "reisepass")]))
    result = find(ix, "climate change", without=[("climate change", "klimawandel")])
    assert not ids(result)


def test_a_translation_in_deleted_documents_is_not_listed(tmp_path):
    ix = index_of(tmp_path, de1="Die Giraffe frisst im Krankenhaus", de2="Guten Tag", zh="医院很大")
    with ix.writer() as writer:
        writer.merge = False
        writer.delete_by_term("id", "de1")
        writer.delete_by_term("id", "zh")
    assert find(ix, "hospital")["translations"] == {}


def test_a_content_word_is_not_another_languages_stop_word(tmp_path):
    ix = index_of(tmp_path, de1="Das war ein schöner Tag", de2="Der Krieg ist aus")
    assert ids(find(ix, "war")) == ["de2"]


@pytest.mark.parametrize("text", ["die Welt", "Mann", "vers", "was fast", "Hand war kalt", "Reis"])
def test_the_setting_loses_no_hit_in_one_language(tmp_path, text):
    ix = index_of(
        tmp_path,
        de1="Die Welt ist fast rund, sagte der Mann",
        de2="Eine Versicherung für die Reise",
        de3="Seine Hand ist kalt, und er muss sterben",
    )
    assert set(ids(find(ix, text))) >= set(ids(find(ix, text, cross_language=False))) != set()


def test_a_compound_that_the_dictionary_lacks_is_translated_by_its_parts(tmp_path):
    ix = index_of(tmp_path, en1="The price of a vaccine", en2="The price of bread", de="Hallo")
    assert ids(find(ix, "Impfstoffpreis")) == ["en1"]


def test_a_term_is_found_in_its_inflected_forms(tmp_path):
    ix = index_of(tmp_path, ru="Мы боимся изменения климата")
    [hit] = find(ix, "climate change")["hits"]
    assert hit["translated"] == {"изменения": "climate change", "климата": "climate change"}


@pytest.mark.parametrize(
    ("text", "across", "expected"),
    [
        ("NHS", False, {"en1"}),
        ("lorries", False, set()),
        ("trucks", False, {"en2"}),
        ("colour", False, {"en3"}),
        ("cpp", False, {"en4"}),
        ("cpp information technology", False, {"en4"}),
        ("information technology", False, {"en4"}),
        ("service -NHS", False, set()),
        ("NHS", True, {"en1"}),
        ("bank", True, {"de2"}),
    ],
)
def test_synonyms(tmp_path, text, across, expected):
    lines = [
        "NHS, national health service",
        "truck, wagon",
        "colour => hue",
        "cpp, c++",
        "IT, information technology",
        "bank != Ufer",
        "bank, Sparkasse",
    ]
    ix = index_of(
        tmp_path,
        lines,
        en1="The National Health Service is old, and it is in c minor",
        en2="Two wagons of a strange colour",
        en3="A warm hue",
        en4="The IT staff write C++",
        de1="Am Ufer des Flusses",
        de2="Die Sparkasse ist zu",
    )
    result = find(ix, text, cross_language=across)
    assert (set() if result.get("relaxed") else set(ids(result))) == expected
    assert not found(ix, "NHS")  # The strict parser has none.


def test_a_hit_has_the_gloss_of_its_snippet(ix):
    [hit] = find(ix, "Reisepass", languages=["de"], gloss="en")["hits"]
    glosses = {hit["snippet"][start:end]: meaning for start, end, meaning in hit["gloss"]}
    assert glosses == {"Reisepass": "passport", "Flughafen": "airport", "gestohlen": "steal"}


def test_a_term_shows_the_language_of_words_that_english_has_too(ix):
    result = find(ix, "mot de passe")
    assert result["query_language"] == "fr" and ids(result) == ["fr"]


def test_an_unfinished_word_that_sounds_like_a_name_keeps_its_completions(tmp_path):
    documents = {
        "de": {"body": "Die Tastaturbelegung ist neu", "language": "de"},
        "ru": {"body": "Нас встретил Тастат", "language": "ru"},
    }
    ix = build_index(tmp_path, documents, cross_language=True)
    assert set(ids(find(ix, "tastat"))) == {"de", "ru"}


def test_an_absent_name_is_not_respelt_without_asking(tmp_path):
    documents = {"fr": {"body": "Tout va bien au bureau", "language": "fr"}}
    ix = build_index(tmp_path, documents, cross_language=True)
    result = find(ix, "Biden")
    assert (result["total"], result["suggestion"]) == (0, "bien")
    assert ids(find(ix, "Bureua")) == ["fr"]


def test_a_compound_that_has_only_a_translations_stem_is_no_match(tmp_path):
    ix = index_of(tmp_path, de1="Der Wettbewerbsdruck ist hoch", de2="Der Laserdrucker ist kaputt")
    assert ids(find(ix, "printer")) == ["de2"]


def test_a_name_that_is_there_has_no_other_spelling_in_its_script(tmp_path):
    ix = index_of(tmp_path, de1="Das hat Torvalds gesagt", de2="Das hat Torvaldz gesagt", en="Hi")
    assert ids(find(ix, "Torvalds")) == ["de1"]


def test_a_typo_with_a_capital_is_no_name(tmp_path):
    ix = index_of(tmp_path, en="The keyboard is broken", de="Die Tastatur ist kaputt")
    assert sorted(ids(find(ix, "Keybaord"))) == ["de", "en"]


def test_a_translation_is_taken_off_a_hyphenated_word(tmp_path):
    ix = index_of(tmp_path, fr="Envoyez-nous un courriel avec votre adresse")
    assert ids(find(ix, "e-mail")) == ["fr"]
    assert ids(find(ix, "e-mail", without=[("e-mail", "courriel")])) == []


def test_a_translated_query_prints_and_is_corrected_as_its_words_are(ix):
    parse = wt.QueryParser("body", ix, cross_language=True).parse
    q = parse("pasport")
    assert (str(q), q.all_terms()) == ("TRANSLATED(body:pasport)", {("body", "pasport")})
    assert [token.text for token in q.all_tokens()] == ["pasport"]
    assert str(q.replace("body", "pasport", "passport")) == str(parse("passport"))


def test_a_capital_lets_an_english_word_be_a_name(tmp_path):
    ix = index_of(tmp_path, ru="Вчера приехал Карпентер")
    assert (ids(find(ix, "Carpenter")), ids(find(ix, "carpenter"))) == (["ru"], [])


def test_a_stop_word_makes_no_compound(tmp_path):
    ix = index_of(tmp_path, de="Das Boot hat Gegenwind")
    assert "against wind" not in find(ix, "boat against wind")["translations"]


def test_a_document_shows_the_translations_in_all_its_texts(tmp_path):
    schema = simple_schema()
    schema.add("notes", wt.TaggedText(stored=True))
    texts = {"body": "Der Reisepass ist weg", "notes": "Am Flughafen", "language": "de"}
    with build_index(tmp_path, {"1": texts}, schema, cross_language=True).searcher() as searcher:
        shown = wt.show(searcher, "1", "passport airport")
    assert shown["translated"] == {"Reisepass": "passport", "Flughafen": "airport"}


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("自動車", "ja"),
        ("新幹線", "ja"),
        ("大使館", "ja"),
        ("出租车", "zh"),
        ("研究生", "zh"),
        ("不好意思", "zh"),
        ("弁護士", "ja"),
        ("地下鉄", "ja"),
    ],
)
def test_han_letters_are_in_the_language_that_has_them_as_one_word(tmp_path, text, language):
    ix = index_of(tmp_path, ja="これは本です", zh="这是一本书")
    assert find(ix, text)["query_language"] == language


def test_unspaced_letters_that_have_no_entry_may_be_a_name(tmp_path):
    ix = index_of(tmp_path, en1="Smirnov lost a passport", en2="A passport was found")
    assert ids(find(ix, "スミルノフのパスポート")) == ["en1"]

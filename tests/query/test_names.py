"""Names by spelling and by sound. The texts are model-written."""

import pytest

from support import build_index
from whoosh_trigram.query import names
from whoosh_trigram.query.view import view_of

TEXTS = {
    "en": "President Trump took the tram in Khabarovsk",
    "de": "Die Erben haben in Chabarowsk die Erde umgegraben, sagte Wu",
    "cs": "Novináři volali Trumpovi",
    "ru": "Трамвай в Хабаровске ждал Трампа, а в Канаде стоял трамплин",
    "ja": "トランプ氏はトランクを開けました",
    "ko": "트럼프는 트럭을 보았습니다",
    "zh": "美国总统特朗普周一会见了普通记者",
    "ar": "قال الوزير لترامب إن التراب كثير",
    "th": "ประธานาธิบดีทรัมป์พบนักข่าว",
    "el": "Ο Τραμπ πήρε το τραμ",
    "he": "טראמפ דיבר עם העיתונאים",
    "hi": "ट्रम्प ने ट्रेन देखी",
}
TRUMP = {
    "en": "trump", "cs": "trumpovi", "ru": "трампа", "ja": "トランプ", "ko": "트럼프",
    "zh": "特朗普", "ar": "لترامب", "el": "τραμπ", "he": "טראמפ", "hi": "ट्रम्प",
    "th": "ทรัมป",  # Its last mark is silent.
}  # fmt: skip


def index_of(folder, texts):
    return build_index(folder, {code: {"body": t, "language": code} for code, t in texts.items()})


@pytest.fixture(scope="module")
def ix(tmp_path_factory):
    return index_of(tmp_path_factory.mktemp("ix"), TEXTS)


def alikes(ix, name, languages=TEXTS):
    with ix.searcher() as searcher:
        found = list(names.sound_alikes(view_of(searcher), "body", name, languages))
    assert all(0.5 <= weight <= 1 for *_, weight in found)
    return {(language, spelt) for language, spelt, _ in found}


def test_a_name_is_found_in_every_script_and_its_look_alikes_are_not(ix):
    assert alikes(ix, "trump") == set(TRUMP.items())


@pytest.mark.parametrize("name", ["трамп", "トランプ", "트럼프", "特朗普", "ترامب", "ทรัมป์"])
def test_a_name_in_another_script_finds_the_latin_one(ix, name):
    assert alikes(ix, name, ["en"]) == {("en", "trump")}


@pytest.mark.parametrize(
    ("name", "language", "spelt"),
    [
        ("khabarovsk", "ru", "хабаровске"),
        ("khabarovsk", "de", "chabarowsk"),
        ("canada", "ru", "канаде"),
        ("трамп", "ja", "トランプ"),
        ("wu", "de", "wu"),
    ],
)
def test_spellings(ix, name, language, spelt):
    assert alikes(ix, name, [language]) == {(language, spelt)}


@pytest.mark.parametrize("name", ["erdogan", "truman", "trudeau", "эрдоган", "xqzt", "", "2020"])
def test_a_name_that_no_document_has_finds_nothing(ix, name):
    assert not alikes(ix, name)


def test_the_best_spelling_hides_far_worse_ones(tmp_path):
    ix = index_of(tmp_path, {"ru": "Хендерсон, Хендерсона и Андерсон"})
    assert alikes(ix, "henderson", ["ru"]) == {("ru", "хендерсон"), ("ru", "хендерсона")}


def test_each_of_several_forms_that_begin_alike_is_found(tmp_path):
    ix = index_of(tmp_path, {"cs": "Babiš, Babišova, Babišovi"})
    assert alikes(ix, "babiš") == {("cs", one) for one in ("babiš", "babišova", "babišovi")}


def test_deleted_documents_and_several_segments(tmp_path):
    ix = index_of(tmp_path, {code: TEXTS[code] for code in ("ru", "ja", "zh")})
    with ix.writer() as writer:
        writer.merge = False
        writer.delete_by_term("id", "ru")
        writer.delete_by_term("id", "ja")
        writer.add_document(id="more", body="默克尔访问北京", language="zh")
    assert alikes(ix, "trump") == {("zh", "特朗普")}
    assert alikes(ix, "merkel") == {("zh", "默克尔")}


def test_only_the_newest_letters_of_an_unspaced_script_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(names, "MOST_LETTERS", 7)
    texts = {"old": "特朗普访问北京", "new": "默克尔访问北京"}
    ix = build_index(tmp_path, {key: {"body": t, "language": "zh"} for key, t in texts.items()})
    assert (alikes(ix, "trump"), alikes(ix, "merkel")) == (set(), {("zh", "默克尔")})


def test_an_empty_index(tmp_path):
    assert not alikes(index_of(tmp_path, {}), "trump")


def test_the_best_spellings_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(names, "_MOST_SPELLINGS", 1)
    ix = index_of(tmp_path, {"cs": "Babiš, Babišova, Babišovi"})
    assert alikes(ix, "babiš") == {("cs", "babiš")}

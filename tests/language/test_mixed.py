"""Mixed documents: their main language, and their passages. The samples are model-written."""

import random

import pytest

import trigram_index as ti
from trigram_index.language.mixed import prose_of
from trigram_index.text.scan import scan

ENGLISH = "The supplier has told us that all deliveries will be delayed by two weeks."
PROSE = {
    "de": "Wir haben die Bestellung gestern abgeschickt. Leider ist noch nichts angekommen.",
    "es": "Ayer enviamos el pedido al almacén. Todavía no hemos recibido ninguna respuesta.",
    "fi": "Lähetimme tilauksen eilen varastolle. Emme ole vielä saaneet mitään vastausta.",
    "ru": "Вчера мы отправили заказ на склад. Ответа до сих пор нет, и никто не знает почему.",
    "ja": "昨日、倉庫に注文を送りました。まだ何の返事も届いていませんので、確認をお願いします。",
    "zh": "我们昨天已经把订单发给仓库了。到现在还没有收到任何回复，请帮忙确认一下。",
}
PASTED = {
    "quotation": f"> {ENGLISH}\n" * 8,
    "original message": f"-----Original Message-----\nFrom: Ann\n\n{ENGLISH * 8}",
    "headers": f"From: Ann <ann@example.org>\nSent: Monday\nSubject: Delay\n\n{ENGLISH * 8}",
    "log": "2024-05-17 10:32:07 ERROR could not connect to the server, trying again\n" * 200,
    "fence": f"```\n{ENGLISH * 8}\n```",
    "code": "if (user_name == null) { throw new Error('the name is missing'); }\n" * 12,
    "sql": "SELECT customer_name, order_date FROM orders WHERE order_status = 'pending';\n" * 6,
}


def passages(text, language, identifier=None):
    scanned = scan([text])
    offsets = [*scanned.word_offsets[: scanned.text_words[1]], len(text)]
    runs = (identifier or ti.TableIdentifier()).passages(scanned, [language])
    return [(text[offsets[first] : offsets[stop]].strip(), code) for first, stop, code in runs]


@pytest.mark.parametrize("language", PROSE)
def test_the_larger_part_gives_the_language(language):
    own = PROSE[language]
    texts = [f"{own} {own} {own} {ENGLISH} {ENGLISH}", f"{ENGLISH} " * 5 + f"{own} {own}"]
    identifier = ti.TableIdentifier()
    detections = identifier.detect_many(texts)
    assert [one.language for one in detections] == [language, "en"]
    assert identifier.detect_scanned(scan(texts)) == detections
    assert [identifier.detect(text) for text in texts] == detections
    assert [identifier.rank(text)[0].language for text in texts] == [language, "en"]


@pytest.mark.parametrize("kind", PASTED)
@pytest.mark.parametrize("language", PROSE)
def test_pasted_text_does_not_outvote_prose(language, kind):
    text = f"{PROSE[language]}\n\n{PASTED[kind]}"
    assert ti.detect(text).language == language
    assert ti.detect(text.replace("\n", "\r\n")).language == language
    assert ti.Tagger().tag(text).language == language


def test_a_quotation_alone_keeps_its_language():
    assert ti.detect("Ok\n" + f"> {PROSE['de']}\n" * 3).language == "de"


def test_a_mail_that_opens_with_its_own_headers_is_prose():
    text = f"From: Ann <ann@example.org>\nTo: Bo\nSubject: Bestellung\n\n{PROSE['de']}"
    assert prose_of(text).endswith(PROSE["de"])


@pytest.mark.parametrize("language", PROSE)
def test_one_foreign_sentence_in_a_long_text_is_a_passage(language):
    half = f"{PROSE[language]} " * 200
    assert passages(f"{half}{ENGLISH} {half}", language) == [(ENGLISH, "en")]
    assert passages(half, language) == []


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Das Meeting mit dem Sales Team wurde gecancelt. Bitte das Update downloaden."),
        ("en", "We met three people. Jean Pierre Dubois, Marie Claire Lefebvre. They were kind."),
        ("ru", "Мы купили Apple MacBook Pro Max в прошлом году."),
        ("nb", "Vi har sendt varene. Det er ikke noe problem for os at vente."),
    ],
)
def test_names_loans_and_neighbours_are_not_passages(language, text):
    assert passages(text, language) == []


def test_passages_keep_to_the_allowed_languages():
    text = f"{PROSE['de']} {ENGLISH}"
    assert passages(text, "de", ti.TableIdentifier(["de", "en"])) == [(ENGLISH, "en")]
    assert passages(text, "de", ti.TableIdentifier(["de"])) == []
    assert passages(text, "und") == []


def test_passages_ascend_and_stay_inside_their_texts():
    draw = random.Random(0)
    pieces = [*PROSE.values(), ENGLISH, "", "\n", "42", "\ud800", "½ ﷺ", "> a_b"]
    texts = [" ".join(draw.choices(pieces, k=draw.randrange(6))) for _ in range(200)]
    identifier = ti.TableIdentifier()
    scanned, languages = scan(texts), [one.language for one in identifier.detect_many(texts)]
    expected = [
        (first + start, stop + start, code)
        for text, language, start in zip(texts, languages, scanned.text_words[:-1], strict=True)
        for first, stop, code in identifier.passages(scan([text]), [language])
    ]
    assert identifier.passages(scanned, languages) == expected != []
    bounds = [bound for run in expected for bound in run[:2]]
    assert bounds == sorted(bounds)


def test_an_identifier_of_whole_texts_gives_no_passages():
    class German(ti.Identifier):
        def detect_texts(self, texts):
            return [("de", 1.0) for _ in texts]

    assert German().detect(ENGLISH).language == "de"
    assert passages(f"{PROSE['de']} {ENGLISH}", "de", German()) == []


@pytest.mark.parametrize("code", PROSE)
def test_a_very_long_text_has_the_language_of_its_prose(code):
    quoted = f"> {ENGLISH}\n" * 5000
    assert ti.detect(f"{PROSE[code]}\n{quoted}").language == code
    assert ti.detect(f"{quoted}{PROSE[code]}").language == code
    assert ti.detect(f"{PROSE[code]}\n" * 3000 + f"{ENGLISH}\n" * 1000).language == code


def test_a_quoted_reply_in_one_language_is_settled_in_the_kernel(monkeypatch):
    monkeypatch.setattr(ti.TableIdentifier, "_settled", None)
    text = "Danke, das passt mir gut.\n> Wollen wir uns morgen am Bahnhof treffen?"
    assert ti.detect(text).language == ti.detect_many([text])[0].language == "de"


@pytest.mark.parametrize("code", PROSE)
@pytest.mark.parametrize("shares", [(3, 2), (1, 3)])
def test_a_page_of_alternating_languages_has_the_larger_one(code, shares):
    text = (f"{PROSE[code]} " * shares[0] + f"{ENGLISH} " * shares[1]) * 7
    identifier, expected = ti.TableIdentifier(), code if shares[0] > shares[1] else "en"
    assert identifier.detect(text) == identifier.rank(text)[0] == (expected, 1.0)
    assert identifier.detect_scanned(scan([ENGLISH, text]))[1] == (expected, 1.0)


@pytest.mark.parametrize("line", ["a = b", "a_b", "go(1)", "os.path", "a::b", "stop; ", "{"])
def test_a_line_of_code_is_not_prose(line):
    prose = "Gut: Ja; (so) _ 1.5."
    assert prose_of(f"{prose}\n{line}") == f"{prose}\n"

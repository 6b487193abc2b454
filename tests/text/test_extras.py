import random

import numpy as np
import pytest
from whoosh import fields, index, query

import whoosh_trigram as wt
from support import build_index
from trigram_index.engine.lexicon import Lexicon
from trigram_index.features.bags import bags_of
from trigram_index.language.detector import default_identifier
from trigram_index.text.extras import END, KIND, START, extra_spans, extras_in
from trigram_index.text.positions import phrase_positions, word_positions
from trigram_index.text.scan import scan
from trigram_index.text.words import words_in
from whoosh_trigram.query.view import view_of
from whoosh_trigram.reclassification.bags import read_documents
from whoosh_trigram.schema import SPELLINGS_PREFIX


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("use C++, C# or ASP.NET", "sign:c++ sign:c# sign:.net"),
        ("a+b page#top example.net", ""),
        ("ok 👍🏽 ❤️ 🇩🇪", "sign:👍 sign:❤ sign:🇩🇪"),
        ("l'école qu'il L'Oréal O'Connor don't", "joined:loreal joined:oconnor joined:dont"),
        ("the U.S.A. today", "joined:usa"),
        ("mother-in-law", "joined:motherinlaw joined:motherin joined:inlaw"),
        ("pay DE00 1234 5678 0000 1111 22 now", "joined:de00123456780000111122"),
        ("call (030) 123-4567 at 12 30", "joined:0301234567"),
        ("wa-\r\n  ter Kü\xad\nche ta\u2010\nble", "joined:water joined:kuche joined:table"),
        ("wa-\n\nter", ""),
        ("maxRetryCount", "part:max part:maxretry part:retry part:retrycount part:count"),
        ("XMLParser URLs", "part:xml part:parser"),
        ("ثبت\u200cنام", "piece:ثبت piece:نام"),
        ("A dose of vitamin A. A note for IT and NASA", "caps:a caps:it"),
        ("WHO IS IT", ""),
        ("WHO", "caps:who"),
    ],
)
def test_extras(text, expected):
    assert [f"{one.kind}:{one.folded}" for one in extras_in(text)] == expected.split()


def test_a_batch_has_the_extras_of_its_texts():
    pieces = [*"aAB1-'.+# \n\xad\u200c½東🎉é\u0301", "IT", "Net", "1234", "word"]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(3000)]
    scanned, alone = scan(texts), []
    for text, base in zip(texts, scanned.text_characters, strict=False):
        spans = extra_spans(scan([text]))[:, [KIND, START, END]]
        assert all(0 <= start < end <= len(text) for _, start, end in spans)
        alone.append(spans + np.array([0, base, base]))
    assert extra_spans(scanned)[:, [KIND, START, END]].tolist() == np.vstack(alone).tolist()


@pytest.mark.parametrize(
    ("text", "indexed", "counted"),
    [
        ("护\r\n  照", [0, 1], [0, 2]),
        ("护\n\n照", [0, 2], [0, 2]),
        ("护。\n照", [0, 2], [0, 2]),
        ("cold wa-\nter tap", [0, 1, 1, 2], [0, 1, 2, 3]),
        ("Anne-\nMarie", [0, 1], [0, 1]),
    ],
)
def test_line_breaks_move_positions_only_for_phrases(text, indexed, counted):
    assert phrase_positions(scan([text])).tolist() == indexed
    assert word_positions(scan([text])).tolist() == counted


TEXTS = [
    "An e-mail to IT on C++ 🎉",
    "護\n照過期 リン\nゴ 護照",
    "🐛",
    "a wa-\nter tap",
]


def terms(ix):
    with ix.reader() as reader:
        name = SPELLINGS_PREFIX + "body"
        return {
            (reader.stored_fields(number)["id"], *term.decode().split("\0"))
            for term in reader.lexicon(name)
            for number in reader.postings(name, term).all_ids()
        }


@pytest.mark.parametrize("is_stored", [True, False])
def test_an_index_keeps_extras_through_stock_whooshs_merge(tmp_path, is_stored):
    schema = fields.Schema(id=fields.ID(stored=True), body=wt.TaggedText(stored=is_stored))
    documents = {str(n): {"body": text, "language": "en"} for n, text in enumerate(TEXTS)}
    before = terms(build_index(tmp_path, documents, schema))
    assert before >= {
        ("0", "email", "en/joined"),
        ("0", "it", "en/caps"),
        ("0", "c++", "en/sign"),
        ("1", "护\1護", "en"),
        ("2", "🐛", "en/sign"),
        ("3", "water", "en/joined"),
    }
    with index.open_dir(tmp_path).searcher() as searcher:
        assert [len(searcher.search(query.Term("body", one))) for one in "護护リ"] == [1, 1, 1]
    writer = index.open_dir(tmp_path).writer()
    writer.add_document(id="stock")
    writer.commit(optimize=True)
    wt.open_dir(tmp_path).writer().commit()
    assert terms(wt.open_dir(tmp_path)) == before


def test_the_job_reads_the_bags_that_a_scan_gives(tmp_path):
    def counts(bags):
        cells = bags.counts.todok().items()
        return {(row, bags.words[column]): count for (row, column), count in cells}

    with build_index(tmp_path, dict(zip("abcd", TEXTS, strict=True))).searcher() as searcher:
        (read,) = read_documents(view_of(searcher), 0, Lexicon.read, np.arange(len(TEXTS)), "en")
    assert counts(bags_of(read.words)) == counts(bags_of(words_in(TEXTS)))


def test_a_passage_has_its_own_language_unless_one_is_supplied(tmp_path, monkeypatch):
    def last_three(_, scanned, languages):
        return [(stop - 3, stop, "de") for stop in scanned.text_words[1:].tolist()]

    monkeypatch.setattr(type(default_identifier()), "passages", last_three)
    text = "Please read the letter that we have sent to you this morning: die E-Mail"
    found = terms(build_index(tmp_path, {"a": text, "b": {"body": text, "language": "en"}}))
    assert found >= {("a", "letter", "en"), ("a", "mail", "de"), ("a", "email", "de/joined")}
    assert {variant.partition("/")[0] for name, _, variant in found if name == "b"} == {"en"}

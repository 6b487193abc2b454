"""Dates, types, people and paths: from files, and in rules. The samples are model-written."""

import json
import os
import pickle
from datetime import datetime
from email.message import EmailMessage

import pytest
from whoosh import fields

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.fields import date_range, matches
from trigram_index.readers.metadata import mailboxes
from trigram_index.text.dates import mail_date, packed_date, parse_date


def read(path, content, **options):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (datetime(2020, 6, 15, 12).timestamp(),) * 2)
    messages = []
    documents = list(ti.read_documents(path, ti.ReadOptions(**options), on_error=messages.append))
    return documents, list(map(str, messages))


def days(documents):
    return [one.date and one.date.date().isoformat() for one in documents]


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-05", "2024/3/5", "20240305", "2024-03-05T23:30:00-08:00", "05.03.2024", "5.3.24",
        "2024-03-05 14:30:00 UTC", "5 March 2024", "March 5th, 2024", "05-Mar-24", "5 mars 2024",
        "Tue, 5 Mar 2024 14:30:00 +0100", "Tue Mar 05 14:30:00 +0000 2024", "5. März 2024",
        "Mar 5, 2024 at 2:30 PM", "martes, 5 de marzo de 2024", "5 марта 2024 г.", "2024年3月5日",
        "2024년 3월 5일", "2024. 03. 05.", "٥ مارس ٢٠٢٤", "45356", "45356.5", "1709640000",
        "1709640000000", "5 mars 2024 à 14h30", "'2024-03-05", "2024:03:05 14:30:00",
        "5 Mart 2024 Salı", "2024-03-05 2:30 PM", "March 5, 2024 (Tuesday)", "5.3.2024 14.30",
    ],
)  # fmt: skip
def test_dates_are_read_as_written(text):
    assert parse_date(text).date().isoformat() == "2024-03-05"


@pytest.mark.parametrize(
    "text",
    ["", "soon", "03/05/2024", "2024-02-30", "March 24", "2024 Q1", "0001-01-01", "17", "9" * 90,
     "5 listopada 2024", "12:30", "2024-03-05 25:61"],
)  # fmt: skip
def test_no_date_is_guessed(text):
    assert parse_date(text) is None


def test_times_keep_their_zones():
    assert parse_date("5 Mar 2024 12:05 am EST").isoformat() == "2024-03-05T00:05:00-05:00"
    assert packed_date("D:20240305143000-03'30'").isoformat() == "2024-03-05T14:30:00-03:30"
    assert mail_date("Sun, 5 Mar 100 14:30 +0100").isoformat() == "2000-03-05T14:30:00+01:00"


@pytest.mark.parametrize(
    ("heading", "cells", "options", "expected", "message"),
    [
        ("Date", ["05/03/2024", "25/03/2024"], {}, ["2024-03-05", "2024-03-25"], ""),
        ("date", ["3/25/24 9:00", "3/5/24 9:00"], {}, ["2024-03-25", "2024-03-05"], ""),
        ("Date (MM/DD/YYYY)", ["03/05/2024", ""], {}, ["2024-03-05", None], ""),
        ("date", ["05/03/2024"], {"date_order": "dmy"}, ["2024-03-05"], ""),
        ("when", ["2024-03-05"], {"date_column": "When"}, ["2024-03-05"], ""),
        ("when", ["2024-03-05"], {}, ["2020-06-15"], ""),
        ("date", ["05/03/2024", "1/1/2024"], {}, [None, "2024-01-01"], "day or the month first"),
        ("date", ["5/3/24", "25/3/24", "3/25/24"], {}, [None, *["2024-03-25"] * 2], "has both"),
        ("date", ["soon", "2024-03-05"], {}, [None, "2024-03-05"], "'soon'"),
    ],
)
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_a_column_of_dates(tmp_path, kind, heading, cells, options, expected, message):
    table = f"text,{heading}\n" + "".join(f"hello,{cell}\n" for cell in cells)
    lines = "\n".join(json.dumps({"text": "hello", heading: cell}) for cell in cells)
    documents, messages = read(tmp_path / f"a.{kind}", table if kind == "csv" else lines, **options)
    assert days(documents) == expected
    assert [message in one for one in messages] == [True] * bool(message)
    assert {(one.type, one.path) for one in documents} == {(kind, str(tmp_path / f"a.{kind}"))}


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a.HTM", '<meta name="DC.date" content="2024-03-05"><p>Hello', "html"),
        ("a.html", '<script>{"datePublished": "2024-03-05T10:00Z"}</script><p>Hello', "html"),
        ("a.markdown", "---\ndate: 2024-03-05\n---\nHello", "md"),
        ("1709.host", "From: a@b.org\nDate: 5 Mar 2024 23:59 -0800\n\nHello", "eml"),
        ("a.mbox", "From a\nReceived: by b; 5 Mar 2024 10:00 GMT\nTo: a@b.org\n\nHi", "eml"),
        (
            "a.rss",
            "<rss><channel><item><title>Hi</title><pubDate>Tue, 05 Mar 2024 23:00:00 -0800"
            "</pubDate></item></channel></rss>",
            "rss",
        ),
    ],
)
def test_a_file_states_its_date(tmp_path, name, content, kind):
    (document,), _ = read(tmp_path / name, content)
    assert (days([document]), document.type) == (["2024-03-05"], kind)
    assert document.stated_date == document.date


def test_the_modification_time_is_the_last_resort(tmp_path):
    (document,), _ = read(tmp_path / "README", "Hello")
    assert (days([document]), document.type, document.stated_date) == (["2020-06-15"], "txt", None)


def test_attachments_have_their_messages_people_and_date(tmp_path):
    inner, outer = EmailMessage(), EmailMessage()
    inner["From"], inner["Date"] = "old@example.net", "1 Jan 2019 10:00 +0000"
    inner.set_content("Earlier")
    outer["From"], outer["Date"] = '"Núñez, Ana" <ana@example.org>', "5 Mar 2024 10:00 +0100"
    outer["To"], outer["Cc"] = "bo@example.com", "Cy <cy@example.com>"
    outer.set_content("Hello")
    outer.add_attachment("<p>Form", subtype="html", filename="form.htm")
    outer.add_attachment(inner)
    documents, _ = read(tmp_path / "a.eml", outer.as_bytes())
    ana, both = "Núñez, Ana <ana@example.org>", ["bo@example.com", "Cy <cy@example.com>"]
    assert [(one.type, one.sender, list(one.recipients)) for one in documents] == [
        ("eml", ana, both), ("html", ana, both), ("eml", "old@example.net", []),
    ]  # fmt: skip
    assert days(documents) == ["2024-03-05", "2024-03-05", "2019-01-01"]


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("undisclosed-recipients:;", []),
        ("Team: a@x.org, B <b@x.org>;", ["a@x.org", "B <b@x.org>"]),
        ("a@x.org <a@x.org>,, <b@x.org", ["a@x.org", "b@x.org"]),
        ("ana at x.org (Ana Ruiz)", ["Ana Ruiz <ana@x.org>"]),
        ("Ana Ruiz; Bo Li", ["Ana Ruiz", "Bo Li"]),
        ("Ruiz, Ana", ["Ruiz, Ana"]),
        ("Ana Ruiz, Bo Li", ["Ana Ruiz", "Bo Li"]),
    ],
)
def test_lists_of_people(header, expected):
    assert mailboxes(header) == expected


def test_what_a_value_matches():
    ana = "Núñez, Ana <A.Nunez@mail.example.org>"
    for wanted in "ana", "Ana Nunez", "a.nunez@mail.example.org", "example.org", "@example.org":
        assert matches("from", wanted, ana)
    for wanted in "an", "Ana Ruiz", "ample.org", "org", "nunez@mail.example.org":
        assert not matches("from", wanted, ana)
    assert not matches("from", "bank.com", "bank.com <thief@bank.com.example.net>")
    assert not matches("folder", "box", "/mail/inbox")
    assert not matches("folder", "/inbox", "/mail/inbox")


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2024-12", "2024-12-01", "2025-01-01"),
        ("2024-02-29", "2024-02-29", "2024-03-01"),
        ("2023..2024", "2023-01-01", "2025-01-01"),
        ("{2022 TO 2024}", "2023-01-01", "2024-01-01"),
        (">2024", "2025-01-01", "9999-12-31"),
        ("[TO 2024]", "0001-01-01", "2025-01-01"),
    ],
)
def test_date_ranges(text, start, end):
    assert [side.date().isoformat() for side in date_range(text)] == [start, end]


LETTER = ti.Document(
    "1", "My passport is lost.", "Urgent visa question", date=datetime(2024, 3, 5), type="eml",
    sender="Ana Ruiz <ana@example.org>", recipients=["a@x.org", "desk@embassy.example"],
    path="/mail/In box/2024/1.eml",
)  # fmt: skip
HOLD = [
    "from:example.org", 'FROM:"ana ruiz" passport', "from:(bo OR ana)", "to:desk", "type:.EML",
    'folder:"in box"', "date:2024-03", "date:[2023 TO 2024-03] AND lost", "(date:>2023)",
    "title:urgen*", 'title:"visa question"', "title:(urgent NEAR/2 question)", "NOT title:passport",
    "from:*@example.org",
]  # fmt: skip
FAIL = ["from:desk", "to:ana", "type:pdf", "folder:1.eml", "date:<2024", "title:lost", "from:ana x"]


def test_rules_test_fields():
    rules = ti.Rules({rule: rule for rule in HOLD + FAIL})
    for copy in rules, ti.Rules.from_bytes(rules.to_bytes()), pickle.loads(pickle.dumps(rules)):
        tags = ti.Tagger(copy).tag_many(["Hello", LETTER] * 3)
        assert [list(one.rules) for one in tags] == [["NOT title:passport"], HOLD] * 3
    (test,) = ti.Tagger(rules).explain(LETTER, tags[1])["from:example.org"]
    assert (test.test, test.success) == ("from:example.org", True)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("from: ana", "needs a value"),
        ("date:March", "not a date"),
        ("date:2024..2023", "end before"),
        ("title:(from:ana)", "inside title:"),
        ("title:?", "rule 'r'.*no letters"),
        ("from:an*", "no star"),
        ("from:ana NEAR/2 visa", "NEAR joins"),
        ("label:visa", "the fields are"),
    ],
)
def test_bad_field_rules(rule, cause):
    with pytest.raises(ti.RuleError, match=cause):
        ti.Rules({"r": rule})


def test_tag_and_index_apply_the_same_rules_as_files_move(tmp_path):
    wanted = "from:example.org", "to:bo", "date:2024", "type:eml", "folder:new", "title:visa"
    rules, source = ti.Rules({rule: rule for rule in wanted}), tmp_path / "mail"
    (source / "new").mkdir(parents=True)
    letter = "From: ana@example.org\nTo: bo@x.org\nSubject: Visa\nDate: 5 Mar 2024 10:00\n\nHi"
    read(source / "new" / "a.eml", letter)
    read(source / "b.txt", "A visa")

    def check(*expected):
        wt.index_sources(tmp_path / "ix", source, rules=rules)
        tagged = {one.id: set(tags.rules) for one, tags in ti.Tagger(rules).tag_sources(source)}
        with wt.open_dir(tmp_path / "ix").searcher() as searcher:
            assert {row["id"]: set(row["categories"]) for row in wt.export(searcher)} == tagged
            for name in tagged:
                assert all(
                    tests[-1]["success"] for tests in wt.explain(searcher, name)["rules"].values()
                )
        assert sorted(tagged.values(), key=len) == list(expected)

    check(set(), set(wanted))
    (source / "new").rename(source / "old")
    os.utime(source / "b.txt", (datetime(2024, 6, 1).timestamp(),) * 2)
    check({"date:2024"}, set(wanted) - {"folder:new"})


def test_rules_read_the_fields_of_a_users_schema(tmp_path):
    columns = {"from": fields.ID(stored=True), "date": fields.DATETIME(stored=True)}
    schema = fields.Schema(title=wt.TaggedText(), body=wt.TaggedText(), **columns)
    ix = wt.create_in(tmp_path, schema, rules=ti.Rules({"r": "from:x.org date:2024 title:visa"}))
    with ix.writer() as writer:
        for sender in "a@x.org", "a@y.org":
            writer.add_document(title="Visa", body="Hi", date=LETTER.date, **{"from": sender})
    with ix.searcher() as searcher:
        assert [list(one["category"]) for one in searcher.all_stored_fields()] == [["r"], []]

"""Searching, filtering and sorting by date, type, people, folder, file name and kept columns."""

import csv
import io
import os
import shutil
from datetime import datetime
from email.message import EmailMessage

import pytest

import trigram_index as ti
import whoosh_trigram as wt
from support import ROOT, assert_refused, run, write_records
from whoosh_trigram.codec.metadata import PREFIX, TYPE
from whoosh_trigram.find.document_view import relatives


def mail(path, sender, to, date, text):
    message = EmailMessage()
    message["From"], message["To"], message["Date"], message["Subject"] = sender, to, date, "Note"
    message.set_content(text)
    path.write_bytes(message.as_bytes())


def dated(path, text, *date):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (datetime(*date).timestamp(),) * 2)


@pytest.fixture
def docs(tmp_path):
    docs = tmp_path / "docs"
    dated(docs / "work/2023/AnnualReport_2023.txt", "The house was sold.", 2023, 6, 1, 12)
    dated(docs / "work/plan.md", "The houses need a housing plan.", 2024, 4, 2, 12)
    dated(docs / "work-old/page.htm", "<p>A house by the sea.</p>", 1969, 1, 1, 12)
    (docs / "mail").mkdir()
    ana, bo = "Ana Ruiz <ana@mail.example.org>", "Bo <bo@other.test>"
    mail(docs / "mail/ask.eml", ana, f"{bo}, cy@other.test", "5 Mar 2024 23:00 +0900", "House?")
    mail(docs / "mail/reply.eml", bo, ana, "5 Mar 2024 10:00 -0800", "Yes, the house.")
    mail(docs / "mail/late.eml", "A. <ANA@mail.example.org>", bo, "9 Mar 2024 10:00 +0000", "Hotel")
    wt.index_sources(tmp_path / "ix", [docs])
    return docs


def find(docs, text="", **options):
    with wt.open_dir(docs.parent / "ix").searcher() as searcher:
        return wt.find(searcher, text, **options)


def names(docs, text="", **options):
    hits = find(docs, text, **options)["hits"]
    return [os.path.basename(hit["id"]).partition(".")[0] for hit in hits]


def test_queries_on_fields(docs):
    for text, expected in {
        "date:2024-03": "ask late reply",
        "date:2024-03-05": "ask reply",
        "date:[2023 TO 2024-03-05] house": "AnnualReport_2023 ask reply",
        "date:{2023 TO]": "ask late plan reply",
        "date:>2024-03": "plan",
        "date:..1970": "page",
        "date:2023 2023": "AnnualReport_2023",
        "Type:md": "plan",
        "type:htm": "page",
        "type:(md OR txt)": "AnnualReport_2023 plan",
        "house -type:eml -folder:work": "page",
        "folder:work/2023": "AnnualReport_2023",
        'from:"ruiz ana"': "ask",
        "from:example.org": "ask late",
        "from:*@other.test": "reply",
        "to:cy@other.test OR to:ana": "ask reply",
        "annual report": "AnnualReport_2023",
        "annual sold": "AnnualReport_2023",
        "AnnualReport_2023.txt": "AnnualReport_2023",
        "file:reply.eml": "reply",
        "file:*.md": "plan",
        "eml": "",
    }.items():
        assert sorted(names(docs, text)) == expected.split(), text
        assert "relaxed" not in find(docs, text), text
    assert_refused(run("search", "date:2024-13", "--index", docs.parent / "ix"), "no such date")


def test_dates_sort_by_the_instant_and_show_as_written(docs):
    order = ["page", "AnnualReport_2023", "ask", "reply", "late", "plan"]
    assert names(docs, sort="oldest") == order
    assert names(docs, sort="newest", limit=2, offset=1) == ["late", "reply"]
    [hit] = find(docs, "from:bo")["hits"]
    assert (hit["date"], hit["type"]) == ("2024-03-05T10:00:00-08:00", "eml")
    assert hit["to"] == ["Ana Ruiz <ana@mail.example.org>"]


def test_every_facet_value_gives_its_count(docs):
    def follow(filters, depth):
        for name, counts in find(docs, filters=filters)["facets"].items():
            for value, count in counts.items():
                chosen = filters | {name: [*filters.get(name, []), value]}
                assert find(docs, filters=chosen, limit=0)["total"] == count, chosen
                if depth:
                    follow(chosen, depth - 1)

    follow({}, 1)
    facets = find(docs)["facets"]
    assert facets["from"] == {"ana@mail.example.org": 2, "bo@other.test": 1}
    assert facets["date"] == {"1969": 1, "2023": 1, "2024": 4}
    assert list(facets["folder"]) == [(docs / x).as_posix() for x in ("mail", "work", "work-old")]
    assert find(docs, "date:>2022")["facets"]["date"] == {"2023-06": 1, "2024-03": 3, "2024-04": 1}
    assert find(docs, "type:eml")["facets"]["date"] == {"2024-03-05": 2, "2024-03-09": 1}


def test_a_touched_file_is_unchanged_but_has_its_new_date(docs):
    os.utime(docs / "work/plan.md", (datetime(2020, 5, 5).timestamp(),) * 2)
    summary = wt.index_sources(docs.parent / "ix", [docs])
    assert (summary.unchanged, summary.updated) == (6, 0)
    assert names(docs, "date:2020") == ["plan"]


def test_rules_on_fields_follow_a_move(docs):
    rules = ti.Rules({"ana": "from:example.org", "old": "folder:work-old"})
    wt.index_sources(docs.parent / "ix", [docs], rules=rules)
    assert find(docs)["facets"]["category"] == {"ana": 2, "old": 1}
    (docs / "work/plan.md").rename(docs / "work-old/plan.md")
    assert wt.index_sources(docs.parent / "ix", [docs]).moved == 1
    assert sorted(names(docs, "category:old")) == ["page", "plan"]


def test_kept_columns(tmp_path):
    first = {"date": "2024-03-05", "type": "Invoice", "Sent by": "=Zoë Day", "size": 9}
    second = {"date": "2023-01-02", "type": "Letter", "Sent by": "Day", "size": 10}
    source = write_records(
        tmp_path / "r.jsonl",
        {"id": "a", "text": "house", "title": "One", **first},
        {"id": "b", "text": "house", "title": "Two", **second},
    )
    wt.index_sources(tmp_path / "ix", [source], keep_columns=[*first, "title"])
    for text in (
        "date:2024",
        "column_date:2024-03-05",
        "type:invoice",
        "sent_by:zoe",
        "size:[2 TO 9]",
    ):
        assert names(source, text) == ["a"], text
    assert find(source)["facets"]["Sent_by"] == {"=Zoë Day": 1, "Day": 1}
    assert names(source, filters={"Sent_by": ["Day"]}) == ["b"]
    for command in ["search", "house"], ["export"]:
        out = run(*command, "--csv", "--index", tmp_path / "ix").out
        row = next(csv.DictReader(io.StringIO(out.lstrip("\ufeff"))))
        assert (row["title"], row["column_title"], row["Sent_by"]) == ("One", "One", "'=Zoë Day")
        assert row["column_date"] == "'2024-03-05"


def test_a_hit_in_a_pdf_has_its_page(docs):
    with wt.open_dir(docs.parent / "ix").writer() as writer:
        writer.add_document(id="p", body="Cover\f\fA visa\fEnd", **{TYPE: "pdf"})
    assert find(docs, "visa")["hits"][0]["page"] == 3
    assert "page" not in find(docs, "house")["hits"][0]


def test_completion(docs):
    with wt.open_dir(docs.parent / "ix").searcher() as searcher:
        assert wt.complete(searcher, "old Hou") == ["old house", "old houses", "old housing"]
        assert wt.complete(searcher, "hou", 1) == ["house"]
        assert wt.complete(searcher, "hou ") == wt.complete(searcher, "from:hou") == []
    (docs / "mail/late.eml").unlink()
    wt.index_sources(docs.parent / "ix", [docs])
    with wt.open_dir(docs.parent / "ix").searcher() as searcher:
        assert wt.complete(searcher, "hot") == []


def test_an_index_of_format_1_gains_the_fields_and_keeps_its_categories(tmp_path):
    shutil.copytree(ROOT / "tests/formats/1/files-index/index", tmp_path / "ix")

    def exported():
        with wt.open_dir(tmp_path / "ix").searcher() as searcher:
            return {one["id"]: one for one in wt.export(searcher)}

    before = exported()
    wt.index_sources(tmp_path / "ix", [])
    after = exported()
    assert {id: {name: after[id][name] for name in before[id]} for id in after} == before
    assert sum(find(tmp_path / "ix")["facets"]["type"].values()) > 0


def test_the_commonest_person_is_completed_first(docs):
    with wt.open_dir(docs.parent / "ix").searcher() as searcher:
        assert wt.complete(searcher, "to:other") == ["to:bo@other.test", "to:cy@other.test"]


def test_an_attachment_and_its_message_lead_to_each_other(tmp_path):
    message = EmailMessage()
    message["From"], message["Subject"] = "ana@example.org", "Note"
    message.set_content("See the file.")
    message.add_attachment("A canoe is for sale.", filename="offer.txt")
    (tmp_path / "note.eml").write_bytes(message.as_bytes())
    wt.index_sources(tmp_path / "ix", [tmp_path / "note.eml"])
    with wt.open_dir(tmp_path / "ix").searcher() as searcher:
        [attached] = relatives(searcher, str(tmp_path / "note.eml"))["attachments"]
        [outer] = relatives(searcher, attached["id"])["message"]
        assert outer["id"] == str(tmp_path / "note.eml")
        assert relatives(searcher, "absent") == {}


@pytest.mark.parametrize(
    ("options", "ids"),
    [({"text": 'grade:"++"'}, ["++"]), ({"filters": {"grade": "2..4"}}, ["2", "4"])],
)
def test_a_kept_column_of_signs_and_numbers(tmp_path, options, ids):
    rows = ({"id": one, "text": "A review", "grade": one} for one in ("++", "+", "2", "4", "5"))
    wt.index_sources(
        tmp_path / "ix", write_records(tmp_path / "r.jsonl", *rows), keep_columns=["grade"]
    )
    assert names(tmp_path / "r.jsonl", **options) == ids


def test_the_root_is_no_branch_of_itself(docs):
    with wt.open_dir(docs.parent / "ix").writer() as writer:
        writer.add_document(id="/top.txt", body="A house", **{PREFIX + "folder": "/"})
    assert find(docs)["facets"]["folder"] == {str(docs): 6}

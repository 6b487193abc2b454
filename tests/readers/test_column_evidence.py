"""Columns of dates and languages whose own cells decide how they are read."""

import pytest

import trigram_index as ti


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_text(content, encoding="utf-8")
    errors = []
    documents = ti.read_documents(
        tmp_path / name, ti.ReadOptions(**options), on_error=errors.append
    )
    return list(documents), " ".join(map(str, errors))


@pytest.mark.parametrize(
    "cells, order, dates, message",
    [
        ("202403051430", None, "2024-03-05T14:30", ""),
        ("3.5.2024|3.25.2024", None, "2024-03-05|2024-03-25", ""),
        ("3.5.2024|4.6.2024", None, "2024-05-03|2024-06-04", ""),
        ("24/03/25|24/12/31", "ymd", "2024-03-25|2024-12-31", ""),
        ("01/02/03|99/12/31", None, "2001-02-03|1999-12-31", ""),
        ("25/03/24|05/03/24", None, "2024-03-25|2024-03-05", ""),
        ("24/03/25|24/12/31", None, "None|None", "--date-order dmy or ymd"),
        ("2024/3/5 下午2:30:00|2024/3/5 上午12:10", None, "2024-03-05T14:30|2024-03-05T00:10", ""),
        ("2024. 3. 5 오후 2:30:00", None, "2024-03-05T14:30", ""),
        ("29/2/2567|2567-03-25", None, "2024-02-29|2024-03-25", ""),
        ("tháng 8 năm 2018|มกราคม ค.ศ. 2020", None, "2018-08|2020-01", ""),
        ("9999-12-31", None, "None", "no date"),
    ],
)
def test_dates(tmp_path, monkeypatch, cells, order, dates, message):
    monkeypatch.setattr("trigram_index.readers.metadata._THIS_YEAR", 2025)
    rows = "".join(f"{cell},x\n" for cell in cells.split("|"))
    documents, said = read(tmp_path, f"date,text\n{rows}", date_order=order)
    for document, date in zip(documents, dates.split("|"), strict=True):
        assert str(document.date).replace(" ", "T").startswith(date)
    assert message in said if message else not said


@pytest.mark.parametrize(
    "markup",
    [
        '<article><header><time itemprop="datePublished" datetime="2020-01-27"></time></header>',
        '<meta property="dcterms:created" content="2020-01-27">',
        '<script type="application/ld+json">{"dateCreated": "2020-01-27"}</script>',
    ],
)
def test_a_page_is_dated(tmp_path, markup):
    [document], _ = read(tmp_path, f"<html>{markup}<p>Open on Friday.</p>", "page.html")
    assert str(document.date).startswith("2020-01-27")


SITES = """text,language,date
Wir haben das Hotel wegen der ruhigen Lage gewählt,at,2024-01-01
The food was great and the staff were friendly,com,2024-01-02
Maten var god och personalen mycket trevlig,se,2024-01-03
Jídlo bylo výborné a obsluha velmi příjemná,cz,2024-01-04
"""


def test_a_language_column_of_something_else_gives_way_to_detection(tmp_path):
    documents, said = read(tmp_path, SITES)
    assert [(one.language, one.date.day) for one in documents] == [(None, n) for n in (1, 2, 3, 4)]
    assert said.count("--ignore-column") == 1


def test_a_named_language_column_is_believed(tmp_path):
    documents, _ = read(tmp_path, SITES, language_column="language")
    assert "se" in [one.language for one in documents]


def test_a_column_of_one_language_that_we_lack_is_believed(tmp_path):
    documents, said = read(
        tmp_path, "text,language\n" + "The food was great and the staff were kind,jam\n" * 4
    )
    assert {one.language for one in documents} == {"jam"} and not said

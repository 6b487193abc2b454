"""`tag --output` gives the user's table back, and a workbook's rows can be records."""

import csv
import re
import zipfile
from datetime import date
from pathlib import Path

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook, SheetVisibleEnum

import trigram_index as ti
from office_files import label, open_document, record, xls
from support import assert_refused, run
from trigram_index.readers.formats.workbook import Sheet, sheets_of
from trigram_index.readers.whole_tables import Table

VISA, MUSIC = "I need a tourist visa for the holiday", "Das Orchester gibt heute Abend ein Konzert"
ROWS = [
    ["Reviews of May"],
    ["Nr", "Review", "Note"],
    ["007", VISA, "=1+1"],
    [],
    ["007", f"{MUSIC}\nim Saal", " -5"],
    ["009", "", "+49 170"],
]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    model.save("m")
    with open("in.csv", "w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(ROWS)


def tag(source, output, *more):
    options = "--text-column", "review", "--model", "m", "--min-category-confidence", 0
    return run("tag", source, "--output", output, *options, *more)


def read_csv(name, delimiter=";"):
    with open(name, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, delimiter=delimiter))


def test_every_row_and_cell_comes_back(model):
    for _ in range(2):  # It may write over its own output.
        done = tag("in.csv", "out.csv")
        assert done.status == 0 and done.err.count("--encoder") == 1
    title, header, first, blank, second, empty = read_csv("out.csv")
    assert (title, blank) == (ROWS[0], [])
    assert header == [*ROWS[1], "language", "category", "category_confidence", "runner_up"]
    assert first[:5] == ["007", VISA, "'=1+1", "en", model.classify(VISA)]
    assert 0 < float(first[5]) <= 1 and first[6] in set(model.categories) - {first[4]}
    assert second[:4] == [*ROWS[4], "de"]
    assert empty == ["009", "", "'+49 170", "", "", "", ""]


@pytest.mark.parametrize("supplied", ["", "visa"])
def test_the_model_scores_each_row_once(model, monkeypatch, supplied):
    scored, score = [], type(model).score_documents

    def counting(self, documents):
        scored.extend(documents.languages)
        return score(self, documents)

    monkeypatch.setattr(type(model), "score_documents", counting)
    rows = [f"{VISA} {n};\n{MUSIC} {n};\n{MUSIC} am {n};{supplied}\n" for n in range(25)]
    Path("many.csv").write_text("review;category\n" + "".join(rows))
    assert tag("many.csv", "out.csv").status == 0
    assert sorted(scored) == ["de"] * 50 + ["en"] * 25


def test_a_workbook_keeps_its_sheets_and_its_kinds_of_cell():
    rows = [["Review", "Day", "Nr", "category"], [VISA, date(2024, 3, 5), "007", "mine"]]
    Path("in.xlsx").write_bytes(
        Table([Sheet("A", rows), Sheet("B", [["=x", 1.5]])]).to_bytes("xlsx")
    )
    assert_refused(tag("in.xlsx", "out.csv"), "several sheets")
    assert tag("in.xlsx", "out.xlsx").status == 0
    tagged, other = sheets_of(Path("out.xlsx").read_bytes())
    assert other == ("B", [["=x", 1.5]])
    assert tagged.rows[0][4:6] == ["tagged_language", "tagged_category"]
    assert tagged.rows[1][:6] == [*rows[1], "en", "mine"]


def test_a_row_that_cannot_be_tagged_stays():
    Path("in.jsonl").write_text(f'{{"review": "{VISA}", "n": 7}}\nnot JSON\n')
    tag("in.jsonl", "out.csv")
    assert [row[:4] for row in read_csv("out.csv", ",")[1:]] == [
        [VISA, "7", "", "en"],
        ["", "", "not JSON", ""],
    ]
    Path("wide.csv").write_text(f"review,n\n{VISA},1\none,two,three\n")
    assert tag("wide.csv", "out.csv").status == 3
    assert read_csv("out.csv", ",")[2] == ["one", "two", "three", "", "", "", ""]


@pytest.mark.parametrize(
    ("output", "cause"), [("in.csv", "is an input"), ("m", "exists"), ("out.pdf", ".xlsx")]
)
def test_a_bad_output_is_refused(output, cause):
    assert_refused(tag("in.csv", output), cause)


def test_a_workbook_gives_records_only_if_it_has_the_named_column():
    Path("in.xlsx").write_bytes(Table([Sheet("A", ROWS)]).to_bytes("xlsx"))
    read = list(ti.read_documents("in.xlsx", ti.ReadOptions(text_column="review")))
    assert [one.text for one in read] == [VISA, ROWS[4][1], ""]
    for options in ti.ReadOptions(), ti.ReadOptions(text_column="other"):
        assert len(list(ti.read_documents("in.xlsx", options))) == 1


def test_the_library_does_not_write_over_its_input(tmp_path):
    (table := tmp_path / "a.csv").write_text("text\nHello there\n")
    with pytest.raises(ti.TrigramError, match="that is the input"):
        ti.tag_table(table, table)


def test_a_stray_cell_does_not_fill_the_grid():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B1", ["Review", VISA])
        sheet.write("Z2001", "stray")
    assert tag("in.xlsx", "out.csv").status == 0
    _, first, *between, last = read_csv("out.csv", ",")
    assert (first[1], first[26], last[25], between) == (VISA, "en", "stray", [[]] * 1998)


# The second column and the second row are hidden, and so are all the unused columns.
PARTLY_HIDDEN = [["Review", "Pay", "Nr"], [MUSIC, "secret", "1"], [VISA, "secret", "2"]]


def hiding_xlsx():
    with xlsxwriter.Workbook("in.xlsx") as book:
        hidden, sheet, buried = map(book.add_worksheet, ["Hidden", "A", "Buried"])
        for number, row in enumerate(PARTLY_HIDDEN):
            sheet.write_row(number, 0, row)
        for columns in "B:B", "D:XFD":
            sheet.set_column(columns, options={"hidden": True})
        sheet.set_row(1, options={"hidden": True})
        sheet.activate()
        hidden.write_column(0, 0, ["Review", "secret"])
        hidden.hide()
        buried.very_hidden()
    return "in.xlsx"


def hiding_xls():
    columns = (record(0x7D, "6H", *span, 0, 0, 1, 0) for span in [(1, 1), (3, 255)])
    cells = (label(r, c, one) for r, row in enumerate(PARTLY_HIDDEN) for c, one in enumerate(row))
    Path("in.xls").write_bytes(xls(*columns, record(0x208, "H10xI", 1, 0x20), *cells))
    return "in.xls"


def hiding_ods():
    hide, repeat = 'table:visibility="collapse"', 'table:number-columns-repeated="999"'
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(f"<table:table-column {one}/>" for one in ["", hide, "", f"{hide} {repeat}"])
    for row, shown in zip(PARTLY_HIDDEN, ["", 'table:visibility="filter"', ""], strict=True):
        body += f"<table:table-row {shown}>{''.join(map(cell.format, row))}</table:table-row>"
    sheet = f'<table:table table:name="A">{body}</table:table>'
    Path("in.ods").write_bytes(open_document("spreadsheet", sheet))
    return "in.ods"


@pytest.mark.parametrize("hiding", [hiding_xlsx, hiding_xls, hiding_ods])
def test_what_was_hidden_is_left_out_of_a_csv(hiding):
    done = tag(hiding(), "out.csv")
    assert "1 hidden row" in done.err and "1 hidden column" in done.err
    assert ("1 hidden sheet" in done.err) == (hiding is hiding_xlsx)
    assert done.out.startswith("1 rows tagged")
    rows = [row[:3] for row in read_csv("out.csv", ",")]
    assert rows == [["Review", "Nr", "language"], [VISA, "2", "en"]]


def test_what_was_hidden_stays_hidden_in_a_workbook():
    assert tag(hiding_xlsx(), "out.xlsx").status == 0
    states = [one.visible for one in CalamineWorkbook.from_path("out.xlsx").sheets_metadata]
    assert states == [
        SheetVisibleEnum.Hidden,
        SheetVisibleEnum.Visible,
        SheetVisibleEnum.VeryHidden,
    ]
    sheet = zipfile.Path("out.xlsx", "xl/worksheets/sheet2.xml").read_text()
    hidden = re.findall(r'<(col min="\d+" max="\d+"|row r="\d+")[^>]* hidden="1"', sheet)
    assert hidden == ['col min="2" max="2"', 'row r="2"']
    assert sheets_of(Path("out.xlsx").read_bytes())[1].rows[1][:4] == [*PARTLY_HIDDEN[1], "de"]


def test_a_file_named_xlsb_gets_a_warning_on_hidden_cells():
    assert "rows and columns are shown" in tag(Path(hiding_xlsx()).rename("in.xlsb"), "o.xlsx").err


def test_an_error_value_comes_back_and_is_no_text_or_category():
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Review", "category"])
        sheet.write(1, 0, VISA)
        sheet.write_formula(1, 1, "=NA()", None, "#N/A")
        sheet.write_formula(2, 0, "=1/0", None, "#DIV/0!")
    assert tag("in.xlsx", "out.csv").status == tag("in.xlsx", "out.xlsx").status == 0
    _, first, second = read_csv("out.csv", ",")
    assert first[1] == "#N/A" != first[3] and second == ["#DIV/0!", *[""] * 5]
    assert sheets_of(Path("out.xlsx").read_bytes())[0].rows[1][1].value == "#N/A"


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_a_lone_surrogate_becomes_the_replacement_character(output):
    Path("in.jsonl").write_text(f'{{"review": "{VISA} \\ud83d", "\\udc00": ["\\ud83d"]}}\n')
    assert tag("in.jsonl", output).status == 0
    header, row = Table.read(output, ti.ReadOptions(text_column="review")).sheets[0].rows
    assert [header[1], *row[:3]] == ["\ufffd", f"{VISA} \ufffd", '["\ufffd"]', "en"]

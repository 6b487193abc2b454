"""Office files, zip archives, and files that are no documents."""

import gzip
import io
import sys
import zipfile
from datetime import datetime
from email.message import EmailMessage
from pathlib import Path
from unittest.mock import Mock

import pytest
import python_calamine
import xlsxwriter

import trigram_index as ti
import whoosh_trigram as wt
from files import word
from office_files import label, open_document, record, xls, zipped
from support import run
from trigram_index.base import decoding
from trigram_index.readers import sources, zip_limits
from trigram_index.readers.file import File
from trigram_index.readers.formats.workbook import sheets_of
from trigram_index.readers.kinds import read_file

RTF = rb"{\rtf1\ansi\ansicpg1252{\info{\creatim\yr2021\mo3\dy5}}Un caf\'e9 {\b cr}\u232?me\par}"
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def read(data, extension):
    return list(read_file(File("f", data, ti.ReadOptions()), extension))


@pytest.mark.parametrize("extension", ["odt", "doc", ""])
def test_open_document_text_under_any_name(extension):
    body = (
        "<text:h>Offer</text:h><text:p>un<text:span>bro</text:span>ken a*b<text:note>"
        "<text:note-body><text:p>footnote</text:p></text:note-body></text:note></text:p>"
        "<text:list><text:list-item><text:p>item</text:p></text:list-item></text:list>"
    )
    meta = "<meta><title>A title</title><creation-date>2019-04-02T10:00:00</creation-date></meta>"
    (document,) = read(open_document("text", body, meta), extension)
    assert document.text == "Offer\nunbroken a*b\nitem\nfootnote"
    assert (document.title, document.date) == ("A title", datetime(2019, 4, 2, 10))
    assert document.type == "odt"


def test_a_sheet_keeps_its_cells_apart_and_survives_damaged_properties():
    cells = "".join(
        f'<table:table-cell office:value-type="string"><text:p>{x}</text:p></table:table-cell>'
        for x in "ab"
    )
    body = f'<table:table table:name="A"><table:table-row>{cells}</table:table-row></table:table>'
    (document,) = read(open_document("spreadsheet", body, "<meta"), "")
    assert (document.text, document.type) == ("a\tb", "ods")


def test_a_workbooks_charts_headers_and_footers():
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet, chart = book.add_worksheet(), book.add_chart({"type": "pie"})
        sheet.write_row(0, 0, ["Fruit that was sold in May", 7])
        sheet.set_header('&L&"Arial,Bold"&12R&&D&C&KFF0000in&Bternal&R&P')
        sheet.set_footer("&CDraft")
        chart.add_series({"categories": "=Sheet1!$A$1:$A$1", "values": "=Sheet1!$B$1:$B$1"})
        chart.set_title({"name": "Peaches"})
        sheet.insert_chart(3, 3, chart)
    (document,) = read(data.getvalue(), "xlsx")
    assert document.text == "Fruit that was sold in May\t7\nR&D\ninternal\nDraft\nPeaches"
    assert [document.text[slice(*span)] for span in document.margins] == ["R&D\ninternal\nDraft"]


def slides(comments):
    office = "http://schemas.openxmlformats.org"
    spaces = (
        f'xmlns="{office}/presentationml/2006/main" xmlns:a="{office}/drawingml/2006/main" '
        f'xmlns:r="{office}/officeDocument/2006/relationships"'
    )

    def links(**targets):
        rows = "".join(
            f'<Relationship Id="{kind}" Target="/ppt/{name}.xml" '
            f'Type="{office}/officeDocument/2006/relationships/{kind}"/>'
            for kind, name in targets.items()
        )
        return f'<Relationships xmlns="{office}/package/2006/relationships">{rows}</Relationships>'

    def slide(**texts):
        shapes = "".join(
            f'<sp><nvSpPr><nvPr><ph type="{kind}"/></nvPr></nvSpPr>'
            f"<txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></txBody></sp>"
            for kind, text in texts.items()
        )
        return f"<sld {spaces}><cSld><spTree>{shapes}</spTree></cSld></sld>"

    listing = '<sldIdLst><sldId id="256" r:id="slide"/></sldIdLst>'
    return zipped(
        {
            "_rels/.rels": links(officeDocument="presentation"),
            "ppt/presentation.xml": f"<presentation {spaces}>{listing}</presentation>",
            "ppt/_rels/presentation.xml.rels": links(slide="s", slideMaster="m"),
            "ppt/s.xml": slide(body="Body", ftr="Footer", sldNum="1"),
            "ppt/_rels/s.xml.rels": links(comments="c", diagramData="d", notesSlide="n"),
            "ppt/n.xml": slide(hdr="Header", ftr="Footer"),
            "ppt/_rels/n.xml.rels": links(slide="s"),
            "ppt/m.xml": slide(body="Click to edit"),
            "ppt/d.xml": "<data><pt><t><p><r><t>Smart</t></r><r><t>Art</t></r></p></t></pt></data>",
            "ppt/c.xml": comments,
        }
    )


def test_a_slides_comments_diagrams_headers_and_footers():
    (document,) = read(slides("<cmLst><cm><text>Comment</text></cm></cmLst>"), "pptx")
    assert sorted(document.text.split()) == ["Body", "Comment", "Footer", "Header", "SmartArt"]


def test_a_damaged_part_costs_only_itself():
    document, error = read(slides("<cmLst"), "pptx")
    assert "SmartArt" in document.text and "ppt/c.xml is damaged" in str(error)


def test_open_documents_charts_headers_and_footers():
    parts = {
        "styles.xml": "<s><header><p>Top<tab/>right<page-number>1</page-number></p></header>"
        '<footer display="false"><p>Off</p></footer></s>',
        "Object 1/content.xml": "<c><chart><title><p>Peaches</p></title></chart></c>",
    }
    (document,) = read(open_document("text", "<text:p>Body</text:p>", parts=parts), "odt")
    assert document.text == "Body\nTop right\nPeaches"


def test_an_old_workbooks_charts_and_footers():
    footer, title = record(0x15, "HB", 7, 0, tail=b"&CDraft"), "Персик".encode("utf-16-le")
    data = xls(
        record(0x14), footer, label(0, 0, "cell"), record(0x100D, "HBB", 0, 6, 1, tail=title)
    )
    assert read(data, "xls")[0].text == "cell\nDraft\nПерсик"


def test_the_empty_rows_of_an_old_workbook_take_no_memory(monkeypatch):
    books, load = [], python_calamine.CalamineWorkbook.from_filelike
    spy = Mock(from_filelike=lambda file: books.append(load(file)) or books[-1])
    monkeypatch.setattr(python_calamine, "CalamineWorkbook", spy)
    data = xls(label(2, 1, "near"), label(65_535, 9, "far"))
    [sheet] = sheets_of(data)
    assert (sheet.rows[2][1], sheet.rows[65_535][9]) == ("near", "far")
    assert books[0].get_sheet_by_index(0, load_merged_cells=False).height == 2


@pytest.mark.parametrize("extension", ["rtf", "doc", ""])
@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf", b"\r\n"])
def test_rtf(start, extension):
    (document,) = read(start + RTF, extension)
    assert (document.text, document.date) == ("Un café crème", datetime(2021, 3, 5))


def test_a_misnamed_file_goes_to_its_own_reader():
    assert read(b"<html><p>a &amp; b", "xls")[0].text == "a & b"
    for extension in ("doc", "zip", ""):
        assert read(word(), extension)[0].text == read(word(), "docx")[0].text


@pytest.mark.parametrize("extension", ["docx", "xlsx", "pptx"])
def test_a_password_is_named_as_the_cause(extension):
    data = b"\xd0\xcf\x11\xe0" + "EncryptedPackage\0".encode("utf-16-le")
    assert str(*read(data, extension)) == "f: encrypted"


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "anydoc", None)
    error, document = read(zipped({"a.rtf": RTF, "b.txt": "text"}), "zip")
    assert "f#a.rtf" in str(error) and "[office] extra" in str(error)
    assert document.text == "text"


def test_only_the_local_converter_is_called(monkeypatch):
    for name in ("to_markdown", "to_markdown_bytes"):  # These two have the hosted OCR.
        monkeypatch.delattr(f"anydoc.{name}")
    assert read(RTF, "rtf")[0].text == "Un café crème"


def test_a_zip_is_read_like_a_folder():
    members = {
        "d/": "", "d/é.txt": "one", "d\\r.csv": "text\ntwo\nthree\n", "d/.env": "secret",
        "__MACOSX/d/x": "fork", "in.zip": zipped({"a.rtf": RTF}), "logo.png": PNG,
    }  # fmt: skip
    *documents, passed = read(zipped(members), "zip")
    assert [one.text for one in documents] == ["one", "two", "three", "Un café crème"]
    assert (documents[0].id, documents[3].id) == ("f#d/é.txt", "f#in.zip#a.rtf")
    assert (documents[0].date.year, documents[3].date.year) == (2020, 2021)
    assert [one.type for one in documents] == ["txt", "csv", "csv", "rtf"]
    assert isinstance(passed, ti.PassedOver) and passed.type == "png"


def test_a_bad_member_costs_only_itself():
    data = zipped({"a.txt": "first", "b.txt": "second"}, zipfile.ZIP_STORED)
    error, document = read(data.replace(b"first", b"fixst"), "zip")
    assert (error.id, document.text) == ("f#a.txt", "second")
    flags = data.index(b"PK\x01\x02") + 8
    error, document = read(data[:flags] + b"\1" + data[flags + 1 :], "zip")
    assert (str(error), document.text) == ("f#a.txt: encrypted", "second")


@pytest.mark.parametrize(
    ("extension", "pack"),
    [("txt", bytes), ("zip", lambda data: zipped({"a.txt": data})), ("txt.gz", gzip.compress)],
)
def test_the_limit_holds_for_all_of_a_zip_together(monkeypatch, extension, pack):
    monkeypatch.setattr(decoding, "ALWAYS_UNPACKED_BYTES", 1 << 20)
    inner = pack(b"a" * 400_000)
    *documents, error = read(zipped({f"{n}.{extension}": inner for n in range(9)}), "zip")
    assert str(error) == "f: unpacks to more than the limit of 1 MB"
    assert len(documents) == (0 if extension == "txt" else 2)


def test_too_many_files_or_levels_are_refused(monkeypatch):
    data = zipped({"a.txt": "a"})
    for _ in range(21):
        data = zipped({"z.zip": data})
    assert "inside more than 20" in str(*read(data, "zip"))
    monkeypatch.setattr(zip_limits, "MOST_MEMBERS", 2)
    assert "limit of 2 files" in str(*read(zipped(dict.fromkeys("abc", "x")), "zip"))


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mail = EmailMessage()
    mail["subject"] = "Photo"
    mail.set_content("See the photo")
    mail.add_attachment(PNG, "image", "png", filename="photo.png")
    Path("site").mkdir()
    for name, data in {"a.eml": bytes(mail), "b.PNG": PNG, "c.css": b"p { color: red }"}.items():
        Path("site", name).write_bytes(data)


def test_other_files_are_counted_in_one_line_and_are_no_failure(site):
    done = run("index", "site", "--index", "ix", "--strict")
    assert (done.status, done.out) == (0, "1 added\n")
    assert done.err.count("\n") == 1 and "2 png, 1 css" in done.err
    listed = run("tag", "site", "--list-passed-over").err
    assert "a.eml#photo.png: a picture" in listed and "c.css: a style sheet" in listed


@pytest.mark.filterwarnings("error")
def test_they_are_read_when_asked_for(site):
    assert len(list(ti.read_documents("site"))) == 1
    assert len(list(ti.read_documents("site/c.css"))) == 1
    assert len(list(ti.read_documents("site", ti.ReadOptions(include=["*", "*.css"])))) == 2


def test_those_already_indexed_stay_until_pruned(site, monkeypatch):
    Path("site/b.PNG").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(sources, "passed_over", lambda *_: None)
        assert wt.index_sources("ix", "site").added == 2
    Path("site/c.css").write_text("p { color: green }")
    assert "1 left in the index until --prune" in run("index", "site", "--index", "ix").err
    assert wt.index_sources("ix", "site", prune=True).deleted == 1

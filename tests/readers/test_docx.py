import io
import zipfile
from unittest import mock

import pytest

import trigram_index as ti
from trigram_index.base import decoding
from trigram_index.readers.file import File
from trigram_index.readers.kinds import read_file
from trigram_index.readers.options import ReadOptions

TRANSITIONAL = (
    "http://schemas.openxmlformats.org/wordprocessingml/2006/main",
    "http://schemas.openxmlformats.org/officeDocument/2006/relationships",
)
STRICT = (
    "http://purl.oclc.org/ooxml/wordprocessingml/main",
    "http://purl.oclc.org/ooxml/officeDocument/relationships",
)
CHUNK = '<altChunk r:id="id0"/>'


def docx(body, *parts, dialect=TRANSITIONAL):
    """Each part is a relationship's type, a name and its content."""
    words, links = dialect

    def relationships(parts):
        rows = "".join(
            f'<Relationship Id="id{number}" Type="{links}/{kind}" Target="{name}"/>'
            for number, (kind, name, *_) in enumerate(parts)
        )
        return f"<Relationships>{rows}</Relationships>"

    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_rels/.rels", relationships([("officeDocument", "/word/Main.xml")]))
        archive.writestr("word/_rels/main.xml.rels", relationships(parts))
        main = f'<document xmlns="{words}" xmlns:r="{links}"><body>{body}</body></document>'
        archive.writestr("word/main.xml", main)
        for _, name, content in parts:
            archive.writestr(f"word/{name}", content)
    return saved.getvalue()


def read(data):
    return list(read_file(File("f", data, ReadOptions()), "docx"))


def run(text):
    return f"<r><t>{text}</t></r>"


def paragraph(text):
    return f"<p>{run(text)}</p>"


BOX = f"<txbxContent>{paragraph('Urgent')}</txbxContent>"


@pytest.mark.parametrize("dialect", [TRANSITIONAL, STRICT])
@pytest.mark.parametrize(
    ("between", "expected"),
    [
        ("<r><ptab/></r>", "pass\tport"),
        ("<r><br/></r>", "pass\nport"),
        ("<r><softHyphen/></r>", "passport"),
        ("<del><r><delText>x</delText><tab/></r></del>", "passport"),
        (f"<r><pict>{BOX}</pict></r>", "Urgent\npassport"),
        (
            f"<AlternateContent><Choice>{BOX}</Choice><Fallback>{BOX}</Fallback></AlternateContent>",
            "Urgent\npassport",
        ),
        (
            f"<AlternateContent><Choice/><Fallback>{run('☺')}</Fallback></AlternateContent>",
            "pass☺port",
        ),
        (f"<ruby><rt>{run('とう')}</rt><rubyBase>{run('東')}</rubyBase></ruby>", "pass東port"),
    ],
)
def test_what_lies_between_two_runs(between, expected, dialect):
    (document,) = read(docx(f"<p>{run('pass')}{between}{run('port')}</p>", dialect=dialect))
    assert document.text == expected


@pytest.mark.parametrize("kind", ["comments", "footnotes", "endnotes", "header", "diagramData"])
def test_other_parts(kind):
    part = kind, "part.xml", f"<part>{paragraph('one')}{paragraph('two')}</part>"
    assert read(docx(paragraph("body"), part))[0].text == "body\none\ntwo"


def test_a_charts_title_and_labels_are_read_once_and_its_numbers_are_not():
    series = "<strCache><pt><v>May</v></pt></strCache><numCache><pt><v>0.25</v></pt></numCache>"
    part = "chart", "chart.xml", f"<chart>{paragraph('Sales')}{series * 2}</chart>"
    assert read(docx(paragraph("body"), part))[0].text == "body\nSales\nMay"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("c.html", "<p>Un <b>été</b>"),
        ("c.dat", "<html><p>Un été"),
        ("c.txt", "Un été".encode("utf-16")),
        ("c.docx", docx(paragraph("Un été"))),
        (
            "c.mht",
            'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
            "Content-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n"
            "\n<p>Un =C3=A9t=C3=A9\n--b--\n",
        ),
    ],
    ids=lambda value: value if len(value) < 7 else "",
)
def test_an_imported_file_is_read_in_its_place(name, content):
    (document,) = read(docx(paragraph("a") + CHUNK + paragraph("z"), ("aFChunk", name, content)))
    assert document.text == "a\nUn été\nz"


def test_an_import_that_is_not_read_is_named_and_the_rest_is_kept():
    document, error = read(docx(paragraph("a") + CHUNK, ("aFChunk", "c.rtf", r"{\rtf1 b}")))
    assert document.text == "a"
    assert isinstance(error, ti.ReadError) and "f#c.rtf: embedded RTF" in str(error)


def test_imported_files_count_towards_the_unpacked_limit():
    inner = docx(paragraph("x" * (2 << 20)))
    with mock.patch.object(decoding, "ALWAYS_UNPACKED_BYTES", 1 << 20):
        *_, error = read(docx(paragraph("a") + CHUNK, ("aFChunk", "c.docx", inner)))
    assert "limit of 1 MB" in str(error)


def test_another_kind_of_archive_is_refused():
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    assert "not a Word document" in str(read(saved.getvalue())[0])

"""Mail, office files and archives whose text is easy to lose."""

import gzip
import io
import struct
import tarfile
import zipfile

import pytest
import xlsxwriter

import trigram_index as ti
from files import compound_file
from trigram_index.readers.metadata import mailboxes
from trigram_index.text.dates import mail_date


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data)
        errors = []
        documents = list(ti.read_documents(tmp_path / name, on_error=errors.append))
        return documents, " ".join(map(str, errors))

    return read


def test_an_outlook_message_with_a_forwarded_one(read):
    def texts(**by_tag):
        return {f"__substg1.0_{k[1:]}001F": v.encode("utf-16-le") for k, v in by_tag.items()}

    sent = bytes(32) + struct.pack("<HHIQ", 0x40, 0x39, 0, 133_541_226_000_000_000)
    inner = texts(_1000="Our offer.") | {"__properties_version1.0": b""}
    message = texts(
        _0037="Grüße", _1000="I need a visa.", _0C1A="Ruíz, Ana", _5D01="ana@example.org"
    )
    message["__properties_version1.0"] = sent
    message["__recip_version1.0_#00000000"] = texts(_3001="Bo", _39FE="bo@example.org")
    message["__attach_version1.0_#00000000"] = texts(_3001="Offer") | {
        "__substg1.0_3701000D": inner
    }
    (letter, offer), said = read("a.msg", compound_file(message))
    assert (letter.title, letter.text.strip(), said) == ("Grüße", "I need a visa.", "")
    assert (letter.sender, letter.recipients) == (
        "Ruíz, Ana <ana@example.org>",
        ["Bo <bo@example.org>"],
    )
    assert (letter.date.isoformat(), offer.text.strip()) == (
        "2024-03-05T14:30:00+00:00",
        "Our offer.",
    )


def test_a_sound_file_that_is_not_read_is_named_for_what_it_is(read):
    assert "readpst" in read("a.pst", b"!BDN" + bytes(600))[1]
    assert "Word 95" in read("a.doc", compound_file({"WordDocument": b"\xdc\xa5\x68"}))[1]
    assert "no text" in read("a.rtf", rb"{\rtf1\ansi}")[1]


def test_a_word_file_with_a_header(read):
    text, main = b"Body\r\x13 PAGE \x14Header\x15\r", bytearray(0x400)
    struct.pack_into("<HH", main, 0, 0xA5EC, 0xC1)
    struct.pack_into("<III", main, 0x4C, 5, 0, len(text) - 5)
    struct.pack_into("<II", main, 0x1A2, 0, 21)
    pieces = struct.pack("<BIIIHIH", 2, 16, 0, len(text), 0, 0x800 | 1 << 30, 0)
    [document], _ = read("a.doc", compound_file({"WordDocument": main + text, "0Table": pieces}))
    assert document.text.split() == ["Body", "Header"]


def test_a_mailing_lists_archive(read):
    message = (
        b"From ana %s example.org  Tue Mar  5 14:30:00 2024 \nFrom: ana %s example.org (Ana)\n"
        b"Subject: =?iso-8859-1?q?b=E1sica?=\n\n\xa0 V1\xa0\xa0\xa0 \xbfC\xf3mo?\n\n"
    )
    archive = b"".join(message % (at, at) for at in (b"at", b"en"))
    documents, _ = read("2024-March.txt.gz", gzip.compress(archive))
    assert [one.sender for one in documents] == ["Ana <ana@example.org>"] * 2
    assert "¿Cómo?" in documents[0].text and str(documents[0].date) == "2024-03-05 14:30:00"


@pytest.mark.parametrize(
    "header, person",
    [
        ("van der Berg, Jan <jan@example.org>", "van der Berg, Jan <jan@example.org>"),
        ("Pete <pete(his account)@silly.test(his host)>", "Pete <pete@silly.test>"),
        ("Mary <@node.test:mary@example.net>", "Mary <mary@example.net>"),
    ],
)
def test_addresses(header, person):
    assert mailboxes(header) == [person]


@pytest.mark.parametrize("zone", ["+01:00", "GMT+0100", "CET", "+0100 (CET)"])
def test_zones(zone):
    assert mail_date(f"Tue, 5 Mar 2024 14:30:00 {zone}").isoformat() == "2024-03-05T14:30:00+01:00"


def test_what_a_workbook_hides(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet, hidden = book.add_worksheet(), book.add_worksheet()
        sheet.write_column(0, 0, ["visa", "passport"])
        sheet.set_row(1, options={"hidden": True})
        sheet.write_comment(0, 0, "urgent")
        sheet.insert_textbox(3, 3, "boxed")
        hidden.write(0, 0, "concert")
        hidden.hide()
    [document], _ = read("a.xlsx", data.getvalue())
    assert {"visa", "passport", "urgent", "boxed", "concert"} <= set(document.text.split())


def test_rtf_headers_and_character_styles(read):
    [document], _ = read("a.rtf", rb"{\rtf1{\header Anna\par}\pard {\b0\*\cs7 quick fox}\par}")
    assert document.text.split() == ["Anna", "quick", "fox"]


@pytest.mark.parametrize(
    "name, encoding", [("契約書について.txt", "cp932"), ("Договор аренды.txt", "cp866")]
)
def test_a_zips_names_in_an_old_encoding(read, name, encoding):
    raw = name.encode(encoding)
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("x" * len(raw), "words")
    [document], _ = read("a.zip", data.getvalue().replace(b"x" * len(raw), raw))
    assert document.id.endswith(f"#{name}")


def test_a_tar_is_a_folder_and_its_links_are_not_followed(read):
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        note, link = tarfile.TarInfo("./notes/a.txt"), tarfile.TarInfo("b.txt")
        note.size, link.type, link.linkname = 4, tarfile.SYMTYPE, "notes/a.txt"
        archive.addfile(note, io.BytesIO(b"visa"))
        archive.addfile(link)
    [document], said = read("a.tar.gz", data.getvalue())
    assert (document.id.partition("#")[2], document.text, said) == ("notes/a.txt", "visa", "")


def test_a_workbook_whose_cells_lie_far_apart(read):
    with xlsxwriter.Workbook(data := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "near")
        sheet.write(1_048_575, 100, "far")
    documents, said = read("a.xlsx", data.getvalue())
    assert "damaged" not in said and (documents or "limit" in said)

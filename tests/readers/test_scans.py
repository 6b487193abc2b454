"""Scans that the tests draw themselves, read by the installed Tesseract."""

import hashlib
import io
import re
import shutil
import subprocess
import zipfile
from email.message import EmailMessage
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.readers import kinds, ocr
from trigram_index.readers.kinds import fingerprint
from whoosh_trigram.collection.originals import original

pytestmark = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")

GERMAN = """Der Mieter überweist die Miete spätestens am dritten Werktag.
Die Wohnung liegt im zweiten Stock und hat eine große Küche.
Schäden müssen dem Vermieter unverzüglich gemeldet werden.
Für Änderungen an den Räumen ist eine Erlaubnis nötig.
"""
RUSSIAN = """Арендатор оплачивает квартиру не позднее третьего числа.
Квартира находится на втором этаже и имеет большую кухню.
О повреждениях необходимо сразу сообщать владельцу дома.
Для любых изменений в комнатах требуется разрешение.
"""
ENGLISH = """The embassy has received your application for a residence permit.
Please bring your passport and the original birth certificate.
"""
INDONESIAN = """Penyewa membayar sewa paling lambat pada hari kerja ketiga.
Rumah itu berada di lantai dua dan memiliki dapur yang besar.
"""
CASES = Path(__file__).parents[1] / "cases/files"


def page(text):
    picture = Image.new("L", (1200, 600), "white")
    font = ImageFont.truetype("DejaVuSans.ttf", 28)
    ImageDraw.Draw(picture).multiline_text((60, 60), text * 2, font=font, spacing=18)
    return picture


def read(path, **options):
    errors = []
    documents = ti.read_documents(path, ti.ReadOptions(**options), on_error=errors.append)
    return list(documents), list(map(str, errors))


@pytest.fixture
def lease(tmp_path):
    """A typed page, a scanned one and a blank one."""
    pdf, scan = pypdfium2.PdfDocument(TYPED), io.BytesIO()
    page(GERMAN).save(scan, "PDF", resolution=200, quality=95)
    pdf.import_pages(pypdfium2.PdfDocument(scan.getvalue()))
    pdf.new_page(200, 200)
    (tmp_path / "files").mkdir()
    pdf.save(tmp_path / "files/lease.pdf")
    return tmp_path / "files/lease.pdf"


TYPED = b"""%PDF-1.4
1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj 2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj
3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj
4 0 obj<</Length 40>>stream
BT /F 12 Tf 20 100 Td (Cover sheet)Tj ET
endstream endobj 5 0 obj<</Title(Untitled-1)>>endobj trailer<</Root 1 0 R/Info 5 0 R>>"""


def test_a_page_with_no_text_is_named_and_listed(lease, tmp_path):
    [document], [message] = read(lease)
    assert (document.text.strip(), document.title) == ("Cover sheet", "")
    assert "no text in page 2; if it is a scan, --ocr" in message
    for _ in range(2):
        wt.index_sources(tmp_path / "index", lease.parent, on_error=lambda error: None)
        assert wt.info(tmp_path / "index")["skipped"] == [{"path": str(lease), "cause": message}]
    wt.remove(tmp_path / "index", [str(lease)])
    assert wt.info(tmp_path / "index")["skipped"] == []


def test_a_scan_is_read_in_its_language_and_only_once(lease, tmp_path, monkeypatch):
    wt.index_sources(tmp_path / "index", lease.parent, ocr=True)
    monkeypatch.setattr(ocr, "read_pages", None)
    monkeypatch.setattr(kinds, "SHARED_VERSION", -1)
    fingerprint.cache_clear()
    try:
        wt.index_sources(tmp_path / "index", lease.parent)
    finally:
        fingerprint.cache_clear()
    with wt.open_dir(tmp_path / "index").searcher() as searcher:
        [record] = wt.export(searcher, text=True)
    assert record["text"].split("\f")[1].split() == GERMAN.split() * 2
    assert wt.info(tmp_path / "index")["skipped"] == []


def test_a_tiff_in_a_zip_with_a_rotated_page_in_another_script(tmp_path):
    turned = page(RUSSIAN).rotate(90, expand=True)
    page(GERMAN).save(tiff := io.BytesIO(), "TIFF", save_all=True, append_images=[turned])
    with zipfile.ZipFile(tmp_path / "scans.zip", "w") as archive:
        archive.writestr("fax.tif", tiff.getvalue())
    [document], errors = read(tmp_path / "scans.zip", ocr=True)
    first, second = document.text.split("\f")
    assert not errors and "unverzüglich" in first and "повреждениях" in second


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Gives Tesseract a folder with only the packs that are named."""
    listing = subprocess.run(["tesseract", "--list-langs"], capture_output=True, text=True).stdout
    system, folder = Path(re.search('"(.*)"', listing)[1]), tmp_path / "packs"
    folder.mkdir()
    (folder / "configs").symlink_to(system / "configs")
    monkeypatch.setenv("TESSDATA_PREFIX", str(folder))

    def install(*packs):
        for name in (f"{pack}.traineddata" for pack in ("osd", *packs)):
            (folder / name).unlink(missing_ok=True)
            (folder / name).symlink_to(system / name)
        return folder

    return install


def recognized(picture):
    return ocr.read_pages("scan", [picture])[0]


def test_an_english_invoice_is_not_taken_for_cyrillic():
    [document], errors = read(CASES / "invoice.png", ocr=True)
    assert not errors and "INVOICE 2024-0815" in document.text and document.text.isascii()


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_page_in_two_scripts_gets_both(degrees):
    text = ENGLISH + RUSSIAN.partition("\n")[0] + "\n"
    found, fault = recognized(page(text).rotate(degrees, expand=True))
    assert not fault and found.split() == text.split() * 2


def test_a_pack_is_named_only_where_it_is_needed(install):
    install("eng")
    assert "install tesseract-ocr-deu" in recognized(page(GERMAN)).fault
    text, fault = recognized(page(RUSSIAN))
    assert "install tesseract-ocr-rus" in fault and not text
    text, fault = recognized(page(ENGLISH * 2 + RUSSIAN[:115]))
    assert "install tesseract-ocr-rus" in fault and "embassy" in text
    assert not recognized(page(INDONESIAN)).fault
    assert not read(CASES / "invoice.png", ocr=True)[1]


def test_a_script_that_tesseract_cannot_name_is_not_garbled_in_silence(install):
    install("eng", "rus")
    assert "tesseract-ocr-hye" in read(CASES / "hy.png", ocr=True)[1][0]


@pytest.mark.parametrize(
    ("text", "confidence", "is_real"),
    [("Посольство получило", 75, True), ("大 使 馆 已 经 收 到", 93, True),
     ("ล คิ ท เท ท น อ", 85, False), ("一 一 Support", 96, False), ("окаотйс ПАПро", 34, False)],
)  # fmt: skip
def test_what_a_pack_invents_does_not_show_its_script(text, confidence, is_real):
    words = [ocr._Word(word, confidence) for word in text.split()]
    assert bool(ocr._foreign_words(ocr._Line((0, 0, 300, 30), True, words))) == is_real


def test_the_time_limit_is_named(monkeypatch):
    monkeypatch.setattr(ocr, "PAGE_SECONDS", 0)
    assert "limit of 0 seconds" in recognized(page(GERMAN)).fault


def test_a_picture_too_tall_for_tesseract_is_read_in_parts():
    picture = Image.new("L", (1200, 33_000), "white")
    picture.paste(page(ENGLISH), (0, 31_925))  # A line lies across the furthest place to cut.
    assert recognized(picture).text.split() == ENGLISH.split() * 2


def texts_after_indexing(folder):
    errors = []
    wt.index_sources(folder / "index", folder / "files", ocr=True, on_error=errors.append)
    with wt.open_dir(folder / "index").searcher() as searcher:
        return [one["text"] for one in wt.export(searcher, text=True)], list(map(str, errors))


@pytest.mark.parametrize(("name", "pack"), [("a.png", "eng"), ("a.pdf", "deu")])
def test_a_damaged_pack_is_named_and_the_scan_is_tried_again(tmp_path, install, name, pack):
    (tmp_path / "files").mkdir()
    page(GERMAN).save(tmp_path / "files" / name, resolution=200, quality=95)
    damaged = install("eng", "deu") / f"{pack}.traineddata"
    damaged.unlink()
    damaged.write_bytes(b"damaged")
    _, [message] = texts_after_indexing(tmp_path)
    assert "Tesseract failed" in message and pack in message
    install(pack)
    [text], errors = texts_after_indexing(tmp_path)
    assert not errors and "unverzüglich" in text


def test_a_scan_that_an_older_release_read_is_read_again_once(lease, tmp_path, monkeypatch):
    with monkeypatch.context() as old:
        old.setattr(ocr, "scan_digest", lambda file: hashlib.sha256(file.data).hexdigest()[:32])
        old.setattr(ocr, "read_pages", lambda *_: [ocr.Page("garbled")])
        old.setattr(kinds, "SHARED_VERSION", -1)
        fingerprint.cache_clear()
        [before], _ = texts_after_indexing(tmp_path)
    fingerprint.cache_clear()
    [after], _ = texts_after_indexing(tmp_path)
    assert "garbled" in before and "unverzüglich" in after
    monkeypatch.setattr(ocr, "read_pages", None)
    assert texts_after_indexing(tmp_path) == ([after], [])


def test_a_list_of_files_named_as_a_picture_is_not_followed(tmp_path):
    page(GERMAN).save(tmp_path / "private.png")
    (tmp_path / "list.png").write_text(f"{tmp_path / 'private.png'}\n")
    documents, [message] = read(tmp_path / "list.png", ocr=True)
    assert not documents and "not a .png file" in message


def test_spaced_out_letters_are_words(tmp_path):
    letters = b" -400 ".join(b"(%c)" % c if c != 32 else b"-500" for c in b"Annual report of ours")
    (tmp_path / "a.pdf").write_bytes(TYPED.replace(b"(Cover sheet)Tj", b"[%s]TJ" % letters))
    assert read(tmp_path / "a.pdf")[0][0].text == "Annual report of ours"


def stamped(path, picture, size):
    """A page with one line of text, over a picture that is as wide as the page."""
    pdf = pypdfium2.PdfDocument(TYPED.replace(b"200 200", b"%d %d" % size))
    image, first = pypdfium2.PdfImage.new(pdf), pdf[0]
    image.set_bitmap(pypdfium2.PdfBitmap.from_pil(picture))
    image.set_matrix(pypdfium2.PdfMatrix().scale(size[0], size[0] / 2).translate(0, 120))
    first.insert_obj(image)
    first.gen_content()
    pdf.save(path)
    return path


@pytest.mark.parametrize("size", [(600, 420), (500, 700)])
def test_a_scanners_stamp_does_not_hide_the_scan(tmp_path, size):
    path = stamped(tmp_path / "a.pdf", page(ENGLISH), size)
    [document], [message] = read(path)
    assert "Cover sheet" in document.text and "--ocr" in message
    [document], errors = read(path, ocr=True)
    assert not errors and "embassy" in document.text and document.text.count("Cover sheet") == 1


def test_a_slides_background_is_not_named_as_a_scan(tmp_path):
    for colour in "navy", "ivory":
        background = Image.new("RGB", (1200, 600), colour)
        assert not read(stamped(tmp_path / "a.pdf", background, (600, 420)))[1]


def test_an_excluded_file_leaves_the_list_of_skipped_ones(tmp_path):
    (tmp_path / "files").mkdir()
    page("Private").save(tmp_path / "files/private.png")
    for exclude, listed in ([], 1), (["private*"], 0):
        wt.index_sources(tmp_path / "index", tmp_path / "files", exclude=exclude)
        assert len(wt.info(tmp_path / "index")["skipped"]) == listed


@pytest.mark.parametrize("kind", ["png", "pdf"])
def test_a_message_is_not_handed_over_with_a_scan_that_a_program_deleted(
    tmp_path, monkeypatch, kind
):
    def letter(picture):
        mail, data = EmailMessage(), io.BytesIO()
        mail["Subject"] = "Permit"
        mail.set_content("It is attached.")
        picture.save(data, kind)
        mail.add_attachment(data.getvalue(), "application", "octet-stream", filename=f"a.{kind}")
        return mail.as_bytes()

    def download(path):
        with wt.open_dir(folder).searcher() as searcher:
            return original(folder, searcher, str(path)).data

    texts = iter([ENGLISH, ""])
    monkeypatch.setattr(ocr, "read_pages", lambda *_: [ocr.Page(next(texts))])
    folder, box, logo = tmp_path / "ix", tmp_path / "box.mbox", tmp_path / "logo.eml"
    box.write_bytes(b"From ann Mon Jan  1 00:00:00 2024\n" + letter(page(ENGLISH)))
    logo.write_bytes(letter(page("*")))
    for path in box, logo:
        wt.index_sources(folder, path, ocr=True, on_error=lambda _: None)
    assert b"It is attached." in download(f"{box}#1")
    with wt.open_dir(folder).writer() as writer:
        assert writer.delete_by_term("id", f"{box}#1#a.{kind}") == 1
    with pytest.raises(ti.TrigramError, match="attachment that is not in the index"):
        download(f"{box}#1")
    assert download(logo) == logo.read_bytes()


@pytest.mark.parametrize(("seen", "copies"), [("Cover sheets", 2), ("A Cover sheet here", 1)])
def test_a_stamp_is_dropped_only_if_ocr_read_its_very_words(tmp_path, monkeypatch, seen, copies):
    monkeypatch.setattr("trigram_index.readers.formats.pdf._may_be_scan", lambda *_: True)
    monkeypatch.setattr(ocr, "read_pages", lambda *_: [ocr.Page(seen)])
    (tmp_path / "a.pdf").write_bytes(TYPED)
    [document], _ = read(tmp_path / "a.pdf", ocr=True)
    assert document.text.count("Cover sheet") == copies

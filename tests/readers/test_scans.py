"""Scans that the tests draw themselves, read by the installed Tesseract."""

import io
import shutil
import zipfile

import pypdfium2
import pytest
from PIL import Image, ImageDraw, ImageFont

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.readers import kinds, ocr
from trigram_index.readers.fingerprint import fingerprint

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


def test_a_missing_pack_and_the_time_limit_are_named(monkeypatch):
    assert "install tesseract-ocr-deu" in ocr._Reading(["eng"]).page(page(GERMAN)).fault
    assert "install tesseract-ocr-rus" in ocr._Reading(["eng"]).page(page(RUSSIAN)).fault
    monkeypatch.setattr(ocr, "PAGE_SECONDS", 0)
    assert "limit of 0 seconds" in ocr._Reading(["eng"]).page(page(GERMAN)).fault


def test_a_list_of_files_named_as_a_picture_is_not_followed(tmp_path):
    page(GERMAN).save(tmp_path / "private.png")
    (tmp_path / "list.png").write_text(f"{tmp_path / 'private.png'}\n")
    documents, [message] = read(tmp_path / "list.png", ocr=True)
    assert not documents and "not a .png file" in message


def test_spaced_out_letters_are_words(tmp_path):
    letters = b" -400 ".join(b"(%c)" % c if c != 32 else b"-500" for c in b"Annual report of ours")
    (tmp_path / "a.pdf").write_bytes(TYPED.replace(b"(Cover sheet)Tj", b"[%s]TJ" % letters))
    assert read(tmp_path / "a.pdf")[0][0].text == "Annual report of ours"


def test_a_script_that_is_taken_for_another_is_still_read(monkeypatch):
    monkeypatch.setitem(ocr._SCRIPT_PACKS, "Cyrillic", "eng")
    assert "повреждениях" in ocr._Reading(["eng", "rus"]).page(page(RUSSIAN)).text


def test_a_scanners_stamp_does_not_hide_the_scan(tmp_path):
    pdf = pypdfium2.PdfDocument(TYPED.replace(b"200 200", b"200 300"))
    picture, first = pypdfium2.PdfImage.new(pdf), pdf[0]
    picture.set_bitmap(pypdfium2.PdfBitmap.from_pil(page(GERMAN)))
    picture.set_matrix(pypdfium2.PdfMatrix().scale(200, 300))
    first.insert_obj(picture)
    first.gen_content()
    pdf.save(tmp_path / "a.pdf")
    [document], [message] = read(tmp_path / "a.pdf")
    assert "Cover sheet" in document.text and "--ocr" in message


def test_an_excluded_file_leaves_the_list_of_skipped_ones(tmp_path):
    (tmp_path / "files").mkdir()
    page("Private").save(tmp_path / "files/private.png")
    for exclude, listed in ([], 1), (["private*"], 0):
        wt.index_sources(tmp_path / "index", tmp_path / "files", exclude=exclude)
        assert len(wt.info(tmp_path / "index")["skipped"]) == listed

"""PDFs are written out here, so that each test shows what a producer puts in the file."""

import pytest

import trigram_index as ti
from trigram_index.readers.file import File
from trigram_index.readers.kinds import read_file
from trigram_index.readers.options import ReadOptions

FIRST_FREE_OBJECT = 5


def stream(content):
    return f"<</Length {len(content)}>>\nstream\n{content}\nendstream"


def utf16(text):
    return text.encode("utf-16-be").hex()


def text_of(*pages, glyphs=(), objects=(), annotations="", form=""):
    """Font /G draws `glyphs` by the codes 65 and up, each 6 points wide at size 12."""
    mapping = " ".join(f"<{code:02x}> <{utf16(text)}>" for code, text in enumerate(glyphs, 65))
    font = "/Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding"
    fonts = f"/F<<{font}>>/G<<{font}/ToUnicode 4 0 R/FirstChar 32/Widths[{'500 ' * 95}]>>"
    start = FIRST_FREE_OBJECT + len(objects)
    kids = " ".join(f"{start + 2 * number} 0 R" for number in range(len(pages)))
    body = [
        f"<</Type/Catalog/Pages 2 0 R{form}>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Font<<{fonts}>>>>",
        stream(f"begincmap {len(glyphs)} beginbfchar {mapping} endbfchar endcmap"),
        *objects,
    ]
    for content in pages:
        page = f"/Parent 2 0 R/Resources 3 0 R/Annots[{annotations}]/Contents {len(body) + 2} 0 R"
        body += [f"<</Type/Page{page}>>", stream(f"BT /F 12 Tf 14 TL 300 400 Td {content} ET")]
    numbered = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(body, 1))
    data = f"%PDF-1.7\n{numbered}trailer\n<</Root 1 0 R>>\n%%EOF\n".encode("cp1252")
    (document,) = read_file(File("f", data, ReadOptions()), "pdf")
    assert isinstance(document, ti.Document), document
    return document.text


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("in Baden-", "Württemberg", "in Baden-Württemberg"),
        ("a well-", "known place", "a well-\nknown place"),
        ("an inter-", "national treaty", "an inter-\nnational treaty"),
        ("AN INTER-", "NATIONAL TREATY", "AN INTER-\nNATIONAL TREATY"),
        ("pages 10-", "12", "pages 10-\n12"),
    ],
)
def test_a_hyphen_at_a_lines_end_is_kept(first, second, expected):
    assert text_of(f"({first}) Tj T* ({second}) Tj") == expected


def test_form_feeds_separate_pages_and_blank_pages_count():
    assert text_of("", "(two) Tj", "", "(four) Tj") == "\ftwo\f\ffour"


# Each line's glyphs, from left to right on the page.
RIGHT_TO_LEFT = {
    "جواز السفر": [*"جواز السفر"[::-1]],
    "السلام على": [*"ىلع م", "لا", *"سلا"],
    "في المطار": [*"راطملا ", "في"],
    "גרתי בעיר New York שנים": [*"םינש New York ריעב יתרג"],
    "يوم 12 مارس 2024.": [*".2024 سرام 12 موي"],
    "say שלום עולם to them": [*"say םלוע םולש to them"],
    "הדרכון (אתמול) אבד": [*"דבא (לומתא) ןוכרדה"],
}


@pytest.mark.parametrize("matrix", ["1 0 0 1", "0 1 -1 0", "-1 0 0 -1"])
@pytest.mark.parametrize("expected", RIGHT_TO_LEFT)
def test_right_to_left_lines_are_in_reading_order(expected, matrix):
    glyphs = RIGHT_TO_LEFT[expected]
    codes = bytes(range(65, 65 + len(glyphs))).hex()
    assert text_of(f"/G 12 Tf {matrix} 300 400 Tm <{codes}> Tj", glyphs=glyphs) == expected


def test_arabic_as_browsers_print_it():
    shown = " ".join(
        "( ) Tj" if text == " " else f"/Span<</ActualText<FEFF{utf16(text)}>>> BDC (M) Tj EMC"
        for text in RIGHT_TO_LEFT["السلام على"]
    )
    assert text_of(f"/ReversedChars BMC {shown} EMC") == "السلام على"


def test_an_alef_kerned_over_the_letter_before_it():
    shown = "/G 12 Tf [(ABi) 510 (WD)] TJ"
    glyphs = {"A": "ة", "B": "ر", "i": "ا", "W": "ز", "D": "و"}
    by_code = [glyphs.get(chr(code), "x") for code in range(65, 106)]
    assert text_of(shown, glyphs=by_code) == "وزارة"


def test_presentation_forms_become_letters():
    assert text_of("/G 12 Tf (ABC) Tj", glyphs="\ufee1\ufefc\ufeb3") == "سلام"


def widget(entries):
    return f"<</Type/Annot/Subtype/Widget/Rect[0 0 99 20]{entries}>>"


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ("/FT/Tx/V(Kowalski)", "\nKowalski"),
        (f"/FT/Tx/V<FEFF{utf16('Łódź')}>", "\nŁódź"),
        ("/FT/Tx/V(one\\rtwo)", "\none\ntwo"),
        ("/FT/Ch/Ff 131072/V(Poland)", "\nPoland"),
        ("/FT/Tx", ""),
        ("/FT/Tx/Ff 8192/V(password)", ""),
        ("/FT/Tx/F 2/V(hidden)", ""),
        ("/FT/Btn/V/Off", ""),
    ],
)
def test_form_values(entries, expected, listed):
    form = "/AcroForm<</Fields[5 0 R]>>" if listed else ""
    field = widget(f"/T(a){entries}")
    text = text_of("(Name:) Tj", objects=[field], annotations="5 0 R", form=form)
    assert text == f"Name:{expected}"


def test_inherited_values_and_chosen_labels_need_no_text_layer():
    objects = [
        "<</FT/Tx/T(a)/V(Kowalski)/Kids[6 0 R]>>",
        widget("/Parent 5 0 R"),
        widget("/FT/Ch/T(b)/Opt[[(1)(Polish)][(2)(Czech)][(3)(Greek)]]/Ff 2097152/V[(1)(3)]"),
    ]
    form = "/AcroForm<</Fields[5 0 R 7 0 R]>>"
    text = text_of("", objects=objects, annotations="6 0 R 7 0 R", form=form)
    assert text == "Kowalski\nPolish\nGreek"


def test_text_typed_over_a_page():
    typed = "<</Subtype/FreeText/Rect[0 0 99 20]/Contents(Kowalski)>>"
    assert text_of("(Name:) Tj", annotations=typed) == "Name:\nKowalski"


def test_dynamic_xfa_values(caplog):
    packet = '<x:datasets xmlns:x="x"><x:data><a>Kowalski</a><b>Paris</b></x:data></x:datasets>'
    form = "/NeedsRendering true/AcroForm<</Fields[]/XFA[(datasets) 5 0 R]>>"
    assert text_of("(Wait) Tj", objects=[stream(packet)], form=form) == "Wait\nKowalski\nParis"
    assert not caplog.records

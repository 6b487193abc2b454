import base64
import csv
import gzip
import io
import json
import zipfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trigram_index as ti
from files import FILES, HTML, LINES, TEXT, TEXTUAL, TITLE, message, pdf, word
from trigram_index.base import decoding
from trigram_index.readers import kinds
from trigram_index.readers.file import File, extension_of

CASES = Path(__file__).parents[1] / "cases"


def read(extension, data, **options):
    data = data.encode() if isinstance(data, str) else data
    return list(kinds.read_file(File("f", data, ti.ReadOptions(**options)), extension))


def only(extension, data, **options):
    (found,) = read(extension, data, **options)
    assert isinstance(found, ti.Document), found
    return found


def refusal(extension, data, **options):
    (found,) = read(extension, data, **options)
    assert isinstance(found, ti.ReadError), found
    return str(found)


@pytest.mark.parametrize("extension", FILES)
def test_each_kind_plain_gzipped_and_with_no_extension(extension):
    found = only(extension, FILES[extension])
    assert found.text.strip().split("\n") == LINES
    assert found.title == ("" if extension in ("txt", "xml") else TITLE)
    assert only(extension, gzip.compress(FILES[extension])) == found
    if extension not in ("md", "csv", "tsv", "rss"):
        sniffed = {"atom": "xml", "jsonl": "json"}.get(extension, found.type)
        assert only("", FILES[extension]) == found._replace(type=sniffed)


@pytest.mark.parametrize("extension", TEXTUAL)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(extension, encoding):
    saved = TEXTUAL[extension].replace("\r", "").replace("\n", "\r\n").encode(encoding)
    assert only(extension, saved) == only(extension, FILES[extension])


def test_the_users_encoding():
    assert only("txt", "да".encode("koi8-r"), encoding="koi8-r").text == "да"
    assert "not text in utf-8" in refusal("csv", b"text\n\xe9", encoding="utf-8")


@pytest.mark.parametrize("extension", [*FILES, "", "gz"])
@settings(max_examples=40)
@given(st.data())
def test_damage_gives_only_the_projects_own_error(extension, data):
    damaged = bytearray(FILES.get(extension) or gzip.compress(FILES["eml"], mtime=0))
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(damaged)))
        damaged[start : start + data.draw(st.sampled_from([0, 1, 9, 10**6]))] = data.draw(
            st.binary(max_size=4)
        )
    for found in read(extension, bytes(damaged)):
        if isinstance(found, ti.Document):
            assert ti.Tagger().tag(found).language
        else:
            assert isinstance(found, ti.ReadError) and str(found).startswith("f")


def test_menus_and_footers_are_searchable_and_do_not_decide_the_language():
    menu = "Read all about the latest news and the weather from around the world. " * 9
    page = only("html", HTML.replace("<p>", f"<nav>{menu}</nav><p>", 1))
    for document in page, only("docx", word(menu)):
        assert "weather" in document.text
        assert ti.Tagger().tag(document).language == "fr"


def test_html_keeps_deep_and_long_text_and_parts_blocks():
    markup = (
        "<div>" * 400 + "de<b>ep</b></div><td>a<td>b<br>c<p hidden>no</p><p>" + "x" * 11_000_000
    )
    assert only("html", markup).text == "deep\na\nb\nc\n" + "x" * 11_000_000


@pytest.mark.parametrize("extension", ["xml", "rss", "html"])
def test_no_entity_is_fetched(tmp_path, extension):
    (tmp_path / "secret").write_text("classified")
    body = "<a>&e;</a>" if extension == "xml" else TEXTUAL["rss"].replace(TITLE, "&e;")
    found = read(
        extension, f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>{body}'
    )
    assert found and "classified" not in repr(found)


def test_xml_entities():
    assert only("xml", '<!DOCTYPE a [<!ENTITY me "moi">]><a>&me; &eacute;&lt;</a>').text == "moi é<"
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    assert "limits" in refusal("xml", f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><a>&e10;</a>')
    assert "line 2" in refusal("xml", "<a>\n</b>")


def test_a_feed_that_is_not_well_formed():
    items = "".join(
        f"<item><title>R & D {n}</title><description>a &nbsp; <br> b</description></item>"
        for n in (1, 2)
    )
    found = read("xml", f"\n<?xml version='1.0' encoding='koi8-r'?><rss><channel>{items}")
    assert [(one.id, one.title, one.text) for one in found] == [
        (f"f#{n}", f"R & D {n}", "a\nb") for n in (1, 2)
    ]


def test_pdfs():
    assert "no text layer" in refusal("pdf", pdf([]))
    key = b"<" + b"ab" * 32 + b">"
    locked = b"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%s/U%s>>" % (key, key)
    assert "encrypted" in refusal("pdf", pdf(trailer=locked))
    assert "damaged" in refusal("pdf", b"%PDF-1.4 and no more")


def test_mail_with_attachments():
    mail = message("See the HTML part.")
    mail.add_alternative(HTML, subtype="html")
    mail.add_attachment(FILES["pdf"], "application", "octet-stream", filename="Été.PDF")
    mail.add_attachment("a;b\nчай;2", subtype="csv", charset="koi8-r", filename="t.csv")
    mail.add_attachment(b"broken", "application", "pdf", filename="Été.PDF")
    mail.add_attachment(b"\x89PNG\0", "image", "png", disposition="inline")
    mail.add_attachment(message("Forwarded"))
    found = read("eml", mail.as_bytes(), keep_columns=["from"])
    assert [one.id for one in found] == [
        "f",
        "f#Été.PDF",
        "f#t.csv",
        "f#Été.PDF (2)",
        "f#attachment",
    ]
    assert [getattr(one, "text", "error").strip() for one in found] == [
        TEXT,
        TEXT,
        "a;b\nчай;2",
        "error",
        "Forwarded",
    ]
    assert found[0].fields == {"from": "sender@example.org"}


def test_mail_with_no_charset_and_mail_that_is_not_readable():
    assert only("eml", b"Subject: x\n\n" + TEXT.encode()).text == TEXT
    assert "encrypted" in refusal("eml", "Content-Type: multipart/encrypted; boundary=b\n\n--b--")
    assert "not a mail" in refusal("eml", TEXT)
    nested = b"Content-Type: message/rfc822\n\n" * 25 + FILES["eml"]
    assert "inside more than 20" in str(read("eml", nested)[-1])


def test_an_mbox_goes_on_after_a_bad_message():
    start = b"From a Fri Jan  1 00:00:00 2027\r\n"
    messages = [
        b"Subject: a\r\n\r\nFrom here on\r\n>From there\r\n",
        b"Junk: x\r\n\r\n",
        b"Subject: c\r\n\r\nlast",
    ]
    first, bad, last = read("mbox", b"".join(start + one for one in messages))
    assert (first.text, bad.id, last.id, last.text) == (
        "From here on\nFrom there\n",
        "f#2",
        "f#3",
        "last",
    )


def test_limits():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2 << 20))
    with mock.patch.object(decoding, "ALWAYS_UNPACKED_BYTES", 1 << 20):
        assert "limit of 1 MB" in refusal("docx", packed.getvalue())
        assert "limit of 1 MB" in refusal("txt", gzip.compress(bytes(2 << 20)))
    with mock.patch.object(kinds, "MOST_DOCUMENT_CHARACTERS", 10):
        assert "limit of 10 characters" in refusal("txt", TEXT)
    assert "nested too deeply" in refusal("json", "[" * 100_000)
    assert "limits" in refusal("xml", "<a>" * 5000 + "</a>" * 5000)
    assert "--ocr" in refusal("jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(range(256)))


@pytest.mark.parametrize(
    "saved",
    [
        'id,text,note\n7,"a, b",x\n',
        "\ufeffID; Text ;Note\r\n\r\n7;a, b;x\r\n;;\r\n",
        "Letters of 2026\n\nid\ttext\tnote\n7\ta, b\tx",
        'sep=;\n"Export, all";;\nnote;id;text;\nx;7;"a, b";\n',
        'id, text, note\n7, "a, b", x\n',
        "id|body|note\r7|a, b|x\r",
    ],
)
def test_tables_as_people_save_them(saved):
    assert only("csv", saved, keep_columns=["note"]) == ti.Document(
        "7", "a, b", "", None, (), (), {"note": "x"}, type="csv"
    )


def test_odd_cells():
    assert only("log", "\x1b[1;32mgreen\x1b[0m").text.split() == ["green"]
    assert only("csv", "text\none, two; three").text == "one, two; three"
    assert only("tsv", 'id\ttext\n1\t"Hello" she said').text == '"Hello" she said'
    assert len(only("csv", "id,text\n1," + "long " * 100_000).text) == 500_000
    assert only("json", '[{"id": 7.0, "text": "x", "category": ["a", 2]}]')[:5:4] == (
        "7",
        ["a", "2"],
    )
    named = only(
        "csv", "Nr;Sujet;Corps\n1;t;x", id_column="nr", title_column="sujet", text_column="corps"
    )
    assert named[:3] == ("1", "x", "t")


@pytest.mark.parametrize(
    ("extension", "saved", "cause"),
    [
        ("csv", "name;message\na;b", "the columns are 'name', 'message'"),
        ("csv", "body,content\na,b", "'body' and 'content' could both be the text"),
        ("csv", "id,text\n1,one, two", "line 2: 3 cells under 2 columns"),
        ("csv", 'id,text\n1,"open\n2,b\n', "lines 2 to 3: a quote is not closed"),
        ("csv", "\n\n", "no header"),
        ("jsonl", "\n", "is empty"),
        ("json", '{"a": [{}], "b": [{}]}', "any of 'a', 'b'"),
        ("json", '[{"text": 1},\n]', "line"),
        ("jsonl", '{"text": {}}', "line 1: the text must be a string"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(extension, saved, cause):
    assert cause in refusal(extension, saved)


@pytest.mark.parametrize(
    ("label", "real", "text"),
    [
        ("ISO-8859-1", "cp1252", "l’œuvre"),
        ("gb2312", "gbk", "朱镕基"),
        ("windows-874", "cp874", "ข้าว"),
    ],
)
def test_charset_labels_as_mail_programs_mean_them(label, real, text):
    assert (
        only("eml", f"Content-Type: text/plain; charset={label}\n\n{text}".encode(real)).text
        == text
    )


def test_invitations_deleted_mail_and_broken_headers():
    mail = message()
    mail.add_alternative("LOCATION:Bahnhof", subtype="calendar")
    assert [one.text.strip() for one in read("eml", mail.as_bytes())] == [TEXT, "LOCATION:Bahnhof"]
    box = "".join(f"From a\nX-Mozilla-Status: 000{n}\nSubject: {n}\n\ntext\n" for n in (9, 1))
    assert only("mbox", box)[::2][:2] == ("f#2", "1")
    assert (
        only("eml", 'From: "\nTo: a@\nContent-Type: text/plain; x*\n\nhi', keep_columns=["to"]).text
        == "hi"
    )


def test_titles_and_inline_styles():
    assert (
        only("xml", "<feed><p>un<b>believ</b>able</p><b>a</b><b>b</b></feed>").text
        == "unbelievable\na\nb"
    )
    assert only("html", "<body><svg><title>icon</title></svg>text").title == ""
    for matter in ("---\ntitle: >\n  Mine\n---", '+++\ntitle = "Mine"\n+++'):
        assert only("md", f"{matter}\ntext")[1:3] == ("text", "Mine")


@pytest.mark.parametrize(
    "case",
    [json.loads(line) for line in (CASES / "files.jsonl").read_text("utf-8").splitlines()],
    ids=lambda case: case["file"],
)
def test_files_that_are_easily_misread(case):
    found = read(extension_of(case["file"]), (CASES / "files" / case["file"]).read_bytes())
    if case.get("may_be_refused") and isinstance(found[0], ti.ReadError):
        assert "is not UTF-8" in str(found[0])
        return
    assert all(isinstance(one, ti.Document) for one in found), found
    text = " ".join(" ".join(f"{one.title} {one.text}" for one in found).split())
    assert [phrase for phrase in case["has"] if phrase not in text] == []


RUSSIAN = "Я потерял паспорт вчера на вокзале и прошу помощи."


@pytest.mark.parametrize("head", ["", "<!-- § -->", "<script charset=''></script>"])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", RUSSIAN),
        ("cp1253", "Έχασα το διαβατήριό μου χθες στον σταθμό και ζητώ βοήθεια."),
        ("cp1250", "Včera jsem na nádraží ztratil cestovní pas a žádám o přidělení nového."),
        ("cp932", "昨日、駅でパスポートをなくしました。助けてください。"),
    ],
)
def test_text_after_a_long_run_of_ascii(head, encoding, text):
    markup = f"{head}<style>{'p { margin: 0cm; }' * 20_000}</style>" + f"<p>{text}</p>" * 5
    assert only("html", markup.encode(encoding)).text == "\n".join([text] * 5)


def test_a_declared_charset_is_found_amid_ascii():
    filler = "<link rel=stylesheet href=a.css>" * 20
    markup = f"{filler}<meta charset=iso-8859-5>{filler}<p>да"
    assert only("html", markup.encode("iso-8859-5")).text == "да"


@pytest.mark.parametrize("stray", [b"\xe9", b"\x96", b"\xff", b"\xe3\x81"])
@pytest.mark.parametrize("text", [TEXT, RUSSIAN, "München, Köln"])
def test_a_stray_byte_in_utf8_is_named(text, stray):
    cause = refusal("txt", b"first\nsecond " + stray + b" " + text.encode())
    assert f"line 2: the byte 0x{stray[0]:X} is not UTF-8" in cause
    assert "is not UTF-8" in refusal("", text.encode() + stray)


@pytest.mark.parametrize(
    ("extension", "header", "row"),
    [("csv", b"id,text\n", b"%d,%s\n"), ("jsonl", b"", b'{"id": %d, "text": "%s"}\n')],
)
def test_a_stray_byte_costs_only_its_record(extension, header, row):
    texts = ["Grüße".encode(), b"caf\xe9", "Köln".encode()]
    first, bad, last = read(extension, header + b"".join(row % one for one in enumerate(texts)))
    assert (first.text, bad.id, last.text) == ("Grüße", "1", "Köln")
    assert "0xE9 is not UTF-8" in str(bad)


def test_reading_a_table_leaves_the_csv_module_alone():
    before = csv.field_size_limit(1000)
    try:
        file = File("f", b"text\n" + b"x" * 200_000 + b"\ny", ti.ReadOptions())
        rows = kinds.read_file(file, "csv")
        assert len(next(rows).text) == 200_000
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(before)


def encoded_word(label, data):
    return f"=?{label}?B?{base64.b64encode(data).decode()}?="


@pytest.mark.parametrize(
    ("label", "real", "text"),
    [
        ("latin1", "cp1252", "l’œuvre"),
        ("x-gbk", "gbk", "朱镕基"),
        ("GB2312", "gbk", "朱镕基"),
        ("ks_c_5601-1987", "cp949", "똠방각하"),
        ("cp-850", "cp850", "Genève"),
        ("iso-8859-8-i", "iso-8859-8", "דרכון"),
        ("iso-2022-jp", "iso2022_jp", "旅券"),
        ("no-such-charset", "cp1251", RUSSIAN),
        ("us-ascii", "utf-8", "Genève"),
    ],
)
@pytest.mark.parametrize("form", ["raw", "encoded", "split", "forwarded"])
def test_headers_are_decoded_as_bodies_are(label, real, text, form):
    data = text.encode(real)
    pieces = [data[:1], data[1:]] if form == "split" else [data]
    words = "\n ".join(encoded_word(label, piece) for piece in pieces).encode()
    value = data if form == "raw" else words
    mail = b"From: %s <a@example.org>\nSubject: %sRe: %s\n" % (value, b" " * 80, value)
    mail += b"Content-Type: text/plain; charset=%s\n\n%s" % (label.encode(), data)
    if form == "forwarded":
        mail = b"Content-Type: message/rfc822\n\n" + mail
    found = read("eml", mail, keep_columns=["from"])[-1]
    assert (found.title, found.text.strip()) == (f"Re: {text}", text)
    assert text in found.fields["from"]


@pytest.mark.parametrize(
    "parameter",
    [
        f'filename="{encoded_word("gb2312", "镕.txt".encode("gbk"))}"',
        "filename*=gb2312''%E9F.txt",
        'filename="镕.txt"',
    ],
)
def test_names_of_attachments(parameter):
    assert read("eml", f"Subject: s\nContent-Disposition: attachment; {parameter}\n\nx")[1].id == (
        "f#镕.txt"
    )


@pytest.mark.parametrize(
    ("parameters", "text"),
    [
        ("format=flowed; DelSp=Yes", "passport\n> ab\n>> c\nFrom\n-- \nme"),
        ("format=flowed", "pass port\n> a b \n>> c\nFrom\n-- \nme"),
        ("delsp=yes", "pass \nport\n> a \n> b \n>> c\n From\n-- \nme"),
    ],
)
def test_flowed_text(parameters, text):
    body = "pass \nport\n> a \n> b \n>> c\n From\n-- \nme"
    mail = f"Content-Type: text/plain; {parameters}\n\n{body}"
    for line_break in "\n", "\r\n", "\r":
        assert only("eml", mail.replace("\n", line_break)).text == text


@pytest.mark.parametrize(
    "first", ["Status: RO\n", "Envelope-To: a\n", "ARC-Seal: i=1;\n" + "\tb=abcdefgh\n" * 2000]
)
def test_mail_is_recognised_whatever_header_is_first(first):
    assert only("", first.encode() + FILES["eml"]) == only("eml", FILES["eml"])


def test_a_note_with_labelled_lines_is_not_mail():
    note = "Place: Paris\nDate: Monday\nSubject: passports\n\nAgreed."
    assert only("", note).text == note


@pytest.mark.parametrize("extension", ["emlx", ""])
def test_apple_mail(extension):
    mail = FILES["eml"]
    saved = b'%-10d\n%s<?xml version="1.0"?>\n<plist><dict/></plist>' % (len(mail), mail)
    for data in saved, saved.replace(b"\n", b"\r\n"):
        assert only(extension, data) == only("eml", mail)


@pytest.mark.parametrize(
    ("between", "text"),
    [
        ("Note: lost\n\nMore *text*\n", "Note: lost\nMore text\nEnd"),
        ("Note: lost", "End\nNote: lost"),
        ("layout: post\ndate: 2026-01-02 10:00\nabout: a <b> c", "End\nabout: a <b> c"),
    ],
)
def test_markdown_between_two_rules(between, text):
    assert only("md", f"---\n{between}\n---\nEnd").text == text


@pytest.mark.parametrize("extension", ["xhtml", "xml"])
@pytest.mark.parametrize(
    "before", ["<script/>", "<script>'<![CDATA['</script>", "<!--<![CDATA[-->"]
)
def test_cdata_in_a_page(extension, before):
    markup = f"<html><body>{before}<p>a <![CDATA[<b> &amp; c]]> d</p></body></html>"
    assert only(extension, markup).text == "a <b> &amp; c d"


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ('<content src="https://example.org/a"/>', "Lost pass…"),
        ("<content>In Paris</content>", "Lost pass…\nIn Paris"),
        ("<content>Lost passport</content>", "Lost passport"),
    ],
)
def test_a_summary_is_kept_unless_the_content_repeats_it(content, text):
    for entry in (
        f"<summary>Lost pass…</summary>{content}",
        f"{content}<summary>Lost pass…</summary>",
    ):
        feed = f'<feed xmlns="http://www.w3.org/2005/Atom"><entry>{entry}</entry></feed>'
        assert sorted(only("atom", feed).text.split("\n")) == sorted(text.split("\n"))


@pytest.mark.parametrize(
    ("given", "code"),
    {
        "English": "en", "en_US.UTF-8": "en", " FRENCH ": "fr", "English (US)": "en",
        "de_DE@euro": "de", "sr_RS.UTF-8@latin": "sr", "English_United States.1252": "en",
        "Greek": "el", "Swahili": "sw", "Thai": "th", "Norwegian Bokmål": "nb", "Malay": "ms",
    }.items(),
)  # fmt: skip
def test_languages_by_name_and_locale(given, code):
    assert only("csv", f"text,language\nx,{given}".encode()).language == code


def test_a_language_that_is_unknown():
    assert "unknown language code 'Elvish'" in refusal("csv", "text,language\nx,Elvish")

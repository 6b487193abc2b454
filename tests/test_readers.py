import gzip
import io
import zipfile
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trigram_index as ti
from files import FILES, HTML, LINES, TEXT, TEXTUAL, TITLE, message, pdf, word
from trigram_index.readers import kinds
from trigram_index.text import decoding


def read(extension, data, **options):
    data = data.encode() if isinstance(data, str) else data
    return list(kinds.read_file(kinds.File("f", data, ti.ReadOptions(**options)), extension))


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
        assert only("", FILES[extension]) == found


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
            assert type(found) is ti.ReadError and str(found).startswith("f")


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
    assert only("pdf", pdf(["an inter-", "national treaty"])).text == "an international treaty"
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
    assert "not text" in refusal("jpg", b"\xff\xd8\xff\xe0\0\x10JFIF\0" + bytes(range(256)))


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
        "7", "a, b", "", None, [], (), {"note": "x"}
    )


def test_odd_cells():
    assert only("log", "\x1b[1;32mgreen\x1b[0m").text.split() == ["green"]
    assert only("csv", "text\none, two; three").text == "one, two; three"
    assert only("tsv", 'id\ttext\n1\t"Hello" she said').text == '"Hello" she said'
    assert len(only("csv", "id,text\n1," + "long " * 100_000).text) == 500_000
    assert only("json", '[{"id": 7.0, "text": "x", "category": ["a", 2]}]')[::4] == (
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

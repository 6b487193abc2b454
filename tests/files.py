"""The same French letter, as each kind of file."""

import csv
import io
import json
import struct
from email.message import EmailMessage

import docx

TITLE = "Passeport perdu"
LINES = [
    "Bonjour, j'ai perdu mon passeport à la gare cet été.",
    "Pouvez-vous m'aider dès demain, s'il vous plaît ?",
]
TEXT = "\n".join(LINES)
HTML = f"<html><title>{TITLE}</title><script>hidden()</script><p>{LINES[0]}<p>{LINES[1]}</html>"


def pdf(lines=LINES, trailer=b""):
    shown = b"".join(b"(%s) Tj T* " % line.encode("cp1252") for line in lines)
    stream = b"BT /F 12 Tf 14 TL 50 700 Td %s ET" % shown
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F %s>>>>>>" % font,
        b"<</Length %d>>\nstream\n%s\nendstream" % (len(stream), stream),
        b"<</Title(%s)>>" % TITLE.encode(),
    ]
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%%PDF-1.4\n%strailer\n<</Root 1 0 R/Info 5 0 R%s>>\n%%%%EOF\n" % (body, trailer)


def word(footer=""):
    document, saved = docx.Document(), io.BytesIO()
    document.core_properties.title = TITLE
    paragraph = document.add_paragraph(LINES[0][:10])
    paragraph.add_run(LINES[0][10:]).bold = True
    document.add_table(1, 1).cell(0, 0).text = LINES[1]
    document.sections[0].footer.paragraphs[0].text = footer
    document.save(saved)
    return saved.getvalue()


def message(text=TEXT, **options):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "sender@example.org", TITLE
    mail.set_content(text, **options)
    return mail


def compound_file(tree):
    """An OLE file of a dict of streams and storages. Each stream is padded to 4,096 bytes."""
    none, end, entries, body, fat = 0xFFFFFFFF, 0xFFFFFFFE, [], b"", [0xFFFFFFFD]

    def sectors(data):
        nonlocal body
        first, count, body = len(fat), len(data) // 512, body + data
        fat.extend([*range(first + 1, first + count), end])
        return first

    def add(name, content, sibling, kind):
        number, child, start, size = len(entries), none, end, 0
        entries.append(b"")
        if isinstance(content, dict):
            for pair in content.items():
                child = add(*pair, child, 1 if isinstance(pair[1], dict) else 2)
        else:
            start, size = sectors(content.ljust(4096, b"\0")), 4096
        wide = name.encode("utf-16-le")
        fields = wide, len(wide) + 2, kind, 1, none, sibling, child, start, size
        entries[number] = struct.pack("<64sHBBIII36xIQ", *fields)
        return number

    add("Root Entry", tree, none, 5)
    directory = sectors(b"".join(entries).ljust(4096, b"\0"))
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x2I4x6I", 62, 3, 0xFFFE, 9, 6, 1, directory, 4096, end, 0, end, 0, 0
    )
    table = struct.pack(f"<{len(fat)}I", *fat)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + body


def table(separator):
    saved = io.StringIO()
    csv.writer(saved, delimiter=separator).writerows([["title", "text"], [TITLE, TEXT]])
    return saved.getvalue()


_RECORD = json.dumps({"title": TITLE, "text": TEXT}, ensure_ascii=False)
TEXTUAL = {
    "txt": TEXT,
    "md": f"---\ntitle: '{TITLE}'\n---\n*{LINES[0]}*\n\n- [{LINES[1]}](https://example.org/hidden)\n",
    "html": HTML,
    "xml": f'<?xml version="1.0"?><a><b>{LINES[0]}</b><!-- hidden --><c>{LINES[1]}</c></a>',
    "rss": f"<rss><channel><item><title>{TITLE}</title>"
    f"<description><![CDATA[{HTML}]]></description></item></channel></rss>",
    "atom": f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>{TITLE}</title><content>{TEXT}</content></entry></feed>',
    "jsonl": _RECORD,
    "json": f'{{"count": 1,\n"items": [{_RECORD}]}}',
    "csv": table(","),
    "tsv": table("\t"),
}
FILES = {
    **{extension: text.encode() for extension, text in TEXTUAL.items()},
    "pdf": pdf(),
    "docx": word(),
    "eml": message(charset="iso-8859-15", cte="quoted-printable").as_bytes(),
    "mbox": b"From sender Fri Jan  1 00:00:00 2027\n" + message().as_bytes(),
}

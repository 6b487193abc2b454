"""The same French letter, as each kind of file."""

import csv
import io
import json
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

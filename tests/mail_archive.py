"""A small archive of mail, with an attachment, a zip file and a table."""

import zipfile
from email.message import EmailMessage

import whoosh_trigram as wt

OFFER = b"<html><script>alert(1)</script><p>Twelve oak chairs are on offer."


def message(number, text, attachment=None):
    mail = EmailMessage()
    mail["From"] = f"Sender Number{number} <s{number}@example.org>"
    mail["Subject"], mail["Message-ID"] = f"Letter {number}", f"<{number}@example.org>"
    mail["Date"] = f"5 Mar {1970 + number} 10:00:00 +0000"
    if number == 2:
        mail["References"] = "<1@example.org>"
    mail.set_content(text)
    if attachment:
        mail.add_attachment(attachment, "text", "html", filename="offer.html")
    return b"From x Tue Mar  5 14:30:00 2024\n" + mail.as_bytes()


def index_archive(tmp_path):
    """Write it to `files` in a folder, and index that in `ix`."""
    (files := tmp_path / "files").mkdir()
    others = (message(n, "The rent is due about now.") for n in range(2, 52))
    (files / "box.mbox").write_bytes(b"".join([message(1, "See the quote.", OFFER), *others]))
    with zipfile.ZipFile(files / "all.zip", "w") as archive:
        archive.writestr("copy.html", OFFER)
        archive.writestr("secret.txt", "Hidden words.")
    (files / "rows.csv").write_text("text\nΟ δρόμος είναι μακρύς και δύσκολος.\n图书馆下个月开放\n")
    wt.index_sources(tmp_path / "ix", files)
    return tmp_path

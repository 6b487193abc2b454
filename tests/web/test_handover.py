"""Links, originals and exports give what the page showed."""

import json
import os
import zipfile
from email.message import EmailMessage

import pytest
from test_page import parsed, total_of

import whoosh_trigram as wt
from mail_archive import message
from support import write_records
from trigram_app.web.app import create_app


def serving(root, *sources):
    wt.index_sources(root / "ix", list(sources))
    return create_app(root / "ix", edit=True, originals=True).test_client()


def original_link(tree):
    return next(iter(tree.xpath("//a[text()='Download the original']/@href")), None)


def test_links_follow_their_documents_when_a_mailbox_shifts(tmp_path):
    def index(*numbers):
        letters = (message(n, f"The quote for lot{n}.", b"<p>Offer %d" % n) for n in numbers)
        box.write_bytes(b"".join(letters))
        return serving(tmp_path, box)

    def text(address):
        return parsed(client, address).find_class("text")[0].text_content()

    box = tmp_path / "box.mbox"
    client = index(1, 2)
    hit = parsed(client, "/?q=lot1").find(".//article//a").get("href")
    letter = parsed(client, hit)
    form = letter.find(".//form[@method]")
    corrected = client.post(form.action, data={"token": form.fields["token"], "category": "a"})
    pages = letter, parsed(client, "/"), parsed(client, "/corrected")
    links = [link for one in pages for link in one.xpath("//a/@href") if "/document?" in link]
    shown = {link: text(link) for link in [corrected.location, *links]}
    download = original_link(parsed(client, letter.xpath("//*[@id='attachments']//@href")[0]))
    index(3, 1, 2)
    assert {link: text(link) for link in shown} == shown
    assert client.get(download).data == b"<p>Offer 1"
    index(3, 2)
    assert client.get(hit).status_code == client.get(download).status_code == 404


def test_a_link_to_a_file_outlasts_an_edit(tmp_path):
    (note := tmp_path / "note.txt").write_text("The first draft.")
    hit = parsed(serving(tmp_path, note), "/").find(".//article//a").get("href")
    note.write_text("The second draft.")
    assert "The second draft." in serving(tmp_path, note).get(hit).text


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
def test_an_attachment_has_its_own_bytes_and_name(tmp_path, transfer):
    data, mail = "Le café est fermé.\n".encode("latin-1"), EmailMessage()
    mail["Subject"] = "Hours"
    charset = {"charset": "iso-8859-1"}
    mail.add_attachment(data, "text", "plain", cte=transfer, filename="NOTICE", params=charset)
    (path := tmp_path / "a.eml").write_bytes(mail.as_bytes())
    client = serving(tmp_path, path)
    answer = client.get("/original", query_string={"id": f"{path}#NOTICE"})
    assert answer.data == data
    assert answer.headers["Content-Disposition"] == "attachment; filename=NOTICE"


def test_an_attached_message_keeps_its_line_ends(tmp_path):
    inner = b"Subject: Hours\r\nContent-Type: text/plain; charset=latin-1\r\n\r\nLe caf\xe9.\r\n"
    (path := tmp_path / "a.eml").write_bytes(
        b"Subject: Fwd\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\n"
        b"--b\r\nContent-Type: message/rfc822\r\n\r\n%s\r\n--b--\r\n" % inner
    )
    address = {"id": f"{path}#attachment"}
    assert serving(tmp_path, path).get("/original", query_string=address).data == inner


def test_an_original_is_offered_exactly_where_it_can_be_had(tmp_path):
    (files := tmp_path / "files").mkdir()
    letters = [message(n, f"Letter {n}.", b"<p>Offer %d" % n) for n in (3, 1, 2)]
    (files / "box.mbox").write_bytes(b"".join(letters[1:]))
    (files / "rows.csv").write_text("text\nThe first row.\nThe second row.\n")
    write_records(files / "own.jsonl", {"id": "own", "text": "A record with an id."})
    with zipfile.ZipFile(files / "all.zip", "w") as archive:
        archive.writestr("a.txt", "A member.")
        archive.writestr("rows.csv", "text\nA row in a member.\n")
    for name in "same", "touched", "edited", "gone":
        (files / f"{name}.txt").write_text(f"This one is {name}.")
    serving(tmp_path, files)
    wt.remove(tmp_path / "ix", [f"{files}/box.mbox#1#offer.html"])
    (files / "box.mbox").write_bytes(b"".join(letters))
    client, offered = serving(tmp_path, files), set()
    os.utime(files / "touched.txt", (1, 1))
    (files / "edited.txt").write_text("This one is longer now.")
    (files / "gone.txt").unlink()
    for hit in client.get("/api/search?limit=99").json["hits"]:
        address = {"id": hit["id"]}
        works = client.get("/original", query_string=address).status_code == 200
        assert ("/original?" in client.get("/document", query_string=address).text) == works, hit
        if works:
            offered.add(hit["id"].removeprefix(f"{files}/"))
    mail = {f"box.mbox#{n}{part}" for n in (1, 3) for part in ("", "#offer.html")}
    assert offered == {"same.txt", "touched.txt", "all.zip#a.txt", *mail}


def exported_as_counted(client, search):
    """Checks that a search's export has the hits that its page counted, and gives their number."""
    tree = parsed(client, f"/?{search}")
    [address, _] = tree.xpath("//a[starts-with(., 'Export')]/@href")
    exported = [json.loads(line)["id"] for line in client.get(address).text.splitlines()]
    hits = client.get(f"/api/search?{search}&limit=1000").json["hits"]
    assert sorted(exported) == sorted(hit["id"] for hit in hits)
    assert len(exported) == total_of(tree)
    return len(exported)


@pytest.mark.parametrize("choice", ["without=passport:passeport", "cross_language=no"])
def test_the_export_leaves_out_the_translations_that_the_page_did(cross_index, choice):
    client = create_app(cross_index).test_client()
    fewer = exported_as_counted(client, f"q=passport&{choice}")
    assert fewer < exported_as_counted(client, "q=passport")


@pytest.mark.parametrize(
    ("search", "total"),
    [
        ("language=en&language=fr", 3),
        ("q=canoe+zzyzx", 2),
        ("q=orchestre+paddle+canoe+shed+river&language=en", 2),
        ("q=old+paddle+canoe+shed", 2),
        ('q=where+is+the+paddle+of+the+"canoe+old"+by+the+river+shed', 2),
        ("q=paddlle", 1),
    ],
)
def test_the_export_gives_way_and_filters_as_the_page_does(tmp_path, search, total):
    records = write_records(
        tmp_path / "r.jsonl",
        {"text": "The old canoe and its paddle are in the shed.", "language": "en"},
        {"text": "An old canoe by the shed.", "language": "en"},
        {"text": "Un orchestre.", "language": "fr"},
        {"text": "Ein Haus.", "language": "de"},
    )
    assert exported_as_counted(serving(tmp_path, records), search) == total

"""Outlook's messages, contacts and appointments."""

import struct
import uuid
from email.message import EmailMessage

import pytest

from files import compound_file
from trigram_index.readers.file import File
from trigram_index.readers.kinds import read_file
from trigram_index.readers.options import ReadOptions


def properties(by_tag):
    """Text is stored as UTF-16 and bytes as 8-bit text, but for HTML and an attachment's."""
    streams, table = {}, bytes(32)
    for tag, value in by_tag.items():
        if isinstance(value, int):
            table += struct.pack("<HHIQ", 3, tag, 0, value)
        elif isinstance(value, str):
            streams[f"__substg1.0_{tag:04X}001F"] = value.encode("utf-16-le")
        else:
            streams[f"__substg1.0_{tag:04X}{'0102' if tag in (0x1013, 0x3701) else '001E'}"] = value
    return streams | {"__properties_version1.0": table}


def read(by_tag, storages=()):
    data = compound_file(properties(by_tag) | dict(storages))
    return list(read_file(File("f", data, ReadOptions()), "msg"))


def names(property_set, *ids):
    """The map that gives these named properties the tags from 0x8000 on."""
    guid = uuid.UUID(f"{property_set}-0000-0000-c000-000000000046").bytes_le
    entries = b"".join(struct.pack("<IHH", id, 3 << 1, n) for n, id in enumerate(ids))
    return {"__nameid_version1.0": {"__substg1.0_00020102": guid, "__substg1.0_00030102": entries}}


@pytest.mark.parametrize(
    ("text", "subject_codec", "body_codec", "numbers"),
    [
        ("öäü", "cp1252", "cp1252", {0x3FDE: 65001, 0x3FF1: 1031}),
        ("öäü", "latin-1", "latin-1", {0x3FDE: 28591}),
        ("да", "cp1251", "koi8-r", {0x3FDE: 20866, 0x3FFD: 1251}),
        ("да", "cp1251", "cp1251", {0x3FF1: 1049}),
        ("表", "cp932", "cp932", {0x3FDE: 50220, 0x3FF1: 1041}),
    ],
)
@pytest.mark.parametrize("body", [0x1000, 0x1013])
def test_code_pages(text, subject_codec, body_codec, numbers, body):
    [letter] = read({0x37: text.encode(subject_codec), body: text.encode(body_codec)} | numbers)
    assert (letter.title, letter.text.strip()) == (text, text)


def test_a_signed_message_keeps_its_attachments():
    content = EmailMessage()
    content.set_content("Signed words")
    content.add_attachment("The tenancy agreement", filename="contract.txt")
    signed = (
        b'Content-Type: multipart/signed; boundary="s"\n\n--s\n%s\n--s\n'
        b"Content-Type: application/pkcs7-signature\n\nAAAA\n--s--\n" % content.as_bytes()
    )
    part = properties({0x370E: "multipart/signed", 0x3701: signed})
    found = read({0x37: "Lease", 0x1000: "Signed words"}, {"__attach_version1.0_#00000000": part})
    assert [(one.id, one.title, one.text.strip()) for one in found] == [
        ("f", "Lease", "Signed words"),
        ("f#contract.txt", "", "The tenancy agreement"),
    ]


@pytest.mark.parametrize(
    "given", [{0x1042: "<1@x>"}, {0x1039: "<1@x> <2@x>"}, {0x7D: "In-Reply-To:\r\n <1@x>\r\n"}]
)
def test_a_reply_keeps_its_thread(given):
    [letter] = read({0x1000: "Yes", 0x1035: "<3@x>"} | given)
    assert letter.metadata["thread"] == "1@x"


def test_an_exchange_senders_address_is_in_the_transport_headers():
    headers = "Microsoft Mail Internet Headers Version 2.0\r\nFrom: Ana <ana@example.org>\r\n"
    [letter] = read({0x1000: "Yes", 0xC1A: "Ana Ruíz", 0xC1F: "/O=FIRM/CN=ANA", 0x7D: headers})
    assert letter.sender == "Ana Ruíz <ana@example.org>"


def test_a_contacts_fields_follow_its_notes():
    fields = {0x3A16: "Fence Co", 0x8000: "fox@example.org", 0x8001: "SMTP"}
    [contact] = read({0x1013: b"<p>Jumps"} | fields, names("00062004", 0x8083, 0x8082))
    assert contact.text.split() == ["Jumps", "Fence", "Co", "fox@example.org"]


def test_an_appointment_has_its_place_and_time():
    fields = {0x8000: "Room 4", 0x8001: 133_541_226_000_000_000}
    [meeting] = read({0x37: "Review"} | fields, names("00062002", 0x8208, 0x820D))
    assert meeting.text.strip().splitlines() == ["Room 4", "2024-03-05 14:30 UTC"]


def test_a_contacts_certificate_is_not_text():
    [contact] = read({0x3A16: "Fence Co"}, {"__substg1.0_3A220102": b"0\x82\x03certificate"})
    assert contact.text.strip() == "Fence Co"


def test_html_in_utf8_is_not_read_in_the_messages_code_page():
    [letter] = read({0x1013: "<p>Grüße".encode(), 0x3FFD: 1252})
    assert letter.text.strip() == "Grüße"

"""Zip and tar archives: damage, limits and the encodings of names."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from folders import texts
from support import run
from trigram_index.base import decoding
from trigram_index.base.errors import ReadError
from trigram_index.readers.file import File
from trigram_index.readers.kinds import read_file
from trigram_index.readers.options import ReadOptions

NOTES = {f"{name}.txt".encode(): f"The houses of {name}".encode() for name in "abc"}


def tar(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w", format=tarfile.GNU_FORMAT, encoding="l1") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name.decode("l1"))
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def zip(members):
    """Its names are the given bytes, without the flag for UTF-8."""
    stand_ins = {name: chr(ord("V") + n) * len(name) for n, name in enumerate(members)}
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(stand_ins[name]), content)
    data = saved.getvalue()
    for name, stand_in in stand_ins.items():
        data = data.replace(stand_in.encode(), name)
    return data


def read(data, extension):
    return list(read_file(File("f", data, ReadOptions()), extension))


def flipped(data, place, bit=1):
    return data[:place] + bytes([data[place] ^ bit]) + data[place + 1 :]


TAR, ZIP = tar(NOTES), zip(NOTES)
DIRECTORY = ZIP.index(b"PK\1\2")
WITH_ZIP = zip(NOTES | {b"d.zip": zip({b"e.txt": b"inner"})})
DAMAGE = {
    "header.tar": (TAR, flipped(TAR, 1024)),
    "zeroed.tar": (TAR, TAR[:1024] + bytes(1024) + TAR[2048:]),
    "cut-in-header.tar": (TAR, TAR[:1100]),
    "cut-between-members.tar": (TAR, TAR[:1024]),
    "cut-in-member.tar": (TAR, TAR[:1540]),
    "comment-length.zip": (ZIP, flipped(ZIP, DIRECTORY + 33)),
    "name.zip": (ZIP, flipped(ZIP, DIRECTORY + 46, 8)),
    "cut-after-inner-zip.zip": (WITH_ZIP, WITH_ZIP[: WITH_ZIP.index(b"PK\5\6") + 22]),
    "inner.zip": (zip({b"in.tar": TAR}), zip({b"in.tar": flipped(TAR, 1024)})),
}


@pytest.mark.parametrize("name", DAMAGE)
def test_a_damaged_archive_fails_and_its_documents_stay(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    sound, damaged = DAMAGE[name]
    Path(name).write_bytes(sound)
    assert run("index", name, "--index", "ix").status == 0
    before = texts()
    Path(name).write_bytes(damaged)
    done = run("index", name, "--index", "ix")
    assert (bool(done.status), "damaged" in done.err, texts()) == (True, True, before)


def test_a_zip_may_follow_a_program_and_have_a_comment():
    with zipfile.ZipFile(data := io.BytesIO(ZIP), "a") as archive:
        archive.comment = b"Notes"
    assert [one.id for one in read(b"MZ" * 99 + data.getvalue(), "zip")] == [
        f"f#{name}.txt" for name in "abc"
    ]


@pytest.mark.parametrize("extension", ["tgz", "zip"])
def test_the_limit_counts_every_level_of_nested_tars(monkeypatch, extension):
    monkeypatch.setattr(decoding, "ALWAYS_UNPACKED_BYTES", 1 << 20)
    data = tar({b"a.txt": b"a" * 400_000})
    for _ in range(3):
        data = tar({b"in.tar": data})
    data = gzip.compress(data)
    [error] = read(zip({b"in.tgz": data}) if extension == "zip" else data, extension)
    assert isinstance(error, ReadError)
    assert str(error) == "f: unpacks to more than the limit of 1 MB"


@pytest.mark.parametrize("pack", [zip, tar])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("表.txt", "cp932"),  # Its second byte is a backslash.
        ("予定表", "cp932"),
        ("機能.txt", "cp932"),  # Among all encodings, it is likeliest in EBCDIC.
        ("Grüße.txt", "cp1252"),
        ("café.txt", "cp850"),
        ("Договор аренды.txt", "koi8-r"),
    ],
)
def test_names_in_an_older_encoding_beside_utf8(pack, name, encoding):
    data = pack({name.encode(encoding): b"visa", "été.txt".encode(): b"summer"})
    assert [one.id for one in read(data, pack.__name__)] == [f"f#{name}", "f#été.txt"]


def test_a_backslash_after_an_accent_still_ends_a_folders_name():
    data = zip({"café\\".encode("cp850"): b"", "café\\menu.txt".encode("cp850"): b"soup"})
    assert [one.id for one in read(data, "zip")] == ["f#café/menu.txt"]


def test_a_few_words_are_read_in_the_encoding_of_the_names():
    text = "さしすせそ\nたちつてと\n"
    data = zip({"文章1.txt".encode("cp932"): text.encode("cp932"), b"utf8.txt": "été".encode()})
    assert [one.text for one in read(data, "zip")] == [text, "été"]

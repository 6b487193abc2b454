"""With default settings, an index holds nothing that wasn't meant for it."""

import io
import os
import shutil
from email.message import EmailMessage
from unittest import mock

import pytest
from PIL import Image

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, names, paths, write
from support import run
from trigram_index.readers import ocr
from whoosh_trigram.collection.originals import original


@pytest.mark.parametrize("target", ["../private", "../private/key", ".git/key"])
def test_a_link_that_leads_out_is_named_and_left_out(files, target):
    write({"private/key": "secret", "docs/.git/key": "secret"})
    (files / "k").symlink_to(target)
    assert index("docs", says=["docs/k", "--follow-links"]) == {"unchanged": 3, "skipped": 1}
    assert "docs/k" not in run("tag", "docs").out
    with pytest.warns(UserWarning, match="docs/k"):
        assert len(list(ti.read_documents("docs"))) == 3
    assert index("docs", "--follow-links") == {"added": 1, "unchanged": 3}
    assert index("docs") == {"unchanged": 4}
    assert "deleted" not in index("docs", "--no-follow-links", says=["docs/k", "--prune"])
    assert index("docs", "--prune")["deleted"] == 1


def test_a_link_into_the_sources_adds_nothing(files):
    write({"more/d.txt": "more", "docs/hr/pay.txt": "secret"})
    for name, target in {"l1": "a.txt", "l2": "../more", "l3": "hr", "l4": "hr/pay.txt"}.items():
        (files / name).symlink_to(target)
    for following in [], ["--follow-links"]:
        assert "skipped" not in index("docs", "more", "--exclude", "hr", *following)
        assert paths() == ["docs/a.txt", "docs/b.txt", "docs/sub/c.html", "more/d.txt"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_new_index_is_for_its_owner_alone(files, exists):
    shutil.rmtree("ix")
    if exists:
        os.mkdir("ix", 0o755)
    index("docs")
    assert os.stat("ix").st_mode & 0o077 == 0


def test_an_exclusion_holds_from_above_and_below(files):
    write(dict.fromkeys(["d/top.key", "d/pub/a.key", "d/pub/hr/pay", "d/pub/note"], "text"))
    index("d/pub", "--exclude", "*.key", "--exclude", "hr")
    index("d", "--exclude", "pub/hr")
    assert index("d/pub/a.key", "d/pub/hr", says=["'*.key'"]) == {"skipped": 2}
    assert [name for name in paths() if name.startswith("d/")] == ["d/pub/note", "d/top.key"]
    assert index("d/pub", "--exclude", "", "--exclude", "*.key") == {"added": 1, "unchanged": 1}
    assert index("d") == {"unchanged": 3}
    assert index("d", "--exclude", "") == {"added": 1, "unchanged": 3}


def test_a_later_exclusion_adds_to_an_earlier_one(files):
    write(dict.fromkeys(["d/pub/hr/pay", "d/pub/note", "d/a.tmp"], "text"))
    index("d", "--exclude", "pub/hr", "--exclude", "*.tmp")
    assert index("d", "--exclude", "*.bak") == index("d/pub") == {"unchanged": 1}
    assert index("d/pub", "--exclude", "") == {"added": 1, "unchanged": 1}
    assert index("d") == {"unchanged": 2}


def test_what_an_exclusion_now_covers_is_named_and_goes_with_prune(files):
    counts = index("docs", "--exclude", "sub", says=["sub/c.html", "excluded", "--prune"])
    assert counts == {"unchanged": 2, "skipped": 1}
    with pytest.warns(UserWarning, match="c.html"):
        assert wt.index_sources("ix", "docs").deleted == 0
    assert index("docs", "--prune") == {"unchanged": 2, "deleted": 1}


def test_exclusions_move_with_a_folder(files):
    write({"docs/sub/a.key": "secret"})
    index("docs", "--exclude", "sub/*.key")
    files.rename("renamed")
    assert index("renamed") == {"moved": 3}


def test_a_maildirs_folders_are_not_hidden(files):
    letter = "From: a@example.org\nSubject: Hello\n\nText\n"
    write({name: letter + name for name in ("m/cur/1", "m/.Sent/cur/2", "m/.git/3")})
    write({"docs/.maildir/cur/4": letter})
    index("m", "docs")
    assert names() == ["1", "2", "a.txt", "b.txt", "c.html"]


def test_the_release_s_exclusions_and_options_still_hold(tmp_path):
    from whoosh_trigram.migrations.ledgers import upgraded_ledger

    given = {"exclude": ["*.key"], "encoding": "cp1251", "include": [], "text_column": None}
    old = {"options": {"/d": given, "": {"text_column": "msg"}}, "stamps": {"/d/a": "3 4 5 ab 1"}}
    new = upgraded_ledger(old)
    assert new["options"] == {"/d": {"encoding": "cp1251"}}
    assert new["exclusions"] == {"/d": {"*.key": []}}
    assert list(new["files"]["/d/a"][:3]) == ["3 4 5", "", 1]


def test_an_original_is_cut_out_in_the_given_format_and_without_ocr(files):
    letter = EmailMessage()
    letter["Subject"] = "Permit"
    letter.set_content("It is attached.")
    Image.new("L", (600, 600)).save(picture := io.BytesIO(), "png")
    letter.add_attachment(picture.getvalue(), "image", "png", filename="a.png")
    write({"box.txt": f"From ann Mon Jan  1 00:00:00 2024\n{letter}"})
    index("box.txt", "--format", "mbox")
    with wt.open_dir("ix").searcher() as searcher, mock.patch.object(ocr, "read_pages") as read:
        name, data = original("ix", searcher, os.path.abspath("box.txt#1"))
    assert name == "message.eml" and data.startswith(b"Subject: Permit") and not read.called

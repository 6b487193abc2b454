"""Documents go when their files are gone, and only then."""

import ast
import errno
import os
import pkgutil
import shutil
import sys
from importlib import import_module, metadata
from pathlib import Path
from threading import Thread
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import whoosh_trigram as wt
from folders import index, names, paths, texts, write
from misleading import MODEL, RECORDS
from support import stored, write_records
from trigram_index import readers
from trigram_index.readers import kinds, sources
from trigram_index.readers.walk import folders
from trigram_index.readers.walk.paths import printable_path, system_path
from whoosh_trigram.collection import ledger


def test_an_emptied_subfolder_keeps_its_documents_and_a_removed_one_does_not(files):
    write({"docs/old/deep/d.txt": "d", "docs/sub/deep/e.txt": "e"})
    index("docs")
    shutil.rmtree("docs/old")
    shutil.rmtree("docs/sub")
    write({"docs/sub/.DS_Store": ""})
    counts = index("docs", says=["docs/sub", "2 documents", "--prune"])
    assert counts == {"unchanged": 2, "deleted": 1, "skipped": 1}
    assert index("docs", "--prune") == {"unchanged": 2, "deleted": 2}


@pytest.mark.parametrize("target", ["disk", "disk/d.txt"])
def test_a_dangling_link_keeps_its_documents(files, target):
    write({"disk/d.txt": "d"})
    (files / "link").symlink_to(Path(target).resolve())
    index("docs", "--follow-links")
    shutil.rmtree("disk")
    assert "deleted" not in index("docs", says=["docs/link", "--prune"])
    assert index("docs", "--prune")["deleted"] == 1


@pytest.mark.parametrize(
    ("name", "full", "emptied"),
    [
        ("r.jsonl", '{"text": "one"}', ""),
        ("r.json", '[{"id": 1, "text": "one"}]', "[]"),
        ("r.csv", "id,text\n1,one\n", ""),
        ("r.csv", "id,text\n1,one\n", "id,text\n"),
        ("r.mbox", "From x\nSubject: s\n\none\n", "\n"),
        ("r.txt", "one", ""),
    ],
)
def test_an_emptied_file_keeps_its_documents(files, name, full, emptied):
    write({files / name: full})
    index("docs")
    write({files / name: emptied})
    for _ in range(2):
        assert index("docs", says=[name, "is empty", "--prune"]) == {"unchanged": 3, "skipped": 1}
    assert index("docs", "--prune") == {"unchanged": 3, "deleted": 1}


@pytest.mark.parametrize("successor", ["folder", "b.txt", "../outside.txt", "nowhere"])
def test_a_file_that_becomes_a_folder_or_a_link_loses_its_text(files, successor):
    write({"outside.txt": "outside"})
    (files / "a.txt").unlink()
    if successor == "folder":
        (files / "a.txt").mkdir()
    else:
        (files / "a.txt").symlink_to(successor)
    assert index("docs")["deleted"] == 1
    assert names() == ["b.txt", "c.html"]


@pytest.mark.parametrize(
    ("old", "source"), [("docs", "docs"), ("docs", "docs2"), ("docs/sub", "docs")]
)
def test_a_move_that_leaves_a_link_behind(files, old, source):
    os.rename(old, f"{old}2")
    os.symlink(f"{Path(old).name}2", old)
    write({"docs/sub/c.html": "new"})
    assert "skipped" not in index(source)
    assert texts() == ["The houses of a.txt", "The houses of b.txt", "new"]


def test_a_linked_source_that_is_pointed_elsewhere(files):
    write({"v1/t.csv": "id,msg\n1,old\n", "v1/x.txt": "old", "v2/t.csv": "id,msg\n1,new\n"})
    os.mkdir("empty")

    def point_at(target, *arguments):
        Path("current").unlink(missing_ok=True)
        Path("current").symlink_to(target)
        return index("current", *arguments)

    assert point_at("v1", "--text-column", "msg") == {"added": 2}
    assert point_at("empty") == {"skipped": 1}
    assert point_at("v2") == {"added": 1, "deleted": 2}
    assert point_at("docs") == {"unchanged": 3, "deleted": 1}
    assert point_at("v2") == {"added": 1}  # `docs` is a source in its own right.


@pytest.mark.parametrize("copied", [False, True])
def test_a_moved_collection_keeps_its_options_and_corrections(files, copied):
    MODEL.save("model")
    write_records(files / "r.jsonl", *RECORDS)
    write({"docs/t.csv": "msg\nhello\n"})
    index("docs/t.csv", "--text-column", "msg")
    index("docs", "--model", "model")
    assert wt.reclassify(wt.open_dir("ix")).changed

    def tags():
        return {Path(id).name: one["tag_origin"] for id, one in stored(wt.open_dir("ix")).items()}

    before = tags()
    if copied:
        shutil.copytree("docs", "e", copy_function=shutil.copy)
        shutil.rmtree("docs")
    else:
        files.rename("e")
    assert index("e") == {"moved": len(before)}
    assert tags() == before and "e/t.csv#1" in paths()
    assert index("e") == {"unchanged": len(before)}


def test_a_move_is_no_evidence_about_other_files(files):
    write_records(files / "r.jsonl", {"id": "r1", "text": "one"})
    index("docs")
    files.rename("e")
    os.remove("e/b.txt")
    write_records(Path("e/r.jsonl"), {"id": "r1", "text": "one"}, {"id": "r2", "text": "two"})
    counts = index("e", "--prune", says=["docs: has moved"])
    assert counts == {"moved": 3, "added": 1, "skipped": 1}
    assert index("docs", "--prune") == {"deleted": 1}
    assert paths() == ["e/a.txt", "e/sub/c.html", "r1", "r2"]


@pytest.mark.parametrize("left", [None, "mnt", "mnt/disk", "mnt/disk/d"])
def test_a_backup_of_an_unmounted_folder_is_no_move(files, left):
    write({"mnt/disk/d/x.txt": "x", "mnt/disk/d/sub/y.txt": "y"})
    index("mnt/disk/d")
    shutil.copytree("mnt/disk/d", "backup")
    shutil.rmtree("mnt")
    if left:
        os.makedirs(left)
    assert index("backup") == {"added": 2}


def test_a_table_that_moves_onto_another_replaces_its_records(files):
    write({"docs/s.csv": "id,text\n1,one\n", "docs/t.csv": "id,text\n2,two\n"})
    index("docs")
    os.replace("docs/s.csv", "docs/t.csv")
    assert index("docs") == {"moved": 1, "deleted": 1, "unchanged": 3}
    assert names() == ["1", "a.txt", "b.txt", "c.html"]


def test_files_that_move_and_cannot_be_read_keep_their_documents(files):
    write({"docs/s.csv": "id,text\n1,one\n", "docs/t.csv": "id,text\n2,two\n"})
    index("docs")
    os.rename("docs/t.csv", "docs/u.csv")
    os.rename("docs/s.csv", "docs/t.csv")
    assert index("docs", "--text-column", "missing") == {"skipped": 2, "unchanged": 3}


def test_looking_for_moves_opens_no_unchanged_file_and_no_pipe(files):
    os.remove("docs/a.txt")
    os.mkfifo("docs/a.txt")
    write({"docs/d.txt": "The houses of d.txt"})
    Thread(target=write, args=[{"docs/a.txt": "Piped"}], daemon=True).start()
    with mock.patch("whoosh_trigram.collection.moves.file_digest") as digest:
        index("docs/a.txt", "docs")
    assert "Piped" in texts() and not digest.called


@pytest.mark.parametrize(("name", "call"), [("os.stat", os.stat), ("builtins.open", open)])
def test_a_file_that_may_not_be_read_keeps_its_document_even_when_pruning(files, name, call):
    def denying(path, *arguments, **options):
        if str(path).endswith("c.html"):
            raise PermissionError(errno.EACCES, "Permission denied")
        return call(path, *arguments, **options)

    os.utime("docs/sub/c.html", (0, 0))
    with mock.patch(name, denying):
        counts = index("docs", "--prune", says=["c.html: Permission denied"])
    assert counts == {"unchanged": 2, "skipped": 1}


def test_a_copy_is_no_move(files):
    shutil.copytree("docs", "copy")
    assert index("copy") == {"added": 3}


def test_moves_within_a_source_always_count(files):
    write({"m/new/1": "Subject: s\nFrom: a@example.org\n\nText\n"})
    os.mkdir("m/cur")
    index("m")
    shutil.copy("m/new/1", "m/cur/1:2,S")
    os.remove("m/new/1")
    assert index("m") == {"moved": 1}


def test_reading_options_belong_to_their_source(files):
    write({"d/a.csv": "msg,text\nfirst,no\n", "d/b.csv": "msg,text\nno,second\n"})
    index("d/a.csv", "--text-column", "msg")
    assert index("d/b.csv") == {"added": 1}
    assert index("d") == {"unchanged": 2}
    index("-", "--format=csv", "--text-column=msg", stdin=b"msg,text\nthird,no\n")
    index("-", "--format=csv", stdin=b"msg,text\nno,fourth\n")
    assert texts()[3:] == ["first", "fourth", "second", "third"]


def test_names_that_differ_by_an_undecodable_byte(files):
    for name in (b"caf\xe9", b"caf\xe8", rb"caf\xe9", rb"caf\x5cxe9"):
        write({files / os.fsdecode(name): repr(name)})
    assert index("docs") == {"added": 4, "unchanged": 3}
    os.remove(rb"docs/caf\xe9")
    assert index("docs") == {"deleted": 1, "unchanged": 6}


@given(st.lists(st.sampled_from([b"\\", b"x", b"e9", b"5c", b"\xe9", "é".encode()])))
def test_an_id_gives_its_path_back(parts):
    path = os.fsdecode(b"".join(parts))
    assert system_path(printable_path(path)) == path


@pytest.mark.parametrize(
    ("raised", "updated"),
    [
        ("pdf", {"docs/bare"}),
        ("text", {"docs/bare", "docs/a.txt"}),
        ("html", {"docs/bare", "docs/b.md"}),
        ("cmarkgfm", {"docs/bare", "docs/b.md"}),
        ("shared", {"docs/bare", "docs/a.txt", "docs/b.md"}),
        ("nothing", set()),
    ],
)
def test_a_new_reader_reads_again_only_what_may_reach_it(files, monkeypatch, raised, updated):
    shutil.rmtree("docs")
    write({"docs/a.txt": "a", "docs/b.md": "b", "docs/bare": "c"})
    index("docs", "--prune")
    read, version = [], metadata.version
    table = [one._replace(version=one.version + (one.module == raised)) for one in kinds.KINDS]
    monkeypatch.setattr(kinds, "KINDS", table)
    monkeypatch.setattr(kinds, "SHARED_VERSION", kinds.SHARED_VERSION + (raised == "shared"))
    monkeypatch.setattr(metadata, "version", lambda name: "99" if name == raised else version(name))
    monkeypatch.setattr(kinds, "_release", kinds._release.__wrapped__)
    monkeypatch.setattr(ledger, "fingerprint", kinds.fingerprint.__wrapped__)
    monkeypatch.setattr(
        sources,
        "read_file",
        lambda file, kind: read.append(os.path.relpath(file.name)) or kinds.read_file(file, kind),
    )
    assert index("docs") == {"unchanged": 3}
    assert set(read) == updated


def imports_of(module):
    """All that a module of the readers imports, directly or through the other ones."""
    found = set()
    for node in ast.walk(ast.parse(Path(import_module(module).__file__).read_text())):
        if isinstance(node, ast.Import):
            found |= {one.name for one in node.names}
        elif isinstance(node, ast.ImportFrom):
            found |= {node.module, *(f"{node.module}.{one.name}" for one in node.names)}
    modules = {one.name for one in pkgutil.walk_packages(readers.__path__, f"{readers.__name__}.")}
    return found.union(*map(imports_of, found & modules))


def test_each_kind_names_the_readers_and_libraries_that_it_uses():
    distributions, prefix = metadata.packages_distributions(), "trigram_index.readers.formats."
    for kind in kinds.KINDS:
        imported, named = (
            imports_of(prefix + kind.module),
            kinds.fingerprint(kind.extensions[0]),
        )
        if any(name.endswith(("read_as", "read_inside")) for name in imported):
            assert kind.uses == kinds.ANY
        for other in kinds.KINDS:
            assert prefix + other.module not in imported or repr(other.name) in named
        packages = {name.partition(".")[0] for name in imported}
        for name in packages - sys.stdlib_module_names - {"trigram_index"}:
            assert all(one.replace("_", "-").lower() in named for one in distributions[name])


def test_an_unchanged_file_is_not_opened(files):
    with mock.patch("builtins.open", wraps=open) as opening:
        assert index("docs") == {"unchanged": 3}
    assert "a.txt" not in str(opening.call_args_list)


def test_a_change_is_seen_where_the_stamp_misses_it(files, monkeypatch):
    monkeypatch.setattr(folders, "stamp_of", lambda status: f"{status.st_size} 1 1")
    index("docs")
    write({"docs/a.txt": "The horses of a.txt"})
    with mock.patch("whoosh_trigram.collection.plan.sys", platform="win32"):
        assert index("docs") == {"updated": 1, "unchanged": 2}


def test_a_moved_file_keeps_its_documents_until_it_can_be_read(files):
    wt.label(wt.open_dir("ix"), {"docs/sub/c.html": "mine"})
    os.rename("docs/sub/c.html", "docs/d.html")
    with mock.patch("trigram_index.readers.formats.html.read_html", side_effect=ImportError):
        for _ in range(2):
            summary = wt.index_sources("ix", "docs", on_error=lambda _: None)
            assert (summary.skipped, summary.deleted) == (1, 0)
    assert index("docs") == {"moved": 1, "unchanged": 2}
    assert stored(wt.open_dir("ix"))[os.path.abspath("docs/d.html")]["category"] == ["mine"]

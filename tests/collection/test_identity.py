"""Corrections and removals stay with their own documents, whatever happens to the files."""

import gzip
import hashlib
import json
import os
import random
import shutil
import zipfile
import zlib
from pathlib import Path
from unittest import mock

import pytest
from whoosh import fields

import whoosh_trigram as wt
from folders import index, paths, texts, write
from support import run, stored
from trigram_index.base.errors import ReadError
from whoosh_trigram.collection import intake, similarity
from whoosh_trigram.collection.identity import GoneError, identity_of

REPORT = "The quarterly report shows that sales rose in the north and fell in the south"
OTHER = "Tomorrow we sail at dawn, so bring warm boots"
INVOICE = "Invoice for {}: please pay the sum below to our usual account within thirty days"


def corrected():
    """Each corrected document's path and text."""
    return sorted(
        (id.removeprefix(f"{Path.cwd()}/"), one["body"].strip())
        for id, one in stored(wt.open_dir("ix")).items()
        if wt.tags_of(one).corrected
    )


def label(id):
    assert wt.label(wt.open_dir("ix"), {id: "mine"}).changed == 1


def message(text, id=None, attached=None):
    head = "From: ann@example.org\nSubject: Hello\nDate: Mon, 1 Jan 2024 10:00:00 +0000\n"
    head += f"Message-ID: <{id}@example.org>\n" if id else ""
    if attached is None:
        return f"{head}\n{text}\n"
    return (
        f'{head}Content-Type: multipart/mixed; boundary="B"\n\n--B\n\n{text}\n--B\n'
        f'Content-Disposition: attachment; filename="n.txt"\n\n{attached}\n--B--\n'
    )


def mbox(*messages):
    return "".join(f"From a@b Mon Jan  1 00:00:00 2024\n{one}\n" for one in messages)


def table(*rows):
    return "\n".join(["text", *(f'"{row}"' for row in rows), ""])


def pack(name, **members):
    with zipfile.ZipFile(name, "w") as archive:
        for member, text in members.items():
            archive.writestr(f"{member}.txt", text)


def compress(name):
    Path(f"{name}.gz").write_bytes(gzip.compress(Path(name).read_bytes()))
    os.remove(name)


def start(files):
    write(files)
    index("docs")


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"docs/keep.txt": "Nothing happens to this one"})


@pytest.mark.parametrize(
    ("text", "holder"), [(REPORT.replace("rose", "grew"), "r.txt"), (OTHER, "r.txt.bak")]
)
def test_a_correction_stays_at_its_path_only_with_related_content(text, holder):
    start({"docs/r.txt": REPORT})
    label("docs/r.txt")
    os.rename("docs/r.txt", "docs/r.txt.bak")
    start({"docs/r.txt": text})
    assert [path for path, _ in corrected()] == [f"docs/{holder}"]


@pytest.mark.parametrize(
    ("text", "left"), [(REPORT.replace("rose", "grew"), "r.txt.bak"), (OTHER, "r.txt")]
)
def test_so_does_a_removal(text, left):
    start({"docs/r.txt": REPORT})
    wt.remove("ix", "docs/r.txt")
    os.rename("docs/r.txt", "docs/r.txt.bak")
    for _ in range(2):
        start({"docs/r.txt": text})
        assert paths() == ["docs/keep.txt", f"docs/{left}"]


@pytest.mark.parametrize(("kept", "holder"), [(2, "t.csv"), (1, "old.csv")])
def test_a_table_that_has_grown_is_the_same_with_half_its_rows(kept, holder):
    rows = ["one", "two", "three", "four"]
    start({"docs/t.csv": table(*rows)})
    wt.remove("ix", ["docs/t.csv#1", "docs/t.csv#2"])
    os.rename("docs/t.csv", "docs/old.csv")
    start({"docs/t.csv": table(*rows[:kept], REPORT, OTHER)})
    assert wt.info("ix")["removed"] == [os.path.abspath(f"docs/{holder}#{n}") for n in (1, 2)]


@pytest.mark.parametrize(("repeats", "rows"), [(1, 1), (20, 30)])
def test_a_file_with_an_edited_start_is_the_same_whatever_its_end(monkeypatch, repeats, rows):
    monkeypatch.setattr(similarity, "_FILE_HEAD", 1000)
    text = f"{REPORT} " * repeats
    start({"docs/t.csv": table(text, "Hi")})
    wt.remove("ix", "docs/t.csv")
    os.rename("docs/t.csv", "docs/old.csv")
    start({"docs/t.csv": table(f"{text} again", *(f"new{n} row{n}" for n in range(rows)))})
    assert paths() == ["docs/keep.txt", "docs/old.csv#1", "docs/old.csv#2"]


def test_the_sketches_that_indexes_have_saved_stay_valid():
    assert zlib.crc32(similarity.file_sketch([REPORT, OTHER]).encode()) == 3818780180


def test_the_one_file_left_of_two_copies_is_the_indexed_one():
    start({"docs/a.txt": REPORT, "docs/b.txt": REPORT})
    wt.remove("ix", "docs/a.txt")
    write({"docs/c.txt": REPORT})
    os.remove("docs/a.txt")
    os.remove("docs/b.txt")
    assert index("docs") == {"moved": 1, "unchanged": 1}


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("in.mbox", *(mbox(message("Hi"), message(REPORT, id)) for id in (2, 3))),
        ("in.mbox", mbox(message("Hi"), message(REPORT)), mbox(message("Hi"), message(OTHER))),
        ("t.csv", table("Hi", REPORT), table("Hi", OTHER)),
    ],
)
def test_a_newcomer_takes_nothing_from_the_place_of_another(name, before, after):
    start({f"docs/{name}": before})
    label(f"docs/{name}#2")
    write({f"docs/{name}": after})
    index("docs", says=[f"{name}#2: the document is gone, and with it its correction (mine)"])
    assert corrected() == []
    wt.remove("ix", f"docs/{name}#2")
    start({f"docs/{name}": before})
    assert len(paths()) == 3


def test_a_clear_near_match_carries_a_correction_and_is_reported():
    start({"docs/r.txt": REPORT, "docs/t.csv": table("Hi", OTHER)})
    label("docs/r.txt")
    label("docs/t.csv#2")
    os.remove("docs/r.txt")
    write({"docs/s.txt": f"{REPORT} again", "docs/t.csv": table(f"{OTHER} too", "Hi")})
    index("docs", says=["r.txt: its correction (mine) went to", "s.txt, which is nearly the same"])
    assert corrected() == [("docs/s.txt", f"{REPORT} again"), ("docs/t.csv#1", f"{OTHER} too")]


@pytest.mark.parametrize(
    ("gone", "new"), [(["May"], ["June", "July"]), (["May", "April"], ["June"])]
)
def test_an_unclear_near_match_carries_nothing(gone, new):
    start({f"docs/{month}.txt": INVOICE.format(month) for month in gone})
    label("docs/May.txt")
    for month in gone:
        os.remove(f"docs/{month}.txt")
    start({f"docs/{month}.txt": INVOICE.format(month) for month in new})
    assert corrected() == []


def test_a_near_match_never_carries_a_removal():
    start({"docs/May.txt": INVOICE.format("May")})
    wt.remove("ix", "docs/May.txt")
    os.remove("docs/May.txt")
    start({"docs/June.txt": INVOICE.format("June")})
    assert "docs/June.txt" in paths()


@pytest.mark.parametrize("header", ["", "X-Seen: yes\n"])
def test_removed_mail_stays_out_when_a_mail_program_moves_it(header):
    start({"docs/M/new/1.host": message(REPORT, 1, OTHER), "docs/M/cur/0.host": message("Hi", 0)})
    wt.remove("ix", "docs/M/new/1.host")
    for old, new in ("new/1.host", "cur/1.host:2,"), ("cur/1.host:2,", "cur/1.host:2,S"):
        write({f"docs/M/{new}": header + Path(f"docs/M/{old}").read_text()})
        os.remove(f"docs/M/{old}")
        assert index("--refresh") == {"unchanged": 2, "kept_out": 2}


@pytest.mark.parametrize("name", ["docs/a/b/r.txt", "docs/a/b"])
def test_a_removal_survives_renaming_a_folder_above(name):
    start({"docs/a/b/r.txt": REPORT, "docs/a/other.txt": OTHER})
    wt.remove("ix", name)
    write({"docs/a/b/r.txt": "It was rewritten meanwhile"})
    os.rename("docs/a", "docs/z")
    index("--refresh")
    assert paths() == ["docs/keep.txt", "docs/z/other.txt"]
    assert wt.info("ix")["removed"] == [os.path.abspath(name.replace("/a", "/z"))]


def test_a_message_takes_both_to_another_mailbox():
    first, second = message(REPORT, 1, "A form"), message(OTHER, 2, "A bill")
    start({"docs/in.mbox": mbox(first, second, message("Hi", 3))})
    label("docs/in.mbox#1#n.txt")
    wt.remove("ix", "docs/in.mbox#2")
    start({"docs/in.mbox": mbox(message("Hi", 3)), "docs/done.mbox": mbox(second, first)})
    assert corrected() == [("docs/done.mbox#2#n.txt", "A form")]
    assert not {OTHER, "A bill"} & {text.strip() for text in texts()}


@pytest.mark.parametrize("has_copy", [False, True])
def test_a_removed_message_that_turns_up_again_may_be_a_copy_of_an_indexed_one(has_copy):
    letter, other = message(REPORT, 1), message("Hi", 2)
    copies = {"docs/copy.mbox": mbox(letter)} if has_copy else {}
    start({"docs/in.mbox": mbox(letter, other), **copies})
    wt.remove("ix", "docs/in.mbox#1")
    start({"docs/in.mbox": mbox(other)})
    start({"docs/later.mbox": mbox(letter)})
    assert [text.strip() for text in texts()].count(REPORT) == (2 if has_copy else 0)


def test_so_may_one_from_a_removed_mailbox():
    start(dict.fromkeys(["docs/in.mbox", "docs/copy.mbox"], mbox(message(REPORT, 1))))
    wt.remove("ix", "docs/in.mbox")
    os.remove("docs/in.mbox")
    index("docs")
    start({"docs/later.mbox": mbox(message(REPORT, 1), message("Hi", 2))})
    assert "docs/later.mbox#1" in paths()


def test_an_indexed_record_stays_when_a_removed_file_with_its_text_goes():
    start({"docs/a.csv": f"id,text\na1,{REPORT}\n", "docs/b.csv": f"id,text\nb1,{REPORT}\n"})
    wt.remove("ix", "docs/a.csv")
    os.remove("docs/a.csv")
    start({"docs/b.csv": f"id,text\nb2,Another\nb1,{REPORT}\n"})
    assert stored(wt.open_dir("ix")).keys() >= {"b1", "b2"}


def test_equal_rows_are_told_apart_by_their_neighbours():
    start({"docs/t.csv": table("one", "same", "two", "same")})
    label("docs/t.csv#4")
    start({"docs/t.csv": table("two", "same", "one", "same")})
    assert corrected() == [("docs/t.csv#2", "same")]


@pytest.mark.parametrize(
    ("before", "after", "heir"),
    [
        ("a1 same1 b1 same2", "a1 same2 b1 same1", 2),  # by its date, against its neighbour
        ("a1 same1 b1 same1 b1 same2", "b1 same2 b1 same1 a1 same1", 4),  # by both
    ],
)
def test_equal_rows_are_told_apart_by_their_dates(before, after, heir):
    def dated(rows):
        return "text,date\n" + "".join(f"{row[:-1]},2024-01-0{row[-1]}\n" for row in rows.split())

    start({"docs/t.csv": dated(before)})
    label("docs/t.csv#4")
    start({"docs/t.csv": dated(after)})
    assert corrected() == [(f"docs/t.csv#{heir}", "same")]


def test_a_removed_row_stays_out_of_a_file_that_is_renamed_and_grows():
    start({"docs/t.csv": table("one", "same", "two", "same"), "more/m.txt": "More"})
    wt.remove("ix", "docs/t.csv#4")
    os.remove("docs/t.csv")
    write({"docs/u.csv": table("two", "same", "one", "same", "three")})
    index("more")
    assert index("docs")["kept_out"] == 1
    assert paths() == ["docs/keep.txt", *(f"docs/u.csv#{n}" for n in (1, 3, 4, 5)), "more/m.txt"]


def test_so_does_a_removed_member():
    pack("docs/a.zip", r=REPORT, o=OTHER)
    index("docs")
    wt.remove("ix", "docs/a.zip#r.txt")
    os.remove("docs/a.zip")
    pack("docs/b.zip", r=REPORT, o=OTHER, n="New")
    index("docs")
    assert paths() == ["docs/b.zip#n.txt", "docs/b.zip#o.txt", "docs/keep.txt"]


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.txt", REPORT),
        ("t.csv", table(REPORT, OTHER)),
        ("t.csv", f"id,text\n1,{REPORT}\n"),
        ("in.mbox", mbox(message(REPORT, 1))),
    ],
)
def test_a_removed_file_stays_out_when_it_is_compressed(name, text, edited):
    start({f"docs/{name}": text})
    wt.remove("ix", f"docs/{name}")
    if edited:
        start({f"docs/{name}": text.replace("rose", "grew").replace("<1@", "<2@")})
    compress(f"docs/{name}")
    for _ in range(2):
        index("docs")
        assert paths() == ["docs/keep.txt"]
    assert wt.info("ix")["removed"] == [os.path.abspath(f"docs/{name}.gz")]
    assert index(f"docs/{name}.gz")["added"]


@pytest.mark.parametrize(("removed", "left"), ["ab", "ba"])
def test_of_two_copies_that_are_compressed_the_removed_one_stays_out(removed, left):
    start({"docs/a.txt": REPORT, "docs/b.txt": REPORT})
    wt.remove("ix", f"docs/{removed}.txt")
    compress("docs/a.txt")
    compress("docs/b.txt")
    index("docs")
    assert paths() == [f"docs/{left}.txt.gz", "docs/keep.txt"]


def test_a_removed_log_stays_out_when_it_is_rotated_and_compressed():
    start({"docs/r.txt": REPORT})
    wt.remove("ix", "docs/r.txt")
    compress("docs/r.txt")
    start({"docs/r.txt": OTHER})
    assert REPORT not in texts()


def test_a_removed_file_is_followed_after_a_run_on_another_source():
    start({"docs/r.txt": REPORT, "more/m.txt": "More"})
    wt.remove("ix", "docs/r.txt")
    compress("docs/r.txt")
    index("more")
    assert index("docs") == {"unchanged": 1, "kept_out": 1}


def test_a_removed_folder_stays_out_of_the_archive_that_replaces_it():
    start({"docs/old/r.txt": REPORT})
    wt.remove("ix", "docs/old")
    shutil.rmtree("docs/old")
    pack("docs/old.zip", r=REPORT, n="New")
    index("docs")
    assert paths() == ["docs/keep.txt", "docs/old.zip#n.txt"]


@pytest.mark.parametrize("name", ["docs/t.csv", "docs/t.csv#1"])
@pytest.mark.parametrize("how", ["as a copy", "in a later run", "in another source"])
def test_removed_text_that_has_not_moved_is_another_document(name, how):
    start({"docs/t.csv": table(REPORT, "Hi"), "more/m.txt": "More"})
    wt.remove("ix", name)
    if how != "as a copy":
        os.remove("docs/t.csv")
    if how == "in a later run":
        index("docs")
    write({f"{'more' if 'source' in how else 'docs'}/u.csv": table(REPORT, OTHER)})
    index("docs", "more")
    assert REPORT in texts()


@pytest.mark.parametrize("names_itself", [False, True])
def test_a_file_that_fails_part_way_keeps_all_it_had(monkeypatch, names_itself):
    pack("docs/a.zip", a="First", o=OTHER, r=REPORT)
    index("docs")
    label("docs/a.zip#o.txt")
    wt.remove("ix", "docs/a.zip#r.txt")
    pack("docs/copy.zip", b="Second", o=OTHER, r=REPORT)
    pack("docs/a.zip", a="Edited")
    read_entries = intake.read_entries

    def failing(*arguments):
        for entry, contents in read_entries(*arguments):
            error = ReadError("damaged", entry.name if names_itself else None)
            yield entry, [*contents, error] if entry.path.endswith("a.zip") else contents

    with monkeypatch.context() as patch:
        patch.setattr(intake, "read_entries", failing)
        assert index("docs") == {"added": 3, "updated": 1, "unchanged": 1, "skipped": 1}
    assert corrected() == [("docs/a.zip#o.txt", OTHER)]
    os.remove("docs/a.zip")
    pack("docs/b.zip", o=OTHER, r=REPORT)
    index("docs")
    assert corrected() == [("docs/b.zip#o.txt", OTHER)] and "docs/b.zip#r.txt" not in paths()


def test_so_does_a_damaged_archive_inside_another():
    pack("inner.zip", o=OTHER)
    with zipfile.ZipFile("inner.zip", "a") as archive:
        archive.writestr("t.csv", f"id,text\n1,{REPORT}\n")
    for size in None, 40:
        with zipfile.ZipFile("docs/a.zip", "w") as archive:
            archive.writestr("inner.zip", Path("inner.zip").read_bytes()[:size])
        counts = index("docs")
    assert counts == {"unchanged": 1, "skipped": 1}
    assert paths() == ["1", "docs/a.zip#inner.zip#o.txt", "docs/keep.txt"]


def test_close_pairs_are_found_without_comparing_all_texts(monkeypatch):
    def text():
        return " ".join(f"w{int(2000 ** chance.random())}" for _ in range(20))

    def counted(one, others):
        compared.append(len(others))
        return similarities(one, others)

    chance, compared, similarities = random.Random(0), [], similarity.similarities
    gone = [text() for _ in range(1000)]
    new = [f"{one} too" if n % 2 else text() for n, one in enumerate(gone)] + [gone[1]]
    monkeypatch.setattr(similarity, "similarities", counted)
    assert list(similarity.close_pairs(gone, new, range(1000))) == [
        (n, n) for n in range(3, 1000, 2)
    ]
    assert sum(compared) < 100 * len(gone)


def test_a_token_names_the_document_that_was_seen():
    start({"docs/t.csv": table("one", "two", "three")})
    ix, id = wt.open_dir("ix"), os.path.abspath("docs/t.csv#2")
    with ix.searcher() as searcher:
        seen = {id: identity_of(searcher, searcher.document_number(id=id))}
    start({"docs/t.csv": table("zero", "one", "two", "three")})
    wt.label(ix, {id: "mine"}, identities=seen)
    assert corrected() == [("docs/t.csv#3", "two")]
    start({"docs/t.csv": table("zero", "one", "three")})
    with pytest.raises(GoneError):
        wt.label(ix, {id: "mine"}, identities=seen)


def test_with_no_ids_a_token_goes_by_the_text():
    os.mkdir("ix")
    ix = wt.create_in("ix", fields.Schema(body=wt.TaggedText(stored=True)))
    with ix.writer() as writer:
        for text in REPORT, OTHER, REPORT:
            writer.add_document(body=text)
    with ix.searcher() as searcher:
        assert identity_of(searcher, 0) == identity_of(searcher, 2) != identity_of(searcher, 1)


@pytest.mark.parametrize("command", [("remove", "docs/r.txt"), ("index", "docs", "--prune")])
def test_what_is_taken_out_is_purged_with_its_earlier_versions(command):
    filler = {f"docs/{n}.txt": f"{OTHER} {n} " * 50 for n in range(30)}
    start({"docs/r.txt": "first xylophone", **filler})
    start({"docs/r.txt": "second xylophone"})
    os.remove("docs/r.txt")
    assert run(*command, "--index", "ix").status == 0
    with wt.open_dir("ix").reader() as reader:
        assert reader.doc_count_all() == 31
        assert b"xylophone" not in set(reader.lexicon("body"))


def test_retagging_says_that_it_undid_reclassification(model):
    from whoosh_trigram.codec.origins import Move
    from whoosh_trigram.query.view import view_of
    from whoosh_trigram.reclassification.moves import set_categories

    wt.index_sources("ix", "docs", model=model)
    with wt.open_dir("ix").writer() as writer:
        set_categories(writer, view_of(writer.searcher()), {0: Move(model.categories[0])}, {}, {})
    write({"r.toml": "hurry = 'urgent'"})
    index("--rules", "r.toml", says=["undid reclassify, which had moved 1 of"])


def test_corrections_and_removals_of_format_2_carry_over():
    letters = [message(text, n, f"Form {n}") for n, text in enumerate(["Hi", REPORT, OTHER])]
    with mock.patch("whoosh_trigram.collection.identity.MailKeys.__call__", return_value=None):
        start({"docs/in.mbox": mbox(*letters), "docs/t.csv": table("one", "two")})
    label("docs/in.mbox#2")
    path, status = os.path.abspath("docs/t.csv"), os.stat("docs/t.csv")
    wt.remove("ix", f"{path}#2")
    record = [path, "#2", "", hashlib.sha256(b"two").hexdigest()[:24]]
    with wt.open_dir("ix").writer() as writer:
        sources = json.loads(zlib.decompress(writer.schema.settings["sources"]))
        version = f"{status.st_size} {status.st_mtime_ns}"
        sources["removed"] = {"paths": [], "records": [[*record, version]]}
        writer.schema.settings["sources"] = zlib.compress(json.dumps(sources).encode())
    start({"docs/in.mbox": mbox(*letters[1:]), "docs/t.csv": table("zero", "one", "two")})
    assert corrected() == [("docs/in.mbox#1", REPORT)]
    assert {"zero", "one"} <= set(texts()) and "two" not in texts()


class World:
    """Files, mailboxes and tables, whose documents know who they are."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.files = {}  # by path, a list of documents
        self.count = 0
        for kind in "txt", "txt", "txt", "eml", "mbox", "mbox", "csv", "csv":
            self.add_file(kind)

    def fresh(self):
        self.count += 1
        return self.count

    def document(self):
        words = [f"w{self.random.randrange(10**6)}" for _ in range(24)]
        return {"words": words, "id": self.fresh(), "label": None, "removed": False}

    def name(self, kind):
        return f"docs/{self.random.choice('ab')}/{self.fresh()}.{kind}"

    def add_file(self, kind):
        size = 3 if kind in ("mbox", "csv") else 1
        self.files[self.name(kind)] = [self.document() for _ in range(size)]

    def change(self, touched):
        """One change, to a file that has had none since the last run."""
        pick = self.random.choice
        path = pick([path for path in self.files if path not in touched])
        documents, kind = self.files[path], path.rpartition(".")[2]
        others = [one for one in self.files if one.endswith(kind) and one not in {path, *touched}]
        many, new = kind in ("mbox", "csv"), self.name(kind)
        touched |= {path, new}
        action = pick(["edit", "copy", "rename", "reorder", "delete", "insert", "rotate", "swap"])
        one = pick(documents)
        if action == "edit" and not (kind == "csv" and one["removed"]):
            one["words"][self.random.randrange(24)] = f"e{self.fresh()}"
        elif action == "copy":
            self.files[new] = [
                {**old, "words": [*old["words"]], "label": None, "removed": False}
                for old in documents
            ]
        elif action in ("rename", "rotate"):
            self.files[new] = self.files.pop(path)
            os.renames(path, new)
            if action == "rotate":
                self.files[path] = [self.document()]
        elif action == "swap" and others and not self.has_copy(documents):
            touched.add(other := pick(others))
            if self.has_copy(self.files[other]):
                return
            if kind == "mbox" and len(documents) > 1:
                documents.remove(one)
                self.files[other].insert(0, one)
            else:
                self.files[path], self.files[other] = self.files[other], documents
        elif action == "reorder":
            self.random.shuffle(documents)
        elif action == "delete" and not self.has_copy(documents):
            documents.remove(one)
            documents += [self.document()] * many
            if not documents:
                del self.files[path]
                self.add_file(kind)
                touched.add(next(reversed(self.files)))
        elif action == "insert" and many:
            documents.insert(0, self.document())

    def has_copy(self, documents):
        """If one of two copies goes as the other moves, nothing can tell which is left."""
        ids = [one["id"] for others in self.files.values() for one in others]
        return any(ids.count(one["id"]) > 1 for one in documents)

    def save(self):
        wanted = {}
        for path, documents in self.files.items():
            bodies = [" ".join(one["words"]) for one in documents]
            letters = [
                message(text, one["id"]) for text, one in zip(bodies, documents, strict=True)
            ]
            forms = {"txt": bodies[0], "eml": letters[0], "mbox": mbox(*letters)}
            wanted[path] = forms.get(path.rpartition(".")[2], table(*bodies))
        for file in list(Path("docs").glob("*/*")):
            if wanted.get(file.as_posix()) == file.read_text():
                del wanted[file.as_posix()]
            else:
                shutil.move(file, f"trash{self.fresh()}")  # so that no inode is used again
        write(wanted)

    def by_id(self):
        return {
            os.path.abspath(path) + (f"#{n}" if path.endswith(("mbox", "csv")) else ""): one
            for path, documents in self.files.items()
            for n, one in enumerate(documents, 1)
        }


@pytest.mark.parametrize("seed", range(50, 60))
def test_no_correction_or_removal_reaches_another_document(seed):
    world = World(seed)
    for _ in range(10):
        world.save()
        wt.index_sources("ix", "docs")
        found = {
            id: (one["body"].split(), wt.tags_of(one).corrected)
            for id, one in stored(wt.open_dir("ix")).items()
            if not id.endswith("keep.txt")
        }
        live = {id: one for id, one in world.by_id().items() if not one["removed"]}
        assert found == {id: (one["words"], one["label"]) for id, one in live.items()}
        chosen = world.random.sample(sorted(live), min(3, len(live)))
        for id in chosen[1:]:
            live[id]["label"] = [f"c{world.fresh()}"]
            wt.label(wt.open_dir("ix"), {id: live[id]["label"]})
        for id in chosen[:1]:
            live[id]["removed"] = True
            wt.remove("ix", id)
        touched = set()
        for _ in range(3):
            world.change(touched)

import os

import whoosh_trigram as wt
from folders import index, paths, write
from whoosh_trigram.collection.ledger import Ledger


def test_a_removed_file_with_no_digest_is_followed_by_its_size_and_time(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({"docs/a.txt": "secret", "docs/b.txt": "public"})
    for name in "ab":
        os.utime(f"docs/{name}.txt", (1, 1))
    index("docs")
    wt.remove("ix", "docs/a.txt")
    with wt.open_dir("ix").writer() as writer:
        ledger = Ledger(writer)
        unknown = {"content": "", "inode": "", "sketch": ""}
        ledger.files = {path: one._replace(**unknown) for path, one in ledger.files.items()}
        ledger.save()
    for name in "ab":
        os.renames(f"docs/{name}.txt", f"docs/new/{name}.txt")
    index("docs")
    assert paths() == ["docs/new/b.txt"]

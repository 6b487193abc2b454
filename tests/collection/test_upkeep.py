"""An index of files that lives long: its space, and its record of sources."""

import json
import random
import shutil
from pathlib import Path

import whoosh_trigram as wt
from aging import TEXTS, on_disk
from folders import index, write
from support import ROOT, run, stored
from whoosh_trigram.collection.ledger import Ledger


def size_of(folder):
    return sum(map(len, on_disk(folder).values()))


def test_space_comes_back(files):
    rng, log, empty = random.Random(0), "", size_of("ix")
    for _ in range(8):
        log += "".join(f"request {rng.getrandbits(40):x} was served\n" for _ in range(1000))
        write({"docs/log.txt": log, "docs/a.txt": f"The log has {len(log)} letters"})
        index("docs")
    assert run("index", "docs", "--index", "fresh").status == 0
    assert 10 * empty < size_of("ix") < 1.3 * size_of("fresh")
    Path("docs/log.txt").unlink()
    for folder in "ix", "fresh":
        assert run("index", "docs", "--index", folder).status == 0
        assert size_of(folder) < 4 * empty


def test_format_1s_record_of_sources_upgrades(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "tests/formats/1/files-index/index", "ix")
    [path] = Path("ix").glob("*-ledger-*")
    old, before = json.loads(path.read_bytes()), stored(wt.open_dir("ix"))
    write({"docs/a.txt": TEXTS["en"]})
    assert index("docs")["added"] == 1
    ix = wt.open_dir("ix")
    with ix.writer() as writer:
        ledger = Ledger(writer)
    assert ledger.files.keys() == {*old["stamps"], str(Path("docs/a.txt").resolve())}
    root = "/tmp/trigram-format-1"  # It is only a name here: nothing is read from it.
    assert ledger.targets[root] == [root]
    assert list(ledger.selection.exclusions.get(root, ())) == old["options"][root]["exclude"]
    assert stored(ix).keys() > before.keys()
    assert wt.check("ix") == len(before) + 1

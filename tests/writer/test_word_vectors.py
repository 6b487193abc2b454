"""The vocabulary that commits keep for search across languages."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from itertools import islice, product
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from distributed import LocalCluster
from whoosh import fields
from whoosh import index as stock
from whoosh.filedb.filestore import RamStorage

import trigram_index as ti
import whoosh_trigram as wt
from folders import index, write
from support import SAMPLES, assert_refused, build_index, run, simple_schema
from trigram_index.base.parallel import local_processes
from trigram_index.embeddings.encoder import Encoder
from trigram_index.embeddings.segmentation import words_in
from trigram_index.embeddings.word_space import embed_words
from whoosh_trigram.cross_language import embedding, updater, words
from whoosh_trigram.query.view import view_of
from whoosh_trigram.settings import is_cross_language

ZEBRA = "The zebra has lost its passport in the old zoo, and the zebra is sad."


def vocabulary(place="ix"):
    with wt.open_dir(place).searcher() as searcher:
        return rows_of(view_of(searcher).vocabulary)


def rows_of(found):
    pairs = [
        ((language, word), row.tobytes())
        for language, spelt, rows in found.blocks
        for word, row in zip(spelt.lines(), rows, strict=True)
    ]
    assert len(dict(pairs)) == len(pairs), "a word is stored once"
    return dict(pairs)


def add(text, language="en", place="ix", **options):
    with wt.open_dir(place).writer(**options) as writer:
        writer.add_document(id=text[:20], body=text, language=language)


def kept(kind):
    return sorted(Path("ix").glob(f"trigram-MAIN-{kind}-*"))


def made_up(count):
    return ["zu" + "".join(one) for one in islice(product("aeiklmnorst", repeat=4), count)]


@pytest.fixture
def asked(monkeypatch):
    """Each word that this process embeds, and whether the encoder is run for it."""
    calls = []

    def spy(encoder, some, language, deep):
        calls.extend((word, deep) for word in some)
        return embed_words(encoder, some, language, deep)

    monkeypatch.setattr(embedding, "embed_words", spy)
    return calls


def test_a_commit_embeds_only_new_content_words_as_they_are_spelt(cross_copy, asked):
    before = vocabulary()
    assert ("en", "passport") in before
    add("The zebras and the passport of 2024, x86 in Zoë's")
    assert sorted(asked) == [("zebras", True), ("zoë", True)]
    after = vocabulary()
    assert after.keys() - before.keys() == {("en", "zebras"), ("en", "zoë")}
    assert after.items() >= before.items()
    expected = embed_words(Encoder.pretrained(), ["zebras", "zoë"], "en", True)
    assert after["en", "zoë"] == expected[1].tobytes()


@pytest.mark.parametrize(
    ("language", "runs", "word"),
    [
        ("zh", ["我的护照丢失了", "大使馆", "今天关门"], "护照"),
        ("ja", ["パスポートを紛失しました", "大使館"], "パスポート"),
        ("th", ["หนังสือเดินทางของฉันหาย", "โรงเรียน"], "โรงเรียน"),
        ("vi", ["tôi bị mất hộ chiếu ở sân bay"], "hộ chiếu"),
    ],
)
def test_words_are_rebuilt_from_positions(tmp_path, monkeypatch, language, runs, word):
    monkeypatch.setattr(words, "_READ_AT_ONCE", 16)
    document = {"body": ", ".join(runs), "language": language}
    ix = build_index(tmp_path, dict.fromkeys("abc", document), simple_schema(stored=False))
    with ix.searcher() as searcher:
        counts = words.count_words(view_of(searcher).snapshot.segments, ix.schema, None)
    assert counts.content[language][word] == 3
    found = {*counts.content[language], *counts.stopped[language]}
    assert found == {one for run in runs for one in words_in(language, run)}


def test_the_encoder_is_spent_on_the_commonest_words(cross_copy, asked, monkeypatch):
    spent = wt.open_dir("ix").schema.settings["cross_language"]["spent_pieces"]
    cost = int(Encoder.pretrained().count_pieces(["zucchini"])[0])
    monkeypatch.setattr(updater, "FREE_PIECES", spent + cost)
    monkeypatch.setattr(updater, "SHARE_OF_TEXT", 0)
    add("aardvark zucchini zucchini")
    add("walrus walrus walrus")
    assert dict(asked) == {"aardvark": False, "zucchini": True, "walrus": False}
    monkeypatch.setattr(updater, "SHARE_OF_TEXT", 0.05)
    add("the " * 2000 + "narwhal")
    add("zuzuzu", "yo")
    assert asked[3:] == [("narwhal", True), ("zuzuzu", False)]


def test_parts_merge_and_an_open_searcher_keeps_its_own(cross_copy):
    before, [first] = vocabulary(), kept("words")
    with wt.open_dir("ix").searcher() as searcher:
        for word in made_up(9):
            add(word)
        assert not first.exists() and len(kept("words")) <= 4
        assert vocabulary().keys() - before.keys() == {("en", word) for word in made_up(9)}
        wt.open_dir("ix", cross_language=False)
        assert not kept("words") + kept("encoder")
        assert rows_of(view_of(searcher).vocabulary) == before


def test_a_word_takes_at_most_150_bytes(cross_copy):
    [first] = kept("words")
    add(" ".join(made_up(3000)), "yo")
    [new] = set(kept("words")) - {first}
    assert 132 < new.stat().st_size / 3000 <= 150


@pytest.mark.parametrize("way", ["remove", "prune", "later prune", "commit", "optimize"])
def test_a_purge_leaves_no_word_of_deleted_text(cross_copy, way):
    before = vocabulary()
    write({"docs/a.txt": ZEBRA, "docs/b.txt": "The walrus is in the house and it is happy."})
    index("docs")
    assert ("en", "zebra") in vocabulary()
    if way == "remove":
        wt.remove("ix", ["docs/a.txt"])
    elif way == "optimize":
        with wt.open_dir("ix").writer() as writer:
            writer.delete_by_term("body", "zebra")
        wt.open_dir("ix").optimize()
    elif way == "commit":
        writer = wt.open_dir("ix").writer()
        writer.delete_by_term("body", "zebra")
        writer.commit(purge=True)
    else:
        Path("docs/a.txt").unlink()
        if way == "later prune":  # By then a merge has left no deleted document.
            index("docs")
            wt.open_dir("ix").optimize()
        index("docs", "--prune")
    after = vocabulary()
    assert ("en", "walrus") in after and after.items() >= before.items()
    assert not any(b"zebra" in path.read_bytes() for path in kept("words"))


def test_the_setting_needs_no_sources_and_retags_nothing(files, cross_index):
    assert wt.info("ix")["cross_language"] is None
    shutil.rmtree(files)
    assert index("--cross-language") == {}
    assert ("en", "houses") in vocabulary()
    assert wt.info("ix")["documents"] == 3
    generation = wt.open_dir("ix").latest_generation()
    with mock.patch.object(Encoder, "pretrained", side_effect=AssertionError):
        index("--cross-language")
        assert wt.open_dir("ix", cross_language=True).latest_generation() == generation
        add(ZEBRA)
    index("--no-cross-language")
    assert not is_cross_language(wt.open_dir("ix").schema) and not kept("words") + kept("encoder")


def test_an_index_with_its_own_schema_catches_up_on_another_writer(tmp_path, cross_index):
    schema = fields.Schema(id=fields.ID(stored=True), body=wt.TaggedText())
    build_index(tmp_path, {"a": ZEBRA}, schema)
    assert run("index", "--index", tmp_path, "--cross-language").status == 0
    with mock.patch("whoosh_trigram.writer.writer.is_cross_language", return_value=False):
        add("walrus", place=tmp_path)
    stock.open_dir(tmp_path).optimize()
    assert ("en", "walrus") not in vocabulary(tmp_path)
    wt.open_dir(tmp_path).writer().commit()
    assert {("en", "walrus"), ("en", "zebra")} <= vocabulary(tmp_path).keys()


def test_a_failed_commit_leaves_the_old_index_whole(cross_copy):
    before, names = vocabulary(), kept("*")
    failing = mock.patch("whoosh_trigram.writer.writer.commit_contents", side_effect=OSError)
    with failing, pytest.raises(OSError):
        add(ZEBRA)
    assert vocabulary() == before and kept("*") == names


def test_a_kill_leaves_the_old_index_whole(cross_copy):
    before = vocabulary()
    write({"docs/a.txt": ZEBRA})
    program = (
        "import os, whoosh_trigram as wt, whoosh_trigram.writer.writer as writer;"
        "writer.commit_contents = lambda *_: os._exit(9); wt.index_sources('ix', 'docs')"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert len(kept("words")) == 2 and vocabulary() == before
    index("docs")
    assert len(kept("words")) == 2 and ("en", "zebra") in vocabulary()


@pytest.mark.parametrize("kind", ["words", "encoder"])
def test_check_backup_and_restore_cover_the_files(cross_copy, kind):
    before = vocabulary()
    wt.backup("ix", "copy")
    [path] = kept(kind)
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.unlink()
    assert_refused(run("check", "--index", "ix"), "damaged")
    path.write_bytes(data)
    assert_refused(run("check", "--index", "ix"), "damaged")
    wt.restore("ix", "copy")
    assert wt.check("ix") and vocabulary() == before


@pytest.mark.parametrize("workers", ["processes", "cluster"])
def test_workers_give_the_same_vectors(cross_index, asked, monkeypatch, workers):
    monkeypatch.setattr(embedding, "_COST_OF_A_TASK", 64)
    wt.create_in(memory := RamStorage(), simple_schema(), cross_language=True)
    with ExitStack() as stack:
        if workers == "cluster":
            cluster = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None)
            address = stack.enter_context(cluster).scheduler_address
        executor = ti.dask_executor(address) if workers == "cluster" else local_processes(2)
        add(" ".join(some := made_up(12)), place=memory, executor=stack.enter_context(executor))
    assert not asked
    rows = np.frombuffer(b"".join(vocabulary(memory)["en", word] for word in some), np.int8)
    expected = embed_words(Encoder.pretrained(), some, "en", True)
    assert np.abs(rows - expected.ravel().astype(int)).max() <= 1


def test_progress_reaches_its_total(cross_copy):
    write({"docs/a.txt": ZEBRA})
    calls = []
    wt.index_sources("ix", "docs", progress=lambda *call: calls.append(call))
    (read, _), (done, total) = calls[-2:]
    assert read == len(ZEBRA) and done == total > 0


def test_info_says_how_each_language_is_bridged(cross_copy):
    add("ሰላም ዓለም", "am")
    facts, encoder = wt.info("ix")["cross_language"], Encoder.pretrained()
    assert (facts["model"], facts["revision"]) == (encoder.name, encoder.revision)
    assert facts["words"] == len(vocabulary())
    assert facts["languages"]["de"] == "encoder" != facts["languages"]["am"]
    shown = run("info", "--index", "ix").out
    assert encoder.revision in shown and f"by {facts['languages']['am']}: am" in shown


def test_a_missing_extra_is_named_and_leaves_no_index(tmp_path):
    with mock.patch.dict(sys.modules, ctranslate2=None):
        done = run("index", SAMPLES / "mail", "--index", tmp_path / "ix", "--cross-language")
    assert_refused(done, "vectors")
    assert not (tmp_path / "ix").exists()


def test_without_the_setting_nothing_of_it_is_imported(files):
    write({"docs/new.txt": ZEBRA})
    program = (
        "import sys, whoosh_trigram as wt; wt.index_sources('ix', 'docs'); wt.info('ix');"
        "wt.check('ix'); wt.find(wt.open_dir('ix').searcher(), 'zebra');"
        "print(*(one for one in sys.modules if 'm.cross_language' in one or 'gs.encoder' in one))"
    )
    assert subprocess.check_output([sys.executable, "-c", program]).split() == []

"""Save two format 1 indexes, and what release 0.1.0 answers from them, for the tests.

Run it with that release installed, and with tests/ on PYTHONPATH:

    python scripts/save_format_1_indexes.py tests/formats/1

The texts are model-written. Each index goes in NAME/index, with NAME/answers.json beside it.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
from datetime import datetime
from pathlib import Path

from whoosh import fields, index

import trigram_index as ti
import whoosh_trigram as wt
from misleading import MODEL, NATIVE, TEXTS
from upgrade_answers import answers, categories

SOURCES = Path("/tmp/trigram-format-1")  # An index records its sources' absolute paths.
DOCUMENTS = {
    "en": ("The gardens", "They are selling the houses by the river, so bring a passport."),
    "de": ("Der Garten", "Die Häuser am Fluss werden verkauft, und die Kinder spielen dort."),
    "fr": ("Un été chaud", "Les écoles sont fermées pendant les vacances de cet été."),
    "es": ("Una tarde", "Los niños están jugando en las calles de la ciudad."),
    "ru": ("Библиотека", "Мы читали интересные книги в городской библиотеке."),
    "ar": ("الصباح", "ذهب الأولاد إلى المدرسة في الصباح الباكر."),
    "zh": ("旅行", "我们明天去北京参观博物馆。"),
    "ja": ("旅", "私は来週東京へ行きます。"),
    "en2": ("Winter", "Many plants die when the house is cold."),
    "light": ("Coast one", "A walrus sleeps on the ice."),
    "heavy": ("Coast two", "A walrus sleeps on the ice."),
    "middle": ("Coast six", "A walrus sleeps on the ice."),
    "gone": ("Removed", "A zebra stood by the river."),
}
# A few of the texts, with a third of their vocabulary, to keep the files small.
RARE = {word for words in NATIVE.values() for word in words[16:]}
MISLEADING = [" ".join(word for word in text.split() if word not in RARE) for text in TEXTS[:20]]
EXTRAS = {
    "en": {"notes": "The quick brown fox saw a quick hare", "colour_key": "green"},
    "de": {"notes": "A brown bear and a fox", "colour_key": "grey"},
    "fr": {"category": "mine"},
    "en2": {"summary": "The keeper walked to a distant lighthouse.", "_stored_summary": "The keep"},
    "light": {"_boost": 0.5},
    "heavy": {"_boost": 4.0},
}


def save_library_index(folder):
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True, sortable=True),
        title=wt.TaggedText(stored=True, sortable=True),
        body=wt.TaggedText(),
        summary=wt.TaggedText(stored=True),
        notes=fields.TEXT(vector=True, chars=True),
        labels=fields.KEYWORD(stored=True, commas=True),
        size=fields.NUMERIC(stored=True, sortable=True),
        date=fields.DATETIME(stored=True, sortable=True),
    )
    schema.add("*_key", fields.ID(stored=True), glob=True)
    ix = wt.create_in(folder, schema, model=MODEL, rules=ti.Rules({"sale": "verkauf* OR selling"}))
    documents = [
        {
            "id": name,
            "title": title,
            "body": body,
            "labels": "all,red" if n % 2 else "all,blue",
            "size": n * 5 % 13 - 2,
            "date": datetime(2020, 1, n * 7 % 13 + 1, 12, 30),
            **EXTRAS.get(name, {}),
        }
        for n, (name, (title, body)) in enumerate(DOCUMENTS.items())
    ]
    misleading = [
        {"id": str(n), "body": text, "language": "sw"} for n, text in enumerate(MISLEADING)
    ]

    def commit(batch, bulk):
        writer = ix.writer(bulk=bulk)
        for document in batch:
            writer.add_document(**document)
        writer.commit(merge=False)

    commit(documents[:2], bulk=True)
    commit(documents[2:4], bulk=False)
    index.open_dir(folder).optimize()  # Stock Whoosh merges those two.
    commit(documents[4:8] + misleading, bulk=True)
    assert wt.reclassify(ix).changed
    commit(documents[8:], bulk=False)
    writer = ix.writer()
    for name in ("gone", "19"):
        writer.delete_by_term("id", name)
    writer.commit(merge=False)


def save_files_index(folder):
    SOURCES.mkdir()
    try:
        for name in ("en", "de", "fr", "zh"):
            (SOURCES / f"{name}.txt").write_text(DOCUMENTS[name][1], encoding="utf-8")
        (SOURCES / "draft.txt").write_text("A draft about a house.", encoding="utf-8")
        with (SOURCES / "notes.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["id", "title", "message", "language", "date"])
            table.writerow(["garden", *DOCUMENTS["en"], "en", "2019-12-31"])
            for n, text in enumerate(MISLEADING):
                table.writerow([n, "", text, "sw", f"2020-01-{n % 28 + 1:02}"])
        command = [sys.executable, "-m", "trigram_app"]
        options = ["--exclude", "draft*", "--text-column", "message", "--keep-column", "date"]
        with tempfile.TemporaryDirectory() as scratch:
            MODEL.save(model := Path(scratch, "model"))
            options += ["--model", model, "--index", folder]
            subprocess.run([*command, "index", SOURCES, *options], check=True)
        assert wt.reclassify(wt.open_dir(folder)).changed
        shutil.copytree(SOURCES, folder.parent / "sources")
    finally:
        shutil.rmtree(SOURCES)


def save_answers(folder):
    recorded = {"answers": answers(wt.open_dir(folder), folder.parent.name)}
    with tempfile.TemporaryDirectory() as scratch:
        ix = wt.open_dir(shutil.copytree(folder, Path(scratch, "index")))
        wt.reclassify(ix, undo=True)
        recorded["categories after undo"] = categories(ix)
    text = json.dumps(recorded, ensure_ascii=False, sort_keys=True)
    (folder.parent / "answers.json").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    for name, save in {
        "library-index": save_library_index,
        "files-index": save_files_index,
    }.items():
        folder = Path(sys.argv[1], name, "index")
        folder.parent.mkdir(parents=True)
        save(folder)
        save_answers(folder)
        (folder / "MAIN_WRITELOCK").unlink(missing_ok=True)

"""python scripts/save_formats.py tests/formats/N saves a tiny file of each kind, for the tests.

Run it into a new folder whenever a format's version goes up, and never change an old folder.
"""

import io
import json
import sys
from pathlib import Path

import numpy as np
from whoosh import fields

import trigram_index as ti
import whoosh_trigram as wt
from trigram_index.embeddings.encoder import DEFAULT_MODEL
from trigram_index.embeddings.word_vectors import WordVectors

TEXTS = {
    "visa": "I need a tourist visa for the holiday",
    "culture": "The orchestra gives a concert",
}
RECORDS = [
    {"id": "de", "title": "Urgent", "text": "Die Häuser der Touristen werden verkauft."},
    {"id": "fr", "text": "Nous partons bientôt en vacances à Pékin, 北京.", "category": "mine"},
]
LETTERS = [
    {"id": "a", "text": "A tourist visa, please", "date": "2024-03-05", "office": "Lyon"},
    {"id": "b", "text": "The concert of the orchestra", "date": "2023-11-20", "office": "Oslo"},
]
ASKED = [
    "I need a tourist visa for my holiday",
    "The orchestra needs a visa for its concert",
    "The cat sleeps on the sofa, and the dog barks at the postman in the garden",
    "The concert of the volcano's lava, magma, basalt, sulphur, craters and geysers",
    "I lost my passport",
    "zebra",
    "Je voudrais un visa touristique pour le concert",
    "Ich habe meinen Pass verloren und brauche ein Visum",
    "Мне нужна виза, чтобы поехать на концерт",
    "Сегодня вечером будет концерт",
]
SAMPLES = Path(__file__).parent.parent / "samples"


def tiny_vectors() -> WordVectors:
    """Made-up vectors, in which each word is near only its translation."""
    pieces = ["\u2581visa", "\u2581виза", "\u2581concert", "\u2581концерт", "\u2581the"]
    rows = np.eye(3, 32, dtype=np.float32)[[0, 0, 1, 1, 2]]
    return WordVectors.of(pieces, np.array([-12, -12, -12, -12, -3], np.float32), rows)


def save_models(folder: Path) -> None:
    """Models from the sample mail, with the category and confidence that each gives some texts."""
    labelled = ti.read_labelled(SAMPLES / "training")
    examples = [one.titled_text for one in labelled], [one.categories for one in labelled]
    models = {
        "words": ti.train_model(*examples),
        "vectors": ti.CategoryModel.train(*examples, vectors=tiny_vectors()),
        "encoder": ti.CategoryModel.train(*examples, vectors=tiny_vectors(), encoder=DEFAULT_MODEL),
    }
    folder.mkdir()
    answers = {}
    for name, model in models.items():
        model.save(folder / f"{name}.model")
        tagged = ti.Tagger(model=ti.load_model(folder / f"{name}.model")).tag_many(ASKED)
        answers[name] = {
            text: [tags.model, tags.category_confidence]
            for text, tags in zip(ASKED, tagged, strict=True)
        }
    (folder / "answers.json").write_text(json.dumps(answers, ensure_ascii=False, indent=1), "utf-8")


def index_records(folder: Path, records: list[dict[str, str]], **options: object) -> None:
    # From standard input, so that the index holds no path.
    sys.stdin = io.TextIOWrapper(io.BytesIO("\n".join(map(json.dumps, records)).encode()))
    wt.index_sources(folder, "-", **options)


def save_own_schema(folder: Path) -> None:
    schema = fields.Schema(
        id=fields.ID(stored=True, unique=True),
        category=fields.KEYWORD(stored=True, lowercase=True),
        price=fields.NUMERIC(sortable=True),
        body=wt.TaggedText(vector=True),
    )
    ix = wt.create_in(folder, schema, category_field="topic", rules=ti.Rules({"sale": "verkauf*"}))
    with ix.writer() as writer:
        writer.add_document(id="1", category="News", price=7, body=RECORDS[0]["text"])
        writer.add_document(id="2", category="Sport", price=3, body=TEXTS["culture"])


def save_globs(folder: Path) -> None:
    """With enough text for a dictionary, and a field that only one document has."""
    schema = fields.Schema(id=fields.ID(stored=True), body=wt.TaggedText(stored=True))
    schema.add("*_note", fields.TEXT(stored=True), glob=True)
    with wt.create_in(folder, schema).writer() as writer:
        for number in range(40):
            note = {"own_note": "A rare note"} if number == 7 else {}
            writer.add_document(id=str(number), body=f"{TEXTS['visa']} {number}. " * 50, **note)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    french, training = [ti.WordList("en", "fr", [("holiday", "vacances")])], (TEXTS.values(), TEXTS)
    files = {
        "default.model": ti.train_model(*training, translators=french),
        "bayes.model": ti.train_model(
            *training, "bayes", translators=french, translate="documents"
        ),
        "profiles.model": ti.train_model(*training, "profiles"),
        "compiled.rules": ti.Rules({"urgent": "urgent OR (verk* NEAR/2 werden) OR 北京"}),
        "fields.rules": ti.Rules({"recent": "date:2024 AND visa", "code": "C++"}),
        "vectors.model": ti.CategoryModel.train(
            descriptions={"visa": "visa", "culture": "concert"}, vectors=tiny_vectors()
        ),
        "trigram.frequencies": ti.Frequencies.count(TEXTS.values()),
    }
    for method in ("table", "profiles", "stop-words"):
        files[f"{method}.languages"] = ti.train_table(
            {one["id"]: [one["text"]] for one in RECORDS}, method
        )
    for name, saved in files.items():
        saved.save(folder / name)
    model = files["default.model"]
    index_records(folder / "index", RECORDS, rules=files["compiled.rules"], model=model)
    corrected = folder / "corrected-index"
    index_records(
        corrected, LETTERS, rules=files["fields.rules"], model=model, keep_columns=["office"]
    )
    wt.label(wt.open_dir(corrected), {"b": "visa"})
    save_own_schema(folder / "schema-index")
    save_globs(folder / "glob-index")
    save_models(folder / "models")
    for lock in folder.glob("*/MAIN_WRITELOCK"):
        lock.unlink()

"""Users' own classifiers and identifiers, and the default model's accuracy."""

import multiprocessing
import random
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest
from whoosh import fields

import trigram_index as ti
import whoosh_trigram as wt
from support import SAMPLES


class Keywords(ti.Classifier):
    def __init__(self, categories):
        self.categories = categories

    def score_texts(self, texts, languages):
        self.seen = texts
        return [[text.count(name) for name in self.categories] for text in texts]

    def to_bytes(self):
        return " ".join(self.categories).encode()

    @classmethod
    def from_bytes(cls, data):
        return cls(data.decode().split())


class Dutch(ti.Identifier):
    def detect_texts(self, texts):
        return [("NLD", 1)] * len(texts)

    def to_bytes(self):
        return b""

    @classmethod
    def from_bytes(cls, data):
        return cls()


def test_a_classifier_sees_the_text_as_written():
    model, texts = Keywords(["visa", "concert"]), ["Ça, ﬁn: 北京 🙂 visa!", "", "a concert"]
    assert [tags.model for tags in ti.Tagger(model=model).tag_many(texts)] == [
        "visa",
        None,
        "concert",
    ]
    assert model.seen == texts
    assert ti.reclassify(texts, model, text_languages="fr")[0] == ["visa", None, "concert"]


def test_own_classes_in_an_index_on_new_workers(tmp_path):
    options = {"model": Keywords(["visa", "concert"]), "identifier": Dutch()}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as workers:
        wt.index_sources(tmp_path / "ix", [SAMPLES / "mail"], executor=workers, **options)
    ix = wt.open_dir(tmp_path / "ix")
    with ix.reader() as reader:
        assert list(reader.field_terms("language")) == ["nl"]
        assert set(reader.field_terms("category")) == {"visa", "concert"}
    assert wt.reclassify(ix).languages["nl"].documents > 0


@pytest.mark.parametrize(
    "make",
    [ti.IngleIdentifier, ti.TableIdentifier, lambda codes: ti.make_identifier("stop-words", codes)],
)
def test_a_shipped_identifier_as_an_object(tmp_path, make):
    wt.index_sources(tmp_path / "ix", [SAMPLES / "mail"], identifier=make(["fr", "it"]))
    with wt.open_dir(tmp_path / "ix").reader() as reader:
        assert set(reader.field_terms("language")) - {"und"} == {"fr", "it"}


def test_a_new_index_keeps_its_identifiers_options(tmp_path):
    identifier = ti.TableIdentifier(["fr", "it"], 0.5)
    ix = wt.create_in(tmp_path, fields.Schema(body=wt.TaggedText()), identifier=identifier)
    assert (ix.schema.settings["languages"], ix.schema.settings["min_confidence"]) == (
        ["fr", "it"],
        0.5,
    )


def test_a_file_imports_nothing(tmp_path):
    Keywords(["a", "b"]).save(tmp_path / "model")
    code = f"import trigram_index as ti; ti.load_model({str(tmp_path / 'model')!r})"
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, cwd=SAMPLES.parent / "tests"
    )
    assert "'Keywords' of the module 'test_extensions'; import" in done.stderr


@pytest.mark.parametrize("kind", [ti.CategoryModel, ti.NaiveBayes, ti.ProfileModel])
def test_every_model_scores_texts(kind):
    model = kind.train(["tourist visa", "orchestra concert"], ["visa", "culture"], languages="en")
    scores = model.score_texts(["the tourist visa", "un concert", ""], ["en", "fr", "en"])
    assert scores[:2].argmax(axis=1).tolist() == [1, 0]
    assert not scores[2].any()
    assert model.score_texts([], []).shape == (0, 2)


def test_scores_of_the_wrong_shape():
    model = Keywords(["a", "b"])
    model.score_texts = lambda texts, languages: [1.0]
    with pytest.raises(ti.TrigramError, match="each text and category"):
        model.classify("a")


def test_accuracy_on_held_out_samples():
    paths = sorted((SAMPLES / "training").glob("*/*.txt"))
    random.Random(0).shuffle(paths)
    examples, right = [(path.read_text("utf-8"), path.parent.name) for path in paths], 0
    for fold in range(8):
        training = [example for n, example in enumerate(examples) if n % 8 != fold]
        model = ti.CategoryModel.train(*zip(*training, strict=True))
        right += sum(model.classify(text) == label for text, label in examples[fold::8])
    assert right / len(examples) >= 0.8

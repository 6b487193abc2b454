"""Categories with word vectors: accuracy from labels and from descriptions, and speed."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

import trigram_index as ti
from benchmarks.categories import DIRECTIONS, LANGUAGES, Labelled, labelled
from benchmarks.common import seconds, table
from trigram_index.classifiers.vector_model import VectorModel
from trigram_index.embeddings.pretrained import pretrained_vectors

DESCRIPTIONS = {
    "business": "business economy market",
    "politics": "politics government election",
    "scitech": "science technology internet",
    "sports": "sports football match",
}
_vectors = cache(pretrained_vectors)

Cases = list[tuple[str, ti.Classifier, Labelled]]


@cache
def _trained(data: Path, name: str) -> VectorModel:
    return VectorModel.train(*labelled(data, name), vectors=_vectors())


def _amharic(data: Path) -> Labelled:
    """The classes that news4 has too."""
    news = labelled(data, "masakhanews/am")
    return news.take([row for row, name in enumerate(news.categories) if name in DESCRIPTIONS])


def _from_english(data: Path, corpus: str) -> Cases:
    paths = sorted((data / "categories" / corpus).glob("*.test.jsonl.gz"))
    codes = [path.name[:2] for path in paths if path.name[:2] not in ("en", "es")]
    model = _trained(data, f"{corpus}/en.train")
    return [(code, model, labelled(data, f"{corpus}/{code}.test")) for code in codes]


def _tasks(data: Path) -> Iterator[tuple[str, Cases]]:
    described = VectorModel.train(descriptions=DESCRIPTIONS, vectors=_vectors())
    news = {code: labelled(data, f"news4/{code}.test") for code in LANGUAGES}
    models = {code: _trained(data, f"news4/{code}.train") for code in LANGUAGES}
    yield "news4, six directions", [(f"{a}-{b}", models[a], news[b]) for a, b in DIRECTIONS]
    yield "news4, three words a category", [(code, described, news[code]) for code in news]
    yield "Amharic, English labels", [("am", models["en"], _amharic(data))]
    yield "Amharic, three English words", [("am", described, _amharic(data))]
    yield "sib200, 15 languages", _from_english(data, "sib200")
    yield "manuals, six languages", _from_english(data, "manuals")


def _scores(model: ti.Classifier, test: Labelled) -> list[float]:
    answers = (
        model.classify_many(test.texts, min_category_confidence=0),
        ti.reclassify(test.texts, model, min_category_confidence=0)[0],
        ti.reclassify(test.texts, model)[0],
    )
    return [test.right(one).mean() for one in answers]


def accuracy(data: Path) -> None:
    rows = []
    for name, cases in _tasks(data):
        scores = np.array([_scores(model, test) for _, model, test in cases])
        worst = scores[:, 1].argmin()
        rows.append([name, *scores.mean(axis=0), f"{scores[worst, 1]:.1f} ({cases[worst][0]})"])
    header = ["", "First stage", "Reclassified", "With the default least", "Worst case"]
    table("% right with vectors", header, rows)


def speed(data: Path) -> None:
    training = "news4/en.train"
    models = ti.train_model(*labelled(data, training)), _trained(data, training)
    rows = []
    for name in ("masakhanews/[aef]*", "manuals/[jz]*", "sib200/*.test"):
        texts = labelled(data, name).texts
        without, with_vectors = (
            seconds(lambda tagger=tagger, texts=texts: list(tagger.tag_many(texts)))
            for tagger in (ti.Tagger(model=model) for model in models)
        )
        each = 1e6 / len(texts)
        rows.append([name, without * each, with_vectors * each, with_vectors / without])
    table("Tagging, µs a document", ["", "Without vectors", "With", "Ratio"], rows)


def run(data: Path) -> None:
    accuracy(data)
    speed(data)

"""Categories with the encoder, beside logistic regression on its vectors: accuracy and safety."""

import random
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

import trigram_index as ti
from benchmarks.categories import DIRECTIONS, Labelled, labelled
from benchmarks.common import table
from benchmarks.job_safety import CORRECTIONS, reclassified
from trigram_index.classifiers.encoder_model import EncoderModel
from trigram_index.classifiers.vector_model import load_descriptions
from trigram_index.embeddings.encoder import Encoder
from trigram_index.embeddings.pretrained import pretrained_vectors
from trigram_index.embeddings.word_vectors import unit

DRAWS = 10
_vectors, _encoder = cache(pretrained_vectors), cache(Encoder.pretrained)


class Remembering(Encoder):
    """Encodes each text once, however many collections it is drawn into."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__(encoder.data)
        self._known: dict[str, np.ndarray] = {}

    def encode(self, texts):
        texts = [text.strip() for text in texts]
        new = sorted(set(texts) - self._known.keys())
        self._known.update(zip(new, super().encode(new), strict=True))
        return np.array([self._known[text] for text in texts], "f").reshape(-1, self.dimensions)


_remembering = cache(lambda: Remembering(_encoder()))


@cache
def _trained(data: Path, corpus: str, source: str | None) -> tuple[ti.Classifier, Labelled]:
    """A model and what it learnt from: a language's labels, or for None the descriptions."""
    options = {"vectors": _vectors(), "encoder": _remembering()}
    if source:
        training = labelled(data, f"{corpus}/{source}.train")
        return EncoderModel.train(*training, languages=source, **options), training
    described = load_descriptions(data / "categories" / corpus / "descriptions.toml")
    model = EncoderModel.train(descriptions=described, **options)
    return model, Labelled(list(described.values()), list(described))


def _peer(training: Labelled, texts: list[str]) -> list[str]:
    """Logistic regression, or the nearest text if each category has only one."""
    known, points = (_remembering().encode(some) for some in (training.texts, texts))
    if len(training.texts) == len(set(training.categories)):
        return [training.categories[row] for row in (points @ unit(known).T).argmax(axis=1)]
    return LogisticRegression(max_iter=300).fit(known, training.categories).predict(points).tolist()


def _cases(data: Path, corpus: str, source: str | None, codes: list[str] | None = None) -> list:
    paths = sorted((data / "categories" / corpus).glob("*.test.jsonl.gz"))
    return [
        (code, *_trained(data, corpus, source), labelled(data, f"{corpus}/{code}.test"))
        for code in codes or [path.name[:2] for path in paths if path.name[:2] != "en"]
    ]


def _tasks(data: Path) -> Iterator[tuple[str, int, list]]:
    yield "intents, labels", 86, _cases(data, "intents", "en")
    yield "intents, descriptions", 78, _cases(data, "intents", None)
    yield "sib200, labels", 83, _cases(data, "sib200", "en")
    yield "manuals", 75, _cases(data, "manuals", "en")
    yield "news4", 85, [case for a, b in DIRECTIONS for case in _cases(data, "news4", a, [b])]
    model, training = _trained(data, "news4", "en")
    news = labelled(data, "masakhanews/am")
    news = news.take([row for row, name in enumerate(news.categories) if name in model.categories])
    yield "Amharic news, labels", 80, [("am", model, training, news)]


def _scores(code, model, training, test, corrected=()) -> list[float]:
    """The peer, the first stage and the second, on the documents that were not corrected."""
    supplied = [name if row in corrected else None for row, name in enumerate(test.categories)]
    first, last, _ = reclassified(model, test.texts, code, supplied)
    taught = test.take(sorted(corrected))
    training = Labelled(training.texts + taught.texts, training.categories + taught.categories)
    rest = [name is None for name in supplied]
    stages = _peer(training, test.texts), first, last
    return [float(test.right(answers)[rest].mean()) for answers in stages]


def accuracy(data: Path) -> None:
    def row(name, target, cases, scores):
        codes = [case[0] for case in cases]
        apart = [one[2] for code, one in zip(codes, scores, strict=True) if code != "de"]
        worst, code = min(zip((one[2] for one in scores), codes, strict=True))
        means = np.mean(scores, axis=0).tolist()
        return [name, *means, target, float(np.mean(apart)), f"{worst:.1f} ({code})"]

    def rows():
        for name, target, cases in _tasks(data):
            yield row(name, target, cases, [_scores(*case) for case in cases])
        cases, draw = _cases(data, "intents", None) * 3, random.Random(0)
        scores = [
            _scores(*case, set(draw.sample(range(len(case[3].texts)), CORRECTIONS)))
            for case in cases
        ]
        yield row(f"intents, descriptions and {CORRECTIONS} corrections", 88, cases, scores)

    header = ["", "Peer", "First stage", "Reclassified", "Target", "Without de", "Worst"]
    table("With the encoder, % right", header, list(rows()))


def _skewed(test: Labelled, draw: random.Random) -> Iterator[tuple[str, Labelled]]:
    for rows in test.rows().values():
        others = sorted(set(range(len(test.texts))) - set(rows))
        yield "One category", test.take(rows)
        for _ in range(DRAWS):
            yield "One category", test.take(draw.sample(rows, max(len(rows) * 3 // 4, 1)))
            yield "80% in one", test.take(rows + draw.sample(others, len(rows) // 4))


def _changes(data: Path) -> Iterator[list]:
    for name, _, cases in _tasks(data):
        changes: dict[str, list[tuple[float, str]]] = {}
        for code, model, _, whole in cases:
            for shape, test in _skewed(whole, random.Random(0)):
                first, last, _ = reclassified(model, test.texts, code)
                change = float(test.right(last).mean() - test.right(first).mean())
                case = f"{code}, {test.categories[0]}, {len(first)} documents"
                changes.setdefault(shape, []).append((change, case))
        for shape, own in changes.items():
            yield [name, shape, float(np.mean([one[0] for one in own])), *min(own)]


def safety(data: Path) -> None:
    header = ["", "Collection", "Mean change", "Worst change", "Worst case"]
    table("Reclassification of skewed collections, points", header, list(_changes(data)))


def speed(data: Path) -> None:
    texts = labelled(data, "intents/*.test").texts
    model = EncoderModel.from_bytes(_trained(data, "intents", "en")[0].packed)
    tagger = ti.Tagger(model=model)
    tagger.tag_many(texts[:10])
    start = time.process_time()
    tagger.tag_many(texts)
    rate = len(texts) / (time.process_time() - start)
    table("Tagging on one core", ["Requests a second", "Target"], [[rate, 200]])


def run(data: Path) -> None:
    accuracy(data)
    safety(data)
    speed(data)

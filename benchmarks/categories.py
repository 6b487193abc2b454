"""Categories beside scikit-learn, with default settings: accuracy, confidence and speed."""

import random
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import permutations
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer
from sklearn.svm import LinearSVC

import trigram_index as ti
from benchmarks.common import BESIDE, beside, in_turns, python, records, table, text_of
from trigram_index.classifiers import heads
from trigram_index.classifiers.descriptions import load_descriptions
from trigram_index.embeddings.encoder import Encoder, pretrained_vectors

LANGUAGES = ["en", "fr", "es"]
DIRECTIONS = list(permutations(LANGUAGES, 2))
MANUALS = ["de", "ja", "pl", "ru", "tr", "zh"]
_INTENTS, _EMOTIONS = ["ar", "de", "it", "tr"], ["de", "es", "hi", "ro", "ru", "zh"]
_SIB = ["de", "ru", "zh", "ar", "hi", "ja", "tr", "vi"]
_LOADED = "trigram_index.features.bags"
_THREE_WORDS = {
    "business": "business economy market",
    "politics": "politics government election",
    "scitech": "science technology internet",
    "sports": "sports football match",
}
Case = tuple[str, str]  # what a model trains on, and what it is given


class Labelled(NamedTuple):
    texts: list[str]
    categories: list[str]

    def take(self, rows: Sequence[int]) -> "Labelled":
        return Labelled([self.texts[row] for row in rows], [self.categories[row] for row in rows])

    def rows(self) -> dict[str, list[int]]:
        return {
            name: [row for row, own in enumerate(self.categories) if own == name]
            for name in sorted(set(self.categories))
        }

    def right(self, answers: Sequence[str | None]) -> np.ndarray:
        return 100.0 * (np.array(answers, object) == self.categories)

    def sample(self, most: int | None, draw: random.Random) -> "Labelled":
        """At most so many of each category."""
        own = self.rows().values()
        return self.take([row for rows in own for row in draw.sample(rows, len(rows))[:most]])


@cache
def labelled(data: Path, name: str) -> Labelled:
    """A name that ends in "descriptions" gives those, as if they were texts."""
    if name.endswith("descriptions"):
        path = data / "categories" / f"{name}.toml"
        described = load_descriptions(path) if path.exists() else _THREE_WORDS
        return Labelled(list(described.values()), list(described))
    found = records(data, name)
    if name == "masakhanews/am":
        found = [one for one in found if one["category"] in _THREE_WORDS]
    return Labelled(list(map(text_of, found)), [record["category"] for record in found])


@cache
def word_lists(data: Path, source: str, target: str) -> list[ti.WordList]:
    """French and Spanish meet through English."""
    if "en" not in (source, target):
        return word_lists(data, source, "en") + word_lists(data, "en", target)
    return [ti.WordList.load(data / "dictionaries" / f"{source}-{target}.tsv.gz", source, target)]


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


_vectors = cache(pretrained_vectors)
encoder = cache(lambda: Remembering(Encoder.pretrained()))


@cache
def trained(data: Path, name: str, kind: str = "default") -> ti.Classifier:
    options = {} if kind == "default" else {"vectors": _vectors()}
    options |= {"encoder": encoder()} if kind == "encoder" else {}
    texts, categories = labelled(data, name)
    if name.endswith("descriptions"):
        described = dict(zip(categories, texts, strict=True))
        return ti.CategoryModel.train(descriptions=described, **options)
    return ti.CategoryModel.train(texts, categories, **options)


def both_stages(model: ti.Classifier, texts: list[str], supplied=None) -> list[list[dict]]:
    """By stage and text, its labels with their confidences."""
    first = [tags.category_confidences for tags in ti.Tagger(model=model).tag_many(texts)]
    last = list(first)
    for row, one in ti.reclassify(texts, model, supplied=supplied)[1].decisions.items():
        confidence = one.confidence or first[row].get(one.category)
        last[row] = {one.category: confidence, **one.others} if one.category else {}
    return [first, last]


def score(answers: Sequence, expected: Sequence) -> tuple[float, float]:
    """The % right, or micro-F1 for lists of labels; and mean confidence less precision."""
    wanted = [{one} if isinstance(one, str) else set(one) for one in expected]
    right = sum(len(own & set(given)) for given, own in zip(answers, wanted, strict=True))
    given = max(sum(map(len, answers)), 1)
    sure = sum(sum(one.values()) for one in answers if isinstance(one, dict))
    total = len(wanted) if isinstance(expected[0], str) else (given + sum(map(len, wanted))) / 2
    return 100 * right / total, 100 * (sure - right) / given


@cache
def _peer(data: Path, name: str, encoded: bool):
    """TF-IDF and a linear SVM, or logistic regression on the encoder's vectors."""
    texts, categories = labelled(data, name)
    steps = [TfidfVectorizer(sublinear_tf=True), LinearSVC()]
    if encoded:
        steps = [FunctionTransformer(encoder().encode), LogisticRegression(max_iter=300)]
    if isinstance(categories[0], str):
        pipeline = make_pipeline(*steps).fit(texts, categories)
        return lambda given: [[one] for one in pipeline.predict(given)]
    labels = MultiLabelBinarizer().fit(categories)
    pipeline = make_pipeline(steps[0], OneVsRestClassifier(steps[1]))
    pipeline.fit(texts, labels.transform(categories))
    return lambda given: labels.inverse_transform(pipeline.predict(given))


def _cases(corpus: str, source: str, codes: Sequence[str]) -> list[Case]:
    source += ".train" * (source != "descriptions")
    return [(f"{corpus}/{source}", f"{corpus}/{code}.test") for code in codes]


NEWS = [case for source, code in DIRECTIONS for case in _cases("news4", source, [code])]


def _tasks() -> Iterator[tuple[str, list[Case], list[str]]]:
    every, default = ["default", "vectors", "encoder"], ["default", "encoder"]
    yield "banking, English", _cases("banking", "en", ["en"]), default
    yield "banking, Arabic", _cases("banking", "en", ["ar"]), default
    yield "intents", _cases("intents", "en", _INTENTS), every
    yield "intents without German", _cases("intents", "en", ["ar", "it", "tr"]), default
    yield "intents, descriptions", _cases("intents", "descriptions", _INTENTS), every
    yield "sib200", _cases("sib200", "en", _SIB), every
    yield "news4, six directions", NEWS, every
    own = [case for code in LANGUAGES for case in _cases("news4", code, [code])]
    yield "news4, trained language", own, ["default"]
    yield "news4, three words", _cases("news4", "descriptions", LANGUAGES), every[:2]
    yield "manuals", _cases("manuals", "en", MANUALS), every
    yield "Amharic news", [("news4/en.train", "masakhanews/am")], every[:2]
    yield "Amharic, three words", [("news4/descriptions", "masakhanews/am")], every[:2]
    yield "emotions, micro-F1", _cases("emotions", "es", _EMOTIONS), default


def measure(data: Path, name: str, cases: list[Case], kind: str) -> list[object]:
    peers, ours = [], []
    for training, test in cases:
        texts, expected = labelled(data, test)
        peers.append(score(_peer(data, training, kind == "encoder")(texts), expected)[0])
        stages = both_stages(trained(data, training, kind), texts)
        ours.append([score(answers, expected) for answers in stages])
    right, gaps = np.array(ours).T  # each by stage and case
    worst = f"{right[1].min():.1f} ({Path(cases[right[1].argmin()][1]).stem})"
    widest = (f"{own[np.abs(own).argmax()]:+.0f}" for own in gaps)
    return [
        name,
        kind,
        np.mean(peers),
        *right.mean(axis=1),
        worst,
        min(right[1] - right[0]),
        *widest,
    ]


HEADER = ["", "Model", "Peer", "First stage", "Reclassified", "Worst", "Least gain"]
HEADER += ["Widest gap of confidence", "Reclassified"]


def accuracy(data: Path) -> None:
    rows = (measure(data, *task, kind) for *task, kinds in _tasks() for kind in kinds)
    table("% right", HEADER, rows)


def off_topic(data: Path) -> None:
    rows = []
    for training, own, other in [
        ("banking/en.train", "banking/en.test", "intents/en.train"),
        ("intents/descriptions", "intents/en.train", "sib200/en.test"),
        ("manuals/en.train", "manuals/*.test", "news4/*.test"),
    ]:
        model, test = trained(data, training), labelled(data, own)
        guessed = test.right(model.classify_many(test.texts, min_category_confidence=0)).mean()
        refused = np.mean([not one for one in model.classify_many(labelled(data, other).texts)])
        cost = guessed - test.right(model.classify_many(test.texts)).mean()
        rows.append([training, other, 100 * refused, cost])
    table("Off topic", ["Trained on", "Given", "No category, %", "Cost on its own, points"], rows)


def speed(data: Path) -> None:
    def rows() -> Iterator[list[object]]:
        for training, test in [
            ("news4/en.train", "news4/en.test"),
            ("news4/en.train", "news4/fr.test"),
            ("banking/en.train", "banking/en.test"),
        ]:
            known, texts = labelled(data, training), labelled(data, test).texts
            peer = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC())
            works = partial(ti.train_model, *known), partial(peer.fit, *known)
            yield beside(f"Training on {training}", *in_turns(*works, unit=1000))
            works = (
                partial(trained(data, training).classify_many, texts),
                partial(peer.predict, texts),
            )
            yield beside(f"Classifying {test}", *in_turns(*works, runs=5, unit=1000))

    table("Beside TF-IDF of single words and LinearSVC, ms", BESIDE, rows())


def solver(data: Path) -> None:
    """Every fifth training text is held out. The matrix is that of the model's own head."""
    texts, categories = labelled(data, "banking/en.train")
    with mock.patch.object(heads, "_fit", wraps=heads._fit) as spy:
        ti.train_model(texts, categories, languages="en")
    matrix, targets, _ = spy.call_args.args
    matrix.indices, matrix.indptr = matrix.indices.astype("i"), matrix.indptr.astype("i")
    held, answers = np.arange(matrix.shape[0]) % 5 == 0, targets.members.argmax(axis=1)
    known, costs, rows = matrix[~held], np.ones((~held).sum(), "f"), []
    solvers = {
        "trigram_index.classifiers.heads": lambda: heads.fit(known, targets.members[~held], costs),
        "sklearn.svm": lambda: LinearSVC(fit_intercept=False).fit(known, answers[~held]).coef_.T,
    }
    for module, solve in solvers.items():
        started, weights = time.perf_counter(), solve()
        spent = time.perf_counter() - started
        right = 100 * np.mean((matrix[held] @ weights).argmax(axis=1) == answers[held])
        # Training loads the rest of the library with either solver.
        script = f"import time, {_LOADED}\nt = time.time()\nimport {module}\nprint(time.time() - t)"
        rows.append([f"`{module}`", spent, float(python("-c", script).output), f"{right:.2f}"])
    table("The solver on banking/en.train", ["Solver", "Fit, s", "Import, s", "Right, %"], rows)


def run(data: Path) -> None:
    accuracy(data)
    off_topic(data)
    speed(data)
    solver(data)

"""Reclassification of skewed collections, its confidences, and what corrections bring."""

import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

import trigram_index as ti
from benchmarks.categories import DIRECTIONS, Labelled, labelled
from benchmarks.common import table
from trigram_index.classifiers.vector_model import VectorModel

MANUALS = ["de", "ja", "pl", "ru", "tr", "zh"]
CORPORA = {"news4": DIRECTIONS, "manuals": [("en", target) for target in MANUALS]}
KINDS = {"words": ti.CategoryModel, "vectors": VectorModel}
CORRECTIONS = 40


@cache
def trained(data: Path, corpus: str, source: str, kind: str) -> ti.Classifier:
    return KINDS[kind].train(*labelled(data, f"{corpus}/{source}.train"), languages=source)


def collections(test: Labelled) -> Iterator[tuple[str, str, Labelled]]:
    yield "Whole", "all", test
    for name, rows in test.rows().items():
        others = sorted(set(range(len(test.texts))) - set(rows))
        yield "One category", name, test.take(rows)
        yield "80% in one", name, test.take(rows + random.Random(0).sample(others, len(rows) // 4))


def reclassified(model: ti.Classifier, texts: list[str], languages, supplied=None):
    """Each text's first category, its last, and the confidence in that."""
    last, report = ti.reclassify(
        texts, model, text_languages=languages, supplied=supplied, min_category_confidence=0
    )
    first, confidences = list(last), np.zeros(len(texts))
    for row, decision in report.decisions.items():
        first[row], confidences[row] = decision.first, decision.confidence
    return first, last, confidences


def safety(data: Path) -> None:
    rows, calibration = [], []
    for corpus, directions in CORPORA.items():
        for kind in KINDS:
            cases, sure = {}, []
            for source, target in directions:
                model = trained(data, corpus, source, kind)
                for shape, name, test in collections(labelled(data, f"{corpus}/{target}.test")):
                    first, last, confidences = reclassified(model, test.texts, target)
                    before, after = test.right(first).mean(), test.right(last).mean()
                    case = f"{source} → {target}, {name}, {len(first)} documents"
                    cases.setdefault(shape, []).append((after - before, before, after, case))
                    if shape == "Whole":
                        sure.append(np.c_[100 * confidences, test.right(last)])
            for shape, results in cases.items():
                means = np.mean([result[1:3] for result in results], axis=0).tolist()
                rows.append([corpus, kind, shape, *means, float(min(results)[0]), min(results)[3]])
            pairs = np.concatenate(sure)
            for low, high in (0, 60), (60, 85), (85, 95), (95, 101):
                band = pairs[(pairs[:, 0] >= low) & (pairs[:, 0] < high)]
                if len(band):
                    calibration.append([corpus, kind, str(len(band)), *band.mean(axis=0).tolist()])
    header = ["Corpus", "Model", "Collection", "Before", "After", "Worst change", "Worst case"]
    table("Reclassification, % right", header, rows)
    table("Confidence", ["Corpus", "Model", "Documents", "Mean, %", "Right, %"], calibration)


def corrections(data: Path) -> None:
    rows = []
    tests = {target: labelled(data, f"manuals/{target}.test") for target in MANUALS}
    for kind in KINDS:
        model = trained(data, "manuals", "en", kind)
        for target, test in tests.items():
            _, before, confidences = reclassified(model, test.texts, target)
            order = np.argsort(confidences, kind="stable")
            unsure, others = set(order[:CORRECTIONS].tolist()), order[CORRECTIONS:]
            supplied = [name if n in unsure else None for n, name in enumerate(test.categories)]
            after = reclassified(model, test.texts, target, supplied)[1]
            scores = (float(test.right(answers)[others].mean()) for answers in (before, after))
            rows.append([kind, target, *scores])
    table("The others after corrections, % right", ["Model", "Language", "Before", "After"], rows)


def run(data: Path) -> None:
    safety(data)
    corrections(data)

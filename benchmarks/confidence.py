"""How often a model gives no category, and how well its confidence is calibrated."""

from pathlib import Path

import numpy as np

import trigram_index as ti
from benchmarks.categories import labelled
from benchmarks.common import table

_MANUALS = [f"manuals/{code}" for code in ("en", "de", "pl", "tr", "ru", "ja", "zh")]
_NEWS = [f"news4/{code}" for code in ("en", "fr", "es")]


def measure(model: ti.Classifier, texts: list[str], labels: list[str]) -> list[str]:
    tags = ti.Tagger(model=model).tag_many(texts)
    guesses = np.array(model.classify_many(texts, min_category_confidence=0), object)
    right = np.array([one.model for one in tags], object) == labels
    confidences = np.array([one.category_confidence or 0 for one in tags])
    cells = [f"{100 * share.mean():.1f}" for share in (confidences == 0, guesses == labels, right)]
    for band in (abs(confidences - 0.9) <= 0.05, confidences >= 0.9):
        cells.append(f"{100 * right[band].mean():.0f} of {band.sum()}" if band.any() else "")
    return cells


def run(data: Path) -> None:
    header = ["Trained on", "Given", "None", "Right, guessing", "Right", "Near 0.9", "From 0.9"]
    for vectors in False, True:
        rows = []
        for source, targets in ("manuals/en", _MANUALS + _NEWS), ("news4/en", _NEWS):
            model = ti.train_model(*labelled(data, f"{source}.train"), vectors=vectors)
            rows += [
                [source, target, *measure(model, *labelled(data, f"{target}.test"))]
                for target in targets
            ]
        table(f"Confidence {'with' if vectors else 'without'} vectors, %", header, rows)

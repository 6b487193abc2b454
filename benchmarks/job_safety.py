"""Reclassification of skewed and small collections, and what corrections bring."""

import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.categories import (
    MANUALS,
    NEWS,
    Case,
    Labelled,
    both_stages,
    labelled,
    score,
    trained,
)
from benchmarks.common import table

_MANUALS = [("manuals/en.train", f"manuals/{code}.test") for code in MANUALS]
_CORRECTIONS = 40


def _collections(test: Labelled) -> Iterator[tuple[str, Labelled]]:
    draw, every = random.Random(0), set(range(len(test.texts)))
    for rows in test.rows().values():
        yield "One category", test.take(rows)
        yield "80% in one", test.take(rows + draw.sample(sorted(every - set(rows)), len(rows) // 4))
        yield "24 documents", test.take(draw.sample(sorted(every), 24))


def safety(data: Path, name: str, cases: list[Case]) -> Iterator[list[object]]:
    results: dict[str, list[list[float]]] = {}
    for training, whole in cases:
        for shape, test in _collections(labelled(data, whole)):
            stages = both_stages(trained(data, training), test.texts)
            results.setdefault(shape, []).append([score(one, test.categories)[0] for one in stages])
    for shape, own in results.items():
        yield [name, shape, *np.mean(own, axis=0), np.diff(own).min()]


def corrections(data: Path, cases: list[Case]) -> Iterator[list[object]]:
    """The least sure are corrected, and the others are scored."""
    for training, name in cases:
        model, test = trained(data, training), labelled(data, name)
        before = both_stages(model, test.texts)[1]
        order = np.argsort([max(one.values(), default=0) for one in before], kind="stable").tolist()
        unsure, others = set(order[:_CORRECTIONS]), order[_CORRECTIONS:]
        supplied = [own if n in unsure else None for n, own in enumerate(test.categories)]
        runs = before, both_stages(model, test.texts, supplied)[1]
        expected = test.take(others).categories
        yield [name, *(score([one[n] for n in others], expected)[0] for one in runs)]


def run(data: Path) -> None:
    rows = [*safety(data, "news4", NEWS), *safety(data, "manuals", _MANUALS)]
    table("Reclassification, % right", ["", "Collection", "Before", "After", "Worst change"], rows)
    rows = list(corrections(data, _MANUALS))
    table(f"After {_CORRECTIONS} corrections, % right", ["", "Before", "After"], rows)

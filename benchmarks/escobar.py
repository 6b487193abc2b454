"""Escobar-Acevedo et al.'s three tables, on news4 and with word lists."""

import random
from pathlib import Path

import numpy as np

import trigram_index as ti
from benchmarks.categories import DIRECTIONS, LANGUAGES, labelled, word_lists
from benchmarks.common import table
from trigram_index.text.words import words_in

SEEDS = 5
_PAPER_TRAINING, _PAPER_TEST = 50, 30


def _paper_run(data: Path, source: str, target: str, side: str, seed: int | None) -> list[float]:
    """The vocabularies, what they share, and the accuracy before and after for k of 3 to 5."""
    draw, sizes = (
        random.Random(seed),
        (None, None) if seed is None else (_PAPER_TRAINING, _PAPER_TEST),
    )
    train = labelled(data, f"news4/{source}.train").sample(sizes[0], draw)
    test = labelled(data, f"news4/{target}.test").sample(sizes[1], draw)
    known, shown, lists = train.texts, test.texts, []
    if side == "training":
        lists = word_lists(data, source, target)
        for one in lists:
            known = one.translate(known)
    elif side == "documents":
        lists = word_lists(data, target, source)
        for one in lists:
            shown = one.translate(shown)
    model = ti.NaiveBayes.train(
        *train, languages=source, translators=lists, translate=side or "training"
    )
    ours, theirs = (set(words_in(texts).folded) for texts in (known, shown))
    row = [len(ours), len(theirs), 100 * len(ours & theirs) / len(theirs)]
    row.append(test.right(model.classify_many(test.texts)).mean())
    for k in (3, 4, 5):
        after, report = ti.reclassify(
            test.texts, model, method="unanimous", k=k, languages=[target]
        )
        row += [test.right(after).mean(), report.languages[target].iterations]
    return row


def run(data: Path) -> None:
    cases = [(*pair, side) for side in ("training", "documents") for pair in DIRECTIONS]
    cases += [(language, language, "") for language in LANGUAGES]
    for size, seeds in ("the paper's sizes", range(SEEDS)), ("full size", [None]):
        means = {
            case: np.mean([_paper_run(data, *case, seed) for seed in seeds], axis=0).tolist()
            for case in cases
        }
        named = {case: [f"{case[0]} → {case[1]}", case[2] or "nothing"] for case in cases}
        header = [
            "Direction",
            "Translated",
            "Training words",
            "Test words",
            "Shared, %",
            "Right, %",
        ]
        for number, own in (1, cases[:-3]), (2, cases[-3:]):
            table(f"Table {number}, at {size}", header, [named[c] + means[c][:4] for c in own])
        rows = [
            [
                *named[c],
                means[c][3],
                *(f"{means[c][n]:.1f} ({means[c][n + 1]:.1f})" for n in (4, 6, 8)),
            ]
            for c in cases[:-3]
        ]
        header = ["Direction", "Translated", "First stage", "k = 3 (iterations)", "k = 4", "k = 5"]
        table(f"Table 3, at {size}", header, rows)

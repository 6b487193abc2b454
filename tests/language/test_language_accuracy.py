"""Floors under the default identifier's accuracy, on the model-written sample letters."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest

import trigram_index as ti

SAMPLES = Path(__file__).parents[2] / "samples"


def excerpts(words):
    """Twenty seeded runs of words from each letter. Two Chinese characters count as a word."""
    lines = (SAMPLES / "answers.jsonl").read_text("utf-8").splitlines()
    languages = {answer["id"]: answer["language"] for answer in map(json.loads, lines)}
    rng = random.Random(0)
    for letter in sorted(ti.read_documents(SAMPLES / "mail"), key=lambda letter: letter.id):
        language = languages[Path(letter.id).name]
        units, size, gap = letter.text.split(), words, " "
        if language == "zh":
            units, size, gap = letter.text, 2 * words, ""
        for _ in range(20):
            start = rng.randrange(max(1, len(units) - size))
            yield language, gap.join(units[start : start + size])


@pytest.mark.parametrize(
    ("words", "mean", "worst"), [(2, 0.92, 0.78), (5, 0.985, 0.95), (20, 0.995, 0.98)]
)
def test_accuracy_on_excerpts(words, mean, worst):
    languages, texts = zip(*excerpts(words), strict=True)
    pairs = zip(languages, ti.detect_many(texts), strict=True)
    totals = Counter(languages)
    correct = Counter(language for language, detection in pairs if detection.language == language)
    assert len(totals) == 8
    assert correct.total() / totals.total() >= mean
    assert min(correct[language] / totals[language] for language in totals) >= worst

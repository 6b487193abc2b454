"""Categories across languages on news4: accuracy and safety."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import ComplementNB
from sklearn.svm import LinearSVC

import trigram_index as ti
from benchmarks.common import records, table, text_of

LANGUAGES = ["en", "fr", "es"]
DIRECTIONS = list(permutations(LANGUAGES, 2))

_DRAWS_FOR_EACH_CATEGORY = 5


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
    found = records(data, name)
    return Labelled(list(map(text_of, found)), [record["category"] for record in found])


@cache
def word_lists(data: Path, source: str, target: str) -> list[ti.WordList]:
    """French and Spanish meet through English."""
    if "en" not in (source, target):
        return word_lists(data, source, "en") + word_lists(data, "en", target)
    return [ti.WordList.load(data / "dictionaries" / f"{source}-{target}.tsv.gz", source, target)]


@cache
def model_for(data: Path, corpus: str, source: str, target: str, listed: bool) -> ti.CategoryModel:
    lists = word_lists(data, source, target) if listed else []
    return ti.CategoryModel.train(*labelled(data, f"{corpus}/{source}.train"), translators=lists)


def both_stages(model: ti.Classifier, test: Labelled) -> np.ndarray:
    """By stage and document: 100 if it is right."""
    stages = model.classify_many(test.texts), ti.reclassify(test.texts, model)[0]
    return np.array(list(map(test.right, stages)))


def accuracy(data: Path) -> None:
    rows = []
    for source, target in DIRECTIONS:
        test = labelled(data, f"news4/{target}.test")
        models = (model_for(data, "news4", source, target, listed) for listed in (True, False))
        rows.append([x for model in models for x in both_stages(model, test).mean(axis=1).tolist()])
    names = [*(f"{source} → {target}" for source, target in DIRECTIONS), "Mean"]
    rows.append(np.mean(rows, axis=0).tolist())
    header = ["Direction", "Word lists", "Reclassified", "No translator", "Reclassified"]
    table("Across languages, % right", header, [[n, *r] for n, r in zip(names, rows, strict=True)])


def own_language(data: Path) -> None:
    rows = []
    for language in LANGUAGES:
        train, test = (labelled(data, f"news4/{language}.{half}") for half in ("train", "test"))
        vectors = TfidfVectorizer(sublinear_tf=True).fit(train.texts)
        answers = [ti.CategoryModel.train(*train).classify_many(test.texts)]
        for peer in ComplementNB(), LinearSVC():
            peer.fit(vectors.transform(train.texts), train.categories)
            answers.append(peer.predict(vectors.transform(test.texts)))
        rows.append([language, *(float(test.right(own).mean()) for own in answers)])
    table("In the trained language, % right", ["", "Ours", "ComplementNB", "LinearSVC"], rows)


def _draws(model: ti.Classifier, test: Labelled) -> Iterator[tuple[str, np.ndarray]]:
    for seed, big in enumerate([*test.rows().values()] * _DRAWS_FOR_EACH_CATEGORY):
        draw = random.Random(seed)
        rest = draw.sample(sorted(set(range(len(test.texts))) - set(big)), len(big) // 4)
        skewed = both_stages(model, test.take(big + rest))
        yield "80% in one category", skewed
        yield "Recall of its small categories", skewed[:, len(big) :]
        yield "One category", both_stages(model, test.take(big))
        yield "24 documents", both_stages(model, test.take(draw.sample(range(len(test.texts)), 24)))


def safety(data: Path) -> None:
    results: dict[str, dict[bool, list[np.ndarray]]] = {}
    for listed in (True, False):
        for source, target in DIRECTIONS:
            news, sentences = (
                (
                    model_for(data, name, source, target, listed),
                    labelled(data, f"{name}/{target}.test"),
                )
                for name in ("news4", "sib200")
            )
            for name, right in (*_draws(*news), ("sib200's sentences", both_stages(*sentences))):
                results.setdefault(name, {}).setdefault(listed, []).append(right.mean(axis=1))
    rows = [
        [name, *np.mean(own[True], axis=0).tolist(), *np.mean(own[False], axis=0).tolist()]
        for name, own in results.items()
    ]
    header = ["Collection", "Word lists", "Reclassified", "No translator", "Reclassified"]
    table("Awkward collections, % right", header, rows)


def run(data: Path) -> None:
    accuracy(data)
    own_language(data)
    safety(data)

"""The second stage on one language's documents, whether they come from a list or an index."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.document import category_names
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED, language_codes
from trigram_index.base.types import Array
from trigram_index.categories import features, voting
from trigram_index.categories.bags import Bags, bags_of, csr
from trigram_index.categories.classifier import Classifier, by_language, languages_of
from trigram_index.categories.keys import Keys, numbered
from trigram_index.categories.model import CategoryModel
from trigram_index.categories.neighbors import dice_neighbors
from trigram_index.categories.report import Decision, Report
from trigram_index.text.scan import as_texts
from trigram_index.text.words import words_in

METHODS = {"learn": 5, "unanimous": 3}  # and each one's default k
MOST_NEIGHBORS = 100
# Exact search takes time in the square of a language's documents.
MOST_EXACT = 30_000


@dataclass(frozen=True)
class Method:
    name: str = "learn"
    k: int | None = None
    max_iterations: int = 10
    executor: Executor | None = None

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise TrigramError(f"the method is {' or '.join(METHODS)}, not {self.name!r}")
        if self.k is not None and not 1 <= self.k <= MOST_NEIGHBORS:
            raise TrigramError(f"k must be from 1 to {MOST_NEIGHBORS}, not {self.k}")
        if self.max_iterations < 1:
            raise TrigramError(f"max_iterations must be at least 1, not {self.max_iterations}")


class Group(NamedTuple):
    """One language's documents that have a first-stage or a supplied category."""

    language: str
    numbers: Array
    first: list[str | None]
    supplied: list[list[str]]
    bags: Iterable[Bags]  # in order, in as many parts as suits their source


def target_languages(
    model: Classifier, present: Iterable[str], chosen: Iterable[str] | None
) -> list[str]:
    """The chosen languages, or else those that the model was not trained in."""
    if chosen is not None:
        return sorted(set(present).intersection(language_codes(chosen)))
    return sorted(set(present) - {*model.languages, UNDETERMINED})


def reclassify_group(group: Group, model: Classifier, method: Method) -> tuple[list[Decision], int]:
    """A decision for each document that the model classified, and the iterations taken."""
    free = np.array([not own for own in group.supplied])
    if not free.any():
        return [], 0
    numbers = {name: number for number, name in enumerate(model.categories)}
    # The last column stands for supplied categories that the model doesn't have.
    known = np.zeros((len(free), len(numbers) + 1))
    for row, (first, own) in enumerate(zip(group.first, group.supplied, strict=True)):
        known[row, [numbers.get(name, -1) for name in own or [first or ""]]] = 1 / (len(own) or 1)
    counts, scores = _read(group, model, method)
    k, exact = method.k or METHODS[method.name], len(free) <= MOST_EXACT
    neighbors, similarities = dice_neighbors(counts, k, exact=exact, executor=method.executor)
    if method.name == "unanimous":
        labels = np.where(known[:, :-1].any(axis=1), known[:, :-1].argmax(axis=1), -1)
        labels, iterations = voting.unanimous(labels, free, neighbors, method.max_iterations)
    else:
        usable = free | known[:, :-1].any(axis=1)
        probabilities = np.zeros((len(free), len(numbers)))
        first_scores = known[:, :-1] if scores is None else scores
        supplied = (known[:, :-1] * ~free[:, None])[usable]
        probabilities[usable] = voting.learn(
            first_scores[usable], supplied, counts if usable.all() else counts[usable]
        )
        labels, iterations = (
            voting.vote(probabilities, neighbors, similarities, np.diff(counts.indptr)),
            1,
        )
    others = np.where(neighbors >= 0, group.numbers[neighbors], -1)
    return [
        Decision(
            number, group.language, first, model.categories[label], others[row], similarities[row]
        )
        for row, (number, first, label) in enumerate(
            zip(group.numbers.tolist(), group.first, labels.tolist(), strict=True)
        )
        if free[row] and first is not None
    ], iterations


def reclassify(
    texts: Iterable[str],
    model: Classifier,
    *,
    method: str = "learn",
    k: int | None = None,
    max_iterations: int = 10,
    languages: Iterable[str] | None = None,
    text_languages: str | Sequence[str | None] | None = None,
    supplied: Sequence[str | Sequence[str] | None] | None = None,
    executor: Executor | None = None,
) -> tuple[list[str | None], Report]:
    """Both stages on a list of texts: each one's category, and what the second stage did.

    `languages` chooses the languages to correct. `text_languages` and `supplied` give what is
    known about each text; a supplied category is kept, and guides its neighbours.
    """
    how, strings = Method(method, k, max_iterations, executor), as_texts(texts)
    if supplied is not None and len(supplied) != len(strings):
        raise TrigramError(
            f"there are {len(strings)} texts but {len(supplied)} supplied categories"
        )
    given = [
        category_names(own) for own in ([None] * len(strings) if supplied is None else supplied)
    ]
    codes = languages_of(strings, text_languages)
    first = model.classify_many(strings, codes)
    categories = [own[0] if own else choice for own, choice in zip(given, first, strict=True)]
    groups, report = by_language(codes), Report(method)
    for language in target_languages(model, groups, languages):
        rows = [row for row in groups[language].tolist() if categories[row] is not None]
        bags = [bags_of(words_in([strings[row] for row in rows]))]
        group = Group(
            language, np.array(rows), [first[r] for r in rows], [given[r] for r in rows], bags
        )
        report.add(language, model.bridge(language), *reclassify_group(group, model, how))
    for decision in report.moves:
        categories[decision.document] = decision.category
    return categories, report


def _read(group: Group, model: Classifier, method: Method) -> tuple[sparse.csr_array, Array | None]:
    """The documents' word sets, and the first stage's scores where the method can use them."""
    learning = method.name == "learn"
    parts, vocabularies, scores = [], [], []
    for bags in group.bags:
        keys = Keys.of(bags.words)
        distinct, columns = (
            numbered(keys.prefixes, keys.telling(group.language))
            if learning
            else numbered(keys.wholes, np.ones(len(bags.words), bool))
        )
        parts.append(features.regrouped(bags, columns, len(distinct)).copy())
        vocabularies.append(distinct)
        if learning and isinstance(model, CategoryModel):
            scores.append(model.score(bags, group.language))
    shared = np.unique(np.concatenate(vocabularies))
    for number, (part, own) in enumerate(zip(parts, vocabularies, strict=True)):
        parts[number] = csr(
            part.data,
            shared.searchsorted(own).astype(np.int32)[part.indices],
            part.indptr,
            len(shared),
        )
    counts = sparse.vstack(parts, "csr")
    counts.sort_indices()
    return counts, np.concatenate(scores) if scores else None

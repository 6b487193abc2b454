"""The second stage on one language's documents, whether they come from a list or an index."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.language_codes import UNDETERMINED, language_codes
from trigram_index.base.types import Bools, Float64s, Floats, Int32s, Int64s, Integers
from trigram_index.categories import features, voting
from trigram_index.categories.bags import Bags, csr
from trigram_index.categories.classifier import Classifier
from trigram_index.categories.keys import Keys, numbered
from trigram_index.categories.neighbors import dice_neighbors
from trigram_index.categories.report import Decision, Report

# Exact search takes time in the square of a language's documents.
MOST_EXACT = 30_000


class Evidence(NamedTuple):
    """What a second stage decides from, with a row for each document."""

    labels: Float64s  # by category: 1 for the first stage's, or shared among the supplied ones
    free: Bools  # it has no supplied category, so its label may change
    scores: Floats | None  # the model's `prior_scores`
    counts: sparse.csr_array  # by feature
    neighbors: Int64s
    similarities: Float64s


class SecondStage(ABC):
    """A way to correct the first stage's labels from each document's `k` nearest neighbours."""

    k: int
    uses_scores: ClassVar[bool] = False

    @abstractmethod
    def features(self, keys: Keys, language: str) -> tuple[Int64s, Int32s]:
        """The distinct features' hashes, and each word's column among them or -1."""

    @abstractmethod
    def relabel(self, evidence: Evidence) -> tuple[Integers, int]:
        """Each document's category number, and the iterations taken."""


@dataclass(frozen=True)
class SelfTraining(SecondStage):
    """The default, on the prefixes of content words: see `voting`."""

    k: int = 5
    uses_scores = True

    def features(self, keys: Keys, language: str) -> tuple[Int64s, Int32s]:
        return numbered(keys.prefixes, keys.is_content_word(language))

    def relabel(self, evidence: Evidence) -> tuple[Integers, int]:
        labels, free, scores, counts, neighbors, similarities = evidence
        usable = free | labels.any(axis=1)
        probabilities = np.zeros(labels.shape)
        probabilities[usable] = voting.learn(
            (labels if scores is None else scores)[usable],
            (labels * ~free[:, None])[usable],
            counts if usable.all() else counts[usable],
        )
        return voting.vote(probabilities, neighbors, similarities, np.diff(counts.indptr)), 1


class Group(NamedTuple):
    """One language's documents that have a first-stage or a supplied category."""

    language: str
    numbers: Integers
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


def reclassify_groups(
    groups: Sequence[Group],
    model: Classifier,
    method: SecondStage,
    report: Report,
    *,
    languages: Iterable[str] | None = None,
    min_category_confidence: float | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Add to `report` the decisions for `languages`, or for those the model wasn't trained in.

    Pass a group for every language, since supplied categories teach across languages. Corrections
    count as supplied. Bags are read only if they are needed, so they may be lazy.
    """
    targets = target_languages(model, [group.language for group in groups], languages)
    chosen = sorted((one for one in groups if one.language in targets), key=lambda one: one[0])
    done, total = 0, sum(len(group.numbers) for group in chosen)
    for group in chosen:
        if progress is not None:
            progress(done, total)
        decided = reclassify_group(group, model, method, executor)
        report.add(group.language, model.bridge(group.language), *decided)
        done += len(group.numbers)
    return report


def reclassify_group(
    group: Group, model: Classifier, method: SecondStage, executor: Executor | None
) -> tuple[list[Decision], int]:
    """A decision for each document that the model classified, and the iterations taken."""
    free = np.array([not supplied for supplied in group.supplied])
    if not free.any():
        return [], 0
    numbers = {name: number for number, name in enumerate(model.categories)}
    # The last column stands for supplied categories that the model doesn't have.
    known = np.zeros((len(free), len(numbers) + 1))
    for row, (first, supplied) in enumerate(zip(group.first, group.supplied, strict=True)):
        known[row, [numbers.get(name, -1) for name in supplied or [first or ""]]] = 1 / (
            len(supplied) or 1
        )
    counts, scores = _features_and_scores(group, model, method)
    exact = len(free) <= MOST_EXACT
    neighbors, similarities = dice_neighbors(counts, method.k, exact=exact, executor=executor)
    labels, iterations = method.relabel(
        Evidence(known[:, :-1], free, scores, counts, neighbors, similarities)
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


def _features_and_scores(
    group: Group, model: Classifier, method: SecondStage
) -> tuple[sparse.csr_array, Floats | None]:
    """The documents' word sets, and the first stage's scores if the model has them."""
    parts, vocabularies, scores = [], [], []
    for bags in group.bags:
        distinct, columns = method.features(Keys.of(bags.words), group.language)
        parts.append(features.regrouped(bags, columns, len(distinct)).copy())
        vocabularies.append(distinct)
        prior = model.prior_scores(bags, group.language) if method.uses_scores else None
        if prior is not None:
            scores.append(prior)
    shared = np.unique(np.concatenate(vocabularies))
    for number, (part, vocabulary) in enumerate(zip(parts, vocabularies, strict=True)):
        parts[number] = csr(
            part.data,
            shared.searchsorted(vocabulary).astype(np.int32)[part.indices],
            part.indptr,
            len(shared),
        )
    counts = sparse.vstack(parts, "csr")
    counts.sort_indices()
    return counts, np.concatenate(scores) if scores else None

"""Why reclassification moved a document, from what each step added to its log odds."""

import numpy as np

from trigram_index.base.types import Bools, Floats, Integers
from trigram_index.reclassification.evidence import Problem, chosen
from trigram_index.reclassification.report import Reason
from trigram_index.reclassification.residuals import Residuals
from trigram_index.reclassification.self_training import SMOOTHING, Posterior, heaviest_words

_LEAST_WEIGHT = 0.05


def agreeing_neighbors(problem: Problem, labels: Bools, row: int, category: int) -> list[int]:
    others = problem.neighbors[row][problem.neighbors[row] >= 0]
    agreeing = ((problem.lists.categories[others] == category) & labels[others]).any(axis=1)
    return [int(number) for number in problem.group.numbers[others[agreeing]]]


def reasons_for(
    problem: Problem, posterior: Posterior, regressions: list[Residuals]
) -> dict[int, list[Reason]]:
    """What favoured each moved row's best new label over the one that it lost, if any."""
    first, labels = problem.evidence.given > 0, posterior.labels
    gained, lost = labels & ~first, first & ~labels
    rows = np.flatnonzero((gained | lost).any(axis=1))
    new, old = np.where(gained, posterior.confidences, -1).argmax(axis=1), lost.argmax(axis=1)
    weights = [
        chosen(one, new) * gained.any(axis=1) - chosen(one, old) * lost.any(axis=1)
        for one in posterior.contributions.values()
    ]
    shares = np.array(weights).T[rows].clip(0)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-12)
    categories, words = problem.lists.named(new), []
    if "collection" in posterior.contributions and len(rows):
        left = np.where(lost.any(axis=1), problem.lists.named(old), -1)
        words = _indicative_words(problem, labels, rows, left[rows], categories[rows])
    reasons = {}
    for index, (row, own) in enumerate(zip(rows.tolist(), shares.tolist(), strict=True)):
        listed = []
        for kind, weight in zip(posterior.contributions, own, strict=True):
            if weight < _LEAST_WEIGHT:
                continue
            reason = Reason(kind=kind, weight=round(weight, 2), documents=[], words=[])
            if kind == "neighbors":
                reason["documents"] = agreeing_neighbors(problem, labels, row, categories[row])
                reason["kind"] = kind if reason["documents"] else "neighbor_scores"
            elif kind == "corrections":
                sources = {int(one.sources[row, new[row]]) for one in regressions}
                reason["documents"] = sorted(sources - {-1})
            elif kind == "collection":
                reason["words"] = words[index]
            listed.append(reason)
        reasons[row] = sorted(listed, key=lambda reason: -reason["weight"])
    return reasons


def _indicative_words(
    problem: Problem, labelled: Bools, rows: Integers, old: Integers, new: Integers
) -> list[list[str]]:
    """For each of some rows, its words that other documents tie most to `new` and not to `old`."""
    group, words, labels = problem.group, problem.features, problem.lists.by_category(labelled)
    mass, own = (labels.astype("f").T @ words).tocsr(), words[rows]
    if not own.nnz:
        return [[] for _ in rows]
    mass.sort_indices()
    overall, entries = mass.sum(axis=1) / max(mass.sum(), 1e-12), own.tocoo().row
    elsewhere = np.maximum(mass.sum(axis=0)[own.indices] - own.data, 0)

    def log_ratios(categories: Integers) -> Floats:
        observed = mass[categories[entries], own.indices]
        observed -= own.data * labels[rows, categories][entries]
        expected = elsewhere * overall[categories[entries]]
        ratios = np.log((np.maximum(observed, 0) + SMOOTHING) / (expected + SMOOTHING))
        return np.where(categories[entries] >= 0, ratios, 0)

    own.data *= log_ratios(new) - log_ratios(old)
    found: list[list[str]] = []
    for documents in group.read(group.numbers[rows], group.language):
        weights = own[len(found) : len(found) + len(documents.languages)]
        found += heaviest_words(documents.words, group.language, problem.keys, weights)
    return found

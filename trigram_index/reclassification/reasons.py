"""Why reclassification moved a document, from what each step added to its log odds."""

from collections.abc import Callable

import numpy as np

from trigram_index.base.types import Bools, Integers
from trigram_index.reclassification.evidence import Problem
from trigram_index.reclassification.report import Reason
from trigram_index.reclassification.residuals import Residuals
from trigram_index.reclassification.shortlists import chosen
from trigram_index.reclassification.voting import Posterior

_LEAST_WEIGHT = 0.05
# For some rows, and their old and new categories: the words that speak for each move.
Indicative = Callable[[Integers, Integers, Integers], list[list[str]]]


def agreeing_neighbors(problem: Problem, labels: Bools, row: int, category: int) -> list[int]:
    others = problem.neighbors[row][problem.neighbors[row] >= 0]
    agreeing = ((problem.lists.categories[others] == category) & labels[others]).any(axis=1)
    return [int(number) for number in problem.numbers[others[agreeing]]]


def reasons_for(
    problem: Problem, posterior: Posterior, regressions: list[Residuals], indicative: Indicative
) -> dict[int, list[Reason]]:
    """What favoured each moved row's best new label over the one that it lost, if any."""
    first = problem.evidence.given > 0
    labels = np.where(problem.free[:, None], posterior.labels, first)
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
        words = indicative(
            rows, np.where(lost.any(axis=1), problem.lists.named(old), -1)[rows], categories[rows]
        )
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

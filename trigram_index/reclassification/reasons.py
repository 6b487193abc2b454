"""Why reclassification moved a document, from what each step added to its log odds."""

import numpy as np

from trigram_index.base.types import Bools, Integers
from trigram_index.reclassification.evidence import Evidence
from trigram_index.reclassification.report import Reason
from trigram_index.reclassification.residuals import Residuals
from trigram_index.reclassification.self_training import indicative_words
from trigram_index.reclassification.shortlists import chosen
from trigram_index.reclassification.voting import Posterior, Problem

_LEAST_WEIGHT = 0.05


def agreeing_neighbors(evidence: Evidence, labels: Integers, row: int) -> list[int]:
    others = evidence.neighbors[row]
    agreeing = others[(others >= 0) & (labels[others] == labels[row])]
    return [int(number) for number in evidence.numbers[agreeing]]


def reasons_for(
    evidence: Evidence, problem: Problem, posterior: Posterior, regressions: list[Residuals]
) -> tuple[dict[int, list[Reason]], Bools]:
    """What favoured each row's new category, and the rows whose move the residuals support."""
    lists, slots = problem.lists, posterior.slots
    labels = np.where(problem.free, lists.named(slots), evidence.labels)
    rows = np.flatnonzero(labels != evidence.labels)
    # One that only became surer is compared with the first stage's runner-up.
    runners_up = np.argsort(-problem.scores, axis=1)[:, min(1, problem.scores.shape[1] - 1)]
    old = np.where(slots == problem.first, runners_up, problem.first)
    contributions = np.array(
        [chosen(one, slots) - chosen(one, old) for one in posterior.contributions.values()]
    ).T
    contributions = np.maximum(contributions[rows], 0)
    contributions /= np.maximum(contributions.sum(axis=1, keepdims=True), 1e-12)
    supported = np.zeros(len(labels), bool)
    supported[rows] = (
        contributions[:, [*posterior.contributions].index("corrections")] >= _LEAST_WEIGHT
    )
    indicative: list[Integers] = []
    if "collection" in posterior.contributions and len(rows):
        shares = lists.by_category(
            np.where(problem.free[:, None], posterior.probabilities, problem.supplied)
        )
        indicative = indicative_words(
            problem.words, shares, rows, lists.named(old)[rows], labels[rows]
        )
    reasons = {}
    for index, (row, weights) in enumerate(zip(rows.tolist(), contributions.tolist(), strict=True)):
        listed = []
        for kind, weight in zip(posterior.contributions, weights, strict=True):
            if weight < _LEAST_WEIGHT:
                continue
            reason = Reason(kind=kind, weight=round(weight, 2), documents=[], words=[])
            if kind == "neighbors":
                reason["documents"] = agreeing_neighbors(evidence, labels, row)
                reason["kind"] = kind if reason["documents"] else "neighbor_scores"
            elif kind == "corrections":
                sources = {int(one.sources[row, slots[row]]) for one in regressions}
                reason["documents"] = sorted(sources - {-1})
            elif kind == "collection":
                reason["words"] = [evidence.words[column] for column in indicative[index].tolist()]
            listed.append(reason)
        reasons[row] = sorted(listed, key=lambda reason: -reason["weight"])
    return reasons, supported

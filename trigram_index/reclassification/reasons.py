"""Why the job moved a document, from what each step added to its log odds."""

import numpy as np

from trigram_index.base.types import Integers
from trigram_index.reclassification.evidence import Evidence
from trigram_index.reclassification.report import Reason
from trigram_index.reclassification.residuals import Lesson
from trigram_index.reclassification.self_training import telling_words
from trigram_index.reclassification.shortlists import chosen
from trigram_index.reclassification.voting import Ballot, Result

_LEAST_WEIGHT = 0.05


def agreeing_neighbors(evidence: Evidence, labels: Integers, row: int) -> list[int]:
    others = evidence.neighbors[row]
    agreeing = others[(others >= 0) & (labels[others] == labels[row])]
    return [int(number) for number in evidence.numbers[agreeing]]


def reasons_for(
    evidence: Evidence, ballot: Ballot, result: Result, lessons: list[Lesson]
) -> dict[int, list[Reason]]:
    """For each row that moved, or that had no category, what favoured its new one."""
    lists, slots = ballot.lists, result.slots
    labels = np.where(ballot.free, lists.named(slots), evidence.labels)
    rows = np.flatnonzero(labels != evidence.labels)
    # One that only became surer is compared with the first stage's runner-up.
    runners_up = np.argsort(-ballot.scores, axis=1)[:, min(1, ballot.scores.shape[1] - 1)]
    old = np.where(slots == ballot.first, runners_up, ballot.first)
    pulls = np.array([chosen(one, slots) - chosen(one, old) for one in result.pulls.values()]).T
    pulls = np.maximum(pulls[rows], 0)
    pulls /= np.maximum(pulls.sum(axis=1, keepdims=True), 1e-12)
    telling: list[Integers] = []
    if "collection" in result.pulls and len(rows):
        shares = lists.by_category(
            np.where(ballot.free[:, None], result.probabilities, ballot.supplied)
        )
        telling = telling_words(ballot.words, shares, rows, lists.named(old)[rows], labels[rows])
    reasons = {}
    for index, (row, weights) in enumerate(zip(rows.tolist(), pulls.tolist(), strict=True)):
        listed = []
        for kind, weight in zip(result.pulls, weights, strict=True):
            if weight < _LEAST_WEIGHT:
                continue
            reason = Reason(kind=kind, weight=round(weight, 2), documents=[], words=[])
            if kind == "neighbors":
                reason["documents"] = agreeing_neighbors(evidence, labels, row)
                reason["kind"] = kind if reason["documents"] else "neighbor_scores"
            elif kind == "corrections":
                sources = {int(lesson.sources[row, slots[row]]) for lesson in lessons}
                reason["documents"] = sorted(sources - {-1})
            elif kind == "collection":
                reason["words"] = [evidence.words[column] for column in telling[index].tolist()]
            listed.append(reason)
        reasons[row] = sorted(listed, key=lambda reason: -reason["weight"])
    return reasons

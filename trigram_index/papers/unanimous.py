"""Escobar-Acevedo et al.'s second stage: a document follows its neighbours if they all agree."""

from dataclasses import dataclass

import numpy as np

from trigram_index.base.types import Bools, Int32s, Int64s, Integers
from trigram_index.features.prefix_keys import Keys, numbered
from trigram_index.reclassification.evidence import Evidence
from trigram_index.reclassification.reasons import agreeing_neighbors
from trigram_index.reclassification.report import Reason
from trigram_index.reclassification.residuals import Examples
from trigram_index.reclassification.second_stage import Outcome, SecondStage


@dataclass(frozen=True)
class UnanimousRule(SecondStage):
    """Neighbours are found on whole words, with none left out."""

    k: int = 3
    max_iterations: int = 10

    def features(self, keys: Keys, language: str) -> tuple[Int64s, Int32s]:
        return numbered(keys.hashes, np.ones(len(keys.hashes), bool))

    def relabel(self, evidence: Evidence, examples: Examples | None) -> Outcome:
        labels, iterations = unanimous(
            evidence.labels, evidence.free, evidence.neighbors, self.max_iterations
        )
        reasons = {}
        for row in np.flatnonzero(labels != evidence.labels).tolist():
            documents = agreeing_neighbors(evidence, labels, row)
            kind = "neighbors" if documents else "neighbor_scores"
            reasons[row] = [Reason(kind=kind, weight=1.0, documents=documents, words=[])]
        return Outcome(
            labels, iterations, np.full(len(labels), np.nan), reasons, np.zeros(len(labels), bool)
        )


def unanimous(
    labels: Integers, free: Bools, neighbors: Integers, max_iterations: int
) -> tuple[Integers, int]:
    """Each free document takes the label that all its k neighbours have, all at once.

    Label -1 wins no vote. Returns the labels, and how many iterations changed them: it stops when
    nothing changes, or before it would return to an earlier state.
    """
    seen = {labels.tobytes()}
    for iteration in range(max_iterations):
        theirs = np.where(neighbors >= 0, labels[neighbors], -1)
        agreed = free & (theirs[:, 0] >= 0) & (theirs == theirs[:, :1]).all(axis=1)
        following = np.where(agreed, theirs[:, 0], labels)
        if following.tobytes() in seen:
            return labels, iteration
        labels = following
        seen.add(labels.tobytes())
    return labels, max_iterations

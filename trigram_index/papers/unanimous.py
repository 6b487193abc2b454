"""Escobar-Acevedo et al.'s second stage: a document follows its neighbours if they all agree."""

from dataclasses import dataclass

import numpy as np

from trigram_index.base.types import Bools, Integers
from trigram_index.classifiers.classifier import Classifier
from trigram_index.features.bags import Block
from trigram_index.features.prefix_keys import Keys
from trigram_index.reclassification.evidence import Examples, Problem
from trigram_index.reclassification.report import Reason
from trigram_index.reclassification.second_stage import Outcome, SecondStage
from trigram_index.reclassification.self_training import agreeing_neighbors
from trigram_index.text.words import Words


@dataclass(frozen=True)
class UnanimousRule(SecondStage):
    """Neighbours are found on whole words, with none left out."""

    k: int = 3
    max_iterations: int = 10

    def features(self, words: Words, language: str) -> Block:
        hashes = Keys.of(words.folded).hashes
        starts, amounts = np.arange(len(hashes) + 1), np.ones(len(hashes), np.float32)
        return Block(words.text_words, words.numbers, starts, hashes, amounts)

    def relabel(self, problem: Problem, model: Classifier, examples: Examples | None) -> Outcome:
        first = problem.labels
        best, iterations = unanimous(first, problem.free, problem.neighbors, self.max_iterations)
        labels, reasons = problem.lists.categories == best[:, None], {}
        for row in np.flatnonzero(best != first).tolist():
            documents = agreeing_neighbors(problem, labels, row, best[row])
            kind = "neighbors" if documents else "neighbor_scores"
            reasons[row] = [Reason(kind=kind, weight=1.0, documents=documents, words=[])]
        return Outcome(best[:, None], np.full((len(best), 1), np.nan), reasons, iterations)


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

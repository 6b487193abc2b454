"""What reclassification did."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

import numpy as np

from trigram_index.base.types import Bools, Floats, Integers
from trigram_index.reclassification.evidence import Problem
from trigram_index.reclassification.residuals import Residuals
from trigram_index.reclassification.shortlists import chosen
from trigram_index.reclassification.voting import Posterior


class Reason(TypedDict):
    """One thing that favoured a document's new category over its first.

    `kind` is one of these:

    neighbors        its nearest `documents` that have the new category
    neighbor_scores  its neighbours leant that way, though they ended with other categories
    corrections      like `documents`, in any language, were given the category
    collection       its `words` go with the category in the other documents
    shares           the tilt that the language's scores have as a whole was taken off
    model            the first stage leant that way, but was too unsure to say so
    """

    kind: str
    weight: float  # its share of all that favoured the move
    documents: list[int]
    words: list[str]


class Decision(NamedTuple):
    """`document` and `neighbors` index the list of texts, or are Whoosh's document numbers."""

    document: int
    language: str
    first: str | None  # None if the first stage was too unsure to give one
    category: str | None  # None if reclassification is too unsure
    neighbors: Integers  # nearest first, then -1s
    similarities: Floats
    confidence: float | None = None  # of the best guess; None if the method gives none
    reasons: Sequence[Reason] = ()  # what moved it from `first`, strongest first
    # From a model that gives several labels: each stage's after its best.
    first_others: Sequence[str] = ()
    others: Mapping[str, float] = {}  # with their confidences

    @classmethod
    def of(
        cls,
        document: int,
        language: str,
        neighbors: Integers,
        similarities: Floats,
        first: Sequence[str],
        labels: Mapping[str, float],
        reasons: Sequence[Reason],
    ) -> "Decision":
        """From each stage's labels, the best first. An unknown confidence is NaN."""
        others = dict(labels)
        best = next(iter(others), None)
        confidence = math.nan if best is None else others.pop(best)
        known = None if math.isnan(confidence) else confidence
        moved = next(iter(first), None), best, neighbors, similarities
        return cls(document, language, *moved, known, reasons, first[1:], others)

    @property
    def labels(self) -> list[str]:
        return [] if self.category is None else [self.category, *self.others]

    @property
    def moved(self) -> bool:
        """Whether it has other labels than the first stage gave it."""
        return {self.first, *self.first_others} != {self.category, *self.others}


class LanguageReport(NamedTuple):
    bridge: str
    documents: int  # that the model had classified
    iterations: int
    moves: dict[tuple[str | None, str | None], int]  # by the old category and the new


class HeldOut(NamedTuple):
    """How often reclassification gave a corrected document its category, without being told it."""

    corrections: int
    accuracy: float  # from 0 to 1
    note: str = "Corrections are not drawn at random, so accuracy on other documents may differ."
    first_accuracy: float = 0.0  # the model's, on the same documents

    def __str__(self) -> str:
        return (
            f"Right on {self.accuracy:.0%} of {self.corrections} held-out corrections, where the "
            f"model alone was right on {self.first_accuracy:.0%}. {self.note}"
        )


@dataclass
class Report:
    """Moves count from the first stage. `changed` counts from what the index held before."""

    method: str
    languages: dict[str, LanguageReport] = field(default_factory=dict)
    decisions: dict[int, Decision] = field(default_factory=dict, repr=False)
    changed: int = 0
    explanations: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id, on request
    held_out: HeldOut | None = None  # from 20 corrections on

    @property
    def moves(self) -> list[Decision]:
        return [one for one in self.decisions.values() if one.moved]

    def add(self, language: str, bridge: str, decisions: list[Decision], iterations: int) -> None:
        moves = Counter(
            (_cell(one.first, one.first_others), _cell(one.category, one.others))
            for one in decisions
            if one.moved
        )
        self.languages[language] = LanguageReport(
            bridge, len(decisions), iterations, dict(moves.most_common())
        )
        self.decisions.update((one.document, one) for one in decisions)

    def as_dict(self) -> dict[str, object]:
        """As plain data, for JSON."""
        languages = {
            code: {
                **summary._asdict(),
                "moved": sum(summary.moves.values()),
                "moves": [
                    {"from": old, "to": new, "count": count}
                    for (old, new), count in summary.moves.items()
                ],
            }
            for code, summary in self.languages.items()
        }
        explained = {"explanations": self.explanations} if self.explanations else {}
        return {
            "method": self.method,
            "moved": len(self.moves),
            "changed": self.changed,
            "languages": languages,
            **({"held_out": self.held_out._asdict()} if self.held_out else {}),
            **explained,
        }


def _cell(best: str | None, others: Iterable[str]) -> str | None:
    return best and "; ".join(sorted([best, *others]))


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

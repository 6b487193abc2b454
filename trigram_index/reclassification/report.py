"""What reclassification did."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from trigram_index.base.types import Floats, Integers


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

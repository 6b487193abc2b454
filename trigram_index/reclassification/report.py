"""What reclassification did."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from trigram_index.base.types import Floats, Integers

Moves = dict[tuple[str | None, str | None], int]  # by the old category or language and the new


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
    moves: Moves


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
        moves = dict(Counter(_cells(one) for one in decisions if one.moved).most_common())
        self.languages[language] = LanguageReport(bridge, len(decisions), iterations, moves)
        self.decisions.update((one.document, one) for one in decisions)

    def as_dict(self) -> dict[str, object]:
        """As plain data, for JSON."""
        languages = {
            code: {**one._asdict(), "moved": sum(one.moves.values()), "moves": listed(one.moves)}
            for code, one in self.languages.items()
        }
        counts = {"method": self.method, "moved": len(self.moves), "changed": self.changed}
        held_out = {"held_out": self.held_out._asdict()} if self.held_out else {}
        explained = {"explanations": self.explanations} if self.explanations else {}
        return {**counts, "languages": languages, **held_out, **explained}


def listed(moves: Moves) -> list[dict[str, object]]:
    return [{"from": old, "to": new, "count": count} for (old, new), count in moves.items()]


def _cells(decision: Decision) -> tuple[str | None, str | None]:
    """Each stage's labels in one string."""
    first = decision.first and "; ".join(sorted([decision.first, *decision.first_others]))
    return first, decision.category and "; ".join(sorted(decision.labels))

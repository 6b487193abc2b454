"""What a re-classification did."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from trigram_index.base.types import Floats, Integers


class Decision(NamedTuple):
    """`document` and `neighbors` index the list of texts, or are Whoosh's document numbers."""

    document: int
    language: str
    first: str
    category: str
    neighbors: Integers  # nearest first, then -1s
    similarities: Floats


class LanguageReport(NamedTuple):
    bridge: str
    documents: int  # that the model had classified
    iterations: int
    moves: dict[tuple[str, str], int]  # from the first stage's category, to the new one


@dataclass
class Report:
    """Moves count from the first stage. `changed` counts from what the index held before."""

    method: str
    languages: dict[str, LanguageReport] = field(default_factory=dict)
    decisions: dict[int, Decision] = field(default_factory=dict, repr=False)
    changed: int = 0
    explanations: dict[str, dict[str, Any]] = field(default_factory=dict)  # by id, on request

    @property
    def moves(self) -> list[Decision]:
        return [one for one in self.decisions.values() if one.category != one.first]

    def add(self, language: str, bridge: str, decisions: list[Decision], iterations: int) -> None:
        moves = Counter((one.first, one.category) for one in decisions if one.category != one.first)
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
            **explained,
        }

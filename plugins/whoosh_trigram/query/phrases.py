"""Phrases and NEAR, on words as they are written."""

from collections.abc import Iterator, Sequence

from whoosh_trigram.query.base import ArrayQuery, bind_phrase
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.plan import Positions, Within
from whoosh_trigram.query.view import View


class Phrase(ArrayQuery):
    """Folded words in order, each at most `slop` positions after the last. One is enough."""

    def __init__(
        self, fields: Sequence[str], slots: Sequence[Slot], slop: int = 1, boost: float = 1.0
    ) -> None:
        self.fields, self.slots, self.slop, self.boost = tuple(fields), tuple(slots), slop, boost

    def __str__(self) -> str:
        text = " ".join(map(str, self.slots))
        return self._shown(f'"{text}"' + (f"~{self.slop}" if self.slop > 1 else ""))

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, slot.text) for field in self.fields for slot in self.slots if not slot.wild)

    def bind(self, view: View) -> Positions:
        return bind_phrase(view, self.fields, self.slots, self.slop, self.weights)


class Near(ArrayQuery):
    """One of the `left` phrases within `distance` positions of one of the `right`, as in a rule."""

    def __init__(self, left: Sequence[Phrase], right: Sequence[Phrase], distance: int) -> None:
        self.left, self.right, self.distance, self.boost = tuple(left), tuple(right), distance, 1.0
        sides = self.left + self.right
        self.fields = tuple(
            name for name in sides[0].fields if all(name in one.fields for one in sides)
        )

    def __str__(self) -> str:
        left, right = (" OR ".join(map(str, side)) for side in (self.left, self.right))
        return f"({left}) NEAR/{self.distance} ({right})"

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return (term for phrase in self.left + self.right for term in phrase.terms())

    def bind(self, view: View) -> Within:
        sides = [one.bind(view) for one in self.left + self.right]
        return Within(len(self.left), self.distance, self.fields, self.weights, children=sides)

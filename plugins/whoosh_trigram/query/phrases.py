"""Phrases and NEAR, on words as they are written."""

from collections.abc import Iterator, Sequence

from whoosh import searching

from trigram_index.engine.counting import Counts
from trigram_index.engine.matches import Matches
from trigram_index.engine.phrases import Runs, counted, near, phrase_runs
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.patterns import Slot, slot_terms
from whoosh_trigram.query.view import View, view_of


class Phrase(ArrayQuery):
    """Folded words in order, each at most `slop` positions after the last. One is enough.

    It scores as one term would. With wildcards or fuzzy words it scores 1, as Whoosh's do.
    """

    def __init__(
        self, fields: Sequence[str], slots: Sequence[Slot], slop: int = 1, boost: float = 1.0
    ) -> None:
        self.fields, self.slots, self.slop, self.boost = tuple(fields), tuple(slots), slop, boost

    def __str__(self) -> str:
        text = " ".join(map(str, self.slots))
        return self._shown(f'"{text}"' + (f"~{self.slop}" if self.slop > 1 else ""))

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, slot.text) for field in self.fields for slot in self.slots if not slot.wild)

    def matches(self, searcher: searching.Searcher) -> Matches:
        view = view_of(searcher)
        by_field = [self._counts(view, field) for field in self.fields]
        if any(slot.wild or slot.edits for slot in self.slots):
            return Matches.constant(Matches.union(Matches(*one[:2]) for one in by_field).documents)
        return view.bm25(self.fields, self.weights, by_field)

    def runs(self, view: View, field: str) -> Runs:
        terms = [slot_terms(view, field, slot) for slot in self.slots]
        return phrase_runs(terms, [slot.after for slot in self.slots], max(self.slop, 1))

    def _counts(self, view: View, field: str) -> Counts:
        if len(self.slots) == 1:
            return view.snapshot.counts(slot_terms(view, field, self.slots[0]))
        return counted(self.runs(view, field).lasts, view.snapshot.live)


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

    def matches(self, searcher: searching.Searcher) -> Matches:
        view, by_field = view_of(searcher), []
        for field in self.fields:
            left, right = (
                [one.runs(view, field) for one in side] for side in (self.left, self.right)
            )
            by_field.append(counted(near(left, right, self.distance), view.snapshot.live))
        return view.bm25(self.fields, self.weights, by_field)

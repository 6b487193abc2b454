"""Phrases and NEAR, on words as they are written."""

from collections.abc import Iterator, Sequence

import numpy as np
from whoosh import searching

from trigram_index.engine.counting import Counts
from trigram_index.engine.matches import Matches
from trigram_index.engine.phrases import Runs, counted, near, phrase_runs
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.query.base import ArrayQuery, Scoped
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.patterns import Slot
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
        by_field = [self.counts(view, field) for field in self.fields]
        if any(slot.wild or slot.edits for slot in self.slots):
            return Matches.constant(Matches.union(Matches(*one[:2]) for one in by_field).documents)
        return view.bm25(self.fields, self.weights, by_field)

    def scoped_terms(self, view: View, field: str) -> Iterator[Scoped]:
        scope = self.counts(view, field).documents if len(self.slots) > 1 else None
        return ((terms, scope) for terms in self.expanded(view, field))

    def expanded(self, view: View, field: str) -> list[TermSet]:
        """Each slot's terms."""
        return list(map(view.cached(Expander, field).written, self.slots))

    def runs(self, view: View, field: str) -> Runs:
        terms = self.expanded(view, field)
        steps, slop = [slot.after for slot in self.slots], max(self.slop, 1)
        runs = [phrase_runs(terms, steps, slop)]
        # Where the document has one of the words in two parts, the next is a position further on.
        for index, slot_set in enumerate(terms[:-1]):
            if (joined := view.cached(Expander, field).joined(slot_set)).frequency:
                longer = [step + (n == index + 1) for n, step in enumerate(steps)]
                runs.append(
                    phrase_runs([*terms[:index], joined, *terms[index + 1 :]], longer, slop)
                )
        if len(runs := [one for one in runs if len(one.lasts)] or runs[:1]) == 1:
            return runs[0]
        firsts, lasts = map(np.concatenate, zip(*runs, strict=True))
        lasts, kept = np.unique(lasts, return_index=True)
        return Runs(firsts[kept], lasts)

    def counts(self, view: View, field: str) -> Counts:
        if len(self.slots) == 1:
            return view.snapshot.counts(self.expanded(view, field)[0])
        return counted(self.runs(view, field).lasts, view.snapshot.live)


class BoundPhrase(Phrase):
    """A phrase whose slots' terms are known already, such as a translation in any of its forms."""

    def __init__(self, field: str, folded: Sequence[str], terms: list[TermSet]) -> None:
        super().__init__([field], list(map(Slot, folded)))
        self._terms = terms

    def expanded(self, view: View, field: str) -> list[TermSet]:
        return self._terms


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

    def marked(self, view: View, field: str) -> tuple[Phrase, ...]:
        return self.left + self.right

    def matches(self, searcher: searching.Searcher) -> Matches:
        view, by_field = view_of(searcher), []
        for field in self.fields:
            left, right = (
                [one.runs(view, field) for one in side] for side in (self.left, self.right)
            )
            by_field.append(counted(near(left, right, self.distance), view.snapshot.live))
        return view.bm25(self.fields, self.weights, by_field)

"""Suggestions for a misspelt word, from the words that the index has."""

from collections import Counter
from collections.abc import Sequence

from whoosh import spelling

from trigram_index.engine.forms import split_keys
from trigram_index.text.words import fold
from whoosh_trigram.query.patterns import Slot, matching_terms
from whoosh_trigram.query.view import View

_LETTERS_PER_EDIT = 2.5


class Corrector(spelling.Corrector):
    def __init__(self, view: View, fields: Sequence[str]) -> None:
        self._view, self._fields = view, fields

    def suggest(self, text: str, limit: int = 5, maxdist: int = 2, prefix: int = 0) -> list[str]:
        """The nearest words first and, of those, the commonest."""
        from rapidfuzz.distance import OSA

        view, word = self._view, fold([text])[0]
        slot = Slot(word, edits=min(maxdist, int(len(word) / _LETTERS_PER_EDIT)), fixed=prefix)
        uses: Counter[str] = Counter()
        for field in self._fields if slot.edits else ():
            for terms, table in view.snapshot.terms(field).ranges(*slot.key_range):
                rows = matching_terms(terms, slot)
                for row, near in zip(
                    rows, split_keys(terms.keys.take(rows))[1].lines(), strict=True
                ):
                    uses[near] += len(view.snapshot.counts(table.take(row[None])).documents)
        others = (other for other, count in uses.items() if count and other != word)
        return sorted(others, key=lambda other: (OSA.distance(word, other), -uses[other], other))[
            :limit
        ]

"""Suggestions for a misspelt word, from the words that the index has."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from whoosh import spelling

from trigram_index.text.words import fold
from whoosh_trigram.query.lexicon import term_numbers
from whoosh_trigram.query.queries import Slot
from whoosh_trigram.query.view import View

_LETTERS_PER_EDIT = 2.5


class Corrector(spelling.Corrector):
    def __init__(self, view: View, fields: Sequence[str]) -> None:
        self._view, self._fields = view, fields

    def suggest(self, text: str, limit: int = 5, maxdist: int = 2, prefix: int = 0) -> list[str]:
        """The nearest words first and, of those, the commonest."""
        from rapidfuzz.distance import OSA

        word, live = fold([text])[0], self._view.live
        slot = Slot(word, edits=min(maxdist, int(len(word) / _LETTERS_PER_EDIT)), fixed=prefix)
        uses: Counter[str] = Counter()
        for segment, base in self._view.segments:
            for field in self._fields:
                numbers = term_numbers(segment, field, slot)
                postings = segment.postings(field, numbers)
                counted = None if live is None else live[postings.documents + base]
                counts = np.bincount(postings.terms(), counted, len(numbers)).tolist()
                uses.update(
                    dict(
                        zip(
                            map(bytes.decode, segment.table.terms(numbers).strings()),
                            counts,
                            strict=True,
                        )
                    )
                )
        others = (other for other, count in uses.items() if count and other != word)
        return sorted(others, key=lambda other: (OSA.distance(word, other), -uses[other], other))[
            :limit
        ]

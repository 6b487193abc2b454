"""The tests that rules make on a document's fields, such as ``from:example.org``.

They are answered before the evaluator runs, once for each distinct value, and it looks them up.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from trigram_index.base.document import Document
from trigram_index.base.types import Int64s
from trigram_index.fields import date_range, matches, values_of
from trigram_index.rules.evaluator import FACT_TEXT_SHIFT
from trigram_index.rules.syntax import Condition

MatchTitles = Callable[[Iterable[str]], list[list[str]]]
_REMEMBERED_VALUES = 1 << 16


class Conditions:
    """Numbered conditions. Those on the title are rules of their own, for `compile_titles`."""

    def __init__(
        self,
        conditions: Sequence[Condition],
        compile_titles: Callable[[Mapping[str, str]], MatchTitles],
    ) -> None:
        self._by_field: dict[str, dict[int, str]] = defaultdict(dict)
        for number, condition in enumerate(conditions):
            self._by_field[condition.field][number] = condition.value
        titles = {str(number): rule for number, rule in self._by_field.pop("title", {}).items()}
        self._match_titles = compile_titles(titles) if titles else None
        dates = self._by_field.pop("date", {})
        self._dates = {number: date_range(value) for number, value in dates.items()}
        self._known: dict[tuple[str, str], list[int]] = {}

    def facts(self, documents: Sequence[Document]) -> Int64s:
        """Each pair of a document and a condition that holds for it, packed for the evaluator."""
        held = list(map(self._held, documents))
        if self._match_titles:
            titles = self._match_titles([document.title for document in documents])
            for numbers, names in zip(held, titles, strict=True):
                numbers += map(int, names)
        pairs = [row << FACT_TEXT_SHIFT | n for row, numbers in enumerate(held) for n in numbers]
        return np.sort(np.array(pairs, np.int64))

    def _held(self, document: Document) -> list[int]:
        numbers = [number for number, dates in self._dates.items() if dates.holds(document.date)]
        for field, wanted in self._by_field.items():
            for value in values_of(field, document):
                if (known := self._known.get((field, value))) is None:
                    if len(self._known) > _REMEMBERED_VALUES:
                        self._known.clear()
                    known = [n for n, sought in wanted.items() if matches(field, sought, value)]
                    self._known[field, value] = known
                numbers += known
        return numbers

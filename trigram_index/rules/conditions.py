"""The tests that rules make on a document's fields, such as ``from:example.org``.

They are answered before the evaluator runs, once for each distinct value, and it looks them up.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from trigram_index.base.document import Document
from trigram_index.base.types import Int64s
from trigram_index.fields import Field, date_range, fields_by_name, matches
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
        self._dates = []
        for number, one in enumerate(conditions):
            if fields_by_name()[one.field].kind == "date":
                self._dates.append((number, one.field, date_range(one.value)))
            else:
                self._by_field[one.field][number] = one.value
        titles = {str(number): rule for number, rule in self._by_field.pop("title", {}).items()}
        self._match_titles = compile_titles(titles) if titles else None
        self._known: dict[tuple[str, str], list[int]] = {}

    def facts(self, documents: Sequence[Document]) -> Int64s:
        """Each pair of a document and a condition that holds for it, packed for the evaluator."""
        fields = fields_by_name()
        held = [self._held(document, fields) for document in documents]
        if self._match_titles:
            titles = self._match_titles([document.title for document in documents])
            for numbers, names in zip(held, titles, strict=True):
                numbers += map(int, names)
        pairs = [row << FACT_TEXT_SHIFT | n for row, numbers in enumerate(held) for n in numbers]
        return np.sort(np.array(pairs, np.int64))

    def _held(self, document: Document, fields: Mapping[str, Field]) -> list[int]:
        numbers = [
            n
            for n, name, span in self._dates
            for day in fields[name].values(document)
            if span.holds(day)
        ]
        for name, wanted in self._by_field.items():
            field = fields[name]
            for value in field.values(document):
                if (known := self._known.get((name, value))) is None:
                    if len(self._known) > _REMEMBERED_VALUES:
                        self._known.clear()
                    known = [n for n, one in wanted.items() if matches(field.kind, one, value)]
                    self._known[name, value] = known
                numbers += known
        return numbers

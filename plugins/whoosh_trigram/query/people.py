"""Senders and recipients, by any words of their names and addresses."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trigram_index.base.types import Bools
from trigram_index.fields import person_words
from whoosh_trigram.query.view import View


class People:
    """One field's people, looked up by word."""

    def __init__(self, view: View, field: str) -> None:
        self._column = view.snapshot.labels(field)
        self._by_word = defaultdict[str, set[int]](set)
        for number, mailbox in enumerate(self._column.names):
            for word in person_words(mailbox):
                self._by_word[word].add(number)

    def having(self, words: Sequence[str]) -> set[int]:
        """The numbers of those who have all of some folded words."""
        sets = [self._by_word.get(word, set()) for word in words]
        return set.intersection(*sets) if sets else set()

    def by_code(self, words: Sequence[str]) -> Bools:
        chosen = np.zeros(len(self._column.names), bool)
        chosen[list(self.having(words))] = True
        return self._column.having_any(chosen)

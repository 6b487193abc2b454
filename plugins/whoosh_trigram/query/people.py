"""Senders and recipients, by any words of their names and addresses."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from trigram_index.base.types import Bools
from trigram_index.fields import person_words
from whoosh_trigram.query.view import View


class People:
    """One field's people, looked up by the hashes of their words."""

    def __init__(self, view: View, field: str) -> None:
        self._column = view.snapshot.labels(field)
        packed = list(map(_word_hashes, self._column.names))
        hashes = np.frombuffer(b"".join(packed), np.int64)
        owners = np.arange(len(packed)).repeat(np.fromiter(map(len, packed), int) // 8)
        self._hashes, self._owners = hashes[order := hashes.argsort()], owners[order]

    def having(self, words: Sequence[str]) -> set[int]:
        """The numbers of those who have all of some folded words."""
        ranges = (self._hashes.searchsorted([hash(word), hash(word) + 1]) for word in words)
        sets = [set(self._owners[start:end].tolist()) for start, end in ranges]
        return set.intersection(*sets) if sets else set()

    def by_code(self, words: Sequence[str]) -> Bools:
        chosen = np.zeros(len(self._column.names), bool)
        chosen[list(self.having(words))] = True
        return self._column.having_any(chosen)


@lru_cache(maxsize=1 << 16)  # The next commit has nearly the same people.
def _word_hashes(mailbox: str) -> bytes:
    return np.array(list(map(hash, person_words(mailbox))), np.int64).tobytes()

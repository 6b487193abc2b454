"""How much a query may cost, where strangers write the queries."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from trigram_index.base.errors import TrigramError

# Time is only checked between steps, so their size is bounded too.
_POSTINGS_PER_SECOND = 5_000_000


class QueryError(TrigramError):
    """A query can't be parsed, or is past a limit."""


class QueryBudget:
    """It counts this thread's own time, so that a busy server refuses no cheap query."""

    def __init__(self) -> None:
        self._deadline = self._postings = math.inf

    @contextmanager
    def of(self, seconds: float | None) -> Iterator[None]:
        if seconds is not None:
            self._deadline = time.thread_time() + seconds
            self._postings = seconds * _POSTINGS_PER_SECOND
        try:
            yield
        finally:
            self._deadline = self._postings = math.inf

    def spend(self, postings: int) -> None:
        if self._deadline < math.inf:
            self._postings -= postings
            if self._postings < 0 or time.thread_time() > self._deadline:
                raise QueryError(
                    "the query is too costly; use fewer or narrower wildcards and ranges"
                )

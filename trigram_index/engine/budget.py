"""How much a query may cost, where strangers write the queries."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from trigram_index.base.errors import QueryError

# Time is only checked between steps, so the size of a step is bounded too.
_STEP_PER_SECOND = 10_000_000
_ITEMS_PER_TERM = 10  # A plan keeps its terms, so together they count as one step.


class _Budget(threading.local):
    deadline = largest_step = math.inf
    terms = 0


_budget = _Budget()


@contextmanager
def query_budget(seconds: float | None) -> Iterator[None]:
    """It counts this thread's own time, so that a busy server refuses no cheap query."""
    if seconds is None:
        yield
        return
    _budget.deadline, _budget.terms = time.thread_time() + seconds, 0
    _budget.largest_step = seconds * _STEP_PER_SECOND
    try:
        yield
    finally:
        _budget.deadline = _budget.largest_step = math.inf


def spend(items: int = 0) -> None:
    """Call it before each step of a query, with the postings or documents that the step holds."""
    if _budget.deadline < math.inf and (
        items > _budget.largest_step or time.thread_time() > _budget.deadline
    ):
        raise QueryError("the query is too costly; use fewer words, or narrower wildcards")


def hold(terms: int) -> None:
    """Call it for the terms of a pattern, which stay in memory until the query ends."""
    _budget.terms += terms
    spend(_budget.terms * _ITEMS_PER_TERM)

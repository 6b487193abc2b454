"""The orders in which `find` can list its hits."""

from collections.abc import Callable

import numpy as np

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Float64s, Int32s
from trigram_index.engine.matches import Matches
from whoosh_trigram.metadata import DATE, UTC_OFFSET
from whoosh_trigram.origins import guessed_and_answered
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CONFIDENCE, ORIGIN
from whoosh_trigram.settings import settings_of

RELEVANCE = "relevance"


def _unsure(view: View, _: str) -> Float64s:
    """First those that the model gave no category, and last those that a user gave theirs."""
    if not settings_of(view.schema)["model"]:
        raise TrigramError("the index has no category model, so no document is unsure")
    guessed, answered = guessed_and_answered(view.snapshot.labels(ORIGIN))
    confidences = np.nan_to_num(view.numbers(CONFIDENCE), nan=1.0)
    return np.where(guessed, np.where(answered, confidences, -1.0), np.nan)


def _by_date(view: View, sort: str) -> Float64s:
    """By the instant, so that a reply from another time zone still follows its question."""
    if DATE not in view.schema:
        raise TrigramError("the index has no dates; one made from files gains them when updated")
    instants = view.numbers(DATE) - np.nan_to_num(view.numbers(UTC_OFFSET))
    return -instants if sort == "newest" else instants


# Each order's key for every document. The lowest comes first, and NaN last.
KEYS: dict[str, Callable[[View, str], Float64s]] = {
    "newest": _by_date,
    "oldest": _by_date,
    "unsure": _unsure,
}


def first_matches(view: View, matches: Matches, sort: str, limit: int) -> tuple[Int32s, Float64s]:
    """The first documents in an order, with their scores. Among equals, the best score leads."""
    if sort == RELEVANCE:
        return matches.best(limit)
    if sort not in KEYS:
        raise TrigramError(f"sort by {' or '.join([RELEVANCE, *KEYS])}, not {sort!r}")
    keys = view.cached(KEYS[sort], sort).take(matches.documents)
    if 0 < limit < len(keys) and not np.isnan(last := np.partition(keys, limit - 1)[limit - 1]):
        matches, keys = matches.where(early := keys <= last), keys[early]
    order = np.lexsort((-matches.scores, keys))[:limit]
    return matches.documents[order], matches.scores[order]

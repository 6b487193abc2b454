"""Sorting and facets, on each field's values as a dictionary-coded column."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from haystack.exceptions import SearchBackendError
from whoosh.support.relativedelta import relativedelta

from haystack_trigram.documents import naive
from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Matches
from whoosh_trigram.query.columns import stored_column
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import Labels

Counts = list[tuple[Any, int]]


def _column(view: View, field: str) -> LabelColumn:
    """Stored values are read once for each commit."""
    if isinstance(view.schema[field], Labels):
        return view.snapshot.labels(field)
    return stored_column(view, field, _as_list)


def _as_list(value: object) -> tuple[object, ...]:
    if isinstance(value, list):
        return tuple(dict.fromkeys(value))
    return () if value in (None, "") else (naive(value) if isinstance(value, datetime) else value,)


def _ranks(view: View, field: str) -> Int64s:
    """Each document's place among the distinct lists of values, in ascending order."""
    column = view.cached(_column, field)
    lists = column.lists()
    ranks = {values: rank for rank, values in enumerate(sorted(set(lists)))}
    return np.array([ranks[values] for values in lists], np.int64)[column.codes]


def _checked(view: View, field: str) -> str:
    if field not in view.schema:
        raise SearchBackendError(f"the index has no field {field!r} to sort or facet by")
    return field


def having(view: View, field: str, holds: Callable[[Any], bool]) -> Matches:
    """The documents with a value that passes a test."""
    column = view.cached(_column, field)
    passing = column.having_any(np.array(list(map(holds, column.names)), bool))
    return Matches.constant(np.flatnonzero(passing[column.codes] & view.snapshot.live))


def ordered(
    view: View, matches: Matches, sort_by: Sequence[str], limit: int | None
) -> list[tuple[int, float]]:
    """The first documents, with their scores. One that lacks a value sorts as the least."""
    if sort_by:
        # Ties go by document number, in the direction of the first field, as in Whoosh.
        keys = [-matches.documents if sort_by[0].startswith("-") else matches.documents]
        for name in reversed(sort_by):
            field = name.removeprefix("-")
            key: Any = matches.scores
            if field != "score" or field in view.schema:
                key = view.cached(_ranks, _checked(view, field))[matches.documents]
            keys.append(key if name == field else -key)
        order = np.lexsort(keys)[:limit]
        documents, scores = matches.documents[order], matches.scores[order]
    else:
        documents, scores = matches.best(limit)
    return list(zip(documents.tolist(), scores.tolist(), strict=True))


def field_facet(view: View, documents: Int32s, field: str, options: Mapping[str, Any]) -> Counts:
    """`options` may have a `limit` (or `size`) and a `mincount`, as on Solr and Elasticsearch."""
    counts = _largest_first(view.cached(_column, _checked(view, field)).counts(documents))
    least, limit = options.get("mincount", 1), options.get("limit", options.get("size", -1))
    return [pair for pair in counts if pair[1] >= least][: None if limit < 0 else limit]


def date_facet(view: View, documents: Int32s, field: str, options: Mapping[str, Any]) -> Counts:
    """Counts by (start, end) of each gap. Dates outside them all are under None."""
    start, end = naive(options["start_date"]), naive(options["end_date"])
    unit, amount = options["gap_by"] + "s", options.get("gap_amount", 1)
    if amount <= 0:
        raise SearchBackendError("a date facet's gap_amount must be above 0")
    dates: Mapping[Any, int] = view.cached(_column, _checked(view, field)).counts(documents)
    counts, steps, gap = Counter[Any](), 0, (start, start)
    for moment in sorted(one for one in dates if one is not None and start <= one):
        while gap[1] <= moment and gap[1] < end:
            steps += 1
            gap = gap[1], start + relativedelta(**{unit: amount * steps})
        if moment < gap[1]:
            counts[gap] += dates[moment]
    counts[None] = len(documents) - counts.total()
    return _largest_first(+counts)


def _largest_first(counts: Mapping[Any, int]) -> Counts:
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0] is None, pair[0]))

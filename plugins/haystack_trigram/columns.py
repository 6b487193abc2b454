"""Sorting and facets, on each field's values as a dictionary-coded column."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
from haystack.exceptions import SearchBackendError
from whoosh.support.relativedelta import relativedelta

from haystack_trigram.documents import Options, naive
from trigram_index.base.types import AnyArray, Float64s, Int32s, Int64s
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Matches
from whoosh_trigram.query.columns import labels_of
from whoosh_trigram.query.conditions import Ends
from whoosh_trigram.query.view import View

Counts = list[tuple[Any, int]]


def _column(view: View, field: str) -> LabelColumn:
    if field not in view.schema:
        raise SearchBackendError(f"the index has no field {field!r} to sort or facet by")
    return labels_of(view, field, _as_list)


def _as_list(value: object) -> tuple[object, ...]:
    if isinstance(value, list):
        return tuple(dict.fromkeys(value))
    return () if value in (None, "") else (naive(value) if isinstance(value, datetime) else value,)


def _ranks(view: View, field: str) -> Int64s:
    """Each document's place among the distinct lists of values, in ascending order."""
    column = _column(view, field)
    lists = column.lists()
    ranks = {values: rank for rank, values in enumerate(sorted(set(lists)))}
    return np.array([ranks[values] for values in lists], np.int64)[column.codes]


def between(view: View, field: str, ends: Ends) -> Matches:
    """The documents whose whole text in a field is in a range, in any letter case."""
    column = _column(view, field)
    return view.where(column.having_any(ends.hold(column.names))[column.codes])


def ordered(
    view: View, matches: Matches, sort_by: Sequence[str], limit: int | None
) -> tuple[Int32s, Float64s]:
    """The first documents, and their scores. One that lacks a value sorts as the least."""
    if not sort_by:
        return matches.best(limit)
    # Ties go by document number, in the direction of the first field, as in Whoosh.
    keys: list[AnyArray] = [-matches.documents if sort_by[0][:1] == "-" else matches.documents]
    for name in reversed(sort_by):
        field = name.removeprefix("-")
        is_score = field == "score" and field not in view.schema
        key = matches.scores if is_score else view.cached(_ranks, field)[matches.documents]
        keys.append(key if name == field else -key)
    order = np.lexsort(keys)[:limit]
    return matches.documents[order], matches.scores[order]


def _field_facet(view: View, documents: Int32s, field: str, options: Options) -> Counts:
    """`options` may have a `limit` (or `size`) and a `mincount`, as on Solr and Elasticsearch."""
    counts = _largest_first(_column(view, field).counts(documents))
    least, limit = options.get("mincount", 1), options.get("limit", options.get("size", -1))
    return [pair for pair in counts if pair[1] >= least][: None if limit < 0 else limit]


def _date_facet(view: View, documents: Int32s, field: str, options: Options) -> Counts:
    """Counts by (start, end) of each gap. Dates outside them all are under None."""
    start, end = naive(options["start_date"]), naive(options["end_date"])
    unit, amount = options["gap_by"] + "s", options.get("gap_amount", 1)
    if amount <= 0:
        raise SearchBackendError("a date facet's gap_amount must be above 0")
    dates: Mapping[Any, int] = _column(view, field).counts(documents)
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


def facet_counts(view: View, documents: Int32s, options: Options) -> dict[str, dict[str, Counts]]:
    """For the `facets` and `date_facets` of a search, if it has any."""
    facets, dates = options.get("facets") or {}, options.get("date_facets") or {}
    wanted = facets if isinstance(facets, Mapping) else {name: {} for name in facets}
    by_field = {name: _field_facet(view, documents, name, wanted[name]) for name in wanted}
    by_date = {name: _date_facet(view, documents, name, dates[name]) for name in dates}
    return {"fields": by_field, "dates": by_date, "queries": {}} if facets or dates else {}

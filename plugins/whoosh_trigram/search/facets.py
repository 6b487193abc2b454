"""`find`'s facets on tags, metadata and kept columns, and the filters that choose their values.

Both read the same column of keys, so a value's count is always the total after choosing it.
"""

import posixpath
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import numpy as np
from whoosh import searching

from trigram_index.base.errors import QueryError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.types import Bools, Int32s
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Matches
from trigram_index.fields import person_key
from whoosh_trigram.metadata import saved_fields
from whoosh_trigram.query.columns import is_facet, is_own_field, kept_columns, labels_of
from whoosh_trigram.query.conditions import (
    Condition,
    condition,
    condition_fields,
    own_condition,
    resolved_field,
)
from whoosh_trigram.query.evaluator import narrowed
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CATEGORY, LANGUAGE

Filters = Mapping[str, Sequence[str]]

_MOST_VALUES = 20
_COUNT = itemgetter(1)
# Hits are counted by day, or by month, if their dates span at most so many.
_MOST_DAYS, _MOST_MONTHS = 31, 24
_DAY_SECONDS = 86_400
_REMEMBERED_FOLDERS = 64


def filtered(matches: Matches, filters: Filters, searcher: searching.Searcher) -> Matches:
    """The matches for which every value holds. One that no facet shows is read as in a query."""
    view = view_of(searcher)
    for name in filters:
        for value in _values(filters, name):
            if name in (LANGUAGE, CATEGORY):
                labels = language_codes(value) if name == LANGUAGE else [value]
                column = view.tag_fields.by_tag()[name]
                matches = matches.where(view.labelled(column, labels, matches.documents))
                continue
            if (field := condition_fields(view.schema).get(name)) is None:
                if not is_own_field(view.schema, name):
                    raise QueryError(f"the index has no field {name!r} to filter by")
                matches = narrowed(matches, own_condition(view.schema, name, value), searcher)
            elif (chosen := _having_key(view, field, value, matches.documents)) is not None:
                matches = matches.where(chosen)
            elif isinstance(q := condition(field, value, lenient=True), Condition):
                matches = matches.where(q.holds(view, matches.documents))
            else:
                matches = narrowed(matches, q, searcher)
    return matches


def facet_counts(view: View, documents: Int32s, filters: Filters) -> dict[str, dict[str, int]]:
    """Language and category, then the other facets that the index has values for."""
    counts: dict[str, dict[str, int]] = {}
    for name, tag_field in zip((LANGUAGE, CATEGORY), view.tag_fields, strict=True):
        counts[name] = _largest(view.snapshot.labels(tag_field), documents, None)
    if "no" in (languages := counts[LANGUAGE]):  # It brings Bokmål and Nynorsk with it.
        languages["no"] = sum(languages.get(code, 0) for code in language_codes("no"))
    for name, kind, saved, column in view.cached(_facets, ""):
        if kind == "folder":
            folders = view.cached(_Folders, saved)
            chosen = filter(folders.within, _values(filters, name)) if name in filters else ()
            column = folders.below(max(chosen, key=len, default=""))
        counts[name] = (_by_period if kind == "date" else _largest)(column, documents)
    return counts


def _facets(view: View, _: str) -> list[tuple[str, str, str, LabelColumn]]:
    """The name, kind, field and column of each facet besides the tags."""
    rows = {saved: field for saved, field in saved_fields(view.schema).items() if field.facet}
    facets: list[tuple[str, str, str, LabelColumn]] = [
        (field.name, field.kind, saved, column)
        for saved, field in sorted(rows.items(), key=lambda pair: pair[1].kind == "date")
        if (column := view.cached(_keys, saved)).names
    ]
    fed = {field.name for field in rows.values()}  # Columns of these names feed the above.
    for name, kept in kept_columns(view.schema).items() if rows else ():
        if kept.lower() not in fed and view.cached(is_facet, kept):
            facets.append((name, "label", kept, labels_of(view, kept)))
    return facets


def _values(filters: Filters, name: str) -> list[str]:
    given = filters.get(name, ())
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(str, given)) if several else [str(given)]


def _having_key(view: View, field: str, value: str, documents: Int32s) -> Bools | None:
    """Which documents a facet counts under a value; None if it is not one of the facet's."""
    field, kind, _ = resolved_field(field)
    if kind in ("date", "file name"):
        return None
    column = view.cached(_keys, field)
    if kind == "folder":
        keys = view.cached(_Folders, field).within(value)
    else:
        keys = [value] if column.number_of(value) >= 0 else []
    return column.having(keys).take(column.codes.take(documents)) if keys else None


def _keys(view: View, field: str) -> LabelColumn:
    """A field's labels as its facet shows them. A person goes by address, however it is named."""
    if (kind := resolved_field(field)[1]) == "date":
        return _days(view, field)
    column = labels_of(view, field)
    if kind != "person":
        return column
    return column.renamed(list(map(person_key, column.names)))


def _largest(
    column: LabelColumn, documents: Int32s, most: int | None = _MOST_VALUES
) -> dict[str, int]:
    labels, counts = column.tally(documents)
    if most and len(labels) > most:  # There may be many thousands.
        kept = counts >= np.partition(counts, -most)[-most]
        labels, counts = labels[kept], counts[kept]
    pairs = sorted(zip(labels.tolist(), counts.tolist(), strict=True), key=_COUNT, reverse=True)
    return {column.names[label]: count for label, count in pairs[:most]}


def _days(view: View, field: str) -> LabelColumn:
    """Each document's day, as an ISO date."""
    days, codes = np.unique(view.numbers(field) // _DAY_SECONDS, return_inverse=True)
    known = days[~np.isnan(days)].astype(np.int64).astype("datetime64[D]")  # NaN sorts last.
    column = LabelColumn.of([*((str(day),) for day in known), ()])
    return column._replace(codes=codes.astype(np.int32))


def _by_period(days: LabelColumn, documents: Int32s) -> dict[str, int]:
    labels, counts = days.tally(documents)
    if not len(labels):
        return {}
    first, last = (date.fromisoformat(days.names[labels[end]]) for end in (0, -1))
    months = 12 * (last.year - first.year) + last.month - first.month
    longer = "2024-03" if months < _MOST_MONTHS else "2024"
    width = len("2024-03-05" if (last - first).days < _MOST_DAYS else longer)
    periods: dict[str, int] = {}
    for label, count in zip(labels.tolist(), counts.tolist(), strict=True):
        period = days.names[label][:width]
        periods[period] = periods.get(period, 0) + count
    return periods


class _Folders:
    """The tree of an index's folders, in which a run of folders with no fork is one step."""

    def __init__(self, view: View, field: str) -> None:
        self._column = view.snapshot.labels(field)
        self.below = lru_cache(_REMEMBERED_FOLDERS)(self._below)

    def within(self, folder: str) -> list[str]:
        """A folder, given by its whole path, and all those under it."""
        names, stem = self._column.names, folder.removesuffix("/")
        under = names[
            bisect_left(names, stem + "/") : bisect_left(names, stem + "0")
        ]  # 0 follows /
        return [stem] * (self._column.number_of(stem) >= 0) + under

    def _below(self, chosen: str) -> LabelColumn:
        """Each document's folder at the first fork below the chosen one."""
        paths = self.within(chosen) if chosen else self._column.names
        depth, branches = len(_common_path(paths).rstrip("/")) + 1, dict[str, list[str]]()
        for path in paths:
            if len(path) > depth:
                branches.setdefault(path[depth:].partition("/")[0], []).append(path)
        if not _common_path(paths):  # Several drives, whose names start at the first letter.
            branches = {k: list(group) for k, group in groupby(paths, lambda p: p.split("/")[0])}
        keys = {}
        for group in branches.values():
            keys.update(dict.fromkeys(group, _common_path(group)))
        return self._column.renamed([keys.get(path) for path in self._column.names])


def _common_path(paths: Sequence[str]) -> str:
    shared = posixpath.commonprefix([path.split("/") for path in paths])
    return "/".join(shared) or "/" * len(shared)

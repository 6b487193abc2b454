"""`find`'s facets on tags, metadata and kept columns, and the filters that choose their values.

Both read the same column of keys, so a value's count is always the total after choosing it.
"""

import posixpath
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache, partial, reduce
from operator import and_, itemgetter, or_
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from whoosh import query, searching

from trigram_index.base.document import category_key
from trigram_index.base.errors import QueryError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.types import Bools, Int32s, Integers
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Matches
from trigram_index.fields import person_key
from whoosh_trigram.codec.metadata import PREFIX, saved_fields
from whoosh_trigram.find.copies import Copies
from whoosh_trigram.query import conditions
from whoosh_trigram.query.base import bind
from whoosh_trigram.query.columns import is_facet, is_own_field, kept_columns, labels_of
from whoosh_trigram.query.conditions import Condition, condition, resolved_field
from whoosh_trigram.query.run import narrowed
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CATEGORY, LANGUAGE

Filters = Mapping[str, Sequence[str]]
Counts = dict[str, int]  # by value
FacetCounts = dict[str, Counts]

_MOST_VALUES = 20
_COUNT = itemgetter(1)
# Hits are counted by day, or by month, if their dates span at most so many.
_MOST_DAYS, _MOST_MONTHS = 31, 24
_DAY_SECONDS = 86_400
_REMEMBERED_FOLDERS = 64
_EITHER = PREFIX + "type", PREFIX + "from"  # and languages, and kept columns


class Categories:
    """An index's categories, each in its commonest spelling."""

    def __init__(self, view: View) -> None:
        self.column = column = view.snapshot.labels(view.tag_fields.category)
        keys = list(map(category_key, column.names))
        self._spellings = dict(zip(keys, column.names, strict=True))
        if len(self._spellings) < len(keys):
            counts = view.label_counts(view.tag_fields.category)
            for name in sorted(column.names, key=lambda name: (counts.get(name, 0), name)):
                self._spellings[category_key(name)] = name
            self.column = column.renamed([self._spellings[key] for key in keys])
        self._keys = sorted(self._spellings)

    def having(self, names: Iterable[str], documents: Int32s, whole: bool = False) -> Bools:
        """Which of some documents have one of some categories, or one below it.

        With `whole`, a category's own name means just that, and ``food/`` brings those below it.
        """
        keys = list[str]()
        for key in map(category_key, names):
            is_whole = whole and key in self._spellings
            keys += [key] if is_whole else _within(self._keys, key)
        return _having(self.column, map(self._spellings.__getitem__, keys), documents)

    @cached_property
    def tree(self) -> LabelColumn:
        """With each category's parents: those that are categories too, or have two children."""
        children, spellings = defaultdict[str, set[str]](set), dict(self._spellings)
        for name in self.column.names:
            for parent in parents_of(name):
                key, rest = category_key(parent), category_key(name[len(parent) + 1 :])
                children[key].add(rest.partition("/")[0])
                if len(children[key]) > 1:
                    spellings.setdefault(key, parent)

        def with_parents(names: tuple[str, ...]) -> tuple[str, ...]:
            keys = (category_key(one) for name in names for one in (*parents_of(name), name))
            return tuple({spellings[key] for key in keys if key in spellings})

        if not children:
            return self.column
        lists = LabelColumn.of(map(with_parents, self.column.lists()))
        return lists._replace(codes=lists.codes[self.column.codes])


def parents_of(name: str) -> Iterator[str]:
    """The nearest first.

    >>> list(parents_of("food/drink/tea"))
    ['food/drink', 'food']
    """
    return (name[:cut] for cut in range(len(name) - 2, 0, -1) if name[cut] == "/")


class Choices(NamedTuple):
    """What narrows a search. A document needs any of the languages and any of the categories."""

    languages: Sequence[str] = ()
    categories: Sequence[str] = ()
    filters: Filters = MappingProxyType({})

    def masks(self, searcher: searching.Searcher, documents: Int32s) -> dict[str, Bools]:
        """By facet or field, which of some documents its choices keep."""
        chosen = {name: _values(self.filters, name) for name in self.filters}
        masks = {name: _mask(searcher, name, one, documents) for name, one in chosen.items() if one}
        if codes := language_codes(self.languages):
            having = _mask(searcher, LANGUAGE, codes, documents)
            masks[LANGUAGE] = having & masks.get(LANGUAGE, True)
        if names := [self.categories] if isinstance(self.categories, str) else self.categories:
            having = view_of(searcher).cached(Categories).having(names, documents)
            masks[CATEGORY] = having & masks.get(CATEGORY, True)
        return masks


def _mask(searcher: searching.Searcher, name: str, values: list[str], documents: Int32s) -> Bools:
    """A value that no facet shows is read as in a query."""
    view = view_of(searcher)

    def matching(q: query.Query) -> Bools:
        if isinstance(q, Condition):
            return q.holds(view, documents)
        kept = narrowed(Matches.constant(documents), bind(q, view), searcher)
        return np.isin(documents, kept.documents)

    if name == LANGUAGE:
        return view.labelled(view.tag_fields.language, language_codes(values), documents)
    if name == CATEGORY:
        having = view.cached(Categories).having
        return reduce(and_, (having([one], documents, whole=True) for one in values))
    if (field := conditions.condition_fields(view.schema).get(name)) is None:
        if not is_own_field(view.schema, name):
            raise QueryError(f"the index has no field {name!r} to filter by")
        asked = (conditions.own_condition(view.schema, name, one) for one in values)
        return reduce(and_, map(matching, asked))
    (saved, kind, _), needed, either = resolved_field(field), list[Bools](), list[Bools]()
    column = None if kind in ("date", "file name") else view.cached(_keys, saved)
    alike = either if kind is None or saved in _EITHER else needed
    for value in values:
        if column and kind == "folder" and (folders := _within(column.names, value)):
            alike.append(_having(column, folders, documents))
        elif column and column.number_of(value) >= 0:
            alike.append(_having(column, [value], documents))
        elif kind is None and (ends := conditions.typed_range(value)):
            needed.append(matching(conditions.range_condition(name, field, ends)))
        else:
            alike.append(matching(condition(field, value, lenient=True)))
    return reduce(and_, [*needed, reduce(or_, either)] if either else needed)


def _having(column: LabelColumn, names: Iterable[str], documents: Int32s) -> Bools:
    return column.having(list(names)).take(column.codes.take(documents))


def _within(paths: list[str], path: str) -> list[str]:
    """Those of some sorted folders or categories that are a given one, or lie below it."""
    stem = path.removesuffix("/")
    # 0 is the character after the slash.
    own, start, stop = (bisect_left(paths, stem + after) for after in ("", "/", "0"))
    return [one for one in paths[own : own + 1] if one == stem] + paths[start:stop]


def facet_counts(
    view: View, documents: Int32s, filters: Filters, copies: Copies, nested: bool, only: str = ""
) -> FacetCounts:
    """Language and category, then the other facets that the index has values for.

    A set of `copies` counts once for each value that any of them has.
    """
    counts: FacetCounts = {}
    for name, kind, saved, column in view.cached(_facets):
        if only and name != only:
            continue
        if kind == "date":
            counts[name] = _by_period(view, saved, documents, copies)
            continue
        if nested and name == CATEGORY:
            column = view.cached(Categories).tree
        elif kind == "folder":
            chosen = [one for one in _values(filters, name) if _within(column.names, one)]
            column = view.cached(_branches_of, saved)(max(chosen, key=len, default=""))
        counts[name] = _largest(column, documents, copies, None if kind == "tag" else _MOST_VALUES)
    if "no" in (languages := counts.get(LANGUAGE, {})):  # It brings Bokmål and Nynorsk with it.
        languages["no"] = sum(languages.get(code, 0) for code in language_codes("no"))
    return counts


def _facets(view: View) -> list[tuple[str, str, str, LabelColumn]]:
    """The name, kind, field and column of each facet."""
    rows = {saved: field for saved, field in saved_fields(view.schema).items() if field.facet}
    language, category = view.tag_fields
    facets = [(LANGUAGE, "tag", language, view.snapshot.labels(language))]
    facets.append((CATEGORY, "tag", category, view.cached(Categories).column))
    for saved, field in sorted(rows.items(), key=lambda pair: pair[1].kind == "date"):
        if (column := view.cached(_keys, saved)).names:
            facets.append((field.name, field.kind, saved, column))
    fed = {field.name for field in rows.values()}  # Columns of these names feed the above.
    for name, kept in kept_columns(view.schema).items() if rows else ():
        if kept.lower() not in fed and view.cached(is_facet, kept):
            facets.append((name, "label", kept, labels_of(view, kept)))
    return facets


def _values(filters: Filters, name: str) -> list[str]:
    given = filters.get(name, ())
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return list(map(str, given)) if several else [str(given)]


def _keys(view: View, field: str) -> LabelColumn:
    """A field's labels as its facet shows them. A person goes by address, however it is named."""
    if (kind := resolved_field(field)[1]) == "date":
        return _days(view, field)
    column = labels_of(view, field)
    return column.renamed(list(map(person_key, column.names))) if kind == "person" else column


def _tally(column: LabelColumn, documents: Int32s, copies: Copies) -> tuple[Int32s, Integers]:
    labels, counts = column.tally(documents)
    return labels, counts - copies.surplus(column)[labels] if len(copies.documents) else counts


def _largest(column: LabelColumn, documents: Int32s, copies: Copies, most: int | None) -> Counts:
    if len(column.starts) == 2 and not len(copies.documents):  # All have the same labels.
        return dict.fromkeys(column.list_at(0)[:most] if len(documents) else (), len(documents))
    labels, counts = _tally(column, documents, copies)
    if most and len(labels) > most:  # There may be many thousands.
        kept = counts >= np.partition(counts, -most)[-most]
        labels, counts = labels[kept], counts[kept]
    pairs = sorted(zip(labels.tolist(), counts.tolist(), strict=True), key=_COUNT, reverse=True)
    return {column.names[label]: count for label, count in pairs[:most]}


def _days(view: View, field: str) -> LabelColumn:
    """Each document's day, as an ISO date."""
    days = np.floor(view.numbers(field) / _DAY_SECONDS)
    if np.isnan(first := np.fmin.reduce(days, initial=np.nan)):
        return LabelColumn.empty(len(days))
    offsets = np.fmax(days - (first - 1), 0).astype(np.int32)  # 0 for no date
    is_used = np.zeros(offsets.max() + 1, bool)
    is_used[offsets] = True
    used, codes = is_used.nonzero()[0], (is_used.cumsum(dtype=np.int32) - 1)[offsets]
    known = (used[used > 0] + int(first - 1)).astype("datetime64[D]").astype(str).tolist()
    starts = np.append(0, (used > 0).cumsum()).astype(np.int32)
    return LabelColumn(known, starts, np.arange(len(known), dtype=np.int32), codes)


def _by_period(view: View, field: str, documents: Int32s, copies: Copies) -> Counts:
    if len((days := view.cached(_keys, field)).names) == 1:
        return _largest(days, documents, copies, None)
    if not len(labels := days.tally(documents)[0]):
        return {}
    first, last = (date.fromisoformat(days.names[labels[end]]) for end in (0, -1))
    months = 12 * (last.year - first.year) + last.month - first.month
    longer = "2024-03" if months < _MOST_MONTHS else "2024"
    width = len("2024-03-05" if (last - first).days < _MOST_DAYS else longer)
    periods = view.cached(_periods, field, width)
    labels, counts = _tally(periods, documents, copies)
    return dict(zip(map(periods.names.__getitem__, labels.tolist()), counts.tolist(), strict=True))


def _periods(view: View, field: str, width: int) -> LabelColumn:
    days = view.cached(_keys, field)
    return days.renamed([day[:width] for day in days.names])


def _branches_of(view: View, field: str) -> Callable[[str], LabelColumn]:
    return lru_cache(_REMEMBERED_FOLDERS)(partial(_branches, view.snapshot.labels(field)))


def _branches(folders: LabelColumn, chosen: str) -> LabelColumn:
    """Each document's folder at the first fork below the chosen one."""
    paths = _within(folders.names, chosen) if chosen else folders.names
    # Several drives have nothing in common, and their names start at the first letter.
    depth = len(shared.rstrip("/")) + 1 if (shared := _common_path(paths)) else 0
    branches = defaultdict[str, list[str]](list)
    for path in paths:
        if len(path) > depth:
            branches[path[depth:].partition("/")[0]].append(path)
    keys = {}
    for group in branches.values():
        keys.update(dict.fromkeys(group, _common_path(group)))
    return folders.renamed([keys.get(path) for path in folders.names])


def _common_path(paths: Sequence[str]) -> str:
    shared = posixpath.commonprefix([path.split("/") for path in paths])
    return "/".join(shared) or "/" * len(shared)

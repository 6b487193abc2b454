"""`find`'s facets on tags, metadata and kept columns, and the filters that choose their values.

Both read the same column of keys, so a value's count is always the total after choosing it.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import cached_property, lru_cache, reduce
from itertools import groupby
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
from trigram_index.fields import BRACKETS, person_key
from whoosh_trigram.codec.metadata import PREFIX, saved_fields
from whoosh_trigram.find.copies import NO_COPIES, Copies
from whoosh_trigram.query.base import bind
from whoosh_trigram.query.columns import is_facet, is_own_field, kept_columns, labels_of
from whoosh_trigram.query.conditions import (
    Condition,
    condition,
    condition_fields,
    own_condition,
    range_condition,
    resolved_field,
)
from whoosh_trigram.query.run import narrowed
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CATEGORY, LANGUAGE


class Categories:
    def __init__(self, view: View, field: str) -> None:
        self.column = column = view.snapshot.labels(field)
        keys = list(map(category_key, column.names))
        self._spellings = dict(zip(keys, column.names, strict=True))
        if len(self._spellings) < len(keys):
            counts = column.counts(np.flatnonzero(view.snapshot.live).astype(np.int32))
            for name in sorted(column.names, key=lambda name: (counts.get(name, 0), name)):
                self._spellings[category_key(name)] = name
            self.column = column.renamed([self._spellings[key] for key in keys])
        self._keys = sorted(self._spellings)

    def having(self, names: Iterable[str], whole: bool = False) -> Bools:
        """By code: which lists have one of some categories, or one below it.

        With `whole`, a category's own name means just that, and ``food/`` brings those below it.
        """
        keys, every = list[str](), self._keys
        for key in map(category_key, names):
            stem = key.removesuffix("/")
            if whole and key in self._spellings:
                keys.append(key)
            else:  # 0 is the character after the slash.
                below = every[bisect_left(every, stem + "/") : bisect_left(every, stem + "0")]
                keys += [key, stem, *below]
        return self.column.having([self._spellings[key] for key in keys if key in self._spellings])

    @cached_property
    def tree(self) -> LabelColumn:
        """With each category's parents: those that are categories too, or have two children."""
        children, spellings = defaultdict[str, set[str]](set), dict(self._spellings)
        for name in self.column.names:
            for parent in parents_of(name):
                children[key := category_key(parent)].add(
                    category_key(name[len(parent) + 1 :]).partition("/")[0]
                )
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


Filters = Mapping[str, Sequence[str]]
FacetCounts = dict[str, dict[str, int]]

_MOST_VALUES = 20
_COUNT = itemgetter(1)
# Hits are counted by day, or by month, if their dates span at most so many.
_MOST_DAYS, _MOST_MONTHS = 31, 24
_DAY_SECONDS = 86_400
_REMEMBERED_FOLDERS = 64
_EITHER = PREFIX + "type", PREFIX + "from"  # and languages, and kept columns


class Choices(NamedTuple):
    """What narrows a search. A document needs any of the languages and any of the categories."""

    languages: Sequence[str] = ()
    categories: Sequence[str] = ()
    filters: Filters = MappingProxyType({})

    def masks(self, searcher: searching.Searcher, documents: Int32s) -> dict[str, Bools]:
        """By facet or field, which of some documents its choices keep."""
        view, masks = view_of(searcher), dict[str, Bools]()
        for name in self.filters:
            if values := _values(self.filters, name):
                masks[name] = _mask(searcher, name, values, documents)
        if codes := language_codes(self.languages):
            masks[LANGUAGE] = _mask(searcher, LANGUAGE, codes, documents) & masks.get(
                LANGUAGE, True
            )
        if names := [self.categories] if isinstance(self.categories, str) else self.categories:
            categories = view.cached(Categories, view.tag_fields.category)
            chosen = categories.having(names).take(categories.column.codes.take(documents))
            masks[CATEGORY] = chosen & masks.get(CATEGORY, True)
        return masks


def _mask(searcher: searching.Searcher, name: str, values: list[str], documents: Int32s) -> Bools:
    """A value that no facet shows is read as in a query."""
    view = view_of(searcher)

    def matching(q: query.Query) -> Bools:
        if isinstance(q, Condition):
            return q.holds(view, documents)
        return np.isin(
            documents, narrowed(Matches.constant(documents), bind(q, view), searcher).documents
        )

    if name == LANGUAGE:
        return view.labelled(view.tag_fields.language, language_codes(values), documents)
    if name == CATEGORY:
        categories = view.cached(Categories, view.tag_fields.category)
        by_code = reduce(and_, (categories.having([one], whole=True) for one in values))
        return by_code.take(categories.column.codes.take(documents))
    if (field := condition_fields(view.schema).get(name)) is None:
        if not is_own_field(view.schema, name):
            raise QueryError(f"the index has no field {name!r} to filter by")
        return reduce(and_, (matching(own_condition(view.schema, name, one)) for one in values))
    (saved, kind, _), needed, either = resolved_field(field), list[Bools](), list[Bools]()
    for value in values:
        chosen = _having_key(view, field, value, documents)
        if chosen is None and kind is None and (ends := _range(field, value)):
            needed.append(matching(range_condition(field, ends)))
            continue
        chosen = matching(condition(field, value, lenient=True)) if chosen is None else chosen
        (either if kind is None or saved in _EITHER else needed).append(chosen)
    return reduce(and_, [*needed, reduce(or_, either)] if either else needed)


def _range(field: str, text: str) -> query.TermRange | None:
    """Such as ``[2 TO 4]``, ``2..4`` or ``>2``."""
    if found := BRACKETS.fullmatch(text):
        start, end = (None if side in ("", "*") else side for side in found.group(2, 3))
        return query.TermRange(field, start, end, found[1] == "{", found[4] == "}")
    if found := re.fullmatch(r"([<>])(=?)\s*(\S+)", text):
        start, end = (found[3], None) if found[1] == ">" else (None, found[3])
        return query.TermRange(field, start, end, not found[2], not found[2])
    found = re.fullmatch(r"(\S+?)\.\.(\S+)", text)
    return found and query.TermRange(field, found[1], found[2])


def facet_counts(
    view: View,
    documents: Int32s,
    filters: Filters,
    copies: Copies = NO_COPIES,
    nested: bool = False,
    only: str = "",
) -> FacetCounts:
    """Language and category, then the other facets that the index has values for.

    A set of `copies` counts once for each value that any of them has.
    """
    counts: FacetCounts = {}
    for name, kind, saved, column in view.cached(_facets, ""):
        if only and name != only:
            continue
        if kind == "date":
            counts[name] = _by_period(view, saved, documents, copies)
            continue
        if nested and name == CATEGORY:
            column = view.cached(Categories, saved).tree
        elif kind == "folder":
            folders = view.cached(_Folders, saved)
            chosen = filter(folders.within, _values(filters, name)) if name in filters else ()
            column = folders.below(max(chosen, key=len, default=""))
        counts[name] = _largest(column, documents, copies, None if kind == "tag" else _MOST_VALUES)
    if "no" in (languages := counts.get(LANGUAGE, {})):  # It brings Bokmål and Nynorsk with it.
        languages["no"] = sum(languages.get(code, 0) for code in language_codes("no"))
    return counts


def _facets(view: View, _: str) -> list[tuple[str, str, str, LabelColumn]]:
    """The name, kind, field and column of each facet."""
    rows = {saved: field for saved, field in saved_fields(view.schema).items() if field.facet}
    language, category = view.tag_fields
    facets: list[tuple[str, str, str, LabelColumn]] = [
        (LANGUAGE, "tag", language, view.snapshot.labels(language)),
        (CATEGORY, "tag", category, view.cached(Categories, category).column),
    ]
    facets += [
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


def _tally(column: LabelColumn, documents: Int32s, copies: Copies) -> tuple[Int32s, Integers]:
    labels, counts = column.tally(documents)
    return labels, counts - copies.surplus(column)[labels] if len(copies.documents) else counts


def _largest(
    column: LabelColumn, documents: Int32s, copies: Copies, most: int | None
) -> dict[str, int]:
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


def _by_period(view: View, field: str, documents: Int32s, copies: Copies) -> dict[str, int]:
    if len((days := view.cached(_keys, field)).names) == 1:
        return _largest(days, documents, copies, None)
    if not len(labels := days.tally(documents)[0]):
        return {}
    first, last = (date.fromisoformat(days.names[labels[end]]) for end in (0, -1))
    months = 12 * (last.year - first.year) + last.month - first.month
    longer = "2024-03" if months < _MOST_MONTHS else "2024"
    width = len("2024-03-05" if (last - first).days < _MOST_DAYS else longer)
    periods = view.cached(_periods, (field, width))
    labels, counts = _tally(periods, documents, copies)
    return dict(zip(map(periods.names.__getitem__, labels.tolist()), counts.tolist(), strict=True))


def _periods(view: View, field_and_width: tuple[str, int]) -> LabelColumn:
    days = view.cached(_keys, field_and_width[0])
    return days.renamed([day[: field_and_width[1]] for day in days.names])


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

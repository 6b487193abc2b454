"""Facets as the page shows them: a tree of values, or for dates a bar chart."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from trigram_app.web import addresses, names
from trigram_index.base.document import category_key
from whoosh_trigram.find.facets import parents_of

# Past this many periods, empty ones are left out: one wrong year shouldn't draw a thousand.
_MOST_BARS = 62


class Row(NamedTuple):
    value: str
    label: str
    hits: int | None  # None for a chosen value that is not among the commonest
    chosen: str | None  # as the address has it
    children: "list[Row]"


def rows(field: str, results: Mapping[str, Any]) -> list[Row]:
    """Where a second value widens the search, the counts are those without the facet's filter."""
    needs_all = field == "category" and addresses.needs_all_categories()
    counts: dict[str, int | None] = dict(results["facets"][field])
    if not (needs_all or field in ("folder", "to")):
        counts = dict(results.get("alternatives", {}).get(field, counts))
    key = category_key if field == "category" else str
    chosen = {key(one): one for one in addresses.chosen_filters().get(field, [])}
    if field != "folder":
        counts |= {chosen[one]: None for one in sorted(chosen.keys() - map(key, counts))}
    by_key = {
        key(value): Row(value, names.value(field, value), hits, chosen.get(key(value)), [])
        for value, hits in counts.items()
    }
    top = []
    for row in by_key.values():
        parents = parents_of(row.value) if field == "category" else ()
        if parent := next((one for one in parents if key(one) in by_key), None):
            by_key[key(parent)].children.append(row._replace(label=row.value[len(parent) + 1 :]))
        else:
            top.append(row)
    return top


class Bar(NamedTuple):
    period: str  # such as 2024, 2024-03 or 2024-03-05
    hits: int
    height: float  # as a percentage of the tallest
    label: str
    within: str  # its year or month, on the first bar that lies in it


def date_bars(counts: Mapping[str, int]) -> list[Bar]:
    """A bar for each period from the first to the last. All are years, months or days.

    >>> [(bar.label, bar.within, bar.hits) for bar in date_bars({"2023-12": 4, "2024-02": 1})]
    [('Dec', '2023', 4), ('Jan', '2024', 0), ('Feb', '', 1)]
    """
    periods = sorted(counts)
    every = np.arange(np.datetime64(periods[0]), np.datetime64(periods[-1]) + 1)
    if len(every) <= _MOST_BARS:
        periods = [str(period) for period in every]
    bars, previous, tallest = [], "", max(counts.values())
    for period in periods:
        label, _, within = names.date(period).partition(" ")
        hits = counts.get(period, 0)
        height = max(round(100 * hits / tallest, 1), 3) if hits else 0
        bars.append(Bar(period, hits, height, label, within if within != previous else ""))
        previous = within
    return bars

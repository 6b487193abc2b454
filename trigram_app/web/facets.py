"""A facet's values as the page lists them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from trigram_app.web import addresses, names
from trigram_index.base.document import category_key
from whoosh_trigram.search.categories import parents_of


class Row(NamedTuple):
    value: str
    label: str
    hits: int | None  # None for a chosen value that is not among the commonest
    chosen: str | None  # as the address has it
    children: "list[Row]"


def rows(field: str, results: Mapping[str, Any]) -> list[Row]:
    """Where a second value widens the search, the counts are those without the facet's filter."""
    narrows = field in ("folder", "to") or (
        field == "category" and addresses.needs_all_categories()
    )
    counts: dict[str, int | None] = dict(results["facets"][field])
    counts = counts if narrows else dict(results.get("alternatives", {}).get(field, counts))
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

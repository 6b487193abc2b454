"""The search that a request's URL holds, and links to the searches next to it."""

from urllib.parse import urlencode

from flask import request, url_for

from trigram_index.base.language_codes import UNDETERMINED, supplied_language

FILTERS = "language", "category", "type", "folder", "from", "to", "date"
_STATE = "q", *FILTERS, "sort", "page"
_PAGES_EACH_SIDE = 2


def chosen_filters() -> dict[str, list[str]]:
    given = {field: filter(None, request.args.getlist(field)) for field in FILTERS}
    chosen = {field: list(dict.fromkeys(values)) for field, values in given.items()}
    return {field: values for field, values in chosen.items() if values}


def language_filter() -> list[str]:
    """The chosen languages as codes. Someone who edits the URL may give a name, such as french."""
    given = chosen_filters().get("language", [])
    return list(dict.fromkeys(supplied_language(one) or UNDETERMINED for one in given))


def link(route: str = "search", **changes: object) -> str:
    """This search's address, with some of its parts changed. None removes a part."""
    state = {name: request.args.getlist(name) for name in _STATE}
    kept = {name: value for name, value in {**state, **changes}.items() if value}
    return f"{url_for(route)}?{urlencode(kept, doseq=True, errors='replace')}"


def narrowed(field: str, value: str) -> str:
    """This search with one more filter. A document has one language, so that is replaced."""
    kept = [] if field == "language" else request.args.getlist(field)
    return link("search", page=None, **{field: [*kept, value]})


def without(field: str, value: str) -> str:
    kept = [other for other in request.args.getlist(field) if other != value]
    return link("search", page=None, **{field: kept})


def unfiltered() -> str:
    return link("search", page=None, sort=None, **dict.fromkeys(FILTERS))


def page_numbers(page: int, pages: int) -> list[int | None]:
    """The first page, the last, and those near this one. None stands for a gap.

    >>> page_numbers(5, 34)
    [1, 2, 3, 4, 5, 6, 7, None, 34]
    """
    near = range(max(page - _PAGES_EACH_SIDE, 1), min(page + _PAGES_EACH_SIDE, pages) + 1)
    numbers: list[int | None] = []
    previous = 0
    for number in sorted({1, *near, pages}):
        if number > previous + 1:
            numbers.append(previous + 1 if number == previous + 2 else None)
        numbers.append(number)
        previous = number
    return numbers

"""The search that a request's URL holds, and links to the searches next to it."""

from collections.abc import Container
from urllib.parse import urlencode

from flask import abort, request, url_for

from trigram_index.base.language_codes import UNDETERMINED, supplied_language
from trigram_index.fields import FIELDS
from trigram_index.translation.dictionary import ENGLISH, coverage

# Any other facet is a kept column, which may be called anything, even "q".
_COLUMN = "column."
_PAGES_EACH_SIDE = 2
# What stays chosen from one query to the next, besides the filters.
CHOICES = "cross_language", "without", "gloss", "sort", "categories", "collapse"


def facet_names() -> list[str]:
    return ["language", "category", *(field.name for field in FIELDS if field.facet)]


def parameter(field: str) -> str:
    """A facet's name in a URL."""
    return field if field in facet_names() else _COLUMN + field


def _filter_parameters() -> list[str]:
    return [*facet_names(), *(name for name in request.args if name.startswith(_COLUMN))]


def chosen_filters() -> dict[str, list[str]]:
    given = {
        name.removeprefix(_COLUMN): filter(None, request.args.getlist(name))
        for name in _filter_parameters()
    }
    chosen = {field: list(dict.fromkeys(values)) for field, values in given.items()}
    return {field: values for field, values in chosen.items() if values}


def language_filter() -> list[str]:
    """The chosen languages as codes. Someone who edits the URL may give a name, such as french."""
    given = chosen_filters().get("language", [])
    return list(dict.fromkeys(supplied_language(one) or UNDETERMINED for one in given))


def link(route: str = "search", **changes: object) -> str:
    """This search's address, with some of its parts changed. None removes a part."""
    names = "q", *_filter_parameters(), *CHOICES, "page"
    state = {name: request.args.getlist(name) for name in names}
    kept = {name: value for name, value in {**state, **changes}.items() if value}
    return f"{url_for(route)}?{urlencode(kept, doseq=True, errors='replace')}"


def narrowed(field: str, value: str) -> str:
    """This search with one more value of a facet."""
    kept = [other for other in chosen_filters().get(field, []) if other != value]
    return link("search", page=None, **{parameter(field): [*kept, value]})


def only(field: str, value: str) -> str:
    return link("search", page=None, **{parameter(field): value})


def needs_all_categories() -> bool:
    return request.args.get("categories") == "all"


def without(field: str, value: str) -> str:
    kept = [other for other in chosen_filters()[field] if other != value]
    return link("search", page=None, **{parameter(field): kept})


def unfiltered() -> str:
    return link("search", page=None, sort=None, **dict.fromkeys(_filter_parameters()))


def switch(name: str) -> bool | None:
    """None leaves it to the default."""
    given = request.args.get(name, "").lower()
    return given not in ("no", "false", "0") if given else None


def gloss_language() -> str | None:
    """The language to put over each word, if the address asks for one."""
    code = supplied_language(request.args.get("gloss"))
    if code and not coverage(code):
        abort(400, f"the dictionary lacks the language {code!r}")
    return code


def reader_language() -> str:
    """The address's, or else the first of the browser's languages that the dictionary has."""
    accepted = (tag.partition("-")[0].lower() for tag, liked in request.accept_languages if liked)
    return gloss_language() or next(filter(coverage, accepted), ENGLISH)


def left_out() -> list[tuple[str, str]]:
    """The translations that were taken off, each given as ``without=passport:Reisepass``."""
    parts = (one.partition(":") for one in dict.fromkeys(request.args.getlist("without")))
    return [(word, translation) for word, _, translation in parts if word and translation]


def left_out_by_word(translated: Container[str]) -> dict[str, list[str]]:
    """Those of this query's words. The address may also hold some of an earlier query's."""
    typed, by_word = request.args.get("q", "").casefold(), dict[str, list[str]]()
    for word, translation in left_out():
        if word in translated or word.casefold() in typed:
            by_word.setdefault(word, []).append(translation)
    return by_word


def leaving_out(word: str, translation: str) -> str:
    return link(page=None, without=[":".join(pair) for pair in (*left_out(), (word, translation))])


def putting_back(word: str, translation: str) -> str:
    kept = [":".join(pair) for pair in left_out() if pair != (word, translation)]
    return link(page=None, without=kept)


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

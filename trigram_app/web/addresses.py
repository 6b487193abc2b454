"""The search or the document that a request's URL names, and links to others."""

from collections.abc import Container, Mapping
from itertools import pairwise
from typing import Any
from urllib.parse import urlencode

from flask import abort, current_app, g, request, url_for
from whoosh.searching import Searcher

from trigram_index.base.language_codes import UNDETERMINED, supplied_language
from trigram_index.fields import FIELDS
from trigram_index.translation.dictionary import ENGLISH, coverage
from whoosh_trigram.collection.identity import id_now, identity_of, is_known_by_path
from whoosh_trigram.find.hits import document_number

# Any other facet is a kept column, which may be called anything, even "q".
_COLUMN = "column."
_PAGES_EACH_SIDE = 2
# What stays chosen from one query to the next, besides the filters.
CHOICES = "cross_language", "without", "gloss", "sort", "categories", "collapse"
GONE = "that document has changed or gone since you saw it"


def searcher() -> Searcher:
    """That of the latest commit, which then serves for all the request."""
    if "searcher" not in g:
        g.searcher, g.identities = current_app.extensions["searchers"].get(), {}
    return g.searcher


def facet_names() -> list[str]:
    return ["language", "category", *(field.name for field in FIELDS if field.facet)]


def parameter(field: str) -> str:
    """A facet's name in a URL."""
    return field if field in facet_names() else _COLUMN + field


def _filter_parameters() -> list[str]:
    return [*facet_names(), *(name for name in request.args if name.startswith(_COLUMN))]


def chosen_filters() -> dict[str, list[str]]:
    chosen = {}
    for name in _filter_parameters():
        if values := list(dict.fromkeys(filter(None, request.args.getlist(name)))):
            chosen[name.removeprefix(_COLUMN)] = values
    return chosen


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


def link_to(document: Mapping[str, Any], route: str = "document", **changes: object) -> str:
    """An id such as ``box.mbox#3`` shifts, so a link also says which document it was."""
    if (id := document["id"]) not in g.identities:
        number = document_number(searcher(), id)
        g.identities[id] = "" if number is None else identity_of(searcher(), number)
    return link(route, id=id, identity=g.identities[id], **changes)


def requested_id() -> str:
    """The id that the document in the request's address has now."""
    name, identity = request.args.get("id", ""), request.args.get("identity")
    if not identity or is_known_by_path(searcher(), name):
        return name
    if (now := id_now(searcher(), name, identity)) is None:
        abort(404, GONE)
    return now


def only(field: str, *values: str) -> str:
    """This search with just these values of a facet."""
    return link("search", page=None, **{parameter(field): values})


def without(field: str, value: str, *added: str) -> str:
    return only(field, *(one for one in chosen_filters().get(field, []) if one != value), *added)


def narrowed(field: str, value: str) -> str:
    """This search with one more value of a facet."""
    return without(field, value, value)


def needs_all_categories() -> bool:
    return request.args.get("categories") == "all"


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
    for previous, number in pairwise(sorted({0, 1, *near, pages})):
        if number > previous + 1:
            numbers.append(previous + 1 if number == previous + 2 else None)
        numbers.append(number)
    return numbers

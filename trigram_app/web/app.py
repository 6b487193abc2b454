"""The page's routes. Every state is a URL, so no script is needed. Jinja escapes what it shows."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from io import BytesIO
from typing import Any, TypedDict, get_args

from flask import Flask, Response, abort, current_app, redirect, render_template, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.wrappers import Response as AnyResponse

import whoosh_trigram as wt
from trigram_app import translations
from trigram_app.output import to_json
from trigram_app.web import addresses, annotations, editing, facets, names
from trigram_app.web.addresses import link_to, requested_id, searcher
from trigram_app.web.annotations import Annotator, Marks, Stretch
from trigram_index.base.errors import FormatError, LimitError, TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import StrPath
from trigram_index.engine.budget import query_budget
from trigram_index.fields import FIELDS, person_key
from trigram_index.translation.dictionary import coverage
from whoosh_trigram.codec.metadata import DATE
from whoosh_trigram.collection.originals import has_original, original
from whoosh_trigram.find.document_view import MOST_RELATIVES, Seek, relatives
from whoosh_trigram.find.hits import describe
from whoosh_trigram.query.view import view_of
from whoosh_trigram.reclassification.explanations import explain_move
from whoosh_trigram.settings import is_cross_language, settings_of

PAGE_SIZE, MOST_HITS = 10, 1000
SECONDS_PER_QUERY = 3.0
# Explaining takes over 30 bytes of memory for each character.
_EXPLAINED_CHARACTERS = 500_000
LOOPBACK_NAMES = "localhost", "127.0.0.1", "[::1]"
_HEADERS = {
    # Going back then shows a page as it is now, with its own query in the box.
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; "
        "img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, browsers would hide the Origin of our own forms too.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Translation(TypedDict):
    cross_language: bool | None
    without: list[tuple[str, str]]


class _Selection(_Translation):
    languages: list[str]
    categories: list[str]
    filters: dict[str, list[str]]


def create_app(
    folder: StrPath,
    hosts: Collection[str] = LOOPBACK_NAMES,
    *,
    edit: bool = False,
    originals: bool = False,
) -> Flask:
    """A WSGI application. It answers only to `hosts`, which prevents DNS rebinding.

    With `edit`, a browser on the same machine may correct categories. With `originals`, a
    document's own file can be downloaded.
    """
    app, allowed = Flask(__name__), {name.lower() for name in hosts}
    app.extensions["searchers"] = wt.LatestSearcher(folder)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.finalize = _encodable
    app.jinja_env.filters.update(number="{:,}".format, parameter=addresses.parameter)
    app.jinja_env.globals.update(
        addresses=addresses,
        facets=facets,
        names=names,
        translation=translations,
        link=addresses.link,
        link_to=link_to,
        direction=annotations.direction,
        annotated=_annotated,
        can_gloss=_can_gloss,
        most_relatives=MOST_RELATIVES,
        table_of_fields=FIELDS,
        person_key=person_key,
    )
    if edit:
        editing.add_editing(app, folder)
    for kind in HTTPException, OSError, TrigramError:
        app.register_error_handler(kind, _refuse)

    @app.before_request
    def check_host() -> None:
        name, colon, port = request.host.lower().rpartition(":")
        if (name if colon and port.isdecimal() else request.host.lower()) not in allowed:
            abort(400, "this is not one of the server's names; add it with --allow-host")

    @app.context_processor
    def what_the_index_can_do() -> dict[str, bool]:
        with suppress(OSError, TrigramError):  # The page that reports this is rendered too.
            setting = is_cross_language(searcher().schema)
            chosen = addresses.switch("cross_language")
            return {"by_default": setting, "translating": setting if chosen is None else chosen}
        return {}

    @app.after_request
    def protect(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.get("/")
    def search() -> str | AnyResponse:
        codes = addresses.language_filter()
        if codes != addresses.chosen_filters().get("language", []):
            return redirect(addresses.link(language=codes))
        page, sort, folds = _number("page", 1, 1, 10**8), _order(), addresses.switch("collapse")
        find = partial(_find, collapse=folds is not False)
        offset = (page - 1) * PAGE_SIZE
        results = find(limit=PAGE_SIZE, offset=offset, sort=sort, nested=True, **_selection())
        filtered_out = 0
        if not results["total"] and addresses.chosen_filters():
            filtered_out = find(limit=0, **_translation())["total"]
        # Whether the documents and their reader have more than one language among them.
        is_mixed = view_of(searcher()).languages - {UNDETERMINED, addresses.reader_language()}
        return render_template(
            "search.html",
            results=results,
            page=page,
            sort=sort,
            pages=-(-results["total"] // PAGE_SIZE),
            filtered_out=filtered_out,
            has_plain_words=translations.has_plain_words(searcher(), _query()),
            is_mixed=bool(is_mixed),
            sorts=_sorts(dated=bool(results["facets"].get("date"))),
            corrected=editing.just_corrected() if edit else None,
        )

    @app.get("/document")
    def document() -> str:
        name, part = requested_id(), _number("part", 1, 1, 10**8)
        show = partial(wt.show, searcher(), name, _query(), SECONDS_PER_QUERY)
        shown = show(part=part, seek=_seek(), **_translation())
        if shown is None:
            abort(404, "the index has no such document; it may have been moved or deleted")
        why = move = None
        with suppress(TrigramError):  # The text can be read even if the model can't be loaded.
            why = wt.explain(searcher(), shown["id"], most_characters=_EXPLAINED_CHARACTERS)
            gained = why["category_confidences"].keys() - why["first_confidences"].keys()
            if gained and not why["corrected"]:
                move = explain_move(searcher(), shown["id"])
        typed, into = translations.typed_words(shown), addresses.gloss_language()
        texts = [(text, annotations.joined(text, marks, typed)) for text, marks in shown["texts"]]
        starts = [(index, start) for index, (_, marks) in enumerate(texts) for start, _ in marks]
        language, pages = shown["language"], shown["first_pages"]
        parted = list(annotations.passages(texts, language, shown.get("type"), pages, typed, into))
        return render_template(
            "document.html",
            document=shown,
            why=why,
            relatives=relatives(searcher(), shown["id"]),
            has_original=originals and has_original(folder, searcher(), shown["id"]),
            move=move,
            written=partial(annotations.as_written, [shown["title"], *(text for text, _ in texts)]),
            passages=parted,
            languages={stretch.language for one in parted for stretch in one.stretches},
            matches=len(starts),
            hit=bisect_right(starts, shown["hit"]) if shown["hit"] else None,
        )

    @app.get("/original")
    def download() -> Response:
        if not originals:
            abort(403, "this server offers no originals; start it with --originals")
        name, data = original(folder, searcher(), requested_id())
        safe = "".join(filter(str.isprintable, name))
        response = send_file(BytesIO(data), "application/octet-stream", True, safe)
        response.headers["Content-Security-Policy"] = "default-src 'none'; sandbox"
        response.headers["Cache-Control"] = "no-store"
        return response

    @app.get("/export")
    def export() -> Response:
        text = "text" in request.args
        with query_budget(SECONDS_PER_QUERY):
            records = wt.export(searcher(), text=text, query=_query(), exact=False, **_selection())
        headers = {"Content-Disposition": "attachment; filename=documents.jsonl"}
        lines = (f"{to_json(record)}\n" for record in records)
        return Response(lines, mimetype="application/x-ndjson", headers=headers)

    @app.get("/corrected")
    def corrected() -> str:
        if not edit:
            abort(404, "corrections are listed only with --edit")
        view = view_of(searcher())
        listed = [describe(view, number) for number in view.corrections]
        return render_template("corrected.html", documents=listed)

    @app.get("/api/search")
    def search_as_json() -> Response:
        limit, offset = _number("limit", PAGE_SIZE, 0, MOST_HITS), _number("offset", 0, 0, 10**9)
        sort, gloss = request.args.get("sort") or "relevance", addresses.gloss_language()
        find = partial(_find, collapse=bool(addresses.switch("collapse")), **_selection())
        return _json(find(limit=limit, offset=offset, sort=sort, gloss=gloss))

    @app.get("/api/complete")
    def complete() -> Response:
        chosen = _selection()
        filters = chosen["filters"] | {"language": chosen["languages"]}
        found = wt.complete(searcher(), _query(), filters=filters, categories=chosen["categories"])
        return _json(found)

    return app


def _query() -> str:
    return request.args.get("q", "")


def _translation() -> _Translation:
    """How the query is translated, both for its hits and for the marks in a document."""
    return {"cross_language": addresses.switch("cross_language"), "without": addresses.left_out()}


def _can_gloss(languages: Iterable[str]) -> bool:
    return any(map(coverage, set(languages) - {addresses.reader_language()}))


def _annotated(text: str, marks: Marks, document: Mapping[str, Any]) -> list[Stretch]:
    """A document's title or snippet."""
    typed, into = translations.typed_words(document), addresses.gloss_language()
    return Annotator(text, marks, document["language"], typed, into).stretches()


def _selection() -> _Selection:
    """All besides the query that decides which documents are counted and exported."""
    filters = addresses.chosen_filters()
    languages, categories = filters.pop("language", []), filters.pop("category", [])
    if addresses.needs_all_categories():
        filters["category"], categories = [f"{name}/" for name in categories], []
    return {"languages": languages, "categories": categories, "filters": filters, **_translation()}


def _seek() -> Seek | None:
    """A document opens at its first match, unless the address names a part or another match."""
    seek = request.args.get("seek", None if "part" in request.args else "next")
    return next((one for one in get_args(Seek) if one == seek), None)


def _find(**options: Any) -> Mapping[str, Any]:
    return wt.find(searcher(), _query(), timelimit=SECONDS_PER_QUERY, **options)


def _order() -> str:
    """With no words there is no relevance, so the newest come first."""
    by_date = not _query().strip() and DATE in searcher().schema
    return request.args.get("sort") or ("newest" if by_date else "relevance")


def _sorts(dated: bool) -> list[str]:
    by_date = ["newest", "oldest"] if dated else []
    return ["relevance", *by_date, *(["unsure"] if settings_of(searcher().schema)["model"] else [])]


def _refuse(error: Exception) -> tuple[Response | str, int]:
    status, message = 400, str(error)
    if isinstance(error, HTTPException):
        status, message = error.code or 500, error.description or ""
    elif isinstance(error, FormatError | OSError | wt.NoIndexError):
        current_app.logger.error("%r", error)
        status, message = 503, "the index can't be read just now"
    if request.path.startswith("/api/"):
        return _json({"error": message}), status
    # A filter may be the cause, and a mistake in the query must not cost them.
    keep = isinstance(error, LimitError) and bool(_query())
    return render_template("error.html", message=message, status=status, keep=keep), status


def _json(value: object) -> Response:
    return Response(to_json(value), mimetype="application/json")


def _number(name: str, default: int, least: int, most: int) -> int:
    number = request.args.get(name, type=int) if name in request.args else default
    if number is None or not least <= number <= most:
        abort(400, f"{name} must be a whole number from {least} to {most:,}")
    return number


def _encodable(value: object) -> object:
    """A stored text may have half of a surrogate pair."""
    return value.encode(errors="replace").decode() if type(value) is str else value

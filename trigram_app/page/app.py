"""The page's routes. It has no script: every state is a URL, and Jinja escapes what it shows."""

from collections.abc import Collection
from typing import Any
from urllib.parse import urlencode

from flask import Flask, Response, abort, render_template, request
from werkzeug.exceptions import HTTPException

import whoosh_trigram as wt
from trigram_app.output import pieces, to_json
from trigram_index.base.errors import FormatError, TrigramError
from trigram_index.base.types import StrPath

PAGE_SIZE, MOST_HITS = 10, 1000
SECONDS_PER_QUERY = 3.0
LOOPBACK_NAMES = "localhost", "127.0.0.1", "[::1]"
_ORIGINS = {
    "supplied": "supplied",
    "rule": "rule",
    "model": "model",
    "neighbors": "neighbours",
    "corrected": "corrected",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def create_app(folder: StrPath, hosts: Collection[str] = LOOPBACK_NAMES) -> Flask:
    """A WSGI application. It answers only to `hosts`, which prevents DNS rebinding."""
    app, latest = Flask(__name__), wt.LatestSearcher(folder)
    app.jinja_env.globals.update(link=_link, pieces=pieces, origins=_ORIGINS)
    app.jinja_env.finalize = _encodable
    names = {name.lower() for name in hosts}

    def find(limit: int, offset: int) -> dict[str, Any]:
        chosen = ([*filter(None, request.args.getlist(one))] for one in ("language", "category"))
        text = request.args.get("q", "")
        return wt.find(
            latest.get(), text, next(chosen), next(chosen), limit, offset, SECONDS_PER_QUERY
        )

    @app.before_request
    def check_host() -> None:
        name, colon, port = request.host.lower().rpartition(":")
        if (name if colon and port.isdecimal() else request.host.lower()) not in names:
            abort(400, "this is not one of the server's names; add it with --allow-host")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.get("/")
    def search() -> str:
        page = _number("page", 1, 1, 10**8)
        results = find(PAGE_SIZE, (page - 1) * PAGE_SIZE)
        return render_template(
            "search.html", results=results, page=page, pages=-(-results["total"] // PAGE_SIZE)
        )

    @app.get("/document")
    def document() -> str:
        shown = wt.show(latest.get(), request.args.get("id", ""), request.args.get("q", ""))
        if shown is None:
            abort(404, "the index has no such document")
        return render_template("document.html", document=shown)

    @app.get("/api/search")
    def search_as_json() -> Response:
        return _json(
            find(_number("limit", PAGE_SIZE, 0, MOST_HITS), _number("offset", 0, 0, 10**9))
        )

    @app.errorhandler(HTTPException)
    @app.errorhandler(OSError)
    @app.errorhandler(TrigramError)
    def refuse(error: Exception) -> tuple[Response | str, int]:
        status, message = 400, str(error)
        if isinstance(error, HTTPException):
            status, message = error.code or 500, error.description or ""
        elif isinstance(error, FormatError | OSError | wt.NoIndexError):
            app.logger.error("%r", error)
            status, message = 503, "the index can't be read just now"
        if request.path.startswith("/api/"):
            return _json({"error": message}), status
        return render_template("error.html", message=message), status

    return app


def _json(value: object) -> Response:
    return Response(to_json(value), mimetype="application/json")


def _number(name: str, default: int, least: int, most: int) -> int:
    number = request.args.get(name, type=int) if name in request.args else default
    if number is None or not least <= number <= most:
        abort(400, f"{name} must be a whole number from {least} to {most:,}")
    return number


def _link(path: str = "./", **changes: object) -> str:
    """This search's address, with some of its parts changed."""
    state = {name: request.args.getlist(name) for name in ("q", "language", "category", "page")}
    kept = {name: value for name, value in {**state, **changes}.items() if value}
    return f"{path}?{urlencode(kept, doseq=True, errors='replace')}"


def _encodable(value: object) -> object:
    """A stored text may have half of a surrogate pair."""
    return value.encode(errors="replace").decode() if type(value) is str else value

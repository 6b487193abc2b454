"""Correcting categories from the page.

Any site can make a browser post a form to loopback. So a correction needs a token that only our
own pages hold, and is refused if the browser says that it comes from another origin.
"""

import ipaddress
import secrets
import threading

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.page.addresses import link
from trigram_index.base.types import StrPath
from whoosh_trigram.job.correcting import category_choices

MOST_FORM_BYTES = 16_384


def add_editing(app: Flask, folder: StrPath, latest: wt.LatestSearcher) -> None:
    token, writing = secrets.token_urlsafe(), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MOST_FORM_BYTES
    app.jinja_env.globals.update(token=token, choices=lambda: category_choices(latest.get()))

    @app.post("/label")
    def label() -> Response:
        _check_sender(token)
        identity, categories = request.args.get("id", ""), _categories()
        if wt.show(latest.get(), identity) is None:
            abort(404, "the index has no such document, so nothing was changed")
        try:
            with writing:
                wt.label(wt.open_dir(folder), {identity: categories}, timeout=options.LOCK_WAIT)
        except wt.LockedError:
            abort(409, "another program is writing to the index; try again when it has finished")
        except OSError as error:
            abort(503, f"the correction could not be saved: {error.strerror}")
        if request.args.get("back") == "document":
            return redirect(
                link("document", id=identity, part=request.args.get("part"), corrected=identity),
                303,
            )
        return redirect(link(corrected=identity), 303)


def _check_sender(token: str) -> None:
    if not is_loopback(request.remote_addr or ""):
        abort(403, "categories can be corrected only from the server's own machine")
    origin = f"{request.scheme}://{request.host}"
    if (
        request.headers.get("Origin", origin) != origin
        or request.headers.get("Sec-Fetch-Site", "same-origin") != "same-origin"
    ):
        abort(403, "the request came from another site, so nothing was changed")
    if not secrets.compare_digest(request.form.get("token", "").encode(), token.encode()):
        abort(403, "the form is out of date, so nothing was changed; load the page again")


def is_loopback(address: str) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback
    except ValueError:
        return False


def _categories() -> list[str] | None:
    """What the form asks for, as `wt.label` takes it."""
    if "clear" in request.form:
        return None
    if "none" in request.form:
        return []
    if not (categories := request.form.getlist("category")):
        abort(400, "the form names no category")
    return categories

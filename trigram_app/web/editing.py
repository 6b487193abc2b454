"""Correcting categories from the page.

Any site can make a browser post a form to loopback. So a correction needs a token that only our
own pages hold, and is refused if the browser says that it comes from another origin.
"""

import ipaddress
import re
import secrets
import threading
from typing import Any

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response
from whoosh.searching import Searcher

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.web.addresses import link, switch
from trigram_app.web.identities import add_identities, id_now
from trigram_index.base.types import StrPath
from whoosh_trigram.collection.corrections import category_choices, model_of, names_in
from whoosh_trigram.collection.identity import GoneError, identity_of
from whoosh_trigram.find.copies import copies_of
from whoosh_trigram.find.hits import document_number, ids_of
from whoosh_trigram.query.view import view_of

MOST_FORM_BYTES = 16_384


def add_editing(app: Flask, folder: StrPath, latest: wt.LatestSearcher) -> None:
    token, writing = secrets.token_urlsafe(), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MOST_FORM_BYTES
    app.jinja_env.globals.update(
        token=token,
        choices=lambda: category_choices(latest.get()),
        several_labels=lambda: (model := model_of(latest.get())) and model.several_labels,
    )

    @app.post("/label")
    def label() -> Response:
        _check_sender(token)
        name, identity = request.args.get("id", ""), request.args.get("identity", "")
        searcher, seen = latest.get(), {name: identity}
        if switch("collapse") is not False:  # A hit stands for all its copies.
            seen |= _copies(searcher, name, identity)
        change = dict.fromkeys(seen, _categories(searcher))
        try:
            with writing:
                wt.label(wt.open_dir(folder), change, timeout=options.LOCK_WAIT, identities=seen)
        except GoneError:
            abort(
                404,
                "that document has changed or gone since you saw it, so nothing was corrected",
            )
        except wt.LockedError:
            abort(409, "another program is writing to the index; try again when it has finished")
        except OSError as error:
            abort(503, f"the correction could not be saved: {error.strerror}")
        if request.args.get("back") == "document":
            part = request.args.get("part")
            address = link("document", id=name, identity=identity, part=part, corrected=name)
            return redirect(address, 303)
        place = re.fullmatch(r"hit-\d+", request.args.get("back", ""))
        return redirect(
            link(corrected=name, identity=identity) + (f"#{place[0]}" if place else ""), 303
        )


def _copies(searcher: Searcher, name: str, identity: str) -> dict[str, str]:
    """Their identities, by id."""
    view, now = view_of(searcher), id_now(searcher, name, identity)
    number = document_number(searcher, now) if now else None
    numbers = [] if number is None else copies_of(view, number)
    return dict(
        zip(ids_of(view, numbers), (identity_of(searcher, n) for n in numbers), strict=True)
    )


def just_corrected(searcher: Searcher) -> dict[str, Any] | None:
    """The document that the request says was corrected, wherever it now is."""
    name, identity = request.args.get("corrected"), request.args.get("identity", "")
    now = id_now(searcher, name, identity) if name else None
    if shown := wt.show(searcher, now) if now else None:
        add_identities(searcher, [shown])
    return shown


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


def _categories(searcher: Searcher) -> list[str] | None:
    """What the form asks for, as `wt.label` takes it."""
    if "clear" in request.form:
        return None
    if "none" in request.form:
        return []
    categories = request.form.getlist("category")
    if typed := request.form.get("typed", "").strip():
        categories += names_in(typed, category_choices(searcher))
    if not categories and "ticked" not in request.form:
        abort(400, "the form names no category")
    return categories

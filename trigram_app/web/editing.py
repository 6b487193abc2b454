"""Correcting categories from the page.

Any site can make a browser post a form to loopback. So a correction needs a token that only our
own pages hold, and is refused if the browser says that it comes from another origin.
"""

import ipaddress
import re
import secrets
import threading
from collections.abc import Mapping

from flask import Flask, abort, redirect, request
from werkzeug.wrappers import Response

import whoosh_trigram as wt
from trigram_app import options
from trigram_app.web.addresses import GONE, link, searcher, switch
from trigram_index.base.types import StrPath
from whoosh_trigram.collection.corrections import category_choices, model_of, names_in
from whoosh_trigram.collection.identity import GoneError, id_now, with_copies

MOST_FORM_BYTES = 16_384


def add_editing(app: Flask, folder: StrPath) -> None:
    token, writing = secrets.token_urlsafe(), threading.Lock()
    app.config["MAX_CONTENT_LENGTH"] = MOST_FORM_BYTES
    app.jinja_env.globals.update(
        token=token,
        choices=lambda: category_choices(searcher()),
        several_labels=lambda: (model := model_of(searcher())) and model.several_labels,
    )

    @app.post("/label")
    def label() -> Response:
        _check_sender(token)
        name, identity = request.args.get("id", ""), request.args.get("identity", "")
        seen = {name: identity}
        if switch("collapse") is not False:  # A hit stands for all its copies.
            seen = with_copies(searcher(), name, identity)
        change = dict.fromkeys(seen, _categories())
        try:
            with writing:
                wt.label(wt.open_dir(folder), change, timeout=options.LOCK_WAIT, identities=seen)
        except GoneError:
            abort(404, f"{GONE}, so nothing was corrected")
        except wt.LockedError:
            abort(409, "another program is writing to the index; try again when it has finished")
        except OSError as error:
            abort(503, f"the correction could not be saved: {error.strerror}")
        if (back := request.args.get("back", "")) == "document":
            part = request.args.get("part")
            address = link("document", id=name, identity=identity, part=part, corrected=name)
            return redirect(address, 303)
        place = f"#{back}" if re.fullmatch(r"hit-\d+", back) else ""
        return redirect(link(corrected=name, identity=identity) + place, 303)


def just_corrected() -> Mapping[str, object] | None:
    """The document that the request says was corrected, wherever it now is."""
    name, identity = request.args.get("corrected"), request.args.get("identity", "")
    now = id_now(searcher(), name, identity) if name else None
    return wt.show(searcher(), now) if now else None


def _check_sender(token: str) -> None:
    if not is_loopback(request.remote_addr or ""):
        abort(403, "categories can be corrected only from the server's own machine")
    origin = f"{request.scheme}://{request.host}"
    site = request.headers.get("Sec-Fetch-Site", "same-origin")
    if request.headers.get("Origin", origin) != origin or site != "same-origin":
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
    categories = request.form.getlist("category")
    if typed := request.form.get("typed", "").strip():
        categories += names_in(typed, category_choices(searcher()))
    if not categories and "ticked" not in request.form:
        abort(400, "the form names no category")
    return categories

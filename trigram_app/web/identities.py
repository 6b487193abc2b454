"""An id such as ``box.mbox#3`` shifts, so each link and form also says which document it was."""

from collections.abc import Iterable, Mapping
from typing import Any

from flask import abort, request
from whoosh.searching import Searcher

from trigram_app.web.addresses import link
from whoosh_trigram.collection.documents import MAIL, SOURCE
from whoosh_trigram.collection.identity import GoneError, identity_of, locate
from whoosh_trigram.find.hits import document_number, ids_of
from whoosh_trigram.query.view import view_of


def add_identities(searcher: Searcher, documents: Iterable[dict[str, Any]]) -> None:
    """Gives documents what `link_to` needs."""
    for document in documents:
        number = document_number(searcher, document["id"])
        document["identity"] = "" if number is None else identity_of(searcher, number)


def link_to(document: Mapping[str, Any], route: str = "document", **changes: object) -> str:
    return link(route, id=document["id"], identity=document["identity"], **changes)


def id_now(searcher: Searcher, name: str, identity: str) -> str | None:
    try:
        number = locate(searcher, name, identity)
    except GoneError:
        return None
    return ids_of(view_of(searcher), [number])[0]


def requested_id(searcher: Searcher) -> str:
    """The id that the document in the request's address has now."""
    name, identity = request.args.get("id", ""), request.args.get("identity")
    if not identity or _is_known_by_path(searcher, name):
        return name
    if (now := id_now(searcher, name, identity)) is None:
        abort(404, "that document has changed or gone since you saw it")
    return now


def _is_known_by_path(searcher: Searcher, name: str) -> bool:
    """A whole file is still the same document after an edit, unless it is a message."""
    view, number = view_of(searcher), document_number(searcher, name)
    return (
        number is not None and view.stored(SOURCE, number) == name and not view.stored(MAIL, number)
    )

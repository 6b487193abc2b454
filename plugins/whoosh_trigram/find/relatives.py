"""The documents that one leads to: its message, attachments, thread, copies and neighbours."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from whoosh import query, searching

from trigram_index.engine.matches import Matches
from whoosh_trigram.codec.metadata import DIGEST, PREFIX, TYPE
from whoosh_trigram.find.copies import copies_of
from whoosh_trigram.find.hits import describe, document_number, first_matches, text_fields
from whoosh_trigram.query.view import View, view_of

MOST_RELATIVES, _NEIGHBORS, _KEY_TERMS, _SAMPLED_CHARACTERS = 50, 5, 12, 20_000
_THREAD_FIELDS = PREFIX + "thread", PREFIX + "message_id"


def relatives(searcher: searching.Searcher, identity: str) -> dict[str, list[dict[str, Any]]]:
    """By relation, up to 51, so that a caller who shows 50 knows of more. None is listed twice."""
    if (number := document_number(searcher, identity)) is None:
        return {}
    view, stored = view_of(searcher), searcher.stored_fields(number)
    found: dict[str, Iterable[int]] = {"copies": copies_of(view, number)}
    if DIGEST in view.schema:
        cuts = (identity[:at] for at in range(len(identity) - 1, 0, -1) if identity[at] == "#")
        outer = (document_number(searcher, one) for one in cuts)
        mail = (one for one in outer if one is not None and view.stored(TYPE, one) == "eml")
        found["message"] = islice(mail, 1)
        if stored.get(TYPE) == "eml":
            found["attachments"] = searcher.docs_for_query(query.Prefix("id", f"{identity}#"))
        found["thread"] = _thread(view, number)
    for field in text_fields(searcher.schema, stored)[:1]:
        found["neighbors"] = _similar(searcher, field, stored[field])
    seen, listed = {number}, {}
    for relation, numbers in found.items():
        most = _NEIGHBORS if relation == "neighbors" else MOST_RELATIVES + 1
        if new := list(islice((one for one in numbers if one not in seen), most)):
            seen.update(new)
            listed[relation] = [describe(view, one) for one in new]
    return listed


def _thread(view: View, number: int) -> list[int]:
    """The messages that chains of replies join to this one, by breadth-first search.

    A message names only its own id and its earliest known ancestor's, which may be just its parent.
    """
    members, newest = {number}, [number]
    while newest and len(members) <= MOST_RELATIVES + 1:
        ids = {str(id) for n in newest for name in _THREAD_FIELDS if (id := view.stored(name, n))}
        if not ids:
            break
        replies, parents = (view.labelled(name, ids) for name in _THREAD_FIELDS)
        linked = np.flatnonzero((replies | parents) & view.snapshot.live).tolist()
        newest = [n for n in linked if n not in members]
        members.update(newest)
    numbers = np.array(sorted(members), np.int32)
    return list(first_matches(view, Matches.constant(numbers), "oldest", len(numbers))[0].tolist())


def _similar(searcher: searching.Searcher, field: str, text: str) -> list[int]:
    """Those that best match a text's key terms."""
    terms = searcher.key_terms_from_text(field, text[:_SAMPLED_CHARACTERS], numterms=_KEY_TERMS)
    q = query.Or([query.Term(field, word, weight) for word, weight in terms])
    return [number for number, _ in searcher.search(q, limit=2 * MOST_RELATIVES).items()]

"""Tags as field values. The `tag_origin` field says where each came from, in terms such as::

    supplied:visa    model:visa    neighbors:culture    rule:urgent    language:supplied

``model:`` is the first stage's choice, and stays when ``neighbors:`` overrules it.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from trigram_index.base.document import Tags
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN

SUPPLIED_LANGUAGE = "language:supplied"


def tag_labels(tags: Tags, language_supplied: bool) -> dict[str, tuple[str, ...]]:
    terms = [f"supplied:{name}" for name in tags.supplied]
    terms += [
        f"{kind}:{name}"
        for kind, name in (("model", tags.model), ("neighbors", tags.neighbors))
        if name
    ]
    terms += [f"rule:{name}" for name in tags.rules]
    terms += [SUPPLIED_LANGUAGE] * language_supplied
    return {LANGUAGE: (tags.language,), CATEGORY: tuple(tags.categories), ORIGIN: tuple(terms)}


def tags_from(language: str, terms: Iterable[str]) -> Tags:
    """The index doesn't keep a language's confidence, so that is NaN."""
    names: dict[str, list[str]] = {kind: [] for kind in ("supplied", "model", "rule", "neighbors")}
    for term in terms:
        kind, _, name = term.partition(":")
        names.get(kind, []).append(name)
    model, neighbors = (next(iter(names[kind]), None) for kind in ("model", "neighbors"))
    return Tags(language, float("nan"), names["supplied"], model, names["rule"], neighbors)


def tags_of(stored: Mapping[str, Any]) -> Tags:
    """The tags of a hit, or of a document's stored fields. See `Tags.origins`."""
    return tags_from(stored[LANGUAGE], stored[ORIGIN])


def supplied_values(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A stored document as it was given to the writer, without the tags that were found."""
    if ORIGIN not in stored:
        return dict(stored)
    values = {name: value for name, value in stored.items() if name != ORIGIN}
    values[LANGUAGE] = stored[LANGUAGE] if SUPPLIED_LANGUAGE in stored[ORIGIN] else None
    values[CATEGORY] = tags_of(stored).supplied
    return values

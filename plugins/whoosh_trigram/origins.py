"""Tags as field values. The `tag_origin` field says where each came from, in terms such as::

    supplied:visa    model:visa    neighbors:culture    rule:urgent    language:supplied
    corrected:visa   corrected:    first_language:af

``model:`` is the first stage's choice, and stays when ``neighbors:`` overrules it. All terms stay
under a user's correction, so that it can be taken back. A bare ``corrected:`` means no category.
``first_language:`` is what a document had before reclassification corrected its language.

Where the language's field has another name, such as ``lang``, each document also has the term
``language_field:lang``, so that its stored values can be read without the schema.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from trigram_index.base.document import Tags
from whoosh_trigram.schema import CATEGORY, CONFIDENCE, CONFIDENCES, LANGUAGE, ORIGIN, TagFields

SUPPLIED_LANGUAGE = "language:supplied"
FIRST_LANGUAGE = "first_language:"
CORRECTION = "corrected:"
_LANGUAGE_FIELD = "language_field:"
_KINDS = "supplied", "model", "rule", "neighbors", "corrected"


def tag_labels(tags: Tags, language_supplied: bool) -> dict[str, tuple[str, ...]]:
    terms = [f"supplied:{name}" for name in tags.supplied]
    terms += [
        f"{kind}:{name}"
        for kind, name in (("model", tags.model), ("neighbors", tags.neighbors))
        if name
    ]
    terms += [f"rule:{name}" for name in tags.rules]
    if tags.corrected is not None:
        terms += [CORRECTION + name for name in tags.corrected or [""]]
    terms += [SUPPLIED_LANGUAGE] * language_supplied
    return {LANGUAGE: (tags.language,), CATEGORY: tuple(tags.categories), ORIGIN: tuple(terms)}


def changed_labels(tags: Tags, old_terms: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """`tag_labels`, keeping what a document's terms say of where its language came from."""
    labels = tag_labels(tags, SUPPLIED_LANGUAGE in old_terms)
    labels[ORIGIN] += tuple(term for term in old_terms if term.startswith(FIRST_LANGUAGE))
    return labels


def in_fields(
    labels: Mapping[str, tuple[str, ...]], names: TagFields
) -> dict[str, tuple[str, ...]]:
    """`tag_labels`, as an index with some names for its fields holds them."""
    terms = [term for term in labels[ORIGIN] if not term.startswith(_LANGUAGE_FIELD)]
    if names.language != LANGUAGE:
        terms.append(_LANGUAGE_FIELD + names.language)
    return {names.language: labels[LANGUAGE], names.category: labels[CATEGORY], ORIGIN: (*terms,)}


def _language_of(stored: Mapping[str, Any]) -> str:
    named = (term for term in stored[ORIGIN] if term.startswith(_LANGUAGE_FIELD))
    return str(stored[next(named, LANGUAGE).removeprefix(_LANGUAGE_FIELD)])


def tags_from(language: str, terms: Iterable[str]) -> Tags:
    """The index doesn't keep a language's confidence, so that is NaN."""
    names: dict[str, list[str]] = {kind: [] for kind in _KINDS}
    for term in terms:
        kind, _, name = term.partition(":")
        names.get(kind, []).append(name)
    model, neighbors = (next(iter(names[kind]), None) for kind in ("model", "neighbors"))
    tags = Tags(language, float("nan"), names["supplied"], model, names["rule"], neighbors)
    if names["corrected"]:
        return tags._replace(corrected=list(filter(None, names["corrected"])))
    return tags


def with_correction(
    labels: Mapping[str, Sequence[str]], corrected: Sequence[str] | None
) -> dict[str, tuple[str, ...]]:
    """`tag_labels` with another correction, or with none."""
    tags = tags_from(labels[LANGUAGE][0], labels[ORIGIN])._replace(corrected=corrected)
    return changed_labels(tags, labels[ORIGIN])


def with_rules(
    labels: Mapping[str, Sequence[str]], rules: Sequence[str]
) -> dict[str, tuple[str, ...]]:
    """`tag_labels` with other rules holding."""
    tags = tags_from(labels[LANGUAGE][0], labels[ORIGIN])._replace(rules=rules)
    return changed_labels(tags, labels[ORIGIN])


def is_guessed(tags: Tags) -> bool:
    """Whether a document's category is left to the model and to reclassification."""
    return tags.corrected is None and not tags.supplied


def kept_tags(stored: Mapping[str, Any]) -> dict[str, Any]:
    """The tag fields of a stored document, without its correction."""
    labels = with_correction({LANGUAGE: [_language_of(stored)], ORIGIN: stored[ORIGIN]}, None)
    return labels | {name: stored[name] for name in _confidence_fields(stored)}


def _confidence_fields(stored: Mapping[str, Any]) -> list[str]:
    return [name for name in CONFIDENCES if isinstance(stored.get(name), float)]


def tags_of(stored: Mapping[str, Any]) -> Tags:
    """The tags of a hit, or of a document's stored fields. See `Tags.origins`."""
    tags = tags_from(_language_of(stored), stored[ORIGIN])
    return tags._replace(category_confidence=confidence_of(stored))


def confidence_of(stored: Mapping[str, Any]) -> float | None:
    """`Tags.category_confidence`, of a document's stored fields."""
    confidence = stored.get(CONFIDENCE)
    return confidence if isinstance(confidence, float) and _summary(*stored[ORIGIN])[1] else None


def origins_of(stored: Mapping[str, Any]) -> dict[str, str]:
    """`Tags.origins`, of a document's stored fields."""
    return _summary(*stored[ORIGIN])[0].copy()


@lru_cache(maxsize=1024)
def _summary(*terms: str) -> tuple[dict[str, str], bool]:
    """The origins, and whether the category is one that has a confidence."""
    tags = tags_from("", terms)
    return tags.origins, is_guessed(tags) and bool(tags.model or tags.neighbors)


def supplied_values(stored: Mapping[str, Any], names: TagFields) -> dict[str, Any]:
    """A stored document as it was given to the writer, without the tags that were found."""
    if ORIGIN not in stored:
        return dict(stored)
    values = {name: value for name, value in stored.items() if name != ORIGIN}
    values[names.language] = _language_of(stored) if SUPPLIED_LANGUAGE in stored[ORIGIN] else None
    values[names.category] = tags_of(stored).supplied
    return values

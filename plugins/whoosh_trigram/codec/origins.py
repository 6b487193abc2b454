"""Tags as field values. The `tag_origin` field says where each came from, in terms such as::

    supplied:visa    model:visa    neighbors:culture    rule:urgent    language:supplied
    corrected:visa   corrected:    first_language:af

``model:`` is the first stage's choice, and stays when ``neighbors:`` overrules it. All terms stay
under a user's correction, so that it can be taken back. A bare ``neighbors:`` or ``corrected:``
means no category.
``first_language:`` is what a document had before reclassification corrected its language.

A stage's labels are listed best first. The best one's confidence is in a numeric column, and each
other's in a term such as ``model_confidence:bill=0.71``. Where the second stage confirms several
labels, it lists them as ``kept:``, so that ``neighbors:`` always means a move.

Where the language's field has another name, such as ``lang``, each document also has the term
``language_field:lang``, so that its stored values can be read without the schema.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from trigram_index.base.document import Tags
from trigram_index.base.types import Bools
from trigram_index.engine.labels import LabelColumn
from whoosh_trigram.schema import CATEGORY, CONFIDENCE, CONFIDENCES, LANGUAGE, ORIGIN, TagFields

SUPPLIED_LANGUAGE = "language:supplied"
FIRST_LANGUAGE = "first_language:"
CORRECTION = "corrected:"
_LANGUAGE_FIELD = "language_field:"

TagLabels = dict[str, tuple[str, ...]]  # the values of the three fields of tags
Stored = Mapping[str, Any]  # a document's stored fields


class Move(NamedTuple):
    """The second stage's labels, as in `Tags`. With the defaults, the first stage's stand."""

    neighbors: str | None = None
    others: tuple[tuple[str, float], ...] = ()

    @classmethod
    def held_by(cls, tags: Tags) -> "Move":
        return cls(tags.neighbors, tuple(tags.neighbors_others.items()))

    def applied_to(self, tags: Tags) -> Tags:
        return tags._replace(neighbors=self.neighbors, neighbors_others=dict(self.others))

    def relabels(self, tags: Tags) -> bool:
        """Whether it changes the labels, and not only their order or confidences."""
        return self.applied_to(tags).category_confidences.keys() != tags.category_confidences.keys()


def tag_labels(tags: Tags, language_supplied: bool) -> TagLabels:
    terms = [f"supplied:{name}" for name in tags.supplied]
    if tags.model:
        terms += _stage_terms("model", tags.model, tags.model_others)
    if tags.neighbors is not None:
        is_kept = {tags.neighbors, *tags.neighbors_others} == {tags.model, *tags.model_others}
        kind = "kept" if is_kept else "neighbors"
        terms += _stage_terms(kind, tags.neighbors, tags.neighbors_others)
    terms += [f"rule:{name}" for name in tags.rules]
    if tags.corrected is not None:
        terms += [CORRECTION + name for name in tags.corrected or [""]]
    if language_supplied:
        terms.append(SUPPLIED_LANGUAGE)
    return {LANGUAGE: (tags.language,), CATEGORY: tuple(tags.categories), ORIGIN: tuple(terms)}


def _stage_terms(kind: str, best: str, others: Mapping[str, float]) -> list[str]:
    terms = [f"{kind}:{name}" for name in (best, *others)]
    return terms + [f"{kind}_confidence:{name}={value:.2f}" for name, value in others.items()]


def _stage_from(names: Mapping[str, list[str]], kind: str) -> tuple[str | None, dict[str, float]]:
    """The inverse of `_stage_terms`, given each kind's terms without their prefix."""
    others = (term.rpartition("=") for term in names[f"{kind}_confidence"])
    return next(iter(names[kind]), None), {name: float(value) for name, _, value in others}


def changed_labels(tags: Tags, old_terms: Sequence[str]) -> TagLabels:
    """`tag_labels`, keeping what a document's terms say of where its language came from."""
    labels = tag_labels(tags, SUPPLIED_LANGUAGE in old_terms)
    labels[ORIGIN] += tuple(term for term in old_terms if term.startswith(FIRST_LANGUAGE))
    return labels


def in_fields(labels: TagLabels, names: TagFields) -> TagLabels:
    """`tag_labels`, as an index with some names for its fields holds them."""
    terms = [term for term in labels[ORIGIN] if not term.startswith(_LANGUAGE_FIELD)]
    if names.language != LANGUAGE:
        terms.append(_LANGUAGE_FIELD + names.language)
    return {names.language: labels[LANGUAGE], names.category: labels[CATEGORY], ORIGIN: (*terms,)}


def _language_of(stored: Stored) -> str:
    named = (term for term in stored[ORIGIN] if term.startswith(_LANGUAGE_FIELD))
    return str(stored[next(named, LANGUAGE).removeprefix(_LANGUAGE_FIELD)])


def tags_from(language: str, terms: Iterable[str]) -> Tags:
    """The index doesn't keep a language's confidence, so that is NaN."""
    names = defaultdict[str, list[str]](list)
    for term in terms:
        kind, _, name = term.partition(":")
        names[kind].append(name)
    model, others = _stage_from(names, "model")
    neighbors, later_others = _stage_from(names, "kept" if names["kept"] else "neighbors")
    corrected = list(filter(None, names["corrected"])) if names["corrected"] else None
    first = language, float("nan"), names["supplied"], model, names["rule"], neighbors
    return Tags(*first, corrected=corrected, model_others=others, neighbors_others=later_others)


def relabelled(labels: Mapping[str, Sequence[str]], **changes: Any) -> TagLabels:
    """`tag_labels`, with other values for some fields of the `Tags`."""
    tags = tags_from(labels[LANGUAGE][0], labels[ORIGIN])._replace(**changes)
    return changed_labels(tags, labels[ORIGIN])


def is_guessed(tags: Tags) -> bool:
    """Whether a document's category is left to the model and to reclassification."""
    return tags.corrected is None and not tags.supplied


def guessed_and_answered(origins: LabelColumn) -> tuple[Bools, Bools]:
    """For each document: `is_guessed`, and whether the two stages leave it any category."""

    def having(*prefixes: str) -> Bools:
        return origins.having([term for term in origins.names if term.startswith(prefixes)])

    answered = having("model:", "neighbors:") & ~origins.having(["neighbors:"])
    return ~having("supplied:", CORRECTION)[origins.codes], answered[origins.codes]


def kept_tags(stored: Stored) -> dict[str, Any]:
    """The tag fields of a stored document, without its correction."""
    labels = relabelled({LANGUAGE: [_language_of(stored)], ORIGIN: stored[ORIGIN]}, corrected=None)
    return labels | {n: stored[n] for n in CONFIDENCES if isinstance(stored.get(n), float)}


def tags_of(stored: Stored) -> Tags:
    """The tags of a hit, or of a document's stored fields. See `Tags.origins`."""
    confidence = confidence_from(stored[ORIGIN], stored.get(CONFIDENCE))
    return tags_from(_language_of(stored), stored[ORIGIN])._replace(category_confidence=confidence)


def confidence_from(terms: Sequence[str], saved: object) -> float | None:
    """`Tags.category_confidence`, from a document's terms and its saved number."""
    return saved if isinstance(saved, float) and _summary(*terms)[1] else None


def origins_from(terms: Sequence[str]) -> dict[str, str]:
    return _summary(*terms)[0].copy()


def several_confidences(terms: Sequence[str], best: float | None) -> dict[str, float | None]:
    """`Tags.category_confidences` if a document has several such labels, or else nothing."""
    if _summary(*terms)[1] < 2:
        return {}
    return tags_from("", terms)._replace(category_confidence=best).category_confidences


@lru_cache(maxsize=1024)
def _summary(*terms: str) -> tuple[dict[str, str], int]:
    """The origins, and how many of the categories have a confidence."""
    tags = tags_from("", terms)
    return tags.origins, len(tags.category_confidences) if is_guessed(tags) else 0


def supplied_values(stored: Stored, names: TagFields) -> dict[str, Any]:
    """A stored document as it was given to the writer, without the tags that were found."""
    if ORIGIN not in stored:
        return dict(stored)
    values = {name: value for name, value in stored.items() if name != ORIGIN}
    values[names.language] = _language_of(stored) if SUPPLIED_LANGUAGE in stored[ORIGIN] else None
    values[names.category] = tags_of(stored).supplied
    return values

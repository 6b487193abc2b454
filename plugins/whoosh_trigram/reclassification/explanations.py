"""Why a document has its categories, from the index alone."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from whoosh.searching import Searcher

from trigram_index.base.document import Tags
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Bools, Int64s
from trigram_index.classifiers.classifier import SHARED_WORDS, Classifier
from trigram_index.engine.lexicon import Lexicon
from trigram_index.reclassification.report import Decision, Report
from trigram_index.reclassification.second_stage import Job, SelfTraining
from trigram_index.tagging.tagger import Tagger
from trigram_index.text.alphabet import unspaced_words
from whoosh_trigram.codec.metadata import document_from
from whoosh_trigram.codec.origins import Move, guessed_and_answered, is_guessed, tags_of
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.find.hits import describe, document_number, ids_of, number_at_path
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.reclassification.bags import read_documents, read_groups, read_tags
from whoosh_trigram.schema import CONFIDENCE, FIRST_CONFIDENCE, ORIGIN
from whoosh_trigram.settings import Recipe

# Of the documents that were left to the model, and again of those that were given a category.
MOST_DOCUMENTS, _MOST_WORDS = 3_000, 1_000_000


def _replay(view: View, model: Classifier, number: int) -> tuple[Decision | None, bool]:
    """Reclassify a document's language again, and say whether that was from only a sample.

    The index keeps no reasons, so none can go stale, or outlive a document that it names.
    """
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    language, live = languages.of_document(number)[0], view.snapshot.live
    alike = np.array([language in names for names in languages.lists()])[languages.codes]
    guessed = guessed_and_answered(origins)[0]
    kinds = live & alike & guessed, live & ~guessed
    numbers = np.union1d(np.concatenate([_sample(view, one) for one in kinds]), [number])
    is_sample = len(numbers) < sum(map(np.count_nonzero, kinds))
    reports = {} if is_sample else view.cached(_reports, ORIGIN)
    if language not in reports:
        groups = read_groups(view, read_tags(view, numbers), model)
        job = Job(model, SelfTraining())
        reports[language] = job.run(groups, Report("learn"), [language], validate=False)
    return reports[language].decisions.get(number), bool(is_sample)


def _reports(view: View, field: str) -> dict[str, Report]:
    return {}


def _sample(view: View, among: Bools) -> Int64s:
    drawn = np.random.default_rng(0).permutation(np.flatnonzero(among))[:MOST_DOCUMENTS]
    lengths = [view.snapshot.numbers(name + LENGTH, 0)[drawn] for name in view.tagged_fields]
    return drawn[: np.sum(lengths, axis=0).cumsum().searchsorted(_MOST_WORDS, "right")]


def explain(
    searcher: Searcher, identity: str, *, most_characters: int | None = None
) -> dict[str, Any]:
    """Why a document has its categories, as plain data. A file's id may be a relative path.

    Beside what `export` gives, it has the `origins`; the model's `first` answer, with its
    `first_confidence`; the `category` that it has now, and the `words` that weigh most for that
    in the model; `first_words`, if reclassification moved it; and the `rules` that held,
    each with its tests if the text is stored. With `most_characters`, the words and tests come
    from only that much of a stored text's start, which bounds the cost; `shortened` says if so.
    `bridged` is false if the model knows only the words that this language shares with its own.

    Those keys tell of each stage's best label. `first_confidences` and `category_confidences` have
    all of a stage's labels, and `words_by_category` has the words for each.
    """
    return _explanation(searcher, number_of(searcher, identity), None, most_characters)


def explain_move(searcher: Searcher, identity: str) -> dict[str, Any]:
    """For a document that reclassification moved: the job's `words` for its category, and its
    `neighbors`. They are worked out again; `sampled` says if that was from part of the index.
    """
    view, number = view_of(searcher), number_of(searcher, identity)
    model, tags = _tagger(view).model, tags_of(searcher.stored_fields(number))
    decision, sampled, words, neighbors = None, False, [], []
    if model is not None and tags.neighbors is not None:
        decision, sampled = _replay(view, model, number)
    if decision is not None:
        if {decision.category, *decision.others} == tags.category_confidences.keys():
            words = [word for reason in decision.reasons for word in reason["words"]]
        for other in decision.neighbors[decision.neighbors >= 0].tolist():
            categories = tags_of(searcher.stored_fields(other))._replace(rules=()).categories
            neighbors.append({**describe(view, other), "categories": categories})
    return {"words": words, "neighbors": neighbors, "sampled": sampled}


def _tagger(view: View) -> Tagger:
    return Recipe.of(view.reader.leaf_readers()[0][0].storage(), view.schema).tagger()


def outcome_of(decision: Decision) -> tuple[Move, float | None]:
    """What the index keeps of a decision. The confidence is None where the first stage's stands."""
    confidence = None if decision.category is None else decision.confidence
    if not decision.moved and (confidence is None or not decision.others):
        return Move(), confidence
    others = tuple((name, round(float(value), 2)) for name, value in decision.others.items())
    return Move(decision.category or "", others), math.nan if confidence is None else confidence


def explain_decision(searcher: Searcher, report: Report, number: int) -> dict[str, object]:
    """`explain` for a decision just made, with its `reasons` and the `neighbors`."""

    def described(other: int) -> dict[str, object]:
        tags = tags_of(searcher.stored_fields(other))
        if decided := report.decisions.get(other):
            tags = outcome_of(decided)[0].applied_to(tags)
        stages: list[Iterable[str]] = [_first_stage(tags, None), tags.category_confidences]
        if not is_guessed(tags):
            stages = [tags.corrected or tags.supplied] * 2
        first, category = (", ".join(names) or None for names in stages)
        return {"id": ids_of(view, [other])[0], "first": first, "category": category}

    view, decision = view_of(searcher), report.decisions.get(number)
    reasons, neighbors = [], []
    if decision is not None:
        for reason in decision.reasons:
            reasons.append({**reason, "documents": ids_of(view, reason["documents"])})
        pairs = zip(decision.neighbors.tolist(), decision.similarities.tolist(), strict=True)
        neighbors = [{**described(n), "similarity": s} for n, s in pairs if n >= 0]
    return {**_explanation(searcher, number, decision), "reasons": reasons, "neighbors": neighbors}


def _explanation(
    searcher: Searcher, number: int, decision: Decision | None, most_characters: int | None = None
) -> dict[str, object]:
    view, stored = view_of(searcher), searcher.stored_fields(number)
    tags, tagger = tags_of(stored), _tagger(view)
    first_confidence = _known(view.numbers(FIRST_CONFIDENCE).item(number))
    if decision is not None:
        move, confidence = outcome_of(decision)
        confidence = first_confidence if confidence is None else _known(confidence)
        tags = move.applied_to(tags)._replace(category_confidence=confidence)
    first, now = _first_stage(tags, first_confidence), tags.category_confidences
    text, category = _text(view, stored, number), next(iter(now), None)
    shortened = most_characters is not None and _stores_text(view) and len(text) > most_characters
    text = text[:most_characters] if shortened else text

    def words(name: str) -> list[dict[str, object]]:
        if tagger.model is None or name not in tagger.model.categories:
            return []
        weights = tagger.model.weighty_words(text, tags.language, name)
        return [{"word": word, "weight": float(weight)} for word, weight in weights]

    weighty: dict[str | None, object] = {name: words(name) for name in first | now}
    # Only a stored text has its words in order, which a rule's tests need.
    tests = {}
    if tagger.rules is not None and _stores_text(view):
        held = tags._replace(rules=[name for name in tags.rules if name in tagger.rules.names])
        tests = tagger.explain(document_from(stored, text), held)
    return {
        **describe(view, number),
        "categories": tags.categories,
        CONFIDENCE: tags.category_confidence,
        "origins": tags.origins,
        "corrected": tags.corrected is not None,
        "corrections": list(tags.corrected or ()),
        "first": tags.model,
        "first_confidence": first_confidence,
        "bridged": tagger.model is None or tagger.model.bridge(tags.language) != SHARED_WORDS,
        "category": category,
        "words": weighty.get(category, []),
        "first_words": weighty.get(tags.model, []) if tags.model != category else [],
        "first_confidences": first,
        "category_confidences": now,
        "words_by_category": weighty,
        "rules": {name: [test._asdict() for test in tests.get(name, ())] for name in tags.rules},
        **({"shortened": True} if shortened else {}),
    }


def _first_stage(tags: Tags, confidence: float | None) -> dict[str, float | None]:
    return tags._replace(neighbors=None, category_confidence=confidence).category_confidences


def _known(confidence: float) -> float | None:
    return None if math.isnan(confidence) else confidence


def number_of(searcher: Searcher, identity: str) -> int:
    for locate in document_number, number_at_path:
        if (number := locate(searcher, identity)) is not None:
            return number
    raise TrigramError(f"the index has no document with the id {identity!r}")


def _stores_text(view: View) -> bool:
    return all(view.schema[name].stored for name in view.tagged_fields)


def _text(view: View, stored: Mapping[str, object], number: int) -> str:
    """The stored text or, where some isn't stored, the words that the postings have."""
    if _stores_text(view):
        return "\n".join(str(stored.get(name) or "") for name in view.tagged_fields)
    (documents,) = read_documents(view, 0, Lexicon.read, np.array([number]), "")
    numbers, positions, _, spelt, _ = documents.words
    joined = unspaced_words(spelt)[numbers] & (np.diff(positions, prepend=-2) == 1)
    gaps = np.where(joined, "", " ").tolist()
    return "".join(gap + spelt[n] for gap, n in zip(gaps, numbers, strict=True))

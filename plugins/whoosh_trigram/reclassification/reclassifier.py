"""Reclassify an index: correct its unsure languages, and then the model's categories."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace

import numpy as np

from trigram_index.base.document import Tags
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.parallel import executor_for
from trigram_index.reclassification.report import Report
from trigram_index.reclassification.second_stage import Job
from trigram_index.tagging.second_stage import make_second_stage
from whoosh_trigram.codec.origins import Move, guessed_and_answered, is_guessed
from whoosh_trigram.codec.stored import part_of, to_codes
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.reclassification.bags import read_groups, read_tags
from whoosh_trigram.reclassification.explanations import explain_decision, number_of, outcome_of
from whoosh_trigram.reclassification.languages import IndexReport, change_languages
from whoosh_trigram.reclassification.moves import set_categories
from whoosh_trigram.schema import (
    CONFIDENCE,
    FIRST_CONFIDENCE,
    ORIGIN,
    keeps_confidence,
    tag_fields,
)
from whoosh_trigram.settings.recipe import KEEP, Keep, Recipe, settings_of

# Finding a document's neighbours takes as long as indexing this many bytes.
_WORK_PER_DOCUMENT = 400


def reclassify(
    ix: TaggedIndex,
    method: str = "learn",
    *,
    k: int | None = None,
    max_iterations: int = 10,
    languages: Iterable[str] | None = None,
    min_category_confidence: float | Keep | None = KEEP,
    dry_run: bool = False,
    undo: bool = False,
    explain: Iterable[str] = (),
    jobs: int | None = 1,
    executor: Executor | None = None,
    timeout: float = 0.0,
    progress: Callable[[int, int], None] | None = None,
) -> IndexReport:
    """Correct the unsure languages from the collection and then, with a model, the categories.

    The second stage runs in each language that the model was not trained in, or in `languages`.
    It starts from the first stage's answers, so a second run changes nothing; `undo` restores
    them. It holds the write lock throughout, and makes one commit, or none if nothing changes.
    Corrections guide it and never move; it also runs in any language that has some.
    `min_category_confidence` is the index's unless it is given. The report says why the documents
    whose ids are in `explain` moved. `progress` is called with the documents done and their total.
    """
    if not isinstance(ix, TaggedIndex):
        raise TrigramError("open the index with whoosh_trigram.open_dir")
    stage = make_second_stage(method, k, max_iterations)
    chosen = None if languages is None else language_codes(languages)
    writer = None if dry_run else ix.writer(timeout=timeout)
    try:
        corrected = change_languages(ix, writer, chosen, undo)
        report = IndexReport("undo" if undo else method, language_moves=corrected.moves)
        with corrected.searcher as searcher:
            view = view_of(searcher)
            tags = read_tags(view)
            if undo:
                undone = [n for n, one in tags.items() if chosen is None or one.language in chosen]
                moves, confidences = dict.fromkeys(undone, Move()), dict[int, float]()
            else:
                # The index has the texts' vectors, so no worker is to be sent the encoder.
                tagger = Recipe.of(ix.storage, view.schema)._replace(encoder=None).tagger()
                if min_category_confidence is not KEEP:
                    tagger = replace(tagger, min_category_confidence=min_category_confidence)
                names = [explain] if isinstance(explain, str) else explain
                explained = {name: number_of(searcher, name) for name in names}
                if tagger.model is not None:
                    with executor_for(jobs, executor, len(tags) * _WORK_PER_DOCUMENT) as workers:
                        job = Job(tagger.model, stage, tagger.min_category_confidence, workers)
                        job.run(read_groups(view, tags, tagger.model), report, chosen, progress)
                for name, number in explained.items():
                    report.explanations[name] = explain_decision(searcher, report, number)
                moves, confidences = _outcomes(report, tags)
            confidences = _changed_confidences(view, moves, confidences)
            moves = {n: move for n, move in moves.items() if move != Move.held_by(tags[n])}
            relabelled = (n for n, move in moves.items() if move.relabels(tags[n]))
            report.changed = len(corrected.documents.union(relabelled))
            if writer is not None and (moves or confidences):
                set_categories(writer, view, moves, {}, confidences)
            if writer is not None and (report.changed or moves or confidences):
                writer.commit(merge=False)
    finally:
        if writer is not None:
            writer.cancel()
    return report


def bridges(ix: TaggedIndex) -> dict[str, str]:
    """How each of the index's languages reaches its model; nothing if it has no model."""
    with ix.reader() as reader:
        if not settings_of(reader.schema)["model"]:
            return {}
        model = Recipe.of(ix.storage, reader.schema).tagger().model
        languages = reader.field_terms(tag_fields(reader.schema).language)
        return {code: model.bridge(code) for code in languages if model}


def uncategorized(ix: TaggedIndex) -> dict[str, int]:
    """How many documents of each language were left to the model, and got no category from it."""
    with ix.searcher() as searcher:
        if not settings_of(searcher.schema)["model"]:
            return {}
        view = view_of(searcher)
        guessed, answered = guessed_and_answered(view.snapshot.labels(ORIGIN))
        numbers = np.flatnonzero(guessed & ~answered & view.snapshot.live).astype(np.int32)
        counts = view.snapshot.labels(view.tag_fields.language).counts(numbers)
        return {code: count for code, count in counts.items() if code}


def _outcomes(report: Report, tags: Mapping[int, Tags]) -> tuple[dict[int, Move], dict[int, float]]:
    """Each document's move and new confidence. Where there is none, the model's stands."""
    # An earlier run may have moved a document that this one leaves undecided.
    moves = {
        number: Move()
        for number, one in tags.items()
        if one.neighbors is not None and one.language in report.languages and is_guessed(one)
    }
    confidences = dict[int, float]()
    for number, decision in report.decisions.items():
        moves[number], confidence = outcome_of(decision)
        if confidence is not None:
            confidences[number] = confidence
    return moves, confidences


def _changed_confidences(
    view: View, numbers: Iterable[int], given: Mapping[int, float]
) -> dict[int, float]:
    """Those that differ from the index's. A document that is given none has the first stage's."""
    if not keeps_confidence(view.schema):
        return {}
    documents = np.fromiter(numbers, np.int64)
    first, old = (view.numbers(name)[documents] for name in (FIRST_CONFIDENCE, CONFIDENCE))
    new = np.array(list(map(given.get, documents.tolist(), first.tolist())), float)
    part = part_of(view.schema, CONFIDENCE)
    differs = to_codes(part, new) != to_codes(part, old)
    return dict(zip(documents[differs].tolist(), new[differs].tolist(), strict=True))

"""Reclassify an index: correct its unsure languages, and then the model's categories."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import numpy as np
from whoosh.reading import SegmentReader

from trigram_index.base.document import Tags
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Progress
from trigram_index.language.identifier import corrected_languages
from trigram_index.reclassification.report import Moves, Report, listed
from trigram_index.reclassification.second_stage import Job
from trigram_index.tagging.methods import make_second_stage
from trigram_index.tagging.tagger import Tagger
from whoosh_trigram.codec.origins import SUPPLIED_LANGUAGE, Move, guessed_and_answered, is_guessed
from whoosh_trigram.codec.stored import part_of, to_codes
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.reclassification.bags import read_groups, read_languages, read_tags
from whoosh_trigram.reclassification.explanations import explain_decision, number_of, outcome_of
from whoosh_trigram.reclassification.moves import set_categories
from whoosh_trigram.reclassification.retagging import Retagger, StoredTexts
from whoosh_trigram.schema import CONFIDENCE, FIRST_CONFIDENCE, ORIGIN, keeps_confidence, tag_fields
from whoosh_trigram.searcher.searcher import Searcher
from whoosh_trigram.settings import KEEP, Keep, Recipe, settings_of
from whoosh_trigram.writer.importing import joined_reader
from whoosh_trigram.writer.writer import Writer

# Finding a document's neighbours takes as long as indexing this many bytes.
_WORK_PER_DOCUMENT = 400
_Outcomes = dict[int, tuple[Move, float | None]]  # by document, as from `outcome_of`


@dataclass
class IndexReport(Report):
    """`language_moves` counts documents by their first language and their corrected one.

    After an undo, it counts those that were taken back, by the corrected language and the first.
    """

    language_moves: Moves = field(default_factory=dict)

    def as_dict(self) -> dict[str, object]:
        """As plain data, for JSON."""
        moves = {"language_moves": listed(self.language_moves)} if self.language_moves else {}
        return super().as_dict() | moves


def _change_languages(
    ix: TaggedIndex, writer: Writer | None, chosen: Collection[str] | None, undo: bool
) -> tuple[Searcher, set[int], Moves]:
    """Put the changes in the writer or, without one, only in memory.

    With `chosen`, a document changes only if it leaves or joins one of those languages. Returns a
    searcher with the new languages and the old numbers, the changed documents, and their moves.
    """
    with (writer or ix).searcher() as searcher:
        view, reader = view_of(searcher), searcher.reader()
        recipe, generation = Recipe.of(ix.storage, view.schema), reader.generation()
        held, first = read_languages(view)
        wanted = first if undo else _corrected(view, recipe.tagger(), first)
        changes = {
            number: new
            for number, new in wanted.items()
            if new != held[number] and (chosen is None or new in chosen or held[number] in chosen)
        }
        records = [leaf.segment() for leaf, _ in reader.leaf_readers() if changes]
        retagger = Retagger(view, recipe, ix.storage if writer else None)
        records, changed = retagger.with_languages(records, changes, first)
    if changed and writer:
        writer.segments = records
        writer.show_added()
    if changed and not writer:
        leaves = [SegmentReader(ix.storage, view.schema, one, generation) for one in records]
        searcher = Searcher(joined_reader(leaves, view.schema, generation))
    else:
        searcher = (writer or ix).searcher()
    if undo:
        moves = Counter((held[number], first[number]) for number in sorted(changed))
    else:
        held |= {number: changes[number] for number in changed}
        moves = Counter((first[n], new) for n, new in held.items() if new != first[n])
    return searcher, changed, dict(moves.most_common())


def _corrected(view: View, tagger: Tagger, first: Mapping[int, str]) -> dict[int, str]:
    stored, supplied = StoredTexts(view), view.labelled(ORIGIN, [SUPPLIED_LANGUAGE])
    texts = ("" if supplied[n] else stored.language_text(n, tagger) for n in first)
    fixed = supplied[list(first)].tolist()
    languages = corrected_languages(texts, tagger.identifier, list(first.values()), fixed)
    return dict(zip(first, languages, strict=True))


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
    progress: Progress | None = None,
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
        searcher, changed, language_moves = _change_languages(ix, writer, chosen, undo)
        report = IndexReport("undo" if undo else method, language_moves=language_moves)
        with searcher:
            tags = read_tags(view := view_of(searcher))
            if undo:
                undone = [n for n, one in tags.items() if chosen is None or one.language in chosen]
                outcomes: _Outcomes = dict.fromkeys(undone, (Move(), None))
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
                outcomes = _outcomes(report, tags)
            confidences = _changed_confidences(view, outcomes)
            moves = {n: move for n, (move, _) in outcomes.items() if move != Move.held_by(tags[n])}
            relabelled = (n for n, move in moves.items() if move.relabels(tags[n]))
            report.changed = len(changed.union(relabelled))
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


def _outcomes(report: Report, tags: Mapping[int, Tags]) -> _Outcomes:
    """An earlier run may have moved a document that this one leaves undecided."""
    moved = (n for n, one in tags.items() if one.neighbors is not None and is_guessed(one))
    undone: _Outcomes = {n: (Move(), None) for n in moved if tags[n].language in report.languages}
    return undone | {number: outcome_of(one) for number, one in report.decisions.items()}


def _changed_confidences(view: View, outcomes: _Outcomes) -> dict[int, float]:
    """Those that differ from the index's. A document that is given none has the first stage's."""
    if not keeps_confidence(view.schema):
        return {}
    documents, given = np.fromiter(outcomes, np.int64), [one for _, one in outcomes.values()]
    first, old = (view.numbers(name)[documents] for name in (FIRST_CONFIDENCE, CONFIDENCE))
    new = np.where([one is None for one in given], first, np.array(given, float))
    part = part_of(view.schema, CONFIDENCE)
    differs = to_codes(part, new) != to_codes(part, old)
    return dict(zip(documents[differs].tolist(), new[differs].tolist(), strict=True))

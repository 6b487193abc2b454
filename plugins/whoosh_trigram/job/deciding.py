"""The offline job: correct the model's categories from each document's neighbours."""

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from typing import Any

import numpy as np

from trigram_index.base.document import Tags
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.parallel import executor_for
from trigram_index.categories.classifier import by_language
from trigram_index.categories.reclassification import (
    Group,
    SecondStage,
    reclassify_group,
    target_languages,
)
from trigram_index.categories.report import Report
from trigram_index.tagging.second_stage import make_second_stage
from whoosh_trigram.index import TaggedIndex
from whoosh_trigram.job.reading import read_bags, read_tags
from whoosh_trigram.job.writing import commit_categories
from whoosh_trigram.origins import tags_of
from whoosh_trigram.query.finding import describe, document_number
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import LANGUAGE
from whoosh_trigram.settings import Recipe, settings_of

# Finding a document's neighbours takes as long as indexing this many bytes.
_WORK_PER_DOCUMENT = 400


def reclassify(
    ix: TaggedIndex,
    method: str = "learn",
    *,
    k: int | None = None,
    max_iterations: int = 10,
    languages: Iterable[str] | None = None,
    dry_run: bool = False,
    undo: bool = False,
    explain: Iterable[str] = (),
    jobs: int | None = 1,
    executor: Executor | None = None,
    timeout: float = 0.0,
    progress: Callable[[int, int], None] | None = None,
) -> Report:
    """Run the second stage in each language that the model was not trained in, or in `languages`.

    It starts from the first stage's answers, so a second run changes nothing; `undo` restores
    them. It holds the write lock throughout, and makes one commit, or none if nothing changes.
    The report has the neighbours of the documents whose ids are in `explain`. `progress` is
    called with the documents done and their total.
    """
    if not isinstance(ix, TaggedIndex):
        raise TrigramError("open the index with whoosh_trigram.open_dir")
    stage = make_second_stage(method, k, max_iterations)
    chosen = None if languages is None else language_codes(languages)
    writer = None if dry_run else ix.writer(timeout=timeout)
    try:
        with (writer or ix).searcher() as searcher:
            view = view_of(searcher)
            tags = read_tags(view)
            wanted: dict[int, str | None]
            if undo:
                report = Report("undo")
                wanted = {
                    n: None
                    for n, tagged in tags.items()
                    if chosen is None or tagged.language in chosen
                }
            else:
                with executor_for(jobs, executor, len(tags) * _WORK_PER_DOCUMENT) as workers:
                    report = _decide(ix, view, tags, method, stage, workers, chosen, progress)
                for name in [explain] if isinstance(explain, str) else explain:
                    report.explanations[name] = _explanation(searcher, report, name)
                wanted = {
                    n: one.category if one.category != one.first else None
                    for n, one in report.decisions.items()
                }
            changes = {
                n: category for n, category in wanted.items() if tags[n].neighbors != category
            }
            report.changed = len(changes)
            if writer is not None and changes:
                commit_categories(writer, view, changes)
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
        return {code: model.bridge(code) for code in reader.field_terms(LANGUAGE) if model}


def _decide(
    ix: TaggedIndex,
    view: View,
    tags: dict[int, Tags],
    method: str,
    stage: SecondStage,
    executor: Executor | None,
    chosen: list[str] | None,
    progress: Callable[[int, int], None] | None,
) -> Report:
    model = Recipe.of(ix.storage, view.schema).tagger().model
    if model is None:
        raise TrigramError(
            f"{ix.storage.folder}: the index has no category model, so there is nothing to correct"
        )
    numbers, groups = (
        np.array(list(tags)),
        by_language([documents.language for documents in tags.values()]),
    )
    targets, report, done = target_languages(model, groups, chosen), Report(method), 0
    for language in targets:
        if progress is not None:
            progress(done, sum(len(groups[target]) for target in targets))
        documents = numbers[groups[language]]
        members = [tags[number] for number in documents.tolist()]
        first, supplied = [one.model for one in members], [list(one.supplied) for one in members]
        group = Group(language, documents, first, supplied, read_bags(view, documents))
        report.add(
            language, model.bridge(language), *reclassify_group(group, model, stage, executor)
        )
        done += len(documents)
    return report


def _explanation(searcher: Any, report: Report, name: str) -> dict[str, object]:
    def described(number: int) -> dict[str, object]:
        stored, decision = searcher.stored_fields(number), report.decisions.get(number)
        supplied = ", ".join(tags_of(stored).supplied)
        first, category = (decision.first, decision.category) if decision else (supplied, supplied)
        return {
            "id": describe(searcher.schema, stored, number)["id"],
            "first": first,
            "category": category,
        }

    number = document_number(searcher, name)
    if number is None:
        raise TrigramError(f"the index has no document with the id {name!r}")
    if number not in report.decisions:
        raise TrigramError(f"{name}: the model gave it no category, or its language wasn't chosen")
    pairs = zip(
        report.decisions[number].neighbors.tolist(),
        report.decisions[number].similarities.tolist(),
        strict=True,
    )
    return {
        **described(number),
        "neighbors": [{**described(n), "similarity": near} for n, near in pairs if n >= 0],
    }

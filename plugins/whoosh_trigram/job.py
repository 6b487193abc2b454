"""The offline job: correct the model's categories from each document's neighbours."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from trigram_index.base.document import Tags
from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.base.parallel import executor_for
from trigram_index.base.types import Array
from trigram_index.categories.bags import Bags, number_keys, renumbered
from trigram_index.categories.classifier import by_language
from trigram_index.categories.reclassification import (
    Group,
    Method,
    reclassify_group,
    target_languages,
)
from trigram_index.categories.report import Report
from trigram_index.text.alphabet import unspaced_words
from whoosh_trigram.index import TaggedIndex
from whoosh_trigram.origins import SUPPLIED_LANGUAGE, tag_values, tags_from, tags_of
from whoosh_trigram.query.finding import describe, document_number
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN, tagged_fields
from whoosh_trigram.settings import Recipe, settings_of
from whoosh_trigram.w3.positions import PLACE_BITS, frequencies, occurrences
from whoosh_trigram.w3.reading import SegmentArrays
from whoosh_trigram.w3.rewriting import with_labels

# In bytes of text to index: what a document's neighbours take as long as.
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
    how = Method(method, k, max_iterations)
    chosen = None if languages is None else language_codes(languages)
    writer = None if dry_run else ix.writer(timeout=timeout)
    try:
        with (writer or ix).searcher() as searcher:
            view = view_of(searcher)
            tags = _all_tags(view)
            wanted: dict[int, str | None]
            if undo:
                report = Report("undo")
                wanted = {
                    n: None for n, own in tags.items() if chosen is None or own.language in chosen
                }
            else:
                with executor_for(jobs, executor, len(tags) * _WORK_PER_DOCUMENT) as workers:
                    report = _decide(
                        ix, view, tags, replace(how, executor=workers), chosen, progress
                    )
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
                segments = [
                    _rewritten(writer, segment, base, changes) for segment, base in view.segments
                ]
                writer.commit(mergetype=lambda *_: segments)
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


def _all_tags(view: View) -> dict[int, Tags]:
    """The live documents that have a category from the model, or supplied ones."""
    tags, known = {}, dict[tuple[str, ...], Tags]()
    for segment, base in view.segments:
        languages, origins = (
            segment.field(name).labels(segment.size) for name in (LANGUAGE, ORIGIN)
        )
        for number in np.flatnonzero(segment.live()).tolist():
            key = *languages[number], *origins[number]
            own = known.get(key) or known.setdefault(key, tags_from(key[0], key[1:]))
            if own.model or own.supplied:
                tags[base + number] = own
    return tags


def _decide(
    ix: TaggedIndex,
    view: View,
    tags: dict[int, Tags],
    method: Method,
    chosen: list[str] | None,
    progress: Callable[[int, int], None] | None,
) -> Report:
    model = Recipe.of(ix.storage, view.schema).tagger().model
    if model is None:
        raise TrigramError(
            f"{ix.storage.folder}: the index has no category model, so there is nothing to correct"
        )
    numbers, groups = np.array(list(tags)), by_language([own.language for own in tags.values()])
    targets, report, done = target_languages(model, groups, chosen), Report(method.name), 0
    for language in targets:
        if progress is not None:
            progress(done, sum(len(groups[target]) for target in targets))
        own = numbers[groups[language]]
        members = [tags[number] for number in own.tolist()]
        first, supplied = [one.model for one in members], [list(one.supplied) for one in members]
        group = Group(language, own, first, supplied, _bags(view, own))
        report.add(language, model.bridge(language), *reclassify_group(group, model, method))
        done += len(own)
    return report


def _explanation(searcher: Any, report: Report, name: str) -> dict[str, Any]:
    def described(number: int) -> dict[str, Any]:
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


def _bags(view: View, numbers: Array) -> Iterator[Bags]:
    """Some documents' words, from the postings alone, a segment at a time."""
    for segment, base in view.segments:
        own = numbers[(numbers >= base) & (numbers < base + segment.size)] - base
        if len(own):
            yield _segment_bags(segment, own, tagged_fields(view.schema))


def _segment_bags(segment: SegmentArrays, documents: Array, fields: list[str]) -> Bags:
    rows = np.full(segment.size, -1, np.int32)
    rows[documents] = np.arange(len(documents))
    numbers: dict[str, int] = {}
    cells, letters = [], []
    for order, name in enumerate(fields):
        terms, postings = segment.field(name, values=True)
        kept = np.flatnonzero(rows[postings.documents] >= 0)
        used, term_of = renumbered(postings.terms()[kept], len(terms.starts))
        words = terms.take(used).packed(b"\n").decode().replace(" ", "_").split("\n")[:-1]
        columns, own_rows = number_keys(words, numbers)[term_of], rows[postings.documents[kept]]
        values = postings.values.take(kept)
        counts = frequencies(values)
        cells.append((counts, own_rows, columns))
        unspaced = unspaced_words(words)[term_of]
        # Fields are kept apart by giving each its own range of documents.
        found = occurrences(own_rows[unspaced] * len(fields) + order, values.take(unspaced))
        letters.append((found, np.repeat(columns[unspaced], counts[unspaced])))
    counts, own_rows, columns = map(np.concatenate, zip(*cells, strict=True))
    matrix = sparse.csr_array(
        (counts.astype(np.float32), (own_rows, columns)), (len(documents), len(numbers))
    )
    found, columns = map(np.concatenate, zip(*letters, strict=True))
    reading_order = np.argsort(found)
    found = found[reading_order]
    return Bags(list(numbers), matrix).with_letter_pairs(
        (found >> PLACE_BITS) // len(fields), found, columns[reading_order]
    )


def _rewritten(
    writer: Any, segment: SegmentArrays, base: int, changes: dict[int, str | None]
) -> Any:
    def relabel(number: int, stored: dict[str, Any]) -> dict[str, list[str]]:
        tags = tags_of(stored)._replace(neighbors=changes[base + number])
        new = tag_values(tags, SUPPLIED_LANGUAGE in stored[ORIGIN])
        return {name: new[name] for name in (CATEGORY, ORIGIN)}

    old = segment.reader.segment()
    own = [n - base for n in changes if base <= n < base + segment.size]
    if not own:
        return old
    rewritten = with_labels(segment, np.array(own), relabel).save(writer.storage, writer.indexname)
    for number in old.deleted_docs():
        rewritten.delete_document(number)
    return rewritten

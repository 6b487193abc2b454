"""What an index holds: where that came from, how it is tagged, and its documents as records."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from whoosh import searching

from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import StrPath
from trigram_index.readers.walk.paths import STANDARD_INPUT, printable_path
from trigram_index.translation.dictionary import coverage
from whoosh_trigram.collection.corrections import model_of
from whoosh_trigram.collection.documents import DIGEST, MAIL, Catalogue
from whoosh_trigram.collection.ledger import Ledger, root_in
from whoosh_trigram.find.facets import Choices, Filters
from whoosh_trigram.find.find import select
from whoosh_trigram.find.hits import Layout, rows_of, text_fields
from whoosh_trigram.index.opening import TaggedIndex, open_dir
from whoosh_trigram.query.translation import Refused
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import LanguageStopFilter, tagged_fields
from whoosh_trigram.settings import OPTIONS, Recipe, is_cross_language, synonyms_of

_TEXTS_AT_ONCE = 32


def info(folder: StrPath) -> dict[str, Any]:
    """Describe the index in a folder, as plain data. It never writes, and waits for no writer.

    The keys are `documents`, `corrections`, `bytes`, `segments`, `fields`, `languages` and
    `categories` (counts, largest first), `model`, `rules`, `options` (those that aren't at their
    default), `sources`, `removed`, `skipped` (the `path` and `cause` of what was not read whole),
    `synonyms` (their lines), `coverage` and `cross_language`. A document counts for the innermost
    source that it lies in. `coverage` is, for each language, the share of its everyday words that
    the dictionary translates. `cross_language` is None without that setting, and else says whether
    each of the `languages` is bridged by "dictionary" or only by "spelling".
    """
    ix = open_dir(folder, readonly=True)
    with ix.searcher() as searcher:
        view = view_of(searcher)
        recipe = Recipe.of(ix.storage, view.schema)
        tagger = recipe.tagger() if recipe.options["model"] or recipe.options["rules"] else None
        described = None
        if tagger and (model := tagger.model):
            described = {
                "kind": type(model).__name__,
                "categories": list(model.categories),
                "languages": list(model.languages),
                "bytes": len(recipe.copies["model"]),
            }
        languages, synonyms = _counts(view, view.tag_fields.language), synonyms_of(view.schema)
        covered = {code: coverage(code) for code in languages if code != UNDETERMINED}
        bridges = {code: "dictionary" if covered.get(code) else "spelling" for code in languages}
        return {
            "documents": int(searcher.doc_count()),
            "corrections": len(view.corrections),
            "bytes": _size(folder),
            "segments": len(view.snapshot.segments),
            "fields": [name for name in view.schema.stored_names() if name != MAIL],
            "languages": languages,
            "categories": _counts(view, view.tag_fields.category),
            "model": described,
            "rules": list(tagger.rules.names) if tagger and tagger.rules else [],
            "options": _options(recipe, view),
            "synonyms": list(synonyms.lines) if synonyms else [],
            "coverage": covered,
            "cross_language": {"languages": bridges} if is_cross_language(view.schema) else None,
            **_sources(ix, view),
        }


def _size(folder: StrPath) -> int:
    total = 0
    for file in list(os.scandir(folder)):
        with suppress(FileNotFoundError):  # A writer may have just merged it away.
            total += file.stat().st_size if file.is_file() else 0
    return total


def _counts(view: View, field: str) -> dict[str, int]:
    return dict(sorted(view.label_counts(field).items(), key=lambda pair: (-pair[1], pair[0])))


def _options(recipe: Recipe, view: View) -> dict[str, object]:
    options: dict[str, object] = {
        name: "custom" if name in recipe.copies else value
        for name, value in recipe.options.items()
        if name not in ("rules", "model") and value != OPTIONS[name]
    }
    for part in (part for name in tagged_fields(view.schema) for part in view.schema[name].parts):
        if isinstance(part, LanguageStopFilter):
            lists = {"stop_words": part.replace, "extra_stop_words": part.extend}
            options |= {name: sorted(words) for name, words in lists.items() if words}
    return options


def _sources(ix: TaggedIndex, view: View) -> dict[str, object]:
    if DIGEST not in view.schema:
        return {"sources": [], "removed": [], "skipped": []}
    ledger = Ledger(ix)
    roots, files, documents = ledger.sources, Counter[str](), Counter[str]()
    for path, count in Catalogue(view).counts.items():
        # Standard input, and a file whose source is forgotten, stand for themselves.
        root = root_in(roots, path) or path
        files[root] += 1
        documents[root] += count
    sources = []
    for root in sorted(roots | documents.keys()):
        options = {name: one for name, one in ledger.selection.options.get(root, {}).items() if one}
        if patterns := ledger.selection.exclusions.get(root):
            options["exclude"] = sorted(patterns)
        missing = root != STANDARD_INPUT and not os.path.exists(root)
        place = {"path": printable_path(root), "missing": missing}
        sources.append(dict(place, files=files[root], documents=documents[root], options=options))
    paths = sorted(path for path in ledger.removals.paths if root_in(roots, path))
    ids = ledger.removals.document_ids
    skipped = [
        {"path": printable_path(path), "cause": cause}
        for path, causes in sorted(ledger.skipped.items())
        for cause in causes
        if not path or os.path.lexists(path)
    ]
    return {"sources": sources, "removed": [*map(printable_path, paths), *ids], "skipped": skipped}


def mean_characters(searcher: searching.Searcher) -> float:
    """Of the stored texts, estimated from some that are spread over the index."""
    view = view_of(searcher)
    live = view.everything().documents
    numbers, names = live[:: len(live) // 200 + 1].tolist(), tagged_fields(view.schema)
    total = sum(len(str(view.stored(name, n) or "")) for n in numbers for name in names)
    return total / max(len(numbers), 1)


def export(
    searcher: searching.Searcher,
    corrections: bool = False,
    *,
    text: bool = False,
    query: str | None = None,
    languages: Sequence[str] = (),
    categories: Sequence[str] = (),
    filters: Filters | None = None,
    cross_language: bool | None = None,
    without: Refused = (),
    exact: bool = True,
) -> Iterator[dict[str, Any]]:
    """Every document's id, tags, title, metadata and other stored `fields`, and if asked its
    `text`.

    The `query` and the arguments after it select as in `find`. Nothing in the query gives way
    unless `exact` is false: then these are the very documents that `find` counts.

    With `corrections`, it gives the corrected ones as training records instead. Those have `id`,
    `title`, `text`, `language` and the `categories` that the user gave. One that was corrected to
    no category is left out, unless the index's model gives several labels or none.
    """
    view = view_of(searcher)
    choices = Choices(languages, categories, filters or {})
    found = select(searcher, query or "", choices, cross_language, without, exact)
    numbers = found.matches().documents.tolist()
    if not corrections:
        return _records(view, numbers, text)
    model, given = model_of(searcher), view.corrections
    numbers = [n for n in numbers if n in given and (given[n] or (model and model.several_labels))]
    names = "id", "title", "text", "language"
    return (
        {name: record[name] for name in names} | {"categories": list(given[n])}
        for n, record in zip(numbers, _records(view, numbers, True), strict=True)
    )


def _records(view: View, numbers: Sequence[int], text: bool) -> Iterator[dict[str, Any]]:
    layout = view.cached(Layout)
    if text and numbers and not any(view.schema[name].stored for name in view.tagged_fields):
        raise TrigramError("the index doesn't store its text, so it can't give any")
    size = _TEXTS_AT_ONCE if text else 30 * _TEXTS_AT_ONCE
    for start in range(0, len(numbers), size):
        run = numbers[start : start + size]
        stored = view.stored_columns(layout.with_texts if text else layout.fields, run)
        records = rows_of(layout.records(stored, run))
        for record, row in zip(records, rows_of(stored), strict=True) if text else ():
            record["text"] = "\n".join(row[name] for name in text_fields(view.schema, row))
        yield from records

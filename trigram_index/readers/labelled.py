"""Documents whose records, folders or file names give their labels."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from trigram_index.base.document import Document
from trigram_index.base.errors import ReadError, TrigramError
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Progress
from trigram_index.readers.label_cells import CellLabels, keys_of, labels_knowing
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import (
    OnError,
    Sources,
    as_sources,
    documents_in,
    list_sources,
    raise_error,
)
from trigram_index.readers.walk.folders import Entry


def read_labelled(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    progress: Progress | None = None,
) -> list[Document]:
    """The documents to train on. One with no category takes that of the subfolder it lies in.

    If some have several labels, a record whose category is an empty list is an example of none.
    """
    report, labelled, bare = on_error or raise_error, [], []
    read = documents_in(list_sources(sources, options, report), report, None, progress)
    documents = list(_with_folders(read))
    for document, labels in zip(documents, answers_of(documents), strict=True):
        if labels is None:
            bare.append(document.id)
        else:
            labelled.append(document._replace(categories=labels))
    if not labelled:
        names = ", ".join(map(str, as_sources(sources)))
        raise ReadError(
            f"{names}: no document has a category; give records one, or use a folder for each"
        )
    for name in bare:
        report(ReadError(f"{name}: has no category", name))
    return labelled


def read_answers(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    folders: str = "category",
) -> Iterator[Document]:
    """The documents to evaluate on. A subfolder's name gives their category or their language."""
    report = on_error or raise_error
    read = documents_in(list_sources(sources, _believing(options), report), report)
    if folders == "language":
        yield from (one._replace(language=one.language or entry.subfolder) for entry, one in read)
    else:
        yield from _with_folders(read)


def answers_of(documents: Sequence[Document], known: Iterable[str] = ()) -> list[list[str] | None]:
    """Each document's labels for training or scoring, or None if it is unlabelled.

    A cell's commas are settled by the `known` categories and those of all the documents. An empty
    list means no label if some documents have several, and is otherwise unlabelled.
    """
    names = set(known)
    for one in documents:
        in_doubt = isinstance(one.categories, CellLabels)
        labels = labels_knowing(one.categories, frozenset())
        names.update(name for name in labels if not (in_doubt and "," in name))
    keys = keys_of(names)
    answers = [labels_knowing(one.categories, keys) for one in documents]
    several = any(len(keys_of(labels)) > 1 for labels in answers)
    return [
        labels if labels or (several and one.categories == []) else None
        for one, labels in zip(documents, answers, strict=True)
    ]


def read_by_language(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    language: str | None = None,
) -> dict[str, list[str]]:
    """Texts to train a language table on.

    A document's language is `language`, or its own, or the name of its subfolder or its file.
    """
    report, texts = on_error or raise_error, dict[str, list[str]]()
    for entry, document in documents_in(list_sources(sources, _believing(options), report), report):
        name = entry.subfolder or os.path.basename(entry.name).partition(".")[0]
        try:
            code = language_code(language or document.language or name)
        except TrigramError as error:
            report(ReadError(f"{document.id}: {error}", document.id))
        else:
            texts.setdefault(code, []).append(document.titled_text)
    return texts


def _with_folders(read: Iterable[tuple[Entry, Document]]) -> Iterator[Document]:
    """Unlabelled documents take their subfolder's name. An empty list waits: it may mean none."""
    waiting, several = [], False
    for entry, document in read:
        several = several or len(keys_of(document.categories)) > 1
        if document.categories or not entry.subfolder:
            yield document
        elif document.categories == []:
            waiting.append((document, entry.subfolder))
        else:
            yield document._replace(categories=[entry.subfolder])
    for document, subfolder in waiting:
        yield document if several else document._replace(categories=[subfolder])


def _believing(options: ReadOptions | None) -> ReadOptions:
    """A language column is the answer here, so detection must not overrule it."""
    options = options or ReadOptions()
    return replace(options, language_column=options.language_column or "language")

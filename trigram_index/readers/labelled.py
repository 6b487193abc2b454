"""Documents whose records, folders or file names give their labels."""

import os
from collections.abc import Iterator
from dataclasses import replace

from trigram_index.base.document import Document, category_names
from trigram_index.base.errors import ReadError, TrigramError
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Progress
from trigram_index.readers.options import ReadOptions
from trigram_index.readers.sources import (
    OnError,
    Sources,
    as_sources,
    documents_in,
    list_sources,
    raise_error,
)


def read_labelled(
    sources: Sources,
    options: ReadOptions | None = None,
    *,
    on_error: OnError | None = None,
    progress: Progress | None = None,
) -> list[Document]:
    """The documents to train on. One with no category takes that of the subfolder it lies in."""
    report, labelled, bare = on_error or raise_error, [], []
    for entry, document in documents_in(
        list_sources(sources, options, report), report, None, progress
    ):
        if document.categories or entry.subfolder:
            labelled.append(document._replace(categories=document.categories or [entry.subfolder]))
        else:
            bare.append(document.id)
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
    for entry, document in documents_in(list_sources(sources, _believing(options), report), report):
        if folders == "language":
            yield document._replace(language=document.language or entry.subfolder)
        else:
            yield document._replace(
                categories=document.categories or category_names(entry.subfolder)
            )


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


def _believing(options: ReadOptions | None) -> ReadOptions:
    """A language column is the answer here, so detection must not overrule it."""
    options = options or ReadOptions()
    return replace(options, language_column=options.language_column or "language")

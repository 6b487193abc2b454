"""Checking an index, and copying one commit to another folder and back while others use it."""

import filecmp
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from whoosh.filedb.structfile import StructFile
from whoosh.index import TOC

from trigram_index.base.errors import DamagedIndexError, TrigramError
from trigram_index.base.types import StrPath
from trigram_index.engine.container import Container
from whoosh_trigram.codec.storage import commit_contents, map_file, storage_of
from whoosh_trigram.index.opening import DEFAULT_NAME, OWN_FILES, keep_private, open_dir, write_lock
from whoosh_trigram.query.view import view_of
from whoosh_trigram.settings import MODEL_ENCODER, copy_names, read_copy, remove_unused_files


def check(folder: StrPath) -> int:
    """Verify every byte of the index in a folder, and return its number of documents.

    It raises `FormatError` if anything is damaged, and never writes.
    """
    ix = open_dir(folder, readonly=True)
    with ix.searcher() as searcher:
        for segment in view_of(searcher).snapshot.segments:
            for container in segment.containers:
                container.check()
        for name in copy_names(searcher.schema):
            if name == searcher.schema.settings.get(MODEL_ENCODER):
                Container(map_file(ix.storage, name)).check()
            else:
                read_copy(ix.storage, name)
        return int(searcher.doc_count())


def backup(folder: StrPath, destination: StrPath) -> int:
    """Copy an index's latest commit to a new folder, verify it, and count its documents.

    It neither waits for a writer nor holds one up. The copy is an index, for its owner alone.
    """
    if os.path.lexists(destination) and not _is_empty(destination):
        raise TrigramError(f"{destination}: exists; choose a new or empty folder for the backup")
    with _latest_commit(folder) as (contents, files):
        _install(contents, files, destination, 0.0)
    try:
        return check(destination)
    except DamagedIndexError as error:
        raise DamagedIndexError(f"{folder}: its copy fails the check: {error}") from None


def restore(folder: StrPath, source: StrPath, *, timeout: float = 0.0) -> int:
    """Replace an index with the backup in `source`, in one commit, and count its documents.

    The index may be damaged, missing or in use. A damaged backup changes nothing. It waits up to
    `timeout` seconds for another writer.
    """
    names = os.listdir(folder) if os.path.exists(folder) else []
    if names and not any(name.startswith(OWN_FILES) for name in names):
        raise TrigramError(f"{folder}: holds other files, and no index")
    documents = check(source)
    with _latest_commit(source) as (contents, files):
        _install(contents, files, folder, timeout)
    return documents


def _is_empty(folder: StrPath) -> bool:
    """A copy that failed leaves only its lock."""
    return os.path.isdir(folder) and set(os.listdir(folder)) <= {f"{DEFAULT_NAME}_WRITELOCK"}


@contextmanager
def _latest_commit(folder: StrPath) -> Iterator[tuple[TOC, dict[str, StructFile]]]:
    """A commit with all its files open, which keeps them readable if a later one deletes them."""
    ix = open_dir(folder, readonly=True)
    while True:
        contents = ix._read_toc()
        names = copy_names(contents.schema)
        for segment in contents.segments:
            ours = getattr(segment, "files", None)
            names += ours.values() if ours else segment.list_files(ix.storage)
        with ExitStack() as stack:
            files = {}
            for name in names:
                with suppress(FileNotFoundError):
                    files[name] = stack.enter_context(ix.storage.open_file(name))
            if ix.latest_generation() == contents.generation:
                if missing := set(names) - set(files):
                    cause = DamagedIndexError.describe(f"{min(missing)} is missing")
                    raise DamagedIndexError(f"{folder}: {cause}")
                yield contents, files
                return


def _install(contents: TOC, files: dict[str, StructFile], folder: StrPath, timeout: float) -> None:
    """Make a commit the latest in a folder. Readers map its files, so none is written in place."""
    storage = storage_of(folder).create()
    if is_new := _is_empty(folder):
        keep_private(folder)
    lock = write_lock(storage, DEFAULT_NAME, timeout, advice="nothing was changed")
    before, latest = set(storage.list()), TOC._latest_generation(storage, DEFAULT_NAME)
    try:
        for name, file in files.items():
            draft = Path(folder, f"{DEFAULT_NAME}_{secrets.token_hex(8)}.part")
            with storage.create_file(draft.name) as copy:
                shutil.copyfileobj(file, copy)
            # Windows can't replace a mapped file, and most of a backup's are there already.
            if name in before and filecmp.cmp(draft, draft.with_name(name), shallow=False):
                draft.unlink()
            else:
                draft.replace(draft.with_name(name))
        # Readers take the highest generation for the latest commit.
        generation = max(latest + 1, contents.generation)
        commit_contents(storage, DEFAULT_NAME, TOC(contents.schema, contents.segments, generation))
        remove_unused_files(storage, DEFAULT_NAME)
        if is_new:
            keep_private(folder)
    except BaseException:
        if TOC._latest_generation(storage, DEFAULT_NAME) == latest:
            for name in set(storage.list()) - before:
                if name.startswith(OWN_FILES):
                    storage.delete_file(name)
        raise
    finally:
        lock.release()

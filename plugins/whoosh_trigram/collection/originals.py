"""A document's own bytes, from the file that it was read from, if that has not changed."""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from whoosh import query, searching

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of
from trigram_index.readers.kinds import read_file
from trigram_index.readers.walk.folders import stamp_of
from trigram_index.readers.walk.paths import printable_path, system_path
from whoosh_trigram.codec.metadata import SOURCE, TYPE
from whoosh_trigram.collection.ledger import Ledger, content_digest, file_digest
from whoosh_trigram.find.hits import document_number
from whoosh_trigram.index.opening import open_dir
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.settings import settings_of

_CHANGED = "its file has changed or gone since it was indexed"
_RECORD = "this document is one record of a larger file, and has none of its own"
_INCOMPLETE = "this document holds an attachment that is not in the index"


class Original(NamedTuple):
    name: str
    data: bytes


def has_original(folder: StrPath, searcher: searching.Searcher, identity: str) -> bool:
    """Whether `original` gives one. It parses no file, so a page can ask each time."""
    with suppress(TrigramError):
        return bool(_source(folder, searcher, identity))
    return False


def original(folder: StrPath, searcher: searching.Searcher, identity: str) -> Original:
    """A file, a message, an attachment or a member of an archive.

    One that holds others, as a message does, is refused if any of those is not in the index.
    """
    path, ledger = _source(folder, searcher, identity)
    try:
        data = Path(path).read_bytes()
    except OSError:
        raise TrigramError(_CHANGED) from None
    if content_digest(data) != ledger.files[path].content:
        raise TrigramError(_CHANGED)
    options, own = ledger.selection.options_for(path), list[File]()

    def watch(file: File) -> None:
        if file.name == identity:
            own.append(file)

    outer = File(printable_path(path), data, replace(options, ocr=False), watch=watch)
    # A program may have deleted an attachment with a writer, which the ledger doesn't record.
    # Scans are not read again here, so if the file has lost documents, any unread part may be one.
    indexed = view_of(searcher).term(SOURCE, outer.name.encode()).documents
    may_lack_scans = options.ocr and len(indexed) < ledger.files[path].documents
    for one in read_file(outer, options.format or extension_of(path)):
        id = (one.id or "") if isinstance(one, Document) or may_lack_scans else ""
        if id.startswith(f"{identity}#") and document_number(searcher, id) is None:
            raise TrigramError(_INCOMPLETE)
    if not own:
        raise TrigramError(_RECORD)
    name = Path(identity.removeprefix(f"{outer.name}#")).name
    if identity != outer.name:
        name = "message.eml" if _is_numbered(identity) else name.rpartition("#")[2]
    return Original(name, own[0].data)


def _source(folder: StrPath, searcher: searching.Searcher, identity: str) -> tuple[str, Ledger]:
    """A document's file and the ledger, unless the index shows that it has no original."""
    view, number = view_of(searcher), document_number(searcher, identity)
    name = "" if number is None else str(view.stored(SOURCE, number) or "")
    path, ledger = system_path(name), view.cached(_ledger, folder)
    if number is None or (record := ledger.files.get(path)) is None:
        raise TrigramError("this document was not read from a file")
    if identity == name:
        inner = searcher.docs_for_query(query.Prefix("id", f"{identity}#"))
        if record.documents > 1 + len(list(inner)):
            raise TrigramError("this document shares its file with others")
    elif not identity.startswith(f"{name}#") or (
        # Of the numbered parts, only messages and members named by a number are files.
        _is_numbered(identity) and view.stored(TYPE, number) not in ("eml", "txt")
    ):
        raise TrigramError(_RECORD)
    removed = (one.id for one in ledger.removals.documents if not one.missing)
    if any(one.startswith(f"{identity}#") for one in removed):
        raise TrigramError(_INCOMPLETE)
    with suppress(OSError):
        status = os.stat(path)
        if (
            os.path.isfile(path)
            and record.content
            and status.st_size == record.size <= MOST_FILE_BYTES
            and (record.stamp == stamp_of(status) or file_digest(path) == record.content)
        ):
            return path, ledger
    raise TrigramError(_CHANGED)


def _is_numbered(identity: str) -> bool:
    return identity.rpartition("#")[2].isdecimal()


def _ledger(view: View, folder: StrPath) -> Ledger:
    """That of the view's own commit, since in a later one the same id may be another message."""
    ledger = Ledger(ix := open_dir(folder, readonly=True))
    if settings_of(ix.schema).get("ledger") != settings_of(view.schema).get("ledger"):
        raise TrigramError("the index has just changed; try again")
    return ledger

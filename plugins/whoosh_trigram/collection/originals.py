"""A document's own bytes, from the file that it was read from, if that has not changed."""

import os
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from whoosh import searching

from trigram_index.base.document import Document
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath
from trigram_index.fields import file_name
from trigram_index.readers.file import MOST_FILE_BYTES, File, extension_of
from trigram_index.readers.kinds import read_file
from trigram_index.readers.walk.paths import printable_path
from whoosh_trigram.collection.ledger import Ledger, content_digest
from whoosh_trigram.index import open_dir
from whoosh_trigram.metadata import SOURCE, TYPE
from whoosh_trigram.search.hits import document_number


class Original(NamedTuple):
    name: str
    data: bytes


def original(folder: StrPath, searcher: searching.Searcher, identity: str) -> Original:
    """A file, a message, an attachment or a member of an archive, and never what holds others.

    A message holds its attachments, so it is refused if one of those is not in the index.
    """
    number = document_number(searcher, identity)
    path = searcher.stored_fields(number).get(SOURCE, "") if number is not None else ""
    ledger, data = Ledger(open_dir(folder, readonly=True)), None
    if (record := ledger.files.get(path)) is None:
        raise TrigramError("this document was not read from a file")
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= MOST_FILE_BYTES:
            with open(path, "rb") as opened:
                data = opened.read()
    if data is None or content_digest(data) != record.content:
        raise TrigramError("its file has changed or gone since it was indexed")
    options, own = ledger.selection.options_for(path), list[File]()

    def watch(file: File) -> None:
        if file.name == identity:
            own.append(file)

    outer = File(printable_path(path), data, replace(options, ocr=False), watch=watch)
    read = read_file(outer, options.format or extension_of(path))
    # What OCR made documents of is not read again, so it comes as messages.
    ids = (one.id or "" for one in read if isinstance(one, Document) or options.ocr)
    inner = {one for one in ids if one.startswith(f"{identity}#")}
    if not own or (inner and searcher.stored_fields(number).get(TYPE) != "eml"):
        raise TrigramError("this document is one record of a larger file, and has none of its own")
    if any(document_number(searcher, one) is None for one in inner):
        raise TrigramError("this message holds an attachment that is not in the index")
    if identity == outer.name and record.documents != 1 + len(inner):
        raise TrigramError("this document shares its file with others")
    return Original(file_name(identity, outer.name) or "message.eml", own[0].data)

"""Reading all of an index, to find damage before a search does."""

from trigram_index.base.types import StrPath
from trigram_index.engine.container import Container
from whoosh_trigram.files import map_file
from whoosh_trigram.index import open_dir
from whoosh_trigram.query.view import view_of
from whoosh_trigram.settings import container_names, copy_names, read_copy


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
            read_copy(ix.storage, name)
        for name in container_names(searcher.schema):
            Container(map_file(ix.storage, name)).check()
        return int(searcher.doc_count())

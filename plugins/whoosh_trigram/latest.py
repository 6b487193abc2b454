"""Searchers for a program that keeps running while others write."""

import threading

from trigram_index.base.types import StrPath
from whoosh_trigram.index import open_dir
from whoosh_trigram.query.searcher import Searcher
from whoosh_trigram.w3.storage import commit_stamp


class LatestSearcher:
    """`get` gives this thread's searcher of the latest commit: Whoosh's can't be shared."""

    def __init__(self, folder: StrPath) -> None:
        self._ix, self._threads = open_dir(folder, readonly=True), threading.local()

    def get(self) -> Searcher:
        """It closes the one that it last gave this thread, if there is a newer commit."""
        own, stamp = self._threads, commit_stamp(self._ix.storage, self._ix.indexname)
        if stamp is None or stamp != getattr(own, "stamp", None):
            old, own.searcher, own.stamp = (
                getattr(own, "searcher", None),
                self._ix.searcher(),
                stamp,
            )
            if old is not None:
                old.close()
        searcher: Searcher = own.searcher
        return searcher

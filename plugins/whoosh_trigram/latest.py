"""Searchers for a program that keeps running while others write."""

import threading

from trigram_index.base.types import StrPath
from whoosh_trigram.codec.storage import commit_stamp
from whoosh_trigram.index import open_dir
from whoosh_trigram.search.searcher import Searcher


class LatestSearcher:
    """Follows the commits of the index in a folder. Any number of threads may share it."""

    def __init__(self, folder: StrPath) -> None:
        self._ix, self._lock = open_dir(folder, readonly=True), threading.Lock()
        self._latest: tuple[tuple[int, ...] | None, Searcher] | None = None

    def get(self) -> Searcher:
        """The latest commit's searcher. An older one's files close when its last user is done."""
        with self._lock:
            stamp = commit_stamp(self._ix.storage, self._ix.indexname)
            if self._latest is None or stamp is None or stamp != self._latest[0]:
                self._latest = None
                self._latest = stamp, self._ix.searcher(closereader=False)
            return self._latest[1]

"""A writer that stays open, and commits now and then."""

import threading
from collections.abc import Mapping
from typing import Any

from whoosh import fields, index, query, reading, searching, writing

from whoosh_trigram.searcher.searcher import Searcher


class BufferedWriter(writing.IndexWriter):
    """In place of Whoosh's `BufferedWriter`. Threads may share it, and `close` ends it.

    It commits after `limit` documents, and every `period` seconds. Its `searcher` sees the
    documents that are not committed yet. `writerargs` and `commitargs` go to the index's writer.

    A commit that fails raises, and keeps the buffer for the next one.
    """

    def __init__(
        self,
        index: index.Index,
        period: float | None = 60,
        limit: int = 10,
        writerargs: Mapping[str, object] | None = None,
        commitargs: Mapping[str, object] | None = None,
    ) -> None:
        self.index, self.period, self.limit = index, period, limit
        self.writerargs, self.commitargs = writerargs or {}, commitargs or {}
        self.lock, self.timer = threading.RLock(), threading.Timer(0, self.commit)
        self._discarded = False
        self._start()

    def __exit__(self, *failure: object) -> None:
        with self.lock:
            try:
                self.close()
            except BaseException:  # The block is over, so it must let go of the index.
                self._discarded = True
                self.writer.cancel()
                raise

    @property
    def schema(self) -> fields.Schema:
        return self.writer.schema

    def add_document(self, /, **fields: object) -> None:
        with self.lock:
            self.writer.add_document(**fields)
            self._count_one()

    def update_document(self, /, **fields: object) -> None:
        with self.lock:
            self.writer.update_document(**fields)
            self._count_one()

    def add_reader(self, reader: reading.IndexReader) -> None:
        with self.lock:
            self.writer.add_reader(reader)
            self.commit()

    def delete_by_query(self, q: query.Query, searcher: searching.Searcher | None = None) -> int:
        with self.lock:
            self.writer.show_added()
            return int(self.writer.delete_by_query(q, searcher))

    def delete_document(self, docnum: int, delete: bool = True) -> None:
        with self.lock:
            self.writer.show_added()
            self.writer.delete_document(docnum, delete)

    def is_deleted(self, docnum: int) -> bool:
        with self.lock:
            self.writer.show_added()
            return bool(self.writer.is_deleted(docnum))

    def reader(self) -> reading.IndexReader:
        with self.lock:
            self.writer.show_added()
            return self.writer.reader()

    def searcher(self, **options: Any) -> Searcher:
        return Searcher(self.reader(), fromindex=self.index, **options)

    def commit(self, restart: bool = True) -> None:
        with self.lock:
            self.timer.cancel()
            if self._discarded:
                raise writing.IndexingError("This writer is closed, and its last commit failed")
            if self.writer.is_closed:  # The timer may have waited for the lock during `close`.
                return
            try:
                self.writer.commit(**self.commitargs)
            except BaseException:
                if restart:
                    self._start_timer()
                raise
            if restart:
                self._start()

    def close(self) -> None:
        """Commit, and let go of the index. If it raises, it can be called again."""
        self.commit(restart=False)

    def _start(self) -> None:
        self.writer, self.bufferedcount = self.index.writer(**self.writerargs), 0
        self.writer.survives_failure = True
        self._start_timer()

    def _start_timer(self) -> None:
        if self.period:
            self.timer = threading.Timer(self.period, self.commit)
            self.timer.start()

    def _count_one(self) -> None:
        self.bufferedcount += 1
        if self.bufferedcount >= self.limit:
            self.commit()

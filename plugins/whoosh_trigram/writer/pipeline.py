"""Gathering drafts into batches, and having each built as a segment, here or by workers."""

import gc
import os
import tempfile
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from whoosh import fields
from whoosh.filedb.filestore import FileStorage, Storage
from whoosh.index import FileIndex

from trigram_index.base.parallel import Pipeline, is_cluster, local_processes, scattered
from whoosh_trigram.codec.segment import SegmentRecord
from whoosh_trigram.codec.storage import DurableStorage, read_file
from whoosh_trigram.settings import MODEL_ENCODER, Recipe, StoredEncoder
from whoosh_trigram.writer.batches import Batch
from whoosh_trigram.writer.drafts import SIZE, Columns, Draft

# A batch at work takes about this many times the bytes that its text has characters.
_BYTES_PER_CHARACTER = 16
# Workers start on small batches, so that a short job keeps them all busy. Smaller ones would
# cost more in all, since each writes its own vocabulary. They grow slowly, as the last runs alone.
_FIRST_SHARED_BATCH = 1 << 23


class BatchPipeline:
    """`built` has the segments that are saved, in the order of their documents."""

    def __init__(
        self, ix: FileIndex, limitmb: float, executor: Executor | None, procs: int
    ) -> None:
        self._storage, self._indexname, self.built = ix.storage, ix.indexname, list[SegmentRecord]()
        self._drafts, self._size, self._flushed, self.is_full = Columns(), 0, 0, False
        # The full batches that are not saved yet: those that have started, and those that wait.
        self._building, self._waiting = deque[Columns](), deque[Columns]()
        self._most = max(int(limitmb * 2**20) // _BYTES_PER_CHARACTER, 1)
        self.resources = ExitStack()
        if executor is None and procs > 1:
            executor = local_processes(procs)
            self.resources.callback(executor.shutdown, cancel_futures=True)
        self.use_executor(executor)

    def use_executor(self, executor: Executor | None) -> None:
        self._executor, storage = executor, self._storage if executor is None else None
        if isinstance(executor, ProcessPoolExecutor) and isinstance(self._storage, DurableStorage):
            storage = DurableStorage(os.path.abspath(self._storage.folder))  # Nothing is sent back.
        self._limit = self._most if executor is None else min(self._most, _FIRST_SHARED_BATCH)
        self._build = partial(_build, storage, self._indexname)
        self._running = Pipeline[Batch, SegmentRecord](self._build, executor)
        self._shared_encoder: str | None = None

    def add(self, draft: Draft) -> None:
        self._drafts.add(draft)
        self._size += draft[SIZE]
        self.is_full = self._size >= self._limit

    def flush(self, schema: fields.Schema, recipe: Recipe, wait: bool) -> None:
        """Start on the drafts so far, and maybe `wait` until all are saved."""
        if self._drafts.size:
            self._waiting.append(self._drafts)
            self._flushed += self._size
            self._drafts, self._size, self.is_full = Columns(), 0, False
            if self._executor is not None:
                self._limit = min(self._most, max(_FIRST_SHARED_BATCH, self._flushed // 8))
        while self._waiting:
            self._share_encoder(schema.settings.get(MODEL_ENCODER))
            self._building.append(self._waiting.popleft())
            self._save(self._running.put(Batch(schema, recipe, self._building[-1])))
        if wait:
            self._save(self._running.finish())

    def stop(self) -> None:
        """Take back the batches that are not saved. The next `flush` starts them again."""
        self._running.cancel()
        self._building, self._waiting = deque(), self._building + self._waiting

    def _save(self, results: Iterable[tuple[Batch, SegmentRecord]]) -> None:
        for _, record in results:
            self.built.append(record.save(self._storage))
            self._building.popleft()

    def _share_encoder(self, name: str | None) -> None:
        """Give the model's encoder, once, to workers that can't map the index's copy."""
        if self._executor is None or name == self._shared_encoder:
            return
        shared: list[object] = []
        if name and is_cluster(self._executor):
            shared.append(scattered(self._executor, read_file(self._storage, name)))
        elif name and not isinstance(self._storage, FileStorage):
            folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            path = Path(self.resources.enter_context(folder), name)
            path.write_bytes(read_file(self._storage, name))
            shared.append(str(path))
        self._running, self._shared_encoder = Pipeline(self._build, self._executor, *shared), name


def _build(
    storage: Storage | None, indexname: str, batch: Batch, encoder: str | bytes | None = None
) -> SegmentRecord:
    """`encoder` is the path or content of the model's, for a worker that can't read the index."""
    if encoder is not None and batch.recipe is not None:
        stored = StoredEncoder(batch.schema.settings[MODEL_ENCODER], encoder)
        batch = batch._replace(recipe=batch.recipe._replace(encoder=stored))
    # A batch makes many objects and no cycles, and each collection would walk the caller's heap.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return batch.built(indexname, storage)
    finally:
        if collecting:
            gc.enable()

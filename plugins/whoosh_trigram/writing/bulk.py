"""The bulk writer: Whoosh's writer interface, over batches that each become a segment."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from typing import Any

from whoosh import writing
from whoosh.reading import SegmentReader

from trigram_index.base.parallel import ITEM_OVERHEAD, Pipeline, local_processes
from whoosh_trigram.query.searcher import Searcher
from whoosh_trigram.query.view import view_of
from whoosh_trigram.settings import Recipe, remove_unused_copies
from whoosh_trigram.w3.reading import SegmentArrays
from whoosh_trigram.w3.rewriting import merged
from whoosh_trigram.w3.storage import Codec, Storage, remove_leftovers, segment_bytes
from whoosh_trigram.w3.writing import SegmentFiles
from whoosh_trigram.writing import merging
from whoosh_trigram.writing.batches import Batch, build_segment
from whoosh_trigram.writing.drafts import Draft, Drafter

# A batch at work takes about this many times the bytes that its text has characters.
_BYTES_PER_CHARACTER = 16
_ITEM_CHARACTERS = 16
# Workers start on small batches, so that a short job keeps them all busy.
_FIRST_SHARED_BATCH = 1 << 22


def _build_and_save(folder: str, indexname: str, batch: Batch) -> Any:
    return build_segment(batch).save(Storage(folder), indexname)


class BulkWriter(writing.SegmentWriter):
    """What ``ix.writer()`` returns. Nothing shows until `commit`, and then all does at once.

    `limitmb` bounds a batch's memory. Batches are built on the `executor`, or on `procs` local
    processes. A document that is refused leaves the writer as it was.
    """

    def __init__(
        self,
        ix: Any,
        limitmb: int = 512,
        executor: Executor | None = None,
        procs: int = 1,
        **options: Any,
    ) -> None:
        self._own_executor = local_processes(procs) if executor is None and procs > 1 else None
        self.storage, self.indexname = ix.storage, ix.indexname
        self.use_executor(executor or self._own_executor)
        self._limit = max(int(limitmb * 2**20) // _BYTES_PER_CHARACTER, 1)
        self._drafts: list[Draft] = []
        self._pending = self._flushed = self._count = self._open_groups = 0
        self._written: list[Any] = []
        self._keys: dict[tuple[str, bytes], list[int]] = {}
        self._replaced: list[int] = []
        self.is_closed, self.writelock = False, None
        try:
            super().__init__(ix, limitmb=limitmb, **{"codec": Codec(), **options})
            self.recipe = Recipe.of(self.storage, self.schema)
        except BaseException:
            if self.writelock is not None and getattr(self.writelock, "locked", False):
                self.writelock.release()
            raise

    @cached_property
    def _drafter(self) -> Drafter:
        return Drafter(self.schema)

    @cached_property
    def _committed(self) -> Searcher:
        return self.searcher()

    def searcher(self, **options: Any) -> Searcher:
        return Searcher(self.reader(), **options)

    def use_executor(self, executor: Executor | None) -> None:
        """Choose where batches are built, before any document is added."""
        # Sending a segment back takes a third as long as building it.
        build: Callable[[Batch], Any] = build_segment
        if isinstance(executor, ProcessPoolExecutor) and isinstance(self.storage, Storage):
            build = partial(_build_and_save, os.path.abspath(self.storage.folder), self.indexname)
        self._shared, self._pipeline = executor is not None, Pipeline(build, executor)

    def configure(self, **options: Any) -> bool:
        """Change `create_in`'s options with this commit, and say whether any differs.

        Documents that are in the index already keep their tags unless they are added again.
        """
        if self._count:
            raise writing.IndexingError("Can't change options after adding data to writer")
        old, self.recipe = self.recipe, self.recipe.changed(self.indexname, options)
        self.recipe.save(self.storage, self.schema)
        return old.options != self.recipe.options

    def add_document(self, /, **fields: Any) -> None:
        self._check_state()
        self.add_draft(self._drafter.draft(fields), self._drafter.keys(fields))

    def update_document(self, /, **fields: Any) -> None:
        """Unlike Whoosh's, it also replaces a document that this writer added."""
        self._check_state()
        draft, keys = self._drafter.draft(fields), self._drafter.keys(fields)
        for key in keys:
            self._replaced += self._keys.pop(key, ())
            if self.segments:
                for document in view_of(self._committed).term(*key).documents.tolist():
                    self.delete_document(document)
        self.add_draft(draft, keys)

    def delete_by_query(self, q: Any, searcher: Any = None) -> int:
        count: int = super().delete_by_query(q, searcher or self._committed)
        return count

    def add_field(self, fieldname: str, fieldspec: Any, **options: Any) -> None:
        self._change_schema(
            lambda: writing.SegmentWriter.add_field(self, fieldname, fieldspec, **options)
        )

    def remove_field(self, fieldname: str) -> None:
        self._change_schema(lambda: writing.SegmentWriter.remove_field(self, fieldname))

    def start_group(self) -> None:
        self._open_groups += 1

    def end_group(self) -> None:
        self._open_groups -= 1

    def doc_count(self) -> int:
        return self._count + int(super().doc_count())

    def commit(
        self, mergetype: Any = None, optimize: bool | None = None, merge: bool | None = None
    ) -> None:
        self._check_state()
        with self._closing():
            self._flush()
            self._save(self._pipeline.finish())
            self._delete_replaced()
            mergetype = mergetype or self.mergetype
            if mergetype:
                segments = [*mergetype(self, self.segments), *self._written]
            elif self.optimize if optimize is None else optimize:
                segments = self._optimized([*self.segments, *self._written])
            elif self.merge if merge is None else merge:
                kept, chosen = merging.choose(self.segments, self._bytes)
                segments = [
                    *kept,
                    *(new for group in chosen for new in self._merge(group)),
                    *self._written,
                ]
            else:
                segments = [*self.segments, *self._written]
            if self._added:
                segments.append(self._finalize_segment())
            self._commit_toc(segments)

    def __exit__(self, *failure: Any) -> None:
        if not self.is_closed:
            super().__exit__(*failure)

    def cancel(self) -> None:
        if not self.is_closed:
            with self._closing():
                pass

    @contextmanager
    def _closing(self) -> Iterator[None]:
        """Whatever happens, release the lock and remove what the latest commit doesn't use."""
        try:
            yield
        finally:
            self.is_closed = True
            self._pipeline.cancel()
            if self._own_executor is not None:
                self._own_executor.shutdown(cancel_futures=True)
            if "_committed" in vars(self):
                self._committed.close()
            for clean_up in (
                self._close_segment,
                self._tempstorage.destroy,
                self._remove_leftovers,
            ):
                with suppress(Exception):
                    clean_up()
            if self.writelock:
                self.writelock.release()

    def _remove_leftovers(self) -> None:
        if self.writelock:
            remove_unused_copies(
                self.storage, self.indexname, remove_leftovers(self.storage, self.indexname)
            )

    def _change_schema(self, change: Callable[[], None]) -> None:
        if self._count:
            raise writing.IndexingError("Can't modify schema after adding data to writer")
        change()
        self._drafter = Drafter(self.schema)

    def add_draft(self, draft: Draft, keys: Iterable[tuple[str, bytes]] = ()) -> None:
        limit = (
            min(self._limit, max(_FIRST_SHARED_BATCH, self._flushed // 8))
            if self._shared
            else self._limit
        )
        if self._pending >= limit and not self._open_groups:
            try:
                self._flush()
            except BaseException:
                self.cancel()  # A batch is lost, so the rest must not be committed without it.
                raise
        for key in keys:
            self._keys.setdefault(key, []).append(self._count)
        self._drafts.append(draft)
        self._count += 1
        items = sum(map(len, draft.items.values()))
        others = sum(
            len(value) for value in draft.stored.values() if isinstance(value, str | bytes)
        )
        self._pending += (
            max(sum(map(len, draft.texts)), others) + _ITEM_CHARACTERS * items + ITEM_OVERHEAD
        )

    def _flush(self) -> None:
        if self._drafts:
            drafts, self._drafts = self._drafts, []
            self._flushed, self._pending = self._flushed + self._pending, 0
            self._save(self._pipeline.put(Batch(self.schema, self.recipe, drafts)))

    def _save(self, results: Iterable[tuple[Batch, Any]]) -> None:
        for _, built in results:
            unsaved = isinstance(built, SegmentFiles)
            self._written.append(built.save(self.storage, self.indexname) if unsaved else built)

    def _delete_replaced(self) -> None:
        segments, start, end = iter(self._written), 0, 0
        for number in sorted(self._replaced):
            while number >= end:
                segment = next(segments)
                start, end = end, end + segment.doc_count_all()
            segment.delete_document(number - start)

    def _bytes(self, segment: Any) -> int:
        return segment_bytes(self.storage, segment)

    def _optimized(self, segments: list[Any]) -> list[Any]:
        if not self._added and sum(map(self._bytes, segments)) <= merging.MOST_OPTIMIZED_BYTES:
            return self._merge(segments)
        if not self._added and len(segments) == 1 and not segments[0].has_deletions():
            return segments
        return list(writing.OPTIMIZE(self, segments))  # Slow, but it streams.

    def _merge(self, segments: list[Any]) -> list[Any]:
        readers = [
            SegmentReader(self.storage, self.schema, one) for one in segments if one.doc_count()
        ]
        try:
            arrays = list(map(SegmentArrays, readers))
            return (
                [merged(arrays, self.schema).save(self.storage, self.indexname)] if arrays else []
            )
        finally:
            for reader in readers:
                reader.close()

"""The writer: Whoosh's interface, over batches of documents that each become a segment."""

import copy
import gc
import os
import tempfile
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from whoosh import fields, index, query, reading, searching, writing
from whoosh.filedb.filestore import FileStorage, Storage
from whoosh.util.filelock import try_for

from trigram_index.base.errors import TrigramError
from trigram_index.base.parallel import Pipeline, is_cluster, local_processes, scattered
from trigram_index.base.types import Float64s, Integers
from trigram_index.engine.container import Write
from trigram_index.engine.labels import LabelColumn, LabelList
from trigram_index.engine.segment import SegmentBuilder
from whoosh_trigram.codec.files import read_file
from whoosh_trigram.codec.segment import COLUMNS, MAIN, SegmentRecord
from whoosh_trigram.codec.storage import DurableStorage, commit_contents, remove_leftovers
from whoosh_trigram.codec.stored import MISSING, number_parts, part_of, to_codes
from whoosh_trigram.migrations.schemas import OBSOLETE_FILES
from whoosh_trigram.schema import ORIGIN, add_confidences, keeps_confidence, tag_fields
from whoosh_trigram.settings.recipe import MODEL_ENCODER, Recipe, differing, remove_unused_copies
from whoosh_trigram.writer.batches import Batch
from whoosh_trigram.writer.drafts import CORRECTED, SIZE, Columns, Draft, Drafter
from whoosh_trigram.writer.importing import drafts_of
from whoosh_trigram.writer.merger import Merger
from whoosh_trigram.writer.renewal import Renewals, joined_reader

# A batch at work takes about this many times the bytes that its text has characters.
_BYTES_PER_CHARACTER = 16
# Workers start on small batches, so that a short job keeps them all busy. Smaller ones would
# cost more in all, since each writes its own vocabulary. They grow slowly, as the last runs alone.
_FIRST_SHARED_BATCH = 1 << 23

MergeType = Callable[["Writer", list[SegmentRecord]], list[SegmentRecord]]


def _build(
    storage: Storage | None, indexname: str, batch: Batch, encoder: str | bytes | None = None
) -> SegmentRecord:
    """`encoder` is the path or content of the model's, for a worker that can't read the index."""
    if encoder is not None and batch.recipe is not None:
        from whoosh_trigram.settings.encoders import StoredEncoder

        stored = StoredEncoder(batch.schema.settings[MODEL_ENCODER], encoder)
        batch = batch._replace(recipe=batch.recipe._replace(encoder=stored))
    # A batch makes many objects and no cycles, and each collection would walk the caller's heap.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return SegmentRecord(indexname, batch.cells.size).write(MAIN, batch.write, storage)
    finally:
        if collecting:
            gc.enable()


class Writer(writing.IndexWriter):
    """What ``ix.writer()`` returns. Nothing shows until `commit`, and then all does at once.

    A document that is refused leaves the writer as it was. The commit also saves, in today's
    format, any segment that was in another.
    """

    def __init__(
        self,
        ix: index.FileIndex,
        renewals: Renewals,
        limitmb: float,
        executor: Executor | None,
        procs: int,
        timeout: float,
        delay: float,
    ) -> None:
        self.storage, self.indexname, self.is_closed = ix.storage, ix.indexname, False
        self._ix = ix
        self.merge, self.optimize, self.mergetype = True, False, None
        self.survives_failure = False  # whether a failed write leaves it open, to try again
        self.writelock = ix.lock("WRITELOCK")
        if not try_for(
            partial(self.writelock.acquire, blocking=False), timeout=timeout, delay=delay
        ):
            raise index.LockError
        try:
            contents = ix._read_toc()
            self.schema, self.generation = contents.schema, contents.generation + 1
            self.recipe = Recipe.of(self.storage, self.schema)
            leaves = renewals.leaves(self.storage, self.schema, contents.segments, 0)
            self.segments: list[SegmentRecord] = [leaf.segment() for leaf in leaves]
            self.renews = any(record.unsaved for record in self.segments)
            self.renews |= OBSOLETE_FILES in self.schema.settings
        except BaseException:
            self.writelock.release()
            raise
        self.recipe.add_fields(self.schema)
        self.drafter, self._drafts = Drafter(self.schema), Columns()
        self._added: list[SegmentRecord] = []
        self._updates: dict[str, dict[bytes, int]] = {}  # the last added document with each key
        self._corrections: dict[int, LabelList] = {}  # of the updates that are not replaced yet
        # The full batches that are not saved yet: those in the pipeline, and those that wait.
        self._building, self._waiting = deque[Columns](), deque[Columns]()
        self._pending = self._flushed = self._count = self._open_groups = 0
        self._most_pending = max(int(limitmb * 2**20) // _BYTES_PER_CHARACTER, 1)
        self._scratch = ExitStack()
        self._own_executor = local_processes(procs) if executor is None and procs > 1 else None
        self.use_executor(executor or self._own_executor)

    def use_executor(self, executor: Executor | None) -> None:
        """Choose where batches are built, before any document is added."""
        self._executor = executor
        storage = self.storage if executor is None else None
        if isinstance(executor, ProcessPoolExecutor) and isinstance(self.storage, DurableStorage):
            storage = DurableStorage(os.path.abspath(self.storage.folder))  # Nothing is sent back.
        self._limit = min(self._most_pending, 1 << 62 if executor is None else _FIRST_SHARED_BATCH)
        self._new_pipeline = partial(
            Pipeline[Batch, SegmentRecord], partial(_build, storage, self.indexname), executor
        )
        self._pipeline = self._new_pipeline()
        self._shared_encoder: str | None = None

    def configure(self, **options: object) -> bool:
        """Change `create_in`'s options with this commit, and say whether the tags may differ.

        Documents that are in the index already keep their tags unless they are added again.
        """
        self._check_nothing_added()
        old, self.recipe = self.recipe, self.recipe.changed(self.indexname, options)
        self.recipe.save(self.storage, self.indexname, self.schema)
        self.recipe = Recipe.of(self.storage, self.schema)
        self.drafter = Drafter(self.schema)
        return not self.recipe.tags_like(old, options)

    def change_search_settings(self, settings: Mapping[str, object]) -> bool:
        """Save some `search_settings` with this commit, and say whether any differs."""
        self._check_state()
        changed = differing(self.schema, settings)
        self.schema.settings.update(settings)
        return bool(changed)

    def add_field(self, fieldname: str, fieldspec: fields.FieldType, glob: bool = False) -> None:
        self._check_nothing_added()
        self.schema.add(fieldname, fieldspec, glob)
        self.drafter = Drafter(self.schema)

    def remove_field(self, fieldname: str) -> None:
        self._check_nothing_added()
        if fieldname in (*tag_fields(self.schema), ORIGIN):
            raise TrigramError(f"the field {fieldname!r} holds the index's tags, so it has to stay")
        self.schema.remove(fieldname)
        self.drafter = Drafter(self.schema)

    def add_document(self, /, **fields: object) -> None:
        self.add_draft(self.drafter.draft(fields))

    def update_document(self, /, **fields: object) -> None:
        """Unlike Whoosh's, it also replaces a document that this writer added.

        A user's correction passes to the new version, unless its document has been deleted.
        """
        draft, keys = self.drafter.draft(fields), self.drafter.keys(fields)
        replaced: list[int] = []
        corrections: list[Sequence[str]] = []
        if self.segments and keys:
            view = self._committed.view
            replaced = [n for name, key in keys for n in view.term(name, key).documents.tolist()]
            corrected = view.corrections.keys() & replaced
            corrections = [view.corrections[n] for n in corrected if not self.is_deleted(n)]
        earlier: set[int] = set()
        if self._corrections:
            added = (self._updates.get(name, {}).get(key, -1) for name, key in keys)
            earlier = self._corrections.keys() & added
            corrections += [self._corrections[number] for number in earlier]
        if corrections:
            draft.setdefault(CORRECTED, tuple(corrections[-1]))
        self.add_draft(draft)
        for number in earlier:
            del self._corrections[number]
        if CORRECTED in draft:
            self._corrections[self._count - 1] = draft[CORRECTED]
        for name, key in keys:
            self._updates.setdefault(name, {})[key] = self._count - 1
        for number in replaced:
            self.delete_document(number)

    def add_draft(self, draft: Draft) -> None:
        self._check_state()
        if self._pending >= self._limit and not self._open_groups:
            self._flush()
        self._drafts.add(draft)
        self._count += 1
        self._pending += draft[SIZE]

    def add_reader(self, reader: reading.IndexReader) -> None:
        """Add another index's documents. They keep their tags, if they have any."""
        self._check_state()
        theirs = tag_fields(reader.schema) if ORIGIN in reader.schema.names() else ()
        if clashes := set(reader.schema.names()).intersection(tag_fields(self.schema)) - {*theirs}:
            raise TrigramError(
                f"the other index has its own field {min(clashes)!r}, where this one has tags: "
                "give create_in another language_field or category_field"
            )
        if reader.doc_count() and keeps_confidence(reader.schema):
            add_confidences(self.schema)
        for leaf, _ in reader.leaf_readers() if reader.doc_count() else ():
            with self.group():  # Nested documents have to stay in one segment.
                for number, draft in enumerate(drafts_of(leaf, self.schema)):
                    if not leaf.is_deleted(number):
                        self.add_draft(draft)

    def start_group(self) -> None:
        if self._pending >= self._limit and not self._open_groups:
            self._flush()
        self._open_groups += 1

    def end_group(self) -> None:
        self._open_groups -= 1

    def delete_document(self, docnum: int, delete: bool = True) -> None:
        self._check_state()
        record, number = self._locate(docnum)
        record.delete_document(number, delete)
        if not delete:
            self._forget_committed()

    def delete_by_query(self, q: query.Query, searcher: searching.Searcher | None = None) -> int:
        matches = (searcher or self._committed).docs_for_query(q, for_deletion=True)
        numbers = [number for number in matches if not self.is_deleted(number)]
        for number in numbers:
            self.delete_document(number)
        return len(numbers)

    def is_deleted(self, docnum: int) -> bool:
        record, number = self._locate(docnum)
        return record.is_deleted(number)

    def deleted_count(self) -> int:
        return sum(record.deleted_count() for record in self.segments)

    def has_deletions(self) -> bool:
        return bool(self.deleted_count())

    def doc_count(self) -> int:
        """As in Whoosh, how many documents this writer has added."""
        return self._count

    def set_columns(
        self,
        documents: Integers,
        lists: Mapping[str, Sequence[LabelList]],
        numbers: Mapping[str, Float64s],
    ) -> None:
        """Change `Labels` and `Numbers` fields in documents of the index, and no other part."""
        self._check_state()
        for record, base in zip(self.segments, self._bases, strict=False):
            rows = np.flatnonzero((documents >= base) & (documents < base + record.size)).tolist()
            if rows:
                changes = {name: [labels[row] for row in rows] for name, labels in lists.items()}
                values = {part_of(self.schema, name): new[rows] for name, new in numbers.items()}
                local = documents[rows] - base
                rewrite = partial(self._write_columns, record, local, changes, values)
                record.write(COLUMNS, rewrite, self.storage)
        self._forget_committed()

    def reader(self, reuse: None = None) -> reading.IndexReader:
        """The last commit, with this writer's deletions so far."""
        self._check_state()
        leaves = [
            reading.SegmentReader(self.storage, self.schema, record, self.generation)
            for record in map(copy.copy, self.segments)
        ]
        return joined_reader(leaves, self.schema, self.generation)

    def searcher(self, **options: Any) -> searching.Searcher:
        return self._ix.searcher_over(self.reader(), **options)

    def show_added(self) -> None:
        """Let `reader` and deletions see the documents added so far, as if they were committed."""
        self._check_state()
        self._flush()
        self._collect(self._pipeline.finish)
        self._merger.delete_replaced(self._added, self._updates)
        self.segments += self._added
        self._added, self._updates, self._corrections, self._count = [], {}, {}, 0
        self._forget_committed()

    def commit(
        self,
        mergetype: MergeType | None = None,
        optimize: bool | None = None,
        merge: bool | None = None,
        *,
        purge: bool = False,
    ) -> None:
        """Merge as needed, and make all that was done show at once. `optimize` merges all.

        `purge` rewrites each segment that has deleted documents, so that no file keeps any of them.
        """
        self._check_state()
        mergetype = mergetype or self.mergetype
        optimize = mergetype is writing.OPTIMIZE or (
            self.optimize if optimize is None else optimize
        )
        merge = mergetype is writing.MERGE_SMALL or (self.merge if merge is None else merge)
        try:
            if mergetype not in (None, writing.OPTIMIZE, writing.MERGE_SMALL):
                self.segments, optimize, merge = mergetype(self, self.segments), False, False
            self.show_added()
            records = [record for record in self.segments if record.doc_count()]
            if optimize:
                records = self._merger.optimized(records)
            elif merge:
                records = self._merger.balanced(records)
            else:
                records = self.segments
            if purge:
                records = self._merger.purged(records)
            saved = [record.save(self.storage) for record in records]
            contents = index.TOC(self.schema, saved, self.generation)
            commit_contents(self.storage, self.indexname, contents)
        except BaseException:
            self._recover()
            raise
        self._close()

    def cancel(self) -> None:
        self._close()

    def __exit__(self, *failure: object) -> None:
        if not self.is_closed:
            super().__exit__(*failure)

    @cached_property
    def _committed(self) -> searching.Searcher:
        return self.searcher()

    @cached_property
    def _bases(self) -> list[int]:
        return list(accumulate((record.size for record in self.segments), initial=0))

    def _forget_committed(self) -> None:
        for cached in ("_committed", "_bases"):
            self.__dict__.pop(cached, None)

    @property
    def _merger(self) -> Merger:
        return Merger(self.storage, self.schema, self.indexname)

    def _locate(self, docnum: int) -> tuple[SegmentRecord, int]:
        if not 0 <= docnum < self._bases[-1]:
            raise writing.IndexingError(f"No document ID {docnum!r} in this index")
        segment = bisect_right(self._bases, docnum) - 1
        return self.segments[segment], docnum - self._bases[segment]

    def _write_columns(
        self,
        record: SegmentRecord,
        documents: Integers,
        changes: Mapping[str, Sequence[LabelList]],
        numbers: Mapping[str, Float64s],
        write: Write,
    ) -> None:
        segment, out = record.open(self.storage), SegmentBuilder(write, record.size)
        for name in sorted({*segment.names("labels"), *changes}):
            column = segment.labels(name) or LabelColumn.empty(
                record.size, self.schema[name].single
            )
            out.add_labels(
                name, column.replaced(documents, changes[name]) if name in changes else column
            )
        for part in sorted({*number_parts(segment).values(), *numbers}):
            codes = np.full(record.size, float(MISSING))
            if (old := segment.numbers(part)) is not None:
                codes[:] = old
            if part in numbers:
                codes[documents] = to_codes(part, numbers[part])
            out.add_numbers(part, codes, MISSING)
        out.close()

    def _share_encoder(self) -> None:
        """Give the model's encoder, once, to workers that can't map the index's copy."""
        name, executor = self.schema.settings.get(MODEL_ENCODER), self._executor
        if executor is None or name == self._shared_encoder:
            return
        shared: list[object] = []
        if name and is_cluster(executor):
            shared.append(scattered(executor, read_file(self.storage, name)))
        elif name and not isinstance(self.storage, FileStorage):
            folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
            path = Path(self._scratch.enter_context(folder), name)
            path.write_bytes(read_file(self.storage, name))
            shared.append(str(path))
        self._pipeline, self._shared_encoder = self._new_pipeline(*shared), name

    def _flush(self) -> None:
        if self._drafts.size:
            self._waiting.append(self._drafts)
            self._drafts, self._flushed, self._pending = Columns(), self._flushed + self._pending, 0
            if self._executor is not None:
                self._limit = min(self._most_pending, max(_FIRST_SHARED_BATCH, self._flushed // 8))
        while self._waiting:
            self._share_encoder()
            self._building.append(self._waiting.popleft())
            batch = Batch(self.schema, self.recipe, self._building[-1])
            self._collect(partial(self._pipeline.put, batch))

    def _collect(self, results: Callable[[], Iterable[tuple[Batch, SegmentRecord]]]) -> None:
        try:
            for _, record in results():
                self._added.append(record.save(self.storage))
                self._building.popleft()
        except BaseException:
            self._recover()
            raise

    def _recover(self) -> None:
        """After a failed write: close, or take back the unsaved batches and free the disk."""
        if not self.survives_failure:
            self._close()
            return
        self._pipeline.cancel()
        self._building, self._waiting = deque(), self._building + self._waiting
        with suppress(Exception):
            contents = remove_leftovers(self.storage, self.indexname, self.segments + self._added)
            self.generation = contents.generation + 1  # A commit can fail after it has shown.

    def _check_state(self) -> None:
        if self.is_closed:
            raise writing.IndexingError("This writer is closed")

    def _check_nothing_added(self) -> None:
        self._check_state()
        if self._count:
            raise writing.IndexingError("Can't modify schema after adding data to writer")

    def _close(self) -> None:
        """Release the lock, and remove what the latest commit doesn't use."""
        if not self.is_closed:
            self.is_closed = True
            self._pipeline.cancel()
            if self._own_executor is not None:
                self._own_executor.shutdown(cancel_futures=True)
            self._scratch.close()
            self._forget_committed()
            with suppress(Exception):
                contents = remove_leftovers(self.storage, self.indexname)
                remove_unused_copies(self.storage, self.indexname, contents.schema)
            self.writelock.release()

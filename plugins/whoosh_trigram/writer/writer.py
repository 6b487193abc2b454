"""The writer: Whoosh's interface, over a pipeline that makes segments of its documents."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import accumulate

import numpy as np
from whoosh import fields, index, query, reading, searching, writing
from whoosh.util.filelock import FileLock

from trigram_index.base.errors import TrigramError
from trigram_index.base.types import Integers
from trigram_index.engine.labels import LabelList
from trigram_index.engine.lexicon import FREQUENCY
from whoosh_trigram.codec.segment import COLUMNS, SegmentRecord
from whoosh_trigram.codec.storage import commit_contents, remove_leftovers
from whoosh_trigram.migrations.schemas import OBSOLETE_FILES
from whoosh_trigram.schema import ORIGIN, add_confidences, keeps_confidence, tag_fields
from whoosh_trigram.settings import Recipe, differing, remove_unused_files
from whoosh_trigram.writer.drafts import CORRECTED, Draft, Drafter
from whoosh_trigram.writer.importing import drafts_of, joined_reader, renewed_leaves
from whoosh_trigram.writer.pipeline import BatchPipeline
from whoosh_trigram.writer.rewriting import NewLabels, NewNumbers, Rewriter

MergeType = Callable[["Writer", list[SegmentRecord]], list[SegmentRecord]]


class Writer(writing.IndexWriter):
    """What ``ix.writer()`` returns. Nothing shows until `commit`, and then all does at once.

    A document that is refused leaves the writer as it was. The commit also saves, in today's
    format, any segment that was in another.
    """

    merge, optimize, mergetype, is_closed = True, False, None, False
    survives_failure = False  # whether a failed write leaves it open, to try again

    def __init__(self, ix: index.FileIndex, lock: FileLock, pipeline: BatchPipeline) -> None:
        """It is handed the index's write lock, and releases that when it closes."""
        self._ix, self.storage, self.indexname, self.writelock = ix, ix.storage, ix.indexname, lock
        self._pipeline, self.use_executor = pipeline, pipeline.use_executor
        contents = ix._read_toc()
        self.schema, self.generation = contents.schema, contents.generation + 1
        self.recipe = Recipe.of(self.storage, self.schema)
        leaves = renewed_leaves(self.storage, contents, ix._renewed)
        self.segments: list[SegmentRecord] = [leaf.segment() for leaf in leaves]
        is_old = OBSOLETE_FILES in self.schema.settings
        self.renews = is_old or any(record.unsaved for record in self.segments)
        self.recipe.add_fields(self.schema)
        self.drafter, self._count, self._open_groups = Drafter(self.schema), 0, 0
        self._updates: dict[str, dict[bytes, int]] = {}  # the last added document with each key
        self._corrections: dict[int, LabelList] = {}  # of the updates that are not replaced yet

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
        replaced, corrections = list[int](), list[Sequence[str]]()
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
        if self._pipeline.is_full and not self._open_groups:
            self._flush()
        self._pipeline.add(draft)
        self._count += 1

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
        if self._pipeline.is_full and not self._open_groups:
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

    def set_columns(self, documents: Integers, lists: NewLabels, numbers: NewNumbers) -> None:
        """Change `Labels` and `Numbers` fields in documents of the index, and no other part."""
        self._check_state()
        for record, base in zip(self.segments, self._bases, strict=False):
            rows = np.flatnonzero((documents >= base) & (documents < base + record.size)).tolist()
            if rows:
                labels = {name: [new[row] for row in rows] for name, new in lists.items()}
                values = {name: new[rows] for name, new in numbers.items()}
                old, places = record.open(self.storage), documents[rows] - base
                with record.writing(COLUMNS, self.storage) as out:
                    self._rewriter.patch_columns(old, out, places, labels, values)
        self._forget_committed()

    def reader(self, reuse: None = None) -> reading.IndexReader:
        """The last commit, with this writer's deletions so far."""
        self._check_state()
        opened = partial(reading.SegmentReader, self.storage, self.schema)
        leaves = [opened(copy.copy(record), self.generation) for record in self.segments]
        return joined_reader(leaves, self.schema, self.generation)

    def searcher(self, **options: object) -> searching.Searcher:
        return self._ix.searcher_over(self.reader(), **options)

    def show_added(self) -> None:
        """Let `reader` and deletions see the documents added so far, as if they were committed."""
        self._check_state()
        self._flush(wait=True)
        self._delete_replaced(self._pipeline.built)
        self.segments += self._pipeline.built
        self._pipeline.built, self._updates, self._corrections, self._count = [], {}, {}, 0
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
        mergetype, rewriter = mergetype or self.mergetype, self._rewriter
        optimize = self.optimize if optimize is None else optimize
        merge = mergetype is writing.MERGE_SMALL or (self.merge if merge is None else merge)
        with self._recovering():
            if mergetype not in (None, writing.OPTIMIZE, writing.MERGE_SMALL):
                self.segments, optimize, merge = mergetype(self, self.segments), False, False
            optimize = optimize or mergetype is writing.OPTIMIZE
            self.show_added()
            records = self.segments
            if optimize or merge or purge:
                records = [record for record in records if record.doc_count()]
            if optimize and records:
                records = [rewriter.merged(records)]
            elif merge:
                records = rewriter.balanced(records)
            if purge:
                records = [rewriter.merged([r]) if r.has_deletions() else r for r in records]
            saved = [record.save(self.storage) for record in records]
            contents = index.TOC(self.schema, saved, self.generation)
            commit_contents(self.storage, self.indexname, contents)
        self.cancel()  # What was committed stays.

    def cancel(self) -> None:
        """Release the lock, and remove what the latest commit doesn't use."""
        if not self.is_closed:
            self.is_closed = True
            self._pipeline.stop()
            self._pipeline.resources.close()
            self._forget_committed()
            with suppress(Exception):
                remove_unused_files(self.storage, self.indexname)
            self.writelock.release()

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
        self.__dict__.pop("_committed", None)
        self.__dict__.pop("_bases", None)

    @property
    def _rewriter(self) -> Rewriter:
        return Rewriter(self.storage, self.schema, self.indexname)

    def _locate(self, docnum: int) -> tuple[SegmentRecord, int]:
        if not 0 <= docnum < self._bases[-1]:
            raise writing.IndexingError(f"No document ID {docnum!r} in this index")
        segment = bisect_right(self._bases, docnum) - 1
        return self.segments[segment], docnum - self._bases[segment]

    def _delete_replaced(self, added: list[SegmentRecord]) -> None:
        """Delete the added documents that a later update has replaced."""
        snapshot = self._rewriter.snapshot(added if self._updates else [])
        for name, latest in self._updates.items():
            # Looking up only the keys that several documents have spares most lookups.
            terms, table = snapshot.terms(name).whole()
            distinct, ranks = terms.ranked()
            for key in distinct.keys.take(np.bincount(ranks, table[:, FREQUENCY]) > 1).to_list():
                documents = snapshot.counts(snapshot.terms(name).exactly(key)).documents
                for number in documents[documents < latest.get(key, 0)].tolist():
                    segment = snapshot.segment_of(number)
                    added[segment].delete_document(number - snapshot.bases[segment])

    def _flush(self, wait: bool = False) -> None:
        with self._recovering():
            self._pipeline.flush(self.schema, self.recipe, wait)

    @contextmanager
    def _recovering(self) -> Iterator[None]:
        """After a failed write: close, or take back the unsaved batches and free the disk."""
        try:
            yield
        except BaseException:
            if self.survives_failure:
                self._pipeline.stop()
                with suppress(Exception):
                    kept = self.segments + self._pipeline.built
                    latest = remove_leftovers(self.storage, self.indexname, kept)
                    self.generation = latest.generation + 1  # A commit can fail after it has shown.
            else:
                self.cancel()
            raise

    def _check_state(self) -> None:
        if self.is_closed:
            raise writing.IndexingError("This writer is closed")

    def _check_nothing_added(self) -> None:
        self._check_state()
        if self._count:
            raise writing.IndexingError("Can't modify schema after adding data to writer")

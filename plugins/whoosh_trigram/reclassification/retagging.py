"""Give indexed documents another language, from their stored text.

Their segment is written again with their words and tags replaced. So every document keeps its
number and its place in a group, and all its other fields, whether or not they are stored.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, cast

import numpy as np
from whoosh.filedb.filestore import Storage

from trigram_index.base.document import Document, Margins, Tags
from trigram_index.base.parallel import batched
from trigram_index.base.types import Float64s, Int64s
from trigram_index.classifiers.batch import DocumentBatch
from trigram_index.classifiers.classifier import BATCH_CHARACTERS
from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.container import Container, Write
from trigram_index.engine.lexicon import Lexicon
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.segment import Segment, SegmentBuilder
from trigram_index.engine.snapshot import Snapshot
from trigram_index.engine.term_sets import TermSet
from trigram_index.tagging.tagger import Tagger
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.codec.metadata import DIGEST, MARGINS, document_from
from whoosh_trigram.codec.origins import FIRST_LANGUAGE, tag_labels, tags_from
from whoosh_trigram.codec.segment import MAIN, SegmentRecord
from whoosh_trigram.codec.stored import MISSING, part_of
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CONFIDENCES, ORIGIN, keeps_confidence, tagged_fields
from whoosh_trigram.settings.recipe import Recipe
from whoosh_trigram.writer.batches import Batch
from whoosh_trigram.writer.drafts import KEPT_TAGS, NUMBER, TEXT, Columns, Draft
from whoosh_trigram.writer.importing import merge_into
from whoosh_trigram.writer.word_fields import Tokens, add_word_field


class StoredTexts:
    """The texts of the documents' tagged fields."""

    def __init__(self, view: View) -> None:
        self._view, self._names = view, tagged_fields(view.schema)
        self._lengths = [view.snapshot.numbers(name + LENGTH, 0) for name in self._names]
        self._has_margins = DIGEST in view.schema and MARGINS in view.schema

    def texts(self, number: int) -> list[str]:
        """One for each field. All are empty if any field has words and no stored text."""
        texts = []
        for name, lengths in zip(self._names, self._lengths, strict=True):
            text = self._view.stored(name, number)
            if not isinstance(text, str) and lengths[number]:
                return [""] * len(self._names)
            texts.append(text if isinstance(text, str) else "")
        return texts

    def language_text(self, number: int, tagger: Tagger) -> str:
        text, *others = self.texts(number) or [""]
        margins = self._view.stored(MARGINS, number) if self._has_margins and text else None
        title = "\n".join(filter(None, others))
        return tagger.language_text(Document("", text, title, margins=cast(Margins, margins or ())))


class Retagger(NamedTuple):
    """Without a `storage`, the new segments are in memory."""

    view: View
    recipe: Recipe
    storage: Storage | None

    def with_languages(
        self,
        records: Sequence[SegmentRecord],
        languages: Mapping[int, str],
        first: Mapping[int, str],
    ) -> tuple[list[SegmentRecord], set[int]]:
        """The view's segments with new `languages`, and the numbers of the documents that changed.

        A document stays as it is if its stored text is not what was indexed.
        """
        numbers, changed = np.array(sorted(languages), np.int64), set[int]()
        stored, snapshot, result = StoredTexts(self.view), self.view.snapshot, list(records)
        places = (place for place, record in enumerate(records) if record.size)
        for place, old, base in zip(places, snapshot.segments, snapshot.bases, strict=False):
            own = numbers[(numbers >= base) & (numbers < base + old.size)]
            if not len(own):
                continue
            documents = ((number, stored.texts(number)) for number in own.tolist())
            batches = batched(documents, lambda one: sum(map(len, one[1])), BATCH_CHARACTERS)
            drafts = [one for batch in batches for one in self._drafts(batch, languages, first)]
            fresh = Segment(
                [_container(Batch(self.view.schema, self.recipe, Columns(drafts)).write)]
            )
            same = np.ones(len(own), bool)
            for name in tagged_fields(self.view.schema):
                same &= _digests(old, name, own - base) == _digests(
                    fresh, name, np.arange(len(own))
                )
            if same.any():
                patch = _Patch(self.view, old, fresh, np.where(same, own - base, -1))
                result[place] = self._rewritten(records[place], old, _container(patch.write))
                changed.update(own[same].tolist())
        return result, changed

    def _drafts(
        self,
        documents: list[tuple[int, list[str]]],
        languages: Mapping[int, str],
        first: Mapping[int, str],
    ) -> list[Draft]:
        view, tagger = self.view, self.recipe.tagger()
        numbers, texts = zip(*documents, strict=True)
        codes, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
        held = [tags_from(codes.of_document(n)[0], origins.of_document(n)) for n in numbers]
        described = []
        if tagger.rules and tagger.rules.fields:
            described = [document_from(view.reader.stored_fields(n)) for n in numbers]

        def read(given: list[str]) -> list[Tags]:
            supplied, margins = [one.supplied for one in held], [()] * len(held)
            batch = DocumentBatch(tagger.model)
            return tagger.read(texts, given, supplied, margins, batch, described)

        now = read([languages[number] for number in numbers])
        before = read([one.language for one in held]) if tagger.rules else now
        drafts = []
        for number, own, old, was, new in zip(numbers, texts, held, before, now, strict=True):
            # Only what the language decides changes: a rule may have read an unstored field.
            rules = [name for name in new.rules if name in old.rules or name not in was.rules]
            rules += [name for name in old.rules if name not in (*was.rules, *rules)]
            labels = tag_labels(new._replace(rules=rules, corrected=old.corrected), False)
            if new.language != first[number]:
                labels[ORIGIN] += (FIRST_LANGUAGE + first[number],)
            cells: dict[str, object] = {KEPT_TAGS: labels}
            cells |= {name + TEXT: text for name, text in zip(view.tagged_fields, own, strict=True)}
            if keeps_confidence(view.schema) and new.category_confidence is not None:
                cells |= {name + NUMBER: new.category_confidence for name in CONFIDENCES}
            drafts.append(cells)
        return drafts

    def _rewritten(self, record: SegmentRecord, old: Segment, patch: Container) -> SegmentRecord:
        patched = Snapshot([Segment([*old.containers, patch])], [])
        new = SegmentRecord(record.indexname, record.size)
        new.deleted = copy.copy(record.deleted)
        return new.write(MAIN, partial(merge_into, patched, self.view.schema), self.storage)


class _Patch(NamedTuple):
    """The parts of `old` that a language bears on, with `fresh`'s documents put in."""

    view: View
    old: Segment
    fresh: Segment
    places: Int64s  # of each fresh document in `old`, or -1 to leave it out

    def write(self, write: Write) -> None:
        view, old, fresh, places = self
        out, rows = SegmentBuilder(write, old.size), np.flatnonzero(places >= 0)
        for name in tagged_fields(view.schema):
            if old.terms(name) is not None and fresh.terms(name) is not None:
                add_word_field(out, name, self._words(name), view.schema[name].analyzer, False)
        for name in (*view.tag_fields, ORIGIN):
            if (column := old.labels(name)) is not None and (new := fresh.labels(name)) is not None:
                lists = [new.of_document(row) for row in rows.tolist()]
                out.add_labels(name, column.replaced(places[rows], lists))
        for name in CONFIDENCES if keeps_confidence(view.schema) else ():
            codes, part = np.full(old.size, float(MISSING)), part_of(view.schema, name)
            if (held := old.numbers(part)) is not None:
                codes[:] = held
            if (given := fresh.numbers(part)) is not None:
                codes[places[rows]] = given[rows]
            out.add_numbers(part, codes, MISSING)
        row_at = dict(zip(places[rows].tolist(), rows.tolist(), strict=True))
        for part in fresh.names("values"):  # Its drafts had none, so these come from the texts.
            kept, made = old.values(part), fresh.values(part)
            with out.values(part) as values:
                for number in range(old.size):
                    source, row = (made, row_at[number]) if number in row_at else (kept, number)
                    values.extend([ABSENT if source is None else source[row]])
        out.close()

    def _words(self, name: str) -> list[Tokens]:
        stays = np.ones(self.old.size, bool)
        stays[self.places[self.places >= 0]] = False
        old = _tokens(self.old, name, np.flatnonzero(stays))
        new = _tokens(self.fresh, name, np.flatnonzero(self.places >= 0))
        moved = self.places[new.occurrences >> POSITION_BITS] << POSITION_BITS
        return [old, new._replace(occurrences=moved | new.occurrences & POSITION_MASK)]


def _container(content: Callable[[Write], None]) -> Container:
    return Container(SegmentRecord("", 0).write(MAIN, content).unsaved[MAIN])


def _tokens(segment: Segment, name: str, documents: Int64s) -> Tokens:
    """Those of some ascending documents, in a field that the segment has."""
    terms, table = cast(Lexicon, segment.terms(name)).read()
    table = table if len(documents) else table[:0]  # `inverted` takes no documents to mean all.
    starts, occurrences = TermSet.of(table).inverted(documents << POSITION_BITS)
    return Tokens(terms, np.arange(len(table), dtype=np.int32).repeat(np.diff(starts)), occurrences)


def _digests(segment: Segment, name: str, documents: Int64s) -> Float64s:
    """For each document, a sum that differs if its words do, whatever their language."""
    if segment.terms(name) is None:
        return np.zeros(len(documents))
    terms, numbers, occurrences = _tokens(segment, name, documents)
    used, places = np.unique(numbers, return_inverse=True)
    hashes = np.array([hash(key) & 0xFFFFFFF for key in terms.keys.take(used).to_list()], float)
    hashes *= np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants[used]]
    rows = documents.searchsorted(occurrences >> POSITION_BITS)
    return np.asarray(np.bincount(rows, hashes[places], len(documents)), np.float64)

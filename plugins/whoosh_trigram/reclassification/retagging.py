"""Give indexed documents another language, from their stored text.

Their segment is written again with their words and tags replaced. So every document keeps its
number and its place in a group, and all its other fields, whether or not they are stored.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple, cast

import numpy as np
from whoosh.filedb.filestore import Storage

from trigram_index.base.document import Document, Margins, Tags
from trigram_index.base.parallel import batched
from trigram_index.base.types import Floats, Int64s
from trigram_index.classifiers.batch import DocumentBatch
from trigram_index.classifiers.classifier import BATCH_CHARACTERS
from trigram_index.engine.blobs import ABSENT, Blobs
from trigram_index.engine.forms import Tokens
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.segment import Segment
from trigram_index.engine.snapshot import FieldTerms, Snapshot
from trigram_index.engine.term_sets import TermSet
from trigram_index.tagging.tagger import Tagger
from whoosh_trigram.codec.metadata import DIGEST, MARGINS, document_from
from whoosh_trigram.codec.origins import FIRST_LANGUAGE, in_fields, tag_labels, tags_from
from whoosh_trigram.codec.segment import MAIN, SegmentRecord
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.migrations.segments import digests
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CONFIDENCES, ORIGIN, keeps_confidence, tag_fields, tagged_fields
from whoosh_trigram.settings import Recipe
from whoosh_trigram.writer.batches import Batch
from whoosh_trigram.writer.drafts import KEPT_TAGS, TEXT, Columns, Draft
from whoosh_trigram.writer.rewriting import Rewriter
from whoosh_trigram.writer.word_fields import only_words

_Languages = Mapping[int, str]  # by document
_CONFIDENCE = "_confidence"  # a draft's cell, which no batch reads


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
        self, records: Sequence[SegmentRecord], languages: _Languages, first: _Languages
    ) -> tuple[list[SegmentRecord], set[int]]:
        """The view's segments with new `languages`, and the numbers of the documents that changed.

        A document stays as it is if its stored text is not what was indexed.
        """
        numbers, changed = np.array(sorted(languages), np.int64), set[int]()
        schema, stored, snapshot = self.view.schema, StoredTexts(self.view), self.view.snapshot
        result, places = list(records), (place for place, one in enumerate(records) if one.size)
        for place, old, base in zip(places, snapshot.segments, snapshot.bases, strict=False):
            own = numbers[(numbers >= base) & (numbers < base + old.size)]
            if not len(own):
                continue
            documents = ((number, stored.texts(number)) for number in own.tolist())
            batches = batched(documents, lambda one: sum(map(len, one[1])), BATCH_CHARACTERS)
            drafts = [one for batch in batches for one in self._drafts(batch, languages, first)]
            fresh = Batch(schema, self.recipe, Columns(drafts)).built("").open(None)
            rows, same = np.arange(len(own)), np.ones(len(own), bool)
            for name in tagged_fields(schema):
                same &= _digests(old, name, own - base) == _digests(fresh, name, rows)
            if same.any():
                rewriter = Rewriter(self.storage, schema, records[place].indexname)
                patched = _patched(rewriter, old, fresh, drafts, np.where(same, own - base, -1))
                result[place] = rewriter.written(patched).with_deletions_of(records[place])
                changed.update(own[same].tolist())
        return result, changed

    def _drafts(
        self, documents: list[tuple[int, list[str]]], languages: _Languages, first: _Languages
    ) -> Iterator[Draft]:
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
        for number, own, old, was, new in zip(numbers, texts, held, before, now, strict=True):
            # Only what the language decides changes: a rule may have read an unstored field.
            rules = [name for name in new.rules if name in old.rules or name not in was.rules]
            rules += [name for name in old.rules if name not in (*was.rules, *rules)]
            labels = tag_labels(new._replace(rules=rules, corrected=old.corrected), False)
            if new.language != first[number]:
                labels[ORIGIN] += (FIRST_LANGUAGE + first[number],)
            cells = {name + TEXT: text for name, text in zip(view.tagged_fields, own, strict=True)}
            yield {**cells, KEPT_TAGS: labels, _CONFIDENCE: new.category_confidence}


def _patched(
    rewriter: Rewriter, old: Segment, fresh: Segment, drafts: list[Draft], places: Int64s
) -> Snapshot:
    """`old` with the words and tags of `fresh`'s documents, each at its place unless that is -1."""
    schema, patch, taken = rewriter.schema, SegmentRecord("", old.size), places >= 0
    tags = [in_fields(one[KEPT_TAGS], tag_fields(schema)) for one in compress(drafts, taken)]
    lists = {name: [one[name] for one in tags] for name in tags[0]}
    confidences = np.array([one[_CONFIDENCE] for one in drafts], float)[taken]  # None is NaN.
    numbers = dict.fromkeys(CONFIDENCES if keeps_confidence(schema) else (), confidences)
    rows = {place: row for row, place in enumerate(places.tolist())}
    with patch.writing(MAIN) as out:
        rewriter.patch_columns(old, out, places[taken], lists, numbers)
        for name in tagged_fields(schema):
            kept = _tokens(old, name, np.setdiff1d(np.arange(old.size), places))
            new = _tokens(fresh, name, np.flatnonzero(taken))
            out.add_tokens(name, Tokens.joined([kept, new.moved(places[new.documents])]))
        for part in fresh.names("values"):  # Its drafts had none, so these come from the texts.
            made, held = cast(Blobs, fresh.values(part)), old.values(part) or [ABSENT] * old.size
            with out.values(part) as values:
                values.extend(made[rows[n]] if n in rows else one for n, one in enumerate(held))
    return Snapshot([Segment([*old.containers, *patch.open(None).containers])], [])


def _tokens(segment: Segment, name: str, documents: Int64s) -> Tokens:
    """Those of some ascending documents."""
    terms, table = FieldTerms(name, [segment], [0]).whole()
    table = table if len(documents) else table[:0]  # `inverted` takes no documents to mean all.
    starts, occurrences = TermSet.of(table).inverted(documents << POSITION_BITS)
    return Tokens(terms, np.arange(len(table), dtype=np.int32).repeat(np.diff(starts)), occurrences)


def _digests(segment: Segment, name: str, documents: Int64s) -> Floats:
    """For each document, a sum that differs if its words do, whatever their language."""
    words = only_words(_tokens(segment, name, documents))
    used, numbers = np.unique(words.numbers, return_inverse=True)
    keys = words.terms.keys.take(used).to_list()
    return digests(keys, numbers, words.documents, segment.size)[documents]

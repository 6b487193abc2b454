"""A batch of documents to tags and a segment. Any process can do this."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from whoosh import fields

from trigram_index.base.document import Document, Tags, category_names
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Float64s, Int64s
from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.container import Write
from trigram_index.engine.labels import LabelColumn, LabelList
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK, Inverted
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.engine.strings import Strings
from trigram_index.tagging.tagger import Tagger
from trigram_index.text.words import Words
from whoosh_trigram.analysis.chain import Chain, words_of_tokens
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.codec.drafts import NO_EXTRAS, Draft, Extras, Item
from whoosh_trigram.codec.numbers import MISSING, part_of, to_codes
from whoosh_trigram.codec.scanning import IndexedBatch
from whoosh_trigram.codec.values import (
    BOOST,
    COLUMN,
    LENGTH,
    SIZE_UNIT,
    SIZES,
    STORED,
    VECTOR,
    decoded,
    encoded,
)
from whoosh_trigram.codec.vectors import word_vector
from whoosh_trigram.codec.word_fields import Run, Tokens, add_word_field, in_languages, tokens_of
from whoosh_trigram.metadata import DATE, PLAIN_FIELDS, document_from
from whoosh_trigram.origins import (
    SUPPLIED_LANGUAGE,
    in_fields,
    tag_labels,
    with_correction,
    with_rules,
)
from whoosh_trigram.schema import (
    CONFIDENCES,
    ENCODING,
    LANGUAGE,
    ORIGIN,
    number_fields,
    tag_fields,
    tagged_fields,
)
from whoosh_trigram.settings import Recipe

_VALUES_AT_ONCE = 1024


class Batch(NamedTuple):
    schema: fields.Schema
    recipe: Recipe | None  # None if every draft keeps its tags
    drafts: list[Draft]

    def write(self, write: Write) -> None:
        """Write it as a segment's container."""
        schema, drafts = self.schema, self.drafts
        out = SegmentBuilder(write, len(drafts))
        scanned, words, labels, confidences = self._analysed()
        extras = {row: one.extras for row, one in enumerate(drafts) if one.extras is not NO_EXTRAS}
        for row, extra in extras.items():
            if extra.corrected is not None:
                labels[row] = with_correction(labels[row], extra.corrected)
        languages = [tags[LANGUAGE][0] for tags in labels]
        for column, name in enumerate(tagged_fields(schema)):
            if (own := words.pop(0)) is None:
                self._add_words(out, name, *scanned.tokens(column, languages))
            else:
                lengths = np.diff(own.text_words)
                names, variants = in_languages(lengths, languages)
                self._add_words(out, name, tokens_of([Run(own, variants)], names), lengths)
        encodings = scanned.encodings
        del scanned
        _add_tags(out, schema, labels)
        for name in sorted({*number_fields(schema)}.union(*(x.numbers for x in extras.values()))):
            if name in schema:
                numbers = confidences if name in CONFIDENCES else np.full(len(drafts), np.nan)
                _add_numbers(out, schema, name, numbers.copy(), extras)
        for name in sorted({name for one in extras.values() for name in one.labels}):
            lists = (draft.extras.labels.get(name, ()) for draft in drafts)
            out.add_labels(name, LabelColumn.of(lists, schema[name].single))
        ids = set(chain.from_iterable(draft.ids for draft in drafts))
        analysed = {name for one in extras.values() for name in one.items}
        for name in sorted(ids - analysed):
            _add_ids(out, name, [draft.ids.get(name) for draft in drafts])
        for name in sorted(analysed):
            _add_items(out, name, [_items_of(draft, name) for draft in drafts], schema[name])
        vectors = self._vectors(languages)
        if encodings is not None:  # A document from another segment brings its own.
            vectors[ENCODING + COLUMN] = [
                draft.values.get(ENCODING + COLUMN) or encoded(row.tobytes())
                for draft, row in zip(drafts, encodings, strict=True)
            ]
        for part in sorted({*vectors, *chain.from_iterable(draft.values for draft in drafts)}):
            values = vectors.get(part) or [draft.values.get(part, ABSENT) for draft in drafts]
            _add_values(out, part, values)
        out.add_numbers(SIZES, np.array([draft.size for draft in drafts]) // SIZE_UNIT + 1, 1)
        out.close()

    def _analysed(
        self,
    ) -> tuple[IndexedBatch, list[Words | None], list[dict[str, LabelList]], Float64s]:
        """The scans, the words of fields that don't read them, the tags' labels and confidences."""
        texts = [one.texts or ("",) for one in self.drafts]  # A schema may have no text.
        extras = [one.extras for one in self.drafts]
        languages = [
            one.kept_tags[LANGUAGE][0] if one.kept_tags else one.language for one in extras
        ]
        supplied = [
            SUPPLIED_LANGUAGE in one.kept_tags[ORIGIN] if one.kept_tags else bool(one.language)
            for one in extras
        ]
        tagger = Tagger() if self.recipe is None else self.recipe.tagger()
        scanned = IndexedBatch(tagger.model, tagger.identifier, supplied)
        given = [one.supplied for one in extras], [one.margins for one in extras]
        described = self._described() if tagger.rules and tagger.rules.fields else []
        tags = tagger.read(texts, languages, *given, scanned, described)
        words = list[Words | None]()
        for column, name in enumerate(tagged_fields(self.schema)):
            analyzer, own = self.schema[name].analyzer, None
            if analyzer.may_change_tags or not analyzer.reads_scan:
                own = _through_tokens(analyzer, [row[column] for row in texts], tags)
            words.append(None if analyzer.reads_scan else own)
        labels, known = [], dict[tuple[object, ...], dict[str, LabelList]]()  # Most are alike.
        for one, extra in zip(tags, extras, strict=True):
            key = one.language, extra.language, one.model, extra.supplied, *one.rules
            if (new := extra.kept_tags or known.get(key)) is None:
                new = known[key] = tag_labels(one, extra.language is not None)
            elif extra.kept_tags and described and DATE in self.schema:
                new = with_rules(new, one.rules)  # Its folder or date may not be what it was.
            labels.append(new)
        confidences = np.full(len(tags), np.nan)
        if tagger.model is not None:
            confidences[:] = list(map(attrgetter("category_confidence"), tags))  # None is NaN.
        return scanned, words, labels, confidences

    def _vectors(self, languages: list[str]) -> dict[str, list[str | bytes]]:
        """Those of tagged fields, by part. A document from another segment brings its own."""
        return {
            name + VECTOR: [
                draft.values.get(name + VECTOR)
                or encoded(word_vector(field.vector, draft.texts[column], field.analyzer, language))
                for draft, language in zip(self.drafts, languages, strict=True)
            ]
            for column, name in enumerate(tagged_fields(self.schema))
            if (field := self.schema[name]).vector
        }

    def _described(self) -> list[Document]:
        tagged, documents = tagged_fields(self.schema), []
        for draft in self.drafts:
            values: dict[str, object] = {**draft.ids, **dict(zip(tagged, draft.texts, strict=True))}
            for name in PLAIN_FIELDS:
                if stored := draft.values.get(name + STORED):
                    values.setdefault(name, stored if isinstance(stored, str) else decoded(stored))
            for name, labels in draft.extras.labels.items():
                values[name] = labels[0] if labels and self.schema[name].single else list(labels)
            values |= {name: n for name, n in draft.extras.numbers.items() if not np.isnan(n)}
            documents.append(document_from(values))
        return documents

    def _add_words(self, out: SegmentBuilder, name: str, fresh: Tokens, lengths: Int64s) -> None:
        field, drafts, parts = self.schema[name], self.drafts, [fresh]
        boosts = np.full(len(drafts), field.format.field_boost)
        imported: dict[int, list[tuple[int, Tokens]]] = {}  # by their shared terms
        for row, draft in enumerate(drafts):
            if draft.extras is not NO_EXTRAS:
                boosts[row] *= draft.extras.boosts.get(name, 1.0)
                if (tokens := draft.extras.tokens.get(name)) is not None:
                    imported.setdefault(id(tokens.terms), []).append((row, tokens))
        for group in imported.values():
            parts.append(_placed(group))
            lengths = lengths + _lengths(parts[-1], len(drafts))
        add_word_field(out, name, parts, field.analyzer, field.analyzer.reads_scan and not imported)
        out.add_numbers(name + LENGTH, lengths, 0)
        if (boosts != 1).any():
            out.add_numbers(name + BOOST, boosts.astype(np.float32), 1)


def _placed(group: list[tuple[int, Tokens]]) -> Tokens:
    """The tokens of several documents as one run, each document's moved to its row."""
    moved = [tokens.occurrences & POSITION_MASK | row << POSITION_BITS for row, tokens in group]
    numbers = np.concatenate([tokens.numbers for _, tokens in group])
    return Tokens(group[0][1].terms, numbers, np.concatenate(moved))


def _lengths(tokens: Tokens, documents: int) -> Int64s:
    words = np.array(list(map(is_word, tokens.terms.variant_names)), bool)
    counted = words[tokens.terms.variants[tokens.numbers]]
    return np.bincount(tokens.occurrences[counted] >> POSITION_BITS, minlength=documents)


def _through_tokens(analyzer: Chain, texts: list[str], tags: list[Tags]) -> Words:
    """The words from a user's own chain, whose filters may also change the tags."""
    streams = []
    for row, text in enumerate(texts):
        old = tags[row]
        tokens = analyzer.tokens(
            text, mode="index", language=old.language, categories=old.categories
        )
        if final := analyzer.final_tokens(tokens) or tokens:
            names = (
                name for token in (*tokens, *final) for name in category_names(token.categories)
            )
            added = [name for name in dict.fromkeys(names) if name not in old.categories]
            language = language_code(final[0].language)
            tags[row] = old._replace(language=language, rules=[*old.rules, *added])
        streams.append(tokens)
    return words_of_tokens(streams)


def _add_tags(
    out: SegmentBuilder, schema: fields.Schema, labels: list[dict[str, LabelList]]
) -> None:
    names = tag_fields(schema)
    distinct = dict(zip(map(id, labels), labels, strict=True))  # Most documents share theirs.
    named = {key: in_fields(tags, names) for key, tags in distinct.items()}
    rows = list(map(named.__getitem__, map(id, labels)))
    for name in (*names, ORIGIN):
        out.add_labels(name, LabelColumn.of((tags[name] for tags in rows), name == names.language))


def _add_terms(out: SegmentBuilder, name: str, keys: list[bytes], documents: Int64s) -> Int64s:
    """Add a posting for each key, and return the order in which they are written."""
    terms, ranks = Terms(Strings.of(keys), np.zeros(len(keys), np.int32), [""]).ranked()
    order = ranks.argsort(kind="stable")
    starts = ranks[order].searchsorted(np.arange(terms.keys.size + 1))
    out.add_terms(name, terms, [Inverted(starts, documents[order] << POSITION_BITS)])
    return order


def _add_ids(out: SegmentBuilder, name: str, ids: list[str | None]) -> None:
    documents = np.flatnonzero([value is not None for value in ids])
    _add_terms(out, name, [value.encode() for value in ids if value is not None], documents)


def _items_of(draft: Draft, name: str) -> Sequence[Item]:
    if name in draft.ids:
        return [(draft.ids[name].encode(), 1, 1.0, b"")]
    return draft.extras.items.get(name, ())


def _add_items(
    out: SegmentBuilder, name: str, by_document: list[Sequence[Item]], field: fields.FieldType
) -> None:
    items = list(chain.from_iterable(by_document))
    documents = np.repeat(np.arange(len(by_document)), list(map(len, by_document)))
    order = _add_terms(out, name, [item[0] for item in items], documents)
    out.add_weights(name, np.array([item[2] for item in items], np.float32)[order])
    if any(item[3] for item in items):
        out.add_payloads(name, [[items[index][3] or b"" for index in order.tolist()]])
    if field.scorable:
        lengths = np.bincount(documents, [item[1] for item in items], len(by_document))
        out.add_numbers(name + LENGTH, lengths, 0)


def _add_numbers(
    out: SegmentBuilder,
    schema: fields.Schema,
    name: str,
    numbers: Float64s,
    extras: dict[int, Extras],
) -> None:
    for row, extra in extras.items():
        if name in extra.numbers or extra.kept_tags:
            numbers[row] = extra.numbers.get(name, np.nan)
    part = part_of(schema, name)
    out.add_numbers(part, to_codes(part, numbers), MISSING)


def _add_values(out: SegmentBuilder, part: str, values: list[str | bytes]) -> None:
    with out.values(part) as blobs:
        for start in range(0, len(values), _VALUES_AT_ONCE):
            run = values[start : start + _VALUES_AT_ONCE]
            blobs.extend(
                [v.encode("utf-8", "surrogatepass") if isinstance(v, str) else v for v in run]
            )

"""A batch of documents to tags and a segment. Any process can do this."""

import math
from collections.abc import Collection, Sequence
from itertools import product
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from whoosh import fields

from trigram_index.base.document import Document, Tags, category_names
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Float64s, Int64s
from trigram_index.engine.container import Write
from trigram_index.engine.labels import LabelColumn, LabelList
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.tagging.tagger import Tagger
from trigram_index.text.words import Words
from whoosh_trigram.analysis.chain import Chain, words_of_tokens
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.codec.metadata import DATE, PLAIN_FIELDS, document_from
from whoosh_trigram.codec.origins import (
    SUPPLIED_LANGUAGE,
    in_fields,
    tag_labels,
    with_correction,
    with_rules,
)
from whoosh_trigram.codec.values import (
    BOOST,
    COLUMN,
    FINGERPRINTS,
    LENGTH,
    SIZE_UNIT,
    SIZES,
    STORED,
    VECTOR,
    encoded,
    fingerprint,
    from_cell,
)
from whoosh_trigram.schema import (
    ENCODING,
    LANGUAGE,
    ORIGIN,
    content_fields,
    tag_fields,
    tagged_fields,
)
from whoosh_trigram.settings.recipe import Recipe
from whoosh_trigram.writer.drafts import (
    CORRECTED,
    GIVEN_CATEGORIES,
    GIVEN_LANGUAGE,
    KEPT_TAGS,
    LABELS,
    MARGINS,
    NUMBER,
    SIZE,
    TERMS,
    TEXT,
    TOKENS,
    Columns,
)
from whoosh_trigram.writer.plain_fields import add_fields
from whoosh_trigram.writer.scanning import IndexedBatch
from whoosh_trigram.writer.vectors import word_vector
from whoosh_trigram.writer.word_fields import Run, Tokens, add_word_field, in_languages, tokens_of


class Batch(NamedTuple):
    schema: fields.Schema
    recipe: Recipe | None  # None if every draft keeps its tags
    cells: Columns

    def write(self, write: Write) -> None:
        """Write it as a segment's container."""
        schema, cells = self.schema, self.cells
        out = SegmentBuilder(write, cells.size)
        scanned, words, labels, confidences = self._analysed()
        for row, corrected in cells.items(CORRECTED):
            labels[row] = with_correction(labels[row], corrected)
        languages = [tags[LANGUAGE][0] for tags in labels]
        for column, name in enumerate(tagged_fields(schema)):
            if (own := words.pop(0)) is None:
                self._add_words(out, name, *scanned.tokens(column, languages))
            else:
                lengths = np.diff(own.text_words)
                names, variants = in_languages(lengths, languages)
                self._add_words(out, name, tokens_of([Run(own, variants)], names), lengths)
        made = self._vectors(languages)
        if scanned.encodings is not None:
            made[ENCODING + COLUMN] = [
                own or encoded(row.tobytes())  # A document from another segment brings its own.
                for own, row in zip(cells.dense(ENCODING + COLUMN), scanned.encodings, strict=True)
            ]
        del scanned
        _add_tags(out, schema, labels)
        confidences[list(cells.sparse(KEPT_TAGS)[0])] = np.nan
        add_fields(out, schema, cells, made, confidences)
        out.add_numbers(SIZES, np.array(cells.dense(SIZE, 0)) // SIZE_UNIT + 1, 1)
        out.add_numbers(FINGERPRINTS, self._fingerprints(), 0)
        out.close()

    def _fingerprints(self) -> Int64s:
        tagged, cells = tagged_fields(self.schema), self.cells
        names = content_fields(self.schema)
        texts = [cells.dense(name + (TEXT if name in tagged else STORED)) for name in names]
        found = np.fromiter(map(fingerprint, zip(*texts or [[""] * cells.size], strict=True)), int)
        for name in tagged:  # Postings that came with no text.
            found[list(cells.sparse(name + TOKENS)[0])] = 0
        return found

    def _analysed(
        self,
    ) -> tuple[IndexedBatch, list[Words | None], list[dict[str, LabelList]], Float64s]:
        """The scans, the words of fields that don't read them, the tags' labels and confidences."""
        tagged, cells = tagged_fields(self.schema), self.cells
        by_field = [cells.dense(name + TEXT, "") for name in tagged]
        texts = list(zip(*by_field, strict=True)) or [("",)] * cells.size  # There may be no field.
        languages, kept = list(cells.dense(GIVEN_LANGUAGE)), dict(cells.items(KEPT_TAGS))
        supplied = list(map(bool, languages))
        for row, own in kept.items():
            languages[row], supplied[row] = own[LANGUAGE][0], SUPPLIED_LANGUAGE in own[ORIGIN]
        tagger = Tagger() if self.recipe is None else self.recipe.tagger()
        scanned = IndexedBatch(tagger.model, tagger.identifier, supplied)
        given = cells.dense(GIVEN_CATEGORIES, ()), cells.dense(MARGINS, ())
        described = (
            self._described(tagger.rules.fields) if tagger.rules and tagger.rules.fields else []
        )
        tags = tagger.read(texts, languages, *given, scanned, described)
        words = list[Words | None]()
        for name, own_texts in zip(tagged, by_field, strict=True):
            analyzer, tokens = self.schema[name].analyzer, None
            if analyzer.may_change_tags or not analyzer.reads_scan:
                tokens = _through_tokens(analyzer, own_texts, tags)
            words.append(None if analyzer.reads_scan else tokens)
        labels, known = [], dict[tuple[object, ...], dict[str, LabelList]]()  # Most are alike.
        for one, is_supplied in zip(tags, supplied, strict=True):
            key: tuple[object, ...] = (
                one.language,
                is_supplied,
                one.model,
                (*one.supplied,),
                *one.rules,
            )
            if one.model_others:
                key += tuple(one.model_others.items())
            labels.append(known.get(key) or known.setdefault(key, tag_labels(one, is_supplied)))
        # A document's folder or date may not be what it was, so rules on those are run again.
        reruns_rules = described and DATE in self.schema
        for row, own in kept.items():
            labels[row] = with_rules(own, tags[row].rules) if reruns_rules else own
        confidences = np.full(len(tags), np.nan)
        if tagger.model is not None:
            confidences[:] = list(map(attrgetter("category_confidence"), tags))  # None is NaN.
        return scanned, words, labels, confidences

    def _vectors(self, languages: list[str]) -> dict[str, list[str | bytes]]:
        """Those of tagged fields, by part. A document from another segment brings its own."""
        cells = self.cells
        return {
            name + VECTOR: [
                own or encoded(word_vector(field.vector, text, field.analyzer, language))
                for own, text, language in zip(
                    cells.dense(name + VECTOR), cells.dense(name + TEXT, ""), languages, strict=True
                )
            ]
            for name in tagged_fields(self.schema)
            if (field := self.schema[name]).vector
        }

    def _described(self, tested: Collection[str]) -> list[Document]:
        """What rules read of the `tested` fields."""
        cells = self.cells
        rows: list[dict[str, object]] = [{} for _ in range(cells.size)]
        for name, suffix in product(PLAIN_FIELDS, (STORED, TERMS, TEXT)):
            for row, cell in cells.items(name + suffix):
                if not isinstance(cell, list):  # Those are analysed terms, and no value.
                    rows[row][name] = from_cell(cell)
        for name in cells.fields(LABELS):
            for row, labels in cells.items(name + LABELS):
                rows[row][name] = labels[0] if labels and self.schema[name].single else list(labels)
        for name in cells.fields(NUMBER):
            for row, number in cells.items(name + NUMBER):
                if not math.isnan(number):
                    rows[row][name] = number
        return [document_from(row, tested=tested) for row in rows]

    def _add_words(self, out: SegmentBuilder, name: str, fresh: Tokens, lengths: Int64s) -> None:
        field, cells, parts = self.schema[name], self.cells, [fresh]
        imported: dict[int, list[tuple[int, Tokens]]] = {}  # by their shared terms
        for row, tokens in cells.items(name + TOKENS):
            imported.setdefault(id(tokens.terms), []).append((row, tokens))
        for group in imported.values():
            parts.append(_placed(group))
            lengths = lengths + _lengths(parts[-1], cells.size)
        add_word_field(out, name, parts, field.analyzer, field.analyzer.reads_scan and not imported)
        out.add_numbers(name + LENGTH, lengths, 0)
        boosts = field.format.field_boost * np.array(cells.dense(name + BOOST, 1.0))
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


def _through_tokens(analyzer: Chain, texts: Sequence[str], tags: list[Tags]) -> Words:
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
    places = {key: place for place, key in enumerate(distinct)}
    rows = np.fromiter(map(places.__getitem__, map(id, labels)), np.intp, len(labels))
    named = [in_fields(tags, names) for tags in distinct.values()]
    for name in (*names, ORIGIN):
        column = LabelColumn.of((tags[name] for tags in named), name == names.language)
        out.add_labels(name, column._replace(codes=column.codes[rows]))

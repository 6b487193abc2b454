"""A batch of documents to tags and a segment. Any process can do this."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, groupby, product
from typing import NamedTuple

import numpy as np
from whoosh import fields
from whoosh.filedb.filestore import Storage

from trigram_index.base.document import Document, Tags, category_names
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Int64s
from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.forms import Tokens
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS, Inverted, invert
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.engine.strings import Strings
from trigram_index.tagging.tagger import Tagger
from trigram_index.text.words import Words
from whoosh_trigram import schema as schemas
from whoosh_trigram.analysis.chain import Chain, words_of_tokens
from whoosh_trigram.codec import origins, values
from whoosh_trigram.codec.metadata import DATE, PLAIN_FIELDS, document_from
from whoosh_trigram.codec.origins import SUPPLIED_LANGUAGE, TagLabels, relabelled, tag_labels
from whoosh_trigram.codec.segment import MAIN, SegmentRecord
from whoosh_trigram.codec.stored import MISSING, part_of, to_codes
from whoosh_trigram.codec.values import BOOST, COLUMN, LENGTH, STORED, VECTOR, encoded, fingerprint
from whoosh_trigram.schema import CONFIDENCES, ENCODING, LANGUAGE, ORIGIN, Numbers, tagged_fields
from whoosh_trigram.settings import Recipe
from whoosh_trigram.writer import drafts
from whoosh_trigram.writer.drafts import KEPT_TAGS, LABELS, NUMBER, TERMS, TEXT, TOKENS, Columns
from whoosh_trigram.writer.scanning import IndexedBatch
from whoosh_trigram.writer.word_fields import Run, in_languages, only_words, tokens_of, word_vector


class Batch(NamedTuple):
    schema: fields.Schema
    recipe: Recipe | None  # None if every draft keeps its tags
    cells: Columns

    def built(self, indexname: str, storage: Storage | None = None) -> SegmentRecord:
        record = SegmentRecord(indexname, self.cells.size)
        with record.writing(MAIN, storage) as out:
            self._add_tagged(out)
            self._add_columns(out)
            for name in self.cells.fields(TERMS):
                self._add_terms(out, name)
            self._add_values(out)
            sizes = np.array(self.cells.dense(drafts.SIZE, 0)) // values.SIZE_UNIT + 1
            out.add_numbers(values.SIZES, sizes, 1)
            out.add_numbers(values.FINGERPRINTS, self._fingerprints(), 0)
        return record

    def _add_tagged(self, out: SegmentBuilder) -> None:
        """Write the tagged fields and the tags, and fill in the cells that come from the texts."""
        schema, cells = self.schema, self.cells
        tagger = Tagger() if self.recipe is None else self.recipe.tagger()
        texts = {name: cells.dense(name + TEXT, "") for name in tagged_fields(schema)}
        scanned, tags = self._read(tagger, texts.values())
        own_words = {}
        for name, own_texts in texts.items():
            if (analyzer := schema[name].analyzer).may_change_tags or not analyzer.reads_scan:
                own_words[name] = _through_tokens(analyzer, own_texts, tags)
        labels = self._labels(tagger, tags, scanned.supplied)
        languages = [one[LANGUAGE][0] for one in labels]
        for column, name in enumerate(texts):
            if (field := schema[name]).analyzer.reads_scan:
                self._add_words(out, name, *scanned.tokens(column, languages))
            else:
                lengths = np.diff(own_words[name].text_words)
                names, variants = in_languages(lengths, languages)
                run = Run(own_words[name], variants)
                self._add_words(out, name, tokens_of([run], names), lengths)
            if field.vector:
                rows = zip(cells.dense(name + VECTOR), texts[name], languages, strict=True)
                cells.fill(name + VECTOR, [own or word_vector(field, *row) for own, *row in rows])
        if scanned.encodings is not None:
            cells.fill(ENCODING + COLUMN, [encoded(row.tobytes()) for row in scanned.encodings])
        if tagger.model is not None:
            confidences = np.array([one.category_confidence for one in tags], float)  # None is NaN.
            confidences[list(cells.sparse(KEPT_TAGS)[0])] = np.nan
            for name in CONFIDENCES:
                cells.fill(name + NUMBER, confidences.tolist())
        _add_tags(out, schema, labels)

    def _read(
        self, tagger: Tagger, by_field: Iterable[Sequence[str]]
    ) -> tuple[IndexedBatch, list[Tags]]:
        cells = self.cells
        texts = list(zip(*by_field, strict=True)) or [("",)] * cells.size  # There may be no field.
        languages = list(cells.dense(drafts.GIVEN_LANGUAGE))
        supplied = list(map(bool, languages))
        for row, own in cells.items(KEPT_TAGS):
            languages[row], supplied[row] = own[LANGUAGE][0], SUPPLIED_LANGUAGE in own[ORIGIN]
        scanned = IndexedBatch(tagger.model, tagger.identifier, supplied)
        given = cells.dense(drafts.GIVEN_CATEGORIES, ()), cells.dense(drafts.MARGINS, ())
        tested = tagger.rules and tagger.rules.fields
        described = self._described(tested) if tested else []
        return scanned, tagger.read(texts, languages, *given, scanned, described)

    def _labels(self, tagger: Tagger, tags: list[Tags], given: Sequence[bool]) -> list[TagLabels]:
        labels, known = [], dict[tuple[object, ...], TagLabels]()  # Most documents' are alike.
        for one, fixed in zip(tags, given, strict=True):
            key: tuple[object, ...] = one.language, fixed, one.model, (*one.supplied,), *one.rules
            if one.model_others:
                key += tuple(one.model_others.items())
            labels.append(known.get(key) or known.setdefault(key, tag_labels(one, fixed)))
        # A document's folder or date may not be what it was, so rules on those are run again.
        reruns_rules = tagger.rules and tagger.rules.fields and DATE in self.schema
        for row, own in self.cells.items(KEPT_TAGS):
            labels[row] = relabelled(own, rules=tags[row].rules) if reruns_rules else own
        for row, corrected in self.cells.items(drafts.CORRECTED):
            labels[row] = relabelled(labels[row], corrected=corrected)
        return labels

    def _described(self, tested: Collection[str]) -> list[Document]:
        """What rules read of the `tested` fields."""
        cells = self.cells
        rows: list[dict[str, object]] = [{} for _ in range(cells.size)]
        for name, suffix in product(PLAIN_FIELDS, (STORED, TERMS, TEXT)):
            for row, cell in cells.items(name + suffix):
                if not isinstance(cell, list):  # Those are analysed terms, and no value.
                    rows[row][name] = values.from_cell(cell)
        for name in cells.fields(LABELS):
            for row, labels in cells.items(name + LABELS):
                rows[row][name] = labels[0] if labels and self.schema[name].single else list(labels)
        for name in cells.fields(NUMBER):
            for row, number in cells.items(name + NUMBER):
                if not math.isnan(number):
                    rows[row][name] = number
        return [document_from(row, tested=tested) for row in rows]

    def _add_words(self, out: SegmentBuilder, name: str, tokens: Tokens, lengths: Int64s) -> None:
        field, cells, imported = self.schema[name], self.cells, []
        for _, group in groupby(cells.items(name + TOKENS), lambda cell: id(cell[1].terms)):
            rows, parts = zip(*group, strict=True)  # Those of one segment share their terms.
            terms, numbers, occurrences = zip(*parts, strict=True)
            joined = Tokens(terms[0], np.concatenate(numbers), np.concatenate(occurrences))
            imported.append(joined.moved(np.repeat(rows, list(map(len, numbers)))))
            lengths = lengths + np.bincount(only_words(imported[-1]).documents, None, cells.size)
        if imported or not field.analyzer.reads_scan:
            tokens = Tokens.joined([tokens, *imported])
        out.add_forms(name, out.add_tokens(name, tokens), field.analyzer)
        out.add_numbers(name + LENGTH, lengths, 0)
        boosts = field.format.field_boost * np.array(cells.dense(name + BOOST, 1.0))
        if (boosts != 1).any():
            out.add_numbers(name + BOOST, boosts.astype(np.float32), 1)

    def _add_columns(self, out: SegmentBuilder) -> None:
        schema, cells = self.schema, self.cells
        for name in sorted({*schema.names(), *cells.fields(NUMBER)}):
            if name in schema and isinstance(schema[name], Numbers):
                numbers, (rows, given) = np.full(cells.size, np.nan), cells.sparse(name + NUMBER)
                numbers[list(rows)] = given
                out.add_numbers(part := part_of(schema, name), to_codes(part, numbers), MISSING)
        for name in cells.fields(LABELS):
            lists = cells.dense(name + LABELS, ())
            out.add_labels(name, LabelColumn.of(lists, schema[name].single))

    def _add_terms(self, out: SegmentBuilder, name: str) -> None:
        (listed, given), is_scorable = self.cells.sparse(name + TERMS), self.schema[name].scorable
        rows, boosts = np.array(listed), dict(self.cells.items(name + BOOST))
        if not boosts and not is_scorable and {*map(type, given)} == {str}:
            _add_postings(out, name, list(map(str.encode, given)), rows)
            return
        by_row = [[(one.encode(), 1, 1.0, b"")] if isinstance(one, str) else one for one in given]
        items = list(chain.from_iterable(by_row))
        owners = np.arange(len(rows)).repeat(list(map(len, by_row)))
        order = _add_postings(out, name, [item[0] for item in items], rows[owners])
        weights = np.array([boosts.get(row, 1.0) for row in listed])[owners]
        out.add_weights(name, (weights * [item[2] for item in items]).astype(np.float32)[order])
        if any(item[3] for item in items):
            out.add_payloads(name, [items[index][3] or b"" for index in order.tolist()])
        if is_scorable:
            lengths = np.bincount(owners, [item[1] for item in items], len(rows))
            out.add_numbers(name + LENGTH, lengths, 0, rows)

    def _add_values(self, out: SegmentBuilder) -> None:
        cells, pools = self.cells, dict[str, dict[int, dict[str, str | bytes]]]()
        parts = {name + suffix for suffix in (COLUMN, VECTOR) for name in cells.fields(suffix)}
        for name in cells.fields(STORED):
            if (pattern := schemas.pattern_of(self.schema, name)) is None:
                parts.add(name + STORED)
            else:
                for row, value in cells.items(name + STORED):
                    pools.setdefault(pattern + values.POOLED, {}).setdefault(row, {})[name] = value
        for part in sorted(parts):
            with out.values(part) as blobs:
                blobs.extend(
                    cell.encode("utf-8", "surrogatepass") if isinstance(cell, str) else cell
                    for cell in cells.dense(part, ABSENT)
                )
        for part, pool in sorted(pools.items()):
            with out.values(part) as blobs:
                blobs.extend(encoded(pool.get(row)) for row in range(cells.size))

    def _fingerprints(self) -> Int64s:
        tagged, cells = tagged_fields(self.schema), self.cells
        names = schemas.content_fields(self.schema)
        texts = [cells.dense(name + (TEXT if name in tagged else STORED)) for name in names]
        found = np.fromiter(map(fingerprint, zip(*texts or [[""] * cells.size], strict=True)), int)
        for name in tagged:  # Postings that came with no text.
            found[list(cells.sparse(name + TOKENS)[0])] = 0
        return found


def _through_tokens(analyzer: Chain, texts: Sequence[str], tags: list[Tags]) -> Words:
    """The words from a user's own chain, whose filters may also change the tags."""
    streams = []
    for row, (text, old) in enumerate(zip(texts, tags, strict=True)):
        known = {"language": old.language, "categories": old.categories}
        streams.append(tokens := analyzer.tokens(text, mode="index", **known))
        if final := analyzer.final_tokens(tokens) or tokens:
            names = (name for one in (*tokens, *final) for name in category_names(one.categories))
            added = [name for name in dict.fromkeys(names) if name not in old.categories]
            language = language_code(final[0].language)
            tags[row] = old._replace(language=language, rules=[*old.rules, *added])
    return words_of_tokens(streams)


def _add_postings(out: SegmentBuilder, name: str, keys: list[bytes], documents: Int64s) -> Int64s:
    """Add a posting for each key, and return the order in which they are written."""
    terms, ranks = Terms(Strings.of(keys), np.zeros(len(keys), np.int32), [""]).ranked()
    starts, order = invert(ranks, np.arange(len(keys)), terms.keys.size)
    out.add_terms(name, terms, [Inverted(starts, documents[order] << POSITION_BITS)])
    return order


def _add_tags(out: SegmentBuilder, schema: fields.Schema, labels: list[TagLabels]) -> None:
    names = schemas.tag_fields(schema)
    distinct = dict(zip(map(id, labels), labels, strict=True))  # Most documents share theirs.
    places = {key: place for place, key in enumerate(distinct)}
    rows = np.fromiter(map(places.__getitem__, map(id, labels)), np.intp, len(labels))
    named = [origins.in_fields(tags, names) for tags in distinct.values()]
    for name in (*names, ORIGIN):
        column = LabelColumn.of((tags[name] for tags in named), name == names.language)
        out.add_labels(name, column._replace(codes=column.codes[rows]))

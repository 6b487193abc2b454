"""A batch of documents to tags, postings and a segment. Any process can do this."""

from typing import Any, NamedTuple

import numpy as np

from trigram_index.base.document import Tags, category_names
from trigram_index.base.language_codes import language_code
from trigram_index.base.types import Array
from trigram_index.categories.bags import used_numbers
from trigram_index.categories.batch import DocumentBatch
from trigram_index.categories.classifier import by_language
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.words import Words
from whoosh_trigram.analysis.chain import Chain, words_of_tokens
from whoosh_trigram.origins import tag_values
from whoosh_trigram.schema import CATEGORY, LANGUAGE, ORIGIN, STEMS_PREFIX, tagged_fields
from whoosh_trigram.settings import Recipe
from whoosh_trigram.w3.positions import Links, invert
from whoosh_trigram.w3.postings import Field, Postings, Slices
from whoosh_trigram.w3.sorting import ranked
from whoosh_trigram.w3.writing import Content, SegmentFiles, pack_stored
from whoosh_trigram.writing.drafts import Draft


class Batch(NamedTuple):
    schema: Any
    recipe: Recipe
    drafts: list[Draft]


class Analysis(NamedTuple):
    tags: list[dict[str, Any]]  # by document: the values of the three tag fields
    fields: dict[str, Field]  # the tagged ones and their companions, before boosts
    lengths: dict[str, Array]


def analyse(batch: Batch) -> Analysis:
    schema, recipe, drafts = batch
    tagger, names = recipe.tagger(), tagged_fields(schema)
    reading = DocumentBatch(tagger.model, keep_words=True)
    texts, _, languages, supplied, margins, *_ = zip(*drafts, strict=True)
    tags = tagger.read(texts, languages, supplied, margins, reading)
    words = [
        _column(reading.words, number, len(names))
        if schema[name].analyzer.reads_scan and not schema[name].analyzer.may_change_tags
        else _through_tokens(schema[name].analyzer, [own[number] for own in texts], tags)
        for number, name in enumerate(names)
    ]
    groups, fields, lengths = by_language([own.language for own in tags]), {}, {}
    for name, own in zip(names, words, strict=True):
        fields[name] = _words_field(own)
        fields[STEMS_PREFIX + name] = _stems_field(own, groups, schema[name].analyzer)
        lengths[name] = np.diff(own.text_words)
    values, known = [], dict[tuple[Any, ...], dict[str, Any]]()  # Most documents' are alike.
    for one, given in zip(tags, languages, strict=True):
        key = one.language, given, one.model, len(one.rules), *one.rules, *one.supplied
        values.append(known.get(key) or known.setdefault(key, tag_values(one, given is not None)))
    values = [draft.kept_tags or new for draft, new in zip(drafts, values, strict=True)]
    return Analysis(values, fields, lengths)


def build_segment(batch: Batch) -> SegmentFiles:
    schema, _, drafts = batch
    tags, fields, lengths = analyse(batch)
    stored = [pack_stored({**draft.stored, **own}) for draft, own in zip(drafts, tags, strict=True)]
    content = Content(Slices.of(stored), fields)
    for number, name in enumerate(tagged_fields(schema)):
        content.set_lengths(name, lengths[name])
        boosts = (
            np.array([draft.boosts[number] for draft in drafts]) * schema[name].format.field_boost
        )
        if (boosts != 1).any():
            for postings in (fields[name].postings, fields[STEMS_PREFIX + name].postings):
                postings.weights[:] = postings.weights * boosts[postings.documents]
    for name in (LANGUAGE, CATEGORY, ORIGIN):
        fields[name] = Field.of_labels(
            [[own[name]] if name == LANGUAGE else own[name] for own in tags]
        )
    for name in {name for draft in drafts for name in draft.items}:
        items = [draft.items.get(name, ()) for draft in drafts]
        fields[name] = Field.of_items(items)
        if schema[name].scorable:
            content.set_lengths(name, np.array([sum(item[1] for item in own) for own in items]))
    for number, draft in enumerate(drafts):
        for name, value in draft.columns.items():
            content.columns.setdefault(name, {})[number] = value
        for name, vector in draft.vectors.items():
            content.vectors.setdefault(name, {})[number] = vector
    return content.encoded(schema)


def _column(words: Words, number: int, width: int) -> Words:
    """One field's words, from texts that go through each document's fields in turn."""
    if width == 1:
        return words
    sizes = np.diff(words.text_words)
    own = np.repeat(np.arange(len(sizes)) % width == number, sizes)
    bounds = np.append(0, np.cumsum(sizes[number::width]))
    return words._replace(
        numbers=words.numbers[own], positions=words.positions[own], text_words=bounds
    )


def _through_tokens(chain: Chain, texts: list[str], tags: list[Tags]) -> Words:
    """The words from a user's own chain, whose filters may also change the tags."""
    streams = []
    for number, text in enumerate(texts):
        own = tags[number]
        tokens = chain.tokens(text, mode="index", language=own.language, categories=own.categories)
        if final := chain.final_tokens(tokens) or tokens:
            found = (
                name for token in (*tokens, *final) for name in category_names(token.categories)
            )
            added = [name for name in dict.fromkeys(found) if name not in own.categories]
            tags[number] = own._replace(
                language=language_code(final[0].language), rules=[*own.rules, *added]
            )
        streams.append(tokens)
    return words_of_tokens(streams)


def _links(owners: Array, terms: Array, keys: int) -> Links:
    starts = np.append(0, np.cumsum(np.bincount(owners, minlength=keys)))
    return Links(starts.astype(np.int32), terms[np.argsort(owners, kind="stable")])


def _words_field(words: Words) -> Field:
    used = used_numbers(words.numbers, len(words.folded))
    terms, ranks = ranked(Slices.of_lines(words.folded).take(used))
    links = _links(used, ranks, len(words.folded))
    return Field(
        terms, invert(words.numbers, words.text_words, links, len(terms.starts), words.positions)
    )


def _stems_field(words: Words, groups: dict[str, Array], chain: Chain) -> Field:
    """Each distinct word is stemmed once for each language that uses it."""
    spaced, sizes = ~unspaced_words(words.folded), np.diff(words.text_words)
    terms, parts = [], []
    for language in sorted(groups, key=lambda language: f"{language}:"):
        rows = groups[language]
        bounds = np.append(0, np.cumsum(sizes[rows]))
        numbers = words.numbers
        if len(groups) > 1:
            numbers = numbers[
                np.repeat(words.text_words[rows] - bounds[:-1], sizes[rows]) + np.arange(bounds[-1])
            ]
        used = used_numbers(numbers, len(spaced))
        used = used[spaced[used]]
        spelt, folded = (
            list(map(own.__getitem__, used.tolist())) for own in (words.spelt, words.folded)
        )
        owners, forms = chain.forms(language, spelt, folded, "index")
        stems, ranks = ranked(Slices.of_lines(forms, f"{language}:"), len(language) + 1)
        postings = invert(
            numbers, bounds, _links(used[owners], ranks, len(spaced)), len(stems.starts), None
        )
        parts.append(postings._replace(documents=rows[postings.documents].astype(np.int32)))
        terms.append(stems)
    starts = np.append(0, np.cumsum(np.concatenate([np.diff(part.starts) for part in parts])))
    documents, weights = (np.concatenate([part[column] for part in parts]) for column in (1, 2))
    return Field(Slices.joined(terms), Postings(starts, documents, weights, parts[0].values))

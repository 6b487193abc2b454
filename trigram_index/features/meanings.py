"""The block of features that all languages share: the prefixes of a text's English meanings.

A search stems its few words to find their entries. A classifier reads every word of a collection,
so here a word takes the entries that share its longest beginning, which needs no stemmer and cuts
compounds too. A term, or a run of letters without spaces, takes its longest entry.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from trigram_index.base.types import Bools, Float32s, Int32s, Int64s, Integers, UInt32s
from trigram_index.features.bags import Block, csr
from trigram_index.features.prefix_keys import Keys, KeyTable, position_of, stop_prefixes
from trigram_index.jit.kernels import at, fixed_kernel, step
from trigram_index.text.spellings import serbian_latin, unified
from trigram_index.text.words import Words, hash_letters, mix, words_in
from trigram_index.translation.dictionary import ENGLISH, Table, english, table

# An entry is also found without its last few letters, with these odds for each.
_LONGEST_ENDING, _ENDING_ODDS = 3, 0.3
_SHORTEST_STEM, _SHORTEST_PART = 3, 4
_LEAST_LINK = 0.03
STOP_WORD, _COMMON = 0.3, 2e-4  # a stop word's amount, and the frequency of a word that is near it
_FLATTENING = 0.7  # of a meaning's probability: a rarer sense is evidence too
# Related words gain six points on single sentences, and more languages than these gain no more.
_PIVOTS = "de", "fr", "ru", "es", "zh", "ja", "fi", "pl", "it", "pt", "nl", "cs"
_LEAST_RELATED, _RAREST_RELATED = 0.002, 3e-7
_OWN_SPELLING = 0.5  # of a word that has an entry, beside its meanings: it may be a cognate
# Articles, prepositions and the persons of verbs, which are written as part of a word.
_PROCLITICS = {"ar": "وفبكلايتنس", "he": "והבכלמש"}
_MOST_PROCLITICS = 3
_LISTED = 1e-4  # the frequency of a user's entry, which so outweighs all but very common ones
_PARTS, _UNREAD = 3, -2

WordPairs = Sequence[Sequence[str]]
_Uses = tuple[Int32s, Int32s, Int64s]  # the arrays of `Words`


class Lookup(NamedTuple):
    """The keys of one language's entries, of their beginnings, and of its terms' first words."""

    table: KeyTable
    is_entry: Bools
    proclitics: UInt32s


class Lexicon(NamedTuple):
    lookup: Lookup
    links: sparse.csr_array  # by key and feature; empty for the beginning of a term
    features: Int64s
    language: str


class Entries(NamedTuple):
    keys: list[str]
    frequencies: Float32s
    links: sparse.csr_array  # by entry and feature
    features: Int64s


@cache
def english_entries() -> Entries:
    keys = [line.partition("\t")[0] for line in english().lines]
    words = words_in(keys)
    features, columns = np.unique(Keys.of(words.folded).prefixes, return_inverse=True)
    amounts = np.where(np.isin(features, stop_prefixes(ENGLISH)), STOP_WORD, 1).astype("f")
    columns = columns[words.numbers]
    links = csr(amounts[columns], columns, words.text_words, len(features))
    return Entries(keys, english().frequencies, links, features)


def _shipped(language: str) -> Entries:
    if (own := table(language)) is None:
        return Entries([], np.zeros(0, "f"), sparse.csr_array((0, 0), dtype="f"), np.zeros(0, "q"))
    keys, _, links, features = english_entries()
    if language != ENGLISH:
        keys = [line.partition("\t")[0] for line in own.lines]
        links = _pairs(own, own.pairs.to_english**_FLATTENING) @ links
    # Smooth inverse frequency: a very common word has many senses, and says little.
    rarities = STOP_WORD + (1 - STOP_WORD) * _COMMON / (_COMMON + own.frequencies)
    return Entries(keys, own.frequencies, sparse.diags_array(rarities) @ links, features)


def _pairs(own: Table, weights: Float32s) -> sparse.csr_array:
    """By a language's entry and the English one."""
    shape = len(own.lines), len(english().lines)
    return sparse.csr_array((weights, (own.pairs.foreign, own.pairs.english)), shape)


@cache
def related_features() -> tuple[Int64s, sparse.csr_array]:
    """English features, and how far each stands for the others: they share translations."""
    _, frequencies, links, features = english_entries()
    is_word = (np.diff(links.indptr) == 1) & (links.sum(axis=1) == 1)
    words = sparse.diags_array((is_word & (frequencies > _RAREST_RELATED)).astype("f")) @ links
    totals = np.maximum(frequencies @ words, _RAREST_RELATED)
    shares = sparse.diags_array(1 / totals) @ words.T @ sparse.diags_array(frequencies)
    round_trips = [
        shares @ _pairs(own, own.pairs.from_english).T @ (_pairs(own, own.pairs.to_english) @ words)
        for own in filter(None, map(table, _PIVOTS))
    ]
    related = sparse.csr_array(sum(round_trips) / len(round_trips))
    related.setdiag(0)
    related.data = np.where(related.data > _LEAST_RELATED, np.sqrt(related.data), 0)
    related.eliminate_zeros()
    return features, related


def lexicon(language: str, word_lists: Sequence[tuple[str, WordPairs]] = ()) -> Lexicon:
    """The shipped dictionary's entries, and those of some lists, each with its other language."""
    added = [_listed(source, pairs) for source, pairs in word_lists if pairs]
    return _lexicon(language, *added) if added else _shipped_lexicon(language)


def _lexicon(language: str, *added: Entries) -> Lexicon:
    keys, frequencies, links, features = zip(_shipped(language), *added, strict=True)
    words = words_in(key for some in keys for key in some)
    size = len(words.numbers) + _LONGEST_ENDING * len(words.text_words)
    found = np.empty((size, 3), np.int64)
    size = _list_keys(words.numbers, words.text_words, _lookup_keys(words, language), found)
    hashes, entries, endings = found[:size].T
    distinct, rows = np.unique(hashes, return_inverse=True)
    is_entry = np.bincount(rows[endings == 0], minlength=len(distinct)) > 0
    odds = np.concatenate(frequencies)[entries] * _ENDING_ODDS**endings
    odds[(endings < 0) | ((endings > 0) & is_entry[rows])] = 0
    odds /= np.maximum(np.bincount(rows, odds), 1e-30)[rows]
    kept, shape = odds >= _LEAST_LINK, (len(distinct), len(words.text_words) - 1)
    shares = sparse.csr_array((odds[kept].astype("f"), (rows[kept], entries[kept])), shape)
    joined = shares @ (sparse.block_diag(links, "csr") if added else links[0])
    joined.data[joined.data < _LEAST_LINK] = 0
    joined.eliminate_zeros()
    proclitics = np.array(list(map(ord, _PROCLITICS.get(language, ""))), np.uint32)
    lookup = Lookup(KeyTable.of(distinct), is_entry, proclitics)
    return Lexicon(lookup, joined, np.concatenate(features), language)


_shipped_lexicon = cache(_lexicon)


def _lookup_keys(words: Words, language: str) -> Keys:
    """Of words in the letters that the dictionary's keys have."""
    if language == "sr":
        return Keys.of([serbian_latin(word) or word for word in words.folded])
    return Keys.of(unified(" ".join(words.folded)).split())


def _listed(source: str, pairs: WordPairs) -> Entries:
    """From a word list: each entry has the features of the word in `source` that it translates."""
    keys, sources = zip(*pairs, strict=True)
    block = meaning_block(words_in(sources), lexicon(source))
    uses = csr(np.ones(len(block.items), "f"), block.items, block.bounds, len(block.starts) - 1)
    links = csr(block.amounts, np.arange(len(block.keys)), block.starts, len(block.keys))
    return Entries(list(keys), np.full(len(keys), _LISTED, "f"), uses @ links, block.keys)


def meaning_block(words: Words, lexicon: Lexicon) -> Block:
    """Each word's own prefix, which are the first keys, and the meanings of each word or term."""
    keys = _lookup_keys(words, lexicon.language)
    count, uses = len(keys.hashes), np.empty((_PARTS + 1) * len(words.numbers), np.int32)
    bounds, parts = np.zeros(len(words.text_words), "q"), np.full((count, _PARTS), _UNREAD, "i")
    _find_entries(words[:3], keys, lexicon.lookup, parts, uses, bounds)
    uses, numbers = uses[: bounds[-1]], np.zeros(count + lexicon.links.shape[0], np.int32)
    numbers[uses] = 1
    rows = np.flatnonzero(numbers[count:])
    numbers[:count], numbers[count + rows] = np.arange(count), count + np.arange(len(rows))
    links = lexicon.links[rows]
    own = np.where(parts[:, 0] >= 0, _OWN_SPELLING, 1).astype(np.float32)
    own[~keys.is_content_word(lexicon.language)] *= STOP_WORD
    starts = np.append(np.arange(count), count + links.indptr.astype(np.int64))
    features = np.append(keys.prefixes, lexicon.features[links.indices])
    return Block(bounds, numbers[uses], starts, features, np.append(own, links.data))


def content_block(words: Words, language: str) -> Block:
    """Without stop words and unlikely senses, which would make all documents alike."""
    block = meaning_block(words, lexicon(language))
    return block._replace(amounts=block.amounts * (block.amounts > STOP_WORD + 0.005))


@step
def _extended(term: int, word: int) -> int:
    return mix(term >> 7, word)


@fixed_kernel
def _list_keys(numbers: Int32s, bounds: Int64s, keys: Keys, found: Int64s) -> int:
    """Rows of a key, its entry, and how many letters it lacks, or -1 for a term's first words."""
    size = 0
    for entry in range(len(bounds) - 1):
        first, stop, key = bounds[entry], bounds[entry + 1], 0
        for place in range(first, stop):
            word = keys.hashes[numbers[place]]
            key = _extended(key, word) if place > first else word
            found[size, 0], found[size, 1], found[size, 2] = key, entry, -(place + 1 < stop)
            size += 1
        if stop == first + 1:
            start, end = _span(keys, numbers[first])
            for ending in range(1, min(_LONGEST_ENDING, end - start - _SHORTEST_STEM) + 1):
                found[size, 0] = hash_letters(keys.letters, start, end - ending)
                found[size, 1], found[size, 2] = entry, ending
                size += 1
    return size


@step
def _span(keys: Keys, word: int) -> tuple[int, int]:
    return keys.ends[at(word - 1)] + 1 if word else 0, keys.ends[at(word)]


@step
def _longest(table: KeyTable, letters: UInt32s, start: int, end: int) -> tuple[int, int]:
    """The row of the longest beginning that has one, and where that ends."""
    row, stop = -1, end + 1
    # A short stem takes only a short ending.
    shortest = min(end, start + max(_SHORTEST_STEM, (end - start + 7) // 3))
    while row < 0 and stop > shortest:
        stop -= 1
        row = position_of(table, hash_letters(letters, start, stop))
    return row, stop if row >= 0 else start


@step
def _read_word(lookup: Lookup, keys: Keys, word: int, parts: Integers) -> None:
    """Set the rows of a word's parts, and then -1."""
    (table, is_entry, proclitics), (start, end), letters = lookup, _span(keys, word), keys.letters
    row, stop = _longest(table, letters, start, end)
    for skipped in range(start, min(start + _MOST_PROCLITICS, end - _SHORTEST_STEM)):
        if letters[skipped] not in proclitics or (stop == end and is_entry[row]):
            break
        other, later = _longest(table, letters, skipped + 1, end)
        if other >= 0 and (row < 0 or later > stop or (later == stop and is_entry[other])):
            row, stop = other, later
    for part in range(_PARTS):
        parts[part], start = row, stop
        row = -1
        if parts[part] >= 0 and end - start >= _SHORTEST_PART:
            row, stop = _longest(table, letters, start, end)
            other, later = _longest(table, letters, start + 1, end)  # after a linking letter
            row, stop = (other, later) if later > stop and other >= 0 else (row, stop)
            row = row if stop - start >= _SHORTEST_PART else -1


@fixed_kernel
def _find_entries(
    words: _Uses, keys: Keys, lookup: Lookup, parts: Int32s, uses: Int32s, bounds: Int64s
) -> None:
    """Each use is a word's number, or the number of words plus a row of the lexicon."""
    (numbers, positions, starts), size = words, 0
    for document in range(len(starts) - 1):
        place = starts[document]
        while place < starts[document + 1]:
            word = numbers[place]
            key, term, stop = keys.hashes[at(word)], -1, place + 1
            for last in range(place + 1, starts[document + 1]):
                key = _extended(key, keys.hashes[at(numbers[last])])
                row = position_of(lookup.table, key)
                if row < 0 or positions[last] != positions[last - 1] + 1:
                    break
                term, stop = (row, last + 1) if lookup.is_entry[at(row)] else (term, stop)
            place = stop
            uses[size] = word if term < 0 else len(parts) + term
            size += 1
            if term < 0:
                if parts[word, 0] == _UNREAD:
                    _read_word(lookup, keys, word, parts[word])
                for row in parts[word]:
                    uses[size] = len(parts) + row
                    size += row >= 0
        bounds[document + 1] = size

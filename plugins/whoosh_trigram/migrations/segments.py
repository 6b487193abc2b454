"""The words of a tagged field in Whoosh's own segments: format 1's, and what stock Whoosh merged.

Stored text is analysed afresh. Where it is missing, or isn't what was indexed, the postings come
over. A merge leaves their spellings and languages in the field's companion. Format 1 kept neither,
and its companion had stems, which are then all that is left of the words' forms.
"""

import copy
import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from whoosh import fields, reading

from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Float64s, Floats, Integers
from trigram_index.engine.forms import Tokens, split_keys, word_key
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.strings import Strings
from trigram_index.text.spellings import unified
from trigram_index.text.words import Words, words_in
from whoosh_trigram.analysis.chain import Chain, words_of_tokens
from whoosh_trigram.analysis.variants import OLD_STEM, UNSPELT, VARIANT_MARK, variant
from whoosh_trigram.schema import SPELLINGS_PREFIX, Stems

# As Whoosh's `FieldType.index` yields them: term, frequency, weight, value.
Item = tuple[bytes, int, float, bytes]
# A document, a term, its positions there, and its weight.
_Posting = tuple[int, bytes, Sequence[int], float]


def items_of(reader: reading.IndexReader, name: str) -> Iterator[tuple[int, Item]]:
    """A field's postings in live documents. Whoosh rounds lengths, so they are counted again."""
    form = reader.schema[name].format
    counted = form.supports("frequency")
    for term in reader.lexicon(name):
        postings = reader.postings(name, term)
        while postings.is_active():
            value = postings.value() or b""
            count = form.decode_frequency(value) if counted and value else 1
            yield postings.id(), (term, count, postings.weight(), value)
            postings.next()


def indexed_words(
    reader: reading.IndexReader, name: str, texts: list[str]
) -> Iterator[tuple[float, Tokens | None]]:
    """Each document's boost and, if its text won't do, its tokens. Nothing if all is as stored."""
    field, size = reader.schema[name], len(texts)
    fresh, boost = _fresh_words(field.analyzer, texts), field.format.field_boost
    folded = list(map(unified, fresh.folded))
    is_merged = SPELLINGS_PREFIX + name in reader.indexed_field_names()
    if (field.stored or not is_merged) and _totals_agree(reader, name, folded, fresh, boost):
        return
    words, weights = _tokens(_postings(reader, name), _unspelt, size)
    lengths = np.bincount(words.documents, minlength=size)
    boosts = np.where(lengths, weights / np.maximum(lengths, 1), boost).astype(np.float32)
    held = digests(split_keys(words.terms.keys)[1].lines(), words.numbers, words.documents, size)
    differs = held != digests(folded, fresh.numbers, fresh.texts(), size)
    if is_merged:  # A text that is all emoji has terms, but only the companion shows them.
        differs |= np.array([not text for text in texts], bool)
    parts = [words]
    if differs.any() and is_merged:
        parts = [_tokens(_postings(reader, SPELLINGS_PREFIX + name), _spelling, size)[0]]
    elif differs.any():
        parts.append(_tokens(_stem_postings(reader, name, boosts), _stem, size)[0])
    words = Tokens.joined(parts)
    bounds = words.documents.searchsorted(np.arange(size + 1)).tolist()
    for number, own in enumerate(boosts.tolist()):
        tokens = words.take(slice(bounds[number], bounds[number + 1])) if differs[number] else None
        yield own / boost if boost else 1.0, tokens


def digests(words: Iterable[object], numbers: Integers, documents: Integers, size: int) -> Floats:
    """For each document, a sum that differs if its words do."""
    hashes = np.array([hash(word) & 0xFFFFFFF for word in words], float)
    return np.asarray(np.bincount(documents, hashes[numbers], size), np.float64)


def _fresh_words(chain: Chain, texts: list[str]) -> Words:
    if chain.reads_scan:
        return words_in(texts)
    options = {"mode": "index", "language": UNDETERMINED, "categories": []}
    return words_of_tokens([chain.tokens(text, **options) for text in texts])


def _totals_agree(
    reader: reading.IndexReader, name: str, folded: list[str], fresh: Words, boost: float
) -> bool:
    """Whether each word has the weight that the stored texts give it. That reads no postings."""
    expected, found = Counter[str](), Counter[str]()
    for word, count in zip(folded, np.bincount(fresh.numbers).tolist(), strict=False):
        expected[word] += count
    for term, info in reader.iter_field(name):
        found[unified(term.decode())] += info.weight()
    return found.keys() == expected.keys() and all(
        math.isclose(weight, expected[word] * boost, rel_tol=1e-6) for word, weight in found.items()
    )


def _postings(reader: reading.IndexReader, name: str) -> Iterator[_Posting]:
    decode = reader.schema[name].format.decode_positions
    for number, (term, _, weight, value) in items_of(reader, name):
        yield number, term, decode(value), weight


def _stem_postings(reader: reading.IndexReader, name: str, boosts: Floats) -> Iterator[_Posting]:
    """A stem had no positions, and its weight was its count times the document's boost."""
    if (companion := f"stems_{name}") in reader.indexed_field_names():
        reader = copy.copy(reader)  # It shows only what is in its schema, which has lost this.
        reader.schema = fields.Schema(**{companion: Stems()})
        for number, (term, _, weight, _) in items_of(reader, companion):
            boost = float(boosts[number])
            yield number, term, range(max(round(weight / boost), 1) if boost else 1), weight


def _unspelt(term: bytes) -> tuple[bytes, str]:
    return word_key(term.decode(), unified(term.decode())).encode(), UNSPELT


def _stem(term: bytes) -> tuple[bytes, str]:
    language, _, stem = term.partition(b":")
    return stem, variant(language.decode(), OLD_STEM)


def _spelling(term: bytes) -> tuple[bytes, str]:
    key, _, name = term.partition(VARIANT_MARK)
    return key, name.decode()


def _tokens(
    postings: Iterable[_Posting], parse: Callable[[bytes], tuple[bytes, str]], size: int
) -> tuple[Tokens, Float64s]:
    """Also each document's summed weights. `parse` gives a term's key and variant."""
    keys, variants, names, latest = list[bytes](), list[int](), dict[str, int](), None
    numbers, occurrences, weights = array("i"), array("q"), [0.0] * size
    for number, term, positions, weight in postings:
        if term != latest:
            (key, name), latest = parse(term), term
            keys.append(key)
            variants.append(names.setdefault(name, len(names)))
        occurrences.extend(number << POSITION_BITS | position for position in positions)
        numbers.extend([len(keys) - 1] * len(positions))
        weights[number] += weight
    terms = Terms(Strings.of(keys), np.array(variants, np.int32), list(names))
    return Tokens(terms, np.array(numbers), np.array(occurrences, np.int64)), np.array(weights)

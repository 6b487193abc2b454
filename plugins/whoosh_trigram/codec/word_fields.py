"""A tagged field's words, as the engine's terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import at, fixed_kernel
from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.forms import word_key
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS, invert
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.engine.strings import Strings
from trigram_index.text.words import Words
from whoosh_trigram.analysis.chain import Chain


class Tokens(NamedTuple):
    """Uses of terms, each with its occurrence."""

    terms: Terms
    numbers: Int32s
    occurrences: Int64s


def tokens_of(words: Words, languages: Sequence[str]) -> Tokens:
    """Each text is a document, and has a language."""
    names = sorted(set(languages))
    numbers = {name: number for number, name in enumerate(names)}
    by_text = np.array([numbers[language] for language in languages], np.int32)
    size = len(words.numbers)
    tokens = np.empty(size, np.int32), np.empty(size, np.int64)
    # For each term: its word, its variant, and the word's term in another variant or -1.
    terms, latest = np.empty((size, 3), np.int32), np.full(len(words.spelt), -1, np.int32)
    count = _number_terms(*words[:3], by_text, latest, terms, *tokens)
    keys = Strings.of_lines(list(map(word_key, words.spelt, words.folded))).take(terms[:count, 0])
    return Tokens(Terms(keys, terms[:count, 1].copy(), names), *tokens)


def add_word_field(
    out: SegmentBuilder, name: str, parts: Sequence[Tokens], chain: Chain, in_order: bool
) -> None:
    """`in_order` says that each term's occurrences ascend, taking the parts end to end."""
    terms, ranks = Terms.joined([part.terms for part in parts]).ranked()
    bases = np.cumsum([0, *(part.terms.keys.size for part in parts)]).tolist()
    by_part = [ranks[base:][part.numbers] for part, base in zip(parts, bases, strict=False)]
    numbers, occurrences = by_part[0], parts[0].occurrences
    if len(parts) > 1:
        numbers = np.concatenate(by_part)
        occurrences = np.concatenate([part.occurrences for part in parts])
    if not in_order:
        order = occurrences.argsort(kind="stable")
        numbers, occurrences = numbers[order], occurrences[order]
    kept = out.add_terms(name, terms, [invert(numbers, occurrences, terms.keys.size)])
    out.add_forms(name, kept, chain)


@fixed_kernel
def _number_terms(
    words: Int32s,
    positions: Int32s,
    text_words: Int64s,
    variants: Int32s,
    latest: Int32s,
    terms: Int32s,
    numbers: Int32s,
    occurrences: Int64s,
) -> int:
    """Give a number to each distinct pair of a word and a variant."""
    count = 0
    for text in range(len(variants)):
        for token in range(text_words[text], text_words[text + 1]):
            word = words[at(token)]
            term = latest[at(word)]
            while term >= 0 and terms[at(term), 1] != variants[text]:
                term = terms[at(term), 2]
            if term < 0:
                terms[count, 0], terms[count, 1] = word, variants[text]
                terms[count, 2], latest[at(word)] = latest[at(word)], count
                term, count = count, count + 1
            numbers[at(token)] = term
            occurrences[at(token)] = text << POSITION_BITS | positions[at(token)]
    return count

"""A tagged field's words, as the engine's terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.forms import word_key
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.postings import POSITION_BITS, invert
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.engine.strings import Strings
from trigram_index.jit.kernels import at, fixed_kernel
from trigram_index.text.spellings import unified
from trigram_index.text.words import Words
from whoosh_trigram.analysis.chain import Chain


class Tokens(NamedTuple):
    """Uses of terms, each with its occurrence."""

    terms: Terms
    numbers: Int32s
    occurrences: Int64s


class Run(NamedTuple):
    """Some texts' words, and the number of the variant of each."""

    words: Words
    variants: Int32s


def in_languages(sizes: Int64s, languages: Sequence[str]) -> tuple[list[str], Int32s]:
    """The distinct languages of documents with so many words, and each word's number there."""
    names = sorted(set(languages))
    numbers = {name: number for number, name in enumerate(names)}
    return names, np.repeat(np.array([numbers[one] for one in languages], np.int32), sizes)


def unified_words(folded: list[str]) -> list[str]:
    same = (text := unified(lines := "\n".join(folded))) == lines
    return folded if same else text.split("\n")


def tokens_of(runs: Sequence[Run], names: list[str], column: int = 0, width: int = 1) -> Tokens:
    """Each document has `width` texts in each run, of which one is taken."""
    size = sum(int(np.diff(run.words.text_words)[column::width].sum()) for run in runs)
    numbers, occurrences = np.empty(size, np.int32), np.empty(size, np.int64)
    # For each term: its word, its variant, and the word's term in another variant or -1.
    terms, keys, count, done = np.empty((size, 3), np.int32), list[Strings](), 0, 0
    for words, variants in runs:
        latest, first = np.full(len(words.spelt), -1, np.int32), count
        tables, given = (
            (latest, terms, numbers, occurrences),
            (words[0], words[1], words[2], variants),
        )
        count, done = _number_terms(*given, column, width, *tables, count, done)
        lines = list(map(word_key, words.spelt, unified_words(words.folded)))
        keys.append(Strings.of_lines(lines).take(terms[first:count, 0]))
    return Tokens(Terms(Strings.joined(keys), terms[:count, 1].copy(), names), numbers, occurrences)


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
    column: int,
    width: int,
    latest: Int32s,
    terms: Int32s,
    numbers: Int32s,
    occurrences: Int64s,
    count: int,
    done: int,
) -> tuple[int, int]:
    """Number each distinct pair of a word and a variant. Returns the counts of terms and tokens."""
    for document in range((len(text_words) - 1) // width):
        text = document * width + column
        for token in range(text_words[text], text_words[text + 1]):
            word, variant = words[at(token)], variants[at(token)]
            term = latest[at(word)]
            while term >= 0 and terms[at(term), 1] != variant:
                term = terms[at(term), 2]
            if term < 0:
                terms[count, 0], terms[count, 1] = word, variant
                terms[count, 2], latest[at(word)] = latest[at(word)], count
                term, count = count, count + 1
            numbers[at(done)] = term
            occurrences[at(done)] = document << POSITION_BITS | positions[at(token)]
            done += 1
    return count, done

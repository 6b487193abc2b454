"""The words of some segments, with their counts, from the lexicons and postings alone.

Where a language's terms are letters or syllables, their positions give back the runs that they
stood in, and a dictionary cuts those into words.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
from whoosh import fields

from trigram_index.base.parallel import batched, ordered_map
from trigram_index.base.types import Int64s, Integers
from trigram_index.embeddings.segmentation import is_segmented, words_in
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import SIZE
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.segment import Segment
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.alphabet import unspaced_words
from whoosh_trigram.analysis.variants import UNSPELT, is_word
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.schema import tagged_fields

_READ_AT_ONCE = 1 << 21  # occurrences, or bytes of postings
_LETTERS_IN_A_TASK = 1 << 18


class WordCounts(NamedTuple):
    """How often each word is used, by language."""

    content: dict[str, Counter[str]]
    stopped: dict[str, Counter[str]]


def count_words(
    segments: Iterable[Segment], schema: fields.Schema, executor: Executor | None
) -> WordCounts:
    """In all tagged fields, and in deleted documents too."""
    counts, segments = WordCounts(defaultdict(Counter), defaultdict(Counter)), list(segments)
    for field in tagged_fields(schema):
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for segment in segments:
            for language, words in _field_words(segment, field, executor):
                found[language].update(words)
        for language, uses in found.items():
            kept = schema[field].analyzer.content(language, list(uses))
            for (word, count), is_content in zip(uses.items(), kept, strict=True):
                (counts.content if is_content else counts.stopped)[language][word] += count
    return counts


def _field_words(
    segment: Segment, field: str, executor: Executor | None
) -> Iterator[tuple[str, dict[str, int]]]:
    if (lexicon := segment.terms(field)) is None:
        return
    terms, table = lexicon.read()
    spellings = split_keys(terms.keys)[0]
    for variant, language in enumerate(terms.variant_names):
        if language == UNSPELT or not is_word(language):
            continue
        chosen = terms.variants == variant
        spelt, postings = spellings.take(chosen).lines(), TermSet.of(table[chosen])
        words, in_runs = np.array(spelt, object), unspaced_words(spelt)
        whole, joiner = ~in_runs, ""
        if language == "vi":
            in_runs, whole, joiner = whole, np.zeros_like(whole), " "
        yield language, dict(zip(words[whole], _uses(postings.take(whole)), strict=True))
        if is_segmented(language) and in_runs.any():
            runs = _runs(words[in_runs].tolist(), postings.take(in_runs), joiner, segment, field)
            tasks = ((language, some) for some in batched(runs, len, _LETTERS_IN_A_TASK))
            for _, found in ordered_map(_count_in_runs, tasks, executor):
                yield language, found


def _uses(postings: TermSet) -> list[int]:
    """How often each term occurs."""
    groups = np.split(postings.table, _cuts(postings.table[:, SIZE]))
    return [n for one in groups for n in np.diff(TermSet.of(one).inverted().starts).tolist()]


def _cuts(sizes: Integers) -> Int64s:
    return np.flatnonzero(np.diff(sizes.cumsum(dtype=np.int64) // _READ_AT_ONCE)) + 1


def _runs(
    spelt: Sequence[str], postings: TermSet, joiner: str, segment: Segment, field: str
) -> Iterator[str]:
    """Each stretch of consecutive positions that some terms fill."""
    pieces = np.array([word + end for end in (joiner, "\n") for word in spelt], object)
    lengths = segment.numbers(field + LENGTH)
    for documents in np.split(np.arange(segment.size), [] if lengths is None else _cuts(lengths)):
        starts, occurrences = postings.inverted(documents << POSITION_BITS)
        order = occurrences.argsort()
        numbers = np.arange(len(spelt)).repeat(np.diff(starts))[order]
        is_last = np.diff(occurrences[order], append=-1) != 1
        yield from "".join(pieces[numbers + len(spelt) * is_last].tolist()).split("\n")[:-1]


def _count_in_runs(task: tuple[str, list[str]]) -> Counter[str]:
    language, runs = task
    return Counter(word for run in runs for word in words_in(language, run))

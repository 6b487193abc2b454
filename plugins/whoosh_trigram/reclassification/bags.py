"""Reclassification's input: tags and word counts, from the columns and postings alone."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse

from trigram_index.base.document import Tags
from trigram_index.base.types import Int64s, Integers
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import Lexicon, Terms
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.segment import Segment
from trigram_index.engine.strings import Strings
from trigram_index.engine.term_sets import TermSet
from trigram_index.features.bags import Bags, number_keys
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.equivalents import unified
from trigram_index.text.words import fold
from whoosh_trigram.analysis.variants import WRAP, is_word, kind_of
from whoosh_trigram.codec.values import LENGTH
from whoosh_trigram.origins import tags_from
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import ORIGIN, tagged_fields

ReadLexicon = Callable[[Lexicon], tuple[Terms, Int64s]]


def read_tags(view: View) -> dict[int, Tags]:
    """Those of the live documents, by number."""
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    parsed = cache(lambda one, other: tags_from(languages.list_at(one)[0], origins.list_at(other)))
    live = np.flatnonzero(view.snapshot.live)
    tags = map(parsed, languages.codes[live].tolist(), origins.codes[live].tolist())
    return dict(zip(live.tolist(), tags, strict=True))


@dataclass
class IndexedBags:
    """`read_bags`, each time that it is iterated."""

    view: View
    numbers: Integers
    read: ReadLexicon = Lexicon.read

    def __iter__(self) -> Iterator[Bags]:
        return read_bags(self.view, self.numbers, self.read)


def read_bags(view: View, numbers: Integers, read: ReadLexicon = Lexicon.read) -> Iterator[Bags]:
    """Some ascending documents' words, a segment at a time."""
    for segment, base in zip(view.snapshot.segments, view.snapshot.bases, strict=False):
        documents = numbers[(numbers >= base) & (numbers < base + segment.size)] - base
        if len(documents):
            yield _segment_bags(segment, documents, tagged_fields(view.schema), read)


def _folded_words(keys: Strings) -> list[str]:
    """As a scan folds them: a model tells apart the letters that a key unifies."""
    spellings, folds = split_keys(keys)
    words, differing = folds.lines(), np.flatnonzero(spellings.starts != folds.starts)
    spelt = zip(differing.tolist(), spellings.take(differing).lines(), strict=True)
    changed = {number: word for number, word in spelt if unified(word) != word}
    for number, word in zip(changed, fold(changed.values()), strict=True):
        words[number] = word
    return [word.replace(" ", "_") for word in words]


def _segment_bags(
    segment: Segment, documents: Integers, fields: list[str], read: ReadLexicon
) -> Bags:
    rows = np.full(segment.size, -1, np.int64)
    rows[documents] = np.arange(len(documents))
    numbers: dict[str, int] = {}
    cells, letters = [], []
    for order, name in enumerate(fields):
        if (lexicon := segment.terms(name)) is None:
            continue
        terms, table = read(lexicon)
        shown = np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants]
        wanted = documents.astype(np.int64) << POSITION_BITS
        lengths = segment.numbers(name + LENGTH)
        expected = 0 if lengths is None else int(lengths[documents].sum())
        starts, occurrences = TermSet.of(table[shown]).inverted(wanted, expected)
        uses = np.diff(starts)
        words, uses = _folded_words(terms.keys.take(shown).take(uses > 0)), uses[uses > 0]
        columns = number_keys(words, numbers).repeat(uses)
        token_rows = rows[occurrences >> POSITION_BITS]
        cells.append((token_rows.astype(np.int32), columns))
        unspaced = unspaced_words(words).repeat(uses)
        # Fields are kept apart by giving each its own range of documents.
        texts = token_rows[unspaced] * len(fields) + order
        positions = texts << POSITION_BITS | occurrences[unspaced] & POSITION_MASK
        wraps = np.array([kind_of(one) == WRAP for one in terms.variant_names], bool)
        if (marked := wraps[terms.variants]).any():
            marks = np.sort(TermSet.of(table[marked]).inverted(wanted)[1])
            places = occurrences[unspaced]
            positions += marks.searchsorted(places, "right")
            positions -= marks.searchsorted(places & ~POSITION_MASK)
        letters.append((positions, columns[unspaced]))
    if not cells:
        return Bags([], sparse.csr_array((len(documents), 0), dtype=np.float32))
    token_rows, columns = map(np.concatenate, zip(*cells, strict=True))
    ones = np.ones(len(columns), np.float32)
    matrix = sparse.csr_array((ones, (token_rows, columns)), (len(documents), len(numbers)))
    positions, columns = map(np.concatenate, zip(*letters, strict=True))
    reading_order = np.argsort(positions)
    positions = positions[reading_order]
    return Bags(list(numbers), matrix).with_letter_pairs(
        (positions >> POSITION_BITS) // len(fields), positions, columns[reading_order]
    )

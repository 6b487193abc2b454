"""Reclassification's input: tags and word counts, from the columns and postings alone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from scipy import sparse

from trigram_index.base.document import Tags
from trigram_index.base.types import Int8s, Int64s, Integers
from trigram_index.classifiers.batch import by_language
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import Lexicon, Terms
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.segment import Segment
from trigram_index.engine.strings import Strings
from trigram_index.engine.term_sets import TermSet
from trigram_index.features.bags import Bags, number_keys
from trigram_index.reclassification.evidence import Group
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.equivalents import unified
from trigram_index.text.words import fold
from whoosh_trigram.analysis.variants import WRAP, is_word, kind_of
from whoosh_trigram.codec.values import COLUMN, LENGTH, decoded
from whoosh_trigram.origins import tags_from
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import ENCODING, ORIGIN, tagged_fields

ReadLexicon = Callable[[Lexicon], tuple[Terms, Int64s]]

# Every language reads the same lexicons, so those of a small index are decoded once.
_KEPT_LEXICONS = 4


def read_groups(view: View, tags: Mapping[int, Tags], dimensions: int) -> list[Group]:
    """Corrections count as supplied. A document that was corrected to no category is left out."""
    numbers = np.array([n for n, one in tags.items() if one.corrected != []], np.int64)
    groups, read = [], lru_cache(_KEPT_LEXICONS)(Lexicon.read)
    encodings = read_encodings(view, numbers, dimensions) if dimensions else None
    for language, rows in by_language([tags[n].language for n in numbers.tolist()]).items():
        documents = numbers[rows]
        members = [tags[number] for number in documents.tolist()]
        first = [one.model for one in members]
        supplied = [list(one.corrected or one.supplied) for one in members]
        bags = IndexedBags(view, documents, read)
        corrections = np.array([bool(one.corrected) for one in members])
        own = None if encodings is None else encodings[rows]
        corrected = bool(corrections.any())
        groups.append(
            Group(language, documents, first, supplied, bags, corrected, own, corrections)
        )
    return groups


def read_encodings(view: View, numbers: Integers, dimensions: int) -> Int8s:
    """Some documents' vectors, with zeros for those that have none of this size."""
    encodings = np.zeros((len(numbers), dimensions), np.int8)
    for segment, base in zip(view.snapshot.segments, view.snapshot.bases, strict=False):
        if (values := segment.values(ENCODING + COLUMN)) is not None:
            for row in np.flatnonzero((numbers >= base) & (numbers < base + segment.size)):
                data = decoded(values[int(numbers[row] - base)])
                if isinstance(data, bytes) and len(data) == dimensions:
                    encodings[row] = np.frombuffer(data, np.int8)
    return encodings


def read_tags(view: View, numbers: Integers | None = None) -> dict[int, Tags]:
    """Those of some documents, or of all the live ones, by number."""
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    parsed = cache(lambda one, other: tags_from(languages.list_at(one)[0], origins.list_at(other)))
    live = np.flatnonzero(view.snapshot.live) if numbers is None else numbers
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

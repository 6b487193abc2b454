"""Reclassification's input: tags and words, from the columns and postings alone."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache, partial

import numpy as np

from trigram_index.base.document import Tags
from trigram_index.base.types import Int8s, Int64s, Integers
from trigram_index.classifiers.batch import Documents
from trigram_index.classifiers.classifier import Classifier
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import Lexicon, Terms
from trigram_index.engine.postings import POSITION_BITS, POSITION_MASK
from trigram_index.engine.segment import Segment
from trigram_index.engine.strings import Strings
from trigram_index.engine.term_sets import TermSet
from trigram_index.features.bags import number_keys
from trigram_index.reclassification.evidence import Group
from trigram_index.text.spellings import unified
from trigram_index.text.words import Words, fold
from whoosh_trigram.analysis.variants import WRAP, is_word, kind_of
from whoosh_trigram.codec.origins import FIRST_LANGUAGE, tags_from
from whoosh_trigram.codec.values import COLUMN, LENGTH
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import ENCODING, ORIGIN

ReadLexicon = Callable[[Lexicon], tuple[Terms, Int64s]]

# Every language reads the same lexicons, so those of a small index are decoded once.
_KEPT_LEXICONS = 4
_DOCUMENTS_AT_ONCE = 100_000


def read_groups(view: View, tags: Mapping[int, Tags], model: Classifier) -> list[Group]:
    """Corrections count as supplied. A document that was corrected to no category is left out."""
    numbers = np.array([n for n, one in tags.items() if one.corrected != []], np.int64)
    dimensions = model.text_encoder.dimensions if model.text_encoder else 0
    read = partial(read_documents, view, dimensions, lru_cache(_KEPT_LEXICONS)(Lexicon.read))
    members = [tags[number] for number in numbers.tolist()]
    first = [[one.model, *one.model_others] if one.model else [] for one in members]
    supplied = [one.corrected or one.supplied for one in members]
    corrected = np.array([bool(one.corrected) for one in members])
    whole = Group("", numbers, first, supplied, corrected, read)
    return whole.by_language([one.language for one in members])


def read_tags(view: View, numbers: Integers | None = None) -> dict[int, Tags]:
    """Those of some documents, or of all the live ones, by number."""
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    parsed = cache(lambda one, other: tags_from(languages.list_at(one)[0], origins.list_at(other)))
    live = np.flatnonzero(view.snapshot.live) if numbers is None else numbers
    tags = map(parsed, languages.codes[live].tolist(), origins.codes[live].tolist())
    return dict(zip(live.tolist(), tags, strict=True))


def read_languages(view: View) -> tuple[dict[int, str], dict[int, str]]:
    """Each live document's language, and the one that it had before any correction."""
    languages, origins = map(view.snapshot.labels, (view.tag_fields.language, ORIGIN))
    live = np.flatnonzero(view.snapshot.live)
    names = [next(iter(one), "") for one in languages.lists()]
    held = {n: names[code] for n, code in zip(live.tolist(), languages.codes[live], strict=True)}
    first = dict(held)
    for term in origins.names:
        if term.startswith(FIRST_LANGUAGE):
            numbers = live[view.labelled(ORIGIN, [term])[live]].tolist()
            first |= dict.fromkeys(numbers, term.removeprefix(FIRST_LANGUAGE))
    return held, first


def read_documents(
    view: View, dimensions: int, read: ReadLexicon, numbers: Integers, language: str
) -> Iterator[Documents]:
    """Some ascending documents of one language, a segment at a time."""
    for segment, base in zip(view.snapshot.segments, view.snapshot.bases, strict=False):
        documents = numbers[(numbers >= base) & (numbers < base + segment.size)] - base
        for start in range(0, len(documents), _DOCUMENTS_AT_ONCE):
            part = documents[start : start + _DOCUMENTS_AT_ONCE]
            words = _words(segment, part, view.tagged_fields, read)
            encodings = _encodings(view, part + base, dimensions) if dimensions else None
            yield Documents([language] * len(part), words, encodings)


def _encodings(view: View, numbers: Integers, dimensions: int) -> Int8s:
    """With zeros for the documents that have none of this size."""
    saved = (view.value(ENCODING + COLUMN, number) for number in numbers.tolist())
    none = bytes(dimensions)
    rows = (one if isinstance(one, bytes) and len(one) == dimensions else none for one in saved)
    return np.frombuffer(b"".join(rows), np.int8).reshape(-1, dimensions)


def _spellings(keys: Strings) -> tuple[list[str], list[str]]:
    """Spelt, and folded as by a scan: a model tells apart the letters that a key unifies."""
    spelt, folded = ([word.replace(" ", "_") for word in one.lines()] for one in split_keys(keys))
    changed = [n for n, word in enumerate(spelt) if word != folded[n] and unified(word) != word]
    for number, word in zip(changed, fold([spelt[n] for n in changed]), strict=True):
        folded[number] = word.replace(" ", "_")
    return spelt, folded


def _words(segment: Segment, documents: Integers, fields: list[str], read: ReadLexicon) -> Words:
    """The postings, put back in reading order."""
    rows, wanted = np.full(segment.size, -1, np.int64), documents.astype(np.int64) << POSITION_BITS
    rows[documents] = np.arange(len(documents))
    vocabulary: dict[str, int] = {}
    folds: dict[str, str] = {}
    places, numbers = [np.empty(0, np.int64)], [np.empty(0, np.int32)]
    for order, name in enumerate(fields):
        if (lexicon := segment.terms(name)) is None:
            continue
        terms, table = read(lexicon)
        shown = np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants]
        lengths = segment.numbers(name + LENGTH)
        expected = 0 if lengths is None else int(lengths[documents].sum())
        starts, occurrences = TermSet.of(table[shown]).inverted(wanted, expected)
        uses = np.diff(starts)
        spelt, folded = _spellings(terms.keys.take(shown).take(uses > 0))
        folds.update(zip(spelt, folded, strict=True))
        numbers.append(number_keys(spelt, vocabulary).repeat(uses[uses > 0]))
        texts = rows[occurrences >> POSITION_BITS] * len(fields) + order
        places.append(texts << POSITION_BITS | occurrences & POSITION_MASK)
        # The index joins letters across a line's end, for phrases, and a scan doesn't.
        wraps = np.array([kind_of(one) == WRAP for one in terms.variant_names], bool)
        if (marked := wraps[terms.variants]).any():
            marks = np.sort(TermSet.of(table[marked]).inverted(wanted)[1])
            places[-1] += marks.searchsorted(occurrences, "right")
            places[-1] -= marks.searchsorted(occurrences & ~POSITION_MASK)
    ordered, words = np.concatenate(places), np.concatenate(numbers)
    ordered = ordered[reading_order := np.argsort(ordered)]
    bounds = ordered.searchsorted(np.arange(len(documents) + 1) * len(fields) << POSITION_BITS)
    positions = (ordered & POSITION_MASK).astype(np.int32)
    return Words(words[reading_order], positions, bounds, list(vocabulary), list(folds.values()))

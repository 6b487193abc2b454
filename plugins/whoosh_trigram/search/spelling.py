"""Suggestions for a misspelt word, from the words that the index has, as they are spelt there."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from whoosh import searching, spelling

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.budget import spend
from trigram_index.engine.forms import split_keys
from trigram_index.engine.lexicon import Terms
from trigram_index.engine.snapshot import By
from trigram_index.engine.strings import Strings
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.positions import word_spans
from trigram_index.text.scan import scan
from trigram_index.text.words import fold, text_words
from whoosh_trigram.analysis.variants import is_word
from whoosh_trigram.query.expansion import Alternative, Expander, Word
from whoosh_trigram.query.patterns import Slot, matching_lines, selected
from whoosh_trigram.query.view import View, view_of

# A word is changed without asking only if it has this many letters for each edit.
_LETTERS_PER_EDIT, _MOST_EDITS = 4, 2
_MOST_CORRECTED = 8
_MOST_COUNTED = 200
_LONGEST_TYPO, _MANY_MORE = 25, 5


class _Vocabulary(NamedTuple):
    """A field's distinct words, by their number of letters."""

    spelt: Strings
    folded: Strings
    letters: Int64s


def _vocabulary(view: View, field: str) -> _Vocabulary:
    terms = Terms.joined([terms for terms, _ in view.snapshot.terms(field).ranges(b"", None)])
    words = np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants]
    spelt, folded = split_keys(terms.keys.take(words).ranked()[0])
    leading_bytes = np.append(0, (folded.data & 0xC0 != 0x80).cumsum())
    letters = leading_bytes[folded.ends] - leading_bytes[folded.starts]
    order = letters.argsort(kind="stable")
    return _Vocabulary(spelt.take(order), folded.take(order), letters[order])


def _near_words(view: View, field: str, slot: Slot) -> Iterable[tuple[str, str]]:
    """Each as it is spelt and folded."""
    if slot.edits == 1:
        lexicons = view.snapshot.terms(field)
        return lexicons.words_of(selected(lexicons, slot).table)
    # Two edits can take all of a word's trigrams, so its length chooses the words to compare.
    spelt, folded, letters = view.cached(_vocabulary, field)
    size = len(slot.text)
    rows = np.arange(*letters.searchsorted([size - slot.edits, size + slot.edits + 1]))
    rows = rows[matching_lines(folded.take(rows).text(), slot)]
    return zip(spelt.take(rows).lines(), folded.take(rows).lines(), strict=True)


class Corrector(spelling.Corrector):
    """Given some documents, it suggests only words that are `within` them."""

    def __init__(self, view: View, fields: Sequence[str], within: Int32s | None = None) -> None:
        self._view, self._fields, self._within = view, fields, within

    def suggest(self, text: str, limit: int = 5, maxdist: int = 2, prefix: int = 0) -> list[str]:
        """The nearest words first and, of those, the commonest."""
        word = fold([text])[0]
        for edits in sorted({min(maxdist, 1), maxdist}):  # Nearer words are far quicker to find.
            if len(found := self._within_edits(word, limit, edits, prefix)) >= limit:
                break
        return found

    def _within_edits(self, word: str, limit: int, edits: int, prefix: int) -> list[str]:
        from rapidfuzz.distance import OSA

        view, uses = self._view, Counter[tuple[int, str]]()
        slot = Slot(word, edits=edits if word else 0, fixed=prefix)
        for field in self._fields if slot.edits > 0 else ():
            spend()
            pairs = set(_near_words(view, field, slot))
            near = sorted((OSA.distance(word, pair[1]), *pair) for pair in pairs if pair[1] != word)
            for distance, *spellings in near[: max(limit, _MOST_COUNTED)]:
                terms = view.cached(Expander, field).typed(*spellings)
                uses[distance, spellings[0]] += len(
                    view.snapshot.counts(terms, self._within).documents
                )
        ranked = sorted(
            (distance, -count, other) for (distance, other), count in uses.items() if count
        )
        return [other for _, _, other in ranked[:limit]]


def likely_spellings(
    searcher: searching.Searcher,
    fields: Sequence[str],
    words: Iterable[Word],
    within: Int32s | None = None,
    exact: bool = False,
) -> dict[str, str]:
    """By folded word, the best suggestion for each that finds nothing. `exact` counts no forms."""
    view, spellings = view_of(searcher), dict[str, str]()
    by_field = [view.cached(Expander, field) for field in fields]

    def is_found(expander: Expander, word: Word) -> bool:
        terms = (
            expander.written(Slot(word.folded, spelt=word.spelt))
            if exact
            else expander.expand(word, expander.languages, True).terms
        )
        if within is None and view.snapshot.live_count == view.size:
            return terms.frequency > 0
        return bool(len(view.snapshot.counts(terms, within).documents))

    unknown = (
        word
        for word in dict.fromkeys(words)
        if len(word.folded) >= _LETTERS_PER_EDIT
        and not (word.kind or word.translations or word.idle)
        and not is_unspaced(word.folded[0])
        and not any(map(str.isdigit, word.folded))
        and not any(is_found(expander, word) for expander in by_field)
    )  # fmt: skip
    for _, word in zip(range(_MOST_CORRECTED), unknown, strict=False):
        edits = min(len(word.folded) // _LETTERS_PER_EDIT, _MOST_EDITS)
        for other in Corrector(view, fields, within).suggest(word.folded, 1, edits):
            spellings[word.folded] = other
    return spellings


def commoner_spellings(view: View, fields: Sequence[str], words: Iterable[Word]) -> dict[str, str]:
    """For a typo that one document shares: a word one edit away that is in many more."""
    spellings = {}
    for word in words:
        text, uses = word.folded, Counter[str]()
        if not _LETTERS_PER_EDIT < len(text) < _LONGEST_TYPO or not text.isalpha():
            continue
        letters = {*text, *ascii_lowercase}
        cuts = [(text[:cut], text[cut:]) for cut in range(len(text) + 1)]
        near = {a + new + b[gone:] for a, b in cuts for new in ("", *letters) for gone in (0, 1)}
        near |= {a + b[1] + b[0] + b[2:] for a, b in cuts[:-2]}
        own = 0
        for expander in (view.cached(Expander, field) for field in fields):
            own += expander.expand(word, expander.languages, True).frequency
            if own > 1:
                break
            terms = expander.find(Alternative(one, By.WORD, expander.whole) for one in near)
            for row, spelt in enumerate(expander.spellings(terms)):
                uses[spelt] += len(view.snapshot.counts(terms.take(np.array([row]))).documents)
        if own == 1 and max(uses.values(), default=0) >= _MANY_MORE:
            spellings[text] = uses.most_common(1)[0][0]
    return spellings


def respelt(text: str, spellings: Mapping[str, str]) -> str:
    """A query's text with some words replaced. Fields' names and patterns stay as they are."""
    pairs = zip(text_words(text).folded, word_spans(scan([text])).tolist(), strict=True)
    for folded, (start, end) in reversed(list(pairs)):
        if folded in spellings and text[end : end + 1] not in (":", "*", "~"):
            text = text[:start] + spellings[folded] + text[end:]
    return text

"""Looking up a tagged field's terms by how they are written, by their kind and by language."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from trigram_index.engine.forms import word_key
from trigram_index.engine.lexicon import VARIANT
from trigram_index.engine.snapshot import FULL, By
from trigram_index.engine.term_sets import NO_TERMS, TermSet
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import JOINED, PIECE, SIGN
from trigram_index.text.spellings import other_spellings, serbian_latin, unified
from trigram_index.text.words import text_words
from whoosh_trigram.analysis.chain import SERBIAN_LATIN, Chain, Languages
from whoosh_trigram.analysis.variants import UNSPELT, kind_of, language_of
from whoosh_trigram.query.patterns import Slot, selected
from whoosh_trigram.query.view import View

WORD = ""  # as a kind of term
SERBIAN = Languages({"sr", "bs", "hr"})
_WHOLE = WORD, JOINED, PIECE
_WEIGHT = attrgetter("weight")


class Alternative(NamedTuple):
    """Some terms that may stand for a word."""

    key: str
    by: bytes  # what the key is: see `By`
    variants: int  # see `Lookups.mask`
    weight: int = FULL


class Lookups:
    """One field of one index. `languages` are all that its documents and their passages are in."""

    def __init__(self, view: View, field: str) -> None:
        self.field = field
        self.chain: Chain = view.schema[field].analyzer
        self._lexicons = lexicons = view.snapshot.terms(field)
        self.languages = view.languages.union(map(language_of, lexicons.variants)) - {UNSPELT}
        self._by_kind, self._by_language = defaultdict[str, int](int), defaultdict[str, int](int)
        for one in lexicons.variants.keys() - {UNSPELT}:
            self._by_kind[kind_of(one)] += lexicons.mask([one])
            self._by_language[language_of(one)] += lexicons.mask([one])
        # Format 1 kept no language for the words of a text that wasn't stored.
        self.unspelt = lexicons.mask([UNSPELT])
        self._words, self._joined = self.mask((WORD,)) + self.unspelt, self.mask((JOINED,))
        self.whole = self.mask(_WHOLE) + self.unspelt
        self.is_empty = not lexicons.variants
        self._is_joined = np.array([kind_of(one) == JOINED for one in lexicons.variants], bool)

    def mask(self, kinds: Iterable[str], languages: Iterable[str] | None = None) -> int:
        """Some kinds of term in some languages, or in all, as `FieldTerms.mask` gives them."""
        mask = sum(map(self._by_kind.__getitem__, kinds))
        return (
            mask if languages is None else mask & sum(map(self._by_language.__getitem__, languages))
        )

    def syllable(self, spelt: str, folded: str, variants: int) -> Alternative:
        """An unspaced letter with its equivalents, or a Vietnamese syllable with its own marks."""
        if is_unspaced(folded[0]):
            return Alternative(unified(folded), By.WORD, variants)
        return Alternative(word_key(spelt, folded), By.KEY, variants)

    def written(self, slot: Slot) -> TermSet:
        """A pattern's words, or one word in any of its spellings but in no other form."""
        if self.is_empty:
            return NO_TERMS
        if slot.wild or slot.edits:
            return selected(self._lexicons, replace(slot, text=unified(slot.text)))
        if slot.sign:  # Format 1 kept only the letters of such as `c++`.
            letters = Alternative("".join(text_words(slot.text).folded), By.WORD, self.unspelt)
            return self.find([letters, Alternative(slot.text, By.WORD, self.mask((SIGN,)))])
        if slot.spelt and self.chain.keeps_case:
            return self.typed(slot.spelt, slot.text)
        words = self._words + self._joined
        found = [Alternative(unified(slot.text), By.WORD, words)]
        for other in other_spellings(slot.spelt):
            key = word_key(other, "".join(text_words(other).folded))
            found.append(Alternative(key, By.KEY, words))
        if serbian := self.mask((WORD,), SERBIAN):
            latin = serbian_latin(slot.spelt or slot.text) or slot.text
            found.append(Alternative(latin, By.WORD, serbian))
            found.append(Alternative(latin, By.FORM, self._lexicons.mask([SERBIAN_LATIN])))
        return self.find(found)

    def typed(self, spelt: str, folded: str) -> TermSet:
        """A word only as it was spelt."""
        return self.find([Alternative(word_key(spelt, folded), By.KEY, self.whole)])

    def starting(self, prefix: str, language: str | None = None) -> TermSet:
        words = self._words if language is None else self.mask((WORD,), [language]) + self.unspelt
        return self.find([Alternative(prefix, By.PREFIX, words)])

    def joined(self, terms: TermSet) -> TermSet:
        """Those of some terms that were written in parts."""
        rows = self._is_joined[terms.table[:, VARIANT]].nonzero()[0]
        return terms.take(rows) if len(rows) else NO_TERMS

    def spellings(self, terms: TermSet) -> list[str]:
        """How each of some terms is spelt."""
        return [spelt for spelt, _ in self._lexicons.words_of(terms.table)]

    def find(
        self, alternatives: Iterable[Alternative], reweigh: dict[bytes, int] | None = None
    ) -> TermSet:
        """A term that several alternatives reach has the highest of their weights."""
        lookups: dict[bytes, int] = {}
        taken: dict[bytes, int] = {}
        for key, by, variants, weight in sorted(alternatives, key=_WEIGHT, reverse=True):
            lookup = key.encode() + by
            lookups[lookup] = lookups.get(lookup, 0) + weight * (variants & ~taken.get(lookup, 0))
            taken[lookup] = taken.get(lookup, 0) | variants
        return self._lexicons.find(lookups, reweigh)

    def find_each(self, alternatives: Iterable[Alternative]) -> tuple[TermSet, list[int]]:
        """Each alternative's terms, and beside each term the number of its alternative."""
        lookups = [(key.encode() + by, weight * mask) for key, by, mask, weight in alternatives]
        return self._lexicons.find_each(lookups)

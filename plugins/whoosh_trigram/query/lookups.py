"""Looking up a tagged field's terms by how they are written, by their kind and by language.

Format 1 kept a text that wasn't stored only as folded words, with no language, and as stems. Here
they are `UNSPELT` and `OLD_STEM` terms; other modules see only the masks that include them.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.engine.budget import hold
from trigram_index.engine.forms import split_keys, word_key
from trigram_index.engine.lexicon import VARIANT, Terms
from trigram_index.engine.snapshot import FULL, By
from trigram_index.engine.term_sets import NO_TERMS, TermSet
from trigram_index.engine.word_trigrams import Wanted
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import JOINED, PIECE, SIGN
from trigram_index.text.spellings import other_spellings, serbian_latin, unified
from trigram_index.text.words import text_words
from whoosh_trigram.analysis.chain import SERBIAN_LATIN, Chain, Languages
from whoosh_trigram.analysis.variants import OLD_STEM, UNSPELT, is_word, kind_of, language_of
from whoosh_trigram.query.view import View

WORD = ""  # as a kind of term
SERBIAN = Languages({"sr", "bs", "hr"})
_WHOLE = WORD, JOINED, PIECE
INFLECTED = *_WHOLE, OLD_STEM
_FOLDED = "folded"  # as the kind of an `UNSPELT` term
_PIECE = re.compile(r"\[[^\]]+\]|.")
_WEIGHT = attrgetter("weight")

Spelling = tuple[str, str]  # a term's kind, and how it is spelt


@dataclass(frozen=True)
class Slot:
    """One place in a phrase: a folded word, a pattern with wildcards, or a fuzzy word."""

    text: str
    wild: bool = False
    edits: int = 0
    fixed: int = 0  # how many first letters a fuzzy word must have as they are
    after: int = 1  # positions from the slot before
    spelt: str = ""  # as it was typed, if that is known
    sign: bool = False  # whether it is such as `c++`

    def __str__(self) -> str:
        return f"{self.text}~{self.edits}" if self.edits else self.text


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
        self.unspelt = lexicons.mask([UNSPELT])  # the words that have no language
        self._words, self._joined = self.mask((WORD,)) + self.unspelt, self.mask((JOINED,))
        self.whole = self.mask(_WHOLE) + self.unspelt
        self.is_empty = not lexicons.variants
        self._kinds = list(map(_kind, lexicons.variants))  # by variant, for a `Spelling`
        self._is_joined = np.array([kind == JOINED for kind in self._kinds], bool)

    def mask(self, kinds: Iterable[str], languages: Iterable[str] | None = None) -> int:
        """Some kinds of term in some languages, or in all, as `FieldTerms.mask` gives them."""
        wanted = -1 if languages is None else sum(map(self._by_language.__getitem__, languages))
        return wanted & sum(map(self._by_kind.__getitem__, kinds))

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
            return self.selected(replace(slot, text=unified(slot.text)))
        if slot.sign:  # Format 1 kept only the letters of such as `c++`.
            letters = Alternative(folded_whole(slot.text), By.WORD, self.unspelt)
            return self.find([letters, Alternative(slot.text, By.WORD, self.mask((SIGN,)))])
        if slot.spelt and self.chain.keeps_case:
            return self.typed(slot.spelt, slot.text)
        words = self._words + self._joined
        found = [Alternative(unified(slot.text), By.WORD, words)]
        for other in other_spellings(slot.spelt):
            found.append(Alternative(word_key(other, folded_whole(other)), By.KEY, words))
        if serbian := self.mask((WORD,), SERBIAN):
            latin = serbian_latin(slot.spelt or slot.text) or slot.text
            found.append(Alternative(latin, By.WORD, serbian))
            found.append(Alternative(latin, By.FORM, self._lexicons.mask([SERBIAN_LATIN])))
        return self.find(found)

    def selected(self, slot: Slot) -> TermSet:
        """The words that a pattern or a fuzzy word stands for."""
        if slot.edits:
            prefix, wanted = slot.text[: slot.fixed], Wanted.near(slot.text, slot.edits)
        else:
            prefix, wanted = re.split(r"[*?\[]", slot.text)[0], Wanted.by_pattern(slot.text)
        start, choose = prefix.encode(), partial(_matching_terms, slot, prefix)
        found = self._lexicons.select(start, start + b"\xff", choose, wanted)
        hold(len(found.table))
        return found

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

    def kinds_and_spellings(self, terms: TermSet, rows: list[int]) -> list[Spelling]:
        table = terms.table[rows]
        pairs = zip(table[:, VARIANT].tolist(), self._lexicons.words_of(table), strict=True)
        return [(self._kinds[variant], spelt) for variant, (spelt, _) in pairs]

    def old_places(self, text: str, wanted: Mapping[Spelling, int]) -> Iterator[tuple[int, ...]]:
        """The number, position, start and end of each of some terms of format 1 in a text."""
        words, spans = self.chain.locate(text, "index")
        for (kind, spelling), number in wanted.items():
            forms: Iterable[tuple[int, str]] = enumerate(words.folded)
            if kind != _FOLDED:
                stems = self.chain.forms(language_of(kind), words.spelt, words.folded, "index")
                forms = zip(*stems, strict=True)
            same = [word for word, form in forms if form == spelling]
            for row in np.flatnonzero(np.isin(words.numbers, same)):
                yield number, words.positions[row], *spans[row]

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


def _kind(variant: str) -> str:
    kind = kind_of(variant)
    return _FOLDED if variant == UNSPELT else variant if kind == OLD_STEM else kind


def _matching_terms(slot: Slot, prefix: str, terms: Terms) -> Int64s:
    """The rows of the words that a pattern stands for, among some terms that have its prefix."""
    rows = np.flatnonzero(np.array(list(map(is_word, terms.variant_names)), bool)[terms.variants])
    if slot.edits or slot.text == prefix + "*":
        return rows
    # One search of all the words, a line each, is far quicker than one for each.
    text, lines, line, counted = "\n" + split_keys(terms.keys.take(rows))[1].text(), [], 0, 0
    for found in _expression(slot.text).finditer(text):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        lines.append(line)
    return rows[lines]


@lru_cache(maxsize=256)
def _expression(pattern: str) -> re.Pattern[str]:
    first, *rest = ("".join(map(_translated, _PIECE.findall(part))) for part in pattern.split("*"))
    # Each middle part takes its first place and keeps it, or many stars would take for ever.
    middle = "".join(f"(?>.*?{part})" for part in rest[:-1])
    return re.compile(f"\n{first}{middle}{f'.*{rest[-1]}' if rest else ''}(?=\n)")


def _translated(piece: str) -> str:
    if len(piece) > 1:
        return f"[{re.escape(piece[1:-1])}]"
    return "." if piece == "?" else re.escape(piece)


def folded_whole(text: str) -> str:
    return "".join(text_words(text).folded)

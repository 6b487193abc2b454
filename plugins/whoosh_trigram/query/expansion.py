"""The one place where a typed word expands into the index's terms, each with a weight.

Matching, scoring, highlights, spelling and completion all read an `Expander`, so what matched is
what is marked. To add an expansion, write a function of `Alternative`s and list it in `EXPANSIONS`.

The form that was typed weighs most, then its other forms, then the same letters with other accents,
and least a part of a longer word. A document scores in proportion to the best that it has.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from whoosh import query

from trigram_index.engine.forms import split_keys, word_key
from trigram_index.engine.lexicon import VARIANT
from trigram_index.engine.snapshot import FULL, By
from trigram_index.engine.term_sets import NO_TERMS, TermSet
from trigram_index.text.equivalents import unified
from trigram_index.text.extras import CAPS, JOINED, PART, PIECE, SIGN
from trigram_index.text.spellings import other_spellings, same_tones, serbian_latin
from trigram_index.text.words import text_words
from whoosh_trigram.analysis.chain import SERBIAN_LATIN, Chain, Languages
from whoosh_trigram.analysis.variants import OLD_STEM, UNSPELT, kind_of, language_of
from whoosh_trigram.query.patterns import Slot, matching_terms
from whoosh_trigram.query.view import View

OTHER_FORM, OTHER_ACCENTS, PART_OF_WORD = (round(FULL * share) for share in (0.7, 0.4, 0.3))
WORD = ""  # as a kind of term
_WHOLE, _INFLECTED = (WORD, JOINED, PIECE), (WORD, JOINED, PIECE, OLD_STEM)
_TONAL = Languages({"vi"})
_SERBIAN = Languages({"sr", "bs", "hr"})
_REMEMBERED_WORDS, _REMEMBERED_TERMS = 256, 10_000


class Word(NamedTuple):
    spelt: str
    folded: str
    boost: float = 1.0
    span: tuple[int, int] | None = None  # in the query's text
    elsewhere: query.Query | None = None  # other ways to match, as in fields that aren't tagged
    kind: str = WORD  # or SIGN, for such as `c++`; or CAPS, if it was typed as an acronym
    required: bool = False


class Alternative(NamedTuple):
    """Some terms that may stand for a word."""

    key: str
    by: bytes  # what the key is: see `By`
    variants: int  # see `Expander.mask`
    weight: int = FULL


class Request(NamedTuple):
    """A word, and how widely to look for it."""

    spelt: str
    folded: str
    kind: str
    needed: Languages  # where it counts even as a stop word
    lenient: bool  # It is from a search box, and not from a program.
    loose: bool  # Documents are ranked by their share of the words, so all forms weigh alike.

    @property
    def other_form(self) -> int:
        return FULL if self.loose else OTHER_FORM

    @property
    def other_tones(self) -> Languages:
        """Where the same letters with other marks are another word."""
        return _TONAL if self.spelt != self.folded and not self.loose else Languages()


def _forms(index: "Expander", word: Request) -> Iterator[Alternative]:
    """Its stems and lemmas in each language, also as parts of compounds."""
    return _forms_in(index, word, index.languages - word.other_tones)


def _forms_in(index: "Expander", word: Request, languages: Languages) -> Iterator[Alternative]:
    for form, codes in index.chain.query_forms(word.spelt, word.folded, languages).items():
        yield Alternative(form, By.FORM, index.mask(_INFLECTED, codes), word.other_form)
        if word.lenient:
            weight = FULL if word.loose else PART_OF_WORD
            yield Alternative(form, By.FORM, index.mask((PART,), codes), weight)


def _stop_word(index: "Expander", word: Request) -> Iterator[Alternative]:
    """A stop word has no forms, so where it is needed it is looked for as it is."""
    stopping = index.chain.may_stop(word.spelt, index.languages)
    if stopping := stopping & word.needed - word.other_tones:
        kind = CAPS if word.kind == CAPS and index.chain.reads_scan else WORD
        variants = index.mask((kind,), stopping) + index.unspelt
        yield Alternative(word.folded, By.WORD, variants, word.other_form)


def _tones(index: "Expander", word: Request) -> Iterator[Alternative]:
    """A Vietnamese syllable, wherever its tone mark is placed."""
    tonal = word.other_tones & index.languages
    if tonal and (word.needed & tonal or not index.chain.stopping(word.spelt, tonal)):
        for other in same_tones(word.spelt, word.folded):
            key = word_key(other, word.folded)
            yield Alternative(key, By.KEY, index.mask(_INFLECTED, tonal), word.other_form)


def _spellings(index: "Expander", word: Request) -> Iterator[Alternative]:
    """Such as Müller for Mueller, or Serbian in its other script."""
    for other in other_spellings(word.spelt):
        folded = "".join(text_words(other).folded)
        yield Alternative(word_key(other, folded), By.KEY, index.whole, word.other_form)
        # Stems ignore accents, so those of "pöt", for "poet", would find "pot".
        languages = index.languages if other.isascii() else index.languages & _SERBIAN
        yield from _forms_in(index, word._replace(spelt=other, folded=folded), languages)


EXPANSIONS: list[Callable[["Expander", Request], Iterable[Alternative]]] = [
    _forms,
    _stop_word,
    _tones,
    _spellings,
]


class Expander:
    """One field of one index. `languages` are all that its documents and their passages are in."""

    def __init__(self, view: View, field: str) -> None:
        self.chain: Chain = view.schema[field].analyzer
        self._lexicons = lexicons = view.snapshot.terms(field)
        self.languages = view.languages.union(map(language_of, lexicons.variants)) - {UNSPELT}
        self._masks = {
            (language_of(one), kind_of(one)): lexicons.mask([one]) for one in lexicons.variants
        }
        # Format 1 kept no language for the words of a text that wasn't stored.
        self.unspelt = lexicons.mask([UNSPELT])
        self._words, self._joined = self.mask((WORD,)) + self.unspelt, self.mask((JOINED,))
        self.whole = self.mask(_WHOLE) + self.unspelt
        # A query asks again for its highlights.
        self._latest: dict[Request | Slot, TermSet] = {}

    def mask(self, kinds: Iterable[str], languages: Iterable[str] | None = None) -> int:
        """Some kinds of term in some languages, as `FieldTerms.mask` gives them."""
        codes = self.languages if languages is None else languages
        return sum(self._masks.get((code, kind), 0) for kind in kinds for code in codes)

    def stopping(self, word: Word) -> Languages:
        """The languages in which a word doesn't count."""
        return Languages() if word.kind else self.chain.stopping(word.spelt, self.languages)

    def expand(self, word: Word, needed: Languages, lenient: bool, loose: bool = False) -> TermSet:
        """A plain word, by all the `EXPANSIONS`. The arguments are those of a `Request`."""
        if word.kind == SIGN:
            return self.written(Slot(word.folded, sign=True))
        request = Request(word.spelt, word.folded, word.kind, needed, lenient, loose)
        return self._latest.get(request) or self._remember(request, self._expand(request))

    def _remember(self, asked: Request | Slot, terms: TermSet) -> TermSet:
        if len(self._latest) >= _REMEMBERED_WORDS or len(terms.table) >= _REMEMBERED_TERMS:
            self._latest.clear()
        self._latest[asked] = terms
        return terms

    def _expand(self, word: Request) -> TermSet:
        # These add no terms, but set the weights of those that are spelt as typed, or nearly.
        typed = {word_key(word.spelt, word.folded).encode() + By.KEY: FULL * self.whole}
        if word.spelt != word.folded:
            other_accents = OTHER_ACCENTS * (self.whole - self.unspelt)
            typed = {word.folded.encode() + By.WORD: other_accents} | typed
        return self.find((one for expand in EXPANSIONS for one in expand(self, word)), typed)

    def written(self, slot: Slot) -> TermSet:
        """A pattern's words, or one word in any of its spellings but in no other form."""
        if slot.wild or slot.edits:
            return self._latest.get(slot) or self._remember(slot, self._select(slot))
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
        if serbian := self.mask((WORD,), _SERBIAN):
            latin = serbian_latin(slot.spelt or slot.text) or slot.text
            found.append(Alternative(latin, By.WORD, serbian))
            found.append(Alternative(latin, By.FORM, self._lexicons.mask([SERBIAN_LATIN])))
        return self.find(found)

    def _select(self, slot: Slot) -> TermSet:
        slot = replace(slot, text=unified(slot.text))
        return self._lexicons.select(*slot.key_range, lambda terms: matching_terms(terms, slot))

    def typed(self, spelt: str, folded: str) -> TermSet:
        """A word only as it was spelt."""
        return self.find([Alternative(word_key(spelt, folded), By.KEY, self.whole)])

    def starting(self, prefix: str) -> TermSet:
        return self.find([Alternative(prefix, By.PREFIX, self._words)])

    def joined(self, terms: TermSet) -> TermSet:
        """Those of some terms that were written in parts."""
        variants = terms.table[:, VARIANT].tolist()
        rows = [row for row, variant in enumerate(variants) if self._joined >> 8 * variant & 1]
        return terms.take(np.array(rows)) if rows else NO_TERMS

    def spellings(self, terms: TermSet) -> list[str]:
        """How each of some terms is spelt."""
        return split_keys(self._lexicons.keys_of(terms))[0].lines()

    def find(
        self, alternatives: Iterable[Alternative], reweigh: dict[bytes, int] | None = None
    ) -> TermSet:
        """A term that several alternatives reach has the highest of their weights."""
        lookups, taken = dict[bytes, int](), dict[bytes, int]()
        for key, by, variants, weight in sorted(alternatives, key=lambda one: -one.weight):
            lookup = key.encode() + by
            lookups[lookup] = lookups.get(lookup, 0) + weight * (variants & ~taken.get(lookup, 0))
            taken[lookup] = taken.get(lookup, 0) | variants
        return self._lexicons.find(lookups, reweigh)

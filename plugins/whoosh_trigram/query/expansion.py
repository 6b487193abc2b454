"""From a typed word to the terms that stand for it in one field, each with a weight.

The form that was typed weighs most, then its other forms, then the same letters with other accents,
and least a part of a longer word. A document scores in proportion to the best that it has.
"""

from typing import NamedTuple

import numpy as np
from whoosh import query

from trigram_index.engine.forms import word_key
from trigram_index.engine.lexicon import VARIANT
from trigram_index.engine.snapshot import FULL, By
from trigram_index.engine.term_sets import NO_TERMS, TermSet
from trigram_index.text.equivalents import unified
from trigram_index.text.extras import CAPS, JOINED, PART, PIECE, SIGN
from trigram_index.text.spellings import other_spellings, same_tones, serbian_latin
from trigram_index.text.words import text_words
from whoosh_trigram.analysis.chain import Chain, Languages
from whoosh_trigram.analysis.variants import OLD_STEM, UNSPELT, kind_of, language_of
from whoosh_trigram.query.view import View

OTHER_FORM, OTHER_ACCENTS, PART_OF_WORD = (round(FULL * share) for share in (0.7, 0.4, 0.3))
_WORD = ""  # as a kind of term
_TONAL = Languages({"vi"})
_LATIN = "latin"
_SERBIAN = Languages({"sr", "bs", "hr"})


class Word(NamedTuple):
    spelt: str
    folded: str
    boost: float = 1.0
    span: tuple[int, int] | None = None  # in the query's text
    elsewhere: query.Query | None = None  # other ways to match, as in fields that aren't tagged
    kind: str = _WORD  # or SIGN, for such as `c++`; or CAPS, if it was typed as an acronym
    required: bool = False


class FieldLookups:
    """One field of one index. `languages` are all that its documents and their passages are in."""

    def __init__(self, view: View, field: str) -> None:
        self.chain: Chain = view.schema[field].analyzer
        self._lexicons = lexicons = view.snapshot.terms(field)
        self.languages = view.languages.union(map(language_of, lexicons.variants)) - {UNSPELT}
        self._masks = {
            (language_of(one), kind_of(one)): lexicons.mask([one]) for one in lexicons.variants
        }
        self.unspelt = lexicons.mask([UNSPELT])
        self._words, self._joined = self._mask(_WORD) + self.unspelt, self._mask(JOINED)
        self._whole = self._words + self._joined + self._mask(PIECE)
        self._forms = {
            code: sum(self._masks.get((code, kind), 0) for kind in (_WORD, OLD_STEM, JOINED, PIECE))
            for code in self.languages
        }
        self._parts = {code: self._masks.get((code, PART), 0) for code in self.languages}
        self._serbian, self._latin = self._mask(_WORD, _SERBIAN), self._mask(_LATIN)

    def stopping(self, word: Word) -> Languages:
        """The languages in which a word doesn't count."""
        return Languages() if word.kind else self.chain.stopping(word.spelt, self.languages)

    def forms(self, word: Word, needed: Languages, parts: bool, loose: bool = False) -> TermSet:
        """By its forms in each language, and as it is written where it is a `needed` stop word.

        A `loose` lookup weighs all forms alike, and takes other Vietnamese tones too.
        """
        spelt, folded, other_form = word.spelt, word.folded, FULL if loose else OTHER_FORM
        # A Vietnamese syllable with other marks is another word.
        tonal = spelt != folded and not loose and self.languages >= _TONAL
        if word.kind == SIGN:
            return self.sign(folded)
        lookups = self._form_lookups(
            spelt, folded, self.languages - _TONAL if tonal else self.languages, other_form, parts
        )
        if stopping := self.chain.may_stop(spelt, self.languages) & (
            needed - _TONAL if tonal else needed
        ):
            kind = CAPS if word.kind == CAPS and self.chain.reads_scan else _WORD
            lookups[folded.encode() + By.WORD] = other_form * (
                self._mask(kind, stopping) + self.unspelt
            )
        if tonal and (needed & _TONAL or not self.chain.stopping(spelt, _TONAL)):
            for other in same_tones(spelt, folded):
                lookups[word_key(other, folded).encode() + By.KEY] = other_form * self._forms["vi"]
        for other in other_spellings(spelt):
            other_folded = "".join(text_words(other).folded)
            lookups[word_key(other, other_folded).encode() + By.KEY] = other_form * self._whole
            # Stems ignore accents, so those of "pöt", for "poet", would find "pot".
            languages = self.languages if other.isascii() else self.languages & _SERBIAN
            more = self._form_lookups(other, other_folded, languages, other_form, parts)
            lookups |= {key: mask | lookups.get(key, 0) for key, mask in more.items()}
        typed = {word_key(spelt, folded).encode() + By.KEY: FULL * self._whole}
        if spelt != folded:
            typed = {
                folded.encode() + By.WORD: OTHER_ACCENTS * (self._whole - self.unspelt)
            } | typed
        return self._lexicons.find(lookups, typed)

    def written(self, spelt: str, folded: str) -> TermSet:
        """A word in any of its spellings, but in no other form."""
        words = FULL * (self._words + self._joined)
        lookups = {unified(folded).encode() + By.WORD: words}
        for other in other_spellings(spelt):
            key = word_key(other, "".join(text_words(other).folded))
            lookups[key.encode() + By.KEY] = words
        if self._serbian:
            latin = serbian_latin(spelt or folded) or folded
            lookups.setdefault(latin.encode() + By.WORD, FULL * self._serbian)
            lookups[latin.encode() + By.FORM] = FULL * self._latin
        return self._lexicons.find(lookups)

    def joined(self, terms: TermSet) -> TermSet:
        """Those of some terms that were written in parts."""
        variants = terms.table[:, VARIANT].tolist()
        rows = [row for row, variant in enumerate(variants) if self._joined >> 8 * variant & 1]
        return terms.take(np.array(rows)) if rows else NO_TERMS

    def sign(self, folded: str) -> TermSet:
        """Format 1 kept only the letters of such as `c++`."""
        letters = "".join(text_words(folded).folded).encode()
        lookups = {folded.encode() + By.WORD: FULL * self._mask(SIGN)}
        return self._lexicons.find({letters + By.WORD: FULL * self.unspelt} | lookups)

    def typed(self, word: Word) -> TermSet:
        """Only as it was spelt."""
        return self._lexicons.find({word_key(*word[:2]).encode() + By.KEY: FULL * self._whole})

    def starting(self, prefix: str) -> TermSet:
        return self._lexicons.find({prefix.encode() + By.PREFIX: FULL * self._words})

    def _mask(self, kind: str, languages: Languages | None = None) -> int:
        codes = self.languages if languages is None else languages
        return sum(self._masks.get((code, kind), 0) for code in codes)

    def _form_lookups(
        self, spelt: str, folded: str, languages: Languages, weight: int, parts: bool
    ) -> dict[bytes, int]:
        lookups = {}
        for form, codes in self.chain.query_forms(spelt, folded, languages).items():
            mask = weight * sum(map(self._forms.__getitem__, codes))
            if parts:
                mask += PART_OF_WORD * sum(map(self._parts.__getitem__, codes))
            lookups[form.encode() + By.FORM] = mask
        return lookups

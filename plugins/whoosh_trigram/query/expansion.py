"""The one place where a typed word expands into the index's terms, each with a weight.

To add an expansion, write a function of `Alternative`s and list it in `EXPANSIONS`.

The form that was typed weighs most, then its other forms, then the same letters with other accents,
and least a part of a longer word. A document scores in proportion to the best that it has.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from whoosh import query

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.counting import Counts, pooled
from trigram_index.engine.forms import word_key
from trigram_index.engine.phrases import counted, phrase_runs
from trigram_index.engine.snapshot import FULL, By, Snapshot
from trigram_index.engine.term_sets import NO_TERMS, TermSet
from trigram_index.text.extras import CAPS, PART, SIGN
from trigram_index.text.spellings import other_spellings, same_tones
from trigram_index.text.writings import (
    Writing,
    differs_in_stress,
    english_spellings,
    same_numbers,
    thousands,
)
from trigram_index.translation.dictionary import table
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query.lookups import (
    INFLECTED,
    SERBIAN,
    WORD,
    Alternative,
    Lookups,
    Slot,
    folded_whole,
)

OTHER_FORM, OTHER_ACCENTS, PART_OF_WORD = (round(FULL * share) for share in (0.7, 0.4, 0.3))
# A translation weighs a little less than the typed word's other forms.
_TRANSLATED = 0.95
UNTYPED = "untyped"  # as a kind of word: one cut from a longer run, for its translations alone
_TONAL, _ENGLISH = Languages({"vi"}), Languages({"en"})
_SUFFIXING = Languages({"ta", "te", "kn", "ml", "mr", "bn", "gu", "ne"})
_INDIC_STEM = re.compile(r"(?=[\u0900-\u0d7f])(.{3,}?)\W?")  # A vowel sign is no \w.
_LETTERS_OR_DIGITS = re.compile(r"\d+|\D+")
_LEAST_UNFINISHED, _LEAST_PART, _LONGEST_SPLIT, _LONGEST_INITIALS = 4, 3, 24, 3


class Equivalents:
    """The translations and synonyms of a typed word or term that one index has."""

    def __init__(self, typed: str) -> None:
        self.typed = typed
        self.listed: dict[str, list[str]] = {}  # by language
        self.by_field: dict[str, Expansion] = {}
        self.replaces = False  # whether the typed word itself no longer counts


class Word(NamedTuple):
    spelt: str
    folded: str
    boost: float = 1.0
    span: tuple[int, int] | None = None  # in the query's text
    elsewhere: query.Query | None = None  # other ways to match, as in fields that aren't tagged
    kind: str = WORD  # or SIGN, for such as `c++`; or CAPS, if it was typed as an acronym
    required: bool = False
    translatable: bool = False
    capital: bool = False  # It was typed with one, and so may be a name.
    equivalents: tuple[Equivalents, ...] = ()
    language: str | None = None  # what it was translated from
    stopped_in: Languages = Languages()  # the index's, if it is a translated query's stop word
    joined: tuple[str, ...] = ()  # It and a word beside it, written as one.


class Parts(NamedTuple):
    """A phrase that stands for one word, such as *health care*."""

    slots: Sequence[TermSet]
    places: Int64s
    weight: float


class Expansion(NamedTuple):
    """All that stands for one word, which counts as one term."""

    terms: TermSet
    phrases: Sequence[Parts] = ()

    @property
    def frequency(self) -> int:
        """At least the number of its documents."""
        more = sum(len(one.places) for one in self.phrases) if self.phrases else 0
        return self.terms.frequency + more

    def counts(self, snapshot: Snapshot, within: Int32s | None = None) -> Counts:
        """It may list only the documents that are `within`."""
        if not self.phrases:
            return snapshot.counts(self.terms, within)
        parts = [(counted(places, snapshot.live), weight) for _, places, weight in self.phrases]
        return pooled([(snapshot.counts(self.terms), 1.0), *parts])

    def occurrences(self, near: Int64s) -> Int64s:
        """Ascending, and at least those in the documents of some others."""
        places = self.terms.occurrences(near)
        if not self.phrases:
            return places
        return np.sort(np.concatenate([places, *(one.places for one in self.phrases)]))

    def levelled(self) -> "Expansion":
        """For a partial match, where all forms weigh alike. Other accents still weigh less."""
        table, weights, frequency, is_weighted = self.terms
        if not is_weighted:
            return self
        weights = np.where(weights == OTHER_ACCENTS / FULL, weights, 1)
        return self._replace(terms=TermSet(table, weights, frequency, min(weights.tolist()) < 1))


_NO_EXPANSION = Expansion(NO_TERMS)


class Request(NamedTuple):
    """A word, and how widely to look for it."""

    spelt: str
    folded: str
    kind: str
    needed: Languages  # where it is a stop word, and counts all the same
    lenient: bool  # It is from a search box, and not from a program.
    joined: tuple[str, ...] = ()
    language: str | None = None  # what it was translated from

    @property
    def other_tones(self) -> Languages:
        """Where the same letters with other marks are another word."""
        return _TONAL if self.spelt != self.folded else Languages()


def _forms(index: Lookups, word: Request) -> Iterator[Alternative]:
    """Its stems and lemmas in each language, also as parts of compounds."""
    tonal = word.other_tones
    return _forms_in(index, word, index.languages - tonal if tonal else index.languages)


def _forms_in(index: Lookups, word: Request, languages: Languages) -> Iterator[Alternative]:
    for form, codes in index.chain.query_forms(word.spelt, word.folded, languages).items():
        yield Alternative(form, By.FORM, index.mask(INFLECTED, codes), OTHER_FORM)
        if word.lenient:
            yield Alternative(form, By.FORM, index.mask((PART,), codes), PART_OF_WORD)


def _stop_word(index: Lookups, word: Request) -> Iterator[Alternative]:
    """A stop word has no forms, so where it is needed it is looked for as it is."""
    if word.needed and (stopping := word.needed - word.other_tones):
        kind = CAPS if word.kind == CAPS and index.chain.reads_scan else WORD
        variants = index.mask((kind,), stopping) + index.unspelt
        yield Alternative(word.folded, By.WORD, variants, OTHER_FORM)


def _tones(index: Lookups, word: Request) -> Iterator[Alternative]:
    """A Vietnamese syllable, wherever its tone mark is placed."""
    tonal = word.other_tones & index.languages
    if tonal and (word.needed & tonal or not index.chain.stopping(word.spelt, tonal)):
        for other in same_tones(word.spelt, word.folded):
            key = word_key(other, word.folded)
            yield Alternative(key, By.KEY, index.mask(INFLECTED, tonal), OTHER_FORM)


def _spellings(index: Lookups, word: Request) -> Iterator[Alternative]:
    """Such as Müller for Mueller, or Serbian in its other script."""
    for other in other_spellings(word.spelt):
        folded = folded_whole(other)
        yield Alternative(word_key(other, folded), By.KEY, index.whole, OTHER_FORM)
        # Stems ignore accents, so those of "pöt", for "poet", would find "pot".
        languages = index.languages if other.isascii() else index.languages & SERBIAN
        yield from _forms_in(index, word._replace(spelt=other, folded=folded), languages)


def _english(index: Lookups, word: Request) -> Iterator[Alternative]:
    """British for American, and the other way round."""
    if word.lenient and "en" in index.languages:
        for other in english_spellings(word.folded):
            yield from _forms_in(index, word._replace(spelt=other, folded=other), _ENGLISH)


def _numbers(index: Lookups, word: Request) -> Iterator[Alternative]:
    if word.lenient and word.folded.isascii() and word.folded.isdigit():
        for other in same_numbers(word.folded):
            yield Alternative(other, By.WORD, index.whole, OTHER_FORM)


def _joined(index: Lookups, word: Request) -> Iterator[Alternative]:
    """``timesheet`` for both words of ``time sheet``."""
    for other in word.joined:
        yield from _forms_in(index, word._replace(spelt=other, folded=other), index.languages)


def _endings(index: Lookups, word: Request) -> Iterator[Alternative]:
    """Where cases are endings that replace a noun's last vowel, and stemmers miss many."""
    if word.lenient and (stem := _INDIC_STEM.fullmatch(word.folded)):
        yield Alternative(stem[1], By.PREFIX, index.mask((WORD,), _SUFFIXING), PART_OF_WORD)


EXPANSIONS: list[Callable[[Lookups, Request], Iterable[Alternative]]] = [
    _forms,
    _stop_word,
    _tones,
    _spellings,
    _english,
    _numbers,
    _joined,
    _endings,
]


class Expander(Lookups):
    """One field of one index."""

    def stopping(self, word: Word) -> Languages:
        """The languages in which a word doesn't count."""
        if word.kind or word.equivalents:
            return Languages()
        return self.chain.stopping(word.spelt, self.languages) | word.stopped_in

    def are_forms(self, one: str, other: str) -> bool:
        """Whether two folded words share a stem or a lemma in any of the languages."""
        forms = (self.chain.query_forms(word, word, self.languages) for word in (one, other))
        return not next(forms).keys().isdisjoint(next(forms))

    def expand(self, word: Word, needed: Languages, lenient: bool) -> Expansion:
        """A plain word, by all the `EXPANSIONS`. The arguments are those of a `Request`."""
        if self.is_empty or word.kind == UNTYPED:
            return _NO_EXPANSION
        if word.kind == SIGN:
            return Expansion(self.written(Slot(word.folded, sign=True)))
        if word.equivalents and word.kind != CAPS:
            needed = Languages()  # English "war" is not the German stop word.
        needed &= self.chain.may_stop(word.spelt, self.languages)
        request = Request(*word[:2], word.kind, needed, lenient, word.joined, word.language)
        # These add no terms, but set the weights of those that are spelt as typed, or nearly.
        typed = {word_key(word.spelt, word.folded).encode() + By.KEY: FULL * self.whole}
        if word.spelt != word.folded:
            other_accents = OTHER_ACCENTS * (self.whole - self.unspelt)
            typed = {word.folded.encode() + By.WORD: other_accents} | typed
        terms = self.find([one for expand in EXPANSIONS for one in expand(self, request)], typed)
        if not lenient or (not terms.frequency and self.chain.stopping(word.spelt, self.languages)):
            return Expansion(terms)  # A stop word is left out, and not missing.
        if "α" <= word.folded[0] <= "ω" and terms.frequency:
            same = [not differs_in_stress(word.spelt, one) for one in self.spellings(terms)]
            terms = terms.take(np.array(same, bool))
        phrases = [one for one in map(self._parts, self._apart(request, terms)) if len(one.places)]
        is_found = terms.frequency or phrases
        return Expansion(terms if is_found else self._inside_longer(request), phrases)

    def with_equivalents(self, word: Word, own: Expansion, share: float) -> Expansion:
        """A word's `own` terms, and those of its translations and synonyms."""
        terms, phrases, share = [own.terms], [*own.phrases], share * _TRANSLATED
        for other in (one.by_field[self.field] for one in word.equivalents):
            terms.append(other.terms._replace(weights=other.terms.weights * share))
            phrases += (part._replace(weight=share * part.weight) for part in other.phrases)
        return Expansion(TermSet.joined(terms), phrases)

    def _apart(self, word: Request, terms: TermSet) -> Iterator[Writing]:
        """How it may be written in parts: ``2,750``, ``16 GB``, ``R. K.`` or ``health care``."""
        text = word.folded
        if not text.isalpha():
            parts = thousands(text) if text.isdigit() else tuple(_LETTERS_OR_DIGITS.findall(text))
            if len(parts) > 1:
                yield parts
        elif word.kind == CAPS and 1 < len(text) <= _LONGEST_INITIALS:
            yield tuple(text)
        elif 2 * _LEAST_PART <= len(text) <= _LONGEST_SPLIT:
            # A word that the index lacks may be a name such as "van den Berg". Any other must not
            # be cut into stop words, or "notable" would find "not able".
            cuts = range(_LEAST_PART, len(text) - _LEAST_PART + 1)
            splits: list[Writing] = [(text[:cut], text[cut:]) for cut in cuts]
            if not terms.frequency:
                pairs = combinations(range(2, len(text) - 1), 2)
                splits += ((text[:a], text[a:b], text[b:]) for a, b in pairs if 1 < b - a < 4)
            pieces = {piece.encode() + By.WORD for split in splits for piece in split}
            found = self._lexicons.find(dict.fromkeys(pieces, FULL * self._words), None)
            known = {folded for _, folded in self._lexicons.words_of(found.table)}
            for split in filter(known.issuperset, splits) if len(known) > 1 else ():
                stopping = (self.chain.stopping(piece, self.languages) for piece in split)
                if not (terms.frequency and any(stopping)):
                    yield split

    def _parts(self, writing: Writing) -> Parts:
        slots = [self.written(Slot(one)) for one in writing]
        places = phrase_runs(slots, [1] * len(writing)).firsts
        if len(places) and writing[-1].isdigit():  # 2,750 is not the start of 2,750,000.
            more = self.find(Alternative(f"{n:03}", By.WORD, self._words) for n in range(1000))
            places = np.setdiff1d(places, more.occurrences(places) - len(writing))
        return Parts(slots, places, PART_OF_WORD / FULL)

    def _inside_longer(self, word: Request) -> TermSet:
        """For what nothing has whole: an unfinished word, or the digits of such as ``RE558120``."""
        if len(word.folded) < _LEAST_UNFINISHED:
            return NO_TERMS
        if not word.folded.isdigit():
            # A whole word of the query's language is not the start of another language's.
            own = table(word.language) if word.language else None
            is_known = own and own.entries(word.spelt, word.folded)
            return self.starting(word.folded, word.language if is_known else None)
        ending = self.written(Slot(f"*{word.folded}", wild=True))
        before = (one[: -len(word.folded)].rstrip("0") for one in self.spellings(ending))
        return ending.take(np.array([one[-1:].isalpha() for one in before], bool))

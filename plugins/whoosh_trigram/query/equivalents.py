"""Finding a word's translations and synonyms among an index's terms.

They count as one term with the typed word (Pirkola's structured query), so counts, facets and
highlights work as for any other word.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from trigram_index.engine.lexicon import ADDRESS
from trigram_index.engine.phrases import phrase_runs
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.snapshot import By
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import CAPS, PART, SIGN
from trigram_index.translation.dictionary import table
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query.expansion import (
    OTHER_FORM,
    PART_OF_WORD,
    Equivalents,
    Expander,
    Expansion,
    Parts,
)
from whoosh_trigram.query.lookups import INFLECTED, WORD, Alternative
from whoosh_trigram.query.view import View

NO_ENTRY = -1
_PART_SHARE = PART_OF_WORD / OTHER_FORM


class Candidate(NamedTuple):
    """A word or term that may stand for a typed one, in documents of one language."""

    language: str
    shown: str
    spelt: Sequence[str]  # its words, or its letters in a script without spaces
    folded: Sequence[str]
    weight: float
    entry: int = NO_ENTRY  # in the language's dictionary
    listed_under: str = ""  # if not under its language


class Wanted(NamedTuple):
    """One typed word or term."""

    typed: str
    candidates: Sequence[Candidate]
    own: dict[str, TermSet]  # by field, the terms that it finds as it was typed
    refused: frozenset[str]  # words that must not match, even inside a compound
    compounds: bool  # whether a candidate may be part of a longer word
    relatives: bool  # whether it may be another word with its stem, as "passen" is for "Pass"


class _Slot(NamedTuple):
    """What a lookup is for."""

    wanted: int
    candidate: int
    place: int  # in the candidate's words
    is_part: bool = False


def bind(view: View, fields: Sequence[str], wanted: Sequence[Wanted]) -> list[Equivalents]:
    """For each typed word, those of its candidates that live documents have. One lookup a field."""
    bound = [Equivalents(one.typed) for one in wanted]
    found: list[set[int]] = [set() for _ in wanted]
    for field in fields:
        index = view.cached(Expander, field)
        lookups = [] if index.is_empty else list(_lookups(index, wanted))
        terms, owners = index.find_each([alternative for alternative, _ in lookups])
        rows: list[dict[int, list[tuple[_Slot, int]]]] = [defaultdict(list) for _ in wanted]
        for row, owner in enumerate(owners):
            slot = lookups[owner][1]
            rows[slot.wanted][slot.candidate].append((slot, row))
        in_field = _Terms(view, field, terms)
        for n, one in enumerate(wanted):
            found[n] |= in_field.bind(one, rows[n], bound[n])
    for one, numbers, equivalents in zip(wanted, found, bound, strict=True):
        for candidate in map(one.candidates.__getitem__, sorted(numbers)):
            listed = equivalents.listed.setdefault(candidate.listed_under or candidate.language, [])
            if candidate.shown not in listed:
                listed.append(candidate.shown)
    return bound


def _lookups(index: Expander, wanted: Sequence[Wanted]) -> Iterator[tuple[Alternative, _Slot]]:
    by_language = defaultdict[str, list[tuple[_Slot, str, str]]](list)
    for n, one in enumerate(wanted):
        for number, candidate in enumerate(one.candidates):
            for place, word in enumerate(zip(candidate.spelt, candidate.folded, strict=True)):
                by_language[candidate.language].append((_Slot(n, number, place), *word))
    for language, words in by_language.items():
        only, spaced = Languages([language]), []
        whole = index.mask(INFLECTED, only)
        part, plain, capitals = (index.mask((kind,), only) for kind in (PART, WORD, CAPS))
        for slot, spelt, folded in words:
            if language == "vi" or is_unspaced(folded[0]):
                yield index.syllable(spelt, folded, plain), slot
            elif folded.isascii() and not folded.isalnum():  # a synonym such as c++
                yield Alternative(folded, By.WORD, index.mask((SIGN,), only)), slot
            else:
                spaced.append((slot, spelt, folded))
        if not spaced:
            continue
        slots, spellings, folds = map(list, zip(*spaced, strict=True))
        numbers, forms = index.chain.forms(language, spellings, folds, "query")
        for number, form in zip(numbers, forms, strict=True):
            yield Alternative(form, By.FORM, whole), (slot := slots[number])
            one = wanted[slot.wanted]
            if part and one.compounds and len(one.candidates[slot.candidate].folded) == 1:
                yield Alternative(form, By.FORM, part), slot._replace(is_part=True)
        for number in set(range(len(slots))).difference(numbers):
            # A stop word counts inside a term. Alone, it can only be an acronym among synonyms.
            candidate = wanted[slots[number].wanted].candidates[slots[number].candidate]
            if len(candidate.folded) > 1 or candidate.listed_under:
                kind = plain if len(candidate.folded) > 1 else capitals
                yield Alternative(folds[number], By.WORD, kind), slots[number]


class _Terms:
    """The terms that one field has for a query's candidates."""

    def __init__(self, view: View, field: str, terms: TermSet) -> None:
        self._view, self._field, self._terms = view, field, terms
        self._words = view.snapshot.terms(field).words_of(terms.table)
        self._addresses = terms.table[:, ADDRESS].tolist()  # A term's postings identify it.
        self._has_deleted = view.snapshot.live_count < view.size

    def bind(
        self, wanted: Wanted, rows: dict[int, list[tuple[_Slot, int]]], bound: Equivalents
    ) -> set[int]:
        """Add the field's part to `bound`, and return the numbers of the candidates found."""
        own = set(wanted.own[self._field].table[:, ADDRESS].tolist())
        best: dict[int, tuple[float, int]] = {}  # by address: the weight, and a row
        found, phrases = set[int](), list[Parts]()
        for number, slots in rows.items():
            candidate = wanted.candidates[number]
            if len(candidate.folded) > 1:
                if parts := self._parts(candidate, slots):
                    phrases.append(parts)
                    found.add(number)
                continue
            for slot, row in slots:
                address = self._addresses[row]
                if address not in own and self._is_form(wanted, candidate, slot, row):
                    weight = candidate.weight * (_PART_SHARE if slot.is_part else 1)
                    best[address] = max(best.get(address, (0.0, row)), (weight, row))
                    found.add(number)
        chosen = sorted((row, weight) for weight, row in best.values())
        weights = np.array([weight for _, weight in chosen], np.float32)
        terms = TermSet.of(self._terms.table[[row for row, _ in chosen]], weights)
        bound.by_field[self._field] = Expansion(terms, phrases)
        return found

    def _is_form(self, wanted: Wanted, candidate: Candidate, slot: _Slot, row: int) -> bool:
        """Whether a live term that shares a stem with a candidate is really a form of it."""
        spelt, folded = self._words[row]
        if slot.is_part and any(word in spelt for word in wanted.refused):
            return False
        if slot.is_part and not wanted.relatives and candidate.folded[0][:-1] not in folded:
            return False  # It has only the stem, as Wettbewerbsdruck has of Drucker.
        if self._has_deleted and not self._view.snapshot.counts(self._take([row])).total:
            return False
        words = table(candidate.language)
        if candidate.entry == NO_ENTRY or words is None or spelt == candidate.spelt[0]:
            return True
        if (slot.is_part or wanted.relatives) and not wanted.refused:
            return True
        entries = words.entries(spelt, folded)
        if any(words.spelling(entry) in wanted.refused for entry in entries):
            return False
        return not entries or candidate.entry in entries or slot.is_part or wanted.relatives

    def _parts(self, candidate: Candidate, slots: list[tuple[_Slot, int]]) -> Parts | None:
        by_place: list[dict[int, int]] = [{} for _ in candidate.folded]
        for slot, row in slots:
            by_place[slot.place][self._addresses[row]] = row
        if not all(by_place):
            return None
        terms = [self._take(sorted(rows.values())) for rows in by_place]
        firsts = phrase_runs(terms, [1] * len(terms)).firsts
        is_live = self._view.snapshot.live[firsts >> POSITION_BITS].any()
        return Parts(terms, firsts, candidate.weight) if is_live else None

    def _take(self, rows: list[int]) -> TermSet:
        return TermSet.of(self._terms.table[rows])

"""What may stand for a query's words: the dictionary's translations, names' spellings, synonyms.

Those that the index has count as one term with the typed word (Pirkola's structured query), so
counts, facets and highlights work as for any other word.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np

from trigram_index.engine.lexicon import ADDRESS
from trigram_index.engine.phrases import phrase_runs
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.snapshot import By
from trigram_index.engine.term_sets import TermSet
from trigram_index.language.compounds import has_compounds
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import CAPS, PART, SIGN
from trigram_index.text.words import TextWords, fold, text_words
from trigram_index.translation.dictionary import ENGLISH, Entries, Table, is_name, shown, table
from trigram_index.translation.synonyms import Synonyms, term_words
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query import expansion
from whoosh_trigram.query.expansion import UNTYPED, Equivalents, Expander, Expansion, Parts, Word
from whoosh_trigram.query.lookups import INFLECTED, WORD, Alternative
from whoosh_trigram.query.names import sound_alikes
from whoosh_trigram.query.view import View

ANY_LANGUAGE = "any"  # what synonyms are listed under
# How much likelier a name is than a word that is spelt like it, by how it was typed.
_ACRONYM_ODDS, _CAPITAL_ODDS, _SMALL_LETTER_ODDS = 1000.0, 10.0, 0.5
_LEAST_MEANING = 0.15  # as a share of the likeliest
# A translation's strength is the weighted geometric mean of its precision and its recall.
_PRECISION_POWER, _FULL_STRENGTH = 0.7, 0.5
# The usual word counts though it mostly means something else, as "Rechnung" does for "invoice".
_USUAL_RECALL, _LEAST_RECALL = 0.3, 0.005
_MOST_JOINED, _LINKS = 2, ("", "s", "n", "en")  # of each word's translations; linking letters
_REMEMBERED = 4096
_NO_ENTRY, _PART_SHARE = -1, expansion.PART_OF_WORD / expansion.OTHER_FORM

Span = tuple[int, int]  # a first word and a stop
_Weighted = tuple[tuple[int, float], ...]  # the items of some `Entries`, which can be hashed


class Use(Enum):
    """The least strength of a translation, and how many of them a language may have.

    Alone, a weak one is the whole answer. Beside other words it is checked by them, and in a
    question it only adds to a ranking. Nobody sees what an exclusion hides.
    """

    EXCLUSION = 0.45, 2
    ALONE = 0.15, 6
    TERM = 0.015, 8
    QUESTION = 0.03, 8


class Candidate(NamedTuple):
    """A word or term that may stand for a typed one, in documents of one language."""

    language: str
    shown: str
    spelt: Sequence[str]  # its words, or its letters in a script without spaces
    folded: Sequence[str]
    weight: float
    entry: int = _NO_ENTRY  # in the language's dictionary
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


_Rows = dict[int, list[tuple[_Slot, int]]]  # by candidate, the rows of the terms that were found


def _in_index(view: View, fields: Sequence[str], wanted: Sequence[Wanted]) -> list[Equivalents]:
    """For each typed word, those of its candidates that live documents have. One lookup a field."""
    bound = [Equivalents(one.typed) for one in wanted]
    found: list[set[int]] = [set() for _ in wanted]
    for field in fields:
        index = view.cached(Expander, field)
        lookups = [] if index.is_empty else list(_lookups(index, wanted))
        terms, owners = index.find_each([alternative for alternative, _ in lookups])
        rows: list[_Rows] = [defaultdict(list) for _ in wanted]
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
        self._snapshot, self._field, self._terms = view.snapshot, field, terms
        self._words = view.snapshot.terms(field).words_of(terms.table)
        self._addresses = terms.table[:, ADDRESS].tolist()  # A term's postings identify it.

    def bind(self, wanted: Wanted, rows: _Rows, bound: Equivalents) -> set[int]:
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
        if self._snapshot.has_deleted and not self._snapshot.has_any(self._take([row])):
            return False
        words = table(candidate.language)
        if candidate.entry == _NO_ENTRY or words is None or spelt == candidate.spelt[0]:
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
        is_live = self._snapshot.live[firsts >> POSITION_BITS].any()
        return Parts(terms, firsts, candidate.weight) if is_live else None

    def _take(self, rows: list[int]) -> TermSet:
        return TermSet.of(self._terms.table[rows])


class _Unit(NamedTuple):
    """A typed word or term."""

    words: tuple[Word, ...]
    entries: _Weighted  # in the dictionary of the query's language
    synonyms: tuple[str, ...]

    @property
    def typed(self) -> str:
        return " ".join(word.spelt for word in self.words)


class Translator(NamedTuple):
    """How one query's words are widened."""

    view: View
    fields: tuple[str, ...]
    source: str | None  # the query's language, or None if only synonyms are wanted
    synonyms: Synonyms | None
    use: Use
    refused: frozenset[tuple[str, str]]

    @property
    def expander(self) -> Expander:
        return self.view.cached(Expander, self.fields[0])

    def is_stop_word(self, word: Word) -> bool:
        stopped = self.expander.chain.stop_words(self.source) if self.source else ()
        return word.spelt in stopped and word.kind != CAPS

    def equivalents(self, words: Sequence[Word], typos: Collection[str]) -> dict[Span, Equivalents]:
        """Those of each word and term that has any. The view remembers the latest."""
        known, units = self.view.cached(_remembered, self[1:]), dict(self._units(words, typos))
        found = {unit: known.get(unit) for unit in units.values()}
        if new := [unit for unit, one in found.items() if one is None]:
            if len(known) >= _REMEMBERED:
                known.clear()
            for unit, one in zip(new, self._bound(new), strict=True):
                found[unit] = known[unit] = one
        by_span = ((span, found[unit]) for span, unit in units.items())
        return {span: one for span, one in by_span if one and (one.listed or one.replaces)}

    def _units(self, words: Sequence[Word], typos: Collection[str]) -> Iterator[tuple[Span, _Unit]]:
        """The content words, the dictionary's longest terms, and whatever has synonyms."""
        own, entries = table(self.source or ""), dict[Span, Entries]()
        for n, word in enumerate(words if self.source else ()):
            is_plain = word.translatable and word.kind != SIGN and word.folded not in typos
            if is_plain and not self.is_stop_word(word):
                entries[n, n + 1] = own.entries(word.spelt, word.folded) if own else {}
        if own and len(words) > 1 and not is_unspaced(words[0].folded[0]):
            spelt, folded = [one.spelt for one in words], [one.folded for one in words]
            for first, stop, found in own.terms(TextWords(spelt, folded, [*range(len(words))])):
                if stop > first + 1 and any((n, n + 1) in entries for n in range(first, stop)):
                    entries[first, stop] = found
        for n in range(len(words) - 1 if self.use is Use.TERM else 0):
            if entries.get((n, n + 1)) and entries.get((n + 1, n + 2)):
                entries.setdefault((n, n + 2), {})  # Another language may join them.
        synonyms = dict(self._synonyms_in(words))
        for span in sorted({*entries, *synonyms}):
            if all(word.translatable for word in words[slice(*span)]):
                bare = (Word(*w[:2], kind=w.kind, capital=w.capital) for w in words[slice(*span)])
                listed = tuple(entries.get(span, {}).items())
                yield span, _Unit(tuple(bare), listed, synonyms.get(span, ()))

    def _synonyms_in(self, words: Sequence[Word]) -> Iterator[tuple[Span, tuple[str, ...]]]:
        """The longest listed term first."""
        first = 0
        while self.synonyms and first < len(words):
            for stop in range(len(words), first, -1):
                if terms := self._synonyms_of(self.synonyms, words[first:stop]):
                    yield (first, stop), terms
                    break
            first = stop

    def _synonyms_of(self, synonyms: Synonyms, words: Sequence[Word]) -> tuple[str, ...]:
        """The last word may have an ending."""
        *head, last = [part for word in words for part in term_words(word.folded).folded] or [""]
        for bare in last, last[:-1], last[:-2]:
            found = synonyms.alternatives.get((*head, bare))
            if found and (bare == last or self.expander.are_forms(bare, last)):
                return found
        return ()

    def _bound(self, units: Sequence[_Unit]) -> list[Equivalents]:
        """A name is sought by its sound only in the languages where the dictionary found none."""
        wanted = [self._wanted(unit, list(self._listed(unit))) for unit in units]
        bound = _in_index(self.view, self.fields, wanted)
        for n, unit in enumerate(units):
            if more := list(self._by_sound(unit, bound[n].listed)):
                again = self._wanted(unit, [*wanted[n].candidates, *more])
                [bound[n]] = _in_index(self.view, self.fields, [again])
            bound[n].replaces = self._is_replaced(unit)
        return bound

    def _is_replaced(self, unit: _Unit) -> bool:
        """By a line ``a => b``, unless that was taken off."""
        kept = [one for one in unit.synonyms if (unit.typed, one) not in self.refused]
        if not kept:
            return False
        typed, *others = fold([unit.typed, *kept])
        return not any(one == typed or self.expander.are_forms(one, typed) for one in others)

    def _wanted(self, unit: _Unit, candidates: list[Candidate]) -> Wanted:
        typed = unit.typed
        # What is taken off a term must not come back through the term's words.
        refused = {word for one, word in self.refused if f" {typed} " in f" {one} "}
        if self.synonyms and self.synonyms.forbidden:
            own, *keys = fold([typed, *(one.shown for one in candidates)])
            for one, other in self.synonyms.forbidden:
                if one == own or (one[:3] == own[:3] and self.expander.are_forms(one, own)):
                    pairs = zip(candidates, keys, strict=True)
                    refused |= {candidate.shown for candidate, key in pairs if key == other}
        word = unit.words[0] if len(unit.words) == 1 else Word("", "", kind=UNTYPED)
        expanders = (self.view.cached(Expander, field) for field in self.fields)
        as_typed = {one.field: one.expand(word, frozenset(), True).terms for one in expanders}
        kept = [one for one in candidates if one.shown not in refused]
        compounds, relatives = self.use is not Use.EXCLUSION, self.use in (Use.TERM, Use.QUESTION)
        return Wanted(typed, kept, as_typed, frozenset(refused), compounds, relatives)

    def _listed(self, unit: _Unit) -> Iterator[Candidate]:
        """By the synonyms and the dictionary. A synonym is translated too."""
        languages, meanings = sorted(self.expander.languages), Entries()
        own = table(self.source or "")
        if own and not self._is_replaced(unit):
            meanings = _by_case(own.meanings(dict(unit.entries)), unit.words[0], own.language)
        for synonym in (one for one in unit.synonyms if one != unit.typed):
            spelt, folded, _ = term_words(synonym)
            for language in languages:
                yield Candidate(language, synonym, spelt, folded, 1.0, listed_under=ANY_LANGUAGE)
            if own and (unit.typed, synonym) not in self.refused:
                meanings = own.meanings(own.entries(synonym, fold([synonym])[0])) | meanings
        for language in languages:
            if meanings and language != self.source:
                yield from _translations(language, tuple(meanings.items()), self.use)
        if own and len(unit.words) == 2 and not (meanings or unit.synonyms):
            for language in filter(has_compounds, set(languages) - {self.source}):
                yield from _compounds(own, unit.words, language)

    def _by_sound(self, unit: _Unit, found: Collection[str]) -> Iterator[Candidate]:
        word, own = unit.words[0], table(self.source or "")
        if not self.source or len(unit.words) > 1 or self.use is Use.EXCLUSION or unit.synonyms:
            return
        if word.kind in (CAPS, SIGN) or any(map(str.isdigit, word.folded)):
            return
        is_word = own is not None and own.is_ordinary(word.spelt, word.folded)
        if is_word and not (word.capital and self.source == ENGLISH):
            return
        languages = self.expander.languages.difference(found)
        for field in self.fields:
            for language, spelt, weight in sound_alikes(self.view, field, word.spelt, languages):
                yield Candidate(language, shown(spelt), *text_words(spelt)[:2], weight)


def _compounds(own: Table, words: Sequence[Word], language: str) -> Iterator[Candidate]:
    """Two words' translations as one word: *Daten* and *Schutz* make *Datenschutz*."""
    meanings = (own.meanings(own.entries(word.spelt, word.folded)) for word in words)
    firsts, lasts = (_translations(language, tuple(one.items()), Use.ALONE) for one in meanings)
    for first, link, last in product(firsts[:_MOST_JOINED], _LINKS, lasts[:_MOST_JOINED]):
        if len(first.folded) == len(last.folded) == 1:
            spelt = first.spelt[0] + link + last.spelt[0]
            yield Candidate(language, spelt, [spelt], [first.folded[0] + link + last.folded[0]], 1)


def _remembered(view: View, settings: object) -> dict[_Unit, Equivalents]:
    return {}


def _by_case(meanings: Entries, word: Word, source: str) -> Entries:
    """*Trump* is a name and *trump* a word. German capitals say nothing about that."""
    if source == ENGLISH:
        odds = _CAPITAL_ODDS if word.capital else _SMALL_LETTER_ODDS
        odds = _ACRONYM_ODDS if word.kind == CAPS else odds
        meanings = {n: one * (odds if is_name(n) else 1) for n, one in meanings.items()}
    total, least = sum(meanings.values()), _LEAST_MEANING * max(meanings.values(), default=0)
    return {n: one / total for n, one in meanings.items() if one >= least}


@lru_cache(1 << 14)
def _translations(language: str, meanings: _Weighted, use: Use) -> list[Candidate]:
    """The strongest first."""
    if (words := table(language)) is None:
        return []
    (least, most), ranked = use.value, []
    for entry, (precision, recall) in words.translations(dict(meanings)).items():
        strength = min(precision, 1) ** _PRECISION_POWER * recall ** (1 - _PRECISION_POWER)
        is_usual = recall >= _USUAL_RECALL and use is not Use.EXCLUSION
        if is_usual or (strength >= least and recall >= _LEAST_RECALL):
            ranked.append((-strength, entry))
    candidates = []
    for strength, entry in sorted(ranked)[:most]:
        key, spelling = words.key(entry), words.spelling(entry).lower()
        spelt, folded = spelling.replace("-", " ").split(), key.split()
        if len(spelt) != len(folded) or not (key.isascii() or not any(map(is_unspaced, key))):
            spelt, folded, _ = text_words(key)
        weight = min(-strength / _FULL_STRENGTH, 1) ** 0.5
        candidates.append(Candidate(language, shown(spelling), spelt, folded, weight, entry))
    return candidates

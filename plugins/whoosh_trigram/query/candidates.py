"""What may stand for a query's words: the dictionary's translations, names' spellings, synonyms."""

from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from trigram_index.language.compounds import has_compounds
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import CAPS, SIGN
from trigram_index.text.words import TextWords, fold, text_words
from trigram_index.translation.dictionary import ENGLISH, Entries, Table, is_name, shown, table
from trigram_index.translation.synonyms import Synonyms, term_words
from whoosh_trigram.query.equivalents import Candidate, Wanted, bind
from whoosh_trigram.query.expansion import UNTYPED, Equivalents, Expander, Word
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
        bound = bind(self.view, self.fields, wanted)
        for n, unit in enumerate(units):
            if more := list(self._by_sound(unit, bound[n].listed)):
                again = self._wanted(unit, [*wanted[n].candidates, *more])
                [bound[n]] = bind(self.view, self.fields, [again])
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

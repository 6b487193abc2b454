"""The shipped dictionary: a word or term of any language leads to weighted English ones, and back.

Other pairs of languages meet through English. ``scripts/build_dictionary.py`` makes the file, a zip
with three Zstandard members for each language, so that a language loads alone:

    de.entries       a sorted line for each: its key, then a tab and its spelling if that differs
                     "pass", "passe<TAB>pässe", "passen", "reisepass", ...
    de.frequencies   a byte for each entry: how often running text has it in any form
    de.pairs         seven rows of bytes, with a column for each pair, in the order of the English
                     entries: the step to the English entry's number (two rows), the German
                     entry's number (three), P(English | German) and P(German | English)

A key is folded as the index folds words. English has no pairs, and keeps the capitals of its names.
"""

import json
import re
import zipfile
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zstandard
from rapidfuzz.distance import Prefix

from trigram_index.base.types import Float32s, Int32s, UInt8s
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.spellings import serbian_latin, unified
from trigram_index.text.stemming import has_forms, lemmas, search_forms
from trigram_index.text.unspaced import is_function_word
from trigram_index.text.words import TextWords, text_words

PATH = Path(__file__).with_name("dictionary.zip")
ENGLISH = "en"
SHARED_TABLES = {"bs": "hr", "sr": "hr", "no": "nb"}
# A byte n stands for 2 ** (-n / STEPS), as a frequency or as a probability.
STEPS = 2
_LEVELS = (0.5 ** (np.arange(256) / STEPS)).astype(np.float32)

# A word may be a form of any entry that shares its stem. That is less likely for each letter by
# which the word, and more so the entry, goes on past their common beginning.
_WORD_ENDING, _ENTRY_ENDING, _LONGEST_ENDING = 0.55, 0.3, 3
_OTHER_ACCENTS = 0.02
_BESIDE_ITSELF = 0.5  # the most odds of such an entry, if the word is one too: Drucker, Druck
_LEAST_SHARE = 0.12
_BUCKET_LETTERS = 3
_HANGUL, _KATAKANA, _SHORTEST_LOAN = re.compile("[가-힣]"), re.compile("[ァ-ー]"), 4

# Entries' numbers, each with a probability.
Entries = dict[int, float]


class Pairs(NamedTuple):
    """One language's links with English, in the order of the English entries."""

    english: Int32s
    foreign: Int32s
    to_english: Float32s  # P(English entry | foreign entry)
    from_english: Float32s


class Term(NamedTuple):
    """A run of a text's words, and the entries that it may be. It has none if it is unknown."""

    first: int
    stop: int
    entries: Entries


class Table:
    """One language's entries, and their links with English."""

    def __init__(self, language: str, lines: list[str], frequencies: Float32s) -> None:
        self.language, self.lines, self.frequencies = language, lines, frequencies
        self.entries, self._bucket = lru_cache(1 << 16)(self._entries), cache(self._stemmed)

    def key(self, entry: int) -> str:
        return self.lines[entry].partition("\t")[0]

    def spelling(self, entry: int) -> str:
        return self.lines[entry].rpartition("\t")[2]

    def exactly(self, key: str) -> range:
        first = bisect_left(self.lines, key)
        return range(first, bisect_left(self.lines, key + "\n", first))

    def has_prefix(self, prefix: str) -> bool:
        entry = bisect_left(self.lines, prefix)
        return entry < len(self.lines) and self.lines[entry].startswith(prefix)

    def _entries(self, spelt: str, folded: str) -> Entries:
        """The entries that a lower-case word or term may be a form of. Callers share the result.

        The word itself and its lemma go before others with its stem, or *Pässe* would be *passen*.
        """
        if self.language == "sr" and (latin := serbian_latin(spelt)):
            spelt = folded = latin
        odds, relatives, frequency = Entries(), Entries(), self.frequencies.item
        if has_forms(self.language) and " " not in folded:
            for form in search_forms(self.language, [spelt], [folded])[1]:
                for entry in self._with_form(form, folded):
                    relatives[entry] = _closeness(folded, self.key(entry)) * frequency(entry)
            for lemma in lemmas(self.language, [folded])[1]:
                odds |= {entry: frequency(entry) for entry in self.exactly(lemma)}
        most = 1.0
        for entry in self.exactly(unified(folded)):
            same = spelt == folded or spelt == self.spelling(entry).lower().replace("-", " ")
            odds[entry] = frequency(entry) * (1 if same else _OTHER_ACCENTS)
            most = _BESIDE_ITSELF * odds[entry] if same else most
        odds = {entry: min(one, most) for entry, one in relatives.items()} | odds
        total = sum(odds.values())
        least = min(_LEAST_SHARE * total, max(odds.values(), default=0))
        return {entry: one / total for entry, one in odds.items() if one >= least}

    def _with_form(self, form: str, word: str) -> Iterator[int]:
        """Entries are stemmed when first needed, with those that begin alike.

        The word's own beginning matters where a stemmer takes prefixes off.
        """
        for start in {form[:_BUCKET_LETTERS], word[: max(min(_BUCKET_LETTERS, len(form)), 2)]}:
            yield from self._bucket(start).get(form, ())

    def _stemmed(self, start: str) -> dict[str, list[int]]:
        first, stop = (bisect_left(self.lines, start + end) for end in ("", "\U0010ffff"))
        entries = [n for n in range(first, stop) if " " not in self.lines[n]]
        spelt, folded = [self.spelling(n).lower() for n in entries], list(map(self.key, entries))
        by_form: dict[str, list[int]] = {}
        for number, form in zip(*search_forms(self.language, spelt, folded, True), strict=True):
            by_form.setdefault(form, []).append(entries[number])
        return by_form

    def terms(self, words: TextWords) -> Iterator[Term]:
        """A text's words in runs, with the longest entry first."""
        first = 0
        while first < len(words.folded):
            unspaced = is_unspaced(words.folded[first][0])
            yield (term := (self._letters if unspaced else self._words)(words, first))
            first = term.stop

    def _words(self, words: TextWords, first: int) -> Term:
        """Any word of a term may be inflected."""
        term = Term(first, first + 1, self.entries(words.spelt[first], words.folded[first]))
        starts = {words.folded[first], *map(self.key, term.entries)}
        for last in range(first + 1, len(words.folded)):
            if not (starts := {one for one in starts if self.has_prefix(one + " ")}):
                break
            own = self.entries(words.spelt[last], words.folded[last])
            keys = {words.folded[last], *map(self.key, own)}
            starts = {f"{start} {key}" for start in starts for key in keys}
            if found := [key for key in sorted(starts) if self.exactly(key)]:
                typed = " ".join(words.folded[first : last + 1])
                key = typed if typed in found else found[0]
                spelt = " ".join(words.spelt[first : last + 1]) if key == typed else key
                term = Term(first, last + 1, self.entries(spelt, key))
        return term

    def _letters(self, words: TextWords, first: int) -> Term:
        """In a script without spaces. A particle, an ending or a scrap of a name has no entry."""
        positions, key, stop = words.positions, "", first
        for last in range(first, len(words.folded)):
            key += unified(words.folded[last])
            if positions[last] - positions[first] != last - first or not self.has_prefix(key):
                break
            stop = last + 1 if self.exactly(key) else stop
        text = "".join(words.folded[first:stop])
        follows = first and positions[first - 1] + 1 == positions[first]
        before = words.folded[first - 1] if follows else ""
        if not text or is_function_word(text) or (before and _HANGUL.fullmatch(text)):
            return Term(first, max(stop, first + 1), {})
        entries = self.entries(text, text)
        if _KATAKANA.match(text):
            around = before, "".join(words.folded[stop : stop + 1])
            if len(text) < _SHORTEST_LOAN and any(map(_KATAKANA.match, around)):
                return Term(first, stop, {})
        elif any(_KATAKANA.match(self.spelling(entry)) for entry in entries):
            return Term(first, first + 1, {})  # A search takes the two kinds of kana for one.
        return Term(first, stop, entries)

    @cached_property
    def pairs(self) -> Pairs:
        rows = _member(self.language, "pairs").reshape(7, -1)
        numbers = rows[:5].astype(np.int32)
        english = (numbers[0] | numbers[1] << 8).cumsum(dtype=np.int32)
        foreign = numbers[2] | numbers[3] << 8 | numbers[4] << 16
        return Pairs(english, foreign, _LEVELS[rows[5]], _LEVELS[rows[6]])

    @cached_property
    def _by_foreign(self) -> tuple[Int32s, Int32s]:
        """The pairs in the order of this language's entries, and where each entry's begin."""
        order = self.pairs.foreign.argsort().astype(np.int32)
        counts = np.bincount(self.pairs.foreign, minlength=len(self.lines))
        return order, np.append(0, counts.cumsum()).astype(np.int32)

    def meanings(self, entries: Entries) -> Entries:
        """The English entries for some of this language's."""
        if self.language == ENGLISH:
            return entries
        (order, starts), meanings = self._by_foreign, Entries()
        for entry, share in entries.items():
            for pair in sorted(order[starts.item(entry) : starts.item(entry + 1)].tolist()):
                english = self.pairs.english.item(pair)
                weight = share * self.pairs.to_english.item(pair)
                meanings[english] = meanings.get(english, 0.0) + weight
        return meanings

    def translations(self, meanings: Entries) -> dict[int, tuple[float, float]]:
        """This language's entries for some English ones.

        Each has the chance that it means one of those (its precision), and the chance that it
        is the one used for them (its recall).
        """
        most, found = max(meanings.values(), default=1.0), dict[int, tuple[float, float]]()
        if self.language == ENGLISH:
            return {entry: (share / most, share) for entry, share in meanings.items()}
        for english, share in meanings.items():
            first, stop = self.pairs.english.searchsorted(np.array([english, english + 1], "i"))
            links = (row[first:stop].tolist() for row in self.pairs[1:])
            for entry, precision, recall in zip(*links, strict=True):
                old = found.get(entry, (0.0, 0.0))
                found[entry] = old[0] + precision * share / most, old[1] + recall * share
        return found

    def is_ordinary(self, spelt: str, folded: str) -> bool:
        """Whether a lower-case word is a word of the language, and not a name."""
        meanings = self.meanings(self.entries(spelt, folded))
        return 2 * sum(p for n, p in meanings.items() if not is_name(n)) > sum(meanings.values())


def _closeness(word: str, key: str) -> float:
    shared = Prefix.similarity(word, key)
    own, other = (min(len(one) - shared, _LONGEST_ENDING) for one in (word, key))
    return float(_WORD_ENDING**own * _ENTRY_ENDING**other)


@cache
def _directory() -> tuple[dict[str, float], dict[str, zipfile.ZipInfo]]:
    """Each language's coverage, from the zip's comment, and the members by name."""
    with zipfile.ZipFile(PATH) as archive:
        return json.loads(archive.comment), {one.filename: one for one in archive.infolist()}


def _member(language: str, part: str) -> UInt8s:
    """Forked workers can't share an open file, so each read opens it."""
    member = _directory()[1][f"{SHARED_TABLES.get(language, language)}.{part}"]
    start, size = member.header_offset + len(member.FileHeader()), member.file_size
    return np.frombuffer(zstandard.decompress(np.fromfile(PATH, "B", size, offset=start).data), "B")


def coverage(language: str) -> float:
    """The share of a language's everyday content words that have a translation, by their uses."""
    return _directory()[0].get(SHARED_TABLES.get(language, language), 0.0)


@cache
def table(language: str) -> Table | None:
    if not coverage(language):
        return None
    lines = str(_member(language, "entries").data, "utf-8").split("\n")
    return Table(language, lines, _LEVELS[_member(language, "frequencies")])


def english() -> Table:
    found = table(ENGLISH)
    assert found is not None
    return found


def is_name(entry: int) -> bool:
    """Whether an English entry has a capital."""
    return english().spelling(entry)[0].isupper()


def shown(spelling: str) -> str:
    """The scan has no final sigma, and no apostrophe for *système d'exploitation*."""
    return re.sub(r"\b([dl]) ", r"\1'", re.sub(r"σ\b", "ς", spelling))


def translate(text: str, source: str, target: str, most: int = 3) -> list[str]:
    """A word's or a term's likeliest translations.

    >>> translate("Rechnungen", "de", "fr", 1)
    ['facture']
    """
    own, other = table(source), table(target)
    terms = list(own.terms(text_words(text))) if own else []
    if own is None or other is None or len(terms) != 1:
        return []
    found = other.translations(own.meanings(terms[0].entries))
    best = sorted(found, key=lambda entry: -found[entry][1])[:most]
    return [shown(other.spelling(entry)) for entry in best]

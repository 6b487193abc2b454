"""A `TaggedText`'s analyzer, in two halves: one finds the words, and the other their forms.

Where a half has only the plugin's own parts, it calls what they call on whole arrays, and makes no
token.
"""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import compress
from typing import NamedTuple

import numpy as np
import Stemmer
from whoosh import analysis
from whoosh.analysis import Token

from trigram_index.base.errors import TrigramError
from trigram_index.base.language_codes import UNDETERMINED
from trigram_index.base.types import Int64s
from trigram_index.engine.forms import Links
from trigram_index.language.compounds import compound_parts, has_compounds
from trigram_index.text import suffix_tables
from trigram_index.text.alphabet import unspaced_words
from trigram_index.text.extras import JOINED, PART, PIECE
from trigram_index.text.positions import phrase_positions, word_spans
from trigram_index.text.scan import scan
from trigram_index.text.spellings import unified
from trigram_index.text.stemming import has_forms, query_forms, search_forms, serbian_latin
from trigram_index.text.stop_words import stop_lists_digest
from trigram_index.text.word_search import COLUMNS, find_words
from trigram_index.text.words import TextWords, Words, fold, text_words, words_of
from whoosh_trigram.analysis.stock import Role, one_language_stemmer, role_of, shapes_forms
from whoosh_trigram.analysis.variants import UNSPELT, is_word, kind_of, language_of

# The lexicon keeps these for itself.
_CONTROL = re.compile("[\0-\3\n]")
_WILDCARDS = re.compile(r"([*?\[\]])")
_PROBE = ["houses", "international", "generously", "running"]
# Raise it when a change here, or in `trigram_index.text`, gives any word other forms.
_FORMS_VERSION = 2
# The kinds of term that have the forms of their language. A word's kind is empty.
_INFLECTED_KINDS = "", JOINED, PIECE, PART
SERBIAN_LATIN = "sr/latin"

Languages = frozenset[str]
_ByWord = dict[str, list[str]]


class Located(NamedTuple):
    """One text's words, and where each starts and ends in it."""

    words: Words
    spans: Int64s


class Chain(analysis.Analyzer):
    def __init__(self, parts: Sequence[analysis.Composable], ignores_case: bool = False) -> None:
        self._ignores_case = ignores_case
        split = next((n for n, part in enumerate(parts) if shapes_forms(part)), len(parts))
        self._word_parts, self._later_parts = list(parts[:split]), list(parts[split:])
        self._form_parts = [part for part in parts[split:] if role_of(part) is not Role.TAG]
        # Those of the languages seen so far that list each stop word, as it is spelt and folded.
        self._seen, self._listing, self._listing_folded = Languages(), _ByWord(), _ByWord()
        self.reads_scan = Role.OTHER not in map(role_of, self._word_parts)
        self.may_change_tags = any(role_of(p) is Role.OTHER and not shapes_forms(p) for p in parts)
        self._has_own_forms = list(map(role_of, self._form_parts)) == [Role.STOP, Role.STEM]
        self._stock_stemmer = one_language_stemmer(self._form_parts)

    @cached_property
    def keeps_case(self) -> bool:
        """Whether capitals get through the analyzer. Its forms then stay just as it wrote them."""
        if self._ignores_case or self.reads_scan or self._has_own_forms:
            return False
        words = self.tokens(" ".join(_PROBE).title(), mode="index", language="en", categories=[])
        stream = _through(self._form_parts, words)
        return any(token.text != token.text.lower() for token in stream)

    def check(self) -> None:
        """Stems are found once for each distinct word, so they can't depend on its neighbours."""
        alone = [self._filtered("en", [word], "index") for word in _PROBE]
        stream = _through(self._form_parts, _word_tokens("en", _PROBE, "index"))
        together = _folded(form for token in stream for form in _forms_of(token))
        if set(together) != set(_folded(form for forms in alone for _, form in forms)):
            raise TrigramError(
                "a filter that joins neighbouring words must come before the stop and stem filters"
            )

    def __call__(self, value: str, no_morph: bool = False, **options: object) -> Iterator[Token]:
        if not options.get("tokenize", True):
            yield Token(text=fold_pattern(value), pos=0, startchar=0, endchar=len(value), **options)
            return
        tokens = self.tokens(value, **options)
        # Whoosh's `highlight` compares tokens with terms, and `matched_terms` has their accents.
        highlighting = options.get("chars") and options.get("removestops") is False
        for token, text in zip(tokens, _folded(token.text for token in tokens), strict=True):
            if highlighting and text != token.text:
                yield token.copy()
            token.text = text
            yield token

    def tokens(self, text: str, **options: object) -> list[Token]:
        analyzer = analysis.analyzers.CompositeAnalyzer(*self._word_parts)
        stream = analyzer(text, **{"positions": True, **options})
        return [token.copy() for token in stream if token.text]

    def final_tokens(self, words: Iterable[Token]) -> list[Token]:
        """What the rest of the analyzer makes of the `tokens` of a text."""
        stream = _through(self._later_parts, (token.copy() for token in words))
        return [token.copy() for token in stream]

    def locate(self, text: str, mode: str) -> Located:
        if self.reads_scan:
            scanned = scan([text])
            words = words_of(scanned)._replace(positions=phrase_positions(scanned))
            return Located(words, word_spans(scanned))
        tokens = self.tokens(text, chars=True, mode=mode, language=UNDETERMINED, categories=[])
        spans = np.array([(token.startchar, token.endchar) for token in tokens], int).reshape(-1, 2)
        return Located(words_of_tokens([tokens]), spans)

    def find(self, texts: Sequence[str], spelt: Sequence[str]) -> Int64s:
        """`find_words`, among the words that this analyzer gives."""
        if self.reads_scan:
            return find_words(scan(texts), spelt)
        wanted, rows = {word: number for number, word in enumerate(spelt)}, list[list[int]]()
        for text, (words, spans) in enumerate(self.locate(one, "index") for one in texts):
            places = np.column_stack([words.positions, spans]).tolist()
            for word, place in zip(words.numbers.tolist(), places, strict=True):
                if (number := wanted.get(words.spelt[word])) is not None:
                    rows.append([text, number, *place])
        return np.array(rows, np.int64).reshape(-1, COLUMNS)

    def query_words(self, text: str) -> TextWords:
        if self.reads_scan:
            return text_words(text)
        words = self.locate(text, "query").words
        spelt, folded = ([one[n] for n in words.numbers] for one in (words.spelt, words.folded))
        return TextWords(spelt, folded, words.positions.tolist())

    def query_forms(
        self, spelt: str, folded: str, languages: Languages
    ) -> Mapping[str, Sequence[str]]:
        """A query word's forms, each with the languages that give it. A stop word has none."""
        if self._has_own_forms:
            stopping = self.stopping(spelt, languages)
            return query_forms(spelt, folded, languages - stopping if stopping else languages)
        by_form: dict[str, list[str]] = {}
        for code in languages:
            for form in self.forms(code, [spelt], [folded], "query")[1]:
                by_form.setdefault(form, []).append(code)
        return by_form

    def stopping(self, spelt: str, languages: Languages) -> Languages:
        """Those of some languages in which a word is dropped."""
        if self._has_own_forms:
            self._list_stop_words(languages)
            return languages.intersection(self._listing.get(spelt, ()))
        folded = _folded([spelt])
        return frozenset(n for n in languages if not self.forms(n, [spelt], folded, "query")[0])

    def may_stop(self, spelt: str, languages: Languages) -> Languages:
        """`stopping`, and where it may be a stop word that was typed without its accents."""
        self._list_stop_words(languages)
        bare = languages.intersection(self._listing_folded.get(spelt, ()))
        return self.stopping(spelt, languages) | bare

    def _list_stop_words(self, languages: Languages) -> None:
        for code in () if languages <= self._seen else languages - self._seen:
            words = self.stop_words(code)
            for listing, own in (self._listing, words), (self._listing_folded, fold(words)):
                for word in own:
                    listing.setdefault(word, []).append(code)
            self._seen |= {code}

    @cached_property
    def version(self) -> str:
        """It changes with the stemmers, tables and stop lists, and what they do to a few words."""
        probed = self.forms("en", _PROBE, _PROBE, "index")
        tables = suffix_tables.header().digest
        identity = _FORMS_VERSION, Stemmer.version(), tables, stop_lists_digest(), probed
        return hashlib.sha256(repr((*identity, *self._choices())).encode()).hexdigest()[:16]

    def _choices(self) -> Iterator[object]:
        """What the user chose, that the probe may not show. The default field has nothing."""
        for part in self._form_parts:
            if role_of(part) is Role.STOP and (part.replace or part.extend):
                yield sorted(part.replace.items()), sorted(part.extend.items())
            elif isinstance(part, analysis.StopFilter):
                yield sorted(part.stops), part.min, part.max
        if self.keeps_case:
            yield "keeps case"
        if self._stock_stemmer:
            yield self._stock_stemmer[0], sorted(self._stock_stemmer[1])

    def is_verbatim(self, variant: str) -> bool:
        language = language_of(variant)
        inflects = has_forms(language) or has_compounds(language)
        plain = self._has_own_forms and variant != UNSPELT and not inflects
        return plain or kind_of(variant) not in _INFLECTED_KINDS

    def links(self, variant: str, spelt: list[str], folded: list[str]) -> Iterator[Links]:
        """The forms under which an index finds some terms."""
        if variant == UNSPELT:
            return
        language = language_of(variant)
        spaced = np.flatnonzero(~unspaced_words(folded)).tolist()
        if len(spaced) < len(folded):
            spelt, folded = ([one[n] for n in spaced] for one in (spelt, folded))
        owners, forms = self.forms(language, spelt, folded, "index")
        yield Links(variant, list(map(spaced.__getitem__, owners)), forms)
        if not is_word(variant):
            return
        owners, forms = self.part_forms(language, folded)
        if owners:
            yield Links(f"{language}/{PART}", list(map(spaced.__getitem__, owners)), forms)
        if language == "sr":
            latin = list(map(serbian_latin, spelt))
            yield Links(SERBIAN_LATIN, list(compress(spaced, latin)), list(filter(None, latin)))

    def part_forms(self, language: str, folded: Sequence[str]) -> tuple[list[int], list[str]]:
        """Compounds' numbers, and beside each a form of one of its parts."""
        owners, parts = compound_parts(language, folded)
        if not owners:
            return [], []
        distinct = list(dict.fromkeys(parts))
        forms_of: dict[str, list[str]] = {part: [] for part in distinct}
        for number, form in zip(*self.forms(language, distinct, distinct, "index"), strict=True):
            forms_of[distinct[number]].append(form)
        pairs = zip(owners, parts, strict=True)
        return _distinct((owner, form) for owner, part in pairs for form in forms_of[part])

    def stop_words(self, language: str) -> frozenset[str]:
        lists = [part.words(language) for part in self._form_parts if role_of(part) is Role.STOP]
        return reduce(frozenset.union, lists) if lists else frozenset()

    def has_shipped_stop_words(self, language: str) -> bool:
        first = self._form_parts[0] if self._has_own_forms else None
        return first is not None and language not in (*first.replace, *first.extend)

    def content(self, language: str, spelt: Sequence[str]) -> list[bool]:
        """For each word, whether the analyzer keeps it in a text of some language."""
        if self._has_own_forms:
            stop_words = self._form_parts[0].words(language)
            return [word not in stop_words for word in spelt]
        kept = {number for number, _ in self._filtered(language, spelt, "index")}
        return [number in kept for number in range(len(spelt))]

    def forms(
        self, language: str, spelt: Sequence[str], folded: Sequence[str], mode: str
    ) -> tuple[list[int], list[str]]:
        """Words' numbers, and beside each a form. A stop word has none."""
        if self._has_own_forms:
            stop_words = self._form_parts[0].words(language)
            if stop_words.isdisjoint(spelt):
                return search_forms(language, spelt, folded, mode == "query")
            kept = [word not in stop_words for word in spelt]
            numbers = list(compress(range(len(kept)), kept))
            content = list(compress(spelt, kept)), list(compress(folded, kept))
            owners, forms = search_forms(language, *content, mode == "query")
            return list(map(numbers.__getitem__, owners)), forms
        pairs = self._filtered(language, spelt, mode)
        if self._stock_stemmer and self._stock_stemmer[0] != language:
            # Its forms stay, so that all that stock Whoosh finds is found.
            ignored = self._stock_stemmer[1]
            numbers = [n for n in dict(pairs) if spelt[n] not in ignored]
            content = [spelt[n] for n in numbers], [folded[n] for n in numbers]
            owners, forms = search_forms(language, *content, mode == "query")
            for owner, form in zip(map(numbers.__getitem__, owners), _folded(forms), strict=True):
                pairs.append((owner, _cased_like(spelt[owner], form) if self.keeps_case else form))
        return _distinct(pairs)

    def _filtered(self, language: str, spelt: Sequence[str], mode: str) -> list[tuple[int, str]]:
        """What the filters make of each word alone: its number beside each form."""
        found = [
            (number, form)
            for number, word in enumerate(_word_tokens(language, spelt, mode))
            for token in _through(self._form_parts, [word])
            for form in _forms_of(token)
        ]
        if self.keeps_case:
            return [(owner, _CONTROL.sub(" ", form)) for owner, form in found]
        owners, forms = [owner for owner, _ in found], _folded(form for _, form in found)
        return list(zip(owners, forms, strict=True))


def words_of_tokens(texts: Sequence[Sequence[Token]]) -> Words:
    numbers: dict[str, int] = {}
    tokens = [token for text in texts for token in text]
    used = [numbers.setdefault(_CONTROL.sub(" ", token.text), len(numbers)) for token in tokens]
    places = np.array([max(token.pos, 0) for token in tokens], np.int32)
    bounds = np.cumsum([0, *map(len, texts)])
    return Words(np.array(used, np.int32), places, bounds, list(numbers), _folded(numbers))


def fold_word(text: str) -> str:
    """Fold one word. Any other text stays as it is, or ``c++`` would become ``c``."""
    if text.isascii():
        return text.lower()
    if any(unicodedata.category(one)[0] not in "LMN" for one in text):
        return text
    return unified(fold([text])[0]) or text


def fold_pattern(pattern: str) -> str:
    """Fold what lies between a pattern's wildcards."""
    parts = _WILDCARDS.split(pattern)
    parts[::2] = fold(parts[::2])
    return "".join(parts)


def _through(parts: Sequence[analysis.Filter], tokens: Iterable[Token]) -> Iterator[Token]:
    return reduce(lambda stream, part: part(stream), parts, iter(tokens))


def _distinct(pairs: Iterable[tuple[int, str]]) -> tuple[list[int], list[str]]:
    distinct = dict.fromkeys(pairs)
    return [owner for owner, _ in distinct], [form for _, form in distinct]


def _word_tokens(language: str, words: Sequence[str], mode: str) -> list[Token]:
    shared = {"language": language, "categories": [], "mode": mode, "positions": True}
    return [Token(text=word, pos=n, **shared) for n, word in enumerate(words)]


def _forms_of(token: Token) -> list[str]:
    """A stem filter's further forms only count while no later filter has changed the stem."""
    forms: list[str] = getattr(token, "forms", [])
    return forms if forms[:1] == [token.text] else [token.text]


def _cased_like(word: str, form: str) -> str:
    return form.upper() if word.isupper() else form.capitalize() if word.istitle() else form


def _folded(words: Iterable[str]) -> list[str]:
    """Another tokenizer's word may be all signs, and then stays as it is."""
    given = [_CONTROL.sub(" ", word) for word in words]
    return [word or own for word, own in zip(fold(given), given, strict=True)]

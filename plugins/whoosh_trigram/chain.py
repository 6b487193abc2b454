"""A `TaggedText`'s analyzer, in two halves: one finds the words, and the other their forms.

Where a half has only the plugin's own parts, it calls what they call on whole arrays, and makes no
token.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from whoosh import analysis

from trigram_index.archive import Array
from trigram_index.language.codes import UNDETERMINED
from trigram_index.text.places import word_spans
from trigram_index.text.scan import scan
from trigram_index.text.stemming import search_forms
from trigram_index.text.words import Words, fold, words_of
from whoosh_trigram.schema import (
    CategoryFilter,
    LanguageFilter,
    LanguageStemFilter,
    LanguageStopFilter,
    TrigramTokenizer,
)

_WILDCARDS = re.compile(r"([*?\[\]])")


class Located(NamedTuple):
    """One text's words, and where each starts and ends in it."""

    words: Words
    spans: Array


class Chain(analysis.Analyzer):
    def __init__(self, parts: Sequence[Any]) -> None:
        def shapes_forms(part: Any) -> bool:
            return part.is_morph or isinstance(part, analysis.StopFilter | LanguageStopFilter)

        self._word_parts = [part for part in parts if not shapes_forms(part)]
        self._form_parts = [part for part in parts if shapes_forms(part)]
        self._folded: dict[str, frozenset[str]] = {}
        own = {TrigramTokenizer, LanguageFilter, CategoryFilter}
        self.reads_scan = own.issuperset(map(type, self._word_parts))
        self._has_own_forms = list(map(type, self._form_parts)) == [
            LanguageStopFilter,
            LanguageStemFilter,
        ]

    def __call__(self, value: str, no_morph: bool = False, **options: Any) -> Iterator[Any]:
        if not options.get("tokenize", True):
            yield analysis.Token(
                text=fold_pattern(value), pos=0, startchar=0, endchar=len(value), **options
            )
            return
        tokens = self.tokens(value, **options)
        for token, text in zip(tokens, _folded(token.text for token in tokens), strict=True):
            token.text = text
            yield token

    def tokens(self, text: str, **options: Any) -> list[Any]:
        stream = analysis.CompositeAnalyzer(*self._word_parts)(
            text, **{"positions": True, **options}
        )
        return [token.copy() for token in stream if token.text]

    def locate(self, text: str, mode: str) -> Located:
        if self.reads_scan:
            scanned = scan([text])
            return Located(words_of(scanned), word_spans(scanned))
        tokens = self.tokens(text, chars=True, mode=mode, language=UNDETERMINED, categories=[])
        spans = np.array([(token.startchar, token.endchar) for token in tokens], int).reshape(-1, 2)
        return Located(words_of_tokens([tokens]), spans)

    def stop_words(self, language: str) -> frozenset[str]:
        lists = [
            part.words(language) for part in self._form_parts if type(part) is LanguageStopFilter
        ]
        return reduce(frozenset.union, lists) if lists else frozenset()

    def folded_stop_words(self, language: str) -> frozenset[str]:
        if language not in self._folded:
            self._folded[language] = frozenset(fold(self.stop_words(language)))
        return self._folded[language]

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
        stream: Any = (
            analysis.Token(text=word, owner=number, language=language, mode=mode)
            for number, word in enumerate(spelt)
        )
        for part in self._form_parts:
            stream = part(stream)
        found = [(token.owner, form) for token in stream for form in _forms_of(token)]
        owners, forms = [owner for owner, _ in found], _folded(form for _, form in found)
        distinct = dict.fromkeys(zip(owners, forms, strict=True))
        return [owner for owner, _ in distinct], [form for _, form in distinct]


def words_of_tokens(texts: Sequence[Sequence[Any]]) -> Words:
    numbers: dict[str, int] = {}
    tokens = [token for text in texts for token in text]
    used = [numbers.setdefault(token.text, len(numbers)) for token in tokens]
    places = np.array([token.pos for token in tokens], np.int32)
    bounds = np.cumsum([0, *map(len, texts)])
    return Words(np.array(used, np.int32), places, bounds, list(numbers), _folded(numbers))


def fold_pattern(pattern: str) -> str:
    """Fold what lies between a pattern's wildcards."""
    parts = _WILDCARDS.split(pattern)
    parts[::2] = fold(parts[::2])
    return "".join(parts)


def _forms_of(token: Any) -> list[str]:
    return [token.text, *getattr(token, "forms", [])[1:]]


def _folded(words: Iterable[str]) -> list[str]:
    """Another tokenizer's word may be all signs, and then stays as it is."""
    given = list(words)
    return [word or own.replace("\n", " ") for word, own in zip(fold(given), given, strict=True)]

"""The forms of a word that a search compares: Snowball stems, and lemmas.

A lemma, or dictionary form, comes from the rewrite rule of a folded word's longest listed suffix.
A rule such as ``3:ra`` cuts three letters and adds "ra", so it takes "fakturze" to "faktura". An
ambiguous word has two. Most words that share their stem with their lemma have none.

A word such as "found" is a form of one lemma and a lemma itself, and its rules include `UNCHANGED`.
A query is taken to mean that lemma, so "find" matches "found", but not the other way round.
"""

import re
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import compress

import numpy as np
import Stemmer

from trigram_index.base.types import Int64s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel
from trigram_index.text.spellings import serbian_latin as serbian_latin
from trigram_index.text.suffix_tables import WORD_START, Forms, header, letters_of, look_up, slots
from trigram_index.text.words import HASH_SEED, fold, mix, text_words

UNCHANGED = "0:"
_SHARED_TABLES = {"bs": "hr", "sr": "hr", "ms": "id", "no": "nb"}
_WORD_START = ord(WORD_START)
# A rule learnt from longer words says little about a word that it leaves shorter than this.
_SHORTEST_LEMMA = 2
ALGORITHMS = {
    "ar": "arabic", "bs": "serbian", "ca": "catalan", "cs": "czech", "da": "danish",
    "de": "german", "el": "greek", "en": "english", "eo": "esperanto", "es": "spanish",
    "et": "estonian", "eu": "basque", "fa": "persian", "fi": "finnish", "fr": "french",
    "ga": "irish", "hi": "hindi", "hr": "serbian", "hu": "hungarian", "hy": "armenian",
    "id": "indonesian", "it": "italian", "lt": "lithuanian", "ms": "indonesian",
    "nb": "norwegian", "ne": "nepali", "nl": "dutch", "nn": "norwegian", "no": "norwegian",
    "pl": "polish", "pt": "portuguese", "ro": "romanian", "ru": "russian", "sr": "serbian",
    "st": "sesotho", "sv": "swedish", "ta": "tamil", "tr": "turkish", "yi": "yiddish",
}  # fmt: skip

# Articles, conjunctions and prepositions that are written as part of the next word. A document's
# word is found without any of them. A query only loses those that seldom begin a word's root.
_ARABIC_ARTICLE = "^[وف]?(?:[بك]?ال|لل)(?=..)"
_PREFIXES = {  # for a document's word, and for a query's
    "ar": (re.compile(f"{_ARABIC_ARTICLE}|^و(?=...)"), re.compile(_ARABIC_ARTICLE)),
    "he": (re.compile("^[והבכלמש](?=..)"), re.compile("^ו?ה(?=...)")),
}
_MOST_PREFIXES = {"ar": 1, "he": 3}

# A stemmer object neither pickles nor is safe to share between threads.
_threads = threading.local()


def has_lemmas(language: str) -> bool:
    return _SHARED_TABLES.get(language, language) in header().lemmas


def lemmas(language: str, folded: Sequence[str], query: bool = False) -> Forms:
    """Words' numbers, and beside each a lemma that differs from the word.

    >>> lemmas("sk", ["zmluva", "zmluvu"])
    ([1], ['zmluva'])
    """
    if not has_lemmas(language) or not folded:
        return [], []
    rules = _rule_numbers(folded, _tables(frozenset([language]))[1])
    changed = np.flatnonzero(rules)
    numbers, rewritten = [], []
    for number, rule in zip(changed.tolist(), rules[changed].tolist(), strict=True):
        for lemma in _rewritten(folded[number], language, rule, query):
            numbers.append(number)
            rewritten.append(lemma)
    return numbers, rewritten


def lemmas_by_language(folded: str, languages: frozenset[str]) -> dict[str, list[str]]:
    """`lemmas` of a query word in many languages. Those that leave it as it is are left out."""
    codes, tables = _tables(languages)
    rules = zip(codes, _rule_numbers([folded], tables).tolist(), strict=True)
    return {code: _rewritten(folded, code, rule, True) for code, rule in rules if rule}


def _rewritten(word: str, language: str, rule: int, query: bool) -> list[str]:
    return [
        lemma
        for cut, ending in _rule(language, rule, query)
        if len(lemma := word[: len(word) - cut] + ending) >= _SHORTEST_LEMMA and lemma != word
    ]


@cache
def _rule(language: str, number: int, query: bool) -> list[tuple[int, str]]:
    listed = _rules(language)[number].split()
    if query and UNCHANGED in listed:
        return []
    return [(int(cut), ending) for cut, _, ending in (one.partition(":") for one in listed)]


@cache
def _rules(language: str) -> list[str]:
    return header().rules[_SHARED_TABLES.get(language, language)].split(",")


@lru_cache(256)
def _tables(languages: frozenset[str]) -> tuple[list[str], Int64s]:
    codes = list(filter(has_lemmas, languages))
    bounds = [header().lemmas[_SHARED_TABLES.get(code, code)] for code in codes]
    return codes, np.array(bounds, np.int64).reshape(-1, 2)


def _rule_numbers(words: Sequence[str], tables: Int64s) -> Int64s:
    letters = letters_of(words)
    if len(words) > 1 and np.count_nonzero(letters == _WORD_START) > len(words) + 1:
        # Another tokenizer's word may hold a space.
        letters = letters_of([word.rpartition(WORD_START)[2] for word in words])
    rules = np.zeros(len(words) * len(tables), np.int64)
    _match_suffixes(letters, slots(), tables, rules)
    return rules


@fixed_kernel
def _match_suffixes(letters: UInt32s, table: UInt32s, tables: Int64s, rules: Int64s) -> None:
    """Fill `rules` with a row for each word and a column for each table, from the last word."""
    row, state = len(rules) - len(tables), HASH_SEED
    for position in range(len(letters) - 2, -1, -1):
        state = mix(state, letters[at(position)])
        for column in range(len(tables)):
            rule = look_up(table, tables[column, 0], tables[column, 1], state)
            if rule >= 0:
                rules[at(row + column)] = rule
        if letters[at(position)] == _WORD_START:
            row, state = row - len(tables), HASH_SEED
            if row < 0:
                break


def stem_words(language: str, words: Sequence[str]) -> list[str]:
    """Lower-case words' stems; the words themselves in a language that has no stemmer.

    >>> stem_words("de", ["häuser", "haus"])
    ['haus', 'haus']
    """
    if language not in ALGORITHMS:
        return list(words)
    stems: list[str] = _stemmer(language).stemWords(words)
    return stems


def _stemmer(language: str) -> Stemmer.Stemmer:
    stemmers: dict[str, Stemmer.Stemmer] = _threads.__dict__
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(ALGORITHMS[language], 0)
    return stemmers[language]


def has_forms(language: str) -> bool:
    """Whether any word of a language is searched under another form than its own."""
    return language in ALGORITHMS or language in _PREFIXES or has_lemmas(language)


@lru_cache(maxsize=256)  # A query asks again for each field, and for each way that it is tried.
def query_forms(spelt: str, folded: str, languages: frozenset[str]) -> Mapping[str, Sequence[str]]:
    """`search_forms` of one query word in many languages: each form, with its languages.

    >>> sorted(query_forms("écoles", "ecoles", frozenset(["fr", "yo"])).items())
    [('ecol', ['fr']), ('ecoles', ['yo'])]
    """
    stemmers, spellings = _threads.__dict__, {spelt, folded}
    by_form: dict[str, list[str]] = {}
    lemmatised = lemmas_by_language(folded, languages)
    for language in languages:
        forms: Iterable[str] = (folded,)
        if language in _PREFIXES or (language == "sr" and not folded.isascii()):
            forms = search_forms(language, [spelt], [folded], query=True)[1]
        elif language in ALGORITHMS:
            stem = (stemmers.get(language) or _stemmer(language)).stemWord
            if len(spellings) > 1 or not folded.startswith(form := stem(spelt)) or not form:
                forms = {_folded_stem(stem(one), spelt, folded) for one in spellings}
            else:
                forms = (form,)
            if language in lemmatised:
                own = lemmatised[language]
                forms = {*forms, *(_folded_stem(stem(lemma), lemma, lemma) for lemma in own)}
        elif language in lemmatised:
            forms = folded, *lemmatised[language]
        for form in forms:
            by_form.setdefault(form, []).append(language)
    return by_form


def _folded_stem(stem: str, spelt: str, folded: str) -> str:
    return _folded_prefix(stem, spelt, folded) or " ".join(text_words(stem).folded) or folded


def _folded_prefix(stem: str, spelt: str, folded: str) -> str | None:
    """Most stems are a prefix of their word, which is folded already."""
    if folded.startswith(stem) or (spelt.startswith(stem) and len(spelt) == len(folded)):
        return folded[: len(stem)] or folded  # A stemmer can leave nothing.
    return None


def search_forms(
    language: str, spelt: Sequence[str], folded: Sequence[str], query: bool = False
) -> Forms:
    """The forms under which words are searched, as parallel lists of word numbers and forms.

    A query word matches a document's word if they share a form. Stemmers need accents, but people
    type without them, so a word has the stems of both spellings. It also has its lemma's stem,
    which differs where inflection changes the root.

    >>> search_forms("fr", ["écoles", "mangé"], ["ecoles", "mange"])
    ([0, 1], ['ecol', 'mang'])
    """
    stems, count = language in ALGORITHMS, len(spelt)
    word_numbers, forms = list(range(count)), list(spelt if stems else folded)
    if stems and spelt != folded:
        word_numbers += compress(range(count), map(str.__ne__, spelt, folded))
        forms += map(folded.__getitem__, word_numbers[count:])
    if language in _PREFIXES:
        bare = dict(enumerate(folded))
        for _ in range(1 if query else _MOST_PREFIXES[language]):
            shorter = ((n, _PREFIXES[language][query].sub("", word)) for n, word in bare.items())
            bare = {number: word for number, word in shorter if word != bare[number]}
            word_numbers += bare
            forms += bare.values()
    # Serbian's lemmas are listed in Latin letters, which its stemmer also writes.
    listed = [serbian_latin(word) or word for word in folded] if language == "sr" else folded
    owners, rewritten = lemmas(language, listed, query)
    if language in _PREFIXES:
        numbers, more = lemmas(language, forms[count:], query)
        owners += (word_numbers[count + number] for number in numbers)
        rewritten += more
    word_numbers += owners
    forms += rewritten
    forms, unfolded = stem_words(language, forms), []
    for index, form in enumerate(forms if stems else ()):
        if not (form.isascii() and form.isalnum()):  # The stem may have accents to fold.
            number = word_numbers[index]
            if prefix := _folded_prefix(form, spelt[number], folded[number]):
                forms[index] = prefix
            else:
                unfolded.append(index)
    if unfolded:
        for index, form in zip(unfolded, fold(map(forms.__getitem__, unfolded)), strict=True):
            forms[index] = form or folded[word_numbers[index]]
    if len(forms) > count:  # After each word's first form, keep only those that are new.
        further = zip(word_numbers[count:], forms[count:], strict=True)
        new = dict.fromkeys(pair for pair in further if pair[1] != forms[pair[0]])
        word_numbers[count:], forms[count:] = [one for one, _ in new], [one for _, one in new]
    return word_numbers, forms

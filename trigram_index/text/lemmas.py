"""Dictionary forms of folded words, by the rewrite rule of a word's longest listed suffix.

A rule such as ``3:ra`` cuts three letters and adds "ra", so it takes "fakturze" to "faktura". An
ambiguous word has two. Most words that share their stem with their lemma have none.

A word such as "found" is a form of one lemma and a lemma itself, and its rules include `UNCHANGED`.
A query is taken to mean that lemma, so "find" matches "found", but not the other way round.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from trigram_index.base.types import Int64s, UInt32s
from trigram_index.jit.kernels import at, fixed_kernel
from trigram_index.text.suffix_tables import WORD_START, header, letters_of, look_up, slots
from trigram_index.text.words import HASH_SEED, mix

UNCHANGED = "0:"
_SHARED_TABLES = {"bs": "hr", "sr": "hr", "ms": "id", "no": "nb"}
_WORD_START = ord(WORD_START)
# A rule learnt from longer words says little about a word that it leaves shorter than this.
_SHORTEST_LEMMA = 2


def has_lemmas(language: str) -> bool:
    return _SHARED_TABLES.get(language, language) in header().lemmas


def lemmas(
    language: str, folded: Sequence[str], query: bool = False
) -> tuple[list[int], list[str]]:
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

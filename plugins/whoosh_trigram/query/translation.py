"""Translating a query's plain words into the index's own vocabulary.

Each word gets its nearest words in each other language, which count as one term with it (Pirkola's
structured query). So counts, facets and highlights work as for any other word.
"""

import copy
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any

from whoosh import query, searching
from whoosh.analysis import Token

from trigram_index.engine.matches import Matches
from trigram_index.text.extras import SIGN
from trigram_index.text.unspaced import is_function_word
from trigram_index.text.words import text_words
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query.base import ArrayQuery, mapped
from whoosh_trigram.query.evaluator import evaluate
from whoosh_trigram.query.expansion import UNTYPED, Translation, Word
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.query.words import AllWords, AnyOf

# Pairs of a typed word and one of its translations.
Refused = Collection[tuple[str, str]]


class Translating(ArrayQuery):
    """A parsed query, which is translated when it meets an index."""

    def __init__(self, child: query.Query) -> None:
        self.child = child
        arrays = (leaf for leaf in child.leaves() if isinstance(leaf, ArrayQuery))
        self.fields = tuple(dict.fromkeys(name for leaf in arrays for name in leaf.fields))

    def __str__(self) -> str:
        return f"TRANSLATED({self.child})"

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        yield from self.child.iter_all_terms(phrases)

    def tokens(self, boost: float = 1.0, exreader: object = None) -> Iterator[Token]:
        yield from self.child.all_tokens(boost)

    def replace(self, fieldname: str, oldtext: str, newtext: str) -> "Translating":
        return Translating(self.child.replace(fieldname, oldtext, newtext))

    def matches(self, searcher: searching.Searcher) -> Matches:
        return evaluate(translated(self.child, view_of(searcher)), searcher)

    def marked(self, view: View, field: str) -> list[query.Query]:
        return [translated(self.child, view)]


def translated(q: query.Query, view: View, without: Refused = ()) -> query.Query:
    """A query whose `translatable` words have their translations. Exclusions have none."""
    if view.vocabulary is None or not (leaves := list(_asked(q))):
        return q
    from whoosh_trigram.query.nearest_words import NearestWords

    nearest = view.cached(NearestWords, leaves[0].fields[0])
    language = nearest.language_of(" ".join(map(_text_of, leaves)))
    refused = {(typed.lower(), word.lower()) for typed, word in without}
    changed = {}
    for leaf in leaves:
        words = _words_of(leaf)
        stopped = view.schema[leaf.fields[0]].analyzer.stop_words(language)
        idle = [one.spelt in stopped and one.kind in ("", UNTYPED) for one in words]
        found = nearest.translations(view, leaf.fields, language, *_phrases(words, idle, language))
        words = _with_translations(words, idle, found, refused, view.languages - {language})
        if any(word.translations for word in words):
            changed[id(leaf)] = _rebuilt(leaf, words, language)
    return _replaced(q, changed)


def translations_in(q: query.Query) -> dict[str, dict[str, list[str]]]:
    """The words that a `translated` query uses: by typed word, then by language."""
    used: dict[str, dict[str, list[str]]] = {}
    for leaf in _asked(q):
        words = leaf if isinstance(leaf, AllWords) else leaf.translated
        for one in (one for word in (words.words if words else ()) for one in word.translations):
            listed = used.setdefault(one.typed, {}).setdefault(one.language, [])
            listed += [one.spelt] * (one.spelt not in listed)
    return used


def _asked(q: query.Query) -> Iterator[Any]:
    """The leaves that may be translated."""
    if isinstance(q, AllWords):
        yield from [q] * any(word.translatable for word in q.words)
    elif isinstance(q, Unspaced | AnyOf):
        yield from [q] * q.translatable
    elif not isinstance(q, query.Not | ArrayQuery):
        for child in [q.a] if isinstance(q, query.AndNot) else q.children():
            yield from _asked(child)


def _text_of(leaf: AllWords | Unspaced | AnyOf) -> str:
    if isinstance(leaf, AllWords):
        return " ".join(word.spelt for word in leaf.words)
    return leaf.translatable_text


def _words_of(leaf: AllWords | Unspaced | AnyOf) -> Sequence[Word]:
    from trigram_index.embeddings.segmentation import cut

    if isinstance(leaf, AllWords):
        return leaf.words
    text = leaf.translatable_text
    pieces = (
        [text] if isinstance(leaf, AnyOf) else [w for w in cut(text) if not is_function_word(w)]
    )
    folded = ("".join(text_words(piece).folded) for piece in pieces)
    return [Word(*one, kind=UNTYPED, translatable=True) for one in zip(pieces, folded, strict=True)]


def _phrases(
    words: Sequence[Word], idle: Sequence[bool], language: str
) -> tuple[list[str], list[str]]:
    """The words to translate, and the pairs of neighbours that may each be one word."""
    from trigram_index.embeddings.segmentation import is_worth_a_vector, pair_of

    usable = [one.translatable and one.kind != SIGN for one in words]
    singles = [one.spelt for one, a, b in zip(words, usable, idle, strict=True) if a and not b]
    pairs = [
        pair_of(language, words[first].spelt, words[second].spelt)
        for first, second in pairwise(range(len(words)))
        if usable[first] and usable[second] and not (idle[first] and idle[second])
    ]
    return list(filter(is_worth_a_vector, singles)), list(filter(is_worth_a_vector, pairs))


def _with_translations(
    words: Sequence[Word],
    idle: Sequence[bool],
    found: dict[str, tuple[float, tuple[Translation, ...]]],
    refused: Refused,
    others: Languages,
) -> list[Word]:
    """`found` has each word's and pair's best score and its translations."""
    from trigram_index.embeddings.segmentation import joined

    def score(text: str) -> float:
        return found[text][0] if text in found else 0.0

    # A pair is one word if it has a better translation than either of its parts has.
    units, shares = [word.spelt for word in words], [1.0] * len(words)
    pairs = {n: joined(*two) for n, two in enumerate(pairwise(units))}
    for n in sorted(pairs, key=lambda n: -score(pairs[n])):
        if shares[n] == shares[n + 1] == 1 and score(pairs[n]) > max(map(score, units[n : n + 2])):
            units[n : n + 2], shares[n : n + 2] = [pairs[n]] * 2, [0.5] * 2
    changed = []
    for word, unit, share, is_idle in zip(words, units, shares, idle, strict=True):
        given = found[unit][1] if unit in found and word.translatable else ()
        kept = tuple(one for one in given if (one.typed, one.spelt) not in refused)
        word = word._replace(translations=kept, boost=word.boost * share)
        changed.append(word._replace(idle=others) if is_idle and not given else word)
    return changed


def _rebuilt(leaf: AllWords | Unspaced | AnyOf, words: list[Word], language: str) -> query.Query:
    if isinstance(leaf, AllWords):
        whole = leaf.with_words(words)
    else:
        whole = AllWords(leaf.fields, words, lenient=getattr(leaf, "lenient", True))
        whole.weights = leaf.weights
    whole.source = language
    if isinstance(leaf, AllWords):
        return whole
    leaf = copy.copy(leaf)
    leaf.translated = whole
    return leaf


def _replaced(q: query.Query, changed: dict[int, query.Query]) -> query.Query:
    if id(q) in changed or q.is_leaf():
        return changed.get(id(q), q)
    return mapped(q, lambda child: _replaced(child, changed))

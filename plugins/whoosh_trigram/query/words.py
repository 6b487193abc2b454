"""Plain words, searched in every language at once.

A query's own language is never guessed: it is too short. In each language searched, a document
needs the words that aren't stop words there, by their stems. Besides:

- If every word is a stop word in some language, all are needed; or *the car* would find French
  documents about tea.
- Where all the words are stop words, only their exact phrase matches. One such word alone matches
  nothing there, unless it is a stop word in every language searched that has any.
- A word's frequency is pooled over the languages, so that being foreign doesn't make it rare.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from whoosh import query

from trigram_index.base.types import Array
from whoosh_trigram.analysis.chain import Chain
from whoosh_trigram.query.phrases import phrase_matches
from whoosh_trigram.query.queries import AllWords, Phrase, Slot, Word
from whoosh_trigram.query.view import Matches, View
from whoosh_trigram.schema import STEMS_PREFIX
from whoosh_trigram.w3.postings import Slices

Evaluate = Callable[[Any], Matches]


class _WordForms(NamedTuple):
    """What the words are in one field, by word and language."""

    terms: list[list[str]]  # by word alone
    stopped: Array
    unaccented: Array  # perhaps a stop word that was typed without its accents


def word_matches(words: AllWords, view: View, evaluate: Evaluate) -> Matches:
    names, language_of = view.languages
    searched = np.array(
        [words.languages is None or name in words.languages for name in names], bool
    )
    readings = _read(words, view, searched)
    stopped = np.logical_or.reduce([reading.stopped for reading in readings])
    only_stopped, keeps_all = stopped.all(axis=0), stopped.any(axis=1).all()
    by_phrase = np.zeros_like(searched) if words.company else only_stopped
    needed = (~stopped | only_stopped | keeps_all) & searched & ~by_phrase

    parts = [
        _one_word(
            words,
            word,
            [(r.terms[n], needed[n] & (r.stopped[n] | r.unaccented[n])) for r in readings],
            view,
            evaluate,
        )
        for n, word in enumerate(words.words)
    ]
    for number, word in enumerate(words.words):
        if word.elsewhere is not None:
            other = evaluate(word.elsewhere)
            parts[number] = Matches.union([parts[number], other])
        parts[number] = (
            parts[number]
            .where(needed[number][language_of[parts[number].documents]])
            .boosted(word.boost)
        )
    found = parts[0]
    if len(parts) > 1:
        found, counts = Matches.joined(parts).grouped()
        found = found.where(counts == needed.sum(axis=0)[language_of[found.documents]])

    if len(parts) == 1 and by_phrase.any():
        chain = view.schema[words.fields[0]].analyzer
        others = (name for name, other in zip(names, searched & ~by_phrase, strict=True) if other)
        by_phrase = by_phrase & (not words.operand and not any(map(chain.stop_words, others)))
    if not by_phrase.any():
        return found
    exact = phrase_matches(Phrase(words.fields, [Slot(word.folded) for word in words.words]), view)
    return Matches.union([found, exact.where(by_phrase[language_of[exact.documents]])])


def _read(words: AllWords, view: View, searched: Array) -> list[_WordForms]:
    spelt, folded = [word.spelt for word in words.words], [word.folded for word in words.words]
    chains = [view.schema[field].analyzer for field in words.fields]
    readings: list[_WordForms] = []
    for number, chain in enumerate(chains):
        if number and view.schema[words.fields[number]].parts == view.schema[words.fields[0]].parts:
            readings.append(readings[0])
        else:
            readings.append(_read_in(chain, spelt, folded, view.languages[0], searched))
    return readings


def _read_in(
    chain: Chain, spelt: list[str], folded: list[str], names: list[str], searched: Array
) -> _WordForms:
    terms: list[list[str]] = [[] for _ in spelt]
    stopped, unaccented = np.zeros((2, len(spelt), len(names)), bool)
    for number in searched.nonzero()[0].tolist():
        language = names[number]
        owners, forms = chain.forms(language, spelt, folded, "query")
        for owner, form in zip(owners, forms, strict=True):
            terms[owner].append(f"{language}:{form}")
        bare = chain.folded_stop_words(language)
        for place, word in enumerate(spelt):
            if place not in owners:
                stopped[place, number] = True
            elif word in bare:
                unaccented[place, number] = True
    return _WordForms(terms, stopped, unaccented)


def _one_word(
    words: AllWords,
    word: Word,
    lookups: list[tuple[list[str], Array]],
    view: View,
    evaluate: Evaluate,
) -> Matches:
    """For each field, `lookups` has the word's stems, and the languages where it goes unstemmed."""
    by_field = []
    for field, (terms, unstemmed) in zip(words.fields, lookups, strict=True):
        if view.scores_bm25:
            found = view.postings(
                STEMS_PREFIX + field, Slices.of([term.encode() for term in terms])
            )
        else:
            found = Matches.joined(
                [evaluate(query.Term(STEMS_PREFIX + field, term)) for term in terms]
            )
        if unstemmed.any():
            exact = view.term(field, word.folded.encode())
            found = Matches.joined(
                [found, exact.where(unstemmed[view.languages[1][exact.documents]])]
            )
        by_field.append(found if len(terms) + unstemmed.any() < 2 else found.grouped(np.maximum)[0])
    return (
        view.pooled(words.fields, words.weights, by_field)
        if view.scores_bm25
        else Matches.union(by_field)
    )

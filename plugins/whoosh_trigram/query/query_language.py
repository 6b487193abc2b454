"""Which language a query is in, and which of its words are typos.

It is English if it is English; else in one of the index's languages; else a typo of their words;
and only then in any language. *gift* is also German, and *pasport* Uzbek.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain
from math import log

from trigram_index.language.common_words import common_words
from trigram_index.language.compounds import compound_parts
from trigram_index.language.detector import default_identifier
from trigram_index.text.extras import SIGN
from trigram_index.text.stop_words import shipped_stop_words
from trigram_index.text.words import text_words
from trigram_index.translation.dictionary import ENGLISH, english, table
from whoosh_trigram.query.expansion import UNTYPED, Expander, Word
from whoosh_trigram.query.names import sound_alikes
from whoosh_trigram.query.spelling import LONGEST_TYPO, likely_spellings, one_edit_away
from whoosh_trigram.query.view import View

# Frequencies in running text. English borrows much, so a word that is rarer there than the first
# may be taken for another language, if it is `_ENGLISH_ODDS` times as common in that.
_PLAINLY_ENGLISH, _STOP_WORD, _UNKNOWN = 3e-6, 1e-2, 3e-9
_ENGLISH_ODDS = 30
_LEAST_FOREIGN = 3e-7  # for a language that the index lacks
_OTHER_LANGUAGES = 3
_STOP_WORDS_PER_RARE_WORD = 3
_LONGEST_TERM = 4
_SHORTEST_TYPO = 5
_SHORTEST_PART = 4  # of a compound that counts as known. Typos split into shorter ones by chance.

Typos = dict[str, str]  # corrections, by folded word


def query_language(view: View, fields: Sequence[str], typed: Sequence[Word]) -> tuple[str, Typos]:
    words = [w for w in typed if w.translatable and w.kind != SIGN and not w.folded.isdigit()]
    language, languages = ENGLISH, [ENGLISH, *sorted(view.languages - {ENGLISH})]
    if not _is_plainly_english(words):
        language = _likeliest(words, languages)
    if language == ENGLISH and len(words) <= _LONGEST_TERM:
        language = next((code for code in languages if _is_term(code, words)), ENGLISH)
    expanders = [view.cached(Expander, field) for field in fields]
    unlisted = (word for word in words if _frequency(language, word) == _UNKNOWN)
    unknown = [word for word in unlisted if not _is_found(view, expanders, word)]
    typos = _typos(view, fields, unknown, language) if unknown else {}
    if len(typos) < len(unknown) or (len(unknown) > 1 and 2 * len(unknown) > len(words)):
        ranked = default_identifier().rank(" ".join(word.spelt for word in words), _OTHER_LANGUAGES)
        others = [code for code, _ in ranked if _knows_most(code, words)]
        if (other := _likeliest(words, [language, *others])) != language:
            return other, {}
    return language, typos


def _knows_most(language: str, words: Sequence[Word]) -> bool:
    return 2 * sum(_frequency(language, word) >= _LEAST_FOREIGN for word in words) > len(words)


def _is_term(language: str, words: Sequence[Word]) -> bool:
    """Whether several words are one entry, as *mot de passe* is. English has each of those."""
    if len(words) < 2 or not any(word.spelt in shipped_stop_words(language) for word in words):
        return False
    own = table(language)
    return own is not None and bool(own.exactly(" ".join(word.folded for word in words)))


def _is_plainly_english(words: Sequence[Word]) -> bool:
    """If so, no other language's dictionary is loaded. A sentence may have names and rare words."""
    rare = [word for word in words if _frequency(ENGLISH, word) < _PLAINLY_ENGLISH]
    small = [word for word in words if not word.capital]
    stopped = sum(word.spelt in shipped_stop_words(ENGLISH) for word in words)
    allowed = stopped // _STOP_WORDS_PER_RARE_WORD
    return not rare or (len(small) > 1 and sum(not word.capital for word in rare) <= allowed)


def _likeliest(words: Sequence[Word], languages: Iterable[str]) -> str:
    """The first wins a tie."""

    def likelihood(language: str) -> float:
        total, odds = 0.0, _ENGLISH_ODDS if language == ENGLISH else 1
        for frequency in (_frequency(language, word, language == ENGLISH) for word in words):
            total += log(frequency if frequency in (_UNKNOWN, _STOP_WORD) else frequency * odds)
        return total

    return max(languages, key=likelihood)


def _frequency(language: str, word: Word, names: bool = True) -> float:
    """How often a language uses a word. A name is used in all, so it counts only with `names`."""
    if word.spelt in shipped_stop_words(language):
        return _STOP_WORD
    if (words := table(language)) is None:
        return _UNKNOWN
    if word.kind == UNTYPED:  # It may be several words. Letters with no entry count against it.
        terms = list(words.terms(text_words(word.spelt)))
        known = sum((term.stop - term.first) ** 2 for term in terms if term.entries)
        return max(_PLAINLY_ENGLISH * known / len(terms) * _is_script(language, word), _UNKNOWN)
    entries = words.entries(word.spelt, word.folded)
    if not entries and language == ENGLISH:  # It has many names that the dictionary lacks.
        return _PLAINLY_ENGLISH if word.capital and word.spelt in _common_english() else _UNKNOWN
    if not entries:
        parts = compound_parts(language, [word.folded], deep=False)[1]
        is_known = (len(one) >= _SHORTEST_PART and words.entries(one, one) for one in parts)
        return _LEAST_FOREIGN if parts and all(is_known) else _UNKNOWN
    if not (names or words.is_ordinary(word.spelt, word.folded)):
        return _UNKNOWN
    return max(_UNKNOWN, *(words.frequencies.item(entry) for entry in entries))


@cache
def _common_english() -> frozenset[str]:
    return frozenset(common_words(ENGLISH)[0])


def _is_script(language: str, word: Word) -> bool:
    """Only Japanese has kana, though Chinese knows its other letters."""
    return language == "ja" or not any("ぁ" <= letter <= "ヿ" for letter in word.spelt)


def _is_found(view: View, expanders: Sequence[Expander], word: Word) -> bool:
    """Whether the index has a word in any form, or a name that sounds like it."""
    if word.kind == UNTYPED:
        return False
    if any(one.expand(word, one.languages, True).frequency for one in expanders):
        return True
    if not word.capital:
        return False
    alike = (sound_alikes(view, one.field, word.spelt, view.languages) for one in expanders)
    # Keybaord sounds only like an ordinary word, so it is a typo.
    return any(not english().is_ordinary(spelt, spelt) for _, spelt, _ in chain(*alike))


def _typos(view: View, fields: Sequence[str], words: list[Word], language: str) -> Typos:
    """As without translation, but an English word need not be in the index."""
    typos = likely_spellings(view, fields, words)
    for word in words if language == ENGLISH else ():
        is_free = len(view.languages) > 1 or word.folded not in typos
        is_plain = word.spelt.isascii() and not (word.capital or word.kind)
        if is_free and is_plain and _SHORTEST_TYPO <= len(word.folded) < LONGEST_TYPO:
            near = (n for one in sorted(one_edit_away(word.folded)) for n in english().exactly(one))
            best = max(near, key=english().frequencies.item, default=None)
            if best is not None and english().frequencies[best] >= _PLAINLY_ENGLISH:
                typos[word.folded] = english().key(best)
    return typos

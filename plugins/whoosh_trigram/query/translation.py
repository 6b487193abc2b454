"""Giving a query's plain words their translations and synonyms.

What the user meant is decided first, in their own language, and then it is translated. A word has
its dictionary's translations. A name also has the spellings that sound like it, and nothing else.

A query is English if it is English; else in one of the index's languages; else a typo of their
words; and only then in any language. *gift* is also German, and *pasport* Uzbek.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby
from math import log
from typing import NamedTuple, TypeAlias

from whoosh import query
from whoosh.analysis import Token

from trigram_index.language.common_words import common_words
from trigram_index.language.compounds import compound_parts, has_compounds
from trigram_index.language.detector import default_identifier
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import SIGN
from trigram_index.text.stop_words import shipped_stop_words
from trigram_index.text.unspaced import is_function_word
from trigram_index.text.words import TextWords, text_words
from trigram_index.translation.dictionary import ENGLISH, Table, english, table
from whoosh_trigram.query.base import ArrayQuery, bind, mapped
from whoosh_trigram.query.candidates import Translator, Use
from whoosh_trigram.query.expansion import UNTYPED, Expander, Word
from whoosh_trigram.query.names import sound_alikes
from whoosh_trigram.query.plan import Plan
from whoosh_trigram.query.spelling import LONGEST_TYPO, likely_spellings, one_edit_away
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.view import View
from whoosh_trigram.query.words import AllWords, AnyOf
from whoosh_trigram.settings import synonyms_of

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
# Pairs of a typed word and one of its translations.
Refused = Collection[tuple[str, str]]
Leaf: TypeAlias = AllWords | Unspaced | AnyOf
Widened = dict[int, AllWords]  # by a leaf's id, its words with their equivalents
Translations = dict[str, dict[str, list[str]]]  # by typed word, then by language
QUESTION_WORDS = 4  # So many content words make a question.
_ENDING = re.compile("[ぁ-ゟ]+|[가-힣]+")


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


class Widening(NamedTuple):
    """What a parser allows."""

    cross_language: bool
    synonyms: bool
    exclusions: bool  # whether they are widened too


class Reading(NamedTuple):
    """A query with its equivalents, and what users are told about them."""

    query: query.Query
    language: str | None = None  # what it was taken for, if it was translated
    translations: Translations | None = None
    excluded: Sequence[str] = ()  # the typed words that are exclusions
    typos: Typos | None = None


class Translating(ArrayQuery):
    """A parsed query, which is translated when it meets an index."""

    def __init__(self, child: query.Query, widening: Widening) -> None:
        self.child, self.widening = child, widening
        arrays = (leaf for leaf in child.leaves() if isinstance(leaf, ArrayQuery))
        self.fields = tuple(dict.fromkeys(name for leaf in arrays for name in leaf.fields))

    def __str__(self) -> str:
        return f"TRANSLATED({self.child})"

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        yield from self.child.iter_all_terms(phrases)

    def tokens(self, boost: float = 1.0, exreader: object = None) -> Iterator[Token]:
        yield from self.child.all_tokens(boost)

    def replace(self, fieldname: str, oldtext: str, newtext: str) -> "Translating":
        return Translating(self.child.replace(fieldname, oldtext, newtext), self.widening)

    def bind(self, view: View) -> Plan:
        return bind(self.read(view).query, view)

    def read(self, view: View, without: Refused = ()) -> Reading:
        """Each exclusion has a language of its own, as in ``passport -Visum``."""
        leaves, widened, hiding = list(_leaves(self.child, False)), Widened(), Widened()
        refused = frozenset((typed.lower(), word.lower()) for typed, word in without)
        refused |= {(typed.replace("-", ""), word) for typed, word in refused}  # e-mail is email
        synonyms = synonyms_of(view.schema) if self.widening.synonyms else None

        def widen(group: Sequence[Leaf], excludes: bool) -> tuple[str | None, Typos]:
            """For the leaves of one language."""
            fields, source, typos = group[0].fields, None, Typos()
            if self.widening.cross_language:
                typed = [word for leaf in group for word in _words_of(leaf, None)]
                source, typos = query_language(view, fields, typed)
            translator = Translator(view, fields, source, synonyms, Use.EXCLUSION, refused)
            by_leaf = [_words_of(leaf, table(source or "")) for leaf in group]
            if not excludes:
                count = sum(not translator.is_stop_word(word) for word in chain(*by_leaf))
                several = Use.TERM if count < QUESTION_WORDS else Use.QUESTION
                translator = translator._replace(use=Use.ALONE if count < 2 else several)
            for leaf, words in zip(group, by_leaf, strict=True):
                if (whole := _widened(leaf, words, translator, typos)) is not None:
                    (hiding if excludes else widened)[id(leaf)] = whole
            return source, typos

        asked = [leaf for leaf, negated in leaves if not negated]
        language, typos = widen(asked, excludes=False) if asked else (None, None)
        for leaf in (leaf for leaf, negated in leaves if negated and self.widening.exclusions):
            widen([leaf], excludes=True)
        q, excluded = _replaced(self.child, widened | hiding), _listed(hiding.values())
        return Reading(q, language, excluded | _listed(widened.values()), list(excluded), typos)


def _widened(
    leaf: Leaf, words: Sequence[Word], translator: Translator, typos: Collection[str]
) -> AllWords | None:
    """A leaf's words with their equivalents, if they have any."""
    changed, source = list(words), translator.source
    for span, equivalents in translator.equivalents(words, typos).items():
        for n in range(*span):
            changed[n] = changed[n]._replace(
                kind=UNTYPED if equivalents.replaces else changed[n].kind,
                equivalents=(*changed[n].equivalents, equivalents),
                language=source,
            )
    for n, word in enumerate(changed):
        if not word.equivalents and (parts := _by_parts(leaf, word, translator)):
            changed[n] = word._replace(elsewhere=parts, language=source)
    if changed == list(words):
        return None
    for n, word in enumerate(words):
        if word.translatable and translator.is_stop_word(word):
            changed[n] = word._replace(stopped_in=translator.view.languages)
    whole = leaf if isinstance(leaf, AllWords) else _like(leaf)
    return whole.changed(words=tuple(changed), source_language=source)


def _by_parts(leaf: Leaf, word: Word, translator: Translator) -> AllWords | None:
    """A compound that the dictionary lacks is translated by its parts."""
    own = table(translator.source or "")
    if own is None or word.elsewhere or word.kind or not word.translatable:
        return None
    if not has_compounds(own.language) or own.entries(word.spelt, word.folded):
        return None
    parts = compound_parts(own.language, [word.folded], deep=False)[1]
    words = [Word(part, part, kind=UNTYPED, translatable=True) for part in parts]
    return _widened(_like(leaf), words, translator, ()) if words else None


def _listed(leaves: Iterable[AllWords]) -> Translations:
    listed = Translations()
    for word in (word for leaf in leaves for word in leaf.words):
        for one in word.equivalents:
            listed[one.typed] = {language: [*words] for language, words in one.listed.items()}
        if word.language and not word.equivalents and word.elsewhere is not None:
            listed |= _listed([word.elsewhere])
    return listed


def _leaves(q: query.Query, negated: bool) -> Iterator[tuple[Leaf, bool]]:
    """Those that may be translated, and whether each is excluded."""
    if isinstance(q, Leaf):
        if any(one.translatable for one in (q.words if isinstance(q, AllWords) else [q])):
            yield q, negated
    elif isinstance(q, query.AndNot):
        yield from _leaves(q.a, negated)
        yield from _leaves(q.b, True)
    elif not isinstance(q, ArrayQuery):
        for child in q.children():
            yield from _leaves(child, negated or isinstance(q, query.Not))


def _like(leaf: Leaf) -> AllWords:
    """With no words yet, but with a leaf's fields and their weights."""
    return AllWords(leaf.fields, (), getattr(leaf, "lenient", True)).changed(weights=leaf.weights)


def _words_of(leaf: Leaf, dictionary: Table | None) -> Sequence[Word]:
    """A hyphenated word, or a run of letters without spaces, is cut as a dictionary has it."""
    if isinstance(leaf, AllWords):
        return leaf.words
    text, words = leaf.text, text_words(leaf.text)
    if dictionary is None:
        return [Word(text, " ".join(words.folded), kind=UNTYPED, translatable=True)]
    if is_unspaced(text[0]):
        pieces = [(piece, piece) for piece in _segmented(words, dictionary)]
    elif dictionary.exactly(joined := "".join(words.folded)):
        pieces = [("".join(words.spelt), joined)]
    else:
        pieces = list(zip(words.spelt, words.folded, strict=True))
    return [Word(*piece, kind=UNTYPED, translatable=True) for piece in pieces]


def _segmented(letters: TextWords, dictionary: Table) -> Iterator[str]:
    """The content words. Letters that have no entry stay together, since they may be a name."""
    for is_known, group in groupby(dictionary.terms(letters), lambda term: bool(term.entries)):
        terms = list(group)
        pieces = ["".join(letters.folded[term.first : term.stop]) for term in terms]
        if is_known:
            yield from pieces
        elif rest := "".join(piece for piece in pieces if not is_function_word(piece)):
            is_ending = terms[0].first and _ENDING.fullmatch(rest)
            if not is_ending:
                yield rest


def _replaced(q: query.Query, widened: Widened) -> query.Query:
    if id(q) in widened:
        return widened[id(q)] if isinstance(q, AllWords) else q.changed(translated=widened[id(q)])
    return q if q.is_leaf() else mapped(q, lambda child: _replaced(child, widened))

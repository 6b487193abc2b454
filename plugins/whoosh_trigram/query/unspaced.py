"""Queries in scripts without spaces, where each letter is a term at its position."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from trigram_index.engine.forms import word_key
from trigram_index.engine.matches import Join
from trigram_index.engine.term_sets import TermSet
from trigram_index.text.spellings import unified
from trigram_index.text.unspaced import needs, weighted_pieces, without_long_vowel
from whoosh_trigram.query.base import ArrayQuery, bind
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.plan import Compound, Known, Operator, Plan, Positions, compound
from whoosh_trigram.query.ranking import some_letters
from whoosh_trigram.query.run import phrase_matches
from whoosh_trigram.query.view import View
from whoosh_trigram.query.words import AllWords

_MOST_CHECKED = 200
_THAI_MARKS = re.compile("[\u0e48-\u0e4b]\u0e4d|\u0e4d[\u0e48-\u0e4b]")


class Unspaced(ArrayQuery):
    """One typed run of folded letters, which may be several words.

    Documents with the run as it was typed rank first, then those with it in equivalent letters.
    If `lenient`, those that have its words apart or in other forms follow.
    """

    translatable = False
    translated: AllWords | None = None  # its words, in other languages

    def __init__(
        self, fields: Sequence[str], text: str, boost: float = 1.0, lenient: bool = True
    ) -> None:
        self.fields, self.text, self.boost, self.lenient = tuple(fields), text, boost, lenient

    def __str__(self) -> str:
        return self._shown(self.text)

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, letter) for field in self.fields for letter in unified(self.text))

    def bind(self, view: View) -> Plan:
        phrase, run = self._phrases(view), without_long_vowel(self.text)
        keys = [word_key(letter, unified(letter)).encode() for letter in self.text]
        as_typed = {one: list(map(view.snapshot.terms(one).exactly, keys)) for one in self.fields}
        typed = Positions(list(map(Slot, self.text)), 1, as_typed)
        ways: list[Plan] = [compound(Operator.PREFER, phrase(run), typed)]
        if self.lenient:
            # Thai's sara am is also typed in two halves, around the tone mark.
            swapped = {_THAI_MARKS.sub(lambda pair: pair[0][::-1], run)} - {run}
            apart = self._spaced_out(view, phrase(self.text)) if len(self.text) > 1 else []
            ways.append(compound(Operator.BEST, *map(phrase, swapped), *apart))
        if self.lenient and (wanted := needs(self.text)) != [(run,)]:
            words = [compound(Operator.BEST, *map(phrase, need)) for need in wanted]
            ways.append(Compound(Operator.ALL, children=words, boost=1 / max(len(words), 1)))
        translated = [bind(self.translated, view)] if self.translated else []
        return compound(Operator.ABOVE, *ways, *translated)

    def bind_pieces(self, view: View) -> Known:
        """For a partial match."""
        pieces = (one for one in weighted_pieces(self.text) if len(one) > 1 or one == self.text)
        marked = list(map(self._phrases(view), pieces))
        return Known(some_letters(view, self.fields, self.text), children=marked)

    def _phrases(self, view: View) -> Callable[[str], Positions]:
        """What binds a piece of the run. It looks each letter up once."""

        @cache
        def terms_of(field: str, letter: str) -> TermSet:
            return view.cached(Expander, field).written(Slot(letter))

        def phrase(piece: str) -> Positions:
            letters = unified(piece)
            terms = {field: [terms_of(field, one) for one in letters] for field in self.fields}
            return Positions(list(map(Slot, letters)), 1, terms, self.weights)

        return phrase

    def _spaced_out(self, view: View, near: Positions) -> list[Known]:
        """With spaces between its letters, as OCR leaves them.

        In the index a space and a letter both take one position, so the stored text decides.
        """
        whole, near.slop = phrase_matches(near, view), 2
        matches = phrase_matches(near, view).join(whole, Join.NOT)
        spaced = re.compile(r"\s*".join(map(re.escape, self.text)))
        texts = product(matches.best(_MOST_CHECKED)[0].tolist(), self.fields)
        kept = [n for n, field in texts if spaced.search(str(view.stored(field, n) or ""))]
        if not kept:
            return []
        return [Known(matches.where(np.isin(matches.documents, kept)), children=[near])]

"""Queries in scripts without spaces, where each letter is a term at its position."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
from whoosh import searching

from trigram_index.base.types import Int64s
from trigram_index.engine.bm25 import idf, lucene_idf
from trigram_index.engine.forms import word_key
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.phrases import best_passages, counted, followed, phrase_runs
from trigram_index.text.equivalents import unified
from trigram_index.text.unspaced import needs, sentence_letters, weighted_pieces, without_long_vowel
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Phrase
from whoosh_trigram.query.view import View, view_of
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

    @property
    def translatable_text(self) -> str:
        return self.text

    def matches(self, searcher: searching.Searcher) -> Matches:
        found = self._as_written(view_of(searcher))
        return found.above(self.translated.matches(searcher)) if self.translated else found

    def _as_written(self, view: View) -> Matches:
        run = without_long_vowel(self.text)
        found = whole = self._scored(view, run)
        if len(whole.documents) > 1:
            found = whole.join(self._as_typed(view), Join.REQUIRE).above(whole)
        if self.lenient:
            others = [self._scored(view, one) for one in _mark_orders(run)]
            found = found.above(Matches.union([*others, self._spaced_out(view, whole)], Join.MAX))
        if not self.lenient or (wanted := needs(self.text)) == [(run,)]:
            return found
        substrings, apart = _Substrings(view, self), None
        for need in wanted:
            having = Matches.union(map(substrings.scored, need), Join.MAX)
            apart = having if apart is None else apart.join(having, Join.AND)
            if not len(apart.documents):
                break
        return found.above((apart or NOTHING).boosted(1 / len(wanted)))

    def _spaced_out(self, view: View, whole: Matches) -> Matches:
        """With spaces between its letters, as OCR leaves them.

        In the index a space and a letter both take one position, so the stored text decides.
        """
        if len(self.text) < 2:
            return NOTHING
        near = self._phrase(self.text, slop=2)
        counts = [counted(near.runs(view, one).lasts, view.snapshot.live) for one in self.fields]
        matches = view.bm25(self.fields, self.weights, counts).join(whole, Join.NOT)
        spaced = re.compile(r"\s*".join(map(re.escape, self.text)))
        kept = [
            number
            for number in matches.best(_MOST_CHECKED)[0].tolist()
            if any(spaced.search(str(view.stored(one, number) or "")) for one in self.fields)
        ]
        return matches.where(np.isin(matches.documents, kept))

    def partial(self, searcher: searching.Searcher) -> Matches:
        """The documents with any of the run's n-grams, scored like a sum of words' BM25 scores.

        Half of a score is for the whole document, and half for its best passage.
        """
        view = view_of(searcher)
        substrings, size = _Substrings(view, self), view.snapshot.live_count
        parts, worths, selecting = [], {}, []
        for piece, weight in weighted_pieces(self.text).items():
            having = substrings.scored(piece)
            if count := len(having.documents):
                worths[piece] = weight * lucene_idf(count, size)
                parts.append(having.boosted(worths[piece] / idf(count, size)))
                if len(piece) > 1 or piece == self.text:  # One letter in common is no reason.
                    selecting.append(Matches.constant(having.documents, 0))
        if not selecting:
            return NOTHING
        width = sentence_letters(self.text)
        passages = (
            best_passages([(substrings.starts(field, one), worths[one]) for one in worths], width)
            for field in self.fields
        )
        scores = Matches.union([*parts, Matches.union(passages, Join.MAX)])
        return Matches.union(selecting).join(scores, Join.MAYBE).boosted(0.5)

    def marked(self, view: View, field: str) -> list[ArrayQuery]:
        """What to highlight, in unified letters."""
        pieces = [self.text, without_long_vowel(self.text)]
        if self.lenient:
            pieces += [piece for need in needs(self.text) for piece in need]
            pieces += _mark_orders(self.text)
        phrases = list(map(self._phrase, dict.fromkeys(pieces)))
        if self.lenient and len(self._spaced_out(view, self._scored(view, self.text)).documents):
            phrases.append(self._phrase(self.text, slop=2))
        return [*phrases, *filter(None, [self.translated])]

    def marked_in_part(self) -> list[Phrase]:
        """What `partial` finds documents by."""
        return [self._phrase(one) for one in weighted_pieces(self.text) if len(one) > 1]

    def _phrase(self, piece: str, slop: int = 1) -> Phrase:
        phrase = Phrase(self.fields, [Slot(letter) for letter in unified(piece)], slop)
        phrase.weights = self.weights
        return phrase

    def _scored(self, view: View, piece: str) -> Matches:
        phrase, live = self._phrase(piece), view.snapshot.live
        counts = [counted(phrase.runs(view, field).lasts, live) for field in self.fields]
        return view.bm25(self.fields, self.weights, counts)

    def _as_typed(self, view: View) -> Matches:
        """The documents that have the run in the very letters that were typed."""
        keys = [word_key(letter, unified(letter)).encode() for letter in self.text]
        found = []
        for field in self.fields:
            slots = list(map(view.snapshot.terms(field).exactly, keys))
            lasts = phrase_runs(slots, [1] * len(slots)).lasts
            found.append(Matches(*counted(lasts, view.snapshot.live)[:2]))
        return Matches.union(found)


def _mark_orders(text: str) -> list[str]:
    """Thai's sara am is also typed in two halves, around the tone mark."""
    other = _THAI_MARKS.sub(lambda pair: pair[0][::-1], text)
    return [other] * (other != text)


class _Substrings:
    """Finds the overlapping pieces of one query, reading each letter's positions only once."""

    def __init__(self, view: View, asked: Unspaced) -> None:
        self._view, self._asked = view, asked
        self._found: dict[tuple[str, str], Int64s] = {}

    def scored(self, piece: str) -> Matches:
        view, fields = self._view, self._asked.fields
        starts = (self.starts(field, piece) for field in fields)
        counts = [counted(one, view.snapshot.live) for one in starts]
        return view.bm25(fields, self._asked.weights, counts)

    def starts(self, field: str, piece: str) -> Int64s:
        return self._starts(field, unified(piece))

    def _starts(self, field: str, piece: str) -> Int64s:
        if (starts := self._found.get((field, piece))) is None:
            if len(piece) == 1:
                starts = self._view.terms(field, piece.encode()).occurrences()
            elif len(starts := self._starts(field, piece[: (half := len(piece) // 2)])):
                starts = followed(starts, self._starts(field, piece[half:]), half, half)
            self._found[field, piece] = starts
        return starts

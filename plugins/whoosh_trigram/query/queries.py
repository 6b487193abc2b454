"""The queries that the parser makes of tagged fields. They work in any Whoosh searcher."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import singledispatch
from typing import Any

import numpy as np
from whoosh import matching, query, searching
from whoosh.analysis import Token

from whoosh_trigram.query.view import Matches, view_of


@singledispatch
def evaluate(q: query.Query, searcher: searching.Searcher) -> Matches:
    """All of a query's matches. `evaluation` registers how each kind is answered."""
    raise NotImplementedError(type(q).__name__)


@dataclass(frozen=True)
class Word:
    spelt: str
    folded: str
    boost: float = 1.0
    span: tuple[int, int] | None = None  # in the query's text
    elsewhere: Any = None  # the same word's query in default fields that aren't tagged


@dataclass(frozen=True)
class Slot:
    """One place in a phrase: a folded word, a pattern with wildcards, or a fuzzy word."""

    text: str
    wild: bool = False
    edits: int = 0
    fixed: int = 0  # how many first letters a fuzzy word must have as they are
    after: int = 1  # positions from the slot before

    def __str__(self) -> str:
        return f"{self.text}~{self.edits}" if self.edits else self.text


class ArrayQuery(query.Query):
    """A query that is answered for the whole index at once, by `evaluation`."""

    fields: tuple[str, ...]
    boost: float = 1.0
    weights: tuple[float, ...] = ()  # a boost for each field, or none

    def _key(self) -> tuple[Any, ...]:
        own = (value for name, value in sorted(vars(self).items()) if not name.endswith("char"))
        return type(self), *own

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArrayQuery) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"

    def __unicode__(self) -> str:
        return str(self)

    def _shown(self, text: str) -> str:
        return f"{'|'.join(self.fields)}:{text}" + (f"^{self.boost}" if self.boost != 1 else "")

    def field(self) -> str | None:
        return self.fields[0] if len(self.fields) == 1 else None

    def has_terms(self) -> bool:
        return True

    def estimate_size(self, ixreader: Any) -> int:
        return int(ixreader.doc_count())

    def estimate_min_size(self, ixreader: Any) -> int:
        return 0

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        # Whoosh asks once for each segment.
        view = view_of(searcher)
        if self not in view.latest:
            if len(view.latest) > 64:
                view.latest.clear()
            view.latest[self] = evaluate(self, searcher.get_parent())
        return matcher_for(view.latest[self], searcher, list(self.terms(phrases=True)))


class AllWords(ArrayQuery):
    """All the words, each by its stem in the document's own language.

    `languages` are the ones searched, or None for all. If the query has `company`, it stands
    beside others that select documents, so stop words alone need not make a phrase. As an
    `operand` of OR or NOT, a stop word matches nothing.
    """

    def __init__(
        self,
        fields: Sequence[str],
        words: Sequence[Word],
        languages: Sequence[str] | None = None,
        company: bool = False,
        operand: bool = False,
    ) -> None:
        self.fields, self.words, self.boost = tuple(fields), tuple(words), 1.0
        self.languages = None if languages is None else tuple(languages)
        self.company, self.operand = company, operand

    def __str__(self) -> str:
        text = " ".join(word.spelt for word in self.words)
        return self._shown(f"({text})" if len(self.words) > 1 else text)

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, word.folded) for field in self.fields for word in self.words)

    def tokens(self, boost: float = 1.0, exreader: Any = None) -> Iterator[Any]:
        for word in self.words:
            if word.span is not None:
                start, end = word.span
                yield Token(
                    fieldname=self.fields[0], text=word.folded, boost=boost * word.boost,
                    startchar=start, endchar=end, chars=True,
                )  # fmt: skip

    def replace(self, fieldname: str, oldtext: str, newtext: str) -> "AllWords":
        changed = copy.copy(self)
        if fieldname in self.fields:
            changed.words = tuple(
                replace(word, spelt=newtext, folded=newtext) if word.folded == oldtext else word
                for word in self.words
            )
        return changed


class Phrase(ArrayQuery):
    """Folded words in order, each at most `slop` positions after the last. One is enough."""

    def __init__(
        self, fields: Sequence[str], slots: Sequence[Slot], slop: int = 1, boost: float = 1.0
    ) -> None:
        self.fields, self.slots, self.slop, self.boost = tuple(fields), tuple(slots), slop, boost

    def __str__(self) -> str:
        text = " ".join(map(str, self.slots))
        return self._shown(f'"{text}"' + (f"~{self.slop}" if self.slop > 1 else ""))

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return ((field, slot.text) for field in self.fields for slot in self.slots if not slot.wild)


class Near(ArrayQuery):
    """One of the `left` phrases within `distance` positions of one of the `right`, as in a rule."""

    def __init__(self, left: Sequence[Phrase], right: Sequence[Phrase], distance: int) -> None:
        self.left, self.right, self.distance, self.boost = tuple(left), tuple(right), distance, 1.0
        sides = self.left + self.right
        self.fields = tuple(
            name for name in sides[0].fields if all(name in one.fields for one in sides)
        )

    def __str__(self) -> str:
        left, right = (" OR ".join(map(str, side)) for side in (self.left, self.right))
        return f"({left}) NEAR/{self.distance} ({right})"

    def terms(self, phrases: bool = False) -> Iterator[tuple[str, str]]:
        return (term for phrase in self.left + self.right for term in phrase.terms())


class Answered(query.Query):
    """A query whose matches are known, for Whoosh's collectors to sort, collapse or group."""

    def __init__(self, matches: Matches) -> None:
        self._matches = matches

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        return matcher_for(self._matches, searcher, [])


def matcher_for(matches: Matches, searcher: Any, terms: list[tuple[str, str]]) -> Any:
    """Whoosh's matcher for the part of the matches that a segment's searcher has."""
    base = searcher.get_parent()._offset_for_subsearcher(searcher) if searcher.has_parent() else 0
    start, stop = np.searchsorted(matches.documents, [base, base + searcher.doc_count_all()])
    documents, scores = matches.documents[start:stop] - base, matches.scores[start:stop]
    if searcher.reader().has_deletions():
        live = [not searcher.reader().is_deleted(document) for document in documents.tolist()]
        documents, scores = documents[live], scores[live]
    return (
        _ListMatcher(documents.tolist(), scores.tolist(), terms)
        if len(documents)
        else matching.NullMatcher()
    )


class _ListMatcher(matching.ListMatcher):
    def __init__(
        self, documents: list[int], scores: list[float], terms: list[tuple[str, str]]
    ) -> None:
        super().__init__(documents, scores)
        self._best, self._terms = max(scores), terms

    def copy(self) -> "_ListMatcher":
        return copy.copy(self)

    def block_max_weight(self) -> float:
        return self._best

    def term_matchers(self) -> Iterator[Any]:
        for field, text in self._terms:
            yield _TermOf(self, (field, text.encode()))


class _TermOf(matching.WrappingMatcher):
    def __init__(self, child: Any, term: tuple[str, bytes]) -> None:
        super().__init__(child)
        self._term = term

    def term(self) -> tuple[str, bytes]:
        return self._term

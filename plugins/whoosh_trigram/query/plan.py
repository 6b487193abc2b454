"""A query that is bound to one index: its words have been looked up, once.

Scoring, relaxing, highlights and spelling all read the plan, so what matched is what is marked. A
plan prints. With *houses* in two forms in the index, ``old houses -garden`` is::

    ALL(WORDS(old/1 houses/2) NOT(WORDS(garden/1)))
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, TypeVar

from whoosh import query

from trigram_index.base.types import Bools, Int32s
from trigram_index.engine.matches import Matches
from trigram_index.engine.term_sets import TermSet
from whoosh_trigram.analysis.chain import Languages
from whoosh_trigram.query.expansion import Expansion, Word
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.stock import leaf_terms
from whoosh_trigram.query.view import View

Kind = TypeVar("Kind", bound="Plan")


class Operator(Enum):
    ALL = auto()
    ANY = auto()
    BEST = auto()  # any, by the best score
    NOT = auto()  # of its one child
    AND_NOT = auto()
    AND_MAYBE = auto()
    REQUIRE = auto()
    ABOVE = auto()  # any, with each child's documents ranked above those of the next
    PREFER = auto()  # the first child, with those that the second has too ranked above the others
    CONSTANT = auto()
    UNMARKED = auto()  # its one child, which highlights don't show


_SHOWN_CHILDREN = {Operator.NOT: 0, Operator.UNMARKED: 0, Operator.AND_NOT: 1}


@dataclass(slots=True, kw_only=True)
class Plan:
    children: Sequence["Plan"] = ()
    boost: float = 1.0
    source: query.Query = None  # the clause that it was bound from

    def __str__(self) -> str:
        return f"{type(self).__name__.upper()}({' '.join(map(str, self.children))})"

    def parts(self, kind: type[Kind]) -> Iterator[Kind]:
        """Those of one kind, at any depth, that are not excluded."""
        if isinstance(self, kind):
            yield self
        shown = _SHOWN_CHILDREN.get(self.operator) if isinstance(self, Compound) else None
        for child in self.children[:shown]:
            yield from child.parts(kind)


@dataclass(slots=True)
class Compound(Plan):
    operator: Operator
    parameter: float = 0.0  # Whoosh's `scale` for ANY, `tiebreak` for BEST, or the constant

    def __str__(self) -> str:
        return f"{self.operator.name}({' '.join(map(str, self.children))})"


def compound(operator: Operator, *children: Plan) -> Compound:
    return Compound(operator, children=children)


@dataclass(slots=True)
class Leaf(Plan):
    """One plain word. Its child, if it has one, is another way for it to match."""

    word: Word
    fields: Sequence[str]
    needed: Languages  # by the documents in these
    own: Sequence[Expansion]  # by field, as it was typed
    terms: Sequence[Expansion]  # by field, with its translations and synonyms

    def __str__(self) -> str:
        count = sum(len(one.terms.table) + len(one.phrases) for one in self.terms)
        return "|".join([f"{self.word.spelt}/{count}", *map(str, self.children)])

    @property
    def frequency(self) -> int:
        return sum([one.frequency for one in self.terms])


@dataclass(slots=True)
class Words(Plan):
    """Documents that have each leaf that their language needs."""

    children: Sequence[Leaf] = field(kw_only=True)
    fields: Sequence[str]
    weights: Sequence[float]  # by field, or none
    lenient: bool  # It is from a search box, so more than BM25 ranks it.


@dataclass(slots=True)
class Some(Plan):
    """Documents that have any of its children. Each leaf has a position in the query."""

    fields: Sequence[str]
    positions: Sequence[int]


@dataclass(slots=True)
class Positions(Plan):
    """A phrase."""

    slots: Sequence[Slot]
    slop: int
    terms: dict[str, list[TermSet]]  # by field, then by slot
    weights: Sequence[float] = ()

    def __str__(self) -> str:
        return f'"{" ".join(map(str, self.slots))}"' + (f"~{self.slop}" if self.slop > 1 else "")


@dataclass(slots=True)
class Within(Plan):
    """One of the first `left` phrases within a distance of one of the others."""

    children: Sequence[Positions] = field(kw_only=True)
    left: int
    distance: int
    fields: Sequence[str]
    weights: Sequence[float]


@dataclass(slots=True)
class Filter(Plan):
    """A test of a column, which is made only on the documents that other clauses leave."""

    name: str
    holds: Callable[[View, Int32s], Bools]

    def __str__(self) -> str:
        return self.name


@dataclass(slots=True)
class Known(Plan):
    """Matches that binding had to find. Its children are only for marking."""

    matches: Matches


@dataclass(slots=True)
class Opaque(Plan):
    """One of Whoosh's own queries. Its children are only for marking."""

    query: query.Query

    def __str__(self) -> str:
        return f"OPAQUE({self.query})"


def labelled(name: str, labels: Languages) -> Filter:
    shown = f"{name}:{','.join(sorted(labels))}"
    return Filter(shown, lambda view, documents: view.labelled(name, labels, documents))


class Target(NamedTuple):
    """Terms that a hit may show: a set for one word, or one for each word of a phrase."""

    slots: Sequence[TermSet]
    steps: Sequence[int] = (1,)
    slop: int = 1
    typed: str = ""  # the word that it is a translation of, if it is one


def targets(plan: Plan, view: View, name: str) -> Iterator[Target]:
    """All through which a document may match in one field."""
    for part in plan.parts(Plan):
        if isinstance(part, Leaf) and name in part.fields:
            translations = ((one.typed, one.by_field[name]) for one in part.word.equivalents)
            for typed, (terms, phrases) in ("", part.own[part.fields.index(name)]), *translations:
                yield Target([terms], typed=typed)
                yield from (Target(one.slots, [1] * len(one.slots), 1, typed) for one in phrases)
        elif isinstance(part, Positions) and name in part.terms:
            yield Target(part.terms[name], [one.after for one in part.slots], max(part.slop, 1))
        elif isinstance(part, Opaque) and isinstance(q := part.query, query.Term | query.MultiTerm):
            runs = leaf_terms(q, view) if getattr(q, "fieldname", None) == name else ()
            yield from (Target([terms]) for terms in runs)

"""Whoosh's results, hits and groups, over the engine's matches."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property

from whoosh import query, searching, sorting

from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Matches
from whoosh_trigram.query.base import ArrayQuery, Term
from whoosh_trigram.query.stock import has_labels
from whoosh_trigram.query.view import View, view_of
from whoosh_trigram.schema import Labels
from whoosh_trigram.searcher.highlights import Highlighter

_MAP_TYPES = (sorting.OrderedList, sorting.UnorderedList, sorting.Count, sorting.Best)


class Hit(searching.Hit):
    """It reads only the stored values that it is asked for."""

    _fields = None

    def __init__(self, results: searching.Results, docnum: int, pos: int, score: float) -> None:
        self.results, self.docnum, self.score = results, docnum, score
        self.searcher, self.reader = results.searcher, results.searcher.ixreader
        self.pos = self.rank = pos

    def __getitem__(self, fieldname: str) -> object:
        is_read = self._fields is not None
        value = None if is_read else view_of(self.searcher).stored(fieldname, self.docnum)
        return super().__getitem__(fieldname) if value is None else value


class Results(searching.Results):
    """What Whoosh's collectors gave, with the plugin's highlights and key terms."""

    def __iter__(self) -> Iterator[Hit]:
        return (Hit(self, number, rank, score) for rank, (score, number) in enumerate(self.top_n))

    def __getitem__(self, n: int | slice) -> Hit | list[Hit]:
        if not isinstance(n, slice):
            return Hit(self, self.top_n[n][1], n, self.top_n[n][0])
        ranks = range(len(self.top_n))[n]
        return [Hit(self, self.top_n[rank][1], rank, self.top_n[rank][0]) for rank in ranks]

    @classmethod
    def adopted(cls, results: searching.Results) -> searching.Results:
        """What a collector made, as one of these."""
        if type(results) is searching.Results:
            results.__class__, results.highlighter = cls, Highlighter()
        return results

    def query_terms(self, expand: bool = False, fieldname: str | None = None) -> set[Term]:
        """A plain word gives all its forms in the index, as a stem would stand for them."""
        terms = set[Term]()
        for leaf in self.q.leaves():
            if isinstance(leaf, ArrayQuery) and (expand or any(leaf.terms())):
                terms.update(leaf.term_documents(self.searcher))
            else:
                terms.update(leaf.existing_terms(self.searcher.reader(), expand=expand))
        return {term for term in terms if fieldname in (None, term[0])}

    def key_terms(self, fieldname: str, docs: int = 10, *args: object, **kwargs: object) -> object:
        numbers = [number for _, number in self.top_n[:docs]]
        return self.searcher.key_terms(numbers, fieldname, *args, **kwargs)


class Ranked(Results):
    """Matches by score. Its length is always exact."""

    collector = None
    _facetmaps: dict[str, object]
    docset: set[int] | None = None

    def __init__(
        self, searcher: searching.Searcher, q: query.Query, matches: Matches, limit: int | None
    ) -> None:
        documents, scores = matches.best(limit)
        self.searcher, self.q, self._facetmaps = searcher, q, {}
        self.top_n = list(zip(scores.tolist(), documents.tolist(), strict=True))
        self._documents, self._total = matches.documents, len(matches.documents)
        self._char_cache: dict[str, object] = {}

    @cached_property
    def highlighter(self) -> Highlighter:
        return Highlighter()

    def docs(self) -> set[int]:
        if self.docset is None:
            self.docset = set(self._documents.tolist())
        return self.docset


class Groups:
    """In place of Whoosh's `FacetMap`. A document is in each label's group, or in None's."""

    def __init__(self, column: LabelColumn, matches: Matches, kind: type) -> None:
        self._column, self._matches, self._kind = column, matches, kind

    def as_dict(self) -> Mapping[str | None, int | list[int]]:
        if self._kind is sorting.Count:
            return self._column.counts(self._matches.documents)
        if self._kind is sorting.UnorderedList:
            return self._column.groups(self._matches.documents)
        groups = self._column.groups(self._matches.best(None)[0])
        if self._kind is sorting.Best:
            return {name: members[0] for name, members in groups.items()}
        return groups


def split_groups(
    view: View, matches: Matches, by: object, maptype: type | None, options: dict[str, object]
) -> tuple[dict[str, Groups], dict[str, sorting.FacetType]]:
    """The facets on fields of labels, answered, and the others, for Whoosh."""
    labels, answered, others = view.snapshot.labels, {}, {}
    if maptype is sorting.Count and type(by) is list and not options:  # The usual way.
        with suppress(KeyError, TypeError):
            if all(isinstance(view.schema[name], Labels) for name in by):
                return {name: Groups(labels(name), matches, maptype) for name in by}, {}
    reordered = options.get("sortedby") or options.get("reverse")
    kinds = [sorting.Count] if reordered else _MAP_TYPES
    for name, facet in sorting.Facets.from_groupedby(by).items():
        kind = facet.maptype or maptype or sorting.OrderedList
        if not (type(facet) is sorting.FieldFacet and has_labels(view, facet.fieldname)):
            others[name] = facet
        elif kind in kinds and not options.get("collapse"):
            answered[name] = Groups(labels(facet.fieldname), matches, kind)
        else:
            others[name] = sorting.FieldFacet(facet.fieldname, allow_overlap=True, maptype=kind)
    return answered, others

"""Whoosh's results and hits, over the engine's matches."""

from collections.abc import Iterator, Mapping
from functools import cached_property

from whoosh import classify, query, searching

from trigram_index.engine.matches import Matches
from whoosh_trigram.query.base import ArrayQuery, Term
from whoosh_trigram.query.view import view_of
from whoosh_trigram.searcher.highlights import Highlighter


class Hit(searching.Hit):
    """It reads only the stored values that it is asked for."""

    _fields = None

    def __init__(self, results: searching.Results, docnum: int, pos: int, score: float) -> None:
        self.results, self.searcher, self.reader = (
            results,
            results.searcher,
            results.searcher.ixreader,
        )
        self.pos = self.rank = pos
        self.docnum, self.score = docnum, score

    def __getitem__(self, fieldname: str) -> object:
        if self._fields is None:
            value = view_of(self.searcher).stored(fieldname, self.docnum)
            if value is not None:
                return value
        return super().__getitem__(fieldname)


class Results(searching.Results):
    """What Whoosh's collectors gave, with the plugin's highlights and key terms."""

    def __iter__(self) -> Iterator[Hit]:
        return (Hit(self, number, rank, score) for rank, (score, number) in enumerate(self.top_n))

    def __getitem__(self, n: int | slice) -> Hit | list[Hit]:
        if not isinstance(n, slice):
            if n >= len(self.top_n):
                raise IndexError(f"results[{n}]: Results only has {len(self.top_n)} hits")
            return Hit(self, self.top_n[n][1], n, self.top_n[n][0])
        ranks = range(*n.indices(len(self.top_n)))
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

    def key_terms(
        self,
        fieldname: str,
        docs: int = 10,
        numterms: int = 5,
        model: type = classify.Bo1Model,
        normalize: bool = True,
    ) -> list[tuple[str, float]]:
        numbers = [number for _, number in self.top_n[:docs]]
        return list(self.searcher.key_terms(numbers, fieldname, numterms, model, normalize))


class Ranked(Results):
    """Matches by score. Its length is always exact."""

    collector = None
    docset: set[int] | None = None

    def __init__(
        self,
        searcher: searching.Searcher,
        q: query.Query,
        matches: Matches,
        limit: int | None,
        groups: Mapping[str, object],
    ) -> None:
        documents, scores = matches.best(limit)
        self.searcher, self.q, self._facetmaps = searcher, q, groups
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

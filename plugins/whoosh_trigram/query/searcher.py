"""Whoosh's searcher, answering with arrays."""

import time
from typing import Any

import numpy as np
from whoosh import matching, query, searching

from trigram_index.base.types import Array
from whoosh_trigram.query import facets
from whoosh_trigram.query.evaluation import evaluate
from whoosh_trigram.query.highlighting import Highlighter
from whoosh_trigram.query.key_terms import key_terms, stored_texts
from whoosh_trigram.query.queries import AllWords, Answered
from whoosh_trigram.query.spelling import Corrector
from whoosh_trigram.query.view import Matches, contains, view_of
from whoosh_trigram.schema import TaggedText, tagged_fields


class Searcher(searching.Searcher):
    """What ``ix.searcher()`` returns. Counts are exact, and groups overlap for categories."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.corrector = self._corrector

    def search(
        self,
        q: Any,
        limit: int | None = 10,
        filter: Any = None,
        mask: Any = None,
        groupedby: Any = None,
        maptype: Any = None,
        optimize: bool = True,
        **options: Any,
    ) -> Any:
        if limit is not None and limit < 1:
            raise ValueError("limit must be >= 1")
        started, view = time.perf_counter(), view_of(self)
        found = evaluate(q, self)
        if view.live is not None:
            found = found.where(view.live[found.documents])
        unfiltered = len(found.documents)
        if filter is not None:
            found = found.where(contains(self._documents(filter), found.documents))
        if mask is not None:
            found = found.where(~contains(self._documents(mask), found.documents))
        groups, others = facets.split(groupedby, maptype, view, found, options)
        if others or self.weighting.use_final or any(options.values()) or "scored" in options:
            answered = Answered(found)
            # Only the query's own matchers can say which of its terms matched.
            asked = query.AndMaybe(answered, _Unscored(q)) if options.get("terms") else answered
            results = super().search(
                asked, limit=limit, groupedby=others, maptype=maptype, optimize=False, **options
            )
            results.__class__ = _Results
            results.q, results._facetmaps = q, {**results._facetmaps, **groups}
        else:
            results = _Ranked(self, q, found, limit, groups)
        results.filtered_count = unfiltered - len(found.documents)
        results.highlighter, results.runtime = Highlighter(), time.perf_counter() - started
        return results

    def key_terms(self, docnums: Any, fieldname: str, *arguments: Any, **options: Any) -> Any:
        if not isinstance(self.schema[fieldname], TaggedText):
            return super().key_terms(docnums, fieldname, *arguments, **options)
        return key_terms(
            self, fieldname, stored_texts(self, docnums, fieldname), *arguments, **options
        )

    def key_terms_from_text(
        self, fieldname: str, text: str, *arguments: Any, **options: Any
    ) -> Any:
        if not isinstance(self.schema[fieldname], TaggedText):
            return super().key_terms_from_text(fieldname, text, *arguments, **options)
        return key_terms(self, fieldname, [(text, None)], *arguments, **options)

    def suggest(
        self, fieldname: str, text: str, limit: int = 5, maxdist: int = 2, prefix: int = 0
    ) -> list[str]:
        suggestions: list[str] = self.corrector(fieldname).suggest(text, limit, maxdist, prefix)
        return suggestions

    def correct_query(
        self, q: Any, qstring: str, correctors: Any = None, terms: Any = None, **options: Any
    ) -> Any:
        """As Whoosh's, except that a word which finds its other forms is not misspelt."""
        leaves = [leaf for leaf in q.leaves() if isinstance(leaf, AllWords)]
        own = {name: self.corrector(name) for name in tagged_fields(self.schema)}
        own |= {leaf.fields[0]: Corrector(view_of(self), leaf.fields) for leaf in leaves}
        if terms is None:
            reader, tokens = self.reader(), q.all_tokens()
            terms = [
                (t.fieldname, t.text)
                for t in tokens
                if t.fieldname not in own
                and self.schema[t.fieldname].scorable
                and (t.fieldname, t.text) not in reader
            ]
            for leaf in leaves:
                for word in leaf.words:
                    if not len(
                        evaluate(AllWords(leaf.fields, [word], company=True), self).documents
                    ):
                        terms.append((leaf.fields[0], word.folded))
        return super().correct_query(q, qstring, {**own, **(correctors or {})}, terms, **options)

    def _corrector(self, fieldname: str) -> Any:
        if isinstance(self.schema[fieldname], TaggedText):
            return Corrector(view_of(self), [fieldname])
        return self.reader().corrector(fieldname)

    def _documents(self, chosen: Any) -> Array:
        if isinstance(chosen, query.Query):
            return evaluate(chosen, self).documents
        return np.sort(np.fromiter(self._filter_to_comb(chosen), np.int32))


class _Unscored(query.Query):
    def __init__(self, child: Any) -> None:
        self._child = child

    def matcher(self, searcher: Any, context: Any = None) -> Any:
        return _Silent(self._child.matcher(searcher, context))


class _Silent(matching.WrappingMatcher):
    def score(self) -> float:
        return 0.0


class _Results(searching.Results):
    def key_terms(self, fieldname: str, docs: int = 10, *arguments: Any, **options: Any) -> Any:
        numbers = [number for _, number in self.top_n[:docs]]
        return self.searcher.key_terms(numbers, fieldname, *arguments, **options)


class _Ranked(_Results):
    def __init__(
        self, searcher: Searcher, q: Any, found: Matches, limit: int | None, groups: Any
    ) -> None:
        best = found
        if limit is not None and limit < len(found.scores):
            best = found.where(found.scores >= np.partition(found.scores, -limit)[-limit])
        best = best.where((-best.scores).argsort(kind="stable")[:limit])
        top = list(zip(best.scores.tolist(), best.documents.tolist(), strict=True))
        super().__init__(searcher, q, top, facetmaps=groups, highlighter=Highlighter())
        self._found, self._total = found.documents, len(found.documents)

    def docs(self) -> set[int]:
        documents: set[int] | None = vars(self)["docset"]
        if documents is None:
            documents = self.docset = set(self._found.tolist())
        return documents

"""The engine that a connection names, and the query that a `SearchQuerySet` fills in."""

from haystack.backends import SPELLING_SUGGESTION_HAS_NOT_RUN, BaseEngine
from haystack.backends.whoosh_backend import WhooshSearchQuery

from haystack_trigram.backend import TrigramSearchBackend
from haystack_trigram.queries import QueryString


class TrigramSearchQuery(WhooshSearchQuery):
    def build_query(self) -> QueryString:
        text = QueryString(super().build_query())
        text.filters, text.boosts = self.query_filter, self.boost
        return text

    def run_mlt(self, **options: object) -> None:
        """Haystack's own leaves out the slice and the narrowing, and so builds every result."""
        window = {"start_offset": self.start_offset, "end_offset": self.end_offset}
        super().run_mlt(**{**window, "narrow_queries": self.narrow_queries, **options})

    def get_facet_counts(self) -> object:
        if self._facet_counts is None:
            self._run_without_results()
        return super().get_facet_counts()

    def get_spelling_suggestion(self, preferred_query: str | None = None) -> object:
        if self._spelling_suggestion is SPELLING_SUGGESTION_HAS_NOT_RUN:
            self._run_without_results(preferred_query)
        return super().get_spelling_suggestion(preferred_query)

    def _run_without_results(self, spelling_query: str | None = None) -> None:
        """Haystack would build a result for every hit, only to read the facets or the spelling."""
        self.run(spelling_query, start_offset=0, end_offset=1)
        self._results = None


class TrigramEngine(BaseEngine):
    backend = TrigramSearchBackend
    query = TrigramSearchQuery

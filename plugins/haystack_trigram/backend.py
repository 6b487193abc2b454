"""The engine that a connection names: its backend, and the query of a `SearchQuerySet`."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import haystack
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model
from haystack.backends import SPELLING_SUGGESTION_HAS_NOT_RUN, BaseEngine, log_query, whoosh_backend
from haystack.backends.whoosh_backend import WhooshSearchQuery
from haystack.constants import DJANGO_CT, DJANGO_ID, ID
from haystack.exceptions import SkipDocument
from haystack.fields import SearchField
from haystack.indexes import SearchIndex
from haystack.models import SearchResult
from haystack.utils import get_identifier, get_model_ct
from haystack.utils.loading import UnifiedIndex
from whoosh import fields, query

from haystack_trigram.columns import facet_counts, ordered
from haystack_trigram.documents import Options, document_of, tagged_schema
from haystack_trigram.queries import QueryString, Translator
from haystack_trigram.store import Store
from trigram_index.base.errors import QueryError
from trigram_index.engine.matches import NOTHING, Join, Matches
from whoosh_trigram.index.opening import TaggedIndex
from whoosh_trigram.query.base import bind, evaluate
from whoosh_trigram.query.run import narrowed
from whoosh_trigram.query.spelling import likely_spellings, respelt
from whoosh_trigram.query.view import view_of
from whoosh_trigram.query.words import AllWords
from whoosh_trigram.schema import TaggedText
from whoosh_trigram.searcher.results import Hit, Ranked
from whoosh_trigram.searcher.searcher import Searcher
from whoosh_trigram.settings import synonyms_of

Scope = list[query.Query | None]  # what a hit must also match, without being scored for it
Response = dict[str, object]

_KEY_TERMS = 25


class TrigramSearchBackend(whoosh_backend.WhooshSearchBackend):
    """It keeps the Whoosh backend's settings, and its types for fields that aren't text."""

    def __init__(self, connection_alias: str, **connection_options: Any) -> None:
        super().__init__(connection_alias, **connection_options)
        self._settings = connection_options

    def setup(self) -> None:
        search_fields = self._site.all_searchfields()
        self.content_field_name, self.schema = self.build_schema(search_fields)
        self._tags = {f"{tag}_field": self._tag_field(tag) for tag in ("language", "category")}
        path = self.path if self.use_file_storage else None
        self._store = Store(self.connection_alias, path, self._settings, self.schema, self._tags)
        self.setup_complete = True

    def build_schema(self, fields: Mapping[str, SearchField]) -> tuple[str, fields.Schema]:
        content, stock = super().build_schema(fields)
        return content, tagged_schema(stock, fields, self._settings)

    @property
    def store(self) -> Store:
        if not self.setup_complete:
            self.setup()
        return self._store

    @property
    def index(self) -> TaggedIndex:
        """For `whoosh_trigram`'s own calls, such as `reclassify`."""
        return self.store.index

    def update(self, index: SearchIndex, iterable: Iterable[Model], commit: bool = True) -> None:
        store, prepared = self.store, []
        kinds = dict(self.schema.items())
        for instance in iterable:  # Before the lock is taken, since templates can be slow.
            try:
                prepared.append(dict(index.full_prepare(instance)))
            except SkipDocument:
                self.log.debug("Skipped %s", get_identifier(instance))
        if prepared:
            with store.writer() as writer:
                for document in prepared:
                    with self._failures(f"Could not index {document.get(ID)}"):
                        writer.update_document(**document_of(document, kinds, self._from_python))

    def remove(self, obj_or_string: Model | str, commit: bool = True) -> None:
        self._delete(query.Term(ID, get_identifier(obj_or_string)))

    def clear(self, models: Iterable[type[Model]] | None = None, commit: bool = True) -> None:
        if models is None:
            self.delete_index()
        else:
            self._delete(_of_models(map(get_model_ct, models)))

    def delete_index(self) -> None:
        self.setup()
        self.store.replace()

    def optimize(self) -> None:
        with self.store.deleter() as writer:
            writer.optimize = True

    @log_query  # type: ignore[untyped-decorator]
    def search(self, query_string: str, **options: Any) -> Response:
        if len(query_string) <= 1 and query_string.isascii() and query_string != "*":
            return {"results": [], "hits": 0}
        if options.get("query_facets"):
            warnings.warn("haystack_trigram has no query facets", stacklevel=2)
        searcher = self.store.searcher()
        view, translator = view_of(searcher), self._translator(searcher)
        q, matches, suggestion = query.NullQuery, NOTHING, None
        with self._refusals():
            q, scope = translator.translate(query_string), self._scope(translator, options)
            matches = _within(evaluate(q, searcher), scope, searcher)
            # A word that only its translations or synonyms found is not misspelt.
            expanded = translator.cross_language or synonyms_of(view.schema) is not None
            if self.include_spelling and not (expanded and len(matches.documents)):
                scope.append(translator.conditions(query_string))
                typed = options.get("spelling_query") or translator.typed(query_string)
                suggestion = self._suggestion(searcher, typed, scope)
        counts = facet_counts(view, matches.documents, options)
        page = self._page(searcher, matches, q if options.get("highlight") else None, options)
        return {**page, "facets": counts, "spelling_suggestion": suggestion}

    def more_like_this(
        self, model_instance: Model, additional_query_string: str | None = None, **options: Any
    ) -> Response:
        searcher, content = self.store.searcher(), self.content_field_name
        translator, matches = self._translator(searcher), NOTHING
        itself = evaluate(query.Term(ID, get_identifier(model_instance)), searcher)
        if len(itself.documents):
            terms = searcher.key_terms(itself.documents.tolist(), content, _KEY_TERMS)
            with self._refusals():
                scope = self._scope(translator, options)
                scope.append(translator.translate(additional_query_string or "*"))
                words = ((translator.search_box(word, content), weight) for word, weight in terms)
                alike = Matches.union(evaluate(q, searcher).boosted(weight) for q, weight in words)
                matches = _within(alike.join(itself, Join.NOT), scope, searcher)
        page = self._page(searcher, matches, None, options)
        return {**page, "facets": {}, "spelling_suggestion": None}

    def create_spelling_suggestion(self, query_string: str) -> str | None:
        with self._refusals():
            return self._suggestion(self.store.searcher(), query_string, [])

    @property
    def _site(self) -> UnifiedIndex:
        return haystack.connections[self.connection_alias].get_unified_index()

    def _tag_field(self, tag: str) -> str:
        """A field of the site's own keeps its name, and the tag takes another."""
        setting = f"{tag.upper()}_FIELD"
        taken = {*self.schema.names(), *self._site.all_searchfields()}
        is_own = tag in taken or self._site.get_index_fieldname(tag) != tag
        name: str = self._settings.get(setting, f"detected_{tag}" if is_own else tag)
        if name in taken:
            raise ImproperlyConfigured(
                f"a search index has its own field {name!r}: give the connection "
                f"{self.connection_alias!r} another {setting}"
            )
        return name

    def _delete(self, q: query.Query) -> None:
        with self._failures(f"Could not remove {q}"), self.store.deleter() as writer:
            writer.delete_by_query(q)

    @contextmanager
    def _failures(self, message: str) -> Iterator[None]:
        """An exception is logged, unless the site sets SILENTLY_FAIL off."""
        try:
            yield
        except Exception:
            if not self.silently_fail:
                raise
            self.log.exception(message)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        """A query past a limit finds nothing: what a visitor types must not break the page."""
        try:
            yield
        except QueryError as error:
            self.log.warning("Refused a query: %s", error)

    def _translator(self, searcher: Searcher) -> Translator:
        def clean(text: str) -> str:
            return str(whoosh_backend.WhooshSearchQuery(self.connection_alias).clean(text))

        content, index_name = self.content_field_name, self._site.get_index_fieldname
        across = bool(self._settings.get("CROSS_LANGUAGE"))
        return Translator(view_of(searcher), content, index_name, clean, across)

    def _scope(self, translator: Translator, options: Options) -> Scope:
        scope = [translator.narrowing(str(text)) for text in options.get("narrow_queries") or ()]
        if (registered := options.get("limit_to_registered_models")) is None:
            registered = getattr(settings, "HAYSTACK_LIMIT_TO_REGISTERED_MODELS", True)
        if models := options.get("models"):
            scope.append(_of_models(map(get_model_ct, models)))
        elif registered:
            scope.append(_of_models(self.build_models_list()))
        return scope

    def _suggestion(self, searcher: Searcher, text: str, scope: Scope) -> str | None:
        """The text with its unknown words corrected, from documents that the search could show."""
        content = self.content_field_name
        if not isinstance(searcher.schema[content], TaggedText):
            return None
        leaves = self._translator(searcher).search_box(text, content).leaves()
        words = [word for leaf in leaves if isinstance(leaf, AllWords) for word in leaf.words]
        if not words:
            return None
        within = _within(view_of(searcher).everything(), scope, searcher).documents
        spellings = likely_spellings(view_of(searcher), [content], words, within, exact=True)
        return respelt(text, spellings) if spellings else None

    def _page(
        self, searcher: Searcher, matches: Matches, highlighted: query.Query, options: Options
    ) -> Response:
        view, content, end = view_of(searcher), self.content_field_name, options.get("end_offset")
        limit = None if end is None else max(end, 1)
        first = ordered(view, matches, options.get("sort_by") or (), limit)
        numbers, scores = (one[options.get("start_offset") :].tolist() for one in first)
        result_class = options.get("result_class") or SearchResult
        indexes = {get_model_ct(model): index for model, index in self._site.get_indexes().items()}
        readers = {label: self._readers(index) for label, index in indexes.items()}
        marking = Ranked(searcher, highlighted, NOTHING, None)
        marking.formatter = whoosh_backend.WhooshHtmlFormatter("em")
        results, hits = [], len(matches.documents)
        for number, score in zip(numbers, scores, strict=True):
            if (label := str(view.stored(DJANGO_CT, number))) not in readers:
                hits -= 1
                continue
            values = {
                name: value if convert is None else convert(value)
                for name, convert in readers[label].items()
                if (value := view.stored(name, number)) is not None
            }
            if highlighted is not None:
                hit, text = Hit(marking, number, 0, score), values.get(content, "")
                values["highlighted"] = {content: [hit.highlights(content, text)]}
            key = view.stored(DJANGO_ID, number)
            results.append(result_class(*label.split("."), key, score, **values))
        return {"results": results, "hits": hits}

    def _readers(self, index: SearchIndex) -> dict[str, Callable[[object], object] | None]:
        """The fields that a model's results have, each with what converts its stored value."""
        # As in Haystack's Whoosh backend, a text comes back even if it isn't to be stored.
        shown = (one for one in index.fields.values() if one.stored or one.field_type == "string")
        own = {field.index_fieldname: field.convert for field in shown}
        return {**dict.fromkeys([ID, *self._tags.values()]), **own}


def _of_models(labels: Iterable[str]) -> query.Query:
    return query.Or([query.Term(DJANGO_CT, label) for label in labels])


def _within(matches: Matches, scope: Scope, searcher: Searcher) -> Matches:
    for q in scope:
        if q is not None:
            matches = narrowed(matches, bind(q, view_of(searcher)), searcher)
    return matches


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

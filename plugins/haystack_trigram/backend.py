"""Haystack's backend interface, on a tagged index."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import haystack
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db.models import Model
from haystack.backends import log_query
from haystack.backends.whoosh_backend import (
    WhooshHtmlFormatter,
    WhooshSearchBackend,
    WhooshSearchQuery,
)
from haystack.constants import DJANGO_CT, DJANGO_ID, ID
from haystack.exceptions import SkipDocument
from haystack.fields import SearchField
from haystack.indexes import SearchIndex
from haystack.models import SearchResult
from haystack.utils import get_identifier, get_model_ct
from whoosh import fields, query

from haystack_trigram.columns import date_facet, field_facet, ordered
from haystack_trigram.documents import document_of, tagged_schema
from haystack_trigram.queries import Translator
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
from whoosh_trigram.settings.recipe import synonyms_of

Models = Iterable[type[Model]] | None
Facets = Mapping[str, Mapping[str, object]]
Response = dict[str, object]

_KEY_TERMS = 25


class TrigramSearchBackend(WhooshSearchBackend):
    """It keeps the Whoosh backend's settings, and its types for fields that aren't text."""

    def __init__(self, connection_alias: str, **connection_options: Any) -> None:
        super().__init__(connection_alias, **connection_options)
        self._settings = connection_options
        self._cross_language = bool(connection_options.get("CROSS_LANGUAGE"))

    def setup(self) -> None:
        search_fields = self._site.all_searchfields()
        self.content_field_name, self.schema = self.build_schema(search_fields)
        self._tag_fields = {
            f"{tag}_field": self._tag_field(tag) for tag in ("language", "category")
        }
        path = self.path if self.use_file_storage else None
        self._store = Store(
            self.connection_alias, path, self._settings, self.schema, self._tag_fields
        )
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
                    try:
                        writer.update_document(**document_of(document, kinds, self._from_python))
                    except Exception:
                        self._failed(f"Could not index {document.get(ID)}")

    def remove(self, obj_or_string: Model | str, commit: bool = True) -> None:
        self._delete(query.Term(ID, get_identifier(obj_or_string)))

    def clear(self, models: Models = None, commit: bool = True) -> None:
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
    def search(
        self,
        query_string: str,
        sort_by: Sequence[str] | None = None,
        highlight: bool = False,
        facets: Facets | Sequence[str] | None = None,
        date_facets: Facets | None = None,
        query_facets: object = None,
        spelling_query: str | None = None,
        **options: Any,
    ) -> Response:
        if len(query_string) <= 1 and query_string.isascii() and query_string != "*":
            return {"results": [], "hits": 0}
        if query_facets:
            warnings.warn("haystack_trigram has no query facets", stacklevel=2)
        searcher = self.store.searcher()
        view, translator = view_of(searcher), self._translator(searcher)
        q, matches, suggestion = query.NullQuery, NOTHING, None
        with self._refusals():
            q, scope = translator.translate(query_string), self._scope(translator, **options)
            matches = _within(evaluate(q, searcher), scope, searcher)
            # A word that only its translations or synonyms found is not misspelt.
            expanded = self._cross_language or synonyms_of(view.schema) is not None
            if self.include_spelling and not (expanded and len(matches.documents)):
                scope.append(translator.conditions(query_string))
                typed = spelling_query or translator.typed(query_string)
                suggestion = self._suggestion(searcher, typed, scope)
        counts: dict[str, object] = {}
        if facets or date_facets:
            wanted = facets if isinstance(facets, Mapping) else {name: {} for name in facets or ()}
            found, dates = matches.documents, date_facets or {}
            counts = {
                "fields": {name: field_facet(view, found, name, wanted[name]) for name in wanted},
                "dates": {name: date_facet(view, found, name, dates[name]) for name in dates},
                "queries": {},
            }
        page = self._page(searcher, matches, sort_by or (), q if highlight else None, **options)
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
                scope = self._scope(translator, **options)
                scope.append(translator.translate(additional_query_string or "*"))
                alike = Matches.union(
                    evaluate(translator.search_box(word, content), searcher).boosted(weight)
                    for word, weight in terms
                )
                matches = _within(alike.join(itself, Join.NOT), scope, searcher)
        page = self._page(searcher, matches, (), None, **options)
        return {**page, "facets": {}, "spelling_suggestion": None}

    def create_spelling_suggestion(self, query_string: str) -> str | None:
        with self._refusals():
            return self._suggestion(self.store.searcher(), query_string, [])

    @property
    def _site(self) -> Any:
        """Haystack's `UnifiedIndex`: all the site's search indexes."""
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
        try:
            with self.store.deleter() as writer:
                writer.delete_by_query(q)
        except Exception:
            self._failed(f"Could not remove {q}")

    def _failed(self, message: str) -> None:
        """Log the exception being handled or, if the site sets SILENTLY_FAIL off, raise it."""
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
            return str(WhooshSearchQuery(self.connection_alias).clean(text))

        content, index_name = self.content_field_name, self._site.get_index_fieldname
        return Translator(view_of(searcher), content, index_name, clean, self._cross_language)

    def _scope(
        self,
        translator: Translator,
        narrow_queries: Iterable[str] | None = None,
        models: Models = None,
        limit_to_registered_models: bool | None = None,
        **others: object,
    ) -> list[query.Query | None]:
        """What a hit must also match, without being scored for it."""
        scope = [translator.narrowing(str(text)) for text in narrow_queries or ()]
        if limit_to_registered_models is None:
            limit_to_registered_models = getattr(
                settings, "HAYSTACK_LIMIT_TO_REGISTERED_MODELS", True
            )
        if models:
            scope.append(_of_models(map(get_model_ct, models)))
        elif limit_to_registered_models:
            scope.append(_of_models(self.build_models_list()))
        return scope

    def _suggestion(
        self, searcher: Searcher, text: str, scope: list[query.Query | None]
    ) -> str | None:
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
        self,
        searcher: Searcher,
        matches: Matches,
        sort_by: Sequence[str],
        highlighted: query.Query | None,
        start_offset: int | None = 0,
        end_offset: int | None = None,
        result_class: type | None = None,
        **others: object,
    ) -> Response:
        view, content = view_of(searcher), self.content_field_name
        limit = None if end_offset is None else max(end_offset, 1)
        indexes = {get_model_ct(model): index for model, index in self._site.get_indexes().items()}
        readers = {label: self._readers(index) for label, index in indexes.items()}
        marking = Ranked(searcher, highlighted, NOTHING, None, {})
        marking.formatter = WhooshHtmlFormatter("em")
        results, hits = [], len(matches.documents)
        for number, score in ordered(view, matches, sort_by, limit)[start_offset:]:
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
            results.append((result_class or SearchResult)(*label.split("."), key, score, **values))
        return {"results": results, "hits": hits}

    def _readers(self, index: SearchIndex) -> dict[str, Any]:
        """The fields that a model's results have, each with what converts its stored value."""
        own = {
            field.index_fieldname: field.convert
            for field in index.fields.values()
            if field.stored or field.field_type == "string"  # As in Haystack's Whoosh backend.
        }
        return {**dict.fromkeys([ID, *self._tag_fields.values()]), **own}


def _of_models(labels: Iterable[str]) -> query.Query:
    terms = [query.Term(DJANGO_CT, label) for label in labels]
    return query.Or(terms) if terms else query.NullQuery


def _within(matches: Matches, scope: list[query.Query | None], searcher: Searcher) -> Matches:
    for q in scope:
        if q is not None:
            matches = narrowed(matches, bind(q, view_of(searcher)), searcher)
    return matches

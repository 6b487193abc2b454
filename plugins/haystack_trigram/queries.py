"""A `SearchQuerySet`'s filters as a query.

Each filter is translated on its own, and not through Haystack's one query string. So no text that
a visitor types can change another filter, and an ``__in`` list may be of any length.
"""

import re
from collections.abc import Callable, Container, Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

from haystack.backends import SearchNode
from haystack.constants import FUZZY_WHOOSH_MAX_EDITS, FUZZY_WHOOSH_MIN_PREFIX
from haystack.inputs import AutoQuery, BaseInput, Exact, Not
from whoosh import fields, query

from haystack_trigram.columns import between
from haystack_trigram.documents import naive
from trigram_index.base.errors import TrigramError
from whoosh_trigram.parser.parser import QueryParser
from whoosh_trigram.parser.syntax import Node, straightened, without_wildcards
from whoosh_trigram.query.base import Answered, Phrase
from whoosh_trigram.query.conditions import Ends
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.view import View
from whoosh_trigram.query.words import AllWords
from whoosh_trigram.schema import Labels, TaggedText

# Haystack promises that a search box can't name a field or use wildcards.
_FOR_VISITORS = frozenset(["operator", "minus", "phrase", "quoted", "open", "close", "address"])
_SELECTED_FACET = re.compile(r'(\w+):"(.*)"', re.DOTALL)
# Haystack's `clean` puts single quotes around a word that has punctuation.
_CLEANED_WORD = re.compile(r"(?<!\S)'(\S*[^\w\s']\S*)'(?!\S)")
_PATTERNS = {"startswith": "{}*", "endswith": "*{}", "contains": "*{}*"}
_BOUNDS = "gt", "gte", "lt", "lte", "range"
# Stands for words that are too short for any n-gram. It finds nothing alone, and beside other
# filters it is left out, so that suggestions don't vanish at the first letter of a new word.
_TOO_SHORT = query.Or([])


class QueryString(str):
    """Haystack's query string, which logs show, with the filters that it was made from."""

    filters: SearchNode
    boosts: Mapping[str, float]


class Translator(NamedTuple):
    """For one commit's schema. `index_name` gives the index's name for a field of the site's.

    The plain words that the content must have get the index's synonyms and, with `cross_language`,
    their translations. So do the exclusions in its search box, but nothing under a negation.
    """

    view: View
    content: str
    index_name: Callable[[str], str]
    clean: Callable[[str], str]
    cross_language: bool

    def translate(self, text: str) -> query.Query:
        if not isinstance(text, QueryString):
            return self._syntax(text, self.content)
        q = self._node(text.filters, with_content=True, expand=True)
        q = query.Every() if q is None else q
        for word, boost in text.boosts.items():
            q = query.AndMaybe(q, self._filter(self.content, "content", word).with_boost(boost))
        return q

    def conditions(self, text: str) -> query.Query | None:
        """The filters on other fields than the content."""
        return self._node(text.filters, False, False) if isinstance(text, QueryString) else None

    def typed(self, text: str) -> str:
        """What was searched for in the content."""
        if not isinstance(text, QueryString):
            return text
        return " ".join(self._content_texts(text.filters))

    def narrowing(self, text: str) -> query.Query:
        """A selected facet finds exactly the documents that were counted under it."""
        if (selected := _SELECTED_FACET.fullmatch(text)) and selected[1] in self.view.schema:
            field, value = selected.groups()
            if isinstance(self.view.schema[field], Labels):
                column = self.view.snapshot.labels(field)
                if column.number_of(value) >= 0:
                    return query.Term(field, value)
                if names := [name for name in column.names if self.clean(name) == value]:
                    return query.Or([query.Term(field, name) for name in names])
            if '"' not in value:
                return self._filter(field, "exact", _CLEANED_WORD.sub(r"\1", value))
        return self._syntax(text, self.content)

    def search_box(self, text: str, field: str, expand: bool = False) -> query.Query:
        return self._parse(self._parser(field, True, expand), text, _FOR_VISITORS)

    def _content_texts(self, node: SearchNode) -> Iterator[str]:
        for child in () if node.negated else node.children:
            if isinstance(child, SearchNode):
                yield from self._content_texts(child)
            elif self._field(node.split_expression(child[0])[0]) == self.content:
                yield str(child[1])

    def _field(self, name: str) -> str:
        return self.content if name == "content" else self.index_name(name)

    def _node(self, node: SearchNode, with_content: bool, expand: bool) -> query.Query | None:
        """None if it sets no condition. With `expand`, words get synonyms and translations."""
        parts, expand = [], expand and not node.negated
        for child in node.children:
            if isinstance(child, SearchNode):
                parts.append(self._node(child, with_content, expand))
                continue
            (name, lookup), value = node.split_expression(child[0]), child[1]
            field = self._field(name)
            is_blank = not str(value).strip() if isinstance(value, AutoQuery) else value == ""
            if field != self.content or (with_content and not is_blank):
                parts.append(self._filter(field, lookup, value, expand and field == self.content))
        if not (given := [part for part in parts if part is not None]):
            return None
        given = [part for part in given if part is not _TOO_SHORT] or given
        group = query.Or if node.connector == SearchNode.OR else query.And
        q = given[0] if len(given) == 1 else group(given)
        return query.Not(q) if node.negated else q

    def _filter(self, field: str, lookup: str, value: Any, expand: bool = False) -> query.Query:
        if field not in self.view.schema:
            return query.NullQuery
        if isinstance(value, AutoQuery):
            return self.search_box(str(value), field, expand)
        if isinstance(value, Not):
            return query.Not(self._filter(field, lookup, value.query_string))
        if isinstance(value, BaseInput):
            if not value.post_process:
                return self._syntax(str(value), field)
            lookup, value = "exact" if isinstance(value, Exact) else lookup, value.query_string
        if lookup == "in":
            return query.Or([self._filter(field, "exact", one) for one in value])
        if lookup in _BOUNDS:
            return self._range(field, lookup, value)
        if isinstance(value, list | tuple | set):
            return query.And([self._filter(field, lookup, one, expand) for one in value])
        if isinstance(self.view.schema[field], TaggedText | fields.TEXT):
            return self._words(field, lookup, straightened(str(value)), expand)
        return self._value(field, lookup, value)

    def _words(self, field: str, lookup: str, text: str, expand: bool) -> query.Query:
        if lookup == "exact":
            leaves = [Node("phrase", text, value=1)]
        elif lookup == "fuzzy":
            edits, fixed = FUZZY_WHOOSH_MAX_EDITS, FUZZY_WHOOSH_MIN_PREFIX
            leaves = [Node("fuzzy", w, value=(edits, min(fixed, len(w)))) for w in text.split()]
        elif lookup in _PATTERNS:
            wild = _PATTERNS[lookup].format
            pairs = ((wild(word), wild(without_wildcards(word))) for word in text.split())
            leaves = [Node("pattern", typed, value=plain) for typed, plain in pairs]
        else:
            return self._parse(self._parser(field, field == self.content, expand), text, ())
        return self._parser(field, lenient=False).build(leaves)

    def _value(self, field: str, lookup: str, value: object) -> query.Query:
        """On a field that isn't text."""
        kind, text = self.view.schema[field], _term_text(value)
        if isinstance(kind, fields.NGRAM | fields.NGRAMWORDS):
            words = _CLEANED_WORD.sub(r"\1", text).split()
            grams = (self._term(field, word) or query.NullQuery for word in words)
            usable = [q for q in grams if q is not query.NullQuery]
            return query.And(usable) if usable else _TOO_SHORT
        if lookup == "fuzzy" and not kind.self_parsing():
            return query.FuzzyTerm(field, text, maxdist=FUZZY_WHOOSH_MAX_EDITS)
        if lookup in _PATTERNS and not kind.self_parsing():
            literal = re.sub(r"[*?\[]", r"[\g<0>]", text)
            return query.Wildcard(field, _PATTERNS[lookup].format(literal))
        return self._term(field, text) or query.NullQuery

    def _term(self, field: str, text: str) -> query.Query:
        return self._parser(field, lenient=True).term_query(field, text, query.Term)

    def _range(self, field: str, lookup: str, value: Any) -> query.Query:
        kind = self.view.schema[field]
        bounds = value if lookup == "range" else (value, None) if "g" in lookup else (None, value)
        excluded = lookup == "gt", lookup == "lt"
        if isinstance(kind, fields.DATETIME) and not any(isinstance(one, str) for one in bounds):
            return query.DateRange(field, *(one and naive(one) for one in bounds), *excluded)
        texts = [None if one is None else _term_text(one) for one in bounds]
        if isinstance(kind, fields.NUMERIC):
            return kind.parse_range(field, *texts, *excluded)
        if isinstance(kind, TaggedText | fields.STORED):
            return Answered(between(self.view, field, Ends(texts[0], texts[1], *excluded)))
        return query.TermRange(field, *texts, *excluded)

    def _syntax(self, text: str, field: str) -> query.Query:
        """Strictly if it parses, so that `status:published` doesn't also find *unpublished*."""
        try:
            return self._parse(self._parser(field, lenient=False), text, None)
        except TrigramError:
            return self._parse(self._parser(field, lenient=True), text, None)

    def _parse(self, parser: QueryParser, text: str, kinds: Container[str] | None) -> query.Query:
        return self._with_stop_words(parser.read(text, kinds=kinds).query)

    def _with_stop_words(self, q: query.Query) -> query.Query:
        """Outside the content, one word is often a code: `country:es` must find Spanish text."""
        if not isinstance(q, AllWords):
            return q.apply(self._with_stop_words)
        if len(q.words) != 1 or self.content in q.fields:
            return q
        return query.DisjunctionMax([q, Phrase(q.fields, [Slot(q.words[0].folded)])])

    def _parser(self, field: str, lenient: bool, expand: bool = False) -> QueryParser:
        across = expand and self.cross_language
        return self.view.cached(_new_parser, field, lenient, across, expand)


def _new_parser(view: View, field: str, lenient: bool, across: bool, expand: bool) -> QueryParser:
    return QueryParser(field, view.schema, lenient=lenient, cross_language=across, synonyms=expand)


def _term_text(value: object) -> str:
    if isinstance(value, date):
        moment = naive(value)
        return f"{moment.year:04}{moment:%m%d%H%M%S}"
    return str(value).lower() if isinstance(value, bool) else str(value)

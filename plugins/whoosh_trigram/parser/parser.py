"""The query parser for a tagged index."""

import copy
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from whoosh import fields, index, qparser, query
from whoosh.query.compound import BinaryQuery

from trigram_index.base.errors import LimitError, TrigramError
from trigram_index.base.errors import QueryError as QueryError
from trigram_index.base.language_codes import language_codes
from trigram_index.text.alphabet import is_unspaced
from whoosh_trigram.metadata import DATE, PREFIX
from whoosh_trigram.parser.escaping import SingleQuotePlugin, unescaped
from whoosh_trigram.parser.syntax import (
    LONGEST_QUERY,
    FieldsPlugin,
    FuzzyPlugin,
    MinusPlugin,
    NearPlugin,
    PhrasePlugin,
    RangePlugin,
    checked,
    straightened,
)
from whoosh_trigram.parser.tokens import TokenReader
from whoosh_trigram.parser.typed import as_plain_text, as_syntax, with_groups_whole
from whoosh_trigram.query.base import ArrayQuery
from whoosh_trigram.query.conditions import Between, condition, condition_fields
from whoosh_trigram.query.expansion import Word
from whoosh_trigram.query.words import AllWords
from whoosh_trigram.schema import Labels, TaggedText, tag_fields

MOST_EDITS = 3
_PLAIN_WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\s\u055e\u061f\u1367\u2000-\u303f\ud800-\uffff]+")
_PLAIN_WORDS = f"{_PLAIN_WORD.pattern}(?: {_PLAIN_WORD.pattern})*"
_PLAIN = re.compile(f'{_PLAIN_WORDS}|"{_PLAIN_WORDS}"')
_TYPED_MEANING = re.compile(r"(?<!\S)(?:or|and|[^\Wa-z]{1,5})(?!\S)")
_DIGITS_APART = re.compile(r"\d.* .*\d")
_PLAIN_CAPITAL = re.compile(r"^\W*[^\W\d](?= [^\W\d])|(?<= )I(?= [^\W\dA-Z])")
_NOT_GIVEN = object()
# Unlike Whoosh's NullQuery, it is not dropped from an And.
_NO_MATCH = query.ConstantScoreQuery(query.NullQuery)
_OPERATORS = {"AND", "OR", "NOT", "ANDNOT", "ANDMAYBE", "REQUIRE"}


class QueryParser(qparser.QueryParser):
    """Whoosh's syntax, with fuzzy terms and NEAR, over one default field or several.

    `ix` is the index or its schema, which may also be given as `schema`. With neither, no field is
    known to be tagged, and it parses as Whoosh does. With `languages`, plain words are only
    searched in those.

    A query that can't be parsed raises `QueryError`, unless the parser is `lenient`. That one reads
    a search box's text: a minus excludes, stray syntax is text, and only limits refuse. It also
    finds the parts of compounds, so programs that delete by query should not use it.
    """

    fieldname: str

    def __init__(
        self,
        fieldname: str | Sequence[str] | None,
        ix: index.Index | fields.Schema | None = _NOT_GIVEN,
        languages: Iterable[str] | None = None,
        fieldboosts: Mapping[str, float] | None = None,
        *,
        schema: fields.Schema | None = _NOT_GIVEN,
        lenient: bool = False,
        plugins: Sequence[qparser.Plugin] | None = None,
        termclass: type = query.Term,
        phraseclass: type = query.Phrase,
        group: Callable[..., object] = qparser.AndGroup,
    ) -> None:
        if (ix is _NOT_GIVEN) == (schema is _NOT_GIVEN):
            raise TypeError("give the parser either an index or a schema")
        schema = getattr(ix, "schema", ix) if schema is _NOT_GIVEN else schema
        self._lenient, self._heeds_capitals = lenient, False
        self._boosts = dict(fieldboosts or {})
        self._languages = None if languages is None else language_codes(languages)
        names = [fieldname] if isinstance(fieldname, str) else list(fieldname or ())
        # No name has a space.
        super().__init__(" ".join(names) or None, schema, plugins, termclass, phraseclass, group)
        if schema is None and len(names) > 1:
            self.add_plugin(qparser.MultifieldPlugin(names, fieldboosts))
        self._first_field = self.fieldname
        self._first_plugins = list(self.plugins) if plugins is None else None

    @cached_property
    def _defaults(self) -> tuple[list[str], list[str]]:
        return self._split(self._first_field)

    @cached_property
    def _conditions(self) -> dict[str, str]:
        return condition_fields(self.schema)

    @property
    def field_names(self) -> Container[str]:
        """The names that may stand before a colon."""
        return _Either(self.schema, self._conditions)

    def add_plugin(self, pin: qparser.Plugin) -> None:
        multifield = type(pin) is qparser.MultifieldPlugin and pin.group is qparser.OrGroup
        if multifield and self.schema is not None:
            # The plugin would put each word under an OR, where a stop word matches nothing.
            self.fieldname = self._first_field = " ".join(pin.fieldnames)
            self._boosts = dict(pin.boosts)
            self.__dict__.pop("_defaults", None)
        else:
            super().add_plugin(pin)

    def default_set(self) -> list[qparser.Plugin]:
        if self.schema is None:
            return list(super().default_set())
        replaced = qparser.PhrasePlugin | qparser.OperatorsPlugin
        extended = {
            qparser.FieldsPlugin: FieldsPlugin(),
            qparser.RangePlugin: RangePlugin(),
            qparser.SingleQuotePlugin: SingleQuotePlugin(),
        }
        kept = (
            extended.get(type(one), one)
            for one in super().default_set()
            if not isinstance(one, replaced)
        )
        operators = MinusPlugin() if self._lenient else qparser.OperatorsPlugin()
        return [*kept, operators, PhrasePlugin(), FuzzyPlugin(), NearPlugin()]

    def parse(self, text: str, normalize: bool = True, debug: bool = False) -> query.Query:
        """The query that a text stands for."""
        if self.schema is None:
            return super().parse(text, normalize, debug)
        if self._is_plain() and (q := self._parse_plain(text)) is not None:
            return self._weighted(q)
        if "'" in text and any(isinstance(one, SingleQuotePlugin) for one in self.plugins):
            text = SingleQuotePlugin.hidden(straightened(text))
        if not self._lenient:
            return self._parse_syntax(text, debug)
        parser = copy.copy(self)  # Threads may share a parser, and this is about one text.
        parser._heeds_capitals = not text.isupper() or len(text.split()) == 1
        try:
            return parser._parse_syntax(_letters_marked(as_syntax(text, self.field_names)), debug)
        except LimitError:
            raise
        except TrigramError:
            return parser._parse_syntax(as_plain_text(text), debug)

    def _parse_syntax(self, text: str, debug: bool) -> query.Query:
        text = with_groups_whole(checked(text))
        try:
            q = super().parse(text, normalize=False, debug=debug)
            if error := _first_error(q):
                raise QueryError(f"the query can't be parsed: {error}")
            q = self._gathered(_flattened(q), self._languages)
        except TrigramError:
            raise
        except Exception as error:  # Whoosh's parser fails in many ways, with no class of its own.
            raise QueryError(f"the query can't be parsed: {error}") from error
        return self._weighted(q)

    def _is_plain(self) -> bool:
        """Whether nothing has been changed that would read plain words in another way."""
        stock = self.group is qparser.AndGroup and self.termclass is query.Term
        return (
            stock
            and self.fieldname is not None
            and self.fieldname == self._first_field
            and self.plugins == self._first_plugins
            and type(self) is QueryParser
        )

    def _parse_plain(self, text: str) -> query.Query | None:
        """Most queries are a few words or one phrase. Whoosh parses those too slowly."""
        if len(text) > LONGEST_QUERY or not _PLAIN.fullmatch(text):
            return None
        tagged, others = self._defaults
        if others:
            return None
        if (self._lenient and _TYPED_MEANING.search(text)) or _DIGITS_APART.search(text):
            return None
        if text[0] == '"':
            return self._reader(tagged).phrase(text[1:-1], 1, 1.0, wild=False)
        words, chain = [], self.schema[tagged[0]].analyzer
        for part in _PLAIN_WORD.finditer(text):
            spelt, folded, _ = chain.query_words(part[0])
            if (
                len(spelt) != 1
                or part[0] in _OPERATORS
                or (not part[0].isascii() and is_unspaced(folded[0][0]))
            ):
                return None
            words.append(Word(spelt[0], folded[0], 1.0, part.span()))
        return AllWords(tagged, words, self._languages, lenient=self._lenient)

    def _weighted(self, q: query.Query) -> query.Query:
        for leaf in q.leaves() if self._boosts and self.fieldname else ():
            defaults = tuple(self._split(self.fieldname)[0])
            if isinstance(leaf, ArrayQuery) and leaf.fields == defaults:
                leaf.weights = tuple(self._boosts.get(name, 1.0) for name in defaults)
        return q

    def term_query(
        self,
        fieldname: str,
        text: str,
        termclass: type,
        boost: float = 1.0,
        tokenize: bool = True,
        removestops: bool = True,
    ) -> query.Query:
        if self.schema is None:
            return super().term_query(fieldname, text, termclass, boost, tokenize, removestops)
        (tagged, others), typed, text = self._split(fieldname), text, unescaped(text)
        if tagged and issubclass(termclass, query.FuzzyTerm):
            return self.fuzzy_query(fieldname, text, 1, 1, boost)
        weights = self._boosts if fieldname == self.fieldname else {}
        stock = [
            self._other_term(
                name, text, termclass, boost * weights.get(name, 1), tokenize, removestops
            )
            for name in others
        ]
        stock = self._applicable(fieldname, stock)
        if typed == "*" and issubclass(termclass, query.Wildcard):
            return _any_of([*(query.Every(name, boost) for name in tagged), *stock])
        if not tagged or issubclass(termclass, query.Regex):
            return _any_of([*(query.Regex(name, text, boost) for name in tagged), *stock])
        reader = self._reader(tagged)
        if not tokenize or issubclass(termclass, query.PatternQuery):
            pattern = re.sub("[՞؟፧]", "?", typed) + "*" * issubclass(termclass, query.Prefix)
            return _any_of([reader.phrase(pattern, 1, boost, wild=True), *stock])
        units = reader.read(text, boost)
        for unit in units if self._lenient and typed.startswith("+") else ():
            if isinstance(unit, AllWords):
                unit.words = tuple(word._replace(required=True) for word in unit.words)
            else:
                unit.required = True
        if len(units) == 1 and isinstance(units[0], AllWords):
            [word] = units[0].words
            return reader.words(word._replace(elsewhere=_any_of([word.elsewhere, *stock])))
        return _any_of([query.And(units) if len(units) > 1 else next(iter(units), None), *stock])

    def phrase_query(
        self, fieldname: str, text: str, slop: int, boost: float, stock: Callable[[str], Any]
    ) -> query.Query:
        (tagged, others), text = self._split(fieldname), unescaped(text)
        parts = [
            stock(name) if self._has_positions(name) else self._quoted_terms(name, text, boost)
            for name in others
        ]
        phrase = self._reader(tagged).quoted(text, slop, boost) if tagged else None
        return _any_of([phrase, *self._applicable(fieldname, parts)])

    def range_query(self, fieldname: str, in_field: Callable[[str], query.Query]) -> query.Query:
        tagged, others = self._split(fieldname)
        return _any_of(self._applicable(fieldname, list(map(in_field, tagged + others))))

    def _applicable(self, fieldname: str, by_field: list[query.Query]) -> list[query.Query]:
        """A default field doesn't match what it can't hold, such as a word in a numeric one."""
        if fieldname != self.fieldname or not (self._lenient or " " in fieldname):
            return by_field
        return [_NO_MATCH if q is not None and q.error else q for q in by_field]

    def _has_positions(self, name: str) -> bool:
        if name in self._conditions or not self.schema[name].indexed:
            return False
        return bool(self.schema[name].supports("positions"))

    def _quoted_terms(self, name: str, text: str, boost: float) -> query.Query:
        """Without positions, quotes ask for one value, or for all the terms in any order."""
        q = self._other_term(name, text, query.Term, boost, True, True)
        if type(q) is query.Or and name in self.schema and not self.schema[name].self_parsing():
            return q if isinstance(self.schema[name], Labels) else query.And(q.subqueries)
        return q

    def fuzzy_query(
        self, fieldname: str, text: str, edits: int, fixed: int, boost: float
    ) -> query.Query:
        if edits > MOST_EDITS:
            raise LimitError(f"a fuzzy word may have at most {MOST_EDITS} edits")
        if fieldname in self._conditions:
            raise QueryError(f"{fieldname}: takes no fuzzy word")
        tagged, others = self._split(fieldname)
        text, parts = unescaped(text), []
        for name in others:
            if not self.schema[name].indexed or self.schema[name].self_parsing():
                parts.append(self._other_term(name, text, query.Term, boost, True, True))
            else:
                words = self.schema[name].process_text(text, mode="query", tokenize=False)
                parts += (query.FuzzyTerm(name, word, boost, edits, fixed) for word in words)
        phrase = self._reader(tagged).phrase(text, 1, boost, wild=False) if tagged else None
        if phrase is not None:
            phrase.slots = tuple(
                slot if is_unspaced(slot.text[0]) else replace(slot, edits=edits, fixed=fixed)
                for slot in phrase.slots
            )
        return _any_of([phrase, *self._applicable(fieldname, parts)])

    def _split(self, fieldname: str | None) -> tuple[list[str], list[str]]:
        """The tagged fields that a name stands for, and the others."""
        if fieldname is None:
            raise QueryError("the parser has no default field, so each term must name its own")
        names = fieldname.split()
        if missing := [name for name in names if name not in self.field_names]:
            raise QueryError(f"the index has no field {missing[0]!r}")
        tagged = [
            name
            for name in names
            if name in self.schema and isinstance(self.schema[name], TaggedText)
        ]
        return tagged, [name for name in names if name not in tagged]

    def _other_term(
        self, name: str, text: str, termclass: type, boost: float, *switches: bool
    ) -> query.Query:
        if name in self._conditions:
            text += "*" * issubclass(termclass, query.Prefix)
            wild = issubclass(termclass, query.PatternQuery)
            return condition(self._conditions[name], text, wild).with_boost(boost)
        if name in self.schema and not self.schema[name].indexed:
            raise QueryError(f"the field {name!r} can't be searched")
        if name == tag_fields(self.schema).language and termclass is query.Term:
            if self._lenient and not _is_language(text):
                return query.Term(name, text)
            return _any_of([query.Term(name, code, boost) for code in language_codes(text)])
        return super().term_query(name, text, termclass, boost, *switches)

    def _reader(self, tagged: list[str]) -> TokenReader:
        return TokenReader(
            tagged, self.schema[tagged[0]].analyzer, self._lenient, self._heeds_capitals
        )

    def _gathered(
        self, q: query.Query, languages: Sequence[str] | None, operand: bool = False
    ) -> query.Query:
        """Join the plain words of each And into one query: stop words depend on each other."""
        if isinstance(q, AllWords):
            return AllWords(q.fields, _with_spans(q), languages, False, operand, self._lenient)
        if isinstance(q, query.TermRange) and q.fieldname in self._conditions:
            return _range(self._conditions[q.fieldname], q)
        if type(q) is query.Phrase and len(q.words) == 1:
            return q.normalize().with_boost(q.boost)
        if type(q) is query.TermRange or (type(q) is query.Wildcard and "[" not in q.text):
            normal = q.normalize()
            return _NO_MATCH if normal is query.NullQuery else normal
        if type(q) is not query.And:
            return _mapped(q, lambda child: self._gathered(child, languages, True))
        rest, groups = [], dict[tuple[str, ...], list[Word]]()
        for child in q:
            if isinstance(child, AllWords):
                groups.setdefault(child.fields, []).extend(_with_spans(child))
                continue
            rest.append(child)
            if (named := _languages_named(child, tag_fields(self.schema).language)) is not None:
                languages = [code for code in named if languages is None or code in languages]
        selecting = (
            child
            for child in rest
            if type(child) is not query.Not
            and _languages_named(child, tag_fields(self.schema).language) is None
        )
        company = len(groups) > 1 or any(True for _ in selecting)
        children = []
        for child in q:
            if not isinstance(child, AllWords):
                children.append(self._gathered(child, languages))
            elif words := groups.pop(child.fields, None):
                children.append(
                    AllWords(child.fields, words, languages, company, False, self._lenient)
                )
        return (
            children[0]
            if len(children) == 1 and q.boost == 1
            else query.And(children, boost=q.boost)
        )


def MultifieldParser(
    fieldnames: Sequence[str],
    schema: index.Index | fields.Schema | None,
    fieldboosts: Mapping[str, float] | None = None,
    **options: Any,
) -> QueryParser:
    """A `QueryParser` over several default fields, called as Whoosh's function is."""
    return QueryParser(fieldnames, schema, fieldboosts=fieldboosts, **options)


class _Either(Container[str]):
    def __init__(self, *containers: Container[str]) -> None:
        self._containers = containers

    def __contains__(self, name: object) -> bool:
        return any(name in container for container in self._containers)


def _range(field: str, q: query.TermRange) -> query.Query:
    if field == DATE:
        opening, closing = "[{"[q.startexcl], "]}"[q.endexcl]
        return condition(field, f"{opening}{q.start or ''} TO {q.end or ''}{closing}")
    if field.startswith(PREFIX):
        raise QueryError(f"{q.fieldname}: takes no range")
    return Between(field, q)


def _letters_marked(text: str) -> str:
    """A capital that begins a query, and the pronoun I, are no acronyms."""
    return _PLAIN_CAPITAL.sub(lambda letter: letter[0].lower()[0], text)


def _is_language(text: str) -> bool:
    try:
        return bool(language_codes(text))
    except TrigramError:
        return False


def _any_of(queries: Iterable[Any]) -> query.Query:
    given = [q for q in queries if q is not None]
    return query.Or(given) if len(given) > 1 else next(iter(given), None)


def _with_spans(q: AllWords) -> list[Word]:
    span = (q.startchar, q.endchar) if len(q.words) == 1 and q.startchar is not None else None
    return [word._replace(span=span, boost=word.boost * q.boost) for word in q.words]


def _languages_named(q: query.Query, field: str) -> list[str] | None:
    terms = list(q) if type(q) is query.Or else [q]
    named = all(type(term) is query.Term and term.fieldname == field for term in terms)
    return [term.text for term in terms] if named else None


def _first_error(q: query.Query) -> query.Query:
    return q.error or next(filter(None, map(_first_error, q.children())), None)


def _mapped(q: query.Query, function: Callable[[query.Query], query.Query]) -> query.Query:
    """Whoosh's `apply` forgets an Or's scale and a DisjunctionMax's tiebreak."""
    if not isinstance(q, query.CompoundQuery) or isinstance(q, BinaryQuery):
        return q.apply(function)
    mapped = copy.copy(q)
    mapped.subqueries = list(map(function, q))
    return mapped


def _flattened(q: query.Query) -> query.Query:
    """Whoosh's `normalize` also does this, but it drops the words beside a ``field:*``."""
    if type(q) not in (query.And, query.Or):
        return _mapped(q, _flattened)
    children = []
    for child in map(_flattened, q):
        if type(child) is type(q) and child.boost == 1 and not getattr(child, "scale", None):
            children += child.subqueries
        elif child is not query.NullQuery:
            children.append(child)
    q.subqueries = children
    return (
        q
        if len(children) > 1 or (children and q.boost != 1)
        else next(iter(children), query.NullQuery)
    )

"""The query parser for a tagged index."""

import copy
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from whoosh import fields, index, qparser, query

from trigram_index.base.errors import LimitError
from trigram_index.base.errors import QueryError as QueryError
from trigram_index.base.language_codes import language_codes
from whoosh_trigram.parser import pipeline
from whoosh_trigram.parser.builder import Builder, refusal
from whoosh_trigram.parser.syntax import Node, Syntax
from whoosh_trigram.parser.tokens import FieldNames
from whoosh_trigram.query.translation import Widening
from whoosh_trigram.settings import is_cross_language, synonyms_of

_NOT_GIVEN = object()
_INVALID = "Some of the query's syntax is not valid, and is read as words."


class Parsed(NamedTuple):
    query: query.Query
    notes: list[str]  # a sentence for each thing that was mended
    operators: set[str]  # those typed of AND, OR, ANDNOT, ANDMAYBE and REQUIRE


class QueryParser(qparser.QueryParser):
    """Whoosh's syntax, with fuzzy terms and NEAR, over one default field or several.

    `ix` is the index or its schema, which may also be given as `schema`. With neither, no field is
    known to be tagged, and it parses as Whoosh does. With `languages`, plain words are only
    searched in those.

    A query that can't be parsed raises `QueryError`, unless the parser is `lenient`. That one reads
    a search box's text: a minus excludes, stray syntax is text, and only limits refuse. It also
    finds the parts of compounds, so programs that delete by query should not use it.

    With `cross_language`, it also searches for the translations of plain words that name no field.
    None follows the index's setting. Only a lenient parser translates exclusions, and it uses the
    index's `synonyms`.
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
        cross_language: bool | None = False,
        synonyms: bool = True,
        plugins: Sequence[qparser.Plugin] | None = None,
        termclass: type = query.Term,
        phraseclass: type = query.Phrase,
        group: Callable[..., object] = qparser.AndGroup,
    ) -> None:
        if (ix is _NOT_GIVEN) == (schema is _NOT_GIVEN):
            raise TypeError("give the parser either an index or a schema")
        schema = getattr(ix, "schema", ix) if schema is _NOT_GIVEN else schema
        self.lenient, self.fieldboosts = lenient, dict(fieldboosts or {})
        if cross_language is None and schema is not None:
            cross_language = is_cross_language(schema)
        synonyms = synonyms and lenient and synonyms_of(schema) is not None
        widening = Widening(bool(cross_language), synonyms, lenient)
        self.widening = widening if cross_language or synonyms else None
        self.languages = None if languages is None else tuple(language_codes(languages))
        self.field_names = FieldNames(schema, lenient)
        self.builder: Builder | None = None  # Only in the copy that runs Whoosh's pipeline.
        names = [fieldname] if isinstance(fieldname, str) else list(fieldname or ())
        default = " ".join(names) or None  # No name has a space.
        super().__init__(default, schema, plugins or (), termclass, phraseclass, group)
        if plugins is None:
            del self.plugins  # The default ones are made when a program reaches for them.
        if schema is None and len(names) > 1:
            self.add_plugin(qparser.MultifieldPlugin(names, fieldboosts))

    @cached_property
    def default_plugins(self) -> list[qparser.Plugin]:
        return self.default_set()

    @cached_property
    def plugins(self) -> list[qparser.Plugin]:
        return [qparser.WhitespacePlugin(), *self.default_plugins]

    def add_plugin(self, pin: qparser.Plugin) -> None:
        multifield = type(pin) is qparser.MultifieldPlugin and pin.group is qparser.OrGroup
        if multifield and self.schema is not None:
            # The plugin would put each word under an OR, where a stop word matches nothing.
            self.fieldname, self.fieldboosts = " ".join(pin.fieldnames), dict(pin.boosts)
        else:
            super().add_plugin(pin)

    def default_set(self) -> list[qparser.Plugin]:
        stock = list(super().default_set())
        if self.schema is None:
            return stock
        kept = (pipeline.FieldsPlugin() if type(p) is qparser.FieldsPlugin else p for p in stock)
        return [*kept, qparser.FuzzyTermPlugin()]

    def parse(self, text: str, normalize: bool = True, debug: bool = False) -> query.Query:
        """The query that a text stands for."""
        if self.schema is None:
            return super().parse(text, normalize, debug)
        return self.read(text, debug=debug).query

    def read(
        self, text: str, *, kinds: Container[str] | None = None, debug: bool = False
    ) -> Parsed:
        """The query, with notes on what a lenient parser mended and the operators that were typed.

        `kinds` are the only kinds of token that count as syntax, such as "phrase" and "minus".
        """
        if self.schema is None:
            return Parsed(super().parse(text, debug=debug), [], set())
        syntax = Syntax(text, self.field_names, self.lenient, kinds)
        builder, q = Builder(self, syntax.text, syntax.notes), None
        # A subclass may override any step of Whoosh's.
        if "plugins" in vars(self) or type(self) is not QueryParser:
            try:
                q = pipeline.run(copy.copy(self), text, syntax, builder, debug)
            except Exception as error:  # Plugins fail in many ways, with no class of their own.
                if isinstance(error, LimitError) or not self.lenient:
                    raise refusal(error) from error
                syntax.notes.append(_INVALID)
        q = builder.build(syntax.tree) if q is None else q
        return Parsed(builder.finished(q), syntax.notes, syntax.operators)

    def build(self, leaves: Sequence[Node]) -> query.Query:
        """The query for some terms that need no parsing."""
        builder = Builder(self, "", [])
        return builder.finished(builder.build(Node("group", children=leaves)))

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
        builder = self.builder or Builder(self, "", [])
        if not tokenize:
            return builder.pattern(fieldname, text, termclass, boost)
        field = None if fieldname == self.fieldname else fieldname
        return builder.term(Node("word", text, field=field, boost=boost), termclass, removestops)


def MultifieldParser(
    fieldnames: Sequence[str],
    schema: index.Index | fields.Schema | None,
    fieldboosts: Mapping[str, float] | None = None,
    **options: Any,
) -> QueryParser:
    """A `QueryParser` over several default fields, called as Whoosh's function is."""
    return QueryParser(fieldnames, schema, fieldboosts=fieldboosts, **options)

"""Additions to Whoosh's query syntax, and the checks that it lacks."""

import re
from types import SimpleNamespace
from typing import Any

from whoosh import qparser, query
from whoosh.qparser import plugins, syntax

from trigram_index.base.errors import LimitError, QueryError
from trigram_index.rules.syntax import FARTHEST_NEAR, NEAR, QUOTES
from trigram_index.text.extras import SIGN
from whoosh_trigram.parser.escaping import unescaped
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Near, Phrase
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.words import AllWords, AnyOf

LONGEST_QUERY = 10_000
DEEPEST_QUERY = 30
# Whoosh's parser takes twice as long for each of these in a chain.
_MOST_BINARY_OPERATORS = 8
_BINARY = "ANDNOT|ANDMAYBE|REQUIRE"
_INFIX = rf"AND|OR|{_BINARY}|NEAR/\d+"
DANGLING = re.compile(
    rf"(?:^|\()\s*(?P<first>{_INFIX})(?=[\s)]|$)"
    rf"|(?<![^\s(])(?P<last>NOT|{_INFIX})(?=\s*(?:\)|$)|\s+(?:{_INFIX})(?!\S))"
)


def straightened(text: str) -> str:
    """With straight quotes, and spaces for all that is blank or not text."""
    if len(text) > LONGEST_QUERY:
        raise LimitError(f"a query may have at most {LONGEST_QUERY:,} characters")
    return re.sub(f"[{QUOTES}]", '"', re.sub(r"[\s\ud800-\udfff]", " ", text))


def checked(text: str) -> str:
    """The query with straight quotes. Whoosh would guess at what is refused here."""
    text = straightened(text)
    if text.count('"') % 2:
        raise QueryError(f"""the quote at column {text.rindex('"') + 1} is never closed""")
    bare, opened = re.sub('"[^"]*"', lambda phrase: "x" * len(phrase[0]), text), []
    for bracket in re.finditer("[()]", bare):
        if bracket[0] == "(":
            opened.append(bracket.end())
        elif not opened or not opened.pop():
            raise QueryError(f"the bracket at column {bracket.end()} was never opened")
        if len(opened) > DEEPEST_QUERY:
            raise LimitError(f"brackets may be nested at most {DEEPEST_QUERY} deep")
    if opened:
        raise QueryError(f"the bracket at column {opened[-1]} is never closed")
    if len(bare.split()) > 1 and (dangling := DANGLING.search(bare)):
        side = dangling.lastgroup or 0
        where = "before" if side == "first" else "after"
        raise QueryError(
            f"{dangling[side]} at column {dangling.start(side) + 1} needs a term {where} it"
        )
    if len(re.findall(rf"\b(?:{_BINARY})\b", bare)) > _MOST_BINARY_OPERATORS:
        raise LimitError(f"use ANDNOT, ANDMAYBE and REQUIRE at most {_MOST_BINARY_OPERATORS} times")
    return text


class PhrasePlugin(plugins.PhrasePlugin):
    """Whoosh's syntax for phrases, with the parser's own queries for its own fields."""

    class PhraseNode(plugins.PhrasePlugin.PhraseNode):
        def query(self, parser: qparser.QueryParser) -> Any:
            def stock(name: str) -> Any:
                node = plugins.PhrasePlugin.PhraseNode(self.text, self.textstartchar, self.slop)
                node.fieldname, node.boost = name, self.boost
                return node.set_range(self.startchar, self.endchar).query(parser)

            return parser.phrase_query(
                self.fieldname or parser.fieldname, self.text, self.slop, self.boost, stock
            )

    class PhraseTagger(plugins.PhrasePlugin.PhraseTagger):
        def create(self, parser: Any, match: re.Match[str]) -> Any:
            slop = min(int(match["slop"] or 1), FARTHEST_NEAR)
            return PhrasePlugin.PhraseNode(match["text"], match.start("text"), slop)


class FieldsPlugin(plugins.FieldsPlugin):
    """Whoosh's ``field:``, for all the names that the parser knows, and not only its schema's."""

    def do_fieldnames(self, parser: Any, group: Any) -> Any:
        names = getattr(parser, "field_names", parser.schema)
        return super().do_fieldnames(SimpleNamespace(schema=names), group)


class RangePlugin(plugins.RangePlugin):
    """Whoosh's ranges, over each of the default fields and those that are only stored."""

    class RangeNode(syntax.RangeNode):
        def query(self, parser: Any) -> Any:
            def in_field(name: str) -> Any:
                bounds = self.start, self.end, self.startexcl, self.endexcl
                if name in parser.schema and not parser.schema[name].indexed:
                    return query.TermRange(name, *bounds)  # Whoosh would fail to analyse its ends.
                node = syntax.RangeNode(*bounds).set_range(self.startchar, self.endchar)
                node.fieldname, node.boost = name, self.boost
                return node.query(parser)

            return parser.range_query(self.fieldname or parser.fieldname, in_field)

    class RangeTagger(plugins.RangePlugin.RangeTagger):
        def create(self, parser: Any, match: re.Match[str]) -> Any:
            node = super().create(parser, match)
            start, end = (bound and unescaped(bound) for bound in (node.start, node.end))
            return RangePlugin.RangeNode(start, end, node.startexcl, node.endexcl)


class FuzzyPlugin(plugins.FuzzyTermPlugin):
    class FuzzyTermNode(plugins.FuzzyTermPlugin.FuzzyTermNode):
        def query(self, parser: qparser.QueryParser) -> Any:
            field = self.fieldname or parser.fieldname
            return parser.fuzzy_query(field, self.text, self.maxdist, self.prefixlength, self.boost)


class MinusPlugin(plugins.OperatorsPlugin):
    """Whoosh's operators, and ``-word`` for NOT."""

    def __init__(self) -> None:
        minus = self.OpTagger(r"(?<![^\s(])-(?=\S)", syntax.NotGroup, syntax.PrefixOperator)
        super().__init__([(minus, 0)])


class NearPlugin(plugins.TaggingPlugin):
    """``visa NEAR/3 student``, as in a rule: on the words as they are typed, not their stems."""

    expr = r"(?<=[\s)])NEAR/(?P<distance>\S*?)(?=[\s(])"

    class Operator(syntax.MarkerNode):
        def __init__(self, distance: str) -> None:
            if not NEAR.fullmatch(f"NEAR/{distance}") or not 1 <= int(distance) <= FARTHEST_NEAR:
                raise QueryError(f"NEAR needs a distance from 1 to {FARTHEST_NEAR}, as in NEAR/3")
            self.distance = int(distance)

    nodetype = Operator

    def filters(self, parser: Any) -> list[tuple[Any, int]]:
        return [(self._join, 550)]  # After white space is gone, and before AND, OR and NOT.

    def _join(self, parser: Any, group: Any) -> Any:
        joined, nodes = group.empty_copy(), iter(group)
        for node in nodes:
            if not isinstance(node, self.Operator):
                joined.append(self._inner(parser, node))
                continue
            if not isinstance(joined[-1], _NearNode):
                joined.append(_NearNode(joined.pop()))
            joined[-1].operands.append(self._inner(parser, next(nodes)))
            joined[-1].distances.append(node.distance)
        return joined

    def _inner(self, parser: Any, node: Any) -> Any:
        if not isinstance(node, syntax.GroupNode):
            return node
        return self._join(parser, node)


class _NearNode(syntax.SyntaxNode):
    def __init__(self, first: Any) -> None:
        self.operands, self.distances = [first], list[int]()
        self.startchar, self.endchar = first.startchar, first.endchar

    def query(self, parser: Any) -> Any:
        # The operators inside an operand's brackets were hidden from Whoosh's pass over them.
        operators = next(one for one in parser.plugins if isinstance(one, plugins.OperatorsPlugin))
        nodes = (operators.do_operators(parser, parser.group([node])) for node in self.operands)
        sides = [_phrases(node.query(parser)) for node in nodes]
        return query.And(
            [Near(sides[n], sides[n + 1], far) for n, far in enumerate(self.distances)]
        )


def _phrases(q: query.Query) -> list[Phrase]:
    if isinstance(q, AllWords):
        return [Phrase(q.fields, [Slot(word.folded, sign=word.kind == SIGN) for word in q.words])]
    if isinstance(q, Unspaced):
        return [Phrase(q.fields, list(map(Slot, q.text)))]
    if isinstance(q, AnyOf):
        return [
            phrase for way in q.ways if not isinstance(way, query.And) for phrase in _phrases(way)
        ]
    if isinstance(q, Phrase):
        return [q]
    if isinstance(q, query.Or | query.And) and (
        len(q) == 1 or (len(q) and isinstance(q, query.Or))
    ):
        return [phrase for child in q for phrase in _phrases(child)]
    raise QueryError("NEAR joins words or phrases of a tagged field, or alternatives in brackets")

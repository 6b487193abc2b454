"""Whoosh's own pipeline, for a program that changes the parser's plugins.

The program's plugins see the text as it was typed. The default ones follow the tokenizer, and so
pass over the marks that it took for text. The leaves are the builder's.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from types import SimpleNamespace

from whoosh import qparser, query
from whoosh.qparser import QueryParser as Parser
from whoosh.qparser import plugins, syntax, taggers
from whoosh.qparser.syntax import SyntaxNode

from trigram_index.rules.syntax import FARTHEST_NEAR
from whoosh_trigram.parser.builder import Builder, refusal
from whoosh_trigram.parser.gathering import flattened
from whoosh_trigram.parser.syntax import Node, Syntax

_Phrase = plugins.PhrasePlugin.PhraseNode


class FieldsPlugin(plugins.FieldsPlugin):
    """Whoosh's ``field:``, for all the names that the parser knows, and not only its schema's."""

    def do_fieldnames(self, parser: Parser, group: syntax.GroupNode) -> syntax.GroupNode:
        names = getattr(parser, "field_names", parser.schema)
        for index, (name, after) in enumerate(pairwise(group)):
            unknown = isinstance(name, syntax.FieldnameNode) and name.fieldname not in names
            if unknown and getattr(parser, "lenient", False) and type(after) is _Phrase:
                group[index] = syntax.to_word(name)  # Whoosh would put it inside a phrase.
        return super().do_fieldnames(SimpleNamespace(schema=names), group)


class _Near(syntax.GroupNode):
    def query(self, parser: Parser) -> query.Query:
        return parser.builder.near(self.kwargs["distances"], (one.query(parser) for one in self))


class _Leaf(SyntaxNode):
    def __init__(self, kind: str, stock: SyntaxNode, value: object) -> None:
        self.set_range(stock.startchar, stock.endchar)
        span, text = (stock.startchar, stock.endchar), getattr(stock, "text", "")
        self.node = Node(kind, text, *span, value, stock.fieldname, stock.boost)

    def query(self, parser: Parser) -> query.Query:
        return parser.builder.leaf(self.node)


def run(parser: Parser, text: str, read: Syntax, builder: Builder, debug: bool) -> query.Query:
    """`parser` is a copy, made for this text."""
    parser.builder = builder
    kept = [one for one in parser.default_plugins if one in parser.plugins]
    ranked = [
        (_tagger(tagger, read, type(one) is FieldsPlugin) if one in kept else tagger, priority)
        for one in parser.plugins
        for tagger, priority in one.taggers(parser)
    ]
    own = dict(_own_nodes(read, {type(one) for one in kept}))
    ranked.append((SimpleNamespace(match=lambda _, __, start: own.get(start)), 50))
    parser.taggers = lambda: [tagger for tagger, _ in sorted(ranked, key=lambda one: one[1])]
    steps = [step for one in parser.plugins for step in one.filters(parser)]
    steps.append((_join_near, 550))  # After white space is gone, and before AND, OR and NOT.
    parser.filters = lambda: [step for step, _ in sorted(steps, key=lambda one: one[1])]
    nodes = parser.tag(text.encode(errors="replace").decode(), debug=debug)
    for token in read.tokens if any(type(one) is plugins.GroupPlugin for one in kept) else ():
        if token.kind == "close" and not token.text:
            nodes.append(plugins.GroupPlugin.CloseBracket().set_range(token.start, token.end))
    q = _with_leaves(parser.filterize(nodes, debug=debug)).query(parser) or query.NullQuery
    if error := _first_error(q):
        raise refusal(error)
    return flattened(q)


def _tagger(stock: taggers.Tagger, read: Syntax, of_names: bool) -> SimpleNamespace:
    """An unknown name before a colon is tagged where a term begins, since a plugin may know it."""

    def match(parser: Parser, _: str, start: int) -> SyntaxNode | None:
        named = of_names and read.text[start - 1 : start] in " (+-"
        return stock.match(parser, read.text, start) if named or start not in read.literal else None

    return SimpleNamespace(match=match)


def _own_nodes(read: Syntax, kept: set[type]) -> Iterator[tuple[int, SyntaxNode]]:
    """By their offsets, the tokens that Whoosh's plugins don't know."""
    makers: dict[str, Callable[[Node], SyntaxNode]] = {"space": lambda _: syntax.Whitespace()}
    if qparser.PhrasePlugin in kept:
        makers["phrase"] = lambda one: _Phrase(one.text, one.start + 1)
    if qparser.OperatorsPlugin in kept:
        makers["NOT"] = lambda one: syntax.PrefixOperator(one.text, syntax.NotGroup)
        makers["AND"] = lambda one: syntax.InfixOperator(one.text, syntax.AndGroup)
        makers["OR"] = lambda one: syntax.InfixOperator(one.text, syntax.OrGroup)
    if kept:
        makers["NEAR"] = lambda one: syntax.Operator(one.value, _Near)
    for token in read.tokens:
        typed = read.text[token.start : (end := token.start + len(token.text))]
        word = kept and token.kind == "word" and typed.lower() == token.text.lower()
        if token.kind in makers:
            yield token.start, makers[token.kind](token).set_range(token.start, token.end)
        elif word and (" " in typed or typed != token.text):  # Digits in groups, a plain capital.
            yield token.start, syntax.WordNode(token.text).set_range(token.start, end)


def _join_near(parser: Parser, group: syntax.GroupNode) -> syntax.GroupNode:
    joined, chain = group.empty_copy(), None
    nodes = (_join_near(parser, n) if isinstance(n, syntax.GroupNode) else n for n in group)
    for node in nodes:
        if getattr(node, "grouptype", None) is not _Near:
            joined.append(node)
            continue
        if joined[-1] is not chain:
            joined[-1] = chain = _Near([joined[-1]], distances=[])
        joined[-1].append(next(nodes))
        joined[-1].kwargs["distances"].append(node.text)
    return joined


def _with_leaves(node: SyntaxNode) -> SyntaxNode:
    """Words need no stand-in: they ask the parser's `term_query`."""
    if type(node) is _Phrase:
        return _Leaf("phrase", node, min(node.slop, FARTHEST_NEAR))
    if type(node) is plugins.FuzzyTermPlugin.FuzzyTermNode:
        return _Leaf("fuzzy", node, (node.maxdist, node.prefixlength))
    if type(node) is syntax.RangeNode:
        start, end = (None if one == "*" else one for one in (node.start, node.end))
        return _Leaf("range", node, (start, end, node.startexcl, node.endexcl))
    if hasattr(node, "nodes"):
        node.nodes = list(map(_with_leaves, node.nodes))
    return node


def _first_error(q: query.Query) -> object:
    return q.error or next(filter(None, map(_first_error, q.children())), None)

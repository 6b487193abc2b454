"""From a query's tree to query objects."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain

from whoosh import qparser, query

from trigram_index.base.errors import LimitError, QueryError, TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import SIGN
from trigram_index.text.unspaced import needs
from whoosh_trigram.parser.gathering import NO_MATCH, flat, flattened, gathered
from whoosh_trigram.parser.syntax import LEAVES, Node
from whoosh_trigram.parser.tokens import FieldNames, TokenReader
from whoosh_trigram.query.base import ArrayQuery, Near, Phrase
from whoosh_trigram.query.conditions import Ends, condition, range_condition
from whoosh_trigram.query.lookups import Slot
from whoosh_trigram.query.translation import Translating
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.words import AllWords, AnyOf
from whoosh_trigram.schema import Labels

MOST_EDITS = 3
_BINARY = {"ANDNOT": query.AndNot, "ANDMAYBE": query.AndMaybe, "REQUIRE": query.Require}
_EXPANDING = query.FuzzyTerm, query.PatternQuery
_HYPHENATED = re.compile(r"\W*([^\W\d_]+(?:-[^\W\d_]+)+)\W*")
_QUESTION_MARKS = str.maketrans("՞؟፧", "???")


class Builder:
    """For one text, with a `QueryParser`'s settings. A query of None asks for nothing."""

    def __init__(self, parser: qparser.QueryParser, text: str, notes: list[str]) -> None:
        self._parser, self._text, self._notes = parser, text, notes
        self._schema, self._lenient = parser.schema, parser.lenient
        self._names: FieldNames = parser.field_names
        self._heeds_capitals = self._lenient and (not text.isupper() or len(text.split()) == 1)
        self._group = None if parser.group is qparser.AndGroup else parser.group()
        self._any_word = isinstance(self._group, qparser.OrGroup)

    def build(self, node: Node) -> query.Query:
        if (kind := node.kind) in LEAVES:
            return self._leaf_or_text(node)
        if kind == "NEAR":
            return self.near(node.value, map(self.build, node.children))
        given = [part for part in map(self.build, node.children) if part is not None]
        if kind == "NOT":
            return query.Not(given[0]) if given and given[0] is not query.NullQuery else None
        if kind in _BINARY:
            return reduce(_BINARY[kind], given) if given else query.NullQuery
        if kind == "group" and self._group is not None:
            return flattened(self._group.qclass(given, boost=node.boost, **self._group.kwargs))
        if len(given) == 1 and node.boost == 1:
            return given[0]
        return flat((query.Or if kind == "OR" else query.And)(given, boost=node.boost))

    def finished(self, q: query.Query) -> query.Query:
        """With its plain words gathered, and the default fields' boosts."""
        q, boosts = gathered(q, self._names, self._parser.languages), self._parser.fieldboosts
        for leaf in q.leaves() if boosts and self._parser.fieldname else ():
            defaults = self._names.split(self._parser.fieldname)[0]
            if isinstance(leaf, ArrayQuery) and leaf.fields == defaults:
                leaf.weights = tuple(boosts.get(name, 1.0) for name in defaults)
        widening = self._parser.widening
        return Translating(q, widening) if widening and q is not query.NullQuery else q

    def _leaf_or_text(self, node: Node) -> query.Query:
        try:
            q = self.leaf(node)
        except Exception as error:  # Whoosh's fields fail in many ways, with no class of their own.
            if isinstance(error, LimitError) or not self._lenient:
                raise refusal(error) from None
            typed = f"{node.field}:{node.text}" if node.field else node.text
            q = self.term(Node("word", typed), query.Term)
            self._notes.append(f"{typed} is not valid for its field, so it is read as words.")
        if q is not None and q is not query.NullQuery and q is not NO_MATCH:
            q.startchar, q.endchar = node.start, node.end
        return q

    def leaf(self, node: Node) -> query.Query:
        field, text = node.field or self._parser.fieldname, node.text
        match node.kind:
            case "word":
                return self.term(node, self._parser.termclass)
            case "pattern" if text != "*" and text.find("*") == len(text) - 1 and "?" not in text:
                return self.pattern(field, text[:-1], query.Prefix, node.boost, node.value)
            case "pattern":
                return self.pattern(field, text, query.Wildcard, node.boost, node.value)
            case "phrase":
                return self._phrase(field, node)
            case "fuzzy":
                return self._fuzzy(field, text, node.boost, *node.value)
            case "range":
                names = chain(*self._names.split(field))
                return self._either(field, None, [self._range(name, node) for name in names])
        return query.Every(boost=node.boost)

    def term(self, node: Node, termclass: type, removestops: bool = True) -> query.Query:
        field, text, boost = node.field or self._parser.fieldname, node.text, node.boost
        tagged, others = self._names.split(field)
        if termclass is not query.Term and tagged and issubclass(termclass, _EXPANDING):
            return self.pattern(field, text, termclass, boost)
        span, widening = (node.start, node.end) if node.end else None, self._parser.widening
        units = self._reader(field).read(text, boost, span) if tagged else []
        if not units and self._lenient and field == self._parser.fieldname:
            stray = not any(map(str.isalnum, text)) and self._text.strip() not in ("", text)
            if stray:  # A mark beside words is no keyword that documents must have.
                return None
        translatable = bool(widening) and not node.field
        required = self._lenient and text.startswith("+")
        capital = bool(self._lenient or widening) and text.lstrip("+¿¡")[:1].isupper()
        for unit in units if translatable or capital or required else ():
            _flag(unit, text, translatable, capital, required)
        if self._any_word and units and not required:
            units = [_any_of(way for unit in units for way in _with_its_words(unit))]
        q = query.And(units) if len(units) > 1 else units[0] if units else None
        if not others:
            return q
        stock = self._others(field, text, termclass, boost, True, removestops)
        if not isinstance(q, AllWords):
            return self._either(field, q, stock)
        elsewhere = self._either(field, q.words[0].elsewhere, stock)
        return self._reader(field).word(q.words[0]._replace(elsewhere=elsewhere))

    def pattern(
        self, field: str, text: str, termclass: type, boost: float, wild: str | None = None
    ) -> query.Query:
        """A term that is not split at its marks. Tagged fields take `wild` for it, if given."""
        tagged = self._names.split(field)[0]
        if tagged and issubclass(termclass, query.FuzzyTerm):
            return self._fuzzy(field, text, boost, 1, 1)
        stock = self._others(field, text, termclass, boost, False, False)
        if text == "*" and issubclass(termclass, query.Wildcard):
            q = _any_of(query.Every(name, boost) for name in tagged)
        elif not tagged or issubclass(termclass, query.Regex):
            q = _any_of(query.Regex(name, text, boost) for name in tagged)
        else:
            wild = wild or (f"{text}*" if issubclass(termclass, query.Prefix) else text)
            q = self._reader(field).phrase(wild.translate(_QUESTION_MARKS), 1, boost, wild=True)
        return self._either(field, q, stock)

    def near(self, distances: Sequence[int], operands: Iterable[query.Query]) -> query.Query:
        """As in a rule: on the words as they are typed, not their stems. `operands` are lazy."""
        any_word, self._any_word = self._any_word, False
        parts, self._any_word = list(operands), any_word
        try:
            sides = list(map(_phrases, parts))
        except QueryError as error:
            if not self._lenient:
                raise
            self._notes.append(f"{error}, so here it is read as AND.")
            return flat(query.And([part for part in parts if part is not None]))
        return flat(query.And(list(map(Near, sides, sides[1:], distances))))

    def _phrase(self, field: str, node: Node) -> query.Query:
        (tagged, others), parts = self._names.split(field), []
        for name in others:
            kind = None if name in self._names.conditions else self._schema[name]
            if kind is not None and kind.indexed and kind.supports("positions"):
                stock = qparser.PhrasePlugin.PhraseNode(node.text, node.start + 1, node.value)
                parts.append(self._stock(stock, name, node))
                continue
            # Without positions, quotes ask for one value, or for all the terms in any order.
            q = self._other(name, node.text, query.Term, node.boost)
            several = type(q) is query.Or and kind is not None and not kind.self_parsing()
            parts.append(query.And(q.subqueries) if several and not isinstance(kind, Labels) else q)
        phrase = self._reader(field).quoted(node.text, node.value, node.boost) if tagged else None
        return self._either(field, phrase, parts)

    def _range(self, name: str, node: Node) -> query.Query:
        if name in self._names.conditions:
            return range_condition(name, self._names.conditions[name], Ends(*node.value))
        if not self._schema[name].indexed:
            return query.TermRange(name, *node.value)  # Whoosh would fail to analyse its ends.
        return self._stock(qparser.RangeNode(*node.value), name, node)

    def _stock(self, stock: qparser.SyntaxNode, name: str, node: Node) -> query.Query:
        stock.fieldname, stock.boost = name, node.boost
        return stock.set_range(node.start, node.end).query(self._parser)

    def _fuzzy(self, field: str, text: str, boost: float, edits: int, fixed: int) -> query.Query:
        if edits > MOST_EDITS:
            raise LimitError(f"a fuzzy word may have at most {MOST_EDITS} edits")
        if field in self._names.conditions:
            raise QueryError(f"{field}: takes no fuzzy word")
        (tagged, others), parts = self._names.split(field), []
        for name in others:
            if not self._schema[name].indexed or self._schema[name].self_parsing():
                parts.append(self._other(name, text, query.Term, boost))
            else:
                words = self._schema[name].process_text(text, mode="query", tokenize=False)
                parts += (query.FuzzyTerm(name, word, boost, edits, fixed) for word in words)
        phrase = self._reader(field).phrase(text, 1, boost, wild=False) if tagged else None
        if phrase is not None:
            phrase.slots = tuple(
                slot if is_unspaced(slot.text[0]) else replace(slot, edits=edits, fixed=fixed)
                for slot in phrase.slots
            )
        return self._either(field, phrase, parts)

    def _others(
        self, field: str, text: str, kind: type, boost: float, *flags: bool
    ) -> list[query.Query]:
        weights = self._parser.fieldboosts if field == self._parser.fieldname else {}
        names = self._names.split(field)[1]
        return [self._other(n, text, kind, boost * weights.get(n, 1), *flags) for n in names]

    def _other(self, name: str, text: str, kind: type, boost: float, *flags: bool) -> query.Query:
        """A term in a field that isn't tagged. `flags` are Whoosh's tokenize and removestops."""
        if name in self._names.conditions:
            text = f"{text}*" if issubclass(kind, query.Prefix) else text
            field, wild = self._names.conditions[name], issubclass(kind, query.PatternQuery)
            return condition(field, text, wild, self._lenient).with_boost(boost)
        if not self._schema[name].indexed:
            raise QueryError(f"the field {name!r} can't be searched")
        if name == self._names.language and kind is query.Term:
            try:
                return _any_of([query.Term(name, code, boost) for code in language_codes(text)])
            except TrigramError:
                if not self._lenient:
                    raise
                return query.Term(name, text)
        return qparser.QueryParser.term_query(self._parser, name, text, kind, boost, *flags)

    def _either(self, field: str, tagged: query.Query, others: list[query.Query]) -> query.Query:
        """A default field doesn't match what it can't hold, such as a word in a numeric one."""
        given = [q for q in others if q is not None]
        errors = [q.error for q in given if q.error]
        if errors and (field != self._parser.fieldname or not (self._lenient or " " in field)):
            raise refusal(errors[0])
        return _any_of([tagged, *(NO_MATCH if q.error else flattened(q) for q in given)])

    def _reader(self, field: str) -> TokenReader:
        readers, key = self._names.readers, (field, self._lenient, self._heeds_capitals)
        if key not in readers:
            tagged = self._names.split(field)[0]
            readers[key] = TokenReader(tagged, self._schema[tagged[0]].analyzer, *key[1:])
        return readers[key]


def refusal(cause: object) -> TrigramError:
    if isinstance(cause, TrigramError):
        return cause
    return QueryError(f"the query can't be parsed: {cause}")


def _any_of(queries: Iterable[query.Query]) -> query.Query:
    given = [q for q in queries if q is not None]
    return query.Or(given) if len(given) > 1 else next(iter(given), None)


def _flag(unit: query.Query, text: str, translatable: bool, capital: bool, required: bool) -> None:
    """Note how a piece was typed on one of its queries."""
    if isinstance(unit, AllWords):
        [word] = unit.words
        unit.words = (word._replace(translatable=translatable, capital=capital, required=required),)
        return
    unit.required = required
    if translatable and isinstance(unit, Unspaced):
        unit.translatable = True
    elif translatable and (hyphenated := _HYPHENATED.fullmatch(text)):
        unit.translatable, unit.text = True, hyphenated[1].lower()


def _with_its_words(q: query.Query) -> Iterator[query.Query]:
    """A run of letters with no spaces may be a sentence, of which any word is enough."""
    yield q
    if isinstance(q, Unspaced):
        pieces = dict.fromkeys(piece for need in needs(q.text) for piece in need)
        words = (piece for piece in pieces if 1 < len(piece) < len(q.text))
        yield from (Unspaced(q.fields, word, q.boost, False) for word in words)


def _phrases(q: query.Query) -> list[Phrase]:
    if isinstance(q, AllWords):
        return [Phrase(q.fields, [Slot(word.folded, sign=word.kind == SIGN) for word in q.words])]
    if isinstance(q, Unspaced):
        return [Phrase(q.fields, list(map(Slot, q.text)))]
    if isinstance(q, AnyOf):
        return [one for way in q.ways if not isinstance(way, query.And) for one in _phrases(way)]
    if isinstance(q, Phrase):
        return [q]
    if isinstance(q, query.Or | query.And) and (len(q) == 1 or (len(q) and type(q) is query.Or)):
        return [phrase for child in q for phrase in _phrases(child)]
    raise QueryError("NEAR joins words or phrases of a tagged field, or alternatives in brackets")

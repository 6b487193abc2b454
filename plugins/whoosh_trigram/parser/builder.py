"""From a query's tree to query objects."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any

from whoosh import fields, qparser, query

from trigram_index.base.errors import LimitError, QueryError, TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.fields import fields_by_name
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import SIGN
from trigram_index.text.stop_words import stop_word_languages
from trigram_index.text.unspaced import needs
from whoosh_trigram.parser.syntax import LEAVES, Node
from whoosh_trigram.parser.tokens import TokenReader
from whoosh_trigram.query.base import ArrayQuery, mapped
from whoosh_trigram.query.conditions import (
    condition,
    condition_fields,
    range_condition,
    resolved_field,
)
from whoosh_trigram.query.expansion import Word
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.phrases import Near, Phrase
from whoosh_trigram.query.translation import Translating
from whoosh_trigram.query.unspaced import Unspaced
from whoosh_trigram.query.words import AllWords, AnyOf
from whoosh_trigram.schema import Labels, TaggedText, tag_fields

MOST_EDITS = 3
# Unlike Whoosh's NullQuery, it is not dropped from an And.
_NO_MATCH = query.ConstantScoreQuery(query.NullQuery)
_BINARY = {"ANDNOT": query.AndNot, "ANDMAYBE": query.AndMaybe, "REQUIRE": query.Require}
_EXPANDING = query.FuzzyTerm, query.PatternQuery
_HYPHENATED = re.compile(r"\W*([^\W\d_]+(?:-[^\W\d_]+)+)\W*")
_QUESTION_MARKS = str.maketrans("՞؟፧", "???")


class FieldNames:
    """The names that may stand before a colon, and what a parser remembers about them."""

    def __init__(self, schema: fields.Schema, lenient: bool) -> None:
        self._lenient = lenient
        # Given a field and some words, whether the index has such a person.
        self.is_person: Callable[[str, str], bool] | None = None
        self._schema, self._splits = schema, dict[str | None, tuple[list[str], list[str]]]()
        self.readers: dict[tuple[str, bool, bool], TokenReader] = {}

    @cached_property
    def conditions(self) -> dict[str, str]:
        return condition_fields(self._schema, self._lenient)

    @cached_property
    def language(self) -> str:
        return tag_fields(self._schema).language

    def __contains__(self, name: object) -> bool:
        return name in self._schema or name in self.conditions

    def meant(self, typed: str) -> str | None:
        """The field that a name stands for. A search box's may be an alias, in any letter case."""
        row = fields_by_name().get(typed.lower())
        others = [typed.lower(), *([row.name] if row and row.kind == "text" else [])]
        return next((one for one in [typed, *others * self._lenient] if one in self), None)

    def holds_people(self, name: str) -> bool:
        return resolved_field(self.conditions.get(name, ""))[1] == "person"

    def split(self, fieldname: str | None) -> tuple[list[str], list[str]]:
        """The tagged fields among some names, which spaces part, and the others."""
        if fieldname in self._splits:
            return self._splits[fieldname]
        if fieldname is None:
            raise QueryError("the parser has no default field, so each term must name its own")
        names, schema = fieldname.split(), self._schema
        if missing := [name for name in names if name not in self]:
            raise QueryError(f"the index has no field {missing[0]!r}")
        tagged = [name for name in names if name in schema and isinstance(schema[name], TaggedText)]
        split = tagged, [name for name in names if name not in tagged]
        return self._splits.setdefault(fieldname, split) if tagged else split


class Builder:
    """For one text, with a `QueryParser`'s settings. A query of None asks for nothing."""

    def __init__(self, parser: Any, text: str, notes: list[str]) -> None:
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
            return self.near(node.value, lambda: list(map(self.build, node.children)))
        given = [part for part in map(self.build, node.children) if part is not None]
        if kind == "NOT":
            return query.Not(given[0]) if given and given[0] is not query.NullQuery else None
        if kind in _BINARY:
            return reduce(_BINARY[kind], given) if given else query.NullQuery
        if kind == "group" and self._group is not None:
            return flattened(self._group.qclass(given, boost=node.boost, **self._group.kwargs))
        if len(given) == 1 and node.boost == 1:
            return given[0]
        return _flat((query.Or if kind == "OR" else query.And)(given, boost=node.boost))

    def finished(self, q: query.Query) -> query.Query:
        """With its plain words gathered, and the default fields' boosts."""
        q, boosts = self._gathered(q, self._parser.languages), self._parser.fieldboosts
        for leaf in q.leaves() if boosts and self._parser.fieldname else ():
            defaults = tuple(self._names.split(self._parser.fieldname)[0])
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
            q = self.term(self._parser.fieldname, typed, query.Term)
            self._notes.append(f"{typed} is not valid for its field, so it is read as words.")
        if q is not None and q is not query.NullQuery and q is not _NO_MATCH:
            q.startchar, q.endchar = node.start, node.end
        return q

    def leaf(self, node: Node) -> query.Query:
        field, text, boost = node.field or self._parser.fieldname, node.text, node.boost
        match node.kind:
            case "word":
                span, kind = (node.start, node.end), self._parser.termclass
                return self.term(field, text, kind, boost, span, named=bool(node.field))
            case "pattern":
                prefix = text != "*" and text.find("*") == len(text) - 1 and "?" not in text
                termclass = query.Prefix if prefix else query.Wildcard
                return self.pattern(
                    field, text[:-1] if prefix else text, termclass, boost, node.value
                )
            case "phrase":
                return self._phrase(field, node)
            case "fuzzy":
                return self._fuzzy(field, text, boost, *node.value)
            case "range":
                tagged, others = self._names.split(field)
                return self._either(
                    field, None, [self._range(one, node) for one in tagged + others]
                )
        return query.Every(boost=boost)

    def term(
        self,
        field: str,
        text: str,
        termclass: type,
        boost: float = 1.0,
        span: tuple[int, int] | None = None,
        removestops: bool = True,
        named: bool = False,
    ) -> query.Query:
        """It is `named` if its field was typed, even if that is the default one."""
        tagged, others = self._names.split(field)
        if termclass is not query.Term and tagged and issubclass(termclass, _EXPANDING):
            return self.pattern(field, text, termclass, boost)
        units = self._reader(field).read(text, boost, span) if tagged else []
        if not units and self._lenient and field == self._parser.fieldname:
            stray = not any(map(str.isalnum, text)) and self._text.strip() not in ("", text)
            if stray:  # A mark beside words is no keyword that documents must have.
                return None
        if (widening := self._parser.widening) and field == self._parser.fieldname and not named:
            _allow_translation(units, text)
        if (self._lenient or widening) and text.lstrip("+¿¡")[:1].isupper():
            for unit in (one for one in units if isinstance(one, AllWords)):
                unit.words = tuple(word._replace(capital=True) for word in unit.words)
        if self._lenient and text.startswith("+"):
            for unit in units:
                if isinstance(unit, AllWords):
                    unit.words = tuple(word._replace(required=True) for word in unit.words)
                else:
                    unit.required = True
        elif self._any_word and units:
            units = [_any_of(way for unit in units for way in _with_its_words(unit))]
        q = query.And(units) if len(units) > 1 else units[0] if units else None
        if not others:
            return q
        stock = self._others(field, text, termclass, boost, True, removestops)
        if not isinstance(q, AllWords):
            return self._either(field, q, stock)
        elsewhere = self._either(field, q.words[0].elsewhere, stock)
        return self._reader(field).words(q.words[0]._replace(elsewhere=elsewhere))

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
            wild = wild or text + "*" * issubclass(termclass, query.Prefix)
            q = self._reader(field).phrase(wild.translate(_QUESTION_MARKS), 1, boost, wild=True)
        return self._either(field, q, stock)

    def near(self, distances: Sequence[int], operands: Callable[[], list[Any]]) -> query.Query:
        """As in a rule: on the words as they are typed, not their stems."""
        any_word, self._any_word = self._any_word, False
        parts, self._any_word = operands(), any_word
        try:
            sides = list(map(_phrases, parts))
        except QueryError as error:
            if not self._lenient:
                raise
            self._notes.append(f"{error}, so here it is read as AND.")
            return _flat(query.And([part for part in parts if part is not None]))
        return _flat(query.And(list(map(Near, sides, sides[1:], distances))))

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
            return range_condition(self._names.conditions[name], query.TermRange(name, *node.value))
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
        self, field: str, text: str, kind: type, boost: float, *switches: bool
    ) -> list[Any]:
        weights = self._parser.fieldboosts if field == self._parser.fieldname else {}
        names = self._names.split(field)[1]
        return [self._other(n, text, kind, boost * weights.get(n, 1), *switches) for n in names]

    def _other(self, name: str, text: str, termclass: type, boost: float, *switches: bool) -> Any:
        """A term in a field that isn't tagged."""
        if name in self._names.conditions:
            text += "*" * issubclass(termclass, query.Prefix)
            wild = issubclass(termclass, query.PatternQuery)
            return condition(self._names.conditions[name], text, wild, self._lenient).with_boost(
                boost
            )
        if not self._schema[name].indexed:
            raise QueryError(f"the field {name!r} can't be searched")
        if name == self._names.language and termclass is query.Term:
            try:
                return _any_of([query.Term(name, code, boost) for code in language_codes(text)])
            except TrigramError:
                if not self._lenient:
                    raise
                return query.Term(name, text)
        return qparser.QueryParser.term_query(self._parser, name, text, termclass, boost, *switches)

    def _either(self, field: str, tagged: query.Query, others: list[query.Query]) -> query.Query:
        """A default field doesn't match what it can't hold, such as a word in a numeric one."""
        given = [q for q in others if q is not None]
        errors = [q.error for q in given if q.error]
        if errors and (field != self._parser.fieldname or not (self._lenient or " " in field)):
            raise refusal(errors[0])
        return _any_of([tagged, *(_NO_MATCH if q.error else flattened(q) for q in given)])

    def _reader(self, field: str) -> TokenReader:
        key = field, self._lenient, self._heeds_capitals
        if (reader := self._names.readers.get(key)) is None:
            tagged = self._names.split(field)[0]
            reader = TokenReader(tagged, self._schema[tagged[0]].analyzer, *key[1:])
            self._names.readers[key] = reader
        return reader

    def _gathered(
        self, q: query.Query, languages: Sequence[str] | None, is_operand: bool = False
    ) -> Any:
        """Join the plain words of each And into one query: stop words depend on each other."""
        if isinstance(q, AllWords):
            return self._all_words(q.fields, _with_spans(q), languages, False, is_operand)
        if type(q) is query.Phrase and len(q.words) == 1:
            return q.normalize().with_boost(q.boost)
        if type(q) is query.TermRange or (type(q) is query.Wildcard and "[" not in q.text):
            normal = q.normalize()
            return _NO_MATCH if normal is query.NullQuery else normal
        if type(q) is not query.And:
            return mapped(q, lambda child: self._gathered(child, languages, True))
        groups: dict[tuple[str, ...], list[Word]] = {}
        has_other_clauses, children = False, []
        for child in q.subqueries:
            if isinstance(child, AllWords):
                groups.setdefault(child.fields, []).extend(_with_spans(child))
            elif (named := _languages_named(child, self._names.language)) is not None:
                languages = [code for code in named if languages is None or code in languages]
            else:
                has_other_clauses |= type(child) is not query.Not
        has_other_clauses |= len(groups) > 1
        for child in q.subqueries:
            if not isinstance(child, AllWords):
                children.append(self._gathered(child, languages))
            elif words := groups.pop(child.fields, None):
                children.append(
                    self._all_words(child.fields, words, languages, has_other_clauses, False)
                )
        alone = len(children) == 1 and q.boost == 1
        return children[0] if alone else query.And(children, boost=q.boost)

    def _all_words(
        self,
        names: Sequence[str],
        words: Sequence[Word],
        languages: Sequence[str] | None,
        has_other_clauses: bool,
        is_operand: bool,
    ) -> query.Query:
        """Stop words alone find little or nothing in text, but in a keyword field they count."""
        q = AllWords(names, words, languages, has_other_clauses, is_operand, self._lenient)
        if words[0].elsewhere is None or has_other_clauses:
            return q
        chain, pool = self._schema[names[0]].analyzer, frozenset(stop_word_languages())
        if not all(one.elsewhere is not None and chain.stopping(one.spelt, pool) for one in words):
            return q
        keywords = query.And([word.elsewhere for word in words])
        if languages is not None:
            codes = query.Or([query.Term(self._names.language, code) for code in languages])
            keywords = query.Require(keywords, codes)
        return AnyOf(names, [q, keywords], 1.0)


def refusal(cause: object) -> TrigramError:
    if isinstance(cause, TrigramError):
        return cause
    return QueryError(f"the query can't be parsed: {cause}")


def flattened(q: query.Query) -> query.Query:
    """Whoosh's `normalize` also does this, but it drops the words beside a ``field:*``."""
    q = mapped(q, flattened)
    return _flat(q) if type(q) in (query.And, query.Or) else q


def _flat(q: query.Query) -> query.Query:
    children = []
    for child in q.subqueries:
        if type(child) is type(q) and child.boost == 1 and not getattr(child, "scale", None):
            children += child.subqueries
        elif child is not query.NullQuery:
            children.append(child)
    q.subqueries = children
    if len(children) > 1 or (children and q.boost != 1):
        return q
    return children[0] if children else query.NullQuery


def _any_of(queries: Iterable[Any]) -> query.Query:
    given = [q for q in queries if q is not None]
    return query.Or(given) if len(given) > 1 else next(iter(given), None)


def _allow_translation(units: Sequence[query.Query], text: str) -> None:
    for unit in units:
        if isinstance(unit, AllWords):
            unit.words = tuple(w._replace(translatable=True) for w in unit.words)
        elif isinstance(unit, Unspaced):
            unit.translatable = True
        elif isinstance(unit, AnyOf) and (word := _HYPHENATED.fullmatch(text)):
            unit.translatable, unit.translatable_text = True, word[1].lower()


def _with_its_words(q: query.Query) -> Iterator[query.Query]:
    """A run of letters with no spaces may be a sentence, of which any word is enough."""
    yield q
    if isinstance(q, Unspaced):
        pieces = dict.fromkeys(piece for need in needs(q.text) for piece in need)
        words = (piece for piece in pieces if 1 < len(piece) < len(q.text))
        yield from (Unspaced(q.fields, word, q.boost, False) for word in words)


def _with_spans(q: AllWords) -> Sequence[Word]:
    if q.boost == 1 and q.words[0].span is not None:
        return q.words
    span = (q.startchar, q.endchar) if len(q.words) == 1 and q.startchar is not None else None
    return [word._replace(span=span, boost=word.boost * q.boost) for word in q.words]


def _languages_named(q: query.Query, field: str) -> list[str] | None:
    terms = list(q) if type(q) is query.Or else [q]
    named = all(type(term) is query.Term and term.fieldname == field for term in terms)
    return [term.text for term in terms] if named else None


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

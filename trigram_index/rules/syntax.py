"""The rule language: from a rule's text to its tree.

rule     = any+                    side by side means AND, and binds least, as in Whoosh
any      = all (OR all)*
all      = negated (AND negated)*
negated  = NOT* near
near     = operand (NEAR/n operand)*
operand  = word | "a phrase" | language:xx | ( rule )      a star may begin or end a term
         | field:value | field:"a value" | field:( rule )    see `fields.FIELDS`
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, NoReturn

from trigram_index.base.errors import RuleError, TrigramError
from trigram_index.base.language_codes import language_codes
from trigram_index.fields import date_range, fields_by_name

DEEPEST_NESTING = 100
FARTHEST_NEAR = 1_000_000

QUOTES = '"“”„«»'
_DATE_NAMES = "|".join(name for name, field in fields_by_name().items() if field.kind == "date")
_DATE_RANGE = rf"(?i:{_DATE_NAMES})" + r":[\[{][^\[\]{}]*[\]}]"
_TOKEN = re.compile(rf"[()]|{_DATE_RANGE}|[{QUOTES}][^{QUOTES}]*[{QUOTES}]?|[^\s(){QUOTES}]+")
NEAR = re.compile(r"NEAR/([0-9]{1,7})")
_OPERATORS = ("AND", "OR", "NOT")


class Term(NamedTuple):
    """A word or a phrase, as it was typed. An open side may lie inside a word."""

    text: str
    open_start: bool = False
    open_end: bool = False
    column: int = 0


class Proximity(NamedTuple):
    """One of the `left` terms within `distance` words of one of the `right`, in either order."""

    left: tuple[Term, ...]
    right: tuple[Term, ...]
    distance: int


class Language(NamedTuple):
    code: str


class Condition(NamedTuple):
    """A test of one of a document's fields. For the title, `value` is a rule."""

    field: str
    value: str

    def __str__(self) -> str:
        bare = self.field == "title" or self.value[0] in "[{" or " " not in self.value
        return f"{self.field}:{self.value}" if bare else f'{self.field}:"{self.value}"'


class Not(NamedTuple):
    operand: "Node"


class And(NamedTuple):
    operands: tuple["Node", ...]


class Or(NamedTuple):
    operands: tuple["Node", ...]


Node = Term | Proximity | Language | Condition | Not | And | Or
Speller = Callable[[Term], list[Term]]


class _Token(NamedTuple):
    text: str
    column: int


def parse(name: str, rule: str, spellings: Speller) -> tuple[Node, list[Term]]:
    """A rule's tree and its terms. Each term becomes the alternatives that `spellings` gives."""
    parser = _Parser(name, rule, spellings)
    tree = parser.rule(0)
    if parser.ahead.text:
        parser.fail("this bracket was never opened")
    return tree, parser.terms


def rule_error(name: str, rule: str, column: int, cause: str) -> RuleError:
    before, after = rule[max(0, column - 31) : column - 1], rule[column - 1 : column + 29]
    excerpt = re.sub(r"\s+", " ", f"{before}▶{after}")
    return RuleError(f"rule {name!r}, column {column}: {cause}: {excerpt}")


def _joined(operator: type[And | Or], operands: Sequence[Node]) -> Node:
    return operator(tuple(operands)) if len(operands) > 1 else operands[0]


class _Parser:
    def __init__(self, name: str, rule: str, spellings: Speller) -> None:
        self._name, self._rule, self._spellings = name, rule, spellings
        self._behind = self.ahead = self._end = _Token("", len(rule) + 1)
        self._stack = [_Token(one[0], one.start() + 1) for one in _TOKEN.finditer(rule)][::-1]
        self._take()
        self.terms: list[Term] = []
        self._field = ""  # the one whose value is being read
        known = fields_by_name().items()  # by name or alias
        self._fields = {key: one for key, one in known if one.kind != "file name"}

    def fail(self, cause: str, token: _Token | None = None) -> NoReturn:
        raise rule_error(self._name, self._rule, (token or self.ahead).column, cause)

    def _take(self) -> _Token:
        self._behind, self.ahead = self.ahead, self._stack.pop() if self._stack else self._end
        return self._behind

    def rule(self, depth: int) -> Node:
        operands = [self._any_of(depth)]
        while self.ahead.text not in ("", ")"):
            self._refuse_lowercase_operator(self._behind)
            self._refuse_lowercase_operator(self.ahead)
            operands.append(self._any_of(depth))
        return _joined(And, operands)

    def _any_of(self, depth: int) -> Node:
        alternatives = [[self._negated(depth)]]
        while self.ahead.text in ("AND", "OR"):
            if self._take().text == "OR":
                alternatives.append([])
            alternatives[-1].append(self._negated(depth))
        return _joined(Or, [_joined(And, operands) for operands in alternatives])

    def _refuse_lowercase_operator(self, token: _Token) -> None:
        capitals = token.text.upper()
        if capitals != token.text and (capitals in _OPERATORS or NEAR.fullmatch(capitals)):
            self.fail(f"write {capitals} for the operator, or put the word in quotes", token)

    def _negated(self, depth: int) -> Node:
        if depth > DEEPEST_NESTING:
            self.fail(f"nested more than {DEEPEST_NESTING} deep")
        if self.ahead.text == "NOT":
            self._take()
            return Not(self._negated(depth + 1))
        left, pairs = self._operand(depth), []
        while self.ahead.text == "NEAR" or self.ahead.text.startswith("NEAR/"):
            token = self._take()
            match = NEAR.fullmatch(token.text)
            if not match or not 1 <= int(match[1]) <= FARTHEST_NEAR:
                self.fail(f"NEAR needs a distance from 1 to {FARTHEST_NEAR}, as in NEAR/3", token)
            right = self._operand(depth)
            sides = self._side(left, token), self._side(right, token)
            pairs.append(Proximity(*sides, int(match[1])))
            left = right
        return _joined(And, pairs) if pairs else left

    def _side(self, node: Node, operator: _Token) -> tuple[Term, ...]:
        if isinstance(node, Or):
            return tuple(term for one in node.operands for term in self._side(one, operator))
        if not isinstance(node, Term):
            self.fail("NEAR joins words, phrases, or alternatives of them in brackets", operator)
        return (node,)

    def _operand(self, depth: int) -> Node:
        if self.ahead.text in ("", ")", *_OPERATORS) or NEAR.fullmatch(self.ahead.text):
            self.fail("expected a word, a phrase or a bracket")
        token = self._take()
        if token.text == "(":
            inner = self.rule(depth + 1)
            if not self._take().text:
                self.fail("this bracket is never closed", token)
            return inner
        field, colon, value = token.text.partition(":")
        field = field.lower() if colon else ""
        if self._field and field in ("language", *self._fields):
            self.fail(f"a field can't be inside {self._field}:", token)
        if field in self._fields:
            return self._in_field(field, _Token(value, token.column + len(field) + 1), depth)
        if self._field and self._fields[self._field].kind != "text":
            return self._condition(token)
        if field == "language":
            try:
                codes = language_codes(token.text.partition(":")[2])
            except TrigramError as error:
                self.fail(str(error), token)
            return _joined(Or, list(map(Language, codes)))
        terms = self._spellings(self._term(token))
        self.terms += terms
        return _joined(Or, terms)

    def _in_field(self, field: str, value: _Token, depth: int) -> Node:
        """What follows a field's colon: `value`, or else a quote or a bracket right after it."""
        if value.text:
            self._stack.append(self.ahead)
            self.ahead = value
        elif self.ahead.column != value.column or self.ahead.text in ("", ")"):
            self.fail(f"{field}: needs a value right after its colon", value)
        self._field = field
        node = self._operand(depth)  # A title's terms join `terms`, to be checked like any other.
        self._field = ""
        if self._fields[field].kind != "text":
            return node
        return Condition("title", self._rule[value.column - 1 : self.ahead.column - 1].strip())

    def _condition(self, token: _Token) -> Condition:
        value = self._unquoted(token)
        if not value:
            self.fail(f"{self._field}: needs a value", token)
        field = self._fields[self._field]
        value = field.aliases.get(self._field, "") + value
        if field.kind == "date":
            try:
                date_range(value)
            except TrigramError as error:
                self.fail(str(error), token)
        elif "*" in value.removeprefix("*@").removeprefix("*."):
            self.fail(f"{self._field}: takes whole names, with no star", token)
        return Condition(field.name, value.removeprefix("*"))

    def _unquoted(self, token: _Token) -> str:
        if token.text[0] not in QUOTES:
            return token.text
        if len(token.text) == 1 or token.text[-1] not in QUOTES:
            self.fail("this quote is never closed", token)
        return token.text[1:-1].strip()

    def _term(self, token: _Token) -> Term:
        text = token.text
        if text[0] in QUOTES:
            text = self._unquoted(token)
        elif text[0] in "-!" or "|" in text or "&&" in text:
            self.fail("the operators are AND, OR and NOT; put other signs in quotes", token)
        elif re.match(r"[A-Za-z]+:[^/]", text):
            fields = ", ".join(f"{field}:" for field in self._fields) + " and language:"
            self.fail(f"the fields are {fields}; quote other text with a colon", token)
        if "*" in text.strip("*"):
            self.fail("a star may only begin or end a term", token)
        return Term(text.strip("*"), text.startswith("*"), text.endswith("*"), token.column)

"""From a query's text to a tree: a tokenizer, then recursive descent.

Operators bind as Whoosh's do, in the order of `_BINDING`, and all of them before a mere space.
Strict reading refuses a malformed query. Lenient reading is for a search box: what only looks like
syntax is text, and each thing that is mended gets a note.
"""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

from whoosh.qparser import RangePlugin

from trigram_index.base.errors import LimitError, QueryError
from trigram_index.rules.syntax import FARTHEST_NEAR, NEAR, QUOTES
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import JOINED, extras_in
from trigram_index.text.stop_words import stop_words
from whoosh_trigram.parser.tokens import FieldNames

LONGEST_QUERY = 10_000
DEEPEST_QUERY = 30
# Whoosh's pipeline takes twice as long for each ANDNOT, ANDMAYBE or REQUIRE in a chain.
_MOST_BINARY = 8
_BINDING = {"REQUIRE": 1, "ANDMAYBE": 2, "ANDNOT": 3, "OR": 4, "AND": 5, "NEAR": 6}
_OPERATORS = frozenset([*_BINDING, "NOT"])
LEAVES = frozenset(["word", "pattern", "fuzzy", "phrase", "range", "every"])

_STRAIGHT = str.maketrans(dict.fromkeys(QUOTES, '"'))
_BLANK = re.compile(r"[\s\ud800-\udfff]")
_OPERATOR = "(?:AND|OR|NOT|ANDNOT|ANDMAYBE|REQUIRE)"
_BOUND = r"""'[^']*'|[^\[\]{} ][^\[\]{}]*?"""
_RANGE = re.compile(rf"[\[{{] *(?:({_BOUND}) +)??(?i:TO)(?: +({_BOUND}))? *[\]}}]")
_TEXT = re.compile(r"\w+|[^ ]")
# Each kind of token, as strict and as lenient reading know it. The first that fits is taken.
_TOKENS = {
    "bare": (r"""(?<![^ ])[^ -/:-@\[-`{-~՞؟፧−–]+(?![^ ])""",) * 2,
    "operator": (
        rf"(?<![^ (]){_OPERATOR}(?![^ )])|(?<=\))NOT(?= )|(?<![^ ()])NEAR/[^ ()]*",
        rf"(?<![^ ()])(?:{_OPERATOR}|NEAR/[^ ()]*)(?![^ ()])",
    ),
    "pipe": (None, r'(?<=[^ |] )\|\|?(?= +[^ |])|(?<=[\w")])\|(?=[\w"(])'),
    "address": (None, r'(?:\w+://|www\.)[^ "]*[^ ")]'),
    "every": (r"\*:\*", r"(?<![^ (])\*:\*(?![^ )])"),
    "field": (r"\w+:(?![ )]|$)", r"(?<![^ (+\-−–])\w+:(?![:)]|$)"),
    "phrase": ('"', '"'),
    "quoted": (r"(?<!\w)'.*?'(?![^ \])}])",) * 2,
    "range": (r"[\[{]", r"(?<![^ :(])[\[{]"),
    "open": (r"\(",) * 2,
    "close": (r"\)",) * 2,
    "boost": (r"(?<=[^ ])\^[0-9]*\.?[0-9]+(?![^ )])",) * 2,
    "fuzzy": (r"(?<=[^ ])~[0-9]?(?:/[0-9]{1,4})?", r"(?<=[^ ])~[0-9]?(?:/[0-9]{1,4})?(?![^ )^])"),
    # Not a star on its own, nor a question mark outside a word.
    "wildcard": ("[*?՞؟፧]", r"(?<=[^ (])\*+|\*+(?=[^ )*])|(?<=[\w*?])\?(?=[?*]*\w)"),
    # Not a negative number, a dash, or an option such as --help.
    "minus": (
        None,
        r"""(?<![^ (])(?!.\d{1,3}(?!\w)|.\d+[.,]\d)(?:[-−–](?=\w)|-(?=["(]|[^ -~]|[.#@*]\w))""",
    ),
    "text": (_TEXT.pattern,) * 2,
}
_GROUPS = [[f"(?P<{k}>{v[mode]})" for k, v in _TOKENS.items() if v[mode]] for mode in (0, 1)]
_STRICT, _LENIENT = (re.compile(f" *(?:{'|'.join(groups)})") for groups in _GROUPS)
_OPERATOR_LIKE = re.compile(r'[A-Za-z_]{2,}:["\w]')
_PASTED = re.compile(r' *(?:"[^"]*"|[^"<>:()]*?) *<([^<> ]+@[^<> ]+)>')
_NAME_WORD = re.compile(r" *(\w[\w.@'’+-]*)(?![^ )])")
_HEBREW_QUOTE = re.compile(r"(?<!\w)״|״(?!\w)")  # Inside a word, it marks an acronym.
_SLOP = re.compile(r"(?:~([1-9][0-9]{0,8})[0-9]*)?")
_NO_GROUP = re.compile(r"\((?: *\)|[ (]*$|\d+\) ?\d)")  # an empty bracket, or an area code
_GROUPED_DIGITS = re.compile(r"\d\S* \S* ?\S*\d")
_PLAIN_CAPITAL = re.compile(r"^\W*[^\W\d](?= [^\W\d])|(?<= )I(?= [^\W\dA-Z])")
_NOT_WILD = str.maketrans("*?[]՞؟፧", " " * 7)


@dataclass(slots=True)
class Node:
    """A token, or a part of the tree: one of the `LEAVES`, an operator, or a "group" of terms.

    `value` is a phrase's slop, a fuzzy word's edits and fixed letters, a range's ends and whether
    each is excluded, or NEAR's distances. A pattern's is its text, less any literal `*?[]`.
    """

    kind: str
    text: str = ""
    start: int = 0
    end: int = 0
    value: Any = None
    field: str | None = None
    boost: float = 1.0
    children: Sequence["Node"] = ()


def straightened(text: str) -> str:
    """With straight quotes, and spaces for all that is blank or not text. No offset changes."""
    if len(text) > LONGEST_QUERY:
        raise LimitError(f"a query may have at most {LONGEST_QUERY:,} characters")
    text = text if text.isprintable() else _BLANK.sub(" ", text)
    return text if text.isascii() else text.translate(_STRAIGHT)


def without_wildcards(text: str) -> str:
    return text.translate(_NOT_WILD)


class Syntax:
    """One text's `tokens` and `tree`, with the `notes` on what was mended.

    `fields` are the names that may stand before a colon. `kinds` are the kinds of token that count
    as syntax, if not all do. `literal` has the offsets of the marks that were taken for text.
    """

    def __init__(
        self, text: str, fields: FieldNames, lenient: bool, kinds: Container[str] | None = None
    ) -> None:
        self.text, self._fields, self._lenient = straightened(text), fields, lenient
        if lenient and "״" in text:
            self.text = _HEBREW_QUOTE.sub('"', self.text)
        self.tokens: list[Node] = []
        self.notes: list[str] = []
        self.operators: set[str] = set()
        self.literal: set[int] = set()
        self._brackets: list[int | None] = []  # The column of each open one, or None if it is text.
        self._word: Node | None = None  # The last token, while more text may join it.
        self._tokenize(_TOKENS if kinds is None else kinds)
        self._settle_operators()
        self._ahead = [Node("close"), *reversed(self.tokens)]
        self.tree = self._group(None, 0)

    def _mend(self, fault: str, remedy: str) -> None:
        if not self._lenient:
            raise QueryError(fault)
        self.notes.append(f"{fault[0].upper()}{fault[1:]}, so {remedy}.")

    def _tokenize(self, kinds: Container[str]) -> None:
        text, tokens, end = self.text, self.tokens, 0
        following = (_LENIENT if self._lenient else _STRICT).match
        joined = _joined_offsets(text) if _GROUPED_DIGITS.search(text) else ()
        while match := following(text, end):
            kind = match.lastgroup or ""
            (start, stop), piece = match.span(kind), match[kind]
            if end < start and end in joined and self._word and self._field().lower() != "date":
                self._add_text(end, start)
            elif kind == "bare":
                named = piece in _OPERATORS and piece != "NEAR" and "operator" in kinds
                token = Node(piece if named else "word", piece, start, stop)
                self._word, end = None if named else token, stop
                tokens.append(token)
                continue
            end = self._take(kind, piece, start, stop) if kind in kinds else 0
            end = end or self._add_text(start, start + len(next(_TEXT.finditer(piece))[0]))
        for column in filter(None, reversed(self._brackets)):
            self._mend(f"the bracket at column {column} is never closed", "it closes at the end")
            tokens.append(Node("close", "", len(text), len(text)))
        if self._lenient and not text.islower():
            # A capital that begins a query, and the pronoun I, are no acronyms.
            ends = {capital.end() for capital in _PLAIN_CAPITAL.finditer(text)}
            for token in (one for one in tokens if one.end in ends and one.kind == "word"):
                token.text = token.text.lower()

    def _take(self, kind: str, piece: str, start: int, end: int) -> int:
        """Read a piece as syntax, and return where that ends. It is 0 if the piece is text."""
        last = self.tokens[-1] if self.tokens and self.tokens[-1].end == start else None
        match kind:
            case "address":
                return self._add_text(start, end)
            case "wildcard" if not (self._lenient and piece == "?" and self._unspaced(start - 1)):
                return self._add_text(start, end, wild=True)
            case "text" if piece == "*" == self.text.strip():
                return self._add_text(start, end, wild=True)
            case "operator":
                return self._add(piece.partition("/")[0], piece, start, end)
            case "minus" | "pipe" | "every":
                return self._add({"minus": "NOT", "pipe": "OR"}.get(kind, kind), piece, start, end)
            case "field" if not (last and self._field()):
                return self._named(piece[:-1], start, end)
            case "quoted":
                return self._add("word", piece[1:-1], start, end)
            case "phrase":
                return self._phrase(start)
            case "range":
                return self._range(start)
            case "open":
                self._brackets.append(end if (opens := self._opens(start, last)) else None)
                return self._add(kind, piece, start, end) if opens else 0
            case "close" if self._brackets:
                return self._add(kind, piece, start, end) if self._brackets.pop() else 0
            case "close" if not self._lenient:
                raise QueryError(f"the bracket at column {end} was never opened")
            case "boost" if last and (last.kind in LEAVES or last.kind == "close"):
                last.boost, last.end, self._word = float(piece[1:]), end, None
                return end
            case "fuzzy" if last and last.kind == "word":
                edits, _, fixed = piece[1:].partition("/")
                last.kind, last.value = kind, (int(edits or 1), int(fixed or 0))
                last.end, self._word = end, None
                return end
        return 0

    def _named(self, typed: str, start: int, end: int) -> int:
        name, spaced = self._fields.meant(typed), self.text[end] == " "
        if name and self._lenient and self._fields.holds_people(name):
            if person := self._person(name, end):
                self._add("field", name, start, end)
                return self._add("word", *person)
        elif not name and self._lenient and _OPERATOR_LIKE.match(self.text, start):
            self.notes.append(f"{typed}: is not an operator, so it is read as words.")
        return self._add("field", name, start, end) if name and not spaced else 0

    def _person(self, field: str, start: int) -> tuple[str, int, int] | None:
        """With its span: a pasted ``Name <address>``, or as many words as one person has."""
        if pasted := _PASTED.match(self.text, start):
            return pasted[1], pasted.start(1), pasted.end()
        if not (word := _NAME_WORD.match(self.text, start)):
            return None
        first, end, known = word.start(1), word.end(), self._fields.is_person
        if first > start and known and not known(field, word[1]):
            return None  # It may be prose, as in "how to: install".
        while known and (word := _NAME_WORD.match(self.text, end)) and word[1] not in _OPERATORS:
            longer = self.text[first : word.end()]
            if "@" in longer or not known(field, longer):
                break
            end = word.end()
        return self.text[first:end], first, end

    def _add(self, kind: str, text: str, start: int, end: int, value: object = None) -> int:
        self.tokens.append(Node(kind, text, start, end, value))
        self._word = None
        return end

    def _add_text(self, start: int, end: int, wild: bool = False) -> int:
        if self._word is None or self._word.end != start:
            self._add("word", "", start, start)
        word = self._word = self.tokens[-1]
        piece = self.text[start:end]
        if wild:
            word.kind = "pattern"
        elif self._lenient:
            self.literal.update(range(start, end))
        pattern = without_wildcards(piece) if self._lenient and not wild else piece
        word.value = (word.value or word.text) + pattern
        word.text, word.end = word.text + piece, end
        return end

    def _field(self) -> str:
        """The field whose value is being read, if any."""
        index = len(self.tokens) - 1 - (self._word is not None)
        return self.tokens[index].text if index >= 0 and self.tokens[index].kind == "field" else ""

    def _unspaced(self, index: int) -> bool:
        return not self.text[index].isascii() and is_unspaced(self.text[index])

    def _in_word(self, index: int) -> bool:
        """Whether a search box's text has a letter or digit there, of a script with spaces."""
        inside = self._lenient and 0 <= index < len(self.text)
        return inside and self.text[index].isalnum() and not self._unspaced(index)

    def _opens(self, start: int, last: Node | None) -> bool:
        """Whether a bracket opens a group, unlike those of ``f(x)``, ``()`` and ``:(``."""
        if self._lenient and _NO_GROUP.match(self.text, start):
            return False
        if not self._lenient or last is None or last is not self._word or last.text == "+":
            return True
        return not self._in_word(start - 1) and ")" in self.text[start:]

    def _phrase(self, start: int) -> int:
        if self._in_word(start - 1):
            return 0
        text, end = self.text, self.text.find('"', start + 1)
        while end > 0 and self._in_word(end + 1):
            end = text.find('"', end + 1)
        if end > 0 and (slop := _SLOP.match(text, end + 1)):
            farthest = min(int(slop[1] or 1), FARTHEST_NEAR)
            inside, word = text[start + 1 : end], self._word
            if not self._lenient and word and word.end == start and word.text.endswith(":"):
                inside = self.tokens.pop().text + inside  # As Whoosh reads an unknown field.
            return self._add("phrase", inside, start, slop.end(), farthest)
        rest = text[start + 1 :]
        plain = text[start - 1 : start] in " (:+-" and rest[:1].isalnum() and '"' not in rest
        if self._lenient and not plain:
            return 0
        self._mend(f"the quote at column {start + 1} is never closed", "it closes at the end")
        return self._add("phrase", rest, start, len(text), 1)

    def _range(self, start: int) -> int:
        if match := _RANGE.match(self.text, start):
            typed = match.groups()
        elif not self._lenient and (match := RangePlugin.expr.match(self.text, start)):
            typed = match.group("start", "end")  # Whoosh needs no spaces around TO.
        else:
            return 0
        ends = [_bound(one or "") for one in typed]
        value = *ends, match[0][0] == "{", match[0][-1] == "}"
        return self._add("range", match[0], start, match.end(), value)

    def _settle_operators(self) -> None:
        """An operator that lacks a term is a word, and a small "or" between terms an operator."""
        tokens, binary = self.tokens, 0
        for index, token in enumerate(tokens):
            if token.kind in _OPERATORS:
                if fault := self._fault(token, index):
                    if " " in self.text.strip():
                        where = f"{token.text} at column {token.start + 1}"
                        self._mend(f"{where} needs {fault}", "it is read as a word")
                    token.kind = "word"
                    self.literal.add(token.start)
                elif token.kind not in ("NOT", "NEAR"):
                    self.operators.add(token.kind)
                    binary += token.kind not in ("AND", "OR")
            elif token.text in ("or", "and") and self._lenient and self._is_conjunction(index):
                token.kind = "OR" if token.text == "or" else "space"
        if binary > _MOST_BINARY:
            raise LimitError(f"use ANDNOT, ANDMAYBE and REQUIRE at most {_MOST_BINARY} times")

    def _fault(self, operator: Node, index: int) -> str:
        before = self.tokens[index - 1].kind if index else "open"
        after = self.tokens[index + 1].kind if index + 1 < len(self.tokens) else "close"
        if operator.kind != "NOT" and before not in LEAVES and before != "close":
            return "a term before it"
        if after == "close" or after in _BINDING:
            return "a term after it"
        if operator.kind == "NEAR":
            operator.value = int(operator.text[5:]) if NEAR.fullmatch(operator.text) else 0
            if not 1 <= operator.value <= FARTHEST_NEAR:
                return f"a distance from 1 to {FARTHEST_NEAR}, as in NEAR/3"
        return ""

    def _is_conjunction(self, index: int) -> bool:
        if not 0 < index < len(self.tokens) - 1:
            return False
        before, token, after = self.tokens[index - 1 : index + 2]
        if token.kind != "word" or self.text[token.start - 1 : token.end + 1] != f" {token.text} ":
            return False
        # The term before is taken from its space or bracket on, with its sign and its field.
        term = re.split("[ (]", self.text[: before.start])[-1] + before.text
        beside = {term.lower(), after.text.lower() if after.kind == "word" else ""}
        return (
            (before.kind in LEAVES or before.kind == "close")
            and (after.kind in LEAVES or after.kind in ("field", "open"))
            and all(re.match(r'[\w"(\[]', one) for one in (term, self.text[after.start]))
            and all(beside.isdisjoint(stop_words(language)) for language in ("en", "fr"))
        )

    def _group(self, field: str | None, depth: int) -> Node:
        """Terms side by side, up to and with the bracket that closes them."""
        ahead, children = self._ahead, []
        while (kind := ahead[-1].kind) != "close":
            if kind == "space":
                ahead.pop()
            children.append(self._expression(field, depth, 1))
        return Node("group", "", 0, 0, None, None, ahead.pop().boost, children)

    def _expression(self, field: str | None, depth: int, loosest: int) -> Node:
        """Terms joined by operators that bind at least as tightly as `loosest`."""
        ahead, node = self._ahead, self._term(field, depth)
        while (binding := _BINDING.get(kind := ahead[-1].kind, 0)) >= loosest:
            children, values = [node], []
            while ahead[-1].kind == kind:
                values.append(ahead.pop().value)
                children.append(self._expression(field, depth, binding + 1))
            node = Node(kind, "", 0, 0, values, None, 1.0, children)
        return node

    def _term(self, field: str | None, depth: int) -> Node:
        if depth > DEEPEST_QUERY:
            raise LimitError(f"brackets and NOT may be nested at most {DEEPEST_QUERY} deep")
        token = self._ahead.pop()
        if token.kind == "field":
            return self._term(token.text, depth)
        if token.kind == "open":
            return self._group(field, depth + 1)
        if token.kind == "NOT":
            deeper = depth + (self._ahead[-1].kind != "open")
            token.children = [self._expression(field, deeper, _BINDING["NEAR"])]
        token.field = field
        return token


def _joined_offsets(text: str) -> set[int]:
    """A number that was typed in groups, such as an IBAN, is one word."""
    return {n for one in extras_in(text) if one.kind == JOINED for n in range(one.start, one.end)}


def _bound(text: str) -> str | None:
    """One end of a range. None is open, as a star is in Solr's and Haystack's ranges."""
    text = text.strip()
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1] if quoted else None if text in ("", "*") else text

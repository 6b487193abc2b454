"""A search box's text, made into Whoosh's syntax. What only looks like syntax is escaped."""

import re
from collections.abc import Container

from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.extras import JOINED, extras_in
from trigram_index.text.stop_words import stop_words
from whoosh_trigram.parser.escaping import escaped
from whoosh_trigram.parser.syntax import DANGLING, straightened

_SYNTAX = re.compile(r"""["'()\[\]{}:*?~^՞؟፧-]|(?<!\S)(?=AND|OR|NOT|REQUIRE|NEAR).""")
_RANGE = re.compile(r"(?<![^\s:(])[\[{][^\[\]{}]*(?<![^\s\[{])(?:TO|to)(?![^\s\]}])[^\[\]{}]*[\]}]")
_ADDRESS = re.compile(r"(?:\w+://|www\.)[^\s\"]+")
_TEXT = re.compile(
    r"""
      [\[\]{}՞؟፧]                                  # Ranges are dealt with before.
    | \?(?![?*]*\w) | (?<![\w*?])\?                # Only inside a word is it a wildcard.
    | (?<![^\s(])\*+(?![^\s)])                     # A star on its own.
    | \^(?!\d*\.?\d+(?:[\s)]|$)) | (?<!\S)\^       # Not a boost.
    | ~(?!\d*(?:/\d+)?(?:[\s)^]|$)) | (?<!\S)~     # Not a fuzzy word.
    | (?<![^\s(])-(?![\w"(]|[^\x00-\x7f]|[.#@*]\w) # A dash, or an option such as --help.
    | (?<![^\s(])-(?=\d{1,3}(?!\w)|\d+[.,]\d)      # A negative number.
    """,
    re.VERBOSE,
)
_FIELD = re.compile(r"(\w*|\*):")
_CONJUNCTION = re.compile(r"(?<!\S)(?=(\w\S*) +(or|and) +(\w\S*))")
_OPERATOR = re.compile(r"(?<![^\s)])(AND|OR|ANDNOT|ANDMAYBE|REQUIRE)(?![^\s(])")
_IN_DATE = re.compile(r"\bdate:\S*$", re.IGNORECASE)
_GROUPED_DIGITS = re.compile(r"\d\S* \S* ?\S*\d")


def as_plain_text(text: str) -> str:
    """With no syntax at all."""
    return _SYNTAX.sub(lambda one: escaped(one[0]), straightened(text))


def operators_in(text: str) -> set[str]:
    """Those that were typed outside quotes, and between terms."""
    return set(_OPERATOR.findall(DANGLING.sub(" ", _outside_quotes(straightened(text)))))


def with_groups_whole(text: str) -> str:
    """A number that was typed in groups, such as an IBAN, becomes one word of the query."""
    for extra in extras_in(text) if _GROUPED_DIGITS.search(text) else ():
        outside = not text.count('"', 0, extra.start) % 2 and not _RANGE.search(text)
        if extra.kind == JOINED and outside and not _IN_DATE.search(text, 0, extra.start):
            number = text[extra.start : extra.end].replace(" ", escaped(" "))
            text = text[: extra.start] + number + text[extra.end :]
    return text


def as_syntax(text: str, fields: Container[str]) -> str:
    """What people mean by their text, in a form that parses."""
    text = re.sub(r"(?<![^\s(])[−–](?=\w)", "-", straightened(text))
    characters = list(text)

    def escape(start: int, stop: int) -> None:
        characters[start:stop] = escaped(text[start:stop])

    # In `bare`, what is settled already is blanked out with a letter.
    bare = text
    for start, stop in _quotes(text):
        if stop - start == 1:
            escape(start, stop)
        bare = bare[:start] + "x" * (stop - start) + bare[stop:]
    for address in _ADDRESS.finditer(bare):
        escape(address.start(), address.start() + len(address[0].rstrip(")")))
    bare = _ADDRESS.sub(
        lambda one: "x" * len(one[0].rstrip(")")) + one[0][len(one[0].rstrip(")")) :], bare
    )
    bare = _RANGE.sub(lambda one: "x" * len(one[0]), bare)
    for match in _TEXT.finditer(bare) if bare.strip() not in ("*", "*:*") else ():
        escape(*match.span())
    for index in _stray_colons(bare, fields), _stray_brackets(bare), _stray_marks(bare):
        for position in index:
            escape(position, position + 1)
    for match in _CONJUNCTION.finditer(bare):
        beside = {match[1].lower(), match[3].lower()}
        if beside.isdisjoint(stop_words("en")) and beside.isdisjoint(stop_words("fr")):
            characters[slice(*match.span(2))] = "OR" if match[2] == "or" else "   "
    while dangling := DANGLING.search(_outside_quotes("".join(characters))):
        start = dangling.start(dangling.lastgroup or 0)
        characters[start] = escaped(characters[start])
    return "".join(characters)


def _outside_quotes(text: str) -> str:
    return re.sub('"[^"]*"', lambda phrase: "x" * len(phrase[0]), text)


def _in_word(text: str, index: int) -> bool:
    """Whether a character is a letter or a digit of a script that has spaces."""
    return 0 <= index < len(text) and text[index].isalnum() and not is_unspaced(text[index])


def _quotes(text: str) -> list[tuple[int, int]]:
    """The spans of phrases, and of each quote that neither opens nor closes one."""
    spans, opened = [], None
    for index in (match.start() for match in re.finditer('"', text)):
        if opened is not None and not _in_word(text, index + 1):
            spans.append((opened, index + 1))
            opened = None
        elif opened is None and not _in_word(text, index - 1):
            opened = index
        else:
            spans.append((index, index + 1))
    return spans if opened is None else [*spans, (opened, opened + 1)]


def _stray_colons(text: str, fields: Container[str]) -> list[int]:
    def names_a_field(match: re.Match[str]) -> bool:
        before, after = text[: match.start()][-1:], text[match.end() :][:1]
        return before in " (-+" and after not in " :)" and (match[1] in fields or match[1] == "*")

    return [match.end() - 1 for match in _FIELD.finditer(text) if not names_a_field(match)]


def _stray_brackets(text: str) -> list[int]:
    """Those with no partner, and pairs that are empty or follow a word, as in ``f(x)``."""
    strays, opened = [], []
    for match in re.finditer("[()]", text):
        if match[0] == "(":
            opened.append(match.start())
        elif not opened:
            strays.append(match.start())
        else:
            start = opened.pop()
            follows = _in_word(text, start - 1) and not text[:start].endswith(("NOT", "AND", "OR"))
            if follows or not re.search(r"[^\s()]", text[start : match.start()]):
                strays += start, match.start()
    return strays + opened


def _stray_marks(text: str) -> list[int]:
    """Question marks beside scripts without spaces, which end a sentence there."""
    marks = (match.start() for match in re.finditer(r"(?<=.)\?", text))
    return [index for index in marks if is_unspaced(text[index - 1])]

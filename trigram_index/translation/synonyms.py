r"""A user's own terms: Solr's format for synonyms, and one more kind of line.

    # A comment
    UN, United Nations, Vereinte Nationen    each term stands for them all
    colour, couleur => color                 those on the left stand only for those on the right
    bank != Ufer                             neither is a translation of the other

Lines about the same term add up. A backslash makes the next character plain, as in ``1\,000``.
"""

import os
import re
from collections.abc import Iterable
from itertools import product
from unicodedata import normalize

from trigram_index.base.decoding import read_text
from trigram_index.base.errors import TrigramError
from trigram_index.base.types import StrPath
from trigram_index.text.words import TextWords, fold, text_words

SynonymSource = StrPath | Iterable[str]

# Spreadsheets save columns with semicolons or tabs, and other scripts have their own commas.
_TOKEN = re.compile(
    r"(?P<comment>^#.*|\s#(?:\s.*|$))|(?P<operator>=>|!=)"
    r"|(?P<comma>[,;\t\uff0c\u3001\u060c])|\\?(?P<character>.)"
)
_SIGNED = re.compile(r"\.[a-z]+|[a-z]+[+#]+")


class Synonyms:
    """The rules in some lines. `name` is what an error calls their source.

    >>> Synonyms(["UN, United Nations"]).alternatives["united", "nations"]
    ('un', 'united nations')
    """

    def __init__(self, lines: Iterable[str], name: StrPath = "synonyms") -> None:
        rules: list[str] = []
        alternatives: dict[tuple[str, ...], dict[str, None]] = {}
        forbidden: set[tuple[str, str]] = set()
        for number, line in enumerate(map(str.strip, lines), 1):
            try:
                left, operator, right = _parse(line)
            except TrigramError as error:
                raise TrigramError(f"{name}: line {number}: {error}: {line[:80]!r}") from None
            if left:
                rules.append(line)
            if operator == "!=":
                for one, other in product(fold(left), fold(right)):
                    forbidden |= {(one, other), (other, one)}
            else:
                for term in left:
                    key = tuple(term_words(term).folded)
                    alternatives.setdefault(key, {}).update(dict.fromkeys(right or left))
        self.lines = tuple(rules)  # without those that are blank or comments
        # From a term's folded words to the terms, in lower case, that it stands for.
        self.alternatives = {key: tuple(terms) for key, terms in alternatives.items()}
        self.forbidden = frozenset(forbidden)  # pairs of folded terms, in both orders

    @classmethod
    def load(cls, source: SynonymSource) -> "Synonyms":
        """From a file's path, or from lines. An empty string gives none."""
        if isinstance(source, str | os.PathLike):
            return cls(read_text(source).split("\n") if source else (), source)
        lines = list(source) if isinstance(source, Iterable) else [source]
        if not all(isinstance(line, str) for line in lines):
            raise TypeError("synonyms must be a path, or a list of lines such as 'a, b'")
        return cls(part for line in lines for part in line.lstrip("\ufeff").splitlines() or [""])


def term_words(term: str) -> TextWords:
    """`text_words`, but ``c++`` and ``.net`` keep their signs, as they do in an index."""
    return TextWords([term], [term], [0]) if _SIGNED.fullmatch(term) else text_words(term)


def _parse(line: str) -> tuple[list[str], str, list[str]]:
    """The terms on the left, the operator if there is one, and the terms on the right."""
    sides, operator = [[""]], ""
    for token in _TOKEN.finditer(normalize("NFC", line)):
        if token["operator"]:
            if operator:
                raise TrigramError("it has more than one => or !=")
            operator = token["operator"]
            sides.append([""])
        elif token["comma"]:
            sides[-1].append("")
        elif token["character"]:
            sides[-1][-1] += token["character"]
    left, right = _terms(sides[0]), _terms(sides[1]) if operator else []
    if operator and not (left and right):
        raise TrigramError(f"{operator} needs a term on each side")
    if not operator and len(left) == 1:
        raise TrigramError("it has only one term; write a, b or a => b or a != b")
    return left, operator, right


def _terms(texts: list[str]) -> list[str]:
    """A spreadsheet quotes some cells, and pads short rows with empty ones."""
    terms = [term for text in texts if (term := " ".join(text.replace('"', " ").lower().split()))]
    for term in terms:
        if not text_words(term).folded:
            raise TrigramError(f"{term!r} has no letter or digit to search for")
    return terms

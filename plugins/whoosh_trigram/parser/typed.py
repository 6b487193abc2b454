"""The operators of a search box's text."""

from whoosh_trigram.parser.syntax import Syntax


def operators_in(text: str) -> set[str]:
    return Syntax(text, (), lenient=True).operators

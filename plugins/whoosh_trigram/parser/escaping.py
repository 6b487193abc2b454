"""Text that must not be read as syntax.

Such a character is `escaped`: swapped for a private-use one that no plugin of Whoosh's knows, and
swapped back when its word is read. So no offset changes.
"""

import re

from whoosh.qparser import plugins, syntax

_PRIVATE = 0xF0000
_ESCAPED = re.compile("[\U000f0000-\U000f1fff]")
_QUOTED = re.compile(f'"[^"]*"|{plugins.SingleQuotePlugin.expr}')


def escaped(text: str) -> str:
    return "".join(chr(_PRIVATE + ord(one)) if ord(one) < 0x2000 else one for one in text)


def unescaped(text: str) -> str:
    return _ESCAPED.sub(lambda one: chr(ord(one[0]) - _PRIVATE), text)


class SingleQuotePlugin(plugins.SingleQuotePlugin):
    """Whoosh's ``'one term'``, whose inside is hidden from the checks that come before parsing."""

    @staticmethod
    def hidden(text: str) -> str:
        return _QUOTED.sub(lambda one: f"'{escaped(one['text'])}'" if one["text"] else one[0], text)

    def create(self, parser: object, match: re.Match[str]) -> syntax.WordNode:
        return syntax.WordNode(unescaped(match["text"]))

"""Markdown, as its page would show it. The title is the front matter's, or a first heading."""

import re

import cmarkgfm
from cmarkgfm.cmark import Options

from trigram_index.readers.html import page
from trigram_index.readers.kinds import File, Found

_FRONT_MATTER = re.compile(r"(?:-{3}|\+{3}) *\n([\w-]+ ?[:=].*?\n)[-+.]{3} *(?:\n|$)", re.DOTALL)
_TITLE = re.compile(r"""^title *[:=] *(?:[>|]-?\n +)?(["']?)(.*)\1$""", re.MULTILINE)


def read(file: File) -> Found:
    text, title = file.text().replace("\0", " "), ""
    if matter := _FRONT_MATTER.match(text):
        named = _TITLE.search(matter[1])
        text, title = text[matter.end() :], named[2].strip() if named else ""
    # Its own HTML is kept, since it has text too. Nothing shows that HTML.
    markup = cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE)
    document = page(file.name, markup)
    if not title and markup.startswith("<h1>"):
        title = document.text.partition("\n")[0]
    yield document._replace(title=title)

"""Markdown, as its page would show it. The title is the front matter's, or a first heading."""

import re
from html import escape

import cmarkgfm
from cmarkgfm.cmark import Options

from trigram_index.readers.file import File, ReadResults
from trigram_index.readers.formats.html import page
from trigram_index.text.dates import parse_date

_FRONT_MATTER = re.compile(r"(?:-{3}|\+{3}) *\n([\w-]+ ?[:=].*?\n)[-+.]{3} *(?:\n|$)", re.DOTALL)
_TITLE = re.compile(r"""^title *[:=] *(?:[>|]-?\n +)?(["']?)(.*)\1$""", re.MULTILINE)
_DATE = re.compile(r"""^(?:date|published|created) *[:=] *["']?([^"'#\n]+)""", re.M | re.I)
# A line of YAML or TOML: a key, an indented or empty line, an item, a comment, or a bracket.
_DATA_LINE = re.compile(r"""[\w.-]+ *[:=]|["'].*["'] *[:=]|\s|$|- |[#\[\]{}]""")
# A line for the site generator, such as "layout: post".
_SETTING = re.compile(r"[a-z_][\w.-]* *[:=] *(?:[!-~]*|[\d :.+TZ-]+) *")


def read_markdown(file: File) -> ReadResults:
    text, title, notes = file.text().replace("\0", " "), "", ""
    matter, date = _FRONT_MATTER.match(text), None
    if matter and (text[0] == "+" or all(map(_DATA_LINE.match, matter[1].splitlines()))):
        date = next(filter(None, map(parse_date, _DATE.findall(matter[1]))), None)
        named = _TITLE.search(matter[1])
        text, title = text[matter.end() :], named[2].strip() if named else ""
        # Prose between two rules can be valid YAML, so all but settings is kept, as a margin.
        lines = _TITLE.sub("", matter[1], count=1).splitlines()
        notes = "".join(f"<p>{escape(line)}</p>" for line in lines if not _SETTING.fullmatch(line))
    # Its own HTML is kept, since it has text too. Nothing shows that HTML.
    markup = cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE)
    document = page(file.name, f"{markup}<footer>{notes}</footer>" if notes else markup)
    if not title and markup.startswith("<h1>"):
        title = document.text.partition("\n")[0]
    yield document._replace(title=title, date=date or document.date)

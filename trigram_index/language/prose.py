"""Tells a writer's own prose from the code, logs and quoted mail that come with it."""

import re

_BLOCKS = re.compile(
    r"""
    ^[ ]{0,3}(```|~~~) (?s:.*?) (?:^[ ]{0,3}\1|\Z)       # fenced code
    | ^-{3,}[ ]?\w[^\n]{3,40}-{3,}\r?\n(?=\s{0,4}[\w ]{1,20}[:\uff1a]) (?s:.*)  # Original Message
    | ^[\w ]{1,20}[:\uff1a][^\n@]{1,80}@[^\n]{1,80}\n    # a quoted mail's headers, then its body
      (?:[\w ]{1,20}[:\uff1a][^\n]*\n){2} (?s:.*)
    """,
    re.MULTILINE | re.VERBOSE,
)
_PASTED_LINE = re.compile(
    r"""
    \s*(?:
        > | //[ ] | /\* | \$[ ]                         # a quotation, comment or command
        | \[?(?:\d[\d/.-]{5,9}[ T]|\w{3}[ ]+\d+[ ])?\d\d:\d\d:\d\d  # a log's time
        | \[?(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b
        | (?:npm[ ]ERR!|error:|warning:|fatal:|Traceback[ ]\(|Caused[ ]by:|File[ ]")
        | [\w.]{1,200}(?:Error|Exception|Warning):
        | (?:SELECT|FROM|WHERE|INSERT[ ]INTO|ORDER[ ]BY|GROUP[ ]BY)[ ][a-z*]
    )
    """,
    re.VERBOSE,
)
_LINK = re.compile(r"https?://[!-~]+")
# It opens with one set of characters, which `re` seeks several times as fast as alternatives.
_CODE_MARK = re.compile(
    r"""[{}=<>\\_(.:;]
    (?: (?<![_(.:;]) | (?<=_)(?=\w) | (?<=[a-z]\() | (?<=[a-z]\.)[a-z]{2} | (?<=:): | (?<=;)\s*$ )
    """,
    re.VERBOSE,
)
_CHARACTERS_PER_MARK = 25


def prose_of(text: str) -> str:
    """The writer's own prose."""
    # Headers that open a text are the writer's own.
    if "\n" in text:
        text = _BLOCKS.sub(lambda block: "" if block[1] or block.start() else block[0], text)
    return _LINK.sub(" ", "\n".join("" if _is_pasted(line) else line for line in text.split("\n")))


def _is_pasted(line: str) -> bool:
    if _PASTED_LINE.match(line):
        return True
    # Code is nearly all ASCII, so other letters speak for prose that only names some.
    size = len(line.encode("utf-8", "replace"))
    return len(_CODE_MARK.findall(_LINK.sub("", line))) * _CHARACTERS_PER_MARK >= size

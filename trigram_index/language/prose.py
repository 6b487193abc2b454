"""Tells a writer's own prose from the code, logs and quoted mail that come with it."""

import re

import numpy as np

from trigram_index.base.types import Bools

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
_CODE_MARK = re.compile(r"[{}=<>\\]|_(?=\w)|\((?<=[a-z]\()|\.(?<=[a-z]\.)[a-z]{2}|::|;\s*$")
_CHARACTERS_PER_MARK = 25


def prose_mask(text: str) -> Bools:
    """For each character, whether it is in the writer's own prose."""
    mask = np.ones(len(text), np.bool_)
    start = 0
    for line in text.split("\n"):
        if line and _is_pasted(line):
            mask[start : start + len(line)] = False
        start += len(line) + 1
    for block in _BLOCKS.finditer(text):
        if block[1] or block.start():  # Headers that open a text are the writer's own.
            mask[block.start() : block.end()] = False
    for link in _LINK.finditer(text):
        mask[link.start() : link.end()] = False
    return mask


def _is_pasted(line: str) -> bool:
    if _PASTED_LINE.match(line):
        return True
    # Code is nearly all ASCII, so other letters speak for prose that only names some.
    size = len(line.encode("utf-8", "replace"))
    return len(_CODE_MARK.findall(_LINK.sub("", line))) * _CHARACTERS_PER_MARK >= size

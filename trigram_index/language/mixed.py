"""The main language of a mixed text: the one that most of the writer's prose is in."""

import re

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.jit.kernels import at, clear, fixed_kernel, int64, step
from trigram_index.language.judge import JudgeWorkspace
from trigram_index.language.sentences import RUN_SIZE, add_foreign
from trigram_index.text.alphabet import BLANK
from trigram_index.text.scan import read_text, scan_span, word_end

# How many Latin letters a character is worth, from each code point on: Hebrew and Arabic omit
# vowels, Ethiopic and Hangul write syllables, and Chinese writes more still.
_WORTH = {0: 1.0, 0x590: 1.25, 0x900: 1.0, 0x1200: 1.7, 0x1780: 1.0, 0x3000: 3.0, 0xAC00: 2.3}
_RANGE_STARTS, _RANGE_WORTH = np.array(list(_WORTH)), np.array(list(_WORTH.values()))
# With fewer letters of prose, what was pasted is all there is to go by.
_FEWEST_LETTERS = 16
# A long text is judged by so many evenly spaced pieces, of so many characters.
_PIECES, _PIECE = 40, 1500
LONGEST_WHOLE = _PIECES * _PIECE
LONGEST_EXCERPT = LONGEST_WHOLE + _PIECES


def excerpt(text: str) -> str:
    """As much of a text as its main language needs: all of it, unless it is long."""
    if len(text) <= LONGEST_WHOLE:
        return text
    pieces = []
    for start in np.linspace(0, len(text) - _PIECE, _PIECES, dtype=int).tolist():
        # A line's start shows whether it is quoted, so a piece begins with one if it can.
        line = text.find("\n", start, start + _PIECE // 2) + 1 if start else 0
        pieces.append(text[line or start : start + _PIECE])
    return "\n".join(pieces)


@step
def _letters(workspace: JudgeWorkspace, first: int, stop: int) -> int:
    """How many Latin letters some words are worth."""
    scanned, total = workspace.scanned, 0.0
    for word in range(first, stop):
        start, script = int64(scanned.word_starts[at(word)]), 0
        letter = scanned.letters[at(start)]
        while script + 1 < len(_RANGE_STARTS) and letter >= _RANGE_STARTS[script + 1]:
            script += 1
        total += _RANGE_WORTH[script] * (word_end(scanned, word) - start) * (letter > ord("9"))
    return int64(total)


@fixed_kernel
def keep_main_part(
    workspace: JudgeWorkspace, strings: int, language: int, runs: Int64s, is_whole: bool
) -> int:
    """Leave a text's sentences in its main language in the workspace, and return their length.

    `strings` is the `id` of a tuple with the text. `language` is a first guess. It is compared with
    the commonest language among the sentences that are foreign to it, and a sentence that could be
    in either counts for both. `runs` has a row for each of the two.
    Unless the text `is_whole`, it gives -1 for too few letters.
    """
    scanned, by_language, zero = workspace.scanned, workspace.buffers.scores[1], int64(0)
    characters, offsets = scanned.characters, scanned.word_offsets
    length = read_text(strings, zero, characters, zero)
    words = scan_span(workspace.letters, scanned, zero, length, zero, zero)[1]
    offsets[words] = length
    if not is_whole and _letters(workspace, zero, words) < _FEWEST_LETTERS:
        return -1

    # The main language is the one to which fewest letters are foreign.
    row, enough, fewest, cuts = 0, words + 1, 1 << 62, runs[0, :0]
    while True:
        count, foreign = add_foreign(
            workspace, (zero, words), language, runs[row], zero, enough, True
        )
        clear(by_language)
        for run in range(0, count, RUN_SIZE):
            _, first, stop, other = runs[row, run : run + RUN_SIZE]
            by_language[other] += _letters(workspace, first, stop)
        if by_language.sum() >= fewest:
            break
        if foreign >= enough:  # It stopped too soon to rule the rival out.
            enough = words + 1
            continue
        fewest, cuts = by_language.sum(), runs[row, :count]
        if row or not count:
            break
        row, language, enough = 1, by_language.argmax(), foreign

    for run in range(0, len(cuts), RUN_SIZE):
        clear(characters[offsets[cuts[run + 1]] : offsets[cuts[run + 2]]], BLANK)
    size, after_blank = 0, True  # Runs of blanks are closed up, or they would be sampled.
    for character in characters[:length]:
        characters[at(size)] = max(character, BLANK)
        size += (character > BLANK) | (not after_blank)
        after_blank = character <= BLANK
    return size - (after_blank and size > 0)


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

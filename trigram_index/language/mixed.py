"""Mixed texts: their foreign sentences, and the language that most of the writer's prose is in.

Foreign sentences are sought in every indexed document, so the tests go from cheap to costly. A few
words that are typical of the text's language clear most sentences. The word lists clear most of
the rest, and spelling is weighed only for a sentence that still looks foreign.
"""

import re

import numpy as np

from trigram_index.base.types import Int32s, Int64s, UInt32s
from trigram_index.jit.kernels import at, clear, fixed_kernel, int64, prefetch, step
from trigram_index.language import judge, table
from trigram_index.language.judge import FULL_VOTE, NO_COLUMN, VOTED_NAT, Workspace, vote_of
from trigram_index.language.table import NAT, Range
from trigram_index.text.alphabet import BLANK, CAPITAL, SEPARATOR, UNSPACED
from trigram_index.text.scan import Scan, entry_of, kind_of, read_text, scan_span, word_end

# No foreign sentence is shorter, which bounds how many a scan can hold.
FEWEST_WORDS = 3
# Text without punctuation is cut after this many words.
_MOST_WORDS = 48
# Words are looked up in groups, so that their cache misses overlap.
_WORDS_AT_ONCE = 3
_STOPS = tuple(map(ord, '.!?:"()[]|'))
_WIDE_STOPS = tuple(map(ord, "«»“”„…\u3002\uff01\uff1f\u0964\u061f\u06d4\u1362\u0589\u104b\u17d4"))
_ASCII_END, _LATIN_END, _LATIN_ADDITIONAL = 0x80, 0x370, 0x1E  # The last is a block of 256 letters.
_LATIN, _OTHER_SCRIPT = 1, 2

# The constants below were checked on the FLORES training sentences.
# A word is typical of a language if no other makes it more likely by more than this.
_TYPICAL, _ATYPICAL = 1 * NAT, 3 * NAT
_TYPICAL_WORDS_TO_CLEAR = 2
_LISTED_LEAD = 6 * VOTED_NAT
# With this lead in the lists, and this more for each word, a rough reading weighs no spelling.
_PLAIN_LEAD, _PLAIN_LEAD_PER_WORD = 12 * VOTED_NAT, 2 * VOTED_NAT
# The lead that makes a sentence foreign. Close neighbours fall short of the part for each word.
_LEAD, _LEAD_PER_WORD = 9 * VOTED_NAT, 2.5 * NAT
# The share of the best possible score that its language must have.
_GOOD_FIT = 0.8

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


def empty_runs(words: int) -> Int32s:
    """Room for the runs among so many words: each one's first word, stop word and language."""
    return np.empty((words // FEWEST_WORDS + 1, 3), np.int32)


@step
def _follows_stop(entries: UInt32s, scanned: Scan, word: int) -> bool:
    """Whether the characters between a word and the one before it end a sentence."""
    characters, start = scanned.characters, int64(scanned.word_offsets[at(word)])
    last = characters[at(start - 1)]
    for offset in range(start - 1, int64(scanned.word_offsets[at(word - 1)]), -1):
        character = int64(characters[at(offset)])
        if character == BLANK:
            continue
        if kind_of(entry_of(entries, character)) != SEPARATOR:
            break
        if character == ord("\n"):
            # A line that was only wrapped goes on in lower case, with no indent.
            capital = entry_of(entries, characters[at(start)]) & CAPITAL
            if capital or offset < start - 1:
                return True
        elif character >= _ASCII_END:
            if character in _WIDE_STOPS:
                return True
        elif character != ord(",") and last != ord(".") and character in _STOPS:
            return True  # Not the dot inside a number or a name, which a word follows at once.
    return False


@step
def _sentence_end(entries: UInt32s, scanned: Scan, first: int, stop: int) -> int:
    """The word after a sentence's last. A change to or from Latin letters ends one too."""
    scripts, stop = 0, min(stop, first + _MOST_WORDS)
    for word in range(first, stop):
        letter = int64(scanned.letters[at(scanned.word_starts[at(word)])])
        latin = (letter < _LATIN_END) | (letter >> 8 == _LATIN_ADDITIONAL)
        scripts |= (_LATIN if latin else _OTHER_SCRIPT) * (letter > ord("9"))
        if word == first:
            continue
        offset = int64(scanned.word_offsets[at(word)])
        before = int64(scanned.characters[at(max(offset - 2, 0))])
        after_blank = scanned.characters[at(max(offset - 1, 0))] == BLANK
        plain = after_blank & (kind_of(entry_of(entries, before)) != SEPARATOR)
        both_scripts = scripts == _LATIN | _OTHER_SCRIPT
        if both_scripts or (not plain and _follows_stop(entries, scanned, word)):
            return word
    return stop


@step
def _listed_rival(work: Workspace, first: int, stop: int, own: Range) -> tuple[int, int]:
    """By the word lists, the best other column for a sentence, and its lead over the `own` ones."""
    scanned, listed, keys = work.scanned, work.listed, work.keys
    clear(listed)
    balance = 0
    for group in range(first, stop, _WORDS_AT_ONCE):
        count = 0
        for word in range(group, min(group + _WORDS_AT_ONCE, stop)):
            start = int64(scanned.word_starts[at(word)])
            keys[at(count)] = table.word_key(scanned.letters, start, word_end(scanned, word))
            prefetch(work.weights.starts, keys[at(count)] >> table.CHECK_BITS)
            count += scanned.letters[at(start)] > ord("9")
        table.prefetch_entries(work.weights, keys, 0, count)
        for index in range(count):
            before = listed[at(own[0])], listed[at(own[1])]
            greatest = table.add_weights(work.weights, keys[at(index)], FULL_VOTE, listed)
            gain = max(listed[at(own[0])] - before[0], listed[at(own[1])] - before[1])
            weight = gain // FULL_VOTE
            balance += (weight > 0) & (weight >= greatest - _TYPICAL)
            balance -= weight < greatest - _ATYPICAL
            if balance == _TYPICAL_WORDS_TO_CLEAR:
                return int64(NO_COLUMN), int64(0)
    rival, score = judge.best_column(work.settings, listed, own[0], 0)
    return rival, score - max(listed[own[0]], listed[own[1]])


@step
def _foreign_column(work: Workspace, first: int, stop: int, own: Range, previous: int) -> int:
    """The column of a sentence's language if that is clearly not `own`, else `NO_COLUMN`.

    `previous` is the column of the text's last foreign sentence, which wins a close contest.
    """
    entries, scanned, scores = work.alphabet.entries, work.scanned, work.combined
    clear(scores)
    votes = common_votes = 0  # Common words are those that don't look like names.
    for word in range(first, stop):
        span = int64(scanned.word_starts[at(word)]), word_end(scanned, word)
        vote = vote_of(entries, scanned, word, span[1], int64(scanned.word_offsets[at(first)]))
        if vote and judge.weigh_word(work, span, vote, int64(NO_COLUMN), int64(NO_COLUMN)):
            kind = kind_of(entry_of(entries, scanned.letters[at(span[0])]))
            votes += vote
            common_votes += vote * (vote == FULL_VOTE or kind == UNSPACED)
    winner, score = judge.best_column(work.settings, scores, own[0], 0)
    required = _LEAD + _LEAD_PER_WORD * votes
    if previous != NO_COLUMN and scores[previous] + _LEAD > score:
        winner, score, required = previous, int64(scores[previous]), required - _LEAD / 2
    worded = common_votes >= max(FEWEST_WORDS * FULL_VOTE, votes // 3)
    leads = score - max(scores[own[0]], scores[own[1]]) >= required
    fits = scores[winner] >= _GOOD_FIT * judge.MOST_PER_WORD * votes
    return winner if worded and leads and fits else NO_COLUMN


@step
def foreign_runs(
    work: Workspace, words: Range, language: int, runs: Int32s, enough: int, rough: bool
) -> tuple[int, int]:
    """Find the runs of foreign sentences among a text's words, and write them if `runs` has rows.

    Returns how many it wrote, and how many words they cover. It stops at `enough` words.
    A `rough` reading may take a list of names for a sentence, which is no harm to a main language.
    """
    own = int64(work.settings.columns[language, 0]), int64(work.settings.columns[language, 1])
    (stop, text_stop), count, foreign, run_stop = words, 0, 0, 0
    previous, bridged = int64(NO_COLUMN), False
    while own[0] != NO_COLUMN and stop < text_stop and foreign < enough:
        first, stop = stop, _sentence_end(work.alphabet.entries, work.scanned, stop, text_stop)
        if stop - first < FEWEST_WORDS:
            continue
        column, lead = _listed_rival(work, first, stop, own)
        if lead < _LISTED_LEAD:
            column = int64(NO_COLUMN)
        elif not rough or lead < _PLAIN_LEAD + _PLAIN_LEAD_PER_WORD * (stop - first):
            column = _foreign_column(work, first, stop, own, previous)
        if column != NO_COLUMN:
            # A word or two between sentences of one language join them.
            joins = bridged and column == previous and first - run_stop < FEWEST_WORDS
            foreign += stop - (run_stop if joins else first)
            if len(runs) and not joins:
                runs[count, 0], runs[count, 2] = first, work.settings.languages[column]
                count += 1
            if len(runs):
                runs[count - 1, 1] = stop
            run_stop, previous = stop, column
        bridged = column != NO_COLUMN
    return count, foreign


@fixed_kernel
def find_foreign(work: Workspace, languages: Int64s, runs: Int32s) -> int:
    """Write the runs of foreign sentences in all a scan's texts, and return how many there are.

    `languages` has the number of each text's, or -1 to skip the text.
    """
    bounds, count = work.scanned.text_words, 0
    for text in range(len(languages)):
        words = bounds[text], bounds[text + 1]
        count += foreign_runs(work, words, languages[text], runs[count:], words[1], False)[0]
    return count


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
def _letters(scanned: Scan, first: int, stop: int) -> int:
    """How many Latin letters some words are worth."""
    total = 0.0
    for word in range(first, stop):
        start, script = int64(scanned.word_starts[at(word)]), 0
        letter = scanned.letters[at(start)]
        while script + 1 < len(_RANGE_STARTS) and letter >= _RANGE_STARTS[script + 1]:
            script += 1
        total += _RANGE_WORTH[script] * (word_end(scanned, word) - start) * (letter > ord("9"))
    return int64(total)


@fixed_kernel
def keep_main_part(work: Workspace, strings: int, language: int, runs: Int32s, whole: bool) -> int:
    """Leave a text's sentences in its main language in the workspace, and return their length.

    `strings` is the `id` of a tuple with the text. `language` is a first guess. It is compared with
    the commonest language among the sentences that are foreign to it, and a sentence that could be
    in either counts for both. `runs` has room for the runs of both.
    Unless the text is `whole`, it gives -1 for too few letters.
    """
    scanned, by_language, zero = work.scanned, work.combined, int64(0)
    characters, offsets = scanned.characters, scanned.word_offsets
    length = read_text(strings, zero, characters, zero)
    words = scan_span(work.alphabet, scanned, zero, length, zero, zero)[1]
    offsets[words] = length
    if not whole and _letters(scanned, zero, words) < _FEWEST_LETTERS:
        return -1

    # The main language is the one to which fewest letters are foreign.
    row, enough, fewest, cuts = 0, words + 1, 1 << 62, runs[:0]
    while True:
        count, foreign = foreign_runs(work, (zero, words), language, runs[row:], enough, True)
        clear(by_language)
        for first, stop, other in runs[row : row + count]:
            by_language[other] += _letters(scanned, int64(first), int64(stop))
        if by_language.sum() >= fewest:
            break
        if foreign >= enough:  # It stopped too soon to rule the rival out.
            enough = words + 1
            continue
        fewest, cuts = by_language.sum(), runs[row : row + count]
        if row or not count:
            break
        row, language, enough = count, int64(by_language.argmax()), foreign

    for first, stop, _ in cuts:
        clear(characters[offsets[first] : offsets[stop]], BLANK)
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

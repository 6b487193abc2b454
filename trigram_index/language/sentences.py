"""Cuts a text into sentences, and finds those that are not in the text's language.

This runs on every indexed document, so the tests go from cheap to costly. A few words that are
typical of the text's language clear most sentences. The word lists clear most of the rest, and
spelling is weighed only for a sentence that still looks foreign.
"""

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.jit.kernels import at, clear, fixed_kernel, int64, prefetch, step
from trigram_index.language.judge import (
    MOST_PER_WORD,
    VOTED_NAT,
    JudgeWorkspace,
    best_column,
    weigh_word,
)
from trigram_index.language.sampling import FULL_VOTE, vote_of
from trigram_index.language.scoring import CHECK_BITS, NAT, add_weights, prefetch_entries, word_key
from trigram_index.text.alphabet import BLANK, CAPITAL, SEPARATOR, UNSPACED, Alphabet
from trigram_index.text.scan import Scan, entry_of, kind_of, word_end

NO_COLUMN = -1
RUN_SIZE = 4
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


def empty_runs(words: int, rows: int = 1) -> Int64s:
    """Each row has room for the runs among so many words."""
    return np.empty((rows, (words // FEWEST_WORDS + 1) * RUN_SIZE), np.int64)


@step
def _follows_stop(letters: Alphabet, scanned: Scan, word: int) -> bool:
    """Whether the characters between a word and the one before it end a sentence."""
    characters, start = scanned.characters, int64(scanned.word_offsets[at(word)])
    last = characters[at(start - 1)]
    for offset in range(start - 1, int64(scanned.word_offsets[at(word - 1)]), -1):
        character = int64(characters[at(offset)])
        if character == BLANK:
            continue
        if kind_of(entry_of(letters.entries, character)) != SEPARATOR:
            break
        if character == ord("\n"):
            # A line that was only wrapped goes on in lower case, with no indent.
            capital = entry_of(letters.entries, characters[at(start)]) & CAPITAL
            if capital or offset < start - 1:
                return True
        elif character >= _ASCII_END:
            if character in _WIDE_STOPS:
                return True
        elif character != ord(",") and last != ord(".") and character in _STOPS:
            return True  # Not the dot inside a number or a name, which a word follows at once.
    return False


@step
def _sentence_end(letters: Alphabet, scanned: Scan, first: int, stop: int) -> int:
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
        plain = after_blank & (kind_of(entry_of(letters.entries, before)) != SEPARATOR)
        if scripts == _LATIN | _OTHER_SCRIPT or (
            not plain and _follows_stop(letters, scanned, word)
        ):
            return word
    return stop


@step
def _listed_rival(
    workspace: JudgeWorkspace, first: int, stop: int, own: tuple[int, int]
) -> tuple[int, int]:
    """By the word lists, the best other column for a sentence, and its lead over the `own` ones."""
    _, table, settings, scanned, sample, buffers, _ = workspace
    listed, keys = buffers.scores[0], sample.keys
    clear(listed)
    balance = 0
    for group in range(first, stop, _WORDS_AT_ONCE):
        count = 0
        for word in range(group, min(group + _WORDS_AT_ONCE, stop)):
            start = int64(scanned.word_starts[at(word)])
            keys[at(count)] = word_key(scanned.letters, start, word_end(scanned, word))
            prefetch(table.starts, keys[at(count)] >> CHECK_BITS)
            count += scanned.letters[at(start)] > ord("9")
        prefetch_entries(table, keys, 0, count)
        for index in range(count):
            before = listed[at(own[0])], listed[at(own[1])]
            greatest = add_weights(table, keys[at(index)], FULL_VOTE, listed)
            gain = max(listed[at(own[0])] - before[0], listed[at(own[1])] - before[1])
            weight = gain // FULL_VOTE
            balance += (weight > 0) & (weight >= greatest - _TYPICAL)
            balance -= weight < greatest - _ATYPICAL
            if balance == _TYPICAL_WORDS_TO_CLEAR:
                return int64(NO_COLUMN), int64(0)
    rival, score = best_column(settings, listed, own[0], 0)
    return rival, score - max(listed[own[0]], listed[own[1]])


@step
def _foreign_column(
    workspace: JudgeWorkspace, first: int, stop: int, own: tuple[int, int], previous: int
) -> int:
    """The column of a sentence's language if that is clearly not `own`, else `NO_COLUMN`.

    `previous` is the column of the text's last foreign sentence, which wins a close contest.
    """
    letters, table, settings, scanned, _, buffers, _ = workspace
    scores, support = buffers.scores[1], buffers.word[1]
    clear(scores)
    votes = common_votes = 0  # Common words are those that don't look like names.
    for word in range(first, stop):
        span = int64(scanned.word_starts[at(word)]), word_end(scanned, word)
        vote = vote_of(letters, scanned, word, span[1], int64(scanned.word_offsets[at(first)]))
        no_rivals = int64(-1), int64(-1)
        if vote and weigh_word(table, settings, scanned.letters, span, no_rivals, buffers):
            kind = kind_of(entry_of(letters.entries, scanned.letters[at(span[0])]))
            votes += vote
            common_votes += vote * (vote == FULL_VOTE or kind == UNSPACED)
            for column in range(len(scores)):
                scores[at(column)] += vote * support[at(column)]
    winner, score = best_column(settings, scores, own[0], 0)
    required = _LEAD + _LEAD_PER_WORD * votes
    if previous != NO_COLUMN and scores[previous] + _LEAD > score:
        winner, score, required = previous, int64(scores[previous]), required - _LEAD / 2
    if (
        common_votes >= max(FEWEST_WORDS * FULL_VOTE, votes // 3)
        and score - max(scores[own[0]], scores[own[1]]) >= required
        and scores[winner] >= _GOOD_FIT * MOST_PER_WORD * votes
    ):
        return winner
    return NO_COLUMN


@step
def add_foreign(
    workspace: JudgeWorkspace,
    words: tuple[int, int],
    language: int,
    runs: Int64s,
    count: int,
    enough: int,
    rough: bool,
) -> tuple[int, int]:
    """Add the runs of foreign sentences among a text's words, unless `runs` is empty.

    Returns how much of it is now filled, and how many words they cover. It stops at `enough`.
    A `rough` reading may take a list of names for a sentence, which is no harm to a main language.
    """
    own = int64(workspace.columns[language, 0]), int64(workspace.columns[language, 1])
    (stop, text_stop), foreign, run_stop = words, 0, 0
    previous, bridged = int64(NO_COLUMN), False
    while own[0] != NO_COLUMN and stop < text_stop and foreign < enough:
        first, stop = stop, _sentence_end(workspace.letters, workspace.scanned, stop, text_stop)
        if stop - first < FEWEST_WORDS:
            continue
        column, lead = _listed_rival(workspace, first, stop, own)
        if lead < _LISTED_LEAD:
            column = int64(NO_COLUMN)
        elif not rough or lead < _PLAIN_LEAD + _PLAIN_LEAD_PER_WORD * (stop - first):
            column = _foreign_column(workspace, first, stop, own, previous)
        if column != NO_COLUMN:
            # A word or two between sentences of one language join them.
            joins = bridged and column == previous and first - run_stop < FEWEST_WORDS
            foreign += stop - (run_stop if joins else first)
            if len(runs) and not joins:
                runs[count + 1], runs[count + 3] = first, workspace.settings.languages[column]
                count += RUN_SIZE
            if len(runs):
                runs[count - RUN_SIZE + 2] = stop
            run_stop, previous = stop, column
        bridged = column != NO_COLUMN
    return count, foreign


@fixed_kernel
def find_foreign(workspace: JudgeWorkspace, languages: Int64s, runs: Int64s) -> int:
    """Write each run of foreign sentences to `runs`, and return how much of it is filled.

    A run is four numbers: the text, the first word, the stop word and the language's number.
    `languages` has the number of each text's, or -1 to skip the text.
    """
    bounds, count = workspace.scanned.text_words, int64(0)
    for text in range(len(languages)):
        before, words = count, (bounds[text], bounds[text + 1])
        count = add_foreign(workspace, words, languages[text], runs, count, words[1], False)[0]
        for row in range(before, count, RUN_SIZE):
            runs[row] = text
    return count

"""The evaluator: runs each search's table of tests against a scan.

The searches are themselves indexed by word and trigram, as in Lucene's monitor. A document first
"wakes" the searches that it could match, which makes them candidates. Each candidate then runs
its table against the document's own trigram table. Waking and trigram tests may over-select and
never miss; a term counts only once it is confirmed on the folded letters, so results are exact.
"""

from typing import NamedTuple

from trigram_index.base.types import Float32s, Float64s, Int32s, Int64s, UInt8s, UInt32s
from trigram_index.jit.kernels import at, clear, fixed_kernel, int64, kernel, step
from trigram_index.text.alphabet import BLANK, TRIGRAMS, UNSPACED, Alphabet
from trigram_index.text.positions import follows_blank
from trigram_index.text.scan import Scan, first_at_least, kind_of, word_end
from trigram_index.text.words import HASH_SEED, mix

# A step's columns: what to test, and the step to take next in either case.
TEST, ARGUMENT, ON_SUCCESS, ON_FAILURE = range(4)
TRIGRAM, CONFIRM, NEAR, LANGUAGE, FIELD = range(5)
FACT_TEXT_SHIFT = 32
ACCEPT, REJECT = -1, -2
NO_TRIGRAM = -1
_LEFT_START, _LEFT_END, _RIGHT_START, _RIGHT_END = 1, 2, 4, 8
_KEY_SHIFT, _KEY_MASK = 33, (1 << 31) - 1


class Program(NamedTuple):
    """Compiled searches: their steps, their terms, and the index that selects candidates."""

    search_starts: Int32s  # each search's first step, then the end of the last
    steps: Int32s
    weights: Float32s  # what each step's success adds to its search's score
    term_starts: Int32s  # in `patterns`
    patterns: UInt32s  # folded letters, with a blank on each side that must be a word's edge
    term_trigrams: Int32s  # rows: the least frequent trigram, and its offset in the pattern
    nears: Int32s  # rows: where its left terms start in `near_terms`, its right, their end, n
    near_terms: Int32s
    always: Int32s  # searches that no word or trigram can wake, such as `NOT visa`
    trigram_starts: Int32s  # for each trigram, in `trigram_wakes`
    trigram_wakes: Int32s
    openings: UInt8s  # for each trigram, whether a word that has a key may start with it
    key_starts: Int32s  # for each bucket of word keys, in `key_wakes`
    key_wakes: Int32s  # rows: key, search


class EvaluatorBuffers(NamedTuple):
    """`latest` and `awake` are all zero between calls."""

    latest: Int32s  # the document's trigram table: each one's last position, plus 1
    awake: UInt8s
    woken: Int32s
    earlier: Int32s  # for each position, the same trigram's position before it, plus 1
    words: Int32s  # those that may wake a search
    marks: UInt8s  # by word, for NEAR
    trace: Int64s  # rows: step, success, first word, last word; empty unless explaining
    facts: Int64s  # sorted: text << FACT_TEXT_SHIFT | condition, for each that holds


class SearchMatches(NamedTuple):
    texts: Int64s
    searches: Int64s
    scores: Float64s


@step
def _wake_key(folds: UInt32s, scanned: Scan, start: int, end: int) -> int:
    """A word's key, from a fixed number of reads: a loop over its letters would mispredict."""
    last = max(start, end - 3)
    trigrams = int64(scanned.trigrams[at(start)]) << 32 | int64(scanned.trigrams[at(last)]) << 16
    trigrams |= scanned.trigrams[at((start + last) >> 1)]
    rest: int = trigrams if end - start >= 3 else int64(folds[scanned.letters[at(end - 1)]])
    first = int64(folds[scanned.letters[at(start)]]) | (end - start) << 32
    return mix(mix(HASH_SEED, first) >> 3, rest) >> _KEY_SHIFT & _KEY_MASK


@step
def _starts_pair(letters: Alphabet, scanned: Scan, start: int, end: int) -> bool:
    """Whether a word is a letter of an unspaced script with another right after it."""
    unbroken = end - start == 1 and scanned.symbols[at(end)] != 0
    return bool(unbroken) and kind_of(letters.entries[scanned.letters[at(start)]]) == UNSPACED


@kernel
def fill_wake_keys(letters: Alphabet, scanned: Scan, keys: Int64s) -> None:
    """Write each word's key. In unspaced scripts it covers two letters, as one is too common."""
    for word in range(len(keys)):
        start, end = int64(scanned.word_starts[word]), word_end(scanned, word)
        end += _starts_pair(letters, scanned, start, end)
        keys[word] = _wake_key(letters.folds, scanned, start, end)


@step
def _wake(buffers: EvaluatorBuffers, search: int, count: int) -> int:
    buffers.woken[at(count)] = search
    count += int64(buffers.awake[at(search)] == 0)
    buffers.awake[at(search)] = 1
    return count


@step
def _wake_by_key(program: Program, key: int, buffers: EvaluatorBuffers, count: int) -> int:
    bucket = key & (len(program.key_starts) - 2)
    for index in range(program.key_starts[at(bucket)], program.key_starts[at(bucket + 1)]):
        if program.key_wakes[index, 0] == key:
            count = _wake(buffers, program.key_wakes[index, 1], count)
    return count


@step
def _wake_by_words(
    letters: Alphabet, program: Program, scanned: Scan, text: int, buffers: EvaluatorBuffers
) -> int:
    count = 0
    for search in program.always:
        count = _wake(buffers, search, count)
    if len(program.key_wakes):
        candidates = 0
        for word in range(scanned.text_words[text], scanned.text_words[text + 1]):
            buffers.words[at(candidates)] = word
            candidates += program.openings[scanned.trigrams[at(scanned.word_starts[at(word)])]]
        for word in buffers.words[:candidates]:
            start, end = int64(scanned.word_starts[at(word)]), word_end(scanned, word)
            count = _wake_by_key(
                program, _wake_key(letters.folds, scanned, start, end), buffers, count
            )
            if _starts_pair(letters, scanned, start, end):
                pair = _wake_key(letters.folds, scanned, start, end + 1)
                count = _wake_by_key(program, pair, buffers, count)
    return count


@step
def _build_trigram_table(
    program: Program, scanned: Scan, text: int, buffers: EvaluatorBuffers, count: int
) -> int:
    """Positions only grow, so entries from earlier texts need no clearing."""
    start = scanned.text_letters[text]
    wakes = len(program.trigram_wakes) > 0
    for position in range(start, scanned.text_letters[text + 1]):
        trigram = int64(scanned.trigrams[at(position)])
        earlier = buffers.latest[at(trigram)]
        buffers.earlier[at(position)] = earlier
        buffers.latest[at(trigram)] = position + 1
        if wakes:
            first, last = (
                program.trigram_starts[at(trigram)],
                program.trigram_starts[at(trigram + 1)],
            )
            if first != last and earlier <= start:
                for index in range(first, last):
                    count = _wake(buffers, program.trigram_wakes[index], count)
    return count


@step
def _previous_match(
    folds: UInt32s,
    program: Program,
    scanned: Scan,
    text: int,
    buffers: EvaluatorBuffers,
    term: int,
    after: int,
) -> int:
    """Where the term last occurs before its occurrence at `after` (-1 for none), or -1."""
    start, stop = scanned.text_letters[text], scanned.text_letters[text + 1]
    first = int64(program.term_starts[term])
    length = program.term_starts[term + 1] - first
    trigram, offset = program.term_trigrams[term, 0], program.term_trigrams[term, 1]
    position = after
    while True:
        if trigram == NO_TRIGRAM:
            position = (stop if position < 0 else position) - 1
        else:
            link = buffers.latest[trigram] if position < 0 else buffers.earlier[position + offset]
            position = int64(link) - 1 - offset
        if position < start:
            return -1
        if position + length <= stop:
            same = 0
            while same < length and (
                folds[scanned.letters[at(position + same)]] == program.patterns[at(first + same)]
            ):
                same += 1
            if same == length:
                return position


@step
def _words_at(program: Program, scanned: Scan, text: int, term: int, start: int) -> tuple[int, int]:
    """The first and last word that an occurrence of a term touches."""
    first, stop = program.term_starts[term], program.term_starts[term + 1]
    end = start + (stop - first) - (program.patterns[stop - 1] == BLANK)
    start += program.patterns[first] == BLANK
    low, high = scanned.text_words[text], scanned.text_words[text + 1]
    low = first_at_least(scanned.word_starts, low, high, start + 1) - 1
    return low, first_at_least(scanned.word_starts, low, min(high, low + end - start), end) - 1


@kernel
def _near(
    letters: Alphabet,
    program: Program,
    scanned: Scan,
    text: int,
    buffers: EvaluatorBuffers,
    near: int,
) -> tuple[int, int]:
    """The last word of one operand and the first of the other, if near enough, or else -1s."""
    row = program.nears[near]
    left, right, stop, distance = row[0], row[1], row[2], row[3]
    first_word, word_stop = scanned.text_words[text], scanned.text_words[text + 1]
    clear(buffers.marks[first_word:word_stop])
    for index in range(left, stop):
        term, position = program.near_terms[index], int64(-1)
        while True:
            position = _previous_match(
                letters.folds, program, scanned, text, buffers, term, position
            )
            if position < 0:
                break
            first, last = _words_at(program, scanned, text, term, position)
            buffers.marks[first] |= _LEFT_START if index < right else _RIGHT_START
            buffers.marks[last] |= _LEFT_END if index < right else _RIGHT_END
    left_end = right_end = left_reach = right_reach = -1
    word_position = 0
    for word in range(first_word, word_stop):
        word_position += 1 + (word > first_word and follows_blank(letters.entries, scanned, word))
        marks = buffers.marks[at(word)]
        if marks & _RIGHT_START and word_position <= left_reach:
            return left_end, word
        if marks & _LEFT_START and word_position <= right_reach:
            return right_end, word
        if marks & _LEFT_END:
            left_end, left_reach = word, word_position + distance
        if marks & _RIGHT_END:
            right_end, right_reach = word, word_position + distance
    return -1, -1


@step
def _run(
    letters: Alphabet,
    program: Program,
    scanned: Scan,
    text: int,
    language: int,
    buffers: EvaluatorBuffers,
    search: int,
) -> tuple[bool, float]:
    current, score, traced = int64(program.search_starts[search]), 0.0, 0
    while current >= 0:
        test, argument = program.steps[at(current), TEST], program.steps[at(current), ARGUMENT]
        first = last = -1
        if test == TRIGRAM:
            success = buffers.latest[at(argument)] > scanned.text_letters[text]
        elif test == CONFIRM:
            position = _previous_match(
                letters.folds, program, scanned, text, buffers, argument, int64(-1)
            )
            success = position >= 0
            if success and len(buffers.trace):
                first, last = _words_at(program, scanned, text, argument, position)
        elif test == NEAR:
            first, last = _near(letters, program, scanned, text, buffers, argument)
            success = first >= 0
        elif test == FIELD:
            fact, count = int64(text) << FACT_TEXT_SHIFT | argument, len(buffers.facts)
            place = first_at_least(buffers.facts, int64(0), count, fact)
            success = place < count and buffers.facts[place] == fact
        else:
            success = language == argument
        if len(buffers.trace):
            row = buffers.trace[traced]
            row[0], row[1], row[2], row[3] = current, success, first, last
            traced += 1
        score += success * program.weights[at(current)]
        current = int64(program.steps[at(current), ON_FAILURE - success])
    return current == ACCEPT, score


@fixed_kernel
def evaluate(
    letters: Alphabet,
    program: Program,
    scanned: Scan,
    languages: Int64s,
    buffers: EvaluatorBuffers,
    first_text: int,
    matches: SearchMatches,
) -> tuple[int, int]:
    """Fill `matches` while it is sure to have room. Returns the next text and the rows filled."""
    text, size = first_text, 0
    while text < len(languages) and size + len(buffers.awake) <= len(matches.texts):
        count = _wake_by_words(letters, program, scanned, text, buffers)
        if count or len(program.trigram_wakes):
            count = _build_trigram_table(program, scanned, text, buffers, count)
        for index in range(count):
            search = buffers.woken[index]
            buffers.awake[search] = 0
            holds, score = _run(letters, program, scanned, text, languages[text], buffers, search)
            matches.texts[size], matches.searches[size], matches.scores[size] = text, search, score
            size += holds
        text += 1
    start, stop = scanned.text_letters[first_text], scanned.text_letters[text]
    if stop - start > TRIGRAMS // 8:
        clear(buffers.latest)
    else:
        for position in range(start, stop):
            buffers.latest[scanned.trigrams[position]] = 0
    return text, size

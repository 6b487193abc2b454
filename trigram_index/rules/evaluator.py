"""The evaluator: runs each search's table of tests against a scan.

The searches are themselves indexed by word and trigram, as in Lucene's monitor. A document first
"wakes" the searches that it could match, which makes them candidates. Each candidate then runs
its table against the document's own trigram table. Waking and trigram tests may over-select and
never miss; a term counts only once it is confirmed on the folded letters, so results are exact.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Float32s, Float64s, Int32s, Int64s, UInt8s, UInt32s
from trigram_index.jit.kernels import at, clear, fixed_kernel, int64, kernel, step
from trigram_index.text.alphabet import BLANK, TRIGRAMS, UNSPACED, Alphabet
from trigram_index.text.positions import follows_blank
from trigram_index.text.scan import Scan, decoded, first_at_least, kind_of, word_end
from trigram_index.text.words import HASH_SEED, mix

# A step's columns: what to test, and the step to take next in either case.
TEST, ARGUMENT, ON_SUCCESS, ON_FAILURE = range(4)
TRIGRAM, CONFIRM, NEAR, LANGUAGE, FIELD = range(5)
FACT_TEXT_SHIFT = 32
ACCEPT, REJECT = -1, -2
NO_TRIGRAM = -1
_LEFT_START, _LEFT_END, _RIGHT_START, _RIGHT_END = 1, 2, 4, 8
_KEY_SHIFT, _KEY_MASK = 33, (1 << 31) - 1
_MATCHES_AT_ONCE = 1 << 14
NO_FACTS = np.empty(0, np.int64)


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

    def steps_of(self, search: int) -> range:
        return range(*self.search_starts[search : search + 2].tolist())

    def pattern(self, term: int) -> str:
        return decoded(self.patterns[self.term_starts[term] : self.term_starts[term + 1]])

    def near(self, number: int) -> tuple[list[Int32s], int]:
        """The terms on each side of a NEAR, and its distance."""
        left, right, stop, distance = self.nears[number].tolist()
        return [self.near_terms[left:right], self.near_terms[right:stop]], distance


class Matches(NamedTuple):
    texts: Int64s
    searches: Int64s
    scores: Float64s

    @classmethod
    def empty(cls, rows: int) -> "Matches":
        return cls(np.empty(rows, np.int64), np.empty(rows, np.int64), np.empty(rows))

    def head(self, rows: int) -> "Matches":
        """A copy. A loop over the columns would add a twentieth to a sentence's time."""
        texts, searches, scores = self
        return Matches(texts[:rows].copy(), searches[:rows].copy(), scores[:rows].copy())


class Buffers(NamedTuple):
    """`latest` and `awake` are all zero between calls."""

    latest: Int32s  # the document's trigram table: each one's last position, plus 1
    awake: UInt8s
    woken: Int32s
    earlier: Int32s  # for each position, the same trigram's position before it, plus 1
    words: Int32s  # those that may wake a search
    marks: UInt8s  # by word, for NEAR
    matches: Matches
    # Rows: step, success, first word, last word. It is empty unless explaining.
    trace: Int64s = np.empty((0, 4), np.int64)
    facts: Int64s = NO_FACTS  # sorted: text << FACT_TEXT_SHIFT | condition, for each that holds

    @classmethod
    def empty(cls, searches: int, letters: int) -> "Buffers":
        awake, woken = np.zeros(searches, np.uint8), np.empty(searches + 1, np.int32)
        earlier, words = np.empty((2, letters), np.int32)
        marks, matches = np.empty(letters, np.uint8), Matches.empty(searches + _MATCHES_AT_ONCE)
        return cls(np.zeros(TRIGRAMS, np.int32), awake, woken, earlier, words, marks, matches)


class _Job(NamedTuple):
    """One text of a scan, and all that its searches read."""

    letters: Alphabet
    program: Program
    scanned: Scan
    buffers: Buffers
    text: int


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
def _wake(buffers: Buffers, search: int, count: int) -> int:
    buffers.woken[at(count)] = search
    count += int64(buffers.awake[at(search)] == 0)
    buffers.awake[at(search)] = 1
    return count


@step
def _wake_by_key(job: _Job, start: int, end: int, count: int) -> int:
    key, bounds = _wake_key(job.letters.folds, job.scanned, start, end), job.program.key_starts
    bucket = key & (len(bounds) - 2)
    for index in range(bounds[at(bucket)], bounds[at(bucket + 1)]):
        if job.program.key_wakes[index, 0] == key:
            count = _wake(job.buffers, job.program.key_wakes[index, 1], count)
    return count


@step
def _wake_by_words(job: _Job) -> int:
    letters, program, scanned, buffers, text = job
    count = 0
    for search in program.always:
        count = _wake(buffers, search, count)
    if not len(program.key_wakes):
        return count
    candidates = 0
    for word in range(scanned.text_words[text], scanned.text_words[text + 1]):
        buffers.words[at(candidates)] = word
        candidates += program.openings[scanned.trigrams[at(scanned.word_starts[at(word)])]]
    for word in buffers.words[:candidates]:
        start, end = int64(scanned.word_starts[at(word)]), word_end(scanned, word)
        count = _wake_by_key(job, start, end, count)
        if _starts_pair(letters, scanned, start, end):
            count = _wake_by_key(job, start, end + 1, count)
    return count


@step
def _build_trigram_table(job: _Job, count: int) -> int:
    """Positions only grow, so entries from earlier texts need no clearing."""
    _, program, scanned, buffers, text = job
    start, bounds = scanned.text_letters[text], program.trigram_starts
    wakes = len(program.trigram_wakes) > 0
    for position in range(start, scanned.text_letters[text + 1]):
        trigram = int64(scanned.trigrams[at(position)])
        earlier = buffers.latest[at(trigram)]
        buffers.earlier[at(position)] = earlier
        buffers.latest[at(trigram)] = position + 1
        if wakes and bounds[at(trigram)] != bounds[at(trigram + 1)] and earlier <= start:
            for index in range(bounds[at(trigram)], bounds[at(trigram + 1)]):
                count = _wake(buffers, program.trigram_wakes[index], count)
    return count


@step
def _previous_match(job: _Job, term: int, position: int) -> int:
    """Where the term last occurs before its occurrence at `position` (-1 for none), or -1."""
    letters, program, scanned, buffers, text = job
    start, stop = scanned.text_letters[text], scanned.text_letters[text + 1]
    first, folds = int64(program.term_starts[term]), letters.folds
    length = program.term_starts[term + 1] - first
    trigram, offset = program.term_trigrams[term, 0], program.term_trigrams[term, 1]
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
def _words_at(job: _Job, term: int, start: int) -> tuple[int, int]:
    """The first and last word that an occurrence of a term touches."""
    _, program, scanned, _, text = job
    first, stop = program.term_starts[term], program.term_starts[term + 1]
    end = start + (stop - first) - (program.patterns[stop - 1] == BLANK)
    start += program.patterns[first] == BLANK
    low, high = scanned.text_words[text], scanned.text_words[text + 1]
    low = first_at_least(scanned.word_starts, low, high, start + 1) - 1
    return low, first_at_least(scanned.word_starts, low, min(high, low + end - start), end) - 1


@kernel
def _near(job: _Job, near: int) -> tuple[int, int]:
    """The last word of one operand and the first of the other, if near enough, or else -1s."""
    letters, program, scanned, buffers, text = job
    left, right, stop, distance = program.nears[near]
    first_word, word_stop = scanned.text_words[text], scanned.text_words[text + 1]
    clear(buffers.marks[first_word:word_stop])
    for index in range(left, stop):
        term, position = program.near_terms[index], int64(-1)
        while True:
            position = _previous_match(job, term, position)
            if position < 0:
                break
            first, last = _words_at(job, term, position)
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
def _run(job: _Job, language: int, search: int) -> tuple[bool, float]:
    _, program, scanned, buffers, text = job
    current, score, traced = int64(program.search_starts[search]), 0.0, 0
    while current >= 0:
        test, argument = program.steps[at(current), TEST], program.steps[at(current), ARGUMENT]
        first = last = -1
        if test == TRIGRAM:
            success = buffers.latest[at(argument)] > scanned.text_letters[text]
        elif test == CONFIRM:
            position = _previous_match(job, argument, int64(-1))
            success = position >= 0
            if success and len(buffers.trace):
                first, last = _words_at(job, argument, position)
        elif test == NEAR:
            first, last = _near(job, argument)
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
    letters: Alphabet, program: Program, scanned: Scan, codes: Int64s, buffers: Buffers, first: int
) -> tuple[int, int]:
    """Fill `buffers.matches` from the text `first` on, while it is sure to have room.

    `codes` has the number of each text's language. Returns the next text and the rows filled.
    """
    text, size, matches = first, 0, buffers.matches
    while text < len(codes) and size + len(buffers.awake) <= len(matches.texts):
        job = _Job(letters, program, scanned, buffers, text)
        count = _wake_by_words(job)
        if count or len(program.trigram_wakes):
            count = _build_trigram_table(job, count)
        for search in buffers.woken[:count]:
            buffers.awake[search] = 0
            holds, score = _run(job, codes[text], search)
            matches.texts[size], matches.searches[size], matches.scores[size] = text, search, score
            size += holds
        text += 1
    start, stop = scanned.text_letters[first], scanned.text_letters[text]
    if stop - start > TRIGRAMS // 8:
        clear(buffers.latest)
    else:
        for position in range(start, stop):
            buffers.latest[scanned.trigrams[position]] = 0
    return text, size

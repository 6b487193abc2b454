"""From a text's words to its language: the kernels behind `TableIdentifier`.

Listed words are cheap to look up and settle most texts, so they come first. Spelling is weighed
only where they leave doubt. A long text is sampled evenly, and twice as much is read each time
the sample is unclear.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Float64s, Int16s, Int32s, Int64s, UInt32s
from trigram_index.jit.kernels import at, clear, int64, kernel, prefetch, step
from trigram_index.language import table
from trigram_index.language.table import MOST_COLUMNS, NAT, LanguageTable, Range, Weights, word_key
from trigram_index.text import alphabet
from trigram_index.text.alphabet import BLANK, CAPITAL, SPACED, SPECIAL, UNSPACED, Alphabet
from trigram_index.text.scan import Scan, entry_of, first_at_least, kind_of, scan_span, word_end

# Which words count as evidence, and how much.
# A text is cut into equal parts, and a window is read from the start of each.
WINDOW = 24
FIRST_WINDOWS, MOST_WINDOWS = 8, 128
_SHORTEST_SAMPLED = 140
_SLACK = 4
_FARTHEST_BOUNDARY = 64
MOST_SAMPLED_CHARACTERS = MOST_WINDOWS * (WINDOW + _SLACK + _FARTHEST_BOUNDARY)
_LONGEST_LINK = 256
# Signs of code, logs and quoted mail are sought in this many characters, at two places.
_PROBED = 384

# Votes. A capital inside a text often marks a name, and a letter says less than a word.
FULL_VOTE, _NAME_VOTE, _SYLLABLE_VOTE, _LETTER_VOTE = 4, 2, 2, 1
_FIRST_SYLLABLE = 0x3000
_FIRST_PUNCTUATION = 0x2000


@step
def window_count(length: int) -> int:
    if length <= _SHORTEST_SAMPLED:
        return 1
    count = 4
    while count < MOST_WINDOWS and count * WINDOW < length:
        count *= 2
    return count


@step
def window(entries: UInt32s, characters: UInt32s, text: Range, number: int, count: int) -> Range:
    """The span of characters in the window with this `number`, out of `count`.

    Windows are visited in bit-reversed order, so the first 2, 4, 8... cover the text evenly.
    """
    if count == 1:
        return text
    (start, stop), part, bit = text, 0, 1
    while bit < count:
        part = 2 * part + (number & bit != 0)
        bit *= 2
    part = (part + count // FIRST_WINDOWS // 2) & (count - 1)  # Don't favour the head.
    low, end = start + (stop - start) * part // count, start + (stop - start) * (part + 1) // count
    whole_part = end - low < WINDOW + _SLACK
    if part:
        low = _boundary(entries, characters, low, stop)
    for offset in range(low, low if whole_part else end):  # Numbers would waste the window.
        entry = entry_of(entries, characters[at(offset)])
        if entry == BLANK:
            low = offset
        elif entry & alphabet.LETTER_MASK > ord("9") or entry & SPECIAL:
            break
    high = end if whole_part else min(low + WINDOW, end)
    return low, max(low, _boundary(entries, characters, high, stop))


@step
def _boundary(entries: UInt32s, characters: UInt32s, offset: int, stop: int) -> int:
    limit = min(stop, offset + _FARTHEST_BOUNDARY)
    while offset < limit:
        entry = entry_of(entries, characters[at(offset)])
        if kind_of(entry) != SPACED and not entry & SPECIAL:
            break
        offset += 1
    return offset


@step
def _continues_link(entries: UInt32s, character: int) -> bool:
    unspaced = kind_of(entry_of(entries, character)) == UNSPACED
    return BLANK < character < _FIRST_PUNCTUATION and not unspaced


@step
def _in_link(entries: UInt32s, characters: UInt32s, offset: int, start: int) -> bool:
    """Whether the run of characters around an offset is a web or e-mail address."""
    first = max(start, offset - _LONGEST_LINK)
    while offset > first and _continues_link(entries, characters[at(offset - 1)]):
        offset -= 1
    dotted = False
    for index in range(offset, offset + 2 * _LONGEST_LINK):
        character = characters[at(index)]
        if not _continues_link(entries, character):
            break
        after = characters[at(index + 1)]
        if character == ord("@") or (character == ord("/") and (dotted or after == ord("/"))):
            return True
        if character == ord(".") and ord("a") <= after | 0x20 <= ord("z"):
            if dotted and index - offset > len("a.b.c"):
                return True
            dotted = True
    return False


@step
def vote_of(entries: UInt32s, scanned: Scan, word: int, end: int, text_start: int) -> int:
    """How much a word counts. Numbers and addresses say nothing."""
    start, offset = int64(scanned.word_starts[at(word)]), int64(scanned.word_offsets[at(word)])
    if end - start > table.LONGEST_WORD:
        return 0
    if min(scanned.letters[at(start)], scanned.letters[at(end - 1)]) <= ord("9"):
        return 0
    characters = scanned.characters
    entry = entry_of(entries, characters[at(offset)])
    if kind_of(entry) == UNSPACED:
        return _SYLLABLE_VOTE if characters[at(offset)] >= _FIRST_SYLLABLE else _LETTER_VOTE
    before = characters[at(offset - 1)] if offset > text_start else BLANK
    after = characters[at(min(offset + end - start, len(characters) - 1))]
    if max(before, after) > BLANK and _in_link(entries, characters, offset, text_start):
        return 0
    second = entry_of(entries, characters[at(offset + 1)])
    all_capitals = not kind_of(second) or second & CAPITAL != 0
    return _NAME_VOTE if entry & CAPITAL and offset > text_start and not all_capitals else FULL_VOTE


@step
def _count_marks(characters: UInt32s, start: int, stop: int) -> int:
    """Count what is common in code, logs and mail, and rare in prose. The loop vectorises."""
    marks = np.int32(0)
    for offset in range(start, stop):
        this, after = characters[at(offset)], characters[at(offset + 1)]
        sign = (this == ord("_")) | (this == ord("=")) | (this == ord(">")) | (this == ord("{"))
        sign |= (this == ord("`")) | (this == ord("@")) | ((this == ord("-")) & (after == this))
        sign |= (this == ord(":")) & (after > ord("/")) & (after <= ord(":"))
        sign |= (this > ord("9")) & (this <= ord("z")) & (after == ord("("))
        marks = np.int32(marks + sign)
    return int64(marks)


@step
def may_be_pasted(characters: UInt32s, start: int, stop: int) -> bool:
    """Whether a text has several lines, and signs of code, logs or mail at its head or middle."""
    head = min(stop, start + _PROBED)
    middle = max(head, (start + stop) // 2)
    end = min(stop, middle + _PROBED)
    breaks = np.int32(0)
    for low, high in ((start, head), (middle, end)):
        for offset in range(low, high):
            breaks = np.int32(breaks + (characters[at(offset)] == ord("\n")))
    if not breaks:
        return False
    return _count_marks(characters, start, head) + _count_marks(characters, middle, end) > 0


# A verdict is `language * VERDICT_STEPS + confidence in thousandths`.
VERDICT_STEPS = 1001
NO_VERDICT = -1
# Flags on a verdict, each of which calls for a look at the text's sentences.
MAYBE_MIXED = 1 << 24  # Many of its words suit another language better.
MAYBE_PASTED = 1 << 25  # It has signs of code, logs or quoted mail.
GUESSED = 1 << 26  # It looks so mixed that most of it was not read.
REJECTED = 1 << 27  # Unless it is mixed, it is in a language that the table lacks.
EXCLUDED = -(1 << 21)
NO_COLUMN = -1

# The constants below were chosen on sentences held out of the training text.
VOTED_NAT = NAT * FULL_VOTE
# A word's log-likelihood ratio is clipped to this, since any word may be a loan or a name.
MOST_PER_WORD = 12 * NAT
# The lead that settles a text grows with the root of its words, and is greater for a sample.
_LISTED_LEAD, _LEAD_WORDS, _SAMPLED_LEAD = 0.8 * VOTED_NAT, 30, 4.0
_SPELT_LEAD = 30 * VOTED_NAT
# The share of the best possible score that the winner has in a text of one known language.
_ONE_LANGUAGE = 0.8
# The winner's listed score, against its usual one: enough to trust, and too little to believe.
_FAMILIAR, _FOREIGN = 0.7, 0.6
_POOR_FIT = 0.75
_FEWEST_VOTES_TO_MIX = 12 * FULL_VOTE
_FEWEST_VOTES_TO_REJECT = 25 * FULL_VOTE
_TEMPERATURE, _TEMPERATURE_GROWTH = 0.75, 0.48
_FEWEST_VOTES_TO_SKIP_SPELLING = 5 * FULL_VOTE
_COMMON_WORD = 10 * NAT
_NEGLIGIBLE = 9
_UNSPELT = -(1 << 10)
_SWITCH_COST = 28 * VOTED_NAT
_VOTE = 2  # its column in a sample


class ColumnSettings(NamedTuple):
    """What an identifier's options make of each column of the table: see `table.Column`."""

    priors: Int32s  # `EXCLUDED` where the language is not allowed
    languages: Int32s
    gaps: Int32s
    familiarity: Int32s  # 0 where no text is to be rejected as unknown
    columns: Int32s  # by language, its first and last column; then `NO_COLUMN`, for any other

    @classmethod
    def of(cls, source: LanguageTable, languages: list[str], restricted: bool) -> "ColumnSettings":
        priors, numbers, gaps, familiarity = np.zeros((4, len(source.weights.novelty)), np.int32)
        priors[:] = EXCLUDED
        columns = np.full((len(languages) + 1, 2), NO_COLUMN, np.int32)
        for index, column in enumerate(source.columns):
            language, _, script = column.name.partition("-")
            if language in languages:
                numbers[index] = own = languages.index(language)
                priors[index] = 0 if restricted and not script else column.prior * FULL_VOTE
                gaps[index] = column.gaps
                familiarity[index] = 0 if restricted else column.familiarity
                columns[own] = index if columns[own, 0] == NO_COLUMN else columns[own, 0], index
        return cls(priors, numbers, gaps, familiarity, columns)


class Workspace(NamedTuple):
    """All that the kernels read, and their scratch arrays, in one argument."""

    alphabet: Alphabet
    weights: Weights
    settings: ColumnSettings
    scanned: Scan
    sample: Int32s  # a row for each word sampled so far: the range of its letters, and its vote
    keys: Int64s  # those words' hash keys
    listed: Int32s  # by column, the score from listed words
    combined: Int32s  # by column, the score from listed and spelt words
    word: Int16s  # rows: one word's listed and spelt weights
    ngrams: Int64s
    probabilities: Float64s  # after a ranking, the odds of each language

    @classmethod
    def of(cls, weights: Weights, settings: ColumnSettings, scanned: Scan) -> "Workspace":
        words, width = len(scanned.word_starts), len(settings.priors)
        sample = np.empty((words, 3), np.int32), np.empty(words, np.int64)
        scores = np.empty(width, np.int32), np.empty(width, np.int32)
        word = np.empty((2, width), np.int16), np.empty(table.MOST_NGRAMS, np.int64)
        inputs = alphabet.alphabet(), weights, settings, scanned
        return cls(*inputs, *sample, *scores, *word, np.empty(width))


@step
def best_column(
    settings: ColumnSettings, scores: Int32s, excluded: int, votes: int
) -> tuple[int, int]:
    """The best column and its score, leaving out the language of the column `excluded`.

    A language whose word list is shorter than the excluded one's is credited, for each of `votes`,
    with the score that it loses on average to unlisted words.
    """
    language = settings.languages[at(excluded)] if excluded >= 0 else np.int32(-1)
    gaps = settings.gaps[at(max(excluded, 0))]
    best = lowest = np.int32(EXCLUDED * MOST_COLUMNS)
    for column in range(len(scores)):
        credit = np.int32(votes) * max(np.int32(settings.gaps[at(column)] - gaps), np.int32(0))
        score = scores[at(column)] + settings.priors[at(column)] + credit
        packed = np.int32(score * MOST_COLUMNS + column)
        best = max(best, packed if settings.languages[at(column)] != language else lowest)
    return int64(best & (MOST_COLUMNS - 1)), int64(best // MOST_COLUMNS)


@step
def _leader(settings: ColumnSettings, scores: Int32s) -> tuple[int, int]:
    """The best column, and its lead over the best of any other language."""
    winner, top = best_column(settings, scores, -1, 0)
    return winner, top - best_column(settings, scores, winner, 0)[1]


@step
def weigh_word(work: Workspace, span: Range, vote: int, winner: int, rival: int) -> bool:
    """Add each column's support for a word, 0 to `MOST_PER_WORD` a vote, to `work.combined`.

    Returns whether any has some. Spelling is not weighed if the columns `winner` and `rival` both
    list the word, or one has it as a common one. It always is if `winner` is `NO_COLUMN`.
    """
    (start, end), listed, support = span, work.word[0], work.word[1]
    clear(listed)
    table.add_weights(work.weights, word_key(work.scanned.letters, start, end), 1, listed)
    first, second = listed[max(winner, 0)], listed[max(rival, 0)]
    if winner != NO_COLUMN and (min(first, second) or max(first, second) > _COMMON_WORD):
        clear(support, _UNSPELT)
    else:
        table.spell(work.weights, work.scanned.letters, span, work.ngrams, support)
    floor, best = table.WORD_FLOOR - table.UNSEEN_LETTER * (end - start), np.int32(0)
    for column in range(len(support)):
        known = np.int16(listed[at(column)] + floor) if listed[at(column)] else support[at(column)]
        support[at(column)] = max(support[at(column)], known)
        allowed = work.settings.priors[at(column)] != EXCLUDED
        best = max(best, np.int32(support[at(column)] * allowed))
    for column in range(len(support) if best else 0):
        gap = np.int16(support[at(column)] - best + MOST_PER_WORD)
        work.combined[at(column)] += vote * min(max(gap, np.int16(0)), np.int16(MOST_PER_WORD))
    return bool(best)


@step
def _verdict(work: Workspace, scores: Int32s, best: int, lead: int, votes: int, ranks: bool) -> int:
    """Encode the winner with its confidence: a softmax of the scores, with a temperature."""
    priors, languages = work.settings.priors, work.settings.languages
    language = int64(languages[best])
    # Words are not independent, so a text's evidence grows more slowly than its length.
    unit = VOTED_NAT * (_TEMPERATURE + _TEMPERATURE_GROWTH * np.sqrt(votes / FULL_VOTE))
    if lead > _NEGLIGIBLE * unit and not ranks:
        return (language + 1) * VERDICT_STEPS - 1
    clear(work.probabilities)
    top, total = scores[best] + priors[best], 0.0
    for column in range(len(scores)):
        behind = top - scores[column] - priors[column]
        if priors[column] != EXCLUDED and (ranks or behind <= _NEGLIGIBLE * unit):
            odds = np.exp(-behind / unit)
            work.probabilities[languages[column]] += odds
            total += odds
    return language * VERDICT_STEPS + int(work.probabilities[language] / total * 1000 + 0.5)


@step
def _sample_words(work: Workspace, words: Range, text_start: int, size: int) -> int:
    """Append the words that count to the sample, and return its new size."""
    scanned, sample = work.scanned, work.sample
    for word in range(words[0], words[1]):
        start, end = int64(scanned.word_starts[at(word)]), word_end(scanned, word)
        vote = vote_of(work.alphabet.entries, scanned, word, end, text_start)
        if vote:
            sample[at(size), 0], sample[at(size), 1], sample[at(size), _VOTE] = start, end, vote
            work.keys[at(size)] = word_key(scanned.letters, start, end)
            prefetch(work.weights.starts, work.keys[at(size)] >> table.CHECK_BITS)
            size += 1
    return size


@step
def _add_word_scores(work: Workspace, first: int, last: int) -> tuple[int, int]:
    """Look sampled words up. Returns their votes, and the most that they could add to a score."""
    table.prefetch_entries(work.weights, work.keys, first, last)
    begun = work.keys  # A key is not needed again.
    for index in range(first, last):
        vote = int64(work.sample[at(index), _VOTE])
        begun[at(index)] = table.begin_adding(work.weights, work.keys[at(index)], vote, work.listed)
    votes = attainable = 0
    for index in range(first, last):
        vote = int64(work.sample[at(index), _VOTE])
        attainable += vote * table.finish_adding(work.weights, begun[at(index)], vote, work.listed)
        votes += vote
    return votes, attainable


@step
def judge(work: Workspace, text: Range, words: Range, ranks: bool, may_guess: bool) -> int:
    """The verdict on some characters. If `words` is negative, only sampled windows are scanned."""
    settings, scanned, listed, combined = work.settings, work.scanned, work.listed, work.combined
    clear(listed)
    clear(combined)
    windows, entries = window_count(text[1] - text[0]), work.alphabet.entries
    read = size = position = last = votes = attainable = spelt = spelt_votes = int64(0)
    while True:
        # Double the sample.
        old_size, goal = size, 2 * read if read else min(FIRST_WINDOWS, (windows + 1) // 2)
        while read < goal:
            low, high = window(entries, scanned.characters, text, read, windows)
            if words[0] < 0:
                first = last
                position, last = scan_span(work.alphabet, scanned, low, high, position, last)
            else:
                first = first_at_least(scanned.word_offsets, words[0], words[1], low)
                limit = min(words[1], first + 4 * (high - low))
                last = first_at_least(scanned.word_offsets, first, limit, high)
            read, size = read + 1, _sample_words(work, (first, last), text[0], size)

        # Try to decide by the word lists alone.
        new_votes, new_attainable = _add_word_scores(work, old_size, size)
        votes, attainable = votes + new_votes, attainable + new_attainable
        winner, lead = _leader(settings, listed)
        required = _LISTED_LEAD * np.sqrt(votes / FULL_VOTE + _LEAD_WORDS)
        required *= _SAMPLED_LEAD if read < windows else 1.0
        uneven = listed[winner] < _ONE_LANGUAGE * attainable
        if may_guess and uneven and FIRST_WINDOWS < read < windows:
            return _verdict(work, listed, winner, lead, votes, ranks) | GUESSED
        if read < windows and (lead < required or uneven):
            continue
        rival, rival_score = best_column(settings, listed, winner, votes)
        margin = listed[winner] + settings.priors[winner] - rival_score
        familiar = listed[winner] > _FAMILIAR * (settings.familiarity[winner] * votes)
        if margin > required and (familiar or votes < _FEWEST_VOTES_TO_REJECT):
            mixed = votes >= _FEWEST_VOTES_TO_MIX and uneven
            return _verdict(work, listed, winner, lead, votes, ranks) | MAYBE_MIXED * mixed

        # Add the letter n-gram models.
        trusted = winner if votes > _FEWEST_VOTES_TO_SKIP_SPELLING else NO_COLUMN
        for start, end, vote in work.sample[spelt:size]:
            span = int64(start), int64(end)
            spelt_votes += vote * weigh_word(work, span, int64(vote), trusted, rival)
        spelt = size
        winner, lead = _leader(settings, combined)
        fits = combined[winner] > _POOR_FIT * MOST_PER_WORD * votes
        if read == windows or (fits and lead >= _SPELT_LEAD):
            break
    if not spelt_votes:
        return NO_VERDICT
    verdict = _verdict(work, combined, winner, lead, spelt_votes, ranks)
    foreign = listed[winner] < _FOREIGN * settings.familiarity[winner] * votes
    if foreign and not fits and votes >= _FEWEST_VOTES_TO_REJECT:
        return verdict | REJECTED
    mixed = combined[winner] < _ONE_LANGUAGE * MOST_PER_WORD * votes
    mixed |= windows > FIRST_WINDOWS and listed[winner] < _ONE_LANGUAGE * attainable
    return verdict | MAYBE_MIXED * (mixed and votes >= _FEWEST_VOTES_TO_MIX)


@kernel
def label_words(
    work: Workspace, totals: Int64s, run_starts: Int64s, labels: Int32s, runs: Int32s
) -> None:
    """Label each word with its language by Viterbi decoding, with a fixed cost for a switch.

    Backtracking needs only the best column at each word, and the word where its run began.
    """
    priors, leader, no_column = work.settings.priors, -1, int64(NO_COLUMN)
    for word in range(len(labels)):
        span = int64(work.scanned.word_starts[word]), word_end(work.scanned, word)
        vote = vote_of(work.alphabet.entries, work.scanned, word, span[1], int64(0))
        clear(work.combined)
        if vote and weigh_word(work, span, vote, no_column, no_column):
            switch = totals[leader] - _SWITCH_COST if leader >= 0 else EXCLUDED
            for column in range(len(totals)):
                if priors[column] == EXCLUDED:
                    continue
                if totals[column] < switch + priors[column]:
                    totals[column], run_starts[column] = switch + priors[column], word
                totals[column] += work.combined[column]
                if leader < 0 or totals[column] > totals[leader]:
                    leader = column
        labels[word] = work.settings.languages[leader] if leader >= 0 else NO_VERDICT
        runs[word] = run_starts[leader] if leader >= 0 else 0
    word = len(labels) - 1
    while word >= 0:
        clear(labels[runs[word] : word], labels[word])
        word = runs[word] - 1

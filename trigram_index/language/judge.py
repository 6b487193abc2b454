"""From a text's words to its language: the kernels behind `TableIdentifier`.

Listed words are cheap to look up and settle most texts, so they come first. Spelling is weighed
only where they leave doubt. A long text is sampled evenly, and twice as much is read each time
the sample is unclear.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Float64s, Int16s, Int32s, Int64s, UInt32s
from trigram_index.jit.kernels import at, clear, int64, kernel, step
from trigram_index.language.sampling import (
    FIRST_WINDOWS,
    FULL_VOTE,
    Sample,
    add_words,
    initial_windows,
    vote_of,
    window,
    window_count,
)
from trigram_index.language.scoring import (
    MOST_COLUMNS,
    NAT,
    UNSEEN_LETTER,
    WORD_FLOOR,
    Weights,
    add_weights,
    begin_adding,
    finish_adding,
    prefetch_entries,
    spell,
    word_key,
)
from trigram_index.text.alphabet import Alphabet
from trigram_index.text.scan import (
    Scan,
    first_at_least,
    scan_span,
    word_end,
)

# A verdict is `language * VERDICT_STEPS + confidence in thousandths`.
VERDICT_STEPS = 1001
NO_VERDICT = -1
# Flags on a verdict, each of which calls for a look at the text's sentences.
MAYBE_MIXED = 1 << 24  # Many of its words suit another language better.
MAYBE_PASTED = 1 << 25  # It has signs of code, logs or quoted mail.
GUESSED = 1 << 26  # It looks so mixed that most of it was not read.
REJECTED = 1 << 27  # Unless it is mixed, it is in a language that the table lacks.
EXCLUDED = -(1 << 21)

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


class ColumnSettings(NamedTuple):
    """What an identifier's options make of each column of the table: see `table.Column`."""

    priors: Int32s  # `EXCLUDED` where the language is not allowed
    languages: Int32s
    gaps: Int32s
    familiarity: Int32s  # 0 where no text is to be rejected as unknown


class ScoreBuffers(NamedTuple):
    """Scratch arrays. After a ranking, `probabilities` holds the odds of each language."""

    scores: Int32s  # rows: from listed words, and from listed and spelt ones
    word: Int16s  # rows: one word's listed and spelt weights
    ngrams: Int64s
    probabilities: Float64s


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
def weigh_word(
    table: Weights,
    settings: ColumnSettings,
    letters: UInt32s,
    span: tuple[int, int],
    rivals: tuple[int, int],
    buffers: ScoreBuffers,
) -> bool:
    """Leave each column's support, 0 to `MOST_PER_WORD`, in `buffers.word[1]`, if there is any.

    Spelling is not weighed if both the rival columns list the word, or one has it as a common one.
    """
    start, end = span
    listed, support = buffers.word[0], buffers.word[1]
    clear(listed)
    add_weights(table, word_key(letters, start, end), 1, listed)
    first, second = listed[max(rivals[0], 0)], listed[max(rivals[1], 0)]
    if rivals[0] >= 0 and (min(first, second) or max(first, second) > _COMMON_WORD):
        clear(support, _UNSPELT)
    else:
        spell(table, letters, start, end, buffers.ngrams, support)
    floor = WORD_FLOOR - UNSEEN_LETTER * (end - start)
    best = np.int32(0)
    for column in range(len(support)):
        known = np.int16(listed[at(column)] + floor) if listed[at(column)] else support[at(column)]
        support[at(column)] = max(support[at(column)], known)
        allowed = settings.priors[at(column)] != EXCLUDED
        best = max(best, np.int32(support[at(column)] * allowed))
    for column in range(len(support)):
        gap = np.int16(support[at(column)] - best + MOST_PER_WORD)
        support[at(column)] = min(max(gap, np.int16(0)), np.int16(MOST_PER_WORD))
    return bool(best > 0)


@step
def _verdict(
    settings: ColumnSettings,
    scores: Int32s,
    leader: tuple[int, int],
    votes: int,
    buffers: ScoreBuffers,
    ranking: bool,
) -> int:
    """Encode the winner with its confidence: a softmax of the scores, with a temperature."""
    winner, lead = leader
    language: int = int64(settings.languages[winner])
    # Words are not independent, so a text's evidence grows more slowly than its length.
    unit = VOTED_NAT * (_TEMPERATURE + _TEMPERATURE_GROWTH * np.sqrt(votes / FULL_VOTE))
    if lead > _NEGLIGIBLE * unit and not ranking:
        return (language + 1) * VERDICT_STEPS - 1
    clear(buffers.probabilities)
    top, total = scores[winner] + settings.priors[winner], 0.0
    for column in range(len(scores)):
        behind = top - scores[column] - settings.priors[column]
        if settings.priors[column] != EXCLUDED and (ranking or behind <= _NEGLIGIBLE * unit):
            odds = np.exp(-behind / unit)
            buffers.probabilities[settings.languages[column]] += odds
            total += odds
    return language * VERDICT_STEPS + int(buffers.probabilities[language] / total * 1000 + 0.5)


@step
def _window_words(
    letters: Alphabet,
    scanned: Scan,
    span: tuple[int, int],
    words: tuple[int, int],
    position: int,
    last: int,
) -> tuple[int, int, int]:
    """The range of words in a window, and the count of letters scanned so far.

    If `words` is negative, the window is scanned now, after letter `position` and word `last`.
    """
    low, high = span
    if words[0] < 0:
        first = last
        position, last = scan_span(letters, scanned, low, high, position, last)
    else:
        first = first_at_least(scanned.word_offsets, words[0], words[1], low)
        limit = min(words[1], first + 4 * (high - low))
        last = first_at_least(scanned.word_offsets, first, limit, high)
    return first, last, position


@step
def _add_word_scores(
    table: Weights, sample: Sample, first: int, last: int, scores: Int32s
) -> tuple[int, int]:
    """Look sampled words up. Returns their votes, and the most that they could add to a score."""
    prefetch_entries(table, sample.keys, first, last)
    begun = sample.keys  # A key is not needed again.
    for index in range(first, last):
        vote = int64(sample.votes[at(index)])
        begun[at(index)] = begin_adding(table, sample.keys[at(index)], vote, scores)
    votes = attainable = 0
    for index in range(first, last):
        vote = int64(sample.votes[at(index)])
        attainable += vote * finish_adding(table, begun[at(index)], vote, scores)
        votes += vote
    return votes, attainable


@step
def _required_lead(votes: int, partial: bool) -> float:
    """The lead in word scores that settles a text. It is greater while windows remain unread."""
    lead: float = _LISTED_LEAD * np.sqrt(votes / FULL_VOTE + _LEAD_WORDS)
    return lead * _SAMPLED_LEAD if partial else lead


@step
def _is_familiar(settings: ColumnSettings, listed: Int32s, winner: int, votes: int) -> bool:
    """Whether the winner's word score is near its usual one, or the text too short to tell."""
    usual = settings.familiarity[winner] * votes
    return votes < _FEWEST_VOTES_TO_REJECT or bool(listed[winner] > _FAMILIAR * usual)


@step
def _is_foreign(settings: ColumnSettings, listed: Int32s, winner: int, votes: int) -> bool:
    """Whether the winner lists so few of the words that the table may lack the text's language."""
    low = listed[winner] < _FOREIGN * settings.familiarity[winner] * votes
    return votes >= _FEWEST_VOTES_TO_REJECT and bool(low)


@step
def _add_spelling_scores(
    table: Weights,
    settings: ColumnSettings,
    letters: UInt32s,
    sample: Sample,
    span: tuple[int, int],
    rivals: tuple[int, int],
    buffers: ScoreBuffers,
) -> int:
    """Add the words' support to `buffers.scores[1]`. Returns the votes of those with any."""
    scores, support = buffers.scores[1], buffers.word[1]
    votes = 0
    for index in range(span[0], span[1]):
        word = int64(sample.starts[index]), int64(sample.ends[index])
        if weigh_word(table, settings, letters, word, rivals, buffers):
            vote = sample.votes[index]
            votes += vote
            for column in range(len(scores)):
                scores[at(column)] += vote * support[at(column)]
    return votes


@step
def judge(
    letters: Alphabet,
    table: Weights,
    settings: ColumnSettings,
    scanned: Scan,
    sample: Sample,
    buffers: ScoreBuffers,
    characters: tuple[int, int],
    words: tuple[int, int],
    ranking: bool,
    may_guess: bool,
) -> int:
    """The verdict on one text. If `words` is negative, only its sampled windows are scanned."""
    start, stop = characters
    listed, combined = buffers.scores[0], buffers.scores[1]
    clear(listed)
    clear(combined)
    windows = window_count(stop - start)
    read = size = position = last = votes = attainable = spelt = spelt_votes = int64(0)
    while True:
        # Double the sample.
        old_size, goal = size, 2 * read if read else initial_windows(windows)
        while read < goal:
            span = window(letters, scanned.characters, start, stop, read, windows)
            first, last, position = _window_words(letters, scanned, span, words, position, last)
            size = add_words(letters, table, scanned, (first, last), start, sample, size)
            read += 1

        # Try to decide by the word lists alone.
        new_votes, new_attainable = _add_word_scores(table, sample, old_size, size, listed)
        votes += new_votes
        attainable += new_attainable
        winner, lead = _leader(settings, listed)
        required = _required_lead(votes, read < windows)
        uneven = listed[winner] < _ONE_LANGUAGE * attainable
        if may_guess and uneven and FIRST_WINDOWS < read < windows:
            return _verdict(settings, listed, (winner, lead), votes, buffers, ranking) | GUESSED
        if read < windows and (lead < required or uneven):
            continue
        rival, rival_score = best_column(settings, listed, winner, votes)
        margin = listed[winner] + settings.priors[winner] - rival_score
        if margin > required and _is_familiar(settings, listed, winner, votes):
            mixed = votes >= _FEWEST_VOTES_TO_MIX and uneven
            verdict = _verdict(settings, listed, (winner, lead), votes, buffers, ranking)
            return verdict | MAYBE_MIXED * mixed

        # Add the letter n-gram models.
        rivals = winner if votes > _FEWEST_VOTES_TO_SKIP_SPELLING else int64(-1), rival
        spelt_votes += _add_spelling_scores(
            table, settings, scanned.letters, sample, (spelt, size), rivals, buffers
        )
        spelt = size
        winner, lead = _leader(settings, combined)
        fits = combined[winner] > _POOR_FIT * MOST_PER_WORD * votes
        if read == windows or (fits and lead >= _SPELT_LEAD):
            if not spelt_votes:
                return NO_VERDICT
            verdict = _verdict(settings, combined, (winner, lead), spelt_votes, buffers, ranking)
            if not fits and _is_foreign(settings, listed, winner, votes):
                return verdict | REJECTED
            mixed = combined[winner] < _ONE_LANGUAGE * MOST_PER_WORD * votes
            mixed |= windows > FIRST_WINDOWS and listed[winner] < _ONE_LANGUAGE * attainable
            return verdict | MAYBE_MIXED * (mixed and votes >= _FEWEST_VOTES_TO_MIX)


class JudgeWorkspace(NamedTuple):
    """All that the kernels need, in one argument."""

    letters: Alphabet
    table: Weights
    settings: ColumnSettings
    scanned: Scan
    sample: Sample
    buffers: ScoreBuffers
    columns: Int32s  # by language, its first and last column; then `NO_COLUMN`, for any other


@kernel
def label_words(
    workspace: JudgeWorkspace, totals: Int64s, run_starts: Int64s, labels: Int32s, runs: Int32s
) -> None:
    """Label each word with its language by Viterbi decoding, with a fixed cost for a switch.

    Backtracking needs only the best column at each word, and the word where its run began.
    """
    letters, table, settings, scanned, _, buffers, _ = workspace
    leader, has_evidence = -1, False
    for word in range(len(labels)):
        start, end = int64(scanned.word_starts[word]), word_end(scanned, word)
        vote = vote_of(letters, scanned, word, end, 0)
        if vote and weigh_word(
            table, settings, scanned.letters, (start, end), (int64(-1), int64(-1)), buffers
        ):
            switch = totals[leader] - _SWITCH_COST if has_evidence else EXCLUDED
            has_evidence = True
            for column in range(len(totals)):
                if settings.priors[column] == EXCLUDED:
                    continue
                if totals[column] < switch + settings.priors[column]:
                    totals[column], run_starts[column] = switch + settings.priors[column], word
                totals[column] += vote * buffers.word[1, column]
                if leader < 0 or totals[column] > totals[leader]:
                    leader = column
        labels[word] = settings.languages[leader] if has_evidence else NO_VERDICT
        runs[word] = run_starts[leader] if has_evidence else 0
    word = len(labels) - 1
    while word >= 0:
        for earlier in range(runs[word], word):
            labels[earlier] = labels[word]
        word = runs[word] - 1

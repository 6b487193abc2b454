"""From a text's words to its language: the kernels behind `TableIdentifier`.

Listed words are cheap to look up and settle most texts, so they come first. Spelling is weighed
only where they leave doubt. A long text is sampled evenly, and twice as much is read each time
the sample is unclear.
"""

from typing import NamedTuple

import numpy as np

from trigram_index.base.jit import at, clear, fixed_kernel, int64, kernel, step
from trigram_index.base.types import Array
from trigram_index.language.sampling import (
    FULL_VOTE,
    Sample,
    add_words,
    first_turns,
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
    fetch_early,
    spell,
    word_key,
)
from trigram_index.text.alphabet import Alphabet
from trigram_index.text.scan import Scan, first_at_least, read_text, scan_span, word_end

# A verdict is `language * VERDICT_STEPS + confidence in thousandths`.
VERDICT_STEPS = 1001
NO_VERDICT = -1
EXCLUDED = -(1 << 21)

# The constants below were chosen on sentences held out of the training text.
_VOTED_NAT = NAT * FULL_VOTE
# Any word may be a foreign one, so none puts a language further behind than this.
_MOST_PER_WORD = 12 * NAT
# The lead that settles a text grows with the root of its words, and is greater for a sample.
_LISTED_LEAD, _LEAD_WORDS, _SAMPLED_LEAD = 0.8 * _VOTED_NAT, 30, 4.0
_SPELT_LEAD = 30 * _VOTED_NAT
# The share of the best possible score that the winner has in a text of one known language.
_ONE_LANGUAGE = 0.8
# The winner's listed score, against its usual one: enough to trust, and too little to believe.
_FAMILIAR, _FOREIGN = 0.7, 0.6
_POOR_FIT = 0.75
_FEWEST_VOTES_TO_REJECT = 25 * FULL_VOTE
_TEMPERATURE, _TEMPERATURE_GROWTH = 0.75, 0.48
_FEWEST_VOTES_TO_HURRY = 5 * FULL_VOTE
_COMMON_WORD = 10 * NAT
_NEGLIGIBLE = 9
_UNSPELT = -(1 << 10)
_SWITCH_COST = 28 * _VOTED_NAT


class Choice(NamedTuple):
    """By column."""

    priors: Array  # `EXCLUDED` where the language is not allowed
    languages: Array
    gaps: Array
    familiarity: Array  # 0 where no text is to be rejected as unknown


class Work(NamedTuple):
    """Buffers. After a verdict, `probabilities` holds each language's probability if it was asked for."""

    scores: Array  # rows: from listed words, and from listed and spelt ones
    word: Array  # rows: one word's listed and spelt weights
    ngrams: Array
    probabilities: Array


@step
def _best(choice: Choice, scores: Array, beside: int, votes: int) -> tuple[int, int]:
    """The best column and its score, in any language but that of the column `beside`.

    For some `votes`, a language with a shorter list than that one's gets its due.
    """
    language = choice.languages[at(beside)] if beside >= 0 else np.int32(-1)
    gaps = choice.gaps[at(max(beside, 0))]
    best = lowest = np.int32(EXCLUDED * MOST_COLUMNS)
    for column in range(len(scores)):
        due = np.int32(votes) * max(np.int32(choice.gaps[at(column)] - gaps), np.int32(0))
        score = scores[at(column)] + choice.priors[at(column)] + due
        packed = np.int32(score * MOST_COLUMNS + column)
        best = max(best, packed if choice.languages[at(column)] != language else lowest)
    return int64(best & (MOST_COLUMNS - 1)), int64(best // MOST_COLUMNS)


@step
def _leader(choice: Choice, scores: Array) -> tuple[int, int]:
    """The best column, and its lead over the best of any other language."""
    winner, top = _best(choice, scores, -1, 0)
    return winner, top - _best(choice, scores, winner, 0)[1]


@step
def _weigh_word(
    table: Weights,
    choice: Choice,
    letters: Array,
    span: tuple[int, int],
    rivals: tuple[int, int],
    work: Work,
) -> bool:
    """Leave each column's support, 0 to `_MOST_PER_WORD`, in `work.word[1]`, if there is any.

    Spelling is not weighed if both the rival columns list the word, or one has it as a common one.
    """
    start, end = span
    listed, support = work.word[0], work.word[1]
    clear(listed)
    add_weights(table, word_key(letters, start, end), 1, listed)
    first, second = listed[max(rivals[0], 0)], listed[max(rivals[1], 0)]
    if rivals[0] >= 0 and (min(first, second) or max(first, second) > _COMMON_WORD):
        clear(support, _UNSPELT)
    else:
        spell(table, letters, start, end, work.ngrams, support)
    floor = WORD_FLOOR - UNSEEN_LETTER * (end - start)
    best = np.int32(0)
    for column in range(len(support)):
        known = np.int16(listed[at(column)] + floor) if listed[at(column)] else support[at(column)]
        support[at(column)] = max(support[at(column)], known)
        allowed = choice.priors[at(column)] != EXCLUDED
        best = max(best, np.int32(support[at(column)] * allowed))
    for column in range(len(support)):
        gap = np.int16(support[at(column)] - best + _MOST_PER_WORD)
        support[at(column)] = min(max(gap, np.int16(0)), np.int16(_MOST_PER_WORD))
    return bool(best > 0)


@step
def _verdict(
    choice: Choice, scores: Array, leader: tuple[int, int], votes: int, work: Work, ranking: bool
) -> int:
    winner, lead = leader
    language: int = int64(choice.languages[winner])
    # Words are not independent, so a text's evidence grows more slowly than its length.
    unit = _VOTED_NAT * (_TEMPERATURE + _TEMPERATURE_GROWTH * np.sqrt(votes / FULL_VOTE))
    if lead > _NEGLIGIBLE * unit and not ranking:
        return (language + 1) * VERDICT_STEPS - 1
    clear(work.probabilities)
    top, total = scores[winner] + choice.priors[winner], 0.0
    for column in range(len(scores)):
        behind = top - scores[column] - choice.priors[column]
        if choice.priors[column] != EXCLUDED and (ranking or behind <= _NEGLIGIBLE * unit):
            odds = np.exp(-behind / unit)
            work.probabilities[choice.languages[column]] += odds
            total += odds
    return language * VERDICT_STEPS + int(work.probabilities[language] / total * 1000 + 0.5)


@step
def _judge(
    letters: Alphabet,
    table: Weights,
    choice: Choice,
    scanned: Scan,
    sample: Sample,
    work: Work,
    characters: tuple[int, int],
    words: tuple[int, int],
    ranking: bool,
) -> int:
    """Judge some characters. If `words` is negative, only the sampled ones are scanned, here."""
    start, stop = characters
    listed, weighed = work.scores[0], work.scores[1]
    clear(listed)
    clear(weighed)
    windows = window_count(stop - start)
    turn = size = position = last = votes = attainable = spelt = spelt_votes = 0
    while True:
        old_size = size
        goal = 2 * turn if turn else first_turns(windows)
        while turn < goal:
            low, high = window(letters, scanned.characters, start, stop, turn, windows)
            if words[0] < 0:
                first = last
                position, last = scan_span(letters, scanned, low, high, position, last)
            else:
                first = first_at_least(scanned.word_offsets, words[0], words[1], low)
                last = first_at_least(
                    scanned.word_offsets, first, min(words[1], first + 4 * (high - low)), high
                )
            size = add_words(letters, table, scanned, (first, last), start, sample, size)
            turn += 1
        fetch_early(table, sample.keys, old_size, size)
        for place in range(old_size, size):
            vote = int64(sample.votes[at(place)])
            attainable += vote * add_weights(table, sample.keys[at(place)], vote, listed)
            votes += vote

        winner, lead = _leader(choice, listed)
        needed = _LISTED_LEAD * np.sqrt(votes / FULL_VOTE + _LEAD_WORDS)
        if turn < windows:
            needed *= _SAMPLED_LEAD
            if lead < needed or listed[winner] < _ONE_LANGUAGE * attainable:
                continue
        usual = choice.familiarity[winner] * votes
        familiar = votes < _FEWEST_VOTES_TO_REJECT or listed[winner] > _FAMILIAR * usual
        rival, second = _best(choice, listed, winner, votes)
        if familiar and listed[winner] + choice.priors[winner] - second > needed:
            return _verdict(choice, listed, (winner, lead), votes, work, ranking)

        rivals = winner if votes > _FEWEST_VOTES_TO_HURRY else int64(-1), rival
        for place in range(spelt, size):
            first, end = int64(sample.starts[place]), int64(sample.ends[place])
            if _weigh_word(table, choice, scanned.letters, (first, end), rivals, work):
                vote, support = sample.votes[place], work.word[1]
                spelt_votes += vote
                for column in range(len(weighed)):
                    weighed[at(column)] += vote * support[at(column)]
        spelt = size
        winner, lead = _leader(choice, weighed)
        fits = weighed[winner] > _POOR_FIT * _MOST_PER_WORD * votes
        if turn == windows or (fits and lead >= _SPELT_LEAD):
            foreign = listed[winner] < _FOREIGN * choice.familiarity[winner] * votes
            if not spelt_votes or (foreign and not fits and votes >= _FEWEST_VOTES_TO_REJECT):
                return NO_VERDICT
            return _verdict(choice, weighed, (winner, lead), spelt_votes, work, ranking)


class Bench(NamedTuple):
    """All that the kernels need, in one argument."""

    letters: Alphabet
    table: Weights
    choice: Choice
    scanned: Scan
    sample: Sample
    work: Work


@fixed_kernel
def judge_texts(bench: Bench, strings: int, verdicts: Array, ranking: bool) -> int:
    """`strings` is the `id` of a tuple of them, or 0 for the texts in the bench's scan.

    The last verdict is also returned, so one text needs no room in `verdicts`.
    """
    letters, table, choice, scanned, sample, work = bench
    verdict = NO_VERDICT
    for text in range(max(len(verdicts), 1)):
        if strings:
            span = int64(0), read_text(strings, text, scanned.characters, 0)
            words = int64(-1), int64(-1)
        else:
            span = scanned.text_characters[text], scanned.text_characters[text + 1] - 1
            words = scanned.text_words[text], scanned.text_words[text + 1]
        verdict = _judge(letters, table, choice, scanned, sample, work, span, words, ranking)
        if len(verdicts):
            verdicts[text] = verdict
    return verdict


@kernel
def label_words(bench: Bench, totals: Array, since: Array, labels: Array, runs: Array) -> None:
    """Give each word its language on the best path, where each change of language has a cost.

    Viterbi's way back needs only the leader at each word, and the word where its run began.
    """
    letters, table, choice, scanned, _, work = bench
    leader, evident = -1, False
    for word in range(len(labels)):
        start, end = int64(scanned.word_starts[word]), word_end(scanned, word)
        vote = vote_of(letters, scanned, word, end, 0)
        if vote and _weigh_word(
            table, choice, scanned.letters, (start, end), (int64(-1), int64(-1)), work
        ):
            switch = totals[leader] - _SWITCH_COST if evident else EXCLUDED
            evident = True
            for column in range(len(totals)):
                if choice.priors[column] == EXCLUDED:
                    continue
                if totals[column] < switch + choice.priors[column]:
                    totals[column], since[column] = switch + choice.priors[column], word
                totals[column] += vote * work.word[1, column]
                if leader < 0 or totals[column] > totals[leader]:
                    leader = column
        labels[word] = choice.languages[leader] if evident else NO_VERDICT
        runs[word] = since[leader] if evident else 0
    word = len(labels) - 1
    while word >= 0:
        for earlier in range(runs[word], word):
            labels[earlier] = labels[word]
        word = runs[word] - 1

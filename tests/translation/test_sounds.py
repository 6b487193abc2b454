"""The alignment kernel against a plain oracle, and the shipped weights on well-known names."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trigram_index.translation.sounds import (
    BEST_GAP,
    GAP,
    HOPELESS,
    NAT,
    Candidates,
    Name,
    Script,
    sounds,
    symbols_of,
)


def scores_by_prefix(name, word, script):
    """The best alignment of a word with each beginning of a name, straight from the recurrence."""
    weights, own = name.weights(script).astype(int), name.symbols.tolist()
    other = [GAP, *symbols_of(word, sounds().romanised)]

    def edit(before, a, after, previous, b):
        weight = weights[0, before, a, b] + weights[1, after, a, b] + weights[2, previous, a, b]
        return min(weight, BEST_GAP) if GAP in (a, b) else weight

    @cache
    def best(i, j):
        ways = []
        if i and j:
            ways.append(best(i - 1, j - 1) + edit(*own[i - 1 : i + 2], other[j - 1], other[j]))
        if j:
            ways.append(best(i, j - 1) + edit(own[i], GAP, own[i + 1], other[j - 1], other[j]))
        if i:
            ways.append(best(i - 1, j) + edit(*own[i - 1 : i + 2], other[j], GAP))
        return max(ways, default=0)

    bonus = sum(int(sounds().bonuses[ord(letter)]) for letter in word)
    return [best(i, len(other) - 1) + bonus for i in range(len(own) - 1)]


def oracle(name, candidates, least):
    text, script = candidates.text, candidates.script
    for start in candidates.starts.tolist():
        end = text.index("\n", start)
        for stop in range(start + 1, min(end, start + 2 * len(name.symbols) + 3) + 1):
            scores = scores_by_prefix(name, text[start:stop], script)
            if max(scores) < HOPELESS:
                break
            loses_vowel = stop < end and name.word[-1] in "aeiouy" and not script.is_unspaced
            score = max(scores[-1 - loses_vowel :]) / NAT
            if score >= least and end - stop <= candidates.longest_ending:
                yield start, stop, score


LETTERS = {
    Script.LATIN: "trampú",
    Script.CYRILLIC: "трампщь",
    Script.ARABIC: "ترامبو",
    Script.KATAKANA: "トランプー",
    Script.HAN: "特朗普的",
}


@settings(derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(list(LETTERS)), st.text("trumpa", min_size=2, max_size=7))
def test_the_kernel_agrees_with_the_oracle(data, script, word):
    lines = data.draw(st.lists(st.text(LETTERS[script], max_size=9), max_size=25))
    name, candidates = Name(word), Candidates.of("\n".join(lines), script)
    assert name.matches(candidates, -6) == list(oracle(name, candidates, -6))


def test_more_matches_than_the_first_buffer_holds():
    assert len(Name("trump").matches(Candidates.of("特朗普\n" * 500, Script.HAN), 5)) == 500


@pytest.mark.parametrize("word", ["", "a", "r2d2", "𠮷田", "a\ud800", "x" * 33, "new york"])
def test_what_is_no_name_has_no_script(word):
    assert Name(word).script == Script.NONE

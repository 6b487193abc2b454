"""A number for each compiled rule, which depends on what it says and not on its order of tests.

This is Blum, Chandra and Wegman's test for equal branching programs. Each test gets a pseudo-random
"probability" modulo a prime, and a rule's fingerprint is the probability that its table accepts.
AND multiplies and NOT subtracts from one, so the order of operands doesn't matter.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

from trigram_index.rules import evaluator
from trigram_index.rules.evaluator import ACCEPT, REJECT, Program

_PRIME = 2**127 - 1


def fingerprints(
    program: Program, languages: Sequence[str], conditions: Sequence[object]
) -> Iterator[int]:
    """Conditions count as the same if their `repr` is."""

    def pattern(term: int) -> bytes:
        return program.patterns[program.term_starts[term] : program.term_starts[term + 1]].tobytes()

    def subject(test: int, argument: int) -> object:
        if test == evaluator.CONFIRM:
            return pattern(argument)
        if test == evaluator.NEAR:
            *bounds, distance = program.nears[argument].tolist()
            sides = (program.near_terms[start:stop] for start, stop in pairwise(bounds))
            return [sorted(map(pattern, side)) for side in sides], distance
        return (languages if test == evaluator.LANGUAGE else conditions)[argument]

    @cache
    def probability(test: int, argument: int) -> int:
        if test == evaluator.TRIGRAM:  # It only saves time: the term is confirmed after it.
            return 1
        described = repr((test, subject(test, argument))).encode()
        return int.from_bytes(hashlib.sha256(described).digest()) % _PRIME

    for start, stop in pairwise(program.search_starts.tolist()):
        accepts = {ACCEPT: 1, REJECT: 0}
        steps = list(enumerate(program.steps[start:stop].tolist(), start))
        for step, (test, argument, success, failure) in reversed(steps):
            holds = probability(test, argument)
            accepts[step] = (holds * accepts[success] + (1 - holds) * accepts[failure]) % _PRIME
        yield accepts[start]

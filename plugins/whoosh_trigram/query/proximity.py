"""A bonus for documents in which a query's words stand close together."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.engine.budget import spend
from trigram_index.engine.matches import NOTHING, Join, Matches
from trigram_index.engine.phrases import counted, followed
from trigram_index.engine.postings import POSITION_BITS
from trigram_index.engine.term_sets import EVERYWHERE
from whoosh_trigram.query.expansion import Expansion
from whoosh_trigram.query.view import View

# Positions are only read in this many of the best documents. No filter or limit changes which.
_CANDIDATES = 1000
_SENTENCE_WORDS = 24
_PAIR_SHARE = 0.2  # what a pair scores, beside a word


def with_proximity(
    view: View,
    matches: Matches,
    field: str,
    words: Sequence[tuple[int, Expansion, float]],
    passage_share: float = 0.0,
) -> Matches:
    """Each word has its position in the query, its terms, and its idf.

    As in the sequential dependence model, each pair of neighbours, in order, is one more term.
    With a `passage_share`, so is the best sentence's worth of the words.
    """
    present = [word for word in words if word[1].frequency]
    if len(present) < 2 or not len(matches.documents):
        return matches
    best = (
        matches.documents if len(matches.documents) <= _CANDIDATES else matches.best(_CANDIDATES)[0]
    )
    candidates = np.sort(best).astype(np.int64) << POSITION_BITS
    located = [(position, terms.occurrences(candidates), idf) for position, terms, idf in present]
    bonuses = []
    for (start, left, left_idf), (stop, right, right_idf) in pairwise(located):
        counts = counted(followed(left, right, 1, stop - start), view.snapshot.live)
        bonuses.append(view.saturated(field, counts, _PAIR_SHARE * (left_idf + right_idf) / 2))
    if passage_share:
        passages = best_passages([word[1:] for word in located], _SENTENCE_WORDS)
        bonuses.append(passages.boosted(passage_share))
    return matches.join(Matches.union(bonuses), Join.MAYBE)


def best_passages(terms: Sequence[tuple[Int64s, float]], width: int) -> Matches:
    """For each document, the most that the distinct terms in one window of positions are worth.

    Each term is its ascending occurrences and its worth.
    """
    occurrences = np.concatenate([EVERYWHERE, *(starts for starts, _ in terms)])
    if not len(occurrences):
        return NOTHING
    spend(len(occurrences))
    pieces = np.repeat(np.arange(len(terms)), [len(starts) for starts, _ in terms])
    values = np.array([worth for _, worth in terms])[pieces]
    positions = occurrences & (1 << POSITION_BITS) - 1
    best = []
    for shift in (0, width // 2):  # Windows overlap by half, so that no border splits a phrase.
        windows = occurrences - positions + (positions + shift) // width
        first = np.append(True, (np.diff(windows) != 0) | (np.diff(pieces) != 0))
        distinct, numbers = np.unique(windows[first], return_inverse=True)
        documents, heads = np.unique(distinct >> POSITION_BITS, return_index=True)
        sums = np.bincount(numbers, values[first])
        best.append(Matches(documents.astype(np.int32), np.maximum.reduceat(sums, heads)))
    return Matches.union(best, Join.MAX)

"""A bonus for documents in which a query's words stand close together."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from trigram_index.engine.matches import Join, Matches
from trigram_index.engine.phrases import best_passages, counted, followed
from trigram_index.engine.postings import POSITION_BITS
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

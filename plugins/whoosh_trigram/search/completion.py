"""Completing the word that is being typed, from the words that the index has."""

import re
from collections import Counter

import numpy as np
from whoosh import searching

from trigram_index.engine.lexicon import FREQUENCY
from trigram_index.text.alphabet import is_unspaced
from trigram_index.text.words import text_words
from whoosh_trigram.parser.syntax import straightened
from whoosh_trigram.query.expansion import Expander
from whoosh_trigram.query.patterns import Slot
from whoosh_trigram.query.view import view_of
from whoosh_trigram.schema import tagged_fields

# Besides the `limit`, this many of the commonest terms are counted exactly, for each segment.
_SPARE_CANDIDATES = 16


def complete(searcher: searching.Searcher, text: str, limit: int = 8) -> list[str]:
    """The query with its last word completed in several ways, the commonest word first.

    Only the words of live documents are offered, as they are spelt there.
    """
    view, fields = view_of(searcher), tagged_fields(searcher.schema)
    piece = re.split(r'[ ("]', straightened(text))[-1]
    field, _, piece = piece.lstrip("+-").rpartition(":")
    typed = re.split(r"[\x00-/:-@\[-`{-\x7f’]", piece)[-1]
    folded = text_words(typed).folded
    if limit < 1 or len(folded) != 1 or is_unspaced(folded[0][0]) or field not in ("", *fields):
        return []
    slot, counts = Slot(f"{folded[0]}*", wild=True), Counter[str]()
    for name in [field] if field else fields:
        expander = view.cached(Expander, name)
        terms, wanted = (
            expander.written(slot),
            (limit + _SPARE_CANDIDATES) * len(view.snapshot.segments),
        )
        for row in np.argsort(-terms.table[:, FREQUENCY], kind="stable"):
            term = terms.take(row[None])
            if live := len(view.snapshot.counts(term).documents):
                counts[expander.spellings(term)[0]] += live
                if not (wanted := wanted - 1):
                    break
    ranked = sorted((-count, word) for word, count in counts.items() if count)
    return [text.removesuffix(typed) + word for _, word in ranked[:limit]]

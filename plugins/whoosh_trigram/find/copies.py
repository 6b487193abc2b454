"""Documents that have the same title and text, which a search can fold into one hit."""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Join, Matches
from trigram_index.jit.hash_table import factorized
from whoosh_trigram.codec.values import FINGERPRINTS, fingerprint
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import content_fields


class Copies(NamedTuple):
    """Those of some documents that have a copy in the index, and the number of each one's set."""

    documents: Int32s
    sets: Int32s

    @classmethod
    def among(cls, view: View, documents: Int32s) -> "Copies":
        if (sets := view.cached(_sets)) is None:
            return NO_COPIES
        rows = np.flatnonzero((own := sets.take(documents)) >= 0)
        return cls(documents.take(rows), own.take(rows))

    def folded(self, matches: Matches, ranked: Int32s) -> Matches:
        """Without all but the first of each set, given these documents in order."""
        firsts = np.unique(self.sets[self.documents.searchsorted(ranked)], return_index=True)[1]
        return matches.join(Matches.constant(np.sort(np.delete(ranked, firsts))), Join.NOT)

    def others(self, document: int) -> list[int]:
        row = int(self.documents.searchsorted(document))
        if self.documents[row : row + 1].tolist() != [document]:
            return []
        return [n for n in self.documents[self.sets == self.sets[row]].tolist() if n != document]

    def surplus(self, column: LabelColumn) -> Int64s:
        """By label, how many more documents have it than sets do."""
        owners, labels = column.pairs(self.documents)
        width = len(column.names)
        distinct = np.unique(self.sets[owners].astype(np.int64) * width + labels) % max(width, 1)
        return np.bincount(labels, minlength=width) - np.bincount(distinct, minlength=width)


NO_COPIES = Copies(np.empty(0, np.int32), np.empty(0, np.int32))


def copies_of(view: View, document: int) -> list[int]:
    return Copies.among(view, view.everything().documents).others(document)


def _sets(view: View) -> Int32s | None:
    """Each document's set, or -1. It is None if there are no copies."""
    prints, names = view.snapshot.numbers(FINGERPRINTS, 0), content_fields(view.schema)
    if all(view.schema[name].stored for name in names):  # Format 3 had no fingerprints.
        lacking = np.flatnonzero((prints == 0) & view.snapshot.live).tolist()
        prints[lacking] = [fingerprint(view.stored(name, n) for name in names) for n in lacking]
    sets = factorized(prints.astype(np.int64))[1]
    is_copy = (np.bincount(sets) > 1)[sets] & (prints > 0)
    return np.where(is_copy, sets, np.int32(-1)) if is_copy.any() else None

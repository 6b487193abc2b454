"""Documents that have the same title and text, which a search can fold into one hit."""

from typing import NamedTuple

import numpy as np

from trigram_index.base.types import Int32s, Int64s
from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Join, Matches
from trigram_index.jit.hash_table import factorized
from trigram_index.jit.kernels import at, fixed_kernel
from whoosh_trigram.codec.values import FINGERPRINTS, fingerprint
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import content_fields


class Copies(NamedTuple):
    """Those of some documents that have a copy in the index."""

    documents: Int32s
    sets: Int32s  # of all the index's documents
    by_set: Int64s  # ascending: a set's number << 32 | a document

    @classmethod
    def among(cls, view: View, documents: Int32s) -> "Copies":
        if (sets := view.cached(_sets)) is None:
            return NO_COPIES
        own = documents.compress(sets.take(documents) >= 0)
        return cls(own, sets, np.sort(sets.take(own).astype(np.int64) << 32 | own))

    def folded(self, matches: Matches, ranked: Int32s) -> Matches:
        """Without all but the first of each set, given these documents in order."""
        firsts = factorized(self.sets.take(ranked).astype(np.int64))[0]
        return matches.join(Matches.constant(np.sort(np.delete(ranked, firsts))), Join.NOT)

    def others(self, document: int) -> list[int]:
        own = self.sets.item(document) if len(self.sets) else -1
        start, stop = self.by_set.searchsorted([own << 32, own + 1 << 32])
        return [n for n in self.by_set[start:stop].astype(np.int32).tolist() if n != document]

    def surplus(self, column: LabelColumn) -> Int32s:
        """By label, how many more documents have it than sets do."""
        latest, surplus = (np.zeros(len(column.names), np.int32) for _ in range(2))
        _count_repeats(self.by_set, column.codes, column.starts, column.members, latest, surplus)
        return surplus


NO_COPIES = Copies(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64))


@fixed_kernel
def _count_repeats(
    by_set: Int64s, codes: Int32s, starts: Int32s, members: Int32s, latest: Int32s, repeats: Int32s
) -> None:
    """`latest` has, by label, the last set that had it, plus 1."""
    for packed in by_set:
        code, own = codes[at(packed & 0xFFFFFFFF)], (packed >> 32) + 1
        for member in range(starts[at(code)], starts[at(code + 1)]):
            label = at(members[at(member)])
            repeats[label] += latest[label] == own
            latest[label] = own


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

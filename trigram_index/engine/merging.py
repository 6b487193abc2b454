"""Merging segments into one that has no trace of their deleted documents.

Postings and stored values stream through a run at a time. Only a field's terms and the columns are
held whole, so memory grows with the vocabulary and not with the text.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import compress, pairwise

import numpy as np

from trigram_index.base.types import Int64s
from trigram_index.engine.blobs import ABSENT
from trigram_index.engine.forms import Analysis
from trigram_index.engine.lexicon import BASE, FREQUENCY, ORDINAL, SIZE, Terms
from trigram_index.engine.postings import POSITION_BITS, Inverted
from trigram_index.engine.segment import SegmentBuilder
from trigram_index.engine.snapshot import Snapshot
from trigram_index.engine.term_sets import TermSet

_RUN_BYTES = 2 << 20
_ORDINAL_BITS = 40
# Below this, all segments count as the same size.
_TINY_BYTES = 1 << 20
_MOST_ALIKE = 16
_MOST_TINY = 4
_MOST_WASTE = 0.2


def choose_merges(sizes: Sequence[int], live_sizes: Sequence[int]) -> list[list[int]]:
    """Groups of segments that should each become one, given their bytes and their live bytes.

    This is a tiered policy. Segments merge when there are too many within a factor of four in
    size, so a document is rewritten a number of times that grows with the logarithm of the
    index's size. A segment that is over a fifth deleted, by bytes, is rewritten alone.
    """
    order, groups = sorted(range(len(sizes)), key=live_sizes.__getitem__), []
    while order:
        smallest = live_sizes[order[0]]
        alike = [one for one in order if live_sizes[one] <= max(4 * smallest, _TINY_BYTES)]
        if len(alike) > (_MOST_TINY if smallest < _TINY_BYTES else _MOST_ALIKE):
            groups.append(sorted(alike))
            del order[: len(alike)]
        elif live_sizes[one := order.pop(0)] < (1 - _MOST_WASTE) * sizes[one]:
            groups.append([one])
    return groups


def merge(
    snapshot: Snapshot,
    out: SegmentBuilder,
    analyses: Mapping[str, Analysis],
    keeps: Callable[[str], bool],
    rewrites: Mapping[str, Callable[[bytes], bytes]] = {},
) -> None:
    """`analyses` are those of the word fields. Only the fields that pass `keeps` are copied.

    The values of a field in `rewrites` go through its function.
    """
    segments, live = snapshot.segments, snapshot.live

    def fields(kind: str) -> list[str]:
        return sorted(filter(keeps, {name for one in segments for name in one.names(kind)}))

    for field in fields("terms"):
        words = _merge_terms(snapshot, field, out)
        if field in analyses:
            out.add_forms(field, words, analyses[field])
    for field in fields("values"):
        with out.values(field) as blobs:
            for segment, (start, stop) in zip(segments, pairwise(snapshot.bases), strict=True):
                if (values := segment.values(field)) is None:
                    blobs.extend([ABSENT] * int(live[start:stop].sum()))
                elif field in rewrites:
                    blobs.extend(map(rewrites[field], compress(values, live[start:stop])))
                else:
                    values.copy_to(blobs, live[start:stop])
    for field in fields("labels"):
        out.add_labels(field, snapshot.labels(field).take(live))
    for field in fields("numbers"):
        default = next(filter(None, (one.entry("numbers", field) for one in segments)))["default"]
        out.add_numbers(field, snapshot.numbers(field, default)[live], default)


def _merge_terms(snapshot: Snapshot, field: str, out: SegmentBuilder) -> Terms:
    terms, table = snapshot.terms(field).whole()
    terms, ranks = terms.ranked()
    table = table[order := ranks.argsort(kind="stable")]
    rows = ranks[order].searchsorted(np.arange(terms.keys.size + 1))  # by merged term
    weights = [segment.weights(field) for segment in snapshot.segments]
    payloads = [segment.payloads(field) for segment in snapshot.segments]
    if all(one is None for one in (*weights, *payloads)):
        return out.add_terms(field, terms, _runs(snapshot, table, rows, None))
    origins = [np.empty(0, np.int64)]
    kept = out.add_terms(field, terms, _runs(snapshot, table, rows, origins))
    segments, ordinals = np.divmod(np.concatenate(origins), 1 << _ORDINAL_BITS)
    merged_weights = np.ones(len(ordinals), np.float32)
    for segment, own in enumerate(weights):
        if own is not None:
            merged_weights[segments == segment] = own[ordinals[segments == segment]]
    out.add_weights(field, merged_weights)
    if any(payloads):  # An array's `data` yields ints one at a time.
        sources = zip(map(payloads.__getitem__, segments.data), ordinals.data, strict=True)
        out.add_payloads(field, (blobs[ordinal] if blobs else b"" for blobs, ordinal in sources))
    return kept


def _runs(
    snapshot: Snapshot, table: Int64s, rows: Int64s, origins: list[Int64s] | None
) -> Iterator[Inverted]:
    """The merged terms' live occurrences. `origins` gets each one's segment and old ordinal."""
    deleted_before = (~snapshot.live).cumsum() << POSITION_BITS
    ends = np.append(0, table[:, SIZE].cumsum())[rows]
    cuts = np.flatnonzero(np.diff(ends[:-1] // _RUN_BYTES)) + 1
    for first, stop in pairwise([0, *cuts.tolist(), len(rows) - 1]):
        run = table[rows[first] : rows[stop]]
        starts, occurrences = TermSet.of(run).inverted()
        documents = occurrences >> POSITION_BITS
        live = snapshot.live[documents]
        if origins is not None:
            segments = np.searchsorted(snapshot.bases, run[:, BASE], "right") - 1
            firsts = (segments << _ORDINAL_BITS) + run[:, ORDINAL] - starts[:-1]
            origins.append((firsts.repeat(run[:, FREQUENCY]) + np.arange(len(live)))[live])
        starts = starts[rows[first : stop + 1] - rows[first]]
        if snapshot.live_count < snapshot.size:
            starts = np.append(0, live.cumsum())[starts]
            occurrences = (occurrences - deleted_before[documents])[live]
        yield Inverted(starts, occurrences)

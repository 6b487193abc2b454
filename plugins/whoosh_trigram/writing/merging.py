"""Which segments a commit merges, so that many small commits don't leave search slow."""

from collections.abc import Callable, Sequence
from typing import Any

# Merging in arrays takes several times the segments' size in memory.
MOST_MERGED_BYTES = 64 << 20
MOST_OPTIMIZED_BYTES = 256 << 20
_SMALL_SEGMENTS_KEPT = 4
# Below this, all segments count as the same size.
_TINY_BYTES = 1 << 20
_MOST_DELETED_SHARE = 0.3


def choose(
    segments: Sequence[Any], size_of: Callable[[Any], int]
) -> tuple[list[Any], list[list[Any]]]:
    """The segments that stay, and groups that each become one.

    The smallest merge while the next is at most twice their sum, so a document is rewritten a
    number of times that grows with the logarithm of the index's size.
    """
    live = [segment for segment in segments if segment.doc_count()]
    sizes = {id(segment): size_of(segment) for segment in live}
    small = [segment for segment in live if sizes[id(segment)] < MOST_MERGED_BYTES // 2]
    small.sort(key=lambda segment: sizes[id(segment)])
    together, total = set[int](), 0
    for segment in small if len(small) > _SMALL_SEGMENTS_KEPT else ():
        size = sizes[id(segment)]
        if total + size > MOST_MERGED_BYTES or (
            len(together) > 1 and size > max(2 * total, _TINY_BYTES)
        ):
            break
        together.add(id(segment))
        total += size
    kept, groups = (
        [],
        [[segment for segment in live if id(segment) in together]] if together else [],
    )
    for segment in (segment for segment in live if id(segment) not in together):
        wasteful = segment.deleted_count() > _MOST_DELETED_SHARE * segment.doc_count_all()
        if wasteful and sizes[id(segment)] <= MOST_OPTIMIZED_BYTES:
            groups.append([segment])
        else:
            kept.append(segment)
    return kept, groups

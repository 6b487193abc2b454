"""The job's output: new categories, in one commit that changes nothing else."""

from typing import Any

import numpy as np

from whoosh_trigram.origins import SUPPLIED_LANGUAGE, tag_values, tags_of
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CATEGORY, ORIGIN
from whoosh_trigram.w3.reading import SegmentArrays
from whoosh_trigram.w3.rewriting import with_labels


def commit_categories(writer: Any, view: View, changes: dict[int, str | None]) -> None:
    """Set the job's category for each document number. None restores the first stage's."""
    segments = [_rewritten(writer, segment, base, changes) for segment, base in view.segments]
    writer.commit(mergetype=lambda *_: segments)


def _rewritten(
    writer: Any, segment: SegmentArrays, base: int, changes: dict[int, str | None]
) -> Any:
    def relabel(number: int, stored: dict[str, Any]) -> dict[str, list[str]]:
        tags = tags_of(stored)._replace(neighbors=changes[base + number])
        new = tag_values(tags, SUPPLIED_LANGUAGE in stored[ORIGIN])
        return {name: new[name] for name in (CATEGORY, ORIGIN)}

    old = segment.reader.segment()
    changed = [n - base for n in changes if base <= n < base + segment.size]
    if not changed:
        return old
    rewritten = with_labels(segment, np.array(changed), relabel).save(
        writer.storage, writer.indexname
    )
    for number in old.deleted_docs():
        rewritten.delete_document(number)
    return rewritten

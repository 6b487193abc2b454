"""Groups and counts by language and category, over all of a query's matches."""

from itertools import pairwise
from typing import Any

import numpy as np
from whoosh import sorting

from whoosh_trigram.query.view import Labelling, Matches, View
from whoosh_trigram.schema import Labels

_KINDS = (sorting.OrderedList, sorting.UnorderedList, sorting.Count, sorting.Best)


class Groups:
    """In place of Whoosh's `FacetMap`. A document is in each label's group, or in None's."""

    def __init__(self, labelling: Labelling, matches: Matches, kind: type) -> None:
        self._labelling, self._matches, self._kind = labelling, matches, kind

    def as_dict(self) -> dict[str | None, Any]:
        documents, scores = self._matches
        if self._kind in (sorting.OrderedList, sorting.Best):
            documents = documents[np.argsort(-scores, kind="stable")]
        labels, owners = self._labelling.of(documents)
        starts = self._labelling.starts
        bare = documents[starts[documents] == starts[documents + 1]]
        counts = np.bincount(labels)
        used = counts.nonzero()[0]
        names: list[str | None] = [self._labelling.names[label] for label in used.tolist()]
        if self._kind is sorting.Count:
            return dict(zip(names, counts[used].tolist(), strict=True)) | (
                {None: len(bare)} if len(bare) else {}
            )
        narrow = labels.astype(np.min_scalar_type(len(counts)))  # NumPy sorts these by radix.
        members = documents[owners[narrow.argsort(kind="stable")]].tolist()
        bounds = pairwise([0, *counts[used].cumsum().tolist()])
        groups = dict(zip(names, (members[start:end] for start, end in bounds), strict=True))
        if len(bare):
            groups[None] = bare.tolist()
        return (
            {name: own[0] for name, own in groups.items()} if self._kind is sorting.Best else groups
        )


def split(
    groupedby: Any, maptype: Any, view: View, matches: Matches, options: dict[str, Any]
) -> tuple[dict[str, Groups], dict[str, Any]]:
    """The facets on tag fields, answered, and the others, for Whoosh."""
    own, others = {}, {}
    for name, facet in sorting.Facets.from_groupedby(groupedby).items() if groupedby else ():
        kind = facet.maptype or maptype or sorting.OrderedList
        by_field = type(facet) is sorting.FieldFacet and facet.fieldname in view.schema
        reordered = kind is not sorting.Count and (
            options.get("sortedby") or options.get("reverse")
        )
        if not (by_field and isinstance(view.schema[facet.fieldname], Labels)):
            others[name] = facet
        elif kind in _KINDS and not reordered and not options.get("collapse"):
            own[name] = Groups(view.labelling(facet.fieldname), matches, kind)
        else:
            others[name] = sorting.FieldFacet(facet.fieldname, allow_overlap=True, maptype=kind)
    return own, others

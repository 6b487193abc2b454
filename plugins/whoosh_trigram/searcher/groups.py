"""Groups and counts by fields of labels, over all of a query's matches."""

from collections.abc import Mapping
from contextlib import suppress

from whoosh import sorting

from trigram_index.engine.labels import LabelColumn
from trigram_index.engine.matches import Matches
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import Labels

_KINDS = (sorting.OrderedList, sorting.UnorderedList, sorting.Count, sorting.Best)


class Groups:
    """In place of Whoosh's `FacetMap`. A document is in each label's group, or in None's."""

    def __init__(self, column: LabelColumn, matches: Matches, kind: type) -> None:
        self._column, self._matches, self._kind = column, matches, kind

    def as_dict(self) -> Mapping[str | None, int | list[int]]:
        if self._kind is sorting.Count:
            return self._column.counts(self._matches.documents)
        if self._kind is sorting.UnorderedList:
            return self._column.groups(self._matches.documents)
        groups = self._column.groups(self._matches.best(None)[0])
        if self._kind is sorting.Best:
            return {name: members[0] for name, members in groups.items()}
        return groups


def split(
    groupedby: object,
    maptype: type | None,
    view: View,
    matches: Matches,
    options: Mapping[str, object],
) -> tuple[dict[str, Groups], dict[str, sorting.FacetType]]:
    """The facets on fields of labels, answered, and the others, for Whoosh."""
    if maptype is sorting.Count and type(groupedby) is list and not options:  # The usual way.
        with suppress(KeyError, TypeError):
            if all(isinstance(view.schema[name], Labels) for name in groupedby):
                return {
                    name: Groups(view.snapshot.labels(name), matches, maptype) for name in groupedby
                }, {}
    answered, others = {}, {}
    reordered = options.get("sortedby") or options.get("reverse")
    for name, facet in sorting.Facets.from_groupedby(groupedby).items():
        kind = facet.maptype or maptype or sorting.OrderedList
        by_field = type(facet) is sorting.FieldFacet and facet.fieldname in view.schema
        if not (by_field and isinstance(view.schema[facet.fieldname], Labels)):
            others[name] = facet
        elif (
            kind in _KINDS
            and (kind is sorting.Count or not reordered)
            and not options.get("collapse")
        ):
            answered[name] = Groups(view.snapshot.labels(facet.fieldname), matches, kind)
        else:
            others[name] = sorting.FieldFacet(facet.fieldname, allow_overlap=True, maptype=kind)
    return answered, others

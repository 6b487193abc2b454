"""Kept columns: fields that are only stored. They are read when a query first needs them."""

import re
from collections.abc import Iterator
from itertools import chain, islice, repeat

from whoosh import fields

from trigram_index.engine.labels import LabelColumn, LabelList
from trigram_index.fields import FIELDS
from whoosh_trigram.codec.values import STORED, decoded
from whoosh_trigram.metadata import DATE
from whoosh_trigram.query.view import View

COLUMN_PREFIX = "column_"
# A column is a facet unless a sample of its values are long, or nearly all different.
_SAMPLE, _MOST_DISTINCT, _LONGEST_FACET_VALUE = 1000, 500, 200


def kept_columns(schema: fields.Schema) -> dict[str, str]:
    """Each kept column's field, by a name of its own that a query can hold."""
    taken = {*FIELDS, "file"} if DATE in schema else set()
    columns = {}
    for field, kind in schema.items():
        if type(kind) is fields.STORED and field != "margins":
            name = re.sub(r"\W", "_", field)
            while name in taken or (name != field and name in schema):
                name = COLUMN_PREFIX + name
            taken.add(name)
            columns[name] = field
    return columns


def kept_labels(view: View, field: str) -> LabelColumn:
    """Each value as text, and each item of a list."""
    return LabelColumn.of(_label_lists(view, field))


def is_facet(view: View, field: str) -> bool:
    lists = filter(None, _label_lists(view, field))
    sample = set(chain.from_iterable(islice(lists, _SAMPLE)))
    return len(sample) <= _MOST_DISTINCT and all(len(one) <= _LONGEST_FACET_VALUE for one in sample)


def _label_lists(view: View, field: str) -> Iterator[LabelList]:
    for segment in view.snapshot.segments:
        values = segment.values(field + STORED)
        yield from repeat((), segment.size) if values is None else map(_texts, values)


def _texts(data: bytes) -> LabelList:
    value = decoded(data)
    if isinstance(value, str):
        return (text,) if (text := value.strip()) else ()
    items = (item for item in (value if isinstance(value, list) else [value]) if item is not None)
    texts = (str(item).lower() if isinstance(item, bool) else str(item).strip() for item in items)
    return tuple(dict.fromkeys(filter(None, texts)))

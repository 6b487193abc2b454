"""An index's fields besides its text and tags, and any field's values as a column of labels.

A kept column is a field that is only stored. It is read when a query first needs it.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from whoosh import fields

from trigram_index.engine.labels import LabelColumn, LabelList
from trigram_index.fields import strict_names
from whoosh_trigram.codec.metadata import DATE, PREFIX
from whoosh_trigram.codec.values import STORED, decoded
from whoosh_trigram.query.view import View
from whoosh_trigram.schema import CONFIDENCES, Labels, tag_fields

# Gives a stored value's distinct labels, of any sortable type.
Labeller = Callable[[object], tuple[Any, ...]]
COLUMN_PREFIX = "column_"
# A column is a facet unless a sample of its values are long, or nearly all different.
_SAMPLE, _MOST_DISTINCT, _LONGEST_FACET_VALUE = 1000, 500, 200
_OWN_KINDS = fields.ID, fields.KEYWORD, fields.NUMERIC  # DATETIME is a NUMERIC.


def kept_columns(schema: fields.Schema) -> dict[str, str]:
    """Each kept column's field, by a name of its own that a query can hold."""
    taken = strict_names() if DATE in schema else set()
    columns = {}
    for field, kind in schema.items():
        if type(kind) is fields.STORED and field != "margins":
            name = re.sub(r"\W", "_", field)
            while name in taken or (name != field and name in schema):
                name = COLUMN_PREFIX + name
            taken.add(name)
            columns[name] = field
    return columns


def is_own_field(schema: fields.Schema, name: str) -> bool:
    """Whether a field is the program's, and holds ids, keywords, numbers or dates."""
    internal = {*tag_fields(schema).by_tag().values(), *CONFIDENCES}
    if "digest" in schema and isinstance(schema["digest"], fields.COLUMN):  # an index of files
        internal.add("source_file")
    hidden = name in internal or name.startswith(PREFIX)
    return not hidden and name in schema and isinstance(schema[name], _OWN_KINDS)


def _texts(value: object) -> LabelList:
    if isinstance(value, str):
        return (text,) if (text := value.strip()) else ()
    items = (item for item in (value if isinstance(value, list) else [value]) if item is not None)
    texts = (str(item).lower() if isinstance(item, bool) else str(item).strip() for item in items)
    return tuple(dict.fromkeys(filter(None, texts)))


def labels_of(view: View, field: str, labels: Labeller = _texts) -> LabelColumn:
    """A field of labels as it is, or any other's stored values, by default as text."""
    if field not in view.schema or isinstance(view.schema[field], Labels):
        return view.snapshot.labels(field)
    return view.cached(_stored_column, field, labels)


def _stored_column(view: View, field: str, labels: Labeller) -> LabelColumn:
    return LabelColumn.of(map(labels, _stored_values(view, field)))


def is_facet(view: View, field: str) -> bool:
    lists = filter(None, map(_texts, _stored_values(view, field)))
    sample = set(chain.from_iterable(islice(lists, _SAMPLE)))
    return len(sample) <= _MOST_DISTINCT and all(len(one) <= _LONGEST_FACET_VALUE for one in sample)


def _stored_values(view: View, field: str) -> Iterator[object]:
    """Every document's, a block at a time where a segment keeps them in a part of their own."""
    for segment, base in zip(view.snapshot.segments, view.snapshot.bases, strict=False):
        if (values := segment.values(field + STORED)) is not None:
            yield from map(decoded, values)
        else:
            yield from (view.stored(field, base + number) for number in range(segment.size))

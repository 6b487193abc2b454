"""Haystack's fields as the index's, and values on their way in and out."""

from collections.abc import Callable, Iterable, Mapping, Set
from datetime import UTC, date, datetime, time
from numbers import Number
from typing import Any

from django.utils.encoding import force_str
from django.utils.functional import Promise
from haystack.constants import DJANGO_CT
from haystack.fields import DecimalField, FacetField, SearchField
from whoosh import fields
from whoosh.util.times import long_to_datetime

from whoosh_trigram.schema import Labels, TaggedText

Options = Mapping[str, Any]  # a connection's settings, or a search's
_Conversion = Callable[[object], object]


def tagged_schema(
    stock: fields.Schema, search_fields: Mapping[str, SearchField], settings: Options
) -> fields.Schema:
    """Haystack's Whoosh schema, with tagged text and with facet fields as columns of labels.

    Every field is stored, since sorting and facets read stored values.
    """
    kinds = {**dict(stock.items()), DJANGO_CT: Labels(single=True)}
    lists = settings.get("STOP_WORDS"), settings.get("EXTRA_STOP_WORDS")
    for field in search_fields.values():
        name = field.index_fieldname
        kind = kinds[name]
        kind.stored, kind.column_type = True, None
        is_text = type(kind) is fields.TEXT
        if isinstance(field, FacetField) and (is_text or field.is_multivalued):
            kinds[name] = Labels(single=is_text)
        elif field.document and field.analyzer:
            kinds[name] = TaggedText(field.analyzer, True, field.boost)
        elif is_text and not (field.indexed or field.document):
            kinds[name] = fields.STORED()  # Such as rendered HTML, which must not sway the tags.
        elif is_text and not (field.analyzer or isinstance(field, DecimalField)):
            kinds[name] = TaggedText(None, True, field.boost, *lists)
    # With no text field, as when the document is an NgramField, there is still an index to make.
    if not any(isinstance(kind, TaggedText) for kind in kinds.values()):
        kinds["trigram_text"] = TaggedText()
    schema = fields.Schema()
    for name, kind in kinds.items():
        schema.add(name, kind)
    return schema


def as_datetime(value: date) -> datetime:
    """Whoosh ignores time zones, so aware times are all given to it in UTC."""
    if not isinstance(value, datetime):
        return datetime.combine(value, time())
    return value.astimezone(UTC) if value.tzinfo else value


def naive(value: date) -> datetime:
    return as_datetime(value).replace(tzinfo=None)


def document_of(
    prepared: Mapping[str, object], kinds: Mapping[str, object], from_python: _Conversion
) -> dict[str, object]:
    """What a `SearchIndex` prepared, as the writer takes it. None is no value.

    `from_python` is the conversion of Haystack's Whoosh backend. What it gives is then brought to
    the field's own type, since sorting and facets compare stored values.
    """
    document: dict[str, object] = {}
    for name, value in prepared.items():
        kind = kinds.get(name)
        if value is None or (kind is None and name == "boost"):
            continue
        if isinstance(kind, fields.KEYWORD | fields.IDLIST):
            names = _texts(value, from_python)
            value, document[f"_stored_{name}"] = ",".join(names), names
        elif isinstance(kind, Labels) and not kind.single:
            value = _texts(value, from_python)
        elif isinstance(kind, fields.DATETIME):
            value = as_datetime(value) if isinstance(value, date) else from_python(value)
            if not isinstance(value, datetime):
                value = long_to_datetime(kind.prepare_datetime(value))
        elif isinstance(kind, fields.NUMERIC):
            value = kind.numtype(value if isinstance(value, Number) else from_python(value))
        elif isinstance(kind, fields.BOOLEAN):
            value = kind.to_bytes(from_python(value)) == kind.to_bytes(True)
        else:
            value = list(value) if isinstance(value, Set) else value
            value = _text(value if isinstance(value, date) else from_python(value))
        document[name] = value
    return document


def _text(value: object) -> str:
    # `force_str` keeps the class of a template's SafeString; `join` gives a plain one.
    return "".join((force_str(value), ""))


def _texts(value: object, from_python: _Conversion) -> list[str]:
    """The values of a multi-valued field. As in Haystack, commas part those of a single text."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Promise):
        return list(map(_text, value))
    return list(filter(None, _text(from_python(value)).split(",")))

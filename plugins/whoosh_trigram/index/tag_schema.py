"""From a program's schema to the one that its index has."""

import copy
from collections.abc import Iterator

from whoosh import fields

from trigram_index.base.errors import TrigramError
from whoosh_trigram import schema as ours
from whoosh_trigram.schema import CONFIDENCES, ORIGIN, Labels, TagFields, TaggedSchema, TaggedText


def with_tag_fields(
    schema: fields.Schema, language: str | None, category: str | None
) -> TaggedSchema:
    """A copy with fields for the tags. They keep the names they had, unless others are given."""
    old, tagged = ours.tag_fields(schema), TaggedSchema.of(copy.deepcopy(schema), {})
    new = TagFields(language or old.language, category or old.category)
    if len({*new, ORIGIN, *CONFIDENCES}) < len(new) + 1 + len(CONFIDENCES):
        raise TrigramError(
            "language_field and category_field must differ from each other, and from "
            f"{ORIGIN}, {' and '.join(CONFIDENCES)}"
        )
    for name in {*(old if isinstance(schema, TaggedSchema) else new), ORIGIN} & {*tagged.names()}:
        if isinstance(tagged[name], Labels):
            tagged.remove(name)
    if ORIGIN in tagged.names():
        raise TrigramError(f"the index needs the name {ORIGIN!r} for itself: rename your field")
    # A pattern such as "*" gives way to a name that the caller chose, and not to a default.
    clashes = {
        tag: name
        for tag, name in zip(TagFields._fields, new, strict=True)
        if name in tagged.names() or (name == tag and name in tagged)
    }
    if clashes:
        keywords = ", ".join(f'{tag}_field="tagged_{name}"' for tag, name in clashes.items())
        raise TrigramError(
            f"the schema has its own {' and '.join(map(repr, clashes.values()))}, where the index "
            f"would put its tags: give the tags another name, as in create_in(..., {keywords})"
        )
    tagged.add(new.language, Labels(single=True))
    tagged.add(new.category, Labels())
    tagged.add(ORIGIN, ours.Origins())
    if new != TagFields():
        tagged.settings["tag_fields"] = list(new)
    return tagged


def override_fields(schema: TaggedSchema, given: fields.Schema) -> None:
    """Put in the fields of another schema. The index's settings and other fields stay."""
    tags = {*ours.tag_fields(schema), ORIGIN}
    for name, field in given.items():
        if name in tags and not isinstance(field, Labels):
            raise TrigramError(
                f"the index has its tags in {name!r}, and the schema has a field of its own there: "
                "make the index again, with create_in's language_field or category_field"
            )
        if name in schema.names() and _layout(field) != _layout(schema[name]):
            raise TrigramError(
                f"the field {name!r} was indexed as a {type(schema[name]).__name__} of another "
                "kind than the schema's: make the index again"
            )
        if isinstance(field, TaggedText) and name in schema.names():
            field.ignores_case = schema[name].ignores_case
    for table in "_fields", "_dyn_fields", "_subfields":
        getattr(schema, table).update(getattr(given, table))
    schema.add_companions()


def options_in_analyzers(schema: fields.Schema) -> Iterator[tuple[str, object]]:
    """Those of `create_in`'s options that the tagged fields' own filters were given."""
    for part in (part for name in ours.tagged_fields(schema) for part in schema[name].parts):
        if isinstance(part, ours.LanguageFilter):
            yield from part.options().items()
        elif isinstance(part, ours.CategoryFilter):
            yield from ((name, vars(part)[name]) for name in ("rules", "model") if vars(part)[name])


def _layout(field: fields.FieldType) -> object:
    """What decides how a segment holds a field. Whoosh's own types are all held alike."""
    kinds = [isinstance(field, kind) for kind in (TaggedText, ours.Spellings, Labels)]
    return kinds, field.decimals if isinstance(field, ours.Numbers) else None

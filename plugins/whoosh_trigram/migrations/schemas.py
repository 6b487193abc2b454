"""Format 1 kept the settings in the field of origins, and a text's companion had its stems."""

import copy

from whoosh import fields

from whoosh_trigram.schema import LANGUAGE, ORIGIN, TaggedSchema, tagged_fields


def upgraded_schema(schema: fields.Schema) -> fields.Schema:
    """A copy in today's format, or the schema itself if it needs no change."""
    if ORIGIN not in schema or "settings" not in vars(schema[ORIGIN]):
        return schema
    old = copy.deepcopy(schema)
    new = TaggedSchema.of(old, vars(old[ORIGIN]).pop("settings"))
    new[LANGUAGE].single = True
    texts = {name: new[name] for name in tagged_fields(new)}
    for name in texts:
        new.remove(name)  # with its old companion
    for name, field in texts.items():
        new.add(name, field)
    return new

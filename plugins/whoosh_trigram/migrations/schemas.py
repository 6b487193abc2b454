"""The schemas and settings of earlier formats."""

import copy

from whoosh import fields

from whoosh_trigram.schema import LANGUAGE, ORIGIN, TaggedSchema, tagged_fields

# The setting that lists files which only an earlier release reads. A commit drops it, and so them.
OBSOLETE_FILES = "obsolete_files"


def upgraded_schema(schema: fields.Schema) -> fields.Schema:
    """A copy in today's format, or the schema itself if it needs no change."""
    if ORIGIN in schema and "settings" in vars(schema[ORIGIN]):
        return _from_format_1(schema)
    if isinstance(getattr(schema, "settings", {}).get("cross_language"), dict):
        return _from_format_3(schema)
    return schema


def _from_format_3(schema: TaggedSchema) -> TaggedSchema:
    """Its `cross_language` named an encoder's file and the files of the words' vectors."""
    old = schema.settings["cross_language"]
    changes = {"cross_language": True, OBSOLETE_FILES: [old["encoder"], *old["parts"]]}
    return TaggedSchema.of(schema, schema.settings | changes)


def _from_format_1(schema: fields.Schema) -> TaggedSchema:
    """It kept the settings in the field of origins, and a text's companion had its stems."""
    old = copy.deepcopy(schema)
    new = TaggedSchema.of(old, vars(old[ORIGIN]).pop("settings"))
    new[LANGUAGE].single = True
    texts = {name: new[name] for name in tagged_fields(new)}
    for name in texts:
        new.remove(name)  # with its old companion
    for name, field in texts.items():
        new.add(name, field)
    return new
